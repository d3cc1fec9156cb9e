"""Memory that a microthread works on while something else on its PE does too.

An async operation guards its memory while it is live. It also does so after its end, until the task that started it
ends or waits for the fabric: up to then, nothing has told the task that it is over.
"""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import (
    UNLIMITED,
    Span,
    address_of,
    byte_stride,
    form_of,
    is_circular,
    operand_at,
    span_of,
    start_of,
    stride_of,
    word_of,
)
from meshwright.engine.wafer.loop.primitives import apart, inlined, lowest_bit, seldom
from meshwright.engine.wafer.loop.reports import notice, tally_at
from meshwright.engine.wafer.loop.rings import first
from meshwright.engine.wafer.loop.schedule import annex
from meshwright.engine.wafer.loop.state import State

_MOST_WALKED = 4096
"""Elements of a mem4d operand. The place of each has to be worked out, so a longer one is not checked."""


def measure(s: State, operand: int, length: int) -> None:
    """Finds the bytes between an operand's lowest and highest element. A circular buffer has its own flow control."""
    word = word_of(s, operand)
    form, low, high = form_of(word), 0, 0
    if form == D.MEM4D and 0 < length <= _MOST_WALKED:
        low = high = address_of(s, operand, 0)
        for element in range(1, length):
            address = address_of(s, operand, element)
            low, high = min(low, address), max(high, address)
    elif form in (D.MEM1D, D.POINTER) and not is_circular(word) and 0 < length < UNLIMITED:
        start = start_of(s, operand)
        end = start + (length - 1) * stride_of(s, operand)
        low, high = min(start, end), max(start, end)
    s.w[operand + F.LOW] = max(low, 0)
    s.w[operand + F.HIGH] = min(high + s.w[operand + F.WIDTH], 1 << 16) if high else 0


def meets(s: State, operand: int, low: int, high: int) -> bool:
    return low < s.w[operand + F.HIGH] and s.w[operand + F.LOW] < high


