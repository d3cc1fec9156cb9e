"""A line chart of a sweep: one parameter along the bottom, and a line for each combination of the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from meshwright.widgets import inks
from meshwright.widgets.rows import styled

_MARKS = "●■▲◆▼○□△◇▽"
_FAILED = "×"
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
_BRAILLE = 0x2800
_TICKS = 3


class Mark(NamedTuple):
    column: str
    series: str
    value: float | None = None
    """None while the point has not ended, or if it has no such figure."""
    failed: bool = False


class Chart(NamedTuple):
    axis: str = ""
    marks: Sequence[Mark] = ()
    chosen: int | None = None
    label: Callable[[float], str] = str


class SweepPlot(Widget):
    """Columns are evenly spaced, in the order given. The scale starts at zero."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "SweepPlot { height: 12; text-wrap: nowrap; }"

    @dataclass
    class Picked(Message):
        index: int

    def __init__(self) -> None:
        super().__init__()
        self.chart = Chart()
        self.places: dict[int, tuple[int, int]] = {}
        """The cell of each mark, as last drawn."""

    def show(self, chart: Chart) -> None:
        self.chart = chart
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        distances = {index: abs(x - event.x) + 2 * abs(y - event.y) for index, (x, y) in self.places.items()}
        if distances:
            self.post_message(self.Picked(min(distances, key=distances.__getitem__)))

    def render(self) -> Text:
        width, height = self.size
        floor = height - 3
        if floor < 1 or not self.chart.marks:
            return Text()
        palette = inks.palette(self.app.theme)
        cells = _Drawing(self.chart, width, floor)
        self.places = cells.places
        runs = [
            [("".join(character for character, _ in run), ink) for ink, run in groupby(row, lambda cell: cell[1])]
            for row in cells.rows
        ]
        return Text("\n").join(styled(phrase, palette) for phrase in [*runs, cells.legend()])


class _Drawing:
    def __init__(self, chart: Chart, width: int, floor: int) -> None:
        self._chart, self._width, self._floor = chart, width, floor
        self.rows: list[list[tuple[str, int]]] = [[(" ", inks.TEXT)] * width for _ in range(floor + 2)]
        self._top = max((mark.value or 0 for mark in chart.marks), default=0)
        self._series = {name: index for index, name in enumerate(dict.fromkeys(mark.series for mark in chart.marks))}
        self._columns = self._draw_axes()
        self.places = {
            index: (self._columns[mark.column], floor - round((mark.value or 0) / (self._top or 1) * floor))
            for index, mark in enumerate(chart.marks)
            if mark.value is not None or mark.failed
        }
        self._draw_lines()
        for index in sorted(self.places, key=lambda index: index == chart.chosen):
            mark = chart.marks[index]
            symbol, ink = (_FAILED, inks.ERROR) if mark.failed else self._look(mark.series)
            x, y = self.places[index]
            if index == chart.chosen:
                self._write(x - 1, y, "[ ]", inks.ACCENT)
            self._write(x, y, symbol, ink)

    def legend(self) -> list[tuple[str, int]]:
        phrase = []
        for name in self._series:
            symbol, ink = self._look(name)
            phrase += [(f"  {symbol} ", ink), (name, inks.MUTED)]
        failed = any(mark.failed for mark in self._chart.marks)
        return [*phrase, *([(f"  {_FAILED} ", inks.ERROR), ("not ok", inks.MUTED)] if failed else [])]

    def _look(self, series: str) -> tuple[str, int]:
        index = self._series[series]
        return _MARKS[index % len(_MARKS)], inks.route(index)

    def _write(self, x: int, y: int, text: str, ink: int) -> None:
        for at, character in enumerate(text, x):
            if 0 <= at < self._width:
                self.rows[y][at] = character, ink

    def _draw_axes(self) -> dict[str, int]:
        """Returns the x of each column."""
        chart, floor = self._chart, self._floor
        rows = {round(floor * tick / _TICKS) for tick in range(_TICKS)} if self._top else set()
        labels = {y: chart.label(self._top * (floor - y) / floor) for y in rows} | {floor: "0"}
        left = max(10, *map(len, labels.values())) + 1
        for y in range(floor):
            self._write(left, y, "┤" if y in labels else "│", inks.FAINT)
        self._write(left, floor, "└".ljust(self._width - left, "─"), inks.FAINT)
        for y, label in labels.items():
            self._write(left - 1 - len(label), y, label, inks.MUTED)
        self._write(0, floor + 1, chart.axis[: left - 1].rjust(left - 1), inks.PRIMARY)
        names = list(dict.fromkeys(mark.column for mark in chart.marks))
        room = max(self._width - left - 1, 1)
        columns = {name: left + 1 + int(room * (index + 0.5) / len(names)) for index, name in enumerate(names)}
        free = left
        for name, x in columns.items():
            if (start := x - len(name) // 2) >= free and start + len(name) <= self._width:
                self._write(start, floor + 1, name, inks.MUTED)
                free = start + len(name) + 1
        return columns

    def _draw_lines(self) -> None:
        """A line stops at a point that has no figure."""
        dots: dict[tuple[int, int], int] = {}
        members: dict[str, list[int]] = {name: [] for name in self._series}
        for index, mark in enumerate(self._chart.marks):
            members[mark.series].append(index)
        for name, indexes in members.items():
            for pair in pairwise(indexes):
                if any(self._chart.marks[index].value is None for index in pair):
                    continue
                (x0, y0), (x1, y1) = ((2 * x, 4 * y + 1) for x, y in map(self.places.__getitem__, pair))
                steps = max(abs(x1 - x0), abs(y1 - y0), 1)
                for step in range(steps + 1):
                    x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
                    cell = x // 2, y // 4
                    dots[cell] = dots.get(cell, 0) | _DOTS[x % 2][y % 4]
                    self._write(*cell, chr(_BRAILLE + dots[cell]), self._look(name)[1])
