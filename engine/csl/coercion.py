"""The conversions that CSL makes without being asked."""

from __future__ import annotations

import math

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.bitfields import with_field
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.numbers import convert, from_float, to_float
from meshwright.engine.csl.problems import CslError, type_error, unsupported
from meshwright.engine.csl.storage import parts
from meshwright.engine.csl.values import NOTHING, Address, Memory, Operand, Runtime, Value, aggregate
from meshwright.engine.image.bytecode import Kind, Op
from meshwright.engine.targets.spec import COLORS

PLAIN_NUMBERS = (t.COMPTIME_INT, t.COMPTIME_FLOAT)


def evaluate_as(cx: Context, node: s.Node, type: t.Type | None) -> Operand:
    operand = cx.value(node, type)
    try:
        if cx.comptime and operand.__class__ is not Value:
            raise CslError("not-comptime", "this value is not known at compile time")
        return operand if type is None or operand.type is type else coerce(cx, operand, type)
    except CslError as problem:
        problem.span = problem.span or node.span
        raise


def coerce(cx: Context, operand: Operand, type: t.Type) -> Operand:
    source = operand.type
    if source is type:
        return operand
    converted: Operand | None = None
    if isinstance(type, t.IntType) and isinstance(source, t.IntType):
        converted = _integer(operand, source, type)
    elif isinstance(type, t.FloatType) and isinstance(source, t.FloatType):
        converted = _float(cx, operand, type)
    elif isinstance(type, t.PointerType) and _points_alike(source, type):
        if isinstance(source, t.PointerType) and _is_array_of_one(type.target, source.target):
            cx.too_new(f"using {source} as {type}", cx.statement)
        converted = operand._replace(type=type)
    elif isinstance(source, t.FunctionType) and isinstance(type, t.FunctionType):
        converted = operand if (source.parameters, source.result) == (type.parameters, type.result) else None
    elif type is t.ANY_STRUCT and isinstance(source, t.StructType):
        converted = known(operand, "a comptime_struct")
    elif isinstance(type, t.RecordType) and isinstance(source, t.StructType) and source.origin is None:
        if type.names is not None and getattr(type, "origin", True) and not cx.frame.module.library:
            cx.too_new("using an anonymous struct as a named one", cx.statement)
        converted = _fieldwise(cx, operand, type)
    elif isinstance(type, t.ArrayType) and not isinstance(operand, Memory) and _same_shape(source, type):
        cx.spend(type.count)
        converted = aggregate(type, tuple(coerce(cx, item, type.element) for item in parts(cx, operand)))
    if converted is None:
        raise type_error(f"expected {type}, found {source}{_advice(source, type)}")
    if isinstance(converted, Runtime) and isinstance(type, t.IntType | t.FloatType):
        warn_of_conversion(cx, source, type)
    return converted


def warn_of_conversion(cx: Context, source: t.Type, type: t.Type) -> None:
    if not cx.frame.module.library:
        widens = type is t.F32 or (isinstance(type, t.IntType) and isinstance(source, t.IntType) and type.holds(source))
        message = f"{source} is used as {type}; convert it with @as({type}, ...)"
        cx.breach("widening" if widens else "conversion", message, cx.statement)


def _advice(source: t.Type, type: t.Type) -> str:
    if source is t.COMPTIME_INT and isinstance(type, t.FloatType):
        return "; write a float with a point, as in 1.0"
    if all(isinstance(each, t.IntType | t.FloatType) for each in (source, type)):
        return f"; convert it with @as({type}, ...)"
    return "; they are declared in different places" if source.name == type.name else ""


def _integer(operand: Operand, source: t.IntType, type: t.IntType) -> Operand | None:
    if isinstance(operand, Value):
        if not isinstance(operand.data, int):
            return None
        if not type.lowest <= operand.data <= type.highest:
            shown = f"{operand.data:,}" if operand.data.bit_length() < 128 else "this number"
            raise CslError("overflow", f"{shown} does not fit in {type} ({type.lowest:,} to {type.highest:,})")
        return Value(type, operand.data)
    return operand._replace(type=type) if type.holds(source) else None


def _float(cx: Context, operand: Operand, type: t.FloatType) -> Operand | None:
    if isinstance(operand, Value):
        number = to_float(operand)
        result = from_float(type, number)
        if math.isfinite(number) and math.isinf(to_float(result)):
            raise CslError("overflow", f"{number:g} does not fit in {type}")
        exact = to_float(result) == number or math.isnan(number)
        return result if exact or operand.type is t.COMPTIME_FLOAT else None
    if isinstance(operand, Runtime) and type is t.F32:
        return Runtime(type, cx.out.compute(Op.CONVERT, operand.register, kind_of(operand.type), kind=Kind.F32))
    return None


def _points_alike(source: t.Type, type: t.PointerType) -> bool:
    if isinstance(source, t.FunctionType):
        return type.const and not type.many and source is type.target
    if not isinstance(source, t.PointerType) or (source.const and not type.const):
        return False
    if type.target is t.OPAQUE:
        return True
    if source.many == type.many:
        return source.target is type.target or (not type.many and _is_array_of_one(type.target, source.target))
    array = source.target
    return type.many and isinstance(array, t.ArrayType) and array.element is type.target


def _is_array_of_one(type: t.Type, element: t.Type) -> bool:
    return isinstance(type, t.ArrayType) and type.shape == (1,) and type.element is element


def _same_shape(source: t.Type, type: t.ArrayType) -> bool:
    if isinstance(source, t.StructType):
        return source.names is None and len(source.types) == type.count
    return isinstance(source, t.ArrayType) and source.shape == type.shape


