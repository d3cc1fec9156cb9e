"""Evaluates a region: its size, and a plane over its PEs for each param and each painted color."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import or_
from typing import Any

import numpy as np

from meshwright.engine.compile.params import LaidParams, ParamPlane, Plane, declared_color, lay_value
from meshwright.engine.compile.problems import Problems
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Region
from meshwright.engine.design.notation import edge_rect, format_route, parse_color_choice, parse_painted, parse_route
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.geometry import Direction, Edge, Point, Rect
from meshwright.engine.image.orientations import Orientation, reached_by
from meshwright.engine.image.routes import Position, Route, RouteTable
from meshwright.engine.targets import Target


@dataclass(eq=False)
class LaidPort:
    region: LaidRegion
    name: str
    is_input: bool
    own_edge: Edge
    color: Keys
    size: int | None
    inner: list[tuple[Position, ...]]
    """For each lane, its route without the side that a connection fills in."""
    span: Span | None

    @property
    def label(self) -> str:
        return f"{self.region.name}.{self.name}"

    @property
    def edge(self) -> Edge:
        return self.region.orientation.edge(self.own_edge)

    @property
    def rect(self) -> Rect:
        return edge_rect(self.edge, self.region.rect)

    @property
    def own_rect(self) -> Rect:
        return edge_rect(self.own_edge, Rect(0, 0, *self.region.size))

    @property
    def lanes(self) -> int:
        return len(self.inner)

    @cached_property
    def own_sides(self) -> Direction:
        """Those that its routes use."""
        return reduce(or_, (each.rx | each.tx for positions in set(self.inner) for each in positions))


@dataclass(eq=False)
class LaidRegion:
    """Its planes and its ports' routes are in its own frame, however it lies."""

    name: str
    table: Region
    scope: Scope
    rect: Rect
    span: Span | None
    orientation: Orientation = Orientation.UPRIGHT
    params: LaidParams = field(default_factory=LaidParams)
    paint: dict[Keys, Plane] = field(default_factory=dict)
    """Indexes into the route table, or -1."""
    ports: dict[str, LaidPort] = field(default_factory=dict)
    on_fabric: bool = True
    params_known: bool = True

    @property
    def size(self) -> tuple[int, int]:
        return self.orientation.size(self.rect.width, self.rect.height)

    def blank(self) -> Plane:
        return np.full(self.size[::-1], -1, np.int32)

    def put(self, corner: Point, orientation: Orientation) -> None:
        self.rect, self.orientation = Rect(*corner, *orientation.size(*self.size)), orientation

    def copy(self) -> LaidRegion:
        """One that can be put elsewhere."""
        region = replace(self)
        region.ports = {name: replace(port, region=region) for name, port in self.ports.items()}
        return region


def lay_region(
    scope: Scope,
    name: str,
    target: Target,
    routes: RouteTable,
    problems: Problems,
    known: MutableMapping[str, LaidParams],
) -> LaidRegion:
    """Upright at the origin, until it is placed. Raises DiagnosticError if even its size is unknown.

    `known` has params that were laid earlier, and gains this region's.
    """
    design, table = scope.design, scope.design.regions[name]
    span = design.span("regions", name, "size")
    width, height = (scope.integer(each, span, least=1) for each in table.size)
    sizes = (each.size(width, height) for each in orientations_of(table))
    if not any(across <= target.width and down <= target.height for across, down in sizes):
        message = f"region {name} is {width}x{height}, and {target.name} is only {target.width}x{target.height}"
        raise DiagnosticError(error("out-of-bounds", message, span))
    scope = region_scope(scope, name, width, height)
    region = LaidRegion(name, table, scope, Rect(0, 0, width, height), design.span("regions", name))
    with problems.caught():
        span = design.span("regions", name, "requires")
        if table.requires and not scope.number(table.requires, span):
            message = f"region {name} is {width}x{height}, and requires {table.requires}"
            problems.append(error("unmet-requirement", message, span))
    key = _params_key(region)
    region.params = known.get(key) or _lay_params(region, problems)
    region.params_known = len(region.params) == len(table.params)
    may_call = "(" in key
    if region.params_known and _are_its_own(region) and not may_call:
        known[key] = region.params
    for color in table.paint:
        _lay_paint(region, color, target, routes, problems)
    for port in table.ports:
        with problems.caught():
            region.ports[port] = _lay_port(region, port, target, routes)
    return region


def orientations_of(table: Region) -> tuple[Orientation, ...]:
    return (table.orientation,) if table.orientation else reached_by(table.allows)


def region_scope(scope: Scope, name: str, width: int, height: int) -> Scope:
    inner = scope.with_names({"region_width": width, "region_height": height})
    for key, value in scope.design.regions[name].let.items():
        inner.names[key] = inner.number(value, scope.design.span("regions", name, "let", key))
    return inner


def chosen_color(scope: Scope, text: str, region: str | None, span: Span | None) -> Keys:
    options = [(declared_color(scope.design, name, region, span), test) for name, test in parse_color_choice(text)]
    return next(color for color, test in options if test is None or scope.number(test, span))


def settled(positions: Sequence[Position]) -> tuple[Position, ...]:
    """With each side that a position leaves alone filled in from the position before."""
    full = [positions[0]]
    for each in positions[1:]:
        full.append(Position(each.rx or full[-1].rx, each.tx or full[-1].tx))
    return tuple(full)


