"""The named buffers of every core, every DRAM bank and the host."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from meshwright.engine.card.agenda import Saveable
from meshwright.engine.card.operations import Array, Index
from meshwright.engine.diagnostics import DiagnosticError, Note, error
from meshwright.engine.geometry import Point
from meshwright.engine.targets import Target

_NOTHING = np.zeros(0)


class Buffer(NamedTuple):
    values: Array
    nbytes: int


def bank_holder(target: Target, bank: int) -> int:
    """Memories are numbered: the cores, then the banks, then the host."""
    return target.num_cores + bank


def host_holder(target: Target) -> int:
    return bank_holder(target, len(target.card.banks))


def core_point(target: Target, core: int) -> Point:
    return Point(core % target.width, core // target.width)


class Memory(Saveable):
    """Saving makes every array read-only, as one of a repeated value is from the start; the first write copies it."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._held: list[dict[str, Buffer]] = [{} for _ in range(host_holder(target) + 1)]
        self.free_at = [0.0] * (2 * len(self._held))
        """When each port can begin another access from outside. A core has one for each NoC; others use their first."""
        self.served = [0.0] * len(self.free_at)
        """The cycles that each port has spent on those."""

    def saved(self) -> Self:
        for array in self.arrays():
            array.flags.writeable = False
        twin = super().saved()
        twin._held = [buffers.copy() for buffers in self._held]
        return twin

    def arrays(self) -> list[Array]:
        """But for those of a repeated value, which take no room."""
        return [buffer.values for buffers in self._held for buffer in buffers.values() if any(buffer.values.strides)]

    def buffers(self, holder: int) -> dict[str, Buffer]:
        return self._held[holder]

    def used(self, holder: int) -> int:
        return sum(buffer.nbytes for buffer in self._held[holder].values())

    def name(self, holder: int) -> str:
        bank = holder - self._target.num_cores
        return f"core {holder}" if bank < 0 else f"bank {bank}" if holder < host_holder(self._target) else "the host"

    def store(self, holder: int, name: str, values: Array, nbytes: int | None = None) -> None:
        held, is_core = self._held[holder], holder < self._target.num_cores
        is_repeated = not (values.flags.writeable or any(values.strides))
        held[name] = Buffer(values if is_repeated else values.copy(), values.nbytes if nbytes is None else nbytes)
        room = self._target.data_bytes if is_core else self._target.card.bank_bytes
        if holder != host_holder(self._target) and (used := self.used(holder)) > room:
            message = f"{name} does not fit in {self.name(holder)}: it would hold {used:,} bytes, and has {room:,}"
            notes = [Note(f"{each}: {buffer.nbytes:,} bytes") for each, buffer in held.items()]
            pes = [core_point(self._target, holder)] if is_core else []
            raise DiagnosticError(error("memory-overflow", message, pes=pes, notes=notes))

    def free(self, holder: int, name: str) -> None:
        self._held[holder].pop(name, None)

    def array(self, holder: int, name: str) -> Array:
        if name not in self._held[holder]:
            raise DiagnosticError(error("missing-buffer", f"{self.name(holder)} holds no buffer {name!r}"))
        return self._held[holder][name].values

    def read(self, holder: int, name: str, index: Index) -> Array:
        """May be a view."""
        return self._flat(holder, name, index)[index if isinstance(index, slice) else index.flat()]

    def write(self, holder: int, name: str, index: Index, values: Array) -> None:
        if not self.array(holder, name).flags.writeable:
            buffer = self._held[holder][name]
            self._held[holder][name] = buffer._replace(values=buffer.values.copy())
        self._flat(holder, name, index)[index if isinstance(index, slice) else index.flat()] = values

    def _flat(self, holder: int, name: str, index: Index) -> Array:
        flat = self.array(holder, name).reshape(-1)
        if isinstance(index, slice) and index.stop > flat.size:
            message = f"{name} in {self.name(holder)} has {flat.size:,} elements, and {index.stop:,} are needed"
            raise DiagnosticError(error("buffer-too-small", message))
        return flat


class Hollow(Memory):
    """Keeps nothing that is written, for a run that is only to be timed."""

    def read(self, holder: int, name: str, index: Index) -> Array:
        return super().read(holder, name, index) if isinstance(index, slice) else _NOTHING

    def write(self, holder: int, name: str, index: Index, values: Array) -> None:
        pass
