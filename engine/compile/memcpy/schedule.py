"""The order in which a memcpy host starts, awaits and verifies its steps. A run and an export both follow it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from meshwright.engine.compile.expectations import names_expected
from meshwright.engine.design.card import CardStep, CollectiveStep, FetchStep, LoadStep
from meshwright.engine.design.expressions import names_in, parse, substituted
from meshwright.engine.design.fields import CopyTarget, Expression, Step
from meshwright.engine.design.memcpy import CopyInStep, CopyOutStep, LaunchStep, RepeatStep
from meshwright.engine.design.model import CheckStep, Design, ReadStep, ReceiveStep
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.diagnostics import DiagnosticError, error, suggest

LAUNCH_SUFFIX = "'s launch"
"""A collective that has a value is two steps: a launch whose name ends so, and a copy under its own name."""


class Do(Enum):
    START = "start"
    COLLECT = "collect"
    """Waits for what a step gives to the host."""
    VERIFY = "verify"
    REPEAT = "repeat"
    STOP = "stop"


class Action(NamedTuple):
    do: Do
    name: str = ""
    body: tuple[Action, ...] = ()


def collective_functions(design: Design) -> dict[str, str]:
    """For each collective step, the function that the host launches."""
    return csl_names("collective", (name for name, step in design.steps.items() if isinstance(step, CollectiveStep)))


def csl_names(prefix: str, names: Iterable[str]) -> dict[str, str]:
    """A name of its own for each, even where they differ only in what CSL cannot spell."""
    spelled: dict[str, str] = {}
    for name in names:
        spelled[name] = free_name(spelled.values(), f"{prefix}_{identifier(name)}")
    return spelled


def in_parameters(design: Design, region: str, text: float | str) -> str:
    """An expression of a region, with the region's own names written out."""
    table = design.regions[region]
    names = dict(zip(("region_width", "region_height"), map(str, table.size), strict=True))
    for name, value in table.let.items():
        names[name] = ast.unparse(substituted(parse(str(value)), names))
    return ast.unparse(substituted(parse(str(text)), names))


def with_plain_steps(design: Design) -> Design:
    """Symbols' and tensors' data become copies, as do loads and fetches. A collective becomes a launch."""
    steps, spans = dict[str, Step](), dict(design.origin.spans)

    def add(name: str, step: Step, *keys: str) -> None:
        steps[name] = step
        if span := design.span(*keys):
            spans["steps", name] = span

    for name, tensor in design.tensors.items():
        if tensor.data is not None:
            add(f"{name} data", CopyInStep(copy_in=CopyTarget(name), data=tensor.data), "tensors", name)
    for name, region in design.regions.items():
        for symbol, text in region.symbols.items():
            target, data = CopyTarget(f"{name}.{symbol}"), Expression(in_parameters(design, name, text))
            add(str(target), CopyInStep(copy_in=target, data=data), "regions", name, "symbols", symbol)
    used = {each for name in design.steps for each in names_used(design, name, expectations=True)}
    functions = collective_functions(design)
    firsts: dict[str, str] = {}
    for name, step in design.steps.items():
        if isinstance(step, CollectiveStep):
            has_value = step.tensor is not None and (step.expect is not None or name in used)
            firsts[name] = name + LAUNCH_SUFFIX if has_value else name
            add(firsts[name], LaunchStep(launch=functions[name], wait=step.wait), "steps", name)
            if has_value:
                steps[name] = _fetch(step.to or step.tensor or "", step)
        elif isinstance(step, FetchStep):
            steps[name] = _fetch(step.fetch, step)
        elif isinstance(step, LoadStep) and step.expect is None and step.noc is None:
            steps[name] = CopyInStep(copy_in=CopyTarget(step.load), data=step.data, wait=step.wait)
        elif isinstance(step, RepeatStep):
            steps[name] = step.model_copy(update={"first": firsts.get(step.first, step.first)})
        else:
            steps[name] = step
    return design.model_copy(update={"steps": steps}).with_origin(replace(design.origin, spans=spans))


