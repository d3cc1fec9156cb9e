"""Breakpoints as the user states them. They go by names, so they outlive a recompile."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import NamedTuple

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Direction, Point

SYNTAX = (
    "cycle 200, kernel.csl:31 if i == 2, run.py:40, task on_x, fn step, write y[0] > 3, color 3, link east, "
    "or color 3 east"
)
_SIDES = "|".join(str(direction.name).lower() for direction in Direction)


class AtCycle(NamedTuple):
    cycle: int

    def __str__(self) -> str:
        return f"cycle {self.cycle}"


class AtLine(NamedTuple):
    file: str
    """A path, or its end. Empty, with line 0, for every line."""
    line: int
    deepest: int | None = None
    """Only in calls whose `Debugger.depth` is at most this."""
    condition: str = ""

    @property
    def is_the_hosts(self) -> bool:
        """A line of a script that calls the runtime, or a step of a design."""
        return self.file.endswith((".py", ".toml"))

    def is_in(self, path: str) -> bool:
        ending = PurePath(self.file).parts
        return not ending or PurePath(path).parts[-len(ending) :] == ending

    def __str__(self) -> str:
        return _with(f"{self.file.rpartition('/')[2]}:{self.line}", self.condition) if self.file else "the next line"


class AtFunction(NamedTuple):
    function: str
    condition: str = ""

    def __str__(self) -> str:
        return _with(f"fn {self.function}", self.condition)


class AtNotFinite(NamedTuple):
    """Arithmetic gives a NaN or an infinity."""

    def __str__(self) -> str:
        return "nan"

    def __bool__(self) -> bool:
        return True  # a tuple with no fields would be false


class AtTask(NamedTuple):
    name: str
    """Empty for every task."""

    def __str__(self) -> str:
        return f"task {self.name}" if self.name else "the next task"


class AtWrite(NamedTuple):
    variable: str
    operator: str = ""
    value: float = 0

    def __str__(self) -> str:
        return f"write {self.variable} {self.operator} {self.value:.10g}" if self.operator else f"write {self.variable}"


class AtWavelet(NamedTuple):
    """A wavelet leaves a router."""

    color: str
    """A number or a name; empty for any."""
    toward: Direction

    def __str__(self) -> str:
        side = str(self.toward.name).lower() if self.toward else ""
        return f"color {self.color} {side}".strip() if self.color else f"link {side}"


Trigger = AtCycle | AtLine | AtFunction | AtNotFinite | AtTask | AtWrite | AtWavelet


class Breakpoint(NamedTuple):
    trigger: Trigger
    pes: tuple[Point, ...] | None = None
    """None for every PE."""


class Stop(NamedTuple):
    """A breakpoint was met."""

    breakpoint: Breakpoint
    pe: Point | None
    message: str
    span: Span | None = None
    """The line that wrote the variable, since the PE has moved on by the time that it stops."""


def parse_trigger(text: str) -> Trigger:
    """Raises ValueError with the forms that there are."""
    text = text.strip()
    if found := re.fullmatch(r"(?:cycle\s+)?(\d[\d,_]{0,15})", text, re.IGNORECASE):
        return AtCycle(int(re.sub(r"\D", "", found[1])))
    if found := re.fullmatch(r"task\s+([\w.]+)", text, re.IGNORECASE):
        return AtTask(found[1])
    if found := re.fullmatch(r"write\s+([\w.]+(?:\[[\d, ]+\])?)\s*(?:([=!<>]=|[<>])\s*(\S+))?", text, re.IGNORECASE):
        return AtWrite(found[1], found[2], _number(found[3])) if found[2] else AtWrite(found[1])
    if found := re.fullmatch(rf"(?:color\s+([\w.]+)|link(?=\s))\s*({_SIDES})?", text, re.IGNORECASE):
        return AtWavelet(found[1] or "", Direction[found[2].upper()] if found[2] else Direction.NONE)
    if text.lower() in ("nan", "inf"):
        return AtNotFinite()
    if found := re.fullmatch(r"(?:fn|function)\s+([\w.]+)(?:\s+if\s+(.+))?", text, re.IGNORECASE):
        return AtFunction(found[1], found[2] or "")
    if found := re.fullmatch(r"(.+?):(\d{1,9})(?:\s+if\s+(.+))?", text):
        return AtLine(found[1], int(found[2]), None, found[3] or "")
    raise ValueError(f"{text!r} is not a breakpoint; write one like {SYNTAX}")


def _with(text: str, condition: str) -> str:
    return f"{text} if {condition}" if condition else text


def _number(text: str) -> float:
    try:
        return int(text, 16) if text.lower().startswith("0x") else float({"true": 1, "false": 0}.get(text, text))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
