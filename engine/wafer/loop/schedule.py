"""Who is visited in which cycle.

The grid is cut into strips of consecutive PEs, each at least a row long, so a PE's neighbors are in its own strip or
the next. A strip has sets of its own, as two-level bitmaps, so that threads at work on other strips never touch them.
"""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import apart, divide_unsigned, inlined, lowest_bit, prefetch
from meshwright.engine.wafer.loop.state import State

NEVER = 2**31


def strip_at(s: State, number: int) -> int:
    return F.STRIPS + number * s.code[F.STRIP_SIZE]


def strip_of(s: State, pe: int) -> int:
    return strip_at(s, divide_unsigned(s.w[pe + F.BITS_AT] - F.STRIPS, s.code[F.STRIP_SIZE]))


def fetch_ahead(s: State, at: int) -> None:
    """A grid outgrows the cache. PEs are visited in order, and one a little ahead is likely to need the same word."""
    prefetch(s.w, at + s.own[F.AHEAD])


def routers_set(cycle: int) -> int:
    return cycle & (F.ROUTER_SETS - 1)


def cores_set(cycle: int) -> int:
    return F.ROUTER_SETS + (cycle & (F.BUCKETS - 1))


def add(s: State, pe: int, number: int) -> None:
    at = s.w[pe + F.BITS_AT] + number
    members = s.u32[at]
    s.u32[at] = members | 1 << (s.w[pe + F.INDEX] & 31)
    if not members:
        summarize(s, pe, number)


def summarize(s: State, pe: int, number: int) -> None:
    strip = strip_of(s, pe)
    s.u32[strip + F.SUMMARY + number] |= 1 << (divide_unsigned(s.w[pe + F.BITS_AT] - strip - F.BITS, F.SETS) & 31)
    if F.ROUTER_SETS <= number < F.SLEEPERS:
        s.u32[strip + F.WHEEL] |= 1 << (number - F.ROUTER_SETS)


def wake_core(s: State, pe: int, cycle: int) -> None:
    """A core due more than a turn of the wheel ahead is visited early, and puts itself back."""
    add(s, pe, cores_set(cycle))


def put_to_sleep(s: State, pe: int, cycle: int) -> None:
    """A strip's sleepers are visited together, at the start of the turn of the wheel in which the first is due."""
    alarm, turn = strip_of(s, pe) + F.ALARM, cycle & -F.BUCKETS
    s.w[alarm] = min(s.w[alarm], turn) if s.w[alarm] else turn
    add(s, pe, F.SLEEPERS)


@apart
def rouse(s: State, strip: int, now: int) -> None:
    u32, bucket = s.u32, cores_set(now)
    for word in range(s.code[F.STRIP_WORDS]):
        if u32[strip + F.SUMMARY + F.SLEEPERS] >> (word & 31) & 1:
            at = strip + F.BITS + word * F.SETS
            u32[at + bucket], u32[at + F.SLEEPERS] = u32[at + bucket] | u32[at + F.SLEEPERS], 0
    u32[strip + F.SUMMARY + bucket] |= u32[strip + F.SUMMARY + F.SLEEPERS]
    u32[strip + F.SUMMARY + F.SLEEPERS] = u32[strip + F.ALARM] = 0
    u32[strip + F.WHEEL] |= 1 << (bucket - F.ROUTER_SETS)


def wake_router(s: State, pe: int, sources: int, cycle: int) -> None:
    awake = s.w[pe + F.AWAKE + routers_set(cycle)]
    s.w[pe + F.AWAKE + routers_set(cycle)] = awake | sources
    if not awake:
        add(s, pe, routers_set(cycle))


def wake_slot(s: State, pe: int, color: int, ready: int, now: int) -> None:
    """For its first wavelet. If that is ready only much later, the slot is visited early and puts itself back."""
    wake_router(s, pe, 1 << color, min(max(ready, now + 1), now + F.ROUTER_SETS - 1))


def survey(s: State, start: int, end: int, now: int) -> tuple[int, int, int]:
    """Of these strips: the first that has a visit due, the one after the last, and the first visit's cycle."""
    first, last, due, alarm = end, start, 0, NEVER
    for number in range(start, end):
        strip = strip_at(s, number)
        cycles = s.u32[strip + F.WHEEL]
        for ahead in range(F.ROUTER_SETS):
            cycles |= (s.u32[strip + F.SUMMARY + routers_set(now + ahead)] != 0) << ((now + ahead) & (F.BUCKETS - 1))
        if cycles or s.w[strip + F.ALARM]:
            first, last, due = min(first, number), number + 1, due | cycles
            alarm = min(alarm, s.w[strip + F.ALARM]) if s.w[strip + F.ALARM] else alarm
    if not due:
        return first, last, alarm
    bucket = now & (F.BUCKETS - 1)
    return first, last, min(now + lowest_bit(due >> bucket if due >> bucket else due << F.BUCKETS - bucket), alarm)


@inlined
def touch(s: State, pe: int) -> None:
    """Marks the pages of a PE's records as written."""
    if s.probe[F.SAVES_PAGES]:
        mark_pages(s, pe, s.w[pe + F.END])
        if s.w[pe + F.PROGRAM]:
            mark_pages(s, annex(s, pe), annex(s, pe) + F.ANNEX_SIZE - 1)


def annex(s: State, pe: int) -> int:
    return s.w[pe + F.ANNEX]


def mark_pages(s: State, first_word: int, last_word: int) -> None:
    page = first_word >> F.PAGE_SHIFT
    while page <= last_word >> F.PAGE_SHIFT:
        if not s.dirty[page]:  # Threads share these bytes, and even writing the same value would slow them.
            s.dirty[page] = 1
        page += 1
