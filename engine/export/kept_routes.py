"""A design with its paths painted and its colors numbered, so that the vendor's router has only the streams left.

SdkLayout paints only inside regions, so the PEs that paths pass become regions of their own, with an empty kernel.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.regions import chosen_color, region_scope
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Design, Region, color_name
from meshwright.engine.design.names import free_name
from meshwright.engine.design.notation import format_pes, format_route
from meshwright.engine.design.scope import Scope
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.wafer import PlacedPort, WaferImage

_EMPTY_KERNEL = "// The PEs that run this only pass wavelets on.\n"
_MOST_TIGHT_REGIONS = 200

Table = dict[str, Any]


def with_routes_painted(design: Design, image: WaferImage) -> Design:
    tables = {each.name: _frozen(design.regions[each.name], each, image) for each in image.regions}
    colors = {name: image.colors[name] for name in design.colors}
    kernel = _free_kernel_path(design)
    regions = list(image.regions)
    for rect in _path_rects(image):
        name = free_name(tables, f"path_{rect.x}_{rect.y}")
        tables[name] = {"kernel": kernel, "size": rect.size, "at": rect[:2], "paint": {}}
        regions.append(PlacedRegion(name, rect, kernel))
    owners = np.full((image.height, image.width), -1)
    for index, region in enumerate(regions):
        owners[region.rect.slices] = index
    taken = {*colors, *(name for table in design.regions.values() for name in table.colors)}
    for connection in image.connections:
        number = connection.source.color
        assert number is not None
        passed = defaultdict(list)
        for pe in (pe for path in connection.paths for pe in path[1:-1]):
            passed[regions[owners[pe.y, pe.x]]].append(pe)
        for region, pes in passed.items():
            name = free_name(taken, f"path_{number}")
            colors[name] = number
            _paint(tables[region.name], name, region, pes, number, image)
        for port in (connection.source, connection.destination):
            region = regions[owners[port.rect.y, port.rect.x]]
            _paint(tables[port.region], _paint_key(design, port, region), region, port.rect.points(), number, image)
            del tables[port.region]["ports"][port.name]
    generated = {**design.origin.generated, str(design.folder / kernel): _EMPTY_KERNEL}
    update = {"regions": {name: _region(design, name, table) for name, table in tables.items()}, "colors": colors}
    painted = design.model_copy(update={**update, "connections": {}})
    return painted.with_origin(replace(design.origin, generated=generated))


def _frozen(table: Region, placed: PlacedRegion, image: WaferImage) -> Table:
    """The paths suit this size and place alone."""
    size = "region_width == {} and region_height == {}".format(*placed.size)
    return {
        "at": placed.rect[:2],
        "orientation": placed.orientation,
        "requires": f"{size} and ({table.requires})" if table.requires else size,
        "colors": {name: image.colors[f"{placed.name}.{name}"] for name in table.colors},
        "paint": {color: dict(routes) for color, routes in table.paint.items()},
        "ports": dict(table.ports),
    }


def _region(design: Design, name: str, table: Table) -> Region:
    return design.regions[name].model_copy(update=table) if name in design.regions else Region.model_validate(table)


def _free_kernel_path(design: Design) -> str:
    beside = design.kernel_path(next(iter(design.regions))).parent
    return str(beside / f"{free_name({each.stem for each in beside.glob('*.csl')}, 'path')}.csl")


def _paint_key(design: Design, port: PlacedPort, region: PlacedRegion) -> str:
    """The last entry of `paint` that has the port's color, since later ones win."""
    table = design.regions[region.name]
    scope = region_scope(Scope(design), region.name, *region.size)
    color: Keys = chosen_color(scope, table.ports[port.name].color, region.name, None)
    names = [name for name in table.paint if design.find_color(name, region.name) == color]
    return names[-1] if names else color_name(color, region.name)


def _paint(
    table: Table, color: str, region: PlacedRegion, pes: Iterable[Point], number: int, image: WaferImage
) -> None:
    alike = defaultdict(list)
    for pe in pes:
        route = image.routes.get(*pe, number)
        assert route
        alike[route].append(pe)
    routes = table["paint"].setdefault(color, {})
    for route, its in alike.items():
        mask = _mask(its, region.rect)
        for part in _cover(mask, mask):
            own = region.orientation.own(part._replace(x=part.x + region.rect.x, y=part.y + region.rect.y), region.rect)
            key = format_pes(own, *region.size)
            routes.pop(key, None)  # so that it comes last, and wins
            routes[key] = format_route(region.orientation.inverse.route(route).positions)


def _path_rects(image: WaferImage) -> list[Rect]:
    """As few PEs as can be, to leave the streams their ways in, unless that makes very many regions."""
    free = ~_mask([pe for stream in image.streams for pe in stream.path], image.bounds)
    passed = _mask([pe for each in image.connections for path in each.paths for pe in path], image.bounds)
    for region in image.regions:
        free[region.rect.slices] = passed[region.rect.slices] = False
    tight = list(_cover(passed, passed))
    return tight if len(tight) <= _MOST_TIGHT_REGIONS else list(_cover(passed, passed | free))


def _mask(pes: list[Point], rect: Rect) -> NDArray[np.bool_]:
    mask = np.zeros((rect.height, rect.width), bool)
    xs, ys = np.array(pes, np.intp).reshape(-1, 2).T
    mask[ys - rect.y, xs - rect.x] = True
    return mask


def _cover(wanted: NDArray[np.bool_], allowed: NDArray[np.bool_]) -> Iterator[Rect]:
    """Rectangles of allowed cells that do not overlap, and have all the wanted ones."""
    allowed = np.pad(allowed, ((0, 1), (0, 1)))
    for y, x in np.argwhere(wanted).tolist():
        if allowed[y, x]:
            width = int(np.argmin(allowed[y, x:]))
            rect = Rect(x, y, width, int(np.argmin(allowed[y:, x : x + width].all(axis=1))))
            allowed[rect.slices] = False
            yield rect
