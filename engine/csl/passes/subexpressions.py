"""Common subexpressions: what is known is not worked out again. Constants are folded, and copies looked through."""

from __future__ import annotations

import operator
from collections.abc import Callable

from meshwright.engine.csl.passes.graph import ARITHMETIC, OPPOSITE, Block, Body, Step, Term, Var, is_stable
from meshwright.engine.csl.passes.memory import Aliases
from meshwright.engine.csl.types import held_as
from meshwright.engine.csl.values import displaced
from meshwright.engine.image.bytecode import Kind, Op

_FOLDS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
}
_TAKE_CONSTANTS = ARITHMETIC | {Op.LOAD, Op.BOUND, Op.JUMP_IF, Op.JUMP_UNLESS}
"""Other steps keep their registers, since the simulator checks at run time just what is not a constant."""
Key = tuple[object, ...]


def share(body: Body, aliases: Aliases) -> None:
    knowledge, predecessors = _Knowledge(aliases), body.predecessors()
    dominators: dict[Block, set[Block]] = {}
    for earlier, block in zip([None, *body.blocks], body.blocks, strict=False):
        # Code is structured, so a jump back never adds a way round a block.
        known = [dominators[each] for each in predecessors[block] if each in dominators]
        is_entered_late = not known and earlier is not None
        dominators[block] = {block}.union(set.intersection(*known) if known else ())
        knowledge.enter(block, dominators[block], predecessors[block] != [earlier] or is_entered_late)
        block.steps = [each for step in block.steps for each in knowledge.rewritten(step)]
    body.drop_unreachable()


