"""Whether two compiled memcpy programs are the same on every PE."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.design.notation import format_painted
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.program import Program
from meshwright.engine.image.routes import Route
from meshwright.engine.image.wafer import WaferImage

_BEHAVIOR = (
    *("code", "data", "tasks", "activated", "blocked", "unblocked", "input_queues", "output_queues"),
    *("fifos", "setup", "half"),
)


def difference(first: WaferImage, second: WaferImage) -> str | None:
    """Where they first differ, in words."""
    assert first.memcpy and second.memcpy
    if first.memcpy.size != second.memcpy.size:
        return "the programs are {}x{} and {}x{}".format(*first.memcpy.size, *second.memcpy.size)
    behavior = cache(_behavior)
    for x, y, one, other in _pairs(first.program_at[first.memcpy.slices], second.program_at[second.memcpy.slices]):
        programs = first.programs[one], second.programs[other]
        if behavior(programs[0]) != behavior(programs[1]):
            given = [each.params for each in programs]
            differing = [name for name in {**given[0], **given[1]} if given[0].get(name) != given[1].get(name)]
            why = f", whose param {differing[0]} differs" if differing else ""
            return f"PE ({x},{y}) has other code from {Path(programs[0].file).name}{why}"
    for color in sorted({*first.routes.planes, *second.routes.planes}):
        for x, y, one, other in _pairs(_plane(first, color), _plane(second, color)):
            routes = [_route(first, one), _route(second, other)]
            if routes[0] != routes[1]:
                texts = (f"'{format_painted(each)}'" if each else "none" for each in routes)
                return f"color {color} has the routes {' and '.join(texts)} on PE ({x},{y})"
    return None


def _pairs(first: NDArray[np.int32], second: NDArray[np.int32]) -> list[tuple[int, int, int, int]]:
    """A PE for each pair of numbers that occurs, and the pair."""
    _, places = np.unique(first.astype(np.int64) << 32 | (second + 1), return_index=True)
    cells = (divmod(int(place), first.shape[1]) for place in np.sort(places))
    return [(x, y, int(first[y, x]), int(second[y, x])) for y, x in cells]


def _plane(image: WaferImage, color: int) -> NDArray[np.int32]:
    assert image.memcpy
    return image.routes.planes.get(color, np.full_like(image.program_at, -1))[image.memcpy.slices]


def _route(image: WaferImage, index: int) -> Route | None:
    return replace(image.routes.routes[index], span=None) if index >= 0 else None


def _behavior(program: Program) -> Any:
    exports = sorted((each.name, each.function, each.symbol and each.symbol.address) for each in program.exports)
    return _without_spans(tuple(getattr(program, name) for name in _BEHAVIOR)), exports


def _without_spans(value: Any) -> Any:
    if isinstance(value, Span):
        return None
    return tuple(map(_without_spans, value)) if isinstance(value, tuple) else value
