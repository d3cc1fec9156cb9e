"""Changes that would save cycles, each with the cycles that it would save on all the PEs together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Instruction, Kind, Op
from meshwright.engine.image.program import Program
from meshwright.engine.runs.profile import Cost
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.values import symbol_at
from meshwright.engine.wafer.loop import fields as F

_MOST_HINTS, _LEAST_SHARE = 4, 0.05
_NOT_IN_A_DSD = (Op.CALL, Op.VECTOR, Op.MATH, Op.DIVIDE, Op.JUMP_IF, Op.JUMP_UNLESS, Op.PRINT, Op.COPY)
_OPERATIONS = {
    frozenset({Op.ADD, Op.MULTIPLY}): "fmac",
    frozenset({Op.ADD}): "fadd",
    frozenset({Op.SUBTRACT}): "fsub",
    frozenset({Op.MULTIPLY}): "fmul",
    frozenset(): "fmov",
}
Hint = tuple[str, Span | None]


def hints(arena: Arena, work: int) -> tuple[Cost, ...]:
    """`work` is all the cycles that the cores have spent."""
    gains = Counter[Hint]()
    for index, program in enumerate(arena.code.programs):
        for hint, gain in (*_bank_conflicts(arena, index, program), *_scalar_loops(arena, index, program, work)):
            gains[hint] += gain
    return tuple(Cost(text, gain, span=span) for (text, span), gain in gains.most_common(_MOST_HINTS))


def _bank_conflicts(arena: Arena, index: int, program: Program) -> Iterator[tuple[Hint, int]]:
    lost, pairs = (arena.tallies(index, field) for field in (F.LOST_TO_BANKS, F.BANK_PAIR))
    for number in np.flatnonzero(lost).tolist():
        first, second = (symbol_at(program, address) for address in sorted(divmod(int(pairs[number]), 1 << 16)))
        text = "both sources are in one memory bank; start one of them an element later"
        if first and second and first != second:
            text = (
                f"{first.name} and {second.name} are read from one memory bank; declare `export var pad: f32 = 0.0;` "
                f"just before {second.name} (without `export` it is dropped)"
            )
        yield (text, _line(program.code[number])), int(lost[number])


def _scalar_loops(arena: Arena, index: int, program: Program, work: int) -> Iterator[tuple[Hint, int]]:
    spent, runs = arena.tallies(index, F.SPENT), arena.runs(index)
    timed = (spent > 0) & (arena.code.column(index, F.COST) > 0)
    costs = arena.image.target.wafer.costs
    setup = costs.vector + 3 * costs.descriptor
    for end, jump in enumerate(program.code):
        start = jump.arguments[0] if Op.JUMP <= jump.op <= Op.JUMP_UNLESS else None
        if not isinstance(start, int) or start > end or not spent[start:end].any() or program.function_at(end).library:
            continue
        body = {at: program.code[at] for at in range(start, end) if not _leaves(program.code[at], end)}
        floats = {at: each for at, each in body.items() if each.kind >= Kind.F16 and each.op is not Op.VECTOR}
        loads = [at for at, each in floats.items() if each.op is Op.LOAD]
        arithmetic = [at for at, each in floats.items() if Op.ADD <= each.op <= Op.MULTIPLY]
        name = _OPERATIONS.get(frozenset(body[at].op for at in arithmetic))
        if not (loads and name) or any(each.op in _NOT_IN_A_DSD for each in body.values()):
            continue
        turns, cycles = max(int(runs[(arithmetic or loads)[0]]), 1), int(spent[start : end + 1].sum())
        entries = _entries(runs[:start], timed[:start]) or turns
        gain = cycles - turns * max(len(arithmetic) // 2, 1) - entries * setup
        if gain > _LEAST_SHARE * work / len(arena.code.programs):
            arrays = _arrays(program, floats.values())
            over, suffix = f" over {arrays}" if arrays else "", "s" if body[loads[0]].kind == Kind.F32 else "h"
            text = (
                f"this scalar loop{over} takes {cycles / turns:.0f} cycles an element, "
                f"where @{name}{suffix} on DSDs takes about one"
            )
            yield (text, _line(body[(arithmetic or loads)[0]])), gain


def _arrays(program: Program, instructions: Iterable[Instruction]) -> str:
    """Those that are loaded from and stored to by name."""
    places = (place for each in instructions if each.op in (Op.LOAD, Op.STORE) for place in each.arguments[:2])
    symbols = (symbol_at(program, place) for place in places if isinstance(place, int))
    return ", ".join(dict.fromkeys(each.name for each in symbols if each and each.type.element))


def _leaves(instruction: Instruction, end: int) -> bool:
    """Whether it is the test that ends a loop."""
    if instruction.op not in (Op.JUMP_IF, Op.JUMP_UNLESS):
        return False
    target = instruction.arguments[0]
    return isinstance(target, int) and target > end


def _entries(runs: NDArray[np.int64], timed: NDArray[np.bool_]) -> int:
    """How often a loop was begun, given the instructions before it: as often as the last that took time."""
    return int(runs[timed][-1]) if timed.any() else 1


def _line(instruction: Instruction) -> Span | None:
    return instruction.span and Span(instruction.span.file, instruction.span.line)
