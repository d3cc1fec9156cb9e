import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export import mlir_import
from meshwright.engine.export.importer import import_script
from meshwright.engine.geometry import Point
from meshwright.engine.steps.run import run_steps
from support.modules import MODULE


def imported(folder, text):
    (folder / "m.mlir").write_bytes(text.encode())
    warnings = import_script(folder / "m.mlir", [], folder / "m.mesh.toml", force=True)
    design = load_design(folder / "m.mesh.toml")
    return design, compile_design(design), [(each.span.line, each.message) for each in warnings]


def test_values_become_tensors_and_moves_steps_and_the_rest_is_listed(tmp_path):
    design, image, warnings = imported(tmp_path, MODULE)
    assert (design.target, design.runtime, image.diagnostics) == ("n150", "ttnn", ())
    assert [(each.name, each.sharding.shape, each.group and each.group.cores) for each in image.tensors] == [
        ("gain", (), None),
        ("v1", (64, 96), None),
        ("v2", (64, 96), (10, 11, 18, 19)),
        ("v3_0", (64, 96), (10, 11, 18, 19)),
    ]
    assert {name: step.model_dump(exclude_unset=True) for name, step in design.steps.items()} == {
        "to_device_16": {"load": "v1", "data": "0"},
        "to_memory_config_17": {"reshard": "v1", "to": "v2"},
        "split_20": {"command": "nop", "reads": ("v2", "gain"), "writes": ("v3_0",)},
        "from_device_22": {"fetch": "v3_0"},
    }
    assert warnings == [
        (20, "ttnn.split is not modelled"),
        (20, "left out: 1 tensor with no #ttnn.ttnn_layout or no fixed size, from here on"),
    ]
    assert [sum(phase.bytes_at(Point(2, 1)).values()) for phase in image.phases] == [0, 0, 4096, 8192, 4096]
    assert run_steps(design, image).ok


def test_a_module_as_windows_saves_it_gives_the_same_design(tmp_path):
    design, *_ = imported(tmp_path, MODULE)
    assert imported(tmp_path, "\ufeff" + MODULE.replace("\n", " \r\n").replace("    ", "\t"))[0] == design
    assert imported(tmp_path, MODULE.replace("\n", "\r"))[0] == design


def test_modules_in_one_file_have_their_own_aliases_and_free_their_tensors(tmp_path):
    second = MODULE.replace("@layer", "@other").replace("(2,1), (3,2)", "(9,0), (10,1)")
    design, image, _ = imported(tmp_path, f"{MODULE}// -----\n{second}")
    places = {each.name: each.group and each.group.leader for each in image.tensors}
    assert (design.target, places["layer_v2"], places["other_v2"]) == ("p150", (2, 1), (9, 0))
    assert [each.name for each in image.phases[-1].tensors] == ["other_v3_0"]


def test_a_shard_that_is_larger_than_it_need_be_is_kept(tmp_path):
    design, image, _ = imported(tmp_path, MODULE.replace("memref<1x2x", "memref<1x3x"))
    assert (design.tensors["v2"].shard_shape, image.tensors[2].sharding.shard_shape) == ((32, 96), (32, 96))


def test_what_ttnn_would_refuse_is_imported_and_said(tmp_path):
    _, image, warnings = imported(tmp_path, MODULE.replace("(2,1), (3,2)", "(2,1), (5,1)"))
    assert warnings[-1][1] == "the design has 2 errors, which `meshwright check` lists"
    assert "one rectangle of cores, 2 wide and 2 high" in image.diagnostics[0].message


def test_past_the_limit_tensors_that_stay_in_dram_make_way(tmp_path, monkeypatch):
    monkeypatch.setitem(mlir_import.MAX_ENTRIES, "tensors", 3)
    _, image, warnings = imported(tmp_path, MODULE)
    assert [each.name for each in image.tensors] == ["v1", "v2", "v3_0"]
    assert warnings[-1][1].startswith("left out: 1 tensor in DRAM")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("<2x2>", "<2x>", 9, "expected '>'"),
        ("-> tensor<64x96xbf16, #far>", "-> tensor<64x96xbf16, #fra>", 16, "the alias #fra is not defined"),
        ('"(%1)\n', '"(%9)\n', 17, "%9 is not defined"),
        ('"(%1)\n', '"(%1\n', 24, "expected ')', for the '(' on line 17"),
        ("  }\n}", "  }", 12, "this '{' is never closed"),
        ('text"', "text", 12, "this quote is not closed on its line"),
        ("    return", "    stray\n    return", 23, "expected an operation or an alias, found 'stray'"),
        ("func.func @layer", '"func.func"', 13, "the generic form is not supported"),
        ("    return", "  ^next:\n    return", 23, "a function of several blocks is not supported"),
    ],
)
def test_text_that_cannot_be_read_names_its_line_and_writes_nothing(tmp_path, old, new, line, message):
    with pytest.raises(DiagnosticError) as raised:
        imported(tmp_path, MODULE.replace(old, new))
    (problem,) = raised.value.diagnostics
    assert problem.span.brief == f"m.mlir:{line}" and message in problem.message
    assert not (tmp_path / "m.mesh.toml").exists()


@pytest.mark.parametrize("sizes", ["0x96", "64x0", "64x?", "*"])
def test_a_tensor_that_is_empty_or_of_no_fixed_size_is_left_out(tmp_path, sizes):
    assert imported(tmp_path, MODULE.replace("?x96", sizes))[::2] == imported(tmp_path, MODULE)[::2]
