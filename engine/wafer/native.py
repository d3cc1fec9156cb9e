"""Compiles the step loop with numba. Importing this takes a while, so `stepper` does it only when it pays."""

from __future__ import annotations

import importlib
import inspect
import math
import operator
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, overload, register_jitable, register_model

from meshwright.engine.wafer import loop
from meshwright.engine.wafer.loop import primitives
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.step import run

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINED_LINES = 14
_ALSO_INLINED = {
    *("admission", "bid", "deliver", "enter", "forward", "offer", "step_router"),
    *("arithmetic", "begin", "measure", "memory_cycles"),
}
"""Long, but run for every hop or instruction, where passing the state costs more than their work."""
_NOT_INLINED = {
    *("check_read", "mark", "first_unwritten", "guard", "last_touching"),
    *("note_wavelet", "place_of", "observe_element", "observe_instruction", "observe_start"),
    *("any_bit", "hop_delay", "slow_thread", "task_delay"),
}
"""Short, but seldom run, and they would swell the functions that always are."""
_WORD = ir.IntType(64)


class _Cells(types.Type):  # type: ignore[misc]
    """A bare pointer whose items all read as int64, so that each function is compiled for one signature."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"cells({item})")


@register_model(_Cells)
class _CellsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, cells: _Cells) -> None:
        super().__init__(manager, cells, ir.IntType(cells.item.bitwidth).as_pointer())


@infer_global(operator.getitem)
class _Read(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        return signature(types.int64, arguments[0], types.int64) if isinstance(arguments[0], _Cells) else None


@infer_global(operator.setitem)
class _Write(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        cells = arguments[0]
        return signature(types.none, cells, types.int64, types.int64) if isinstance(cells, _Cells) else None


def _read(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = builder.load(builder.gep(values[0], [values[1]], inbounds=True))
    return context.cast(builder, item, call.args[0].item, types.int64)


def _write(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = context.cast(builder, values[2], types.int64, call.args[0].item)
    builder.store(item, builder.gep(values[0], [values[1]], inbounds=True))
    return context.get_dummy_value()


def _cells_of(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return _Cells(array.dtype)(array), emit


def _prefetch(builder: Any, cells: Any, index: Any) -> Any:
    byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    declared = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(builder.gep(cells, [index]), byte), number(1), number(3), number(1)])
    return byte(None)


def _instructions(function: Callable[..., Any], call: Any, emit: Callable[..., Any]) -> None:
    """Gives a primitive its machine code."""
    typed = type(function.__name__, (AbstractTemplate,), {"generic": lambda *_: call})
    infer_global(function)(typed)
    lower_builtin(function, *call.args)(lambda _, builder, __, values: emit(builder, *values))


def _register() -> None:
    lower_builtin(operator.getitem, _Cells, types.int64)(_read)
    lower_builtin(operator.setitem, _Cells, types.int64, types.int64)(_write)
    whole, real, single, half_word = types.int64, types.float64, ir.FloatType(), ir.IntType(32)
    _instructions(primitives.prefetch, types.none(_Cells(types.int32), whole), _prefetch)
    _instructions(primitives.wrap64, whole(whole), lambda _, value: value)
    _instructions(primitives.lowest_bit, whole(whole), lambda b, mask: b.cttz(mask, ir.IntType(1)(1)))
    _instructions(primitives.divide_unsigned, whole(whole, whole), lambda b, x, y: b.udiv(x, y))
    _instructions(primitives.divide_floats, real(real, real), lambda b, x, y: b.fdiv(x, y))
    _instructions(primitives.double_to_bits, whole(real), lambda b, value: b.bitcast(value, _WORD))
    _instructions(
        primitives.single_from_bits,
        real(whole),
        lambda b, bits: b.fpext(b.bitcast(b.trunc(bits, half_word), single), ir.DoubleType()),
    )
    _instructions(
        primitives.single_to_bits,
        whole(real),
        lambda b, value: b.zext(b.bitcast(b.fptrunc(value, single), half_word), _WORD),
    )
    overload(primitives.power, jit_options=_OPTIONS, strict=False)(lambda x, y: lambda x, y: math.pow(x, y))
    for found in pkgutil.iter_modules(loop.__path__, f"{loop.__name__}."):
        module = importlib.import_module(found.name)
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == found.name and module is not primitives:
                lines = {line for *_, line in function.__code__.co_lines()}
                inline = len(lines) <= _INLINED_LINES or function.__name__ in _ALSO_INLINED
                inline &= function.__name__ not in _NOT_INLINED
                register_jitable(**_OPTIONS, forceinline=inline)(function)


_register()
_cells = intrinsic(_cells_of)


def _enter(w: Any, u8: Any, u16: Any, u32: Any, q: Any, code: Any, io: Any, dirty: Any, probe: Any, watch: Any) -> None:
    arena = _cells(w), _cells(u8), _cells(u16), _cells(u32), _cells(q)
    run(State(*arena, _cells(code), _cells(io), _cells(dirty), _cells(probe), _cells(watch)))


def compile_loop(cache: Path) -> Callable[..., None]:
    """Returns `run`, taking the arrays of a `State`. It is loaded from the cache if it is there."""
    items = ["int32", "uint8", "uint16", "uint32", "int64", "int64", "uint32", "uint8", "int64", "uint8"]
    arrays = [getattr(types, item)[::1] for item in items]
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache)
    try:
        compiled: Callable[..., None] = numba.njit(types.none(*arrays), cache=True, nogil=True, **_OPTIONS)(_enter)
    finally:
        numba.config.CACHE_DIR = users_cache
    return compiled
