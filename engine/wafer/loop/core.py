"""One cycle of one core, and the bytecode interpreter.

An instruction takes effect as it is issued, and its cost keeps the core busy afterwards. While nothing else can
see what a core does, it runs ahead of the clock: up to the next instruction that concerns the outside or, while it has
a microthread, that could meet that.
"""

from __future__ import annotations

from meshwright.engine.image import registers as R
from meshwright.engine.image.bytecode import CALL_LINKS, Op
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop import flow, races, threads, unwritten
from meshwright.engine.wafer.loop.configuration import check_flushes, get_config, next_random, set_config
from meshwright.engine.wafer.loop.decoding import prepare, uses_queue
from meshwright.engine.wafer.loop.memory import copy, load, store
from meshwright.engine.wafer.loop.numbers import (
    F16,
    arithmetic,
    compare,
    convert,
    math_function,
    offset,
    size_of,
    with_field,
    wrap,
)
from meshwright.engine.wafer.loop.operands import argument, describe, dsr_of, fifo_of, point_dsr, result_of
from meshwright.engine.wafer.loop.primitives import apart, inlined
from meshwright.engine.wafer.loop.reports import (
    arrive,
    count_busy,
    fault,
    faulted,
    locate_fault,
    log,
    tally,
    trace,
    warn,
)
from meshwright.engine.wafer.loop.schedule import fetch_ahead, put_to_sleep, touch, wake_core
from meshwright.engine.wafer.loop.sprint import sprint
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tasks import activate, dispatch, set_blocked, stream

_MAPPED_REGISTERS = 2 * R.ROUTE


@inlined
def step_core(s: State, pe: int, now: int) -> None:
    w = s.w
    touch(s, pe)
    fetch_ahead(s, pe + F.PC)
    fetch_ahead(s, pe + F.PC + F.LINE)
    s.own[F.NOW] = now
    turn = threads.step_threads(s, pe, now) if w[pe + F.LIVE] else 0
    if w[pe + F.COMMAND_STATE] == F.COMMAND_STREAMS:
        stream(s, pe, now)
    if w[pe + F.BUSY_UNTIL] <= now and not faulted(s, pe):
        if w[pe + F.PC] == 0:
            if w[pe + F.FLUSH_WANTED]:
                check_flushes(s, pe)
            dispatch(s, pe, now)
        elif not w[pe + F.LIVE] & 1:
            interpret(s, pe, now, min(now + s.probe[F.LOOKAHEAD], s.probe[F.UNTIL]))
    if faulted(s, pe):
        locate_fault(s, pe, w[pe + F.PC], now)
        if w[pe + F.FAULT + F.PROBLEM_CYCLE] <= now:
            w[F.FAULT_MET] = 1
    due = w[pe + F.BUSY_UNTIL]
    if turn and not now < due < turn:
        due = turn
    if due > now + 2 * F.BUCKETS:
        put_to_sleep(s, pe, due)
    elif due > now:
        wake_core(s, pe, due)


@apart
def interpret(s: State, pe: int, now: int, horizon: int) -> None:
    w = s.w
    pc, cycle, retried = w[pe + F.PC], now, 0
    if w[pe + F.COMMAND_STATE] == F.COMMAND_STREAMS:
        horizon = now + 1
    while pc and cycle < horizon:
        if w[pe + F.RANKED] and w[pe + F.LIVE]:  # A microthread may take any of its cycles.
            horizon = now + 1
        if not s.probe[F.ARMED] and s.probe[F.FLOW_PE] != pe:
            pc, cycle = sprint(s, pe, pc, cycle, horizon)
        if cycle >= horizon or (cycle > now and must_wait(s, pe, pc)):
            break
        following, cost = execute(s, pe, pc, cycle)
        if cost < 0:
            retried = 1 if cost == threads.RETRY else 0
            break
        pc, cycle = following, cycle + cost
    s.own[F.WORK] += (cycle - now) >> 1
    w[pe + F.PC] = pc
    w[pe + F.BUSY_UNTIL] = cycle + retried
    count_busy(s, pe, now, cycle - now)


@apart
def must_wait(s: State, pe: int, pc: int) -> bool:
    """Whether an instruction that a core has come to ahead of the clock has to be run at its own cycle."""
    op, window = s.code[pc + F.OP], s.w[pe + F.WINDOW]
    a, b, c = argument(s, pc, window, 0), argument(s, pc, window, 1), argument(s, pc, window, 2)
    if s.w[pe + F.LIVE]:
        is_inner_return = op == Op.RETURN and window != s.w[pe + F.REGISTERS] >> 1
        is_arithmetic = op <= Op.MATH and (b != 0 or op not in (Op.DIVIDE, Op.REMAINDER))
        return not (is_inner_return or is_arithmetic or op in (Op.CALL, Op.RANDOM, Op.OFFSET, Op.FIELD))
    if op == Op.VECTOR:
        return uses_queue(s, pe, a) or uses_queue(s, pe, b) or uses_queue(s, pe, c)
    if op in (Op.LOAD, Op.STORE):
        return (a + b) & 0xFFFF >= _MAPPED_REGISTERS
    return Op.GET_CONFIG <= op <= Op.FORGET and op not in (Op.RANDOM, Op.FORGET)


