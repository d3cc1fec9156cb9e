"""Gives a design's expressions their values."""

from __future__ import annotations

import ast
import copy
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from meshwright.engine.design.data_files import load_array
from meshwright.engine.design.expressions import Evaluator, as_array, parse
from meshwright.engine.design.functions import FUNCTIONS, Function, random_functions
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import parse_pes, single_pe, split_condition
from meshwright.engine.diagnostics import DiagnosticError, Span, error

SEED = 0
MAX_COUNT = (1 << 31) - 1


@contextmanager
def blame(span: Span | None, code: str = "bad-expression") -> Iterator[None]:
    """Turns a ValueError into a diagnostic at a line."""
    try:
        yield
    except ValueError as problem:
        raise DiagnosticError(error(code, str(problem).strip(), span)) from None


class Scope:
    """The parameters, at first. Random arrays come from one seeded generator, in the order they are asked for."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.names: ChainMap[str, Any] = ChainMap()
        self.files: list[str] = []
        """What `load()` has read."""
        self._evaluator = Evaluator(FUNCTIONS)
        self._array_evaluator = Evaluator(
            {**FUNCTIONS, **random_functions(np.random.default_rng(SEED)), "load": Function(self._load, "")}
        )
        for name, value in design.parameters.items():
            self.names[name] = self.number(value, design.span("parameters", name))

    def with_names(self, names: Mapping[str, Any]) -> Scope:
        inner = copy.copy(self)
        inner.names = self.names.new_child(dict(names))
        return inner

    def without(self, name: str) -> Scope:
        """As if the innermost names lacked this one, so that it means what it does further out."""
        inner = copy.copy(self)
        inner.names = self.names.parents.new_child(
            {key: each for key, each in self.names.maps[0].items() if key != name}
        )
        return inner

    def own(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those that are among the innermost names."""
        return {name: self.names[name] for name in names if name in self.names.maps[0]}

    def with_data(self) -> Scope:
        """Adds the arrays of the `data` table."""
        inner = self.with_names({})
        for name, text in self.design.data.items():
            span = self.design.span("data", name)
            if name in self.design.parameters:
                raise DiagnosticError(error("duplicate-name", f"{name!r} is a parameter too", span))
            inner.names[name] = inner.value(text, span)
        return inner

    def value(self, text: str, span: Span | None = None) -> Any:
        """A number or an array."""
        with blame(span):
            value = self._array_evaluator.evaluate(parse(text), self.names)
            return value if isinstance(value, int | float) else as_array(value)

    def array(self, text: str, span: Span | None = None) -> np.ndarray[Any, Any]:
        with blame(span):
            return np.atleast_1d(as_array(self.value(text, span)))

    def number(self, value: float | str, span: Span | None = None) -> float:
        if not isinstance(value, str):
            return value
        with blame(span):
            return self._number(parse(value))

    def integer(self, value: float | str, span: Span | None = None, least: int | None = None) -> int:
        with blame(span):
            number = _whole(self.number(value, span))
            if least is not None and number < least:
                raise ValueError(f"this must be at least {least}, and it is {number}")
            return number

    def per_pe(self, value: float | str, xs: range, ys: range, span: Span | None = None) -> Any:
        """A number, or an array that broadcasts over the PEs if the value depends on `pe_x` or `pe_y`."""
        if not isinstance(value, str):
            return value
        with blame(span):
            if "pe_x" not in value and "pe_y" not in value:
                return self._number(parse(value))
            names = self.names.new_child({"pe_x": np.array(xs)[None, :], "pe_y": np.array(ys)[:, None]})
            result = as_array(self._evaluator.evaluate(parse(value), names, per_pe=True))
            return np.broadcast_to(result, (len(ys), len(xs)))

    def pes(self, text: str, width: int, height: int, span: Span | None = None) -> tuple[range, range]:
        """The columns and the rows that a text names, in a region of this size."""
        if text == "all":
            return range(width), range(height)
        if (pe := single_pe(text)) and pe[0] < width and pe[1] < height:
            return range(pe[0], pe[0] + 1), range(pe[1], pe[1] + 1)
        with blame(span):
            nodes, (_, condition) = parse_pes(text), split_condition(text)
            if condition and not self._number(parse(condition)):
                return range(0), range(0)
            axes = [self._axis(node) for node in nodes]
        with blame(span, "out-of-bounds"):
            return _within(axes[0], width, "column", "wide"), _within(axes[1], height, "row", "high")

    def _number(self, tree: ast.expr) -> float:
        result = self._evaluator.evaluate(tree, self.names)
        if not isinstance(result, int | float):
            raise ValueError("this must be one number, not several")
        return result

    def _axis(self, node: ast.expr) -> int | slice:
        if not isinstance(node, ast.Slice):
            return _whole(self._number(node))
        bounds = [_whole(self._number(each)) if each else None for each in (node.lower, node.upper, node.step)]
        if bounds[2] is not None and bounds[2] < 1:
            raise ValueError("a stride is at least 1")
        return slice(*bounds)

    def _load(self, name: str) -> Any:
        self.files.append(name)
        held = self.design.origin.arrays
        return held[name] if name in held else load_array(self.design.folder / name)


def _whole(number: float) -> int:
    if abs(number) > MAX_COUNT:
        raise ValueError(f"{number} is too large")
    if not float(number).is_integer():
        raise ValueError(f"this must be a whole number, and it is {number}")
    return int(number)


def _within(axis: int | slice, length: int, noun: str, adjective: str) -> range:
    """A range may be empty, so that one design fits every size, but it may not reach past the region."""
    last = axis if isinstance(axis, int) else max(axis.stop or 0, 1) - 1
    if not -length <= last < length:
        raise ValueError(f"{noun} {last} is outside the region, which is {length} {adjective}")
    return range(last % length, last % length + 1) if isinstance(axis, int) else range(length)[axis]
