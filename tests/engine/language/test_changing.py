"""Renames and fixes."""

import random

import pytest

from meshwright.engine.diagnostics import DiagnosticError, has_errors
from meshwright.engine.language.texts import applied, changes_between
from support.language import DESIGN, DESIGNED, KERNEL, LAYOUT, PROGRAM, VECTORS, Editor


def test_a_local_is_renamed_within_its_scope(editor):
    assert editor.rename("samples[i‸] =", "at") == []
    assert editor.text == KERNEL.replace("|i| {", "|at| {").replace(
        "samples[i] = @as(f32, i", "samples[at] = @as(f32, at"
    )


def test_a_member_is_renamed_in_both_files(editor):
    assert editor.rename("vectors.s‸cale", "stretch") == []
    assert (editor.text, editor.read("vectors.csl")) == (
        KERNEL.replace("scale", "stretch"),
        VECTORS.replace("scale", "stretch"),
    )


def test_a_param_is_renamed_where_the_layout_gives_it(editor):
    assert editor.rename("param c‸ount", "size") == []
    assert (editor.text, editor.read("layout.csl")) == (
        KERNEL.replace("count", "size"),
        LAYOUT.replace("count", "size"),
    )


def test_a_param_is_renamed_where_a_design_gives_it(designer):
    designer.open("fill.csl")
    assert designer.rename("param c‸ount", "size") == []
    assert designer.read("pair.mesh.toml") == DESIGN.replace("count", "size")


def test_the_host_keeps_its_name_for_an_exported_function(editor):
    assert editor.rename("fn s‸tart", "begin") == []
    assert '@export_symbol(begin, "start");' in editor.text


@pytest.mark.parametrize(
    ("change", "marked", "new", "reason"),
    [
        ((), "const d‸oubled", "count", "'count' is taken"),
        ((), "param c‸ount", "i", "'i' is taken"),
        (("  sys.un", "  var late: i16 = 0;\n  sys.un"), "const d‸oubled", "late", "'late' is taken"),
        (("const extra", "const lost = .{ .count = 1 };\nconst extra"), "param c‸ount", "size", "no telling"),
        (("if (is_last) {", 'const n = "scale"; if (@has_field(vectors, n)) {'), "vectors.s‸cale", "o", "may name"),
        ((), "param c‸ount", "f32", "cannot be a name"),
        ((), "param c‸ount", "größe", "cannot be a name"),
        ((), "sys.un‸block", "other", "belongs to a library"),
        ((), "pair.h‸igh", "top", "renaming a field"),
        ((), "f3‸2", "other", "no name here"),
        (("var spare", "export var spare"), "var s‸pare", "other", "knows 'spare' by that name"),
        (("2 * count;", "2 * ;"), "param c‸ount", "size", "mend this syntax error"),
        (("if (is_last) {", 'if (@has_field(vectors, "scale")) {'), "vectors.s‸cale", "other", "this string may name"),
        (("comptime {", "fn any(m: anytype) void { m.scale(); }\ncomptime {"), "vectors.s‸cale", "other", "no telling"),
    ],
)
def test_a_rename_that_could_change_the_program_is_refused(editor, change, marked, new, reason):
    if change:
        editor.change(*change)
    with pytest.raises(DiagnosticError, match=reason):
        editor.rename(marked, new)


def test_a_param_of_the_command_line_is_not_renamed(editor):
    editor.open("layout.csl")
    with pytest.raises(DiagnosticError, match="the new name would cause this"):
        editor.rename("param w‸idth", "columns")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("layout {", "const total = shared.count;\nlayout {", "no telling"),
        (".count = 6", ".count = 6, .size = 1", "'size' is taken"),
    ],
)
def test_a_param_is_not_renamed_if_the_layouts_struct_would_change_its_meaning(tmp_path, old, new, reason):
    editor = Editor(tmp_path, {**PROGRAM, "layout.csl": LAYOUT.replace(old, new)}, "kernel.csl")
    with pytest.raises(DiagnosticError, match=reason):
        editor.rename("param c‸ount", "size")


def test_a_param_is_renamed_in_every_design_beside_it(tmp_path):
    editor = Editor(tmp_path, {**DESIGNED, "second.mesh.toml": DESIGN}, "fill.csl")
    assert editor.rename("param c‸ount", "size") == []
    assert editor.read("second.mesh.toml") == editor.read("pair.mesh.toml") == DESIGN.replace("count", "size")


BORROWER = KERNEL.replace('"vectors.csl"', '"../common/vectors.csl"')
SIBLINGS = {
    "common/vectors.csl": VECTORS,
    **{f"{folder}/kernel.csl": BORROWER for folder in ("one", "two")},
    **{f"{folder}/{name}": PROGRAM[name] for folder in ("one", "two") for name in ("layout.csl", "commands.sh")},
    **{f"apart/{name}": text for name, text in PROGRAM.items()},
}


@pytest.mark.parametrize(
    ("opened", "marked", "old"),
    [
        ("common/vectors.csl", "fn s‸cale", "scale"),
        ("common/vectors.csl", "param l‸ength", "length"),
        ("one/kernel.csl", "vectors.s‸cale", "scale"),
    ],
)
def test_a_rename_reaches_the_importers_in_sibling_folders(tmp_path, opened, marked, old):
    editor = Editor(tmp_path, SIBLINGS, opened)
    assert not has_errors(editor.rename(marked, "other"))
    assert editor.read("common/vectors.csl") == VECTORS.replace(old, "other")
    assert editor.read("one/kernel.csl") == editor.read("two/kernel.csl") == BORROWER.replace(old, "other")
    assert editor.read("apart/kernel.csl") == KERNEL


