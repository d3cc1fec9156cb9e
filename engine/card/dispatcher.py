"""Hands commands to groups, a few at a time, and gathers the cores' reports."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from meshwright.engine.card.agenda import Kind
from meshwright.engine.card.commands import Dispatch, Ending, Outcome
from meshwright.engine.card.state import Flight, Job, State
from meshwright.engine.targets import Target


class Dispatcher:
    def __init__(self, target: Target, state: State, depth: int, finish: Callable[[int, Any], None]) -> None:
        self._target = target
        self._state = state
        self._depth = depth
        self._finish = finish

    def accept(self, ticket: int, command: Dispatch) -> None:
        agenda = self._state.agenda
        self._state.held[ticket] = Flight(command, agenda.now)
        if command.deadline is not None:
            agenda.schedule(agenda.now + command.deadline, Kind.DEADLINE, ticket)
        self._dispatch()

    def report(self, report: tuple[int, int, int]) -> None:
        ticket, core, result = report
        if (flight := self._state.flights.get(ticket)) is None:  # its deadline has passed
            return
        result = result if core == flight.cores[0] else flight.result
        self._state.flights[ticket] = flight = flight._replace(silent=flight.silent - {core}, result=result)
        if not flight.silent:
            self._end(ticket, Ending.DONE)

    def give_up(self, ticket: int) -> None:
        self._end(ticket, Ending.TIMEOUT)

    def _end(self, ticket: int, ending: Ending) -> None:
        state = self._state
        flight = state.flights.pop(ticket, None) or state.held.pop(ticket)
        times = flight.submitted, flight.started, state.agenda.now
        self._finish(ticket, Outcome(ending, flight.cores, flight.result, *times, tuple(sorted(flight.silent))))
        self._dispatch()

    def _dispatch(self) -> None:
        state = self._state
        self._place_queued()
        while state.held and len(state.flights) < self._depth:
            ticket, flight = next(iter(state.held.items()))
            if flight.command.exclusive and not self._taken().isdisjoint(flight.command.cores):
                return
            state.flights[ticket] = state.held.pop(ticket)
            if flight.command.queued:
                self._place_queued()
            else:
                self._launch(ticket, flight.command.cores)

    def _place_queued(self) -> None:
        for ticket in [ticket for ticket, flight in self._state.flights.items() if not flight.cores]:
            count, taken = len(self._state.flights[ticket].command.cores), self._taken()
            runs = (range(first, first + count) for first in range(self._target.num_cores - count + 1))
            if (free := next((run for run in runs if taken.isdisjoint(run)), None)) is None:
                return
            self._launch(ticket, tuple(free))

    def _taken(self) -> set[int]:
        return {core for flight in self._state.flights.values() for core in flight.cores}

    def _launch(self, ticket: int, cores: tuple[int, ...]) -> None:
        state, flight = self._state, self._state.flights[ticket]
        started = max(state.agenda.now, state.dispatcher_free_at)
        state.dispatcher_free_at = started + self._target.card.dispatch_cycles
        state.flights[ticket] = flight._replace(cores=cores, started=started, silent=frozenset(cores))
        state.agenda.schedule(
            state.dispatcher_free_at, Kind.DELIVER, Job(ticket, flight.command, cores, flight.submitted)
        )
