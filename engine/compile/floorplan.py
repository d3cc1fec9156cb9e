"""Places, paths and color numbers. Where they have flaws, other choices are tried, from the least change up."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from meshwright.engine.compile.colors import check_numbers, choices_of, find_rivals, number_nets
from meshwright.engine.compile.memcpy import program as memcpy
from meshwright.engine.compile.nets import Net, find_nets, paint_nets
from meshwright.engine.compile.placing.placer import Effort
from meshwright.engine.compile.placing.places import check_places, place_regions
from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.rects import union
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.compile.routing import numberings
from meshwright.engine.compile.routing.router import Router
from meshwright.engine.compile.streams import DirectStream, open_stream
from meshwright.engine.compile.wires import Wire, check_wires, find_wires
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.lock import Lock, locked_route
from meshwright.engine.design.model import color_label
from meshwright.engine.design.scope import Scope
from meshwright.engine.geometry import Rect
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.targets import Target
from meshwright.engine.targets.spec import COLORS, MEMCPY_COLORS

_DEAD_ENDS = ("no-free-path", "lane-order", "no-free-color", "region-overlap", "out-of-bounds")
_OTHER_GAPS = (2, 6)


@dataclass(frozen=True)
class Brief:
    """What a floorplan is made from. The regions are copied, and the table only gains routes."""

    scope: Scope
    target: Target
    regions: Mapping[str, LaidRegion]
    table: RouteTable
    lock: Lock
    effort: Effort = field(default=Effort())
    reserved: Mapping[Keys, set[int]] = field(default_factory=dict)
    """For some colors, numbers that kernels use for themselves where the color passes."""
    by_number: bool = False
    """Whether the lock's color numbers stand, and paths must suit them."""


class Flaws(NamedTuple):
    """The worst kind comes first, so that the better of two plans has the lesser flaws."""

    errors: int
    reversed_wires: int
    flawed_wires: int


