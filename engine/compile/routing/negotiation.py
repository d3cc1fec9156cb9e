"""Paths bid for what is overused, as in PathFinder (McMurchie and Ebeling), until each has room."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from meshwright.engine.compile.routing.finder import Finder
from meshwright.engine.compile.routing.usage import Usage
from meshwright.engine.compile.wires import Path, Wire, detour, hops

_MOST_ROUNDS, _PATIENCE = 100, 4


def negotiate(wires: Sequence[Wire], usage: Usage, finder: Finder) -> None:
    """Only these wires move. It ends when none overuses anything, or when more work is not likely to help."""
    if not usage.may_be_overused:
        return
    least, idle, random = None, 0, Random(0)
    for _ in range(_MOST_ROUNDS):
        overuse = {wire: len(pes) for wire in wires if (pes := usage.overused(wire))}
        total = sum(overuse.values())
        least, idle = (total, 0) if least is None or total < least else (least, idle + 1)
        if not overuse or finder.is_spent:
            return
        usage.raise_prices(overuse, 8 if idle else 2)
        if idle <= _PATIENCE or idle % 2:
            _make_room(list(overuse), usage, finder)
        elif tangled := usage.in_channels_of(overuse, wires):
            _untangle(random.sample(tangled, len(tangled)), usage, finder)
        else:
            return


def _untangle(wires: list[Wire], usage: Usage, finder: Finder) -> None:
    """Paths that wall each other in cannot get free one at a time."""
    old = {wire: usage.release(wire) for wire in wires}
    for wire in wires:
        usage.take(wire, finder.find(wire) or old[wire])


def _make_room(wires: list[Wire], usage: Usage, finder: Finder) -> None:
    """Those that lose the fewest hops by it go first, and the rest stay once there is room."""
    offers: list[tuple[int, Wire, list[Path], int]] = []
    for wire in wires:
        if not usage.crowded(wire):  # of two that clash, either may as well give way
            offers.append((0, wire, wire.paths, -1))
            continue
        old = usage.release(wire)
        if (new := finder.find(wire)) and new != old:
            offers.append((hops(new) - hops(old), wire, new, usage.cost(wire, new)))
        usage.take(wire, old)
    for _, wire, new, cost in sorted(offers, key=lambda offer: offer[0]):
        if usage.overused(wire):
            old = usage.release(wire)
            usage.take(wire, new if usage.cost(wire, new) <= cost else finder.find(wire) or old)


def improve(wires: Sequence[Wire], usage: Usage, finder: Finder) -> None:
    """A path that was found early, or that gave way, may do better now that all the others are known."""
    was_contested = usage.pressure > 0
    usage.settle()
    for wire in wires:
        gave_way = was_contested and detour(wire.paths) > 0
        if not finder.is_spent and (gave_way or (wire.traffic > 1 and usage.shares_links(wire))):
            old = usage.release(wire)
            new = finder.find(wire) or old
            usage.take(wire, new if usage.cost(wire, new) < usage.cost(wire, old) else old)
            if new != old and usage.overused(wire):
                usage.release(wire)
                usage.take(wire, old)
