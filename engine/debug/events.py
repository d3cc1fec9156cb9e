"""What the loop logs: the lines that PEs print, and when traced PEs begin and end their tasks and operations."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Point
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.bytecode import Kind, PrintStyle
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.numbers import decode

TRACE_BUDGET = 2_000_000
"""Events kept, at 40 bytes each. The oldest go first."""


class Printed(NamedTuple):
    cycle: int
    pe: Point
    text: str


class EventLog:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._lines: list[Printed] = []
        self._unfinished: dict[Point, Printed] = {}
        self._batches: deque[NDArray[np.int64]] = deque()
        self._kept = 0
        self.dropped = 0

    def collect(self) -> None:
        probe = self._arena.probe
        events = probe[F.LOG : F.LOG + probe[F.LOGGED] * F.EVENT_SIZE].reshape(-1, F.EVENT_SIZE)
        printed = events[:, F.EVENT_KIND] == F.PRINTED
        for _, index, cycle, pc, value in events[printed].tolist():
            self._print(self._arena.point_of(index), cycle, self._text(pc, value))
        if not printed.all():
            self._batches.append(events[~printed])
            self._kept += len(self._batches[-1])
        while self._kept > TRACE_BUDGET:
            oldest = len(self._batches.popleft())
            self._kept, self.dropped = self._kept - oldest, self.dropped + oldest
        probe[F.LOGGED] = 0

    def lines(self) -> list[Printed]:
        return [*self._lines, *self._unfinished.values()]

    def traced(self) -> NDArray[np.int64]:
        """Rows of `EVENT_*` fields. What was replayed is there more than once."""
        return np.concatenate([np.zeros((0, F.EVENT_SIZE), np.int64), *self._batches])

    def save(self) -> object:
        return len(self._lines), dict(self._unfinished), self._lines

    def restore(self, saved: Any) -> None:
        count, unfinished, lines = saved
        self._lines, self._unfinished = lines[:count], dict(unfinished)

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
                return f"{text}{bits:0{2 * kind.size}x}"
            case PrintStyle.BINARY:
                return f"{text}{bits:0{8 * kind.size}b}"
        return text + (f"{decode(bits, kind):g}" if kind >= Kind.F16 else str(bits if kind is Kind.U64 else value))
