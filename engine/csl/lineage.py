"""The extent and the array of a DSD that is held at run time, where all that it is ever given agrees on them.

It serves warnings alone: no code depends on it. The order of assignments plays no part, so a fact can be read only
once the whole kernel has been lowered.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from meshwright.engine.csl import types as t
from meshwright.engine.csl.values import (
    Address,
    Lineage,
    Mem4d,
    Memory,
    Place,
    Runtime,
    Slot,
    Value,
    Variable,
    first_word,
    known_bits,
)
from meshwright.engine.image import descriptors as d


def extent_of(dsd: Value) -> int:
    return math.prod(dsd.data.extents) if isinstance(dsd.data, Mem4d) else known_bits(dsd.data) >> d.EXTENT & 0xFFFF


def lineage_of(place: Place) -> Lineage:
    """Of a DSD or a pointer. What is not followed, such as a parameter or a struct's field, may be anything."""
    if isinstance(place, Runtime) and place.lineage:
        return place.lineage
    if isinstance(place, Value):
        start = first_word(place.data)
        extent = extent_of(place) if place.type in t.DSDS else None
        return Lineage([extent], [start.variable if isinstance(start, Address) else None])
    if isinstance(place, Slot):
        return _of_variable(place.variable)
    if isinstance(place, Memory) and place.base == 0 and isinstance(place.offset, Address):
        return _of_variable(place.offset.variable)
    return Lineage([None], [None])


def _of_variable(variable: Variable) -> Lineage:
    if variable.value.type not in t.DSDS:
        return Lineage([None], [None])
    if variable.lineage is None:
        variable.lineage = Lineage([], []) if variable.is_blank else lineage_of(variable.value)
    return variable.lineage


def note_assignment(place: Place, given: Place | None) -> None:
    """`given` is None where the place's address is taken, so that it may be given anything."""
    if place.type in t.DSDS:
        lineage, source = lineage_of(place), None if given is None else lineage_of(given)
        lineage.extents.append(source)
        lineage.arrays.append(source)


def only_extent(lineage: Lineage) -> int | None:
    found = _only(lineage, lambda each: list(each.extents))
    return found if isinstance(found, int) else None


def only_array(lineage: Lineage) -> Variable | None:
    found = _only(lineage, lambda each: list(each.arrays))
    return found if isinstance(found, Variable) else None


def _only(lineage: Lineage, sources: Callable[[Lineage], list[object]]) -> object:
    seen, pending = set[object]([lineage]), [lineage]
    while pending:
        fresh = set(sources(pending.pop())) - seen
        seen |= fresh
        pending += [each for each in fresh if isinstance(each, Lineage)]
    facts = [each for each in seen if not isinstance(each, Lineage)]
    return facts[0] if len(facts) == 1 else None
