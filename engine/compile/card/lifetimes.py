"""When each tensor takes memory: from the first step that uses it, to the last that reads what it holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from meshwright.engine.card.memory import core_point
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.geometry import Point
from meshwright.engine.image.placed import Phase


def waves(steps: Sequence[PlannedStep]) -> Iterator[Sequence[PlannedStep]]:
    """The steps that may be in flight together."""
    start = 0
    for stop, step in enumerate(steps, 1):
        if step.waits or stop == len(steps):
            yield steps[start:stop]
            start = stop


def phases_of(places: Places, steps: Sequence[PlannedStep]) -> tuple[Phase, ...]:
    """The start, and one for each wave. A tensor stays to the end if no step uses it, or its last step writes it."""
    last_use = {name: step for step in steps for name in step.uses}
    at_start = [name for name in places.tensors if name not in last_use or places.design.tensors[name].data]
    at_end = {name for name in places.tensors if name not in last_use or name in last_use[name].writes}
    all_waves = list(waves(steps))
    phases = [Phase((), tuple(places.tensors[name] for name in at_start))]
    for wave, needed in zip(all_waves, _needed_before(all_waves, at_end), strict=True):
        kept = [each.name for each in phases[-1].tensors if each.name in needed]
        used = [name for step in wave for name in [*sorted(step.reads), *sorted(step.writes)]]
        tensors = tuple(places.tensors[name] for name in dict.fromkeys(kept + used))
        names = tuple(step.name for step in wave)
        phases.append(Phase(names, tensors, frozenset(kept), _circular(places, wave), wave[0].span))
    return tuple(phases)


def _needed_before(all_waves: Sequence[Sequence[PlannedStep]], at_end: set[str]) -> list[set[str]]:
    """For each wave, the tensors whose contents still matter when it begins."""
    needs, needed = [], at_end
    for wave in reversed(all_waves):
        for step in reversed(wave):
            needed = (needed | step.uses) - step.replaces
        needs.append(needed)
    return needs[::-1]


def _circular(places: Places, wave: Sequence[PlannedStep]) -> dict[Point, int]:
    """A core runs one step at a time, so it needs the largest of their circular buffers."""
    most: dict[Point, int] = {}
    for step in sorted((each for each in wave if each.circular_bytes), key=lambda each: each.circular_bytes):
        most |= {core_point(places.target, core): step.circular_bytes for core in step.possible_cores(places.target)}
    return most
