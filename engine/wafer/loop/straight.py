"""A whole DSD operation at once, where its operands are scalars or evenly spaced memory that needs no check."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import VectorOp as V
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop import lanes
from meshwright.engine.wafer.loop.banks import memory_cycles
from meshwright.engine.wafer.loop.elements import compute
from meshwright.engine.wafer.loop.lanes import Lanes
from meshwright.engine.wafer.loop.memory import origin, read, write, written
from meshwright.engine.wafer.loop.numbers import BF16, F16, F32, decode
from meshwright.engine.wafer.loop.operands import (
    Three,
    byte_stride,
    form_of,
    is_even,
    operand_at,
    span_of,
    widths_of,
)
from meshwright.engine.wafer.loop.primitives import apart, inlined
from meshwright.engine.wafer.loop.races import check_bounds, is_clear
from meshwright.engine.wafer.loop.reports import tally
from meshwright.engine.wafer.loop.schedule import annex
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.unwritten import first_unwritten

_DENSE = D.MEM1D << D.FORM | 1 << D.STRIDE
Walk = tuple[int, int, int]
"""An operand's first byte in the arena, its stride and its width."""
Walks = tuple[Walk, Walk, Walk]


@inlined
def run_straight(s: State, pe: int, pc: int, words: Three, third: int, now: int) -> int:
    """An instruction with no options, which needs no thread's row. Returns its cycles, or -1 if it is not one."""
    target, left, right = words
    if target >> D.STRIDE == left >> D.STRIDE == right >> D.STRIDE:
        if target >> D.STRIDE == _DENSE >> D.STRIDE and widths_of(s, s.code[pc + F.KIND]) == (2, 2, 2):
            return run_halves(s, pe, pc, words, third, now)
        if target >> D.STRIDE == (_DENSE | 1 << D.WIDE) >> D.STRIDE and widths_of(s, s.code[pc + F.KIND]) == (4, 4, 4):
            return run_singles(s, pe, pc, words, third, now)
    return run_any(s, pe, pc, words, third, now)


# The commonest cases have copies of their own, from which LLVM drops all that concerns strides, widths and scalars.
@apart
def run_halves(s: State, pe: int, pc: int, words: Three, third: int, now: int) -> int:
    return run_words(s, pe, pc, as_dense(words), (2, 2, 2), third, now)


@apart
def run_singles(s: State, pe: int, pc: int, words: Three, third: int, now: int) -> int:
    return run_words(s, pe, pc, as_dense(words), (4, 4, 4), third, now)


@apart
def run_any(s: State, pe: int, pc: int, words: Three, third: int, now: int) -> int:
    target, left, right = words
    if is_even(target) and (is_even(left) or is_scalar(left)) and (is_even(right) or is_scalar(right)):
        return run_words(s, pe, pc, words, widths_of(s, s.code[pc + F.KIND]), third, now)
    return -1


def as_dense(words: Three) -> Three:
    return words[0] & 0xFFFFFFFF | _DENSE, words[1] & 0xFFFFFFFF | _DENSE, words[2] & 0xFFFFFFFF | _DENSE


@inlined
def run_words(s: State, pe: int, pc: int, words: Three, widths: Three, third: int, now: int) -> int:
    op, (target, left, right) = s.code[pc + F.KIND], words
    length = min(length_of(target), length_of(left), length_of(right))
    if length == 0 or (s.w[pe + F.GUARDED] and not is_all_clear(s, pe, words, widths, length)):
        return -1
    s.own[F.WRITER], s.own[F.NOW] = pc, now
    if not move_straight(s, pe, op, words, widths, length, third & 0xFFFFFFFF):
        return -1
    late = s.code[pc + F.IN_REGISTER]
    if late & 1:
        check_bounds(s, pe, pc, 0, target, widths[0], length)
    if late & 2 and left != target and not is_scalar(left):
        check_bounds(s, pe, pc, 1, left, widths[1], length)
    if late & 4 and right != target and not is_scalar(right):
        check_bounds(s, pe, pc, 2, right, widths[2], length)
    tally(s, pc, F.ELEMENTS, now, length)
    # What `decoding.prepare` charges for, where no operand is a DSR or a FIFO.
    descriptors = 3 - (is_scalar(left) or left == target) - (is_scalar(right) or right == target)
    return s.code[pc + F.COST] + descriptors * s.code[F.DESCRIPTOR_COST] + memory_cycles(s, pe, pc, words, length, now)


