"""Where a wafer's cycles went."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from meshwright.engine.diagnostics import Diagnostic, Severity, Span
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.runs.profile import Cost, Link, Profile
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.frames import blocked_cycles
from meshwright.engine.wafer.loop import fields as F

if TYPE_CHECKING:
    from meshwright.engine.wafer.machine import Wafer

_BUSIEST = 4
_RANKED = 12


def profile(arena: Arena) -> Profile:
    lines, conflicts = _by_line(arena, F.SPENT), _by_line(arena, F.LOST_TO_BANKS)
    hints = tuple(
        Cost("both sources are in one memory bank; pad one array by a word", cycles, span=span)
        for span, cycles in conflicts.most_common(_BUSIEST)
    )
    costs = tuple(Cost(span.brief, cycles, span=span) for span, cycles in lines.most_common(_RANKED))
    return Profile(arena.cycle, tuple(_links(arena, _RANKED)), _tasks(arena), costs, hints)


def hottest_link(wafer: Wafer) -> Link | None:
    """The link between two PEs that carried the most wavelets."""
    return next(iter(_links(wafer.arena, 1, by_load=True)), None)


def link_load(wafer: Wafer, pe: Point, side: Direction) -> int:
    """The wavelets that a PE has sent to one side."""
    return int(wafer.arena.w[wafer.arena.pes[pe.y, pe.x] + F.LOAD + side.bit_length() - 1])


def _links(arena: Arena, count: int, by_load: bool = False) -> list[Link]:
    pes = arena.pes[arena.pes > 0]
    ports = np.arange(F.RAMP_PORT if by_load else F.PORTS)
    load, contended = (arena.w[pes[:, None] + field + ports].astype(np.int64) for field in (F.LOAD, F.CONTENDED))
    blocked = blocked_cycles(arena, pes)[:, ports]
    rank = (load if by_load else ((contended + blocked) << 31) + load).ravel()
    used = np.flatnonzero(rank)
    best = used[np.argsort(-rank[used], kind="stable")[:count]]
    return [
        Link(
            arena.point(int(pes[row])),
            Direction(1 << int(port)),
            *(int(t[row, port]) for t in (load, contended, blocked)),
        )
        for row, port in zip(*np.unravel_index(best, load.shape), strict=True)
    ]


def _tasks(arena: Arena) -> tuple[Cost, ...]:
    cycles: Counter[tuple[str, Span | None]] = Counter()
    runs: Counter[tuple[str, Span | None]] = Counter()
    code = arena.state.code
    for program, start in zip(arena.code.programs, arena.code.starts, strict=True):
        for number, function in enumerate(program.functions):
            row = code[start + F.FUNCTIONS] + number * F.FUNCTION_SIZE
            if code[row + F.FUNCTION_RUNS]:
                cycles[function.name, function.span] += code[row + F.FUNCTION_SPENT]
                runs[function.name, function.span] += code[row + F.FUNCTION_RUNS]
    return tuple(Cost(name, spent, runs[name, span], span) for (name, span), spent in cycles.most_common(_RANKED))


def _by_line(arena: Arena, field: int) -> Counter[Span]:
    """Summed over the PEs."""
    lines: Counter[Span] = Counter()
    for index, program in enumerate(arena.code.programs):
        spent = arena.code.column(index, field)
        for number in np.flatnonzero(spent).tolist():
            if span := program.code[number].span:
                lines[Span(span.file, span.line)] += int(spent[number])
    return lines


def busiest_lines(arena: Arena) -> list[Diagnostic]:
    lines = _by_line(arena, F.SPENT)
    pes = arena.points(arena.cores[arena.w[arena.cores + F.BUSY_UNTIL] >= arena.cycle])
    return [
        Diagnostic(Severity.HINT, "busy-line", f"{cycles / lines.total():.0%} of the cores' work is here", span, pes)
        for span, cycles in lines.most_common(_BUSIEST)
    ]
