"""Numbers the nets. Two share a number only where they never meet."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from heapq import heappop, heappush

import numpy as np

from meshwright.engine.compile.nets import Net
from meshwright.engine.compile.problems import marked
from meshwright.engine.compile.rects import overlaps
from meshwright.engine.design.model import color_label
from meshwright.engine.diagnostics import Diagnostic, Note, error
from meshwright.engine.targets import Target
from meshwright.engine.targets.spec import COLORS

Rivals = dict[Net, list[Net]]


def find_rivals(nets: Iterable[Net]) -> Rivals:
    """For each net, from the top left, those that it meets."""
    order = sorted(dict.fromkeys(nets), key=lambda net: (net.bounds.y, net.bounds.x, net.label))
    rivals: Rivals = {net: [] for net in order}
    for index, earlier in overlaps([net.bounds for net in order]):
        for rival in (order[each] for each in earlier if order[each].meets(order[index])):
            rivals[rival].append(order[index])
            rivals[order[index]].append(rival)
    return rivals


def choices_of(net: Net, reserved: Collection[int], target: Target) -> set[int]:
    if net.fixed is not None:
        return {net.fixed}
    return {*(target.wafer.switch_colors if net.switch else range(COLORS))} - {*reserved}


def number_nets(rivals: Rivals, choices: Mapping[Net, set[int]], locked: Mapping[str, int]) -> dict[Net, int]:
    """Fixed numbers, then locked ones that are still free, then always the net with the fewest choices left.

    That last part is the graph coloring DSatur. A net that has no choice left gets no number.
    """
    nets = list(rivals)
    rank = {net: index for index, net in enumerate(nets)}
    free = {net: set(choices[net]) for net in nets}
    numbers: dict[Net, int] = {}
    waiting: list[tuple[int, int, int]] = []

    def queue(net: Net) -> None:
        heappush(waiting, (len(free[net]), -len(rivals[net]), rank[net]))

    def assign(net: Net, number: int) -> None:
        numbers[net] = number
        for rival in (rival for rival in rivals[net] if rival not in numbers and number in free[rival]):
            free[rival].remove(number)
            queue(rival)

    for net in nets:
        queue(net)
        if net.fixed is not None:
            assign(net, net.fixed)
    for net in (net for net in nets if net not in numbers):
        wanted = (locked.get(color_label(color), -1) for color in net.colors)
        if (number := next((each for each in wanted if each in free[net]), None)) is not None:
            assign(net, number)
    while waiting:
        net = nets[heappop(waiting)[2]]
        if net not in numbers and free[net]:
            assign(net, min(free[net]))
    return numbers


def check_numbers(rivals: Rivals, target: Target) -> list[Diagnostic]:
    fixed = (net for net in rivals if net.fixed is not None and net.switch)
    found = [_no_switch(net, target) for net in fixed if net.fixed not in target.wafer.switch_colors]
    for net in (net for net in rivals if net.number is None):
        failure = _none_free(net, rivals[net], target)
        is_repeated = any(each.notes == failure.notes for each in found)
        found.append(replace(failure, notes=()) if is_repeated else failure)
    return found


def _no_switch(net: Net, target: Target) -> Diagnostic:
    assert net.switch
    numbers = ", ".join(map(str, target.wafer.switch_colors))
    message = f"color {net.label} is fixed to {net.fixed}, which has no switch on {target.name}; these do: {numbers}"
    return error("no-switch", message, net.span, notes=[Note("this route has switch positions", net.switch.span)])


def _none_free(net: Net, rivals: list[Net], target: Target) -> Diagnostic:
    crowd = np.zeros((net.bounds.height, net.bounds.width), np.int32)
    for rival in rivals:
        crowd += rival.reach[net.bounds.slices] & net.reach[net.bounds.slices]
    choices = f"{len(target.wafer.switch_colors)} colors with a switch" if net.switch else f"{COLORS} colors"
    message = (
        f"there is no free color for {net.label}: it needs one of the {choices}, and meets {len(rivals)} others; "
        "only colors that never meet at a PE can share a number"
    )
    owners = sorted({each.number: each for each in rivals if each.number is not None}.items())
    notes = [Note(f"{number} is {each.label}", each.span) for number, each in owners]
    return error("no-free-color", message, net.span, marked(crowd == crowd.max(initial=1), net.bounds), notes)
