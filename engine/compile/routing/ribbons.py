"""Finds paths for a bundle of lanes that travel side by side, in a window that grows until no cheaper way is left."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.ends import E, End, N, S, W, doors, is_mirrored
from meshwright.engine.compile.rects import grown, union, within
from meshwright.engine.compile.routing.tracks import HOP, WALL, Grid, Terminal, Track, cheapest
from meshwright.engine.compile.wires import Path
from meshwright.engine.geometry import COMPASS, Direction, Point, Rect

Sides = list[Direction]

SIDE_DOOR = 3 * HOP // 2
"""For leaving or entering a port by another side than its own edge."""


class Prices(NamedTuple):
    """Over a window."""

    pes: Grid
    walls: NDArray[np.bool_]
    links: dict[Direction, Grid]
    """What it costs on top to enter a PE with a heading. A heading that is left out costs nothing."""


class Search(NamedTuple):
    source: End
    destination: End
    backward: bool
    prices: Callable[[Rect], Prices]
    area: Rect


def straight(source: End, destination: End) -> list[Path] | None:
    (x, y, width, height), other = source.rect, destination.rect
    if (width, height) != other.size or (x == other.x) == (y == other.y):
        return None
    side = _toward(source.rect.corner, other.corner)
    if side not in source.sides or side.opposite not in destination.sides:
        return None
    return [_through(ends) for ends in zip(source.rect.points(), other.points(), strict=True)]


def ribbon(search: Search, around: Rect | None = None) -> list[Path] | None:
    source, destination, lanes = search.source, search.destination, search.source.rect.area
    around, track = around or union(source.rect, destination.rect), None
    apart = abs(source.rect.x - destination.rect.x) + abs(source.rect.y - destination.rect.y)
    for window, margin in windows(around, lanes + 2, search.area):
        prices = search.prices(window)
        costs = _square_costs(prices, lanes)
        last = {side: int(each[within(destination.rect, window).slices].mean()) for side, each in prices.links.items()}
        found = (_track(search, sides, costs, last, window) for sides in doors(source, destination, search.backward))
        track = min(filter(None, found), default=None)
        if track and track.cost <= HOP * (apart + 2 * (margin - lanes)):  # which a way outside the window exceeds
            break
    return _lanes(source, destination, track.first, track.last, track.corners) if track else None


def windows(around: Rect, margin: int, area: Rect) -> Iterator[tuple[Rect, int]]:
    window = None
    while window != area:
        window = grown(around, margin).intersect(area)
        yield window, margin
        margin *= 4


def _square_costs(prices: Prices, side: int) -> dict[Direction, Grid]:
    """For each heading, the mean price under the square at each corner."""
    walls = _under_squares(prices.walls, side) > 0

    def mean(cells: Grid) -> Grid:
        return np.where(walls, WALL, cells if side == 1 else _under_squares(cells, side) // side**2)

    plain = mean(prices.pes)
    return {each: mean(prices.pes + prices.links[each]) if each in prices.links else plain for each in COMPASS}


def _under_squares(cells: Grid | NDArray[np.bool_], side: int) -> Grid | NDArray[np.bool_]:
    if side == 1:
        return cells
    sums = np.zeros((cells.shape[0] + 1, cells.shape[1] + 1), np.int64)
    sums[1:, 1:] = cells.cumsum(0).cumsum(1)
    totals: Grid = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    return totals


def _track(
    search: Search, sides: tuple[Sides, Sides], costs: dict[Direction, Grid], last: dict[Direction, int], window: Rect
) -> Track | None:
    """`last` has what the link into the destination costs, by its heading."""
    inside = Rect(0, 0, *costs[E].shape[::-1])

    def terminals(end: End, sides: Sides, is_exit: bool) -> Iterator[Terminal]:
        for side in sides:
            x, y = end.square(side)
            cell = Point(x - window.x, y - window.y)
            if inside.contains(cell) and costs[E][cell.y, cell.x] < WALL:
                yield Terminal(side if is_exit else side.opposite, cell, 0 if side == end.facing else SIDE_DOOR)

    exits, entries = sides
    starts = list(terminals(search.source, exits, is_exit=True))
    ends = [
        each._replace(cost=each.cost + last.get(each.heading, 0))
        for each in terminals(search.destination, entries, is_exit=False)
    ]
    track = cheapest(costs, starts, ends) if starts and ends else None
    return track and track._replace(corners=[Point(x + window.x, y + window.y) for x, y in track.corners])


def _lanes(source: End, destination: End, first: Direction, last: Direction, corners: list[Point]) -> list[Path]:
    between = [_toward(*pair) for pair in pairwise(corners)]
    headings = [first, *between, last]
    turns = [
        (at, {before, after})
        for at, (before, after) in zip(corners, pairwise(headings), strict=True)
        if before != after
    ]
    starts = list(source.rect.points())[:: -1 if is_mirrored(first) else 1]
    ends = list(destination.rect.points())[:: -1 if is_mirrored(last) else 1]
    paths = []
    for left, (start, end) in enumerate(zip(starts, ends, strict=True)):
        right = len(starts) - 1 - left
        bends = [
            Point(x + (right if S in ways else left), y + (right if W in ways else left)) for (x, y), ways in turns
        ]
        paths.append(_through([start, *bends, end]))
    return sorted(paths)


def _toward(start: Point, end: Point) -> Direction:
    """They are in one row or one column."""
    if start.y == end.y:
        return E if end.x > start.x else W
    return S if end.y > start.y else N


def _through(corners: Sequence[Point]) -> Path:
    points = [corners[0]]
    for (x, y), (to_x, to_y) in pairwise(corners):
        dx, dy = (to_x > x) - (to_x < x), (to_y > y) - (to_y < y)
        points += [Point(x + dx * step, y + dy * step) for step in range(1, abs(to_x - x) + abs(to_y - y) + 1)]
    return tuple(points)
