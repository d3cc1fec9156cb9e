"""Words for what the loop finds wrong with a PE's use of its memory."""

from __future__ import annotations

from meshwright.engine.diagnostics import Note
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import operation_name
from meshwright.engine.wafer.debug.values import element_at, symbol_at
from meshwright.engine.wafer.loop import fields as F

CODES = (F.MEMORY_RACE, F.READS_UNWRITTEN, F.LEAVES_ARRAY)


def describe(arena: Arena, pe: int, code: int, a: int, b: int) -> tuple[str, str, list[Note]]:
    program = arena.program(pe)
    assert program
    name = element_at(program, a & 0xFFFF)
    if code == F.READS_UNWRITTEN:
        message = f"this reads {name}, which was declared with no value and which nothing has written"
        return "unwritten-read", f"{message}; if 0 is meant, declare it so", []
    if code == F.LEAVES_ARRAY:
        array = symbol_at(program, a)
        assert array
        where = element_at(program, b) if symbol_at(program, b) not in (None, array) else "no array"
        message = f"this DSD starts at {name} and leaves {array.name}, which is {array.type.name}; it ends in {where}"
        return "dsd-overrun", message, [Note(f"{array.name} is declared here", array.span)]
    span, operation = arena.span(b), f"the async {operation_name(arena, b)}"
    other = f"{operation} at {span.brief}" if span else operation
    verb = "write" if a & F.RACE_WRITTEN else "read"
    if a & F.RACE_DUE:
        when = f"has yet to {verb}"
    else:
        when = f"{verb}s; it got there first in this run, but nothing waits for it"
    message = (
        f"this {'writes' if a & F.RACE_WRITES else 'reads'} {name}, which {other} {when}. "
        "Wait for its end (.activate or .unblock), or use another buffer"
    )
    return "memory-race", message, [Note(f"{operation} starts here", span)]
