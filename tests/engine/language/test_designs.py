"""Help in a design file."""

import pytest

from meshwright.engine.diagnostics import DiagnosticError
from support.language import DESIGN, FILL

LAST = 'seen = { read = "left.cells" }\n'


@pytest.mark.parametrize(
    ("old", "typed", "some", "never"),
    [
        ("size = [3, 1]", "si‸", ["size", "at", "ports"], ["kernel", "format"]),
        ("[steps]", "[st‸", ["steps", "streams"], ["target"]),
        ('params.first = "pe_x == 0"', "params.‸", ["first"], ["count", "cells"]),
        ("size = [3, 1]", 'ports.a = { output = "out", ‸', ["edge", "route"], ["output"]),
        ("size = [3, 1]", 'ports.a = { edge = "‸', ["top", "left"], ["n"]),
        ("size = [3, 1]", 'ports.a = { output = "‸" }', ["out"], ["n"]),
        ("size = [3, 1]", 'params.way = "@‸', ["out"], ["n"]),
        ("size = [3, 1]", 'size = ["2 * ‸', ["n", "twice", "max"], ["out"]),
        ("size = [3, 1]", 'at = { below = "‸', ["right"], ["n"]),
        ('kernel = "fill.csl"', 'kernel = "‸', ["fill.csl"], []),
        ('target = "wse3"', 'target = "w‸', ["wse2"], []),
        ('sdk = "2.10"', 'sdk = "‸', ["1.4", "2.10"], []),
        (LAST, "other = { ‸", ["read", "launch"], ["expect"]),
        (LAST, 'other = { read = "left.cells", ‸', ["expect", "pes"], ["launch"]),
        (LAST, 'other = { read = "‸', ["left.cells", "right.cells"], ["left.count"]),
        (LAST, 'other = { read = "left.cells", type = "‸', ["f32"], []),
        (LAST, 'other = { send = "x", wait = ‸', ["true"], []),
        ("n = 4", "n = 4 # ‸", [], ["n", "max"]),
    ],
)
def test_completion(designer, old, typed, some, never):
    offered = set(designer.offers(old, typed))
    assert offered >= set(some) and not offered & set(never)


@pytest.mark.parametrize(
    ("marked", "place"),
    [
        ('"2 * n‸"', "pair.mesh.toml:6"),
        ('right_of = "le‸ft"', "pair.mesh.toml:9"),
        ('"fi‸ll.csl"', "fill.csl:1"),
        ("params.fi‸rst", "fill.csl:2"),
        ("{ co‸unt =", "fill.csl:1"),
        ("left.ce‸lls", "fill.csl:3"),
        ('"le‸ft.cells', "pair.mesh.toml:9"),
    ],
)
def test_definitions(designer, marked, place):
    assert designer.lines(designer.workspace.definitions(designer.at(marked))) == [place]


def test_hover(designer):
    assert designer.hover('"twi‸ce"') == ['twice = "2 * n"', "twice = 8"]
    assert designer.hover("params.fi‸rst")[0] == "param first: bool"
    assert designer.hover("[reg‸ions.left]") == ["regions", "A rectangle of PEs that run one kernel."]


def test_references_and_the_outline(designer):
    found = designer.workspace.references(designer.at("\nn‸ = 4"))
    assert [(each.line, each.column) for each in found] == [(6, 1), (7, 14), (19, 21)]
    rows = designer.workspace.outline(designer.file)
    assert [each.name for each in rows] == ["n", "twice", "left", "right", "seen"]
    assert (rows[2].first_line, rows[2].last_line, rows[2].children[0].name) == (9, 14, "out")


def test_a_region_is_renamed_with_its_uses(designer):
    assert designer.rename('right_of = "le‸ft"', "west") == []
    assert designer.text == DESIGN.replace("left", "west")
    with pytest.raises(DiagnosticError, match="right"):
        designer.rename("regions.we‸st", "right")


def test_a_param_is_renamed_in_its_kernel_too(designer):
    assert designer.rename("params.fi‸rst", "leads") == []
    assert (designer.text, designer.read("fill.csl")) == (
        DESIGN.replace("first", "leads"),
        FILL.replace("first", "leads"),
    )


def test_a_parameter_that_is_at_fault_has_no_value(designer):
    designer.change('"2 * n"', '"2 * "')
    assert designer.hover("twi‸ce =") == ['twice = "2 * "']


@pytest.mark.parametrize(
    ("marked", "chosen", "line"),
    [
        ("s‸ize = [3, 1]", "at", "at = [3, 1]"),
        ('"t‸wice"', "n", 'params.count = "n"'),
        ('"2‸.10"', "1.4", 'sdk = "1.4"'),
        ('"l‸eft.cells"', "right.cells", 'seen = { read = "right.cells" }'),
    ],
)
def test_a_completion_replaces_the_whole_word(designer, marked, chosen, line):
    assert designer.completed(marked, chosen) == line
