import numpy as np
import pytest

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.breakpoints import Breakpoint, parse_trigger
from meshwright.engine.runs.messages import Play, Rewind, Seek, Step, StepTo
from meshwright.engine.runs.pilot import Pilot
from meshwright.engine.runs.views import Look, SliceKind, Watch
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.machine import Wafer
from support.piloting import go
from support.wafer_programs import BUSY_INPUT, WORKER, busy_layout

FIRST, SECOND = Point(1, 0), Point(2, 0)


def line_of(text):
    return next(number for number, line in enumerate(WORKER.splitlines(), 1) if text in line)


def wrote(value):
    return f"PE (2,0) wrote {value} to seen at second.csl:{line_of('seen += 1')}"


class Cockpit:
    def __init__(self, folder):
        self.wafer = Wafer(busy_layout(folder))
        self.wafer.debugger.trace(None)
        self.pilot = Pilot(self.wafer)
        for command in (Send("in", BUSY_INPUT.view(np.uint32)), Receive("out", 6)):
            self.wafer.submit(command)
            self.pilot.history.record(command)

    def set(self, *texts, pes=None):
        self.pilot.set_breakpoints([Breakpoint(parse_trigger(text), pes) for text in texts])

    def go(self, move):
        return go(self.pilot, self.wafer, move)

    def value(self, variable, pe=FIRST, as_hex=False):
        return self.wafer.debugger.watch(Watch(pe, variable), as_hex).value

    def inspect(self, pe=FIRST):
        return self.wafer.inspect(Look(Rect(0, 0, 1, 1), pe=pe))

    def entry(self, label, pe=FIRST):
        return next(entry for entry in self.inspect(pe).entries if entry.label == label)


@pytest.fixture
def cockpit(tmp_path):
    return Cockpit(tmp_path)


def test_a_write_stops_the_run_when_its_condition_holds_in_either_direction(cockpit):
    cockpit.set("write seen >= 5", pes=(SECOND,))
    stop = cockpit.go(Play())
    assert (stop.message, cockpit.value("seen", SECOND)) == (wrote(5), "5")
    fifth = cockpit.wafer.cycle
    assert cockpit.go(Play()).message == wrote(6)
    assert cockpit.go(Play()) is None
    assert cockpit.go(Rewind()).message == wrote(6)
    assert cockpit.go(Rewind()).message == wrote(5)
    assert cockpit.wafer.cycle == fifth
    cockpit.go(Step(-1))
    assert cockpit.value("seen", SECOND, as_hex=True) == "0x0004"
    assert cockpit.go(Rewind()) is None
    assert cockpit.wafer.cycle == 0


def test_a_line_stops_before_it_runs_and_shows_the_calls_with_their_locals(cockpit):
    cockpit.set(f"worker.csl:{line_of('return result')}")
    cockpit.go(Play())
    assert cockpit.go(Play()).pe == FIRST
    inner, outer = cockpit.entry("Calls").children
    assert (inner.label, inner.span.line, outer.label) == ("grow", line_of("return result"), "on_value")
    assert {local.label: local.value for local in inner.children}.items() >= {("value", "3.0"), ("times", "2")}


def test_stepping_goes_by_line_and_by_task_both_ways(cockpit):
    cockpit.set("task on_value", pes=(FIRST,))
    cockpit.go(Play())
    cockpit.set()
    began, lines = cockpit.wafer.cycle, []
    for _ in range(3):
        cockpit.go(StepTo("line", FIRST))
        lines.append((cockpit.wafer.cycle, cockpit.inspect().span.line))
    assert line_of("total += grow") in [line for _, line in lines]
    cockpit.go(StepTo("line", FIRST, backward=True))
    assert (cockpit.wafer.cycle, cockpit.inspect().span.line) == lines[1]
    assert cockpit.go(StepTo("task", FIRST)).message == "PE (1,0) starts on_value"
    assert cockpit.value("seen") == "1"
    cockpit.go(StepTo("task", FIRST, backward=True))
    assert cockpit.wafer.cycle == began


def test_stepping_over_a_call_and_out_of_one(cockpit):
    def line_after(unit, backward=False):
        cockpit.go(StepTo(unit, FIRST, backward))
        return cockpit.inspect().span.line

    cockpit.set(f"worker.csl:{line_of('seen += 1')}", pes=(FIRST,))
    cockpit.go(Play())
    cockpit.set()
    call = line_of("total += grow")
    assert [line_after("over"), line_after("over"), line_after("over", backward=True)] == [
        call,
        line_of("@faddh"),
        call,
    ]
    assert line_of("fn grow") < line_after("line") < line_of("task on_value")
    assert line_after("out") == line_of("@faddh")
    assert cockpit.go(StepTo("out", FIRST)).message == "PE (1,0) starts on_value"


