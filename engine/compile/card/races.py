"""Steps whose result depends on their order, which a card need not keep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from meshwright.engine.card.memory import core_point
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.design.card import CommandStep
from meshwright.engine.diagnostics import Diagnostic, Note, warning
from meshwright.engine.targets import Target


def races(target: Target, steps: Sequence[PlannedStep]) -> Iterator[Diagnostic]:
    """A card may take commands that are in flight together in either order; the simulator takes the oldest."""
    in_flight: dict[object, PlannedStep] = {}  # of steps that are alike, the latest stands for all
    for step in steps:
        if step.groups or step.writes:
            clashing = (earlier for earlier in in_flight.values() if _clashes(earlier, step))
            yield from (_race(target, earlier, step) for earlier in clashing if not _is_ordered(earlier, step))
        if step.waits:
            in_flight.clear()
        else:
            in_flight[type(step.table), step.groups, step.is_queued, step.reads, step.writes] = step


def _race(target: Target, earlier: PlannedStep, step: PlannedStep) -> Diagnostic:
    shared = [core_point(target, core) for core in sorted(earlier.cores & step.cores)]
    remedy = f"make {step.name} exclusive, or " if shared and not step.is_exclusive and not step.is_queued else ""
    message = (
        f"{step.name} and {earlier.name} are in flight together and both use {min(_clashes(earlier, step))}, "
        f"so the result depends on their order; {remedy}let {earlier.name} wait"
    )
    return warning("command-order", message, step.span, shared, [Note(f"{earlier.name} does not wait", earlier.span)])


def _clashes(earlier: PlannedStep, later: PlannedStep) -> frozenset[str]:
    """The tensors that one writes and the other uses."""
    return earlier.writes & later.uses | earlier.reads & later.writes


def _is_ordered(earlier: PlannedStep, later: PlannedStep) -> bool:
    """Whether the dispatcher, or the cores' own shards being all that they touch, keeps two steps apart."""
    if earlier.is_queued or later.is_queued:
        return False
    if isinstance(earlier.table, CommandStep) and isinstance(later.table, CommandStep):
        return later.is_exclusive or earlier.cores.isdisjoint(later.cores)
    pairs = [(set(first), second) for first in earlier.groups for second in later.groups]
    return later.is_exclusive and bool(pairs) and not any(first.isdisjoint(second) for first, second in pairs)
