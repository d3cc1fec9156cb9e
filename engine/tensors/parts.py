"""The attributes that a layout is made of, and how each is written."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.tensors.affine import AffineMap
from meshwright.engine.tensors.types import BufferType, Element, Rules, Tile


def shape_text(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def dialect(rules: Rules) -> str:
    return "tt" if rules is Rules.REFERENCE else "ttcore"


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, ...]
    """Rows, then columns."""
    mapping: AffineMap | None = None
    """To (device, row, column). Only the reference has it."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"<{shape_text(self.shape)}{f', {self.mapping}' if self.mapping else ''}>"


@dataclass(frozen=True)
class MemRef:
    """One shard. Its shape counts tiles where the element is one."""

    shape: tuple[int, ...]
    element: Element
    buffer_type: BufferType

    def text(self, rules: Rules) -> str:
        if isinstance(self.element, Tile):
            data_type, height, width = self.element
            element = f"!{dialect(rules)}.tile<{height}x{width}, {data_type}>"
        else:
            element = self.element.replace("u", "ui")
        return f"memref<{shape_text(self.shape)}x{element}, #ttnn.buffer_type<{self.buffer_type}>>"


@dataclass(frozen=True)
class MeshSharding:
    """How a tensor is spread over several devices. A layout only carries it."""

    name: str
    axes: tuple[tuple[int, tuple[int, ...]], ...] = ()
    """For each dimension, the pieces it is cut into and the axes of the mesh that they lie along. None: a full copy."""

    def text(self, rules: Rules) -> str:
        if rules is Rules.NEWEST:
            return f'#ttcore.tensor_mesh<"{self.name}">'
        cuts = [f"{pieces}({', '.join(map(str, along))})" if along else str(pieces) for pieces, along in self.axes]
        listed = f" : [{', '.join(cuts)}]" if cuts else ""
        return f'#tt.mesh_sharding<"{self.name}"{listed}>'


class CoreRange(NamedTuple):
    """A rectangle of cores, corners included."""

    first: Point
    last: Point

    @property
    def size(self) -> int:
        return (self.last.x - self.first.x + 1) * (self.last.y - self.first.y + 1)

    def __str__(self) -> str:
        return f"#ttnn.core_range<{self.first}, {self.last}>"


def rects_of(ranges: Iterable[CoreRange]) -> list[Rect]:
    return [Rect(*first, last.x - first.x + 1, last.y - first.y + 1) for first, last in ranges]


def core_ranges(cores: Sequence[Point]) -> tuple[CoreRange, ...]:
    """Cores in their order: neighbours in a row make a range, and equal ranges one above the other merge."""
    ranges = [CoreRange(core, core) for core in cores]
    for across in (True, False):
        merged: list[CoreRange] = []
        for each in ranges:
            if merged and _continues(merged[-1], each, across):
                merged[-1] = CoreRange(merged[-1].first, each.last)
            else:
                merged.append(each)
        ranges = merged
    return tuple(ranges)


def _continues(before: CoreRange, after: CoreRange, across: bool) -> bool:
    if across:
        return after.first == (before.last.x + 1, before.last.y)
    return after.first == (before.first.x, before.last.y + 1) and after.last.x == before.last.x
