"""Moving about the fabric, and choosing what it shows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from textual.message import Message

from meshwright.engine.geometry import Rect
from meshwright.ide.actions import SIDES, Action, Scope, action
from meshwright.ide.feature import Feature
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.minimap import Minimap
from meshwright.widgets.painter import enclosing

_LETTERS = dict(zip(SIDES, "hjkl", strict=True))
_PAGE_KEYS = {"left": "home", "down": "pagedown", "up": "pageup", "right": "end"}


class Looking(Feature):
    group = "Look around"

    @property
    def fabric(self) -> Fabric:
        return self.ide.bench.fabric

    def actions(self) -> Iterator[Action]:
        for side, step in SIDES.items():
            keys, run = (side, _LETTERS[side]), partial(self._step, *step)
            yield Action(f"cursor-{side}", f"Cursor {side}", keys, Scope.FABRIC, group=self.group, run=run)
        for side, step in SIDES.items():
            keys, run = (f"ctrl+{side}", _PAGE_KEYS[side]), partial(self._pan, *step)
            yield Action(f"pan-{side}", f"Pan {side}", keys, Scope.FABRIC, group=self.group, run=run)
        yield from super().actions()

    def _step(self, right: int, down: int) -> None:
        self.fabric.move_cursor(right, down)
        self.ide.selection.cursor_moved()

    def _pan(self, right: int, down: int) -> None:
        """Half a view. The cursor comes along, or the next arrow would jump back to it."""
        fabric = self.fabric
        zoom = fabric.camera.zoom
        across, along = max(fabric.camera.columns // zoom.width // 2, 1), max(fabric.camera.rows // zoom.height // 2, 1)
        fabric.pan(right * across * zoom.width, down * along * zoom.height)
        self._step(right * across, down * along)

    @action("zoom-in", "Zoom in", "+", "=")
    def zoom_in(self) -> None:
        self.fabric.zoom(1)

    @action("zoom-out", "Zoom out", "-", "_")
    def zoom_out(self) -> None:
        self.fabric.zoom(-1)

    @action("fit-all", "Fit the whole layout", "f")
    def fit_all(self) -> None:
        self.fabric.fit()

    @action("fit-selection", "Fit the selection", "F")
    def fit_selection(self) -> None:
        selection = self.ide.selection
        rects = [selection.area] if selection.area else [item.rect for item in selection.items if item.rect]
        self.fabric.fit(enclosing(rects) if rects else Rect(*self.fabric.cursor, 1, 1))

    @action("next-color", "Show one color's routes, then the next", "i")
    def next_color(self) -> None:
        colors: list[int | None] = [None, *(self.fabric.painter.colors if self.fabric.painter else ())]
        current = self.fabric.scene.color
        self.fabric.isolate(colors[(colors.index(current) + 1) % len(colors)] if current in colors else None)

    @action("all-colors", "Show the routes of all colors", "I")
    def all_colors(self) -> None:
        self.fabric.isolate(None)

    def handle(self, message: Message) -> None:
        if isinstance(message, Minimap.Clicked):
            self.ide.selection.go_to_pe(message.pe)
