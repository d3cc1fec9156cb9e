"""What each DSD operation does to one element."""

from __future__ import annotations

import math

from meshwright.engine.image.bytecode import VectorOp as V
from meshwright.engine.wafer.loop.numbers import F32, I16, decode, encode, truncate, wrap
from meshwright.engine.wafer.loop.primitives import double_to_bits, inlined, power


@inlined
def compute(op: int, half: int, a: int, b: int, c: int) -> int:
    """Operands and result are raw bits. For ADDC16, c is the carry in; bit 16 of an addition is the carry out."""
    if op <= V.FMOVS:
        return a
    if op == V.FMACS:
        return encode(decode(a, F32) + decode(b, F32) * decode(c, F32), F32)
    if op == V.FADDS:
        return encode(decode(a, F32) + decode(b, F32), F32)
    if op <= V.POPCNT:
        return integer_element(op, a & 0xFFFF, b & 0xFFFF, c)
    if op >= V.FH2S:
        return converted_element(op, half, a)
    return float_element(op, half, a, b, c)


def integer_element(op: int, a: int, b: int, carry: int) -> int:
    if op == V.ADD16:
        return a + b
    if op == V.ADDC16:
        return a + b + carry
    if op == V.SUB16:
        return (a - b) & 0xFFFF
    if op == V.AND16:
        return a & b
    if op == V.OR16:
        return a | b
    if op == V.XOR16:
        return a ^ b
    if op == V.SLL16:
        return (a << min(b, 16)) & 0xFFFF
    if op == V.SLR16:
        return a >> min(b, 16)
    if op == V.SAR16:
        return (wrap(a, I16) >> min(b, 16)) & 0xFFFF
    count = 0
    for step in range(16):
        bit = (a >> (15 - step if op == V.CLZ else step)) & 1
        if op == V.POPCNT:
            count += bit
        elif bit:
            break
        else:
            count += 1
    return count


def converted_element(op: int, half: int, a: int) -> int:
    if op == V.FH2S:
        return encode(decode(a, half), F32)
    if op == V.FS2H:
        return encode(decode(a, F32), half)
    if op == V.FH2XP16:
        return truncate(decode(a, half), I16) & 0xFFFF
    if op == V.FS2XP16:
        return truncate(decode(a, F32), I16) & 0xFFFF
    return encode(float(wrap(a, I16)), half if op == V.XP162FH else F32)


def float_element(op: int, half: int, a: int, b: int, c: int) -> int:
    if op == V.FADDHS:
        return encode(decode(a, F32) + decode(b, half), F32)
    if op == V.FMACHS:
        return encode(decode(a, F32) + decode(b, half) * decode(c, half), F32)
    # From FSUBH to FMULS the 32-bit operations are the even ones, and from FMAXH on the odd ones.
    kind = F32 if (op & 1) == (1 if op >= V.FMAXH else 0) and op != V.FADDH else half
    sign = 0x80000000 if kind == F32 else 0x8000
    x, y = decode(a, kind), decode(b, kind)
    if op == V.FADDH:
        value = x + y
    elif op <= V.FSUBS:
        value = x - y
    elif op <= V.FMULS:
        value = x * y
    elif op == V.FMACH:
        value = x + y * decode(c, kind)
    elif op <= V.FMAXS:
        value = y if y > x or x != x else x
    elif op <= V.FNEGS:
        return a ^ sign
    elif op <= V.FABSS:
        return a & ~sign
    elif op <= V.FNORMS:
        exponent = ((double_to_bits(x) >> 52) & 0x7FF) - 1023
        value = x * power(2.0, float(-exponent)) if x != 0 and abs(x) < math.inf else x
    else:
        value = x * power(2.0, float(max(-400, min(wrap(b, I16), 400))))
    return encode(value, kind)
