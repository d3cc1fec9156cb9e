"""Tensor accesses, such as `|i|{4} -> a[2 * i + 1]`: each gives the base, offset, strides and extents of a DSD."""

from __future__ import annotations

import math

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.casts import convert
from meshwright.engine.csl.builtins.registry import number
from meshwright.engine.csl.context import Access, Context, evaluates
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import type_error
from meshwright.engine.csl.storage import in_memory, load, pinned, pointer
from meshwright.engine.csl.values import Operand, Slot, Value, struct, tuple_of
from meshwright.engine.diagnostics import plural

_NOT_COMPTIME = "the {} of a tensor access is not known at compile time; give the DSD .base_address with"
DIMENSIONS = 4

_Affine = dict[str, Operand]
"""The coefficient of each induction variable, and under "" the constant term. All are i32."""


def i32(number: int) -> Value:
    return Value(t.I32, number)


@evaluates(s.TensorAccess)
def _tensor_access(cx: Context, node: s.TensorAccess, wanted: t.Type | None) -> Operand:
    variables, indexes = node.variables, node.element.indexes
    if len(set(variables)) != len(node.extents) or not 1 <= len(variables) == len(node.extents) <= DIMENSIONS:
        raise type_error("a tensor access has one to four variables, and a length for each")
    base = pinned(cx, base_address(cx, node.element.owner))
    assert isinstance(base.type, t.PointerType)
    shape = base.type.target.shape if isinstance(base.type.target, t.ArrayType) else (1,)
    if len(shape) != len(indexes):
        raise type_error(f"this array has {plural(len(shape), 'dimension')}, not {len(indexes)}", node.element.span)
    flat: _Affine = dict.fromkeys(["", *variables], i32(0))
    for dimension, index in enumerate(indexes):
        terms = _times(cx, _affine(cx, index, variables), i32(math.prod(shape[dimension + 1 :])))
        flat = _combined(cx, "+", flat, terms)
    extents = [pinned(cx, convert(cx, number(cx, cx.value(each), "a length", t.U16), t.U16)) for each in node.extents]
    if not all(isinstance(each, Value) for each in extents):
        cx.breach("access-not-comptime", f"{_NOT_COMPTIME.format('length')} .extent", node.span)
    if not all(isinstance(each, Value) for each in flat.values()):
        cx.breach("access-not-comptime", f"{_NOT_COMPTIME.format('index')} .offset and .stride", node.span)
    strides = []
    reach: Operand = i32(0)  # how far the inner dimensions have gone when an outer one steps
    for variable, extent in zip(reversed(variables), reversed(extents), strict=True):
        strides.append(_narrowed(cx, binary(cx, "-", flat[variable], reach), "a stride"))
        last = binary(cx, "-", convert(cx, extent, t.I32), i32(1))
        reach = pinned(cx, binary(cx, "+", reach, binary(cx, "*", flat[variable], last)))
    offset = _narrowed(cx, flat[""], "the offset")
    return struct(base_address=base, offset=offset, stride=tuple_of(*strides), extent=tuple_of(*extents))


def _narrowed(cx: Context, operand: Operand, what: str) -> Operand:
    return pinned(cx, convert(cx, number(cx, operand, what, t.I16, exact=False), t.I16))


def _affine(cx: Context, node: s.Node, variables: list[str]) -> _Affine:
    if isinstance(node, s.Name) and node.name in variables:
        return {node.name: i32(1)}
    if not _mentions(node, variables):
        return {"": pinned(cx, convert(cx, number(cx, cx.value(node), "an index", t.I32, exact=False), t.I32))}
    if isinstance(node, s.BuiltinCall) and node.name == "as" and len(node.arguments) == 2:
        return _affine(cx, node.arguments[1], variables)
    if isinstance(node, s.Unary) and node.operator == "-":
        return _times(cx, _affine(cx, node.operand, variables), i32(-1))
    if isinstance(node, s.Binary) and node.operator == "<<" and not _mentions(node.right, variables):
        return _times(cx, _affine(cx, node.left, variables), binary(cx, "<<", i32(1), cx.value(node.right)))
    if isinstance(node, s.Binary) and node.operator in "+-*":
        left, right = _affine(cx, node.left, variables), _affine(cx, node.right, variables)
        if node.operator != "*":
            return _combined(cx, node.operator, left, right)
        for terms, factor in ((left, right), (right, left)):
            if list(factor) == [""]:
                return _times(cx, terms, factor[""])
    raise type_error("an index in a tensor access must be affine, such as 2 * i + 1", node.span)


def _mentions(node: s.Node, variables: list[str]) -> bool:
    return any(isinstance(each, s.Name) and each.name in variables for each in s.walk(node))


def _combined(cx: Context, symbol: str, left: _Affine, right: _Affine) -> _Affine:
    return left | {name: pinned(cx, binary(cx, symbol, left.get(name, i32(0)), term)) for name, term in right.items()}


def _times(cx: Context, terms: _Affine, factor: Operand) -> _Affine:
    return {name: pinned(cx, binary(cx, "*", term, factor)) for name, term in terms.items()}


def base_address(cx: Context, node: s.Node) -> Operand:
    """A pointer, from a pointer or the name of an array."""
    place = cx.place(node, Access.ADDRESS)
    if isinstance(place.type, t.ArrayType):
        return pointer(cx, place if isinstance(place, Slot) else in_memory(cx, place))
    if not isinstance(place.type, t.PointerType):
        raise type_error(f"expected an array or a pointer, found {place.type}", node.span)
    return load(cx, place)
