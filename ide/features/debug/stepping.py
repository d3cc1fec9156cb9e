"""Running backward, stepping by line and by task, and following a value or a wavelet to where it came from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from textual.message import Message

from meshwright.engine.diagnostics import Diagnostic, Span
from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import AtCycle, Stop
from meshwright.engine.runs.messages import Explain, Rewind, Seek, State, StepTo, Update
from meshwright.engine.runs.simulator import SEED_VARIABLE
from meshwright.engine.runs.views import Entry, Subject, Watch
from meshwright.ide.actions import Scope, action
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.forms import Field, FieldError, Form, Values
from meshwright.widgets import inks
from meshwright.widgets.debug.points import Points
from meshwright.widgets.rows import Rows

_WAVELETS = ("wavelet", "control", "last took")
"""The labels of the inspector's rows that stand for a wavelet."""


def _first_wavelet(entries: Iterable[Entry]) -> Entry | None:
    return next((each for each in entries if each.label in _WAVELETS), None)


class _Search(NamedTuple):
    """A move that is under way."""

    backward: bool
    otherwise: str
    """What to say if it finds nothing."""

    def has_failed(self, update: Update) -> bool:
        return update.cycle == 0 if self.backward else update.state is not State.PAUSED


class Stepping(Feature):
    group, rank = "Debug", 1
    _told: tuple[Stop, int] | None = None
    _search: _Search | None = None
    _followed: Entry | None = None
    """The wavelet to whose sending the run is on its way."""

    @action("run-back", "Run backward, to a breakpoint or the start", ";")
    def run_back(self) -> None:
        self._move(Rewind(), True, "No breakpoint is met before this, so the run is back at its start.")

    @action("next-line", "Step to the PE's next source line, into calls", ")", "f11", scope=Scope.EVERYWHERE)
    def next_line(self) -> None:
        self._step_to("line", False)

    @action("previous-line", "Step back to the PE's previous line", "(", "f8", scope=Scope.EVERYWHERE)
    def previous_line(self) -> None:
        self._step_to("line", True)

    @action("step-over", "Step to the PE's next line, over calls", "'", "f10", scope=Scope.EVERYWHERE)
    def step_over(self) -> None:
        self._step_to("over", False)

    @action("step-back-over", "Step back a line, over calls", '"')
    def step_back_over(self) -> None:
        self._step_to("over", True)

    @action("step-out", "Step out of the PE's present call", "U", "shift+f11", scope=Scope.EVERYWHERE)
    def step_out(self) -> None:
        self._step_to("out", False)

    @action("next-task", "Step to the PE's next task", "J")
    def next_task(self) -> None:
        self._step_to("task", False)

    @action("previous-task", "Step back to the start of a task", "K")
    def previous_task(self) -> None:
        self._step_to("task", True)

    def _step_to(self, unit: Literal["line", "over", "out", "task"], backward: bool) -> None:
        image, pe = self.ide.image, self.ide.bench.fabric.cursor
        sought = "task" if unit == "task" else "line"
        if not self.has_kernels:
            raise Refusal(f"Stepping by {sought} is not supported on cards; step by cycle.")
        if image is None or image.program(*pe) is None:
            raise Refusal(f"PE {pe} runs no program. Put the cursor on one that does.")
        sought = f"such {sought}" if unit in ("over", "out") else sought
        where = "earlier, so the run is back at its start" if backward else "later, so the run is at its end"
        self._move(StepTo(unit, pe, backward), backward, f"PE {pe} begins no {sought} {where}.")

    def _move(self, move: Rewind | StepTo, backward: bool, otherwise: str) -> None:
        self.ide.runner.send(move)
        self._search, self._followed = _Search(backward, otherwise), None

    @action("first-nan", "Go to the first NaN or infinity that arithmetic gives", "@")
    def first_nan(self) -> None:
        if not self.has_kernels:
            raise Refusal("Finding a NaN is not supported on cards.")
        self._move(
            StepTo("nan", self.ide.bench.fabric.cursor), False, "No arithmetic of this run gives a NaN or an infinity."
        )

    @action("timing-seed", "Start again with the timing of a seed of --jitter")
    def choose_seed(self) -> None:
        if not self.has_kernels:
            raise Refusal("Other timings are not supported on cards.")

        def check(values: Values) -> None:
            if not re.fullmatch(r"[0-9]{0,9}", values["seed"]):
                raise FieldError("seed", "give a whole number")

        def restart(values: Values) -> None:
            os.environ[SEED_VARIABLE] = values["seed"]  # which every run's process is given
            self.ide.runner.restart()

        field = Field(
            "seed", os.environ.get(SEED_VARIABLE, ""), "as `run --jitter` reported it; empty is the plain timing"
        )
        self.ide.ask(Form("Timing", [field], check, restart))

    @action("follow-wavelet", "Where did this come from? A value, or a wavelet", "S")
    def follow_wavelet(self) -> None:
        """What is pointed at; or else the PE's wrong value, or the last wavelet that it took."""
        ide, pe = self.ide, self.ide.bench.fabric.cursor
        if not self.has_kernels:
            raise Refusal("Following a transfer to its sender is not supported on cards.")
        row = ide.focused.current if isinstance(ide.focused, Rows) else None
        data = row.data if row else None
        if subject := self._subject(data):
            ide.runner.send(Explain(subject))
        elif isinstance(data, Entry):
            if (wavelet := _first_wavelet([data, *data.children])) is None:
                raise Refusal(f"{data.label} is neither in memory nor a wavelet. Point at a variable or an element.")
            self._follow(wavelet)
        else:
            inspection = ide.update.inspection if ide.update else None
            if (wavelet := _first_wavelet(inspection.entries if inspection and inspection.pe == pe else ())) is None:
                raise Refusal(f"PE {pe} has taken no wavelet yet. Point at a value or a wavelet in the inspector.")
            self._follow(wavelet)

    def _subject(self, pointed: object) -> Subject | None:
        """The value in memory that a row stands for, or else one that missed an expectation."""
        ide, pe = self.ide, self.ide.bench.fabric.cursor
        if isinstance(pointed, Entry):
            return pointed.subject or (Subject(pe, pointed.address) if pointed.address else None)
        if isinstance(pointed, Watch) and isinstance(ide.focused, Points):
            address = ide.focused.watches[pointed].address
            return Subject(pointed.pe, address) if address else None
        if ide.update is None or ide.update.cycle != ide.update.furthest:
            return None
        misses = [miss for each in ide.problems.found for miss in each.misses if miss.place]
        first = misses[0] if misses and isinstance(pointed, Diagnostic) else None
        miss = next((each for each in misses if each.pe == pe), first)
        return Subject(miss.pe, miss.place, miss.name, miss.cycle) if miss else None

    def _follow(self, wavelet: Entry) -> None:
        if wavelet.origin is None:
            raise Refusal(f"The trail ends here: the wavelet is {' '.join(wavelet.value.split())}.")
        self.ide.runner.send(Seek(wavelet.origin.cycle))
        self.ide.selection.go_to_pe(Point(*wavelet.origin.pe))
        self._search, self._followed = None, wavelet

    def handle(self, message: Message) -> None:
        entry = message.data if isinstance(message, Rows.Pointed) and message.chosen else None
        if isinstance(entry, Entry) and entry.origin:
            self._follow(entry)

    def attached(self) -> None:
        self._told = None

    def updated(self) -> None:
        update = self.ide.update
        if update is None:
            self._search = self._followed = None
        elif update.state is State.RUNNING:
            self._told = None
        elif self._followed:
            self._arrive(self._followed, update)
        elif update.stop and (update.stop, update.cycle) != self._told:
            self._told, self._search = (update.stop, update.cycle), None
            self._stopped(update.stop, update.cycle)
        elif update.stop is None:
            self._told = None
            if self._search and self._search.has_failed(update):
                if update.state is not State.FAILED:  # its cause is the news
                    self.ide.status.say(self._search.otherwise, inks.WARNING)
                self._search = None

    def _stopped(self, stop: Stop, cycle: int) -> None:
        if stop.pe and stop.pe != self.ide.bench.fabric.cursor:
            self.ide.selection.go_to_pe(Point(*stop.pe))
        if not isinstance(stop.breakpoint.trigger, AtCycle):
            self.ide.tell(lambda each: each.stopped())
        source = self.ide.source
        if stop.span and Path(stop.span.file).is_file() and (self.ide.bench.is_shown(source.view) or stop.pe is None):
            source.reveal(Span(stop.span.file, stop.span.line), cycle)  # the PE has already moved on
        else:
            source.follow()
        reason = f"Stopped by {stop.breakpoint.trigger}: " if stop.breakpoint in self.ide.runner.breakpoints else ""
        self.ide.status.say(f"{reason}{stop.message}" if stop.pe else f"Stopped at {stop.message}", inks.ACCENT)

    def _arrive(self, wavelet: Entry, update: Update) -> None:
        assert wavelet.origin is not None
        pe, cycle = wavelet.origin
        if update.cycle != cycle:
            return
        self._followed = None
        self.ide.tell(lambda each: each.stopped())
        if wavelet.span:
            self.ide.source.reveal(wavelet.span, cycle)
        line = f", from {wavelet.span.brief}" if wavelet.span else ""
        sent = f"PE {Point(*pe)} sent {wavelet.value.split()[0]} at cycle {cycle:,}{line}"
        self.ide.status.say(sent if wavelet.label in _WAVELETS else f"{wavelet.label}: {wavelet.value}", inks.ACCENT)
