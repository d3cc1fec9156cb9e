"""The edits that the IDE offers. Each is one step of undo, and changes no line that it need not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from meshwright.engine.design import references
from meshwright.engine.design.arranging import (
    align,
    is_pinned,
    move_region,
    move_regions,
    pin,
    resize_region,
    stack,
    unpin,
)
from meshwright.engine.design.csl_text import PE_NAMES
from meshwright.engine.design.document import Document, refuse
from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.model import step_model
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.notation import format_route, heading
from meshwright.engine.design.params import by_pes
from meshwright.engine.geometry import Direction, Edge, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.routes import Position

__all__ = [
    "add_entry",
    "add_port",
    "add_region",
    "add_step",
    "add_stream",
    "align",
    "connect",
    "copy_region",
    "delete",
    "duplicate",
    "free_name",
    "is_pinned",
    "move_region",
    "move_regions",
    "move_step",
    "paint",
    "paint_walk",
    "pin",
    "rename",
    "resize_region",
    "set_param",
    "stack",
    "unpin",
]


def add_region(document: Document, rect: Rect, kernel: str, name: str | None = None) -> str:
    table = {"kernel": kernel, "size": [rect.width, rect.height], "at": [rect.x, rect.y]}
    return add_entry(document, ("regions",), table, name, "region")


def add_entry(document: Document, table: Keys, value: Any, name: str | None, fallback: str) -> str:
    """Under `name`, which must be free, or else under a free name like `fallback`."""
    name = name or free_name(document.get(table) or {}, fallback)
    _require_free(document, (*table, name))
    with document.edit(f"Add {name}"):
        document.set((*table, name), value)
    return name


def delete(document: Document, keys: Keys) -> None:
    """With the connections, streams and steps that mean nothing without it."""
    with document.edit(f"Delete {keys[-1]}"):
        for each in references.dependents(document, keys):
            if each[: len(keys)] == keys:
                continue
            if each[2:] == ("at",):
                document.set(each, document.lock.regions.get(each[1]))
            elif document.get(each) is not None:
                delete(document, each)
        document.remove(keys)


def rename(document: Document, keys: Keys, new: str) -> str:
    document.require(keys)
    if new != keys[-1]:
        sections = references.IN_EXPRESSIONS
        for table in [(each,) for each in sections] if keys[0] in sections else [keys[:-1]]:
            _require_free(document, (*table, new))
        if keys[0] in sections and new in PE_NAMES:
            raise refuse(f"the name {new!r} is taken: it says where a PE is")
        if keys[-2:-1] == ("colors",):
            _require_unshadowed(document, keys, new)
        if keys[0] == "steps" and new != identifier(new):
            raise refuse(f"{new!r} cannot be used in an expression: use letters, digits and _")
        if refusal := document.refusal((*keys[:-1], new), document.get(keys)):
            raise refuse(refusal)
        with document.edit(f"Rename {keys[-1]}"):
            references.follow_rename(document, keys, new)
            document.change("Rename", lambda toml: toml.rename(keys, new), document.lock.renamed(keys, new))
    return new


def duplicate(document: Document, keys: Keys, image: Image | None = None) -> str:
    """A region's copy goes in the first free place below it, or is placed automatically if there is no image."""
    value = document.require(keys)
    if keys[:-1] != ("regions",):
        return add_entry(document, keys[:-1], value, None, keys[-1])
    rects = {region.name: region.rect for region in image.regions} if image else {}
    if rect := rects.get(keys[1]):
        while blocker := next((each for each in rects.values() if each.intersect(rect).area), None):
            rect = rect._replace(y=blocker.bottom + 1)
    name = free_name(document.get(keys[:-1]), keys[-1])
    with document.edit(f"Add {name}"):
        copy_region(document, document, keys[-1], name)
        document.set(("regions", name, "at"), rect[:2] if rect else None)
    return name


def copy_region(document: Document, source: Document, region: str, name: str, comment: str = "") -> None:
    """Line for line, with its comments. `comment` goes above it."""
    keys, value = ("regions", name), source.require(("regions", region))
    _require_free(document, keys)
    rows = source.rows_under(("regions", region))
    document.change(f"Add {name}", lambda toml: toml.paste(keys, value, rows, comment))


def set_param(document: Document, region: str, name: str, value: Any, pes: str = "all") -> None:
    """None takes away the entry for these PEs."""
    with document.edit(f"Set {name}"):
        if isinstance(value, str) and value.startswith("@") and value[1:].isidentifier():
            _declare(document, region, value[1:])
        _set_by_pes(document, ("regions", region, "params", name), {pes: value})


def paint(document: Document, region: str, color: str, route: str | None, pes: str = "all") -> None:
    with document.edit(f"Paint {color}"):
        if route is not None:
            _declare(document, region, color)
        _set_by_pes(document, ("regions", region, "paint", color), {pes: route})


