"""Turns logged events into slices of time: one track for a PE's tasks, and one for each of its microthreads."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.runs.views import Slice, SliceKind, Track
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import operation_name
from meshwright.engine.wafer.loop import fields as F

_BEGINS = {F.TASK_BEGAN: SliceKind.TASK, F.THREAD_BEGAN: SliceKind.OPERATION, F.THREAD_STALLED: SliceKind.STALL}
_ENDS = {F.TASK_ENDED: SliceKind.TASK, F.THREAD_ENDED: SliceKind.OPERATION, F.THREAD_RESUMED: SliceKind.STALL}


def tracks(arena: Arena, events: NDArray[np.int64], end: int) -> list[Track]:
    """Slices nest: a stall lies inside its operation, and a blocking operation inside its task."""
    lanes: dict[tuple[int, int], list[tuple[int, int, int]]] = {}
    # An end sorts before a beginning in the same cycle, since `*_ENDED` and `*_RESUMED` are the lower numbers.
    order = [F.EVENT_PE, F.EVENT_CYCLE, F.EVENT_KIND, F.EVENT_VALUE, F.EVENT_PC]
    events = events[events[:, F.EVENT_KIND] != F.FED]
    for index, cycle, kind, thread, pc in np.unique(events[:, order], axis=0).tolist():
        lanes.setdefault((index, thread), []).append((cycle, kind, pc))
    return [
        Track(arena.point_of(index), _label(thread), tuple(_slices(arena, lane, end)))
        for (index, thread), lane in sorted(lanes.items())
    ]


def _label(thread: int) -> str:
    if thread == F.MAIN_THREAD:
        return "tasks"
    return f"microthread {thread}" if thread < F.QUEUES else "FIFO thread"


def _slices(arena: Arena, lane: Iterable[tuple[int, int, int]], end: int) -> list[Slice]:
    slices: list[Slice] = []
    unfinished: dict[SliceKind, int] = {}
    for cycle, event, pc in lane:
        kind = _BEGINS.get(event) or _ENDS[event]
        for inner in [each for each in unfinished if each >= kind]:
            place = unfinished.pop(inner)
            slices[place] = slices[place]._replace(end=cycle)
        if event in _BEGINS:
            unfinished[kind] = len(slices)
            slices.append(Slice(cycle, max(end, cycle), _name(arena, kind, pc), kind, arena.span(pc)))
    return [each for each in slices if each.end > each.start]


def _name(arena: Arena, kind: SliceKind, pc: int) -> str:
    if kind is SliceKind.TASK:
        return arena.function_at(pc).name
    return operation_name(arena, pc) if kind is SliceKind.OPERATION else "stalled"
