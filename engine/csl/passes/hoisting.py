"""Works out before a loop what every turn would work out alike."""

from __future__ import annotations

from collections import Counter

from meshwright.engine.csl.passes.graph import Block, Body, Loop, Step, Var
from meshwright.engine.csl.passes.memory import Aliases
from meshwright.engine.image.bytecode import Kind, Op


def hoist(body: Body, aliases: Aliases) -> bool:
    """Returns whether it moved anything."""
    heads = [loop.blocks[0] for loop in body.loops()]
    befores = {head: Block() for head in heads}
    body.blocks = [each for block in body.blocks for each in ([befores[block], block] if block in befores else [block])]
    for loop in body.loops():
        if loop.blocks[0] in befores:
            befores[loop.blocks[0]].steps = _invariants(loop, aliases)
    return any(each.steps for each in befores.values())


def reduce_strength(body: Body) -> None:
    """An address that follows a loop's counter is a pointer that moves with it. No unrolled turn waits for one."""
    for loop in body.loops():
        steps = loop.steps
        writes = Counter(step.result for step in steps)
        counters = {step.result for step in steps if _counts(step) and writes[step.result] == 1}
        for step in steps:
            if step.op is Op.OFFSET:
                step.is_absent |= steps[-1].is_absent or (step.terms[1] in counters and step.terms[0] not in writes)


def _counts(step: Step) -> bool:
    return step.op in (Op.ADD, Op.SUBTRACT) and step.terms[0] is step.result and isinstance(step.terms[1], int)


def _invariants(loop: Loop, aliases: Aliases) -> list[Step]:
    """Takes them out of the loop. A local is still set on its own line, by a move."""
    steps = loop.steps
    changing = {step.result for step in steps}
    stored = {place.variable for step in steps if step.op is Op.STORE and (place := aliases.private_place(step))}
    has_calls = any(step.op is Op.CALL for step in steps)
    moved: dict[Var, Var] = {}
    hoisted: list[Step] = []

    def is_movable(step: Step, always_runs: bool) -> bool:
        if step.op is Op.LOAD:
            place = aliases.private_place(step)
            return bool(place and place.variable not in stored and not has_calls and not place.variable.is_blank)
        is_cheap = step.kind < Kind.F16 and step.op not in (Op.DIVIDE, Op.REMAINDER, Op.CONVERT, Op.MOVE_DSD)
        is_copy = step.op is Op.MOVE and not isinstance(step.terms[0], Var)
        return step.is_pure and (always_runs or is_cheap) and not is_copy

    for block in loop.blocks:
        for step in block.steps:
            terms = [moved.get(each, each) if isinstance(each, Var) else each for each in step.terms]
            if step.result and changing.isdisjoint(terms) and is_movable(step, block is loop.blocks[0]):
                hoisted.append(early := Step(step.op, Var(), terms, step.kind, steps[-1].span, steps[0].at))
                assert early.result
                step.become_move(early.result)
                if step.result.writes == 1:
                    moved[step.result] = early.result
    return hoisted