def _entries(region: LaidRegion, section: str, key: str) -> Iterator[tuple[range, range, Any, Span | None]]:
    span_of = region.scope.design.span
    for pes, value in getattr(region.table, section)[key].items():
        span = span_of("regions", region.name, section, key, pes)
        yield *region.scope.pes(pes, region.rect.width, region.rect.height, span), value, span


def _cells(plane: Plane, xs: range, ys: range) -> Plane:
    return plane[ys.start : ys.stop : ys.step, xs.start : xs.stop : xs.step]


def _params_key(region: LaidRegion) -> str:
    """All that plain params depend on, unless they call a function, which may read a file or draw a random number."""
    table, scope = region.table, region.scope
    return repr([region.name, table.params, dict(scope.names), list(table.colors), list(scope.design.colors)])


def _are_its_own(region: LaidRegion) -> bool:
    """Whether its params are plain, and name no color of another region."""
    return region.params.is_plain and all(keys[1] == region.name or len(keys) == 2 for keys in region.params.colors)


def _lay_params(region: LaidRegion, problems: Problems) -> LaidParams:
    params = LaidParams()
    for name in region.table.params:
        with problems.caught():
            params[name] = _lay_param(region, name)
    return params


def _lay_param(region: LaidRegion, name: str) -> ParamPlane:
    plane = ParamPlane(region.blank())
    for xs, ys, value, span in _entries(region, "params", name):
        laid = lay_value(region.scope, region.name, value, xs, ys, span)
        _cells(plane.index, xs, ys)[:] = np.array([plane.intern(each) for each in laid.values], np.int32)[laid.index]
    return plane


def _lay_paint(region: LaidRegion, color: str, target: Target, routes: RouteTable, problems: Problems) -> None:
    design = region.scope.design
    with problems.caught():
        keys = declared_color(design, color, region.name, design.span("regions", region.name, "paint", color))
        if keys not in region.paint:
            region.paint[keys] = region.blank()
        plane = region.paint[keys]
        indexes: dict[tuple[str, Span | None], int] = {}
        for xs, ys, text, span in _entries(region, "paint", color):
            if (text, span) not in indexes:
                route = replace(parse_painted(text), span=span)
                indexes[text, span] = routes.intern(route)
                with problems.caught():
                    _check_switch(route.positions, target, span)
                    _check_settings(route, target)
            _cells(plane, xs, ys)[:] = indexes[text, span]


def _check_switch(positions: tuple[Position, ...], target: Target, span: Span | None) -> None:
    for number, (before, after) in enumerate(pairwise(settled(positions)), 1):
        if positions[number] == Position():
            fault = "has neither an input nor an output"
        elif after.rx != before.rx and len(after.rx) > 1:
            fault = "has several inputs, which only position 0 can have"
        elif target.wafer.arch == "wse2" and after.rx != before.rx and after.tx != before.tx:
            fault = "changes both the input and the outputs, and on wse2 it can change only one of them"
        else:
            continue
        raise DiagnosticError(error("bad-switch", f"position {number} of '{format_route(positions)}' {fault}", span))


def _check_settings(route: Route, target: Target) -> None:
    if (route.swap_x or route.swap_y) and target.wafer.arch != "wse2":
        raise DiagnosticError(error("bad-switch", f"{target.name} cannot swap colors; wse2 can", route.span))


def _lay_port(region: LaidRegion, name: str, target: Target, routes: RouteTable) -> LaidPort:
    table, scope = region.table.ports[name], region.scope
    span = scope.design.span("regions", region.name, "ports", name)
    color = chosen_color(scope, table.color, region.name, span)
    size = None if table.size is None else scope.integer(table.size, span, least=0)
    port = LaidPort(region, name, table.is_input, table.edge, color, size, [], span)
    if table.route is not None:
        positions = parse_route(table.route)
        _check_port_route(port, positions)
        _check_switch(positions, target, span)
        port.inner = [settled(positions)] * port.rect.area
    else:
        painted = [-1] * port.rect.area
        if color in region.paint:
            painted = region.paint[color][port.rect.slices].ravel().tolist()
        inner = {index: _inner_side(port, routes.routes[index] if index >= 0 else None) for index in set(painted)}
        port.inner = [inner[index] for index in painted]
    return port


def _check_port_route(port: LaidPort, positions: tuple[Position, ...]) -> None:
    kind, wanted, example = ("input", "outputs", "> R") if port.is_input else ("output", "inputs", "R >")
    outer = any(each.rx if port.is_input else each.tx for each in positions)
    if outer or positions[0] == Position():
        message = f"the route of {kind} port {port.label} gives only {wanted}, as in '{example}'"
        raise DiagnosticError(error("port-route", f"{message}; the connection supplies the other side", port.span))


def _inner_side(port: LaidPort, painted: Route | None) -> tuple[Position, ...]:
    if painted and replace(painted, span=None) != Route(painted.positions):
        raise DiagnosticError(error("port-route", f"port {port.label} lies on a route with settings", port.span))
    positions = settled(painted.positions) if painted else (Position(Direction.RAMP, Direction.RAMP),)
    outer = {each.rx if port.is_input else each.tx for each in positions}
    if painted and (len(outer) > 1 or len(outer.pop()) > 1):
        side = "input" if port.is_input else "output"
        message = f"port {port.label} lies on '{format_route(positions)}', but a port has a single {side}"
        raise DiagnosticError(error("port-route", f"{message}; give the port a route of its own", port.span))
    return tuple(Position(tx=each.tx) if port.is_input else Position(rx=each.rx) for each in positions)
