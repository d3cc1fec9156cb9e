"""Finds paths for a bundle of lanes.

Lanes of one color cannot cross or share a PE, so `k` of them travel as a ribbon: the track of a square of side `k`,
whose lanes turn on its diagonal. One lane is the case of a square of one PE. The graph has only the rows and columns
where the cost changes, inside a window that grows until a path is found.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.rects import grown, union
from meshwright.engine.geometry import COMPASS, Direction, Point, Rect

Path = tuple[Point, ...]
Costs = Callable[[Rect], NDArray[np.int64]]
"""What each PE of a window costs to pass, or `WALL`."""

WALL = 1 << 32
_TURN = 0.4
_SIDE_DOOR = 1.5
"""For leaving or entering a port by another side than its own edge."""

N, S, E, W = Direction.NORTH, Direction.SOUTH, Direction.EAST, Direction.WEST


class End(NamedTuple):
    rect: Rect
    facing: Direction
    closed: Direction = Direction.NONE
    """The sides that its own route uses."""

    @property
    def sides(self) -> list[Direction]:
        across = (N, S) if self.rect.width > 1 else (W, E) if self.rect.height > 1 else COMPASS
        return [side for side in across if not side & self.closed]

    def square(self, side: Direction) -> Point:
        """The corner of the square that touches this side."""
        x, y, lanes = self.rect.x, self.rect.y, self.rect.area
        return {E: Point(x + 1, y), W: Point(x - lanes, y), S: Point(x, y + 1), N: Point(x, y - lanes)}[side]


def straight(source: End, destination: End) -> list[Path] | None:
    (x, y, width, height), other = source.rect, destination.rect
    if (width, height) != other[2:] or (x == other.x) == (y == other.y):
        return None
    side = (S if other.y > y else N) if x == other.x else (E if other.x > x else W)
    if side not in source.sides or side.opposite not in destination.sides:
        return None
    return [_through(ends) for ends in zip(source.rect.points(), other.points(), strict=True)]


def ribbon(
    source: End, destination: End, costs: Costs, area: Rect, reverse: bool = False, around: Rect | None = None
) -> list[Path] | None:
    """Each lane ends at the PE of the same rank, or with `reverse` at that of the opposite rank."""
    for window in windows(around or union(source.rect, destination.rect), source.rect.area + 2, area):
        prices = _square_costs(costs(window), source.rect.area)
        found = [
            _cheapest(source, destination, *doors, prices, window) for doors in _doors(source, destination, reverse)
        ]
        if tracks := [each for each in found if each]:
            _, first, last, corners = min(tracks)
            return _lanes(source, destination, first, last, corners)
    return None


def windows(around: Rect, margin: int, area: Rect) -> Iterator[Rect]:
    window = None
    while window != area:
        window = grown(around, margin).intersect(area)
        yield window
        margin *= 4


def _square_costs(costs: NDArray[np.int64], side: int) -> NDArray[np.float64]:
    """The mean cost under the square at each corner, or infinity where it meets a wall."""
    sums = np.pad(costs.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    totals = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    means = totals / side**2
    return np.where(totals >= WALL, np.inf, means if side == 1 else np.ceil(means))


def _mirrored(heading: Direction) -> bool:
    """Whether the lane on the left hand is the last PE of the port, not the first."""
    return heading in (S, W)


def _doors(source: End, destination: End, reverse: bool) -> Iterator[tuple[list[Direction], list[Direction]]]:
    if source.rect.area == 1:
        yield source.sides, destination.sides
        return
    for side in source.sides:
        wanted = _mirrored(side) != reverse
        yield [side], [each for each in destination.sides if _mirrored(each.opposite) == wanted]


def _lines(prices: NDArray[np.float64], wanted: Sequence[int]) -> list[int]:
    """The rows on either side of a change, and those of the two ends."""
    changes = np.flatnonzero((prices[1:] != prices[:-1]).any(axis=1))
    return sorted({0, len(prices) - 1, *wanted, *changes.tolist(), *(changes + 1).tolist()})


def _cheapest(
    source: End,
    destination: End,
    exits: list[Direction],
    entries: list[Direction],
    prices: NDArray[np.float64],
    window: Rect,
) -> tuple[float, Direction, Direction, list[Point]] | None:
    def open_doors(end: End, sides: list[Direction]) -> dict[Direction, tuple[int, int]]:
        corners = {side: (end.square(side).x - window.x, end.square(side).y - window.y) for side in sides}
        inside = Rect(0, 0, *prices.shape[::-1])
        return {side: at for side, at in corners.items() if inside.contains(at) and prices[at[::-1]] < np.inf}

    starts, ends = open_doors(source, exits), open_doors(destination, entries)
    if not starts or not ends:
        return None
    import networkx as nx

    doors = [*starts.values(), *ends.values()]
    graph: nx.DiGraph[Any] = nx.DiGraph()
    xs, ys = _lines(prices.T, [x for x, _ in doors]), _lines(prices, [y for _, y in doors])
    graph.add_weighted_edges_from(_edges(prices[np.ix_(ys, xs)].tolist(), xs, ys))
    for side, (x, y) in starts.items():
        graph.add_edge("start", (x, y, side in (N, S)), weight=prices[y, x] + _SIDE_DOOR * (side != source.facing))
    for side, (x, y) in ends.items():
        graph.add_edge((x, y, side in (N, S)), "end", weight=_SIDE_DOOR * (side != destination.facing))
    try:
        length, nodes = nx.bidirectional_dijkstra(graph, "start", "end")
    except nx.NetworkXNoPath:
        return None
    first = next(side for side, at in starts.items() if (*at, side in (N, S)) == nodes[1])
    last = next(side for side, at in ends.items() if (*at, side in (N, S)) == nodes[-2])
    corners = [Point(x + window.x, y + window.y) for (x, y), _ in groupby(node[:2] for node in nodes[1:-1])]
    return length, first, last.opposite, corners


def _edges(prices: list[list[float]], xs: list[int], ys: list[int]) -> Iterator[tuple[Any, Any, float]]:
    """A node is a corner, and whether the square moves vertically there."""
    for row, y in enumerate(ys):
        for column, x in enumerate(xs):
            if (here := prices[row][column]) == np.inf:
                continue
            yield (x, y, False), (x, y, True), _TURN
            yield (x, y, True), (x, y, False), _TURN
            if column and (there := prices[row][column - 1]) < np.inf:
                yield (xs[column - 1], y, False), (x, y, False), here * (x - xs[column - 1])
                yield (x, y, False), (xs[column - 1], y, False), there * (x - xs[column - 1])
            if row and (there := prices[row - 1][column]) < np.inf:
                yield (x, ys[row - 1], True), (x, y, True), here * (y - ys[row - 1])
                yield (x, y, True), (x, ys[row - 1], True), there * (y - ys[row - 1])


def _lanes(source: End, destination: End, first: Direction, last: Direction, corners: list[Point]) -> list[Path]:
    between = [(E if b.x > a.x else W) if a.y == b.y else (S if b.y > a.y else N) for a, b in pairwise(corners)]
    headings = [first, *between, last]
    turns = [
        (at, {before, after})
        for at, (before, after) in zip(corners, pairwise(headings), strict=True)
        if before != after
    ]
    starts = list(source.rect.points())[:: -1 if _mirrored(first) else 1]
    ends = list(destination.rect.points())[:: -1 if _mirrored(last) else 1]
    paths = []
    for left, (start, end) in enumerate(zip(starts, ends, strict=True)):
        right = len(starts) - 1 - left
        bends = [
            Point(x + (right if S in ways else left), y + (right if W in ways else left)) for (x, y), ways in turns
        ]
        paths.append(_through([start, *bends, end]))
    return sorted(paths)


def _through(corners: Sequence[Point]) -> Path:
    points = [corners[0]]
    for (x, y), (to_x, to_y) in pairwise(corners):
        dx, dy = (to_x > x) - (to_x < x), (to_y > y) - (to_y < y)
        points += [Point(x + dx * step, y + dy * step) for step in range(1, abs(to_x - x) + abs(to_y - y) + 1)]
    return tuple(points)
