"""How long a DSD operation on memory takes: its SIMD width, as strides and memory banks limit it."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import form_of, is_circular, operand_at, signed16, word_of
from meshwright.engine.wafer.loop.state import State

_CONFLICT_BYTES = 8
"""Two reads in a cycle must be in different banks, counted modulo 4; a bank is 16 bits wide."""


def memory_cycles(s: State, thread: int, now: int) -> int:
    table = F.VECTOR_OPS + s.w[thread + F.OPERATION] * F.VECTOR_OP_SIZE
    left, right = word_of(s, operand_at(thread, 1)), word_of(s, operand_at(thread, 2))
    paired = form_of(left) in (D.MEM1D, D.MEM4D) and form_of(right) in (D.MEM1D, D.MEM4D)
    lanes = s.code[table + (F.VECTOR_PAIRED_LANES if paired else F.VECTOR_LANES)]
    for number in range(3):
        lanes = min(lanes, widest(word_of(s, operand_at(thread, number)), number == 0))
    cycles = (s.w[thread + F.DONE] + lanes - 1) // lanes
    in_step = form_of(left) == form_of(right) == D.MEM1D and (left ^ right) >> D.STRIDE & 0xFFFF == 0
    if in_step and s.code[table + F.VECTOR_LANES] == 1 and (left - right) % _CONFLICT_BYTES == 0:
        if now >= s.probe[F.PROFILE_FROM]:
            s.code[s.w[thread + F.THREAD_PC] + F.LOST_TO_BANKS] += cycles
            s.code[s.w[thread + F.THREAD_PC] + F.BANK_PAIR] = (left & 0xFFFF) << 16 | right & 0xFFFF
        return 2 * cycles
    return cycles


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
