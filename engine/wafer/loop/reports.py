"""What the loop tells the outside: faults, warnings, breakpoint hits and logged events."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import add_shared, seldom
from meshwright.engine.wafer.loop.state import State


def record(s: State, at: int, code: int, pc: int, cycle: int, a: int, b: int) -> None:
    if s.w[at + F.PROBLEM_CODE] == 0:
        s.w[at + F.PROBLEM_CODE] = code
        s.w[at + F.PROBLEM_PC] = pc
        s.w[at + F.PROBLEM_CYCLE] = cycle
        s.w[at + F.PROBLEM_A] = max(-(2**31), min(a, 2**31 - 1))
        s.w[at + F.PROBLEM_B] = max(-(2**31), min(b, 2**31 - 1))


@seldom
def fault(s: State, pe: int, code: int, a: int, b: int) -> None:
    """Whoever ran the instruction fills in where and when; see `locate_fault`."""
    record(s, pe + F.FAULT, code, 0, -1, a, b)


def faulted(s: State, pe: int) -> bool:
    return s.w[pe + F.FAULT] != 0


def locate_fault(s: State, pe: int, pc: int, cycle: int) -> None:
    if s.w[pe + F.FAULT + F.PROBLEM_CYCLE] < 0:
        s.w[pe + F.FAULT + F.PROBLEM_PC] = pc
        s.w[pe + F.FAULT + F.PROBLEM_CYCLE] = cycle


def warn(s: State, pe: int, code: int, pc: int, cycle: int, a: int, b: int) -> None:
    notice(s, pe + F.WARNING, code, pc, cycle, a, b)


@seldom
def notice(s: State, at: int, code: int, pc: int, cycle: int, a: int, b: int) -> None:
    record(s, at, code, pc, cycle, a, b)
    if not s.w[F.WARNED]:
        s.w[F.WARNED] = 1


def origin_of(s: State, wavelet: int) -> int:
    instruction = s.w[wavelet + F.TAG] >> F.INSTRUCTION_SHIFT & (1 << F.ORIGIN_SENDER_SHIFT) - 1
    sender = (s.w[wavelet + F.SENDER] + 1) << F.ORIGIN_SENDER_SHIFT
    return s.w[wavelet + F.SENT] << F.ORIGIN_CYCLE_SHIFT | sender | instruction


def hit(s: State, pe: int, kind: int, pc: int, value: int) -> None:
    if s.probe[F.ARMED] & kind and s.watch[s.w[pe + F.INDEX]] & F.WATCH_BREAK:
        s.probe[F.HIT] = 1
        if s.probe[F.LOGGED] < s.probe[F.HIT_ROOM]:
            log(s, pe, kind, 0, pc, value)


def arrive(s: State, pe: int, pc: int) -> None:
    """The main thread has come to an instruction."""
    if s.probe[F.ARMED] and pc and s.code[pc + F.BREAKPOINT]:
        hit(s, pe, F.HIT_LINE, pc, s.w[pe + F.WINDOW])


@seldom
def hit_write(s: State, pe: int, start: int, end: int) -> None:
    """A run of writes by one PE is one hit."""
    last = F.LOG + (s.probe[F.LOGGED] - 1) * F.EVENT_SIZE
    if last >= F.LOG and s.probe[last] == F.HIT_WRITE and s.probe[last + F.EVENT_PE] == s.w[pe + F.INDEX]:
        earlier = s.probe[last + F.EVENT_VALUE]
        s.probe[last + F.EVENT_VALUE] = min(earlier >> 32, start) << 32 | max(earlier & 0xFFFFFFFF, end)
    else:
        hit(s, pe, F.HIT_WRITE, s.own[F.WRITER], start << 32 | end)


@seldom
def log(s: State, pe: int, kind: int, cycle: int, pc: int, value: int) -> None:
    at = F.LOG + add_shared(s.probe, F.LOGGED, 1) * F.EVENT_SIZE
    s.probe[at + F.EVENT_KIND] = kind
    s.probe[at + F.EVENT_PE] = s.w[pe + F.INDEX]
    s.probe[at + F.EVENT_CYCLE] = cycle
    s.probe[at + F.EVENT_PC] = pc
    s.probe[at + F.EVENT_VALUE] = value


def trace(s: State, pe: int, kind: int, cycle: int, pc: int, value: int) -> None:
    if s.watch[s.w[pe + F.INDEX]] & F.WATCH_TRACE:
        log(s, pe, kind, cycle, pc, value)


def count_busy(s: State, pe: int, cycle: int, cycles: int) -> None:
    """A cycle counts once, however many of the PE's threads work in it."""
    end = cycle + cycles
    s.w[pe + F.BUSY_CYCLES] += max(end - max(cycle, s.w[pe + F.COUNTED_TO]), 0)
    s.w[pe + F.COUNTED_TO] = max(end, s.w[pe + F.COUNTED_TO])


def tally_at(record: int) -> int:
    return record >> F.TALLY_SHIFT


def tally(s: State, record: int, count: int, cycle: int, amount: int) -> None:
    """Adds to the profile of an instruction or a function, unless the cycle is being replayed."""
    if cycle >= s.probe[F.PROFILE_FROM]:
        s.own[tally_at(record) + count] += amount
