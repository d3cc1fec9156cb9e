"""Removes the steps whose results nothing needs. Those that only a check or the debugger needs become absent."""

from __future__ import annotations

from collections.abc import Iterable

from meshwright.engine.csl.passes.graph import Body, Step, Var
from meshwright.engine.csl.passes.memory import Aliases
from meshwright.engine.image.bytecode import Op

_CHECKS = (Op.BOUND, Op.ASSERT, Op.FORGET)
_MAY_FAULT = (Op.LOAD, Op.DIVIDE, Op.REMAINDER)


def remove(body: Body, aliases: Aliases) -> None:
    steps = list(body.steps())
    makers: dict[Var, list[Step]] = {}
    for step in steps:
        if step.result:
            makers.setdefault(step.result, []).append(step)
    effects = [step for step in steps if not (step.is_pure or step.op in _MAY_FAULT)]
    on_the_machine = _needed((step for step in effects if step.op not in _CHECKS), makers, through_absent=False)
    watched = (step for step in steps if (step.result and step.result.is_named) or _may_warn(step, aliases))
    kept = _needed([*effects, *watched], makers, through_absent=True)
    for block in body.blocks:
        block.steps = [step for step in block.steps if step in kept]
        for step in block.steps:
            step.is_absent |= step not in on_the_machine


def _may_warn(step: Step, aliases: Aliases) -> bool:
    if step.op is Op.LOAD and (place := aliases.private_place(step)):
        return place.variable.is_blank
    return step.op in _MAY_FAULT and not step.is_pure


def _needed(roots: Iterable[Step], makers: dict[Var, list[Step]], through_absent: bool) -> set[Step]:
    found, seen = set(roots), set[Var]()
    pending = list(found)
    while pending:
        step = pending.pop()
        if step.is_absent and not through_absent and step.op is not Op.STORE:
            continue
        for term in step.terms:
            if isinstance(term, Var) and term not in seen:
                seen.add(term)
                pending += makers.get(term, ())
                found.update(makers.get(term, ()))
    return found
