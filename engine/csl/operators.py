"""Arithmetic, comparisons and assignment."""

from __future__ import annotations

from meshwright.engine.csl import numbers
from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import coerce, evaluate_as, kind_of, peer_type, warn_of_conversion
from meshwright.engine.csl.context import Access, Context, evaluates
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import load, require_run_time, store, word, wrapped
from meshwright.engine.csl.values import FALSE, NOTHING, TRUE, Address, Bundle, Operand, Runtime, Value
from meshwright.engine.image.bytecode import Kind, Op

_BYTES_COMPARED_IN_A_STEP = 1024
_EQUATABLE = t.IdType | t.EnumType | t.PointerType | t.PackedType
_IDENTITIES = {"+": 0, "-": 0, "|": 0, "^": 0, "*": 1, "/": 1}
_OPS = {
    "+": Op.ADD,
    "-": Op.SUBTRACT,
    "*": Op.MULTIPLY,
    "/": Op.DIVIDE,
    "%": Op.REMAINDER,
    "&": Op.AND,
    "|": Op.OR,
    "^": Op.XOR,
    "<<": Op.SHIFT_LEFT,
    ">>": Op.SHIFT_RIGHT,
    "==": Op.EQUAL,
    "!=": Op.NOT_EQUAL,
    "<": Op.LESS,
    "<=": Op.LESS_EQUAL,
    ">": Op.LESS,
    ">=": Op.LESS_EQUAL,
}


@evaluates(s.Binary)
def _binary(cx: Context, node: s.Binary, wanted: t.Type | None) -> Operand:
    left = cx.value(node.left, wanted)
    right = cx.value(node.right, wanted if left.type.comptime_only else left.type)
    return binary(cx, node.operator, left, right)


def binary(cx: Context, symbol: str, left: Operand, right: Operand) -> Operand:
    if symbol in ("<<", ">>"):
        return _shift(cx, symbol, left, right)
    if left.type is not right.type:
        left, right = _balanced(cx, symbol, left, right)
    type = left.type
    if symbol in numbers.COMPARISONS:
        return _compare(cx, symbol, left, right)
    is_integer = isinstance(type, t.IntType)
    if not is_integer and not (isinstance(type, t.FloatType) and symbol in numbers.FLOAT_OPERATORS):
        raise type_error(f"{symbol!r} does not apply to {type}")
    if isinstance(left, Value) and isinstance(right, Value):
        if not isinstance(type, t.IntType):
            return numbers.float_arithmetic(symbol, left, right)
        if left.data.__class__ is not Address and right.data.__class__ is not Address:
            return numbers.integer_value(type, numbers.INTEGER_OPERATORS[symbol](left.data, right.data))
    if is_integer and (simpler := _simplified(cx, symbol, left, right)):
        return simpler
    return _emit(cx, _OPS[symbol], type, left, right)


def _emit(cx: Context, op: Op, result: t.Type, left: Operand, right: Operand) -> Operand:
    require_run_time(cx)
    return wrapped(cx, result, cx.out.compute(op, word(cx, left), word(cx, right), kind=kind_of(left.type)))


def _balanced(cx: Context, symbol: str, left: Operand, right: Operand) -> tuple[Operand, Operand]:
    type = peer_type(left.type, right.type) or _adopted(right, left.type) or _adopted(left, right.type)
    if type is None:
        numeric = all(isinstance(each.type, t.IntType | t.FloatType) for each in (left, right))
        advice = "; convert one with @as" if numeric else ""
        raise type_error(f"{symbol!r} needs two operands of one type, not {left.type} and {right.type}{advice}")
    for each in (left, right):
        if isinstance(each, Value) and isinstance(type, t.IntType) and each.type not in (type, t.COMPTIME_INT):
            warn_of_conversion(cx, each.type, type)
    return coerce(cx, left, type), coerce(cx, right, type)


def _adopted(operand: Operand, type: t.Type) -> t.Type | None:
    """A comptime integer takes the type of the other operand, if it fits."""
    if not (isinstance(operand, Value) and isinstance(operand.type, t.IntType) and isinstance(type, t.IntType)):
        return None
    return type if isinstance(operand.data, int) and type.lowest <= operand.data <= type.highest else None


def _simplified(cx: Context, symbol: str, left: Operand, right: Operand) -> Operand | None:
    """What any compiler does with a constant operand, which matters to cycle counts."""
    if symbol in ("+", "*") and isinstance(left, Value):
        left, right = right, left
    if not isinstance(right, Value) or not isinstance(right.data, int) or not isinstance(left, Runtime):
        return None
    if right.data == _IDENTITIES.get(symbol):
        return left
    assert isinstance(left.type, t.IntType)
    if right.data > 0 and right.data & right.data - 1 == 0:
        bits = Value(t.U16, right.data.bit_length() - 1)
        if symbol == "*" or (symbol == "/" and not left.type.signed):
            return _emit(cx, Op.SHIFT_LEFT if symbol == "*" else Op.SHIFT_RIGHT, left.type, left, bits)
        if symbol == "%" and not left.type.signed:
            return _emit(cx, Op.AND, left.type, left, Value(left.type, right.data - 1))
    return None


