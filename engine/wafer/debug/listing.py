"""A PE's program as the optimizer left it, with the cycles of each instruction."""

from __future__ import annotations

import linecache
from collections.abc import Iterator

from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import (
    Argument,
    Instruction,
    Kind,
    MathFunction,
    Op,
    Register,
    VectorOp,
)
from meshwright.engine.image.program import Function, Program
from meshwright.engine.targets.spec import Costs
from meshwright.engine.wafer.costs import instruction_costs
from meshwright.engine.wafer.debug.values import symbol_at
from meshwright.engine.wafer.loop.numbers import decode

_FORMS = {D.MEM4D: "mem4d", D.FABRIC_IN: "fabin", D.FABRIC_OUT: "fabout", D.FIFO: "fifo", D.DSR: "dsr"}
_LEGEND = "Cycles: - is left out on the machine; 3/6 is a jump not taken and taken; + is more for DSDs and elements"


def listing(program: Program, costs: Costs) -> list[str]:
    """The user's functions. Those of libraries show as calls."""
    cycles, lines = list(instruction_costs(program, costs)), [_LEGEND]
    for function in program.functions:
        if function.span and not function.library and program.code[function.start].span:
            lines += "", f"{function.name}:", *_function(program, function, cycles)
    return lines


def _function(program: Program, function: Function, cycles: list[tuple[int, int]]) -> Iterator[str]:
    shown = None
    for number in range(function.start, function.end):
        instruction = program.code[number]
        span = instruction.span
        if span and (span.file, span.line) != shown:
            shown = span.file, span.line
            yield f"  // {span.brief}  {linecache.getline(span.file, span.line).strip()}".rstrip()
        names = {
            each.place: each.name
            for each in function.locals
            if each.in_register and each.start <= number + 1 <= each.end
        }
        yield f"  {number:>5} {_cycles(instruction, *cycles[number]):>5}  {_text(program, instruction, names)}"


def _cycles(instruction: Instruction, cost: int, taken: int) -> str:
    if instruction.is_absent:
        return "-"
    if instruction.op in (Op.JUMP_IF, Op.JUMP_UNLESS):
        return f"{cost}/{taken}"
    return f"{cost}+" if instruction.op is Op.VECTOR else str(taken if instruction.op is Op.JUMP else cost)


def _text(program: Program, instruction: Instruction, names: dict[int, str]) -> str:
    def named(argument: Argument) -> str:
        return names.get(argument.number, f"r{argument.number}") if isinstance(argument, Register) else str(argument)

    op, arguments = instruction.op, instruction.arguments
    name = op.name.lower()
    if op is Op.VECTOR:
        name, arguments = f"@{VectorOp(instruction.kind).name.lower()}", tuple(filter(None, arguments[:4]))
    elif op is Op.CALL:
        arguments = arguments[:1]
    elif op is Op.BOUND:
        arguments = arguments[:3]
    elif instruction.kind != Kind.I64:
        name += f".{Kind(instruction.kind).name.lower()}"
    texts = [
        named(each) if isinstance(each, Register) else _constant(program, instruction, position, each)
        for position, each in enumerate(arguments)
    ]
    result = f"{named(instruction.result)} = " if instruction.result else ""
    return f"{result}{name} {', '.join(texts)}".rstrip()


def _constant(program: Program, instruction: Instruction, position: int, value: int) -> str:
    op = instruction.op
    if op is Op.CALL:
        return program.functions[value].name
    if op is Op.MATH and position == 2:
        return MathFunction(value).name.lower()
    if op is Op.CONVERT and position == 1:
        return f"from {Kind(value).name.lower()}"
    if op in (Op.LOAD, Op.STORE) and position == 1:
        # With an index to come, an address within one array may well be meant for the next.
        symbol, is_indexed = symbol_at(program, value), instruction.arguments[0] != 0
        starts_array = symbol and symbol.address == value and symbol.type.element
        return str(value) if is_indexed and not starts_array else _place(program, value)
    kind = instruction.arguments[1] if op is Op.CONVERT else instruction.kind
    if (op <= Op.MATH or op is Op.STORE) and isinstance(kind, int) and kind >= Kind.F16:
        return f"{decode(value, kind):g}"
    if Op.MOVE < op <= Op.MATH or op in (Op.GET_CONFIG, Op.SET_CONFIG) or (op is Op.FIELD and position):
        return _number(value)
    form = value >> D.FORM & 15 if value > 0 else 0
    if form in (D.MEM1D, D.POINTER):
        return _place(program, value & 0xFFFF) + (f"{{{value >> D.EXTENT & 0xFFFF}}}" if form == D.MEM1D else "")
    return _FORMS.get(form) or _number(value & 0xFFFFFFFF if form == D.SCALAR else value)


def _number(value: int) -> str:
    return str(value) if abs(value) < 2**16 else f"{value:#x}"


def _place(program: Program, address: int) -> str:
    if (symbol := symbol_at(program, address)) is None:
        return str(address)
    return symbol.name + (f"+{address - symbol.address}" if address > symbol.address else "")
