"""Blocks, local variables and branches."""

from __future__ import annotations

from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import coerce, evaluate_as, known, require_runtime_type
from meshwright.engine.csl.context import Context, evaluates
from meshwright.engine.csl.emitter import Label
from meshwright.engine.csl.exits import Exit, Jump, branch, until
from meshwright.engine.csl.lineage import note_assignment
from meshwright.engine.csl.modules import stated_alignment
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.scopes import constant_place, declare, forget
from meshwright.engine.csl.storage import move, pinned, word, write
from meshwright.engine.csl.values import NOTHING, Bundle, Lineage, Operand, Runtime, Slot, Value, Variable, zero_of
from meshwright.engine.image.bytecode import Op, Register


@evaluates(s.VariableDeclaration)
def _declaration(cx: Context, node: s.VariableDeclaration, wanted: t.Type | None) -> Operand:
    outer, top, frame_top = cx.comptime, cx.out.top, cx.out.frame_top
    cx.comptime = outer or node.comptime
    try:
        declared = cx.type(node.type) if node.type else None
        if node.value is None and (declared is None or node.keyword == "const"):
            raise type_error(f"{node.name!r} needs {'a value' if declared else 'a type or a value'}")
        value = evaluate_as(cx, node.value, declared) if node.value else zero_of(declared or t.VOID)
        if node.keyword == "var":
            cx.spend_on(value.type)
        if cx.comptime and node.keyword == "var":
            variable = Variable(node.name, known(value, "a comptime variable"), True, node.span)
            variable.branch_depth = cx.branch_depth
            declare(cx, node.name, node.span, Slot(declared or _inferred(node, value), variable, (), True))
        elif node.keyword == "const" and isinstance(value, Value | Bundle):
            declare(cx, node.name, node.span, constant_place(cx, node.name, node.span, value))
        else:
            _declare_at_run_time(cx, node, value, top, frame_top)
    except CslError:
        if node.name not in cx.frame.names:
            declare(cx, node.name, node.span, None)
        raise
    finally:
        cx.comptime = outer
    return NOTHING


def _inferred(node: s.VariableDeclaration, value: Operand) -> t.Type:
    """A value does not remember being a `comptime_struct`, so any anonymous struct but a literal is taken for one."""
    is_anonymous = type(value.type) is t.StructType and value.type.origin is None
    return t.ANY_STRUCT if is_anonymous and not isinstance(node.value, s.Initializer) else value.type


def _declare_at_run_time(cx: Context, node: s.VariableDeclaration, value: Operand, top: int, frame_top: int) -> None:
    out, type, mutable = cx.out, value.type, node.keyword == "var"
    require_runtime_type(cx, type, f"the variable {node.name!r}")
    if type.kind is not None and node.span not in cx.frame.module.source.addressed:
        move(cx, Register(top), value)
        out.top, out.frame_top = top, frame_top
        local = Runtime(type, out.register(), False, mutable, Lineage([], []) if type in t.DSDS else None)
        if node.value:
            note_assignment(local, value)
        declare(cx, node.name, node.span, local)
        return
    offset = out.frame_space(type, max(stated_alignment(cx, node), 2))
    if node.value:
        write(cx, out.frame_memory(type, offset), value)
    elif not cx.frame.module.library:
        out.emit(Op.FORGET, offset, type.size)
    out.top = top
    declare(cx, node.name, node.span, out.frame_memory(type, offset)._replace(mutable=mutable), offset)


@evaluates(s.Block)
def _block(cx: Context, node: s.Block, wanted: t.Type | None) -> Operand:
    if node.label is None:
        return _statements(cx, node)
    check_label(cx, node.label)
    return until(cx, Exit(cx, "block", node.label, wanted), partial(_statements, cx, node))


def check_label(cx: Context, label: str | None) -> None:
    if label and any(exit.label == label for exit in cx.frame.exits):
        raise CslError("redeclared", f"the label {label!r} is already in use here")


def _statements(cx: Context, node: s.Block) -> Operand:
    frame = cx.frame
    if cx.observer:
        cx.observer.entered(node)
    outer_start, frame.scope_start = frame.scope_start, len(frame.declared)
    try:
        if cx.comptime:
            for statement in node.statements:
                cx.statement = statement.span
                try:
                    cx.value(statement, t.VOID)
                except CslError as problem:
                    if not (cx.observer and cx.observer.is_guessing and node in frame.module.source.comptime_blocks):
                        raise
                    cx.report(problem)
        else:
            _run_time_statements(cx, node)
    finally:
        forget(cx, frame.scope_start)
        frame.scope_start = outer_start
    return NOTHING


def _run_time_statements(cx: Context, node: s.Block) -> None:
    frame, out = cx.frame, cx.out
    start, locals_before = (out.top, out.frame_top), len(out.locals)
    outer_end, frame.scope_end = frame.scope_end, Label()
    try:
        for statement in node.statements:
            _run_time_statement(cx, statement)
        out.top, out.frame_top = start
    finally:
        if len(out.locals) > locals_before:
            out.place(frame.scope_end)
        frame.scope_end = outer_end


def _run_time_statement(cx: Context, statement: s.Node) -> None:
    out = cx.out
    start = out.top, out.frame_top
    cx.mark_line(statement.span)
    cx.statement = statement.span
    try:
        cx.value(statement, t.VOID)
    except CslError as problem:
        if cx.call_depth:
            raise
        cx.report(problem)
    if not isinstance(statement, s.VariableDeclaration):
        out.top, out.frame_top = start


