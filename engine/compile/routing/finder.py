"""The best paths for one wire at the present prices, and what is wrong with paths that were given."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from meshwright.engine.compile.ends import End, end_of
from meshwright.engine.compile.rects import union, within
from meshwright.engine.compile.routing.ribbons import Prices, Search, ribbon, straight
from meshwright.engine.compile.routing.single_lanes import in_order
from meshwright.engine.compile.routing.tracks import HOP
from meshwright.engine.compile.routing.usage import Usage
from meshwright.engine.compile.wires import Path, Wire
from meshwright.engine.design.notation import heading
from meshwright.engine.geometry import Direction, Point, Rect

_WORK, _LEAST_WORK = 120_000_000, 4000
"""In PEs searched: for all the negotiation of one routing, and what even the smallest search counts as."""


class Finder:
    def __init__(self, usage: Usage, fabric: Rect) -> None:
        self._usage, self._fabric = usage, fabric
        self._used = Rect(0, 0, 1, 1)
        self._work = 0

    @property
    def is_spent(self) -> bool:
        return self._work > _WORK

    def include(self, rect: Rect) -> None:
        """Paths stay near what is included."""
        self._used = union(self._used, rect)

    def find(self, wire: Wire, io: Point | None = None, strict: bool = False) -> list[Path] | None:
        io = io or wire.io
        found = (paths for paths in self._attempts(wire, *ends_of(wire, io), strict) if paths)
        return next((paths for paths in found if not self.fault(wire, paths, io, strict)), None)

    def crossed(self, paths: list[Path]) -> list[Point]:
        """The PEs of regions that they pass through."""
        in_region = self._usage.in_region
        return [pe for path in paths for pe in path[1:-1] if in_region[pe.y, pe.x]]

    def fault(self, wire: Wire, paths: list[Path], io: Point | None, strict: bool = False) -> str | None:
        source, destination = ends_of(wire, io)
        starts, ends = list(source.rect.points()), list(destination.rect.points())
        if [path[0] for path in paths] != starts or [path[-1] for path in paths] not in (ends, ends[::-1]):
            return f"ends at {paths[0][-1]}, not at {ends[-1 if wire.runs_backward else 0]}"
        if wire.order and not wire.keeps_order(paths):
            return f'does not keep order = "{wire.order}"'
        between = [pe for path in paths for pe in path[1:-1]] + ([io] if io else [])
        if outside := next((pe for pe in between if not self._fabric.contains(pe)), None):
            return f"leaves the fabric at {outside}"
        taken = self._usage.net(wire).routes
        used = [pe for pe in between if taken[pe.y, pe.x]]
        if strict and not used:
            used = self._usage.clashes(wire, paths)
        if used:
            return f"passes {used[0]}, where its color is already routed"
        if len(set(between)) < len(between):
            return "passes one PE twice"
        doors = ((heading(path[0], path[1]), heading(path[-1], path[-2])) for path in paths)
        if any(leaving in source.closed or entering in destination.closed for leaving, entering in doors):
            return "uses a side of a port that the port's own route needs"
        return None

    def _attempts(self, wire: Wire, source: End, destination: End, strict: bool) -> Iterator[list[Path] | None]:
        """The best kind of path first. Those that reverse the lanes or pass through a region come last."""
        direct = straight(source, destination)
        free_direct = direct if direct and not self.crossed(direct) else None
        if free_direct and not wire.runs_backward and self._is_clear(wire, free_direct):
            yield free_direct
        margin = 2 * wire.lanes + 1 + self._usage.pressure.bit_length()
        area = Rect(0, 0, self._used.right + margin, self._used.bottom + margin).intersect(self._fabric)
        prices = partial(self._prices, wire, (source, destination), strict)
        around = Search(source, destination, wire.runs_backward, partial(prices, through=False), area)
        through = around._replace(prices=partial(prices, through=True))
        if free_direct and not wire.runs_backward and wire.lanes > 1:
            yield min(free_direct, ribbon(around) or free_direct, key=partial(self._usage.cost, wire))
        yield from in_order(around)
        if wire.lanes > 1 and not wire.order:
            yield free_direct
            yield ribbon(around._replace(backward=not around.backward))
        yield from in_order(through)
        yield direct

    def _is_clear(self, wire: Wire, paths: list[Path]) -> bool:
        """Whether straight paths cost so little that no others, with at least two more hops, could cost less."""
        return len(paths[0]) == 2 or self._usage.cost(wire, paths) <= HOP * sum(map(len, paths))

    def _prices(self, wire: Wire, ends: tuple[End, End], strict: bool, window: Rect, through: bool) -> Prices:
        if self._usage.pressure:  # only negotiation is rationed
            self._work += max(window.area, _LEAST_WORK)
        prices = self._usage.prices(wire, through, strict, window)
        for end in ends:
            prices.walls[within(end.rect, window).slices] = True
        return prices


def ends_of(wire: Wire, io: Point | None) -> tuple[End, End]:
    host = End(Rect(*(io or Point(0, 0)), 1, 1), Direction.NONE)
    return end_of(wire.source) if wire.source else host, end_of(wire.destination) if wire.destination else host
