"""One cycle of one core, and the bytecode interpreter.

An instruction takes effect as it is issued, and its cost keeps the core busy afterwards. While nothing else can
see a core's memory, it runs ahead of the clock, up to the next instruction that concerns the outside.
"""

from __future__ import annotations

from meshwright.engine.image import registers as R
from meshwright.engine.image.bytecode import CALL_LINKS, Op
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop import flow, races, threads, unwritten
from meshwright.engine.wafer.loop.configuration import check_flushes, get_config, next_random, set_config
from meshwright.engine.wafer.loop.memory import copy, load, store
from meshwright.engine.wafer.loop.numbers import F16, arithmetic, compare, convert, math_function, size_of, wrap
from meshwright.engine.wafer.loop.operands import argument, describe, dsr_of, fifo_of, point_dsr
from meshwright.engine.wafer.loop.reports import (
    arrive,
    count_busy,
    fault,
    faulted,
    locate_fault,
    log,
    spend,
    trace,
    warn,
)
from meshwright.engine.wafer.loop.schedule import touch, wake_core
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tasks import dispatch, stream

_MAPPED_REGISTERS = 2 * R.ROUTE


def step_core(s: State, pe: int, now: int) -> None:
    w = s.w
    touch(s, pe)
    if w[pe + F.LIVE] and not faulted(s, pe):
        threads.step_threads(s, pe, now)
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
            w[F.FAULTED] = 1
    if w[pe + F.BUSY_UNTIL] > now:
        wake_core(s, pe, w[pe + F.BUSY_UNTIL])


def interpret(s: State, pe: int, now: int, horizon: int) -> None:
    w, code = s.w, s.code
    pc, window, cycle = w[pe + F.PC], w[pe + F.WINDOW], now
    if w[pe + F.LIVE] or w[pe + F.COMMAND_STATE] == F.COMMAND_STREAMS:
        horizon = now + 1
    observed, retried = flow.is_observed(s, pe), 0
    while pc and cycle < horizon:
        op, kind, cost = code[pc + F.OP], code[pc + F.KIND], code[pc + F.COST]
        a, b = argument(s, pc, window, 0), argument(s, pc, window, 1)
        result, value, following = code[pc + F.RESULT], 0, pc + F.INSTRUCTION_SIZE
        s.probe[F.WRITER] = pc
        own_window = window
        if op == Op.MOVE:
            value = wrap(a, kind)
        elif op <= Op.SHIFT_RIGHT:
            if b == 0 and kind < F16 and op in (Op.DIVIDE, Op.REMAINDER):
                fault(s, pe, F.DIVIDE_BY_ZERO, 0, 0)
            else:
                value = arithmetic(op, kind, a, b)
        elif op <= Op.LESS_EQUAL:
            value = compare(op, kind, a, b)
        elif op in (Op.LOAD, Op.STORE):
            address = (a + b) & 0xFFFF
            if address < _MAPPED_REGISTERS:
                if w[pe + F.GUARDED]:
                    races.check_access(s, pe, address, size_of(kind), op == Op.STORE, pc, cycle)
                if op == Op.LOAD:
                    value = wrap(load(s, pe, address, size_of(kind)), kind)
                else:
                    store(s, pe, address, size_of(kind), argument(s, pc, window, 2))
            elif cycle > now:
                break
            elif op == Op.LOAD:
                races.join(s, pe)
                value = wrap(get_config(s, pe, address >> 1, now), kind)
            else:
                set_config(s, pe, address >> 1, argument(s, pc, window, 2), now)
        elif Op.JUMP <= op <= Op.JUMP_UNLESS:
            if op == Op.JUMP or (b != 0) == (op == Op.JUMP_IF):
                following, cost = a, cost + code[F.BRANCH_COST]
        elif op == Op.BOUND:
            if not 0 <= a < b:
                if argument(s, pc, window, 2):
                    fault(s, pe, F.INDEX_WRITE, a, b)
                else:
                    warn(s, pe, F.INDEX_READ, pc, cycle, a, b)
        elif op == Op.CALL:
            following, result = call(s, pe, pc, a, b), -1
            window = w[pe + F.WINDOW]
        elif op == Op.RETURN:
            caller = leave(s, pe, pc, cycle)
            cost = 0 if caller else code[F.RETURN_COST]
            window, value = w[pe + F.WINDOW], a
            following, result = (caller + F.INSTRUCTION_SIZE, code[caller + F.RESULT]) if caller else (0, -1)
        elif op == Op.VECTOR:
            c = argument(s, pc, window, 2)
            if threads.uses_queue(s, pe, a) or threads.uses_queue(s, pe, b) or threads.uses_queue(s, pe, c):
                if cycle > now:
                    break
                horizon = now + 1
            if observed:
                flow.observe_start(s, pe, pc, window)
            threads.prepare(s, pe, pc, (a, b, c), argument(s, pc, window, 3), argument(s, pc, window, 4))
            cost = 0 if faulted(s, pe) else threads.start(s, pe, pc, cycle)
            if cost < 0 and not faulted(s, pe):
                retried = 1 if cost == threads.RETRY else 0
                break
            value = threads.completed(s, w[pe + F.THREADS])
        elif op >= Op.GET_CONFIG and op != Op.RANDOM and cycle > now:
            break
        else:
            value = other(s, pe, pc, window, cycle)
        if faulted(s, pe):
            locate_fault(s, pe, pc, cycle)
            break
        if observed:
            flow.observe_instruction(s, pe, pc, own_window, window + result if result >= 0 else -1, value)
        if result >= 0:
            s.q[window + result] = value
        spend(s, pc, cycle, cost)
        s.probe[F.WORK] += 1
        pc, cycle = following, cycle + cost
        arrive(s, pe, pc)
    w[pe + F.PC] = pc
    w[pe + F.BUSY_UNTIL] = cycle + retried
    count_busy(s, pe, now, cycle - now)


def other(s: State, pe: int, pc: int, window: int, cycle: int) -> int:
    """The instructions that neither jump nor come often."""
    op, kind = s.code[pc + F.OP], s.code[pc + F.KIND]
    a, b, c = argument(s, pc, window, 0), argument(s, pc, window, 1), argument(s, pc, window, 2)
    if op == Op.CONVERT:
        return convert(a, b, kind)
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
    elif op == Op.FORGET:
        if s.w[pe + F.UNWRITTEN]:
            unwritten.mark(s, pe, s.w[pe + F.FRAME] + a, b, True)
    elif op == Op.ASSERT:
        if a == 0:
            fault(s, pe, F.ASSERTION, b, 0)
    elif op == Op.ACTIVATE:
        threads.activate(s, pe, a)
    elif op in (Op.BLOCK, Op.UNBLOCK):
        threads.set_blocked(s, pe, a, op == Op.BLOCK)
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
        if w[pe + F.TASK_ROW] and now >= s.probe[F.PROFILE_FROM]:
            s.code[w[pe + F.TASK_ROW] + F.FUNCTION_RUNS] += 1
            s.code[w[pe + F.TASK_ROW] + F.FUNCTION_SPENT] += cycle - w[pe + F.TASK_BEGAN_AT]
        return 0
    w[pe + F.STACK_TOP] = w[pe + F.FRAME]
    w[pe + F.FRAME] = s.q[window - 1] & 0xFFFF
    w[pe + F.WINDOW] = s.q[window - 1] >> 16
    return s.q[window - 2]
