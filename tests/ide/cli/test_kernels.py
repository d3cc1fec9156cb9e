"""`meshwright check kernel.csl`."""

import json

from meshwright.ide.cli.app import dispatch
from support.language import FILL, KERNEL, PROGRAM, write


def check(capsys, *words):
    status = dispatch(["check", *words])
    captured = capsys.readouterr()
    return status, captured.out.strip(), captured.err


def test_a_kernel_is_checked_as_its_layout_uses_it(tmp_path, capsys):
    write(tmp_path, PROGRAM)
    assert check(capsys, "kernel.csl")[:2] == (0, "ok: checked as commands.sh uses it, for wse3, no problems")
    write(tmp_path, {"kernel.csl": KERNEL.replace("samples[i] =", "samples[6] =")})
    status, out, _ = check(capsys, "kernel.csl", "--json")
    report = json.loads(out)
    assert (status, report["used_by"], report["unchecked"]) == (1, str(tmp_path / "commands.sh"), [])
    assert [(each["code"], each["pe_count"]) for each in report["diagnostics"]] == [("out-of-bounds", 4)]


def test_a_kernel_with_no_user_says_what_was_not_checked(tmp_path, capsys):
    write(tmp_path, {"fill.csl": FILL.replace("cells[0]", "cells[99]")})
    status, out, err = check(capsys, "fill.csl")
    assert (status, out) == (0, "ok: checked in part, for wse3, 1 hint")
    assert "what depends on count, first is not checked" in err
    status, out, err = check(capsys, "fill.csl", "--", "--arch=wse2", "--params=count:4,first:1")
    assert (status, out) == (1, "FAILED: checked alone, for wse2, 1 error")
    assert "the index 99 is outside [4]i16" in err


def test_a_type_error_needs_no_params(tmp_path, capsys):
    write(tmp_path, {"fill.csl": FILL.replace("1 else 2", "1.5 else 2")})
    status, _, err = check(capsys, "fill.csl")
    assert status == 1 and "fill.csl:7" in err


def test_a_pe_cannot_be_listed_for_a_kernel(tmp_path, capsys):
    write(tmp_path, {"fill.csl": FILL})
    status, _, err = check(capsys, "fill.csl", "--pe", "0,0")
    assert status == 2 and "--pe needs a layout" in err


def test_every_call_of_cslc_in_the_script_is_checked(tmp_path, capsys):
    code = '@set_tile_code(0, 0, "fill.csl", .{ .count = n, .first = true });'
    layout = f"param n: i16;\nlayout {{ @set_rectangle(1, 1); {code} }}"
    script = "cslc layout.csl --params=n:9\ncslc layout.csl --params=n:2\n"
    write(tmp_path, {"fill.csl": FILL.replace("cells[0]", "cells[5]"), "layout.csl": layout, "a.sh": script})
    status, _, err = check(capsys, "fill.csl")
    assert status == 1 and "the index 5 is outside [2]i16" in err


def test_params_with_no_arch_are_tried_for_wse3_first(tmp_path, capsys):
    write(tmp_path, {"fill.csl": FILL})
    out = check(capsys, "fill.csl", "--", "--params=count:4,first:1")[1]
    assert out == "ok: checked alone, for wse3, no problems"


def test_a_pes_code_is_listed_by_line_with_its_cycles(tmp_path, capsys):
    kernel = """export var x = @zeros([99]f32);
        task main() void {
          for (@range(u16, 99)) |i| {
            const unused = x[i] / 3.0;
            x[i] += 0.5;
          }
        }
        comptime { @bind_local_task(main, @get_local_task_id(9)); }"""
    write(
        tmp_path, {"pe.csl": kernel, "layout.csl": 'layout { @set_rectangle(1, 1); @set_tile_code(0, 0, "pe.csl"); }'}
    )
    status, out, _ = check(capsys, "layout.csl", "--pe", "0,0", "--code", "--", "--arch=wse3")
    rows = [line.split(maxsplit=1)[1].split() for line in out.splitlines() if line.startswith("  ")]
    assert status == 0 and ["pe.csl:5", "x[i]", "+=", "0.5;"] in rows
    assert [row[:4] for row in rows if "divide.f32" in row] == [["-", "unused", "=", "divide.f32"]]
    assert [(row[0], row[-1]) for row in rows if "add.f32" in row] == [("2", "0.5")]
