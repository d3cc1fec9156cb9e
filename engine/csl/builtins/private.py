"""Builtins that only our own libraries may call."""

from __future__ import annotations

import numpy as np

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import Where, builtin, expect, integer, now_or_in_setup, text
from meshwright.engine.csl.coercion import coerce, kind_of, known
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.numbers import from_float, to_float
from meshwright.engine.csl.packing import pack
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import scalar, word
from meshwright.engine.csl.values import Operand, Runtime, Value, struct
from meshwright.engine.image import descriptors
from meshwright.engine.image.bytecode import MathFunction, Op, PrintStyle
from meshwright.engine.targets.spec import COLORS

_WIDEST: dict[t.Type, t.Type] = {t.COMPTIME_INT: t.I64, t.COMPTIME_FLOAT: t.F32}


def _word(cx: Context, operand: Operand) -> Word:
    return word(cx, coerce(cx, operand, _WIDEST.get(operand.type, operand.type)))


@builtin("_read_register", "tv", Where.RUN_TIME)
def _read_register(cx: Context, type: t.Type, address: Operand) -> Operand:
    bits = cx.out.compute(Op.GET_CONFIG, _word(cx, address))
    return Runtime(type, cx.out.compute(Op.MOVE, bits, kind=kind_of(type)))


@builtin("_write_register", "vv", Where.PE)
def _write_register(cx: Context, address: Operand, value: Operand) -> None:
    now_or_in_setup(cx, lambda: cx.out.emit(Op.SET_CONFIG, _word(cx, address), _word(cx, value)))


@builtin("_change_register", "vvv", Where.PE)
def _change_register(cx: Context, address: Operand, mask: Operand, bits: Operand) -> None:
    def emit() -> None:
        out, at = cx.out, _word(cx, address)
        kept = out.compute(Op.AND, out.compute(Op.GET_CONFIG, at), out.compute(Op.XOR, _word(cx, mask), -1))
        out.emit(Op.SET_CONFIG, at, out.compute(Op.OR, kept, _word(cx, bits)))

    now_or_in_setup(cx, emit)


@builtin("_math", "cv?v")
def _math(cx: Context, name: Value, *operands: Operand) -> Operand:
    function = MathFunction[text(name, "the function").upper()]
    type = next((each.type for each in operands if each.type is not t.COMPTIME_FLOAT), t.COMPTIME_FLOAT)
    if not isinstance(type, t.FloatType):
        raise type_error(f"expected a float, found {type}")
    operands = tuple(coerce(cx, each, type) for each in operands)
    if cx.comptime or type is t.COMPTIME_FLOAT:
        ufunc = getattr(np, "power" if function is MathFunction.POW else function.name.lower())
        with np.errstate(all="ignore"):
            return from_float(type, float(ufunc(*(to_float(known(each, "the argument")) for each in operands))))
    first, second = word(cx, operands[0]), word(cx, operands[-1])
    return Runtime(type, cx.out.compute(Op.MATH, first, second, function.value, kind=kind_of(type)))


@builtin("_print", "c?vc", Where.RUN_TIME)
def _print(cx: Context, string: Value, value: Operand | None = None, style: Value | None = None) -> None:
    number = cx.tile.string(text(string, "the text"))
    if value is None:
        cx.out.emit(Op.PRINT, number, 0, PrintStyle.NO_VALUE.value)
        return
    manner = PrintStyle[text(style, "the style").upper()] if style else PrintStyle.DECIMAL
    kind = kind_of(_WIDEST.get(value.type, value.type))
    cx.out.emit(Op.PRINT, number, _word(cx, value), manner.value, kind=kind)


@builtin("_require", "vc")
def _require(cx: Context, condition: Operand, message: Value) -> None:
    reason = text(message, "the message")
    if isinstance(expect(condition, "the condition", t.BOOL), Value) and known(condition, "the condition").data:
        return
    if cx.comptime:
        raise CslError("comptime-assert", reason)
    cx.out.emit(Op.ASSERT, word(cx, condition), cx.tile.string(reason))


@builtin("_warn", "c")
def _warn(cx: Context, message: Value) -> None:
    cx.warn("library", text(message, "the message"))


@builtin("_breach", "cc")
def _breach(cx: Context, rule: Value, message: Value) -> None:
    cx.breach(text(rule, "the rule"), text(message, "the message"), cx.users_span())


@builtin("_use_memcpy", "cc", Where.TOP_LEVEL)
def _use_memcpy(cx: Context, is_first: Value, is_last: Value) -> None:
    chain = cx.frame.module.chain
    cx.tile.memcpy_edges = is_first.data, is_last.data
    cx.tile.memcpy = cx.tile.memcpy or (chain[0].span if chain else cx.span)


def _stream(cx: Context, color: Value, from_host: bool) -> None:
    number = integer(Value(t.I32, color.data) if color.type is t.COLOR else color, "a streaming color", 0, COLORS - 1)
    if cx.tile.streams.setdefault(number, from_host) != from_host:
        raise CslError("color-conflict", f"color {number} cannot stream both from and to the host")


@builtin("_stream_in", "c", Where.TOP_LEVEL)
def _stream_in(cx: Context, color: Value) -> None:
    _stream(cx, color, True)


@builtin("_stream_out", "c", Where.TOP_LEVEL)
def _stream_out(cx: Context, color: Value) -> None:
    _stream(cx, color, False)


@builtin("_origin")
def _origin(cx: Context) -> Operand:
    cx.reads_placement = True
    x, y = cx.placement.rect[:2] if cx.placement else (0, 0)
    return struct(x=Value(t.U16, x), y=Value(t.U16, y))


@builtin("_type_kind", "t")
def _type_kind(cx: Context, type: t.Type) -> Operand:
    families = {t.FloatType: "float", t.PointerType: "pointer", t.ArrayType: "array", t.EnumType: "enum"}
    name = families.get(type.__class__, "function" if isinstance(type, t.FunctionType) else type.name)
    if isinstance(type, t.IntType) and type.bits:
        name = "signed" if type.signed else "unsigned"
    return Value(t.STRING, (type.name if type is t.COMPTIME_FLOAT else name).encode())


@builtin("_type_name", "t")
def _type_name(cx: Context, type: t.Type) -> Operand:
    return Value(t.STRING, type.name.encode())


@builtin("_size_of", "t")
def _size_of(cx: Context, type: t.Type) -> Operand:
    if type.comptime_only:
        raise type_error(f"{type} has no size")
    return struct(bytes=Value(t.COMPTIME_INT, type.size), bits=Value(t.COMPTIME_INT, t.packed_bits_of(type)))


@builtin("_pointee", "t")
def _pointee(cx: Context, type: t.Type) -> Operand:
    """The type of the elements that a pointer leads to."""
    if not isinstance(type, t.PointerType):
        raise type_error(f"expected a pointer to an array, found {type}")
    return Value(t.TYPE, t.element_of(type.target))


@builtin("_as_message", "v")
def _as_message(cx: Context, dsd: Operand) -> Operand:
    return scalar(dsd.type, pack(cx, word(cx, dsd), flags=1 << descriptors.MESSAGE))
