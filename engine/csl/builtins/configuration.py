"""A PE's configuration registers."""

from __future__ import annotations

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import Where, builtin, integer, number
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.problems import CslError, type_error, unsupported
from meshwright.engine.csl.storage import word
from meshwright.engine.csl.values import Operand, Runtime, Value
from meshwright.engine.image import registers
from meshwright.engine.image.bytecode import Kind, Op
from meshwright.engine.targets.spec import COLORS

_KNOWN_REGISTERS = {
    registers.ROUTE: COLORS,
    registers.SWITCH: COLORS,
    registers.QUEUE_PRIORITY: 8,
    registers.TIMESTAMP_WORDS: 3,
    registers.COUNTER_CONTROL: 1,
}
"""The first of each row, and how many there are."""


def _address(cx: Context, address: Operand, ranges: Value | None) -> Operand:
    address = number(cx, address, "the address", t.U16)
    bounds = _ranges(ranges) if ranges else [(0, 0xFFFF)]
    if isinstance(address, Value):
        at = address.data
        if not any(first <= at <= last for first, last in bounds):
            raise CslError("out-of-range", f"the address {at:#x} is outside the ranges given for it")
        if not any(0 <= at - first < count for first, count in _KNOWN_REGISTERS.items()):
            raise unsupported(
                f"the configuration register {at:#x}, which is no route, switch, queue priority or timer,"
            )
        if cx.comptime:
            raise CslError("misplaced", f"the register {at:#x} is the compiler's; use @set_local_color_config")
        return address
    return Runtime(t.U16, cx.out.compute(Op.MOVE, word(cx, address), kind=Kind.U16))


def _ranges(ranges: Value) -> list[tuple[int, int]]:
    nested = isinstance(ranges.type, t.StructType) and all(isinstance(each, t.StructType) for each in ranges.type.types)
    found = []
    for pair in ranges.data if nested else [ranges]:
        if not isinstance(pair.type, t.StructType) or len(pair.data) != 2:
            raise type_error("a range of addresses is written .{ first, last }")
        first = integer(pair.data[0], "an address")
        found.append((first, integer(pair.data[1], "a range's last address", first)))
    return found


@builtin("get_config", "v?c", Where.PE)
@builtin("get_config_unchecked", "v", Where.PE)
def _get_config(cx: Context, address: Operand, ranges: Value | None = None) -> Operand:
    return Runtime(t.U16, cx.out.compute(Op.GET_CONFIG, word(cx, _address(cx, address, ranges))))


@builtin("set_config", "vv?c", Where.PE)
@builtin("set_config_unchecked", "vv", Where.PE)
def _set_config(cx: Context, address: Operand, value: Operand, ranges: Value | None = None) -> None:
    content = word(cx, number(cx, value, "the value", t.U16))
    cx.out.emit(Op.SET_CONFIG, word(cx, _address(cx, address, ranges)), content)


@builtin("set_active_prng", "v", Where.RUN_TIME)
def _set_active_prng(cx: Context, id: Operand) -> None:
    cx.out.emit(Op.SET_CONFIG, registers.ACTIVE_PRNG, word(cx, number(cx, id, "the generator", t.U16)))
