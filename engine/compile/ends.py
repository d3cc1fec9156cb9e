"""The ways into and out of a port.

Lanes of one color cannot cross or share a PE, so `k` of them travel as a ribbon: the track of a square of side `k`,
whose lanes turn on its diagonal. One lane is the case of a square of one PE. The lane on the ribbon's left stays on
its left, so the sides by which it leaves and enters decide which lane meets which.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from meshwright.engine.compile.regions import LaidPort
from meshwright.engine.geometry import COMPASS, FACING, Direction, Point, Rect

N, S, E, W = Direction.NORTH, Direction.SOUTH, Direction.EAST, Direction.WEST


class End(NamedTuple):
    rect: Rect
    facing: Direction
    closed: Direction = Direction.NONE
    """The sides that its own route uses."""

    @property
    def sides(self) -> list[Direction]:
        """Those that a path may use. A line of PEs has only its two long ones."""
        across: tuple[Direction, ...] = COMPASS
        if self.rect.area > 1:
            across = (N, S) if self.rect.width > 1 else (W, E)
        return [side for side in across if side not in self.closed]

    def square(self, side: Direction) -> Point:
        """The corner of the square that touches this side."""
        x, y, lanes = self.rect.x, self.rect.y, self.rect.area
        dx, dy = {N: (0, -lanes), S: (0, 1), W: (-lanes, 0), E: (1, 0)}[side]
        return Point(x + dx, y + dy)


def end_of(port: LaidPort) -> End:
    return End(port.rect, FACING[port.edge], port.region.orientation.sides(port.own_sides))


def is_mirrored(heading: Direction) -> bool:
    """Whether the lane on the left hand is the last PE of the port, not the first."""
    return heading in (S, W)


def doors(source: End, destination: End, backward: bool) -> Iterator[tuple[list[Direction], list[Direction]]]:
    """Sides to leave by, each with the sides that may then be entered. `backward` takes the first PE to the last."""
    if source.rect.area == 1:
        yield source.sides, destination.sides
        return
    for side in source.sides:
        wanted = is_mirrored(side) != backward
        yield [side], [each for each in destination.sides if is_mirrored(each.opposite) == wanted]
