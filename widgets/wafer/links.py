"""Which colors cross each link, and the numbered arrows that show it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import COMPASS, Direction, Point, Rect
from meshwright.engine.image.routes import Route, RouteTable
from meshwright.widgets import inks
from meshwright.widgets.camera import ROUTES, Camera
from meshwright.widgets.canvas import HEAVY, Canvas, codes

ARROWS = {Direction.WEST: "◀", Direction.EAST: "▶", Direction.SOUTH: "▼", Direction.NORTH: "▲"}
DEAD_END = "×"

_SIDES = sum(side.value for side in COMPASS)
"""A route's bits less the ramp's."""
_Cell = TypeVar("_Cell", bound=np.generic)
Mark = tuple[int, int, str, int]
Colors = NDArray[np.int64]
"""A set of colors for each PE, one bit each."""


class Links:
    def __init__(self, routes: RouteTable, corner: tuple[int, int] = (0, 0)) -> None:
        """A table of part of the fabric has its corner there."""
        self._routes, self._corner = routes, corner
        # The last element answers for index -1, a PE with no route.
        self._rx = np.array([*(route.rx for route in routes.routes), 0], np.uint8)
        self._tx = np.array([*(route.tx for route in routes.routes), 0], np.uint8)
        self._overviews: dict[tuple[int | None, int], tuple[NDArray[np.uint8], NDArray[np.int8]]] = {}

    def _planes(self, only: int | None) -> Iterator[tuple[int, NDArray[np.int32]]]:
        return ((color, plane) for color, plane in sorted(self._routes.planes.items()) if only in (None, color))

    def local(self, window: Rect) -> Rect:
        return window._replace(x=window.x - self._corner[0], y=window.y - self._corner[1])

    def at(self, pe: Point) -> Iterator[tuple[int, Route]]:
        return self._routes.at(pe.x - self._corner[0], pe.y - self._corner[1])

    def sides(self, window: Rect, only: int | None) -> tuple[dict[Direction, Colors], dict[Direction, Colors]]:
        """The colors that each PE sends to each side, and takes from it. Each array has a spare row and column."""
        shape = window.height + 1, window.width + 1
        sent, taken = ({side: np.zeros(shape, np.int64) for side in COMPASS} for _ in range(2))
        for color, plane in self._planes(only):
            indexes = plane[self.local(window).slices]
            if indexes.max(initial=-1) >= 0:
                for sets, ports in ((sent, self._tx[indexes]), (taken, self._rx[indexes])):
                    for side in COMPASS:
                        sets[side][:-1, :-1] |= (ports & side.value > 0).astype(np.int64) << color
        return sent, taken

    def overview(self, only: int | None, scale: int) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
        """For each cell of the whole layout, the sides that routes use and the highest color there, or -1."""
        if (only, scale) not in self._overviews:
            if scale == 1:
                arms = np.zeros((self._routes.height, self._routes.width), np.uint8)
                top = np.full(arms.shape, -1, np.int8)
                for color, plane in self._planes(only):
                    used = plane >= 0
                    arms[used] |= (self._rx | self._tx)[plane[used]] & _SIDES
                    top[used] = color
            else:
                arms, top = self.overview(only, scale // 2)
                arms, top = halve(arms, np.bitwise_or), halve(top, np.maximum)
            self._overviews[only, scale] = arms, top
        return self._overviews[only, scale]


def halve(cells: NDArray[_Cell], combine: np.ufunc) -> NDArray[_Cell]:
    """Combines each two by two cells into one."""
    for axis in (0, 1):
        cells = combine.reduceat(cells, np.arange(0, cells.shape[axis], 2), axis)
    return cells


def draw_links(canvas: Canvas, camera: Camera, links: Links, window: Rect, only: int | None) -> None:
    """One line for each link, with the colors that go each way beside its arrows, and a joint at each PE."""
    sent, taken = links.sides(window, only)
    drawings: tuple[tuple[Direction, int, int, Callable[..., tuple[Mark, ...]]], ...] = (
        (Direction.SOUTH, 0, camera.zoom.height, _upright),
        (Direction.EAST, 1, camera.zoom.width, _level),
    )
    arms, through = np.zeros_like(sent[Direction.EAST]), np.zeros_like(sent[Direction.EAST])
    for forth, axis, length, drawing in drawings:
        back = forth.opposite
        # The spare row and column wrap around to stand for what lies past each edge.
        returned, accepted = np.roll(sent[back], -1, axis), np.roll(taken[back], -1, axis)
        used = sent[forth] | returned
        ys, xs = np.nonzero(used)
        keys = np.stack([each[ys, xs] for each in (sent[forth], accepted, returned, taken[forth])], axis=1)
        kinds, kind_of = np.unique(keys, axis=0, return_inverse=True)
        columns, rows = camera.centers(
            window, np.where(ys == window.height, -1, ys), np.where(xs == window.width, -1, xs)
        )
        for index, (out, out_taken, home, home_taken) in enumerate(kinds.tolist()):
            marks = drawing(length, out, bool(out & out_taken), home, bool(home & home_taken))
            chosen = kind_of.ravel() == index
            canvas.stamp(columns[chosen], rows[chosen], marks)
        near, far = sent[forth] | returned & taken[forth], np.roll(returned | sent[forth] & accepted, 1, axis)
        arms |= (near > 0) * forth.value | (far > 0) * back.value
        through |= near | far
    ys, xs = np.nonzero(arms[:-1, :-1])
    ink = np.array([_ink(colors) for colors in through[ys, xs].tolist()], np.uint32)
    canvas.scatter(*camera.centers(window, ys, xs), codes(HEAVY)[arms[ys, xs]], ink)


def members(colors: int) -> list[int]:
    return [color for color in range(colors.bit_length()) if colors >> color & 1]


def _ink(colors: int) -> int:
    return inks.MUTED if colors & (colors - 1) else inks.route(colors.bit_length() - 1)


def _numbers(colors: int, *rooms: int) -> list[list[tuple[str, int]]]:
    """The colors' numbers, as characters and inks, shared out among the rooms. `+` stands for those left out."""
    left, filled = members(colors), []
    for index, room in enumerate(rooms):
        text: list[tuple[str, int]] = []
        while left:
            comma = [(",", inks.MUTED)] if text else []
            word = comma + [(digit, inks.route(left[0])) for digit in str(left[0])]
            may_need_plus = index == len(rooms) - 1 and len(left) > 1
            if len(text) + len(word) > (room - 1 if may_need_plus else room):
                break
            text += word
            del left[0]
        filled.append(text)
    if left:
        filled[-1].append(("+", inks.TEXT))
    return filled


