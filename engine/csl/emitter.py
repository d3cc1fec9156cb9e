"""Collects the instructions of one function, and hands out its registers and stack frame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from meshwright.engine.csl import types as t
from meshwright.engine.csl.limits import MAX_INSTRUCTIONS
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.values import Address, Memory, Runtime
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Kind, Op, Register


class Label:
    __slots__ = ("index",)

    def __init__(self) -> None:
        self.index = 0


Word = Register | int | Address


class Draft(NamedTuple):
    """An instruction whose labels and addresses are not numbers yet."""

    op: Op
    result: Register | None
    arguments: tuple[Word | Label, ...]
    kind: int
    span: Span | None
    is_absent: bool = False


class Hole(NamedTuple):
    """Room for instructions that are decided later."""

    code: list[Draft | Label | Hole]
    top: int
    span: Span | None


class DraftLocal(NamedTuple):
    name: str
    type: t.Type
    in_register: bool
    place: int
    start: Label
    end: Label


class Emitter:
    """Registers and frame bytes are both stacks: whoever ends a statement or a scope lowers `top` and `frame_top`."""

    def __init__(self, span: Span | None = None) -> None:
        self.code: list[Draft | Label | Hole] = []
        self.span = span
        self.top = self.registers = 0
        self.frame_top = self.frame_bytes = 0
        self.locals: list[DraftLocal] = []

    def emit(self, op: Op, *arguments: Word | Label, result: Register | None = None, kind: int = Kind.I64) -> None:
        if len(self.code) > MAX_INSTRUCTIONS:
            raise CslError("too-much-code", f"this function grows past {MAX_INSTRUCTIONS:,} instructions")
        self.code.append(Draft(op, result, arguments, kind, self.span))

    def compute(self, op: Op, *arguments: Word, kind: int = Kind.I64) -> Register:
        result = self.register()
        self.emit(op, *arguments, result=result, kind=kind)
        return result

    def register(self) -> Register:
        self.reserve(self.top + 1)
        return Register(self.top - 1)

    def reserve(self, top: int) -> None:
        self.top, self.registers = top, max(self.registers, top)

    def move(self, target: Register, source: Word | Runtime) -> None:
        """Where it can, has the instruction that made `source` write to `target` instead."""
        if isinstance(source, Runtime):
            last = self.code[-1] if self.code else None
            if source.temporary and isinstance(last, Draft) and last.result == source.register:
                self.code[-1] = last._replace(result=target)
                return
            source = source.register
        if source != target:
            self.emit(Op.MOVE, source, result=target)

    def frame_space(self, type: t.Type, alignment: int = 2) -> int:
        offset = t.round_up(self.frame_top, max(type.alignment, alignment))
        self.frame_top = offset + type.size
        self.frame_bytes = max(self.frame_bytes, self.frame_top)
        return offset

    def frame_memory(self, type: t.Type, offset: int | None = None) -> Memory:
        offset = self.frame_space(type) if offset is None else offset
        return Memory(type, self.compute(Op.FRAME, offset), 0, True)

    def place(self, label: Label) -> Label:
        self.code.append(label)
        return label

    def hole(self) -> Hole:
        self.code.append(hole := Hole([], self.top, self.span))
        return hole

    @contextmanager
    def filling(self, hole: Hole) -> Iterator[None]:
        outer = self.code, self.top, self.span
        self.code, self.top, self.span = hole
        try:
            yield
        finally:
            self.code, self.top, self.span = outer

    def finish(self) -> list[Draft]:
        """The instructions in order, with each label's index set."""
        items = list(_flattened(self.code))
        code: list[Draft] = []
        for position, item in enumerate(items):
            if isinstance(item, Label):
                item.index = len(code)
            elif item.op is not Op.JUMP or not _comes_next(items, position, item.arguments[0]):
                code.append(item)
        return [_threaded(code, draft) if draft.op in (Op.JUMP_IF, Op.JUMP_UNLESS) else draft for draft in code]


def _flattened(code: list[Draft | Label | Hole]) -> Iterator[Draft | Label]:
    for item in code:
        if isinstance(item, Hole):
            yield from _flattened(item.code)
        else:
            yield item


def _comes_next(items: list[Draft | Label], position: int, label: object) -> bool:
    for following in range(position + 1, len(items)):
        if items[following] is label or not isinstance(items[following], Label):
            return items[following] is label
    return False


def _threaded(code: list[Draft], jump: Draft) -> Draft:
    """`a and b` jumps to a test of the same register, whose outcome is then known."""
    label, condition = jump.arguments
    passed = set[Label]()  # a loop, or a label that an error left unplaced, may lead round in a circle
    while isinstance(label, Label) and label.index < len(code) and label not in passed:
        passed.add(label)
        target = code[label.index]
        if target.op is not jump.op or target.arguments[1] != condition:
            break
        label = target.arguments[0]
    return jump._replace(arguments=(label, condition))
