"""Checks the arguments of the memcpy calls, and turns them into commands."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from meshwright.engine.diagnostics import Note, plural
from meshwright.engine.geometry import Direction, Rect
from meshwright.engine.hosts.calls import bad_call, breach, caller, check_keywords, describe, integer, warn
from meshwright.engine.hosts.sdk.arrays import Order
from meshwright.engine.hosts.sdk.enums import VendorEnum
from meshwright.engine.hosts.sdk.exported_names import Exports
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.commands import Command, CopyIn, CopyOut, StreamIn, StreamOut, Words


class MemcpyDataType(VendorEnum):
    MEMCPY_32BIT = 0
    MEMCPY_16BIT = 1


class MemcpyOrder(VendorEnum):
    ROW_MAJOR = 0
    COL_MAJOR = 1


_KEYWORDS = ("streaming", "data_type", "order", "nonblock")
_Choice = TypeVar("_Choice", MemcpyDataType, MemcpyOrder)


class Options(NamedTuple):
    streaming: bool
    element_bytes: int
    order: Order
    nonblock: bool

    def held_in(self, array: Any) -> np.dtype[Any]:
        """The type of the elements, as far as the call shows it."""
        return np.dtype(np.uint16 if self.element_bytes == 2 else array.dtype)


def read_options(keywords: Mapping[str, Any], image: WaferImage) -> Options:
    check_keywords(keywords, _KEYWORDS)
    if missing := [name for name in _KEYWORDS if name not in keywords]:
        breach("memcpy-keywords", f"a copy needs all four of its keywords; add {', '.join(missing)}", image)
    narrow = _choice(keywords, "data_type", MemcpyDataType.MEMCPY_32BIT) is MemcpyDataType.MEMCPY_16BIT
    by_column = _choice(keywords, "order", MemcpyOrder.ROW_MAJOR) is MemcpyOrder.COL_MAJOR
    streaming, nonblock = bool(keywords.get("streaming")), bool(keywords.get("nonblock"))
    return Options(streaming, 2 if narrow else 4, "F" if by_column else "C", nonblock)


def _choice(keywords: Mapping[str, Any], name: str, default: _Choice) -> _Choice:
    value = keywords.get(name, default)
    if not isinstance(value, type(default)):
        allowed = " or ".join(map(str, type(default)))
        shown = str(value) if isinstance(value, VendorEnum) else describe(value)
        raise bad_call("bad-argument", f"{name} must be {allowed}, not {shown}")
    return value


def require_memcpy(image: WaferImage) -> Rect:
    """The program's rectangle of the fabric."""
    if image.memcpy is None:
        raise bad_call("no-memcpy", "this program has no memcpy; it needs a layout file compiled with --memcpy")
    return image.memcpy


class Memcpy:
    def __init__(self, image: WaferImage, exports: Exports) -> None:
        self._image, self._exports, self._area = image, exports, require_memcpy(image)
        self._room_of = cache(Program.room_of)

    def rectangle(self, x: Any, y: Any, width: Any, height: Any) -> Rect:
        """From the program's coordinates to the fabric's."""
        rect = Rect(integer(x, "x"), integer(y, "y"), integer(width, "the width", 1), integer(height, "the height", 1))
        if rect.right > self._area.width or rect.bottom > self._area.height:
            raise bad_call(
                "bad-rectangle",
                f"the {rect.width}x{rect.height} rectangle at ({rect.x},{rect.y}) does not lie inside the program's "
                f"{self._area.width}x{self._area.height} PEs; memcpy counts from the program's own corner",
            )
        return rect._replace(x=rect.x + self._area.x, y=rect.y + self._area.y)

    def to_device(self, destination: Any, rect: Rect, words: Words, options: Options) -> Command:
        words = np.ascontiguousarray(words)
        if options.streaming:
            return StreamIn(self._color(destination, rect, to_host=False), rect, words, caller())
        name = self._variable(destination, rect, words.shape[2], options, to_host=False)
        return CopyIn(name, rect, words, options.element_bytes, caller())

    def to_host(self, source: Any, rect: Rect, length: int, options: Options) -> Command:
        if options.streaming:
            return StreamOut(self._color(source, rect, to_host=True), rect, length, caller())
        name = self._variable(source, rect, length, options, to_host=True)
        return CopyOut(name, rect, length, options.element_bytes, caller())

    def _variable(self, symbol: Any, rect: Rect, length: int, options: Options, to_host: bool) -> str:
        name = self._exports.variable(symbol).name
        programs = [self._image.programs[n] for n in np.unique(self._image.program_at[rect.slices]) if n >= 0]
        found = [(program, each) for program in programs for each in program.exports if each.name == name]
        if not found:
            raise bad_call("unknown-symbol", f"no PE in the rectangle exports {name!r}")
        if len(found) < len(programs):
            warn("partial-symbol", f"some PEs in the rectangle do not export {name!r}: they take nothing, and give 0")
        declared = found[0][1].symbol
        if options.element_bytes == 2 and declared and declared.type.name.endswith("32"):
            warn("copy-width", f"{name!r} is {declared.type.name}, but MEMCPY_16BIT moves 16 bits an element")
        for held, room in filter(None, (self._room_of(*each) for each in found)):
            if length * options.element_bytes > room:
                copied = f"{plural(length, 'element')} of {8 * options.element_bytes} bits"
                message = f"a copy of {copied} goes past the end of {held.name!r}, which is {held.type.name}"
                if not to_host:
                    raise bad_call("copy-too-long", message, [Note("declared here", held.span)])
                warn("copy-too-long", f"{message}; the rest is whatever follows it in memory")
        return name

    def _color(self, color: Any, rect: Rect, to_host: bool) -> int:
        number = integer(color, "with streaming=True, the color")
        if not self._streams(number, rect, to_host):
            known = [str(each) for each in sorted(self._image.routes.planes) if self._streams(each, rect, to_host)]
            way, name = ("to", "MEMCPYD2H") if to_host else ("from", "MEMCPYH2D")
            hint = f"those that do: {', '.join(known)}" if known else f"give <memcpy/get_params> one as .{name}_1"
            raise bad_call("bad-color", f"color {number} does not stream {way} the host in this rectangle; {hint}")
        return number

    def _streams(self, color: int, rect: Rect, to_host: bool) -> bool:
        table = self._image.routes
        if color not in table.planes:
            return False
        routes = [table.routes[n] if n >= 0 else None for n in np.unique(table.planes[color][rect.slices])]
        return all(route and Direction.HOST in (route.tx if to_host else route.rx) for route in routes)
