"""Names, literals, and the parts of aggregates."""

from __future__ import annotations

import math

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.bitfields import bit_field
from meshwright.engine.csl.coercion import build_struct, evaluate_as, known
from meshwright.engine.csl.context import Access, Context, evaluates, locates
from meshwright.engine.csl.library import library_name
from meshwright.engine.csl.modules import Module, global_named, lookup
from meshwright.engine.csl.problems import CslError, type_error, unsupported
from meshwright.engine.csl.storage import (
    actual_type,
    in_memory,
    load,
    part,
    pinned,
    pointee,
    pointer,
    require_run_time,
    word,
)
from meshwright.engine.csl.values import Address, Bundle, Memory, Operand, Place, Slot, Value, aggregate, displaced
from meshwright.engine.diagnostics import Span, plural, suggest
from meshwright.engine.image.bytecode import Op, Register

_LITERAL_TYPES: dict[type, t.Type] = {int: t.COMPTIME_INT, float: t.COMPTIME_FLOAT, bytes: t.STRING}


@evaluates(s.Literal)
def _literal(cx: Context, node: s.Literal, wanted: t.Type | None) -> Operand:
    return Value(_LITERAL_TYPES[node.value.__class__], node.value)


@evaluates(s.Name)
def _name(cx: Context, node: s.Name, wanted: t.Type | None) -> Operand:
    if node.name == "comptime_struct":
        cx.breach("comptime-struct", "comptime_struct is gone; leave the type out, or name a struct type", node.span)
    found = load(cx, lookup(cx, node.name))
    if found.type is t.TYPE and _is_new_type(node.name, found):
        cx.too_new(f"the type {node.name}", node.span)
    return found


def _is_new_type(name: str, found: Operand) -> bool:
    type = found.data if isinstance(found, Value) else None
    is_new = type in (t.OPAQUE, t.STRIDE_REGISTER, t.CIRCULAR_BUFFER) or (isinstance(type, t.IntType) and type.is_odd)
    return is_new and str(type) == name


@locates(s.Name)
def _named_place(cx: Context, node: s.Name, access: Access) -> Place:
    return lookup(cx, node.name)


@evaluates(s.Member, s.Index, s.Dereference)
def _read(cx: Context, node: s.Node, wanted: t.Type | None) -> Operand:
    return load(cx, cx.place(node))


@evaluates(s.AddressOf)
def _address_of(cx: Context, node: s.AddressOf, wanted: t.Type | None) -> Operand:
    place = cx.place(node.operand, Access.ADDRESS)
    if isinstance(place, Slot) and isinstance(place.type, t.FunctionType):
        place = load(cx, place)
    return pointer(cx, place)


@evaluates(s.Unsupported)
def _unsupported(cx: Context, node: s.Unsupported, wanted: t.Type | None) -> Operand:
    raise unsupported(node.feature)


@locates(s.Dereference)
def _dereference(cx: Context, node: s.Dereference, access: Access) -> Place:
    operand = cx.value(node.pointer)
    if not isinstance(operand.type, t.PointerType) or operand.type.many:
        advice = "; index it, as in p[0]" if isinstance(operand.type, t.PointerType) else ""
        raise type_error(f"cannot dereference {operand.type}{advice}")
    _check_not_configuration(cx, operand, node.span)
    return pointee(cx, operand)


def _check_not_configuration(cx: Context, pointer: Operand, span: Span) -> None:
    if isinstance(pointer, Value) and isinstance(pointer.data, int) and pointer.data >= cx.sources.target.memory_bytes:
        cx.breach("config-pointer", "this points past memory, at a register; use @get_config or @set_config", span)


@locates(s.Member)
def _member(cx: Context, node: s.Member, access: Access) -> Place:
    return member(cx, cx.place(node.owner, access), node.name)


def member(cx: Context, owner: Place, name: str) -> Place:
    type = actual_type(owner)
    if isinstance(type, t.RecordType):
        position = _position(type, name)
        if isinstance(type, t.PackedType):
            return bit_field(cx, owner, type, position)
        if type.is_union and isinstance(type, t.StructType) and type.is_extern and not cx.comptime:
            owner = in_memory(cx, owner)
        elif type.is_union:
            _check_held(cx, owner, position, name)
        return part(owner, position)
    content = known(load(cx, owner), "a module or type").data if type in (t.MODULE, t.TYPE) else None
    if isinstance(content, Module):
        if name not in content.source.declarations:
            path, hint = content.source.path, suggest(name, content.source.declarations)
            what = f"our <{library_name(path)}> library" if content.library else Span(path).brief
            raise CslError("no-such-member", f"{what} has no {name!r}{hint}")
        return global_named(cx, content, name)
    if isinstance(content, t.EnumType):
        if name not in content.members:
            raise CslError("no-such-member", f"{content} has no member {name!r}{suggest(name, content.members)}")
        return Value(content, content.members[name])
    advice = f"; dereference it first, as in p.*.{name}" if isinstance(type, t.PointerType) else ""
    raise CslError("no-such-member", f"{content or type} has no member {name!r}{advice}")


def _position(type: t.RecordType, name: str, span: Span | None = None) -> int:
    if name not in type.positions:
        raise CslError("no-such-member", f"{type} has no field {name!r}{suggest(name, type.positions)}", span)
    return type.positions[name]


def _check_held(cx: Context, union: Place, position: int, name: str) -> None:
    """In the PE's memory any field can be read, as whatever bytes are there."""
    if isinstance(union, Slot) and not (union.variable.is_global and union.variable.mutable):
        union = load(cx, union)
    if isinstance(union, Value | Bundle) and part(union, position).type is t.VOID:
        raise type_error(f"this union holds another of its fields, not {name!r}")


