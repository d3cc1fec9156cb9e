import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.image import descriptors
from meshwright.engine.image.bytecode import Instruction, Kind, MathFunction, Op, Register, VectorOp
from meshwright.engine.image.program import Function, Program, Task, TaskKind
from meshwright.engine.runs.run import Run
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer import built_loop
from meshwright.engine.wafer.loader import header_size
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle
from support.wafer_programs import busy_layout, drive_busy_layout
from support.wild_programs import run_wild

WORKLOADS = Path(__file__).parents[2] / "programs" / "workloads"
MODES = "compiled", "uncompiled"


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_compiled_and_uncompiled_runs_leave_the_same_state(tmp_path, arch):
    image = busy_layout(tmp_path, arch)
    compiled, uncompiled = (Run(Wafer(image, mode)) for mode in MODES)
    assert drive_busy_layout(compiled) == drive_busy_layout(uncompiled)
    assert np.array_equal(compiled.simulator.arena.w, uncompiled.simulator.arena.w)


@pytest.mark.parametrize("workload", sorted(WORKLOADS.glob("*.mesh.toml")), ids=lambda path: path.name)
def test_they_agree_at_any_cycle_however_the_steps_are_cut(workload):
    image = compile_design(load_design(workload, None, {"count": "6"}))
    compiled, uncompiled = (Wafer(image, mode) for mode in MODES)
    rng, halt = random.Random(0), Halt.PAUSED
    while halt is not Halt.IDLE:
        goal = compiled.cycle + rng.choice([1, 7, 90])
        halt = settle(compiled, goal)
        while uncompiled.cycle < compiled.cycle:
            uncompiled.advance(min(uncompiled.cycle + rng.randint(1, 5), compiled.cycle))
        pes = slice(header_size(compiled.arena.code), None)  # When a busy core is next looked at may differ.
        assert np.array_equal(compiled.arena.w[pes], uncompiled.arena.w[pes])


def random_arithmetic(rng):
    """Every scalar and DSD operation on awkward bits, each storing its result."""
    corners = [0, 1, -1, 15, 16, 63, 64, 0x7C00, 0x8000, 0x7F800000, 0xFF800000, 0x7FC00000, 2**63 - 1, -(2**63)]
    result, a, b = map(Register, range(3))
    code, address = [], 8

    def value():
        return rng.choice(
            [rng.choice(corners), rng.getrandbits(64), 0x3F000000 + rng.getrandbits(26), rng.getrandbits(15)]
        )

    for _ in range(2500):
        kind, floating = rng.choice(list(Kind)), rng.choice([Kind.F16, Kind.BF16, Kind.F32])
        op = Op(rng.randint(Op.ADD, Op.MATH))
        source = floating if op is Op.MATH else min(kind, Kind.I64) if Op.DIVIDE < op < Op.EQUAL else kind
        divisor = value() | 1 if source < Kind.F16 else value()
        code += Instruction(Op.MOVE, a, (value(),), source), Instruction(Op.MOVE, b, (divisor,), source)
        arguments = {Op.CONVERT: (a, source), Op.MATH: (a, b, rng.choice(list(MathFunction)))}.get(op, (a, b))
        code.append(Instruction(op, result, arguments, rng.choice(list(Kind)) if op is Op.CONVERT else source))
        code.append(Instruction(Op.STORE, None, (address, 0, result)))
        scalars = (descriptors.SCALAR << descriptors.FORM | value() & 0xFFFFFFFF for _ in range(3))
        operands = descriptors.POINTER << descriptors.FORM | address + 8, *scalars, 0
        code.append(Instruction(Op.VECTOR, None, operands, rng.choice(list(VectorOp)[:-1])))
        address += 12
    code.append(Instruction(Op.RETURN, None, (0,)))
    functions, tasks = (Function("main", 0, len(code), 3),), (Task(TaskKind.LOCAL, 8, 0),)
    return Program("random", {}, tuple(code), functions, data=bytes(address), tasks=tasks, activated=(8,))


def test_they_agree_on_every_operation_bit_for_bit():
    sketch = Sketch(1)
    sketch.programs, sketch.program_at[0, 0] = [random_arithmetic(random.Random(0))], 0
    compiled, uncompiled = (Wafer(sketch.image(), mode) for mode in MODES)
    assert settle(compiled) is settle(uncompiled) is Halt.IDLE
    assert np.count_nonzero(compiled.arena.w) > 3000
    assert np.array_equal(compiled.arena.w, uncompiled.arena.w)


def test_wild_programs_end_in_diagnostics_and_the_same_state():
    codes = set()
    for seed in range(60):
        (compiled, found), (uncompiled, _) = (run_wild(seed, mode) for mode in MODES)
        assert np.array_equal(compiled.arena.w, uncompiled.arena.w), seed
        codes |= {each.code for each in found}
    assert codes >= {"bad-descriptor", "hang-route", "hang-cycle"}


def test_a_misspelled_mode_is_refused(monkeypatch):
    monkeypatch.setenv("MESHWRIGHT_LOOP", "complied")
    with pytest.raises(DiagnosticError, match="MESHWRIGHT_LOOP is 'complied', but must be one of auto, compiled"):
        Wafer(Sketch(1).image())


def test_a_cache_that_cannot_be_written_is_named_and_the_run_goes_on(tmp_path):
    (tmp_path / "file").touch()
    script = (
        "from meshwright.engine import api; from meshwright.engine.wafer import stepper; stepper._LARGE_PES = 0;"
        f"print(api.load({str(next(WORKLOADS.glob('stream*.mesh.toml')))!r}, parameters={{'count': 2}}).run().pes > 0)"
    )
    environment = {**os.environ, "MESHWRIGHT_CACHE": str(tmp_path / "file"), "MESHWRIGHT_LOOP": "auto"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "True\n"
    assert done.stderr.count("set MESHWRIGHT_CACHE to a folder that you can write") == 1


def test_numba_switched_off_runs_uncompiled(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setattr(built_loop, "load", None)
    image = compile_design(load_design(WORKLOADS / "scalar.mesh.toml", None, {"count": "2"}))
    assert settle(wafer := Wafer(image, "compiled")) is Halt.IDLE and wafer.cycle > 0


def test_a_damaged_cache_is_built_again(tmp_path, monkeypatch):
    builds = [b"second", b"first"]
    monkeypatch.setattr(built_loop, "_folder", lambda: tmp_path)
    monkeypatch.setattr("meshwright.engine.wafer.native.object_code", builds.pop)
    assert built_loop.build() == built_loop.build() == b"first"
    (tmp_path / "loop").write_bytes((tmp_path / "loop").read_bytes()[:-1])
    assert not built_loop.is_ready()
    assert built_loop.build() == b"second" and built_loop.is_ready()


def test_a_run_that_waits_for_the_loop_says_so(monkeypatch, capsys):
    code = built_loop.build()
    monkeypatch.setattr(built_loop, "_kept", lambda: None)
    monkeypatch.setattr(built_loop, "build", lambda: code)
    built_loop.load.__wrapped__()
    assert "Waiting for the fast simulator" in capsys.readouterr().err
