"""Which loads and stores may touch the same memory, and which of them a compiler would therefore do without."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from meshwright.engine.csl.passes.graph import Body, Step, Var
from meshwright.engine.csl.values import Address, Variable
from meshwright.engine.image.bytecode import Op
from meshwright.engine.image.descriptors import MEM4D_BYTES

_ACCESSES = (Op.LOAD, Op.STORE)
_OPAQUE = (Op.CALL, Op.VECTOR, Op.COPY)
_WRITERS = (Op.STORE, *_OPAQUE)
_MOST_WRITERS = 64
_MOST_HELD = 12
"""About what a core has registers for."""


class Aliases:
    def __init__(self, bodies: Mapping[int, Body], addressed: Collection[Variable]) -> None:
        self._reachable = set(addressed)
        """By a pointer, a DSD or an index that is not checked."""
        self._harmless = {
            number for number, body in bodies.items() if not any(each.op in _WRITERS for each in body.steps())
        }
        """The functions that write no memory."""
        for step in (step for body in bodies.values() for step in body.steps()):
            for number, term in enumerate(step.terms):
                if isinstance(term, Address) and not (number == 1 and step.op in _ACCESSES and step.terms[0] == 0):
                    self._reachable.add(term.variable)

    def private_place(self, step: Step) -> Address | None:
        """Of a load or a store that is by name, like every other of its global. No microthread can touch that."""
        base, offset = step.terms[:2]
        return offset if base == 0 and isinstance(offset, Address) and offset.variable not in self._reachable else None

    def may_change(self, steps: Iterable[Step], access: Step) -> bool:
        """Whether any of the steps may write what a load or a store touches, other than by the same address."""
        own, is_private = _variable(access), self.private_place(access) is not None
        for step in steps:
            if step.op is Op.CALL and step.terms[0] in self._harmless:
                continue
            if step.op is Op.CALL or (step.op in _OPAQUE and not is_private):
                return True
            if step.op is Op.STORE and step.terms[:2] != access.terms[:2]:
                other = _variable(step)
                is_apart = step.terms[0] == access.terms[0] if own is other else is_private or (own and other)
                if not is_apart:
                    return True
        return False


def _variable(access: Step) -> Variable | None:
    return access.terms[1].variable if isinstance(access.terms[1], Address) else None


def _is_at_a_fixed_number(access: Step) -> bool:
    """Its address comes from no variable and no register."""
    return not (isinstance(access.terms[1], Address) or isinstance(access.terms[0], Var))


def keep_in_registers(body: Body, aliases: Aliases) -> None:
    """The accesses stay, so that watches, the checks and the debugger see memory as the source would have it."""
    for loop in body.loops():
        steps = loop.steps
        changing = {step.result for step in steps}
        writers = [step for step in steps if step.op in _WRITERS]
        if len(writers) > _MOST_WRITERS:
            continue
        for step in steps:
            if step.op in _ACCESSES and step.terms[0] not in changing and not aliases.may_change(writers, step):
                step.is_absent = not _is_at_a_fixed_number(step)
    held, predecessors = list[Step](), body.predecessors()
    for earlier, block in pairwise(body.blocks):
        held = _reuse(block.steps, held if predecessors[block] == [earlier] else [], aliases)
    _split_locals(body)


def _split_locals(body: Body) -> None:
    """A fixed part of a local struct, array or 4-D DSD counts as in a register, as does a small one that is copied."""
    frames = {step.result for step in body.steps() if step.op is Op.FRAME}
    for step in body.steps():
        if step.op in _ACCESSES and step.terms[0] in frames:
            step.is_absent = True
        elif step.op is Op.COPY and not frames.isdisjoint(step.terms[:2]):
            step.is_absent = isinstance(size := step.terms[2], int) and size <= MEM4D_BYTES


def _reuse(steps: list[Step], held: list[Step], aliases: Aliases) -> list[Step]:
    """`held` are the accesses whose values are still in registers. Returns those that are after the steps."""
    for step in steps:
        is_made = not step.is_absent
        if step.op is Op.LOAD:
            place = aliases.private_place(step)
            is_constant = place is not None and not place.variable.mutable
            is_held = any(each.terms[:2] == step.terms[:2] and each.kind == step.kind for each in held)
            step.is_absent |= is_constant or is_held
        if step.op in _WRITERS:
            held = [each for each in held if not aliases.may_change([step], each)]
        if is_made and step.op in _ACCESSES and not _is_at_a_fixed_number(step):
            held = [*held[-_MOST_HELD:], step]
        if step.result and step.result.writes > 1:
            held = [each for each in held if each.terms[0] is not step.result]
    return held
