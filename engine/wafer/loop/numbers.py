"""Scalar arithmetic on the bits that registers hold."""

from __future__ import annotations

import math

from meshwright.engine.image.bytecode import Kind, MathFunction, Op
from meshwright.engine.wafer.loop.primitives import (
    divide_floats,
    divide_unsigned,
    double_to_bits,
    inlined,
    power,
    single_from_bits,
    single_to_bits,
    wrap64,
)

F32, F16, BF16 = int(Kind.F32), int(Kind.F16), int(Kind.BF16)
U64, I64, U16, I16 = int(Kind.U64), int(Kind.I64), int(Kind.U16), int(Kind.I16)
_SIGN64 = -(2**63)


def size_of(kind: int) -> int:
    return 0x42288442211 >> 4 * kind & 15  # a digit for each kind, from the right


def wrap(value: int, kind: int) -> int:
    if kind in (U64, I64):
        return wrap64(value)
    bits = 8 * size_of(kind)
    value &= (1 << bits) - 1
    if kind < F16 and kind & 1 and value >> (bits - 1):
        return value - (1 << bits)
    return value


def decode(bits: int, kind: int) -> float:
    if kind == F32:
        return single_from_bits(bits)
    if kind == BF16:
        return single_from_bits((bits & 0xFFFF) << 16)
    sign, rest = (bits & 0x8000) << 16, bits & 0x7FFF
    if rest >= 0x7C00:
        return single_from_bits(sign | 0x7F800000 | (rest & 0x3FF) << 13)
    return single_from_bits(sign | rest << 13) * 2.0**112


def encode(value: float, kind: int) -> int:
    # Processors disagree on which NaN an operation gives, so there is only one.
    if kind == F32:
        return single_to_bits(value) if value == value else 0x7FC00000
    return encode_half(value, kind)


def encode_half(value: float, kind: int) -> int:
    fraction, bias = (10, 15) if kind == F16 else (7, 127)
    infinity = (2 * bias + 1) << fraction
    if value != value:
        return infinity | 1 << (fraction - 1)
    bits = double_to_bits(value)
    sign = (bits >> 48) & 0x8000
    exponent = ((bits >> 52) & 0x7FF) - 1023 + bias
    dropped = 52 - fraction + max(1 - exponent, 0)
    if dropped > 54:
        return sign
    significand = (bits & (2**52 - 1)) | 2**52
    rounded = (significand + (1 << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped
    return sign | min((max(exponent - 1, 0) << fraction) + rounded, infinity)


@inlined
def float_arithmetic(op: int, kind: int, a: int, b: int) -> int:
    x, y = decode(a, kind), decode(b, kind)
    if op == Op.ADD:
        return encode(x + y, kind)
    if op == Op.SUBTRACT:
        return encode(x - y, kind)
    if op == Op.MULTIPLY:
        return encode(x * y, kind)
    return encode(divide_floats(x, y), kind)


def arithmetic(op: int, kind: int, a: int, b: int) -> int:
    """`Op.ADD` to `Op.SHIFT_RIGHT`. An integer divisor is not zero."""
    if kind >= F16 and op <= Op.DIVIDE:
        return float_arithmetic(op, kind, a, b)
    return wrap(integer_arithmetic(op, kind, a, b), kind)


def integer_arithmetic(op: int, kind: int, a: int, b: int) -> int:
    if op == Op.ADD:
        return a + b
    if op == Op.SUBTRACT:
        return a - b
    if op == Op.MULTIPLY:
        return a * b
    if op == Op.AND:
        return a & b
    if op == Op.OR:
        return a | b
    if op == Op.XOR:
        return a ^ b
    if op == Op.SHIFT_LEFT:
        return a << b if 0 <= b < 64 else 0
    if op == Op.SHIFT_RIGHT:
        return shift_right(kind, a, b)
    quotient = divide(kind, a, b)
    return quotient if op == Op.DIVIDE else a - quotient * b


def shift_right(kind: int, a: int, b: int) -> int:
    if not 0 <= b < 64:
        return a >> 63 if kind & 1 else 0
    if kind == U64 and b > 0:
        return ((a >> 1) & (2**63 - 1)) >> (b - 1)
    return a >> b


def divide(kind: int, a: int, b: int) -> int:
    if not kind & 1:
        return divide_unsigned(a, b)
    quotient = divide_unsigned(wrap64(-a) if a < 0 else a, wrap64(-b) if b < 0 else b)
    return wrap64(-quotient) if (a < 0) != (b < 0) else quotient


@inlined
def compare(op: int, kind: int, a: int, b: int) -> int:
    if kind >= F16:
        x, y = decode(a, kind), decode(b, kind)
        equal, less = x == y, x < y
    else:
        equal, less = a == b, ((a ^ _SIGN64) < (b ^ _SIGN64) if kind == U64 else a < b)
    if op == Op.EQUAL:
        return 1 if equal else 0
    if op == Op.NOT_EQUAL:
        return 0 if equal else 1
    return 1 if less or (equal and op == Op.LESS_EQUAL) else 0


def convert(value: int, source: int, kind: int) -> int:
    if source < F16:
        if kind < F16:
            return wrap(value, kind)
        return encode(float(value) + (2.0**64 if source == U64 and value < 0 else 0.0), kind)
    number = decode(value, source)
    return encode(number, kind) if kind >= F16 else truncate(number, kind)


def truncate(number: float, kind: int) -> int:
    signed = kind & 1
    top = 8 * size_of(kind) - 1
    half = float(1 << (top - 1)) * 2.0
    if number != number or (number <= 0 and not signed):
        return 0
    if signed and number <= -half:
        return -1 << top
    if number >= (half if signed else 2 * half):
        return ~(-1 << top) if signed else wrap(-1, kind)
    return int(number - 2.0**64) if number >= 2.0**63 else int(number)


def math_function(function: int, kind: int, a: int, b: int) -> int:
    x = decode(a, kind)
    finite = x - x == 0
    value = math.nan
    if function == MathFunction.SQRT:
        if x >= 0:
            value = math.sqrt(x)
    elif function == MathFunction.EXP:
        value = math.inf if x > 700 else math.exp(x)
    elif function == MathFunction.LOG:
        if x >= 0:
            value = math.log(x) if x > 0 else -math.inf
    elif function == MathFunction.TANH:
        value = math.tanh(x)
    elif function == MathFunction.POW:
        value = power(x, decode(b, kind))
    elif function == MathFunction.SIN:
        if finite:
            value = math.sin(x)
    elif function == MathFunction.COS:
        if finite:
            value = math.cos(x)
    elif abs(x) < 2.0**24:
        value = math.copysign(float(math.floor(x) if function == MathFunction.FLOOR else math.ceil(x)), x)
    else:
        value = x
    return encode(value, kind)


def offset(word: int, elements: int, size: int) -> int:
    return word & ~0xFFFF | (word + elements * size) & 0xFFFF


def with_field(word: int, value: int, mask: int, shift: int) -> int:
    return wrap64(word & ~mask | value << shift & mask)
