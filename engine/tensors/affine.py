"""Affine maps, as much of them as layouts use."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from meshwright.engine.tensors.types import invalid

Intervals = Sequence[tuple[int, int]]
DEFAULT_INTERVALS = ((0, -1),)
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
    "mod": operator.mod,
}


class Variable(NamedTuple):
    kind: str
    """`d` for a dimension, `s` for a symbol."""
    position: int


class Operation(NamedTuple):
    operator: str
    left: Term
    right: Term


Term = int | Variable | Operation


@dataclass(frozen=True)
class AffineMap:
    dims: int
    results: tuple[Term, ...]
    symbols: int = 0

    @classmethod
    def identity(cls, dims: int) -> AffineMap:
        return cls(dims, tuple(Variable("d", position) for position in range(dims)))

    def __call__(self, *indices: Any) -> tuple[Any, ...]:
        """Takes numbers or arrays: one for each dimension, then for each symbol."""
        if len(indices) != self.dims + self.symbols:
            raise invalid(f"the map {self} takes {self.dims + self.symbols} indices, not {len(indices)}")
        values = {"d": indices[: self.dims], "s": indices[self.dims :]}
        return tuple(_evaluate(result, values) for result in self.results)

    def __str__(self) -> str:
        dims = ", ".join(f"d{position}" for position in range(self.dims))
        symbols = ", ".join(f"s{position}" for position in range(self.symbols))
        return f"({dims}){symbols and f'[{symbols}]'} -> ({', '.join(map(_text, self.results))})"

    def extent(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The shape that holds the image of `shape`."""
        return tuple(last + 1 for last in self(*(size - 1 for size in shape)))

    def dims_of(self, result: int) -> list[int]:
        return sorted({each.position for each in _variables(self.results[result]) if each.kind == "d"})

    def with_symbols(self, values: Sequence[int]) -> AffineMap:
        if len(values) != self.symbols:
            raise invalid(f"the map {self} has {self.symbols} symbols, and there are {len(values)} values for them")
        return AffineMap(self.dims, tuple(_substitute(result, values) for result in self.results))


def collapsed_map(shape: Sequence[int], grid_rank: int, intervals: Intervals = DEFAULT_INTERVALS) -> AffineMap:
    """Folds each half-open interval of dimensions, row-major, into the result that has the interval's first index."""
    rank = len(shape)
    dims = AffineMap.identity(rank).results
    results = list(dims[-grid_rank:])
    folded = [(begin, end) for begin, end in (_within(each, rank) for each in intervals if rank) if begin < end]
    for begin, end in folded:
        if begin >= len(results):
            raise invalid(f"the interval {begin}:{end} would become result {begin}, but the grid has rank {grid_rank}")
        results[begin] = _row_major(dims[begin:end], shape[begin:end])
    lowest = min((begin for begin, _ in folded), default=0)
    results[:lowest] = dims[:lowest]
    linear = AffineMap(rank, (0,) * (grid_rank - len(results)) + tuple(results))
    if lost := set(range(rank)).difference(*map(linear.dims_of, range(grid_rank))):
        raise invalid(f"every dimension must reach the grid, but the collapse leaves out d{min(lost)}: {linear}")
    return linear


def agree(one: AffineMap, other: AffineMap, shape: Sequence[int]) -> bool:
    """Whether both are linear, and put every element of a shape in the same place."""
    steps = ([int(axis == moved and size > 1) for axis, size in enumerate(shape)] for moved in range(-1, len(shape)))
    return all(map(_is_linear, one.results + other.results)) and all(one(*step) == other(*step) for step in steps)


def _is_linear(term: Term) -> bool:
    if not isinstance(term, Operation):
        return True
    varying = sum(any(_variables(side)) for side in (term.left, term.right))
    allowed = {"+": 2, "-": 2, "*": 1}.get(term.operator, 0)
    return varying <= allowed and _is_linear(term.left) and _is_linear(term.right)


def _within(interval: tuple[int, int], rank: int) -> tuple[int, int]:
    begin, end = (edge + rank if edge < 0 else edge for edge in interval)
    if not 0 <= begin <= end <= rank:
        raise invalid(f"the interval {interval[0]}:{interval[1]} is not a range of the tensor's {rank} dimensions")
    return begin, end


def _row_major(dims: Sequence[Term], shape: Sequence[int]) -> Term:
    strides = [math.prod(shape[position + 1 :]) for position in range(len(shape))]
    total, *rest = (dim if step == 1 else Operation("*", dim, step) for dim, step in zip(dims, strides, strict=True))
    for term in rest:
        total = Operation("+", total, term)
    return total


def _evaluate(term: Term, values: dict[str, tuple[Any, ...]]) -> Any:
    if isinstance(term, Operation):
        try:
            return OPERATORS[term.operator](_evaluate(term.left, values), _evaluate(term.right, values))
        except ZeroDivisionError:
            raise invalid(f"{_text(term)} divides by zero") from None
    return values[term.kind][term.position] if isinstance(term, Variable) else term


def _substitute(term: Term, symbols: Sequence[int]) -> Term:
    if isinstance(term, Operation):
        return Operation(term.operator, _substitute(term.left, symbols), _substitute(term.right, symbols))
    return symbols[term.position] if isinstance(term, Variable) and term.kind == "s" else term


def _variables(term: Term) -> Iterator[Variable]:
    if isinstance(term, Operation):
        yield from _variables(term.left)
        yield from _variables(term.right)
    elif isinstance(term, Variable):
        yield term


def _text(term: Term, least_binding: int = 0) -> str:
    if isinstance(term, Operation):
        binding = 0 if term.operator in "+-" else 1
        text = f"{_text(term.left, binding)} {term.operator} {_text(term.right, binding + 1)}"
        return f"({text})" if binding < least_binding else text
    return f"{term.kind}{term.position}" if isinstance(term, Variable) else str(term)
