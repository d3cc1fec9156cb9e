"""A design's tensors, on the ranks of a cluster."""

from __future__ import annotations

from pathlib import Path

from meshwright.engine.card.commands import Store
from meshwright.engine.card.transfers import Resident
from meshwright.engine.compile.card.compiler import first_contents
from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, suggest
from meshwright.engine.hosts.calls import bad_call
from meshwright.engine.image.groups import Group


class DesignTensors:
    """Raises `DiagnosticError` for a design with errors."""

    def __init__(self, path: Path) -> None:
        design = load_design(path)
        self.image = compile_design(design)
        if not self.image.ok:
            raise DiagnosticError(*self.image.diagnostics)
        if not self.image.target.is_card:
            raise bad_call("wrong-target", f"a CCLO needs a card, and {self.image.target.name} is a wafer")
        self._scope = Scope(design).with_data()

    def group(self, name: str) -> Group:
        """A group, or the cores of a tensor."""
        groups = {each.name: each.group for each in self.image.tensors if each.group}
        groups |= {each.name: each.group for each in self.image.groups}
        if name not in groups:
            raise bad_call("bad-argument", f"the design has no group, or tensor in L1, {name!r}{suggest(name, groups)}")
        return groups[name]

    def tensor(self, name: str) -> tuple[Resident, list[Store]]:
        """With what gives it its first contents."""
        tensors = {each.name: each for each in self.image.tensors if each.group}
        if name not in tensors:
            raise bad_call("bad-argument", f"the design has no tensor {name!r} in L1{suggest(name, tensors)}")
        tensor = tensors[name]
        if (data_type := tensor.sharding.layout.data_type).is_block_float:
            raise bad_call("bad-argument", f"a CCLO takes no block floats, and {name} is {data_type}")
        resident = Resident.of(self.image.target, tensor)
        return resident, resident.stores(first_contents(self._scope, tensor), tensor.span)
