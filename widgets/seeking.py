"""Going to a cycle by a click or a drag, and the plain bar that does only that."""

from __future__ import annotations

from dataclasses import dataclass

from textual import events
from textual.geometry import clamp
from textual.message import Message

from meshwright.widgets import inks
from meshwright.widgets.canvas import Canvas
from meshwright.widgets.drawn import Drawn

_START = " 0 "


class Seeking(Drawn):
    """Its columns stand for cycles."""

    cycle = furthest = 0

    @dataclass
    class Sought(Message):
        cycle: int

    def cycle_at(self, column: int) -> int:
        raise NotImplementedError

    def seeks_at(self, column: int) -> bool:
        return self.furthest > 0

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.seeks_at(event.x):
            self.capture_mouse()
            self._seek(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._seek(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _seek(self, event: events.MouseEvent) -> None:
        self.post_message(self.Sought(self.cycle_at(event.screen_x - self.region.x)))


class SeekBar(Seeking):
    """From cycle 0 to the furthest cycle reached."""

    DEFAULT_CSS = "SeekBar { height: 1; width: 1fr; }"

    def show(self, cycle: int, furthest: int) -> None:
        self.cycle, self.furthest = cycle, furthest
        self.redraw()

    @property
    def _length(self) -> int:
        """Of the bar, less its knob."""
        return max(self.size.width - len(f"{_START} {self.furthest} ") - 1, 1)

    def cycle_at(self, column: int) -> int:
        return round(clamp((column - len(_START)) / self._length, 0, 1) * self.furthest)

    def canvas(self) -> Canvas:
        canvas = Canvas(*self.size)
        if self.furthest:
            past = round(self._length * self.cycle / self.furthest)
            canvas.text(0, 0, f"{_START}{' ' * self._length}  {self.furthest}", inks.MUTED)
            canvas.text(len(_START), 0, "━" * past, inks.PRIMARY)
            canvas.text(len(_START) + past, 0, "●", inks.ACCENT)
            canvas.text(len(_START) + past + 1, 0, "─" * (self._length - past), inks.FAINT)
        return canvas