def paint_walk(document: Document, region: str, color: str, points: Sequence[Point]) -> None:
    """From the ramp of the first PE to that of the last. The points are neighbors, in the region's coordinates."""
    if len(set(points)) < len(points) or any(abs(a[0] - b[0]) + abs(a[1] - b[1]) != 1 for a, b in pairwise(points)):
        raise refuse("a route goes from each PE to a neighbor, and passes a PE once")
    outputs = [*(heading(*pair) for pair in pairwise(points)), Direction.RAMP]
    inputs = [Direction.RAMP, *(side.opposite for side in outputs[:-1])]
    runs: list[tuple[Position, list[Point]]] = []
    for point, position in zip(points, map(Position, inputs, outputs), strict=False):
        if runs and runs[-1][0] == position:
            runs[-1][1].append(point)
        else:
            runs.append((position, [point]))
    entries = {", ".join(map(_span_of, zip(*run, strict=True))): format_route([position]) for position, run in runs}
    with document.edit(f"Paint {color}"):
        _declare(document, region, color)
        _set_by_pes(document, ("regions", region, "paint", color), entries)


def add_port(
    document: Document,
    region: str,
    name: str,
    is_input: bool,
    edge: Edge,
    color: str | None = None,
    route: str | None = None,
    size: int | str | None = None,
) -> str:
    """Its color is named like it, unless one is given."""
    table = {"input" if is_input else "output": color or name, "edge": edge, "route": route, "size": size}
    with document.edit(f"Add {name}"):
        if not (color or name).startswith("@"):
            _declare(document, region, color or name)
        return add_entry(document, ("regions", region, "ports"), table, name, "port")


def connect(document: Document, first: str, second: str) -> str:
    """The ports may come in either order."""
    ends = [_port(document, each) for each in (first, second)]
    if ends[0][2] == ends[1][2]:
        raise refuse(f"{first} and {second} are both {'input' if ends[0][2] else 'output'} ports")
    (source, out, _), (destination, into, _) = sorted(ends, key=lambda end: end[2])
    table = {"from": f"{source}.{out}", "to": f"{destination}.{into}", "order": "same"}
    return add_entry(document, ("connections",), table, None, identifier(f"{source}_{destination}"))


def add_stream(document: Document, port: str, name: str | None = None) -> str:
    _, _, is_input = _port(document, port)
    return add_entry(document, ("streams",), {"port": port}, name, "x" if is_input else "y")


def add_step(document: Document, table: Mapping[str, Any], name: str | None = None) -> str:
    """Named after its stream or its symbol, so that later expressions can use it."""
    verb = next((key for key in table if step_model({key: None})), "step")
    subject = str(table.get(verb)).rpartition(".")[2] if verb in ("send", "receive", "read") else verb
    taken = {*document.design.parameters, *document.design.steps}
    return add_entry(document, ("steps",), dict(table), name, free_name(taken, identifier(subject)))


def move_step(document: Document, name: str, before: str | None) -> None:
    """None moves it to the end."""
    for each in filter(None, (name, before)):
        document.require(("steps", each))
    if name != before:
        document.change(f"Move {name}", lambda toml: toml.move(("steps", name), before))


def _require_free(document: Document, keys: Keys) -> None:
    if document.get(keys) is not None:
        raise refuse(f"the name {keys[-1]!r} is taken, in {keys[-2]}")


def _require_unshadowed(document: Document, keys: Keys, new: str) -> None:
    others = [("colors",)] if len(keys) > 2 else [("regions", name, "colors") for name in document.design.regions]
    for table in others:
        _require_free(document, (*table, new))


def _port(document: Document, name: str) -> tuple[str, str, bool]:
    if not (found := document.design.find_port(name)):
        raise refuse(f"there is no port {name!r}")
    return *found, document.design.regions[found[0]].ports[found[1]].is_input


def _declare(document: Document, region: str, color: str) -> None:
    document.require(("regions", region))
    if not document.design.find_color(color, region):
        keys = ("regions", region, "colors")
        declared = document.get(keys)
        document.set(keys, {**(declared if isinstance(declared, dict) else {}), color: AUTO})


def _set_by_pes(document: Document, keys: Keys, entries: Mapping[str, Any]) -> None:
    """Later entries win, so these go last; and a value for all PEs leaves no use for the earlier ones."""
    document.require(keys[:2])
    old = document.get(keys)
    if old is None or entries.get("all") is not None:
        old = {}
    table = {pes: value for pes, value in by_pes(old).items() if pes not in entries}
    table |= {pes: value for pes, value in entries.items() if value is not None}
    is_bare = list(table) == ["all"] and by_pes(table["all"]) == table
    document.set(keys, table["all"] if is_bare else table or None)


def _span_of(indexes: Sequence[int]) -> str:
    return str(indexes[0]) if min(indexes) == max(indexes) else f"{min(indexes)}:{max(indexes) + 1}"
