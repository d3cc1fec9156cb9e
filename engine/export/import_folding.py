"""Folds what a script set PE by PE back into edges, ranges, strides and expressions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.design.notation import format_ranges


def fold(plane: NDArray[np.int32], values: Sequence[Any], from_end: bool = False) -> Any:
    """The shortest table by PEs that is found for a plane of indexes into `values`; -1 is unset."""
    height, width = plane.shape
    distinct = {value: index for index, value in enumerate(values)}
    plane = np.array([*(distinct[value] for value in values), -1])[plane]
    if formula := _formula(plane, values):
        return formula
    indexes, counts = np.unique(plane, return_counts=True)
    covers = {
        index: [format_ranges(xs, ys, width, height, from_end) for xs, ys in products(plane == index)]
        for index in indexes[indexes >= 0].tolist()
    }
    table = {}
    if indexes[0] >= 0:  # every PE has a value, so one of them can lie under the rest
        base = max(zip(indexes.tolist(), counts, strict=True), key=lambda each: (len(covers[each[0]]), each[1]))[0]
        table["all"] = values[base]
        del covers[base]
    table |= {pes: values[index] for index, cover in covers.items() for pes in cover}
    return table["all"] if list(table) == ["all"] else table


def products(mask: NDArray[np.bool_]) -> Iterator[tuple[range, range]]:
    """Pairs of columns and rows that together cover the mask exactly."""
    alike: dict[bytes, list[int]] = {}
    for y in np.flatnonzero(mask.any(axis=1)).tolist():
        alike.setdefault(mask[y].tobytes(), []).append(y)
    height, width = mask.shape
    for rows in alike.values():
        for xs in _progressions(np.flatnonzero(mask[rows[0]]).tolist(), width):
            yield from ((xs, ys) for ys in _progressions(rows, height))


def _progressions(numbers: list[int], length: int) -> Iterator[range]:
    start = 0
    while start < len(numbers):
        end = start + 1
        step = numbers[end] - numbers[start] if end < len(numbers) else 1
        while end < len(numbers) and numbers[end] - numbers[end - 1] == step:
            end += 1
        is_pattern = numbers[start] < step < length - 1 and numbers[end - 1] + step >= length
        if step > 1 and end - start == 2 and not is_pattern:
            end, step = start + 1, 1
        yield range(numbers[start], numbers[end - 1] + 1, step)
        start = end


def _formula(plane: NDArray[Any], values: Sequence[Any]) -> str | None:
    """For three numbers or more that grow evenly along both axes."""
    used = np.unique(plane).tolist()
    is_whole = all(index >= 0 and isinstance(values[index], int) and values[index] < 1 << 32 for index in used)
    if len(used) < 3 or not is_whole:
        return None
    numbers = np.array([values[index] for index in used], np.int64)[np.searchsorted(used, plane)]
    ys, xs = np.indices(numbers.shape)
    first = int(numbers[0, 0])
    across, down = int(numbers[0, min(1, xs.max())]) - first, int(numbers[min(1, ys.max()), 0]) - first
    if not np.array_equal(numbers, first + across * xs + down * ys):
        return None
    terms = sorted(((down, "pe_y"), (across, "pe_x"), (first, "")), key=lambda term: term[0] < 0)
    return " ".join(_term(factor, name) for factor, name in terms if factor).removeprefix("+ ")


def _term(factor: int, name: str) -> str:
    sign, size = "-" if factor < 0 else "+", abs(factor)
    if not name:
        return f"{sign} {size}"
    return f"{sign} {name}" if size == 1 else f"{sign} {size} * {name}"
