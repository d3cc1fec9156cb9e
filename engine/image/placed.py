"""Regions, groups and tensors as an image holds them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.groups import Group
from meshwright.engine.image.orientations import Orientation

if TYPE_CHECKING:
    from meshwright.engine.tensors import Sharding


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
    """Shard n is on rank n. A tensor in DRAM, whose shard n is in bank n, or on the host has none."""
    span: Span | None = None
    repeated_over: Rect | None = None
    """On a wafer, all the PEs that have it, if each row or column of them has the same shards."""

    def shard_at(self, point: tuple[int, int]) -> int | None:
        if self.repeated_over and self.repeated_over.contains(point):
            (down, across), (left, top, _, _) = self.sharding.layout.grid.shape, self.repeated_over
            return (point[1] - top) % down * across + (point[0] - left) % across
        return self.group.rank(point) if self.group else None


def bytes_at(tensors: Iterable[PlacedTensor], point: tuple[int, int]) -> dict[str, int]:
    """The memory that each tensor takes on a PE. An empty shard takes as much as a full one."""
    return {tensor.name: tensor.sharding.shard_bytes for tensor in tensors if tensor.shard_at(point) is not None}
