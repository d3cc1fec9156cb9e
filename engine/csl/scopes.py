"""The local names in scope, and what a debugger is told of them."""

from __future__ import annotations

from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import DraftLocal, Label
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.storage import copy_in_frame
from meshwright.engine.csl.values import Memory, Operand, Place, Runtime, Slot, Value, Variable
from meshwright.engine.diagnostics import Span


def declare(cx: Context, name: str, span: Span, place: Place | None, frame_offset: int | None = None) -> None:
    frame = cx.frame
    if name == "_":
        return
    if name in frame.names:
        if any(name == each for each, _ in frame.declared[frame.scope_start :]):
            raise CslError("redeclared", f"{name!r} is already declared in this block")
        cx.warn("shadowed", f"{name!r} hides an earlier {name!r} of this function", span)
    frame.declared.append((name, frame.names.get(name)))
    frame.names[name] = place
    if cx.observer and place:
        cx.observer.declared(name, span, place)
    if frame.scope_end and frame.visible and not cx.comptime:
        where = place.register.number if isinstance(place, Runtime) else frame_offset
        if place is not None and where is not None:
            start = cx.out.place(Label())
            cx.out.locals.append(
                DraftLocal(name, place.type, isinstance(place, Runtime), where, start, frame.scope_end)
            )


def forget(cx: Context, count: int) -> None:
    """Ends the scope of all but the first `count` names."""
    frame = cx.frame
    while len(frame.declared) > count:
        name, hidden = frame.declared.pop()
        if hidden is None:
            frame.names.pop(name, None)
        else:
            frame.names[name] = hidden


def constant_place(cx: Context, name: str, span: Span, operand: Operand) -> Place:
    """What the name of a parameter or a `const` stands for: the value itself, unless it may need an address."""
    addressed = span in cx.frame.module.source.addressed
    if operand.type.comptime_only or not (addressed or operand.type.kind is None):
        return operand
    if isinstance(operand, Value):
        return Slot(operand.type, Variable(name, operand, False, span), (), False)
    if isinstance(operand, Memory):
        return operand._replace(mutable=False)
    return copy_in_frame(cx, operand)
