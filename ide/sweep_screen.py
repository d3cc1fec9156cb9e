"""The screen that shows a sweep as it runs: a plot, a table, and the point to apply."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from meshwright.engine.sweeps import tables
from meshwright.engine.sweeps.points import Outcome, SweepPoint
from meshwright.engine.sweeps.sweep import Sweep
from meshwright.ide.dialogs import ROW_STEPS, Progress, progress_bar
from meshwright.widgets import inks
from meshwright.widgets.chips import Chip, Chips
from meshwright.widgets.rows import Row, Rows, styled
from meshwright.widgets.sweep_plot import Chart, Mark, SweepPlot

_TARGET = ""
"""The target's name among a point's settings: the one name that no parameter can have."""


class _Metric(NamedTuple):
    of: Callable[[Outcome], float | None]
    label: Callable[[float], str]


_METRICS = {
    "cycles": _Metric(lambda each: each.cycles, "{:,.0f}".format),
    "time": _Metric(lambda each: each.device_seconds, tables.format_seconds),
    "memory": _Metric(lambda each: each.memory_bytes if each.ok else None, "{:,.0f} B".format),
    "hottest link": _Metric(lambda each: each.link_wavelets, "{:,.0f}".format),
}


class _Table(Rows, can_focus=False):
    pass


class SweepScreen(Progress):
    """Leaving it stops the sweep. The points that have ended are kept."""

    DEFAULT_CSS = """
    SweepScreen #box { width: 124; height: 100%; max-height: 46; margin-top: 0; }
    SweepScreen SweepPlot { height: 3fr; }
    SweepScreen _Table { height: 2fr; background: $surface; }
    SweepScreen #heading { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    SweepScreen #detail { height: 2; }
    SweepScreen #box #keys { margin-top: 0; }
    """

    def __init__(self, title: str, sweep: Sweep, apply: Callable[[SweepPoint], object]) -> None:
        keys = [Chip("down", "point", "↑↓"), Chip("right", "figure", "←→"), Chip("x", "axis", "x")]
        keys += [Chip("b", "best", "b"), Chip("enter", "apply", "enter"), Chip("escape", "close", "esc")]
        super().__init__(title, keys, sweep.cancel)
        self.sweep, self.plot, self.table = sweep, SweepPlot(), _Table()
        self.chosen, self.metric, self.note = 0, "cycles", ""
        self._apply = apply
        self._heading, self._detail, self._metrics = Static(id="heading"), Static(id="detail"), Chips()
        settings = [_settings(point) for point in sweep.points]
        varied = [name for name in [*sweep.names, _TARGET] if len({each[name] for each in settings}) > 1]
        self._axes = varied or [_TARGET]
        """The first goes along the bottom of the plot, and the others tell its lines apart."""
        self._shown: object = None

    def body(self) -> ComposeResult:
        return [self._metrics, self.plot, self._heading, self.table, self._detail]

    def key(self, key: str) -> bool:
        if key in ROW_STEPS:
            self.chosen = min(max(self.chosen + ROW_STEPS[key], 0), len(self.sweep.points) - 1)
        elif key in ("left", "right"):
            names = list(_METRICS)
            self.metric = names[(names.index(self.metric) + (1 if key == "right" else -1)) % len(names)]
        elif key == "x":
            self._axes = [*self._axes[1:], self._axes[0]]
        elif key == "b":
            values = {index: mark.value for index, mark in enumerate(self._marks()) if mark.value is not None}
            self.chosen = min(values, key=values.__getitem__, default=self.chosen)
        elif key == "enter":
            self.close(lambda: self._apply(self.sweep.points[self.chosen]))
        else:
            return super().key(key)
        self.catch_up()
        return True

    def on_chips_clicked(self, message: Chips.Clicked) -> None:
        if message.line is self._metrics and message.value in _METRICS:
            self.metric = message.value
            self.catch_up()

    def on_rows_pointed(self, message: Rows.Pointed) -> None:
        message.stop()
        self.chosen = message.data
        self.catch_up()
        if message.chosen:
            self.key("enter")

    def on_sweep_plot_picked(self, message: SweepPlot.Picked) -> None:
        self.chosen = message.index
        self.catch_up()

    def catch_up(self) -> None:
        state = (self.chosen, self.sweep.finished, self.metric, self._axes[0], self.note, self.problem)
        if state == self._shown:
            return
        self._shown = state
        self._metrics.show([*(Chip(name, name, active=name == self.metric) for name in _METRICS), self._progress()])
        self.plot.show(Chart(self._axes[0] or "target", self._marks(), self.chosen, _METRICS[self.metric].label))
        self._fill_table()
        self._detail.update(self._styled(*self._about_chosen()))

    def _progress(self) -> Chip:
        done, count = self.sweep.finished, len(self.sweep.points)
        bar = "" if done == count else f"{progress_bar(done, count)} "
        return Chip("", f"  {bar}{done:,} of {count:,}", ink=inks.SUCCESS if done == count else inks.ACCENT)

    def _marks(self) -> list[Mark]:
        outcomes, axis, marks = dict(self.sweep.rows), self._axes[0], []
        others = sorted(self._axes[1:])
        for point in self.sweep.points:
            settings, outcome = _settings(point), outcomes.get(point)
            series = " ".join(f"{name}={settings[name]}" if name else point.target for name in others) or self.metric
            value = _METRICS[self.metric].of(outcome) if outcome else None
            marks.append(Mark(settings[axis], series, value, failed=outcome is not None and not outcome.ok))
        return marks

    def _fill_table(self) -> None:
        outcomes = dict(self.sweep.rows)
        heading, *lines = tables.aligned(self.sweep.names, [(each, outcomes.get(each)) for each in self.sweep.points])
        self._heading.update(self._styled(f"  {heading}", inks.PRIMARY))
        self.table.set_rows(
            [
                Row(index, [(line, _ink(outcomes.get(point)))], data=index)
                for index, (point, line) in enumerate(zip(self.sweep.points, lines, strict=True))
            ]
        )
        self.table.point_at((self.chosen,))

    def _about_chosen(self) -> tuple[str, int]:
        outcome = dict(self.sweep.rows).get(self.sweep.points[self.chosen])
        if outcome and outcome.problem:
            return outcome.problem, inks.WARNING if outcome.ok else inks.ERROR
        return (self.problem, inks.ERROR) if self.problem else (self.note, inks.WARNING)

    def _styled(self, text: str, ink: int) -> Text:
        return styled([(text, ink)], inks.palette(self.app.theme))


def _settings(point: SweepPoint) -> dict[str, str]:
    return {_TARGET: point.target, **dict(point.settings)}


def _ink(outcome: Outcome | None) -> int:
    if outcome is None:
        return inks.FAINT
    return inks.TEXT if outcome.ok else inks.ERROR
