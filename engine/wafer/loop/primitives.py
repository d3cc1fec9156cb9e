"""The few operations that Python and machine code must spell differently. `native_types` has their twins."""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Callable
from typing import Any, TypeVar

from meshwright.engine.wafer.loop.state import Cells

_SINGLE, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")
_LEAST_THAT_ROUNDS_TO_INFINITY = 2.0**128 - 2.0**103
_Function = TypeVar("_Function", bound=Callable[..., Any])


def inlined(function: _Function) -> _Function:
    """For one that runs for every hop or instruction, where a call costs more than its work."""
    vars(function)["placing"] = "inlined"
    return function


def apart(function: _Function) -> _Function:
    """For one that would take the registers of its caller's tight loop."""
    vars(function)["placing"] = "apart"
    return function


def seldom(function: _Function) -> _Function:
    """For one that would swell its callers, and that most runs never or seldom reach."""
    vars(function)["placing"] = "seldom"
    return function


def add_shared(cells: Cells, index: int, amount: int) -> int:
    """As one step that every thread sees whole, like the next two. Returns what was there."""
    before = cells[index]
    cells[index] = before + amount
    return before


def lift_shared(cells: Cells, index: int, least: int) -> int:
    before = cells[index]
    cells[index] = max(before, least)
    return before


def read_shared(cells: Cells, index: int) -> int:
    return cells[index]


def give_way() -> None:
    os.sched_yield()


def single_from_bits(bits: int) -> float:
    value: float = _SINGLE.unpack((bits & 0xFFFFFFFF).to_bytes(4, "little"))[0]
    return value


def single_to_bits(value: float) -> int:
    if abs(value) >= _LEAST_THAT_ROUNDS_TO_INFINITY:
        value = math.copysign(math.inf, value)
    return int.from_bytes(_SINGLE.pack(value), "little")


def double_to_bits(value: float) -> int:
    return int.from_bytes(_DOUBLE.pack(value), "little", signed=True)


def prefetch(cells: Cells, index: int) -> None:
    """Asks the processor to fetch a word that will soon be needed. Any index will do."""


def wrap64(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def divide_unsigned(a: int, b: int) -> int:
    return wrap64((a % 2**64) // (b % 2**64))


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def divide_floats(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf
