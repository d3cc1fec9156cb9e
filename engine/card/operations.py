"""What a core can be told to do. They are data, so that a core can be stopped and saved between any two."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.geometry import Rect

TAG_ANY = 0xFFFFFFFF
Array = NDArray[Any]


class Windows(NamedTuple):
    """Rectangles in a buffer whose rows are `across` long: the `chosen` ones of those that the other arrays list."""

    chosen: NDArray[np.intp]
    offsets: NDArray[np.int64]
    heights: NDArray[np.int64]
    widths: NDArray[np.int64]
    across: int

    def flat(self) -> NDArray[np.int64]:
        """The index of each of their elements."""
        if len(self.chosen) == 1:  # as most are, and several times quicker
            offset, height, width = (each[self.chosen[0]] for each in (self.offsets, self.heights, self.widths))
            rows: NDArray[np.int64] = np.add.outer(np.arange(height) * self.across, np.arange(offset, offset + width))
            return rows.ravel()
        offsets, heights, widths = self.offsets[self.chosen], self.heights[self.chosen], self.widths[self.chosen]
        starts = np.repeat(offsets, heights) + _counting(heights) * self.across
        lengths = np.repeat(widths, heights)
        return np.repeat(starts, lengths) + _counting(lengths)


def _counting(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """From 0 up to each count in turn."""
    ends = np.cumsum(counts)
    return np.arange(ends[-1]) - np.repeat(ends - counts, counts)


Index = slice | Windows


class Part(NamedTuple):
    """Elements of a buffer, counted as if it were flat."""

    buffer: str
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


NOTHING = Part("", 0, 0)


class Arithmetic(NamedTuple):
    function: np.ufunc
    dtype: np.dtype[Any]
    """What the operands are rounded to first."""


class Scratch(NamedTuple):
    """A buffer that lasts until the core finishes the command."""

    buffer: str
    size: int
    dtype: np.dtype[Any]
    nbytes: int | None = None
    """What it takes on the card, if not what it takes in numpy."""


class Spend(NamedTuple):
    cycles: int


class Copy(NamedTuple):
    source: Part
    target: Part
    arithmetic: Arithmetic | None = None
    operand: Part = NOTHING
    """With `arithmetic`, what the source is combined with."""
    nbytes: int | None = None


class SideBySide(NamedTuple):
    """Turns matrices that lie one after another into one, with each beside the last. It takes no time, since a card
    would have written their tiles there in the first place."""

    whole: Part
    blocks: int
    width: int


class Send(NamedTuple):
    """The core goes on once the transfer has begun, but ends its command only when all of it has left."""

    peer: int
    channel: Hashable
    source: Part
    wire: np.dtype[Any] | None = None
    noc: int | None = None
    """None takes the one with fewer hops."""
    tag: int = TAG_ANY
    buffers: int = 0
    """If not 0, the core waits while the peer has this many such messages unread."""
    to_stream: bool = False
    nbytes: int | None = None


class Multicast(NamedTuple):
    """One transfer that every core of a rectangle, but the sender, can `Receive`."""

    rect: Rect
    channel: Hashable
    source: Part
    wire: np.dtype[Any] | None = None
    noc: int | None = None
    """None takes the one with fewer hops to the farthest core."""
    nbytes: int | None = None


class Receive(NamedTuple):
    """Takes a channel's messages in order. A message matches if its own tag is the wanted one, or TAG_ANY."""

    peer: int
    channel: Hashable
    target: Part
    arithmetic: Arithmetic | None = None
    operand: Part = NOTHING
    wire: np.dtype[Any] | None = None
    tag: int = TAG_ANY
    purpose: str = ""
    """What the core waits for the peer to do, if that is not to send."""


class Access(NamedTuple):
    """Starts a read from, or a write to, the memory of a bank, another core or the host."""

    holder: int
    nbytes: int
    noc: int
    is_write: bool = False
    remote: tuple[str, Index] | None = None
    """None moves bytes that nobody looks at."""
    local: tuple[str, Index] | None = None
    cycles: int = 0
    """That the kernel takes over it, if more than starting a transfer takes."""


class AwaitAccesses(NamedTuple):
    but: int = 0
    """How many may still be under way."""
    cycles: int = 0
    """That the kernel takes to go on."""


class Pop(NamedTuple):
    """From the core's input stream."""

    target: Part


class Push(NamedTuple):
    """To the core's output stream."""

    source: Part


class Effect(NamedTuple):
    """What a handler did on one core."""

    cycles: int | None = 0
    """None if it never returns."""
    result: int = 0
    written: Mapping[str, Array] | None = None
    reports: bool = True
    fault: Diagnostic | None = None


class Call(NamedTuple):
    handler: Callable[[Mapping[str, Array]], Effect]
    """Is given the core's buffers, which it must not change. It must give the same effect when a run is replayed."""


Operation = (
    Scratch | Spend | Copy | SideBySide | Send | Multicast | Receive | Access | AwaitAccesses | Pop | Push | Call
)
