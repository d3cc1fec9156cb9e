"""Writes a card design as a komorebi script with its kernels. What komorebi cannot do is listed, not imitated."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from meshwright.engine.compile.card.compiler import first_contents
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.design.card import CommandStep
from meshwright.engine.design.expressions import names_in
from meshwright.engine.export.card_parts import CardScript, Parts
from meshwright.engine.files.toml_text import spell_document
from meshwright.engine.hosts.komorebi.tensor import taken_bytes
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.targets import Target, known_targets
from meshwright.engine.tensors import DataType

_HANDLERS = {
    "nop": [],
    "where": ["writer.result(writer.me());"],
    "count": ["writer.result(km::count(command));"],
    "share": ["writer.result(km::partition(command.a0, writer.me() - km::first(command), km::count(command)).len);"],
    "spin": [
        "// A turn takes about 8 cycles.",
        "for (volatile uint32_t turn = 0; turn < command.a0 / 8;) turn = turn + 1;",
    ],
}
_TYPES = {
    DataType.BF16: "bfloat16",
    DataType.F32: "float32",
    DataType.F16: "float16",
    DataType.SI32: "int32",
    DataType.U32: "uint32",
    DataType.U16: "uint16",
    DataType.U8: "uint8",
    DataType.BFP_BF8: "bfp8_b",
    DataType.BFP_BF4: "bfp4_b",
}
_HEADER = """// The handlers' numbers, which the script reads from here.
#pragma once

#include <stdint.h>

"""
_KERNEL = """// {comment}
#include "komorebi/device/km_worker.hpp"
#include "handlers.h"

void kernel_main() {{
    km::{role} {name};
    {name}.run([&](const km_command_t& command) {{{body}}});
}}
"""
_REPORT = """def report(name, events, expected=None):
    results = [event.result for event in events]
    print(f"{name}: leaders {[event.auxiliary for event in events]}, results {results}")
    if expected is not None and results != expected and "--no-check" not in sys.argv:
        sys.exit(f"{name}: expected {expected}")
