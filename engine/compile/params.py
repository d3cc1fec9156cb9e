"""A param's value on each PE of a region: first as the design gives it, then as the CSL compiler takes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.csl import types as t
from meshwright.engine.csl.compiler import ColorValue, Param, Placement, host_value
from meshwright.engine.csl.constants import Constants
from meshwright.engine.csl.sources import Sources
from meshwright.engine.csl.values import Value as CslValue
from meshwright.engine.csl.values import struct, tuple_of
from meshwright.engine.design.csl_text import PE_NAMES, CslText, names_in_csl
from meshwright.engine.design.fields import ColorChoice, Keys
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import parse_color_choice
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span, error, suggest
from meshwright.engine.geometry import Point

MAX_PROGRAMS = 1 << 14
"""Distinct sets of params in one region."""
MEMCPY = "memcpy"
"""The name by which CSL in a design knows `<memcpy/get_params>`."""
COLLECTIVES = "<collectives_2d/params>"

Plane = NDArray[np.int32]


@dataclass(frozen=True)
class Compound:
    """A struct, or a list if it has no names."""

    names: tuple[str, ...] | None
    items: tuple[Value, ...]


@dataclass(frozen=True)
class Computed:
    """CSL that can be evaluated only once regions have places and colors have numbers."""

    code: str
    given: tuple[tuple[str, float | Keys], ...]
    pe: Point
    """In the region. An axis that the code does not depend on is 0."""
    colors: tuple[Keys, ...]
    """With those of the constants that it uses."""
    span: Span | None


Value = float | Keys | Compound | Computed
"""Keys say where a color is declared."""


@dataclass
class ParamPlane:
    index: Plane
    """Into `values`, or -1 where the param is not set."""
    values: list[Any] = field(default_factory=list)
    _known: dict[tuple[type, Any], int] = field(default_factory=dict)

    def intern(self, value: Any) -> int:
        index = self._known.setdefault((type(value), value), len(self.values))
        if index == len(self.values):
            self.values.append(value)
        return index


class LaidParams(dict[str, ParamPlane]):
    """A region's, by name."""

    def __init__(self) -> None:
        super().__init__()
        self.variants: dict[tuple[int | None, ...], tuple[Plane, list[dict[str, Param]]]] = {}
        """The latest, by the numbers of its colors. They can be used again only if the params are plain."""

    @cached_property
    def colors(self) -> list[Keys]:
        return list(
            dict.fromkeys(color for plane in self.values() for value in plane.values for color in colors_in(value))
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has only numbers and colors."""
        return not any(isinstance(value, Compound | Computed) for plane in self.values() for value in plane.values)


def colors_in(value: Value) -> Iterator[Keys]:
    if isinstance(value, tuple):
        yield value
    elif isinstance(value, Computed):
        yield from value.colors
    elif isinstance(value, Compound):
        for item in value.items:
            yield from colors_in(item)


def declared_color(design: Design, name: str, region: str | None, span: Span | None) -> Keys:
    if found := design.find_color(name, region):
        return found
    known = [*design.colors, *(design.regions[region].colors if region else ())]
    hint = suggest(name, known) or f'; declare it with colors = {{ {name} = "auto" }}'
    raise DiagnosticError(error("unknown-color", f"there is no color {name!r} here{hint}", span))


def lay_value(scope: Scope, region: str | None, value: Any, xs: range, ys: range, span: Span | None) -> ParamPlane:
    """Over these PEs alone. Its index may be one cell that stands for them all, or one row or column."""
    plane = ParamPlane(np.zeros((1, 1), np.int32))
    if isinstance(value, dict | tuple):
        parts = [lay_value(scope, region, each, xs, ys, span) for each in _items(value)]
        return _combined(tuple(value) if isinstance(value, dict) else None, parts, span)
    if isinstance(value, CslText):
        return _lay_csl(scope, region, value.code, xs, ys, span)
    if isinstance(value, ColorChoice):
        for color, condition in reversed(parse_color_choice(value)):
            index = plane.intern(declared_color(scope.design, color, region, span))
            plane.index = np.where(scope.per_pe(condition or True, xs, ys, span), index, plane.index)
    elif isinstance(value, str) and value not in scope.names and scope.design.find_color(value, region):
        raise DiagnosticError(error("bad-expression", f'{value} is a color: write "@{value}"', span))
    elif isinstance(result := scope.per_pe(value, xs, ys, span), np.ndarray):
        distinct, inverse = np.unique(result, return_inverse=True)
        plane.index = np.array([plane.intern(each) for each in distinct.tolist()], np.int32)[inverse]
    else:
        plane.intern(result)
    return plane


def _items(value: dict[str, Any] | tuple[Any, ...]) -> list[Any]:
    return list(value.values() if isinstance(value, dict) else value)


def _combined(names: tuple[str, ...] | None, parts: list[ParamPlane], span: Span | None) -> ParamPlane:
    planes = np.broadcast_arrays(np.zeros((1, 1), np.int32), *(part.index for part in parts))
    rows, inverse = np.unique(np.stack([each.ravel() for each in planes], axis=1), axis=0, return_inverse=True)
    _check_count(len(rows), span)
    values = [
        Compound(names, tuple(part.values[index] for part, index in zip(parts, row[1:], strict=True))) for row in rows
    ]
    return ParamPlane(inverse.reshape(planes[0].shape).astype(np.int32), values)


def _check_count(count: int, span: Span | None) -> None:
    if count > MAX_PROGRAMS:
        message = f"this param has {count:,} values, and the limit is {MAX_PROGRAMS:,}"
        raise DiagnosticError(error("too-many-programs", f"{message}; a kernel can read its place from <layout>", span))


def _lay_csl(scope: Scope, region: str | None, code: str, xs: range, ys: range, span: Span | None) -> ParamPlane:
    design, names = scope.design, names_in_csl(code)
    given = _given(scope, region, code)
    colors = tuple(dict.fromkeys(_colors_behind(design, region, code, set())))
    varies = not _is_collectives_call(design, code)
    columns = xs if varies and {"pe_x", "tile_x"} & {*names} else [0]
    rows = ys if varies and {"pe_y", "tile_y"} & {*names} else [0]
    _check_count(len(columns) * len(rows), span)
    values = [Computed(code, given, Point(x, y), colors, span) for y in rows for x in columns]
    return ParamPlane(np.arange(len(values), dtype=np.int32).reshape(len(rows), len(columns)), values)


def _is_collectives_call(design: Design, code: str) -> bool:
    """Our library gives every PE the same params, so one call does for a whole wafer."""
    module, _, rest = code.partition(".")
    return rest.startswith("get_params(") and COLLECTIVES in design.constants.get(module, "")


def _given(scope: Scope, region: str | None, code: str) -> tuple[tuple[str, float | Keys], ...]:
    """The numbers and colors that the code names."""
    names = [name for name in names_in_csl(code) if name not in PE_NAMES]
    found = ((name, scope.names.get(name, scope.design.find_color(name, region))) for name in names)
    return tuple((name, value) for name, value in found if value is not None)


def _colors_behind(design: Design, region: str | None, code: str, seen: set[str]) -> Iterator[Keys]:
    """Those that the code names, itself or through constants."""
    for name in names_in_csl(code):
        if color := design.find_color(name, region):
            yield color
        elif name in design.constants and name not in seen:
            seen.add(name)
            yield from _colors_behind(design, None, design.constants[name].code, seen)


class Unnumbered(Exception):
    """A color that found no number, which has been reported."""


class ParamValues:
    def __init__(
        self, scope: Scope, sources: Sources, placement: Placement, numbers: Mapping[Keys, int | None]
    ) -> None:
        self._scope, self._design, self._placement, self._numbers = scope, scope.design, placement, numbers
        self._evaluator = Constants(sources, str(Path(self._design.folder, "layout.csl").absolute()), placement)
        self._constants: dict[str, CslValue] = {}
        self._under_way: set[str] = set()

    def numbers(self, colors: list[Keys]) -> tuple[int | None, ...]:
        return tuple(self._numbers[each] for each in colors)

    def plane(self, plane: ParamPlane, corner: Point) -> ParamPlane:
        """Equal values become one. `corner` is the region's place in the program."""
        resolved = ParamPlane(plane.index)
        indexes = [resolved.intern(self.value(each, corner)) for each in plane.values]
        if indexes != list(range(len(indexes))):
            resolved.index = np.array([*indexes, -1], np.int32)[plane.index]
        return resolved

    def value(self, value: Value, corner: Point) -> Param:
        if isinstance(value, tuple):
            if (number := self._numbers[value]) is None:
                raise Unnumbered
            return ColorValue(number)
        if isinstance(value, Compound):
            items = [host_value(self.value(each, corner)) for each in value.items]
            made = tuple_of(*items) if value.names is None else struct(**dict(zip(value.names, items, strict=True)))
            assert isinstance(made, CslValue)
            return made
        if isinstance(value, Computed):
            place = zip(PE_NAMES, (*value.pe, corner.x + value.pe.x, corner.y + value.pe.y), strict=True)
            return self._evaluate(value.code, (*value.given, *place), value.span)
        return value

    def constant(self, name: str) -> CslValue:
        if name not in self._constants:
            span = self._design.span("constants", name)
            if name in self._under_way:
                raise DiagnosticError(error("dependency-loop", f"the constant {name} depends on itself", span))
            self._under_way.add(name)
            try:
                self._constants[name] = self._define(name, span)
            finally:
                self._under_way.discard(name)
        return self._constants[name]

    def _define(self, name: str, span: Span | None) -> CslValue:
        if name in self._design.constants:
            code = self._design.constants[name].code
            return self._evaluate(code, _given(self._scope, None, code), span)
        assert self._design.memcpy
        size, span = self._placement.rect, self._design.span("memcpy")
        table = {"width": size.width, "height": size.height, **self._design.memcpy.colors}
        laid = {key: lay_value(self._scope, None, each, range(1), range(1), span) for key, each in table.items()}
        given = {key: self.value(each.values[0], Point(0, 0)) for key, each in laid.items()}
        settings = struct(**{key: CslValue(t.U16, x) if type(x) is int else host_value(x) for key, x in given.items()})
        assert isinstance(settings, CslValue)
        code = '@import_module("<memcpy/get_params>", settings)'
        return self._evaluator.value(code, {"settings": settings}, span)

    def _evaluate(self, code: str, given: tuple[tuple[str, float | Keys], ...], span: Span | None) -> CslValue:
        known = {*self._design.constants, *([MEMCPY] if self._design.memcpy else [])}
        names = {name: self.constant(name) for name in names_in_csl(code) if name in known}
        names |= {name: _typed(self.value(each, Point(0, 0))) for name, each in given}
        return self._evaluator.value(code, names, span)


def integer_type(number: int) -> t.IntType:
    """The type that a design's whole number has in CSL."""
    return t.I32 if t.I32.lowest <= number <= t.I32.highest else t.I64


def _typed(param: Param) -> CslValue:
    return CslValue(integer_type(param), param) if type(param) is int else host_value(param)
