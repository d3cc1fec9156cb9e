"""An open card."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from meshwright.engine.diagnostics import Note, error
from meshwright.engine.hosts.calls import caller
from meshwright.engine.hosts.komorebi.errors import KomorebiError, L1BudgetError, Partial, refuse
from meshwright.engine.hosts.komorebi.program import Program
from meshwright.engine.hosts.komorebi.run import Run
from meshwright.engine.hosts.komorebi.tensor import ALIGNMENT, Tensor, place, taken_bytes
from meshwright.engine.targets import Target, find_target

_KERNEL_BYTES = 70_656


def _refuse_options(call: str, options: dict[str, Any]) -> None:
    if options:
        refuse(f"{call}({next(iter(options))}=...)")


class Nocs(NamedTuple):
    panels: list[tuple[int, int]]
    """The first and last column of each."""


class Session(Partial):
    """`target`, which the real one lacks, picks the simulated card."""

    def __init__(self, card: int | None = None, *, target: str | Target = "p150", **others: Any) -> None:
        _refuse_options("Session", others | ({"card": card} if card else {}))
        self._target = find_target(target) if isinstance(target, str) else target
        self.grid = self._target.width, self._target.height
        self.dram_banks = len(self._target.card.banks)
        self._tensors: list[Tensor] = []
        self._run: Run | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        elif self._run:
            self._run._release()

    def close(self) -> None:
        if self._run:
            self._run.stop()

    def l1(self) -> tuple[int, int]:
        """The bytes that kernels take, and those left for data."""
        return _KERNEL_BYTES, self._target.data_bytes

    def nocs(self) -> Nocs:
        return Nocs([(columns[0], columns[-1]) for columns in self._target.card.panels])

    def load(
        self,
        program: Program,
        depth: int | None = None,
        trace: int = 0,
        deadline: float = 1.0,
        wait: float = 2.0,
        **others: Any,
    ) -> Run:
        """`deadline` is in simulated seconds. Simulated kernels start at once, so `wait` is never used up."""
        _refuse_options("load", others | ({"trace": trace} if trace else {}))
        if not isinstance(program, Program):
            refuse("loading several programs at once")
        if self._is_running:
            raise KomorebiError(error("run-loaded", "a run is loaded already; stop it first", caller()))
        self._check_l1({f"buffer {each.index}": each.page_bytes * each.pages for each in program.buffers})
        self._run = Run(program, self._target, self._tensors[:], program.depth if depth is None else depth, deadline)
        return self._run

    def tensor(
        self, data: ArrayLike, dtype: str, layout: str = "row", shard_grid: Sequence[int] | None = None, **others: Any
    ) -> Tensor:
        tensor = self.empty(np.shape(data), dtype, layout, shard_grid, **others)
        tensor.write(data)
        return tensor

    def empty(
        self,
        shape: Sequence[int],
        dtype: str,
        layout: str = "row",
        shard_grid: Sequence[int] | None = None,
        transposed_tiles: bool = False,
        page_tiles: int = 1,
    ) -> Tensor:
        """L1 is handed out from its top down, and DRAM from its bottom up."""
        if transposed_tiles or page_tiles != 1:
            refuse("transposed_tiles" if transposed_tiles else "page_tiles")
        if self._is_running:
            raise KomorebiError(error("run-loaded", "a tensor cannot be made while a run is loaded", caller()))
        placed = place(f"tensor {len(self._tensors)}", self._target, tuple(shape), dtype, layout, shard_grid)
        size, used = taken_bytes(placed), sum(self._sizes(in_l1=bool(placed.group)).values())
        if placed.group:
            self._check_l1({placed.name: size})
        elif used + size > self._target.card.bank_bytes:
            raise KomorebiError(error("memory-overflow", f"{placed.name} does not fit in DRAM", caller()))
        address = self._target.memory_bytes - used - size if placed.group else ALIGNMENT + used
        self._tensors.append(Tensor(self, placed, dtype, address))
        return self._tensors[-1]

    @property
    def _is_running(self) -> bool:
        return self._run is not None and not self._run._is_stopped

    def _sizes(self, in_l1: bool) -> dict[str, int]:
        placed = [tensor._placed for tensor in self._tensors]
        return {each.name: taken_bytes(each) for each in placed if bool(each.group) == in_l1}

    def _check_l1(self, more: dict[str, int]) -> None:
        sizes, room = self._sizes(in_l1=True) | more, self._target.data_bytes
        if (total := sum(sizes.values())) > room:
            notes = [Note(f"{name}: {size:,} bytes") for name, size in sizes.items()]
            message = f"a core's L1 would hold {total:,} bytes, and has {room:,} for data"
            raise L1BudgetError(error("memory-overflow", message, caller(), notes=notes))