@apart
def execute(s: State, pe: int, pc: int, cycle: int) -> tuple[int, int]:
    """Returns the next instruction, and the cost of this one or else RETRY or BLOCKS."""
    w, code = s.w, s.code
    op, kind, window, cost = code[pc + F.OP], code[pc + F.KIND], w[pe + F.WINDOW], code[pc + F.COST]
    a, b = argument(s, pc, window, 0), argument(s, pc, window, 1)
    result, value, following = result_of(s, pc, window), 0, pc + F.INSTRUCTION_SIZE
    s.own[F.WRITER], s.own[F.NOW] = pc, cycle
    if op == Op.MOVE:
        value = wrap(a, kind)
    elif op <= Op.SHIFT_RIGHT:
        if b == 0 and (op == Op.REMAINDER or (op == Op.DIVIDE and kind < F16)):
            fault(s, pe, F.DIVIDE_BY_ZERO, 0, 0)
        else:
            value = arithmetic(op, kind, a, b)
    elif op <= Op.LESS_EQUAL:
        value = compare(op, kind, a, b)
    elif Op.JUMP <= op <= Op.JUMP_UNLESS:
        if op == Op.JUMP or (b != 0) == (op == Op.JUMP_IF):
            following, cost = a, code[pc + F.TAKEN_COST]
    elif op == Op.CALL:
        following, result = call(s, pe, pc, a, b), -1
    elif op == Op.RETURN:
        caller = leave(s, pe, pc, cycle)
        value, cost = a, code[caller + F.TAKEN_COST] if caller else code[F.RETURN_COST]
        following, result = (caller + F.INSTRUCTION_SIZE, result_of(s, caller, w[pe + F.WINDOW])) if caller else (0, -1)
    elif op == Op.VECTOR:
        if flow.is_observed(s, pe):
            flow.observe_start(s, pe, pc, window)
        words = a, b, argument(s, pc, window, 2)
        prepare(s, pe, pc, words, argument(s, pc, window, 3), argument(s, pc, window, 4))
        cost = 0 if faulted(s, pe) else threads.start(s, pe, pc, cycle)
        value = threads.completed(s, w[pe + F.THREADS])
    elif op in (Op.LOAD, Op.STORE):
        value = access(s, pe, pc, (a + b) & 0xFFFF, cycle)
    else:
        value = other(s, pe, pc, window, cycle)
    if faulted(s, pe):
        locate_fault(s, pe, pc, cycle)
        return pc, threads.BLOCKS
    if cost < 0:
        return pc, cost
    if flow.is_observed(s, pe):
        flow.observe_instruction(s, pe, pc, window, result, value)
    if result >= 0:
        s.q[result] = value
    tally(s, pc, F.SPENT, cycle, cost)
    arrive(s, pe, following)
    s.own[F.WORK] += 2
    return following, cost


def access(s: State, pe: int, pc: int, address: int, cycle: int) -> int:
    """A load or a store that may fault, race, or reach a register."""
    kind, is_store = s.code[pc + F.KIND], s.code[pc + F.OP] == Op.STORE
    value = argument(s, pc, s.w[pe + F.WINDOW], 2)
    if address >= _MAPPED_REGISTERS:
        if is_store:
            set_config(s, pe, address >> 1, value, cycle)
            return 0
        races.join(s, pe)
        return wrap(get_config(s, pe, address >> 1, cycle), kind)
    races.check_access(s, pe, address, size_of(kind), is_store, pc, cycle)
    if is_store:
        store(s, pe, address, size_of(kind), value)
        return 0
    return wrap(load(s, pe, address, size_of(kind)), kind)


