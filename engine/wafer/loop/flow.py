"""For the debugger: what one PE writes and from what, in a ring in `probe`; and results that are not finite."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import Op, VectorOp
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.numbers import BF16, F16, F32, size_of
from meshwright.engine.wafer.loop.operands import Three, address_of, argument, form_of, operand_at, word_of
from meshwright.engine.wafer.loop.primitives import seldom
from meshwright.engine.wafer.loop.reports import hit, origin_of
from meshwright.engine.wafer.loop.rings import first
from meshwright.engine.wafer.loop.state import State


def is_observed(s: State, pe: int) -> bool:
    return s.probe[F.FLOW_PE] == pe or s.probe[F.ARMED] & F.HIT_NOT_FINITE != 0


def note(s: State, pe: int, pc: int, target: int, size: int, value: int, sources: Three, values: Three) -> None:
    if s.probe[F.FLOW_PE] == pe:
        at = s.probe[F.FLOW_AT] + s.probe[F.FLOW_COUNT] % s.probe[F.FLOW_ROOM] * F.WRITE_SIZE
        s.probe[F.FLOW_COUNT] += 1
        s.probe[at + F.WRITE_CYCLE], s.probe[at + F.WRITE_PC] = s.own[F.NOW], pc
        s.probe[at + F.WRITE_TARGET], s.probe[at + F.WRITE_BYTES], s.probe[at + F.WRITE_VALUE] = target, size, value
        for number in range(3):
            s.probe[at + F.WRITE_SOURCES + number] = sources[number]
            s.probe[at + F.WRITE_VALUES + number] = values[number]


@seldom
def note_wavelet(s: State, pe: int, pc: int, target: int, wavelet: int) -> None:
    payload = s.u32[wavelet + F.PAYLOAD]
    note(s, pe, pc, target, 4, payload, (-1 - origin_of(s, wavelet), 0, 0), (payload, 0, 0))


def check_finite(s: State, pe: int, pc: int, kind: int, bits: int) -> None:
    exponent = 0x7F800000 if kind == F32 else 0x7F80 if kind == BF16 else 0x7C00
    if kind >= F16 and bits & exponent == exponent:
        hit(s, pe, F.HIT_NOT_FINITE, pc, kind << 32 | bits & 0xFFFFFFFF)


def register_of(s: State, pc: int, window: int, number: int) -> int:
    return F.AT_REGISTER + window + s.code[pc + F.A + number] if s.code[pc + F.IN_REGISTER] >> number & 1 else 0


@seldom
def observe_instruction(s: State, pe: int, pc: int, window: int, result: int, value: int) -> None:
    """`window` is the one that its arguments were in, and `result` the register's place in the arena, or -1."""
    op, kind = s.code[pc + F.OP], s.code[pc + F.KIND]
    a, b, c = argument(s, pc, window, 0), argument(s, pc, window, 1), argument(s, pc, window, 2)
    if op == Op.STORE:
        note(s, pe, pc, (a + b) & 0xFFFF, size_of(kind), c, (register_of(s, pc, window, 2), 0, 0), (c, 0, 0))
    elif op == Op.COPY:
        note(s, pe, pc, a, c, 0, (b, 0, 0), (0, 0, 0))
    elif result >= 0:
        left, right = register_of(s, pc, window, 0), register_of(s, pc, window, 1)
        sources = ((a + b) & 0xFFFF, 0, 0) if op == Op.LOAD else (left, right, 0) if op != Op.VECTOR else (0, 0, 0)
        note(s, pe, pc, F.AT_REGISTER + result, 1, value, sources, (value if op == Op.LOAD else a, b, 0))
        if Op.ADD <= op <= Op.REMAINDER or op in (Op.CONVERT, Op.MATH):
            check_finite(s, pe, pc, kind, value)


@seldom
def observe_start(s: State, pe: int, pc: int, window: int) -> None:
    """An operation keeps its scalars, while the registers that they came from go on to other work."""
    for number in range(1, 4):
        source = register_of(s, pc, window, number)
        value = s.q[source - F.AT_REGISTER] & 0xFFFFFFFF if source else 0
        note(s, pe, pc, F.AT_SCALAR + 4 * pc + number, 1, value, (source, 0, 0), (value, 0, 0))


@seldom
def place_of(s: State, thread: int, number: int) -> int:
    """Of the element that an operand is about to give or take."""
    operand = operand_at(thread, number)
    form, place = form_of(word_of(s, operand)), s.w[operand + F.PLACE]
    if form == D.FABRIC_IN:
        return -1 - origin_of(s, first(s, place))
    if form == D.FABRIC_OUT:
        return F.AT_FABRIC
    if form == D.FIFO:
        offset = s.w[place + F.FIFO_HEAD] + (0 if number else s.w[place + F.FIFO_FILL])
        return s.w[place + F.FIFO_ADDRESS] + offset % s.w[place + F.FIFO_BYTES]
    if form == D.SCALAR:
        return F.AT_SCALAR + 4 * s.w[thread + F.THREAD_PC] + number
    return address_of(s, operand, s.w[thread + F.DONE]) if form != D.UNUSED else 0


@seldom
def observe_element(s: State, pe: int, thread: int, places: Three, value: int, values: Three) -> None:
    op, pc, width = s.w[thread + F.OPERATION], s.w[thread + F.THREAD_PC], s.w[operand_at(thread, 0) + F.WIDTH]
    third = F.AT_SCALAR + 4 * pc + 3 if VectorOp.FMACH <= op <= VectorOp.FMACHS else 0
    note(s, pe, pc, places[0], width, value, (places[1], places[2], third), values)
    if VectorOp.FADDH <= op <= VectorOp.FS2H:
        check_finite(s, pe, pc, F32 if width == 4 else s.code[s.w[pe + F.PROGRAM] + F.HALF], value)
