"""What the loop logs: the lines that PEs print, and when traced PEs begin and end their tasks and operations."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Point
from meshwright.engine.image.bytecode import Kind, PrintStyle
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.values import number_of
from meshwright.engine.wafer.loop import fields as F

TRACE_BUDGET = 2_000_000
"""Events kept, at 40 bytes each. The oldest go first."""
_FOLLOWED_PES = 16
_KEPT_A_PE = 100_000


class Printed(NamedTuple):
    cycle: int
    pe: Point
    text: str


class SavedLines(NamedTuple):
    lines: list[Printed]
    """Shared with the log, which only adds to it."""
    length: int
    unfinished: dict[Point, Printed]


class EventLog:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._lines: list[Printed] = []
        self._unfinished: dict[Point, Printed] = {}
        self._batches: deque[NDArray[np.int64]] = deque()
        self._kept = 0
        self.has_dropped = False
        self._by_pe: dict[int, NDArray[np.int64]] = {}
        self.hits = np.zeros((0, F.EVENT_SIZE), np.int64)
        """Of the last cycle in which a breakpoint may have been met."""

    def collect(self) -> None:
        probe = self._arena.probe
        events = probe[F.LOG : F.LOG + probe[F.LOGGED] * F.EVENT_SIZE].reshape(-1, F.EVENT_SIZE)
        events = events[np.lexsort((events[:, F.EVENT_PE], _printed_at(events)))]  # Threads log in any order.
        printed, hit = events[:, F.EVENT_KIND] == F.PRINTED, events[:, F.EVENT_KIND] >= F.HIT_LINE
        self.hits = events[hit]
        for _, index, cycle, pc, value in events[printed].tolist():
            self._print(self._arena.point_of(index), cycle, self._text(pc, value))
        if len(batch := events[~printed & ~hit]):
            self._batches.append(batch)
            self._kept += len(batch)
            for index, known in self._by_pe.items():
                self._by_pe[index] = np.concatenate([known, batch[batch[:, F.EVENT_PE] == index]])[-_KEPT_A_PE:]
        while self._kept > TRACE_BUDGET:
            self._kept -= len(self._batches.popleft())
            self.has_dropped = True
        probe[F.LOGGED] = 0

    def lines(self) -> list[Printed]:
        return [*self._lines, *self._unfinished.values()]

    def traced(self) -> NDArray[np.int64]:
        """Rows of `EVENT_*` fields, PE by PE. What was replayed is there more than once."""
        events = np.concatenate([np.zeros((0, F.EVENT_SIZE), np.int64), *self._batches])
        return events[np.argsort(events[:, F.EVENT_PE], kind="stable")]

    def traced_on(self, index: int) -> NDArray[np.int64]:
        """One PE's rows. Those of the last few PEs asked for are kept up to date, as the screen asks again."""
        if index not in self._by_pe:
            if len(self._by_pe) == _FOLLOWED_PES:
                del self._by_pe[next(iter(self._by_pe))]
            own = (batch[batch[:, F.EVENT_PE] == index] for batch in self._batches)
            self._by_pe[index] = np.concatenate([self.hits[:0], *own])
        return self._by_pe[index]

    def save(self) -> SavedLines:
        return SavedLines(self._lines, len(self._lines), dict(self._unfinished))

    def restore(self, saved: SavedLines) -> None:
        self._lines, self._unfinished = saved.lines[: saved.length], dict(saved.unfinished)

    def _print(self, pe: Point, cycle: int, text: str) -> None:
        earlier = self._unfinished.pop(pe, None)
        *lines, rest = ((earlier.text if earlier else "") + text).split("\n")
        self._lines += [Printed(cycle, pe, line) for line in lines]
        if rest:
            self._unfinished[pe] = Printed(cycle, pe, rest)

    def _text(self, pc: int, value: int) -> str:
        program, _ = self._arena.code.locate(pc)
        code = self._arena.state.code
        kind, text = Kind(code[pc + F.KIND]), program.strings[code[pc + F.A]]
        bits = value % 2 ** (8 * kind.size)
        match PrintStyle(code[pc + F.C]):
            case PrintStyle.NO_VALUE:
                return text
            case PrintStyle.CHARACTER:
                return text + chr(bits & 0xFF)
            case PrintStyle.HEX:
                return f"{text}{bits:0{2 * kind.size}X}"
            case PrintStyle.BINARY:
                return f"{text}{bits:0{8 * kind.size}b}"
        return text + str(number_of(bits, kind))


def _printed_at(events: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(events[:, F.EVENT_KIND] == F.PRINTED, events[:, F.EVENT_CYCLE], 0)
