"""Writes a design's `layout.csl`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from meshwright.engine.compile.compilation import Compilation
from meshwright.engine.compile.memcpy.formulas import Area, Formulas, bounds
from meshwright.engine.compile.memcpy.program import IDLE_KERNEL, export_type, gaps_in
from meshwright.engine.compile.params import MEMCPY, colors_in, integer_type
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.csl import types as t
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.fields import AUTO, ColorChoice, Keys
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import parse_painted, parse_pes, split_condition
from meshwright.engine.design.scope import Scope
from meshwright.engine.design.sums import summed
from meshwright.engine.export.import_folding import products
from meshwright.engine.export.memcpy.names import Names, chain, open_branches
from meshwright.engine.export.memcpy.routes import configuration, struct
from meshwright.engine.export.memcpy.to_csl import Csl
from meshwright.engine.export.source import comments, provenance
from meshwright.engine.image.wafer import WaferImage


def _cslc_params(design: Design) -> dict[str, int]:
    """The parameters that `cslc --params` can give: unsigned integers that follow from no others."""
    values = Scope(design).names
    given = (name for name, text in design.parameters.items() if not names_in(str(text)))
    return {name: values[name] for name in given if type(values[name]) is int and values[name] >= 0}


class LayoutFile:
    def __init__(self, compilation: Compilation, image: WaferImage, moved: Callable[[str], str]) -> None:
        self._compilation, self._design, self._image = compilation, compilation.design, image
        self._setting = compilation.setting(image.bounds)
        self.formulas = Formulas(self._design, image)
        self.names = Names(self.formulas, compilation.scope, moved)
        self.params = _cslc_params(self._design)
        self._lines: list[str] = []
        self._depth = 0
        ports = (port for region in compilation.plan.regions.values() for port in region.ports.values())
        self._wired = list(dict.fromkeys(compilation.plan.nets[port.color] for port in ports))

    @property
    def pinned(self) -> list[str]:
        """The params whose values the text holds for, once it is written."""
        return [name for name in self.formulas.pinned if name in self.params]

    def text(self) -> str:
        self._add(f"// {provenance(self._design, self._image.exported_sdk)}")
        self._comment()
        self._parameters()
        regions = {name: self._region_names(region) for name, region in self._compilation.plan.regions.items()}
        self._colors(regions)
        self._constants()
        self._add("")
        with self._block("layout"):
            start, program = len(self._lines), self.formulas.program
            self._add(f"@set_rectangle({self.names.whole(program.width)}, {self.names.whole(program.height)});")
            for name, names in regions.items():
                self._region(self._compilation.plan.regions[name], names)
            self._gaps()
            self._wires()
            self._exports()
        self._lines[start:start] = self._pins()
        return "\n".join(self._lines).replace("\n\n\n", "\n\n") + "\n"

    def _add(self, *lines: str) -> None:
        self._lines += ["  " * self._depth + line if line else "" for line in lines]

    def _comment(self, *keys: str) -> None:
        self._add(*(f"// {text}".rstrip() for text in comments(self._design, *keys)))

    @contextmanager
    def _block(self, opening: str | None, closing: str = "}") -> Iterator[None]:
        """With no opening, the lines stand by themselves."""
        if not opening:
            yield
            return
        self._add(f"{opening} {{".replace(". {", ".{"))
        self._depth += 1
        yield
        self._depth -= 1
        self._add(closing)

    def _pins(self) -> list[str]:
        why = "a part of this layout was worked out for these values"
        test = " and ".join(f"{self.names.numbers[name].text} == {self.params[name]}" for name in self.pinned)
        return [f'  @comptime_assert({test}, "{why}");'] if test else []

    def _parameters(self) -> None:
        given, values = self.params, self._compilation.scope.names
        if self._design.parameters:
            self._add("")
        for name, text in self._design.parameters.items():
            self._comment("parameters", name)
            if name in given:
                self.names.numbers[name] = Csl(self.names.declare(name), int)
                self._add(f"param {self.names.numbers[name].text}: {integer_type(given[name])};")
            else:
                self._constant(self.names, name, text, values[name], ("parameters", name), name)

    def _constant(self, names: Names, name: str, text: float | str, value: Any, keys: Keys, *spellings: str) -> None:
        number, spelled = names.number(text, self._design.span(*keys)).to(type(value)), names.declare(*spellings)
        self._add(f"const {spelled}{f': {integer_type(value)}' if number.kind is int else ''} = {number.text};")
        names.numbers[name] = Csl(spelled, number.kind, may_be_negative=number.may_be_negative)

    def _region_names(self, region: LaidRegion) -> Names:
        area = self.formulas.region(region.name)
        places = {f"pe_{axis}": "0" for axis, size in zip("xy", area[2:], strict=True) if size == "1"}
        tiles = {
            f"tile_{axis}": summed(places.get(f"pe_{axis}", f"pe_{axis}"), at)
            for axis, at in zip("xy", area, strict=False)
        }
        sizes = {"region_width": area.width, "region_height": area.height}
        names = self.names.inside(region.name, region.scope, {**sizes, **places, **tiles})
        for key, text in region.table.let.items():
            keys = ("regions", region.name, "let", key)
            self._comment(*keys)
            if key in self._design.parameters and text == key:
                continue
            # The region's size may use a parameter that this name hides.
            hidden = f"let_{key}"
            self._constant(names, hidden, text, region.scope.names[key], keys, key, f"{region.name}_{key}")
            names.stand_for[key] = hidden
        return names

    def _colors(self, regions: dict[str, Names]) -> None:
        nets = self._compilation.plan.nets
        if nets:
            self._add("")
        for keys, net in sorted(nets.items(), key=lambda each: len(each[0])):
            is_shared = len(keys) == 2
            names = self.names if is_shared else regions[keys[1]]
            given = (self._design.colors if is_shared else self._design.regions[keys[1]].colors)[keys[-1]]
            self.names.colors[keys] = name = self.names.declare(keys[-1], "_".join(keys[1::2]))
            self._comment(*keys)
            keyword = "param" if is_shared and isinstance(given, int) else "const"  # so that --colors can move it
            self._add(f"{keyword} {name}: color = @get_color({net.number if given == AUTO else names.whole(given)});")
        for region in self._compilation.plan.regions.values():
            values = (value for plane in region.params.values() for value in plane.values)
            used = {nets[keys] for keys in (*region.paint, *(each for value in values for each in colors_in(value)))}
            if len({net.number for net in used}) < len(used):  # at another size they might meet
                self.formulas.pin(*region.table.size)

    def _constants(self) -> None:
        assert self._design.memcpy
        program, table = self.formulas.program, self._design.memcpy
        self._add("")
        self._comment("memcpy")
        with self._block(f'const {MEMCPY} = @import_module("<memcpy/get_params>", .', "});"):
            self._add(f".width = {self.names.whole(program.width)},", f".height = {self.names.whole(program.height)},")
            for key, color in table.colors.items():
                self._comment("memcpy", key)
                if isinstance(color, ColorChoice):
                    self._add(f".{key} = {self.names.value(color, t.COLOR, None)},")
                else:
                    self._add(f".{key} = @as(u16, {self.names.value(color, t.U16, None)}),")
        self.names.constants.update({name: self.names.declare(name) for name in self._design.constants})
        for name, text in self._design.constants.items():
            self._comment("constants", name)
            self._add(f"const {self.names.constants[name]} = {self.names.code(text)};")

    @contextmanager
    def _each_pe(self, names: Names, area: Area) -> Iterator[None]:
        down, across = (
            None if size == "1" else f"for (@range(i32, {names.whole(size)})) |{name}|"
            for name, size in (("pe_y", area.height), ("pe_x", area.width))
        )
        with self._block(down), self._block(across):
            yield

    def _region(self, region: LaidRegion, names: Names) -> None:
        keys = ("regions", region.name)
        self._add("")
        self._comment(*keys)
        if region.table.requires and (test := names.number(region.table.requires).to(bool)).value is None:
            self._add(
                f"@comptime_assert({test.text}, {json.dumps(f'{region.name} requires {region.table.requires}')});"
            )
        place = f"{names.whole('tile_x')}, {names.whole('tile_y')}"
        with self._each_pe(self.names, self.formulas.region(region.name)):
            self._tiles(region, names, place)
            for color, routes in region.table.paint.items():
                if self._compilation.plan.nets[self._design.find_color(color, region.name) or ()] in self._wired:
                    continue
                self._comment(*keys, "paint", color)
                calls = [
                    (
                        self._test(region, names, pes),
                        f"@set_color_config({place}, {names.color(color)}, {_config(text)});",
                    )
                    for pes, text in reversed(routes.items())
                ]
                self._branches([(test, [call]) for test, call in open_branches(calls)])

    def _branches(self, branches: list[tuple[str | None, list[str]]]) -> None:
        for number, (test, lines) in enumerate(branches):
            if number == 0 and test is None:
                self._add(*lines)
                return
            opening = f"if ({test}) {{" if test else "{"
            self._add(f"}} else {opening}" if number else opening, *(f"  {line}" for line in lines))
        if branches:
            self._add("}")

    def _test(self, region: LaidRegion, names: Names, *sets: str) -> Csl:
        return names.number(_condition(region, *sets), region.span)

    def _tiles(self, region: LaidRegion, names: Names, place: str) -> None:
        """A param that only some PEs have needs a call for them and another for the rest."""
        path, (_, variants) = self._design.kernel_path(region.name), self._setting.variants(region)
        fields, types = dict[str, list[str]](), dict[str, t.Type]()
        patterns = {tuple(variant): variant for variant in variants}
        for variant in patterns.values():
            types |= self._setting.compiler.param_types(path, variant, self._setting.placement)
        for name in dict.fromkeys(name for pattern in patterns for name in pattern):
            keys = ("regions", region.name, "params", name)
            branches = [
                (self._test(region, names, pes), names.value(value, types.get(name), self._design.span(*keys)))
                for pes, value in reversed(region.table.params[name].items())
            ]
            fields[name] = [*(f"// {text}" for text in comments(self._design, *keys)), f".{name} = {chain(branches)},"]
        partial = [name for name in region.table.params if not all(name in pattern for pattern in patterns)]
        calls = []
        for pattern in patterns:
            tests = (
                f"{'' if name in pattern else 'not '}({_condition(region, *region.table.params[name])})"
                for name in partial
            )
            opening = f"@set_tile_code({place}, {json.dumps(names.moved(region.table.kernel))}, .{{"
            lines = [opening, *(f"  {line}" for name in pattern for line in fields[name]), "});"]
            calls.append((names.number(" and ".join(tests) or True), "\n".join(lines)))
        self._branches([(test, call.split("\n")) for test, call in open_branches(calls)])

    def _gaps(self) -> None:
        assert self._image.memcpy
        if not gaps_in(self._image.memcpy, (region.rect for region in self._image.regions)).any():
            return
        names = self.names.inside("", self._compilation.scope, {})
        program = self.formulas.program
        names.stand_for.update(
            {name: "0" for name, size in (("pe_x", program.width), ("pe_y", program.height)) if size == "1"}
        )
        inside = " or ".join(f"({_within(self.formulas.region(name), program)})" for name in self._design.regions)
        x, y = names.whole("pe_x"), names.whole("pe_y")
        params = struct([f".memcpy_params = {MEMCPY}.get_params({x})"])
        self._add("", "// The PEs between the regions")
        with self._each_pe(names, program), self._block(f"if ({names.number(f'not ({inside})').text})"):
            self._add(f"@set_tile_code({x}, {y}, {json.dumps(names.moved(IDLE_KERNEL))}, {params});")

    def _wires(self) -> None:
        """The colors of ports, with the paths of their connections as they were simulated."""
        assert self._image.memcpy
        for net in self._wired:
            plane, color = net.routes[self._image.memcpy.slices], self.names.colors[net.colors[0]]
            self._add("")
            for wire in (each for each in self._compilation.plan.wires if each.ports[0].color in net.colors):
                self._comment("connections", wire.name)
            for index in np.unique(plane[plane > 0]).tolist():
                route = configuration(self._image.routes.routes[index - 1])
                for xs, ys in products(plane == index):
                    with self._block(_loop("pe_y", ys)), self._block(_loop("pe_x", xs)):
                        x, y = (name if len(each) > 1 else each[0] for name, each in (("pe_x", xs), ("pe_y", ys)))
                        self._add(f"@set_color_config({x}, {y}, {color}, {route});")

    def _exports(self) -> None:
        exports = {each.name: each for program in self._image.programs for each in program.exports}
        self._add("", *(f"@export_name({json.dumps(name)}, {export_type(each)});" for name, each in exports.items()))


def _config(text: str) -> str:
    return configuration(parse_painted(text))


def _loop(name: str, span: range) -> str | None:
    return f"for (@range(i32, {span.start}, {span.stop}, {span.step})) |{name}|" if len(span) > 1 else None


def _within(area: Area, program: Area) -> str:
    tests = []
    for name, start, stop, length in (
        ("pe_x", area.x, area.right, program.width),
        ("pe_y", area.y, area.bottom, program.height),
    ):
        tests += _range_tests(name, start, stop, "1", length)
    return " and ".join(tests) or "True"


def _range_tests(name: str, start: str, stop: str, stride: str, length: str) -> list[str]:
    if summed(stop, less=start) == "1" and (start, stop) != ("0", length):
        return [f"{name} == {start}"]
    is_numeric = start.isdigit() and stride.isdigit()
    is_in_first_period = is_numeric and int(start) < int(stride)
    tests = [] if is_in_first_period else [f"{name} >= {start}"]
    if stop != length:
        tests.append(f"{name} < {stop}")
    if stride != "1" and is_numeric:
        tests.append(f"{name} % {stride} == {int(start) % int(stride)}")
    elif stride != "1":
        tests.append(f"({name} - ({start})) % ({stride}) == 0")
    return tests


def _condition(region: LaidRegion, *sets: str) -> str:
    """That a PE is in one of the sets."""
    options = []
    for pes in sets:
        _, condition = split_condition(pes)
        tests = [f"({condition})"] if condition else []
        for name, node, length in zip(("pe_x", "pe_y"), parse_pes(pes), ("region_width", "region_height"), strict=True):
            tests += _range_tests(name, *bounds(node, length, region.scope), length)
        options.append(f"({' and '.join(tests) or True})")
    return " or ".join(options)
