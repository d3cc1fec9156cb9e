"""The commands that a planned step sends, and what they cost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from meshwright.engine.card.commands import Dispatch, Plan, Store
from meshwright.engine.card.handlers import BUILT_INS, ReadPages, python_handler
from meshwright.engine.card.machine import Card
from meshwright.engine.card.transfers import Relay, Reshard, Resident
from meshwright.engine.compile.card.lifetimes import waves
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.compile.card.planner import Planner
from meshwright.engine.design.card import CommandStep
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.image.base import Image
from meshwright.engine.image.placed import CIRCULAR_BUFFERS, Phase
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.steps.python_files import PythonFiles
from meshwright.engine.targets import Target

_FOREVER = 2**62


def commands_of(step: PlannedStep, target: Target, python: Callable[[PlannedStep], Plan]) -> list[Dispatch]:
    """`python` gives the plan of a handler that is named `FILE.py:FUNCTION`."""

    def plan() -> Plan:
        if step.plan:
            return step.plan
        if step.source and step.result:
            kind = Reshard if step.source.in_l1 or step.result.in_l1 else Relay
            return kind(target, step.source, step.result, step.noc)
        assert isinstance(step.table, CommandStep)
        if step.table.command not in BUILT_INS:
            return python(step)
        function = BUILT_INS[step.table.command].function
        return python_handler(function, step.args) if function else ReadPages(target, *step.args)

    return [
        Dispatch(step.name, cores, plan(), step.is_exclusive, step.is_queued, span=step.span) for cores in step.groups
    ]


def lazy_plan(files: PythonFiles, step: PlannedStep) -> Plan:
    """The file is imported when a core first needs it."""
    loaded = cache(lambda: python_handler(files.function(str(step.handler)), step.args, step.writes))
    return lambda rank, cores: loaded()(rank, cores)


def _no_operations(rank: int, cores: tuple[int, ...]) -> tuple[()]:
    return ()


def making_room(target: Target, before: Phase, phase: Phase) -> list[Store]:
    """Frees what a phase has no more use for, and then makes its new tensors, as zeros."""
    gone = [Resident.of(target, each) for each in before.tensors if each.name not in phase.kept]
    new = [(Resident.of(target, each), each.span) for each in phase.tensors if each.name not in phase.kept]
    nothing = np.zeros(0, np.uint8)
    return [
        *(store for tensor in gone for store in tensor.frees()),
        *(Store(y * target.width + x, CIRCULAR_BUFFERS, None) for x, y in before.circular),
        *(store for tensor, span in new for store in tensor.stores(None, span)),
        *(Store(y * target.width + x, CIRCULAR_BUFFERS, nothing, size) for (x, y), size in phase.circular.items()),
    ]


def step_costs(design: Design, image: Image, is_wanted: Callable[[], bool]) -> Iterator[tuple[str, int]]:
    """The cycles of each step of an image without errors, from a run that moves no data and stops when not wanted.

    It runs no Python handler, and gives no figure for one, or for a step that is in flight beside one.
    """
    planner, target = Planner(Places(Scope(design), image.target)), image.target
    card = Card(image, planner.depth, moves_data=False)
    for store in making_room(target, Phase((), ()), image.phases[0]):
        card.submit(store)
    for wave, (before, phase) in zip(waves(planner.steps), pairwise(image.phases), strict=True):
        for store in making_room(target, before, phase):
            card.submit(store)
        tickets = [list(map(card.submit, commands_of(step, target, lambda *_: _no_operations))) for step in wave]
        while (halt := card.advance(_FOREVER)) is Halt.PAUSED and is_wanted():
            pass
        if halt is not Halt.IDLE:
            return
        for step, some in zip(wave, tickets, strict=True):
            if some and not any(each.runs_python for each in wave):
                outcomes = list(map(card.result, some))
                yield step.name, max(outcome.finished for outcome in outcomes) - outcomes[0].started
