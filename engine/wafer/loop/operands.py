"""The operands of a DSD operation: decoding them, and reading or writing one element."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.memory import load, store
from meshwright.engine.wafer.loop.primitives import inlined
from meshwright.engine.wafer.loop.reports import fault
from meshwright.engine.wafer.loop.rings import input_queue
from meshwright.engine.wafer.loop.state import State

UNLIMITED = 2**31 - 1
NO_LENGTH = 2**31
Three = tuple[int, int, int]
Span = tuple[int, int]
"""The lowest byte, and the one past the highest."""


def argument(s: State, pc: int, window: int, number: int) -> int:
    value = s.code[pc + F.A + number]
    return s.q[window + value] if s.code[pc + F.IN_REGISTER] >> number & 1 else value


def result_of(s: State, pc: int, window: int) -> int:
    """Its register's place in `q`, or -1."""
    return window + s.code[pc + F.RESULT] if s.code[pc + F.RESULT] >= 0 else -1


def operand_at(thread: int, number: int) -> int:
    return thread + F.OPERANDS + number * F.OPERAND_SIZE


def word_of(s: State, operand: int) -> int:
    return s.q[(operand + F.WORD) >> 1]


def form_of(word: int) -> int:
    return (word >> D.FORM) & 15


def signed16(value: int) -> int:
    return ((value & 0xFFFF) ^ 0x8000) - 0x8000


def dsr_of(s: State, pe: int, word: int) -> int:
    """0 if there is none: a descriptor in memory can be overwritten with anything."""
    exists = word & 0xFFFF < s.code[s.w[pe + F.PROGRAM] + F.DSR_COUNT]
    return s.w[pe + F.DSRS] + (word & 0xFFFF) * F.DSR_SIZE if exists else 0


def fifo_of(s: State, pe: int, word: int) -> int:
    exists = word & 0xFFFF < s.code[s.w[pe + F.PROGRAM] + F.FIFO_COUNT]
    return s.w[pe + F.FIFOS] + (word & 0xFFFF) * F.FIFO_SIZE if exists else 0


def describe(s: State, pe: int, row: int, word: int) -> None:
    """Puts a descriptor in a DSR or an operand, which begin alike."""
    s.q[(row + F.WORD) >> 1] = word
    s.w[row + F.SKIPPED] = s.w[row + F.CIRCLE_HEAD] = 0
    if form_of(word) == D.MEM4D:
        for field in range(8):
            s.u16[2 * (row + F.SHAPE) + field] = load(s, pe, ((word >> D.EXTENT) & 0xFFFF) + 2 * field, 2)


def point_dsr(s: State, pe: int, dsr: int, address: int) -> None:
    form = form_of(word_of(s, dsr))
    if form in (D.MEM1D, D.MEM4D):
        s.u16[2 * (dsr + F.WORD)] = address & 0xFFFF
    else:
        fault(s, pe, F.BAD_DESCRIPTOR, 1 if form == D.UNUSED else 0, 0)


def open_operand(s: State, pe: int, operand: int, word: int, width: int) -> int:
    """Returns the options that came with it from a DSR."""
    w = s.w
    options, dsr = 0, dsr_of(s, pe, word) if form_of(word) == D.DSR else 0
    if dsr:
        for field in range(F.PLACE):
            w[operand + field] = w[dsr + field]
        word, options = word_of(s, dsr), s.q[(dsr + F.DSR_OPTIONS) >> 1]
        if form_of(word) == D.UNUSED:
            fault(s, pe, F.BAD_DESCRIPTOR, 1, 0)
    else:
        describe(s, pe, operand, word)
    form, place = form_of(word), 0
    if form == D.FABRIC_IN:
        place = open_input(s, pe, word)
    elif form == D.FABRIC_OUT:
        place = open_output(s, pe, operand, word)
    elif form == D.FIFO:
        place = fifo_of(s, pe, word)
    if form >= D.FIFO and place == 0:
        fault(s, pe, F.BAD_DESCRIPTOR, 0, 0)
    w[operand + F.PLACE] = place
    w[operand + F.SOURCE_DSR] = dsr
    w[operand + F.WIDTH] = width
    return options


def input_color(s: State, pe: int, word: int) -> int:
    color, queue = word & 0xFF, (word >> D.QUEUE) & 0xFF
    if queue < F.QUEUES and (s.code[F.OWNS_COLORS] or color == D.UNNAMED):
        return s.w[pe + F.INPUT_COLOR + queue]
    return color if color < F.COLORS else -1


def open_input(s: State, pe: int, word: int) -> int:
    color = input_color(s, pe, word)
    if color < 0:
        fault(s, pe, F.UNBOUND_INPUT, (word >> D.QUEUE) & 0xFF, word & 0xFF)
    return input_queue(s, pe, color)


def open_output(s: State, pe: int, operand: int, word: int) -> int:
    """Also settles the color, in the operand's word."""
    color, queue = word & 0xFF, (word >> D.QUEUE) & 0xFF
    ring = s.w[pe + F.OUTPUT + min(queue, F.QUEUES)]
    if ring and queue < F.QUEUES and (s.code[F.OWNS_COLORS] or color == D.UNNAMED):
        color = s.w[ring + F.COLOR]
    if ring == 0 or not 0 <= color < F.COLORS:
        fault(s, pe, F.UNBOUND_OUTPUT, queue, word & 0xFF)
        return 0
    s.q[(operand + F.WORD) >> 1] = word & ~0xFF | color
    return ring


