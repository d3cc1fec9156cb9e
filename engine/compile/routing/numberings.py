"""Numbers to route by, where the paths that were found meet in a way that 24 colors cannot number.

With a number for each net, the router can keep the nets of one number apart.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from meshwright.engine.compile.colors import Rivals, number_nets
from meshwright.engine.compile.nets import Net
from meshwright.engine.compile.wires import Wire
from meshwright.engine.design.fields import Keys


def completed(rivals: Rivals, choices: Mapping[Net, set[int]], numbers: Mapping[Net, int]) -> dict[Net, int]:
    """Each net that has no number takes the one that the fewest of its rivals have."""
    numbers = dict(numbers)
    for net in (net for net in rivals if net not in numbers and choices[net]):
        taken = Counter(numbers.get(rival) for rival in rivals[net])
        numbers[net] = min(sorted(choices[net]), key=taken.__getitem__)
    return numbers


def by_crossings(
    rivals: Rivals, choices: Mapping[Net, set[int]], wires: Sequence[Wire], nets: Mapping[Keys, Net]
) -> dict[Net, int]:
    """Gives different numbers to the nets that must meet: those whose wires would cross even as straight lines."""
    wires = [wire for wire in wires if wire.paths]
    owners = [nets[wire.ports[0].color] for wire in wires]
    crossing = {(owners[first], owners[second]) for first, second in _crossings(wires)}
    bound = {
        net: [each for each in rivals if (net, each) in crossing or _meet_in_region(net, each, rivals)]
        for net in rivals
    }
    by_source = sorted(bound, key=lambda net: _start(net, wires, owners))
    tries = [number_nets(bound, choices, {}), _first_fit(bound, choices, by_source)]
    return completed(bound, choices, _spread(bound, choices, max(tries, key=len)))


def _spread(rivals: Rivals, choices: Mapping[Net, set[int]], numbers: dict[Net, int]) -> dict[Net, int]:
    """The fewer nets have a number, the easier it is to keep them apart."""
    users = Counter(numbers.values())
    for net in numbers:
        users[numbers[net]] -= 1
        free = choices[net] - {numbers.get(rival) for rival in rivals[net]}
        numbers[net] = min(sorted(free), key=users.__getitem__, default=numbers[net])
        users[numbers[net]] += 1
    return numbers


def _meet_in_region(net: Net, other: Net, rivals: Rivals) -> bool:
    """Whether they meet, and one table declares a color of each. No other path would part them."""
    if other not in rivals[net]:
        return False
    tables = {keys[:-1] for keys in net.colors}
    return any(keys[:-1] in tables for keys in other.colors)


def _start(net: Net, wires: list[Wire], owners: list[Net]) -> tuple[int, int]:
    return wires[owners.index(net)].paths[0][0] if net in owners else (-1, -1)


def _first_fit(rivals: Rivals, choices: Mapping[Net, set[int]], order: list[Net]) -> dict[Net, int]:
    """In the order of their sources, it needs the fewest numbers that wires across a channel can have."""
    numbers = {net: net.fixed for net in order if net.fixed is not None}
    for net in (net for net in order if net not in numbers):
        if free := choices[net] - {numbers.get(rival) for rival in rivals[net]}:
            numbers[net] = min(free)
    return numbers


def _crossings(wires: Sequence[Wire]) -> list[list[int]]:
    """The indexes, both ways round, of each two wires whose straight lines cross."""
    starts, ends = (np.reshape([wire.paths[0][at] for wire in wires], (-1, 2)) for at in (0, -1))
    dx, dy = (ends - starts).T[:, :, None]
    sides = [np.sign(dx * (at[:, 1] - starts[:, 1:]) - dy * (at[:, 0] - starts[:, :1])) for at in (starts, ends)]
    parts = sides[0] * sides[1] < 0
    pairs: list[list[int]] = np.argwhere(parts & parts.T).tolist()
    return pairs
