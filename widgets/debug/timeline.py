"""Tasks, operations and stalls along the cycles, a row for each thread. It zooms, and seeks on a click or a drag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import ClassVar, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import clamp
from textual.message import Message

from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point
from meshwright.engine.runs.profile import Leg
from meshwright.engine.runs.views import Slice, SliceKind, Track
from meshwright.widgets import inks
from meshwright.widgets.canvas import Canvas
from meshwright.widgets.rows import ROW_KEYS
from meshwright.widgets.seeking import Seeking

BAR, STALL, CRITICAL = "█", "▒", "▓"
_MOST_COLUMNS_A_CYCLE = 8
_COLUMNS_A_TICK = 12
_BAR_INKS = [inks.route(index) for index in (0, 2, 4, 6, 8, 9, 10)]
"""None is near the amber of a stall."""


class Band(NamedTuple):
    """One row of the timeline."""

    pe: Point
    label: str
    bars: tuple[Slice, ...]
    stalls: tuple[Slice, ...] = ()


def bands_of(tracks: Sequence[Track]) -> Iterator[Band]:
    """A task's blocking operations get a row beneath it."""
    for pe, label, slices in tracks:
        tasks, operations, stalls = (tuple(each for each in slices if each.kind is kind) for kind in SliceKind)
        if tasks:
            yield Band(pe, label, tasks)
        if operations:
            yield Band(pe, "main thread" if label == "tasks" else label, operations, stalls)