def is_scalar(word: int) -> bool:
    return form_of(word) <= D.SCALAR


def length_of(word: int) -> int:
    return 0xFFFF if is_scalar(word) else word >> D.EXTENT & 0xFFFF


@inlined
def is_all_clear(s: State, pe: int, words: Three, widths: Three, length: int) -> bool:
    return (
        is_clear(s, pe, span_of(words[0], widths[0], length), True)
        and (is_scalar(words[1]) or is_clear(s, pe, span_of(words[1], widths[1], length), False))
        and (is_scalar(words[2]) or is_clear(s, pe, span_of(words[2], widths[2], length), False))
    )


@inlined
def is_sound(s: State, pe: int, word: int, width: int, length: int, is_read: bool) -> bool:
    """Whether it is all in bounds and, if it is read, all written."""
    if is_scalar(word):
        return True
    low, high = span_of(word, width, length)
    if word & 1 or low <= 0 or high > s.w[pe + F.MEMORY_SIZE]:
        return False
    return not (is_read and s.w[pe + F.UNWRITTEN] and first_unwritten(s, pe, low, high - low))


@inlined
def walk_of(s: State, pe: int, word: int, number: int, width: int) -> Walk:
    """A scalar is read from its place in the main thread's row, with a stride of 0."""
    if not is_scalar(word):
        return origin(s, pe) + (word & 0xFFFF), byte_stride(word, width), width
    at = operand_at(s.w[pe + F.THREADS], number) + F.WORD
    s.q[at >> 1] = word
    return 4 * at, 0, width


@inlined
def move_straight(s: State, pe: int, op: int, words: Three, widths: Three, length: int, third: int) -> bool:
    """Each word is a scalar or evenly spaced. Returns False, having done nothing, if an element would need a check."""
    target, left, right = words
    if length == 0 or op in (V.ADDC16, V.DFILT) or (op == V.ADD16 and s.w[pe + F.LIVE]):  # Threads share the carry.
        return False
    if not is_sound(s, pe, target, widths[0], length, False):
        return False
    if not (is_sound(s, pe, left, widths[1], length, True) and is_sound(s, pe, right, widths[2], length, True)):
        return False
    to = walk_of(s, pe, target, 0, widths[0])
    a, b = walk_of(s, pe, left, 1, widths[1]), walk_of(s, pe, right, 2, widths[2])
    half, done = s.code[s.w[pe + F.PROGRAM] + F.HALF], 0
    if to[1] == to[2] and length >= lanes.COUNT and keeps_up(to, a, length):
        if op <= V.FMOVS:
            done = move_words(s, to, a, length)
        elif V.FADDH <= op <= V.FMACHS and keeps_up(to, b, length) and (half != F16 or lanes.has_halves()):
            done = compute_lanes(s, op, half, (to, a, b), length, third)
    if done < length:
        compute_each(s, pe, op, (to, a, b), done, length, third)
    low, high = span_of(target, widths[0], length)
    written(s, pe, low, high - low)
    return True


def keeps_up(to: Walk, source: Walk, length: int) -> bool:
    """Whether a source is packed or one element, and none of it is read after the operation has written there."""
    start, stride, width = source
    if stride == width == to[2] and start >= to[0]:
        return True
    end = start + (length - 1) * stride + width
    return stride in (0, width) and (end <= to[0] or start >= to[0] + length * to[2])


