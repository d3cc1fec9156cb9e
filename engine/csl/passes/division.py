"""Divides by a constant with a product and a shift, after Granlund and Montgomery."""

from __future__ import annotations

from meshwright.engine.csl.passes.graph import Body, Step, Term, Var
from meshwright.engine.csl.types import held_as
from meshwright.engine.image.bytecode import Kind, Op


def by_constants(body: Body) -> bool:
    """Returns whether it found any."""
    found = False
    for block in body.blocks:
        if any(map(_is_by_a_constant, block.steps)):
            block.steps = [each for step in block.steps for each in _divided(step)]
            found = True
    return found


def _is_by_a_constant(step: Step) -> bool:
    is_division = step.op in (Op.DIVIDE, Op.REMAINDER) and step.kind <= Kind.I32
    return is_division and isinstance(step.terms[1], int) and step.terms[1] > 0


def _divided(step: Step) -> list[Step]:
    if not _is_by_a_constant(step):
        return [step]
    (dividend, divisor), steps = step.terms, []
    assert isinstance(divisor, int)

    def compute(op: Op, *terms: Term, kind: int = Kind.I64) -> Var:
        steps.append(new := step.beside(op, *terms, kind=kind))
        assert new.result
        return new.result

    type = held_as(step.kind)
    bits = type.bits - 1 if type.signed else type.bits
    extra = (divisor - 1).bit_length()
    factor = (1 << bits + extra) // divisor + 1
    if step.kind == Kind.U32:  # The whole product would not fit a register.
        high = compute(Op.SHIFT_RIGHT, compute(Op.MULTIPLY, dividend, factor - (1 << bits)), bits, kind=Kind.U64)
        quotient = compute(Op.SHIFT_RIGHT, compute(Op.ADD, high, dividend), extra)
    else:
        quotient = compute(Op.SHIFT_RIGHT, compute(Op.MULTIPLY, dividend, factor), bits + extra)
    if type.signed:
        quotient = compute(Op.ADD, quotient, compute(Op.LESS, dividend, 0))
    if step.op is Op.DIVIDE:
        step.become_move(quotient)
    else:
        step.op, step.terms = Op.SUBTRACT, [dividend, compute(Op.MULTIPLY, quotient, divisor)]
    return [*steps, step]
