"""Each quick way through the loop gives what the general one does. An armed debugger makes it take the general ones."""

import random
from pathlib import Path

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import Instruction, Kind, Op, Register, VectorOp
from meshwright.engine.image.program import Function, Program, Task, TaskKind
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer.costs import operand_widths
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle
from support.wild_programs import Wild

WORKLOADS = Path(__file__).parents[2] / "programs" / "workloads"
HALVES = [0, 1, 2, 0x3FF, 0x400, 0x1000, 0x3BFF, 0x3C00, 0x3C01, 0x3F80, 0x7BFF, 0x7C00, 0x7C01, 0x7E00, 0x7F7F, 0x7F80]
SINGLES = [0, 1, 0x7FFFFF, 0x800000, 0x33800000, 0x3F800000, 0x3F800001, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00001]
ON_LANES = [op for op in VectorOp if op <= VectorOp.FMOVS or VectorOp.FADDH <= op <= VectorOp.FMACHS]


def outcome(image, mode, is_general):
    wafer = Wafer(image, mode)
    wafer.arena.probe[F.ARMED] = F.HIT_NOT_FINITE * is_general
    halt, arena = settle(wafer, 10**7), wafer.arena
    memory = [arena.memory(pe).tobytes() for pe in arena.cores.tolist()]
    counts = [arena.tallies(0, count).tolist() for count in (F.SPENT, F.ELEMENTS, F.LOST_TO_BANKS)]
    return (
        halt,
        wafer.cycle,
        wafer.hops,
        wafer.diagnostics(),
        counts,
        arena.w[arena.cores + F.BUSY_CYCLES].sum(),
        memory,
    )


def one_pe(code, data, half=Kind.F16):
    code = (*code, Instruction(Op.RETURN, None, (0,)))
    functions, tasks = (Function("main", 0, len(code), 4),), (Task(TaskKind.LOCAL, 8, 0),)
    sketch = Sketch(1)
    sketch.programs = [Program("test", {}, code, functions, data=data, tasks=tasks, activated=(8,), half=half)]
    sketch.program_at[0, 0] = 0
    return sketch.image()


def memory(address, length, width, stride=1):
    return D.MEM1D << D.FORM | (width == 4) << D.WIDE | (stride & 0xFFFF) << D.STRIDE | length << D.EXTENT | address


def edge_values(width):
    edges = HALVES if width == 2 else SINGLES
    return np.array([*edges, *(each | 1 << 8 * width - 1 for each in edges)], f"u{width}")


@pytest.mark.parametrize("half", [Kind.F16, Kind.BF16])
@pytest.mark.parametrize("op", ON_LANES, ids=lambda op: op.name)
def test_lanes_equal_elements_on_edge_values_and_random_bits(op, half):
    rng, widths, length = np.random.default_rng(op), operand_widths(op), 1501
    pairs = np.meshgrid(edge_values(widths[1]), edge_values(widths[2]))
    sources = [rng.integers(0, 256**width, length, f"u{width}") for width in widths[1:]]
    for source, edges in zip(sources, pairs, strict=True):
        source[: edges.size] = edges.ravel()
    data = bytes(8) + b"".join(each.tobytes().ljust(6008, b"\0") for each in sources) + bytes(5 * 6008)
    thirds = [*edge_values(widths[2]).tolist(), *rng.integers(0, 256 ** widths[2], 18).tolist()]
    for start in range(0, len(thirds) if op >= VectorOp.FMACH else 1, 5):
        code = []
        for number, third in enumerate(thirds[start : start + 5], 2):
            places = zip((8 + 6008 * number, 8, 6016), widths, strict=True)
            words = [memory(address, length, width) for address, width in places]
            code.append(Instruction(Op.VECTOR, None, (*words, D.SCALAR << D.FORM | third, 0), op))
        image = one_pe(code, data, half)
        assert outcome(image, "compiled", False) == outcome(image, "compiled", True)


@pytest.mark.parametrize("mode", ["compiled", "uncompiled"])
def test_operands_that_overlap_step_or_are_scalars_give_what_one_element_at_a_time_would(mode):
    rng = random.Random(1)

    def operand(width, may_be_scalar):
        if may_be_scalar and rng.random() < 0.15:
            return D.SCALAR << D.FORM | rng.getrandbits(32)
        stride = rng.choice([1] * 8 + [0, 2, -1])
        return memory(200 + 2 * rng.choice([0, 0, 1, 2, 7, 8, 40, 100]), rng.choice([1, 8, 19, 24]), width, stride)

    for _ in range(300):
        op = rng.choice(ON_LANES * 3 + list(VectorOp)[:-1])
        words = [operand(width, number > 0) for number, width in enumerate(operand_widths(op))]
        code = [Instruction(Op.VECTOR, None, (*words, D.SCALAR << D.FORM | rng.getrandbits(32), 0), op)]
        image = one_pe(code, rng.randbytes(700), rng.choice([Kind.F16, Kind.BF16]))
        assert outcome(image, mode, False) == outcome(image, "compiled", True), code


def test_scalar_instructions_of_every_kind():
    rng, (result, a, b), code = random.Random(2), map(Register, range(3)), []
    for address in range(8, 40_000, 8):
        op, kind = Op(rng.randint(Op.MOVE, Op.LESS_EQUAL)), rng.choice(list(Kind))
        values = [rng.choice([0, 1, -1, 63, 64, 2**63 - 1, rng.getrandbits(64), rng.getrandbits(7)]) for _ in range(2)]
        values[1] |= op in (Op.DIVIDE, Op.REMAINDER)
        code += [Instruction(Op.MOVE, to, (value,), kind) for to, value in zip((a, b), values, strict=True)]
        code.append(Instruction(op, result, (a, rng.choice([b, rng.randint(1, 70)]))[: 1 + (op > Op.MOVE)], kind))
        code.append(Instruction(Op.STORE, None, (address, 0, result)))
    image = one_pe(code, bytes(40_000))
    quick = outcome(image, "compiled", False)
    assert quick[0] is Halt.IDLE and quick == outcome(image, "compiled", True)


@pytest.mark.parametrize("workload", sorted(WORKLOADS.glob("*.mesh.toml")), ids=lambda path: path.name)
def test_the_workloads(workload):
    image = compile_design(load_design(workload, None, {"count": "20", "width": "6"}))
    assert outcome(image, "compiled", False) == outcome(image, "compiled", True)


def test_wild_programs():
    for seed in range(150):
        quick, general = (outcome(Wild(seed).image(), "compiled", is_general) for is_general in (False, True))
        assert quick[:4] == general[:4] and (quick[0] is Halt.FAULT or quick == general), seed
