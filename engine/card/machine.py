"""A card, as a `Simulator`. It jumps from event to event, so idle cycles cost nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import heappop
from typing import Any

import numpy as np

from meshwright.engine.card import commands, hangs, views
from meshwright.engine.card.agenda import Kind
from meshwright.engine.card.commands import DEFAULT_DEPTH, MAX_DEPTH, Command
from meshwright.engine.card.cores import Cores
from meshwright.engine.card.dispatcher import Dispatcher
from meshwright.engine.card.profiler import Profiler, busiest_links
from meshwright.engine.card.state import Job, State
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, fold
from meshwright.engine.image.base import Image
from meshwright.engine.runs.profile import Link
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.runs.views import Frame, Inspection, Look

_EVENTS_PER_ADVANCE = 5_000
_TIMERS = frozenset({Kind.DEADLINE, Kind.LOSE_PATIENCE})
"""One that is no longer needed is dropped unseen, or it would move the clock."""


class Card:
    """Between calls, everything that happens up to and including `cycle` has happened."""

    heat_maps = views.HEAT_MAPS

    def __init__(self, image: Image, depth: int = DEFAULT_DEPTH, moves_data: bool = True) -> None:
        if not 1 <= depth <= MAX_DEPTH:
            raise ValueError(f"depth {depth} is not in 1..{MAX_DEPTH}")
        self.image = image
        self._depth = depth
        self.profiler = Profiler(image.target, lambda: self._state)
        self._adopt(State(image.target, moves_data))

    @property
    def cycle(self) -> int:
        return self._state.agenda.now

    @property
    def hops(self) -> int:
        """Flits, times the links between routers that each has crossed."""
        return self._state.noc.flit_hops(self.cycle)

    def hottest_link(self) -> Link | None:
        return next(iter(busiest_links(self.image.target, self._state)), None)

    def submit(self, command: Command) -> int:
        state = self._state
        ticket, state.tickets = state.tickets, state.tickets + 1
        try:
            with np.errstate(all="ignore"):
                self._start(ticket, command)
        except DiagnosticError as fault:
            span = getattr(command, "span", None)
            state.faults += [replace(each, span=span, cycle=self.cycle) for each in fault.diagnostics]
        self.advance(self.cycle)
        return ticket

    def done(self, ticket: int) -> bool:
        return ticket in self._state.results

    def result(self, ticket: int) -> Any:
        return self._state.results[ticket]

    def advance(self, until: int) -> Halt:
        state, agenda, handlers = self._state, self._state.agenda, self._handlers
        events, finished, budget = agenda.events, len(state.results), _EVENTS_PER_ADVANCE
        with np.errstate(all="ignore"):  # a sum that overflows is a result, as on the card
            while events:
                cycle, _, kind, subject = events[0]
                if kind in _TIMERS and self._is_stale(kind, subject):
                    heappop(events)
                    continue
                if cycle > agenda.now:
                    if state.faults or budget <= 0 or len(state.results) > finished:
                        break
                    agenda.now = max(agenda.now, min(cycle, until))
                    if cycle > until:
                        break
                heappop(events)
                budget -= 1
                handlers[kind](subject)
        return Halt.FAULT if state.faults else Halt.PAUSED if events else Halt.IDLE

    def diagnostics(self) -> list[Diagnostic]:
        return fold(self._state.faults)

    def explain_idle(self, awaited: Sequence[int]) -> list[Diagnostic]:
        if awaited:
            return hangs.explain_hang(self.image.target, self._state)
        return hangs.explain_leftovers(self.image.target, self._state)

    def explain_busy(self) -> list[Diagnostic]:
        return hangs.explain_busy(self.image.target, self._state)

    def checkpoint(self) -> State:
        return self._state.saved()

    def restore(self, checkpoint: State) -> None:
        self._adopt(checkpoint.saved())

    def frame(self, look: Look) -> Frame:
        return views.frame(self.image, self._state, look)

    def inspect(self, look: Look) -> Inspection | None:
        return views.inspect(self.image, self._state, look)

    def _adopt(self, state: State) -> None:
        self._state = state
        self._cores = cores = Cores(self.image.target, state, self._finish, self.profiler)
        self._dispatcher = dispatcher = Dispatcher(self.image.target, state, self._depth, self._finish)
        self._handlers: dict[Kind, Callable[[Any], object]] = {
            Kind.HOP: lambda _: state.noc.move(state.agenda),
            Kind.ARRIVE: cores.arrive,
            Kind.RESUME: cores.resume,
            Kind.DELIVER: cores.deliver,
            Kind.REPORT: dispatcher.report,
            Kind.WAKE_HOST: self._finish,
            Kind.NUDGE: cores.nudge,
            Kind.DEADLINE: dispatcher.give_up,
            Kind.LOSE_PATIENCE: cores.lose_patience,
        }

    def _is_stale(self, kind: Kind, subject: Any) -> bool:
        return self.done(subject) if kind is Kind.DEADLINE else not self._cores.still_waits(subject)

    def _start(self, ticket: int, command: Command) -> None:
        state = self._state
        match command:
            case commands.Dispatch():
                self._dispatcher.accept(ticket, command)
            case commands.Request():
                self._cores.deliver(Job(ticket, command, command.communicator, self.cycle))
            case commands.Store(holder, name, data, nbytes):
                if data is None:
                    state.memory.free(holder, name)
                else:
                    state.memory.store(holder, name, data, nbytes)
                self._finish(ticket)
            case commands.Fetch(holder, name):
                self._finish(ticket, state.memory.array(holder, name).copy())
            case commands.Feed(core, data):
                state.cores[core].input_stream.append(data.flatten())
                self._cores.nudge(core)
                self._finish(ticket)
            case commands.Drain(core):
                drained, state.cores[core].output_stream = state.cores[core].output_stream, []
                self._finish(ticket, tuple(drained))
            case commands.Sleep(cycles):
                state.agenda.schedule(self.cycle + cycles, Kind.WAKE_HOST, ticket)
            case commands.AnyOf(tickets) if any(map(self.done, tickets)):
                self._finish(ticket)
            case commands.AnyOf(tickets):
                state.watchers[ticket] = tickets

    def _finish(self, ticket: int, result: Any = None) -> None:
        state = self._state
        state.results[ticket] = result
        if isinstance(result, commands.Outcome):
            self.profiler.finished(ticket, result)
        for watcher in [watcher for watcher, tickets in state.watchers.items() if ticket in tickets]:
            del state.watchers[watcher]
            self._finish(watcher)
        if any(core.jobs and core.operations is None for core in state.cores):
            self._cores.nudge_later()