"""


class KomorebiScript(CardScript):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.planner, self.files = parts.planner, parts.files
        self._handlers: dict[str, None] = {}
        self._room = {"L1": self.image.target.data_bytes, "DRAM": self.image.target.card.bank_bytes}

    def text(self) -> str:
        tensors = [line for tensor in self.image.tensors for line in self._tensor(tensor)]
        steps = list(self._steps())
        self._write_kernels()
        target = self.image.target
        body = [
            f"if tuple(session.grid) != {(target.width, target.height)}:",
            f'    sys.exit("these groups are numbered for a card of {target.width}x{target.height} cores")',
            *(["tensors = {}", *tensors] if tensors else []),
            "run = session.load(program)",
            *steps,
            "run.stop()",
        ]
        lines = [
            '"""Exported by meshwright. It has been run only in a simulator, and is untested on hardware.',
            "",
            "Pass --no-check under `kmr prebuild`, whose mock card computes nothing.",
            '"""',
            *self.omissions(),
            "",
            "import sys\nfrom pathlib import Path\n",
            "import komorebi as km",
            *(["import numpy as np"] if any(name.startswith("data/") for name in self.files) else []),
            "\nHERE = Path(__file__).resolve().parent\n\n",
            _REPORT,
            "",
            'KERNELS = HERE / "kernels"',
            f'program = km.Program("design", KERNELS, handlers=KERNELS / "handlers.h", depth={self.planner.depth})',
            "",
            *self._session(),
            *(f"    {line}" if line else "" for line in body),
        ]
        return "\n".join([*lines, ""])

    def _session(self) -> list[str]:
        """The real Session finds its card. The simulated one is a p150 unless it is told."""
        target = self.image.target
        if target == Target("p150"):
            return ["with km.Session() as session:"]
        named = repr(target.name)
        if target not in known_targets():
            self.files["target.toml"] = spell_document({"format": 1, **target.to_json()}).encode(errors="replace")
            named = 'str(HERE / "target.toml")'
        return [
            f'simulated = {{"target": {named}}} if "meshwright" in sys.modules else {{}}',
            "with km.Session(**simulated) as session:",
        ]

    def _tensor(self, tensor: PlacedTensor) -> Iterator[str]:
        """komorebi shards only by giving each core of a rectangle at core 0 a row of words."""
        name, sharding, group, span, _ = tensor
        layout, data = sharding.layout, first_contents(self.scope, tensor)
        if layout.data_type not in _TYPES:
            return self.leave_out("tensor", name, f"tensor {name}: komorebi has no {layout.data_type}", span)
        if layout.has_interleaved_dram_tensor_memory_layout:
            shape, options = sharding.shape, ', layout="tile"' if layout.is_tiled else ""
        elif group and len(group.blocks) == 1 and group.leader == (0, 0) and not layout.is_tiled:
            shape, options = (len(group), int(np.prod(sharding.shard_shape))), f", shard_grid={group.blocks[0][2:]}"
            data = None if data is None else sharding.shard(data).reshape(shape)
        else:
            reason = "komorebi shards only row-major data, in the L1 of a rectangle that starts at core 0"
            return self.leave_out("tensor", name, f"tensor {name}: {reason}", span)
        memory, size = "L1" if group else "DRAM", taken_bytes(tensor)
        if size > self._room[memory]:
            reason = f"komorebi's tensors last for the whole run, and those before it leave too little {memory}"
            return self.leave_out("tensor", name, f"tensor {name}: {reason}", span)
        self._room[memory] -= size
        given = f"empty({shape}" if data is None else f'tensor(np.load(HERE / "{self.parts.save(name, data)}")'
        yield f'tensors[{name!r}] = session.{given}, "{_TYPES[layout.data_type]}"{options})'

    def _steps(self) -> Iterator[str]:
        in_flight: list[PlannedStep] = []
        yield "handles = {}"
        for step in self.planner.steps:
            table = step.table
            if step.handler and not all(map(_is_run, step.groups)):
                self.leave_out_step(step, "is one command to cores that are not a run, which komorebi cannot send")
            elif isinstance(table, CommandStep) and table.command in _HANDLERS:
                self._handlers[table.command] = None
                if step.circular_bytes:
                    message = f"the circular buffers of step {step.name} take L1 only in simulation"
                    self.leave_out("circular buffers", step.name, message, step.span)
                in_flight.append(step)
                yield from ("", *_submits(step, table))
            else:
                self.leave_out_step(step)
            if step.waits or step is self.planner.steps[-1]:
                yield from map(self._report, in_flight)
                in_flight.clear()

    def _report(self, step: PlannedStep) -> str:
        text, expected = getattr(step.table, "expect", None), ""
        if text and (getattr(step.table, "tolerance", None) or not self.design.steps.keys().isdisjoint(names_in(text))):
            self.leave_out_expectation(step)
        elif text:
            values = np.ravel(self.scope.value(text, step.span))
            expected = f", {(values.repeat(len(step.groups)) if values.size == 1 else values).tolist()}"
        return f"report({step.name!r}, run.wait(handles.pop({step.name!r}), timeout=10.0){expected})"

    def _write_kernels(self) -> None:
        numbered = enumerate(self._handlers, 1)
        constants = "".join(f"constexpr uint32_t kHandler{name.title()} = {number};\n" for number, name in numbered)
        self.files["kernels/handlers.h"] = (_HEADER + constants).encode()
        for role in ("reader", "compute"):
            self._write_kernel(role, "Has nothing to do.", "")
        lines = []
        for name in self._handlers:
            if statements := [f"    {each}" for each in _HANDLERS[name]]:
                lines += [f"if (km::handler(command) == kHandler{name.title()}) {{", *statements, "}"]
        body = "".join(f"\n        {line}" for line in [*lines, "return true;"]) + "\n    "
        self._write_kernel("writer", "Each core of a command runs this; the leader's result reaches the script.", body)

    def _write_kernel(self, role: str, comment: str, body: str) -> None:
        text = _KERNEL.format(comment=comment, role=role.title(), name=role, body=body)
        self.files[f"kernels/{role}.cpp"] = text.encode()


def _is_run(cores: tuple[int, ...]) -> bool:
    return cores == tuple(range(cores[0], cores[0] + len(cores)))


def _submits(step: PlannedStep, table: CommandStep) -> Iterator[str]:
    options = [f"args={step.args}"] if step.args else []
    options += ["exclusive=True", "result=True"] if table.exclusive else ["result=True"]
    options += [] if table.queued_cores is None else ["queued=True"]
    groups = [len(cores) if table.queued_cores is not None else (cores[0], len(cores)) for cores in step.groups]
    submit = f'run.submit("{table.command}", group=group, {", ".join(options)})'
    yield f"handles[{step.name!r}] = [{submit} for group in {groups}]"
