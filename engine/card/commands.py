"""What a host submits to a card."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from meshwright.engine.card.operations import Array, Operation
from meshwright.engine.diagnostics import Span

MAX_DEPTH = 64
DEFAULT_DEPTH = 4

Plan = Callable[[int, tuple[int, ...]], Sequence[Operation]]
"""Gives the operations of one rank, from the rank and the cores of all ranks."""


class Dispatch(NamedTuple):
    """A command to a group. It passes through the dispatcher, and ends with an `Outcome` when every core reports."""

    label: str
    cores: tuple[int, ...]
    plan: Plan
    exclusive: bool = False
    """Held back, and all later ones with it, until no command in flight shares a core with it."""
    queued: bool = False
    """Only the number of cores counts: the dispatcher picks the lowest run that is free."""
    deadline: int | None = None
    """Cycles from now."""
    span: Span | None = None


class Request(NamedTuple):
    """Work for one rank, which goes straight to its core and ends with an `Outcome`."""

    label: str
    core: int
    communicator: tuple[int, ...]
    operations: tuple[Operation, ...]
    after: tuple[int, ...] = ()
    """Tickets that must be done before it begins."""
    patience: int | None = None
    """Cycles that it waits for any one message before it times out."""
    span: Span | None = None


class Store(NamedTuple):
    """Makes or replaces a buffer, or with no data frees it. The host's own accesses take no time."""

    holder: int
    buffer: str
    data: Array | None
    nbytes: int | None = None
    """What it takes on the card, if not what it takes in numpy."""
    span: Span | None = None


class Fetch(NamedTuple):
    """Gives a copy of a buffer."""

    holder: int
    buffer: str


class Feed(NamedTuple):
    """Adds to a core's input stream."""

    core: int
    data: Array


class Drain(NamedTuple):
    """Empties a core's output stream, and gives the arrays that were in it."""

    core: int


class Sleep(NamedTuple):
    cycles: int


class AnyOf(NamedTuple):
    """Is done as soon as one of the tickets is."""

    tickets: tuple[int, ...]


Command = Dispatch | Request | Store | Fetch | Feed | Drain | Sleep | AnyOf


class Ending(StrEnum):
    DONE = "done"
    TIMEOUT = "timeout"


class Outcome(NamedTuple):
    ending: Ending
    cores: tuple[int, ...]
    result: int
    """The leader's."""
    submitted: int
    started: int
    """When the dispatcher took the command, or the core began the request."""
    finished: int
    silent: tuple[int, ...] = ()
    """The cores that had not reported when the deadline passed."""
