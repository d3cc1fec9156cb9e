"""The manual's examples and guides work as they are written, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.steps.run import run_steps
from support.designs import compiled, design_in, ran

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_wafer_design(tmp_path):
    whole, *parts = examples("design-file", "toml")
    result = ran(tmp_path, whole)
    assert {each.code for each in result.diagnostics} <= {"deprecated"}, "the kernel is written for both releases"
    assert result.checked == ("y",)
    for part in parts:
        assert design_in(tmp_path, f'[regions.gemv]\nkernel = "idle.csl"\n{part}').problems == ()


def test_the_card_design_and_its_handler(tmp_path):
    (design, placeholder), (handler,) = examples("cards", "toml"), examples("cards", "python")
    (tmp_path / "mine.py").write_text(handler)
    steps = 'scaled = { command = "mine.py:scale", group = "stage", args = 3 }\nlast = { fetch = "A", expect = 36 }\n'
    result = ran(tmp_path, design + placeholder + steps)
    assert (result.diagnostics, result.checked) == ((), ("leaders", "total", "last"))


def test_the_tensors(tmp_path):
    (tensors,) = examples("tensors", "toml")
    card = 'target = "p150"\ngroups.block = { at = [0, 0], size = [4, 4] }\n'
    design = design_in(tmp_path, card + tensors)
    image = compile_design(design)
    assert [tensor.name for tensor in image.tensors] == ["A", "B", "C"]
    assert [each.message for each in image.diagnostics] == ["W: only a wafer has regions to fill, and p150 is a card"]


def test_the_target(tmp_path):
    wafer, card = examples("targets", "toml")
    assert compile_design(design_in(tmp_path, card)).target.card.rows == (1, 2, 3, 4, 5, 8, 9, 10, 11)
    image = compiled(tmp_path, wafer)
    assert (image.diagnostics, image.target.width, image.target.wafer.costs.hop) == ((), 64, 5)


@pytest.mark.parametrize(
    ("page", "claim"),
    [("tensors", "shards.shape == (4, 32, 64)"), ("targets", "(half.height, tiny.num_cores) == (5, 8)")],
)
def test_the_python(page, claim):
    (code,), names = examples(page, "python"), {}
    exec(code, names)
    assert eval(claim, names)


def outcome(folder, design):
    (folder / "guide.mesh.toml").write_text(design)
    design = load_design(folder / "guide.mesh.toml")
    return run_steps(design, compile_design(design))


def test_the_guide_to_a_matrix_product(tmp_path):
    (design,), (kernel, loops) = examples("matrix-product", "toml"), examples("matrix-product", "csl")
    edits = [
        ("", ""),
        ("    }\n  }\n}", "    }\n  }\n  sys.unblock_cmd_stream();\n}"),
        ("+= A[i, j]", "+= A[i, k]"),
        (kernel[kernel.index("  for") : kernel.index("}\n\ncomptime")].replace("A[i, j]", "A[i, k]"), loops),
        ("var C =", "export var pad: f32 = 0.0;\nvar C ="),
    ]
    results = []
    for old, new in edits:
        (tmp_path / "product.csl").write_text(kernel := kernel.replace(old, new))
        results.append(outcome(tmp_path, design))
    codes = [[each.code for each in result.diagnostics] for result in results]
    assert codes == [["hang-unblock"], ["expectation-failed"], [], [], []]
    assert results[2].cycles > 10 * results[4].cycles and results[3].cycles > results[4].cycles


def test_the_guide_to_a_card(tmp_path):
    (design,) = examples("card-layout", "toml")
    (refusal,) = outcome(tmp_path, design).diagnostics
    assert refusal.message in (DOCS / "card-layout.md").read_text("utf-8")
    result = outcome(tmp_path, design.replace("size = [2, 4]", "size = [4, 2]"))
    assert result.ok and result.log[-1][2] in (DOCS / "card-layout.md").read_text("utf-8")


def test_every_link_leads_to_a_page_and_a_heading_and_every_page_is_in_the_readme():
    readme = DOCS.parent / "README.md"
    for page in [readme, *DOCS.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.is_file(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, (page.name, name, anchor)
        assert page == readme or f"(docs/{page.name}" in readme.read_text("utf-8"), page.name
