"""`while` and `for`: run at compile time, unrolled, or lowered to jumps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import kind_of, known
from meshwright.engine.csl.context import Access, Context, evaluates
from meshwright.engine.csl.emitter import Label
from meshwright.engine.csl.exits import Exit, Jump, branch, until
from meshwright.engine.csl.expressions import element
from meshwright.engine.csl.library_rules import check_inlined
from meshwright.engine.csl.limits import TURN_STEPS
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.scopes import constant_place, declare, forget
from meshwright.engine.csl.statements import check_label, condition
from meshwright.engine.csl.storage import in_memory, load, parts, pinned, word
from meshwright.engine.csl.values import NOTHING, Memory, Operand, Runtime, Slot, Value
from meshwright.engine.image.bytecode import Kind, Op, Register

_Turn = tuple[Operand, Operand]
"""An element and its index."""
_TURNS_BEFORE_A_LOOK = 1000


def _turn(cx: Context, node: s.While | s.For, turn: _Turn | None = None) -> Operand:
    """The body, once."""
    frame = cx.frame
    count, outer_end = len(frame.declared), frame.scope_end
    outer_start, frame.scope_start = frame.scope_start, count
    frame.scope_end = end = None if cx.comptime else Label()
    try:
        if turn and isinstance(node, s.For):
            declare(cx, node.element, node.span, constant_place(cx, node.element, node.span, turn[0]))
            if node.index:
                declare(cx, node.index, node.span, constant_place(cx, node.index, node.span, turn[1]))
        cx.mark_line(node.body.span)
        return until(cx, Exit(cx, "continue", node.label, t.VOID), partial(cx.value, node.body, t.VOID))
    finally:
        frame.scope_start, frame.scope_end = outer_start, outer_end
        forget(cx, count)
        if end:
            cx.out.place(end)
            cx.mark_line(node.span)


@evaluates(s.While)
def _while(cx: Context, node: s.While, wanted: t.Type | None) -> Operand:
    check_label(cx, node.label)
    exit = Exit(cx, "break", node.label, t.VOID)
    if node.unrolled:
        cx.breach("inline-while", "there is no `inline while`; use `inline for` over a @range", node.span)
    if cx.comptime or node.unrolled:
        return until(cx, exit, partial(_unrolled_while, cx, node))
    return until(cx, exit, partial(_lowered_while, cx, node, exit))


def _unrolled_while(cx: Context, node: s.While) -> Operand:
    turns = 0
    while known(condition(cx, node.condition), "the condition of an inline loop").data:
        cx.spend(TURN_STEPS)
        _turn(cx, node)
        if node.step:
            cx.value(node.step, t.VOID)
        if (turns := turns + 1) == _TURNS_BEFORE_A_LOOK and _is_endless(cx, node):
            raise CslError("comptime-limit", "this loop is endless: nothing in it changes its condition", node.span)
    return NOTHING


def _is_endless(cx: Context, loop: s.While) -> bool:
    """True only where that is certain. The limit on steps finds the rest, but takes seconds."""
    tested = list(s.walk(loop.condition))
    if not all(isinstance(each, s.Name | s.Literal | s.Unary | s.Binary | s.Logical) for each in tested):
        return False
    names = {each.name for each in tested if isinstance(each, s.Name)}
    for place in map(cx.frame.names.get, names):
        if isinstance(place, Slot) and place.variable.span in cx.frame.module.source.addressed:
            return False
    for each in s.walk(loop):
        if isinstance(each, s.Leave):
            return False
        if isinstance(each, s.Assign) and isinstance(each.target, s.Name) and each.target.name in names:
            return False
    return all(name in cx.frame.names or not _is_global_variable(cx, name) for name in names)


def _is_global_variable(cx: Context, name: str) -> bool:
    declaration = cx.frame.module.source.declarations.get(name)
    return isinstance(declaration, s.VariableDeclaration) and declaration.keyword == "var"


def _lowered_while(cx: Context, node: s.While, exit: Exit) -> Operand:
    out, top = cx.out, cx.out.top
    start, done = out.place(Label()), Label()
    test = condition(cx, node.condition)
    if isinstance(test, Value) and not test.data:
        return NOTHING
    if not isinstance(test, Value):
        out.emit(Op.JUMP_UNLESS, done, word(cx, test))
    out.top = top

    def body() -> Operand:
        _turn(cx, node)
        if node.step:
            cx.value(node.step, t.VOID)
        out.emit(Op.JUMP, start)
        return NOTHING

    branch(cx, body)
    out.top = top
    if isinstance(test, Value):
        raise Jump
    out.place(done)
    return NOTHING


@evaluates(s.For)
def _for(cx: Context, node: s.For, wanted: t.Type | None) -> Operand:
    check_label(cx, node.label)
    exit, place = Exit(cx, "break", node.label, t.VOID), cx.place(node.sequence)
    sequence = load(cx, place)
    type = sequence.type
    is_tuple = isinstance(type, t.StructType) and type.names is None and not isinstance(type, t.RangeType)
    if not isinstance(type, t.ArrayType | t.RangeType) and not is_tuple:
        advice = "; dereference it, as in p.*" if isinstance(type, t.PointerType) else ""
        raise type_error(f"a for loop takes an array or a @range, not {type}{advice}", node.sequence.span)
    if cx.comptime or node.unrolled or type.comptime_only or is_tuple:
        return until(cx, exit, partial(_unrolled_for, cx, node, _turns(cx, sequence)))
    if isinstance(type, t.RangeType):
        return until(cx, exit, partial(_lowered_for, cx, node, type.element, parts(cx, sequence), None))
    assert isinstance(type, t.ArrayType)
    bounds = [Value(t.U16, number) for number in (0, type.count, 1)]
    return until(cx, exit, partial(_lowered_for, cx, node, t.U16, bounds, in_memory(cx, place)))


def _turns(cx: Context, sequence: Operand) -> Iterator[_Turn]:
    items: Iterable[Operand]
    if isinstance(sequence.type, t.RangeType):
        start, stop, step = (each.data for each in known(sequence, "the range of this loop").data)
        items = map(partial(Value, sequence.type.element), range(start, stop, step))
    else:
        items = parts(cx, known(sequence, "the array of this loop") if cx.comptime else sequence)
    return ((item, Value(t.U16 if index <= t.U16.highest else t.U32, index)) for index, item in enumerate(items))


def _unrolled_for(cx: Context, node: s.For, turns: Iterator[_Turn]) -> Operand:
    for count, turn in enumerate(turns, 1):
        cx.spend(TURN_STEPS)
        if node.unrolled and not cx.comptime:
            check_inlined(cx, count, "this inline loop", node.span)
        _turn(cx, node, turn)
    return NOTHING


def _lowered_for(cx: Context, node: s.For, type: t.IntType, bounds: Iterable[Operand], array: Memory | None) -> Operand:
    """The counter is 64 bits wide, so a last step past the type's range does not wrap around."""
    out = cx.out
    start, stop, step = (pinned(cx, each) for each in bounds)
    counter = out.compute(Op.MOVE, word(cx, start))
    index = counter if array or not node.index else out.compute(Op.MOVE, 0)
    again, test, top = Label(), Label(), out.top
    bounds_known = isinstance(start, Value) and isinstance(stop, Value) and isinstance(step, Value)
    if not (bounds_known and range(*(known(each, "").data for each in (start, stop, step)))):
        out.emit(Op.JUMP, test)
    out.place(again)

    def body() -> Operand:
        item = load(cx, element(cx, array, counter, Access.ADDRESS)) if array else Runtime(type, counter)
        item = item._replace(temporary=False) if isinstance(item, Runtime) else item
        _turn(cx, node, (item, Runtime(t.U16, index, temporary=False)))
        if index != counter:
            out.emit(Op.ADD, index, 1, result=index, kind=Kind.U16)
        out.emit(Op.ADD, counter, word(cx, step), result=counter)
        return NOTHING

    branch(cx, body)
    out.top = top
    out.place(test)
    out.emit(Op.JUMP_IF, again, _goes_on(cx, type, counter, stop, step))
    return NOTHING


def _goes_on(cx: Context, type: t.IntType, counter: Register, stop: Operand, step: Operand) -> Register:
    out, limit = cx.out, word(cx, stop)
    kind = kind_of(type) if type.bits == 64 else Kind.I64
    if isinstance(step, Value):
        return out.compute(Op.LESS, *((counter, limit) if step.data > 0 else (limit, counter)), kind=kind)
    rising = out.compute(
        Op.AND, out.compute(Op.LESS, 0, word(cx, step)), out.compute(Op.LESS, counter, limit, kind=kind)
    )
    falling = out.compute(Op.LESS, word(cx, step), 0)
    falling = out.compute(Op.AND, falling, out.compute(Op.LESS, limit, counter, kind=kind))
    return out.compute(Op.OR, rising, falling)
