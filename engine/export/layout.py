"""The part of an export that builds the layout."""

from __future__ import annotations

from collections.abc import Mapping

from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.regions import LaidPort, lay_region, region_scope
from meshwright.engine.compile.symbols import element_type, symbols_in
from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.functions import TYPES, type_name
from meshwright.engine.design.model import DEFAULT_BUFFER, Beside, Stream
from meshwright.engine.design.notation import format_route, parse_color_choice
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import error, warning
from meshwright.engine.export.regions import RegionWriter
from meshwright.engine.export.source import Source, operand, quoted
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets.io_sites import describe_sites, to_site


class LayoutWriter:
    def __init__(self, source: Source, image: WaferImage) -> None:
        self.source, self.image, self.design = source, image, source.scope.design
        declared: list[Keys] = [("colors", name) for name in self.design.colors]
        declared += [
            ("regions", name, "colors", each) for name, table in self.design.regions.items() for each in table.colors
        ]
        self.colors = {keys: source.variable(*keys[1::2], "color") for keys in declared}
        tables = (self.design.colors, *(each.colors for each in self.design.regions.values()))
        self._numbers = [number for table in tables for number in table.values()]
        self.regions: dict[str, RegionWriter] = {}
        table = RouteTable(0, 0)
        for placed in image.regions:
            region = lay_region(source.scope, placed.name, image.target, table, Problems(), {})
            region.put(placed.rect.corner, placed.orientation)
            self.regions[placed.name] = RegionWriter(source, region, self.colors)
        self.streams = {name: source.variable(name, "stream") for name in self.design.streams}
        self._ports = {port.label: port for each in self.regions.values() for port in each.region.ports.values()}
        self._port_names = {label: source.variable(label, "port") for label in self._ports}

    def write_regions(self, kernels: Mapping[str, str]) -> None:
        source = self.source
        for name, value in self.design.colors.items():
            number = "" if value == AUTO else f", {source.integer(value, source.scope)}"
            source.add(f"{self.colors['colors', name]} = Color({quoted(name)}{number})")
        borrows = any(self._borrows(name) for name in self.regions)
        for name, writer in self.regions.items():
            source.section(f"Region {name}")
            writer.create(kernels[name])
            if not borrows:
                self._configure(name)
        if borrows:
            for name in self.regions:
                source.section(f"Routes and params of {name}")
                self._configure(name)
        source.section("Places")
        for name, writer in self.regions.items():
            source.add("{}.place({}, {})".format(writer.name, *self.place(name)))

    def write_wiring(self, step_sizes: Mapping[str, int]) -> None:
        source = self.source
        if self._ports:
            source.section("Ports")
        for label, port in self._ports.items():
            self._port(port, self._size(label, step_sizes))
        if self.design.connections or self.design.streams:
            source.section("Connections and streams")
            is_kept = not self.design.connections and AUTO not in self._numbers
            chosen = "the streams' paths" if is_kept else "paths, colors"
            source.note(
                f"The vendor's compiler chooses {chosen} and I/O PEs itself, so they may differ from meshwright's."
            )
        for name, connection in self.design.connections.items():
            source.add(
                f"layout.connect({self._port_names[connection.source]}, {self._port_names[connection.destination]})"
            )
            if connection.path:
                message = f"SdkLayout cannot pin a path, so connection {name} may take another; use --keep-routes"
                source.diagnostics.append(warning("path-not-exported", message, self.design.span("connections", name)))
        for name, stream in self.design.streams.items():
            self._stream(name, stream)

    def place(self, name: str) -> tuple[str, str]:
        writer = self.regions[name]
        at = writer.region.table.at
        if isinstance(at, Beside):
            x, y = self.place(at.anchor)
            width, height = self.regions[at.anchor].placed_size
            gap = writer.integer(at.gap)
            return (summed(x, width, gap), y) if at.right_of else (x, summed(y, height, gap))
        if at is None and self.design.parameters and len(self.regions) > 1:
            self.source.note("Places that were chosen automatically suit these values of the parameters.")
        x, y = (writer.integer(each) for each in at or writer.region.rect.corner)
        return x, y

    def _borrows(self, name: str) -> bool:
        """Whether a region uses a color of another, which must then be made first."""
        region = self.regions[name].region
        used = [*region.paint, *(value for param in region.params.values() for value in param.values)]
        return any(isinstance(keys, tuple) and len(keys) > 2 and keys[1] != name for keys in used)

    def _configure(self, name: str) -> None:
        writer, source = self.regions[name], self.source
        writer.configure()
        rect = writer.region.rect
        scope = region_scope(source.scope, name, *writer.region.size)
        for symbol, text in writer.region.table.symbols.items():
            array, python = scope.array(text), source.python(text, writer.variables, arrays=True)
            dtype = array.dtype
            if type_name(dtype) is None:
                dtype = element_type(symbols_in(self.image, self.image.program_at[rect.slices], symbol, None)[0].type)
                python = f"round_to_bf16({python})" if dtype == TYPES["bf16"] else f"np.asarray({python}, np.{dtype})"
            if array.ndim == 1:
                python = f"np.reshape({python}, ({writer.size[1]}, -1))"
            if dtype == TYPES["bf16"]:
                python = f"({operand(python)}.view(np.uint32) >> 16).astype(np.uint16)"
            elif type_name(dtype) in (None, "f16"):  # set_symbol_all takes neither
                python = f"np.ascontiguousarray({python}).view(np.uint16)"
                if array.size * dtype.itemsize // rect.area % 2:
                    message = f"SdkLayout fills whole 16-bit words, and a PE's part of {symbol} ends in half of one"
                    source.diagnostics.append(
                        error("cannot-export", message, self.design.span("regions", name, "symbols", symbol))
                    )
            if writer.turn:
                python = f"turn_blocks({python}, {', '.join(writer.size)}, {writer.turn})"
            source.add(f"fill({writer.name}, {quoted(symbol)}, {python})")

    def _size(self, label: str, step_sizes: Mapping[str, int]) -> str:
        """A design may leave a port's size out, and SdkLayout needs one."""
        pairs = ((each.source, each.destination) for each in self.design.connections.values())
        for port in (self._ports[each] for each in (label, *next((pair for pair in pairs if label in pair), ()))):
            if (size := port.region.table.ports[port.name].size) is not None:
                return self.regions[port.region.name].integer(size)
        stream = next((name for name, each in self.design.streams.items() if each.port == label), "")
        if not step_sizes.get(stream):
            self.source.note(
                "A port with no size in the design is given two wavelets a PE; the SDK only compares sizes."
            )
        return str(step_sizes.get(stream) or 2 * self._ports[label].rect.area)

    def _port(self, port: LaidPort, size: str) -> None:
        writer, tables = self.regions[port.region.name], port.region.table.ports
        if len(set(port.inner)) > 1:
            message = (
                f"SdkLayout gives all the PEs of a port one route, and those of {port.label} are painted differently"
            )
            self.source.diagnostics.append(error("cannot-export", message, port.span))
        if tables[port.name].route is None and port.color in port.region.paint and self.design.parameters:
            self.source.note(
                "A port's route repeats what is painted under it at these sizes. Check it if a side becomes 1."
            )
        colors = {name: {each.color for each in parse_color_choice(table.color)} for name, table in tables.items()}
        shared = any(colors[name] & colors[port.name] for name in list(tables)[: list(tables).index(port.name)])
        arguments = [
            writer.color(tables[port.name].color),
            f"Edge.{port.edge.name}",
            writer.route(format_route(port.inner[0])),
            size,
        ]
        if shared:
            arguments.append(quoted(f"{port.name}_"))
        method = "create_input_port" if port.is_input else "create_output_port"
        self.source.add(f"{self._port_names[port.label]} = {writer.name}.{method}({', '.join(arguments)})")

    def _stream(self, name: str, stream: Stream) -> None:
        source, placed = self.source, next(each for each in self.image.streams if each.name == name)
        method = f"create_{'input' if placed.is_input else 'output'}_stream"
        at = stream.at and "IntVector({}, {})".format(*(source.integer(each, source.scope) for each in stream.at))
        if stream.port:
            arguments = [self._port_names[stream.port], at and f"io_loc={at}"]
            if stream.buffer_size != DEFAULT_BUFFER:
                arguments.append(f"io_buffer_size={source.integer(stream.buffer_size, source.scope)}")
        else:
            region = self.image.region_at(*placed.pe)
            assert region
            method += "_from_loc"
            arguments = [at, self.regions[region.name].color(stream.input or stream.output or ""), quoted(f"{name}_")]
        source.add(f"{self.streams[name]} = layout.{method}({', '.join(filter(None, arguments))})")
        if stream.at and to_site(self.image.target, *placed.pe):
            sites = describe_sites(self.image.target)
            message = (
                f"stream {name} is pinned to {placed.pe}, where the machine is not known to take a stream: {sites}"
            )
            source.diagnostics.append(warning("io-site", message, placed.span, [placed.pe]))
