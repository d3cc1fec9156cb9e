"""What the fabric, the outline and the minimap ask of a compiled layout, whichever machine it is for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import PlacedPort
from meshwright.engine.runs.views import Entry, Frame, Inspection
from meshwright.widgets.camera import Camera, Zoom
from meshwright.widgets.canvas import Canvas


class Item(NamedTuple):
    """Something that can be selected: a row of the outline, and often a place on the fabric."""

    kind: str
    """Such as `region`, `port`, `connection`, `stream` or `color`; `section` for a heading."""
    name: str
    """Unique among its kind."""
    label: str = ""
    """The name, if empty."""
    detail: str = ""
    rect: Rect | None = None
    span: Span | None = None
    children: tuple[Item, ...] = ()
    ink: int | None = None
    paths: tuple[tuple[Point, ...], ...] = ()
    keys: tuple[str, ...] = ()
    """Its place in a design, such as `("regions", "gemv")`."""

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name


def section(title: str, children: Sequence[Item]) -> Item:
    return Item("section", title, children=tuple(children))


def flatten(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from flatten(item.children)


class Meaning(NamedTuple):
    """A row of the legend."""

    glyph: str
    ink: int
    text: str


@dataclass(frozen=True, eq=False)
class Scene:
    """All that is drawn besides the layout itself."""

    frame: Frame | None = None
    color: int | None = None
    """The one color whose routes are shown, or all."""
    heat: str | None = None
    heat_unit: str = ""
    cursor: Point | None = None
    selection: tuple[Item, ...] = ()
    area: Rect | None = None
    """A selected rectangle of PEs."""
    errors: NDArray[np.intp] = field(default_factory=lambda: np.zeros((0, 2), np.intp))
    warnings: NDArray[np.intp] = field(default_factory=lambda: np.zeros((0, 2), np.intp))
    """Rows of x and y."""
    ghosts: tuple[Rect, ...] = ()
    """Where something is about to go."""
    trails: tuple[tuple[Point, ...], ...] = ()
    """Paths to point out: a route being drawn, or those that an edit moved."""
    badges: tuple[tuple[Point, str], ...] = ()
    """Short labels on PEs."""
    arrows: tuple[tuple[Point, Point], ...] = ()
    """From each waiting PE to the one that it waits for, or along the critical path."""


class Painter(ABC):
    """Draws one image. It is made once for each, so it may keep what it works out."""

    image: Image
    bounds: Rect
    """The PEs that the layout uses."""
    extent: Rect
    """All the PEs of the machine."""
    zooms: Sequence[Zoom]
    """From the closest to the widest."""
    home: Zoom
    """The closest zoom that a layout opens at."""
    ports: Sequence[PlacedPort] = ()

    @abstractmethod
    def paint(self, canvas: Canvas, camera: Camera, scene: Scene) -> None:
        """Draws the layout and `scene.frame`. The fabric adds heat, marks, selection and cursor."""

    @abstractmethod
    def items(self, frame: Frame | None = None) -> list[Item]:
        """The sections of the outline. Those of their children that have a `rect` are on the minimap."""

    @abstractmethod
    def item_at(self, pe: Point, reach: int = 0) -> Item | None:
        """What is at a PE, or else within `reach` PEs of it."""

    @abstractmethod
    def legend(self) -> list[Meaning]: ...

    @abstractmethod
    def entries(self, pe: Point, inspection: Inspection | None) -> list[Entry]:
        """The inspector's rows: what a run says of a PE, or else what the layout does."""

    def title(self, pe: Point) -> str:
        """The inspector's, when no run gives one."""
        region = self.image.region_at(*pe)
        return "PE {}  {}[{},{}]".format(pe, region.name, *region.own(pe)) if region else f"PE {pe}"

    def face(self, camera: Camera) -> Rect:
        """The characters that the cursor and a heat value take up, counted from the middle of a cell."""
        if camera.zoom.height > 2:
            return Rect(0, 0, 1, 1)
        return Rect(-1, 0, 3, 1) if camera.zoom.boxed else Rect(0, 0, 2, 1)

    def port_at(self, camera: Camera, column: int, row: int) -> Item | None:
        """The port whose mark is at a character, or beside it."""
        return None

    @property
    def colors(self) -> Sequence[int]:
        """The values that `Scene.color` may take."""
        return ()


def enclosing(rects: Sequence[Rect]) -> Rect:
    x, y = min(rect.x for rect in rects), min(rect.y for rect in rects)
    return Rect(x, y, max(rect.right for rect in rects) - x, max(rect.bottom for rect in rects) - y)