def test_a_wavelet_stops_on_its_link_and_leads_back_to_the_line_that_sent_it(cockpit):
    cockpit.set("color 2 east", pes=(Point(2, 1),))
    assert cockpit.go(Play()).message == "PE (2,1) sends a wavelet on color 2 to EAST"
    wavelet = cockpit.entry("Router", Point(3, 1)).children[0].children[0]
    assert (wavelet.origin.pe, wavelet.span.line) == (FIRST, line_of("@fmovs"))
    cockpit.go(Seek(wavelet.origin.cycle))
    assert cockpit.inspect().span.line == line_of("@fmovs")
    assert wavelet.value.startswith(cockpit.value("total"))


def test_a_cycle_stops_the_run_both_ways(cockpit):
    cockpit.set("cycle 77")
    assert (cockpit.go(Play()).message, cockpit.wafer.cycle) == ("cycle 77", 77)
    cockpit.go(Play())
    assert (cockpit.go(Rewind()).message, cockpit.wafer.cycle) == ("cycle 77", 77)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("write totl", "no global variable 'totl'; did you mean 'total'?"),
        ("write halves[4]", "halves is [4]f16"),
        ("task on_valu", "no task 'on_valu'; did you mean 'on_value'?"),
        ("worker.csl:2", "worker.csl:2 has no code that runs; the nearest is line"),
        ("workers.csl:7", "did you mean 'worker.csl'?"),
        ("color 9", "no PE has a route that sends on color 9"),
        ("color sums", "no color 'sums'"),
    ],
)
def test_a_breakpoint_on_nothing_says_so(cockpit, text, reason):
    cockpit.set(text)
    assert cockpit.go(Play()) is None
    (given,) = cockpit.pilot.refused.values()
    assert reason in given


def test_text_that_is_no_breakpoint_gets_the_forms():
    with pytest.raises(ValueError, match="write one like cycle 200"):
        parse_trigger("when it breaks")


def test_a_watch_on_nothing_says_so(cockpit):
    assert cockpit.value("sean") == "there is no global variable 'sean'; did you mean 'seen'?"
    assert cockpit.value("seen", Point(0, 1)) == "PE (0,1) runs no program"


def test_replays_add_nothing_to_the_timeline_or_the_profile(cockpit):
    cockpit.go(Play())
    debugger, end = cockpit.wafer.debugger, cockpit.wafer.cycle
    tracks, profile = debugger.tracks([FIRST, Point(3, 1)], end), debugger.profile()
    assert [track.label for track in tracks] == ["tasks", "tasks", "microthread 2", "microthread 3"]
    assert [each.name for each in tracks[0].slices if each.kind is SliceKind.TASK] == ["main"] + ["on_value"] * 6
    assert {each.runs for each in profile.tasks if each.name == "on_value"} == {6}
    cockpit.go(Seek(40))
    cockpit.go(Seek(end))
    assert (debugger.tracks([FIRST, Point(3, 1)], end), debugger.profile()) == (tracks, profile)


def test_the_last_breakpoint_stops_nothing_once_it_is_removed(cockpit):
    cockpit.set("write seen", pes=(SECOND,))
    assert cockpit.go(Play()).message == wrote(1)
    cockpit.set()
    assert cockpit.go(Play()) is None
    assert cockpit.value("seen", SECOND) == "6"


def test_a_refused_breakpoint_is_forgotten_once_it_is_removed(cockpit):
    cockpit.set("write totl")
    cockpit.set()
    assert cockpit.pilot.refused == {}


def test_a_line_of_the_host_stops_at_calls_made_before_it_was_set_and_after(cockpit):
    def call_at(cycle):
        cockpit.go(Seek(cycle))
        command = Receive("out", 0, Span("/scripts/run.py", 7))
        cockpit.wafer.submit(command)
        cockpit.pilot.record(command)

    call_at(20)
    cockpit.set("run.py:7")
    call_at(50)
    cockpit.go(Play())
    stops = [(cockpit.go(Rewind()).message, cockpit.wafer.cycle) for _ in range(2)]
    assert stops == [("the host's call on run.py:7", 50), ("the host's call on run.py:7", 20)]
    cockpit.set("un.py:7")
    assert cockpit.go(Play()) is None