def _fetch(tensor: str, step: CardStep) -> CopyOutStep:
    return CopyOutStep(copy_out=CopyTarget(tensor), expect=step.expect, tolerance=step.tolerance)


def names_used(design: Design, name: str, expectations: bool) -> list[str]:
    """The names in what a step gives to the wafer. With `expectations`, also those in what it checks."""
    step = design.steps[name]
    texts = [getattr(step, key, None) for key in ("data", "count", "repeat")] + list(getattr(step, "args", ()))
    if expectations:
        texts += [getattr(step, "check", None), getattr(step, "until", None)]
    names = [each for text in texts if isinstance(text, str) for each in names_in(text)]
    return names + (names_expected(design, name) if expectations else [])


def gives_values(step: Step) -> bool:
    return isinstance(step, CopyOutStep | ReceiveStep)


def schedule(design: Design) -> list[Action]:
    """What lies in a repeat is verified at each turn, and the rest once the run has ended."""
    pending: list[str] = []
    actions = list(_actions(design, _nested(design), pending, in_loop=False))
    outer = [each.name for each in actions if each.do is Do.START]
    reads = [name for name in outer if isinstance(design.steps[name], ReadStep)]
    return [
        *(each for each in actions if each.name not in reads and not _only_checks(design, each)),
        *(Action(Do.COLLECT, name) for name in pending),
        Action(Do.STOP),
        *(Action(Do.START, name) for name in reads),
        *(Action(Do.VERIFY, name) for name in outer if _is_verified(design.steps[name])),
    ]


def _only_checks(design: Design, action: Action) -> bool:
    return isinstance(design.steps[action.name], CheckStep)


def _is_verified(step: Step) -> bool:
    return isinstance(step, CheckStep) or getattr(step, "expect", None) is not None


def _nested(design: Design) -> list[Action]:
    """A START for each step, with each repeat holding the steps from its first."""
    actions: list[Action] = []
    for name, step in design.steps.items():
        if not isinstance(step, RepeatStep):
            actions.append(Action(Do.START, name))
            continue
        firsts = [next(_flat([each])) for each in actions]
        if step.first not in firsts:
            earlier = list(_flat(actions))
            if step.first in earlier:
                message = f"{step.first!r} lies inside another repeat"
            else:
                message = f"{step.first!r} is not an earlier step{suggest(step.first, earlier)}"
            raise DiagnosticError(error("step-order", message, design.span("steps", name)))
        start = firsts.index(step.first)
        actions[start:] = [Action(Do.REPEAT, name, tuple(actions[start:]))]
    return actions


def _flat(actions: list[Action] | tuple[Action, ...]) -> Iterator[str]:
    for action in actions:
        yield from _flat(action.body)
        yield action.name


def _actions(design: Design, nested: list[Action], pending: list[str], in_loop: bool) -> Iterator[Action]:
    """`pending` has the steps that have been started, and whose values are not yet collected."""

    def collect(names: list[str]) -> Iterator[Action]:
        for name in [each for each in pending if each in names]:
            pending.remove(name)
            yield Action(Do.COLLECT, name)

    for action in nested:
        name, step = action.name, design.steps[action.name]
        if action.do is Do.REPEAT:
            used = [each for inner in _flat([action]) for each in names_used(design, inner, expectations=True)]
            yield from collect(used)
            inside: list[str] = []
            body = list(_actions(design, list(action.body), inside, in_loop=True))
            verified = [each.name for each in action.body if _is_verified(design.steps[each.name])]
            ending = [*(Action(Do.COLLECT, each) for each in inside), *(Action(Do.VERIFY, each) for each in verified)]
            yield action._replace(body=(*(each for each in body if not _only_checks(design, each)), *ending))
            continue
        if in_loop and isinstance(step, ReadStep):
            message = f"{name} is read only when the run has ended, so it cannot be repeated; use copy_out"
            raise DiagnosticError(error("step-order", message, design.span("steps", name)))
        yield from collect(names_used(design, name, expectations=False))
        yield action
        if gives_values(step):
            pending.append(name)
            if getattr(step, "wait", False):
                yield from collect([name])
