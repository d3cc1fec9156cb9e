"""The design that an SdkLayout script built, as the tables of a file, with its transfers as steps."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.regions import LaidPort, LaidRegion, lay_region
from meshwright.engine.compile.step_values import Array, read_symbol
from meshwright.engine.design.expressions import loaded_files, parse
from meshwright.engine.design.functions import TYPES, type_name
from meshwright.engine.design.model import DEFAULT_BUFFER, FORMAT, Beside, Design, color_name
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.notation import format_ranges, format_route
from meshwright.engine.design.scope import Scope
from meshwright.engine.export.import_folding import fold, products
from meshwright.engine.export.stored_arrays import StoredArrays
from meshwright.engine.files.paths import relative
from meshwright.engine.hosts.sdk import runtime as runtimes
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.commands import Receive, Send


class ImportedLayout:
    def __init__(self, design: Design, image: WaferImage, output: Path, arrays: StoredArrays, trusted: bool) -> None:
        """Only a script that is `trusted`, because it passed, has its results kept as expectations."""
        self.design, self.image, self.output, self.trusted = design, image, output, trusted
        self._arrays = arrays
        self._routes = RouteTable(0, 0)
        self._steps: dict[str, Any] = {}

    def document(self, runtime: runtimes.SdkRuntime | None) -> dict[str, Any]:
        design = self.design
        if runtime:
            self._add_transfers(runtime)
            self._add_reads(runtime)
        return _without_blanks(
            format=FORMAT,
            target=design.target,
            sdk=design.sdk,
            fp16_format=design.fp16_format != "f16" and design.fp16_format,
            libraries=[relative(each, self.output.parent) for each in design.libraries],
            colors=design.colors,
            regions={name: self._region(name) for name in design.regions},
            connections={
                name: {"from": each.source, "to": each.destination} for name, each in design.connections.items()
            },
            streams={
                name: _without_blanks(
                    port=each.port,
                    input=each.input,
                    output=each.output,
                    at=each.at,
                    buffer_size=each.buffer_size != DEFAULT_BUFFER and each.buffer_size,
                )
                for name, each in design.streams.items()
            },
            steps=self._steps,
        )

    def _region(self, name: str) -> dict[str, Any]:
        region = lay_region(Scope(self.design), name, self.image.target, self._routes, Problems(), {})
        table, at = region.table, region.table.at
        routes = [format_route(each.positions) for each in self._routes.routes]
        params = {
            param: fold(
                plane.index,
                [f"@{color_name(each, name)}" if isinstance(each, tuple) else each for each in plane.values],
            )
            for param, plane in region.params.items()
        }
        arrays = {symbol: str(loaded_files(parse(text))[0].value) for symbol, text in table.symbols.items()}
        return _without_blanks(
            kernel=relative(table.kernel, self.output.parent),
            size=table.size,
            at=_without_blanks(right_of=at.right_of, below=at.below) if isinstance(at, Beside) else at,
            colors=table.colors,
            params=params,
            paint={color_name(color, name): fold(plane, routes) for color, plane in region.paint.items()},
            ports={key: _port(region, port) for key, port in region.ports.items()},
            symbols={
                symbol: self._arrays.stored(f"{name}_{symbol}", self.design.origin.arrays[file])
                for symbol, file in arrays.items()
            },
        )

    def _step_name(self, wanted: str) -> str:
        return free_name(self._steps, identifier(wanted))

    def _add_transfers(self, runtime: runtimes.SdkRuntime) -> None:
        for call in runtime.history:
            command = call.command
            if not isinstance(command, Send | Receive):
                continue
            kind = (call.dtype is not None and call.dtype.itemsize == 4 and type_name(call.dtype)) or "u32"
            name = self._step_name(command.stream)
            if isinstance(command, Send):
                step = {"send": command.stream, "data": self._arrays.values(name, command.words.view(TYPES[kind]))}
            else:
                known = self.trusted and call.result is not None
                expect = known and self._arrays.values(name, np.asarray(call.result, np.uint32).view(TYPES[kind]))
                step = {"receive": command.stream, "count": command.length, "expect": expect}
            if step.get("data") or step.get("count"):
                self._steps[name] = _without_blanks(**step, type=kind != "f32" and kind, wait=not call.nonblock)

    def _add_reads(self, runtime: runtimes.SdkRuntime) -> None:
        """A step reads a symbol when the run has ended, so that is when its expectation is taken."""
        places = [(x, y, symbol) for x, y, symbol, _ in runtime.symbols_read]
        for region in self.image.regions:
            left, top, width, height = region.rect
            masks: dict[str, Array] = {}
            for x, y, symbol in (each for each in places if region.rect.contains(each[:2])):
                masks.setdefault(symbol, np.zeros((height, width), bool))[y - top, x - left] = True
            for symbol, xs, ys in ((symbol, *pair) for symbol, mask in masks.items() for pair in products(mask)):
                name, pes = self._step_name(symbol), format_ranges(xs, ys, width, height)
                columns, rows = [left + x for x in xs], [top + y for y in ys]
                across, down = np.meshgrid(columns, rows)
                values = read_symbol(runtime.read_symbol, self.image, symbol, across, down, None, None)
                expect = self.trusted and self._arrays.values(name, values)
                self._steps[name] = _without_blanks(
                    read=f"{region.name}.{symbol}", pes=pes != "all" and pes, expect=expect
                )


def _port(region: LaidRegion, port: LaidPort) -> dict[str, Any]:
    route = format_route(port.inner[0])
    is_painted = port.color in region.paint and (region.paint[port.color][port.rect.slices] >= 0).any()
    return {
        "input" if port.is_input else "output": color_name(port.color, region.name),
        "edge": port.edge.value,
        **({"route": route} if is_painted or route not in ("> R", "R >") else {}),
        "size": port.size,
    }


def _without_blanks(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