@seldom
def last_touching(s: State, operand: int, length: int, address: int, size: int) -> int:
    """The last element that lies in these bytes, or -1. They meet the operand's span."""
    width = s.w[operand + F.WIDTH]
    if form_of(word_of(s, operand)) == D.MEM4D:
        for element in range(length - 1, -1, -1):
            if address - width < address_of(s, operand, element) < address + size:
                return element
        return -1
    start, stride = start_of(s, operand), stride_of(s, operand)
    if stride == 0:
        return length - 1
    reach = address + size - 1 - start if stride > 0 else start + width - 1 - address
    element = min(reach // abs(stride), length - 1)
    return element if address - width < start + element * stride < address + size else -1


def guard(s: State, pe: int, thread: int, row: int) -> None:
    w, rows = s.w, s.w[pe + F.GUARDED] | s.w[pe + F.LIVE]
    gone = 1 << row
    while rows:
        other = w[pe + F.THREADS] + lowest_bit(rows) * F.THREAD_SIZE
        w[other + F.RIVALS] &= ~(1 << row)
        if w[other + F.MICROTHREAD] == w[thread + F.MICROTHREAD] >= 0:  # which the program takes to be over
            gone |= rows & -rows & ~w[pe + F.LIVE]
        rows &= rows - 1
    w[pe + F.GUARDED] &= ~gone
    w[pe + F.UNJOINED] &= ~gone
    find_rivals(s, pe, thread)
    widen_hulls(s, pe, thread, row)
    w[pe + F.GUARDED] |= 1 << row
    w[pe + F.UNJOINED] |= 1 << row


def widen_hulls(s: State, pe: int, thread: int, row: int) -> None:
    """They spare most of the main thread's accesses a look at each row."""
    w = s.w
    if not w[pe + F.GUARDED]:
        w[pe + F.GUARDED_WRITES] = w[pe + F.GUARDED_READS] = 1 << 16
        w[pe + F.GUARDED_WRITES + 1] = w[pe + F.GUARDED_READS + 1] = 0
    w[pe + F.UNMEASURED] &= ~(1 << row)
    for number in range(3):
        operand, hull = operand_at(thread, number), pe + (F.GUARDED_READS if number else F.GUARDED_WRITES)
        word = word_of(s, operand)
        if w[operand + F.HIGH]:
            w[hull], w[hull + 1] = min(w[hull], w[operand + F.LOW]), max(w[hull + 1], w[operand + F.HIGH])
        elif form_of(word) in (D.POINTER, D.MEM1D, D.MEM4D, D.FIFO) or (
            form_of(word) == D.FABRIC_OUT and word >> D.ZERO_FIRST & 3
        ):
            w[pe + F.UNMEASURED] |= 1 << row


@inlined
def is_clear(s: State, pe: int, span: Span, writes: bool) -> bool:
    """Whether the main thread can touch these bytes at any time, for all that the guarded rows do."""
    w, (low, high) = s.w, span
    if w[pe + F.UNMEASURED] & w[pe + F.LIVE]:
        return False
    meets_writes = low < w[pe + F.GUARDED_WRITES + 1] and w[pe + F.GUARDED_WRITES] < high
    meets_reads = writes and low < w[pe + F.GUARDED_READS + 1] and w[pe + F.GUARDED_READS] < high
    return not ((meets_writes or meets_reads) and meets_a_row(s, pe, low, high, writes))


@apart
def meets_a_row(s: State, pe: int, low: int, high: int, writes: bool) -> bool:
    rows = s.w[pe + F.GUARDED]
    while rows:
        other = s.w[pe + F.THREADS] + lowest_bit(rows) * F.THREAD_SIZE
        rows &= rows - 1
        for number in range(3 if writes else 1):
            if meets(s, operand_at(other, number), low, high):
                return True
    return False


def join(s: State, pe: int) -> None:
    """The main thread may from here on know what its operations have done."""
    s.w[pe + F.UNJOINED] = 0
    s.w[pe + F.GUARDED] &= s.w[pe + F.LIVE]


def find_rivals(s: State, pe: int, thread: int) -> None:
    """The guarded operations whose memory may meet this one's, where one of the two writes."""
    w = s.w
    rows, rivals = w[pe + F.GUARDED], 0
    for number in range(3):
        measure(s, operand_at(thread, number), w[thread + F.LENGTH])
    while rows:
        other = w[pe + F.THREADS] + lowest_bit(rows) * F.THREAD_SIZE
        for number in range(3):
            low, high = w[operand_at(other, number) + F.LOW], w[operand_at(other, number) + F.HIGH]
            if high and (
                meets(s, operand_at(thread, 0), low, high)
                or (number == 0 and meets(s, operand_at(thread, 1), low, high))
                or (number == 0 and meets(s, operand_at(thread, 2), low, high))
            ):
                rivals |= rows & -rows
        rows &= rows - 1
    w[thread + F.RIVALS] = rivals
    w[thread + F.BLIND_TO] = rivals & w[pe + F.UNJOINED]


@seldom
def check_element(s: State, pe: int, thread: int, now: int) -> None:
    """Of an operation that has rivals, as it is about to move an element."""
    w, sent = s.w, -1
    for number in (1, 2):
        operand = operand_at(thread, number)
        if form_of(word_of(s, operand)) == D.FABRIC_IN:
            sent = max(sent, w[first(s, w[operand + F.PLACE]) + F.SENT])
        elif form_of(word_of(s, operand)) == D.FIFO:
            sent = F.LAST_CYCLE
    for number in range(3):
        operand = operand_at(thread, number)
        if w[operand + F.HIGH]:
            address = address_of(s, operand, w[thread + F.DONE])
            rows = w[thread + F.RIVALS] & w[pe + F.GUARDED], w[thread + F.BLIND_TO]
            check(s, pe, rows, (address, w[operand + F.WIDTH]), number == 0, sent, w[thread + F.THREAD_PC], now)


def check_access(s: State, pe: int, address: int, size: int, writes: bool, pc: int, now: int) -> None:
    """Of the main thread."""
    check(s, pe, (s.w[pe + F.GUARDED], s.w[pe + F.UNJOINED]), (address, size), writes, -1, pc, now)


def check(
    s: State, pe: int, rows: tuple[int, int], place: tuple[int, int], writes: bool, sent: int, pc: int, now: int
) -> None:
    """`rows` are the operations to look at, and those of them whose progress the toucher cannot know.

    `sent` is when the wavelet that it waited for was sent. One sent before an element could have left this PE is no
    answer to that element, so it might as well have come sooner.
    """
    w, (left, blind_to), (address, size) = s.w, rows, place
    while left and not w[annex(s, pe) + F.RACE]:
        row = lowest_bit(left)
        left &= left - 1
        other = w[pe + F.THREADS] + row * F.THREAD_SIZE
        microthread = w[other + F.MICROTHREAD]
        if microthread >= 0 and w[pe + F.THREADS_BLOCKED] >> microthread & 1:
            continue
        for number in range(3 if writes else 1):
            if not meets(s, operand_at(other, number), address, address + size):
                continue
            element = last_touching(s, operand_at(other, number), w[other + F.LENGTH], address, size)
            is_due = element >= w[other + F.DONE] and w[pe + F.LIVE] >> row & 1 != 0
            is_blind = 0 <= element < w[other + F.DONE] and blind_to >> row & 1 != 0
            if is_due or (is_blind and sent <= w[other + F.BEGAN] + element + s.code[F.RAMP_COST]):
                how = (F.RACE_WRITES if writes else 0) | (0 if number else F.RACE_WRITTEN)
                how |= F.RACE_DUE if is_due else 0
                notice(s, annex(s, pe) + F.RACE, F.MEMORY_RACE, pc, now, address | how, w[other + F.THREAD_PC])


@inlined
def check_bounds(s: State, pe: int, pc: int, number: int, word: int, width: int, length: int) -> None:
    """Warns of an instruction's evenly spaced operand that starts in a global and does not end there."""
    known, (low, high) = s.own[tally_at(pc) + F.LAST_GLOBAL + number], span_of(word, width, length)
    if not (known >> 32 <= low and high <= known & 0xFFFFFFFF) and 1 < length < UNLIMITED:
        start = word & 0xFFFF
        s.own[tally_at(pc) + F.LAST_GLOBAL + number] = found = global_before(s, pe, start)
        begin, end, last = found >> 32, found & 0xFFFFFFFF, start + (length - 1) * byte_stride(word, width)
        if begin <= start < end and not begin <= last <= end - width:
            notice(s, annex(s, pe) + F.OVERRUN, F.LEAVES_ARRAY, pc, s.own[F.NOW], start | number << 16, last)


@apart
def global_before(s: State, pe: int, address: int) -> int:
    """The last that does not start after it, as in SYMBOLS."""
    program = s.w[pe + F.PROGRAM]
    table, low, high = s.code[program + F.SYMBOLS], 0, s.code[program + F.SYMBOL_COUNT]
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if s.code[table + middle] >> 32 <= address else (low, middle)
    return s.code[table + low] if high else 0
