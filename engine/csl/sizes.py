"""How much of a PE's memory a program needs, and whether it fits."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.csl.context import Context
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.tile import Instance
from meshwright.engine.csl.values import Variable
from meshwright.engine.diagnostics import Note, Span
from meshwright.engine.image.bytecode import CALL_LINKS, Instruction, Op
from meshwright.engine.image.program import Function

RECURSION_DEPTH = 128
MEMCPY_BYTES = {"wse2": 2_820, "wse3": 4_176}
"""From the largest arrays that a minimal memcpy kernel was reported to link with."""

_INSTRUCTION_BYTES = 4
_MACHINE_INSTRUCTIONS = {
    Op.VECTOR: 4,
    **dict.fromkeys((Op.MOVE, Op.FIELD, Op.FRAME, Op.BOUND, Op.ASSERT, Op.FORGET), 0),
}
"""Where not one. A DSD operation also loads a DSR for each operand."""
_LARGEST_SHOWN = 6


def deepest_calls(
    instances: Sequence[Instance], code: Sequence[Instruction], functions: Sequence[Function]
) -> tuple[int, int, int]:
    """The registers and stack bytes of the deepest chain of calls, and the further stack that recursion may want."""
    indirect = [each.number for each in instances if each.address_taken]
    needs: dict[int, tuple[int, int]] = {}
    active: list[int] = []
    recursive: set[int] = set()

    def need(number: int) -> tuple[int, int]:
        if number in active:
            recursive.update(active[active.index(number) :])
            return 0, 0
        if number not in needs:
            active.append(number)
            registers, stack = functions[number].registers, 0
            own = code[functions[number].start : functions[number].end]
            for target, links in dict.fromkeys(each.arguments[:2] for each in own if each.op is Op.CALL):
                assert isinstance(links, int)
                for callee in [target] if isinstance(target, int) else indirect:
                    below = need(callee)
                    registers, stack = max(registers, links + CALL_LINKS + below[0]), max(stack, below[1])
            needs[active.pop()] = registers, stack + functions[number].frame_bytes
        return needs[number]

    deepest = [need(each.number) for each in instances] or [(1, 0)]
    # Twice, so that the depth that fits does not shrink when the optimizer finds a function fewer registers.
    spare_registers = 2 * RECURSION_DEPTH * max((functions[each].registers for each in recursive), default=0)
    spare_stack = RECURSION_DEPTH * max((functions[each].frame_bytes for each in recursive), default=0)
    return max(each[0] for each in deepest) + spare_registers, max(each[1] for each in deepest), spare_stack


def code_bytes(code: Sequence[Instruction], functions: Sequence[Function], setup: int | None) -> int:
    bodies = (code[each.start : each.end] for number, each in enumerate(functions) if number != setup)
    count = sum(_MACHINE_INSTRUCTIONS.get(each.op, 1) for body in bodies for each in body if not each.is_absent)
    return _INSTRUCTION_BYTES * count


def check_memory(cx: Context, file: str, variables: list[Variable], data: int, stack: int, code: int) -> int:
    """Returns the bytes left over."""
    memcpy = MEMCPY_BYTES[cx.spec.arch] if cx.tile.memcpy else 0
    uses = {"data": data, "stack": stack, "code (estimated)": code, "memcpy": memcpy}
    total, limit = sum(uses.values()), cx.sources.target.memory_bytes
    if total <= limit:
        return limit - total
    largest = sorted(variables, key=lambda each: -each.value.type.size)[:_LARGEST_SHOWN]
    notes = [
        Note(f"{each.name or 'a constant'}: {each.value.type} takes {each.value.type.size:,} bytes", each.span)
        for each in largest
    ]
    breakdown = ", ".join(f"{size:,} of {what}" for what, size in uses.items() if size)
    message = f"this kernel needs {total:,} bytes, but a PE has {limit:,}: {breakdown}"
    raise CslError("out-of-memory", message, (largest[0].span if largest else None) or Span(file), *notes)
