"""What a layout block declares at one setting of its params, and whether a design's tables say the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from meshwright.engine.compile.params import ParamValues, Plane, lay_value
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import coerce_param
from meshwright.engine.csl.compiler import Compiler, host_value
from meshwright.engine.csl.layout import Declared, LayoutOptions, declare_layout
from meshwright.engine.csl.modules import Module
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.values import Value
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import format_painted
from meshwright.engine.design.params import ParamValue
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Rect

Mask = NDArray[np.bool_]

_PARAM: TypeAdapter[Any] = TypeAdapter(ParamValue)
MOST_REGIONS = 512
_SMALL_SIZES = (1, 2, 3)
_MOST_DOUBLED = 1024
"""PEs."""


class Sample:
    """Planes and rectangles count from the program's corner."""

    def __init__(self, declared: Declared, changed: Mapping[str, int], regions: list[tuple[str, Rect]]) -> None:
        assert declared.cx.placement
        self.declared, self.changed, self._placement = declared, changed, declared.cx.placement
        self.rect, self._codes = self._placement.rect, declared.plan.codes
        self._code_at = declared.plan.code_at[self.rect.slices]
        self.kernels, self.rects = [kernel for kernel, _ in regions], [rect for _, rect in regions]
        self._agreements: dict[tuple[int, str, str], Mask] = {}

    def adopt(self, design: Design) -> None:
        """The parameters, colors and constants that tables are evaluated in. Raises DiagnosticError."""
        self.scope = Scope(design.with_overrides(None, self.changed))
        self.numbers = {name: self.scope.integer(given) for name, given in design.colors.items()}
        numbers: dict[Keys, int | None] = {("colors", name): number for name, number in self.numbers.items()}
        self._values = ParamValues(self.scope, self.declared.cx.sources, self._placement, numbers)

    def param(self, region: int, name: str) -> tuple[Plane, list[Value]]:
        """An index into the values for each PE, or -1."""
        values = list(dict.fromkeys(code.arguments[name] for code in self._codes if name in code.arguments))
        numbers = {value: index for index, value in enumerate(values)}
        indexes = [numbers[code.arguments[name]] if name in code.arguments else -1 for code in self._codes]
        return np.array(indexes, np.int32)[self._code_at[self.rects[region].slices]], values

    def param_names(self, region: int) -> list[str]:
        """Those that the kernel has. The compiler warns of others, and does nothing with them."""
        declared = self.declared.cx.sources.load(self.kernels[region]).declarations
        codes = (self._codes[index] for index in np.unique(self._code_at[self.rects[region].slices]))
        given = dict.fromkeys(name for code in codes for name in code.arguments)
        return [name for name in given if getattr(declared.get(name), "keyword", "") == "param"]

    @cached_property
    def types(self) -> dict[str, dict[str, t.Type]]:
        """Of each kernel's params."""
        compiler = Compiler(self.declared.cx.sources.target)
        compiler.sources = self.declared.cx.sources
        codes = {(code.path, *code.arguments): code for code in self._codes}.values()
        found: dict[str, dict[str, t.Type]] = {path: {} for path in self.kernels}
        for code in codes:
            found[code.path] |= compiler.param_types(code.path, code.arguments, self._placement)
        return found

    def agreement(self, region: int, name: str, written: Any) -> Mask:
        """The PEs on which a param that is written so has the value that the layout gave it."""
        key = region, name, repr(written)
        if key not in self._agreements:
            self._agreements[key] = self._compare(region, name, written)
        return self._agreements[key]

    def _compare(self, region: int, name: str, written: Any) -> Mask:
        rect = self.rects[region]
        numbers: dict[object, int] = {}

        def numbered(plane: Plane, values: list[Any]) -> Plane:
            """Values that mean the same get one number."""
            kind = self.types[self.kernels[region]].get(name)
            meanings = (self._meaning(host_value(each), kind) for each in values)
            return np.array([*(numbers.setdefault(each, len(numbers)) for each in meanings), -1], np.int32)[plane]

        given_at, given = self.param(region, name)
        agrees = np.zeros(given_at.shape, bool)
        with suppress(DiagnosticError, ValueError):
            value = _PARAM.validate_python(written)
            laid = lay_value(self.scope, None, value, range(rect.width), range(rect.height), None)
            ours = self._values.plane(laid, rect.corner)
            agrees[:] = numbered(ours.index, ours.values) == numbered(given_at, given)
        return agrees

    def _meaning(self, value: Value, kind: t.Type | None) -> object:
        with suppress(CslError):
            value = coerce_param(self.declared.cx, "", value, kind, outermost=True)
        return _comparable(value)

    def route(self, region: int, color: str) -> tuple[Plane, list[str]]:
        table, rect = self.declared.plan.routes, self.rects[region]
        plane = table.planes.get(self.numbers[color], np.full_like(self.declared.plan.code_at, -1))
        return plane[self.rect.slices][rect.slices], [format_painted(each) for each in table.routes]

    def routed(self, region: int) -> list[int]:
        planes = self.declared.plan.routes.planes.items()
        return [color for color, plane in planes if (plane[self.rect.slices][self.rects[region].slices] >= 0).any()]

    def has_param(self, region: int, name: str, table: Mapping[str, Any]) -> bool:
        return self._is_covered(self.param(region, name)[0], table, lambda each: self.agreement(region, name, each))

    def has_route(self, region: int, color: str, table: Mapping[str, str]) -> bool:
        plane, texts = self.route(region, color)
        return self._is_covered(plane, table, lambda text: np.array([*(each == text for each in texts), False])[plane])

    def _is_covered(self, plane: Plane, table: Mapping[str, Any], agreement: Callable[[Any], Mask]) -> bool:
        is_right = plane < 0
        try:
            for pes, written in table.items():
                cells = np.ix_(*reversed(self.scope.pes(pes, *reversed(plane.shape))))
                is_right[cells] = agreement(written)[cells]
        except DiagnosticError:
            return False
        return bool(is_right.all())


