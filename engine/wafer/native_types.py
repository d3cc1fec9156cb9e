"""The loop's types and primitives, as machine code. `loop.primitives` and `loop.lanes` have their twins in Python."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, ConcreteTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, models, register_model

from meshwright.engine.wafer.loop import lanes, primitives
from meshwright.engine.wafer.loop.state import ARENA_VIEWS, ITEMS, State

_BYTE, _SHORT, _HALF_WORD, _WORD = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_HALF, _SINGLE, _DOUBLE = ir.HalfType(), ir.FloatType(), ir.DoubleType()
_DROPPED_BITS = (1 << 40) - 1
"""Of a double that is cut to 13 bits: two more than an f16 has, and few enough that a single holds any bf16's."""


class _Scalar(types.Type):  # type: ignore[misc]
    """Anything that is one value to LLVM."""

    def __init__(self, name: str, held_as: Any) -> None:
        super().__init__(name)
        self.held_as = held_as


@register_model(_Scalar)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, scalar: _Scalar) -> None:
        super().__init__(manager, scalar, scalar.held_as)


def _wide(item: Any) -> Any:
    return ir.VectorType(item, lanes.COUNT)


STATE = _Scalar("state", _BYTE.as_pointer().as_pointer())
"""The address of a table of its arrays' addresses."""
LANES = _Scalar("lanes", _wide(_DOUBLE))
_CELLS = {name: _Scalar(name, ir.IntType(getattr(types, item).bitwidth).as_pointer()) for name, item in ITEMS.items()}
"""Bare pointers, whose items all read as int64."""


class _StateAttributes(AttributeTemplate):  # type: ignore[misc]
    key = STATE

    def generic_resolve(self, _: Any, name: str) -> Any:
        return _CELLS.get(name)


def _array_of(context: Any, builder: Any, _: Any, table: Any, name: str) -> Any:
    address = builder.load(builder.gep(table, [_WORD(State._fields.index(name))]))
    address.set_metadata("invariant.load", builder.module.add_metadata([]))
    return builder.bitcast(address, _CELLS[name].held_as)


def _within(name: str, access: Any) -> Any:
    """Tells LLVM that a write to one array changes no other."""
    node = access.module.add_metadata
    array = node(["arena" if name in ARENA_VIEWS else name, node(["state"]), _WORD(0)])
    access.set_metadata("tbaa", node([array, array, _WORD(0)]))
    return access


def _widened(name: str, builder: Any, item: Any) -> Any:
    return (builder.zext if ITEMS[name].startswith("u") else builder.sext)(item, _WORD)


