"""The parts of a wafer layout, as things to list, select and inspect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.wafer import PlacedConnection, PlacedPort, PlacedStream, WaferImage
from meshwright.engine.runs.views import Entry, Progress
from meshwright.widgets import inks
from meshwright.widgets.painter import Item, enclosing


def region_items(image: WaferImage) -> list[Item]:
    ports = defaultdict(list)
    for port in image.ports:
        ports[port.region].append(port_item(port))
    return [
        Item(
            "region",
            name,
            "",
            f"{rect.width}x{rect.height}" + ("" if orientation is Orientation.UPRIGHT else f" {orientation}"),
            rect,
            span,
            tuple(ports[name]),
            inks.region(index),
            keys=("regions", name),
        )
        for index, (name, rect, _, span, orientation) in enumerate(image.regions)
    ]


def port_item(port: PlacedPort) -> Item:
    label = f"{'◇' if port.is_input else '◆'} {port.name}"
    name, keys = f"{port.region}.{port.name}", ("regions", port.region, "ports", port.name)
    return Item("port", name, label, port.edge, port.rect, port.span, ink=_ink(port.color), keys=keys)


def connection_item(connection: PlacedConnection) -> Item:
    source, destination = connection.source, connection.destination
    paths = tuple(path for path in connection.paths if path)
    return Item(
        "connection",
        connection.name,
        f"{source.region}→{destination.region}",
        "" if paths else "no path",
        enclosing([source.rect, destination.rect]),
        connection.span,
        ink=_ink(source.color),
        paths=paths,
        keys=("connections", connection.name),
    )


def stream_item(stream: PlacedStream, progress: Progress | None) -> Item:
    way = "in" if stream.is_input else "out"
    return Item(
        "stream",
        stream.name,
        detail=f"{progress.done}/{progress.total}" if progress else way,
        rect=Rect(*stream.pe, 1, 1),
        span=stream.span,
        ink=_ink(stream.color),
        paths=(stream.path,) if len(stream.path) > 1 else (),
        keys=("streams", stream.name),
    )


def color_items(image: WaferImage) -> list[Item]:
    names = defaultdict(list)
    for name, color in image.colors.items():
        names[color].append(name)
    return [
        Item("color", str(color), detail=", ".join(names[color]), ink=inks.route(color))
        for color in sorted({*image.routes.planes, *names})
    ]


def as_compiled(image: WaferImage, pe: Point) -> Iterator[Entry]:
    """What can be told of a PE with no run."""
    if program := image.program(*pe):
        yield Entry("kernel", Path(program.file).name)
        if program.set_at:
            yield Entry("set at", program.set_at.brief, span=program.set_at)
    routes = (
        Entry(str(color), " | ".join(map(str, each.positions)), span=each.span) for color, each in image.routes.at(*pe)
    )
    groups = {
        "Router": tuple(routes),
        "Params": tuple(Entry(*each) for each in program.params.items()) if program else (),
    }
    yield from (Entry(label, children=rows) for label, rows in groups.items() if rows)


def _ink(color: int | None) -> int | None:
    return None if color is None else inks.route(color)
