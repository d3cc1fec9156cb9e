"""Diagnostics of unsaved text, under the params that its users give it."""

import json

import pytest

from meshwright.engine.diagnostics import has_errors
from meshwright.engine.language import checker
from meshwright.engine.language.texts import Texts
from meshwright.engine.language.users import User, users_in
from meshwright.engine.language.workspace import Workspace
from support.language import COMMANDS, DESIGNED, KERNEL, LAYOUT, PROGRAM, Editor, brief, write


def test_a_sound_program_has_no_diagnostics_but_the_vendors_verdict(editor):
    assert not has_errors(editor.workspace.diagnostics)
    assert editor.workspace._checker.latest[editor.file].user == editor.path("commands.sh")


def test_an_error_comes_and_goes_with_no_save(editor):
    assert brief(editor.change("pair.high", "pair.hihg")) == [("kernel.csl:20", "no-such-member")]
    assert editor.change("pair.hihg", "pair.high") == []
    assert (editor.folder / "kernel.csl").read_text(encoding="utf-8") == KERNEL


def test_an_error_names_the_pes_whose_params_lead_to_it(editor):
    (fault,) = editor.change("vectors.scale(walk, 2.0)", "samples[count] = 0.0")
    assert (fault.code, fault.pes) == ("out-of-bounds", ((7, 1),))


def test_the_first_pe_to_be_compiled_is_one_that_runs_the_edited_lines(editor):
    told = []
    editor.workspace._checker._tell = lambda: told.append(brief(editor.workspace.diagnostics))
    editor.change("vectors.scale(walk, 2.0)", "samples[count] = 0.0")
    assert told == [[("kernel.csl:23", "out-of-bounds")]] * 2


def test_a_syntax_error_hides_what_would_only_follow_from_it(editor):
    assert brief(editor.change("const doubled = 2 * count;", "const doubled = 2 * ;")) == [
        ("kernel.csl:18", "syntax-error")
    ]


def test_an_edit_of_one_file_shows_in_the_others(editor):
    editor.open("vectors.csl")
    assert brief(editor.change("fn scale", "fn stretch")) == [("kernel.csl:23", "no-such-member")]
    editor.open("layout.csl")
    editor.workspace.edit(editor.path("vectors.csl"), None)
    assert ("kernel.csl:2", "missing-param") in brief(editor.change(".count = 6", ".cuont = 6"))


def test_code_that_nothing_reaches_gets_warnings(editor):
    found = editor.change(
        "comptime {", "fn later() void {\n  samples = 1;\n}\nfn any(x: anytype) void { smples[x] = 0; }\ncomptime {"
    )
    assert brief(found) == [("kernel.csl:29", "unused-fault"), ("kernel.csl:31", "unused-fault")]
    assert "once a PE runs 'later'" in found[0].message and "did you mean 'samples'" in found[1].message
    assert not has_errors(found)


def test_trying_unreached_code_leaves_the_program_as_it_was(editor):
    huge = "var huge = @zeros([20000]f32);\nfn later() void { huge[0] = 1.0; @activate(@get_local_task_id(9)); }\n"
    assert editor.change("comptime {", f"{huge}comptime {{") == []


def test_the_named_sdk_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("MESHWRIGHT_SDK", "2.10")
    (fault,) = Editor(tmp_path, PROGRAM, "kernel.csl").workspace.diagnostics
    assert fault.is_error and "SDK 2.10 refuses this: @concat_structs" in fault.message


def test_a_kernel_takes_its_params_from_a_design_as_it_is_typed(designer):
    assert designer.workspace.diagnostics == []
    designer.open("fill.csl")
    assert brief(designer.change("cells[0]", "cells[5]")) == [("fill.csl:7", "out-of-bounds")]
    designer.open("pair.mesh.toml")
    assert designer.change("n = 4", "n = 6") == []
    assert brief(designer.change("size = [3, 1]", "size = [3, 1"))[0] == ("pair.mesh.toml:12", "toml-syntax")


