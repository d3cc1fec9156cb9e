"""Where a wafer's cycles went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, Severity, Span, line_text
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.image.bytecode import Kind, Op, VectorOp
from meshwright.engine.image.program import Program
from meshwright.engine.runs.profile import Cost, Link, Load, Profile
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.costs import operand_widths
from meshwright.engine.wafer.debug import advice
from meshwright.engine.wafer.debug.critical_path import critical_path
from meshwright.engine.wafer.debug.frames import blocked_cycles
from meshwright.engine.wafer.loop import fields as F

if TYPE_CHECKING:
    from meshwright.engine.wafer.machine import Wafer

_BUSIEST = 4
_RANKED = 12
_NOTICEABLE = 0.005
_FLOPS = {op: 1 for op in VectorOp if VectorOp.FADDH <= op <= VectorOp.FMAXS}
_FLOPS |= {op: 2 for op in VectorOp if VectorOp.FMACH <= op <= VectorOp.FMACHS}


def profile(arena: Arena, events: NDArray[np.int64] | None) -> Profile:
    """`events` are those of all the PEs, if they have been traced."""
    lines, functions = Counter[tuple[Span, str]](), Counter[tuple[str, Span | None]]()
    for program, number, cycles in _spent(arena):
        function = program.function_at(number)
        functions[function.name, function.span] += cycles
        if span := program.code[number].span:
            lines[Span(span.file, span.line), function.name] += cycles
    work = functions.total()
    return Profile(
        arena.cycle,
        tuple(_links(arena, _RANKED)),
        _tasks(arena),
        tuple(
            Cost(function, cycles, 0, span, line_text(span).strip())
            for (span, function), cycles in lines.most_common(_RANKED)
        ),
        advice.hints(arena, work),
        tuple(Cost(name, cycles, span=span) for (name, span), cycles in functions.most_common(_RANKED)),
        () if events is None else critical_path(arena, events),
        _load(arena, work),
        _work_by_line(lines, work),
    )


def _work_by_line(lines: Counter[tuple[Span, str]], work: int) -> tuple[tuple[Span, float], ...]:
    by_line = Counter[Span]()
    for (span, _), cycles in lines.items():
        by_line[span] += cycles
    return tuple((span, cycles / work) for span, cycles in by_line.items() if cycles > work * _NOTICEABLE)


def _load(arena: Arena, work: int) -> Load:
    flops = Counter[int]()  # by the bytes of a number
    for index, program in enumerate(arena.code.programs):
        runs, elements = arena.runs(index), arena.tallies(index, F.ELEMENTS)
        for number in np.flatnonzero(runs | elements).tolist():
            op, _, _, kind, _, is_absent = program.code[number]
            if op is Op.VECTOR:
                flops[operand_widths(VectorOp(kind))[0]] += _FLOPS.get(VectorOp(kind), 0) * int(elements[number])
            elif Op.ADD <= op <= Op.DIVIDE and kind >= Kind.F16 and not is_absent:
                flops[Kind(kind).size] += int(runs[number])
    multiply_add = VectorOp.FMACH if flops[2] > flops[4] else VectorOp.FMACS
    peak = 2 * arena.state.code[F.VECTOR_OPS + multiply_add * F.VECTOR_OP_SIZE + F.VECTOR_PAIRED_LANES]
    busiest = int(arena.w[arena.cores + F.BUSY_CYCLES].max(initial=0))
    fullest = max((each.wavelets for each in _links(arena, 1, by_load=True)), default=0)
    return Load(len(arena.cores), work, flops.total(), peak, min(busiest, arena.cycle), fullest)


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
            int(load[row, port]),
            int(contended[row, port]),
            int(blocked[row, port]),
        )
        for row, port in zip(*np.unravel_index(best, load.shape), strict=True)
    ]


def _tasks(arena: Arena) -> tuple[Cost, ...]:
    cycles: Counter[tuple[str, Span | None]] = Counter()
    runs: Counter[tuple[str, Span | None]] = Counter()
    code = arena.state.code
    for program, start in zip(arena.code.programs, arena.code.starts, strict=True):
        rows = code[start + F.FUNCTIONS] + np.arange(len(program.functions)) * F.FUNCTION_SIZE
        counts, spent = (arena.tallies_at(rows, count).tolist() for count in (F.FUNCTION_RUNS, F.FUNCTION_SPENT))
        for number, function in enumerate(program.functions):
            if counts[number]:
                cycles[function.name, function.span] += spent[number]
                runs[function.name, function.span] += counts[number]
    return tuple(Cost(name, spent, runs[name, span], span) for (name, span), spent in cycles.most_common(_RANKED))


def _spent(arena: Arena) -> Iterator[tuple[Program, int, int]]:
    """Each instruction that has taken time, with its cycles summed over the PEs."""
    for index, program in enumerate(arena.code.programs):
        spent = arena.tallies(index, F.SPENT)
        yield from ((program, number, int(spent[number])) for number in np.flatnonzero(spent).tolist())


def busiest_lines(arena: Arena) -> list[Diagnostic]:
    lines = Counter[Span]()
    for program, number, cycles in _spent(arena):
        if span := program.code[number].span:
            lines[Span(span.file, span.line)] += cycles
    pes = arena.points(arena.cores[arena.w[arena.cores + F.BUSY_UNTIL] >= arena.cycle])
    return [
        Diagnostic(Severity.HINT, "busy-line", f"{cycles / lines.total():.0%} of the cores' work is here", span, pes)
        for span, cycles in lines.most_common(_BUSIEST)
    ]
