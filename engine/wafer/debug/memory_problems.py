"""Words for what the loop finds wrong with a PE's use of its memory."""

from __future__ import annotations

from meshwright.engine.diagnostics import Note, Span, plural
from meshwright.engine.image.program import Program
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import operation_name
from meshwright.engine.wafer.debug.values import element_at, symbol_at
from meshwright.engine.wafer.loop import fields as F

CODES = (F.MEMORY_RACE, F.READS_UNWRITTEN, F.LEAVES_ARRAY, F.INDEX_WRITE, F.INDEX_READ)
_POSITIONS = ("the destination", "the first source", "the second source")


def describe(arena: Arena, pe: int, pc: int, code: int, a: int, b: int) -> tuple[str, str, list[Note]]:
    program = arena.program(pe)
    assert program
    if code in (F.INDEX_WRITE, F.INDEX_READ):
        return "bad-index", _bad_index(arena, pc, code == F.INDEX_WRITE, a, b), []
    name = element_at(program, a & 0xFFFF)
    if code == F.READS_UNWRITTEN:
        message = f"this reads {name}, which was declared with no value and which nothing has written"
        return "unwritten-read", f"{message}; if 0 is meant, declare it so", []
    if code == F.LEAVES_ARRAY:
        return _overrun(program, arena.span(pc), a >> 16, a & 0xFFFF, b)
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


def _bad_index(arena: Arena, pc: int, writes: bool, index: int, count: int) -> str:
    program, number = arena.code.locate(pc)
    name = "".join(program.strings[each] for each in program.code[number].arguments[3:] if isinstance(each, int))
    array = f"{name}, an array" if name else "an array"
    return f"this {'writes' if writes else 'reads'} index {index} of {array} of {plural(count, 'element')}"


def _overrun(program: Program, span: Span | None, position: int, start: int, last: int) -> tuple[str, str, list[Note]]:
    """One line may be compiled several times, so a name or an array is given only if it is the same in all."""
    known = [each for each in program.named_operands if (each.span, each.position) == (span, position)]
    names, homes = {each.name for each in known}, {each.array for each in known}
    name = (names.pop() if len(names) == 1 else "") or _POSITIONS[position]
    address = homes.pop() if len(homes) == 1 else None
    home, array = None if address is None else symbol_at(program, address), symbol_at(program, start)
    assert array
    first = element_at(program, start)
    end = element_at(program, last) if symbol_at(program, last) not in (None, array) else "no array"
    if home and home != array:
        array = home
        message = (
            f"{name} was made from {home.name}, which is {home.type.name}, but has moved outside it: "
            f"it starts at {first} and ends in {end}"
        )
    else:
        message = f"{name} starts at {first} and leaves {array.name}, which is {array.type.name}; it ends in {end}"
    return "dsd-overrun", message, [Note(f"{array.name} is declared here", array.span)]
