"""Turns a function's instructions, which use and reuse registers, into a `Body`."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from meshwright.engine.csl.emitter import Draft, DraftLocal, Label
from meshwright.engine.csl.passes.graph import JUMPS, Block, Body, Step, Term, Var
from meshwright.engine.image.bytecode import CALL_LINKS, Op, Register


def read(code: Sequence[Draft], locals: Sequence[DraftLocal], is_library: bool) -> Body:
    """Only a user's function keeps its locals."""
    targets = {label.index for each in code for label in each.arguments[:1] if isinstance(label, Label)}
    after_jumps = {at + 1 for at, each in enumerate(code) if each.op in JUMPS or each.op is Op.RETURN}
    starts = {at: Block() for at in sorted({0, *targets, *after_jumps})}
    body = Body([Block(), *starts.values()], {}, [], is_library)  # No jump leads to the first block.
    block = body.blocks[1]
    for at, draft in enumerate(code):
        block = starts.get(at, block)
        label = draft.arguments[0] if draft.op in JUMPS else None
        target = starts[label.index] if isinstance(label, Label) else None
        block.steps.append(Step(draft.op, None, [], draft.kind, draft.span, at, target))
    body.drop_unreachable()
    _Webs(body, code).name(() if is_library else locals)
    return body


def _operands(draft: Draft) -> Sequence[object]:
    if draft.op is not Op.CALL:
        return draft.arguments[1:] if draft.op in JUMPS else draft.arguments
    target, links, count = draft.arguments
    assert isinstance(links, int) and isinstance(count, int)
    return [target, *(Register(links + CALL_LINKS + number) for number in range(count))]


class _Webs:
    """Every write of a register gets a Var, and those that may reach the same read are then made one."""

    def __init__(self, body: Body, code: Sequence[Draft]) -> None:
        self._body, self._code = body, code
        self._merged: dict[Var, Var] = {}
        self._on_entry: dict[tuple[Block, int], Var] = {}
        self._on_exit: dict[Block, dict[int, Var]] = {}
        self._unresolved: list[tuple[Block, int]] = []

    def name(self, locals: Sequence[DraftLocal]) -> None:
        body, begun = self._body, dict[int, list[DraftLocal]]()
        for local in locals:
            begun.setdefault(local.start.index, []).append(local)
        writes: dict[int, list[Step]] = {}
        for block in body.blocks:
            self._on_exit[block] = {}
            for step in block.steps:
                draft = self._code[step.at]
                for local in begun.get(step.at, ()):
                    is_held = local.in_register and local.start.index < local.end.index
                    body.locals.append((local, self._held(block, local.place) if is_held else None))
                step.terms = [self._term(block, each) for each in _operands(draft)]
                if draft.result:
                    step.result = self._on_exit[block][draft.result.number] = Var()
                    writes.setdefault(draft.result.number, []).append(step)
        self._resolve()
        for local, var in body.locals:
            own = writes.get(local.place, []) if var else []
            first, last = (bisect_left(own, each.index, key=lambda step: step.at) for each in (local.start, local.end))
            for step in own[first:last]:
                assert var and step.result
                self._merge(var, step.result)
        self._rename()

    def _term(self, block: Block, operand: object) -> Term:
        return self._held(block, operand.number) if isinstance(operand, Register) else operand  # type: ignore[return-value]

    def _held(self, block: Block, register: int) -> Var:
        if found := self._on_exit[block].get(register) or self._on_entry.get((block, register)):
            return found
        self._on_entry[block, register] = found = Var(writes=0)
        self._unresolved.append((block, register))
        return found

    def _resolve(self) -> None:
        body, predecessors = self._body, self._body.predecessors()
        for block, register in self._unresolved:  # which grows
            var = self._on_entry[block, register]
            if block is body.blocks[0]:
                body.parameters[register] = var
                self._root(var).writes += 1
            for earlier in predecessors[block]:
                self._merge(var, self._held(earlier, register))

    def _root(self, var: Var) -> Var:
        root = var
        while root in self._merged:
            root = self._merged[root]
        if root is not var:
            self._merged[var] = root
        return root

    def _merge(self, one: Var, other: Var) -> None:
        if (one := self._root(one)) is not (other := self._root(other)):
            self._merged[other] = one
            one.writes += other.writes

    def _rename(self) -> None:
        body, root = self._body, self._root
        for step in body.steps():
            step.terms = [root(each) if isinstance(each, Var) else each for each in step.terms]
            step.result = step.result and root(step.result)
        body.parameters = {register: root(var) for register, var in body.parameters.items()}
        body.locals = [(local, var and root(var)) for local, var in body.locals]
        for _, var in body.locals:
            if var:
                var.is_named = True
