"""One real chip: the masks of what is fused off, and the coordinates that hide it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from meshwright.engine.geometry import Point
from meshwright.engine.targets.card import CardSpec
from meshwright.engine.targets.fields import invalid

T = TypeVar("T")
SUFFIXES = (".yaml", ".yml")
"""Of an SoC descriptor."""
_HARVESTED = {
    "wormhole": ("rows", (1, 2, 3, 4, 5, 7, 8, 9, 10, 11)),
    "blackhole": ("columns", (1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16)),
}
"""The lines of cores that can be fused off, and their NoC places on a whole die."""
_TRANSLATED_ORIGIN = 18


def harvested(spec: CardSpec, architecture: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `card` fields that the masks among `given` stand for. Bit n is the nth line, or bank, counting on NoC 0."""
    fields: dict[str, Any] = {}
    if "harvest_mask" in given:
        if architecture not in _HARVESTED:
            raise invalid("harvest_mask needs a card whose architecture is wormhole or blackhole")
        name, whole = _HARVESTED[architecture]
        lines = getattr(spec, name) if "descriptor" in given else whole
        fields[name] = _without("harvest_mask", given["harvest_mask"], lines, name)
    if "dram_harvest_mask" in given:
        fields["banks"] = _without("dram_harvest_mask", given["dram_harvest_mask"], spec.banks, "banks")
    return fields


def translated(architecture: str | None, core: Point) -> Point | None:
    """The coordinates that kernels and tt-metal's logs use, which close the gaps that harvesting leaves."""
    if architecture == "wormhole":
        return Point(_TRANSLATED_ORIGIN + core.x, _TRANSLATED_ORIGIN + core.y)
    columns = _HARVESTED["blackhole"][1]
    return Point(columns[core.x], core.y + 2) if architecture == "blackhole" and core.x < len(columns) else None


def _without(field: str, mask: int, items: Sequence[T], noun: str) -> tuple[T, ...]:
    if mask >= 2 ** len(items) - 1:
        raise invalid(f"{field} is {mask:#x}; it has a bit for each of {len(items)} {noun}, and must leave one of them")
    return tuple(item for bit, item in enumerate(items) if not mask >> bit & 1)
