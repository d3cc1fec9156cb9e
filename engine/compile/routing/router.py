"""Routes connections and streams: pinned paths first, then those of the lock that still fit, then the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from meshwright.engine.compile.nets import Net
from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.compile.routing import reports
from meshwright.engine.compile.routing.finder import Finder
from meshwright.engine.compile.routing.negotiation import improve, negotiate
from meshwright.engine.compile.routing.ribbons import windows
from meshwright.engine.compile.routing.usage import DOORSTEP, IO, Usage
from meshwright.engine.compile.wires import Path, Wire
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.lock import Lock, LockedRoute
from meshwright.engine.design.notation import heading, walk_path
from meshwright.engine.diagnostics import DiagnosticError, Note, error
from meshwright.engine.geometry import FACING, Direction, Point, Rect
from meshwright.engine.image.routes import Position, Route, RouteTable
from meshwright.engine.targets import Target

_IO_TRIES = 4
_FIRST_PRESSURE = 8
"""When nets have numbers, so that even the first paths keep apart."""


class Router:
    def __init__(
        self,
        regions: Sequence[LaidRegion],
        wires: Sequence[Wire],
        nets: Mapping[Keys, Net],
        target: Target,
        numbers: Mapping[Net, int],
        colors: int,
    ) -> None:
        """Nets that have the same one of `numbers` are kept apart. A PE has `colors` colors to give."""
        usable = (wire for wire in wires if wire.routable and all(port.region.on_fabric for port in wire.ports))
        self._wires = sorted(usable, key=lambda wire: (wire.is_stream, -wire.lanes, -wire.traffic, wire.name))
        self._regions, self._fabric = regions, Rect(0, 0, target.width, target.height)
        self._usage = Usage(target, nets, self._wires, numbers, colors)
        self._finder = Finder(self._usage, self._fabric)
        self._is_numbered = bool(numbers)
        self._io: dict[Point, Wire] = {}
        self._doorsteps = {_doorstep(wire) for wire in self._wires if wire.is_stream}
        self.flawed: list[Wire] = []
        """Those that it searched for, and found no path for or only one that is warned of."""
        for x, y in filter(self._fabric.contains, self._doorsteps):
            self._usage.tolls[y, x] = DOORSTEP
        for region in regions:
            self._usage.in_region[region.rect.intersect(self._fabric).slices] = True
            self._finder.include(region.rect)

    def route(self, lock: Lock, table: RouteTable, problems: Problems) -> None:
        free = []
        for wire in self._wires:
            with problems.caught():
                self._take_pins(wire)
                if not wire.paths:
                    free.append(wire)
        for wire in (wire for wire in free if _lies_as_locked(wire, lock)):
            if locked := getattr(lock, wire.section).get(wire.name):
                self._take_locked(wire, locked)
        kept = {wire: wire.paths for wire in free}  # the lock's paths, or none
        self._usage.pressure = _FIRST_PRESSURE if self._is_numbered else 0
        for wire in (wire for wire in free if not wire.paths):
            self._search(wire)
        routed = [wire for wire in free if wire.paths]
        if any(kept.values()):
            negotiate([wire for wire in routed if not kept[wire]], self._usage, self._finder)
        negotiate(routed, self._usage, self._finder)
        if not self._is_numbered:
            self._end_clashes(routed)
        improve([wire for wire in routed if wire.paths and wire.paths != kept[wire]], self._usage, self._finder)
        self._finish(kept, table, problems)

    def _finish(self, kept: Mapping[Wire, list[Path]], table: RouteTable, problems: Problems) -> None:
        """Writes the routes, and reports on them. `kept` has each wire that is not pinned, with its locked paths."""
        problems += reports.overuse(self._usage)
        for wire in self._wires:
            if wire.paths:
                found = reports.warnings(wire, self._finder.crossed(wire.paths), self._regions)
                self._commit(wire, table)
            else:
                found = [reports.no_path(wire)] if wire in kept else []
            problems += found
            was_searched = wire in kept and (not wire.paths or wire.paths != kept[wire])
            if found and was_searched:
                self.flawed.append(wire)

    def _take_pins(self, wire: Wire) -> None:
        if wire.io:
            self._claim_io(wire, wire.io)
        if wire.pinned:
            starts = list(wire.ports[0].rect.points())
            texts = wire.pinned * len(starts) if len(wire.pinned) == 1 else wire.pinned
            paths = [walk_path(start, text) for start, text in zip(starts, texts, strict=False)]
            fault: str | None
            if len(texts) != len(starts):
                fault = f"is given {len(texts)} times for {len(starts)} lanes"
            else:
                fault = self._finder.fault(wire, paths, None, strict=not self._is_numbered)
            if fault:
                message = f"the pinned path of {wire.label} {fault}; change it or unpin it"
                raise DiagnosticError(error("bad-path", message, wire.span, notes=wire.notes))
            self._usage.take(wire, paths)

    def _claim_io(self, wire: Wire, io: Point) -> None:
        place = f"{wire.label} has its I/O PE at {io}"
        if not self._fabric.contains(io):
            raise DiagnosticError(error("out-of-bounds", f"{place}, outside the fabric", wire.span))
        if self._usage.in_region[io.y, io.x]:
            region = next(region for region in self._regions if region.rect.contains(io))
            note = Note(f"{region.name} is here", region.span)
            raise DiagnosticError(error("region-overlap", f"{place}, in region {region.name}", wire.span, [io], [note]))
        if (other := self._io.setdefault(io, wire)) is not wire:
            note = Note(f"{other.label} is here", other.span)
            raise DiagnosticError(error("region-overlap", f"{place}, as {other.label} does", wire.span, [io], [note]))
        wire.io, self._usage.tolls[io.y, io.x] = io, IO
        self._finder.include(Rect(*io, 1, 1))

    def _take_locked(self, wire: Wire, locked: LockedRoute) -> None:
        starts = list(wire.source.rect.points()) if wire.source else [Point(*locked.start)]
        if starts[0] != locked.start or not (texts := locked.paths(len(starts))):
            return
        paths = [walk_path(start, text) for start, text in zip(starts, texts, strict=True)]
        io = wire.io
        if wire.is_stream and not io:
            io = paths[0][-1 if wire.source else 0]
        if self._finder.fault(wire, paths, io) or self._finder.crossed(paths):
            return
        if io and not wire.io:
            if self._usage.in_region[io.y, io.x] or io in self._io:
                return
            self._claim_io(wire, io)
        self._usage.take(wire, paths)

    def _search(self, wire: Wire) -> None:
        for io in self._io_places(wire) if wire.is_stream and not wire.io else [wire.io]:
            if paths := self._finder.find(wire, io):
                if io and not wire.io:
                    self._claim_io(wire, io)
                self._usage.take(wire, paths)
                return

    def _io_places(self, wire: Wire) -> list[Point]:
        """Free PEs, the nearest to the port's doorstep first."""
        port, (x, y), usage = wire.ports[0], _doorstep(wire), self._usage
        for window, _ in windows(Rect(x, y, 1, 1), 3, self._fabric):
            cells = window.slices
            ys, xs = np.nonzero(
                ~usage.in_region[cells] & (usage.tolls[cells] < IO) & (usage.net(wire).routes[cells] == 0)
            )
            ys, xs = ys + window.y, xs + window.x
            distance = abs(xs - x) + abs(ys - y) + abs(xs - port.rect.x) + abs(ys - port.rect.y)
            nearest = np.argsort(distance + 4 * usage.colors.users[ys, xs], kind="stable")[: 2 * _IO_TRIES]
            places = list(map(Point, xs[nearest].tolist(), ys[nearest].tolist()))
            if places:
                return sorted(places, key=lambda at: at in self._doorsteps and at != (x, y))[:_IO_TRIES]
        return []

    def _end_clashes(self, wires: list[Wire]) -> None:
        """Paths of one net that could not agree: each in turn takes what the others leave, or goes without."""
        for wire in reversed(wires):
            paths = self._usage.release(wire) if self._usage.has_channel(wire) else None
            if paths and self._usage.clashes(wire, paths):
                paths = self._finder.find(wire, strict=True)
            if paths:
                self._usage.take(wire, paths)

    def _commit(self, wire: Wire, table: RouteTable) -> None:
        net = self._usage.net(wire)

        @cache
        def joined(before: int, rx: Direction | None, tx: Direction | None) -> int:
            """A port's own route gains its outer side. As in the net's plane, 0 is no route."""
            route = table.routes[before - 1] if before else Route((Position(),), span=wire.span)
            positions = tuple(Position(rx or each.rx, tx or each.tx) for each in route.positions)
            return table.intern(replace(route, positions=positions)) + 1

        for path in wire.paths:
            headings = [heading(*pair) for pair in pairwise(path)]
            inputs = [None if wire.source else Direction.HOST, *(side.opposite for side in headings)]
            outputs = [*headings, None if wire.destination else Direction.HOST]
            for (x, y), rx, tx in zip(path, inputs, outputs, strict=True):
                is_port = not (rx and tx)
                net.routes[y, x] = joined(int(net.routes[y, x]) if is_port else 0, rx, tx)
                net.reach[y, x] = True
            xs, ys = zip(*path, strict=True)
            net.extend(Rect(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1))


def _doorstep(wire: Wire) -> Point:
    port = wire.ports[0]
    return port.rect.corner.toward(FACING[port.edge])


def _lies_as_locked(wire: Wire, lock: Lock) -> bool:
    """A locked path could still fit a region that has been turned since, and then join other lanes."""
    return all(port.region.orientation is lock.orientation(port.region.name) for port in wire.ports)
