"""The calls that make one region: its place, colors, params, routes and data."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from meshwright.engine.compile.params import Value, declared_color
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.fields import AUTO, ColorChoice, Keys
from meshwright.engine.design.notation import format_route, parse_color_choice, parse_pes, parse_route, split_condition
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import error
from meshwright.engine.export.source import Source, operand, quoted
from meshwright.engine.geometry import Edge
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.routes import Route


class _Axis(NamedTuple):
    """Python for the bounds of a range of PEs."""

    start: str
    stop: str
    step: str = "1"
    is_index: bool = False
    is_whole: bool = False

    @property
    def python(self) -> str:
        if self.step != "1":
            return f"range({self.start}, {self.stop}, {self.step})"
        return f"range({self.stop})" if self.start == "0" else f"range({self.start}, {self.stop})"

    @property
    def is_one_run(self) -> bool:
        """Whatever values the parameters are given."""
        constant = self.start.isdigit() and self.stop.isdigit() and int(self.start) < int(self.stop)
        return self.is_index or self.is_whole or (constant and self.step == "1")


class _Entry(NamedTuple):
    """A param's value or a route, as Python, for some PEs."""

    pes: str
    test: str | bool
    value: str
    names_its_pe: bool = False


class RegionWriter:
    def __init__(self, source: Source, region: LaidRegion, colors: Mapping[Keys, str]) -> None:
        self.source, self.region, self._colors = source, region, colors
        self.name = source.variable(region.name, "region")
        self.variables = source.variables.new_child()
        self.size = [source.integer(each, source.scope) for each in region.table.size]
        self.variables.update(region_width=self.size[0], region_height=self.size[1])
        self.placed_size = self.size[:: -1 if region.orientation.transposes else 1]
        self.turn = None if region.orientation is Orientation.UPRIGHT else quoted(region.orientation)
        """For the helpers that take the region's own frame to the fabric's."""

    def create(self, kernel: str) -> None:
        region, source = self.region, self.source
        for key, value in region.table.let.items():
            python = source.python(value, self.variables)
            self.variables[key] = source.variable(region.name, key)
            source.add(f"{self.variables[key]} = {python}")
        if region.table.requires and (test := source.condition(region.table.requires, self.variables)) is not True:
            source.add(f"assert {test}")
        file = f"str(HERE / {quoted(kernel)})"
        if defaults := self._defaults(source.files[kernel].decode("utf-8-sig", "replace")):
            source.note(
                "A negative or fractional param is written into a copy of its kernel, since SdkLayout has none."
            )
            file = f"with_defaults(HERE / {quoted(kernel)}, {quoted(self.name)}, {{{', '.join(defaults)}}})"
        source.add(
            f"{self.name} = layout.create_code_region({file}, {quoted(region.name)}, {', '.join(self.placed_size)})"
        )
        for color, value in region.table.colors.items():
            number = "" if value == AUTO else f", {self.integer(value)}"
            variable = self._colors["regions", region.name, "colors", color]
            source.add(f"{variable} = {self.name}.color({quoted(color)}{number})")

    def configure(self) -> None:
        for name, entries in self.region.table.params.items():
            if self._is_settable(name):
                self._give("set_param", quoted(name), [self._param(pes, value) for pes, value in entries.items()])
        for color, routes in self.region.table.paint.items():
            self._paint(self.color(color, plain=True), list(routes.items()))

    def integer(self, value: int | str) -> str:
        return self.source.integer(value, self.region.scope, self.variables)

    def color(self, choice: str, plain: bool = False) -> str:
        design, parts = self.source.scope.design, []
        for name, condition in [(choice, None)] if plain else parse_color_choice(choice):
            if (test := self._test(condition)) is False:
                continue
            parts.append(self._colors[declared_color(design, name, self.region.name, None)])
            if test is True:
                break
            parts.append(f"if {test} else")
        return " ".join(parts)

    def route(self, text: str) -> str:
        return f'route("{format_route(self.region.orientation.route(Route(parse_route(text))).positions)}")'

    def ranges(self, pes: str) -> tuple[_Axis, _Axis]:
        columns, rows = (self._axis(node, length) for node, length in zip(parse_pes(pes), self.size, strict=True))
        return columns, rows

    def _axis(self, node: ast.expr, length: str) -> _Axis:
        def bound(tree: ast.expr) -> str:
            python = self.integer(ast.unparse(tree))
            return summed(length, python) if self.region.scope.integer(ast.unparse(tree)) < 0 else python

        if not isinstance(node, ast.Slice):
            index = bound(node)
            return _Axis(index, summed(index, "1"), is_index=True)
        start, stop = bound(node.lower) if node.lower else "0", bound(node.upper) if node.upper else length
        if node.lower and self.region.scope.integer(ast.unparse(node.lower)) < 0:
            start = str(max(int(start), 0)) if start.lstrip("-").isdigit() else f"max({start}, 0)"
        step = self.integer(ast.unparse(node.step)) if node.step else "1"
        return _Axis(start, stop, step, is_whole=(start, stop, step) == ("0", length, "1"))

    def _test(self, condition: str | None) -> str | bool:
        test = self.source.condition(condition, self.variables) if condition else True
        return operand(test) if isinstance(test, str) and " if " in test else test

    def _give(self, method: str, subject: str, entries: list[_Entry]) -> None:
        """Once for each PE: the SDK does not promise that a second call wins."""
        entries = [each for each in entries if each.test is not False]
        is_uneven = any(each.names_its_pe or each.pes != "all" for each in entries)
        if (self.turn and is_uneven) or (len(entries) > 1 and self._may_overlap(entries)):
            self.source.add(
                f"for rect, value in last_given({', '.join(self.size)}, [",
                *(f"    {self._listed(each)}," for each in entries),
                f"], lambda cells: turn(cells, {self.turn})):" if self.turn else "]):",
                f"    {self.name}.{method}_range(rect, {subject}, value)",
            )
            return
        for entry in entries:
            lines = self._call(method, entry, f"{subject}, {entry.value}")
            self.source.add(*(lines if entry.test is True else [f"if {entry.test}:", *(f"    {x}" for x in lines)]))

    def _may_overlap(self, entries: list[_Entry]) -> bool:
        if self.source.scope.design.parameters:  # whoever runs the script may change them
            return True
        covered = np.zeros(self.region.size[::-1], np.int32)
        for entry in entries:
            xs, ys = self.region.scope.pes(entry.pes, *self.region.size)
            covered[np.ix_(ys, xs)] += 1
        return bool(covered.max() > 1)

    def _listed(self, entry: _Entry) -> str:
        columns, rows = (f"[{axis.start}]" if axis.is_index else axis.python for axis in self.ranges(entry.pes))
        if entry.names_its_pe:
            where = "" if entry.test is True else f" if {entry.test}"
            return f"*(([pe_x], [pe_y], {entry.value}) for pe_y in {rows} for pe_x in {columns}{where})"
        return f"({columns}, {rows}, {entry.value})" + ("" if entry.test is True else f" if {entry.test} else None")

    def _call(self, method: str, entry: _Entry, arguments: str) -> list[str]:
        columns, rows = self.ranges(entry.pes)
        if entry.names_its_pe:
            return [
                f"for pe_y in {rows.python}:",
                f"    for pe_x in {columns.python}:",
                f"        {self.name}.{method}(IntVector(pe_x, pe_y), {arguments})",
            ]
        if columns.is_whole and rows.is_whole:
            return [f"{self.name}.{method}_all({arguments})"]
        if all(summed(axis.start, "1") == axis.stop and axis.is_one_run for axis in (columns, rows)):
            return [f"{self.name}.{method}(IntVector({columns.start}, {rows.start}), {arguments})"]
        if columns.is_one_run and rows.is_one_run:
            corners = f"IntVector({columns.start}, {rows.start}), IntVector({columns.stop}, {rows.stop})"
            return [f"{self.name}.{method}_range(IntRectangle({corners}), {arguments})"]
        return [
            f"for rect in rectangles({columns.python}, {rows.python}):",
            f"    {self.name}.{method}_range(rect, {arguments})",
        ]

    def _values(self, name: str) -> list[Value]:
        """Those that some PE has."""
        plane = self.region.params[name]
        return [plane.values[index] for index in np.flatnonzero(np.bincount(plane.index[plane.index >= 0]))]

    def _is_settable(self, name: str) -> bool:
        """SdkLayout sets a param only to a color or an unsigned integer."""
        return all(isinstance(each, tuple) or (isinstance(each, int) and each >= 0) for each in self._values(name))

    def _defaults(self, kernel_text: str) -> list[str]:
        """The entries of a dict, for the params that cannot be set."""
        entries = []
        for name, given in self.region.table.params.items():
            if self._is_settable(name):
                continue
            value, text = self._values(name)[0], next(iter(given.values()))
            varies = list(given) != ["all"] or _names_its_pe(text)
            declarations = re.findall(rf"(?m)^\s*param\s+{re.escape(name)}\s*:\s*\w+\s*[=;]", kernel_text)
            if varies or len(declarations) != 1 or (isinstance(value, float) and not math.isfinite(value)):
                message = (
                    f"SdkLayout cannot set {name} to a negative number or a fraction. An export can write one into the "
                    f"kernel, if it is finite, is given for all PEs alike, and is declared as `param {name}: TYPE;`"
                )
                span = self.source.scope.design.span("regions", self.region.name, "params", name)
                self.source.diagnostics.append(error("cannot-export", message, span))
            else:
                entries.append(f"{quoted(name)}: {self.source.python(text, self.variables)}")
        return entries

    def _param(self, pes: str, value: float | str) -> _Entry:
        if isinstance(value, ColorChoice):
            python, texts = self.color(value), [test for _, test in parse_color_choice(value) if test]
        else:
            python, texts = self.source.python(value, self.variables), [value] if isinstance(value, str) else []
        return _Entry(pes, self._test(split_condition(pes)[1]), python, any(map(_names_its_pe, texts)))

    def _paint(self, color: str, routes: list[tuple[str, str]]) -> None:
        entries = [_Entry(pes, self._test(split_condition(pes)[1]), self.route(text)) for pes, text in routes]
        first, *others = (each.pes.strip().lower() for each in entries)
        if first == "all" and len(others) == 1 and others[0] in tuple(Edge):
            edge = f"get_edge_routing(Edge.{self.region.orientation.edge(Edge(others[0])).name}, {entries[1].value})"
            self.source.add(f"{self.name}.paint_all({color}, {entries[0].value}, [{edge}])")
        else:
            self._give("paint", color, entries)


def _names_its_pe(value: float | str) -> bool:
    return isinstance(value, str) and not {"pe_x", "pe_y"}.isdisjoint(names_in(value))