class _Knowledge:
    """What has stable terms holds wherever its block has run. The rest holds until a write, or a join of two ways."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._block, self._dominators = Block(), set[Block]()
        self._lasting: dict[Key, list[tuple[Var, Block]]] = {}
        self._makers: dict[Var, Step] = {}
        self._passing: dict[Key, Term] = {}
        self._passing_makers: dict[Var, Step] = {}
        self._loaded: dict[Term, int] = {}
        """The kind that each was loaded as."""
        self._versions: dict[Var, int] = {}
        self._seen: dict[Var, list[int]] = {}
        """For each of `_passing_makers`, the versions that its terms had."""

    def enter(self, block: Block, dominators: set[Block], is_a_join: bool) -> None:
        self._block, self._dominators = block, dominators
        if is_a_join:
            self._passing, self._passing_makers = {}, {}

    def rewritten(self, step: Step) -> list[Step]:
        step.terms = [self._source(each, step.op in _TAKE_CONSTANTS) for each in step.terms]
        before = self._split_address(step) if step.op in (Op.LOAD, Op.STORE) else []
        if step.op in OPPOSITE:
            return self._jump(step)
        if step.op is Op.BOUND and isinstance(index := step.terms[0], int) and isinstance(count := step.terms[1], int):
            return [] if 0 <= index < count else [step]
        self._forget_memory(step)
        if step.result:
            self._compute(step)
        return [*before, step]

    def _maker(self, term: Term) -> Step | None:
        """The step that would give the value again here."""
        if not isinstance(term, Var):
            return None
        step = self._passing_makers.get(term)
        return step if step and self._seen[term] == self._versions_of(step) else self._makers.get(term)

    def _versions_of(self, step: Step) -> list[int]:
        return [self._versions.get(each, 0) for each in step.terms if isinstance(each, Var)]

    def _source(self, term: Term, may_be_constant: bool) -> Term:
        step = self._maker(term)
        if step and _is_copy(step) and (may_be_constant or isinstance(step.terms[0], Var)):
            return step.terms[0]
        return term

    def _split_address(self, step: Step) -> list[Step]:
        """`a[i + 1]` is `a[i]` with another offset. Both wrap at 16 bits."""
        scaling = self._maker(step.terms[0])
        if not (scaling and scaling.op is Op.OFFSET) or isinstance(offset := step.terms[1], Var):
            return []
        base, index, size = scaling.terms
        adding = self._maker(index)
        if not (adding and adding.op in (Op.ADD, Op.SUBTRACT) and Kind.U16 <= adding.kind <= Kind.I64):
            return []
        if not (isinstance(more := adding.terms[1], int) and isinstance(size, int)):
            return []
        new = step.beside(Op.OFFSET, base, adding.terms[0], size)
        assert new.result
        self._compute(new)
        step.terms[:2] = (
            self._source(new.result, True),
            displaced(offset, size * (more if adding.op is Op.ADD else -more)),
        )
        return [new, *self._split_address(step)]

    def _jump(self, step: Step) -> list[Step]:
        test = self._maker(step.terms[0])
        if test and test.op is Op.XOR and test.terms[1] == 1 and self._is_a_truth(test.terms[0]):
            step.op, step.terms = OPPOSITE[step.op], [test.terms[0]]
        if not isinstance(step.terms[0], int):
            return [step]
        is_taken = bool(step.terms[0]) == (step.op is Op.JUMP_IF)
        step.op, step.terms = Op.JUMP, []
        return [step] if is_taken else []

    def _is_a_truth(self, term: Term) -> bool:
        step = self._maker(term)
        return step is not None and Op.EQUAL <= step.op <= Op.LESS_EQUAL

    def _forget_memory(self, step: Step) -> None:
        if step.op is Op.CALL:
            self._passing = {key: each for key, each in self._passing.items() if key[0] is not Op.LOAD}
        elif step.op is Op.STORE and (place := self._aliases.private_place(step)):
            others = self._passing.items()
            self._passing = {key: each for key, each in others if key[0] is not Op.LOAD or key[1] is not place.variable}
            if is_stable(step.terms[2]):
                self._passing[Op.LOAD, place.variable, place.offset, step.kind] = step.terms[2]

    def _compute(self, step: Step) -> None:
        result = step.result
        assert result
        _fold(step)
        key, is_lasting = self._key(step), step.is_pure and all(map(is_stable, step.terms))
        if key is not None:
            earlier = (var for var, block in self._lasting.get(key, ()) if block in self._dominators)
            if (found := next(earlier, self._passing.get(key))) is not None:
                kind, is_stored = step.kind, step.op is Op.LOAD and self._loaded.get(found) != step.kind
                step.become_move(found)
                step.kind = kind if is_stored else Kind.I64  # A store cuts a value to its kind.
                _fold(step)
                is_lasting = True
            elif result.writes == 1 and is_lasting:
                self._lasting.setdefault(key, []).append((result, self._block))
            elif result.writes == 1:
                self._passing[key] = result
                if step.op is Op.LOAD:
                    self._loaded[result] = step.kind
        seen = self._versions_of(step)
        self._passing_makers.pop(result, None)
        if result.writes > 1:
            self._versions[result] = self._versions.get(result, 0) + 1
        if is_lasting and result.writes == 1:
            self._makers[result] = step
        elif step.is_pure:
            self._passing_makers[result], self._seen[result] = step, seen

    def _key(self, step: Step) -> Key | None:
        if step.op is Op.LOAD:
            place = self._aliases.private_place(step)
            return place and (Op.LOAD, place.variable, place.offset, step.kind)
        if step.is_pure and not _is_copy(step):
            return step.op, step.kind, *step.terms, *self._versions_of(step)
        return None


def _is_copy(step: Step) -> bool:
    """A move of a narrower kind cuts its value."""
    return step.op is Op.MOVE and step.kind == Kind.I64


def _fold(step: Step) -> None:
    numbers = [each for each in step.terms if isinstance(each, int)]
    if len(numbers) < len(step.terms):
        return
    if step.op is Op.MOVE:
        step.become_move(held_as(step.kind).wrap(numbers[0]))
    elif step.op in _FOLDS and step.kind < Kind.F16 and step.kind != Kind.U64:
        value = int(_FOLDS[step.op](*numbers))
        step.become_move(value if step.op >= Op.EQUAL else held_as(step.kind).wrap(value))
    elif step.op is Op.SHIFT_LEFT and 0 <= numbers[1] < 64:
        step.become_move(held_as(step.kind).wrap(numbers[0] << numbers[1]))
    elif step.op in (Op.OFFSET, Op.MOVE_DSD):
        step.become_move(displaced(numbers[0], numbers[1] * numbers[2]))