def _fieldwise(cx: Context, operand: Operand, type: t.RecordType) -> Operand | None:
    source = operand.type
    assert isinstance(source, t.StructType)
    if type.names is not None and (source.names is not None or not source.types):
        return build_struct(cx, type, dict(zip(source.names or (), parts(cx, operand), strict=True)))
    if type.names != source.names or len(type.types) != len(source.types):
        return None
    return aggregate(type, tuple(coerce(cx, *pair) for pair in zip(parts(cx, operand), type.types, strict=True)))


def build_struct(cx: Context, type: t.RecordType, fields: dict[str, Operand]) -> Operand:
    if extra := [name for name in fields if name not in type.positions]:
        raise type_error(f"{type} has no field {extra[0]!r}")
    if type.is_union and len(fields) != 1:
        raise type_error(f"a union is given a value for one of its fields, not {len(fields)}")
    items: dict[int, Operand] = {}
    for name in fields if type.is_union else type.positions:
        item, position = fields.get(name, type.defaults.get(name)), type.positions[name]
        if not isinstance(item, Operand):
            raise type_error(f"the field {name!r} is given no value")
        items[position] = coerce(cx, item, type.types[position])
    if isinstance(type, t.PackedType):
        whole: Operand = Value(type, 0)
        for position, item in items.items():
            whole = with_field(cx, whole, type, position, item)
        return whole
    return aggregate(type, tuple(items.get(position, NOTHING) for position in range(len(type.types))))


def coerce_param(cx: Context, name: str, given: Value, type: t.Type | None, outermost: bool) -> Value:
    """A host script or a command line has only plain numbers and colors to give, so those convert more freely."""
    if type is None or given.type is type:
        return given
    try:
        if outermost and cx.params_from_host:
            given = _from_host(given, type)
        if isinstance(type, t.StructType) and isinstance(given.type, t.StructType) and not given.type.is_union:
            # A layout and its kernel may each declare the struct for themselves.
            given = Value(t.struct_of(given.type.names, given.type.types, None), given.data)
        return known(coerce(cx, given, type), "a param")
    except CslError as problem:
        problem.message = f"the param {name!r}: {problem.message}"
        raise


def _from_host(given: Value, type: t.Type) -> Value:
    if isinstance(given.type, t.StructType) and given.type.origin is None:
        items = tuple(
            _from_host(item, part) if (part := part_type(type, key)) else item
            for key, item in zip(given.type.names or range(len(given.data)), given.data, strict=True)
        )
        return Value(t.struct_of(given.type.names, tuple(item.type for item in items), None), items)
    if given.type not in (*PLAIN_NUMBERS, t.BOOL, t.COLOR):
        return given
    if isinstance(type, t.FloatType) and given.type is t.COMPTIME_INT:
        return convert(given, t.COMPTIME_FLOAT)
    if isinstance(type, t.IntType) and (given.type is not t.COMPTIME_FLOAT or given.data.is_integer()):
        return Value(t.COMPTIME_INT, int(given.data))
    if given.type is t.COMPTIME_INT:
        if type is t.BOOL and given.data in (0, 1):
            return Value(type, bool(given.data))
        if type is t.COLOR and 0 <= given.data < COLORS:
            return Value(type, given.data)
        if isinstance(type, t.EnumType) and given.data in type.members.values():
            return Value(type, given.data)
    return given


def part_type(type: t.Type | None, key: object) -> t.Type | None:
    """Of an array's element or a struct's field, if the type has such a part."""
    if isinstance(type, t.ArrayType):
        return type.element
    if isinstance(type, t.RecordType) and str(key) in type.positions:
        return type.types[type.positions[str(key)]]
    return None


def peer_type(left: t.Type, right: t.Type) -> t.Type | None:
    """The type that the branches of an `if`, a `switch` or a block agree on."""
    if left is right:
        return left
    for one, other in ((left, right), (right, left)):
        if isinstance(one, t.IntType) and isinstance(other, t.IntType):
            if one is t.COMPTIME_INT or other.holds(one):
                return other
        elif isinstance(other, t.PointerType):
            if _points_alike(one, other):
                return other
        elif one is t.COMPTIME_FLOAT and isinstance(other, t.FloatType):
            return other
    if isinstance(left, t.PointerType) and isinstance(right, t.PointerType):
        element = t.element_of(left.target)
        many = t.pointer_to(element, left.const or right.const, True)
        return many if _points_alike(left, many) and _points_alike(right, many) else None
    return None


def known(operand: Operand, what: str) -> Value:
    if not isinstance(operand, Value):
        raise CslError("not-comptime", f"{what} must be known at compile time")
    if isinstance(operand.data, Address) and isinstance(t.base_of(operand.type), t.IntType | t.IdType):
        raise CslError("not-comptime", f"{what} must be known at compile time, and an address is not")
    return operand


def kind_of(type: t.Type) -> Kind:
    if type.kind is None:
        raise type_error(f"a value of type {type} exists only at compile time")
    return type.kind


def require_runtime_type(cx: Context, type: t.Type, what: str) -> None:
    element = t.element_of(type)
    if element is t.CB16:
        raise unsupported("the cb16 format, which is unpublished,")
    if element in (t.F16, t.BF16) and element is not cx.sources.half:
        raise type_error(f"{what} cannot be {element}: this program's 16-bit float format is {cx.sources.half}")
    if type.comptime_only:
        example = {t.COMPTIME_INT: "i16", t.COMPTIME_FLOAT: "f32"}.get(element)
        advice = f"; give it a type such as {example}" if example else ""
        raise CslError("not-comptime", f"{what} has the type {type}, which exists only at compile time{advice}")
