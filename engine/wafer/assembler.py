"""Lays an image's programs and the target's costs out as the loop's `code` array."""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.image.bytecode import Instruction, Kind, Op, Register
from meshwright.engine.image.program import Program, TaskKind
from meshwright.engine.image.registers import MESSAGING
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.sdks.table import holds
from meshwright.engine.targets.spec import WaferSpec
from meshwright.engine.wafer.costs import paid_by_line, vector_table
from meshwright.engine.wafer.loop import fields as F

LARGE_PES = 4096
PERIOD = 8
"""A large grid is stepped up to this many cycles at a time, and the host and far PEs get news only between those."""


@dataclass(frozen=True)
class Code:
    words: NDArray[np.int64]
    programs: tuple[Program, ...]
    starts: tuple[int, ...]
    """Of each program's record."""

    @property
    def pes(self) -> NDArray[np.int64]:
        """A writable view of where each PE's records start."""
        return self.words[self.words[F.PES] : -F.FETCH_AHEAD]

    def locate(self, pc: int) -> tuple[Program, int]:
        """The program that holds an instruction, and the instruction's number in it."""
        index = bisect.bisect(self.starts, pc) - 1
        return self.programs[index], (pc - self.first_instruction(index)) // F.INSTRUCTION_SIZE

    def first_instruction(self, index: int) -> int:
        return int(self.words[self.starts[index] + F.FIRST_INSTRUCTION])

    def column(self, index: int, field: int) -> NDArray[np.int64]:
        """A writable view of one field of each of a program's instructions."""
        start = self.first_instruction(index) + field
        return self.words[start : start + len(self.programs[index].code) * F.INSTRUCTION_SIZE : F.INSTRUCTION_SIZE]


def assemble(image: WaferImage) -> Code:
    """The table of PEs at the end is left for the loader to fill."""
    spec = image.target.wafer
    header = _header(image, spec)
    parts, starts, size = [np.array(header, np.int64)], [], len(header)
    for program in image.programs:
        starts.append(size)
        parts.append(np.array(_program(program, size, spec), np.int64))
        size += len(parts[-1])
    parts[0][F.PES] = size
    words = np.concatenate([*parts, np.zeros(image.width * image.height + F.FETCH_AHEAD, np.int64)])
    return Code(words, image.programs, tuple(starts))


