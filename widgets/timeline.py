"""A bar from cycle 0 to the furthest cycle reached, which seeks on a click or a drag."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.geometry import clamp
from textual.message import Message
from textual.widget import Widget

from meshwright.widgets import inks
from meshwright.widgets.rows import styled


class Timeline(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Timeline { height: 1; width: 1fr; }"

    @dataclass
    class Sought(Message):
        cycle: int

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cycle = self.furthest = 0

    def show(self, cycle: int, furthest: int) -> None:
        self.cycle, self.furthest = cycle, furthest
        self.refresh()

    @property
    def _length(self) -> int:
        """Of the bar, less its knob."""
        return max(self.size.width - len(f" 0  {self.furthest} ") - 1, 1)

    def render(self) -> Text:
        if not self.furthest:
            return Text()
        past = round(self._length * self.cycle / self.furthest)
        bar = [("━" * past, inks.PRIMARY), ("●", inks.ACCENT), ("─" * (self._length - past), inks.FAINT)]
        return styled([(" 0 ", inks.MUTED), *bar, (f" {self.furthest} ", inks.MUTED)], inks.palette(self.app.theme))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._seek(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._seek(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _seek(self, event: events.MouseEvent) -> None:
        if self.furthest:
            share = clamp((event.screen_x - self.region.x - len(" 0 ")) / self._length, 0, 1)
            self.post_message(self.Sought(round(share * self.furthest)))
