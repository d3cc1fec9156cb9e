"""A script's tensors: interleaved in DRAM, or one row in each core's L1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from meshwright.engine.card.operations import Array
from meshwright.engine.diagnostics import error
from meshwright.engine.geometry import Rect
from meshwright.engine.hosts.calls import caller
from meshwright.engine.hosts.komorebi.errors import KomorebiError, Partial, refuse
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors import DataType, Sharding, TensorLayout, Tile

if TYPE_CHECKING:
    from meshwright.engine.hosts.komorebi.session import Session

ALIGNMENT = 64
_SHARDED, _IN_DRAM = 1, 2


def place(
    name: str, target: Target, shape: tuple[int, ...], dtype: str, layout: str, shard_grid: Sequence[int] | None
) -> PlacedTensor:
    data_type = DataType.named(dtype)
    if data_type.bits == 64:
        raise ValueError(f"a card has no 64-bit types such as {dtype}")
    if layout not in ("row", "tile"):
        raise ValueError(f"layout is 'row' or 'tile', not {layout!r}")
    element = Tile(data_type) if layout == "tile" else data_type
    if shard_grid is None:
        interleaved = TensorLayout.get(shape, element, "dram", (1, 1), "interleaved")
        return PlacedTensor(name, Sharding(interleaved, shape, len(target.card.banks)), None, caller())
    group = Group.rectangle(target, Rect(0, 0, *shard_grid))
    if layout == "tile":
        refuse("a tiled tensor with shard_grid")
    if len(shape) != 2 or shape[0] != len(group):
        raise ValueError(f"shard_grid {tuple(shard_grid)} takes an array of [{len(group)}, words], not {list(shape)}")
    sharded = TensorLayout.get(shape, element, "l1", (len(group), 1), "height_sharded").with_cores(list(group))
    return PlacedTensor(name, Sharding(sharded, shape), group, caller())


def taken_bytes(tensor: PlacedTensor) -> int:
    """In each core or bank."""
    size = tensor.sharding.shard_bytes
    return size + -size % ALIGNMENT


class Tensor(Partial):
    def __init__(self, session: Session, placed: PlacedTensor, dtype: str, address: int) -> None:
        sharding = placed.sharding
        self.shape, self.dtype, self.address, self.page_bytes = sharding.shape, dtype, address, sharding.page_bytes
        whole = sharding.layout.tiled_shape(self.shape) if sharding.layout.is_tiled else self.shape[:-1]
        self.pages = math.prod(whole)
        self._session, self._placed = session, placed
        self._values: Array = np.zeros(self.shape, sharding.layout.data_type.numpy)

    def read(self) -> Array:
        """bfloat16 comes back as float32."""
        self._need_idle_card()
        is_bfloat = self._placed.sharding.layout.data_type is DataType.BF16
        return self._values.astype(np.float32 if is_bfloat else self._values.dtype)

    def write(self, data: ArrayLike) -> None:
        self._need_idle_card()
        self._values = self._placed.sharding.unshard(self._placed.sharding.shard(data))

    def accessor_args(self) -> list[int]:
        return [_SHARDED if self._placed.group else _IN_DRAM]

    def _need_idle_card(self) -> None:
        if self._session._is_running:
            message = "a tensor cannot be read or written while a run is loaded; do it before load or after stop"
            raise KomorebiError(error("run-loaded", message, caller()))
