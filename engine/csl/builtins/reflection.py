"""Builtins about types, structs, modules and the compilation itself."""

from __future__ import annotations

import json
import re
from pathlib import Path

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.casts import array_type
from meshwright.engine.csl.builtins.registry import builtin, fields_of, text
from meshwright.engine.csl.coercion import coerce, known
from meshwright.engine.csl.context import Access, Context, Phase, locates
from meshwright.engine.csl.emitter import Emitter
from meshwright.engine.csl.exits import Jump
from meshwright.engine.csl.expressions import member
from meshwright.engine.csl.library import is_library, library_name
from meshwright.engine.csl.modules import Module, open_module
from meshwright.engine.csl.numbers import convert, integer_value
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.showing import show
from meshwright.engine.csl.storage import actual_type, load
from meshwright.engine.csl.values import Operand, Place, Value, struct, tuple_of

_NEW_LIBRARIES = ("data_utils", "string", "types")


@builtin("type_of", "n")
def _type_of(cx: Context, node: s.Node) -> Operand:
    return Value(t.TYPE, type_of(cx, node))


def type_of(cx: Context, node: s.Node) -> t.Type:
    """Lowers the expression as run-time code, and throws the code away."""
    if isinstance(node, s.Name):
        return actual_type(cx.place(node))
    outer, tile = (cx.comptime, cx.out), cx.tile
    uses, activations, count = dict(tile.fabric_uses), dict(tile.activations), len(tile.instances)
    cx.comptime, cx.out = False, Emitter()
    try:
        return actual_type(cx.place(node))
    except Jump:
        raise type_error("this expression has no value") from None
    finally:
        cx.comptime, cx.out = outer
        tile.fabric_uses, tile.activations = uses, activations
        for instance in tile.instances[count:]:
            instance.only_typed = True


@builtin("is_same_type", "tt")
def _is_same_type(cx: Context, one: t.Type, other: t.Type) -> Operand:
    cx.breach("is-same-type", "@is_same_type is on its way out; compare the types with ==")
    return Value(t.BOOL, one is other)


@builtin("is_comptime")
def _is_comptime(cx: Context) -> Operand:
    return Value(t.BOOL, cx.comptime)


@builtin("is_arch", "c")
def _is_arch(cx: Context, name: Value) -> Operand:
    arch = text(name, "the architecture")
    if arch not in ("wse", "wse1", "wse2", "wse3"):
        raise CslError("out-of-range", f'the architectures are "wse2" and "wse3", not "{arch}"')
    return Value(t.BOOL, arch == cx.spec.arch)


@builtin("fp16")
def _fp16(cx: Context) -> Operand:
    return Value(t.TYPE, cx.sources.half)


@builtin("dimensions", "t")
def _dimensions(cx: Context, type: t.Type) -> Operand:
    shape = array_type(type).shape
    return Value(t.array_of(t.U32, (len(shape),)), tuple(Value(t.U32, length) for length in shape))


@builtin("element_count", "t")
def _element_count(cx: Context, type: t.Type) -> Operand:
    return Value(t.U32, array_type(type).count)


@builtin("element_type", "t")
def _element_type(cx: Context, type: t.Type) -> Operand:
    return Value(t.TYPE, array_type(type).element)


@builtin("rank", "t")
def _rank(cx: Context, type: t.Type) -> Operand:
    return Value(t.U16, len(array_type(type).shape))


@builtin("field", "nc")
def _field(cx: Context, owner: s.Node, name: Value) -> Operand:
    return load(cx, member(cx, cx.place(owner), text(name, "a field's name")))


@locates(s.BuiltinCall)
def _field_place(cx: Context, node: s.BuiltinCall, access: Access) -> Place:
    if node.name != "field" or len(node.arguments) != 2:
        return cx.value(node)
    return member(cx, cx.place(node.arguments[0], access), text(cx.constant(node.arguments[1]), "a field's name"))


@builtin("has_field", "nc")
def _has_field(cx: Context, owner: s.Node, name: Value) -> Operand:
    type, field = type_of(cx, owner), text(name, "a field's name")
    content = cx.constant(owner).data if type in (t.MODULE, t.TYPE) else type
    if isinstance(content, Module):
        return Value(t.BOOL, field in content.source.declarations)
    if not isinstance(content, t.RecordType):
        raise type_error(f"expected a struct, found {type}")
    return Value(t.BOOL, field in content.positions)


