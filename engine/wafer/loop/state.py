"""The arrays that the loop works on. `fields` says what is where in them."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class Cells(Protocol):
    """A memoryview when uncompiled, and a bare pointer when compiled."""

    def __getitem__(self, index: int, /) -> int: ...

    def __setitem__(self, index: int, value: int, /) -> None: ...


class State(NamedTuple):
    """The first five are views of one arena, which holds all that a checkpoint must save."""

    w: Cells
    """Signed 32-bit words. Every place in the arena is an index into these, and 0 stands for none."""
    u8: Cells
    u16: Cells
    u32: Cells
    q: Cells
    """Signed 64-bit words."""
    code: Cells
    """64-bit: the programs, and the facts that a run does not change."""
    io: Cells
    """32-bit: the data of the memcpy command under way."""
    dirty: Cells
    """A byte for each page of the arena, set when the page is written."""
    probe: Cells
    """64-bit: what the debugger asks for and is told, and the event log. It never changes the outcome."""
    watch: Cells
    """A byte of `WATCH_*` bits for each PE."""
