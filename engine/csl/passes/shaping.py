"""What becomes of loops and short branches. A taken jump costs as much as six sums, so this matters most."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from meshwright.engine.csl.passes.graph import OPPOSITE, Block, Body, Loop, Step, Term, Var
from meshwright.engine.csl.types import held_as
from meshwright.engine.image.bytecode import Kind, Op

_LONGEST_TEST = 12
_UNROLLED_STEPS = 80
"""LLVM unrolls a loop in full up to 150 instructions, and many steps are two."""
_DSD_OPERATION_STEPS = 4
_PREDICATED_STEPS = 3
_NO_CODE = (Op.MOVE, Op.BOUND, Op.FIELD, Op.OFFSET)


def rotate_loops(body: Body) -> None:
    """A jump to a loop's test becomes a copy of the test, so that a turn takes one jump and a loop has one way in."""
    following = dict(pairwise(body.blocks))
    uses = Counter(term for step in body.steps() for term in step.terms if isinstance(term, Var))
    for block in body.blocks:
        jump = block.jump
        if not (jump and jump.op is Op.JUMP and jump.target):
            continue
        test = jump.target.jump
        if not (test and test.op in OPPOSITE):
            continue
        steps = jump.target.steps[:-1]
        is_simple = len(steps) <= _LONGEST_TEST and all(
            each.is_pure or each.op in (Op.LOAD, Op.BOUND) for each in steps
        )
        if is_simple and test.target is following.get(block) and jump.target in following:
            *copies, last = _copies(jump.target.steps, uses, jump.at)
            last.op, last.target = OPPOSITE[last.op], following[jump.target]
            block.steps[-1:] = *copies, last
    body.drop_unreachable()
    _join_blocks(body)


def _copies(steps: list[Step], uses: Counter[Var], at: int) -> list[Step]:
    """What only these steps use gets a new Var."""
    inside, renamed = Counter(term for step in steps for term in step.terms), dict[Term, Term]()
    copies = []
    for step in steps:
        terms, result = [renamed.get(each, each) for each in step.terms], step.result
        uses.update(each for each in terms if isinstance(each, Var))
        if result and result.writes == 1 and not result.is_named and inside[result] == uses[result]:
            renamed[result] = result = Var()
        elif result:
            result.writes += 1
        copies.append(Step(step.op, result, terms, step.kind, step.span, at, step.target))
    return copies


def _join_blocks(body: Body) -> None:
    targets = {block.target for block in body.blocks}
    blocks = body.blocks[:1]
    for block in body.blocks[1:]:
        if block in targets or blocks[-1].jump or not blocks[-1].falls_through:
            blocks.append(block)
        else:
            blocks[-1].steps += block.steps
    body.blocks = blocks


def unroll_short_loops(body: Body, sizes_of_calls: dict[Step, int]) -> None:
    """Where the count of turns is known and small, the counter and all that follows from it alone are constants."""
    sizes = sizes_of_calls | {step: _DSD_OPERATION_STEPS for step in body.steps() if step.op is Op.VECTOR}
    for loop in body.loops():
        steps, (counter, turns) = loop.steps, _count_of(body, loop)
        if counter is None or not (loop.is_innermost or _has_only_absent_inner_jumps(loop)):
            continue
        known, absent = {counter}, [steps[-1]]
        for step in steps:
            varying = [each for each in step.terms if isinstance(each, Var)]
            is_known = bool(varying) and known.issuperset(varying)
            if is_known and step.is_pure and step.result and (step.result.writes == 1 or step.result is counter):
                known.add(step.result)
                absent.append(step)
            elif is_known and step.target and not _jumps_back(loop, step):
                absent.append(step)
        left = [step for step in steps if not step.is_absent and step not in absent and step.op not in _NO_CODE]
        # Even an empty loop counts, since the simulator still takes its turns and must stop at `--max-cycles`.
        left = [*left, *(step for step in steps if step.is_absent and step in sizes)] or steps[-1:]
        folds_a_branch = any(step.target for step in absent[1:])  # For that, LLVM allows more.
        most = 2 * _UNROLLED_STEPS if folds_a_branch else _UNROLLED_STEPS
        if turns * sum(sizes.get(step, 1) for step in left) <= most:
            sizes |= {step: turns * sizes.get(step, 1) for step in left}
            for step in absent:
                step.is_absent = True


