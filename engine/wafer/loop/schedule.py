"""Who is visited in which cycle. A set of PEs is a two-level bitmap, so visits go in grid order."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.state import State


def set_at(s: State, number: int) -> int:
    """A set's first word says whether it holds anything; its summary and its bits follow."""
    return F.SETS + number * s.code[F.SET_SIZE]


def add(s: State, number: int, index: int) -> None:
    start = set_at(s, number)
    s.u32[start] = 1
    s.u32[start + 1 + (index >> 10)] |= 1 << ((index >> 5) & 31)
    s.u32[start + 1 + s.code[F.SUMMARY_SIZE] + (index >> 5)] |= 1 << (index & 31)


def wake_core(s: State, pe: int, cycle: int) -> None:
    """A core due more than a turn of the wheel ahead is visited early, and puts itself back."""
    bucket = cycle & (F.BUCKETS - 1)
    s.u32[F.WHEEL_USED] |= 1 << bucket
    add(s, bucket, s.w[pe + F.INDEX])


def wake_router(s: State, pe: int, sources: int, cycle: int) -> None:
    s.w[pe + F.AWAKE] |= sources
    add(s, F.BUCKETS + (cycle & 1), s.w[pe + F.INDEX])


def touch(s: State, pe: int) -> None:
    """Marks the pages of a PE's records as written."""
    page, last = pe >> F.PAGE_SHIFT, s.w[pe + F.END] >> F.PAGE_SHIFT
    s.dirty[page] = 1
    while page < last:
        page += 1
        s.dirty[page] = 1