class Floorplan:
    def __init__(self, brief: Brief) -> None:
        self.brief, self.problems = brief, Problems()
        scope, target, problems = brief.scope, brief.target, self.problems
        self.regions = {name: region.copy() for name, region in brief.regions.items()}
        self.wires = find_wires(scope, self.regions, problems)
        for wire in self.wires:
            wire.measured = brief.effort.traffic.get(wire.label)
        check_wires(self.wires, self.regions, scope, problems)
        place_regions(self.regions, self.wires, target, brief.lock, brief.effort, problems)
        check_places(self.regions, target, problems)
        self.nets = find_nets(scope, self.regions, self.wires, target, problems)
        self.direct: dict[str, DirectStream] = {}
        self.flawed = self._route()
        self.fabric = self._used_fabric()
        self.program: Rect | None = None
        """Of a memcpy design."""
        self._taken = self._enclose() if scope.design.memcpy else set()
        self._rivals = find_rivals(self.nets.values())
        self.reserve(brief.reserved)

    @property
    def flaws(self) -> Flaws:
        errors = sum(each.code in _DEAD_ENDS for each in self.problems) + len(self.unnumbered)
        return Flaws(errors, sum(not wire.keeps_order(wire.paths) for wire in self.flawed), len(self.flawed))

    @property
    def unnumbered(self) -> list[Net]:
        return [net for net in self._rivals if net.number is None]

    @property
    def diagnostics(self) -> Problems:
        """An overused PE is the cause of the colors that are missing there."""
        numbering = check_numbers(self._rivals, self.brief.target)
        if any(each.code == "no-free-color" for each in self.problems):
            numbering = [each for each in numbering if each.code != "no-free-color"]
        return Problems([*self.problems, *numbering])

    def reserve(self, reserved: Mapping[Keys, set[int]]) -> None:
        """Numbers the nets anew, with none of these."""
        self.brief = replace(self.brief, reserved=reserved)
        self._choices = {
            net: choices_of(net, self._taken | reserved.get(net.colors[0], set()), self.brief.target)
            for net in self._rivals
        }
        numbers = number_nets(self._rivals, self._choices, self.brief.lock.colors)
        for net in self._rivals:
            net.number = numbers.get(net)

    def renumberings(self) -> Iterator[Brief]:
        """The same places, with paths that are to be found for given numbers."""
        if not self.unnumbered or any(each.code in _DEAD_ENDS for each in self.problems):
            return
        if not any(wire.paths and not wire.pinned for wire in self.wires):
            return
        numbers = {net: net.number for net in self._rivals if net.number is not None}
        places = self._as_lock()
        routes = {wire.name: locked_route(wire.paths) for wire in self.wires if wire.paths and not wire.is_stream}
        crossings = numberings.by_crossings(self._rivals, self._choices, self.wires, self.nets)
        tries = [(numberings.completed(self._rivals, self._choices, numbers), routes), (crossings, {})]
        if not self.brief.lock.colors:  # then there are no earlier numbers to stay close to
            tries.reverse()
        for chosen, paths in tries:
            colors = {color_label(keys): number for net, number in chosen.items() for keys in net.colors}
            lock = places.model_copy(update={"colors": colors, "connections": paths})
            yield replace(self.brief, lock=lock, by_number=True)

    def _as_lock(self) -> Lock:
        return Lock(
            regions={name: region.rect[:2] for name, region in self.regions.items()},
            orientations={name: region.orientation for name, region in self.regions.items()},
        )

    def _route(self) -> list[Wire]:
        brief, regions = self.brief, list(self.regions.values())
        paint_nets(regions, self.nets, brief.table, self.problems)
        for name in (name for name, stream in brief.scope.design.streams.items() if stream.port is None):
            with self.problems.caught():
                self.direct[name] = open_stream(brief.scope, name, regions, self.nets, brief.table)
        given = brief.lock.colors if brief.by_number else {}
        numbers = {net: given[net.label] for net in self.nets.values() if net.label in given}
        colors = COLORS - len(MEMCPY_COLORS if brief.scope.design.memcpy else ())
        router = Router(regions, self.wires, self.nets, brief.target, numbers, colors)
        router.route(brief.lock, brief.table, self.problems)
        return router.flawed

    def _used_fabric(self) -> Rect:
        """From the origin, as far as any region, I/O PE or path reaches."""
        corners = [(region.rect.right - 1, region.rect.bottom - 1) for region in self.regions.values()]
        corners += [wire.io for wire in self.wires if wire.io]
        corners += [tuple(map(max, *path)) for wire in self.wires for path in wire.paths]
        width, height = (max(axis) + 1 for axis in zip((0, 0), *corners, strict=True))
        return Rect(0, 0, min(width, self.brief.target.width), min(height, self.brief.target.height))

    def _enclose(self) -> set[int]:
        """Finds a memcpy design's rectangle. Returns the colors that memcpy takes."""
        scope, fabric = self.brief.scope, self.fabric
        rects = [region.rect for region in self.regions.values() if region.on_fabric]
        rects += [Rect(x, y, 1, 1) for wire in self.wires for path in wire.paths for x, y in path]
        left, top, _, _ = reduce(union, rects or [fabric])
        self.program = Rect(left, top, fabric.width - left, fabric.height - top)
        self.problems += memcpy.check_design(scope.design, self.program, self.brief.target)
        with self.problems.caught():
            return memcpy.claim_colors(scope, self.nets, self.regions.values(), self.program)
        return set()


@contextmanager
def _without_collection() -> Iterator[None]:
    """Planning makes many small objects. The full collections that they set off would add a third to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def plan_floor(brief: Brief) -> Floorplan:
    best = first = _numbered(Floorplan(brief))
    for other in _other_briefs(first):
        if not any(best.flaws):
            break
        best = min(best, _numbered(Floorplan(other)), key=lambda plan: plan.flaws)
    return best


def _numbered(plan: Floorplan) -> Floorplan:
    """The first renumbering that has no error, if the plan needs one and there is one."""
    return next((other for other in map(Floorplan, plan.renumberings()) if not other.flaws.errors), plan)


def _other_briefs(first: Floorplan) -> Iterator[Brief]:
    """With part of the lock let go, then all of it, and then with wider gaps between the regions."""
    brief, lock = first.brief, first.brief.lock
    movable = {name for name, region in first.regions.items() if region.table.at is None or region.table.allows}
    loose = ends_of_flawed = {port.region.name for wire in first.flawed for port in wire.ports}
    for _ in range(2):  # the regions of the flawed wires, and then their neighbors too
        if loose & movable & {*lock.regions}:
            yield replace(brief, lock=lock.without(loose))
        ends = ([port.region.name for port in wire.ports] for wire in first.wires)
        loose = loose | {name for names in ends if loose.intersection(names) for name in names}
    if lock != Lock() and (first.flaws.errors or loose & movable):
        yield replace(brief, lock=Lock())
    unplaced = {name for name, region in first.regions.items() if region.table.at is None}
    if ends_of_flawed & unplaced or (first.unnumbered and unplaced and first.wires):
        efforts = (brief.effort._replace(seed=brief.effort.seed + gap, gap=gap) for gap in _OTHER_GAPS)
        yield from (replace(brief, lock=Lock(), effort=effort) for effort in efforts)