@apart
def move_words(s: State, to: Walk, source: Walk, length: int) -> int:
    u16, at, start, count = s.u16, to[0] >> 1, source[0] >> 1, length * to[2] >> 1
    if source[1]:
        for step in range(count):
            u16[at + step] = u16[start + step]
    else:
        low, high = u16[start], u16[start + (to[2] >> 2)]
        for step in range(count):
            u16[at + step] = high if step & 1 else low
    return length


@inlined
def compute_lanes(s: State, op: int, half: int, walks: Walks, length: int, third: int) -> int:
    """Sums and products. Returns the elements done. Each is exact as a double or rounds as `compute` does."""
    to, a, b = walks
    if to[2] == b[2] == a[1] == b[1] == 2 and half == F16:
        return compute_kinds(s, op, (F16, F16, F16), ((to[0], 2, 2), (a[0], 2, 2), (b[0], 2, 2)), length, third)
    if to[2] == b[2] == a[1] == b[1] == 4:
        return compute_kinds(s, op, (F32, F32, F32), ((to[0], 4, 4), (a[0], 4, 4), (b[0], 4, 4)), length, third)
    return compute_mixed(s, op, half, walks, length, third)


@apart
def compute_mixed(s: State, op: int, half: int, walks: Walks, length: int, third: int) -> int:
    kinds = kind_of(walks[0], half), kind_of(walks[1], half), kind_of(walks[2], half)
    return compute_kinds(s, op, kinds, walks, length, third)


@inlined
def compute_kinds(s: State, op: int, kinds: Three, walks: Walks, length: int, third: int) -> int:
    (to, a, b), (to_kind, a_kind, b_kind) = walks, kinds
    factor = decode(third, b_kind) if op >= V.FMACH else -1.0 if op >= V.FSUBH else 1.0
    is_product, factors = op in (V.FMULH, V.FMULS), lanes.spread(factor)
    x, y = spread_scalar(s, a, a_kind), spread_scalar(s, b, b_kind)
    done = 0
    while done + lanes.COUNT <= length:
        if a[1]:
            x = read_lanes(s, a[0] + done * a[1], a_kind)
        if b[1]:
            y = read_lanes(s, b[0] + done * b[1], b_kind)
        values = lanes.multiply(x, y) if is_product else lanes.add(x, lanes.multiply(y, factors))
        write_lanes(s, to[0] + done * to[1], to_kind, values)
        done += lanes.COUNT
    return done


def kind_of(walk: Walk, half: int) -> int:
    return F32 if walk[2] == 4 else half


def spread_scalar(s: State, walk: Walk, kind: int) -> Lanes:
    return lanes.spread(0.0 if walk[1] else decode(read(s, walk[0], walk[2]), kind))


def read_lanes(s: State, start: int, kind: int) -> Lanes:
    if kind == F32:
        return lanes.read_singles(s.u16, start >> 1)
    if kind == BF16 or not lanes.has_halves():
        return lanes.read_bfloats(s.u16, start >> 1)
    return lanes.read_halves(s.u16, start >> 1)


def write_lanes(s: State, start: int, kind: int, values: Lanes) -> None:
    if kind == F32:
        lanes.write_singles(s.u16, start >> 1, values)
    elif kind == BF16 or not lanes.has_halves():
        lanes.write_bfloats(s.u16, start >> 1, values)
    else:
        lanes.write_halves(s.u16, start >> 1, values)


@apart
def compute_each(s: State, pe: int, op: int, walks: Walks, done: int, length: int, third: int) -> None:
    (to, a, b), half, value = walks, s.code[s.w[pe + F.PROGRAM] + F.HALF], 0
    for step in range(done, length):
        value = compute(op, half, read(s, a[0] + step * a[1], a[2]), read(s, b[0] + step * b[1], b[2]), third)
        write(s, to[0] + step * to[1], to[2], value)
    if op == V.ADD16:
        s.w[annex(s, pe) + F.CARRY] = value >> 16