def test_a_param_is_renamed_in_a_design_in_a_sibling_folder(tmp_path):
    design = DESIGN.replace("fill.csl", "../kernels/fill.csl")
    files = {"designs/pair.mesh.toml": design, "kernels/fill.csl": DESIGNED["fill.csl"]}
    editor = Editor(tmp_path, files, "kernels/fill.csl")
    assert [each.code for each in editor.rename("param c‸ount", "size")] == ["no-params"]
    assert editor.read("designs/pair.mesh.toml") == design.replace("count", "size")


def test_a_parameter_does_not_take_the_name_of_a_coordinate(designer):
    with pytest.raises(DiagnosticError, match="'pe_x' is taken"):
        designer.rename("‸n = 4", "pe_x")


def test_a_param_that_python_gives_to_cslc_is_not_renamed(tmp_path):
    files = {**PROGRAM, "commands.sh": "", "run.py": 'flags = [f"--params=width:{n}"]'}
    with pytest.raises(DiagnosticError, match="a host script may use"):
        Editor(tmp_path, files, "layout.csl").rename("param w‸idth", "columns")


@pytest.mark.parametrize("body", ["++i;", "cells[i++] = 0;", "i = i++;"])
def test_an_increment_inside_an_expression_has_no_fix(tmp_path, body):
    editor = Editor(tmp_path, DESIGNED, "fill.csl")
    assert editor.change("cells[0] = if", f"var i: i16 = 0; {body} cells[0] = if")
    assert editor.workspace.remedies(editor.file, range(1000)) == []


def test_a_name_that_a_host_script_has_is_not_renamed(tmp_path):
    editor = Editor(tmp_path, {**PROGRAM, "run.py": "\ndebug.get_symbol(0, 0, 'samples')\n"}, "kernel.csl")
    with pytest.raises(DiagnosticError, match=r"run.py:2.*a host script may use"):
        editor.rename("var s‸amples", "cells")


QUEUED = "const into = @get_dsd(fabin_dsd, .{\n  .extent = 4,\n  %s\n});\ncomptime { const used = into; }\n"


@pytest.mark.parametrize(
    ("wrong", "right", "title"),
    [
        ("var a: i16 = cuont;", "var a: i16 = count;", "Change cuont to count"),
        ("var a = @zeors([4]i16);", "var a = @zeros([4]i16);", "Change @zeors to @zeros"),
        ('const m = @import_module("<mth>");', 'const m = @import_module("<math>");', "Change <mth> to <math>"),
        ("fn later() void { cels[0] = 1; }", "fn later() void { cells[0] = 1; }", "Change cels to cells"),
        (QUEUED % ".inptu_queue = @get_input_queue(2)", QUEUED % ".input_queue = @get_input_queue(2)", None),
        (QUEUED % ".input_queue = 1 + 1", QUEUED % ".input_queue = @get_input_queue(1 + 1)", None),
        (
            QUEUED % ".fabric_color = @get_color(1),\n  .input_queue = @get_input_queue(2)",
            QUEUED % ".input_queue = @get_input_queue(2)",
            "Remove .fabric_color = @get_color(1)",
        ),
        ("param more: comptime_struct = .{};", "param more = .{};", None),
        ("var a = @is_same_type([2, 2]i16, f32);", "var a = ([2, 2]i16 == f32);", None),
        ("var a = @get_color_id(@get_color(1));", "var a = @get_int(@get_color(1));", None),
        ("var a = true && false;", "var a = true and false;", "Change && to and"),
        ("fn f() void { var i: i16 = 0; i++; }", "fn f() void { var i: i16 = 0; i += 1; }", None),
        ("var a: i16 = 1\nvar b: i16 = 2;", "var a: i16 = 1;\nvar b: i16 = 2;", "Insert ;"),
    ],
)
def test_a_fix_leaves_the_text_that_one_would_have_typed(tmp_path, wrong, right, title):
    editor, sound = Editor(tmp_path, DESIGNED, "fill.csl"), DESIGNED["fill.csl"]
    assert editor.put(sound + wrong)
    (remedy,) = editor.workspace.remedies(editor.file, range(1000))
    assert editor.apply(remedy.changes) == []
    assert editor.text == sound + right
    assert title in (None, remedy.title)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("size =", "sise ="),
        ('"left", gap', '"lfet", gap'),
        ('"twice"', '"twise"'),
        ("fill.csl", "fil.csl"),
        ("params.count", "params.cuont"),
    ],
)
def test_a_slip_in_a_design_is_mended(designer, right, wrong):
    assert designer.change(right, wrong)
    assert designer.apply(designer.workspace.remedies(designer.file, range(1000))[0].changes) == []
    assert designer.text == DESIGN


def test_the_changes_between_two_texts_turn_one_into_the_other():
    generator = random.Random(1)
    for _ in range(500):
        old, new = ("\n".join(generator.choices(["a", "b", "", "cc"], k=generator.randint(1, 5))) for _ in range(2))
        assert applied(old, changes_between("", old, new)) == new