def _define(function: Any, result: Any, arguments: Any, emit: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        value = emit(builder, *values)
        return context.get_dummy_value() if result is types.none else value

    infer_global(function)(type(function.__name__, (ConcreteTemplate,), {"cases": [result(*arguments)]}))
    lower_builtin(function, *arguments)(lower)


def _external(builder: Any, name: str, result: Any, *values: Any) -> Any:
    declared = ir.FunctionType(result, [each.type for each in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), values)


def register_primitives() -> None:
    infer_getattr(_StateAttributes)
    lower_getattr_generic(STATE)(_array_of)
    for name in _CELLS:
        _register_cells(name)
    _register_scalars()
    _register_lanes()


def _register_cells(name: str) -> None:
    cells, whole, item = _CELLS[name], types.int64, _CELLS[name].held_as.pointee

    def place(b: Any, start: Any, index: Any) -> Any:
        return b.gep(start, [index], inbounds=True)

    def read(b: Any, *at: Any) -> Any:
        return _widened(name, b, _within(name, b.load(place(b, *at))))

    def write(b: Any, start: Any, index: Any, value: Any) -> None:
        _within(name, b.store(b.trunc(value, item), place(b, start, index)))

    def prefetch(b: Any, start: Any, index: Any) -> None:
        address = b.bitcast(b.gep(start, [index]), _BYTE.as_pointer())
        _external(b, "llvm.prefetch.p0", ir.VoidType(), address, *map(_HALF_WORD, (1, 3, 1)))

    def add(b: Any, start: Any, index: Any, value: Any) -> Any:
        return _widened(name, b, b.atomic_rmw("add", place(b, start, index), b.trunc(value, item), "acq_rel"))

    def lift(b: Any, start: Any, index: Any, value: Any) -> Any:
        return _widened(name, b, b.atomic_rmw("max", place(b, start, index), b.trunc(value, item), "acq_rel"))

    def acquire(b: Any, *at: Any) -> Any:
        return _widened(name, b, b.load_atomic(place(b, *at), "acquire", item.width // 8))

    _define(operator.getitem, whole, (cells, whole), read)
    _define(operator.setitem, types.none, (cells, whole, whole), write)
    _define(primitives.prefetch, types.none, (cells, whole), prefetch)
    _define(primitives.add_shared, whole, (cells, whole, whole), add)
    _define(primitives.lift_shared, whole, (cells, whole, whole), lift)
    _define(primitives.read_shared, whole, (cells, whole), acquire)


def _register_scalars() -> None:
    whole, real = types.int64, types.float64
    _define(primitives.wrap64, whole, [whole], lambda _, value: value)
    _define(primitives.lowest_bit, whole, [whole], lambda b, mask: b.cttz(mask, ir.IntType(1)(1)))
    _define(primitives.divide_unsigned, whole, [whole, whole], lambda b, x, y: b.udiv(x, y))
    _define(primitives.divide_floats, real, [real, real], lambda b, x, y: b.fdiv(x, y))
    _define(primitives.power, real, [real, real], lambda b, x, y: _external(b, "pow", _DOUBLE, x, y))
    _define(primitives.give_way, types.none, [], lambda b: _external(b, "sched_yield", _HALF_WORD))
    _define(primitives.double_to_bits, whole, [real], lambda b, value: b.bitcast(value, _WORD))
    _define(
        primitives.single_from_bits,
        real,
        [whole],
        lambda b, bits: b.fpext(b.bitcast(b.trunc(bits, _HALF_WORD), _SINGLE), _DOUBLE),
    )
    _define(
        primitives.single_to_bits,
        whole,
        [real],
        lambda b, value: b.zext(b.bitcast(b.fptrunc(value, _SINGLE), _HALF_WORD), _WORD),
    )


def _each(item: Any, value: float) -> Any:
    return ir.Constant(_wide(item), [value] * lanes.COUNT)


def _load(b: Any, item: Any, start: Any, index: Any) -> Any:
    return _within("u16", b.load(b.bitcast(b.gep(start, [index]), _wide(item).as_pointer()), align=2))


def _store(b: Any, start: Any, index: Any, values: Any) -> None:
    _within("u16", b.store(values, b.bitcast(b.gep(start, [index]), values.type.as_pointer()), align=2))


def _spread(b: Any, value: Any) -> Any:
    first = b.insert_element(_each(_DOUBLE, 0.0), value, _HALF_WORD(0))
    return b.shuffle_vector(first, first, _each(_HALF_WORD, 0))


def _singles(b: Any, values: Any) -> Any:
    """With the one NaN that `numbers.encode` gives."""
    singles = b.fptrunc(values, _wide(_SINGLE))
    nan = b.bitcast(_each(_HALF_WORD, 0x7FC00000), _wide(_SINGLE))
    return b.select(b.fcmp_unordered("uno", singles, singles), nan, singles)


def _rounded_to_odd(b: Any, values: Any) -> Any:
    """As singles that keep a sign of what was dropped, so that rounding them again is as good as rounding once."""
    bits, dropped = b.bitcast(values, _wide(_WORD)), _each(_WORD, _DROPPED_BITS)
    sticky = b.add(b.and_(bits, dropped), dropped)
    return _singles(b, b.bitcast(b.and_(b.or_(bits, sticky), _each(_WORD, ~_DROPPED_BITS)), _wide(_DOUBLE)))


def _read_bfloats(b: Any, *at: Any) -> Any:
    bits = b.shl(b.zext(_load(b, _SHORT, *at), _wide(_HALF_WORD)), _each(_HALF_WORD, 16))
    return b.fpext(b.bitcast(bits, _wide(_SINGLE)), _wide(_DOUBLE))


def _write_bfloats(b: Any, start: Any, index: Any, values: Any) -> None:
    bits, sixteen = b.bitcast(_rounded_to_odd(b, values), _wide(_HALF_WORD)), _each(_HALF_WORD, 16)
    to_even = b.add(b.and_(b.lshr(bits, sixteen), _each(_HALF_WORD, 1)), _each(_HALF_WORD, 0x7FFF))
    _store(b, start, index, b.trunc(b.lshr(b.add(bits, to_even), sixteen), _wide(_SHORT)))


def _register_lanes() -> None:
    place = _CELLS["u16"], types.int64
    has_halves = binding.get_host_cpu_features().get(
        "f16c", binding.get_process_triple().startswith(("aarch", "arm64"))
    )
    _define(lanes.has_halves, types.boolean, [], lambda _: ir.IntType(1)(int(has_halves)))
    _define(lanes.spread, LANES, [types.float64], _spread)
    _define(lanes.add, LANES, [LANES, LANES], lambda b, x, y: b.fadd(x, y))
    _define(lanes.multiply, LANES, [LANES, LANES], lambda b, x, y: b.fmul(x, y))
    _define(lanes.read_singles, LANES, place, lambda b, *at: b.fpext(_load(b, _SINGLE, *at), _wide(_DOUBLE)))
    _define(lanes.read_halves, LANES, place, lambda b, *at: b.fpext(_load(b, _HALF, *at), _wide(_DOUBLE)))
    _define(lanes.read_bfloats, LANES, place, _read_bfloats)
    _define(lanes.write_singles, types.none, [*place, LANES], lambda b, to, at, x: _store(b, to, at, _singles(b, x)))
    _define(
        lanes.write_halves,
        types.none,
        [*place, LANES],
        lambda b, to, at, x: _store(b, to, at, b.fptrunc(_rounded_to_odd(b, x), _wide(_HALF))),
    )
    _define(lanes.write_bfloats, types.none, [*place, LANES], _write_bfloats)
