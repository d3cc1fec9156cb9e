"""A loaded program, and the commands that a script sends it."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple, overload

from meshwright.engine.card.commands import Dispatch, Ending, Outcome
from meshwright.engine.card.handlers import MAX_ARGUMENTS, WORD
from meshwright.engine.card.hangs import listed
from meshwright.engine.card.machine import Card
from meshwright.engine.card.memory import core_point
from meshwright.engine.card.transfers import Resident
from meshwright.engine.card.waiting import any_of, cycles_in, wait_until
from meshwright.engine.diagnostics import Note, Span, error, suggest
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.calls import announce, caller
from meshwright.engine.hosts.komorebi.errors import CommandTimeout, KomorebiError, Partial, WaitTimeout, refuse
from meshwright.engine.hosts.komorebi.kernels import Kernels
from meshwright.engine.hosts.komorebi.program import LAST_HANDLER, Program
from meshwright.engine.hosts.komorebi.tensor import Tensor
from meshwright.engine.image.card import CardImage
from meshwright.engine.image.groups import check_run
from meshwright.engine.runs.run import Run as Simulation
from meshwright.engine.targets import Target

TICKS_PER_MICROSECOND = 50


class Event(NamedTuple):
    handle: int
    kind: str
    auxiliary: int
    """The group's first core."""
    ticks: int
    """From submit to done; or the result, where one was asked for."""
    result: int | None

    @property
    def microseconds(self) -> float:
        return self.ticks / TICKS_PER_MICROSECOND


class _Sent(NamedTuple):
    ticket: int
    label: str
    wants_result: bool
    span: Span | None


