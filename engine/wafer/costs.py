"""The cycles that each kind of instruction takes, from the target's table."""

from __future__ import annotations

from meshwright.engine.wafer.bytecode import Instruction, Kind, Op, Register, VectorOp
from meshwright.engine.wafer.spec import Costs, WaferSpec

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
_ALWAYS_TIMED = (Op.RETURN, Op.PRINT)  # the loop counts on time passing in each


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


def instruction_cost(instruction: Instruction, costs: Costs) -> int:
    op = instruction.op
    if instruction.free or op in (Op.BOUND, Op.FRAME):
        return 1 if op in _ALWAYS_TIMED else 0
    if op is Op.VECTOR:
        return costs.vector  # the loop adds its descriptors and its elements
    if op is Op.LOAD_DSR:
        return costs.built_descriptor if isinstance(instruction.arguments[1], Register) else costs.descriptor
    if op in (Op.CALL, Op.RETURN):
        return max(costs.call, 1)
    if op in (Op.JUMP_IF, Op.JUMP_UNLESS):
        return costs.branch
    if op is Op.JUMP:
        return 0  # the loop adds the cost of taking it
    if op in (Op.LOAD, Op.STORE):
        return costs.memory
    if op is Op.COPY:
        size = instruction.arguments[2]
        setup = costs.vector + 2 * costs.descriptor
        return setup if isinstance(size, Register) else min(size, setup + size // 8)
    if op in (Op.DIVIDE, Op.REMAINDER):
        return costs.divide
    if op is Op.MATH:
        return costs.math
    if op <= Op.CONVERT and op is not Op.MOVE and instruction.kind >= Kind.F16:
        return costs.floating
    return costs.multiply if op is Op.MULTIPLY else max(costs.integer, 1)
