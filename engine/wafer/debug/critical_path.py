"""The chain of work and waiting that made the run as long as it was, found by walking back from its end.

At each point the walk asks what was being waited for: the task before, an operation's end, a wavelet, a receiver that
had no room, or the host. Its legs leave no gap, so they add up to the run.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.runs.profile import Bound, Leg
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import operation_name
from meshwright.engine.wafer.debug.resources import color_of
from meshwright.engine.wafer.debug.writes import WaveletOrigin
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import lowest_bit

_ORDER = [F.EVENT_PE, F.EVENT_CYCLE, F.EVENT_KIND, F.EVENT_VALUE, F.EVENT_PC]


@dataclass
class _Stall:
    start: int
    end: int
    origin: WaveletOrigin | None = None
    """Of the wavelet that ended it."""


@dataclass(eq=False)
class _Work:
    """A run of a task, or a DSD operation."""

    index: int
    pc: int
    start: int
    end: int
    is_task: bool
    origin: WaveletOrigin | None = None
    """Of the wavelet that started a task."""
    stalls: list[_Stall] = field(default_factory=list)
    blocking: list[_Work] = field(default_factory=list)


def critical_path(arena: Arena, events: NDArray[np.int64]) -> tuple[Leg, ...]:
    return _Walk(arena, events[events[:, F.EVENT_CYCLE] <= arena.cycle]).legs()


class _Walk:
    def __init__(self, arena: Arena, events: NDArray[np.int64]) -> None:
        self._arena, self._time = arena, arena.cycle
        self._events = events[np.argsort(events[:, F.EVENT_PE], kind="stable")][:, _ORDER]
        self._owners = self._events[:, 0].copy()
        ends = events[np.isin(events[:, F.EVENT_KIND], (F.TASK_ENDED, F.THREAD_ENDED, F.THREAD_STALLED))]
        self._ends = ends[np.argsort(ends[:, F.EVENT_CYCLE], kind="stable")][:, [F.EVENT_CYCLE, F.EVENT_PE]].T.copy()
        self._work_on = cache(self._read)
        self._legs: list[Leg] = []
        self._met: set[tuple[_Work, int]] = set()

    def legs(self) -> tuple[Leg, ...]:
        cores = self._arena.cores[self._arena.w[self._arena.cores + F.PC] != 0]
        running = (self._at(int(index), self._time) for index in self._arena.w[cores + F.INDEX])
        work = next((each for each in running if each and not each.blocking), None) or self._latest(Bound.LATENCY)
        while work and self._time > 0:
            work = self._through_task(work) if work.is_task else self._through_operation(work)
        self._add(Bound.HOST, 0, None)
        return tuple(reversed(self._legs))

    def _add(self, bound: Bound, start: int, work: _Work | None, name: str = "") -> None:
        """The leg from `start` to the time that the walk has come back to."""
        if (end := self._time) <= start:
            return
        self._time, arena = start, self._arena
        leg = Leg(start, end, bound, "the host", None, None)
        if work:
            name = name or (arena.function_at(work.pc).name if work.is_task else operation_name(arena, work.pc))
            leg = Leg(start, end, bound, name, arena.point_of(work.index), arena.span(work.pc))
        if self._legs and self._legs[-1][2:] == leg[2:]:
            leg = self._legs.pop()._replace(start=start)
        self._legs.append(leg)

    def _through_task(self, task: _Work) -> _Work | None:
        if place := bisect_left(task.blocking, self._time, key=lambda each: each.start):
            self._add(Bound.COMPUTE, task.blocking[place - 1].end, task)
            return task.blocking[place - 1]
        self._add(Bound.COMPUTE, task.start, task)
        before = self._before(task.index, task.start, task)
        if before and task.start - before.end <= 1 and (before.is_task or not task.origin):
            self._add(Bound.LATENCY, before.end, task, "dispatch")
            return before
        return self._to_sender(task.origin, task) if task.origin else self._latest(Bound.HOST)

    def _through_operation(self, operation: _Work) -> _Work | None:
        if not (place := bisect_left(operation.stalls, self._time, key=lambda each: each.start)):
            self._add(Bound.LINK, operation.start, operation)
            return self._task_at(operation.index, operation.start) or self._latest(Bound.HOST)
        stall = operation.stalls[place - 1]
        self._add(Bound.LINK, stall.end, operation)
        if stall.origin and stall.origin.cycle < self._time:
            return self._to_sender(stall.origin, operation)
        if (other := self._holding_up(operation)) and (other, self._time) not in self._met:
            self._met |= {(other, self._time), (operation, self._time)}
            return other
        self._add(Bound.LINK, stall.start, operation)
        return operation

    def _to_sender(self, origin: WaveletOrigin, receiver: _Work) -> _Work | None:
        """A wavelet's flight is latency as far as the distance explains it, and beyond that it queued for a link."""
        arena, costs = self._arena, self._arena.image.target.wafer.costs
        if origin.sender < 0:
            self._add(Bound.LATENCY, origin.cycle, receiver, "a wavelet from the host")
            return self._latest(Bound.HOST)
        (x, y), (to_x, to_y) = arena.point_of(origin.sender), arena.point_of(receiver.index)
        flight = (abs(x - to_x) + abs(y - to_y)) * costs.hop + 2 * costs.ramp + 1
        self._add(Bound.LINK, min(origin.cycle + flight, self._time), receiver, "a wavelet in a queue")
        self._add(Bound.LATENCY, origin.cycle, receiver, "a wavelet's flight")
        own = (each for each in reversed(self._work_on(origin.sender)[1]) if each.start <= origin.cycle)
        return next((each for each in own if origin.is_from(arena, each.pc)), None) or self._latest(Bound.HOST)

    def _holding_up(self, operation: _Work) -> _Work | None:
        """What the PE that it sends to was doing; or for one that waits for a FIFO, what its own PE was."""
        arena, w = self._arena, self._arena.state.w
        program, span = arena.code.locate(operation.pc)[0], arena.span(operation.pc)
        owns = arena.image.target.wafer.queues_own_colors
        sends = (use for use in program.fabric_uses if use.sends and use.span == span)
        color = next((color_of(program, use, owns) for use in sends), None)
        if color is None:
            return self._at(operation.index, self._time, operation)
        slot = w[arena.pe(*arena.point_of(operation.index)) + F.SLOT + color]
        for _ in range(arena.pes.size):
            if not slot:
                return None
            goes_on = w[slot + F.TX] & (F.RAMP - 1)
            is_receiver = w[slot + F.TX] & F.RAMP and not w[slot + F.RX] & F.RAMP
            if is_receiver or not goes_on:
                break
            slot = w[slot + F.NEXT + lowest_bit(w[slot + F.TX])]
        return self._at(w[w[slot + F.OWNER] + F.INDEX], self._time, operation) if slot else None

    def _task_at(self, index: int, cycle: int) -> _Work | None:
        tasks = self._work_on(index)[0]
        place = bisect_left(tasks, cycle + 1, key=lambda each: each.start)
        return tasks[place - 1] if place and tasks[place - 1].end >= cycle else None

    def _at(self, index: int, cycle: int, other_than: _Work | None = None) -> _Work | None:
        task = self._task_at(index, cycle - 1)
        if task and other_than not in task.blocking[-1:]:
            return task
        recent = self._started_before(self._work_on(index)[1], cycle)
        return next((each for each in recent if each.end >= cycle and each is not other_than), None)

    def _before(self, index: int, cycle: int, other_than: _Work | None = None) -> _Work | None:
        """The PE's work that ended last by a cycle. A task wins a tie, since it kept the core from starting another."""
        recent = (each for some in self._work_on(index) for each in self._started_before(some, cycle))
        ended = (each for each in recent if each.end <= cycle + 1 and each is not other_than)
        return max(ended, key=lambda each: (min(each.end, cycle), each.is_task), default=None)

    @staticmethod
    def _started_before(works: list[_Work], cycle: int) -> list[_Work]:
        place = bisect_left(works, cycle, key=lambda each: each.start)
        return works[max(place - 4 * F.QUEUES, 0) : place][::-1]

    def _latest(self, gap: Bound) -> _Work | None:
        """The last thing that any PE did before now."""
        cycles, owners = self._ends
        place = int(np.searchsorted(cycles, self._time, "right"))
        while place:
            place -= 1
            cycle, index = int(cycles[place]), int(owners[place])
            work = self._before(index, cycle) or self._at(index, cycle)
            if work and work.start < self._time and (work, self._time) not in self._met:
                self._met.add((work, self._time))
                if gap is Bound.LATENCY:
                    self._add(gap, cycle, work, "the last wavelets")
                else:
                    self._add(gap, cycle, None)
                return work
        return None

    def _read(self, index: int) -> tuple[list[_Work], list[_Work]]:
        """A PE's tasks and operations, each in the order of their starts. What is under way ends now."""
        first, last = np.searchsorted(self._owners, [index, index + 1])
        tasks: list[_Work] = []
        operations: list[_Work] = []
        live: dict[int, _Work] = {}
        now = self._arena.cycle
        for _, cycle, kind, value, pc in np.unique(self._events[first:last], axis=0).tolist():
            if kind == F.TASK_BEGAN:
                tasks.append(_Work(index, pc, cycle, now, True))
            elif kind == F.TASK_ENDED and tasks:
                tasks[-1].end = cycle
            elif kind == F.THREAD_BEGAN:
                live[value] = _Work(index, pc, cycle, now, False)
                operations.append(live[value])
                if value == F.MAIN_THREAD and tasks:
                    tasks[-1].blocking.append(live[value])
            elif kind == F.FED and not pc and tasks and tasks[-1].start == cycle:
                tasks[-1].origin = WaveletOrigin.of(value)
            elif kind == F.FED:
                for stall in (each.stalls[-1] for each in live.values() if each.pc == pc and each.stalls):
                    if stall.end == cycle:
                        stall.origin = WaveletOrigin.of(value)
            elif kind == F.THREAD_ENDED and value in live:
                live[value].end = cycle
            elif kind == F.THREAD_STALLED and value in live:
                live[value].stalls.append(_Stall(cycle, now))
            elif kind == F.THREAD_RESUMED and value in live and live[value].stalls:
                live[value].stalls[-1].end = cycle
        return tasks, operations
