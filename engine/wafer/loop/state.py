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
    crew: Cells
    """64-bit: what the threads tell each other."""
    own: Cells
    """64-bit: each thread has one, for its scratch and its part of the profile."""


ARENA_VIEWS = {"w": "int32", "u8": "uint8", "u16": "uint16", "u32": "uint32", "q": "int64"}
ITEMS = dict.fromkeys(State._fields, "int64") | ARENA_VIEWS | {"io": "uint32", "dirty": "uint8", "watch": "uint8"}
