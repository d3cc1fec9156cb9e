import ast
import sys
from collections import Counter

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.design.file import load_design
from meshwright.engine.design.functions import FUNCTIONS
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export import plan_export, write_export
from meshwright.engine.export.helpers import HELPERS
from meshwright.engine.export.importer import import_script
from meshwright.engine.export.source import Source
from meshwright.engine.hosts.sdk.layout.region import CodeRegion
from meshwright.engine.steps.run import run_steps
from meshwright.samples import copy_sample
from support.designs import CHAIN, design_in, layout_of, region, write_design
from support.hosts import meshwright


def planned(design):
    return plan_export(design, compile_design(design))


def round_trip(design, folder):
    """Runs the export by importing it, which must give the same layout and a design that passes."""
    script = write_export(planned(design), folder)[0]
    assert import_script(script, [], folder / "again.mesh.toml") == []
    again = load_design(folder / "again.mesh.toml")
    image = compile_design(again)
    assert layout_of(image) == layout_of(compile_design(design))
    assert run_steps(again, image).ok
    return script.read_text()


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_export_passes_and_fails_with_its_kernel(tmp_path):
    write_export(planned(design_in(tmp_path / "design")), tmp_path / "out")
    assert meshwright("run", "out/run.py", "--", "--arch", "wse2")[:2] == (0, "SUCCESS!\n")
    kernel = tmp_path / "out" / "scale.csl"
    kernel.write_text(kernel.read_text().replace("@fmuls", "@fadds"))
    ended = meshwright("run", "out/run.py")
    assert ended.status == 1 and "FAILED: y differs in 4 of 4 values" in ended.err


def test_files_that_only_the_compiler_can_name_are_exported(tmp_path):
    (real := tmp_path / "deep" / "real").mkdir(parents=True)
    (tmp_path / "link").symlink_to(real)
    design = design_in(tmp_path / "link")
    (real / "inc").mkdir()
    (real / "inc" / "a.csl").write_text('const k = @import_comptime_value(u16, "../k.json");')
    (real / "k.json").write_text("5")
    with (real / "scale.csl").open("a") as kernel:
        kernel.write('comptime { @comptime_assert(a.k == 5); }\nconst a = @import_module(@strcat("inc/a", ".csl"));')
    assert set(planned(design).files) == {"run.py", "scale.csl", "inc/a.csl", "k.json"}
    round_trip(design, tmp_path / "out")


