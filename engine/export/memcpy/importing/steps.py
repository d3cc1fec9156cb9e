"""A recorded run as a design's steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from meshwright.engine.compile.memcpy.program import functions_of
from meshwright.engine.compile.memcpy.sites import element_name
from meshwright.engine.compile.rects import within
from meshwright.engine.compile.step_values import Array, from_words
from meshwright.engine.compile.symbols import element_type
from meshwright.engine.design.functions import TYPES, is_float, type_name
from meshwright.engine.design.memcpy import INPUT_STREAMS, OUTPUT_STREAMS
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.notation import format_pes
from meshwright.engine.export.stored_arrays import StoredArrays
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.hosts.sdk.host_run import HostCall
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.commands import CopyIn, CopyOut, Launch, StreamIn, StreamOut


class RecordedSteps:
    def __init__(
        self, image: WaferImage, corner: Point, streams: dict[str, int], taken: Iterable[str], arrays: StoredArrays
    ) -> None:
        """`image` is the design's, and `corner` is where the program lay in the fabric that was run."""
        self._image, self._corner, self._streams, self._arrays = image, corner, streams, arrays
        self._taken = set(taken)
        self.steps: dict[str, dict[str, Any]] = {}
        self.results: dict[str, Array] = {}
        """What the script was given."""

    def add(self, wanted: str, table: dict[str, Any]) -> str:
        name = free_name(self._taken, identifier(wanted))
        self._taken.add(name)
        self.steps[name] = table
        return name

    def add_calls(self, calls: Sequence[HostCall]) -> None:
        for call in calls:
            command = call.command
            if isinstance(command, Launch):
                self._launch(command, call)
            elif isinstance(command, CopyIn | StreamIn) and command.words.size:
                table, kind = self._transfer(command, call)
                verb, target = next(iter(table.items()))
                name = self.add(f"put_{target.rpartition('.')[2]}", table)
                data = self._arrays.values(name, from_words(command.words, TYPES[kind]).ravel())
                self.steps[name] = {verb: target, "data": data, **table}
            elif isinstance(command, CopyOut | StreamOut) and command.length:
                table, kind = self._transfer(command, call)
                target = next(iter(table.values()))
                name = self.add(f"got_{target.rpartition('.')[2]}", table)
                table["count"] = command.rect.area * command.length
                if call.result is not None:
                    self.results[name] = from_words(call.result, TYPES[kind]).ravel()

    def _launch(self, command: Launch, call: HostCall) -> None:
        parameters = functions_of(self._image.programs)[command.export].parameters
        values = (
            from_words(np.array([word], np.uint32), element_type(declared))[0]
            for word, (_, declared) in zip(command.arguments, parameters, strict=True)
        )
        arguments = [float(each) if is_float(each.dtype) else int(each) for each in values]
        self.add(
            command.export,
            {"launch": command.export} | ({"args": arguments} if arguments else {}) | _waiting(call, default=True),
        )

    def _transfer(self, command: CopyIn | CopyOut | StreamIn | StreamOut, call: HostCall) -> tuple[dict[str, Any], str]:
        """The step's table, with its verb first, and the type of its values."""
        assert self._image.memcpy
        rect = command.rect._replace(x=command.rect.x - self._corner.x, y=command.rect.y - self._corner.y)
        if isinstance(command, StreamIn | StreamOut):
            verb, keys = ("send", INPUT_STREAMS) if isinstance(command, StreamIn) else ("receive", OUTPUT_STREAMS)
            stream = next(key for key in keys if self._streams.get(key) == command.color)
            kind = (call.dtype is not None and type_name(call.dtype)) or "u32"
            if isinstance(command, StreamIn) and kind == "u16" and command.words.max() > 0xFFFF:
                kind = "u32"  # it has an index in its upper half
            return {verb: stream, **_pes(rect, self._image.memcpy), "type": kind, **_waiting(call, default=False)}, kind
        region = next((each for each in self._image.regions if each.rect.covers(rect)), None)
        target = f"{region.name}.{command.export}" if region else command.export
        table = {"copy_in" if isinstance(command, CopyIn) else "copy_out": target}
        table |= _pes(rect, region.rect if region else self._image.memcpy)
        exports = (each for program in self._image.programs for each in program.exports)
        kind = next(element_name(each.symbol) for each in exports if each.name == command.export and each.symbol)
        if kind not in TYPES or TYPES[kind].itemsize != command.element_bytes:
            kind = table["type"] = f"u{8 * command.element_bytes}"
        return table | _waiting(call, default=True), kind


def _pes(rect: Rect, whole: Rect) -> dict[str, Any]:
    pes = format_pes(within(rect, whole), whole.width, whole.height)
    return {} if pes == "all" else {"pes": pes}


def _waiting(call: HostCall, default: bool) -> dict[str, Any]:
    waits = not call.nonblock
    return {} if waits == default else {"wait": waits}