def _write(dx: int, dy: int, text: list[tuple[str, int]]) -> list[Mark]:
    return [(dx + offset, dy, char, ink) for offset, (char, ink) in enumerate(text)]


def _head(dx: int, dy: int, toward: Direction, colors: int, taken: bool) -> list[Mark]:
    return [(dx, dy, ARROWS[toward] if taken else DEAD_END, _ink(colors))] if colors else []


@lru_cache(maxsize=4096)
def _level(length: int, east: int, east_taken: bool, west: int, west_taken: bool) -> tuple[Mark, ...]:
    marks = [(dx, 0, "━", _ink(east | west)) for dx in range(1, length)]
    marks += _head(length - 1, 0, Direction.EAST, east, east_taken) + _head(1, 0, Direction.WEST, west, west_taken)
    if length < ROUTES.width:
        [text] = _numbers(east | west, 3)
        return (*marks, *_write(length - 1 - len(text) if east else 2, 0, text))
    if east and west:
        [first], [second] = _numbers(west, 3), _numbers(east, 3)
    elif len(members(east | west)) == 1:
        [text] = _numbers(east | west, 3)
        first, second = ([], [*text, ("━", _ink(east))]) if east else ([("━", _ink(west)), *text], [])
    else:
        first, second = _numbers(east | west, 3, 3)
        first, second = ([], first) if east and not second else (first, second)
    return (*marks, *_write(2, 0, first), *_write(length - 1 - len(second), 0, second))


@lru_cache(maxsize=4096)
def _upright(length: int, south: int, south_taken: bool, north: int, north_taken: bool) -> tuple[Mark, ...]:
    if length < ROUTES.height:
        [text] = _numbers(south | north, 3)
        toward = Direction.SOUTH if south else Direction.NORTH
        head = _head(0, 1, toward, south | north, south_taken or north_taken)
        return (*([(0, 1, "↕", _ink(south | north))] if south and north else head), *_write(1, 1, text))
    marks = [(0, dy, "┃", _ink(south | north)) for dy in range(1, length)]
    for dy, toward, colors, taken in (
        (length - 1, Direction.SOUTH, south, south_taken),
        (1, Direction.NORTH, north, north_taken),
    ):
        left, right = _numbers(colors, 4, 4)
        left, right = (left, right) if right else ([], left)
        marks += _head(0, dy, toward, colors, taken) + _write(-len(left), dy, left) + _write(1, dy, right)
    return tuple(marks)
