"""Nets: the named colors that must share one number, because a connection joins them or they are fixed alike."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.params import Plane, colors_in
from meshwright.engine.compile.problems import Problems, marked
from meshwright.engine.compile.rects import shifted, union, within
from meshwright.engine.compile.regions import LaidPort, LaidRegion
from meshwright.engine.compile.wires import Wire
from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.model import color_label
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Note, Span, error
from meshwright.engine.geometry import COMPASS, Rect
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.routes import Route, RouteTable
from meshwright.engine.targets import Target
from meshwright.engine.targets.spec import COLORS


@dataclass(eq=False)
class Net:
    colors: list[Keys]
    span: Span | None
    fixed: int | None
    routes: Plane
    """Over the whole target: one more than an index into the route table, so that untouched pages cost nothing."""
    reach: NDArray[np.bool_]
    """The PEs that route it, are given it as a param, or are sent it by a neighbor."""
    bounds: Rect = field(default=Rect(0, 0, 0, 0))
    switch: Route | None = None
    """One of its routes that has several positions."""
    number: int | None = None

    @property
    def label(self) -> str:
        return color_label(self.colors[0])

    def extend(self, rect: Rect) -> None:
        self.bounds = union(self.bounds, rect) if self.bounds.area else rect

    def meets(self, other: Net) -> bool:
        shared = self.bounds.intersect(other.bounds)
        return bool(shared.area and (self.reach[shared.slices] & other.reach[shared.slices]).any())


def find_nets(
    scope: Scope, regions: Mapping[str, LaidRegion], wires: list[Wire], target: Target, problems: Problems
) -> dict[Keys, Net]:
    design, shape = scope.design, (target.height, target.width)
    declared: dict[Keys, int | str] = {("colors", name): value for name, value in design.colors.items()}
    for name, table in design.regions.items():
        declared |= {("regions", name, "colors", color): value for color, value in table.colors.items()}
    fixed: dict[Keys, int] = {}
    for keys, value in declared.items():
        with problems.caught():
            if value != AUTO and (len(keys) == 2 or keys[1] in regions):
                fixed[keys] = _fixed_number(scope if len(keys) == 2 else regions[keys[1]].scope, value, keys)

    groups = {keys: [keys] for keys in declared}
    for number in set(fixed.values()):
        _join(groups, [keys for keys, each in fixed.items() if each == number])
    for wire in (wire for wire in wires if wire.routable):
        numbered = [next((keys for keys in groups[port.color] if keys in fixed), None) for port in wire.ports]
        if len({fixed[keys] for keys in numbered if keys}) > 1:
            wire.routable = False
            notes = [Note(f"{color_label(keys)} is {fixed[keys]}", design.span(*keys)) for keys in numbered if keys]
            message = f"{wire.label} joins colors that are fixed to different numbers"
            problems.append(error("color-mismatch", message, wire.span, notes=notes))
        else:
            _join(groups, [port.color for port in wire.ports])

    nets: dict[Keys, Net] = {}
    for keys in (keys for keys in declared if keys not in nets):
        colors = sorted(groups[keys], key=color_label)
        given = next((fixed[each] for each in colors if each in fixed), None)
        net = Net(colors, design.span(*colors[0]), given, sparse_zeros(shape, np.int32), sparse_zeros(shape, np.bool_))
        nets |= dict.fromkeys(colors, net)
    return nets


def paint_nets(regions: Iterable[LaidRegion], nets: Mapping[Keys, Net], table: RouteTable, problems: Problems) -> None:
    """Copies each region's routes to the fabric. A port's route replaces what is painted under it."""
    for region in (region for region in regions if region.on_fabric):
        planes = {color: plane.copy() for color, plane in region.paint.items()}
        _add_ports(region, planes, table, problems)
        for color, plane in planes.items():
            _paint(nets[color], color, region, _turned(plane, region.orientation, table), table, problems)
        if region.params.colors:
            _reach_params(region, nets)


def sparse_zeros(shape: tuple[int, ...], scalar: type[np.generic]) -> NDArray[Any]:
    """Takes memory only for the pages that are written. `np.zeros` does that or not, as the allocator pleases."""
    try:
        pages = mmap.mmap(-1, math.prod(shape) * np.dtype(scalar).itemsize, flags=mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError from None
    return np.frombuffer(pages, scalar).reshape(shape)


def _fixed_number(scope: Scope, value: int | str, keys: Keys) -> int:
    span = scope.design.span(*keys)
    if not 0 <= (number := scope.integer(value, span)) < COLORS:
        raise DiagnosticError(error("bad-value", f"a color is from 0 to {COLORS - 1}, not {number}", span))
    return number


def _join(groups: dict[Keys, list[Keys]], colors: list[Keys]) -> None:
    joined = list(dict.fromkeys(each for color in colors for each in groups[color]))
    groups |= dict.fromkeys(joined, joined)


def _add_ports(region: LaidRegion, planes: dict[Keys, Plane], table: RouteTable, problems: Problems) -> None:
    done: list[LaidPort] = []
    for port in region.ports.values():
        for other in (other for other in done if other.color == port.color):
            if (shared := port.rect.intersect(other.rect)).area:
                message = f"ports {other.label} and {port.label} both route {color_label(port.color)} at one PE"
                note = Note(f"port {other.label} is here", other.span)
                problems.append(error("color-clash", message, port.span, shared.points(), [note]))
        done.append(port)
        indexes = {positions: table.intern(Route(positions, span=port.span)) for positions in dict.fromkeys(port.inner)}
        rect = port.own_rect
        plane = planes.setdefault(port.color, region.blank())
        plane[rect.slices] = np.reshape([indexes[each] for each in port.inner], (rect.height, rect.width))


def _reach_params(region: LaidRegion, nets: Mapping[Keys, Net]) -> None:
    """A color reaches the PEs that are given it as a param."""
    for param in region.params.values():
        given = [set(colors_in(value)) for value in param.values]
        for color in set().union(*given):
            is_given = np.array([*(color in each for each in given), False])[param.index]
            nets[color].reach[region.rect.slices] |= region.orientation.plane(is_given)
            nets[color].extend(region.rect)


def _turned(plane: Plane, orientation: Orientation, table: RouteTable) -> Plane:
    if orientation is Orientation.UPRIGHT:
        return plane
    indexes = np.full(len(table.routes) + 1, -1, np.int32)  # the last is for -1
    used = _routes_in(plane)
    indexes[used] = [table.intern(orientation.route(table.routes[index])) for index in used]
    return orientation.plane(indexes[plane])


def _routes_in(plane: Plane) -> list[int]:
    return [index - 1 for index in np.flatnonzero(np.bincount(plane.ravel() + 1)).tolist() if index]


def _paint(net: Net, color: Keys, region: LaidRegion, plane: Plane, table: RouteTable, problems: Problems) -> None:
    cells, painted = net.routes[region.rect.slices], plane >= 0
    if (clash := painted & (cells > 0)).any():
        earlier, later = table.routes[cells[clash][0] - 1], table.routes[plane[clash][0]]
        others = ", ".join(color_label(each) for each in net.colors if each != color) or "itself"
        why = f"is fixed to {net.fixed} like" if net.fixed is not None else "is joined by connections to"
        message = f"one color is routed twice at a PE: {color_label(color)} {why} {others}"
        note = Note("the other route is here", earlier.span)
        problems.append(error("color-clash", message, later.span, marked(clash, region.rect), [note]))
    cells[painted] = plane[painted] + 1
    net.reach[region.rect.slices] |= painted
    net.extend(region.rect)

    used = _routes_in(plane)
    net.switch = next((table.routes[index] for index in used if len(table.routes[index].positions) > 1), net.switch)
    fabric = Rect(0, 0, *net.reach.shape[::-1])
    for side in COMPASS:
        senders = [index for index in used if any(side in each.tx for each in table.routes[index].positions)]
        neighbors = shifted(region.rect, side)
        seen = neighbors.intersect(fabric)
        if senders and seen.area:
            net.reach[seen.slices] |= np.isin(plane[within(seen, neighbors).slices], senders)
            net.extend(seen)
