"""What a call to a CCLO is made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from meshwright.engine.card.commands import Fetch, Store
from meshwright.engine.card.machine import Card
from meshwright.engine.card.operations import Array
from meshwright.engine.diagnostics import suggest
from meshwright.engine.hosts.calls import bad_call, caller
from meshwright.engine.hosts.cclo import constants as c
from meshwright.engine.runs.run import Run
from meshwright.engine.tensors import DataType

if TYPE_CHECKING:
    from meshwright.engine.hosts.cclo.device import ACCLRequest

EnumT = TypeVar("EnumT", bound=IntEnum)
LANES = {
    "float32": (0, 5),
    "float64": (1, 6),
    "int32": (2, 7),
    "int64": (3, 8),
    "float16": (4, 9),
    "bfloat16": (10, 11),
}
"""For each type, the `arith_tdest` that adds it, and the one that takes the maximum."""


def member(kind: type[EnumT], value: Any, name: str) -> EnumT:
    """Takes a member, its number, or its name in any letter case."""
    known: dict[Any, EnumT] = {key: each for each in kind for key in (each.name.lower(), each.value)}
    key = value.lower() if isinstance(value, str) else value
    if key not in known:
        names = [each.name for each in kind]
        raise bad_call(
            "bad-argument", f"{name} is one of {', '.join(names)}, not {value!r}{suggest(str(value), names)}"
        )
    return known[key]


def numpy_type(data_type: c.DataType) -> np.dtype[Any]:
    return DataType.BF16.numpy if data_type is c.DataType.bfloat16 else np.dtype(data_type.name)


def checked_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if str(dtype) not in LANES:
        raise bad_call("bad-argument", f"a CCLO takes {', '.join(LANES)}, not {dtype}")
    return dtype


class Buffer:
    """In a core's L1, or in the host's memory."""

    def __init__(self, run: Run[Card], holder: int, name: str, data: ArrayLike, is_host: bool) -> None:
        values = np.array(data, ndmin=1)
        self._run, self._holder, self._name = run, holder, name
        self.shape, self.size, self.dtype, self.is_host = values.shape, values.size, checked_type(values.dtype), is_host
        self.write(values)

    def read(self) -> Array:
        """What it holds now."""
        values: Array = self._run.wait(self._run.submit(Fetch(self._holder, self._name)))
        return values

    def write(self, data: ArrayLike) -> None:
        values = np.array(np.broadcast_to(data, self.shape), self.dtype, order="C")
        self._run.wait(self._run.submit(Store(self._holder, self._name, values, span=caller())))

    def free(self) -> None:
        self._run.submit(Store(self._holder, self._name, None))


@dataclass
class ArithConfig:
    """How one pair of types is compressed and combined. `CCLO.store` puts it in the exchange memory."""

    uncompressed_elem_bytes: int
    compressed_elem_bytes: int
    elem_ratio_log: int
    compressor_tdest: int
    decompressor_tdest: int
    arith_is_compressed: bool
    arith_tdest: Sequence[int]
    """One for each `ReduceFunction`."""
    _address: int | None = field(default=None, init=False, compare=False, repr=False)

    @classmethod
    def default(cls, plain: np.dtype[Any], compressed: np.dtype[Any]) -> ArithConfig:
        packs = plain != compressed
        return cls(plain.itemsize, compressed.itemsize, 0, 0, int(packs), packs, list(LANES[compressed.name]))

    @classmethod
    def from_words(cls, words: Sequence[int]) -> ArithConfig:
        """The reverse of `words`. Those past the end of the memory are 0."""
        plain, narrow, ratio, compressor, decompressor, is_compressed, count, *lanes = *words, *[0] * 7
        return cls(plain, narrow, ratio, compressor, decompressor, bool(is_compressed), lanes[:count])

    @property
    def compression(self) -> tuple[int, ...]:
        sizes = self.uncompressed_elem_bytes, self.compressed_elem_bytes, self.elem_ratio_log
        return *sizes, self.compressor_tdest, self.decompressor_tdest

    def set_exchmem(self, address: int) -> None:
        self._address = address

    def addr(self) -> int:
        if self._address is None:
            raise bad_call("bad-call", "this ArithConfig has no address yet; call set_exchmem, or CCLO.store")
        return self._address

    def words(self) -> list[int]:
        """Its six numbers, how many functions it has, and the `arith_tdest` of each."""
        return [*self.compression, int(self.arith_is_compressed), len(self.arith_tdest), *self.arith_tdest]


@dataclass(slots=True)
class Options:
    """An enumeration may be given by name, as in `scenario="allreduce"`."""

    scenario: int | str = c.Operation.nop
    count: int = 1
    comm: int = c.GLOBAL_COMM
    root_src_dst: int = 0
    cfg_function: int | str = c.CfgFunc.reset_periph
    reduce_function: int | str = c.ReduceFunction.SUM
    tag: int = c.TAG_ANY
    arithcfg_addr: int = 0
    """0 takes the default for the operands' types."""
    compress_dtype: int | str = c.DataType.none
    compression_flags: int = c.CompressionFlags.NO_COMPRESSION
    stream_flags: int = c.StreamFlags.NO_STREAM
    host_flags: int = c.HostFlags.NO_HOST
    addr_0: Buffer | None = None
    addr_1: Buffer | None = None
    addr_2: Buffer | None = None
    data_type_io_0: int | str = c.DataType.none
    data_type_io_1: int | str = c.DataType.none
    data_type_io_2: int | str = c.DataType.none
    waitfor: Sequence[ACCLRequest] = ()
    algorithm: str | None = None
    """`ring`, `tree`, `flat` or `multicast`; ACCL has no such option."""