class Run(Partial):
    """Every timeout is in simulated seconds."""

    def __init__(self, program: Program, target: Target, tensors: list[Tensor], depth: int, deadline: float) -> None:
        self._program, self._target, self._tensors = program, target, tensors
        self._sent: dict[int, _Sent] = {}
        self._handles = 0
        self._is_stopped = False
        self._seconds = deadline
        self._deadline = round(deadline * target.frequency_GHz * 1e9)
        card = Card(CardImage(target, tensors=tuple(tensor._placed for tensor in tensors)), depth)
        addresses = {tensor._placed.name: tensor.address for tensor in tensors}
        self._kernels = Kernels(program, target, addresses, self._deadline)
        self._simulation = Simulation(card)
        for tensor in tensors:
            for store in Resident.of(target, tensor._placed).stores(tensor._values):
                self._simulation.submit(store)

    def submit(
        self,
        handler: str | int,
        group: tuple[int, int] | int | None = None,
        args: Iterable[int] = (),
        exclusive: bool = False,
        result: bool = False,
        queued: bool = False,
        cluster: int | None = None,
        block: bytes | None = None,
    ) -> int:
        if cluster is not None or block is not None:
            refuse("a command to an X280 cluster" if block is None else "a command with a block")
        if self._is_stopped:
            raise KomorebiError(error("run-stopped", "the run has stopped, and takes no more commands", caller()))
        if queued and exclusive:
            raise ValueError("a queued command cannot be exclusive")
        number, cores, words = self._number(handler), self._cores(group, queued), _words(args)
        self._handles += 1
        label, plan, span = f"{handler} #{self._handles}", self._kernels.plan(number, words), caller()
        ticket = self._simulation.submit(Dispatch(label, cores, plan, exclusive, queued, self._deadline, span))
        self._sent[self._handles] = _Sent(ticket, label, result, span)
        return self._handles

    def submit_many(
        self,
        handler: str | int,
        firsts: Sequence[int],
        counts: Sequence[int],
        args: Sequence[Sequence[int]] | None = None,
        exclusive: bool = False,
    ) -> range:
        start = self._handles + 1
        for first, count, words in zip(firsts, counts, [()] * len(firsts) if args is None else args, strict=True):
            self.submit(handler, (first, count), words, exclusive)
        return range(start, self._handles + 1)

    @overload
    def wait(self, handles: int, timeout: float = ...) -> Event: ...
    @overload
    def wait(self, handles: Iterable[int], timeout: float = ...) -> list[Event]: ...
    def wait(self, handles: int | Iterable[int], timeout: float = 10.0) -> Event | list[Event]:
        """The events in the order of the handles, which are then forgotten."""
        if not isinstance(handles, Iterable):
            return self.wait([handles], timeout)[0]
        wanted, deadline = list(handles), self._simulation.cycle + cycles_in(self._simulation, timeout)
        for handle in wanted:
            if not wait_until(self._simulation, self._find(handle).ticket, deadline):
                raise self._wait_timeout(wanted, timeout)
        events = {handle: self._collect(handle) for handle in dict.fromkeys(wanted)}
        return [events[handle] for handle in wanted]

    def wait_any(self, handles: Iterable[int], timeout: float = 10.0) -> Event:
        if not (tickets := {handle: self._find(handle).ticket for handle in sorted(handles)}):
            raise ValueError("wait_any needs at least one handle")
        deadline = self._simulation.cycle + cycles_in(self._simulation, timeout)
        if not wait_until(self._simulation, any_of(self._simulation, list(tickets.values())), deadline):
            raise self._wait_timeout(list(tickets), timeout)
        return self._collect(next(handle for handle, ticket in tickets.items() if self._simulation.done(ticket)))

    def event(self, handle: int) -> Event | None:
        """None while the command is pending. Each call lets a little time pass."""
        return self._event(handle) if self._simulation.poll(self._find(handle).ticket) else None

    def drain(self, timeout: float = 10.0) -> int:
        """Waits for every command that has not been waited for, and returns how many there were."""
        return len(self.wait(list(self._sent), timeout))

    def stop(self, timeout: float = 10.0) -> None:
        if self._is_stopped:
            return
        try:
            self.drain(timeout)
            for tensor in self._tensors:
                tensor._values = Resident.of(self._target, tensor._placed).contents(self._simulation)
            announce(self._simulation.stop())
            journal.record_profiles()
        finally:
            self._release()

    def _release(self) -> None:
        self._is_stopped = True
        self._kernels.close()

    def _number(self, handler: str | int) -> int:
        numbers = self._program._numbers
        if isinstance(handler, str) and handler not in numbers:
            hint = suggest(handler, numbers) or f"; it has {', '.join(numbers) or 'none by name'}"
            raise ValueError(f"{self._program.name} has no handler {handler!r}{hint}")
        number = numbers[handler] if isinstance(handler, str) else operator.index(handler)
        if not 0 <= number <= LAST_HANDLER:
            raise ValueError(f"handler {number}: not NOP and not in 1..KM_HANDLER_USER_MAX")
        return number

    def _cores(self, group: tuple[int, int] | int | None, queued: bool) -> tuple[int, ...]:
        if group is not None and isinstance(group, Iterable) == queued:
            raise ValueError(f"group is {'just a count when queued' if queued else '(first, count)'}, not {group!r}")
        first, count = group if isinstance(group, Iterable) else (0, self._target.num_cores if group is None else group)
        check_run(first, count, self._target.num_cores)
        return tuple(range(first, first + count))

    def _find(self, handle: int) -> _Sent:
        if handle not in self._sent:
            raise ValueError(f"handle {handle!r} was never given out, or has been waited for already")
        return self._sent[handle]

    def _event(self, handle: int) -> Event:
        sent = self._sent[handle]
        outcome: Outcome = self._simulation.simulator.result(sent.ticket)
        if sent.wants_result and outcome.ending is Ending.DONE:
            return Event(handle, outcome.ending.value, outcome.cores[0], outcome.result, outcome.result)
        microseconds = (outcome.finished - outcome.submitted) / self._target.frequency_GHz / 1000
        first = outcome.cores[0] if outcome.cores else 0
        return Event(handle, outcome.ending.value, first, round(microseconds * TICKS_PER_MICROSECOND), None)

    def _collect(self, handle: int) -> Event:
        event, sent = self._event(handle), self._sent.pop(handle)
        if event.kind == Ending.TIMEOUT:
            silent = self._simulation.simulator.result(sent.ticket).silent
            cause = f"{listed('core', silent)} did not report" if silent else "it was still behind other commands"
            message = f"{sent.label} missed its deadline of {self._seconds:g} s: {cause}"
            notes = [Note("a core reports when its writer's function returns true")] if silent else []
            pes = [core_point(self._target, core) for core in silent]
            raise CommandTimeout(error("command-timeout", message, sent.span, pes, notes))
        return event

    def _wait_timeout(self, handles: list[int], seconds: float) -> WaitTimeout:
        pending = [handle for handle in handles if not self._simulation.done(self._find(handle).ticket)]
        return WaitTimeout(
            error("wait-timeout", f"still pending after {seconds:g} s: {listed('handle', pending)}", caller())
        )


def _words(args: Iterable[int]) -> tuple[int, ...]:
    words = tuple(args)
    if len(words) > MAX_ARGUMENTS:
        raise ValueError(f"{len(words)} arguments; a command has {MAX_ARGUMENTS}")
    if not all(hasattr(word, "__index__") and 0 <= word < WORD for word in words):
        raise ValueError("arguments are 32-bit unsigned words")
    return tuple(map(int, words))
