"""Pairs the ports that connections and streams name, and checks that they match."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from meshwright.engine.compile.limits import buffer_size
from meshwright.engine.compile.problems import Problems, all_of
from meshwright.engine.compile.regions import LaidPort, LaidRegion
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Note, Span, error, plural, suggest, warning
from meshwright.engine.geometry import Point

Path = tuple[Point, ...]


def hops(paths: list[Path]) -> int:
    return sum(map(len, paths)) - len(paths)


def detour(paths: list[Path]) -> int:
    """The hops beyond the fewest that could join their ends."""
    return hops(paths) - sum(abs(path[0].x - path[-1].x) + abs(path[0].y - path[-1].y) for path in paths)


@dataclass(eq=False)
class Wire:
    """A connection, or a stream: then one end is None, and is at `io` once that is known."""

    section: str
    name: str
    source: LaidPort | None
    destination: LaidPort | None
    span: Span | None
    io: Point | None = None
    buffer: int = 0
    pinned: tuple[str, ...] = ()
    order: str | None = None
    measured: int | None = None
    routable: bool = True
    paths: list[Path] = field(default_factory=list)

    @property
    def lanes(self) -> int:
        return self.ports[0].lanes

    @property
    def traffic(self) -> int:
        """Wavelets in each lane, as a run has measured them or as far as the ports' sizes tell."""
        return self.measured or max(1, *(-(-(port.size or 0) // port.lanes) for port in self.ports))

    @property
    def runs_backward(self) -> bool:
        """Whether the order that is wanted takes the top or left PE of one port to the far end of the other."""
        reversals = sum(port.region.orientation.reverses(port.own_edge) for port in self.ports)
        return self.lanes > 1 and (reversals + (self.order == "reversed")) % 2 == 1

    def keeps_order(self, paths: list[Path]) -> bool:
        return len(paths) < 2 or (paths[0][-1] > paths[-1][-1]) == self.runs_backward

    @property
    def ports(self) -> list[LaidPort]:
        return [port for port in (self.source, self.destination) if port]

    @property
    def is_stream(self) -> bool:
        return self.section == "streams"

    @property
    def label(self) -> str:
        return f"{self.section[:-1]} {self.name}"

    @property
    def notes(self) -> list[Note]:
        return [Note(f"port {port.label} is here", port.span, port.rect.corner) for port in self.ports]


def find_wires(scope: Scope, regions: Mapping[str, LaidRegion], problems: Problems) -> list[Wire]:
    design = scope.design
    wires: list[Wire] = []
    for name, connection in design.connections.items():
        span = design.span("connections", name)
        with problems.caught():
            source, destination = (
                _port(design, regions, end, span) for end in (connection.source, connection.destination)
            )
            if source and destination:
                pinned, order = connection.path, connection.order
                wires.append(Wire("connections", name, source, destination, span, pinned=pinned, order=order))
    for name, stream in design.streams.items():
        span = design.span("streams", name)
        with problems.caught():
            if stream.port and (port := _port(design, regions, stream.port, span)):
                io = Point(*(scope.integer(each, span) for each in stream.at)) if stream.at else None
                source, destination = (None, port) if port.is_input else (port, None)
                buffer = buffer_size(scope, name)
                wires.append(Wire("streams", name, source, destination, span, io, buffer))
    return wires


def _port(design: Design, regions: Mapping[str, LaidRegion], name: str, span: Span | None) -> LaidPort | None:
    """None for a port whose own fault has been reported."""
    if found := design.find_port(name):
        return regions[found[0]].ports.get(found[1]) if found[0] in regions else None
    known = [f"{region}.{port}" for region, table in design.regions.items() for port in table.ports]
    raise DiagnosticError(error("unknown-port", f"there is no port {name!r}{suggest(name, known)}", span))


def check_wires(wires: list[Wire], regions: Mapping[str, LaidRegion], scope: Scope, problems: Problems) -> None:
    design = scope.design
    users: dict[LaidPort, Wire] = {}
    for wire in wires:
        before = len(problems)
        for port in wire.ports:
            if users.setdefault(port, wire) is not wire:
                message = f"port {port.label} is used by both {users[port].label} and {wire.label}"
                problems.append(
                    error("port-in-use", message, wire.span, notes=[Note("the other use", users[port].span)])
                )
        if fault := _mismatch(wire):
            problems.append(error("port-mismatch", f"{wire.label} {fault}", wire.span, notes=wire.notes))
        wire.routable = len(problems) == before
        if not wire.is_stream and len({port.size for port in wire.ports} - {None}) > 1:
            sizes = " to ".join(f"{port.label} of size {port.size}" for port in wire.ports)
            problems.append(error("port-mismatch", f"{wire.label} joins {sizes}", wire.span, notes=wire.notes))
    named = {end for each in design.connections.values() for end in (each.source, each.destination)}
    named |= {each.port for each in design.streams.values() if each.port}
    direct = []
    with suppress(DiagnosticError):  # reported when the stream is opened
        direct = [Point(*map(scope.integer, each.at)) for each in design.streams.values() if each.at and not each.port]
    for port in (port for region in regions.values() for port in region.ports.values()):
        if port.label not in named and not any(map(port.rect.contains, direct)):
            message = f"port {port.label} is not connected"
            problems.append(warning("port-unconnected", message, port.span, all_of(port.rect)))


def _mismatch(wire: Wire) -> str | None:
    lanes = [port.lanes for port in wire.ports]
    if wire.source and wire.source.is_input:
        return f"starts at {wire.source.label}, which is an input port"
    if wire.destination and not wire.destination.is_input:
        return f"ends at {wire.destination.label}, which is an output port"
    if wire.is_stream and lanes[0] > 1:
        return f"needs a port of one PE, and {wire.ports[0].label} has {lanes[0]}"
    if lanes[0] != lanes[-1]:
        return "joins " + " to ".join(f"{port.label} of {plural(port.rect.area, 'PE')}" for port in wire.ports)
    return None
