"""Memory that was declared with no value, and that nothing has written since: a bit for each 16-bit word."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import lowest_bit, seldom
from meshwright.engine.wafer.loop.reports import notice
from meshwright.engine.wafer.loop.schedule import annex
from meshwright.engine.wafer.loop.state import State


def bits_of(group: int, address: int, size: int) -> int:
    """Those of a group of 32 words that the bytes lie in."""
    first, last = max((address >> 1) - 32 * group, 0), min(((address + size - 1) >> 1) - 32 * group, 31)
    return (2 << last) - (1 << first)


@seldom
def mark(s: State, pe: int, address: int, size: int, is_unwritten: bool) -> None:
    for group in range(address >> 6, ((address + size - 1) >> 6) + 1):
        at, bits = s.w[pe + F.UNWRITTEN] + group, bits_of(group, address, size)
        s.u32[at] = s.u32[at] | bits if is_unwritten else s.u32[at] & ~bits


@seldom
def first_unwritten(s: State, pe: int, address: int, size: int) -> int:
    """Its address, or 0."""
    for group in range(address >> 6, ((address + size - 1) >> 6) + 1):
        bits = s.u32[s.w[pe + F.UNWRITTEN] + group] & bits_of(group, address, size)
        if bits:
            return 64 * group + 2 * lowest_bit(bits)
    return 0


@seldom
def check_read(s: State, pe: int, address: int, size: int) -> None:
    """A PE is warned of once, and then no longer checked."""
    found = first_unwritten(s, pe, address, size)
    if found:
        notice(s, annex(s, pe) + F.BLANK_READ, F.READS_UNWRITTEN, s.own[F.WRITER], s.own[F.NOW], found, 0)
        s.w[pe + F.UNWRITTEN] = 0
