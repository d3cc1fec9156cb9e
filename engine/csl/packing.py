"""Builds the 64-bit words of `descriptors`: at compile time as far as their fields are known."""

from __future__ import annotations

from typing import NamedTuple

from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.storage import require_run_time, word
from meshwright.engine.csl.values import Address, Operand, Value, displaced, known_bits
from meshwright.engine.image.bytecode import Op, Register
from meshwright.engine.image.descriptors import ADDRESS

_ADDRESS_MASK = 0xFFFF


class Field(NamedTuple):
    operand: Operand
    shift: int
    bits: int = 16


def _compute(cx: Context, op: Op, *arguments: Word) -> Register:
    require_run_time(cx)
    return cx.out.compute(op, *arguments)


def _with_bits(cx: Context, packed: Word, bits: int, mask: int) -> Word:
    if isinstance(packed, Register):
        return _compute(cx, Op.FIELD, packed, bits, mask, 0) if mask else packed
    if isinstance(packed, Address):
        return packed._replace(upper=packed.upper & ~mask | bits)
    return packed & ~mask | bits


def pack(cx: Context, packed: Word, *fields: Field, flags: int = 0) -> Word:
    """Sets fields of a word. For its address, see `rebased`."""
    later, known = [], flags
    for operand, shift, bits in fields:
        mask = (1 << bits) - 1 << shift
        content = operand.data if isinstance(operand, Value) and isinstance(operand.data, int) else word(cx, operand)
        if isinstance(content, int):
            flags, known = flags | content << shift & mask, known | mask
        else:
            later.append((content, mask, shift))
    packed = _with_bits(cx, packed, flags, known)
    for content, mask, shift in later:
        packed = _compute(cx, Op.FIELD, packed, content, mask, shift)
    return packed


def rebased(cx: Context, packed: Word, pointer: Operand, *fields: Field) -> Word:
    """The word with another address, and with the fields set."""
    rest = packed if isinstance(packed, Register) else known_bits(packed)
    address = word(cx, pointer)
    if isinstance(rest, int) and isinstance(address, Address):
        return pack(cx, address._replace(upper=rest & ~_ADDRESS_MASK), *fields)
    return pack(cx, rest, Field(pointer, ADDRESS), *fields)


def moved(cx: Context, packed: Word, elements: Operand, size: int) -> Word:
    """The word with its address so many elements further on."""
    if not isinstance(elements, Value):
        return _compute(cx, Op.MOVE_DSD, packed, word(cx, elements), size)
    if not isinstance(packed, Register):
        return displaced(packed, elements.data * size)
    return _compute(cx, Op.MOVE_DSD, packed, elements.data, size) if elements.data else packed