@locates(s.Index)
def _index(cx: Context, node: s.Index, access: Access) -> Place:
    owner = cx.place(node.owner, access)
    type = actual_type(owner)
    if isinstance(type, t.PointerType) and type.many:
        owner = load(cx, owner)
    elif not isinstance(type, t.ArrayType) and not (isinstance(type, t.StructType) and type.names is None):
        advice = "; dereference it first, as in p.*[i]" if isinstance(type, t.PointerType) else ""
        raise type_error(f"cannot index {type}{advice}")
    shape = type.shape if isinstance(type, t.ArrayType) else (len(getattr(type, "types", ())),)
    if len(node.indexes) != len(shape):
        raise type_error(f"{type} has {plural(len(shape), 'dimension')}, not {len(node.indexes)}")
    indexes = [_integer(cx, each) for each in node.indexes]
    if isinstance(type, t.PointerType):
        first = load(cx, owner)
        _check_not_configuration(cx, first, node.span)
        return _pointed_element(cx, first, type.target, indexes[0], access)
    for each, index, length in zip(node.indexes, indexes, shape, strict=True):
        one_past = access is Access.ADDRESS and isinstance(type, t.ArrayType) and isinstance(owner, Slot | Memory)
        if isinstance(index, Value) and not 0 <= index.data < length + one_past:
            raise CslError("out-of-bounds", f"the index {index.data} is outside {type}", each.span)
    return element(cx, owner, _flat_index(cx, indexes, shape), access, s.dotted_name(node.owner))


def _integer(cx: Context, node: s.Node) -> Operand:
    index = cx.value(node, t.I32)
    if not isinstance(index.type, t.IntType) or (isinstance(index, Value) and not isinstance(index.data, int)):
        raise type_error(f"an index is an integer, not {index.type}", node.span)
    return index


def _flat_index(cx: Context, indexes: list[Operand], shape: tuple[int, ...]) -> int | Register:
    constant, total = 0, None
    for dimension, index in enumerate(indexes):
        stride = math.prod(shape[dimension + 1 :])
        if isinstance(index, Value):
            constant += index.data * stride
            continue
        require_run_time(cx)
        term = word(cx, index)
        assert isinstance(term, Register)
        term = term if stride == 1 else cx.out.compute(Op.MULTIPLY, term, stride)
        total = term if total is None else cx.out.compute(Op.ADD, total, term)
    if total is None:
        return constant
    return cx.out.compute(Op.ADD, total, constant) if constant else total


def element(cx: Context, owner: Place, index: int | Register, access: Access, name: str = "") -> Place:
    """By its flat index. `name` is the array's, for the message of a bad index."""
    if isinstance(index, int):
        return part(owner, index)
    if not isinstance(owner.type, t.ArrayType):
        raise CslError("not-comptime", "a tuple's index must be known at compile time")
    memory = in_memory(cx, owner)
    if access is not Access.ADDRESS:
        cx.out.emit(Op.BOUND, index, owner.type.count, int(access is Access.WRITE), cx.tile.string(name))
    return _indexed(cx, memory._replace(type=owner.type.element), index)


def _indexed(cx: Context, first: Memory, index: Register) -> Memory:
    if isinstance(first.base, int):
        first = first._replace(base=0, offset=displaced(first.offset, first.base))
    return first._replace(base=cx.out.compute(Op.OFFSET, first.base, index, first.type.size))


def _pointed_element(cx: Context, owner: Operand, type: t.Type, index: Operand, access: Access) -> Place:
    if isinstance(index, Value):
        if isinstance(owner, Value) and isinstance(owner.data, Address) and access is not Access.ADDRESS:
            variable, offset = owner.data.variable, owner.data.offset + index.data * type.size
            if not 0 <= offset < variable.value.type.size:
                raise CslError("out-of-bounds", f"the index {index.data} is outside {variable.name or 'the array'}")
        return pointee(cx, owner, index.data * type.size)
    require_run_time(cx)
    register = word(cx, index)
    assert isinstance(register, Register)
    return _indexed(cx, in_memory(cx, pointee(cx, owner)), register)


@evaluates(s.Initializer)
def _initializer(cx: Context, node: s.Initializer, wanted: t.Type | None) -> Operand:
    type = cx.type(node.type) if node.type else None
    if type is None:
        if isinstance(wanted, t.RecordType) and wanted.names and node.names and not cx.comptime:
            hints = map(dict(zip(wanted.names, wanted.types, strict=True)).get, node.names)
            items = tuple(_item(cx, cx.value(each, hint)) for each, hint in zip(node.items, hints, strict=True))
        else:
            items = tuple([_item(cx, cx.value(each)) for each in node.items])
        return aggregate(t.struct_of(node.names, tuple([item.type for item in items]), None), items)
    if isinstance(type, t.ArrayType) and node.names is None:
        if len(node.items) != type.count:
            raise type_error(f"{type} takes {plural(type.count, 'element')}, not {len(node.items)}")
        return aggregate(type, tuple(_item(cx, evaluate_as(cx, each, type.element)) for each in node.items))
    if not isinstance(type, t.RecordType) or (node.items and node.names is None):
        raise type_error(f"a value of type {type} cannot be written this way")
    fields = {}
    for name, each in zip(node.names or (), node.items, strict=True):
        fields[name] = _item(cx, evaluate_as(cx, each, type.types[_position(type, name, each.span)]))
    return build_struct(cx, type, fields)


def _item(cx: Context, operand: Operand) -> Operand:
    return operand if operand.__class__ is Value else pinned(cx, operand)
