"""How long a DSD operation on memory takes: its SIMD width, as strides and memory banks limit it."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import Three, form_of, is_circular, signed16
from meshwright.engine.wafer.loop.primitives import apart, divide_unsigned, inlined, lowest_bit
from meshwright.engine.wafer.loop.races import global_before
from meshwright.engine.wafer.loop.reports import tally, tally_at
from meshwright.engine.wafer.loop.state import State

_CONFLICT_BYTES = 8
"""Two reads in a cycle must be in different banks, counted modulo 4; a bank is 16 bits wide."""
_SUM_CYCLES = 2
"""A sum into a scalar waits for the one before it."""


@inlined
def memory_cycles(s: State, pe: int, pc: int, words: Three, elements: int, now: int) -> int:
    table, (target, left, right) = F.VECTOR_OPS + s.code[pc + F.KIND] * F.VECTOR_OP_SIZE, words
    paired = form_of(left) in (D.MEM1D, D.MEM4D) and form_of(right) in (D.MEM1D, D.MEM4D)
    lanes = s.code[table + (F.VECTOR_PAIRED_LANES if paired else F.VECTOR_LANES)]
    if form_of(target) == D.POINTER:
        return _SUM_CYCLES * elements
    if s.code[table] == 4 and (is_strided(target) or is_strided(left) or is_strided(right)):
        per_element = meetings(target, left, right)
        if per_element > 1:
            return per_element * elements
        lanes = (lanes + 1) >> 1
    lanes = min(lanes, widest(target, True), widest(left, False), widest(right, False))
    cycles = (
        divide_unsigned(elements + lanes - 1, lanes)
        if lanes & (lanes - 1)
        else (elements + lanes - 1) >> lowest_bit(lanes)
    )
    if s.code[table + F.VECTOR_LANES] > 1 or not form_of(left) == form_of(right) == D.MEM1D:
        return cycles
    drift = (spacing_of(left) - spacing_of(right)) * s.code[table + 1] & _CONFLICT_BYTES - 1
    if drift:  # The sources move through the banks at different paces, and meet now and then.
        return cycles + (cycles * (drift & -drift) >> 3)
    if (left - right) % _CONFLICT_BYTES:
        return cycles
    lost = cycles if lie_together(s, pe, left & 0xFFFF, right & 0xFFFF) else cycles >> 1
    tally(s, pc, F.LOST_TO_BANKS, now, lost)
    pair = tally_at(pc) + F.BANK_PAIR
    s.own[pair] = max(s.own[pair], (left & 0xFFFF) << 16 | right & 0xFFFF)
    return cycles + lost


@apart
def lie_together(s: State, pe: int, one: int, other: int) -> bool:
    """Whether they are in one global or in neighbors. The vendor's linker may well place any others differently."""
    first, second = global_before(s, pe, min(one, other)), global_before(s, pe, max(one, other))
    return second >> 32 <= first & 0xFFFFFFFF


@inlined
def widest(word: int, writes: bool) -> int:
    """The most elements of an operand that one cycle can reach."""
    stride = spacing_of(word)
    if stride == 0:
        return 1 if writes else 8
    if stride == 1 or stride & 7 in (2, 3, 5, 6):
        return 8
    return 1 if stride & 7 == 0 else 2


def spacing_of(word: int) -> int:
    return signed16(word >> D.STRIDE) if form_of(word) == D.MEM1D and not is_circular(word) else 1


def is_strided(word: int) -> bool:
    return not -1 <= spacing_of(word) <= 1


def meetings(target: int, left: int, right: int) -> int:
    """Cycles an element, for 32-bit operands whose strides keep them all in the same banks."""
    sources = stays_in_bank(left, 4) + stays_in_bank(right, 4)
    return max(sources, stays_in_bank(target, 8) + stays_in_bank(left, 8) + stays_in_bank(right, 8))


def stays_in_bank(word: int, period: int) -> int:
    return 1 if is_strided(word) and spacing_of(word) & (period - 1) == 0 else 0
