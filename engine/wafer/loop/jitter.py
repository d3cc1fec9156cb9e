"""Seeded changes of timing. Each is a hash of the seed, the place and the cycle, so a replay draws the same."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import lowest_bit, seldom
from meshwright.engine.wafer.loop.state import State

_MASK = 0x7FFFFFFF


@seldom
def draw(s: State, place: int, cycle: int, count: int) -> int:
    """From 0 up to `count`."""
    mixed = (s.code[F.JITTER] * 0x2545F491 + (place & _MASK) * 0x1B873593 + (cycle & _MASK) * 0x3D4D51CB) & _MASK
    mixed = ((mixed ^ mixed >> 15) * 0x2C1B3C6D) & _MASK
    mixed = ((mixed ^ mixed >> 13) * 0x297A2D39) & _MASK
    return (mixed ^ mixed >> 16) % count


@seldom
def hop_delay(s: State, slot: int) -> int:
    """One color in eight is slow through a router, for the whole run."""
    return draw(s, slot, 1, 12) if draw(s, slot, 0, 8) == 0 else 0


@seldom
def task_delay(s: State, pe: int, now: int) -> int:
    """PEs do not start together, and now and then a task is late."""
    if s.w[pe + F.TASK] < 0 or s.w[pe + F.COMMAND_STATE] == F.COMMAND_WAITS:
        return draw(s, pe, now, 2) * draw(s, pe + 1, now, 400)
    return draw(s, pe + 1, now, 100) if draw(s, pe, now, 8) == 0 else 0


@seldom
def slow_thread(s: State, thread: int, now: int) -> None:
    """A microthread shares its core, so it may start late and move at a fraction of its speed."""
    if draw(s, thread, now, 2):
        s.w[thread + F.STARTS_AT] += draw(s, thread + 1, now, 48)
        s.w[thread + F.PAUSE] = draw(s, thread + 2, now, 8)


@seldom
def any_bit(s: State, mask: int, place: int, now: int) -> int:
    count, left = 0, mask
    while left:
        count, left = count + 1, left & (left - 1)
    for _ in range(draw(s, place + 2, now, count)):
        mask &= mask - 1
    return lowest_bit(mask)
