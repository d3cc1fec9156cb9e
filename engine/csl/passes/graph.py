"""A function as the passes see it: blocks of steps, on as many values as it needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from meshwright.engine.csl.emitter import DraftLocal
from meshwright.engine.csl.values import Address
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Kind, Op

JUMPS = frozenset((Op.JUMP, Op.JUMP_IF, Op.JUMP_UNLESS))
OPPOSITE = {Op.JUMP_IF: Op.JUMP_UNLESS, Op.JUMP_UNLESS: Op.JUMP_IF}
ARITHMETIC = frozenset((*(op for op in Op if op <= Op.MATH), Op.FRAME, Op.OFFSET, Op.MOVE_DSD, Op.FIELD))


@dataclass(eq=False, slots=True)
class Var:
    """What one register holds, from all the steps that may set it to all that may then read it."""

    writes: int = 1
    """With only one, that comes before every use."""
    is_named: bool = False
    """The debugger shows it."""


Term = Var | int | Address


@dataclass(eq=False, slots=True)
class Step:
    op: Op
    result: Var | None
    terms: list[Term]
    """Its arguments. A jump has only its condition here, and a call its target and then what it passes."""
    kind: int
    span: Span | None
    at: int
    """The number of the unoptimized instruction whose place it takes. Locals are in scope by those."""
    target: Block | None = None
    is_absent: bool = False

    def beside(self, op: Op, *terms: Term, kind: int = Kind.I64) -> Step:
        """A new step at the same place, with a result of its own."""
        return Step(op, Var(), list(terms), kind, self.span, self.at)

    def become_move(self, source: Term) -> None:
        self.op, self.terms, self.kind = Op.MOVE, [source], Kind.I64

    @property
    def is_pure(self) -> bool:
        """Whether it only computes its result from its terms, and cannot fault."""
        if self.op in (Op.DIVIDE, Op.REMAINDER) and self.kind < Kind.F16:
            return isinstance(self.terms[1], int) and self.terms[1] != 0
        return self.op in ARITHMETIC


@dataclass(eq=False, slots=True)
class Block:
    """Only its last step may jump or return. Unless that always does, the next block follows."""

    steps: list[Step] = field(default_factory=list)

    @property
    def jump(self) -> Step | None:
        return self.steps[-1] if self.steps and self.steps[-1].target else None

    @property
    def target(self) -> Block | None:
        """Of its jump."""
        return self.steps[-1].target if self.steps else None

    @property
    def falls_through(self) -> bool:
        return not self.steps or self.steps[-1].op not in (Op.JUMP, Op.RETURN)


class Loop(NamedTuple):
    """Blocks that are entered only by falling into the first."""

    blocks: list[Block]
    is_innermost: bool

    @property
    def steps(self) -> list[Step]:
        return [step for block in self.blocks for step in block.steps]


@dataclass(eq=False)
class Body:
    blocks: list[Block]
    parameters: dict[int, Var]
    """By the register that each arrives in."""
    locals: list[tuple[DraftLocal, Var | None]]
    is_library: bool

    def steps(self) -> Iterator[Step]:
        return (step for block in self.blocks for step in block.steps)

    def predecessors(self) -> dict[Block, list[Block]]:
        found: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block, following in zip(self.blocks, [*self.blocks[1:], None], strict=True):
            if following and block.falls_through:
                found[following].append(block)
            if block.target:
                found[block.target].append(block)
        return found

    def drop_unreachable(self) -> None:
        numbers = {block: number for number, block in enumerate(self.blocks)}
        reached, pending = set[int](), [0]
        while pending:
            if (number := pending.pop()) not in reached and number < len(self.blocks):
                reached.add(number)
                block = self.blocks[number]
                if block.falls_through:
                    pending.append(number + 1)
                if block.target:
                    pending.append(numbers[block.target])
        self.blocks = [self.blocks[number] for number in sorted(reached)]

    def loops(self) -> list[Loop]:
        """The inner before the outer."""
        numbers = {block: number for number, block in enumerate(self.blocks)}
        edges = [(numbers[each], numbers[each.target]) for each in self.blocks if each.target]
        spans = {head: source for source, head in edges if head <= source}
        found = []
        for head, last in sorted(spans.items(), key=lambda span: span[1] - span[0]):
            if all(head <= source <= last for source, target in edges if head <= target <= last):
                found.append(Loop(self.blocks[head : last + 1], not any(head < other <= last for other in spans)))
        return found


def is_stable(term: Term) -> bool:
    return not isinstance(term, Var) or term.writes == 1
