"""What the router has to say of the paths that it found, and of those that it did not."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.compile.ends import end_of, is_mirrored
from meshwright.engine.compile.problems import all_of
from meshwright.engine.compile.regions import LaidPort, LaidRegion
from meshwright.engine.compile.routing.usage import Usage
from meshwright.engine.compile.wires import Wire
from meshwright.engine.diagnostics import Diagnostic, Note, error, plural, warning
from meshwright.engine.geometry import Edge, Point
from meshwright.engine.image.orientations import Orientation


def warnings(wire: Wire, crossed: list[Point], regions: Sequence[LaidRegion]) -> list[Diagnostic]:
    found = []
    if crossed:
        name = next(region.name for region in regions if region.rect.contains(crossed[0]))
        message = f"{wire.label} passes through region {name}, which the vendor's router may refuse to do"
        found.append(warning("route-crosses-region", message, wire.span, crossed))
    if not wire.keeps_order(wire.paths):
        source, destination = (port.label for port in wire.ports)
        message = (
            f"the lanes of {wire.label} cannot cross, so the first PE of {source} reaches the last PE of "
            f"{destination}; the vendor's order for such edges is not known, and a design can say its own with `order`"
        )
        found.append(warning("lanes-reversed", message, wire.span, notes=wire.notes))
    return found


def no_path(wire: Wire) -> Diagnostic:
    pes = [pe for port in wire.ports for pe in all_of(port.rect)]
    room = f"{wire.lanes} lanes need {wire.lanes} free rows or columns to turn in"
    if wire.order and wire.lanes > 1:
        cure = _cure(wire) if _is_twisted(wire) else f"{room}, so align the ports, leave room or unpin the regions"
        message = f'{wire.label} has no path with order = "{wire.order}": {cure}'
        return error("lane-order", message, wire.span, pes, wire.notes)
    hint = f"{room}, so align the ports or leave room"
    if wire.lanes == 1:
        hint = "a path cannot use a side that a port's own route needs, or a PE where its color is routed"
    return error("no-free-path", f"there is no free path for {wire.label}; {hint}", wire.span, pes, wire.notes)


def _is_twisted(wire: Wire) -> bool:
    """Whether a ribbon between the ports' own edges has the other order, however it is led."""
    source, destination = map(end_of, wire.ports)
    return (is_mirrored(source.facing) != is_mirrored(destination.facing.opposite)) != wire.runs_backward


def _cure(wire: Wire) -> str:
    source, destination = wire.ports
    turns = " or ".join(f'"{_untwisted(port)}" on {port.region.name}' for port in wire.ports)
    return (
        f"lanes cannot cross, so from a {source.edge} edge to a {destination.edge} edge they arrive the other way "
        f"round; put one port on the opposite edge, or write orientation = {turns}"
    )


def _untwisted(port: LaidPort) -> Orientation:
    """The port stays on its side, and its lanes change places."""
    along = Orientation.MIRRORED if port.edge in (Edge.TOP, Edge.BOTTOM) else Orientation.FLIPPED
    return port.region.orientation.then(along)


def overuse(usage: Usage) -> list[Diagnostic]:
    """One error for all the PEs that more colors need than they have."""
    wires = list(usage.footprints) if usage.may_be_overused else []
    crowded = {wire: pes for wire in wires if (pes := usage.crowded(wire))}
    if not crowded:
        return []
    pes = sorted({pe for each in crowded.values() for pe in each})
    worst = max(pes, key=lambda pe: usage.colors.users[pe.y, pe.x])
    wires = sorted((wire for wire, each in crowded.items() if worst in each), key=lambda wire: wire.name)
    others = ""
    if more := len(pes) - 1:
        others = f", and so {'is' if more == 1 else 'are'} {plural(more, 'other PE')}"
    message = (
        f"PE {worst} is overused{others}: {usage.colors.users[worst.y, worst.x]} colors need it, and it has "
        f"{usage.colors.capacity} to give; leave more room between regions there, or unpin paths"
    )
    notes = [Note(f"{wire.label} passes it", wire.span, worst) for wire in wires]
    return [error("no-free-color", message, wires[0].span, [worst, *(pe for pe in pes if pe != worst)], notes)]