def test_the_user_that_the_editor_prefers_comes_first(tmp_path):
    editor = Editor(tmp_path, DESIGNED, "fill.csl")
    editor.workspace.prefer([User(editor.path("pair.mesh.toml"), overrides=(("n", "9"),))])
    editor.workspace.saved()
    assert editor.change("cells[0]", "cells[8]") == []


def test_no_python_of_the_users_is_run(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    design = DESIGNED["pair.mesh.toml"].replace('"left.cells"', '"left.cells", expect = "trap.py:solve"')
    commands = f"touch {tmp_path / 'ran'}\ncslc $(touch {tmp_path / 'ran'}) fill.csl\npython trap.py\n"
    editor = Editor(tmp_path, {**DESIGNED, "pair.mesh.toml": design, "trap.py": trap, "a.sh": commands}, "fill.csl")
    assert editor.hover("param c‸ount")[1].startswith("i16 = 8")
    assert not (tmp_path / "ran").exists()


def test_a_comptime_print_stays_off_the_editors_channel(editor, capsys):
    assert editor.change("@export_symbol(start);", '@export_symbol(start); @comptime_print("here");') == []
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        ("cslc a.csl -o out && cs_python run.py", [("a.csl", "-o", "out")]),
        ('export N=3\n/opt/sdk/cslc "a b.csl" \\\n --params=n:$N # why', [("a b.csl", "--params=n:3")]),
        ("ARCH=${1:-wse2}\ncslc a.csl --arch $ARCH > log\r\n", [("a.csl", "--arch", "wse2")]),
        ("W=9; echo cslc b.csl; cslc a.csl --params=w:${W:-1} 2>&1", [("a.csl", "--params=w:9")]),
        ('F="-o x"\nF+=" --memcpy"\ntime cslc $F a#b.csl', [("-o", "x", "--memcpy", "a#b.csl")]),
        ("W=1\nif [ -n $1 ]; then W=$1; fi\ncslc $W\nW=$(nproc)\ncslc $W", [("1",)]),
        ("W=1\nfor W in 2 3; do cslc $W; done", []),
        ("cslc a.csl --params=n:$UNKNOWN\n# cslc b.csl\ncslc --help\necho 'cslc", []),
    ],
)
def test_calls_of_cslc_are_read_from_a_script(tmp_path, script, calls):
    (tmp_path / "a.sh").write_bytes(script.encode())
    assert [each.arguments for each in users_in(str(tmp_path / "a.sh"), Texts())] == calls


def test_an_earlier_compile_says_how_cslc_is_called(tmp_path):
    call = {
        "arguments": ["layout.csl", "--params=width:2", "--memcpy", "--channels=1", "--fabric-offsets=4,1"],
        "folder": "..",
    }
    editor = Editor(
        tmp_path, {**PROGRAM, "commands.sh": "", "out/out.json": json.dumps({"meshwright": call})}, "kernel.csl"
    )
    assert editor.hover("param i‸s_last")[1:] == ["bool = false, on PE (4,1)", "bool = true, on PE (5,1)"]


def test_a_layout_whose_params_have_defaults_needs_no_command(tmp_path):
    layout = LAYOUT.replace("param width: i16", "param width: i16 = 2")
    editor = Editor(tmp_path, {**PROGRAM, "commands.sh": "", "layout.csl": layout}, "kernel.csl")
    assert editor.hover("param c‸ount")[1] == "i16 = 6"


def test_a_bad_flag_in_the_script_is_told(tmp_path):
    editor = Editor(tmp_path, {**PROGRAM, "commands.sh": COMMANDS.replace("--memcpy", "--memcopy")}, "kernel.csl")
    fault = editor.workspace.diagnostics[0]
    assert (fault.span.brief, fault.is_error) == ("commands.sh", True) and "--memcopy" in fault.message


def test_a_change_of_the_script_is_noticed(editor):
    write(editor.folder, {"commands.sh": COMMANDS.replace("WIDTH=4", "WIDTH=1")})
    editor.workspace.check()
    assert editor.hover("param i‸s_last")[1] == "bool = true"