def _header(image: WaferImage, spec: WaferSpec) -> list[int]:
    header = [0] * F.VECTOR_OPS
    words = max(-(-image.width // 32), 1)
    header[F.GRID_WIDTH] = image.width
    header[F.ORIGIN_X], header[F.ORIGIN_Y] = image.origin
    header[F.CLOCK_FACTOR] = 1
    header[F.STRIP_WORDS] = words
    header[F.STRIP_COUNT] = -(-image.width * image.height // (32 * words))
    header[F.STRIP_SIZE] = -(-(F.BITS + F.SETS * words) // F.LINE) * F.LINE
    header[F.PERIOD] = _period(image)
    header[F.HAS_MESSAGES] = any(map(_has_messages, image.programs))
    header[F.OWNS_COLORS] = spec.queues_own_colors
    header[F.PACKS] = holds("packs-by-default", image.sdk)
    header[F.DISCARDS] = spec.discards_unrouted
    header[F.HOP_COST] = spec.costs.hop
    header[F.RAMP_COST] = spec.costs.ramp
    header[F.DISPATCH_COST] = max(spec.costs.dispatch, 1)
    header[F.WAVELET_COST] = spec.costs.data_task
    header[F.TEARDOWN_COST] = spec.costs.teardown
    header[F.DESCRIPTOR_COST] = spec.costs.descriptor
    header[F.RETURN_COST] = max(spec.costs.integer, 1)
    header[F.INPUT_DEPTH : F.INPUT_DEPTH + F.QUEUES] = spec.input_queue_depths
    return header + vector_table(spec)


def _period(image: WaferImage) -> int:
    """A stream with a small buffer would run dry between two looks of the host."""
    is_large = image.width * image.height >= LARGE_PES
    return PERIOD if is_large and all(each.buffer >= 4 * PERIOD for each in image.streams) else 1


def _has_messages(program: Program) -> bool:
    return any(each.op is Op.SET_CONFIG and each.arguments[0] == MESSAGING for each in program.code)


def _program(program: Program, start: int, spec: WaferSpec) -> list[int]:
    first = start + F.PROGRAM_SIZE + len(program.functions) * F.FUNCTION_SIZE
    words = [0] * F.TASK_FUNCTION + [-1] * (F.PROGRAM_SIZE - F.TASK_FUNCTION)
    words[F.FIRST_INSTRUCTION] = first
    words[F.FUNCTIONS] = start + F.PROGRAM_SIZE
    words[F.HALF] = program.half
    words[F.REGISTER_COUNT] = register_count(program)
    words[F.DSR_COUNT], words[F.FIFO_COUNT] = len(program.dsrs), len(program.fifos)
    words[F.SYMBOLS] = first + len(program.code) * F.INSTRUCTION_SIZE
    words[F.SYMBOL_COUNT] = len(program.symbols)
    words[F.DATA_TASKS] = sum(1 << task.id for task in program.tasks if task.kind is TaskKind.DATA)
    for queue in program.input_queues:
        words[F.CONTROL_OFFSET + queue.id] = queue.control_offset
    for task in sorted(program.tasks, key=lambda task: task.kind is TaskKind.CONTROL):
        if task.kind is not TaskKind.CONTROL:
            words[F.TASK_FUNCTION + task.id] = task.function
        if task.kind is TaskKind.CONTROL or not program.separate_control_tasks:
            words[F.CONTROL_FUNCTION + task.id] = task.function
    for function in program.functions:
        entry = first + function.start * F.INSTRUCTION_SIZE if function.end > function.start else 0
        words += [entry, function.registers, function.frame_bytes] + [0] * (F.FUNCTION_SIZE - 3)
    setup = None if program.setup is None else program.functions[program.setup]
    for number, (instruction, cost) in enumerate(zip(program.code, paid_by_line(program, spec.costs), strict=True)):
        in_setup = setup is not None and setup.start <= number < setup.end and instruction.op is not Op.PRINT
        words += _instruction(instruction, (0, min(cost[1], 1)) if in_setup else cost, first)
    return words + sorted(each.address << 32 | each.address + each.type.size for each in program.symbols)


def register_count(program: Program) -> int:
    return max(program.registers, 1, *(function.registers for function in program.functions))


def _instruction(instruction: Instruction, cost: tuple[int, int], first: int) -> list[int]:
    if instruction.op is Op.MOVE_DSD:
        instruction = instruction._replace(op=Op.OFFSET)
    result = -1 if instruction.result is None else instruction.result.number
    row = [0] * F.INSTRUCTION_SIZE
    row[F.OP] = instruction.op
    row[F.QUICK], row[F.KIND], row[F.RESULT] = _quick(instruction), instruction.kind, result
    row[F.COST], row[F.TAKEN_COST] = cost
    if instruction.op is not Op.VECTOR:
        row[F.MASK], row[F.SIGN] = _mask_and_sign(instruction.kind)
    for number, argument in enumerate(instruction.arguments):
        if isinstance(argument, Register):
            row[F.IN_REGISTER] |= 1 << number
            row[F.A + number] = argument.number
        else:
            row[F.A + number] = argument - 2**64 if argument >= 2**63 else argument
    if Op.JUMP <= instruction.op <= Op.JUMP_UNLESS:
        row[F.A] = first + row[F.A] * F.INSTRUCTION_SIZE
    return row


@cache
def _mask_and_sign(number: int) -> tuple[int, int]:
    kind = Kind(number)
    if kind.size == 8:
        return -1, 0
    values = 256**kind.size
    return values - 1, values // 2 if kind.name.startswith("I") else 0


def _quick(instruction: Instruction) -> int:
    """What `sprint` may take it for."""
    op, kind = instruction.op, instruction.kind
    second = instruction.arguments[1] if len(instruction.arguments) > 1 else 0
    if op in (Op.JUMP, Op.JUMP_UNLESS):
        return Op.JUMP_UNLESS if op is Op.JUMP_UNLESS or second == 0 else F.NOT_QUICK
    if op in (Op.JUMP_IF, Op.BOUND, Op.STORE, Op.VECTOR):
        return op
    if instruction.result is None:
        return F.NOT_QUICK
    if op in (Op.LOAD, Op.FRAME, Op.OFFSET, Op.FIELD, Op.AND, Op.OR, Op.XOR):
        return op
    if op is Op.MOVE:
        return Op.ADD if second == 0 else F.NOT_QUICK
    if kind >= Kind.F16:
        return F.ON_SINGLES if kind == Kind.F32 and op <= Op.DIVIDE else F.NOT_QUICK
    if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT):
        return op if second in range(64) and (kind != Kind.U64 or op is Op.SHIFT_LEFT) else F.NOT_QUICK
    is_signed_order = op in (Op.LESS, Op.LESS_EQUAL) and kind != Kind.U64
    return op if is_signed_order or op in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.EQUAL, Op.NOT_EQUAL) else F.NOT_QUICK
