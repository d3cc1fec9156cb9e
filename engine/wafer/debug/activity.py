"""Words for what a PE is doing, shared by the inspector, the hang report and traces."""

from __future__ import annotations

from typing import NamedTuple

from meshwright.engine.geometry import Direction
from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import VectorOp
from meshwright.engine.image.routes import Position
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import CopyIn, CopyOut, Launch, Receive, Send, StreamIn
from meshwright.engine.wafer.host import HostSide
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import UNLIMITED, form_of, input_color, operand_at, word_of
from meshwright.engine.wafer.loop.rings import has_ready, has_room

LOST_ACTIVATION = (
    "this operation ended while the task was active already, and activations do not add up. "
    "Give each operation a task of its own"
)


class Need(NamedTuple):
    """The operand that holds an operation up."""

    form: int
    writes: bool
    place: int
    """Its ring or FIFO; 0 for a color with no route to the core."""
    color: int
    queue: int

    def __str__(self) -> str:
        if self.form == D.FIFO:
            return "room in a FIFO" if self.writes else "data in a FIFO"
        queue = "" if self.queue == D.UNNAMED else f" ({'output' if self.writes else 'input'} queue {self.queue})"
        return f"{'room to send' if self.writes else 'a wavelet'} on color {self.color}{queue}"


def operands(arena: Arena, pe: int, thread: int) -> list[Need]:
    """The operands that can make it wait, sources first."""
    s, found = arena.state, []
    for number in (1, 2, 0):
        operand = operand_at(thread, number)
        word = word_of(s, operand)
        if (form := form_of(word)) >= D.FABRIC_IN:
            color = input_color(s, pe, word) if form == D.FABRIC_IN else word & 0xFF
            found.append(Need(form, number == 0, s.w[operand + F.PLACE], color, word >> D.QUEUE & 0xFF))
    return found


def need_of(arena: Arena, pe: int, thread: int) -> Need | None:
    s = arena.state
    for need in operands(arena, pe, thread):
        if need.form == D.FIFO:
            fill = s.w[need.place + F.FIFO_FILL]
            width = s.w[operand_at(thread, 0 if need.writes else 1) + F.WIDTH]
            ready = fill + width <= s.w[need.place + F.FIFO_BYTES] if need.writes else fill >= width
        else:
            ready = has_room(s, need.place) if need.writes else has_ready(s, need.place, arena.cycle)
        if not ready:
            return need
    return None


def operation_name(arena: Arena, pc: int) -> str:
    return f"@{VectorOp(arena.state.code[pc + F.KIND]).name.lower()}"


def progress(arena: Arena, thread: int) -> str:
    done, length = arena.state.w[thread + F.DONE], arena.state.w[thread + F.LENGTH]
    return f"{done:,} so far" if length == UNLIMITED else f"{done:,} of {length:,}"


def task_name(arena: Arena, pe: int, task: int) -> str:
    program, start = arena.program(pe), arena.state.w[pe + F.PROGRAM]
    field = F.TASK_FUNCTION + task if task < F.CONTROL_TASK else F.CONTROL_FUNCTION + task - F.CONTROL_TASK
    function = arena.state.code[start + field] if 0 <= task < F.LAUNCHED else -1
    return program.functions[function].name if program and function >= 0 else f"ID {task}"


def positions(arena: Arena, slot: int) -> list[Position]:
    """Each switch position with what it keeps from those before; an invalid one is empty."""
    found, rx, tx = [], 0, 0
    for number in range(4):
        sides = arena.state.w[slot + F.POSITION + number]
        rx, tx = sides >> F.PORTS or rx, sides & F.ALL_PORTS or tx
        found.append(Position(Direction(rx), Direction(tx)) if sides else Position())
    return found


def host_wants(arena: Arena, host: HostSide, ticket: int) -> str:
    command = host.pending[ticket]
    if isinstance(command, Send | Receive):
        stream = host.streams[command.stream]
        moved = stream.moved if stream.tickets[0] == ticket else 0
        if isinstance(command, Send):
            return f"to send on stream {command.stream!r}: {moved:,} of {command.words.size:,} are taken"
        moved += arena.state.w[stream.port + F.COUNT]
        return f"on stream {command.stream!r}: it has {moved:,} of {command.length:,}"
    if isinstance(command, Launch):
        return f"to launch {command.export!r}"
    if isinstance(command, CopyIn | CopyOut):
        return f"to copy {command.export!r} {'to' if isinstance(command, CopyIn) else 'from'} the device"
    return f"to stream {'to' if isinstance(command, StreamIn) else 'from'} the device on color {command.color}"
