"""From a DSD instruction to a thread's row: its operands, options, length and microthread, and its cycles of setup."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import VectorOp
from meshwright.engine.targets.spec import MICROTHREADS
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import (
    NO_LENGTH,
    UNLIMITED,
    dsr_of,
    extent_of,
    form_of,
    open_operand,
    operand_at,
    word_of,
)
from meshwright.engine.wafer.loop.reports import fault, faulted
from meshwright.engine.wafer.loop.state import State

_OPTION_FIELDS = (D.ON_DONE_ACTIVATE, D.ON_DONE_UNBLOCK, D.ON_CONTROL_TASK, D.MICROTHREAD)


def uses_queue(s: State, pe: int, word: int) -> bool:
    if form_of(word) == D.DSR and dsr_of(s, pe, word):
        word = word_of(s, dsr_of(s, pe, word))
    return form_of(word) >= D.FABRIC_IN


def merge_options(earlier: int, later: int) -> int:
    """Flags add up, and of two tasks or microthreads the earlier holds."""
    for field in _OPTION_FIELDS:
        if (earlier >> field) & 0xFF:
            later &= ~(0xFF << field)
    return earlier | later


def prepare(s: State, pe: int, pc: int, words: tuple[int, int, int], third: int, given: int) -> None:
    """Decodes an operation into the main thread's row."""
    w = s.w
    thread, op = w[pe + F.THREADS], s.code[pc + F.KIND]
    options, length, inputs, microthread = 0, NO_LENGTH, 0, -1
    expected = UNLIMITED  # of its fabric inputs
    w[thread + F.SETUP] = s.code[pc + F.COST]
    for number in range(3):
        operand = operand_at(thread, number)
        width = s.code[F.VECTOR_OPS + op * F.VECTOR_OP_SIZE + number]
        loaded = open_operand(s, pe, operand, words[number], width)
        if faulted(s, pe):
            return
        options = merge_options(options, loaded if w[operand + F.SOURCE_DSR] else given)
        word = word_of(s, operand)
        form = form_of(word)
        if form >= D.MEM1D:
            if form != D.FABRIC_OUT:
                length = min(length, extent_of(s, operand, number == 0))
            is_again = number > 0 and words[number] == words[0]
            if form != D.FIFO and not w[operand + F.SOURCE_DSR] and not is_again:
                w[thread + F.SETUP] += s.code[F.DESCRIPTOR_COST]
        if form in (D.MEM1D, D.MEM4D):
            if word >> D.INDEX_OFFSET & 1:
                s.u16[2 * (operand + F.WORD)] = (word + 2 * (given & 0xFFFF)) & 0xFFFF
        elif form in (D.FABRIC_IN, D.FABRIC_OUT):
            if form == D.FABRIC_IN:
                inputs, expected = inputs + 1, min(expected, extent_of(s, operand, False))
            if microthread < 0 and (word >> D.QUEUE) & 0xFF < F.QUEUES:
                microthread = (word >> D.QUEUE) & 0xFF
            if (form == D.FABRIC_OUT) != (number == 0):
                fault(s, pe, F.BAD_DESCRIPTOR, 0, 0)
        elif number == 0 and form <= D.SCALAR and width:
            fault(s, pe, F.BAD_DESCRIPTOR, 0, 0)
    if op == VectorOp.DFILT and form_of(word_of(s, operand_at(thread, 1))) != D.FABRIC_IN:
        fault(s, pe, F.BAD_DESCRIPTOR, 0, 0)
    options = merge_options(options, given)
    if length == NO_LENGTH:  # a fabric output's own extent counts only when no source has one
        length = extent_of(s, operand_at(thread, 0), True)
    if options >> D.ON_CONTROL & 1 and length < expected and inputs:
        options, length = options | 1 << D.LINGERS, length + 1
    if options >> D.SINGLE_STEP & 1:
        w[thread + F.SETUP] = 0
    elif s.code[F.PACKS] and (inputs or form_of(word_of(s, operand_at(thread, 0))) == D.FABRIC_OUT):
        pack_by_default(s, thread)
    if inputs > 1 and s.code[F.OWNS_COLORS]:
        fault(s, pe, F.TWO_FABRIC_INPUTS, 0, 0)
    chosen = (options >> D.MICROTHREAD) & 0xFF
    if chosen > MICROTHREADS:
        fault(s, pe, F.BAD_DESCRIPTOR, 0, 0)
    s.q[(thread + F.OPTIONS) >> 1] = options
    w[thread + F.THREAD_PC] = pc
    w[thread + F.OPERATION] = op
    w[thread + F.MICROTHREAD] = -1 if not options >> D.ASYNC & 1 else chosen - 1 if chosen else microthread
    w[thread + F.LENGTH] = 1 if length == NO_LENGTH else min(length, 1) if options >> D.SINGLE_STEP & 1 else length
    w[thread + F.DONE] = w[thread + F.PARTIAL] = w[thread + F.RIVALS] = w[thread + F.PAUSE] = 0
    s.u32[thread + F.THIRD] = third & 0xFFFFFFFF


def pack_by_default(s: State, thread: int) -> None:
    """An operation has one SIMD width, so an operand that takes one element a wavelet makes them all do so."""
    for number in range(3):
        operand = operand_at(thread, number)
        word = word_of(s, operand)
        unpacked = form_of(word) in (D.FABRIC_IN, D.FABRIC_OUT) and not word & (1 << D.PACKED | 1 << D.PACKS_BY_DEFAULT)
        if unpacked or s.w[operand + F.WIDTH] == 4 or form_of(word) == D.POINTER:
            return
    for number in range(3):
        operand = operand_at(thread, number)
        if form_of(word_of(s, operand)) in (D.FABRIC_IN, D.FABRIC_OUT):
            s.q[(operand + F.WORD) >> 1] |= 1 << D.PACKED