def _jumps_back(loop: Loop, step: Step) -> bool:
    owner = next(number for number, block in enumerate(loop.blocks) if block.jump is step)
    return step.target in loop.blocks[: owner + 1]


def _has_only_absent_inner_jumps(loop: Loop) -> bool:
    jumps = (block.jump for block in loop.blocks[:-1])
    return all(each.is_absent for each in jumps if each and _jumps_back(loop, each))


def _count_of(body: Body, loop: Loop) -> tuple[Var | None, int]:
    """Of a loop that counts from one constant to another, and whose one way back is its last step."""
    *steps, jump = loop.steps
    last = {step.result: step for step in loop.blocks[-1].steps}
    test = last.get(jump.terms[0]) if jump.op is Op.JUMP_IF and isinstance(jump.terms[0], Var) else None
    if not (test and test.op in (Op.LESS, Op.LESS_EQUAL) and test.kind < Kind.F16):
        return None, 0
    sign = 1 if isinstance(test.terms[0], Var) else -1
    counter, limit = test.terms[::sign]
    if not (isinstance(counter, Var) and counter.writes == 2 and (counting := last.get(counter))):
        return None, 0
    if counting.op is not (Op.ADD if sign > 0 else Op.SUBTRACT) or counting.terms[0] is not counter:
        return None, 0
    first = next((step for step in body.steps() if step.result is counter and step is not counting), None)
    if not first or first.op is not Op.MOVE or first in steps or any(each.target is loop.blocks[0] for each in steps):
        return None, 0
    start, stride = first.terms[0], counting.terms[1]
    if not (isinstance(start, int) and isinstance(limit, int) and isinstance(stride, int) and stride > 0):
        return None, 0
    distance = sign * (limit - start) + (test.op is Op.LESS_EQUAL)
    turns = max(-(-distance // stride), 0)
    end = start + sign * turns * stride
    return (counter, turns) if held_as(counting.kind).wrap(end) == end else (None, 0)


def fold_maps(body: Body) -> None:
    """The hardware repeats the body of a `@map`, and its operands come straight from their DSRs."""
    for loop in body.loops():
        steps = loop.steps
        moves = {step.result: step for step in steps if step.op is Op.VECTOR}
        exits = [step for step in steps if step.op is Op.JUMP_UNLESS and step.terms[0] in moves]
        if exits and steps[-1].op is Op.JUMP and loop.blocks[0].jump in exits:
            for step in (*exits, steps[-1]):
                step.is_absent = True
            for earlier, step in pairwise(steps):
                step.is_absent |= step.op is Op.LOAD and earlier in exits


def predicate(body: Body) -> None:
    """A few simple steps run under a predicate, with no jump around them."""
    for number, block in enumerate(body.blocks[:-2]):
        jump, then, after = block.jump, body.blocks[number + 1], body.blocks[number + 2]
        if not (jump and jump.op in OPPOSITE and jump.target is after and _is_short(then)):
            continue
        if then.jump is None:
            jump.is_absent = True
        elif then.jump.op is Op.JUMP and [then.jump.target] == body.blocks[number + 3 : number + 4]:
            jump.is_absent = then.jump.is_absent = jump.is_absent or (_is_short(after) and after.jump is None)


def _is_short(block: Block) -> bool:
    steps = [step for step in block.steps if not step.is_absent and step.op is not Op.JUMP]
    is_simple = all((each.is_pure and each.op not in (Op.DIVIDE, Op.MATH)) or each.op is Op.STORE for each in steps)
    return is_simple and len(steps) <= _PREDICATED_STEPS
