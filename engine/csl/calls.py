"""Calls: run at compile time, expanded inline, or lowered, along with the bodies that they reach."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import coerce, evaluate_as, kind_of, known, require_runtime_type
from meshwright.engine.csl.context import Context, Frame, Phase, evaluates
from meshwright.engine.csl.emitter import Label, Word
from meshwright.engine.csl.exits import Exit, Jump, until
from meshwright.engine.csl.instances import specialize
from meshwright.engine.csl.library_rules import check_library_call
from meshwright.engine.csl.limits import CALL_STEPS, MAX_CALL_DEPTH
from meshwright.engine.csl.modules import Function
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.scopes import constant_place, declare
from meshwright.engine.csl.storage import address, in_memory, move, pinned, require_run_time, scalar, word, write
from meshwright.engine.csl.tile import Instance
from meshwright.engine.csl.values import NOTHING, Bundle, Memory, Operand, Runtime, Value
from meshwright.engine.diagnostics import Note, Span, plural
from meshwright.engine.image.bytecode import CALL_LINKS, Kind, Op, Register

_REMEMBERED_CALLS = 20_000

Argument = s.Node | Operand


@evaluates(s.Call)
def _call(cx: Context, node: s.Call, wanted: t.Type | None) -> Operand:
    return call(cx, cx.value(node.callee), node.arguments, node.span)


def call(cx: Context, callee: Operand, arguments: Sequence[Argument], span: Span | None) -> Operand:
    if isinstance(callee, Value) and isinstance(callee.data, Function):
        return _call_function(cx, callee.data, arguments, span)
    type = callee.type.target if isinstance(callee.type, t.PointerType) else callee.type
    if not isinstance(type, t.FunctionType):
        raise type_error(f"a value of type {callee.type} cannot be called")
    require_run_time(cx)
    _check_count("this function", len(type.parameters), len(arguments))
    operands = [_argument(cx, *pair) for pair in zip(arguments, type.parameters, strict=True)]
    target = callee.base if isinstance(callee, Memory) else word(cx, callee)  # A Memory is `pointer.*`.
    cx.out.emit(Op.ASSERT, target, cx.tile.string("a call through a function pointer that was never set"))
    return emit_call(cx, cx.out.compute(Op.SUBTRACT, target, 1), operands, type.result)


def _check_count(name: str, wanted: int, given: int) -> None:
    if wanted != given:
        raise type_error(f"{name} takes {plural(wanted, 'argument')}, not {given}")


def _argument(cx: Context, argument: Argument, type: t.Type | None) -> Operand:
    if isinstance(argument, s.Node):
        return evaluate_as(cx, argument, type)
    return coerce(cx, argument, type) if type else argument


def _call_function(cx: Context, function: Function, arguments: Sequence[Argument], span: Span | None) -> Operand:
    declaration, type = function.declaration, function.type
    parameters = declaration.signature.parameters
    if declaration.signature.is_task:
        cx.breach("task-called", "a task cannot be called; @activate it, or make it a fn", span)
    _check_count(repr(function.name), len(parameters), len(arguments))
    if isinstance(type, t.FunctionType):
        operands, result = [_argument(cx, *pair) for pair in zip(arguments, type.parameters, strict=True)], type.result
    else:
        operands, result = _generic_arguments(cx, function, arguments, span)
    if function.module.library and not cx.frame.module.library:
        check_library_call(cx, function, operands, span)
    if cx.comptime or (result.comptime_only and result is not t.VOID and not declaration.inline):
        return _call_at_comptime(cx, function, operands, result, span)
    if (
        declaration.inline
        or declaration.signature.is_task
        or any(isinstance(each, Bundle) and each.type.comptime_only for each in operands)
    ):
        return _expand(cx, function, operands, result, span)
    constants = tuple(
        operand if isinstance(operand, Value) and (parameter.comptime or operand.type.comptime_only) else None
        for parameter, operand in zip(parameters, operands, strict=True)
    )
    instance = specialize(cx, function, tuple(each.type for each in operands), constants, result)
    passed = [operand for operand, constant in zip(operands, constants, strict=True) if constant is None]
    return emit_call(cx, instance.number, passed, result)


def _generic_arguments(
    cx: Context, function: Function, arguments: Sequence[Argument], span: Span | None
) -> tuple[list[Operand], t.Type]:
    """Each parameter's type, and the result's, may depend on the arguments before it."""
    signature, inner, operands = function.declaration.signature, Frame(function.module), []

    def type_of(node: s.Node) -> t.Type:
        outer, cx.frame = cx.frame, inner
        try:
            return cx.type(node)
        except CslError as problem:
            problem.notes.append(Note("called here", span))
            raise
        finally:
            cx.frame = outer

    for parameter, argument in zip(signature.parameters, arguments, strict=True):
        type = type_of(parameter.type) if parameter.type else None
        if parameter.comptime or (type and type.comptime_only):
            given = cx.constant(argument, type) if isinstance(argument, s.Node) else argument
            argument = known(given, f"the argument {parameter.name!r}")
        inner.names[parameter.name] = operand = _argument(cx, argument, type)
        operands.append(operand)
    return operands, type_of(signature.result)


def _call_at_comptime(
    cx: Context, function: Function, operands: list[Operand], result: t.Type, span: Span | None
) -> Operand:
    """A layout calls the same functions for PE after PE, so those that only compute are remembered."""
    key: tuple[object, ...] | None = (function, *operands)
    for operand in operands:
        if not isinstance(known(operand, f"each argument of {function.name!r}").data, int | t.Type):
            key = None
    if key in cx.results:
        return cx.results[key]
    outer, effects, cx.comptime = cx.comptime, cx.effects, True
    try:
        value = _expand(cx, function, operands, result, span)
    finally:
        cx.comptime = outer
    if key and effects == cx.effects and len(cx.results) < _REMEMBERED_CALLS:
        cx.results[key] = value
    return value


def _expand(cx: Context, function: Function, operands: list[Operand], result: t.Type, span: Span | None) -> Operand:
    cx.spend(CALL_STEPS)
    if cx.call_depth >= MAX_CALL_DEPTH:
        raise CslError("comptime-limit", f"calls go more than {MAX_CALL_DEPTH} deep at compile time; is it endless?")
    outer = cx.frame, cx.out.span, cx.statement
    exit = Exit(cx, "return", wanted=result)
    exit.type = result
    cx.frame = Frame(function.module, visible=not function.module.library)
    cx.call_depth += 1
    try:
        return until(cx, exit, partial(_body, cx, function, operands, result))
    except CslError as problem:
        problem.notes.append(Note("called here", span))
        raise
    finally:
        cx.frame, cx.out.span, cx.statement = outer
        cx.call_depth -= 1


def _body(cx: Context, function: Function, operands: Sequence[Operand], result: t.Type) -> Operand:
    declaration = function.declaration
    assert declaration.body is not None
    for parameter, operand in zip(declaration.signature.parameters, operands, strict=True):
        if isinstance(operand, Runtime):
            operand = pinned(cx, operand)
        declare(cx, parameter.name or "_", parameter.span, constant_place(cx, parameter.name, parameter.span, operand))
    errors = cx.errors
    cx.value(declaration.body, t.VOID)
    if result is t.VOID:
        return NOTHING
    if cx.errors > errors and not cx.comptime:
        raise Jump
    message = f"{function.name!r} can reach its end without returning a value"
    if cx.comptime or result.comptime_only:
        raise type_error(message, declaration.span)
    cx.out.emit(Op.ASSERT, 0, cx.tile.string(message))
    cx.out.emit(Op.RETURN, 0)
    raise Jump


def emit_call(cx: Context, target: Word, operands: list[Operand], result: t.Type) -> Operand:
    """Aggregates go by address, and the caller gives the address for an aggregate result, before the arguments."""
    out = cx.out
    if result is not t.VOID:
        require_runtime_type(cx, result, "the result")
    returned = out.frame_memory(result) if result is not t.VOID and result.kind is None else None
    passed = [
        scalar(t.U16, address(cx, in_memory(cx, each))) if each.type.kind is None else each
        for each in ([returned, *operands] if returned else operands)
    ]
    links = out.top
    for position in reversed(range(len(passed))):
        move(cx, Register(links + CALL_LINKS + position), passed[position])
    out.reserve(links + CALL_LINKS + len(passed))
    out.top = links
    value = Runtime(result, out.register()) if result.kind is not None else None
    out.emit(Op.CALL, target, links, len(passed), result=value.register if value else None)
    return value or (returned._replace(mutable=False) if returned else NOTHING)


class _Return(Exit):
    __slots__ = ("destination",)
    destination: Memory | None

    def arrive(self, cx: Context, value: Operand) -> None:
        if self.destination:
            write(cx, self.destination, value)
        cx.out.emit(Op.RETURN, 0 if value.type.kind is None else word(cx, value))


def lower(cx: Context, instance: Instance, body: Callable[[], object] | None = None) -> None:
    """Emits a function: its declaration's body, or else `body`."""
    cx.phase, cx.comptime, cx.out, cx.chain = Phase.FUNCTION, False, instance.out, instance.chain
    cx.branch_depth = cx.call_depth = 0
    if instance.function:
        cx.frame = Frame(instance.function.module)
    cx.frame.scope_end = end = Label()
    exit = _Return(cx, "return")
    exit.type, exit.destination = instance.result, None
    cx.frame.exits = [exit]
    try:
        if body:
            body()
        elif instance.function:
            if instance.result is not t.VOID and instance.result.kind is None:
                exit.destination = Memory(instance.result, cx.out.register(), 0, True)
            _body(cx, instance.function, _parameters(cx, instance), instance.result)
        exit.arrive(cx, NOTHING)
    except Jump as jump:
        if jump.exit:
            exit.arrive(cx, jump.value)
    except CslError as problem:
        problem.span = problem.span or cx.out.span
        cx.report(problem)
    cx.out.place(end)
    cx.chain = ()


def _parameters(cx: Context, instance: Instance) -> list[Operand]:
    out = cx.out
    assert instance.function is not None
    if instance.function.declaration.signature.is_task:
        return _split_payload(cx, instance.parameters)
    operands: list[Operand] = []
    for type, constant in zip(instance.parameters, instance.constants, strict=True):
        if constant:
            operands.append(constant)
            continue
        require_runtime_type(cx, type, "a parameter")
        register = out.register()
        if instance.launched:
            out.emit(Op.MOVE, register, result=register, kind=kind_of(type))
        operands.append(Memory(type, register, 0, False) if type.kind is None else Runtime(type, register))
    return operands


def _split_payload(cx: Context, types: tuple[t.Type, ...]) -> list[Operand]:
    """A task's parameters share the wavelet's 32 bits equally, the first taking the lowest."""
    payload, operands = cx.out.register(), list[Operand]()
    for position, type in enumerate(types):
        require_runtime_type(cx, type, "a parameter")
        bits = payload
        if position:
            bits = cx.out.compute(Op.SHIFT_RIGHT, payload, position * 32 // len(types), kind=Kind.U32)
        operands.append(Runtime(type, cx.out.compute(Op.MOVE, bits, kind=kind_of(type))))
    return operands