def _covered(slices: Sequence[Slice], edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """The cycles between each two edges that slices take up."""
    if not slices:
        return np.zeros(len(edges) - 1)
    ends = np.array([each[:2] for each in slices], np.float64)
    lengths = ends[:, 1] - ends[:, 0]
    so_far = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    covered: NDArray[np.float64] = np.diff(np.interp(edges, ends.ravel(), so_far.ravel()))
    return covered


def _describe(piece: Slice) -> str:
    line = f" {piece.span.brief}" if piece.span and piece.kind is not SliceKind.STALL else ""
    return f"{piece.name}{line}, cycles {piece.start:,} to {piece.end:,}"


class Timeline(Seeking, can_focus=True):
    DEFAULT_CSS = "Timeline { width: 1fr; height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        *ROW_KEYS,
        Binding("left,h", "scrub(-1)", "one column back"),
        Binding("right,l", "scrub(1)", "one column on"),
        Binding("shift+left", "edge(-1)", "back to where a bar or a stall begins or ends"),
        Binding("shift+right", "edge(1)", "on to where a bar or a stall begins or ends"),
        Binding("home", "end(0)", "to cycle 0"),
        Binding("end", "end(1)", "to the furthest cycle"),
        Binding("+,=", "zoom(0.5)", "zoom in"),
        Binding("-,_", "zoom(2)", "zoom out"),
        Binding("f", "fit", "fit the whole run"),
        Binding("enter", "choose", "open the bar's line"),
    ]
    OWN_KEYS = frozenset("+=-_f")

    @dataclass
    class Scrubbed(Message):
        cycles: int

    @dataclass
    class Pointed(Message):
        """The user moved to a row; with a slice, chose it."""

        pe: Point
        slice: Slice | None = None

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.bands: Sequence[Band] = ()
        self.path: Sequence[Leg] = ()
        """The critical path, which is drawn over the bars that are on it."""
        self.row = 0
        self.placeholder = self.note = ""
        self._view: tuple[float, float] | None = None
        """The first cycle in view and how many there are; None while the whole run is."""
        self._top = 0

    def show(self, tracks: Sequence[Track], cycle: int, furthest: int, pe: Point | None = None) -> None:
        """The chosen row becomes one of `pe`, if it has any."""
        self.bands, moved = list(bands_of(tracks)), cycle != self.cycle
        self.cycle, self.furthest = cycle, furthest
        self.row = clamp(self.row, 0, max(len(self.bands) - 1, 0))
        if self.bands and self.bands[self.row].pe != pe:
            self.row = next((index for index, band in enumerate(self.bands) if band.pe == pe), self.row)
        first, length = self.view
        if self._view and (length >= furthest or (moved and not first <= cycle < first + length)):
            self._look(cycle - length / 2, length)
        self.redraw()

    @property
    def view(self) -> tuple[float, float]:
        return self._view or (0, max(self.furthest, self._columns / _MOST_COLUMNS_A_CYCLE))

    @property
    def _margin(self) -> int:
        return max((len(f" {band.pe} {band.label} ") for band in self.bands), default=1)

    @property
    def _columns(self) -> int:
        """The last column of the pane is left for the cycle at the end of the view."""
        return max(self.size.width - self._margin - 1, 1)

    def column_of(self, cycle: float) -> int:
        first, length = self.view
        return self._margin + round((cycle - first) * self._columns / length)

    def cycle_at(self, column: int) -> int:
        first, length = self.view
        return clamp(round(first + (column - self._margin) * length / self._columns), 0, self.furthest)

    def under_playhead(self) -> list[Slice]:
        """On the chosen row: the bar, then the stall in it."""
        band = self.bands[self.row] if self.bands else Band(Point(0, 0), "", ())
        cycle = min(self.cycle, self.furthest - 1)  # what is under way ends at the furthest cycle
        return [each for each in (*band.bars, *band.stalls) if each.start <= cycle < each.end]

    def canvas(self) -> Canvas:
        canvas, rows = Canvas(*self.size), max(self.size.height - 2, 1)
        if not self.bands:
            canvas.text(1, 0, self.placeholder, inks.MUTED)
            return canvas
        self._top = clamp(self._top, self.row - rows + 1, min(self.row, max(len(self.bands) - rows, 0)))
        shown = self.bands[self._top : self._top + rows]
        for y, band in enumerate(shown, 1):
            self._draw_band(canvas, y, band)
        self._draw_playhead(canvas, len(shown))
        self._draw_ruler(canvas)
        for y, band in enumerate(shown, 1):
            chosen, repeated = self._top + y - 1 == self.row, y > 1 and shown[y - 2].pe == band.pe
            label = f" {' ' * len(str(band.pe)) if repeated else band.pe} {band.label}".ljust(self._margin - 1)
            flags = (inks.REVERSE if self.has_focus else inks.BOLD) if chosen else 0
            canvas.text(0, y, label, inks.PRIMARY if chosen else inks.MUTED, flags)
        self._draw_footer(canvas, len(self.bands) - len(shown))
        return canvas

    def _draw_band(self, canvas: Canvas, y: int, band: Band) -> None:
        (first, length), margin = self.view, self._margin
        bars = [each for each in band.bars if each.end > first and each.start < first + length]
        edges = np.linspace(first, first + length, self._columns + 1)
        stalled = _covered(band.stalls, edges) * 2 > _covered(bars, edges)
        names = []
        for bar in bars:
            left = clamp(self.column_of(bar.start), margin, margin + self._columns - 1)
            room = clamp(self.column_of(bar.end) - left, 1, margin + self._columns - left)
            canvas.text(left, y, BAR * room, _BAR_INKS[crc32(bar.name.encode()) % len(_BAR_INKS)])
            if room > 1:
                names.append((left, f"▏{bar.name}"[:room]))
        xs = np.flatnonzero(stalled) + margin
        canvas.scatter(xs, np.full(len(xs), y), STALL, inks.WARNING)
        for leg in (each for each in self.path if each.pe == band.pe and each.end > first):
            if any(bar.name == leg.name and bar.start < leg.end and leg.start < bar.end for bar in bars):
                left = max(self.column_of(leg.start), margin)
                canvas.text(left, y, CRITICAL * max(self.column_of(leg.end) - left, 1), inks.ERROR)
        for left, name in names:
            for x, character in enumerate(name[: max(canvas.width - left, 0)] if y < canvas.height else "", left):
                canvas.text(x, y, character, int(canvas.ink[y, x]), inks.REVERSE)

    def _draw_playhead(self, canvas: Canvas, rows: int) -> None:
        if (x := self.column_of(self.cycle)) < self._margin:
            return
        for y in range(1, rows + 1):
            canvas.text(x, y, "┃", inks.ACCENT)
        label = f"▼{self.cycle:,} "
        if not canvas.label(x, 0, label, inks.ACCENT, inks.BOLD):
            canvas.label(x - len(label) + 1, 0, f" {self.cycle:,}▼", inks.ACCENT, inks.BOLD)

    def _draw_ruler(self, canvas: Canvas) -> None:
        first, length = self.view
        least = length * _COLUMNS_A_TICK / self._columns
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(each for each in steps if each >= least)
        for cycle in range(-(-int(first) // step) * step, int(first + length) + 1, step):
            if (x := self.column_of(cycle)) >= self._margin:
                canvas.label(x - 1, 0, f" ▏{cycle:,} ", inks.MUTED, over=" ")

    def _draw_footer(self, canvas: Canvas, hidden: int) -> None:
        more = plural(hidden, "more row") if hidden else ""
        keys = "←→ scrub  +- zoom" if self.has_focus else ""
        critical = f"{CRITICAL} critical" if self.path else ""
        notes = [each for each in (keys, critical, f"{STALL} stalled", more, self.note) if each]
        text = "; ".join(map(_describe, self.under_playhead())) or "nothing traced here"
        while notes and len(text) + len("   ".join(notes)) + 4 > canvas.width:
            del notes[0]
        key, y = "   ".join(notes), canvas.height - 1
        canvas.text(1, y, text, inks.TEXT)
        canvas.text(canvas.width - len(key) - 1, y, key, inks.MUTED)
        if STALL in key:
            canvas.text(canvas.width - len(key) - 1 + key.index(STALL), y, STALL, inks.WARNING)

    def on_focus(self) -> None:
        self.redraw()

    on_blur = on_focus

    def _look(self, first: float, length: float) -> None:
        self._view = (clamp(first, 0, self.furthest - length), length) if length < self.furthest else None
        self.redraw()

    def action_zoom(self, factor: float, anchor: int | None = None) -> None:
        first, length = self.view
        anchor = self.cycle if anchor is None else anchor
        zoomed = max(length * factor, self._columns / _MOST_COLUMNS_A_CYCLE)
        self._look(anchor - clamp((anchor - first) / length, 0, 1) * zoomed, zoomed)

    def action_fit(self) -> None:
        self._look(0, self.furthest)

    def action_scrub(self, columns: int) -> None:
        self.post_message(self.Scrubbed(columns * max(round(self.view[1] / self._columns), 1)))

    def action_edge(self, way: int) -> None:
        slices = (each for band in self.bands[self.row : self.row + 1] for each in (*band.bars, *band.stalls))
        if ahead := [cycle * way for each in slices for cycle in each[:2] if cycle * way > self.cycle * way]:
            self.cycle = min(ahead) * way
            self.post_message(self.Sought(self.cycle))

    def action_end(self, share: int) -> None:
        self.post_message(self.Sought(share * self.furthest))

    def action_move(self, rows: int) -> None:
        if self.bands:
            self.row = clamp(self.row + rows, 0, len(self.bands) - 1)
            self.post_message(self.Pointed(self.bands[self.row].pe))
            self.redraw()

    def action_choose(self) -> None:
        for bar in self.under_playhead()[:1]:
            self.post_message(self.Pointed(self.bands[self.row].pe, bar))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if 0 < event.y < self.size.height - 1 and (row := self._top + event.y - 1) < len(self.bands):
            self.action_move(row - self.row)

    def seeks_at(self, column: int) -> bool:
        return bool(self.bands) and column >= self._margin

    def wheel(self, event: events.MouseEvent, notches: int) -> None:
        first, length = self.view
        if event.ctrl:
            self.action_zoom(2.0**notches, self.cycle_at(event.x))
        elif event.shift:
            self._look(first + notches * length / 8, length)
        else:
            self.action_move(notches)
