"""Moves a run to where the user wants it: forward, back, at a pace, or to a breakpoint in either direction."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import AtCycle, AtLine, AtNotFinite, AtTask, Breakpoint, Stop
from meshwright.engine.runs.history import History
from meshwright.engine.runs.messages import Move, Pause, Play, Rewind, Seek, Step, StepTo
from meshwright.engine.runs.simulator import Halt, Simulator, debugger_of
from meshwright.engine.runs.views import Entry, Subject

_FOREVER = sys.maxsize


class Pilot:
    def __init__(self, simulator: Simulator[Any]) -> None:
        self._simulator, self._debugger = simulator, debugger_of(simulator)
        self.history = History(simulator)
        self.goal = 0
        self.stop: Stop | None = None
        self.refused: dict[Breakpoint, str] = {}
        self.skips_nothing = False
        """Whether going forward replays every cycle, as it must for a PE that was not traced the first time."""
        self._pace: tuple[float, float, int] | None = None
        """Cycles a second, from a time and a cycle."""
        self._breakpoints: tuple[Breakpoint, ...] = ()
        self._armed: tuple[Breakpoint, ...] = ()
        self._marks: dict[int, Stop] = {}
        """The stops that are known by their cycle: those armed on a cycle, and on the host's calls so far."""
        self._search: Iterator[None] | None = None
        self._search_began = 0

    @property
    def moving(self) -> bool:
        return self._search is not None or self.goal != self._simulator.cycle

    @property
    def searching(self) -> bool:
        return self._search is not None

    def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None:
        self._breakpoints = tuple(breakpoints)
        self._arm(self._breakpoints)

    def record(self, command: Any) -> None:
        """The host has made a call."""
        self.history.record(command)
        if met := self._host_mark(command):
            self._marks.setdefault(self._simulator.cycle, met)
            if self.moving:
                self.goal, self._pace, self.stop = self._simulator.cycle, None, met

    def explain(self, subject: Subject) -> Entry | None:
        if self._debugger is None:
            return None
        self.order(Pause())
        now, history = self.goal, self.history

        def replay(end: int) -> int:
            history.restore_before(end)
            start = self._simulator.cycle
            while self._simulator.cycle < end:
                history.advance(end)
            return start

        trail = self._debugger.trail(subject, now if subject.cycle is None else subject.cycle, replay)
        history.seek(now)
        return trail

    def order(self, move: Move) -> None:
        cycle = self._search_began if self._search else self._simulator.cycle
        stepped_to = cycle if self._search or self.goal == _FOREVER else self.goal
        self._pace = self._search = self.stop = None
        match move:
            case Pause():
                self._head_for(cycle)
            case Step(cycles):
                self._head_for(stepped_to + cycles)
            case Seek(goal):
                self._head_for(goal)
            case Play(speed):
                self._head_for(_FOREVER, self._breakpoints)
                self._pace = (speed, time.monotonic(), cycle) if speed else None
            case Rewind():
                self._search_back(cycle, self._breakpoints)
            case StepTo("nan"):
                self.history.seek(0)
                self._head_for(_FOREVER, (Breakpoint(AtNotFinite()),))
            case StepTo(unit, pe, backward):
                self.history.seek(cycle)
                step = Breakpoint(self._end_of_step(unit, pe), (pe,))
                if backward:
                    self._search_back(cycle, (step, *self._breakpoints))
                else:
                    self._head_for(_FOREVER, (step, *self._breakpoints))
                if step in self.refused:
                    self._search, self.stop, self.goal = None, Stop(step, pe, self.refused.pop(step)), cycle

    def due(self) -> int:
        """The cycle that the run should have reached by now."""
        cycle, due = self._simulator.cycle, self._next_mark(self.goal)
        if self._pace:
            speed, started, first = self._pace
            due = max(cycle, min(due, first + 1 + int((time.monotonic() - started) * speed)))
        return due

    def advance(self, until: int) -> Halt:
        """One stretch forward, which a breakpoint ends."""
        halt, self.stop = self._stretch(until)
        if self.stop:
            self.goal, self._pace = self._simulator.cycle, None
        return halt

    def revisit(self) -> None:
        """A bounded piece of the work of getting somewhere that the run has been before."""
        if self._search:
            next(self._search, None)
            return
        due = min(self.due(), self.history.furthest)
        if due < self._simulator.cycle or not (self._armed or self.skips_nothing):
            self.history.rewind(due)
        if self._simulator.cycle < due:
            self.advance(due)

    def _head_for(self, goal: int, breakpoints: tuple[Breakpoint, ...] = ()) -> None:
        self.goal = max(0, goal)
        if breakpoints != self._armed:
            self._arm(breakpoints)

    def _end_of_step(self, unit: str, pe: Point) -> AtLine | AtTask:
        depth = self._debugger.depth(pe) if self._debugger else 0
        if unit == "task" or (unit == "out" and not depth):
            return AtTask("")
        return AtLine("", 0, {"over": depth, "out": depth - 1}.get(unit))

    def _arm(self, breakpoints: tuple[Breakpoint, ...]) -> None:
        self._armed = breakpoints
        self._mark_cycles()
        probed = [each for each in breakpoints if not (isinstance(each.trigger, AtCycle) or _is_the_hosts(each))]
        if self._debugger:
            refused = self._debugger.arm(probed)
        else:
            refused = dict.fromkeys(probed, "on a card, only breakpoints on a cycle are supported")
        if breakpoints or not self._breakpoints:  # A move that ignores the user's breakpoints keeps their refusals.
            self.refused = refused | self._refused_steps()

    def _refused_steps(self) -> dict[Breakpoint, str]:
        at_once = (self._host_mark(command) for cycle, command in self.history.commands if cycle == 0)
        steps = (each.breakpoint for each in at_once if each and each.span and each.span.file.endswith(".toml"))
        return dict.fromkeys(steps, "this step is issued at cycle 0, as no step before it waits")

    def _mark_cycles(self) -> None:
        self._marks = {
            each.trigger.cycle: Stop(each, None, f"cycle {each.trigger.cycle:,}")
            for each in self._armed
            if isinstance(each.trigger, AtCycle)
        }
        if any(map(_is_the_hosts, self._armed)):
            for cycle, command in self.history.commands:
                if met := self._host_mark(command):
                    self._marks.setdefault(cycle, met)

    def _next_mark(self, limit: int) -> int:
        """The first marked cycle after the present one, or `limit` if that comes sooner."""
        return min([limit, *(mark for mark in self._marks if mark > self._simulator.cycle)])

    def _host_mark(self, command: Any) -> Stop | None:
        if (span := getattr(command, "span", None)) is None:
            return None
        for each in self._armed:
            at = each.trigger
            if isinstance(at, AtLine) and at.is_the_hosts and at.line == span.line and at.is_in(span.file):
                return Stop(each, None, f"the host's call on {at}", span)
        return None

    def _stretch(self, until: int) -> tuple[Halt, Stop | None]:
        before = self._simulator.cycle
        halt = self.history.advance(self._next_mark(until))
        stop = self._debugger.stop() if self._debugger and halt is Halt.BREAK else None
        if stop is None and self._simulator.cycle > before:
            stop = self._marks.get(self._simulator.cycle)
        return halt, stop

    def _search_back(self, cycle: int, breakpoints: tuple[Breakpoint, ...]) -> None:
        self._head_for(cycle, breakpoints)
        self._search, self._search_began = self._latest_stop_before(cycle), cycle

    def _latest_stop_before(self, cycle: int) -> Iterator[None]:
        """Replays the stretches between checkpoints, the latest first, until one has a stop in it."""
        end, goal, latest = cycle - 1, 0, None
        while end > 0 and latest is None and len(self._armed) > len(self.refused):
            self.history.restore_before(end)
            start = self._simulator.cycle
            while self._simulator.cycle < end:
                if stop := self._stretch(end)[1]:
                    goal, latest = self._simulator.cycle, stop
                yield
            end = start
        self._search = None
        self._head_for(goal)
        self.history.seek(goal)
        self.stop = latest


def _is_the_hosts(breakpoint: Breakpoint) -> bool:
    return isinstance(breakpoint.trigger, AtLine) and breakpoint.trigger.is_the_hosts
