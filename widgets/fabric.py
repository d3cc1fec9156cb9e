"""The fabric: one scrolling, zooming view of a grid, whose cost follows the viewport and not the grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from textual import events
from textual.geometry import Offset, Size, clamp
from textual.message import Message

from meshwright.engine.geometry import Point, Rect
from meshwright.widgets import inks
from meshwright.widgets.camera import ROUTES, Camera
from meshwright.widgets.canvas import Canvas
from meshwright.widgets.drawn import Drawn
from meshwright.widgets.overlays import draw, gutter, with_heat_legend
from meshwright.widgets.painter import Painter, Scene

_WHEEL_ROWS = 3
_LEFT_BUTTON = 1


class Fabric(Drawn, can_focus=True):
    """Shows what a painter draws. It pans and zooms by itself, and reports clicks and drags in PEs."""

    DEFAULT_CSS = "Fabric { width: 1fr; height: 1fr; }"

    class Moved(Message):
        """The cursor or the view has changed."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, Fabric.Moved)

    @dataclass
    class Clicked(Message):
        pe: Point
        spot: tuple[int, int]
        """The character, as the camera counts them."""
        adding: bool
        twice: bool

    @dataclass
    class Dragged(Message):
        start: Point
        end: Point
        camera: Camera
        grip: tuple[int, int]
        """The character where it began, as that camera counts them."""
        spot: tuple[int, int]
        """Where it is now, as the present camera counts them."""
        adding: bool
        done: bool

    def __init__(self, painter: Painter | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self.painter = painter
        self.cursor = Point(0, 0)
        self.scene = Scene(cursor=self.cursor)
        self.camera = Camera(painter.home if painter else ROUTES, 0, 0)
        self.placeholder = ""
        self._fitted = True
        """A resize fits the layout again, until the user moves the view."""
        self._terminal: Size | None = None
        self._drag: Fabric.Dragged | None = None
        self._grip: Offset | None = None
        self._dragged = False
        self._chains: dict[str, tuple[tuple[Point, ...], tuple[tuple[Point, Point], ...]]] = {}
        """The numbered PEs and the arrows of each, by name, in the order in which they were given."""

    def show(self, painter: Painter | None) -> None:
        """Changes the layout and keeps the view. The first layout, or one that outgrows the view, is fitted."""
        before, showed_all, self.painter = self.painter, self.shows_all, painter
        first = painter is not None and (type(before) is not type(painter) or self.camera.zoom not in painter.zooms)
        if painter and first:
            start = painter.image.regions[0].rect if painter.image.regions else painter.bounds
            self.cursor = Point(start.x, start.y)
            self._fitted = True
        self._resize(refit=first or (showed_all and not self.shows_all and not self.scene.ghosts))

    def amend(self, **changes: Any) -> None:
        """Changes fields of the scene."""
        self.scene = replace(self.scene, **changes)
        self.redraw()

    def show_heat(self, name: str | None, unit: str = "") -> None:
        """Its legend takes the last row of the view."""
        showed_all = self.shows_all
        self.amend(heat=name, heat_unit=unit)
        self._resize(refit=False)
        if self._fitted and showed_all and not self.shows_all:
            self.fit()

    def show_chain(self, name: str, pes: Sequence[Point], arrows: Sequence[tuple[Point, Point]]) -> None:
        """Numbers PEs and draws arrows. The newest chain hides the others until it is given again, empty."""
        chain = tuple(pes), tuple(arrows)
        if chain == self._chains.get(name, ((), ())):
            return
        self._chains.pop(name, None)
        if pes or arrows:
            self._chains[name] = chain
        pes, arrows = next(reversed(self._chains.values()), ((), ()))
        badges = [(pe, str(number)) for number, pe in enumerate(pes, 1)]
        self.amend(badges=tuple(reversed(badges)), arrows=arrows)  # in a shared cell, the lowest number shows

    def isolate(self, color: int | None) -> None:
        """Shows the routes of one color, or of all."""
        self.amend(color=color)
        self.post_message(self.Moved())

    @property
    def window(self) -> Rect:
        return self.camera.window(self.painter.extent) if self.painter else Rect(0, 0, 0, 0)

    @property
    def _origin(self) -> Offset:
        """Where the camera's characters begin, past the rulers."""
        return Offset(gutter(self.painter) if self.painter else 0, 1)

    @property
    def shows_all(self) -> bool:
        if self.painter is None:
            return True
        box = self.camera.box(self.painter.bounds)
        return box.intersect(Rect(0, 0, self.camera.columns, self.camera.rows)) == box

    @property
    def shows_little(self) -> bool:
        """Whether most of the layout is out of view."""
        if self.painter is None:
            return False
        box = self.camera.box(self.painter.bounds)
        return box.intersect(Rect(0, 0, self.camera.columns, self.camera.rows)).area * 2 < box.area

    def canvas(self) -> Canvas:
        if self.painter is None:
            canvas = Canvas(*self.size)
        else:
            canvas = draw(self.painter, self.camera, self.scene)
            if self.scene.heat:
                canvas = with_heat_legend(canvas, self.scene.heat, self.scene.heat_unit, self.scene.frame)
        lines = self.placeholder.splitlines()
        width = max(map(len, lines), default=0) + 4
        for row, line in enumerate(lines, (canvas.height - len(lines)) * 2 // 3):
            canvas.text((canvas.width - width) // 2, row, f"  {line}".ljust(width), inks.MUTED, ground=inks.GROUND)
        return canvas

    def _look(self, camera: Camera) -> None:
        self.camera = camera
        self.amend(cursor=self.cursor)
        self.post_message(self.Moved())

    def _resize(self, refit: bool) -> None:
        legend = 1 if self.scene.heat else 0
        columns, rows = self.size.width - self._origin.x, self.size.height - self._origin.y - legend
        self.camera = replace(self.camera, columns=max(columns, 0), rows=max(rows, 0))
        if self.painter:
            self.cursor = self._within(self.cursor)
        if self._fitted and refit:
            self.fit()
        else:
            self._look(self.camera)

    def on_resize(self) -> None:
        """A pane that unfolds beside the fabric leaves the zoom alone; a new size of terminal may change it."""
        resized, self._terminal = self._terminal != self.app.size, self.app.size
        self._resize(refit=resized)
        if self.painter and self._fitted and self.camera.fits(self.painter.bounds):
            self._look(self.camera.revealing(self.painter.bounds))
        else:
            self._look(self.camera.revealing(Rect(*self.cursor, 1, 1)))

    def _within(self, pe: Point) -> Point:
        extent = self.painter.extent if self.painter else Rect(0, 0, 1, 1)
        return Point(clamp(pe.x, extent.x, extent.right - 1), clamp(pe.y, extent.y, extent.bottom - 1))

    def go_to(self, pe: Point) -> None:
        self.cursor = self._within(pe)
        self.reveal(Rect(*self.cursor, 1, 1))

    def move_cursor(self, right: int, down: int) -> None:
        """By whole cells."""
        scale = self.camera.zoom.scale
        self.go_to(Point(self.cursor.x + right * scale, self.cursor.y + down * scale))

    def reveal(self, rect: Rect) -> None:
        camera = self.camera.revealing(rect)
        self._fitted &= camera == self.camera
        self._look(camera)

    def pan(self, columns: int, rows: int) -> None:
        if self.painter:
            self._fitted = False
            self._look(self.camera.moved(columns, rows, self.painter.extent))

    def zoom(self, steps: int, anchor: Point | None = None) -> None:
        """Closer for a positive number, around the cursor unless told otherwise."""
        if self.painter:
            zooms = self.painter.zooms
            zoom = zooms[clamp(zooms.index(self.camera.zoom) - steps, 0, len(zooms) - 1)]
            anchor = anchor or self.cursor
            self._fitted = False
            self._look(self.camera.zoomed(zoom, anchor).revealing(Rect(*anchor, 1, 1)))

    def fit(self, rect: Rect | None = None) -> None:
        """Shows the whole of `rect`, or of the layout, as large as it fits."""
        self._fitted = rect is None
        if self.painter is None:
            return self._look(self.camera)
        zooms = self.painter.zooms[0 if rect else self.painter.zooms.index(self.painter.home) :]
        rect = rect or self.painter.bounds
        cameras = [replace(self.camera, zoom=zoom) for zoom in zooms]
        camera = next((each for each in cameras if each.fits(rect)), cameras[-1]).centered(rect)
        # There is nothing to see north or west of the origin.
        self._look(replace(camera, left=max(camera.left, -1), top=max(camera.top, -1)))

    def offset_of(self, pe: Point) -> Offset:
        """Where a PE's glyph is, from the corner of the widget."""
        return self._origin + self.camera.center(*pe) + self.gutter.top_left

    def _spot(self, event: events.MouseEvent) -> tuple[int, int]:
        x, y = event.screen_offset - self.content_region.offset - self._origin
        return x, y

    def _pe_under(self, event: events.MouseEvent) -> Point:
        return self._within(self.camera.pe_at(*self._spot(event)))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._dragged = False
        if event.button != _LEFT_BUTTON:
            self._grip = event.screen_offset
            return
        pe = self._pe_under(event)
        spot = self._spot(event)
        self._drag = self.Dragged(pe, pe, self.camera, spot, spot, event.ctrl or event.shift, done=False)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grip is not None:
            self._dragged = True
            self.pan(*(self._grip - event.screen_offset))
            self._grip = event.screen_offset
        elif self._drag and (pe := self._pe_under(event)) != self._drag.end:
            self._dragged = True
            self._drag = replace(self._drag, end=pe, spot=self._spot(event))
            self._fitted = False
            self.go_to(pe)
            self.post_message(replace(self._drag))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if self._drag and (self._dragged or self._pe_under(event) != self._drag.start):
            self._dragged = True
            self.post_message(replace(self._drag, end=self._pe_under(event), spot=self._spot(event), done=True))
        self._drag = self._grip = None

    def on_click(self, event: events.Click) -> None:
        if not self._dragged and event.button in (0, _LEFT_BUTTON):
            self.cursor = self._pe_under(event)
            self._look(self.camera)
            self.post_message(self.Clicked(self.cursor, self._spot(event), event.ctrl or event.shift, event.chain > 1))

    def on_mouse_scroll_right(self) -> None:
        self.pan(2 * _WHEEL_ROWS, 0)

    def on_mouse_scroll_left(self) -> None:
        self.pan(-2 * _WHEEL_ROWS, 0)

    def wheel(self, event: events.MouseEvent, notches: int) -> None:
        if event.ctrl:
            self.zoom(-notches, self._pe_under(event))
        elif event.shift:
            self.pan(2 * _WHEEL_ROWS * notches, 0)
        else:
            self.pan(0, _WHEEL_ROWS * notches)
