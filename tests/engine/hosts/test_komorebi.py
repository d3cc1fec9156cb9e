import shutil

import numpy as np
import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.hosts import komorebi as km
from support.hosts import meshwright

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="kernels need a C++ compiler")

HEADER = """
enum : unsigned { kHandlerMix = 1, kHandlerTally = 0x2 /* kHandlerOld = 9; */ };
constexpr unsigned kHandlerBusyLoop = 3u, kHandlerSquare = 4, kHandlerMute = 5, kHandlerWild = 6;
"""
WRITER = """#include "komorebi/device/km_worker.hpp"
#include "handlers.h"
static uint32_t tally = 0;
void kernel_main() {
    km::Writer out;
    out.run([&](const km_command_t& c) {
        const uint32_t rank = out.me() - km::first(c);
        switch (km::handler(c)) {
        case kHandlerMix: out.result(out.me() * SCALE + km::partition(c.a0, c.a9, km::count(c)).len); break;
        case kHandlerTally: out.result(tally += get_compile_time_arg_val(0)); break;
        case kHandlerBusyLoop: for (volatile uint32_t n = 0; n < rank * c.a0;) n = n + 1; break;
        case kHandlerSquare: { auto* mine = (uint32_t*)(uintptr_t)c.a0; mine[1] = mine[0] * mine[0]; break; }
        case kHandlerWild: *(volatile uint32_t*)(uintptr_t)c.a0 = 1;
        }
        return km::handler(c) != kHandlerMute || rank != 1;
    });
}
"""


def write_kernels(folder, writer=WRITER):
    folder.mkdir()
    for name, text in {"handlers.h": HEADER, "writer.cpp": writer, "reader.cpp": "", "compute.cpp": ""}.items():
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    options = {"defines": {"SCALE": 1000}, "compile_args": {"writer": [5]}}
    return km.Program("trial", kernels=folder, handlers=folder / "handlers.h", **options)


@pytest.fixture
def program(tmp_path):
    return write_kernels(tmp_path / "my kérnels")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with km.Session() as session:
        yield session.load(write_kernels(tmp_path_factory.mktemp("shared") / "kernels"), deadline=0.05)


def test_a_header_names_the_handlers(program):
    assert program.handlers == {"mix": 1, "tally": 2, "busy_loop": 3, "square": 4, "mute": 5, "wild": 6}


def test_the_kernel_computes_the_leaders_result(run):
    handles = [run.submit("mix", (first, 4), [11, *[0] * 8, rank], result=True) for first, rank in ((7, 0), (50, 3))]
    events = run.wait(handles[::-1])
    assert [(event.kind, event.auxiliary, event.result) for event in events] == [
        ("done", 50, 50_002),
        ("done", 7, 7003),
    ]
    assert run.wait(run.submit(0)).result is None


def test_each_core_keeps_its_own_variables(run):
    groups = [(20, 2), (20, 1), (21, 3), (23, 1), (30, 1)]
    assert [run.wait(run.submit("tally", group, result=True)).result for group in groups] == [5, 10, 10, 10, 5]


def test_time_follows_the_slowest_core(run):
    empty, counting = (run.wait(run.submit("busy_loop", (0, cores), [100_000])).microseconds for cores in (1, 4))
    assert 1.6 < empty < 2.2
    assert counting == pytest.approx(1780, rel=0.2)


def test_a_wait_can_time_out_and_be_repeated(run):
    slow, quick = run.submit("busy_loop", (0, 2), [100_000]), run.submit("mix", 3, [1], queued=True)
    with pytest.raises(km.WaitTimeout, match=f"still pending after 0.0001 s: handle {slow}"):
        run.wait([quick, slow], timeout=1e-4)
    assert run.event(slow) is None
    assert run.wait_any([slow, quick])[:3] == (quick, "done", 2)
    assert len(run.submit_many(0, [0, 9], [2, 2])) + 1 == run.drain() == 3


