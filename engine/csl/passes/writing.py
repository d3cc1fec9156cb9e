"""Turns a `Body` back into instructions, giving each value a register."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from meshwright.engine.csl.emitter import Draft, DraftLocal, Label, Word
from meshwright.engine.csl.passes.graph import Block, Body, Step, Term, Var
from meshwright.engine.image.bytecode import CALL_LINKS, Kind, Op, Register


class Written(NamedTuple):
    code: list[Draft]
    locals: list[DraftLocal]
    registers: int


def write(body: Body) -> Written:
    steps = list(body.steps())
    registers = _allocate(body, steps)
    links = max([*body.parameters, *(each.number for each in registers.values())], default=-1) + 1
    labels = {block: Label() for block in body.blocks}
    code: list[Draft] = []
    origins: list[int] = []
    for block in body.blocks:
        labels[block].index = len(code)
        for step in block.steps:
            code += _instructions(step, registers, labels, links)
            origins += [step.at] * (len(code) - len(origins))

    def moved(label: Label) -> Label:
        new = Label()
        new.index = bisect_left(origins, label.index)
        return new

    locals = [
        local._replace(
            place=registers[var].number if var else local.place, start=moved(local.start), end=moved(local.end)
        )
        for local, var in body.locals
        if var or not local.in_register
    ]
    passed = max((CALL_LINKS + len(each.terms) - 1 for each in steps if each.op is Op.CALL), default=0)
    return Written(code, locals, links + passed)


def _instructions(
    step: Step, registers: dict[Var, Register], labels: dict[Block, Label], links: int
) -> Iterator[Draft]:
    def word(term: Term) -> Word:
        return registers[term] if isinstance(term, Var) else term

    result = registers[step.result] if step.result else None
    arguments = list[Word | Label](map(word, step.terms))
    if step.op is Op.CALL:
        for number, argument in enumerate(arguments[1:], links + CALL_LINKS):
            yield Draft(Op.MOVE, Register(number), (argument,), Kind.I64, step.span, step.is_absent)
        arguments[1:] = links, len(arguments) - 1
    elif step.target:
        arguments.insert(0, labels[step.target])
    yield Draft(step.op, result, tuple(arguments), step.kind, step.span, step.is_absent)


def _lifetimes(body: Body, steps: list[Step]) -> dict[Var, list[int]]:
    """The first and the last step that needs each value's register."""
    lives = {var: [-1, -1] for var in body.parameters.values()}
    for number, step in enumerate(steps):
        for var in (*step.terms, step.result):
            if isinstance(var, Var):
                lives.setdefault(var, [number, number])[1] = number
    origins = [step.at for step in steps]
    for local, named in body.locals:
        if named:
            first, last = bisect_left(origins, local.start.index), bisect_left(origins, local.end.index)
            life = lives.setdefault(named, [first, last])
            life[:] = min(life[0], first), max(life[1], last)
    firsts, number = {}, 0
    for block in body.blocks:
        firsts[block], number = number, number + len(block.steps)
        if block.target and block.target in firsts:
            _outlast_loop(lives, firsts[block.target], number - 1)
    return lives


def _outlast_loop(lives: dict[Var, list[int]], head: int, last: int) -> None:
    """A value from before a loop, or one that its turns may hand on, keeps its register throughout."""
    for var, life in lives.items():
        if life[1] >= head and life[0] <= last and (life[0] < head or var.writes > 1):
            life[:] = min(life[0], head), max(life[1], last)


def _allocate(body: Body, steps: list[Step]) -> dict[Var, Register]:
    """A result never shares a register with its step's terms, which the debugger reads after it."""
    lives = _lifetimes(body, steps)
    registers = {var: Register(number) for number, var in body.parameters.items()}
    count = max(body.parameters, default=-1) + 1
    free = [number for number in range(count) if number not in body.parameters]
    in_use = sorted((lives[var][1], register.number) for var, register in registers.items())
    for var, (first, last) in sorted(lives.items(), key=lambda item: item[1][0]):
        if var not in registers:
            while in_use and in_use[0][0] < first:
                heapq.heappush(free, heapq.heappop(in_use)[1])
            if not free:
                free.append(count)
                count += 1
            number = heapq.heappop(free)
            registers[var] = Register(number)
            heapq.heappush(in_use, (last, number))
    return registers
