"""All of a card that changes, in a form that is cheap to save."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

from meshwright.engine.card.agenda import Agenda, Saveable
from meshwright.engine.card.commands import Dispatch, Request
from meshwright.engine.card.memory import Hollow, Memory
from meshwright.engine.card.noc import Noc
from meshwright.engine.card.operations import Array, Operation
from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.runs.views import Activity
from meshwright.engine.targets import Target

_BYTES_PER_RECORD = 150


class Job(NamedTuple):
    """One core's part in a command."""

    ticket: int
    command: Dispatch | Request
    members: tuple[int, ...]
    """The core of each rank."""
    submitted: int


class Flight(NamedTuple):
    """A command that has been submitted to the dispatcher, and has not ended."""

    command: Dispatch
    submitted: int
    cores: tuple[int, ...] = ()
    """Empty until the dispatcher takes it."""
    started: int = 0
    silent: frozenset[int] = frozenset()
    result: int = 0


class Message(NamedTuple):
    sender: int
    receiver: int
    channel: Hashable
    values: Array
    tag: int
    takes_buffer: bool
    to_stream: bool
    job: Job


class Core(Saveable):
    def __init__(self, number: int) -> None:
        self.number = number
        self.jobs: list[Job] = []
        """Oldest first; the first is the one in hand."""
        self.operations: Sequence[Operation] | None = None
        """None until the first job begins."""
        self.next = 0
        self.started = 0
        self.activity = Activity.IDLE
        self.since = 0
        self.busy_cycles = 0
        self.waiting_cycles = 0
        self.stuck = False
        """In a handler that never returns."""
        self.result = 0
        self.reports = True
        self.scratch: list[str] = []
        self.accesses = 0
        """Started and not yet answered."""
        self.flushed_at = 0
        self.inbox: dict[tuple[int, Hashable], tuple[Message, ...]] = {}
        self.buffers_taken = 0
        self.input_stream: list[Array] = []
        self.output_stream: list[Array] = []

    @property
    def operation(self) -> Operation | None:
        """The one that it waits in, or is about to begin."""
        return self.operations[self.next] if self.operations and self.next < len(self.operations) else None

    def cycles_in(self, activity: Activity, now: int) -> int:
        past = self.busy_cycles if activity is Activity.BUSY else self.waiting_cycles
        return past + (now - self.since if self.activity is activity else 0)

    def become(self, activity: Activity, now: int) -> None:
        if self.activity is Activity.BUSY:
            self.busy_cycles += now - self.since
        elif self.activity is Activity.WAITING:
            self.waiting_cycles += now - self.since
        self.activity, self.since = activity, now


class State(Saveable):
    """A saved state is a checkpoint."""

    def __init__(self, target: Target, moves_data: bool = True) -> None:
        self.agenda = Agenda()
        self.noc = Noc(target.card)
        self.memory = Memory(target) if moves_data else Hollow(target)
        self.cores = [Core(number) for number in range(target.num_cores)]
        self.tickets = 0
        self.results: dict[int, Any] = {}
        self.watchers: dict[int, tuple[int, ...]] = {}
        """The tickets that each `AnyOf` waits for."""
        self.held: dict[int, Flight] = {}
        """Commands that the host still holds, oldest first."""
        self.flights: dict[int, Flight] = {}
        self.dispatcher_free_at = 0
        self.faults: list[Diagnostic] = []

    def saved(self) -> Self:
        twin = super().saved()
        twin.agenda, twin.noc, twin.memory = self.agenda.saved(), self.noc.saved(), self.memory.saved()
        twin.cores = [core.saved() for core in self.cores]
        return twin

    @property
    def nbytes(self) -> int:
        packets = sum(map(len, self.noc.due.values()))
        records = (
            len(self.agenda.events) + packets + len(self.results) + len(self.noc.flits) // 4 + len(self.cores) * 10
        )
        return records * _BYTES_PER_RECORD + sum(array.nbytes for array in self.memory.arrays())

    def shared_bytes(self, earlier: State) -> int:
        theirs = set(map(id, earlier.memory.arrays()))
        return sum(array.nbytes for array in self.memory.arrays() if id(array) in theirs)