def test_a_core_that_does_not_report_misses_the_deadline(run):
    with pytest.raises(km.CommandTimeout, match=r"missed its deadline of 0\.05 s: core 41 did not report"):
        run.wait(run.submit("mute", (40, 3)))
    with pytest.raises(km.CommandTimeout, match="cores 101, 102 did not report"):
        run.wait(run.submit("busy_loop", (100, 3), [2**30]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": (110, 20)}, "group (110, 20) is not inside 120 cores"),
        ({"args": range(11)}, "11 arguments; a command has 10"),
        ({"args": [-1]}, "arguments are 32-bit unsigned words"),
        ({"handler": 240}, "handler 240: not NOP and not in 1..KM_HANDLER_USER_MAX"),
        ({"handler": "mixx"}, "trial has no handler 'mixx'; did you mean 'mix'?"),
        ({"group": 2, "queued": True, "exclusive": True}, "a queued command cannot be exclusive"),
    ],
)
def test_a_bad_command_stops_at_submit(run, options, message):
    with pytest.raises(ValueError) as raised:
        run.submit(**{"handler": "mix", **options})
    assert str(raised.value) == message


def test_what_is_not_simulated_is_refused_by_name(run):
    with pytest.raises(DiagnosticError, match="a command to an X280 cluster is not supported"):
        run.submit("mix", cluster=1)
    with pytest.raises(DiagnosticError, match=r"Run\.all_reduce is not supported"):
        run.all_reduce()


def test_a_kernel_works_on_its_shard_in_l1(program):
    with km.Session() as session:
        shards = session.tensor([[core + 2, 0] for core in range(6)], "uint32", shard_grid=(3, 2))
        weights = session.tensor(np.full((40, 70), 1.001), "bfloat16", layout="tile")
        run = session.load(program)
        run.submit_many("square", [0, 12], [3, 2], [[shards.address]] * 2)
        with pytest.raises(km.KomorebiError, match="while a run is loaded"):
            shards.read()
        run.stop()
        assert shards.read()[:, 1].tolist() == [4, 9, 16, 25, 36, 0]
        assert (weights.pages, weights.page_bytes, set(weights.read().flat)) == (6, 2048, {1.0})
        with pytest.raises(km.L1BudgetError, match="tensor 2: 1,600,000 bytes"):
            session.empty((1, 400_000), "float32", shard_grid=(1, 1))


def test_a_kernel_that_crashes_names_its_core(program):
    with (
        pytest.raises(DiagnosticError, match=r"(?s)writer kernel was stopped by SIGSEGV.*PE \(3,1\)"),
        km.Session() as session,
    ):
        run = session.load(program)
        run.wait(run.submit("wild", (15, 1), [16]))


def test_a_kernel_that_needs_more_is_told_what_there_is(tmp_path):
    program = write_kernels(tmp_path / "k", WRITER.replace("switch", "noc_async_read_barrier(); switch"))
    with pytest.raises(km.ProgramError) as raised:
        km.Session().load(program)
    (problem,) = raised.value.diagnostics
    assert (problem.span.brief, "noc_async_read_barrier" in problem.message) == ("writer.cpp:8", True)
    assert "cannot use the NoC" in problem.notes[0].message


def test_a_missing_compiler_or_kernel_is_named(program, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(km.ProgramError, match=r"needs a C\+\+ compiler, and CXX names 'no-such-compiler'"):
        km.Session().load(program)
    (program.kernels / "reader.cpp").unlink()
    with pytest.raises(FileNotFoundError, match=r"trial: no kernel source \[.*reader\.cpp\]"):
        km.Session().load(program)


def test_a_script_imports_komorebi_under_meshwright_run(program, tmp_path):
    (tmp_path / "script.py").write_text(
        "import komorebi as km\n"
        "program = km.Program('p', 'my kérnels', defines={'SCALE': 2}, compile_args={'writer': [0]})\n"
        "with km.Session() as session:\n"
        "    run = session.load(program)\n"
        "    print(session.grid, run.wait(run.submit(1, (21, 1), result=True)).result)\n"
        "km.Stream\n",
        encoding="utf-8",
    )
    result = meshwright("run", "script.py", cwd=tmp_path)
    assert (result.status, result.out) == (1, "(12, 10) 42\n")
    assert result.err.startswith("script.py:6: error: komorebi.Stream is not supported")
