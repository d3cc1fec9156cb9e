"""The life of a DSD operation: starting it on the main thread or a microthread, stepping it, and ending it."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.targets.spec import MICROTHREADS
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.banks import memory_cycles
from meshwright.engine.wafer.loop.jitter import slow_thread
from meshwright.engine.wafer.loop.operands import (
    UNLIMITED,
    address_of,
    fifo_action,
    form_of,
    is_circular,
    operand_at,
    placed_word,
    step_bytes,
    word_of,
)
from meshwright.engine.wafer.loop.primitives import apart, inlined, lowest_bit
from meshwright.engine.wafer.loop.priorities import foremost, rank_of, settle_priority
from meshwright.engine.wafer.loop.races import check_bounds, find_rivals, guard, join
from meshwright.engine.wafer.loop.reports import (
    arrive,
    count_busy,
    fault,
    faulted,
    locate_fault,
    notice,
    origin_of,
    tally,
    trace,
    warn,
)
from meshwright.engine.wafer.loop.schedule import annex, fetch_ahead, wake_core
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tasks import activate, set_blocked
from meshwright.engine.wafer.loop.transfers import (
    CONTROL_STOPS,
    FIFO_STOPS,
    MOVED,
    WAITS,
    is_plain,
    move_at_once,
    move_elements,
    move_wavelet,
)

RETRY, BLOCKS = -1, -2
_CLASH_GRACE = 20
"""Cycles that an operation may wait for a busy microthread, for each that is live and so slows that one. Our timing
is not exact enough to call less a fault."""
_LONG, _BURST = 8, 128
"""Elements, and cycles. Bursts start together on all PEs, so that neighbors do not hold each other up."""


def start(s: State, pe: int, pc: int, now: int) -> int:
    """Starts the prepared operation. Returns the cycles it takes of the main thread, or RETRY or BLOCKS."""
    w = s.w
    thread = w[pe + F.THREADS]
    may_wait = fifo = False
    for number in range(3):
        word = word_of(s, operand_at(thread, number))
        form = form_of(word)
        may_wait |= form in (D.FABRIC_IN, D.FABRIC_OUT) or (
            form == D.FIFO and fifo_action(word, number == 0) == D.SUSPEND
        )
        fifo |= form == D.FIFO
        is_late = s.code[pc + F.IN_REGISTER] >> number & 1 or w[operand_at(thread, number) + F.SOURCE_DSR]
        is_again = number > 0 and word == word_of(s, operand_at(thread, 0))
        if is_late and not is_again and form == D.MEM1D and not is_circular(word):
            operand = operand_at(thread, number)
            check_bounds(s, pe, pc, number, placed_word(s, operand), w[operand + F.WIDTH], w[thread + F.LENGTH])
    if s.q[(thread + F.OPTIONS) >> 1] >> D.ASYNC & 1 and (may_wait or fifo):
        return start_microthread(s, pe, pc, now)
    if fifo:
        join(s, pe)
    if w[pe + F.GUARDED]:
        find_rivals(s, pe, thread)
    if may_wait and w[thread + F.LENGTH]:
        begin(s, pe, 0, now)
        return BLOCKS
    if not move_at_once(s, pe, thread):
        move_elements(s, pe, thread, now)
        s.own[F.WORK] += w[thread + F.DONE]
    words = word_of(s, operand_at(thread, 0)), word_of(s, operand_at(thread, 1)), word_of(s, operand_at(thread, 2))
    cycles = memory_cycles(s, pe, pc, words, w[thread + F.DONE], now)
    conclude(s, pe, thread, False)
    return cycles + w[thread + F.SETUP]


def start_microthread(s: State, pe: int, pc: int, now: int) -> int:
    w = s.w
    main = w[pe + F.THREADS]
    microthread, free, holder, live = w[main + F.MICROTHREAD], 0, 0, 0
    for row in range(w[pe + F.THREAD_ROWS] - 1, 0, -1):
        other = main + row * F.THREAD_SIZE
        live += w[pe + F.LIVE] >> row & 1
        if not w[pe + F.LIVE] >> row & 1:
            free = row
        elif w[other + F.MICROTHREAD] == microthread and (microthread >= 0 or w[other + F.THREAD_PC] == pc):
            holder = other
    if holder or free == 0:
        earlier = w[(holder if holder else main + F.THREAD_SIZE) + F.THREAD_PC]
        if w[pe + F.CLASH_SINCE] == 0:
            w[pe + F.CLASH_SINCE] = now + 1
            warn(s, pe, F.MICROTHREAD_REUSED, pc, now, microthread, earlier)
        if now - w[pe + F.CLASH_SINCE] > _CLASH_GRACE * live:
            fault(s, pe, F.MICROTHREAD_CLASH, microthread, earlier)
        return RETRY
    w[pe + F.CLASH_SINCE] = 0
    for field in range(F.THREAD_SIZE):
        w[main + free * F.THREAD_SIZE + field] = w[main + field]
    begin(s, pe, free, now)
    return max(w[main + F.SETUP], 1)


def begin(s: State, pe: int, row: int, now: int) -> None:
    w = s.w
    thread = w[pe + F.THREADS] + row * F.THREAD_SIZE
    if not (s.q[(thread + F.OPTIONS) >> 1] >> D.MICROTHREAD) & 0xFF:
        check_queues(s, pe, thread, now)
    w[thread + F.STARTS_AT] = now + max(w[thread + F.SETUP], 1)
    w[thread + F.BEGAN] = w[thread + F.STARTS_AT]
    if row:
        guard(s, pe, thread, row)
        settle_priority(s, pe, thread)
        if s.code[F.JITTER]:
            slow_thread(s, thread, now)
    s.q[(thread + F.OPTIONS) >> 1] |= is_plain(s, thread) << D.PLAIN
    w[pe + F.LIVE] |= 1 << row
    count_readers(s, thread, 1)
    trace(s, pe, F.THREAD_BEGAN, now, w[thread + F.THREAD_PC], track_of(s, thread, row))
    wake_core(s, pe, w[thread + F.STARTS_AT])


def track_of(s: State, thread: int, row: int) -> int:
    if row == 0:
        return F.MAIN_THREAD
    return s.w[thread + F.MICROTHREAD] if s.w[thread + F.MICROTHREAD] >= 0 else MICROTHREADS + row


def check_queues(s: State, pe: int, thread: int, now: int) -> None:
    """Warns if a live operation uses one of this one's queues."""
    rows = s.w[pe + F.LIVE]
    while rows:
        other = s.w[pe + F.THREADS] + lowest_bit(rows) * F.THREAD_SIZE
        rows &= rows - 1
        for pair in range(9):
            mine, theirs = word_of(s, operand_at(thread, pair // 3)), word_of(s, operand_at(other, pair % 3))
            form, queue = form_of(mine), (mine >> D.QUEUE) & 0xFF
            same = form == form_of(theirs) and queue == (theirs >> D.QUEUE) & 0xFF
            if same and form in (D.FABRIC_IN, D.FABRIC_OUT) and queue < F.QUEUES:
                number = queue + (F.QUEUES if form == D.FABRIC_OUT else 0)
                warn(s, pe, F.QUEUE_SHARED, s.w[thread + F.THREAD_PC], now, number, s.w[other + F.THREAD_PC])


def check_dsr(s: State, pe: int, dsr: int, pc: int, now: int) -> None:
    """Warns if a live operation works from a DSR that is being changed. Here it has its own copy."""
    rows = s.w[pe + F.LIVE]
    while rows:
        thread = s.w[pe + F.THREADS] + lowest_bit(rows) * F.THREAD_SIZE
        rows &= rows - 1
        for number in range(3):
            if s.w[operand_at(thread, number) + F.SOURCE_DSR] == dsr:
                which = (dsr - s.w[pe + F.DSRS]) // F.DSR_SIZE
                warn(s, pe, F.DSR_IN_USE, pc, now, which, s.w[thread + F.THREAD_PC])


def reads_fabric(s: State, thread: int) -> bool:
    return D.FABRIC_IN in (form_of(word_of(s, operand_at(thread, 1))), form_of(word_of(s, operand_at(thread, 2))))


def count_readers(s: State, thread: int, change: int) -> None:
    for number in (1, 2):
        operand = operand_at(thread, number)
        if form_of(word_of(s, operand)) == D.FABRIC_IN and s.w[operand + F.PLACE]:
            s.w[s.w[operand + F.PLACE] + F.READERS] += change


@inlined
def step_threads(s: State, pe: int, now: int) -> int:
    """A core moves one wavelet a cycle, for the highest rank that has one. Returns when to look again, or 0.

    Rather than take turns, the operations of a rank move together and then all sit out the cycles that they took. Long
    ones put that off to the end of a burst, since wavelets that follow each other closely are quicker to simulate.
    """
    w = s.w
    if now < w[pe + F.TURN_AT] and not faulted(s, pe):
        return w[pe + F.TURN_AT]
    rows, peers, cycles, left = w[pe + F.LIVE], 0, 0, 0
    is_main_busy = w[pe + F.PC] != 0 and not (rows & 1 or w[pe + F.CLASH_SINCE])
    while rows and not cycles and not faulted(s, pe):
        peers = foremost(s, pe, rows)
        rows ^= peers
        cycles, left = step_rows(s, pe, peers, now)
    if not cycles:
        return 0
    if is_main_busy and w[pe + F.RANKED] and rank_of(s, pe, lowest_bit(peers)) >= rank_of(s, pe, 0):
        w[pe + F.BUSY_UNTIL] = max(w[pe + F.BUSY_UNTIL], now) + cycles
    elif is_main_busy:  # They have only the cycles in which it stalls, about half.
        cycles *= 2
    w[pe + F.TAKEN_TO] = taken = max(w[pe + F.TAKEN_TO], now) + cycles
    bursts = left >= _LONG and taken <= now | _BURST - 1 and not w[pe + F.RANKED]
    w[pe + F.TURN_AT] = now + 1 if bursts else taken
    count_busy(s, pe, now, w[pe + F.TURN_AT] - now)
    return w[pe + F.TURN_AT]


@inlined
def step_rows(s: State, pe: int, rows: int, now: int) -> tuple[int, int]:
    """Each operation moves up to one wavelet. Returns how many did, and the fewest elements left to one of those."""
    w, moved, left = s.w, 0, UNLIMITED
    while rows:
        row = lowest_bit(rows)
        rows &= rows - 1
        thread = w[pe + F.THREADS] + row * F.THREAD_SIZE
        microthread, pc = w[thread + F.MICROTHREAD], w[thread + F.THREAD_PC]
        for offset in range(0, F.THREAD_SIZE, F.LINE):
            fetch_ahead(s, thread + offset)
        if w[thread + F.STARTS_AT] > now:
            wake_core(s, pe, w[thread + F.STARTS_AT])
            continue
        if w[pe + F.THREADS_BLOCKED] and microthread >= 0 and w[pe + F.THREADS_BLOCKED] >> microthread & 1:
            continue
        s.own[F.WRITER] = pc
        outcome = move_wavelet(s, pe, thread, now)
        if faulted(s, pe):
            locate_fault(s, pe, pc, now)
            break
        stalled = outcome == WAITS or (outcome == FIFO_STOPS and row > 0)
        if stalled != (w[thread + F.STALLED] > 0):
            note_stall(s, pe, row, stalled, now)
        if stalled:
            continue
        w[thread + F.STARTS_AT], moved = now + 1 + w[thread + F.PAUSE], moved + 1
        left = min(left, w[thread + F.LENGTH] - w[thread + F.DONE])
        tally(s, pc, F.SPENT, now, 1)
        if outcome != MOVED or w[thread + F.DONE] == w[thread + F.LENGTH]:
            end(s, pe, row, outcome == CONTROL_STOPS, now)
    return moved, left


@apart
def note_stall(s: State, pe: int, row: int, stalled: bool, now: int) -> None:
    w, thread = s.w, s.w[pe + F.THREADS] + row * F.THREAD_SIZE
    w[thread + F.STALLED], pc = now + 1 if stalled else 0, w[thread + F.THREAD_PC]
    trace(s, pe, F.THREAD_STALLED if stalled else F.THREAD_RESUMED, now, pc, track_of(s, thread, row))
    if not stalled and w[pe + F.LAST_WAVELET + F.READY] == now and reads_fabric(s, thread):
        trace(s, pe, F.FED, now, pc, origin_of(s, pe + F.LAST_WAVELET))


@apart
def end(s: State, pe: int, row: int, by_control: bool, now: int) -> None:
    w, thread = s.w, s.w[pe + F.THREADS] + row * F.THREAD_SIZE
    pc = w[thread + F.THREAD_PC]
    w[pe + F.LIVE] &= ~(1 << row)
    w[pe + F.GUARDED] &= w[pe + F.LIVE] | w[pe + F.UNJOINED]
    count_readers(s, thread, -1)
    conclude(s, pe, thread, by_control)
    trace(s, pe, F.THREAD_ENDED, now + 1, pc, track_of(s, thread, row))
    if row == 0:
        join(s, pe)
        if s.code[pc + F.RESULT] >= 0:
            s.q[w[pe + F.WINDOW] + s.code[pc + F.RESULT]] = completed(s, thread)
        w[pe + F.PC] = pc + F.INSTRUCTION_SIZE
        w[pe + F.BUSY_UNTIL] = now + 1
        arrive(s, pe, pc + F.INSTRUCTION_SIZE)


def completed(s: State, thread: int) -> int:
    """The value of the builtin: false if it stopped short, or found a single-step DSR spent."""
    options, length = s.q[(thread + F.OPTIONS) >> 1], s.w[thread + F.LENGTH]
    if length == 0 and options >> D.SINGLE_STEP & 1:
        return 0
    return 1 if s.w[thread + F.DONE] == length or options & (1 << D.ASYNC | 1 << D.TERMINATED) else 0


@apart
def conclude(s: State, pe: int, thread: int, by_control: bool) -> None:
    w = s.w
    options, done, length = s.q[(thread + F.OPTIONS) >> 1], w[thread + F.DONE], w[thread + F.LENGTH]
    for number in range(3):
        operand = operand_at(thread, number)
        dsr = w[operand + F.SOURCE_DSR]
        if dsr:
            loaded = s.q[(dsr + F.DSR_OPTIONS) >> 1]
            if loaded >> D.SINGLE_STEP & 1:
                w[dsr + F.SKIPPED] = (w[dsr + F.SKIPPED] + done) & 0x3FFFFFFF
            elif loaded >> D.SAVE_ADDRESS & 1 and is_circular(word_of(s, dsr)):
                wraparound = max((word_of(s, dsr) >> D.STRIDE) & 0xFFFF, 1)
                w[dsr + F.CIRCLE_HEAD] = (w[dsr + F.CIRCLE_HEAD] + done) % wraparound
            elif loaded >> D.SAVE_ADDRESS & 1 and done:
                s.u16[2 * (dsr + F.WORD)] = (word_of(s, dsr) + saved_advance(s, operand, done)) & 0xFFFF
        if form_of(word_of(s, operand)) == D.FIFO and done < length < UNLIMITED:
            at = w[operand + F.PLACE] + (F.WRITE_LENGTH if number == 0 else F.READ_LENGTH)
            w[at] = max(w[at] - done, 0)
    if by_control:
        task = (options >> D.ON_CONTROL_TASK) & 0xFF
        activates, unblocks = (0, task) if options >> D.ON_CONTROL_UNBLOCKS & 1 else (task, 0)
    else:
        activates, unblocks = (options >> D.ON_DONE_ACTIVATE) & 0xFF, (options >> D.ON_DONE_UNBLOCK) & 0xFF
    tally(s, w[thread + F.THREAD_PC], F.ELEMENTS, s.own[F.NOW], done)
    if 0 < activates <= F.NO_TASK and w[pe + F.ACTIVE] >> (activates - 1) & 1:
        notice(s, annex(s, pe) + F.LOST, F.LOST_ACTIVATION, w[thread + F.THREAD_PC], s.own[F.NOW], activates - 1, 0)
    if activates:
        activate(s, pe, activates - 1)
    if unblocks:
        set_blocked(s, pe, unblocks - 1, False)


def saved_advance(s: State, operand: int, done: int) -> int:
    """Bytes from an operand's start to where its outermost dimension would go next."""
    if form_of(word_of(s, operand)) != D.MEM4D:
        return address_of(s, operand, done) - address_of(s, operand, 0)
    shape, outermost = 2 * (operand + F.SHAPE), 3
    while outermost > 0 and s.u16[shape + outermost] == 1 and s.u16[shape + 4 + outermost] == 0:
        outermost -= 1
    last = address_of(s, operand, done - 1) - address_of(s, operand, 0)
    return last + s.u16[shape + 4 + outermost] * step_bytes(s, operand)
