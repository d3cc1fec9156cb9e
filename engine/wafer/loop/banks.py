"""How long a DSD operation on memory takes: its SIMD width, as strides and memory banks limit it."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import Three, form_of, is_circular, signed16
from meshwright.engine.wafer.loop.primitives import inlined, lowest_bit
from meshwright.engine.wafer.loop.reports import tally, tally_at
from meshwright.engine.wafer.loop.state import State

_CONFLICT_BYTES = 8
"""Two reads in a cycle must be in different banks, counted modulo 4; a bank is 16 bits wide."""


@inlined
def memory_cycles(s: State, pc: int, words: Three, elements: int, now: int) -> int:
    table, (target, left, right) = F.VECTOR_OPS + s.code[pc + F.KIND] * F.VECTOR_OP_SIZE, words
    paired = form_of(left) in (D.MEM1D, D.MEM4D) and form_of(right) in (D.MEM1D, D.MEM4D)
    lanes = s.code[table + (F.VECTOR_PAIRED_LANES if paired else F.VECTOR_LANES)]
    lanes = min(lanes, widest(target, True), widest(left, False), widest(right, False))
    cycles = (elements + lanes - 1) >> lowest_bit(lanes)
    in_step = form_of(left) == form_of(right) == D.MEM1D and (left ^ right) >> D.STRIDE & 0xFFFF == 0
    if in_step and s.code[table + F.VECTOR_LANES] == 1 and (left - right) % _CONFLICT_BYTES == 0:
        tally(s, pc, F.LOST_TO_BANKS, now, cycles)
        pair = tally_at(pc) + F.BANK_PAIR
        s.own[pair] = max(s.own[pair], (left & 0xFFFF) << 16 | right & 0xFFFF)
        return 2 * cycles
    return cycles


@inlined
def widest(word: int, writes: bool) -> int:
    """The most elements of an operand that one cycle can reach."""
    if form_of(word) == D.POINTER:
        return 1
    stride = signed16(word >> D.STRIDE) if form_of(word) == D.MEM1D and not is_circular(word) else 1
    if stride == 0:
        return 1 if writes else 8
    if stride == 1 or stride & 7 in (2, 3, 5, 6):
        return 8
    return 1 if stride & 7 == 0 else 2
