"""A simulator driven by a host. Time passes only while the host waits for something."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Generic, NoReturn, TypeVar

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Severity, error
from meshwright.engine.runs.progress import ProgressLine
from meshwright.engine.runs.recording import Recording
from meshwright.engine.runs.simulator import Halt, Simulator
from meshwright.engine.runs.watcher import attach

MAX_CYCLES_VARIABLE = "MESHWRIGHT_MAX_CYCLES"
SimulatorT = TypeVar("SimulatorT", bound=Simulator[Any])

_SETTLING_CYCLES = 200_000
_POLL_CYCLES = 100
_IDLE_POLLS = 10_000


class Run(Generic[SimulatorT]):
    """Under the IDE it starts paused, and the host's waits last until the user has stepped far enough."""

    def __init__(self, simulator: SimulatorT, max_cycles: int | None = None) -> None:
        self.simulator = simulator
        self._limit = max_cycles or int(os.environ.get(MAX_CYCLES_VARIABLE) or sys.maxsize)
        self._unfinished: list[int] = []
        self._idle_polls = 0
        self._failure: DiagnosticError | None = None
        self._progress = ProgressLine()
        self._recording = Recording(simulator)
        self._watcher = attach(simulator)

    @property
    def cycle(self) -> int:
        return self.simulator.cycle

    def submit(self, command: Any) -> int:
        ticket = self.simulator.submit(command)
        self._unfinished.append(ticket)
        self._idle_polls = 0
        if self._watcher:
            self._watcher.record(command)
        return ticket

    def done(self, ticket: int) -> bool:
        return self.simulator.done(ticket)

    def poll(self, ticket: int) -> bool:
        """Lets a little time pass, so that a host that polls gets its answer, or learns of the hang."""
        if not self.wait_until(ticket, self.cycle + _POLL_CYCLES) and self._idle_polls > _IDLE_POLLS:
            self._fail(self.simulator.explain_idle([ticket]))
        return self.simulator.done(ticket)

    def wait_until(self, ticket: int, deadline: int) -> bool:
        """Whether the command is done by a cycle. An idle simulator ends the wait early, and is no error."""
        if self._drive([ticket], deadline) is Halt.IDLE:
            self._idle_polls += 1
        return self.simulator.done(ticket)

    def run_until(self, cycle: int) -> bool:
        """False if nothing more can happen before then."""
        return self._drive(None, cycle) is not Halt.IDLE

    def wait(self, ticket: int) -> Any:
        self._finish([ticket])
        return self.simulator.result(ticket)

    def stop(self, may_end: Callable[[], bool] = lambda: False) -> list[Diagnostic]:
        """Finishes every command, runs until nothing moves, and returns the warnings.

        A program that polls never rests, so every so often `may_end` is asked whether to leave it running.
        """
        self._finish([ticket for ticket in self._unfinished if not self.simulator.done(ticket)])
        self._unfinished.clear()
        while True:
            halt = self._drive(None, self.cycle + _SETTLING_CYCLES)
            if halt is Halt.IDLE or may_end():
                break
        warnings = self.simulator.diagnostics()
        if halt is Halt.IDLE:
            warnings += self.simulator.explain_idle([])
        else:
            busy = self._stopped("still-busy", "the run stops while PEs are still busy")
            warnings.append(replace(busy, severity=Severity.WARNING))
        if self._watcher:
            self._watcher.conclude(warnings)
        self._recording.finish()
        return warnings

    def _finish(self, tickets: list[int]) -> None:
        self._drive(tickets)
        if awaited := [ticket for ticket in tickets if not self.simulator.done(ticket)]:
            self._fail(self.simulator.explain_idle(awaited))

    def _drive(self, tickets: Sequence[int] | None, deadline: int = sys.maxsize) -> Halt:
        """Until the tickets are done or, given None, until the simulator is idle."""
        if self._failure:
            raise self._failure
        simulator, awaited, halt = self.simulator, list(tickets or ()), Halt.PAUSED
        try:
            while halt is not Halt.IDLE and simulator.cycle < deadline:
                while awaited and simulator.done(awaited[-1]):
                    awaited.pop()
                if tickets is not None and not awaited:
                    break
                halt = self._advance(min(deadline, self._limit))
        except KeyboardInterrupt:
            self._progress.clear()
            print(self._stopped("interrupted", "the run was interrupted"), file=sys.stderr)
            raise
        self._progress.clear()
        return halt

    def _advance(self, until: int) -> Halt:
        at_limit = self.cycle >= self._limit
        halt = self._watcher.advance(until) if self._watcher else self.simulator.advance(until)
        if halt is Halt.FAULT:
            self._fail([])
        if at_limit and halt is not Halt.IDLE:
            self._fail([self._stopped("max-cycles", f"the run is still busy at its limit of {self._limit:,} cycles")])
        self._progress.show(f"simulating: cycle {self.cycle:,}")
        return halt

    def _stopped(self, code: str, message: str) -> Diagnostic:
        hints = self.simulator.explain_busy()
        notes = [Note(hint.message, hint.span, hint.pes[0] if hint.pes else None) for hint in hints]
        span, pes = (hints[0].span, hints[0].pes) if hints else (None, ())
        return replace(error(code, message, span, pes, notes), cycle=self.cycle)

    def _fail(self, reasons: list[Diagnostic]) -> NoReturn:
        self._progress.clear()
        found = sorted([*reasons, *self.simulator.diagnostics()], key=lambda each: not each.is_error)
        if self._watcher:
            self._watcher.conclude(found)
        self._recording.finish()
        self._failure = DiagnosticError(*found)
        raise self._failure