def other(s: State, pe: int, pc: int, window: int, cycle: int) -> int:
    """The instructions that neither jump nor come often."""
    op, kind = s.code[pc + F.OP], s.code[pc + F.KIND]
    a, b, c = argument(s, pc, window, 0), argument(s, pc, window, 1), argument(s, pc, window, 2)
    if op == Op.CONVERT:
        return convert(a, b, kind)
    if op == Op.OFFSET:
        return offset(a, b, c)
    if op == Op.FIELD:
        return with_field(a, b, c, argument(s, pc, window, 3))
    if op == Op.FRAME:
        return s.w[pe + F.FRAME] + a
    if op == Op.MATH:
        return math_function(c, kind, a, b)
    if op == Op.GET_CONFIG:
        races.join(s, pe)
        return get_config(s, pe, a, cycle)
    if op == Op.RANDOM:
        return next_random(s, pe)
    if op == Op.COPY:
        races.check_access(s, pe, b, c, False, pc, cycle)
        races.check_access(s, pe, a, c, True, pc, cycle)
        copy(s, pe, a, b, c)
    elif op == Op.BOUND:
        if not 0 <= a < b and c:
            fault(s, pe, F.INDEX_WRITE, a, b)
        elif not 0 <= a < b:
            warn(s, pe, F.INDEX_READ, pc, cycle, a, b)
    elif op == Op.FORGET:
        if s.w[pe + F.UNWRITTEN]:
            unwritten.mark(s, pe, s.w[pe + F.FRAME] + a, b, True)
    elif op == Op.ASSERT:
        if a == 0:
            fault(s, pe, F.ASSERTION, b, 0)
    elif op == Op.ACTIVATE:
        activate(s, pe, a)
    elif op in (Op.BLOCK, Op.UNBLOCK):
        set_blocked(s, pe, a, op == Op.BLOCK)
    elif op == Op.LOAD_DSR:
        dsr = dsr_of(s, pe, a)
        threads.check_dsr(s, pe, dsr, pc, cycle)
        describe(s, pe, dsr, b)
        s.q[(dsr + F.DSR_OPTIONS) >> 1] = c
    elif op == Op.DSR_ADDRESS:
        threads.check_dsr(s, pe, dsr_of(s, pe, a), pc, cycle)
        point_dsr(s, pe, dsr_of(s, pe, a), b)
    elif op == Op.FIFO_LENGTH:
        s.w[fifo_of(s, pe, a) + F.READ_LENGTH + b] = c & 0xFFFF
    elif op == Op.SET_CONFIG:
        set_config(s, pe, a, b, cycle)
    else:
        log(s, pe, F.PRINTED, cycle, pc, b)
    return 0


def call(s: State, pe: int, pc: int, function: int, links: int) -> int:
    w = s.w
    program, window = w[pe + F.PROGRAM], w[pe + F.WINDOW]
    row = s.code[program + F.FUNCTIONS] + (function & 0xFFFF) * F.FUNCTION_SIZE
    if row >= s.code[program + F.FIRST_INSTRUCTION] or s.code[row + F.FUNCTION_START] == 0:
        fault(s, pe, F.BAD_FUNCTION, function, 0)
        return pc
    callee, top = window + links + CALL_LINKS, w[pe + F.STACK_TOP] + s.code[row + F.FUNCTION_FRAME]
    registers = callee + s.code[row + F.FUNCTION_REGISTERS] - (w[pe + F.REGISTERS] >> 1)
    if registers > s.code[program + F.REGISTER_COUNT] or top > w[pe + F.MEMORY_SIZE]:
        fault(s, pe, F.STACK_OVERFLOW, 0, 0)
        return pc
    s.q[callee - 2] = pc
    s.q[callee - 1] = window << 16 | w[pe + F.FRAME]
    w[pe + F.WINDOW] = callee
    w[pe + F.FRAME] = w[pe + F.STACK_TOP]
    w[pe + F.STACK_TOP] = top
    return s.code[row + F.FUNCTION_START]


def leave(s: State, pe: int, pc: int, now: int) -> int:
    """Pops a call, and returns the instruction that made it; 0 at the end of a task."""
    w = s.w
    window = w[pe + F.WINDOW]
    if window == w[pe + F.REGISTERS] >> 1:
        cycle = now + s.code[F.RETURN_COST]
        races.join(s, pe)
        if w[pe + F.TASK] == F.LAUNCHED:
            w[pe + F.LAST_RETURN] = pc
        trace(s, pe, F.TASK_ENDED, cycle, pc, F.MAIN_THREAD)
        if w[pe + F.TASK_ROW]:
            tally(s, w[pe + F.TASK_ROW], F.FUNCTION_RUNS, now, 1)
            tally(s, w[pe + F.TASK_ROW], F.FUNCTION_SPENT, now, cycle - w[pe + F.TASK_BEGAN_AT])
        return 0
    w[pe + F.STACK_TOP] = w[pe + F.FRAME]
    w[pe + F.FRAME] = s.q[window - 1] & 0xFFFF
    w[pe + F.WINDOW] = s.q[window - 1] >> 16
    return s.q[window - 2]
