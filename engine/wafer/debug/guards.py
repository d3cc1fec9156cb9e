"""The line that decides whether another runs, read off the bytecode."""

from __future__ import annotations

from meshwright.engine.diagnostics import Note, Span
from meshwright.engine.geometry import Point
from meshwright.engine.image.bytecode import Op, Register
from meshwright.engine.image.program import Program


def decided_at(program: Program | None, span: Span | None, what: str, pe: Point | None) -> tuple[Note, ...]:
    """The test of the innermost `if` around an operation or, if it only names a local, the line that sets that."""
    code = program.code if program else ()
    at = next((number for number, each in enumerate(code) if each.op is Op.VECTOR and each.span == span), None)
    if program is None or at is None or (function := program.function_at(at)).library:
        return ()
    for number in range(at - 1, function.start - 1, -1):
        op, (target, test, *_) = code[number].op, (*code[number].arguments, None, None)
        if op in (Op.JUMP_IF, Op.JUMP_UNLESS) and isinstance(target, int) and target > at:
            named = (each for each in function.locals if each.in_register and each.start <= number < each.end)
            local = next((each for each in named if Register(each.place) == test), None)
            setters = (each for each in code[function.start : number][::-1] if local and each.result == test)
            return (Note(f"whether {what} is decided here", next(setters, code[number]).span, pe),)
    return ()
