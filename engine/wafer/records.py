"""Builds the records of one PE, as a template that every PE with the same program and routes is stamped from."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import lru_cache, reduce
from itertools import chain, combinations
from operator import or_

import numpy as np

from meshwright.engine.geometry import Direction
from meshwright.engine.image import descriptors as D
from meshwright.engine.image import registers as R
from meshwright.engine.image.bytecode import MICROTHREAD_TASKS, Instruction, Op, Register
from meshwright.engine.image.program import Program, TaskKind
from meshwright.engine.image.routes import FilterKind, Route
from meshwright.engine.targets.spec import COLORS, MICROTHREADS, WaferSpec
from meshwright.engine.wafer.assembler import Code, register_count
from meshwright.engine.wafer.loop import fields as F

_MEMCPY_PORT_DEPTH = 2
_UNASSIGNED_INPUT_DEPTH = 4
"""Of a WSE-2 color whose input queue the vendor's compiler would choose."""
_UNNAMED_OUTPUT_DEPTH = 2
_NO_ROUTE = Route(())
_MAKES_ADDRESSES = (Op.MOVE, Op.ADD, Op.OR, Op.OFFSET, Op.MOVE_DSD, Op.LOAD, Op.STORE)


def memory_size(program: Program) -> int:
    return -(-(stack_start(program) + program.stack_bytes) // 8) * 8


def stack_start(program: Program) -> int:
    return -(-len(program.data) // 8) * 8


class Template:
    """`words` count from the PE's own start; those listed in `relocations` need that start added."""

    def __init__(
        self,
        code: Code,
        index: int,
        routes: Mapping[int, Route],
        buffers: Mapping[int, int],
        spec: WaferSpec,
        filled: Container[str],
    ) -> None:
        """`index` is the program's, or -1. `buffers` has the depth of each color's host port, where it is a stream.

        `filled` are the symbols that are given data before the run.
        """
        self.program = program = code.programs[index] if index >= 0 else None
        self.words = [0] * (F.CORE_SIZE if program else F.ROUTER_SIZE)
        self.relocations: list[int] = []
        self.slots = [0] * COLORS
        self.starts_awake = False
        self._spec = spec
        self._feeds: list[int] = []
        self._reroutes = program is not None and reroutes(program)
        swapping = {color for color, route in routes.items() if route.swap_x or route.swap_y}
        swapping |= {color ^ 1 for color in swapping}
        if program:
            self._add_core(program, code, index)
        colors = range(COLORS) if self._reroutes else sorted({*routes, *swapping})
        for color in colors:  # Slots start on a line of the cache, so less is wasted with nothing between them.
            self._add_slot(color, routes.get(color, _NO_ROUTE), color in swapping)
        if program:
            self._add_output_queues(program)
            self._add_unwritten(program, filled)
        for color in colors:
            self._add_ends(color, routes.get(color, _NO_ROUTE), buffers.get(color))
        self.words[F.LINK_SHARERS] = -1 if self._reroutes else _link_sharers(routes)
        for feed, following in zip(self._feeds, self._feeds[1:] + self._feeds[:1], strict=True):
            self._link(feed + F.NEXT_FEED, following)
        if self._feeds:
            self._link(F.FEED, self._feeds[0])
        self._link(F.END, self._reserve(0))
        self.size = len(self.words) + (memory_size(program) // 4 if program else 0)
        self.size += -self.size % F.LINE

    def _reserve(self, size: int) -> int:
        """Records start on even words, so that their 64-bit fields are aligned."""
        start = len(self.words) + len(self.words) % 2
        self.words += [0] * (start + size - len(self.words))
        return start

    def _link(self, field: int, record: int) -> None:
        self.words[field] = record
        self.relocations.append(field)

    def _ring(self, depth: int, color: int, queue: int, capacity: int = 0) -> int:
        ring = self._reserve(F.RING_SIZE + max(depth, capacity) * F.WAVELET_SIZE)
        self._fill_ring(ring, ring + F.RING_SIZE, depth, color)
        self.words[ring + F.QUEUE] = queue
        return ring

    def _fill_ring(self, ring: int, entries: int, depth: int, color: int) -> None:
        self._link(ring + F.ENTRIES, entries)
        self._link(ring + F.OWNER, 0)
        self.words[ring + F.DEPTH] = depth
        self.words[ring + F.COLOR] = color

    def _add_core(self, program: Program, code: Code, index: int) -> None:
        words = self.words
        words[F.PROGRAM] = code.starts[index]
        words[F.MEMORY_SIZE] = memory_size(program)
        words[F.STACK] = stack_start(program)
        words[F.TASK] = -1
        bound = {task.id for task in program.tasks if task.kind is not TaskKind.CONTROL}
        unblocked = {*bound, *program.unblocked} - {*program.blocked}
        words[F.UNBLOCKED] = sum(1 << task for task in unblocked if task < MICROTHREAD_TASKS)
        words[F.THREADS_BLOCKED] = sum(1 << task for task in set(program.blocked)) >> MICROTHREAD_TASKS
        words[F.ACTIVE] = sum(1 << task for task in set(program.activated))
        words[F.INPUT_COLOR : F.INPUT_COLOR + F.QUEUES] = self._input_colors(program)
        words[F.THREAD_ROWS] = 1 + _microthread_rows(program)
        self._link(F.THREADS, self._reserve(words[F.THREAD_ROWS] * F.THREAD_SIZE))
        self._link(F.REGISTERS, self._reserve(2 * register_count(program)))
        self._link(F.DSRS, self._reserve(len(program.dsrs) * F.DSR_SIZE))
        self._link(F.FIFOS, self._reserve(0))
        for fifo in program.fifos:
            tasks = [0 if task is None else 1 << task for task in (fifo.on_push, fifo.on_pop)]
            words += fifo.address, fifo.size, 0, 0, 0, 0, *tasks, 0, 0
        if program.setup is not None:
            setup = program.functions[program.setup]
            words[F.PC] = code.first_instruction(index) + setup.start * F.INSTRUCTION_SIZE
            words[F.FRAME], words[F.STACK_TOP] = words[F.STACK], words[F.STACK] + setup.frame_bytes
        self.starts_awake = bool(words[F.PC] or words[F.ACTIVE])

    def _add_unwritten(self, program: Program, filled: Container[str]) -> None:
        blank = [each for each in program.symbols if each.is_blank and not each.library and each.name not in filled]
        if blank or any(each.op is Op.FORGET for each in program.code):
            bits = np.zeros(-(-memory_size(program) // 64) * 32, bool)
            for symbol in blank:
                bits[(symbol.address + 1) // 2 : (symbol.address + symbol.type.size) // 2] = True
            self._link(F.UNWRITTEN, self._reserve(0))
            self.words += np.packbits(bits, bitorder="little").view(np.int32).tolist()

    def _input_colors(self, program: Program) -> list[int]:
        colors = [-1] * F.QUEUES
        for queue in program.input_queues:
            colors[queue.id] = -1 if queue.color is None else queue.color
        return colors

    def _add_output_queues(self, program: Program) -> None:
        depths = [*self._spec.output_queue_depths]
        colors = {queue.id: queue.color for queue in program.output_queues}
        named = {use.queue for use in program.fabric_uses if use.sends}
        numbers = [n for n in range(len(depths)) if n in colors or n in named or None in named or self._reroutes]
        if None in named:
            numbers.append(F.QUEUES)
        for number in numbers:
            depth = depths[number] if number < F.QUEUES else _UNNAMED_OUTPUT_DEPTH
            color = colors.get(number)
            self._feeds.append(self._ring(depth, -1 if color is None else color, number))
            self._link(F.OUTPUT + number, self._feeds[-1])

    def _add_slot(self, color: int, route: Route, swapped: bool) -> None:
        words = self.words
        words += [0] * (-len(words) % F.LINE)
        self.slots[color] = slot = self._reserve(F.SLOT_SIZE)
        depth = self._spec.router_depth
        entries = slot + F.SLOT_ENTRIES if depth <= F.DEEPEST_SLOT else self._reserve(depth * F.WAVELET_SIZE)
        self._fill_ring(slot, entries, depth, color)
        self._link(F.SLOT + color, slot)
        for field in (F.POPPED_AT, F.PUSHED_AT, F.REROUTED_AT, F.CLAIMED_AT):
            words[slot + field] = -1
        words[slot + F.SWAPPED] = swapped
        words[slot + F.CURRENT] = route.start
        flags = {F.SWAP_X: route.swap_x, F.SWAP_Y: route.swap_y, F.FROZEN: route.teardown, F.RING_MODE: route.ring}
        words[slot + F.MODE] = sum(flag for flag, on in flags.items() if on) | route.pop << F.POP_SHIFT
        for number, position in enumerate(route.positions):
            words[slot + F.POSITION + number] = int(position.tx) | int(position.rx) << F.PORTS
        rx, tx = route.in_force(route.start)
        takes = not route.teardown and (tx or self._spec.discards_unrouted)
        words[slot + F.RX], words[slot + F.TX] = int(rx) if takes else 0, int(tx)
        is_plain = len(rx) == 1 and route.filter.kind is FilterKind.NONE and not swapped
        words[slot + F.OPEN] = words[slot + F.RX] if is_plain else 0

    def _add_ends(self, color: int, route: Route, buffer: int | None) -> None:
        """A slot's filter, and its rings to and from the core and the host."""
        slot = self.slots[color]
        if route.filter.kind is not FilterKind.NONE or self._reroutes:
            self._link(slot + F.FILTER, self._reserve(0))
            self.words += map(int, route.filter)
        if self.program:
            self._add_input_queue(self.program, slot, color, route)
        if Direction.HOST in route.rx:
            self._feeds.append(self._host_port(slot + F.HOST_INPUT, color, buffer))
        if Direction.HOST in route.tx:
            self._host_port(slot + F.NEXT + F.HOST_PORT, color, buffer)

    def _host_port(self, field: int, color: int, buffer: int | None) -> int:
        port = self._ring(max(buffer or 0, _MEMCPY_PORT_DEPTH), color, F.HOST_QUEUE)
        self.words[port + F.ALERT] = -1
        self._link(field, port)
        return port

    def _add_input_queue(self, program: Program, slot: int, color: int, route: Route) -> None:
        """A color has a ring of its own, which takes the number and depth of the queue that it is bound to."""
        owns, depths = self._spec.queues_own_colors, self._spec.input_queue_depths
        queues = [queue.id for queue in program.input_queues if queue.color == color]
        if not owns:
            queues += [u.queue for u in program.fabric_uses if not u.sends and u.color == color and u.queue is not None]
        if not (queues or self._reroutes or Direction.RAMP in route.tx):
            return
        if queues:
            queue, depth = queues[0], depths[queues[0]]
        else:
            queue, depth = -1 if owns else F.QUEUES, _UNASSIGNED_INPUT_DEPTH
        ring = self._ring(depth, color, queue, max(depths) if self._reroutes else 0)
        self.words[ring + F.TASK_ID] = max(queue, 0) if owns else color
        self._link(slot + F.NEXT + F.RAMP_PORT, ring)


def _link_sharers(routes: Mapping[int, Route]) -> int:
    outputs = {color: reduce(or_, (int(each.tx) for each in route.positions), 0) for color, route in routes.items()}
    pairs = (pair for pair in combinations(outputs, 2) if outputs[pair[0]] & outputs[pair[1]])
    return sum(1 << color for color in set(chain(*pairs)))


@lru_cache(maxsize=1024)
def reroutes(program: Program) -> bool:
    """Whether it may use the registers of a color or queue, even one that the layout leaves unused."""
    return any(map(_may_reroute, program.code))


def _may_reroute(instruction: Instruction) -> bool:
    op, arguments = instruction.op, instruction.arguments
    if op in (Op.SET_CONFIG, Op.GET_CONFIG):
        address = arguments[0]
        if isinstance(address, Register):
            return True
        return address < R.TIMESTAMP_WORDS or R.POSITION <= address < R.INPUT_QUEUE_COUNT
    # A pointer to a register starts as a constant, in words or in bytes.
    constants = (each for each in arguments[:2] if isinstance(each, int)) if op in _MAKES_ADDRESSES else ()
    return any(R.ROUTE <= (each >> 1 if each >> 15 == 1 else each) < R.SWITCH + COLORS for each in constants)


def _microthread_rows(program: Program) -> int:
    """As many as can be live at once: one for each async operation, unless its queue is only known at run time."""
    rows = 0
    for instruction in program.code:
        if instruction.op is not Op.VECTOR:
            continue
        *operands, _, options = (*instruction.arguments, 0, 0, 0, 0, 0)[:5]
        forms = {None if isinstance(word, Register) else word >> D.FORM & 15 for word in operands}
        may_be_async = isinstance(options, Register) or options >> D.ASYNC & 1
        if D.DSR in forms or (None in forms and (may_be_async or program.dsrs)):
            return MICROTHREADS + 1
        if may_be_async and forms & {D.FABRIC_IN, D.FABRIC_OUT, D.FIFO}:
            rows += MICROTHREADS if isinstance(options, Register) else 1
    return min(rows, MICROTHREADS + 1)
