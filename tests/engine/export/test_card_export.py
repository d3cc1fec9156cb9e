import ast
import io
import runpy
import shutil
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.export import plan_export, write_export
from meshwright.engine.tensors import parse_layout
from meshwright.samples import copy_sample, find_sample
from support.card_designs import write_design
from support.designs import EXAMPLES
from support.hosts import meshwright

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="kernels need a C++ compiler")


def export_of(path):
    design = load_design(path)
    return plan_export(design, compile_design(design))


@needs_compiler
def test_the_export_of_groups_runs_and_follows_its_kernel(tmp_path):
    write_export(export_of(find_sample("groups").design), tmp_path)
    result = meshwright("run", "run.py", cwd=tmp_path)
    assert (result.status, result.out.splitlines()[-1]) == (0, "box: leaders [30, 42, 54], results [30, 42, 54]")
    writer = tmp_path / "kernels" / "writer.cpp"
    writer.write_text(writer.read_text().replace("result(writer.me())", "result(writer.me() * 2)"))
    result = meshwright("run", "run.py", cwd=tmp_path)
    assert (result.status, result.out, result.err) == (
        1,
        "one_row: leaders [24], results [48]\n",
        "one_row: expected [24]\n",
    )


@needs_compiler
def test_tensors_odd_names_and_every_handler_survive_the_export(tmp_path):
    design = """dispatch_depth = 2
    groups.corner = { at = [0, 0], size = [2, 2] }
    [tensors]
    'a"); b' = { shape = [4, 4], group = "corner", dtype = "bf16", data = "arange(16)" }
    "../é" = { shape = [40, 40], tiled = true, dtype = "bfp_bf8" }
    [steps]
    a = { command = "spin", args = 8000, queued_cores = 3, wait = false }
    b = { command = "share", args = 7, group = "corner", exclusive = true, expect = 4 }
    c = { command = "nop" }
    d = { command = "count", expect = 120, wait = false }"""
    export = export_of(write_design(tmp_path, design))
    assert [each.code for each in export.diagnostics] == ["untested"]
    assert np.load(io.BytesIO(export.files["data/a____b_0.npy"]))[1].tolist() == [2, 3, 6, 7]
    write_export(export, tmp_path / "out")
    result = meshwright("run", "out/run.py", cwd=tmp_path)
    assert (result.status, [line.partition("results ")[2] for line in result.out.splitlines()]) == (
        0,
        ["[0]", "[4, 4]", "[0]", "[120]"],
    )


def test_what_komorebi_cannot_do_is_listed(tmp_path):
    design = copy_sample("shards", tmp_path)
    design.write_text(design.read_text().replace("[parameters]", 'runtime = "komorebi"\n[parameters]'))
    export = export_of(design)
    *left_out, untested = export.diagnostics
    assert [each.message.split()[1].strip(":") for each in left_out] == [
        "A",
        "B",
        "loaded",
        "by_rows",
        "doubling",
        "stored",
    ]
    assert all(f"# - {each.message}" in export.script for each in left_out)
    assert "untested on hardware" in untested.message and "untested on hardware" in ast.get_docstring(
        ast.parse(export.script)
    )
    assert {f"kernels/{name}" for name in ("handlers.h", "reader.cpp", "compute.cpp", "writer.cpp")} < set(export.files)
    layout = parse_layout(export.files["layouts.mlir"].decode() + "tensor<240x512xbf16, #layout_A_0>")
    assert (layout.layout.shard_shape, layout.layout.core_ranges, layout.warnings) == ((2, 4), (((1, 1), (4, 4)),), ())


@needs_compiler
@pytest.mark.parametrize("target", ["n150", "chip.yaml"])
def test_an_export_runs_on_the_card_that_it_was_made_for(tmp_path, target):
    shutil.copy(EXAMPLES / "chip.yaml", tmp_path)
    text = 'groups.g = { rows = [1] }\nsteps.lead = { command = "where", group = "g" }'
    write_export(export_of(write_design(tmp_path, text, target)), tmp_path / "out")
    ended = meshwright("run", tmp_path / "out" / "run.py")
    assert (ended.status, f"results [{8 if target == 'n150' else 3}]" in ended.out) == (0, True)


def calls_to_ttnn(folder, monkeypatch):
    """Runs an export's script against a stand-in that keeps the tensors that are alive, and their values."""
    alive = []

    def make(values, config):
        alive.append(SimpleNamespace(values=values, config=config))
        return alive[-1]

    def living(tensor):
        assert any(each is tensor for each in alive)
        return tensor.values

    ttnn = mock.MagicMock()
    ttnn.MemoryConfig = lambda *parts: object()
    ttnn.from_torch = lambda values, dtype, layout, device, memory_config: make(values, memory_config)
    ttnn.to_memory_config = ttnn.clone = lambda tensor, memory_config: make(living(tensor), memory_config)
    ttnn.to_torch = living
    ttnn.deallocate = lambda tensor: alive.pop([each is tensor for each in alive].index(True))
    torch = mock.MagicMock(from_numpy=np.array, full=lambda shape, value, dtype: np.full(shape, value))
    monkeypatch.setitem(sys.modules, "ttnn", ttnn)
    monkeypatch.setitem(sys.modules, "torch", torch)
    return runpy.run_path(folder / "run_ttnn.py")["run"]("device"), alive


def test_the_ttnn_script_loads_reshards_frees_and_fetches_as_the_design_does(tmp_path, monkeypatch):
    text = """[tensors]
    device = { shape = [4, 8], grid = [2, 2] }
    "x config" = { shape = [4, 8], layout = "width_sharded", grid = [1, 2] }
    x = { shape = [4, 8], data = 5 }
    half = { shape = [4, 8], dtype = "f16", grid = [1, 1], at = [1, 1] }
    [steps]
    a = { load = "device", data = "arange(32)" }
    b = { reshard = "device", to = "x config" }
    first = { fetch = "x config" }
    c = { reshard = "x", to = "x config", wait = false }
    d = { load = "half", data = 1 }
    second = { fetch = "x config" }"""
    export = export_of(write_design(tmp_path, text, "n150"))
    write_export(export, tmp_path / "out")
    fetched, alive = calls_to_ttnn(tmp_path / "out", monkeypatch)
    assert (fetched["first"].ravel().tolist(), fetched["second"].ravel().tolist()) == (list(range(32)), [5] * 32)
    assert len(alive) == 1
    left_out = [each.message for each in export.diagnostics[:-1]]
    assert left_out[0].startswith("tensor half") and left_out[1].startswith("step d") and len(left_out) == 2


@needs_compiler
def test_tensors_that_fit_only_in_turn_do_not_overflow_komorebis_script(tmp_path):
    text = """runtime = "komorebi"
    tensors.A = { shape = [1, 200000], grid = [1, 1] }
    tensors.B = { shape = [1, 200000], grid = [1, 1] }
    steps.a = { command = "nop", reads = "A", circular_buffers = 4096 }
    steps.b = { command = "nop", reads = "B" }"""
    export = export_of(write_design(tmp_path, text))
    assert [each.message for each in export.diagnostics[:-1]] == [
        "tensor B: komorebi's tensors last for the whole run, and those before it leave too little L1",
        "the circular buffers of step a take L1 only in simulation",
    ]
    write_export(export, tmp_path / "out")
    assert meshwright("run", tmp_path / "out" / "run.py").status == 0
