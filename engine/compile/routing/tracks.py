"""The cheapest track across a grid of costs, found a whole row or column at a time.

Along a row, the cheapest way to each cell is a running minimum, which numpy takes for all rows at once. Each round of
rows and then columns finds the tracks that have two more turns.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.ends import E, N, S, W
from meshwright.engine.geometry import Direction, Point

Grid = NDArray[np.int64]

HOP = 64
"""What a free PE costs."""
TURN = 24
WALL = 1 << 40
_IDLE_ROUNDS = 3
"""Once there is a track, the search ends after this many rounds that find no better one."""


class Terminal(NamedTuple):
    """A cell where a track may begin or end, and its heading there."""

    heading: Direction
    cell: Point
    cost: int

    @property
    def axis(self) -> int:
        return int(self.heading in (N, S))


class Track(NamedTuple):
    cost: int
    first: Direction
    last: Direction
    corners: list[Point]


class _Lines:
    """The rows of a grid, or its columns as the rows of its transpose."""

    def __init__(self, onward: Grid, back: Grid) -> None:
        self._onward, self._back = onward.cumsum(1), back[:, ::-1].cumsum(1)[:, ::-1]
        self.entered = np.full(onward.shape, WALL, np.int64)
        """The cost of getting on a line at each cell, by a terminal or a turn."""
        self.reached = self.entered

    def sweep(self) -> None:
        onward = np.minimum.accumulate(self.entered - self._onward, axis=1) + self._onward
        back = np.minimum.accumulate((self.entered - self._back)[:, ::-1], axis=1)[:, ::-1] + self._back
        self.reached = np.minimum(onward, back)

    def entry(self, line: int, at: int) -> int:
        """Where the cheapest way along a line to this cell begins."""
        onward, back = self._onward[line], self._back[line]
        travel = np.concatenate([onward[at] - onward[:at], back[at] - back[at:]])
        return int(np.argmin(self.entered[line] + travel))


def cheapest(costs: Mapping[Direction, Grid], starts: list[Terminal], ends: list[Terminal]) -> Track | None:
    """`costs` has, for each heading, what it costs to enter each cell; at most `WALL`."""
    axes = _Lines(costs[E], costs[W]), _Lines(costs[S].T, costs[N].T)
    for terminal in starts:
        axes[terminal.axis].entered[_index(terminal.cell, terminal.axis)] = _price(costs, terminal)
    best, idle = WALL, 0
    for number in count():
        lines, others = axes[number % 2], axes[1 - number % 2]
        lines.sweep()
        turned = lines.reached.T + TURN
        is_better = turned < np.minimum(others.reached, best)
        np.copyto(others.entered, turned, where=is_better)
        found = min(_arrival(axes, terminal) for terminal in ends)
        idle = idle + 1 if best <= found < WALL else 0
        best = min(best, found)
        if number and (idle >= 2 * _IDLE_ROUNDS or not is_better.any()):
            break
    if best >= WALL:
        return None
    end = min(ends, key=lambda terminal: _arrival(axes, terminal))
    start, corners = _trace(axes, costs, starts, end)
    return Track(best, start.heading, end.heading, corners)


def _index(cell: Point, axis: int) -> tuple[int, int]:
    return (cell.x, cell.y) if axis else (cell.y, cell.x)


def _price(costs: Mapping[Direction, Grid], terminal: Terminal) -> int:
    return min(int(costs[terminal.heading][terminal.cell.y, terminal.cell.x]) + terminal.cost, WALL)


def _arrival(axes: tuple[_Lines, _Lines], terminal: Terminal) -> int:
    lines, index = axes[terminal.axis], _index(terminal.cell, terminal.axis)
    return int(min(lines.reached[index], lines.entered[index])) + terminal.cost


def _trace(
    axes: tuple[_Lines, _Lines], costs: Mapping[Direction, Grid], starts: list[Terminal], end: Terminal
) -> tuple[Terminal, list[Point]]:
    terminals = {(terminal.axis, terminal.cell): terminal for terminal in starts}
    axis, corners = end.axis, [end.cell]
    while True:
        line, at = _index(corners[-1], axis)
        at = axes[axis].entry(line, at)
        if (cell := Point(line, at) if axis else Point(at, line)) != corners[-1]:
            corners.append(cell)
        if (terminal := terminals.get((axis, cell))) and axes[axis].entered[line, at] == _price(costs, terminal):
            return terminal, corners[::-1]
        axis = 1 - axis
