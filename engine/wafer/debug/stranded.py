"""A census of an idle wafer: the operations that still wait, and the wavelets that never arrived."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import need_of
from meshwright.engine.wafer.debug.causes import Operation
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import operand_at

_BATCH = 2048


class Waiting(NamedTuple):
    """The PEs that wait on one line for one thing."""

    example: Operation
    """The one that has waited longest, which is likely nearest to the cause."""
    pes: tuple[Point, ...]


class Stranded(NamedTuple):
    color: int
    wavelets: int
    pes: tuple[Point, ...]
    rings: list[int]
    jams: list[int]
    """Those of the rings that a router would empty."""


def waiting_operations(arena: Arena) -> list[Waiting]:
    w = arena.w
    cores = arena.cores[w[arena.cores + F.LIVE] != 0]
    groups: dict[tuple[Span | None, str], Waiting] = {}
    for row in range(int(w[cores + F.THREAD_ROWS].max(initial=0))):
        pes = cores[w[cores + F.LIVE] >> row & 1 == 1]
        threads = w[pes + F.THREADS] + row * F.THREAD_SIZE
        # PEs on one instruction wait for the same, unless they differ in which of their sources is empty.
        kinds = w[threads + F.THREAD_PC].astype(np.int64)
        for number in (1, 2):
            places = w[threads + operand_at(0, number) + F.PLACE]
            kinds = 2 * kinds + ((places > 0) & (w[places + F.COUNT] > 0))
        order = np.argsort(kinds, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(order) else ():
            longest = members[w[threads[members] + F.STALLED].argmin()]
            example = Operation(int(pes[longest]), int(threads[longest]))
            key = arena.span(int(w[example.thread + F.THREAD_PC])), str(need_of(arena, *example))
            known = groups.get(key, Waiting(example, ()))
            groups[key] = known._replace(pes=known.pes + arena.points(pes[members]))
    return list(groups.values())


def still_launched(arena: Arena) -> NDArray[np.int64]:
    """The PEs that take no memcpy command until they unblock."""
    return arena.cores[np.flatnonzero(arena.w[arena.cores + F.COMMANDS_BLOCKED])]


def has_leftovers(arena: Arena) -> bool:
    """Whether an operation waits, a launch has not ended, or a wavelet is stranded."""
    w, pes = arena.w, arena.pes[arena.pes > 0]
    for some in np.array_split(pes, len(pes) // _BATCH + 1):  # Their records stay in the cache meanwhile.
        cores = some[w[some + F.PROGRAM] != 0]
        rings = [w[cores + F.OUTPUT + number] for number in range(F.QUEUES + 1)]
        for _, _, slots in arena.slots_by_color(some):
            rings += slots, *(w[slots + end] for end in (F.HOST_INPUT, F.NEXT + F.RAMP_PORT, F.NEXT + F.HOST_PORT))
        is_held = any(w[each[each > 0] + F.COUNT].any() for each in rings)
        if is_held or (w[cores + F.LIVE] | w[cores + F.COMMANDS_BLOCKED]).any():
            return True
    return False


def stranded_wavelets(arena: Arena) -> list[Stranded]:
    w, cores = arena.w, arena.cores
    queues = w[cores[:, None] + F.OUTPUT + np.arange(F.QUEUES + 1)].ravel() if w[cores + F.FEED].any() else cores[:0]
    queues = queues[(queues > 0) & (w[queues + F.COUNT] > 0)].astype(np.int64)
    firsts = w[queues + F.ENTRIES] + w[queues + F.HEAD] * F.WAVELET_SIZE
    queue_colors = w[firsts + F.TAG] >> F.COLOR_SHIFT & F.COLOR_MASK
    slots = {color: found for color, _, found in arena.slots_by_color(arena.pes[arena.pes > 0])}
    stranded = []
    for color in sorted({*slots, *queue_colors.tolist()}):
        own = slots.get(color, queues[:0])
        jams = np.concatenate([queues[queue_colors == color], own, w[own + F.HOST_INPUT]])
        rings = np.concatenate([w[own + F.NEXT + F.RAMP_PORT], w[own + F.NEXT + F.HOST_PORT], jams])
        jams, rings = (each[(each > 0) & (w[each + F.COUNT] > 0)] for each in (jams, rings))
        if len(rings):
            pes = arena.points(np.unique(w[rings + F.OWNER]))
            stranded.append(Stranded(color, int(w[rings + F.COUNT].sum()), pes, rings.tolist(), jams.tolist()))
    return stranded
