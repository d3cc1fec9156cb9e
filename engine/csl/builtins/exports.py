"""What a kernel offers to the host."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import Where, builtin, number, text
from meshwright.engine.csl.context import Access, Context
from meshwright.engine.csl.emitter import Label
from meshwright.engine.csl.exits import Exit, branch
from meshwright.engine.csl.modules import Function
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import load, pinned, word
from meshwright.engine.csl.tile import Exported
from meshwright.engine.csl.values import Operand, Runtime, Slot, Value, zero_of
from meshwright.engine.diagnostics import Note
from meshwright.engine.image.bytecode import Op

_MOST_ARGUMENTS = 15
_TENSOR_POINTER = t.pointer_to(t.U16, False, True)


def check_exportable(type: t.Type) -> None:
    if isinstance(type, t.FunctionType):
        if type.is_task or len(type.parameters) > _MOST_ARGUMENTS:
            raise type_error(f"the host can launch a fn of up to {_MOST_ARGUMENTS} arguments, not {type}")
        for each in type.parameters:
            if not t.is_plain_scalar(each) or each.size > 4:
                raise type_error(f"the host passes scalars of up to 32 bits, not {each}")
    elif type.comptime_only or isinstance(type, t.RecordType | t.EnumType) or type in t.DSDS:
        raise type_error(f"a value of type {type} cannot be exported to the host")


def _symbol(cx: Context, node: s.Node) -> Slot | Value:
    place = cx.place(node, Access.ADDRESS)
    if isinstance(place, Slot) and isinstance(place.type, t.FunctionType):
        place = load(cx, place)
    if isinstance(place, Value) and isinstance(place.data, Function):
        return Value(place.data.type, place.data)
    if isinstance(place, Slot) and place.variable.is_global and not place.path:
        return place
    raise type_error("expected the name of a global variable or of a function", node.span)


@builtin("export_symbol", "n?c", Where.TOP_LEVEL)
def _export_symbol(cx: Context, node: s.Node, given: Value | None = None) -> None:
    span, symbol = cx.span, _symbol(cx, node)
    check_exportable(symbol.type)
    name = text(given, "the name") if given else getattr(node, "name", "")
    if name in cx.tile.exports:
        note = Note("first here", cx.tile.exports[name].span)
        raise CslError("redeclared", f"{name!r} is exported twice", None, note)
    cx.tile.exports[name] = Exported(symbol, span)
    if isinstance(symbol, Slot):
        cx.tile.kept[symbol.variable] = None


def _ids(cx: Context) -> dict[int, Slot | Value]:
    """A symbol's ID is its name's place among the layout's `@export_name` calls."""
    names = list(dict.fromkeys([*cx.export_names, *cx.tile.exports]))
    return {names.index(name): export.symbol for name, export in cx.tile.exports.items()}


@builtin("get_symbol_id", "n")
def _get_symbol_id(cx: Context, node: s.Node) -> Operand:
    wanted = _symbol(cx, node)
    for id, symbol in _ids(cx).items():
        if symbol == wanted:
            return Value(t.U16, id)
    raise CslError("unknown-export", "this symbol has not been given to @export_symbol")


def _select(cx: Context, id: Operand, type: t.Type, fits: Callable[[t.Type], bool]) -> Operand:
    choices = {key: each for key, each in _ids(cx).items() if isinstance(each, Slot) and fits(each.type)}
    if not choices and type is not _TENSOR_POINTER:
        raise CslError("unknown-export", f"no exported variable can give a value of type {type}")
    out, exit = cx.out, Exit(cx, wanted=type)
    id = Runtime(t.U16, out.compute(Op.MOVE, word(cx, pinned(cx, number(cx, id, "the ID", t.U16)))), False)
    for key, symbol in choices.items():
        out.emit(Op.JUMP_UNLESS, following := Label(), word(cx, binary(cx, "==", id, Value(t.U16, key))))
        branch(cx, partial(lambda slot: load(cx, slot)._replace(type=type), symbol), exit)
        out.place(following)
    out.emit(Op.ASSERT, 0, cx.tile.string(f"no exported variable of type {type} has this ID"))
    return exit.close(cx, zero_of(type))


@builtin("get_symbol_value", "tv", Where.RUN_TIME)
def _get_symbol_value(cx: Context, type: t.Type, id: Operand) -> Operand:
    return _select(cx, id, type, lambda each: each is type)


def _is_tensor_pointer(type: t.Type) -> bool:
    return isinstance(type, t.PointerType) and (type.many or isinstance(type.target, t.ArrayType))


@builtin("get_tensor_ptr", "v", Where.RUN_TIME)
def _get_tensor_ptr(cx: Context, id: Operand) -> Operand:
    return _select(cx, id, _TENSOR_POINTER, _is_tensor_pointer)


@builtin("has_exported_tensors", where=Where.RUN_TIME)
def _has_exported_tensors(cx: Context) -> Operand:
    return Value(t.BOOL, any(_is_tensor_pointer(each.symbol.type) for each in cx.tile.exports.values()))
