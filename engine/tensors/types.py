"""Element types, buffer types and memory layouts."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from meshwright.engine.diagnostics import DiagnosticError, error, suggest

TILE = 32
BLOCK = 16
"""Elements of a block float that share an exponent."""


def invalid(message: str) -> DiagnosticError:
    return DiagnosticError(error("invalid-layout", message))


class _Spelled(StrEnum):
    @classmethod
    def named(cls, name: str) -> Self:
        """The member that a user means, in any letter case."""
        spelling = name.strip().lower().replace("-", "_")
        known = {key.lower(): member for key, member in cls.__members__.items()}
        if spelling not in known:
            hint = suggest(spelling, map(str, cls))
            raise invalid(f"{name!r} is not one of {', '.join(cls)}{hint}")
        return known[spelling]


class Rules(_Spelled):
    """Which version of tt-mlir to follow: that of March 2025, or of August 2026."""

    REFERENCE = "reference"
    NEWEST = "newest"


class BufferType(_Spelled):
    DRAM = "dram"
    L1 = "l1"
    SYSTEM_MEMORY = "system_memory"
    L1_SMALL = "l1_small"
    TRACE = "trace"


class MemoryLayout(_Spelled):
    INTERLEAVED = "interleaved"
    SINGLE_BANK = "single_bank"
    HEIGHT_SHARDED = "height_sharded"
    WIDTH_SHARDED = "width_sharded"
    BLOCK_SHARDED = "block_sharded"
    ND_SHARDED = "nd_sharded"

    @property
    def is_sharded(self) -> bool:
        return self in (MemoryLayout.HEIGHT_SHARDED, MemoryLayout.WIDTH_SHARDED, MemoryLayout.BLOCK_SHARDED)


class Orientation(_Spelled):
    """Whether shards are dealt to a rectangle of cores row by row, or column by column."""

    ROW_MAJOR = "row_major"
    COL_MAJOR = COLUMN_MAJOR = "col_major"


class PageLayout(_Spelled):
    ROW_MAJOR = "row_major"
    TILE = "tile"


class DataType(_Spelled):
    F64 = FLOAT64 = "f64"
    F32 = FLOAT32 = "f32"
    F16 = FLOAT16 = "f16"
    BF16 = BFLOAT16 = "bf16"
    SI64 = I64 = INT64 = "si64"
    SI32 = I32 = INT32 = "si32"
    SI16 = I16 = INT16 = "si16"
    U32 = UI32 = UINT32 = "u32"
    U16 = UI16 = UINT16 = "u16"
    U8 = UI8 = UINT8 = "u8"
    BFP_F8 = BFP8 = "bfp_f8"
    BFP_BF8 = BFP8_B = "bfp_bf8"
    BFP_F4 = BFP4 = "bfp_f4"
    BFP_BF4 = BFP4_B = "bfp_bf4"
    BFP_F2 = BFP2 = "bfp_f2"
    BFP_BF2 = BFP2_B = "bfp_bf2"

    @property
    def is_block_float(self) -> bool:
        return self.startswith("bfp_")

    @property
    def bits(self) -> int:
        """Of one element, leaving out a block float's shared exponent."""
        return int(self.lstrip("bfpsiu_"))

    @property
    def numpy(self) -> np.dtype[Any]:
        """How its values are held. Every value of a block float is a float32."""
        if self is DataType.BF16:
            from ml_dtypes import bfloat16  # slow to load

            brain: np.dtype[Any] = np.dtype(bfloat16)
            return brain
        code = "f4" if self.is_block_float else f"{self[0].replace('s', 'i')}{self.bits // 8}"
        dtype: np.dtype[Any] = np.dtype(code)
        return dtype


class Tile(NamedTuple):
    data_type: DataType
    height: int = TILE
    width: int = TILE

    def size_in_bytes(self, rules: Rules = Rules.NEWEST) -> int:
        """The reference leaves out a block float's exponents."""
        elements = self.height * self.width
        exponents = elements // BLOCK if self.data_type.is_block_float and rules is Rules.NEWEST else 0
        return elements * self.data_type.bits // 8 + exponents


Element = DataType | Tile
