"""Warns where a step sends one type and the kernels that it reaches take another. Wavelets carry only bits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from meshwright.engine.diagnostics import Diagnostic, Note, Span, warning
from meshwright.engine.geometry import Direction
from meshwright.engine.image.bytecode import Kind, Op, VectorOp
from meshwright.engine.image.program import Program, TaskKind
from meshwright.engine.image.wafer import PlacedStream, WaferImage

_ONE_FLOAT_TYPE = re.compile(r"F(MOV|ADD|SUB|MUL|MAX|MAC|NEG|ABS)([HS])")


def check_sent_type(image: WaferImage, stream: PlacedStream, sent: str, span: Span | None) -> Iterator[Diagnostic]:
    if stream.color is None:
        return
    by_queue = image.target.wafer.queues_own_colors
    programs = _reached(image, stream, stream.color)
    takers = [each for program in programs for each in _takers(program, stream.color, by_queue)]
    if takers and not any(taken is None or _is_read_alike(sent, taken) for taken, _ in takers):
        taken, place = takers[0]
        message = (
            f"the data is {sent}, and the kernel takes {taken}, so it would misread the bits; "
            f'give the step type = "{taken}" to convert it, or type = "{sent}" to send it as it is'
        )
        yield warning("step-type", message, span, notes=[Note(f"it is taken as {taken} here", place)])


def _is_read_alike(sent: str, taken: str) -> bool:
    return sent == taken or (sent[0] in "iu" and taken[0] in "iu")


def _reached(image: WaferImage, stream: PlacedStream, color: int) -> list[Program]:
    pending, seen, programs = [stream.pe], {stream.pe}, dict[Program, None]()
    for pe in pending:
        route = image.routes.get(*pe, color) if image.bounds.contains(pe) else None
        for side in route.tx if route else ():
            if side is Direction.RAMP and (program := image.program(*pe)):
                programs[program] = None
            elif side not in (Direction.RAMP, Direction.HOST) and pe.toward(side) not in seen:
                seen.add(pe.toward(side))
                pending.append(pe.toward(side))
    return list(programs)


def _takers(program: Program, color: int, by_queue: bool) -> Iterator[tuple[str | None, Span | None]]:
    """The type that each task or operation takes from the color, or None if any would do."""
    queues = [each.id for each in program.input_queues if each.color == color]
    for task in program.tasks:
        if task.kind is TaskKind.DATA and task.id in (queues if by_queue else [color]):
            function = program.functions[task.function]
            kind = function.locals[0].type.kind if function.locals else None
            yield (None if kind is None else kind.name.lower()), function.span
    for use in program.fabric_uses:
        if not use.sends and (use.color == color or (use.color is None and use.queue in (*queues, None))):
            kinds = (each.kind for each in program.code if each.op is Op.VECTOR and _on_line(each.span, use.span))
            yield from ((_operand_type(VectorOp(kind), program.half), use.span) for kind in kinds)


def _on_line(span: Span | None, other: Span | None) -> bool:
    return bool(span and other and (span.file, span.line) == (other.file, other.line))


def _operand_type(op: VectorOp, half: Kind) -> str | None:
    found = _ONE_FLOAT_TYPE.fullmatch(op.name)
    if found is None:
        return None
    return "f32" if found[2] == "S" else half.name.lower()
