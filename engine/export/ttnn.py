"""Writes a card design's tensors as ttnn memory configs, and its loads, reshards and fetches as ttnn calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from meshwright.engine.card.operations import Array
from meshwright.engine.card.ttnn_fit import check_tensor
from meshwright.engine.compile.card.compiler import first_contents, tensor_data
from meshwright.engine.compile.card.lifetimes import waves
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.design.card import FetchStep, LoadStep, ReshardStep
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.export.card_parts import CardScript, Parts, one_line
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.tensors import BufferType, DataType
from meshwright.engine.tensors.ttnn import TYPES, allocated_bytes, memory_config

SCRIPT = "run_ttnn.py"
_TAKEN = ("device", "fetched", "np", "place", "run", "torch", "ttnn", "Path", "HERE", "print", "name", "values")
_TORCH_TYPES = {DataType.U8: "uint8", DataType.U16: "int32", DataType.U32: "int32", DataType.SI32: "int32"}
_PLACE = """def place(device, values, dtype, layout, memory_config):
    return ttnn.from_torch(values, dtype, layout=layout, device=device, memory_config=memory_config)
"""
_MAIN = """if __name__ == "__main__":
    device = ttnn.open_device(device_id=0{options})
    try:
        for name, values in run(device).items():
            print(name, values)
    finally:
        ttnn.close_device(device)
"""


class TtnnScript(CardScript):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._tensors: dict[str, PlacedTensor] = {}
        self._variables: dict[str, str] = {}
        taken = set(_TAKEN)
        for tensor in self.image.tensors:
            if refusal := next(check_tensor(self.image.target, tensor), None):
                self.leave_out("tensor", tensor.name, f"tensor {refusal.message}", tensor.span)
                continue
            variable = free_name(taken, identifier(tensor.name).replace("_config", "config"))
            taken.add(variable)
            self._tensors[tensor.name], self._variables[tensor.name] = tensor, variable

    def text(self) -> str:
        body = ["fetched = {}", *self._steps(), "return fetched"]
        small = [each for each in self._tensors.values() if each.sharding.layout.buffer_type is BufferType.L1_SMALL]
        small_bytes = sum(allocated_bytes(each.sharding, self.image.target.card.alignment) for each in small)
        loads_files = any("np.load" in line for line in body)
        lines = [
            '"""Exported by meshwright, for ttnn. It is untested on hardware."""',
            *self.omissions(),
            "",
            *(["from pathlib import Path\n", "import numpy as np"] if loads_files else []),
            "import torch\nimport ttnn\n",
            *(["HERE = Path(__file__).resolve().parent\n"] if loads_files else []),
            *(f"{self._variables[name]}_config = {_config(tensor)}" for name, tensor in self._tensors.items()),
            "\n",
            _PLACE,
            "\ndef run(device):",
            *(f"    {line}" if line else "" for line in body),
            "\n",
            _MAIN.format(options=f", l1_small_size={small_bytes}" if small_bytes else ""),
        ]
        return "\n".join(lines)

    def _steps(self) -> Iterator[str]:
        """Tensors are made and freed when the simulator does, so that ttnn's memory follows the design's map."""
        phases = self.image.phases
        for tensor in self._exported(phases[0]):
            yield self._place(tensor, first_contents(self.scope, tensor))
        for wave, (before, phase) in zip(waves(self.parts.planner.steps), pairwise(phases), strict=True):
            yield ""
            yield from (self._free(each.name) for each in self._exported(before) if each.name not in phase.kept)
            yield from self._wave(wave, phase)

    def _wave(self, wave: Sequence[PlannedStep], phase: Phase) -> Iterator[str]:
        """A tensor that a step uses is first made of zeros, unless it is alive or the step's own call makes it."""
        alive = self._tensors.keys() & phase.kept
        for step in wave:
            calls = list(self._step(step))
            yield f"# {one_line(step.name)}{'' if calls else ' is left out'}"
            filled = step.replaces if calls else frozenset()
            missing = step.uses - alive - filled
            yield from (self._place(each, None) for each in self._exported(phase) if each.name in missing)
            yield from map(self._free, filled & alive)
            yield from calls
            alive |= step.uses

    def _exported(self, phase: Phase) -> list[PlacedTensor]:
        return [each for each in phase.tensors if each.name in self._tensors]

    def _free(self, name: str) -> str:
        return f"ttnn.deallocate({self._variables[name]})"

    def _step(self, step: PlannedStep) -> Iterator[str]:
        table = step.table
        if not isinstance(table, LoadStep | ReshardStep | FetchStep):
            return self.leave_out_step(step)
        if missing := sorted(step.uses - self._tensors.keys()):
            return self.leave_out_step(step, f"needs {missing[0]}, which ttnn refuses")
        if isinstance(table, LoadStep) and not self.design.steps.keys().isdisjoint(names_in(table.data)):
            return self.leave_out_step(step, "loads what an earlier step gives, and runs only in simulation")
        if table.expect is not None:
            self.leave_out_expectation(step)
        if getattr(table, "noc", None) is not None:
            self.leave_out("noc", step.name, f"ttnn chooses the NoC of step {step.name}", step.span)
        if isinstance(table, LoadStep):
            tensor = self._tensors[table.load]
            yield self._place(tensor, tensor_data(self.scope, table.data, tensor.sharding, step.span))
        elif isinstance(table, ReshardStep):
            yield from self._reshard(self._tensors[table.reshard], self._tensors[table.to])
        else:
            yield f"fetched[{step.name!r}] = ttnn.to_torch({self._variables[table.fetch]})"

    def _reshard(self, source: PlacedTensor, result: PlacedTensor) -> Iterator[str]:
        old, new = self._variables[source.name], self._variables[result.name]
        if _layout(source) != _layout(result):
            yield "# ttnn tiles and untiles in a call of its own, here in DRAM; the simulator does it on the way."
            yield f"{new} = ttnn.to_layout(ttnn.to_memory_config({old}, ttnn.DRAM_MEMORY_CONFIG), {_layout(result)})"
            old = new
        elif _config(source) == _config(result):  # for which to_memory_config would give the tensor itself
            yield f"{new} = ttnn.clone({old}, memory_config={new}_config)"
            return
        yield f"{new} = ttnn.to_memory_config({old}, {new}_config)"

    def _place(self, tensor: PlacedTensor, data: Array | None) -> str:
        variable, data_type = self._variables[tensor.name], tensor.sharding.layout.data_type
        held_as, data = _TORCH_TYPES.get(data_type, "float32"), np.zeros(()) if data is None else data
        first, is_repeated = data.flat[:1].astype(held_as).item(), data.size == 1 or not any(data.strides)
        if is_repeated and np.isfinite(first):
            given = f"torch.full({list(tensor.sharding.shape)}, {first!r}, dtype=torch.{held_as})"
        else:
            given = f'torch.from_numpy(np.load(HERE / "{self.parts.save(tensor.name, data.astype(held_as))}"))'
        return f"{variable} = place(device, {given}, ttnn.{TYPES[data_type]}, {_layout(tensor)}, {variable}_config)"


def _config(tensor: PlacedTensor) -> str | None:
    return memory_config(tensor.sharding.layout, tensor.places)


def _layout(tensor: PlacedTensor) -> str:
    return "ttnn.TILE_LAYOUT" if tensor.sharding.layout.is_tiled else "ttnn.ROW_MAJOR_LAYOUT"
