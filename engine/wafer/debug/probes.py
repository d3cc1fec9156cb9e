"""Sets breakpoints in a wafer's loop, and sorts the hits that it logs. The loop only knows their union."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import describe_pes, suggest
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.breakpoints import (
    AtFunction,
    AtLine,
    AtNotFinite,
    AtTask,
    AtWavelet,
    AtWrite,
    Breakpoint,
    Stop,
)
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug import expressions
from meshwright.engine.wafer.debug.values import locate_variable, number_of, numbers, unknown_variable
from meshwright.engine.wafer.loop import fields as F

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_HITS = {AtLine: F.HIT_LINE, AtTask: F.HIT_TASK, AtWrite: F.HIT_WRITE, AtWavelet: F.HIT_WAVELET}
_HITS |= {AtFunction: F.HIT_LINE, AtNotFinite: F.HIT_NOT_FINITE}


def refusal(image: WaferImage, breakpoint: Breakpoint) -> str | None:
    """Why a breakpoint cannot be set, if it names something that does not exist."""
    trigger, pes = breakpoint.trigger, mask_of(image, breakpoint.pes)
    nobody = "no PE" if breakpoint.pes is None else f"{describe_pes(breakpoint.pes)}: none"
    if isinstance(trigger, AtWavelet):
        if not (colors := _colors(image, trigger)):
            return f"there is no color {trigger.color!r}{suggest(trigger.color, image.colors)}"
        routes, side = image.routes, trigger.toward or Direction(F.ALL_PORTS)
        indexes = {i for color in colors if color in routes.planes for i in np.unique(routes.planes[color][pes])}
        sends = any(index >= 0 and routes.routes[index].tx & side for index in indexes)
        return None if sends else f"{nobody} has a route that sends on {trigger}"
    if not (programs := list(_programs(image, pes).values())):
        return f"{nobody} runs a program"
    if isinstance(trigger, AtLine | AtFunction) and trigger.condition:
        try:
            expressions.check(trigger.condition, programs)
        except ValueError as problem:
            return str(problem)
    if isinstance(trigger, AtLine):
        return _line_refusal(trigger, programs)
    if isinstance(trigger, AtFunction) and not any(_entries(trigger, each) for each in programs):
        names = {each.name for program in programs for each in program.functions if not each.library}
        return f"no function {trigger.function!r} runs there{suggest(trigger.function, names)}"
    if isinstance(trigger, AtWrite) and not any(locate_variable(each, trigger.variable) for each in programs):
        return unknown_variable(programs, trigger.variable)
    if isinstance(trigger, AtTask) and trigger.name:
        names = {name for program in programs for name in entry_points(program)}
        if trigger.name not in names:
            return f"there is no task {trigger.name!r}{suggest(trigger.name, names)}"
    return None


def _line_refusal(trigger: AtLine, programs: Sequence[Program]) -> str | None:
    lines = {line for program in programs for _, line in _lines_in(trigger, program)}
    if not lines:
        name = PurePath(trigger.file).name
        others = {PurePath(file).name for program in programs for _, file, _ in _line_starts(program)} - {name}
        return f"no code of {name!r} runs there{suggest(name, others)}" if name else "only library code runs there"
    if trigger.line and trigger.line not in lines:
        nearest = min(lines, key=lambda line: (abs(line - trigger.line), -line))
        return f"{trigger} has no code that runs; the nearest is line {nearest}"
    return None


def mask_of(image: WaferImage, pes: Sequence[Point] | None) -> NDArray[np.bool_]:
    """None stands for every PE."""
    mask = np.full(image.program_at.shape, pes is None)
    for x, y in filter(image.bounds.contains, pes or ()):
        mask[y, x] = True
    return mask


def _programs(image: WaferImage, pes: NDArray[np.bool_]) -> dict[int, Program]:
    return {index: image.programs[index] for index in np.unique(image.program_at[pes]).tolist() if index >= 0}


def _colors(image: WaferImage, trigger: AtWavelet) -> Sequence[int]:
    if not trigger.color:
        return range(F.COLORS)
    if trigger.color.isdecimal() and int(trigger.color) < F.COLORS:
        return [int(trigger.color)]
    return sorted({number for name, number in image.colors.items() if trigger.color in (name, name.rpartition(".")[2])})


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
            if reason := refusal(arena.image, each):
                refused[each] = reason
            else:
                pes = mask_of(arena.image, each.pes)
                self._set(each, pes)
                self._armed.append((each, pes))
                arena.probe[F.ARMED] |= _HITS[type(each.trigger)]
                chosen |= pes
        arena.set_watch(F.WATCH_BREAK, chosen)
        return refused

    def _set(self, breakpoint: Breakpoint, pes: NDArray[np.bool_]) -> None:
        arena, trigger = self._arena, breakpoint.trigger
        if isinstance(trigger, AtWavelet):
            arena.probe[F.WATCHED_COLORS] |= sum(1 << color for color in _colors(arena.image, trigger))
            arena.probe[F.WATCHED_PORTS] |= trigger.toward or F.ALL_PORTS
        elif isinstance(trigger, AtLine | AtFunction):
            self._lines[breakpoint] = flagged = {
                arena.code.first_instruction(index) + number * F.INSTRUCTION_SIZE
                for index, program in _programs(arena.image, pes).items()
                for number in _entries(trigger, program)
            }
            arena.code.words[np.array(sorted(flagged)) + F.BREAKPOINT] = 1
        elif isinstance(trigger, AtWrite):
            self._watch_variable(trigger, _programs(arena.image, pes))

    def _watch_variable(self, trigger: AtWrite, programs: dict[int, Program]) -> None:
        code = self._arena.code
        for index, program in programs.items():
            if place := locate_variable(program, trigger.variable):
                start, end = code.starts[index] + F.WATCH_START, code.starts[index] + F.WATCH_END
                code.words[start] = min(code.words[start], place.address)
                code.words[end] = max(code.words[end], place.address + place.size)

    def judge(self, hits: NDArray[np.int64]) -> Stop | None:
        """The first of a cycle's hits that meets a breakpoint."""
        for kind, index, _, pc, value in hits.tolist():
            pe = self._arena.point_of(index)
            for each, pes in self._armed:
                if kind != _HITS[type(each.trigger)] or not pes[pe.y, pe.x]:
                    continue
                if what := self._met(each, pe, pc, value):
                    span = self._arena.span(pc) if kind in (F.HIT_WRITE, F.HIT_NOT_FINITE) else None
                    return Stop(each, pe, f"PE {pe} {what}" + (f" at {span.brief}" if span else ""), span)
        return None

    def _met(self, breakpoint: Breakpoint, pe: Point, pc: int, value: int) -> str | None:
        arena, trigger = self._arena, breakpoint.trigger
        if isinstance(trigger, AtLine | AtFunction) and pc not in self._lines[breakpoint]:
            return None
        if isinstance(trigger, AtLine):
            span = arena.span(pc)
            too_deep = trigger.deepest is not None and arena.depth(pe, value) > trigger.deepest
            return self._if(trigger.condition, pe, f"is at {span.brief}") if span and not too_deep else None
        if isinstance(trigger, AtFunction):
            return self._if(trigger.condition, pe, f"enters {trigger.function}")
        if isinstance(trigger, AtNotFinite):
            return f"works out {number_of(value, Kind(value >> 32))}"
        if isinstance(trigger, AtTask):
            name = arena.function_at(pc).name
            return f"starts {name}" if trigger.name in ("", name) else None
        if isinstance(trigger, AtWavelet):
            color, ports = value >> 8, Direction(value & (trigger.toward or F.ALL_PORTS))
            is_watched = ports and color in _colors(arena.image, trigger)
            return f"sends a wavelet on color {color} to {ports.name}" if is_watched else None
        assert isinstance(trigger, AtWrite)
        return self._written(trigger, pe, value >> 32, value & 0xFFFFFFFF)

    def _if(self, condition: str, pe: Point, what: str) -> str | None:
        """A condition that cannot be worked out stops the run, as in gdb."""
        program = self._arena.image.program(*pe)
        assert program
        try:
            holds = not condition or expressions.Evaluator(self._arena, self._arena.pe(*pe), program).holds(condition)
        except ValueError as problem:
            return f"{what}, where the condition fails: {problem}"
        return what if holds else None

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


def entry_points(program: Program) -> Iterator[str]:
    functions = [task.function for task in program.tasks] + [export.function for export in program.exports]
    return (program.functions[function].name for function in functions if function is not None)


def _entries(trigger: AtLine | AtFunction, program: Program) -> list[int]:
    """The instructions to stop at."""
    if isinstance(trigger, AtLine):
        return [number for number, line in _lines_in(trigger, program) if trigger.line in (0, line)]
    named = (each for each in program.functions if trigger.function in (each.name, each.name.rpartition(".")[2]))
    return [each.start for each in named if each.end > each.start]


def _lines_in(trigger: AtLine, program: Program) -> Iterator[tuple[int, int]]:
    """The `_line_starts` of the trigger's file."""
    return ((number, line) for number, path, line in _line_starts(program) if trigger.is_in(path))


def _line_starts(program: Program) -> Iterator[tuple[int, str, int]]:
    """The first instruction of each stretch of the user's code that one line gave."""
    for function in program.functions:
        previous = None
        for number in () if function.library else range(function.start, function.end):
            if (span := program.code[number].span) and span[:2] != previous:
                previous = span[:2]
                yield number, span.file, span.line
