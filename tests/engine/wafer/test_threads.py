"""A run is the same however its cycles are cut into blocks and its strips are shared among threads."""

from pathlib import Path

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer import assembler, workers
from meshwright.engine.wafer.commands import Receive
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle
from support.wafer_programs import kernel
from support.wild_programs import Wild

WORKLOADS = Path(__file__).parents[2] / "programs" / "workloads"
CYCLE_BY_CYCLE = "compiled", 1, 2**60
SHARED = [("compiled", threads, 0) for threads in (1, 2, 4)]
UNCOMPILED = "uncompiled", 2, 0


@pytest.fixture
def outcome(monkeypatch):
    monkeypatch.setattr(assembler, "LARGE_PES", 0)

    def run(image, mode, threads, heavy_pace):
        monkeypatch.setenv("MESHWRIGHT_THREADS", str(threads))
        wafer = Wafer(image, mode)
        wafer.arena.probe[F.HEAVY_PACE] = heavy_pace
        wafer.debugger.trace(None)
        tickets = [wafer.submit(Receive("out", 500)) for _ in image.streams]
        halt = settle(wafer, 3000)
        found = wafer.diagnostics() + (wafer.explain_idle(tickets) if halt is Halt.IDLE else [])
        assert bool(wafer.arena.state.crew[F.ROUND]) == (threads > 1)
        counts = [wafer.arena.tallies(0, count).tolist() for count in (F.SPENT, F.ELEMENTS, F.BANK_PAIR)]
        return halt, wafer.cycle, found, wafer.log, counts, wafer.arena.w.tobytes(), wafer.events.traced().tobytes()

    return run


def test_wild_programs_fault_and_hang_alike(outcome):
    halts, codes = set(), set()
    for seed in range(12):
        image = Wild(seed).large_image(32, 80)
        expected = outcome(image, *CYCLE_BY_CYCLE)
        for way in SHARED:
            assert outcome(image, *way) == expected, (seed, way)
        halts.add(expected[0])
        codes |= {each.code for each in expected[2]}
    assert halts >= {Halt.FAULT, Halt.IDLE}
    assert "collision" in codes and any(code.startswith("hang") for code in codes)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_uncompiled_loop_agrees_with_four_threads(outcome, seed):
    image = Wild(seed).large_image(32, 32)
    assert outcome(image, *UNCOMPILED) == outcome(image, *SHARED[-1])


@pytest.mark.parametrize("workload", sorted(WORKLOADS.glob("*.mesh.toml")), ids=lambda path: path.name)
def test_the_workloads_end_alike(outcome, workload):
    image = compile_design(load_design(workload, None, {"count": "5", "width": "40", "height": "80"}))
    expected = outcome(image, *CYCLE_BY_CYCLE)
    assert expected[1] > 5 and not any(each.is_error for each in expected[2])
    if workload.name != "sparse.mesh.toml":  # It has one busy row, and nothing to share.
        assert all(outcome(image, *way) == expected for way in SHARED)


def test_columns_that_merge_and_print_end_alike(outcome, tmp_path):
    """Every PE sends south into its column's one color, which crosses all the tiles."""
    sketch = Sketch(32, 64, folder=tmp_path)
    sketch.kernel(slice(None), slice(0, 63), kernel("@mov32(fabout(0, 2), 7, .{ .async = true });", outputs=[0]))
    body = 'for (@range(u16, 126)) |_| { @mov32(&last, fabin(0, 1)); } out.print_string("all\\n");'
    declared = 'var last: u32 = 0; const out = @import_module("<simprint>");'
    sketch.kernel(slice(None), 63, declared + kernel(body, inputs=[0]))
    for x, y in np.ndindex(32, 64):
        sketch.route(x, y, 0, "NR>S" if y < 63 else "N>R")
    expected = outcome(sketch.image(), "compiled", 1, 2**60)
    assert [line.pe for line in expected[3]] == [(x, 63) for x in range(32)]
    assert all(outcome(sketch.image(), *way) == expected for way in SHARED)


@pytest.mark.parametrize("text", ["0", "two", "65", "1.5"])
def test_a_bad_number_of_threads_is_refused(monkeypatch, text):
    monkeypatch.setenv("MESHWRIGHT_THREADS", text)
    with pytest.raises(DiagnosticError, match=f"MESHWRIGHT_THREADS is '{text}', but must be a number from 1 to 64"):
        Wafer(Sketch(1).image())


def test_threads_that_lose_their_cores_are_halved(monkeypatch):
    monkeypatch.delenv("MESHWRIGHT_THREADS", raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(4), raising=False)
    crew = workers.Workers(Wafer(Sketch(32, 64).image()).arena)
    counts = []
    for share in (1.0, 0.5, 0.5):
        crew._weigh(1.0, share)
        counts.append(crew._count)
    assert counts == [4, 2, 1]
