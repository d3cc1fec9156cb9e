"""Breakpoints with conditions, and watches on expressions."""

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import Breakpoint, parse_trigger
from meshwright.engine.runs.messages import Play, Rewind
from meshwright.engine.runs.pilot import Pilot
from meshwright.engine.runs.views import Watch
from meshwright.engine.wafer.debug.expressions import parse
from meshwright.engine.wafer.machine import Wafer
from support.debugging import PROGRAMS, line_of
from support.piloting import go

SUMS = f"ring.csl:{line_of(PROGRAMS / 'ring' / 'ring.csl', 'sums')}"
PE = Point(0, 2)


class Cockpit:
    def __init__(self, trigger):
        self.wafer = Wafer(compile_design(load_design(PROGRAMS / "ring" / "ring.mesh.toml")))
        self.pilot = Pilot(self.wafer)
        self.pilot.set_breakpoints([Breakpoint(parse_trigger(trigger))])

    def go(self, move):
        return go(self.pilot, self.wafer, move)

    def value(self, text):
        return self.wafer.debugger.watch(Watch(PE, text), False).value


def test_a_condition_sees_locals_globals_and_params_in_both_directions():
    cockpit = Cockpit(f"{SUMS} if place == 2 and row == 1 && column == 3 and lap >= 2")
    seen = []
    while stop := cockpit.go(Play()):
        seen.append((stop.pe, cockpit.value("lap"), cockpit.value("first + column")))
    assert seen == [(PE, "2", "3"), (PE, "3", "7")]
    assert cockpit.go(Rewind()).pe == PE and cockpit.value("lap") == "3"


def test_a_function_breakpoint_stops_at_each_call():
    cockpit = Cockpit("fn accumulate if pe_y == 2")
    firsts = []
    while cockpit.go(Play()):
        firsts.append(cockpit.value("first"))
    assert firsts == ["8", "12", "0", "4"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-7 / 2", "-3"),
        ("-7 % 2", "-1"),
        ("7 / (side - side)", "it divides by zero"),
        ("7 % 0", "it divides by zero"),
        ("7.0 / 0", "inf"),
        ("side * pes", "16"),
        ("max(y) == 0 and !isnan(x[0])", "true"),
        ("M[4, 0]", "a [4, 16]f32 has no element [4, 0]"),
        ("row", "row is not in scope here"),
        ("lap[0]", "only an array has elements"),
        ("__import__('os')", "\"__import__('os')\" has more than arithmetic"),
        pytest.param("1 + " * 80 + "1", "an expression has at most 300 characters", id="long"),
        ("y[", "'y[' is not an expression"),
        ("@0xffff", "the program has only"),
    ],
)
def test_a_watch_gives_its_value_or_says_why_not(text, value):
    assert Cockpit("cycle 1").value(text).startswith(value)


def test_raw_memory_is_shown_as_bytes():
    cockpit = Cockpit("cycle 1")
    address = cockpit.wafer.image.program(*PE).symbol("x").address
    assert cockpit.value(f"@{address:#x}:4") == cockpit.wafer.read_symbol(*PE, "x").tobytes()[:4].hex(" ")


def test_a_half_typed_condition_prints_no_warning_over_the_screen(recwarn):
    with pytest.raises(ValueError, match="is not an expression"):
        parse("x > 3and")
    assert recwarn.list == []
