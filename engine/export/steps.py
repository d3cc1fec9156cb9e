"""The part of an export that sends, receives and checks."""

from __future__ import annotations

from typing import Any

import numpy as np

from meshwright.engine.compile import step_values
from meshwright.engine.compile.symbols import element_type, symbols_in
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.functions import TYPES
from meshwright.engine.design.model import CheckStep, Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import warning
from meshwright.engine.export.layout import LayoutWriter
from meshwright.engine.export.source import Source, last_line, quoted
from meshwright.engine.image.wafer import WaferImage


class StepWriter:
    def __init__(self, source: Source, layout: LayoutWriter, image: WaferImage) -> None:
        self.source, self.layout, self.image = source, layout, image
        self.design: Design = source.scope.design
        self.variables = source.variables.new_child()
        self.stream_sizes: dict[str, int] = {}
        self._types: dict[str, np.dtype[Any]] = {}
        self._has_type: set[str] = set()
        self._receiving: dict[str, str] = {}
        self._rehearsal = source.scope.with_names({})
        self._rehearse(self._rehearsal)

    def write(self) -> None:
        source, steps = self.source, self.design.steps
        source.add("runtime.load()", "runtime.run()")
        for name, step in steps.items():
            if isinstance(step, SendStep):
                self._send(name, step)
            elif isinstance(step, ReceiveStep):
                self._receive(name, step)
        source.add("runtime.stop()")
        for name in self._receiving:
            self._unpack(name)
        for name, step in steps.items():
            if isinstance(step, ReadStep):
                self._read(name, step)
        source.add("")
        before = len(source.lines)
        for name, step in steps.items():
            if isinstance(step, CheckStep):
                python = source.python(step.check, self.variables, arrays=True)
                source.add(f"if not holds({python}):", f"    sys.exit({quoted(f'FAILED: {name} does not hold')})")
            elif isinstance(step, ReceiveStep | ReadStep) and step.expect is not None:
                source.add(source.check(name, step, self._types[name], self.variables))
        source.add(last_line(has_checks=len(source.lines) > before))

    def _rehearse(self, scope: Scope) -> None:
        """Finds each transfer's type and length, with ones for what will be received."""
        for name, step in self.design.steps.items():
            span = self.design.span("steps", name)
            if isinstance(step, SendStep):
                stream, raw = step.send, scope.value(step.data, span)
                array = np.zeros(np.shape(raw) or 1, TYPES[step.type or step_values.own_type(np.asarray(raw))])
                if np.ndim(raw) and raw.dtype == array.dtype:
                    self._has_type.add(name)
            elif isinstance(step, ReceiveStep):
                stream = step.receive
                placed = next(each for each in self.image.streams if each.name == stream)
                array = np.zeros(step_values.receive_count(scope, step, placed, span), TYPES[step.type])
            else:
                continue
            scope.names[name], self._types[name] = np.ones_like(array), array.dtype
            self.stream_sizes[stream] = self.stream_sizes.get(stream, 0) + array.size

    def _bind(self, name: str) -> str:
        self.variables[name] = self.source.variable(name)
        return self.variables[name]

    def _send(self, name: str, step: SendStep) -> None:
        for needed in (each for each in names_in(step.data) if each in self._receiving):
            self.source.add(f"runtime.task_wait({self._receiving.pop(needed)})")
            self._unpack(needed)
        python, dtype = self.source.python(step.data, self.variables, arrays=True), self._types[name]
        if name not in self._has_type:
            python = (
                f"round_to_bf16({python})" if dtype == TYPES["bf16"] else f"np.array({python}, np.{dtype}, ndmin=1)"
            )
        if python.isidentifier():
            self.variables[name] = python
        else:
            self.source.add(f"{self._bind(name)} = {python}")
        words = f"{self.variables[name]}.ravel()"
        if dtype.itemsize == 2:
            words += ".view(np.uint32) >> 16" if dtype == TYPES["bf16"] else ".view(np.uint16).astype(np.uint32)"
        self.source.add(f"runtime.send({self.layout.streams[step.send]}, {words}, nonblock={not step.wait})")

    def _receive(self, name: str, step: ReceiveStep) -> None:
        source, dtype = self.source, self._types[name]
        if step.count is None:
            count = self._port_size(step.receive)
        else:
            count = source.integer(step.count, self._rehearsal, self.variables)
        variable = self._bind(name)
        source.add(f"{variable} = np.zeros({count}, np.{dtype if dtype.itemsize == 4 else 'uint32'})")
        stream = self.layout.streams[step.receive]
        call = f"runtime.receive({stream}, {variable}, {variable}.size, nonblock={not step.wait})"
        if step.wait:
            source.add(call)
            self._unpack(name)
            return
        is_awaited = any(
            isinstance(each, SendStep) and name in names_in(each.data) for each in self.design.steps.values()
        )
        self._receiving[name] = source.variable(name, "task") if is_awaited else ""
        source.add(f"{self._receiving[name]} = {call}" if is_awaited else call)

    def _port_size(self, stream: str) -> str:
        if port := self.design.find_port(self.design.streams[stream].port or ""):
            return self.layout.regions[port[0]].integer(self.design.regions[port[0]].ports[port[1]].size or 0)
        return str(next(each.size for each in self.image.streams if each.name == stream))

    def _unpack(self, name: str) -> None:
        """A 16-bit value comes in the low half of a wavelet."""
        variable, dtype = self.variables[name], self._types[name]
        if dtype == TYPES["bf16"]:
            self.source.add(f"{variable} = ({variable}.astype(np.uint32) << 16).view(np.float32)")
        elif dtype.itemsize == 2:
            self.source.add(f"{variable} = {variable}.astype(np.uint16).view(np.{dtype})")

    def _read(self, name: str, step: ReadStep) -> None:
        source, span = self.source, self.design.span("steps", name)
        found, member = step_values.read_pes(source.scope, step, self.image, span), self.design.find_symbol(step.read)
        assert found and member
        symbol, xs, ys = found
        declared = symbols_in(self.image, self.image.program_at[ys, xs], symbol, span)[0].type
        self._types[name] = dtype = TYPES[step.type] if step.type else element_type(declared)
        writer, corner = self.layout.regions[member[0]], self.layout.place(member[0])
        axes = zip(writer.ranges(step.pes), ("0", "0") if writer.turn else corner, strict=True)
        arguments = [
            axis._replace(start=summed(at, axis.start), stop=summed(at, axis.stop)).python for axis, at in axes
        ]
        arguments.append("np.uint16" if dtype == TYPES["bf16"] else f"np.{dtype}")
        if len(declared.shape) > 1:
            arguments.append(str(declared.shape[0]))
        if writer.turn:
            arguments.append(f"places=places_of({', '.join([*corner, *writer.size, writer.turn])})")
        flat = ".ravel()" if len(declared.shape) < 2 and 1 in xs.shape else ""
        source.add(f"{self._bind(name)} = read({quoted(symbol)}, {', '.join(arguments)}){flat}")
        if dtype == TYPES["bf16"]:
            self._unpack(name)
        note = "read_symbol works only in a simulator. On a machine, send results out through a stream."
        source.note(note, is_hint=False)
        message = f"step {name} calls read_symbol, which works only in a simulator; a machine needs a stream"
        source.diagnostics.append(warning("simulator-only", message, span))
