"""The verdict, the critical path and the hints."""

import json
from itertools import pairwise

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.runs.profile import Bound
from meshwright.engine.runs.run import Run
from meshwright.engine.wafer.machine import Wafer
from support.debugging import PROGRAMS, line_of, ring
from support.hosts import meshwright

SPIN = "var lap", "var spun: u16 = 0;\nfn spin() void { for (@range(u16, 99)) |_| spun += 1; }\nvar lap"
BY_DSD = """  const y_dsd = @get_dsd(mem1d_dsd, .{ .base_address = &y, .extent = side });
  for (@range(u16, side)) |column| {
    const part = @get_dsd(mem1d_dsd, .{ .base_address = &M[0, first + column], .extent = side, .stride = pes * side });
    @fmacs(y_dsd, y_dsd, part, x[column]);
  }
  return;
"""


def profile_of(design, **parameters):
    wafer = Wafer(compile_design(load_design(design, None, parameters)))
    wafer.debugger.trace(None)
    Run(wafer).stop()
    return wafer.debugger.profile()


def in_folder(tmp_path, name, *edits, **parameters):
    (tmp_path / name).mkdir()
    return profile_of(ring(tmp_path / name, *edits), **parameters)


@pytest.mark.parametrize(
    ("design", "parameters", "bound"),
    [
        ("ring/ring", {}, Bound.COMPUTE),
        ("workloads/streaming", {"width": "3", "height": "1", "count": "400"}, Bound.LINK),
        ("workloads/streaming", {"width": "60", "height": "1", "count": "2"}, Bound.LATENCY),
    ],
)
def test_the_critical_path_is_as_long_as_the_run_and_says_what_bounds_it(design, parameters, bound):
    profile = profile_of(PROGRAMS / f"{design}.mesh.toml", **parameters)
    assert (profile.path[0].start, profile.path[-1].end) == (0, profile.cycles)
    assert all(first.end == second.start for first, second in pairwise(profile.path))
    assert profile.bound is bound and profile.verdict()[0].startswith(f"Bound by {bound.noun}")


def test_work_on_the_critical_path_lengthens_the_run_and_work_off_it_does_not(tmp_path):
    slow = "  lap += 1;", "  if (place == 2) { spin(); spin(); }\n  lap += 1;"
    before = in_folder(tmp_path, "before", SPIN, slow)
    assert {leg.pe.y for leg in before.path if leg.name == "turn" and leg.end - leg.start > 100} == {2}

    def spun_on(place):
        extra = "  if (passes) {", f"  if (place == {place} and lap == 2) spin();\n  if (passes) {{"
        return in_folder(tmp_path, f"on{place}", SPIN, slow, extra)

    on, off = spun_on(2), spun_on(0)
    one_spin = next(each.cycles for each in on.functions if each.name == "spin") / 9
    assert one_spin <= on.cycles - off.cycles < 1.2 * one_spin  # and its call
    assert off.cycles - before.cycles < one_spin / 4  # the test that was added to every lap


def test_the_hint_for_a_scalar_loop_promises_about_what_a_dsd_gains(tmp_path):
    before = in_folder(tmp_path, "before", side="16")
    after = in_folder(tmp_path, "after", ("first: u16) void {\n", f"first: u16) void {{\n{BY_DSD}"), side="16")
    (hint,) = before.hints
    assert hint.span.line == line_of(PROGRAMS / "ring" / "ring.csl", "sums") == before.lines[0].span.line
    assert "M, x, y" in hint.name and "@fmacs" in hint.name
    assert hint.cycles / 4 == pytest.approx(before.cycles - after.cycles, rel=0.2)
    assert before.load.flops == after.load.flops == 2 * 64 * 64
    assert not any("scalar loop" in each.name for each in after.hints)


def test_the_pad_that_a_hint_asks_for_gains_what_it_says(tmp_path):
    added = "  lap += 1;", "  @fmacs(left_dsd, left_dsd, right_dsd, 2.0);\n  lap += 1;"
    arrays = """export var left = @zeros([64]f32);
{}
export var right = @zeros([64]f32);
const left_dsd = @get_dsd(mem1d_dsd, .{{ .base_address = &left, .extent = 64 }});
const right_dsd = @get_dsd(mem1d_dsd, .{{ .base_address = &right, .extent = 64 }});
var lap"""
    before = in_folder(tmp_path, "before", added, ("var lap", arrays.format("")))
    hint = next(each for each in before.hints if "bank" in each.name)
    assert "just before right" in hint.name
    after = in_folder(tmp_path, "after", added, ("var lap", arrays.format(hint.name.split("`")[1])))
    assert before.cycles - after.cycles == hint.cycles // 4 > 0


def test_two_runs_are_matched_by_the_text_of_their_lines(tmp_path):
    design, saved = ring(tmp_path), tmp_path / "before.json"
    saved.write_text(meshwright("run", design, "--profile", "--json").out)
    kernel = design.with_name("ring.csl")
    kernel.write_text("// Three\n// more\n// lines.\n" + kernel.read_text())
    profile = json.loads(meshwright("run", design, "--against", saved, "--json").out)["profile"]
    assert profile["lines"][0]["line"] == json.loads(saved.read_text())["profile"]["lines"][0]["line"] + 3
    assert profile["changes"] == dict.fromkeys(profile["figures"], 0)
    assert profile["bound"] == "compute" and profile["path"] and profile["hints"] and profile["functions"]


def test_a_trace_that_lost_its_beginning_gives_no_path(monkeypatch):
    monkeypatch.setattr("meshwright.engine.wafer.debug.events.TRACE_BUDGET", 50)
    profile = profile_of(PROGRAMS / "ring" / "ring.mesh.toml")
    assert profile.path == () and profile.bound is Bound.COMPUTE
    assert "going by its busiest core" in profile.verdict()[0]


def test_nothing_is_blamed_before_the_first_cycle():
    wafer = Wafer(compile_design(load_design(PROGRAMS / "ring" / "ring.mesh.toml")))
    assert wafer.debugger.profile().verdict() == ["No cycle has run."]


def test_a_stored_profile_is_still_matched_row_for_row():
    stored = PROGRAMS.parent / "formats" / "1" / "profile.json"
    done = meshwright("run", PROGRAMS / "ring" / "ring.mesh.toml", "--against", stored, "--json")
    assert {"Run (cycles) whole run", "Functions (cycles, all PEs) accumulate"} < set(
        json.loads(done.out)["profile"]["changes"]
    )