def test_a_broken_layout_is_reported_and_the_kernel_is_still_checked(tmp_path):
    files = {
        **PROGRAM,
        "layout.csl": LAYOUT.replace("width, 1)", "widht, 1)"),
        "kernel.csl": KERNEL.replace(".high)", ".hihg)"),
    }
    found = brief(Editor(tmp_path, files, "kernel.csl").workspace.diagnostics)
    assert found[:2] == [("layout.csl:6", "undeclared-name"), ("kernel.csl:20", "no-such-member")]


def test_a_check_that_is_cut_short_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("meshwright.engine.language.workspace.MOST_UNITS", 2)
    editor = Editor(tmp_path, PROGRAM, "kernel.csl")
    assert brief(editor.workspace.diagnostics) == [("commands.sh", "partly-checked")]
    assert editor.hover("param c‸ount")[-1] == "The other PEs have not been looked at."


def test_an_edit_ends_the_check_of_an_endless_loop(editor):
    workspace, endless = editor.workspace, "comptime { var i = 0; while (i >= 0) : (i += 1) {} }\n"
    workspace.edit(editor.file, KERNEL + endless)
    workspace._checker.edited.set()
    with pytest.raises(checker.Overtaken):
        workspace.check()
    workspace.edit(editor.file, KERNEL.replace("pair.high", "pair.hihg"))
    workspace.check_soon()
    assert workspace.wait(60)
    assert brief(workspace.diagnostics) == [("kernel.csl:20", "no-such-member")]


def test_a_failure_of_our_own_is_told_and_the_next_edit_is_checked(tmp_path, monkeypatch):
    workspace, file = Workspace(), str(tmp_path / "a.csl")
    workspace.edit(file, "const a = 1;")
    with monkeypatch.context() as patch:
        patch.setattr(checker, "check_alone", lambda *_: 1 / 0)
        workspace.check_soon()
        assert workspace.wait(60)
    assert brief(workspace.diagnostics) == [("a.csl", "internal-error")]
    workspace.check_soon()
    assert workspace.wait(60)
    assert workspace.diagnostics == []


ALONE = """\
param memcpy_params;
param count: i16;
param sends: bool;
param way: color; param less: i16;
const sys = @import_module("<memcpy/memcpy>", memcpy_params);
var cells = @zeros([count]f32);
fn go() void {
  BODY
  sys.unblock_cmd_stream();
}
comptime {
  @comptime_assert(count == 1000);
  @export_symbol(go);
}
"""


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("cells[999] = 1.0;", None),
        ("var copy: [1000]f32 = cells;", None),
        ("cells[0] = true;", "type-error"),
        ("if (sends) { cells[0] = way; }", "type-error"),
        ("var four = @zeros([4]f32); four[4] = 1.0;", "out-of-bounds"),
        ("var rest = @zeros([count - less]f32); rest[0] = 1.0;", None),
        ("if (count > 500) { cels[0] = 1.0; }", "unused-fault"),
    ],
)
def test_alone_a_fault_counts_only_if_no_value_could_mend_it(tmp_path, body, code):
    text = ALONE.replace("BODY", body)
    *found, hint = Editor(tmp_path, {"a.csl": text}, "a.csl").workspace.diagnostics
    assert brief(found) == ([("a.csl:8", code)] if code else [])
    assert hint.code == "no-params" and "memcpy_params, count, sends, way" in hint.message


def test_alone_a_fault_of_a_pair_of_bools_that_no_pe_may_have_is_a_warning(tmp_path):
    text = ALONE.replace("param way", "param takes: bool; param way").replace("BODY", "if (sends and takes) go(1);")
    found = Editor(tmp_path, {"a.csl": text}, "a.csl").workspace.diagnostics
    assert not has_errors(found) and found[0].message.startswith("for some values of the params")


def test_alone_no_made_up_value_is_shown(tmp_path):
    editor = Editor(tmp_path, {"a.csl": ALONE.replace("BODY", "const big = count > 100;")}, "a.csl")
    assert editor.hover("const b‸ig")[1:] == ["bool"]
    assert editor.hover("var c‸ells")[1:] == ["Its type depends on the params, and nothing gives them."]
