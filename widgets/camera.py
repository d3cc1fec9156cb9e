"""Which PEs are in view, how large, and at which characters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from meshwright.engine.geometry import Point, Rect
from meshwright.widgets.canvas import Indexes


class Zoom(NamedTuple):
    name: str
    width: int
    height: int
    """Characters of one cell."""
    scale: int = 1
    """PEs along each side of a cell."""

    @property
    def boxed(self) -> bool:
        """Whether there is room for lines between cells: the first row and column of each."""
        return self.height > 1


ROUTERS = Zoom("routers", 30, 12)
ROUTES = Zoom("routes", 10, 4)
COMPACT = Zoom("compact", 6, 2)
CELLS = Zoom("PEs", 2, 1)


def zooms_out(width: int, height: int) -> Iterator[Zoom]:
    """Many PEs to a cell, until a grid of this size fits the smallest terminal."""
    scale = 1
    while max(width, height) > 12 * scale:
        scale *= 2
        yield Zoom(f"{scale}x{scale} PEs a cell", 2, 1, scale)


@dataclass(frozen=True)
class Camera:
    zoom: Zoom
    columns: int
    rows: int
    left: int = 0
    top: int = 0
    """Characters of the whole drawing that are scrolled out of view."""

    def corner(self, x: int, y: int) -> tuple[int, int]:
        zoom = self.zoom
        return x // zoom.scale * zoom.width - self.left, y // zoom.scale * zoom.height - self.top

    def center(self, x: int, y: int) -> tuple[int, int]:
        """Where the PE's own glyph stands."""
        column, row = self.corner(x, y)
        return (column + self.zoom.width // 2, row + self.zoom.height // 2) if self.zoom.boxed else (column, row)

    def centers(self, window: Rect, ys: Indexes, xs: Indexes) -> tuple[Indexes, Indexes]:
        """The columns and rows of cells that are counted from the corner of `window`."""
        column, row = self.center(window.x, window.y)
        return xs * self.zoom.width + column, ys * self.zoom.height + row

    def box(self, rect: Rect) -> Rect:
        """The characters of a rectangle of PEs, with the lines around it where the zoom has them."""
        (x, y), (right, bottom) = self.corner(rect.x, rect.y), self.corner(rect.right - 1, rect.bottom - 1)
        line = int(self.zoom.boxed)
        return Rect(x, y, right - x + self.zoom.width + line, bottom - y + self.zoom.height + line)

    def inside(self, rect: Rect) -> Rect:
        x, y, width, height = self.box(rect)
        return Rect(x + 1, y + 1, width - 2, height - 2) if self.zoom.boxed else Rect(x, y, width, height)

    def pe_at(self, column: int, row: int) -> Point:
        zoom = self.zoom
        return Point((column + self.left) // zoom.width * zoom.scale, (row + self.top) // zoom.height * zoom.scale)

    def window(self, extent: Rect) -> Rect:
        """The PEs in view, and the ring around them, whose links reach into view."""
        first = self.pe_at(-self.zoom.width, -self.zoom.height)
        last = self.pe_at(self.columns + 2 * self.zoom.width, self.rows + 2 * self.zoom.height)
        return Rect(first.x, first.y, last.x - first.x, last.y - first.y).intersect(extent)

    def cells(self, window: Rect) -> tuple[int, int]:
        """The shape of an array with an element for each cell of `window`."""
        return -(-window.height // self.zoom.scale), -(-window.width // self.zoom.scale)

    def fits(self, rect: Rect) -> bool:
        box = self.box(rect)
        return box.width <= self.columns and box.height <= self.rows

    def moved(self, columns: int, rows: int, extent: Rect) -> Camera:
        """Scrolls, but no further than brings the edge of the grid to the middle of the view."""
        whole = self.box(extent)
        left = np.clip(self.left + columns, -(self.columns // 2), whole.width - self.columns // 2)
        top = np.clip(self.top + rows, -(self.rows // 2), whole.height - self.rows // 2)
        return replace(self, left=int(left), top=int(top))

    def centered(self, rect: Rect) -> Camera:
        box = self.box(rect)
        left, top = box.x + (box.width - self.columns) // 2, box.y + (box.height - self.rows) // 2
        return replace(self, left=self.left + left, top=self.top + top)

    def revealing(self, rect: Rect) -> Camera:
        """Scrolls as little as brings the rectangle into view, or its north-west corner."""
        box = self.box(rect)
        left = min(box.x, max(box.right - self.columns, 0))
        top = min(box.y, max(box.bottom - self.rows, 0))
        return replace(self, left=self.left + left, top=self.top + top)

    def zoomed(self, zoom: Zoom, anchor: Point) -> Camera:
        """Keeps the anchor where it is on the screen."""
        after = replace(self, zoom=zoom)
        (column, row), (new_column, new_row) = self.center(*anchor), after.center(*anchor)
        return replace(after, left=self.left + new_column - column, top=self.top + new_row - row)