def _comparable(value: Value) -> object:
    """Each import of a file is another module, and a struct means the same whatever its type's name."""
    if isinstance(value.data, Module):
        return value.data.source.path, *((name, _comparable(each)) for name, each in value.data.arguments.items())
    if isinstance(value.type, t.StructType) and "memcpy_size" in value.type.positions:
        return tuple(each.data for each in value.data)  # a stream's number may be of any integer type
    if isinstance(value.type, t.StructType):
        return value.type.names, *map(_comparable, value.data)
    return value


def take_sample(file: str, options: LayoutOptions, changed: Mapping[str, int]) -> Sample | None:
    """None if the layout refuses these params, or would need more than `MOST_REGIONS` regions."""
    declared = declare_layout(file, replace(options, params={**options.params, **changed}))
    if not declared.ok:
        return None
    assert declared.cx.placement
    regions = declared.plan.kernel_rects(declared.cx.placement.rect, MOST_REGIONS)
    return None if regions is None else Sample(declared, changed, regions)


def other_samples(file: str, options: LayoutOptions, base: Sample, names: list[str]) -> Iterator[Sample]:
    """Two more values of each param, small values of those that are sizes, and then all the sizes together."""
    sizes: dict[str, int] = {}
    for name in names:
        value = int(options.params[name])
        larger = [2 * value] if base.rect.area <= _MOST_DOUBLED else []
        tried = (
            each for each in dict.fromkeys([*larger, value + 1, value + 2, value - 1]) if each != value and each >= 0
        )
        found = list(islice(filter(None, (take_sample(file, options, {name: each}) for each in tried)), 2))
        yield from found
        if not found or any(each.rect != base.rect for each in found):
            sizes[name] = value
        if found and name in sizes:
            yield from filter(None, (take_sample(file, options, {name: each + 1}) for each in larger))
            yield from filter(None, (take_sample(file, options, {name: each}) for each in _SMALL_SIZES if each < value))
    if len(sizes) > 1 and base.rect.area <= _MOST_DOUBLED:
        together = ({name: 2 * value + more for name, value in sizes.items()} for more in (0, 1))
        yield from filter(None, (take_sample(file, options, each) for each in together))
