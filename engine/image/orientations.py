"""The eight ways in which a region can lie on the fabric."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from functools import cache
from typing import Any, TypeVar

from numpy.typing import NDArray

from meshwright.engine.geometry import COMPASS, FACING, Direction, Edge, Point, Rect
from meshwright.engine.image.routes import Position, Route

Coordinate = TypeVar("Coordinate", int, NDArray[Any])


class Orientation(StrEnum):
    """It takes a region's own frame, in which its table is written, to the fabric's. Rotation is clockwise."""

    UPRIGHT = "upright"
    MIRRORED = "mirrored"
    FLIPPED = "flipped"
    ROTATED_180 = "rotated-180"
    TRANSPOSED = "transposed"
    ROTATED_90 = "rotated-90"
    ROTATED_270 = "rotated-270"
    ANTITRANSPOSED = "antitransposed"

    @property
    def transposes(self) -> bool:
        return _STEPS[self][0]

    @property
    def inverse(self) -> Orientation:
        return next(each for each in Orientation if self.then(each) is Orientation.UPRIGHT)

    def then(self, other: Orientation) -> Orientation:
        moved = [other.sides(self.sides(side)) for side in COMPASS]
        return next(each for each in Orientation if [each.sides(side) for side in COMPASS] == moved)

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposes else (width, height)

    def place(self, x: Coordinate, y: Coordinate, rect: Rect) -> tuple[Coordinate, Coordinate]:
        """Where a PE of a region is, if the region covers `rect`."""
        transposes, mirrors, flips = _STEPS[self]
        x, y = (y, x) if transposes else (x, y)
        return rect.right - 1 - x if mirrors else rect.x + x, rect.bottom - 1 - y if flips else rect.y + y

    def own(self, part: Rect, rect: Rect) -> Rect:
        """A part of the fabric, in the frame of the region that covers `rect`."""
        frame, x, y = Rect(0, 0, *self.size(rect.width, rect.height)), part.x - rect.x, part.y - rect.y
        ends = self.inverse.place(x, y, frame), self.inverse.place(x + part.width - 1, y + part.height - 1, frame)
        left, top = map(min, *ends)
        return Rect(left, top, *self.size(part.width, part.height))

    def plane(self, cells: NDArray[Any]) -> NDArray[Any]:
        """A view of an array whose first two axes are a region's rows and columns."""
        transposes, mirrors, flips = _STEPS[self]
        return (cells.swapaxes(0, 1) if transposes else cells)[:: -1 if flips else 1, :: -1 if mirrors else 1]

    def sides(self, sides: Direction) -> Direction:
        return _sides(self, sides)

    def edge(self, edge: Edge) -> Edge:
        return _EDGES[self.sides(FACING[edge])]

    def reverses(self, edge: Edge) -> bool:
        """Whether the first PE of this edge of the region becomes the last, from the top or the left."""
        along = Direction.EAST if edge in (Edge.TOP, Edge.BOTTOM) else Direction.SOUTH
        return self.sides(along) in (Direction.WEST, Direction.NORTH)

    def route(self, route: Route) -> Route:
        if self is Orientation.UPRIGHT:
            return route
        positions = tuple(Position(self.sides(each.rx), self.sides(each.tx)) for each in route.positions)
        swap_x, swap_y = (route.swap_y, route.swap_x) if self.transposes else (route.swap_x, route.swap_y)
        return replace(route, positions=positions, swap_x=swap_x, swap_y=swap_y)


_STEPS = {each: (bool(number & 4), bool(number & 1), bool(number & 2)) for number, each in enumerate(Orientation)}
"""In this order: x and y change places, left and right do, and top and bottom do."""
_EDGES = {side: edge for edge, side in FACING.items()}

TURNS = {
    "mirror": (Orientation.MIRRORED, Orientation.FLIPPED),
    "rotate": (Orientation.ROTATED_90,),
    "transpose": (Orientation.TRANSPOSED,),
}


@cache
def _sides(orientation: Orientation, sides: Direction) -> Direction:
    middle, turned = Point(1, 1), sides & (Direction.RAMP | Direction.HOST)
    for side in (side for side in COMPASS if side & sides):
        to = orientation.place(*middle.toward(side), Rect(0, 0, 3, 3))
        turned |= next(each for each in COMPASS if middle.toward(each) == to)
    return turned


@cache
def reached_by(turns: Iterable[str]) -> tuple[Orientation, ...]:
    """By any sequence of these turns. Upright comes first."""
    reached = [Orientation.UPRIGHT]
    for each in reached:  # which grows
        reached += {each.then(step) for turn in turns for step in TURNS[turn]} - {*reached}
    return tuple(each for each in Orientation if each in reached)
