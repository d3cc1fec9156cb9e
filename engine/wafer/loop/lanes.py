"""Eight floats at once, as doubles. Compiled, these are the processor's vector instructions; see `native_types`."""

from __future__ import annotations

from typing import NewType

from meshwright.engine.wafer.loop.numbers import BF16, F16, F32, decode, encode
from meshwright.engine.wafer.loop.state import Cells

COUNT = 8
Lanes = NewType("Lanes", list[float])


def has_halves() -> bool:
    """Whether the processor converts f16. If not, `read_halves` and `write_halves` must not be called."""
    return True


def spread(value: float) -> Lanes:
    return Lanes([value] * COUNT)


def add(one: Lanes, other: Lanes) -> Lanes:
    return Lanes([x + y for x, y in zip(one, other, strict=True)])


def multiply(one: Lanes, other: Lanes) -> Lanes:
    return Lanes([x * y for x, y in zip(one, other, strict=True)])


def read_singles(u16: Cells, at: int) -> Lanes:
    return Lanes([decode(u16[low] | u16[low + 1] << 16, F32) for low in range(at, at + 2 * COUNT, 2)])


def read_halves(u16: Cells, at: int) -> Lanes:
    return Lanes([decode(u16[at + lane], F16) for lane in range(COUNT)])


def read_bfloats(u16: Cells, at: int) -> Lanes:
    return Lanes([decode(u16[at + lane], BF16) for lane in range(COUNT)])


def write_singles(u16: Cells, at: int, values: Lanes) -> None:
    for lane, value in enumerate(values):
        u16[at + 2 * lane + 1], u16[at + 2 * lane] = divmod(encode(value, F32), 1 << 16)


def write_halves(u16: Cells, at: int, values: Lanes) -> None:
    for lane, value in enumerate(values):
        u16[at + lane] = encode(value, F16)


def write_bfloats(u16: Cells, at: int, values: Lanes) -> None:
    for lane, value in enumerate(values):
        u16[at + lane] = encode(value, BF16)
