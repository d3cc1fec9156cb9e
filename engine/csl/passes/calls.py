"""Inlining. A user's function keeps its call, so that the debugger has its frame, but may be spared the cost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from meshwright.engine.csl.passes.graph import Block, Body, Step, Term, Var
from meshwright.engine.image.bytecode import Kind, Op

_INLINED_STEPS = 45
"""LLVM's threshold at -O2 is 225, and it counts 5 for an instruction."""
_ONLY_COMPUTES = frozenset((*(op for op in Op if op <= Op.MATH), Op.JUMP, Op.JUMP_IF, Op.JUMP_UNLESS, Op.RETURN))


def _calls(body: Body) -> Iterator[tuple[Step, int]]:
    return ((step, step.terms[0]) for step in body.steps() if step.op is Op.CALL and isinstance(step.terms[0], int))


def callees_first(bodies: Mapping[int, Body]) -> list[Body]:
    """As far as recursion allows."""
    order: dict[int, Body] = {}
    entered = set[int]()

    def visit(number: int) -> None:
        if number in bodies and number not in entered:
            entered.add(number)
            for _, callee in _calls(bodies[number]):
                visit(callee)
            order[number] = bodies[number]

    for number in bodies:
        visit(number)
    return list(order.values())


def size(body: Body) -> int:
    return sum(not step.is_absent and step.op is not Op.MOVE for step in body.steps())


def sizes_of_calls(body: Body, bodies: Mapping[int, Body]) -> dict[Step, int]:
    """The steps that each adds to its caller, as far as it is inlined."""
    return {step: min(size(bodies[number]), _INLINED_STEPS) for step, number in _calls(body) if number in bodies}


def inline_library(body: Body, bodies: Mapping[int, Body]) -> None:
    """Its short functions that only compute. Their steps take the caller's line."""
    callees = {step: bodies[number] for step, number in _calls(body) if number in bodies}
    chosen = {step: callee for step, callee in callees.items() if _is_inlined(callee) and callee is not body}
    if not chosen:
        return
    blocks = []
    for block in body.blocks:
        steps, block.steps = block.steps, []
        blocks.append(block)
        for step in steps:
            if step in chosen:
                blocks += _copy(chosen[step], step)
            else:
                blocks[-1].steps.append(step)
    body.blocks = blocks


def _is_inlined(callee: Body) -> bool:
    only_computes = all(step.op in _ONLY_COMPUTES for step in callee.steps())
    return callee.is_library and only_computes and size(callee) <= _INLINED_STEPS


def _copy(callee: Body, call: Step) -> list[Block]:
    """Ends with an empty block, for what follows the call."""
    blocks = {each: Block() for each in callee.blocks}
    start, after = Block(), Block()
    renamed: dict[Var, Var] = {}

    def own(term: Term) -> Term:
        return renamed.setdefault(term, Var(term.writes)) if isinstance(term, Var) else term

    def move(target: Term, source: Term) -> Step:
        assert isinstance(target, Var)
        return Step(Op.MOVE, target, [source], Kind.I64, call.span, call.at)

    start.steps = [move(own(var), call.terms[1 + register]) for register, var in callee.parameters.items()]
    returns = sum(step.op is Op.RETURN for step in callee.steps())
    if call.result:
        call.result.writes += returns - 1
    for block, copy in blocks.items():
        for step in block.steps:
            if step.op is not Op.RETURN:
                result, target = step.result and own(step.result), step.target and blocks[step.target]
                assert result is None or isinstance(result, Var)
                copy.steps.append(Step(step.op, result, [*map(own, step.terms)], step.kind, call.span, call.at, target))
                continue
            if call.result:
                copy.steps.append(move(call.result, own(step.terms[0])))
            if block is not callee.blocks[-1]:
                copy.steps.append(Step(Op.JUMP, None, [], Kind.I64, call.span, call.at, after))
    return [start, *blocks.values(), after]


def waive_inlinable(bodies: Mapping[int, Body]) -> None:
    """LLVM inlines a short function, and one that is called from only one place."""
    calls = [each for body in bodies.values() for each in _calls(body)]
    counts = Counter(number for _, number in calls)
    is_short = {number: size(bodies[number]) <= _INLINED_STEPS for number in counts if number in bodies}
    for step, number in calls:
        step.is_absent = counts[number] == 1 or is_short.get(number, False)
