"""Regions, groups and tensors as an image holds them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.groups import Group
from meshwright.engine.image.orientations import Orientation

if TYPE_CHECKING:
    from meshwright.engine.tensors import Sharding

CIRCULAR_BUFFERS = "circular buffers"


class PlacedRegion(NamedTuple):
    name: str
    rect: Rect
    kernel: str
    span: Span | None = None
    orientation: Orientation = Orientation.UPRIGHT

    @property
    def size(self) -> tuple[int, int]:
        """As its table has it."""
        return self.orientation.size(self.rect.width, self.rect.height)

    def own(self, pe: Point) -> Point:
        """A PE of the fabric, as the region's table counts it."""
        return Point(*self.orientation.own(Rect(*pe, 1, 1), self.rect)[:2])


class PlacedGroup(NamedTuple):
    name: str
    group: Group
    span: Span | None = None


class PlacedTensor(NamedTuple):
    name: str
    sharding: Sharding
    group: Group | None
    """Shard n is on rank n. A tensor in DRAM has none."""
    span: Span | None = None
    repeated_over: Rect | None = None
    """On a wafer, all the PEs that have it, if each row or column of them has the same shards."""

    @property
    def banks(self) -> list[int]:
        """Of a tensor in DRAM, the bank of each shard."""
        named = [bank for first, last in self.sharding.layout.core_ranges for bank in range(first.x, last.x + 1)]
        return named or list(range(self.sharding.count))

    @property
    def places(self) -> list[Point]:
        """Of each shard, as ttnn has them: a bank is (bank, 0)."""
        return list(self.group) if self.group else [Point(bank, 0) for bank in self.banks]

    def shard_at(self, point: tuple[int, int]) -> int | None:
        if self.repeated_over and self.repeated_over.contains(point):
            (down, across), (left, top, _, _) = self.sharding.layout.grid.shape, self.repeated_over
            return (point[1] - top) % down * across + (point[0] - left) % across
        return self.group.rank(point) if self.group else None


class Phase(NamedTuple):
    """What the memories hold while some steps are in flight; or, with no steps, at the start."""

    steps: tuple[str, ...]
    tensors: tuple[PlacedTensor, ...]
    """In the order that they were given room."""
    kept: frozenset[str] = frozenset()
    """Those that still hold what they held in the phase before."""
    circular: Mapping[Point, int] = {}
    """The bytes of circular buffers on each core that has any."""
    span: Span | None = None

    @property
    def when(self) -> str:
        """For the middle of a sentence."""
        if len(self.steps) > 1:
            return f" in the steps {self.steps[0]} to {self.steps[-1]}"
        return f" in step {self.steps[0]}" if self.steps else ""

    def bytes_at(self, pe: Point) -> dict[str, int]:
        """The memory that each thing takes on a PE. An empty shard takes as much as a full one."""
        sizes = {each.name: each.sharding.shard_bytes for each in self.tensors if each.shard_at(pe) is not None}
        return sizes | ({CIRCULAR_BUFFERS: self.circular[pe]} if pe in self.circular else {})

    def usage(self, width: int, height: int) -> NDArray[np.float64]:
        """The bytes on each PE."""
        used = np.zeros((height, width))
        for tensor in self.tensors:
            for block in tensor.group.blocks if tensor.group else ():
                used[block.slices] += tensor.sharding.shard_bytes
        for (x, y), size in self.circular.items():
            used[y, x] += size
        return used
