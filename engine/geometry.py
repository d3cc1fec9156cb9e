"""Places on a grid. The origin is the north-west corner; east is +x and south is +y."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntFlag, StrEnum
from typing import NamedTuple


class Point(NamedTuple):
    x: int
    y: int

    def __str__(self) -> str:
        return f"({self.x},{self.y})"

    def toward(self, direction: Direction) -> Point:
        dx, dy = _STEPS[direction]
        return Point(self.x + dx, self.y + dy)


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        """The first column past the rectangle."""
        return self.x + self.width

    @property
    def bottom(self) -> int:
        """The first row past the rectangle."""
        return self.y + self.height

    @property
    def corner(self) -> Point:
        """The north-west PE."""
        return Point(self.x, self.y)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Indexes an array of shape (height, width)."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def contains(self, point: tuple[int, int]) -> bool:
        return self.x <= point[0] < self.right and self.y <= point[1] < self.bottom

    def covers(self, other: Rect) -> bool:
        return self.intersect(other) == other

    def intersect(self, other: Rect) -> Rect:
        """The shared PEs; its area is 0 where there are none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Rect(x, y, max(min(self.right, other.right) - x, 0), max(min(self.bottom, other.bottom) - y, 0))

    def points(self) -> Iterator[Point]:
        return (Point(x, y) for y in range(self.y, self.bottom) for x in range(self.x, self.right))


class Direction(IntFlag):
    """A set of router ports. The first five bits are those of the WSE-2 route register."""

    NONE = 0
    WEST = 1
    EAST = 2
    SOUTH = 4
    NORTH = 8
    RAMP = 16
    HOST = 32
    """Not a port of the hardware: where a host stream enters or leaves the simulated fabric."""

    @property
    def opposite(self) -> Direction:
        return _OPPOSITES[self]

    @property
    def letters(self) -> str:
        """`S,R` for south and ramp."""
        return ",".join(str(each.name)[0] for each in self) or "-"


class Edge(StrEnum):
    TOP = "top"
    BOTTOM = "bottom"
    LEFT = "left"
    RIGHT = "right"


_STEPS = {Direction.WEST: (-1, 0), Direction.EAST: (1, 0), Direction.SOUTH: (0, 1), Direction.NORTH: (0, -1)}
_OPPOSITES = {
    Direction.WEST: Direction.EAST,
    Direction.EAST: Direction.WEST,
    Direction.SOUTH: Direction.NORTH,
    Direction.NORTH: Direction.SOUTH,
}
COMPASS = tuple(_STEPS)
FACING = {
    Edge.TOP: Direction.NORTH,
    Edge.BOTTOM: Direction.SOUTH,
    Edge.LEFT: Direction.WEST,
    Edge.RIGHT: Direction.EAST,
}
