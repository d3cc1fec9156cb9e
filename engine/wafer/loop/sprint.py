"""The quick way through the instructions that concern only a core's registers and its own part of its memory.

Each does just what `core.execute` would do. The first that may fault, warn or be seen from outside is left to that.
"""

from __future__ import annotations

from meshwright.engine.image.bytecode import Op
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.memory import is_in_bounds, load, store
from meshwright.engine.wafer.loop.numbers import F32, float_arithmetic, offset, size_of, with_field
from meshwright.engine.wafer.loop.operands import argument
from meshwright.engine.wafer.loop.primitives import inlined, wrap64
from meshwright.engine.wafer.loop.races import is_clear
from meshwright.engine.wafer.loop.reports import tally_at
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.straight import run_straight


@inlined
def sprint(s: State, pe: int, pc: int, cycle: int, horizon: int) -> tuple[int, int]:
    """Returns the instruction that it has come to, and the cycle."""
    code, window = s.code, s.w[pe + F.WINDOW]
    counted = -1 if cycle >= s.probe[F.PROFILE_FROM] else 0
    while cycle < horizon:
        op, cost, following = code[pc + F.QUICK], code[pc + F.COST], pc + F.INSTRUCTION_SIZE
        a, b = argument(s, pc, window, 0), argument(s, pc, window, 1)
        if op == Op.ADD:
            put(s, pc, window, a + b)
        elif op == Op.SUBTRACT:
            put(s, pc, window, a - b)
        elif op == Op.MULTIPLY:
            put(s, pc, window, a * b)
        elif op == Op.AND:
            put(s, pc, window, a & b)
        elif op == Op.OR:
            put(s, pc, window, a | b)
        elif op == Op.XOR:
            put(s, pc, window, a ^ b)
        elif op == Op.SHIFT_LEFT:
            put(s, pc, window, a << b)
        elif op == Op.SHIFT_RIGHT:
            put(s, pc, window, a >> b)
        elif op == Op.EQUAL:
            s.q[window + code[pc + F.RESULT]] = a == b
        elif op == Op.NOT_EQUAL:
            s.q[window + code[pc + F.RESULT]] = a != b
        elif op == Op.LESS:
            s.q[window + code[pc + F.RESULT]] = a < b
        elif op == Op.LESS_EQUAL:
            s.q[window + code[pc + F.RESULT]] = a <= b
        elif op == Op.JUMP_IF:
            if b:
                following, cost = a, code[pc + F.TAKEN_COST]
        elif op == Op.JUMP_UNLESS:
            if not b:
                following, cost = a, code[pc + F.TAKEN_COST]
        elif op == Op.OFFSET:
            s.q[window + code[pc + F.RESULT]] = offset(a, b, code[pc + F.C])
        elif op == Op.FIELD:
            s.q[window + code[pc + F.RESULT]] = with_field(a, b, code[pc + F.C], code[pc + F.D])
        elif op == Op.FRAME:
            s.q[window + code[pc + F.RESULT]] = s.w[pe + F.FRAME] + a
        elif op == Op.BOUND:
            if not 0 <= a < b:
                break
        elif op == Op.LOAD:
            address, size = (a + b) & 0xFFFF, size_of(code[pc + F.KIND])
            if not is_private(s, pe, address, size, False):
                break
            s.own[F.WRITER], s.own[F.NOW] = pc, cycle
            put(s, pc, window, load(s, pe, address, size))
        elif op == Op.STORE:
            address, size = (a + b) & 0xFFFF, size_of(code[pc + F.KIND])
            if not is_private(s, pe, address, size, True):
                break
            s.own[F.WRITER], s.own[F.NOW] = pc, cycle
            store(s, pe, address, size, argument(s, pc, window, 2))
        elif op == Op.VECTOR:
            words, third = (a, b, argument(s, pc, window, 2)), argument(s, pc, window, 3)
            cost = -1 if argument(s, pc, window, 4) else run_straight(s, pe, pc, words, third, cycle)
            if cost < 0:
                break
            if code[pc + F.RESULT] >= 0:
                s.q[window + code[pc + F.RESULT]] = 1
        elif op == F.ON_SINGLES:
            s.q[window + code[pc + F.RESULT]] = float_arithmetic(code[pc + F.OP], F32, a, b)
        else:
            break
        s.own[tally_at(pc) + F.SPENT] += cost & counted
        pc, cycle = following, cycle + cost
    return pc, cycle


def put(s: State, pc: int, window: int, value: int) -> None:
    sign = s.code[pc + F.SIGN]
    s.q[window + s.code[pc + F.RESULT]] = wrap64((value & s.code[pc + F.MASK] ^ sign) - sign)


def is_private(s: State, pe: int, address: int, size: int, writes: bool) -> bool:
    """Whether an access can neither fault nor meet a microthread."""
    if not is_in_bounds(s, pe, address, size) or (address & 1 and size > 1):
        return False
    return not s.w[pe + F.GUARDED] or is_clear(s, pe, (address, address + size), writes)