@evaluates(s.Comptime)
def _comptime(cx: Context, node: s.Comptime, wanted: t.Type | None) -> Operand:
    return cx.constant(node.body, wanted)


@evaluates(s.Leave)
def _leave(cx: Context, node: s.Leave, wanted: t.Type | None) -> Operand:
    for exit in reversed(cx.frame.exits):
        keyword = "break" if exit.keyword == "block" and node.label else exit.keyword
        if keyword == node.keyword and node.label in (None, exit.label):
            break
    else:
        where = "a function" if node.keyword == "return" else "a loop"
        if node.label:
            where = f"anything labeled {node.label!r}"
        raise CslError("misplaced", f"this {node.keyword} is not inside {where}")
    if node.value and exit.keyword in ("break", "continue"):
        raise type_error("a loop has no value")
    if node.value is None:
        if exit.type not in (None, t.VOID):
            raise type_error(f"this function returns {exit.type}")
        raise Jump(exit)
    raise Jump(exit, evaluate_as(cx, node.value, exit.type) if exit.type else cx.value(node.value, exit.wanted))


def condition(cx: Context, node: s.Node) -> Operand:
    return evaluate_as(cx, node, t.BOOL)


@evaluates(s.If)
def _if(cx: Context, node: s.If, wanted: t.Type | None) -> Operand:
    top = cx.out.top
    if wanted is t.VOID:
        cx.mark_line(node.span)
    test = condition(cx, node.condition)
    if isinstance(test, Value):
        taken = node.then if test.data else node.otherwise
        return _arm(cx, taken, wanted) if taken else NOTHING
    otherwise = Label()
    cx.out.emit(Op.JUMP_UNLESS, otherwise, word(cx, test))
    cx.out.top = top
    exit = Exit(cx, wanted=wanted)
    branch(cx, partial(_arm, cx, node.then, wanted), exit)
    cx.out.place(otherwise)
    last = branch(cx, partial(_arm, cx, node.otherwise, wanted)) if node.otherwise else NOTHING
    return _merged(cx, exit, last)


def _arm(cx: Context, node: s.Node, wanted: t.Type | None) -> Operand:
    if wanted is t.VOID:
        cx.mark_line(node.span)
    return cx.value(node, wanted)


def _merged(cx: Context, exit: Exit, last: Operand | None) -> Operand:
    result = exit.close(cx, last)
    return NOTHING if exit.wanted is t.VOID else result


@evaluates(s.Logical)
def _logical(cx: Context, node: s.Logical, wanted: t.Type | None) -> Operand:
    out, top = cx.out, cx.out.top
    left = condition(cx, node.left)
    if isinstance(left, Value):
        return condition(cx, node.right) if bool(left.data) == node.is_and else left
    result, end = Register(top), Label()
    move(cx, result, left)
    out.reserve(top + 1)
    out.emit(Op.JUMP_UNLESS if node.is_and else Op.JUMP_IF, end, result)
    if (right := branch(cx, partial(condition, cx, node.right))) is not None:
        move(cx, result, right)
    out.place(end)
    out.top = top + 1
    return Runtime(t.BOOL, result)


@evaluates(s.Switch)
def _switch(cx: Context, node: s.Switch, wanted: t.Type | None) -> Operand:
    exit = Exit(cx, wanted=wanted)
    subject = evaluate_as(cx, node.subject, None)
    chosen = _cases(cx, node, subject.type)
    if isinstance(subject, Value):
        return _arm(cx, (chosen.get(known(subject, "the subject of a switch").data) or chosen[None]).body, wanted)
    subject, labels = pinned(cx, subject), {id(case): Label() for case in node.cases}
    default = chosen.get(None, node.cases[-1])
    for number, case in chosen.items():
        if case is not default:
            top = cx.out.top
            cx.out.emit(Op.JUMP_IF, labels[id(case)], word(cx, binary(cx, "==", subject, Value(subject.type, number))))
            cx.out.top = top
    for case in [default, *(each for each in node.cases if each is not default)]:
        cx.out.place(labels[id(case)])
        branch(cx, partial(_arm, cx, case.body, wanted), exit)
    return _merged(cx, exit, None)


def _cases(cx: Context, node: s.Switch, type: t.Type) -> dict[int | None, s.Case]:
    """By value, and None for `else`."""
    if not isinstance(type, t.IntType | t.EnumType | t.IdType) and type is not t.BOOL:
        raise type_error(f"a switch takes an integer or an enum, not {type}", node.subject.span)
    if type in (t.COMPTIME_INT, t.BOOL) or isinstance(type, t.IdType):
        remedy = "use `if`" if type is t.BOOL else "make it an integer such as u16"
        cx.breach("switch-subject", f"a switch does not take a {type}; {remedy}", node.subject.span)
    chosen: dict[int | None, s.Case] = {}
    for case in node.cases:
        for each in [*case.values] if case.values else [None]:
            number = known(coerce(cx, cx.constant(each), type), "a case").data if each else None
            if number in chosen:
                raise CslError("redeclared", "this case appears twice", (each or case.body).span)
            chosen[number] = case
    count = len(type.members) if isinstance(type, t.EnumType) else 1 << (t.packed_bits_of(type) or 64)
    if None not in chosen and len(chosen) < max(count, 1):
        missing = [name for name, number in getattr(type, "members", {}).items() if number not in chosen]
        raise type_error(f"this switch needs an 'else'{f', or a case for {missing[0]!r}' if missing else ''}")
    return chosen
