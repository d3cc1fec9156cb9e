"""Steps some strips through some cycles, in an order that keeps them in the processor's cache.

A cycle has two halves: the cores that are due run, and then the routers that are awake. A strip can take a half as
soon as its two neighbors have taken the one before. So a front sweeps down the strips, and each strip behind it is a
half further on.
"""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.core import step_core
from meshwright.engine.wafer.loop.fabric import step_router
from meshwright.engine.wafer.loop.primitives import apart, inlined, lowest_bit
from meshwright.engine.wafer.loop.schedule import cores_set, fetch_ahead, rouse, routers_set, strip_at
from meshwright.engine.wafer.loop.state import State

LEAST_TILE = 4
"""Strips between two tiles that are stepped at once. A router can wake a PE two strips away."""
Edge = tuple[int, int]
"""The strip that it is at in the first half, and how far it moves with each."""


def step_tile(s: State, top: Edge, bottom: Edge, start: int, cycles: int) -> tuple[int, int]:
    """Returns the work done, and the last cycle that had a visit."""
    s.own[F.WORK], active, halves = 0, -1, 2 * cycles
    for front in range(top[0], bottom[0] + (halves - 1) * (bottom[1] + 1)):
        is_inside = top[0] + 2 * halves <= front < bottom[0]
        for cycle in range(cycles):
            now, half = start + cycle, 2 * cycle
            if (is_inside or is_within(top, bottom, front - half, half)) and has_cores_due(s, front - half, now):
                visit_cores(s, front - half, now)
                active = max(active, now)
            number = front - half - 1
            if (is_inside or is_within(top, bottom, number, half + 1)) and has_routers_due(s, number, now):
                visit_routers(s, number, now)
                active = max(active, now)
    return s.own[F.WORK], active


def is_within(top: Edge, bottom: Edge, number: int, half: int) -> bool:
    return top[0] + half * top[1] <= number < bottom[0] + half * bottom[1]


def has_routers_due(s: State, number: int, now: int) -> bool:
    return s.u32[strip_at(s, number) + F.SUMMARY + routers_set(now)] != 0


def has_cores_due(s: State, number: int, now: int) -> bool:
    strip = strip_at(s, number)
    if s.w[strip + F.ALARM] == now > 0:
        rouse(s, strip, now)
    return s.u32[strip + F.WHEEL] >> (now & (F.BUCKETS - 1)) & 1 != 0


@apart
def visit_cores(s: State, number: int, now: int) -> None:
    s.u32[strip_at(s, number) + F.WHEEL] &= ~(1 << (now & (F.BUCKETS - 1)))
    visit(s, number, now, True)


@apart
def visit_routers(s: State, number: int, now: int) -> None:
    s.own[F.NOW] = now
    visit(s, number, now, False)


@inlined
def visit(s: State, number: int, now: int, cores: bool) -> None:
    """Empties a strip's set, stepping each PE in it. A core may put itself back."""
    u32, strip, which = s.u32, strip_at(s, number), cores_set(now) if cores else routers_set(now)
    words, bits, count = u32[strip + F.SUMMARY + which], strip + F.BITS + which, s.code[F.STRIP_WORDS]
    u32[strip + F.SUMMARY + which] = visited = 0
    while words:
        word = lowest_bit(words)
        words &= words - 1
        while word < count:
            members, pes = u32[bits + word * F.SETS], s.code[F.PES] + 32 * (number * count + word)
            u32[bits + word * F.SETS] = 0
            while members:
                pe = s.code[pes + lowest_bit(members)]
                s.own[F.AHEAD] = s.code[pes + lowest_bit(members) + F.FETCH_AHEAD] - pe
                fetch_ahead(s, pe)
                members &= members - 1
                visited += 1
                if cores:
                    step_core(s, pe, now)
                else:
                    step_router(s, pe, now)
            word += 32
    s.own[F.WORK] += 3 * visited