@builtin("concat_structs", "cc")
def _concat_structs(cx: Context, first: Value, second: Value) -> Operand:
    cx.breach("concat-structs", "@concat_structs is gone; write one struct of all the fields, or nest the two")
    if all(isinstance(each.type, t.StructType) and each.type.names is None for each in (first, second)):
        cx.spend(len(first.data) + len(second.data))
        return tuple_of(*first.data, *second.data)
    one, other = (fields_of(cx, each, "each argument", None) for each in (first, second))
    if shared := [name for name in one if name in other]:
        raise CslError("redeclared", f"both structs have a field {shared[0]!r}")
    return struct(**one, **other)


@builtin("comptime_print", "?c*")
def _comptime_print(cx: Context, *values: Value) -> None:
    cx.effects += 1
    cx.spend(sum(each.type.elements for each in values))
    line = " ".join(map(show, values))
    cx.spend(len(line))
    if not cx.observer:
        print(line)


@builtin("import_module", "c?c")
def _import_module(cx: Context, name: Value, params: Value | None = None) -> Operand:
    cx.effects += 1
    importer = cx.frame.module
    fields = fields_of(cx, params, "a module's params", None)
    written = text(name, "a module's name")
    path = cx.sources.find(written, (*importer.files, *cx.outer_files))
    if is_library(path) and library_name(path) in _NEW_LIBRARIES:
        cx.too_new(f"the library {written}")
    if cx.phase is Phase.FUNCTION:
        cx.breach("local-import", "a module cannot be imported in a function; give it to a global const")
    if not written.startswith("<") and not cx.sources.is_beside(written, importer.source.path):
        cx.breach("import-not-beside", f"there is no {written!r} beside this file; write the path from here")
    module = open_module(cx, path, {key: known(item, key) for key, item in fields.items()}, importer)
    if cx.phase is Phase.FUNCTION and module.source.comptime_blocks:
        raise CslError("misplaced", "a module with a comptime block must be imported by a global, not in a function")
    return Value(t.MODULE, module)


@builtin("import_comptime_value", "tc")
def _import_comptime_value(cx: Context, type: t.Type, name: Value) -> Operand:
    path = cx.sources.find(text(name, "a file's name"), cx.frame.module.files)
    content = cx.sources.read(path)
    cx.spend(len(content))
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as problem:
        raise CslError("missing-file", f"cannot read {Path(path).name} as JSON: {problem}") from None
    return _from_json(cx, type, document)


def _from_json(cx: Context, type: t.Type, item: object) -> Operand:
    if isinstance(type, t.ArrayType) and isinstance(item, list) and len(item) == type.count:
        return Value(type, tuple(_from_json(cx, type.element, each) for each in item))
    if type is t.ANY_STRUCT and isinstance(item, dict):
        return struct(**{key.partition(":")[0]: _from_json(cx, _labeled_type(key), each) for key, each in item.items()})
    if isinstance(item, bool):
        return coerce(cx, Value(t.BOOL, item), type)
    if isinstance(item, str):
        return coerce(cx, Value(t.STRING, item.encode(errors="replace")), type)
    if isinstance(item, int) and type is t.COLOR:
        return coerce(cx, Value(t.COMPTIME_INT, item), t.U16)._replace(type=type)
    if isinstance(item, int):
        number = integer_value(t.COMPTIME_INT, item)
        return coerce(cx, convert(number, t.COMPTIME_FLOAT) if isinstance(type, t.FloatType) else number, type)
    if isinstance(item, float) and isinstance(type, t.FloatType):
        return coerce(cx, Value(t.COMPTIME_FLOAT, item), type)
    raise type_error(f"the JSON {json.dumps(item)[:40]} is not a value of type {type}")


def _labeled_type(key: str) -> t.Type:
    match = re.fullmatch(r"\w+:\s*(?:\[(\d{1,8})\])?\s*(\w+)", key)
    if not match or match[2] not in t.NAMED:
        raise type_error(f'a key in the JSON gives a name and a type, as in "sizes:[8]i16", not "{key}"')
    return t.array_of(t.NAMED[match[2]], (int(match[1]),)) if match[1] else t.NAMED[match[2]]
