"""The cycles that each kind of instruction takes, from the target's table."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

from meshwright.engine.image.bytecode import Argument, Instruction, Kind, MathFunction, Op, Register, VectorOp
from meshwright.engine.image.program import Program
from meshwright.engine.targets.spec import Costs, WaferSpec
from meshwright.engine.wafer.loop.numbers import decode

V = VectorOp
_SINGLES = {V.MOV32, V.FMOVS, V.FADDS, V.FSUBS, V.FMULS, V.FMACS, V.FMAXS, V.FNEGS, V.FABSS, V.FNORMS}
_MIXED_WIDTHS = {
    V.FADDHS: (4, 4, 2),
    V.FMACHS: (4, 4, 2),
    V.FSCALES: (4, 4, 2),
    V.FH2S: (4, 2, 2),
    V.XP162FS: (4, 2, 2),
    V.FS2H: (2, 4, 4),
    V.FS2XP16: (2, 4, 4),
    V.DFILT: (0, 4, 4),
}
_FREE = (Op.FORGET, Op.BOUND, Op.ASSERT, Op.FRAME, Op.RETURN, Op.JUMP)
"""The loop adds the cost of ending a task, and of taking a jump."""
_KEEP_THEIR_CYCLES = (Op.JUMP, Op.JUMP_IF, Op.JUMP_UNLESS, Op.CALL, Op.RETURN, Op.VECTOR, Op.PRINT)


def operand_widths(op: VectorOp) -> tuple[int, int, int]:
    """The bytes of an element of the destination and of each source."""
    return _MIXED_WIDTHS.get(op, (4, 4, 4) if op in _SINGLES else (2, 2, 2))


def vector_table(spec: WaferSpec) -> list[int]:
    table: list[int] = []
    for op in VectorOp:
        widths = operand_widths(op)
        lanes = 1 if op.name.lower() in spec.scalar_operations else max(spec.simd_bytes // max(widths), 1)
        table += *widths, lanes, max(lanes // 2, 1)  # two sources in memory share its width
    return table


def instruction_costs(program: Program, costs: Costs) -> Iterator[tuple[int, int]]:
    """Each instruction's, and that of taking it if it is a jump, or of returning from it if it is a call."""
    for number, instruction in enumerate(program.code):
        cost = taken = _cost(instruction, costs)
        if Op.JUMP <= instruction.op <= Op.JUMP_UNLESS:
            goes_back = instruction.arguments[0] in range(number + 1)
            taken += costs.branch + (costs.loop if goes_back else 0)
        yield (0, 0) if instruction.is_absent else (cost, taken)


def paid_by_line(program: Program, costs: Costs) -> list[tuple[int, int]]:
    """`instruction_costs`, moved along each line to its last instruction, so that a PE rests between two lines."""
    paid, code = list(instruction_costs(program, costs)), program.code
    targets = {each.arguments[0] for each in code if Op.JUMP <= each.op <= Op.JUMP_UNLESS}
    for number, (earlier, later) in enumerate(pairwise(code), 1):
        runs_on = earlier.op not in _KEEP_THEIR_CYCLES and number not in targets and _share_a_line(earlier, later)
        if runs_on and paid[number] == (0, 0) and later.op not in (Op.RETURN, Op.VECTOR):
            owed = paid[number - 1][0]
            paid[number - 1 : number + 1] = (0, 0), (owed, 0 if later.op is Op.CALL else owed)
    return paid


def _share_a_line(one: Instruction, other: Instruction) -> bool:
    return bool(one.span and other.span and (one.span.file, one.span.line) == (other.span.file, other.span.line))


def _cost(instruction: Instruction, costs: Costs) -> int:
    op, arguments, kind = instruction.op, instruction.arguments, instruction.kind
    if op is Op.PRINT:
        return 1  # the log has room for one line a PE in each cycle
    if op in _FREE:
        return 0
    match op:
        case Op.MOVE | Op.CONVERT if isinstance(arguments[0], Register) and not _converts_floats(instruction):
            return 0  # the value stays where it is
        case Op.CONVERT if not isinstance(arguments[0], Register):
            return costs.integer
        case Op.CALL:
            return costs.call
        case Op.VECTOR:
            return costs.vector  # the loop adds its descriptors and its elements
        case Op.LOAD_DSR | Op.DSR_ADDRESS:
            return costs.descriptor
        case Op.MOVE_DSD:
            return costs.built_descriptor
        case Op.JUMP_IF | Op.JUMP_UNLESS:
            return costs.branch
        case Op.LOAD | Op.STORE if isinstance(arguments[0], Register):
            return costs.indexed + (costs.memory if Kind(kind).size > 2 else 0)
        case Op.LOAD | Op.STORE:
            return costs.memory
        case Op.OFFSET:  # Memory is addressed in 16-bit words, so a wider element needs its index scaled.
            return costs.address if isinstance(arguments[1], Register) and arguments[2] not in (1, 2) else costs.integer
        case Op.COPY:
            size, setup = arguments[2], costs.vector + 2 * costs.descriptor
            return setup if isinstance(size, Register) else min(size, setup + size // 8)
        case Op.MATH:
            return costs.floating if arguments[2] in (MathFunction.FLOOR, MathFunction.CEIL) else costs.math
        case Op.DIVIDE | Op.REMAINDER if not _is_power_of_two(arguments[1], kind):
            return costs.divide
        case Op.MULTIPLY if kind in (Kind.U32, Kind.I32) and not _is_power_of_two(arguments[1], kind):
            return costs.multiply
    if op is Op.CONVERT or (Op.MOVE < op < Op.CONVERT and kind >= Kind.F16):
        return costs.floating
    is_wide = Op.MOVE < op < Op.CONVERT and kind in (Kind.U32, Kind.I32)
    return costs.integer * (2 if is_wide else 1)  # Its integer unit has 16 bits.


def _converts_floats(instruction: Instruction) -> bool:
    if instruction.op is not Op.CONVERT:
        return False
    floats = range(Kind.F16, len(Kind))
    return instruction.kind in floats or instruction.arguments[1] in floats


def _is_power_of_two(factor: Argument, kind: int) -> bool:
    """Then a shift will do, or a product with an exact reciprocal."""
    if isinstance(factor, Register):
        return False
    return factor.bit_count() == 1 if kind < Kind.F16 else abs(math.frexp(decode(factor, kind))[0]) == 0.5
