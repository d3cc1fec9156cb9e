import json

import numpy as np
import pytest

from meshwright.engine.files.cache import CACHE_VARIABLE
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.recording import PROFILE_VARIABLE, TRACE_VARIABLE
from meshwright.engine.runs.run import Run
from meshwright.engine.runs.views import Look
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.debug.profile import hottest_link
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch
from support.wafer_programs import busy_layout, drive_busy_layout, kernel


def test_the_trace_has_the_required_fields_and_its_slices_nest(tmp_path, monkeypatch):
    monkeypatch.setenv(TRACE_VARIABLE, str(tmp_path / "trace.json"))
    drive_busy_layout(Run(Wafer(busy_layout(tmp_path))))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    ends = {lane: [] for lane in named}
    for event in (event for event in events if event["ph"] == "X"):
        open_ends = ends[event["pid"], event["tid"]]
        open_ends[:] = [end for end in open_ends if end > event["ts"]]
        assert event["dur"] > 0
        assert all(event["ts"] + event["dur"] <= end for end in open_ends)
        open_ends.append(event["ts"] + event["dur"])
    assert sum(event["name"] == "on_value" for event in events) == 12
    assert {event.get("cat") for event in events} == {None, "task", "operation", "stall"}


def two_streams(sketch):
    for color in (0, 1):
        sketch.stream(f"in{color}", 0, 0, color)
    run = Run(Wafer(sketch.image()))
    for color in (0, 1):
        run.submit(Send(f"in{color}", np.ones(50, np.uint32)))
    return run


def test_the_profile_tells_a_full_link_from_a_slow_receiver(tmp_path):
    shared = Sketch(3).row(0, "H>E", "W>H").row(1, "H>E", "W>E", "W>H").stream("out", 2, 0, 1).stream("near", 1, 0, 0)
    run = two_streams(shared)
    run.wait(run.submit(Receive("out", 50)))
    worst = run.simulator.debugger.profile().links[0]
    assert (worst.name, worst.cause, worst.wavelets) == ("(0,0) east", "full link", 100)
    assert hottest_link(run.simulator) == worst

    slow = Sketch(2, 2, folder=tmp_path).row(0, "H>E", "W>R").route(0, 0, 1, "H>S").route(0, 1, 1, "N>H")
    slow.stream("out", 0, 1, 1)
    body = "for (@range(u16, 50)) |_| { @mov32(&last, fabin(0, 1)); }"
    run = two_streams(slow.kernel(1, 0, kernel(body, "var last: u32 = 0;", inputs=[0])))
    run.stop()
    links = run.simulator.debugger.profile().links
    assert {link.name: link.cause for link in links[:2]} == {
        "(1,0) ramp": "slow receiver",
        "(0,0) east": "slow receiver",
    }


def saxpy(folder, padding):
    arrays = f"export var x = @zeros([{64 + padding}]f32); export var y = @zeros([64]f32);"
    x, y = (f"@get_dsd(mem1d_dsd, .{{ .base_address = &{name}, .extent = 64 }})" for name in "xy")
    return (
        Sketch(1, folder=folder).kernel(0, 0, kernel(f"\n@fmacs({y}, {y}, {x}, 2.0);\n", arrays), "saxpy.csl").image()
    )


def test_a_bank_conflict_gets_a_hint_and_the_next_profile_shows_what_padding_won(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(PROFILE_VARIABLE, "saxpy")
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    Run(Wafer(saxpy(tmp_path, padding=0), "uncompiled")).stop()
    assert "64  x and y are read from one memory bank" in capsys.readouterr().out
    Run(Wafer(saxpy(tmp_path, padding=1), "uncompiled")).stop()
    second = capsys.readouterr().out
    assert "memory bank" not in second
    assert next(line for line in second.splitlines() if line.startswith("  saxpy.csl:3")).split()[2] == "-64"


@pytest.mark.parametrize(
    ("heat", "scale", "expected"),
    [
        ("seen", 1, [[np.nan, 6, 6, np.nan], [np.nan] * 4]),
        ("halves[1]", 2, [[36, 42]]),
        ("link load", 1, [[24, 12, 6, np.nan], [np.nan, 6, 12, 0]]),
        ("queue depth", 4, [[0]]),
    ],
)
def test_a_heat_map_has_a_value_for_each_cell(tmp_path, heat, scale, expected):
    run = Run(Wafer(busy_layout(tmp_path)))
    drive_busy_layout(run)
    assert np.array_equal(run.simulator.frame(Look(Rect(0, 0, 9, 9), scale, heat=heat)).heat, expected, equal_nan=True)


def test_the_built_in_heat_maps_cover_the_pes_with_programs(tmp_path):
    run = Run(Wafer(busy_layout(tmp_path)))
    drive_busy_layout(run)
    for name in ("stalls", "busy time", "memory"):
        heat = run.simulator.frame(Look(Rect(0, 0, 4, 2), heat=name, pe=Point(0, 0))).heat
        assert heat[0, 0] > 0
        assert (heat[0, :3] >= 0).all()
        assert np.isnan(heat[0, 3])