def test_gemv_stays_short_and_imports_only_the_sdk_numpy_and_the_standard_library(tmp_path):
    path = copy_sample("gemv", tmp_path)
    small = round_trip(load_design(path), tmp_path / "out")
    large = planned(load_design(path, overrides={"width": 64, "height": 64})).script
    assert large == small.replace("width = 4\nheight = 4", "width = 64\nheight = 64")
    nodes = [node for node in ast.walk(ast.parse(small)) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {(getattr(node, "module", None) or node.names[0].name).split(".")[0] for node in nodes}
    assert modules - sys.stdlib_module_names == {"cerebras", "numpy"}


def test_names_stay_text_and_cannot_shadow_the_script(tmp_path):
    document = Document.open(write_design(tmp_path))
    for keys, name in (
        (("regions", "first"), 'a"); b'),
        (("regions", "second", "colors", "rx"), "[red]x"),
        (("streams", "x"), "{x}\\"),
        (("parameters", "n"), "np"),
        (("steps", "x"), "layout"),
    ):
        edits.rename(document, keys, name)
    assert '"a\\"); b"' in round_trip(document.design, tmp_path / "out")


MANY_FORMS = (
    '[parameters]\nw = 5\nhalf = "(w + 1) / 2"\n[colors]\nshared = 7\n'
    + region("a", (1, 0), ("w", 2))
    + """\
let.w = "w - 1"
colors = { even = "auto", odd = "auto", loop = "w + 8" }
params.tag = { all = "2 * pe_x + pe_y", "-2:, -1" = "max(w, 1)", "half, 0" = 0 }
params.tint = "@odd if pe_x % 2 else @even"
paint.shared = { "::2, :" = "R > R", "1:1, :" = "W > R" }
paint.loop = "R > R"
symbols.tile = "load('tile.csv')"

[regions.b]
kernel = "idle.csl"
at = { below = "a", gap = "half" }
paint."a.even" = "W > E"
symbols.mark = [3]

[streams]
there = { input = "a.even", at = [1, 5] }
back = { output = "a.even", at = [1, 5] }

[steps]
p = { send = "there", data = "randint(0, 9, 3)", type = "f16" }
q = { receive = "back", count = "half", type = "f16", expect = "p" }
r = { send = "there", data = "q * -1.01", type = "bf16", wait = true }
s = { receive = "back", count = 3, type = "bf16", expect = "r", tolerance = 0, wait = true }
tile = { read = "a.tile", expect = "load('tile.csv')" }
marks = { read = "a.mark", pes = "top", expect = [0, 2, 4, 0, 8] }
own = { read = "b.mark", expect = 3 }
sum = { check = "sum(marks) == 14" }
"""
)


def test_every_form_of_a_design_comes_back_the_same(tmp_path):
    np.savetxt(tmp_path / "tile.csv", np.arange(60).reshape(4, 15), delimiter=",")
    design = design_in(tmp_path, MANY_FORMS)
    assert len(run_steps(design, compile_design(design)).checked) == 6
    assert "for pe_x in range(w):" in round_trip(design, tmp_path / "out")
    assert [each.code for each in planned(design).diagnostics].count("simulator-only") == 3


@pytest.mark.parametrize("name", [*FUNCTIONS, "random", "randint"])
def test_each_function_means_the_same_in_an_export(name):
    arguments = {
        **dict.fromkeys(("max", "min", "maximum", "minimum", "roll", "tile", "repeat", "pad", "round"), "m, 2"),
        **dict.fromkeys(("zeros", "ones", "random"), "2, 3"),
        **dict.fromkeys(("sum", "cumsum", "flip"), "m, axis=1"),
        "where": "m > 2, m, 0",
        "clip": "m, 2, 3",
        "arange": "1, 7, 2",
        "eye": "2",
        "outer": "m, [1, 2]",
        "reshape": "m, 1, -1",
        "randint": "1, 9, 4",
        "concatenate": "(m, m), axis=1",
    }
    scope = Scope(Design(data={"m": "[[1.25, 4.5], [3.001, 2]]"})).with_data()
    text = f"{name}({arguments.get(name, 'm')})"
    names = {"np": np, "rng": np.random.default_rng(0), "m": scope.names["m"]}
    exec(HELPERS["round_to_bf16"], names)
    assert np.array_equal(eval(Source(scope).python(text, arrays=True), names), scope.value(text))


def test_what_the_machine_or_the_sdk_may_not_do_is_named(tmp_path):
    pinned = CHAIN.replace('"second.in" }', '"second.in", path = "S2 E5" }').replace(
        '"first.in" }', '"first.in", at = [0, 1] }'
    )
    export = planned(design_in(tmp_path, pinned))
    assert [each.code for each in export.diagnostics] == ["path-not-exported", "io-site", "export-note"]
    assert export.script.count("io_loc") == 1 and "may differ" in export.script
    assert "io-site" not in [
        each.code for each in planned(design_in(tmp_path, pinned.replace("[0, 1]", "[0, 0]"))).diagnostics
    ]


SIGNED = """
[parameters]
gain = 0.00001
[regions.a]
kernel = "real.csl"
size = [2, 1]
params = { k = "gain", shift = -3 }
[regions.b]
kernel = "real.csl"
params = { k = -2, shift = 4 }
[steps]
a = { read = "a.v", expect = "[gain, -3, gain, -3]", tolerance = 1e-9 }
b = { read = "b.v", expect = [-2, 4] }
"""


def test_negative_and_fractional_params_go_into_a_copy_of_the_kernel(tmp_path):
    kernel = "param k: f32;\nparam shift : i16 = 1;\nexport var v = [2]f32{ k, @as(f32, shift) };"
    (tmp_path / "real.csl").write_text(kernel)
    assert '{"k": gain, "shift": -3}' in round_trip(design_in(tmp_path, SIGNED), tmp_path / "out")
    with pytest.raises(DiagnosticError, match="cannot set shift to a negative number"):
        planned(design_in(tmp_path, SIGNED.replace("shift = -3", 'shift = "-pe_x"')))


def test_a_changed_file_is_not_overwritten_without_force(tmp_path):
    out = tmp_path / "out"
    write_export(planned(design_in(tmp_path)), out)
    longer = planned(design_in(tmp_path, CHAIN.replace("n = 4", "n = 5")))
    script = write_export(longer, out)[0]
    script.write_text(mine := script.read_text() + "# mine\n")
    with pytest.raises(DiagnosticError, match="has been changed since it was exported"):
        write_export(longer, out)
    assert script.read_text() == mine and "n = 5" in mine
    assert write_export(longer, out, force=True)[0].read_text() == longer.script


def test_an_export_writes_only_inside_its_folder(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "two.csl").write_text("const two: u16 = 2;")
    (tmp_path / "design").mkdir()
    (tmp_path / "design" / "k.csl").write_text('export var v: u16 = @import_module("../lib/two.csl").two;')
    export = planned(design_in(tmp_path / "design", '[regions.a]\nkernel = "k.csl"'))
    assert sorted(export.files) == ["design/k.csl", "lib/two.csl", "run.py"]
    before = contents(tmp_path)
    write_export(export, "out")
    assert {path.relative_to(tmp_path).parts[0] for path in contents(tmp_path).keys() - before} == {"out"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["run.py", "scale.csl", "data", "data/x.npy", ".meshwright-export.json"])
@pytest.mark.parametrize("leads_to", ["design", "design/idle.csl", "nowhere", "out/mine", "itself"])
def test_an_export_never_writes_through_a_link(tmp_path, name, leads_to):
    np.save(tmp_path / "x.npy", np.ones(4))
    export = planned(design_in(tmp_path / "design", CHAIN.replace("random(n)", f"load('{tmp_path}/x.npy')")))
    link = tmp_path / "out" / name
    link.parent.mkdir(parents=True)
    (tmp_path / "out" / "mine").write_text("mine")
    link.symlink_to(link if leads_to == "itself" else tmp_path / leads_to)
    before = contents(tmp_path)
    with pytest.raises(DiagnosticError, match="this is a link"):
        write_export(export, "out", force=True)
    assert contents(tmp_path) == before


def test_a_kernel_above_a_linked_folder_is_the_one_that_the_design_runs(tmp_path):
    design_in(tmp_path / "real" / "design", CHAIN.replace('"scale.csl"', '"../scale.csl"'))
    kernel = (tmp_path / "real" / "design" / "scale.csl").rename(tmp_path / "real" / "scale.csl")
    (tmp_path / "scale.csl").write_text("another kernel")
    (tmp_path / "link").symlink_to(tmp_path / "real" / "design")
    assert planned(load_design(tmp_path / "link" / "test.mesh.toml")).files["scale.csl"] == kernel.read_bytes()


def test_not_even_force_replaces_the_designs_own_data_or_a_folder(tmp_path):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data" / "x.npy", np.ones(4))
    np.save(tmp_path / "x.npy", np.zeros(4))
    export = planned(design_in(tmp_path, CHAIN.replace("random(n)", "load('x.npy') + load('data/x.npy')")))
    (tmp_path / "out" / "scale.csl").mkdir(parents=True)
    before = contents(tmp_path)
    for folder, message in ((".", "the design itself reads this file"), ("out", "needs a file here")):
        with pytest.raises(DiagnosticError, match=message):
            write_export(export, folder, force=True)
    assert contents(tmp_path) == before


def test_a_file_of_the_users_that_matched_an_export_is_still_theirs(tmp_path):
    write_design(tmp_path / "out")
    write_export(planned(design := design_in(tmp_path / "design")), "out")
    with (tmp_path / "design" / "scale.csl").open("a") as kernel:
        kernel.write("// changed")
    with pytest.raises(DiagnosticError, match="was not written by an export"):
        write_export(planned(design), "out")


def test_nothing_in_a_design_becomes_code(tmp_path):
    path = write_design(tmp_path).rename(tmp_path / "coding: utf-16 \udcff\nexit().mesh.toml")
    compile(planned(load_design(path)).files["run.py"], "run.py", "exec")
    with pytest.raises(DiagnosticError, match="has no function 'exit'"):
        planned(design_in(tmp_path, CHAIN.replace("random(n)", "random(n) if n else exit(1)")))
    (tmp_path / "run.py").write_text("const one = 1;")
    with pytest.raises(DiagnosticError, match="could clash with the export's script"):
        planned(design_in(tmp_path, '[regions.a]\nkernel = "run.py"'))


@pytest.mark.parametrize(
    ("sample", "sizes"), [("gemv", {}), ("stencil", {}), ("allreduce", {}), ("gemv", {"width": 1})]
)
def test_no_pe_is_given_a_param_twice(tmp_path, monkeypatch, sample, sizes):
    given, set_param = Counter(), CodeRegion._set_param

    def counted(region, pes, name, *rest):
        xs, ys = Scope(Design()).pes(pes, region._width, region._height)
        given.update((region, name, x, y) for x in xs for y in ys)
        set_param(region, pes, name, *rest)

    monkeypatch.setattr(CodeRegion, "_set_param", counted)
    script = round_trip(load_design(copy_sample(sample, tmp_path), None, sizes), tmp_path / "out")
    assert max(given.values()) == 1
    assert "for Cerebras SDK 2.10." in script


@pytest.mark.parametrize(
    ("test", "left"),
    [("4 == 1", False), ("1 == 1 and n > 2", "n > 2"), ("n > 2 or 2 % 2 == 0", True), ("n > 2 and not 1", False)],
)
def test_what_no_parameter_can_change_is_decided(test, left):
    source = Source(Scope(Design()))
    assert source.condition(test) == left
    assert source.python(f"1 if {test} else 2") == {True: "1", False: "2"}.get(left, f"1 if {left} else 2")


def test_a_check_of_an_empty_array_fails_in_an_export_too(tmp_path):
    design = design_in(tmp_path / "design", MANY_FORMS.replace("sum(marks) == 14", "marks[marks > 99] > 0"))
    np.savetxt(tmp_path / "design" / "tile.csv", np.arange(60).reshape(4, 15), delimiter=",")
    write_export(planned(design), tmp_path / "out")
    status, _, err = meshwright("run", "out/run.py")
    assert (status, "FAILED: sum does not hold" in err) == (1, True)
