"""What a router does with one color, and a table of that for a whole fabric."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Direction


class Position(NamedTuple):
    """A switch position. Past position 0, an empty side keeps its earlier value; with both empty, it is invalid."""

    rx: Direction = Direction.NONE
    tx: Direction = Direction.NONE

    def __str__(self) -> str:
        return f"{self.rx.letters} → {self.tx.letters}"


class PopMode(IntEnum):
    NO_POP = 0
    ALWAYS_POP = 1
    POP_ON_ADVANCE = 2
    POP_ON_ADVANCE_NOP = 3


class FilterKind(IntEnum):
    NONE = 0
    COUNTER = 1
    SPARSE_COUNTER = 2
    RANGE = 3


class Filter(NamedTuple):
    kind: FilterKind = FilterKind.NONE
    counter: int = 0
    limit1: int = 0
    limit2: int = -1
    """-1 where it is not given."""
    lowest: int = 0
    """`min_idx`."""
    highest: int = 0
    """`max_idx`, or `max_counter`."""
    counted: int = 0
    """1 for data wavelets, plus 2 for control wavelets."""
    filter_control: bool = False


@dataclass(frozen=True)
class Route:
    positions: tuple[Position, ...]
    start: int = 0
    ring: bool = False
    pop: PopMode = PopMode.NO_POP
    swap_x: bool = False
    swap_y: bool = False
    teardown: bool = False
    filter: Filter = field(default_factory=Filter)
    span: Span | None = None
    """The line that set it."""

    @property
    def rx(self) -> Direction:
        """The inputs of every position together."""
        return Direction(sum({side for position in self.positions for side in position.rx}))

    @property
    def tx(self) -> Direction:
        return Direction(sum({side for position in self.positions for side in position.tx}))

    def in_force(self, current: int) -> Position:
        """Both sides at a switch position, with what it keeps from those before."""
        rx = tx = Direction.NONE
        for position in self.positions[: current + 1]:
            rx, tx = position.rx or rx, position.tx or tx
        return Position(rx, tx)


class RouteTable:
    """For each color in use, a plane of shape (height, width) that holds indexes into `routes`, or -1."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.routes: list[Route] = []
        self.planes: dict[int, NDArray[np.int32]] = {}
        self._indexes: dict[Route, int] = {}

    def intern(self, route: Route) -> int:
        index = self._indexes.setdefault(route, len(self.routes))
        if index == len(self.routes):
            self.routes.append(route)
        return index

    def plane(self, color: int) -> NDArray[np.int32]:
        """The color's plane, made on first use."""
        if color not in self.planes:
            self.planes[color] = np.full((self.height, self.width), -1, np.int32)
        return self.planes[color]

    def set(self, x: int, y: int, color: int, route: Route) -> None:
        self.plane(color)[y, x] = self.intern(route)

    def get(self, x: int, y: int, color: int) -> Route | None:
        if color not in self.planes or not (0 <= x < self.width and 0 <= y < self.height):
            return None
        index = self.planes[color][y, x]
        return self.routes[index] if index >= 0 else None

    def at(self, x: int, y: int) -> Iterator[tuple[int, Route]]:
        """The colors that a PE routes, in order."""
        return ((color, route) for color in sorted(self.planes) if (route := self.get(x, y, color)))
