import json
import shutil
from pathlib import Path

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.csl.library import LIBRARY
from meshwright.engine.design.file import load_design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export.importer import import_script
from meshwright.engine.export.memcpy.importing.literals import LIBRARY_FIELDS
from meshwright.engine.export.memcpy.likeness import difference
from meshwright.engine.targets import find_target
from support.hosts import meshwright
from support.memcpy_designs import export, passes_both_ways, run

PROGRAM = Path(__file__).parents[3] / "programs" / "prefix_sums"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROGRAM, tmp_path / "program"))
    return Path.cwd()


def imported(folder):
    said = import_script(folder / "commands.sh", [], path := folder / "sums.mesh.toml")
    return path, {each.code: each.message for each in said}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_commands_script_becomes_a_design_that_runs_exports_and_resizes(folder):
    path, said = imported(folder)
    assert list(said) == ["import-timing"]
    design = load_design(path)
    assert (design.parameters["width"], list(design.colors), list(design.regions)) == (5, ["even", "odd"], ["sums"])
    assert design.regions["sums"].params["is_last"] == {"all": "pe_x == width - 1"}
    assert passes_both_ways(path)[0].checked == ("got_values",)
    for width in (2, 8, 13):
        params = {"width": width, "rows": 3, "count": 2}
        original = compile_layout(
            "layout.csl", LayoutOptions(find_target("wse3"), None, (4, 1), params, memcpy=True, sdk="2.10")
        )
        assert difference(original, compile_design(load_design(path, None, params))) is None
    shutil.copy("run.py", "export")
    edit(folder / "export" / "commands.sh", "width=5", "width=7")
    assert meshwright("run", "export/commands.sh") == (0, "the sums are right\n", "")
    edit(folder / "sums.csl", "@fadds", "@fsubs")
    assert [each.code for each in run(path).diagnostics] == ["expectation-failed"]


def test_other_values_are_refused_once_and_the_remedy_works(folder):
    path, _ = imported(folder)
    status, _, err = meshwright("run", path.name, "--set", "width=3")
    assert (status, err.count("[unmet-requirement]")) == (1, 1)
    assert "error: the steps that follow are only for width == 5 and rows == 2 and count == 3. For other" in err
    status, _, err = meshwright("export", path.name, "--set", "width=3", "-o", "narrow")
    assert status == 0 and "the exported run.py has no steps, and only fails" in err
    for width in (5, 3):  # at the recorded width too, it has no steps to pass
        edit(folder / "narrow" / "commands.sh", f"width={8 - width}", f"width={width}")
        status, _, err = meshwright("run", "narrow/commands.sh")
        assert (status, err.count("\n")) == (1, 1) and err.endswith("has none; put your own run.py in its place\n")
    shutil.copy("run.py", "narrow")
    assert meshwright("run", "narrow/commands.sh") == (0, "the sums are right\n", "")


def test_an_exported_script_refuses_other_values_before_it_starts_a_runtime(folder):
    meshwright("export", imported(folder)[0].name, "-o", "same")
    edit(folder / "same" / "commands.sh", "width=5", "width=3")
    status, _, err = meshwright("run", "same/commands.sh")
    assert (status, err.count("\n")) == (1, 1) and err.startswith("FAILED: this script is only for width == 5")


def test_a_layout_that_does_not_follow_a_param_says_so_and_refuses_other_values(folder):
    edit(folder / "layout.csl", ".bias = 0.5", ".bias = bias_of(x)")
    edit(
        folder / "layout.csl",
        "layout {",
        "fn bias_of(x: u16) f32 { return if (x == width / 2) 1.0 else 0.5; }\nlayout {",
    )
    edit(folder / "run.py", "assert ", "# ")
    path, said = imported(folder)
    assert "not resizable in width" in said["import-fixed-size"]
    assert compile_design(load_design(path, None, {"rows": 4})).ok
    assert not compile_design(load_design(path, None, {"width": 9})).ok
    assert "requires width == 5" in export(path)["layout.csl"]


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("commands.sh", "cslc", "exit 3; cslc", "status 3 before it compiled"),
        ("layout.csl", ".width = width", ".width = width + 1", "cannot give the param memcpy_params"),
    ],
)
def test_what_cannot_be_a_design_is_refused_with_the_reason(folder, file, old, new, said):
    edit(folder / file, old, new)
    with pytest.raises(DiagnosticError, match=said):
        imported(folder)
    assert not list(folder.glob("sums.mesh*"))


def test_kernels_in_too_many_rectangles_are_refused_for_that(folder):
    shutil.copy(folder / "sums.csl", folder / "other.csl")
    edit(folder / "layout.csl", '"sums.csl"', 'if ((x + y) % 2 == 0) "sums.csl" else "other.csl"')
    edit(folder / "commands.sh", "12,4", "31,26")
    edit(folder / "commands.sh", "width:5,rows:2,count:3\ncs_python run.py", "width:24,rows:24,count:3")
    with pytest.raises(DiagnosticError, match="more than 512 rectangles"):
        imported(folder)


def test_a_failed_script_leaves_no_expectation(folder):
    edit(folder / "run.py", "assert ", "assert not ")
    path, said = imported(folder)
    assert ("import-failed-run" in said, "expect" in path.read_text()) == (True, False)


def test_every_library_that_makes_params_is_marked():
    makers = [each.read_text() for each in LIBRARY.rglob("*.csl") if "fn get_params" in each.read_text()]
    assert [any(f".{field} =" in text for field in LIBRARY_FIELDS) for text in makers] == [True] * 3


def test_a_sweep_varies_a_scripts_params_and_arguments(folder):
    edit(folder / "commands.sh", "run.py", 'run.py "$@"')
    ended = meshwright(
        "sweep", "commands.sh", "--set", "width=2,9", "--set", "fail=0,1", "--json", "--", "--fail={fail}"
    )
    points = json.loads(ended.out)["points"]
    assert [each["result"] for each in points] == ["ok", "failed"] * 2
    assert points[0]["cycles"] < points[2]["cycles"]
    assert not (folder / "out").exists()
    assert "never calls cslc --params=widht" in meshwright("sweep", "commands.sh", "--set", "widht=2").out


def test_a_module_that_is_found_only_beside_the_layout_is_still_found(folder):
    (folder / "kernels").mkdir()
    (folder / "sums.csl").rename(kernel := folder / "kernels" / "sums.csl")
    kernel.write_text(kernel.read_text() + 'const extra = @import_module("extra.csl");\nexport var one = extra.one;\n')
    (folder / "extra.csl").write_text("const one: u16 = 1;\n")
    edit(folder / "layout.csl", '"sums.csl"', '"kernels/sums.csl"')
    path, _ = imported(folder)
    assert (load_design(path).libraries, run(path).ok) == ((".",), True)
