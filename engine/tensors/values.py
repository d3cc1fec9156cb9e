"""The values that a data type can hold."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.tensors.types import BLOCK, DataType


def stored(data: ArrayLike, data_type: DataType) -> NDArray[Any]:
    """Floats round, and block floats share an exponent along the last dimension. An integer must fit exactly."""
    values = np.atleast_1d(data)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = values.astype(data_type.numpy)
    if converted.dtype.kind in "iu" and (lost := converted != values).any():
        raise DiagnosticError(error("bad-data", f"{data_type} cannot hold the value {values[lost].flat[0]}"))
    held = _quantized(converted, data_type) if data_type.is_block_float else converted
    return held.reshape(np.shape(data))


def _quantized(values: NDArray[Any], data_type: DataType) -> NDArray[np.float32]:
    """Each block keeps its largest exponent, and each element a sign and a mantissa, rounded to nearest."""
    if not np.isfinite(values).all():
        raise DiagnosticError(error("bad-data", f"{data_type} cannot hold an infinity or a NaN"))
    width = values.shape[-1]
    filled = np.pad(values.astype(np.float64), [(0, 0)] * (values.ndim - 1) + [(0, -width % BLOCK)])
    blocks = filled.reshape(*values.shape[:-1], -1, BLOCK)
    least, most = (-125, 128) if "_bf" in data_type else (-13, 16)  # as frexp counts those of bf16 and of f16
    exponents = np.clip(np.frexp(np.abs(blocks).max(axis=-1, keepdims=True))[1], least, most)
    mantissa_bits = data_type.bits - 1
    steps, largest = np.ldexp(1.0, exponents - mantissa_bits), 2**mantissa_bits - 1
    rounded: NDArray[np.float64] = np.clip(np.rint(blocks / steps), -largest, largest) * steps
    return rounded.reshape(filled.shape)[..., :width].astype(np.float32)
