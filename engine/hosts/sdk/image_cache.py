"""A wafer's image as plain data: one JSON document, a zero byte, and the bytes of its arrays.

It spells out our private classes, so only the installation that wrote it may read it.

The document is a list of nodes, `[tag, field, ...]`, each after those it refers to; the last is the image. A field
is a JSON scalar, or `[n]` for node number n. Equal values are stored once, which makes a thousand similar programs
little larger than one. Loading builds only the types listed here, and runs nothing.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from meshwright.engine import diagnostics, geometry
from meshwright.engine.image import bytecode, orientations, placed, program, routes, wafer
from meshwright.engine.image.routes import Route, RouteTable
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target, find_target

_SCALARS = (int, str, bool, float, type(None))
_CLASSES: dict[str, Any] = {
    name: each
    for module in (diagnostics, geometry, bytecode, program, routes, orientations, placed, wafer)
    for name, each in vars(module).items()
    if isinstance(each, type) and each.__module__ == module.__name__
}
_ENUMS = {name: each for name, each in _CLASSES.items() if issubclass(each, Enum)}
_FIELDS = {
    name: list(each._fields) if issubclass(each, tuple) else [field.name for field in dataclasses.fields(each)]
    for name, each in _CLASSES.items()
    if issubclass(each, tuple) or dataclasses.is_dataclass(each)
}


def dump_image(image: WaferImage) -> bytes:
    writer = _Writer()
    writer.field(image)
    return json.dumps(writer.nodes, separators=(",", ":")).encode() + b"\0" + writer.blob


def parse_image(content: bytes) -> WaferImage:
    """Raises LookupError, TypeError or ValueError for anything but what `dump_image` gave."""
    document, _, blob = content.partition(b"\0")
    if not isinstance(image := _build(json.loads(document), blob), WaferImage):
        raise TypeError("this is no image")
    return image


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[list[Any]] = []
        self.blob = bytearray()
        self._known: dict[tuple[type, Any], list[int]] = {}

    def field(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SCALARS:
            return value
        if isinstance(value, np.generic):
            return value.item()
        # A bare tuple may equal one of other types, as (0,) does (Kind.U8,), so only named types are shared.
        if kind is tuple:
            return self._add(value)
        try:
            return self._known[kind, value]
        except KeyError:
            reference = self._known[kind, value] = self._add(value)
            return reference
        except TypeError:
            return self._add(value)

    def _add(self, value: Any) -> list[int]:
        tag, fields = self._split(value)
        self.nodes.append([tag, *map(self.field, fields)])
        return [len(self.nodes) - 1]

    def _split(self, value: Any) -> tuple[str, Any]:
        name = type(value).__name__
        if name in _FIELDS:
            return name, value if isinstance(value, tuple) else [getattr(value, field) for field in _FIELDS[name]]
        match value:
            case tuple() | list():
                return "tuple", value
            case Enum():
                return name, [value.value]
            case Mapping():
                return "mapping", [*value.keys(), *value.values()]
            case bytes() | bytearray():
                self.blob += value
                return "bytes", [len(self.blob) - len(value), len(value)]
            case np.ndarray():
                return "array", [value.tobytes(), value.dtype.str, *value.shape]
            case Target() if value == find_target(value.name):
                return "target", [value.name]
            case RouteTable():
                return "routes", [value.width, value.height, value.routes, value.planes]
        raise TypeError(f"a stored image cannot hold this {name}")


def _build(nodes: list[list[Any]], blob: bytes) -> object:
    makers: dict[str, Callable[..., object]] = {
        "tuple": lambda *items: items,
        "mapping": lambda *items: dict(zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True)),
        "bytes": lambda start, size: blob[start : start + size],
        "array": lambda data, dtype, *shape: np.frombuffer(data, dtype).reshape(shape).copy(),
        "target": find_target,
        "routes": _route_table,
        **_ENUMS,
        **{name: partial(_instance, name) for name in _FIELDS},
    }
    values: list[object] = []
    for tag, *fields in nodes:
        values.append(makers[tag](*[values[field[0]] if type(field) is list else field for field in fields]))
    return values[-1]


def _instance(name: str, *values: object) -> object:
    return _CLASSES[name](**dict(zip(_FIELDS[name], values, strict=True)))


def _route_table(width: int, height: int, entries: tuple[Route, ...], planes: dict[int, Any]) -> RouteTable:
    table = RouteTable(width, height)
    for route in entries:
        table.intern(route)
    table.planes.update(planes)
    return table