def extent_of(s: State, operand: int, writes: bool) -> int:
    """The elements it has left; UNLIMITED for an endless one, and NO_LENGTH for one that leaves it to the others."""
    word = word_of(s, operand)
    form, extent = form_of(word), (word >> D.EXTENT) & 0xFFFF
    if form == D.FIFO:
        length = s.w[s.w[operand + F.PLACE] + (F.WRITE_LENGTH if writes else F.READ_LENGTH)]
        return NO_LENGTH if length == 0 else UNLIMITED if length == D.ENDLESS else length
    if form == D.MEM4D:
        extent = 1
        for dimension in range(4):
            extent = min(extent * s.u16[2 * (operand + F.SHAPE) + dimension], 2**22)
    elif form < D.MEM1D:
        return NO_LENGTH
    elif form != D.MEM1D and extent == D.ENDLESS:
        return UNLIMITED
    return extent - s.w[operand + F.SKIPPED]


@inlined
def address_of(s: State, operand: int, element: int) -> int:
    word = word_of(s, operand)
    element += s.w[operand + F.SKIPPED]
    if form_of(word) == D.MEM1D and not is_circular(word):
        return (word + element * byte_stride(word, s.w[operand + F.WIDTH])) & 0xFFFF
    return (word + uneven_steps(s, operand, element) * step_bytes(s, operand)) & 0xFFFF


def uneven_steps(s: State, operand: int, element: int) -> int:
    word, steps = word_of(s, operand), 0
    if is_circular(word):
        return (element + s.w[operand + F.CIRCLE_HEAD]) % max((word >> D.STRIDE) & 0xFFFF, 1)
    if form_of(word) == D.MEM4D:
        # A stride is taken each time its dimension counts up without carrying into the next.
        shape = 2 * (operand + F.SHAPE)
        for dimension in range(4):
            carries = element // max(s.u16[shape + dimension], 1) if dimension < 3 else 0
            steps += (element - carries) * signed16(s.u16[shape + 4 + dimension])
            element = carries
    return steps


def byte_stride(word: int, width: int) -> int:
    return signed16(word >> D.STRIDE) * (4 if word >> D.WIDE & 1 else width)


def span_of(word: int, width: int, length: int) -> Span:
    """Of an evenly spaced operand."""
    start, stride = word & 0xFFFF, byte_stride(word, width)
    last = start + (length - 1) * stride
    return (start, last + width) if stride >= 0 else (last, start + width)


def widths_of(s: State, op: int) -> Three:
    table = F.VECTOR_OPS + op * F.VECTOR_OP_SIZE
    return s.code[table], s.code[table + 1], s.code[table + 2]


def is_even(word: int) -> bool:
    """Whether it is evenly spaced memory that starts where its word says."""
    return word & (15 << D.FORM | 1 << D.CIRCULAR | 1 << D.INDEX_OFFSET) == D.MEM1D << D.FORM


def placed_word(s: State, operand: int) -> int:
    """The word of an evenly spaced operand, with its skipped elements and its index taken into the address."""
    return word_of(s, operand) & ~(0xFFFF | 1 << D.INDEX_OFFSET) | start_of(s, operand)


def stride_of(s: State, operand: int) -> int:
    """In bytes."""
    word = word_of(s, operand)
    return byte_stride(word, s.w[operand + F.WIDTH]) if form_of(word) == D.MEM1D else 0


def start_of(s: State, operand: int) -> int:
    """`address_of` the first element of an evenly spaced operand."""
    return (word_of(s, operand) + s.w[operand + F.SKIPPED] * stride_of(s, operand)) & 0xFFFF


def is_circular(word: int) -> bool:
    return form_of(word) == D.MEM1D and word >> D.CIRCULAR & 1 != 0


def step_bytes(s: State, operand: int) -> int:
    """What a stride of 1 is, for an operand in memory."""
    return 4 if word_of(s, operand) >> D.WIDE & 1 else s.w[operand + F.WIDTH]


def fifo_action(word: int, writes: bool) -> int:
    return (word >> (D.WHEN_FULL if writes else D.WHEN_EMPTY)) & 3


def fifo_can(s: State, fifo: int, width: int, writes: bool) -> bool:
    """Whether an element fits or is there. If not, the other end is asked to tell when it is."""
    fill = s.w[fifo + F.FIFO_FILL]
    can = fill + width <= s.w[fifo + F.FIFO_BYTES] if writes else fill >= width
    if not can:
        s.w[fifo + (F.WANTS_ROOM if writes else F.WANTS_DATA)] = width
    return can


def fifo_push(s: State, pe: int, fifo: int, width: int, value: int) -> None:
    w = s.w
    for half in range(width >> 1):
        offset = (w[fifo + F.FIFO_HEAD] + w[fifo + F.FIFO_FILL]) % w[fifo + F.FIFO_BYTES]
        store(s, pe, w[fifo + F.FIFO_ADDRESS] + offset, 2, value >> 16 * half)
        w[fifo + F.FIFO_FILL] += 2
    if 0 < w[fifo + F.WANTS_DATA] <= w[fifo + F.FIFO_FILL]:
        w[fifo + F.WANTS_DATA] = 0
        w[pe + F.ACTIVE] |= w[fifo + F.ON_PUSH]


def fifo_pop(s: State, pe: int, fifo: int, width: int) -> int:
    w = s.w
    value = 0
    for half in range(width >> 1):
        value |= load(s, pe, w[fifo + F.FIFO_ADDRESS] + w[fifo + F.FIFO_HEAD], 2) << 16 * half
        w[fifo + F.FIFO_HEAD] = (w[fifo + F.FIFO_HEAD] + 2) % w[fifo + F.FIFO_BYTES]
        w[fifo + F.FIFO_FILL] -= 2
    if 0 < w[fifo + F.WANTS_ROOM] <= w[fifo + F.FIFO_BYTES] - w[fifo + F.FIFO_FILL]:
        w[fifo + F.WANTS_ROOM] = 0
        w[pe + F.ACTIVE] |= w[fifo + F.ON_POP]
    return value
