"""Builds the 64-bit words of `descriptors`: at compile time as far as their fields are known."""

from __future__ import annotations

from typing import NamedTuple

from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.storage import require_run_time, word
from meshwright.engine.csl.values import Address, Operand, Value, displaced
from meshwright.engine.image.bytecode import Op, Register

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
        upper = packed.upper & ~mask | bits
        return upper if mask & _ADDRESS_MASK else packed._replace(upper=upper)
    return packed & ~mask | bits


def pack(cx: Context, packed: Word, *fields: Field, flags: int = 0) -> Word:
    """Sets fields of a word."""
    later, known = [], flags
    for operand, shift, bits in fields:
        mask = (1 << bits) - 1 << shift
        content = operand.data if isinstance(operand, Value) and isinstance(operand.data, int) else word(cx, operand)
        if isinstance(content, int):
            flags, known = flags | content << shift & mask, known | mask
        else:
            later.append((content, mask, shift))
    if isinstance(packed, Address) and any(mask == _ADDRESS_MASK for _, mask, _ in later):
        packed = packed.upper
    packed = _with_bits(cx, packed, flags, known)
    for content, mask, shift in sorted(later, key=lambda each: isinstance(each[0], Register)):
        if isinstance(content, Address) and isinstance(packed, int) and mask == _ADDRESS_MASK:
            packed = content._replace(upper=packed & ~mask)
        else:
            packed = _compute(cx, Op.FIELD, packed, content, mask, shift)
    return packed


def moved(cx: Context, packed: Word, elements: Operand, size: int) -> Word:
    """The word with its address so many elements further on."""
    if isinstance(elements, Value) and not isinstance(packed, Register):
        return displaced(packed, elements.data * size)
    if isinstance(elements, Value) and not elements.data:
        return packed
    return _compute(cx, Op.MOVE_DSD, packed, elements.data if isinstance(elements, Value) else word(cx, elements), size)
