"""What each PE wrote, and from what. It is found by running stretches of the past again, as they are needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Point
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.loop import fields as F

Replay = Callable[[int], int]
"""Runs up to a cycle from some earlier one, which it returns."""

_ROOM = 1 << 18


class Moment(NamedTuple):
    """Just before a write, or before all of a cycle."""

    pe: Point
    cycle: int
    turn: int = 0
    """The writes that the PE had made in that cycle."""


class Write(NamedTuple):
    at: Moment
    pc: int
    target: int
    size: int
    value: int
    sources: tuple[tuple[int, int], ...]
    """Each one's place and its bits."""


class WaveletOrigin(NamedTuple):
    """Who sent it and when, as `reports.origin_of` packs it."""

    cycle: int
    sender: int
    """A PE's index, or -1 for the host."""
    instruction: int
    """The low bits of its number."""

    @classmethod
    def of(cls, packed: int) -> WaveletOrigin:
        sender = packed % (1 << F.ORIGIN_CYCLE_SHIFT) >> F.ORIGIN_SENDER_SHIFT
        return cls(packed >> F.ORIGIN_CYCLE_SHIFT, sender - 1, packed % (1 << F.ORIGIN_SENDER_SHIFT))

    def is_from(self, arena: Arena, pc: int) -> bool:
        return arena.code.locate(pc)[1] % (1 << F.ORIGIN_SENDER_SHIFT) == self.instruction


@dataclass
class _Stretch:
    start: int
    end: int
    rows: NDArray[np.int64]
    covering: dict[int, NDArray[np.intp]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cycles = self.rows[:, F.WRITE_CYCLE].copy()

    def writing(self, place: int) -> NDArray[np.intp]:
        if place not in self.covering:
            offsets = place - self.rows[:, F.WRITE_TARGET]
            self.covering[place] = np.flatnonzero((offsets >= 0) & (offsets < self._sizes))
        return self.covering[place]

    @property
    def _sizes(self) -> NDArray[np.int64]:
        return np.where(self.rows[:, F.WRITE_TARGET] < F.AT_REGISTER, self.rows[:, F.WRITE_BYTES], 1)


class Writes:
    def __init__(self, arena: Arena, replay: Replay, end: int) -> None:
        """Nothing from cycle `end` on is asked for."""
        self._arena, self._replay, self._end = arena, replay, end
        self._stretches: dict[Point, list[_Stretch]] = {}

    def before(self, moment: Moment, place: int) -> Iterator[Write]:
        """The latest first."""
        end = min(moment.cycle + 1, self._end)
        while end > 0:
            stretch = self._stretch(moment.pe, end)
            rows, limit = stretch.writing(place), np.searchsorted(stretch.cycles, moment.cycle) + moment.turn
            for index in rows[: np.searchsorted(rows, limit)][::-1]:
                cycle, pc, target, size, value, *rest = stretch.rows[index].tolist()
                at = Moment(moment.pe, cycle, int(index - np.searchsorted(stretch.cycles, cycle)))
                sources = tuple((place, bits) for place, bits in zip(rest[:3], rest[3:], strict=True) if place)
                yield Write(at, pc, target, size, value, sources)
            end = stretch.start

    def last(self, moment: Moment, place: int) -> Write | None:
        return next(self.before(moment, place), None)

    def _stretch(self, pe: Point, end: int) -> _Stretch:
        known = self._stretches.setdefault(pe, [])
        if found := next((each for each in known if each.start < end <= each.end), None):
            return found
        with self._arena.keeping_writes(self._arena.pe(*pe), _ROOM) as ring:
            start, count = self._replay(end), int(self._arena.probe[F.FLOW_COUNT])
            rows = np.roll(ring, -count, axis=0) if count > _ROOM else ring[:count].copy()
        if count > _ROOM:  # the oldest cycle is there only in part
            start = min(int(rows[0, F.WRITE_CYCLE]) + 1, end - 1)
            rows = rows[rows[:, F.WRITE_CYCLE] >= start]
        known.append(_Stretch(start, end, rows))
        return known[-1]
