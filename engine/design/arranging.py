"""Edits that say where things are: moving, resizing, stacking, aligning and pinning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from meshwright.engine.design.document import Document, refuse
from meshwright.engine.design.expressions import offset
from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.model import Beside, color_label
from meshwright.engine.design.notation import format_path
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Edge, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import WaferImage


def move_region(document: Document, name: str, to: Point) -> None:
    """A place that is an expression stays one: `width + 3` becomes `width + 4`."""
    keys = ("regions", name, "at")
    document.require(keys[:2])
    old = document.get(keys)
    with document.edit(f"Move {name}"):
        document.set(keys, [_toward(document, *pair) for pair in zip(old if _is_pair(old) else to, to, strict=True)])
        _keep_shape(document, name)


def move_regions(document: Document, image: Image, names: Sequence[str], dx: int, dy: int) -> None:
    """By so much from where the image has them."""
    rects = _rects(image, names)
    _move_all(document, "Move", {name: Point(rect.x + dx, rect.y + dy) for name, rect in rects.items()}, rigid=True)


def resize_region(document: Document, name: str, rect: Rect) -> None:
    """A size that is just a parameter changes that parameter, so that all that depends on it follows."""
    size = document.require(("regions", name)).get("size")
    size = size if _is_pair(size) else [1, 1]
    placed = document.lock.regions.get(name)
    orientation = document.design.regions[name].orientation or document.lock.orientation(name)
    with document.edit(f"Resize {name}"):
        for axis, length in enumerate(orientation.size(rect.width, rect.height)):
            parameter = ("parameters", str(size[axis]).strip())
            if type(document.get(parameter)) is int and (size[0] != size[1] or rect.width == rect.height):
                document.set(parameter, length)
            else:
                size[axis] = _toward(document, size[axis], length)
        document.set(("regions", name, "size"), size)
        if placed != rect[:2] or _is_pair(document.get(("regions", name, "at"))):
            move_region(document, name, rect.corner)


def stack(document: Document, image: Image, names: Sequence[str], vertical: bool = False, gap: int = 0) -> None:
    """In the order in which they stand. Each stays beside the one before, however that is moved or resized."""
    rects = _rects(image, names)
    order = sorted(rects, key=lambda name: (rects[name].y, rects[name].x) if vertical else rects[name][:2])
    with document.edit("Stack"):
        if order and isinstance(document.design.regions[order[0]].at, Beside):
            move_region(document, order[0], rects[order[0]].corner)
        for before, name in pairwise(order):
            document.set(("regions", name, "at"), {"below" if vertical else "right_of": before, "gap": gap or None})
        for name in (name for name in order if name in document.lock.orientations):  # a stack is not turned
            document.set(("regions", name, "orientation"), document.lock.orientation(name))


def align(document: Document, image: Image, names: Sequence[str], edge: Edge) -> None:
    """With whichever reaches furthest toward that edge."""
    rects = _rects(image, names)
    left, top = (min((rect[axis] for rect in rects.values()), default=0) for axis in (0, 1))
    right = max((rect.right for rect in rects.values()), default=0)
    bottom = max((rect.bottom for rect in rects.values()), default=0)
    places = {
        name: {
            Edge.LEFT: Point(left, y),
            Edge.RIGHT: Point(right - width, y),
            Edge.TOP: Point(x, top),
            Edge.BOTTOM: Point(x, bottom - height),
        }[edge]
        for name, (x, y, width, height) in rects.items()
    }
    _move_all(document, "Align", places, rigid=False)


def pin(document: Document, image: Image, keys: Keys) -> None:
    """Writes the compiler's choice for a region, a stream, a connection or a color into the design."""
    document.require(keys)
    choice = _choice(image, keys) if isinstance(image, WaferImage) else None
    if choice is None:
        raise refuse(f"nothing has been chosen for {keys[-1]}, so there is nothing to pin")
    with document.edit(f"Pin {keys[-1]}"):
        document.set(_pin_keys(keys), choice)
        if keys[:-1] == ("regions",):
            _keep_shape(document, keys[1])


def _keep_shape(document: Document, name: str) -> None:
    """With no lock, a pinned region would have the width and height of its table."""
    keys = ("regions", name, "orientation")
    if document.get(keys) is None and (orientation := document.lock.orientation(name)).transposes:
        document.set(keys, orientation)


def _choice(image: WaferImage, keys: Keys) -> object:
    if keys[-2] == "colors":
        return image.colors.get(color_label(keys))
    if keys[0] == "regions":
        return next((region.rect[:2] for region in image.regions if region.name == keys[1]), None)
    if keys[0] == "streams":
        return next((stream.pe for stream in image.streams if stream.name == keys[1]), None)
    paths = [format_path(path) for each in image.connections if each.name == keys[1] for path in each.paths]
    return paths[0] if len(set(paths)) == 1 else paths or None


def unpin(document: Document, keys: Keys) -> None:
    document.require(keys)
    with document.edit(f"Unpin {keys[-1]}"):
        document.set(_pin_keys(keys), AUTO if keys[-2] == "colors" else None)
        if keys[:-1] == ("regions",) and document.get((*keys, "allows")):
            document.set((*keys, "orientation"), None)


def is_pinned(document: Document, keys: Keys) -> bool:
    choice = document.get(_pin_keys(keys))
    return choice is not None and str(choice).lower() != AUTO


def _pin_keys(keys: Keys) -> Keys:
    if len(keys) < 2 or not (keys[-2] == "colors" or keys[:-1] in (("regions",), ("streams",), ("connections",))):
        raise refuse("only a region, a stream, a connection or a color can be pinned")
    return keys if keys[-2] == "colors" else (*keys, "path" if keys[0] == "connections" else "at")


def _rects(image: Image, names: Sequence[str]) -> dict[str, Rect]:
    return {region.name: region.rect for region in image.regions if region.name in names}


def _move_all(document: Document, verb: str, places: Mapping[str, Point], rigid: bool) -> None:
    with document.edit(f"{verb} {', '.join(places)}"):
        for name, place in places.items():
            region = document.design.regions.get(name)
            follows = rigid and region and isinstance(region.at, Beside) and region.at.anchor in places
            if not follows:
                move_region(document, name, place)


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2


def _toward(document: Document, value: object, wanted: int) -> int | str:
    try:
        return offset(value, wanted - Scope(document.design).integer(value)) if isinstance(value, str) else wanted
    except DiagnosticError:
        return wanted
