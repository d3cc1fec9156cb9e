"""The cycles that each kind of instruction takes, from the target's table."""

from __future__ import annotations

from collections.abc import Iterator

from meshwright.engine.image.bytecode import Argument, Instruction, Kind, Op, Register, VectorOp
from meshwright.engine.image.program import Program
from meshwright.engine.targets.spec import Costs, WaferSpec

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
_FREE = (
    Op.FORGET,
    Op.BOUND,
    Op.FRAME,
    Op.RETURN,
    Op.JUMP,
)  # the loop adds the cost of ending a task, and of taking a jump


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


def instruction_costs(program: Program, costs: Costs) -> Iterator[int]:
    for number, instruction in enumerate(program.code):
        yield _cost(instruction, costs) + costs.loop * _jumps_back(instruction, number)


def _jumps_back(instruction: Instruction, number: int) -> bool:
    return Op.JUMP <= instruction.op <= Op.JUMP_UNLESS and instruction.arguments[0] in range(number + 1)


def _cost(instruction: Instruction, costs: Costs) -> int:
    op, arguments = instruction.op, instruction.arguments
    if op is Op.PRINT:
        return 1  # the log has room for one line a PE in each cycle
    if instruction.free or op in _FREE:
        return 0
    match op:
        case Op.MOVE | Op.CONVERT if isinstance(arguments[0], Register) and not _converts_floats(instruction):
            return 0  # an optimizing compiler keeps the value where it is
        case Op.CALL:
            return costs.call if isinstance(arguments[0], Register) else 0  # and inlines direct calls
        case Op.VECTOR:
            return costs.vector  # the loop adds its descriptors and its elements
        case Op.LOAD_DSR | Op.DSR_ADDRESS:
            return costs.descriptor
        case Op.REBUILT:
            return costs.built_descriptor
        case Op.JUMP_IF | Op.JUMP_UNLESS:
            return costs.branch
        case Op.LOAD | Op.STORE:
            return costs.memory
        case Op.COPY:
            size, setup = arguments[2], costs.vector + 2 * costs.descriptor
            return setup if isinstance(size, Register) else min(size, setup + size // 8)
        case Op.MATH:
            return costs.math
        case Op.MULTIPLY | Op.DIVIDE | Op.REMAINDER if instruction.kind < Kind.F16 and _is_shift(arguments[1]):
            return costs.integer
        case Op.DIVIDE | Op.REMAINDER:
            return costs.divide
    if op is Op.CONVERT or (Op.MOVE < op < Op.CONVERT and instruction.kind >= Kind.F16):
        return costs.floating
    return costs.multiply if op is Op.MULTIPLY else costs.integer


def _converts_floats(instruction: Instruction) -> bool:
    return instruction.op is Op.CONVERT and any(
        k in range(Kind.F16, len(Kind)) for k in (instruction.kind, instruction.arguments[1])
    )


def _is_shift(factor: Argument) -> bool:
    return isinstance(factor, int) and factor.bit_count() == 1
