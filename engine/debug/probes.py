"""Sets breakpoints in a wafer's loop, and sorts the hits that it logs. The loop only knows their union."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.debug.breakpoints import AtLine, AtTask, AtWavelet, AtWrite, Breakpoint, Stop
from meshwright.engine.debug.values import locate_variable, numbers, unknown_variable
from meshwright.engine.diagnostics import describe_pes, suggest
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.program import Program

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_HITS = {AtLine: F.HIT_LINE, AtTask: F.HIT_TASK, AtWrite: F.HIT_WRITE, AtWavelet: F.HIT_WAVELET}
_ALL_PORTS = 2**F.PORTS - 1


class _Refusal(Exception):
    """A breakpoint names something that does not exist."""


class Probes:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._armed: list[tuple[Breakpoint, NDArray[np.bool_]]] = []
        self._lines: dict[Breakpoint, set[int]] = {}

    def arm(self, breakpoints: Sequence[Breakpoint]) -> dict[Breakpoint, str]:
        """Replaces those set before. Returns the reason for each that cannot be set."""
        arena, refused = self._arena, {}
        words = arena.code.words
        for pc in set().union(*self._lines.values()):
            words[pc + F.BREAKPOINT] = 0
        for start in arena.code.starts:
            words[start + F.WATCH_START], words[start + F.WATCH_END] = 2**16, 0
        arena.probe[[F.ARMED, F.WATCHED_COLORS, F.WATCHED_PORTS]] = 0
        self._armed, self._lines = [], {}
        chosen = np.zeros(arena.pes.shape, bool)
        for each in breakpoints:
            try:
                pes = self._selection(each)
                self._set(each, pes)
            except _Refusal as refusal:
                refused[each] = str(refusal)
            else:
                self._armed.append((each, pes))
                arena.probe[F.ARMED] |= _HITS[type(each.trigger)]
                chosen |= pes
        arena.set_watch(F.WATCH_BREAK, chosen)
        return refused

    def _selection(self, breakpoint: Breakpoint) -> NDArray[np.bool_]:
        pes = np.full(self._arena.pes.shape, breakpoint.pes is None)
        for x, y in filter(self._arena.image.bounds.contains, breakpoint.pes or ()):
            pes[y, x] = True
        return pes

    def _set(self, breakpoint: Breakpoint, pes: NDArray[np.bool_]) -> None:
        arena, trigger = self._arena, breakpoint.trigger
        where = "no PE" if breakpoint.pes is None else f"{describe_pes(breakpoint.pes)}: none"
        if isinstance(trigger, AtWavelet):
            colors = self._colors(trigger)
            side = trigger.toward or Direction(_ALL_PORTS)
            routes = arena.image.routes
            indexes = {i for color in colors if color in routes.planes for i in np.unique(routes.planes[color][pes])}
            if not any(index >= 0 and routes.routes[index].tx & side for index in indexes):
                raise _Refusal(f"{where} has a route that sends on {trigger}")
            arena.probe[F.WATCHED_COLORS] |= sum(1 << color for color in colors)
            arena.probe[F.WATCHED_PORTS] |= side
            return
        indexes = {int(index) for index in np.unique(arena.image.program_at[pes]) if index >= 0}
        programs = {index: arena.image.programs[index] for index in sorted(indexes)}
        if not programs:
            raise _Refusal(f"{where} runs a program")
        if isinstance(trigger, AtLine):
            self._lines[breakpoint] = self._flag_lines(trigger, programs)
        elif isinstance(trigger, AtWrite):
            self._watch_variable(trigger, programs)
        elif isinstance(trigger, AtTask) and trigger.name:
            names = {name for program in programs.values() for name in _entry_points(program)}
            if trigger.name not in names:
                raise _Refusal(f"there is no task {trigger.name!r}{suggest(trigger.name, names)}")

    def _colors(self, trigger: AtWavelet) -> Sequence[int]:
        named = self._arena.image.colors
        if not trigger.color:
            return range(F.COLORS)
        if trigger.color.isdecimal() and int(trigger.color) < F.COLORS:
            return [int(trigger.color)]
        if found := {number for name, number in named.items() if trigger.color in (name, name.rpartition(".")[2])}:
            return sorted(found)
        raise _Refusal(f"there is no color {trigger.color!r}{suggest(trigger.color, named)}")

    def _flag_lines(self, trigger: AtLine, programs: dict[int, Program]) -> set[int]:
        code, flagged, others = self._arena.code, set(), set()
        ending = PurePath(trigger.file).parts
        for index, program in programs.items():
            for number, file, line in _line_starts(program):
                if not ending or PurePath(file).parts[-len(ending) :] == ending:
                    others.add(line)
                    if trigger.line in (0, line):
                        flagged.add(code.first_instruction(index) + number * F.INSTRUCTION_SIZE)
        if not others:
            files = {PurePath(file).name for program in programs.values() for _, file, _ in _line_starts(program)}
            raise _Refusal(f"no code of {trigger.file!r} runs there{suggest(PurePath(trigger.file).name, files)}")
        if not flagged:
            nearest = min(others, key=lambda line: (abs(line - trigger.line), -line))
            raise _Refusal(f"{trigger} has no code that runs; the nearest is line {nearest}")
        code.words[np.array(sorted(flagged)) + F.BREAKPOINT] = 1
        return flagged

    def _watch_variable(self, trigger: AtWrite, programs: dict[int, Program]) -> None:
        code = self._arena.code
        places = {index: locate_variable(program, trigger.variable) for index, program in programs.items()}
        if not any(places.values()):
            raise _Refusal(unknown_variable(programs.values(), trigger.variable))
        for index, place in places.items():
            if place:
                start, end = code.starts[index] + F.WATCH_START, code.starts[index] + F.WATCH_END
                code.words[start] = min(code.words[start], place.address)
                code.words[end] = max(code.words[end], place.address + place.size)

    def judge(self, hits: NDArray[np.int64]) -> Stop | None:
        """The first of a cycle's hits that meets a breakpoint."""
        for kind, index, _, pc, value in hits.tolist():
            pe = self._arena.point_of(index)
            for each, pes in self._armed:
                if kind == _HITS[type(each.trigger)] and pes[pe.y, pe.x] and (what := self._met(each, pe, pc, value)):
                    return Stop(each, pe, f"PE {pe} {what}")
        return None

    def _met(self, breakpoint: Breakpoint, pe: Point, pc: int, value: int) -> str | None:
        arena, trigger = self._arena, breakpoint.trigger
        if isinstance(trigger, AtLine):
            span = arena.span(pc)
            return f"is at {span.brief}" if span and pc in self._lines[breakpoint] else None
        if isinstance(trigger, AtTask):
            program, number = arena.code.locate(pc)
            name = program.function_at(number).name
            return f"starts {name}" if trigger.name in ("", name) else None
        if isinstance(trigger, AtWavelet):
            color, ports = value >> 8, Direction(value & (trigger.toward or _ALL_PORTS))
            return (
                f"sends a wavelet on color {color} to {ports.name}"
                if ports and color in self._colors(trigger)
                else None
            )
        assert isinstance(trigger, AtWrite)
        return self._written(trigger, pe, value >> 32, value & 0xFFFFFFFF)

    def _written(self, trigger: AtWrite, pe: Point, start: int, end: int) -> str | None:
        program = self._arena.image.program(*pe)
        place = locate_variable(program, trigger.variable) if program else None
        if place is None or start >= place.address + place.size or end <= place.address:
            return None
        values = numbers(self._arena.memory(self._arena.pe(*pe))[place.address :][: place.size], place.kind)
        first = max(start - place.address, 0) // place.kind.size
        values = values[first : -(-(end - place.address) // place.kind.size)]
        met = np.flatnonzero(_holds(values, trigger))
        if not met.size:
            return None
        element = f"[{first + met[0]}]" if place.size > place.kind.size else ""
        return f"wrote {values[met[0]]!s} to {trigger.variable}{element}"


def _holds(values: NDArray[Any], trigger: AtWrite) -> Any:
    if not trigger.operator:
        return np.ones(len(values), bool)
    if math.isnan(trigger.value):
        return np.isnan(values) == (trigger.operator == "==")
    with np.errstate(over="ignore"):
        wanted = values.dtype.type(trigger.value) if values.dtype.kind == "f" else trigger.value
    return _OPERATORS[trigger.operator](values, wanted)


def _entry_points(program: Program) -> Iterator[str]:
    functions = [task.function for task in program.tasks] + [export.function for export in program.exports]
    return (program.functions[function].name for function in functions if function is not None)


def _line_starts(program: Program) -> Iterator[tuple[int, str, int]]:
    """The first instruction of each stretch of the user's code that one line gave."""
    for function in program.functions:
        previous = None
        for number in () if function.library else range(function.start, function.end):
            if (span := program.code[number].span) and span[:2] != previous:
                previous = span[:2]
                yield number, span.file, span.line
