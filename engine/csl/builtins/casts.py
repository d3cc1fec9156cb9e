"""Conversions, and the builtins that make values."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from meshwright.engine.csl import numbers
from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import Where, builtin, expect, integer, text
from meshwright.engine.csl.coercion import PLAIN_NUMBERS, coerce, evaluate_as, kind_of, known
from meshwright.engine.csl.context import Context, Phase
from meshwright.engine.csl.limits import ELEMENTS_PER_STEP, MAX_ELEMENTS
from meshwright.engine.csl.modules import Function
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import CslError, type_error, unsupported
from meshwright.engine.csl.storage import parts, pinned, require_run_time, word, wrapped
from meshwright.engine.csl.values import Address, Operand, Runtime, Value, aggregate, zero_of
from meshwright.engine.image.bytecode import Op


def _is_number(type: t.Type) -> bool:
    return isinstance(type, t.IntType | t.FloatType | t.EnumType) or type is t.BOOL


@builtin("as", "tn")
def _as(cx: Context, type: t.Type, node: s.Node) -> Operand:
    return convert(cx, cx.value(node, type), type)


def convert(cx: Context, operand: Operand, type: t.Type) -> Operand:
    source = operand.type
    if source is type:
        return operand
    if not (_is_number(source) and _is_number(type)):
        if isinstance(source, t.IdType) and isinstance(type, t.IntType):
            raise type_error(f"@as does not take a {source}; get its number with @get_int")
        return coerce(cx, operand, type)
    if isinstance(source, t.EnumType) and isinstance(type, t.EnumType):
        raise type_error("@as cannot turn one enum into another; go by way of an integer")
    operand = operand._replace(type=t.base_of(source))
    if type is t.BOOL:
        return binary(cx, "!=", operand, zero_of(operand.type))
    if isinstance(operand, Value) and isinstance(operand.data, int | float):
        result = numbers.convert(operand, t.base_of(type))
        if isinstance(type, t.EnumType) and result.data not in type.members.values():
            raise CslError("out-of-range", f"{type} has no member with the value {result.data}")
        return Value(type, result.data)
    if isinstance(operand.type, t.IntType) and isinstance(t.base_of(type), t.IntType):
        return _rewrapped(cx, operand, type)
    if isinstance(base := t.base_of(type), t.IntType) and base.is_odd:
        raise unsupported(f"converting a float straight to {type} (go by way of i32 or i64)")
    require_run_time(cx)
    return Runtime(type, cx.out.compute(Op.CONVERT, word(cx, operand), kind_of(operand.type), kind=kind_of(type)))


def _rewrapped(cx: Context, operand: Operand, type: t.Type) -> Operand:
    """The same bits, extended as `type` wants them in a register."""
    source, base = operand.type, t.base_of(type)
    widens = isinstance(source, t.IntType) and isinstance(base, t.IntType) and base.holds(source)
    if widens or (source.kind is type.kind and t.bits_of(type) == 8 * type.size):
        return operand._replace(type=type)
    require_run_time(cx)
    return wrapped(cx, type, cx.out.compute(Op.MOVE, word(cx, operand), kind=kind_of(type)))


@builtin("bitcast", "tv")
def _bitcast(cx: Context, type: t.Type, operand: Operand) -> Operand:
    if isinstance(operand, Value) and operand.type is t.COMPTIME_INT and type.kind is not None:
        operand = coerce(cx, operand, t.integer_of(operand.data < 0, t.bits_of(type)))
    if operand.type in PLAIN_NUMBERS:
        raise type_error(f"a {operand.type} has no fixed bits; give it a type with @as first")
    for each in (type, operand.type):
        if each.kind is None or each in t.DSDS:
            raise type_error(f"@bitcast works on numbers and pointers, not {each}")
    if isinstance(type, t.PointerType) and isinstance(operand.type, t.FloatType):
        cx.breach("bitcast-to-pointer", f"only an integer becomes a pointer, not {operand.type}; go by way of u16")
    if t.bits_of(type) != t.bits_of(operand.type) and t.packed_bits_of(type) != t.packed_bits_of(operand.type):
        sizes = f"{operand.type} has {t.bits_of(operand.type)} bits and {type} has {t.bits_of(type)}"
        raise type_error(f"@bitcast needs types of one width, but {sizes}")
    if isinstance(operand, Value) and isinstance(operand.data, int):
        base = t.base_of(type)
        bits = base.wrap(operand.data) if isinstance(base, t.IntType) else operand.data % (1 << 8 * type.size)
        return Value(type, bits)
    if isinstance(operand, Value) and not isinstance(type, t.PointerType):
        if cx.comptime and type is t.U16 and isinstance(operand.data, Address):  # The linker fills it in.
            return operand._replace(type=type)
        require_run_time(cx)
        operand = Runtime(t.U16, cx.out.compute(Op.MOVE, word(cx, operand)))
    return _rewrapped(cx, operand, type)


@builtin("ptrcast", "tv")
def _ptrcast(cx: Context, type: t.Type, operand: Operand) -> Operand:
    for each in (type, operand.type):
        if not isinstance(each, t.PointerType):
            raise type_error(f"@ptrcast works on pointers, not {each}")
    if cx.comptime and cx.phase is Phase.FUNCTION:
        cx.breach("comptime-ptrcast", "@ptrcast is no comptime expression; drop `comptime`")
    return operand._replace(type=type)


@builtin("get_int", "v")
def _get_int(cx: Context, operand: Operand) -> Operand:
    type = operand.type
    if type in t.REGISTERS:
        cx.too_new(f"@get_int of a {type}")
        return operand._replace(type=t.U16)
    if not isinstance(type, t.IdType | t.EnumType | t.IntType) or type is t.DIRECTION:
        raise type_error(f"a value of type {type} holds no integer")
    return operand._replace(type=t.U16 if isinstance(type, t.IdType) else t.base_of(type))


def array_type(type: t.Type) -> t.ArrayType:
    if not isinstance(type, t.ArrayType):
        raise type_error(f"expected an array type such as [8]f32, found {type}")
    return type


@builtin("zeros", "t")
def _zeros(cx: Context, type: t.Type) -> Operand:
    cx.spend_on(type)
    if not isinstance(element := array_type(type).element, t.IntType | t.FloatType):
        cx.breach("zeros-of-numbers", f"@zeros makes arrays of numbers, not of {element}; use @constants")
    return zero_of(type)


@builtin("constants", "tn")
def _constants(cx: Context, type: t.Type, node: s.Node) -> Operand:
    array = array_type(type)
    cx.spend_on(array)
    item = pinned(cx, evaluate_as(cx, node, array.element))
    items = (item,) * array.count
    return Value(array, items) if isinstance(item, Value) else aggregate(array, items)


@builtin("range", "tn?nn")
def _range(cx: Context, type: t.Type, *nodes: s.Node) -> Operand:
    if not isinstance(type, t.IntType):
        raise type_error(f"a range is of integers, not {type}")
    if len(nodes) == 2:
        raise type_error("write @range(type, stop) or @range(type, start, stop, step)")
    range_type = t.range_of(type)
    if len(nodes) == 1:
        stop = _bound(cx, evaluate_as(cx, nodes[0], type))
        return aggregate(range_type, (Value(type, 0), stop, Value(range_type.types[2], 1)))
    start, stop = (_bound(cx, evaluate_as(cx, node, type)) for node in nodes[:2])
    step = cx.value(nodes[2], type)
    step = coerce(cx, step, range_type.types[2] if step.type is t.COMPTIME_INT else type)  # It may be negative.
    if isinstance(step, Value) and step.data == 0:
        raise CslError("out-of-range", "a range's step cannot be 0", nodes[2].span)
    return aggregate(range_type, (start, stop, _bound(cx, convert(cx, step, range_type.types[2]))))


def _bound(cx: Context, operand: Operand) -> Operand:
    return known(operand, "a range's bound") if isinstance(operand, Value) else pinned(cx, operand)


def _range_part(position: int, cx: Context, operand: Operand) -> Operand:
    if not isinstance(operand.type, t.RangeType):
        raise type_error(f"expected a range, found {operand.type}")
    return convert(cx, parts(cx, operand)[position], operand.type.element)


builtin("range_start", "v")(partial(_range_part, 0))
builtin("range_stop", "v")(partial(_range_part, 1))
builtin("range_step", "v")(partial(_range_part, 2))


def _bytes(value: Value) -> bytes:
    return bytes(known(expect(value, "the argument", t.STRING), "a string").data)


@builtin("strcat", "?c*")
def _strcat(cx: Context, *strings: Value) -> Operand:
    pieces = [_bytes(each) for each in strings]
    length = sum(map(len, pieces))
    if length > MAX_ELEMENTS:
        raise CslError("overflow", f"a string may have at most {MAX_ELEMENTS:,} bytes")
    cx.spend(length // (ELEMENTS_PER_STEP * t.I64.size))
    return Value(t.STRING, b"".join(pieces))


@builtin("strlen", "c")
def _strlen(cx: Context, string: Value) -> Operand:
    return Value(t.COMPTIME_INT, len(_bytes(string)))


@builtin("get_array", "c")
def _get_array(cx: Context, string: Value) -> Operand:
    content = _bytes(string)
    cx.spend(len(content))
    return Value(t.array_of(t.U8, (len(content),)), tuple(Value(t.U8, byte) for byte in content))


@builtin("get_string_from_byte", "c")
def _get_string_from_byte(cx: Context, byte: Value) -> Operand:
    return Value(t.STRING, bytes([integer(byte, "a byte", 0, 255)]))


@builtin("random16", where=Where.RUN_TIME)
def _random16(cx: Context) -> Operand:
    return Runtime(t.U16, cx.out.compute(Op.RANDOM))


@builtin("comptime_assert", "n?c")
def _assert_at_comptime(cx: Context, node: s.Node, message: Value | None = None) -> None:
    if not cx.comptime:
        for each in _plain_calls(cx, node):
            remedy = "make the function inline, or write `comptime` before the call"
            cx.breach("call-not-comptime", f"the result of {each.name!r} is not comptime here; {remedy}", each.span)
    _comptime_assert(cx, cx.constant(node), message)


def _plain_calls(cx: Context, node: s.Node) -> Iterator[s.Name]:
    """Of the file's own functions that also exist at run time."""
    forcing = [each for each in s.walk(node) if isinstance(each, s.Comptime) or getattr(each, "name", "") == "type_of"]
    forced = set(s.walk(forcing))
    for call in s.walk(node):
        if isinstance(call, s.Call) and call not in forced and isinstance(call.callee, s.Name):
            function = cx.constant(call.callee).data
            is_plain = isinstance(function, Function) and not function.declaration.inline
            if is_plain and isinstance(function.type, t.FunctionType) and not function.type.result.comptime_only:
                yield call.callee


def _comptime_assert(cx: Context, condition: Value, message: Value | None = None) -> None:
    reason = f": {text(message, 'the message')}" if message else ""
    if not known(expect(condition, "the condition", t.BOOL), "the condition").data:
        raise CslError("comptime-assert", f"a compile-time assertion failed{reason}")


@builtin("assert", "v")
def _assert(cx: Context, condition: Operand) -> None:
    expect(condition, "the condition", t.BOOL)
    if cx.comptime:
        _comptime_assert(cx, known(condition, "the condition"))
    elif not (isinstance(condition, Value) and condition.data):
        cx.out.emit(Op.ASSERT, word(cx, condition), cx.tile.string("@assert failed"))
