"""A guess at a wire's path, with at most two bends between its doors: how long it is, and the room that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from meshwright.engine.compile.ends import End, is_mirrored
from meshwright.engine.compile.regions import LaidPort
from meshwright.engine.compile.wires import Wire
from meshwright.engine.design.notation import edge_rect
from meshwright.engine.geometry import FACING, Direction, Edge, Point, Rect
from meshwright.engine.image.orientations import Orientation

FAR_SIDE = 4
"""In hops, for lanes that use the far side of a thin region."""
_BLOCKERS = 4


class Door(NamedTuple):
    """The square in front of one side of a port, and the way that the wavelets move there."""

    x: int
    y: int
    heading: Direction
    is_mirrored: bool
    """Whether the region's first lane is on the right hand."""
    cost: int

    def moved(self, by: Point) -> Door:
        return Door(self.x + by.x, self.y + by.y, self.heading, self.is_mirrored, self.cost)


class Way(NamedTuple):
    hops: int
    rects: list[Rect]


def doors_of(port: LaidPort, orientation: Orientation) -> tuple[Door, ...]:
    """With the region at the origin. The door on the port's own edge comes first."""
    return _doors(port.region.size, port.own_edge, port.own_sides, port.is_input, orientation)


@lru_cache(maxsize=4096)
def _doors(
    size: tuple[int, int], edge: Edge, closed: Direction, is_input: bool, orientation: Orientation
) -> tuple[Door, ...]:
    region, facing = Rect(0, 0, *orientation.size(*size)), orientation.sides(FACING[edge])
    end = End(edge_rect(orientation.edge(edge), region), facing, orientation.sides(closed))
    is_thin = end.rect == region and region.area > 1 and facing.opposite in end.sides
    doors = []
    for side in (facing, facing.opposite) if is_thin else (facing,):
        heading = side.opposite if is_input else side
        mirrored = is_mirrored(heading) != orientation.reverses(edge)
        doors.append(Door(*end.square(side), heading, mirrored, 0 if side is facing else FAR_SIDE))
    return tuple(doors)


def keeps_order(wire: Wire, first: Door, second: Door) -> bool:
    return wire.lanes == 1 or (first.is_mirrored != second.is_mirrored) == (wire.order == "reversed")


def straight_gap(start: Door, end: Door, lanes: int) -> Rect | None:
    """The PEs between two ports that face each other."""
    dx, dy = Point(0, 0).toward(start.heading)
    gap = (end.x - start.x) * dx + (end.y - start.y) * dy + lanes
    if start.heading is not end.heading or gap < 0 or (start.y != end.y if dx else start.x != end.x):
        return None
    first = start if dx + dy > 0 else end
    return Rect(first.x, first.y, *((gap, lanes) if dx else (lanes, gap)))


def find_way(start: Door, end: Door, lanes: int, obstacles: Sequence[Rect], bounds: Rect | None) -> Way | None:
    def blockers(rects: list[Rect]) -> list[Rect]:
        return [each for rect in rects for each in obstacles if meet(rect, each)]

    if (gap := straight_gap(start, end, lanes)) and not blockers([gap]):
        return Way(gap.area // lanes + 1, [gap] if gap.area else [])
    first, last = Point(start.x, start.y), Point(end.x, end.y)
    squares = [Rect(*each, lanes, lanes) for each in (first, last)]
    if blockers(squares) or (bounds and not all(map(bounds.covers, squares))):
        return None
    found: list[Rect] = []
    for bend in (Point(last.x, first.y), Point(first.x, last.y)):
        way = _way([first, bend, last], lanes)
        if not (hit := blockers(way.rects)):
            return way
        found += hit
    detours = (_way(corners, lanes) for corners in _detours(first, last, lanes, found))
    inside = (way for way in detours if not bounds or bounds.covers(way.rects[1]))
    return next((way for way in sorted(inside) if not blockers(way.rects)), None)


def meet(first: Rect, second: Rect) -> bool:
    (x, y, width, height), (left, top, across, down) = first, second
    return x < left + across and left < x + width and y < top + down and top < y + height and width * height > 0


def _detours(first: Point, last: Point, lanes: int, blockers: list[Rect]) -> Iterator[list[Point]]:
    for rect in list(dict.fromkeys(blockers))[:_BLOCKERS]:
        for y in (rect.y - lanes, rect.bottom):
            yield [first, Point(first.x, y), Point(last.x, y), last]
        for x in (rect.x - lanes, rect.right):
            yield [first, Point(x, first.y), Point(x, last.y), last]


def _way(corners: list[Point], lanes: int) -> Way:
    legs = [(min(a.x, b.x), min(a.y, b.y), abs(a.x - b.x), abs(a.y - b.y)) for a, b in pairwise(corners)]
    rects = [Rect(x, y, dx + lanes, dy + lanes) for x, y, dx, dy in legs]
    return Way(sum(dx + dy for _, _, dx, dy in legs) + lanes + 1, rects)