def _shift(cx: Context, symbol: str, left: Operand, right: Operand) -> Operand:
    if not isinstance(left.type, t.IntType) or not isinstance(right.type, t.IntType):
        raise type_error(f"{symbol!r} needs integers, not {left.type} and {right.type}")
    if right.type.signed and right.type.bits and not cx.frame.module.library:
        message = f"the count of a shift is unsigned, not {right.type}; convert it with @as(u{right.type.bits}, ...)"
        cx.breach("signed-shift", message, cx.statement)
    if isinstance(right, Value) and isinstance(right.data, int):
        if isinstance(left, Value) and isinstance(left.data, int):
            return numbers.shift(symbol, left, right.data)
        if right.data < 0:
            raise CslError("overflow", f"cannot shift by {right.data}")
        right = Value(t.U16, min(right.data, 64))
    elif left.type is t.COMPTIME_INT:
        left = coerce(cx, left, right.type)
    return _emit(cx, _OPS[symbol], left.type, left, right)


def _compare(cx: Context, symbol: str, left: Operand, right: Operand) -> Operand:
    type = left.type
    if not isinstance(type, t.IntType | t.FloatType):
        equatable = type in (t.BOOL, t.STRING, t.TYPE, *t.REGISTERS) or isinstance(type, _EQUATABLE)
        if type in (t.TYPE, *t.REGISTERS) and not cx.frame.module.library:
            cx.too_new(f"comparing values of type {type} with {symbol}", cx.statement)
        if not equatable or symbol not in ("==", "!="):
            raise type_error(f"{symbol!r} does not apply to {type}")
    if isinstance(left, Value) and isinstance(right, Value):
        if isinstance(type, t.FloatType):
            return TRUE if numbers.COMPARISONS[symbol](numbers.to_float(left), numbers.to_float(right)) else FALSE
        if type is t.STRING:
            cx.spend(len(left.data) // _BYTES_COMPARED_IN_A_STEP)
        if cx.comptime or Address not in (left.data.__class__, right.data.__class__):
            if symbol not in ("==", "!=") and Address in (left.data.__class__, right.data.__class__):
                raise CslError("not-comptime", "an address is not known at compile time")
            return TRUE if numbers.COMPARISONS[symbol](left.data, right.data) else FALSE
    if symbol in (">", ">="):
        left, right = right, left
    return _emit(cx, _OPS[symbol], t.BOOL, left, right)


@evaluates(s.Unary)
def _unary(cx: Context, node: s.Unary, wanted: t.Type | None) -> Operand:
    operand = cx.value(node.operand, wanted)
    type, symbol = operand.type, node.operator
    if symbol == "!" and type is t.BOOL:
        if isinstance(operand, Value):
            return FALSE if operand.data else TRUE
        require_run_time(cx)
        return Runtime(type, cx.out.compute(Op.XOR, word(cx, operand), 1, kind=Kind.U8))
    if symbol == "-" and isinstance(type, t.IntType):
        return binary(cx, "-", Value(type, 0), operand)
    if symbol == "~" and isinstance(type, t.IntType) and type.bits:
        return binary(cx, "^", operand, Value(type, type.wrap(-1)))
    if symbol == "-" and isinstance(type, t.FloatType):
        sign = 1 << max(8 * type.size - 1, 0)
        if isinstance(operand, Value):
            return Value(type, -operand.data if type is t.COMPTIME_FLOAT else operand.data ^ sign)
        require_run_time(cx)
        return Runtime(type, cx.out.compute(Op.XOR, word(cx, operand), sign))
    raise type_error(f"{symbol!r} does not apply to {type}")


@evaluates(s.Assign)
def _assign(cx: Context, node: s.Assign, wanted: t.Type | None) -> Operand:
    if isinstance(node.target, s.Name) and node.target.name == "_" and not node.operator:
        cx.value(node.value)
        return NOTHING
    place = cx.place(node.target, Access.WRITE)
    if isinstance(place, Value | Bundle) or not place.mutable:
        what = f"{node.target.name!r}, which" if isinstance(node.target, s.Name) else "something that"
        raise CslError("constant", f"cannot assign to {what} is constant", node.target.span)
    if node.operator:
        right = cx.value(node.value, place.type)
        result = coerce(cx, binary(cx, node.operator, load(cx, place), right), place.type)
    else:
        result = evaluate_as(cx, node.value, place.type)
    store(cx, place, result)
    return NOTHING
