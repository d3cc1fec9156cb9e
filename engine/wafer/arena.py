"""The loop's arrays, and the ways that the rest of the program reads them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.image.bytecode import Op
from meshwright.engine.image.program import Function, Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.assembler import assemble
from meshwright.engine.wafer.loader import PAGE_WORDS, load, strips_of
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.records import reroutes

MOST_WORKERS = 64


class Wavelet(NamedTuple):
    payload: int
    color: int
    control: bool
    outputs: Direction
    sender: Point | None
    """None for the host."""
    sent: int
    span: Span | None


class Call(NamedTuple):
    function: Function
    instruction: int
    span: Span | None
    window: int
    frame: int


class Problem(NamedTuple):
    """A fault or a warning, as the loop records it. The code is 0 for none, and says what `a` and `b` are."""

    code: int
    pc: int
    cycle: int
    a: int
    b: int


class Arena:
    def __init__(self, image: WaferImage) -> None:
        self.image = image
        self.reroutes = any(map(reroutes, image.programs))
        self.code = assemble(image)
        self.w, self.colors = load(image, self.code)
        self.pes: NDArray[np.int64] = self.code.pes.reshape(image.height, image.width)
        """Where each PE's records start, or 0."""
        self.cores: NDArray[np.int64] = self.pes[image.program_at >= 0]
        self.dirty = np.ones(len(self.w) // PAGE_WORDS, np.uint8)
        self.watch = np.zeros(self.pes.size, np.uint8)
        self.probe = np.zeros(0, np.int64)
        self.io = np.zeros(1, np.uint32)
        self.strips = strips_of(self.w, self.code)
        self._crew = np.zeros(F.BANDS + MOST_WORKERS * F.BAND_SIZE, np.int64)
        self._owns: list[NDArray[np.int64]] = []
        prints = [any(each.op is Op.PRINT for each in program.code) for program in image.programs]
        self._printers = int(np.count_nonzero(np.array([*prints, False])[image.program_at]))
        self._size_log()

    def set_watch(self, bit: int, chosen: NDArray[np.bool_]) -> None:
        """Sets one of the `WATCH_*` bits on the chosen PEs, and clears it on the others."""
        self.watch[:] = self.watch & (0xFF ^ bit) | chosen.ravel() * np.uint8(bit)
        self._size_log()

    def _size_log(self) -> None:
        """Makes room for a batch of events and all that one more block of cycles can add."""
        breaking, traced = (np.count_nonzero(self.watch & bit) for bit in (F.WATCH_BREAK, F.WATCH_TRACE))
        for_hits = F.LOG_BATCH + (breaking + traced) * F.EVENTS_PER_CYCLE + self._printers
        of_a_block = (traced * F.EVENTS_PER_CYCLE + self._printers) * int(self.code.words[F.PERIOD])
        size = F.LOG + (for_hits + of_a_block) * F.EVENT_SIZE
        if size > len(self.probe):
            settings, self.probe = self.probe[: F.LOG], np.zeros(size, np.int64)
            self.probe[: len(settings)] = settings
        self.probe[F.HIT_ROOM] = for_hits
        self.use_io(self.io)

    @contextmanager
    def keeping_writes(self, pe: int, room: int) -> Iterator[NDArray[np.int64]]:
        """The loop puts what the PE writes in the rows of this ring."""
        start = len(self.probe)
        self.probe = np.concatenate([self.probe, np.zeros(room * F.WRITE_SIZE, np.int64)])
        self.probe[[F.FLOW_PE, F.FLOW_AT, F.FLOW_ROOM, F.FLOW_COUNT]] = pe, start, room, 0
        self.use_io(self.io)
        try:
            yield self.probe[start:].reshape(room, F.WRITE_SIZE)
        finally:
            self.probe = self.probe[:start].copy()
            self.probe[F.FLOW_PE] = 0
            self.use_io(self.io)

    def use_io(self, io: NDArray[np.uint32]) -> None:
        self.io = io
        views = (self.w.view(item) for item in (np.uint8, np.uint16, np.uint32, np.int64))
        self._shared: list[NDArray[Any]] = [self.w, *views, self.code.words, io, self.dirty, self.probe, self.watch]
        self.state = State(*(array.data for array in (*self._shared, self._crew, self._own(0))))

    def table_for(self, worker: int) -> NDArray[np.uintp]:
        """`state` as the compiled loop takes it. It holds until `state` is replaced."""
        return np.array([array.ctypes.data for array in (*self._shared, self._crew, self._own(worker))], np.uintp)

    def _own(self, worker: int) -> NDArray[np.int64]:
        if worker == len(self._owns):
            self._owns.append(np.zeros((self.code.words[F.PES] >> F.TALLY_SHIFT) + F.LINE, np.int64))
            self._owns[worker][F.WORKER] = worker
        return self._owns[worker]

    def runs(self, index: int) -> NDArray[np.int64]:
        """How often each of a program's scalar instructions ran, going by the next one that is charged any cycles."""
        spent, costs = self.tallies(index, F.SPENT), self.code.column(index, F.COST)
        charged = np.flatnonzero(costs)
        runs: NDArray[np.int64] = np.append(spent[charged] // costs[charged], 0)
        return runs[np.searchsorted(charged, np.arange(len(costs)))]

    def tallies(self, index: int, count: int) -> NDArray[np.int64]:
        """One of the profile's counts, for each instruction of a program."""
        numbers = np.arange(len(self.code.programs[index].code))
        return self.tallies_at(self.code.first_instruction(index) + numbers * F.INSTRUCTION_SIZE, count)

    def tallies_at(self, records: NDArray[np.int64], count: int) -> NDArray[np.int64]:
        parts = np.array([own[(records >> F.TALLY_SHIFT) + count] for own in self._owns])
        return np.asarray(parts.max(axis=0) if count == F.BANK_PAIR else parts.sum(axis=0))

    @property
    def is_idle(self) -> bool:
        return not self.strips[:, : F.SUMMARY + F.ROUTER_SETS].any()

    @property
    def cycle(self) -> int:
        return self.state.w[F.CYCLE]

    def pe(self, x: int, y: int) -> int:
        return int(self.pes[y, x]) if self.image.bounds.contains((x, y)) else 0

    def point(self, pe: int) -> Point:
        return self.point_of(self.state.w[pe + F.INDEX])

    def point_of(self, index: int) -> Point:
        y, x = divmod(index, self.image.width)
        return Point(x, y)

    def points(self, pes: NDArray[np.integer[Any]]) -> tuple[Point, ...]:
        rows, columns = np.divmod(self.w[pes + F.INDEX], self.image.width)
        return tuple(map(Point, columns.tolist(), rows.tolist()))

    def program(self, pe: int) -> Program | None:
        return self.image.program(*self.point(pe))

    def memory(self, pe: int) -> NDArray[np.uint8]:
        w = self.state.w
        start = 4 * w[pe + F.END]
        return self.w.view(np.uint8)[start : start + (w[pe + F.MEMORY_SIZE] if w[pe + F.PROGRAM] else 0)]

    def span(self, pc: int) -> Span | None:
        if not pc:
            return None
        program, number = self.code.locate(pc)
        return program.code[number].span

    def function_at(self, pc: int) -> Function:
        program, number = self.code.locate(pc)
        return program.function_at(number)

    def problem_at(self, record: int) -> Problem:
        return Problem(*self.w[record : record + len(Problem._fields)].tolist())

    def calls(self, pe: int) -> list[Call]:
        """The main thread's call stack, innermost first."""
        w, q = self.state.w, self.state.q
        if not w[pe + F.PROGRAM]:
            return []
        pc, window, frame = w[pe + F.PC], w[pe + F.WINDOW], w[pe + F.FRAME]
        calls = []
        while pc:
            program, number = self.code.locate(pc)
            function = program.function_at(number)
            span = program.code[number].span or function.span
            calls.append(Call(function, number, span, window, frame))
            if window == w[pe + F.REGISTERS] >> 1:
                break
            pc, window, frame = q[window - 2], q[window - 1] >> 16, q[window - 1] & 0xFFFF
        return calls

    def depth(self, point: Point, window: int) -> int:
        """0 in a task itself, and more with each call that it is in."""
        return window - (self.state.w[self.pe(*point) + F.REGISTERS] >> 1)

    def line(self, pe: int) -> Span | None:
        """Where the main thread is, in the user's own code if it is inside a library."""
        calls = self.calls(pe)
        return next((call.span for call in calls if not call.function.library), calls[0].span if calls else None)

    def threads(self, pe: int) -> list[int]:
        """The rows of the live DSD operations."""
        w = self.state.w
        rows = range(w[pe + F.THREAD_ROWS]) if w[pe + F.PROGRAM] else ()
        return [w[pe + F.THREADS] + row * F.THREAD_SIZE for row in rows if w[pe + F.LIVE] >> row & 1]

    def slots(self, pe: int) -> dict[int, int]:
        return {color: slot for color in range(F.COLORS) if (slot := self.state.w[pe + F.SLOT + color])}

    def slots_by_color(self, pes: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.int64]]]:
        """For each color: which of the PEs have a slot for it, and those slots."""
        for color in self.colors:
            slots = self.w[pes + F.SLOT + color]
            having = np.flatnonzero(slots)
            if having.size:
                yield color, having, slots[having].astype(np.int64)

    def output_queues(self, pe: int) -> list[int]:
        w = self.state.w
        return [ring for n in range(F.QUEUES + 1) if w[pe + F.PROGRAM] and (ring := w[pe + F.OUTPUT + n])]

    def wavelets(self, ring: int, most: int = 16) -> list[Wavelet]:
        w = self.state.w
        places = ((w[ring + F.HEAD] + n) % w[ring + F.DEPTH] for n in range(min(w[ring + F.COUNT], most)))
        return [self.wavelet_at(w[ring + F.ENTRIES] + place * F.WAVELET_SIZE) for place in places]

    def sending_line(self, sender: Point, tag: int) -> Span | None:
        program = self.image.program(*sender)
        return program.code[tag >> F.INSTRUCTION_SHIFT].span if program else None

    def wavelet_at(self, at: int) -> Wavelet:
        w = self.state.w
        tag, sender, span = w[at + F.TAG], None, None
        if w[at + F.SENDER] >= 0:
            sender = self.point_of(w[at + F.SENDER])
            span = self.sending_line(sender, tag)
        color, outputs = tag >> F.COLOR_SHIFT & F.COLOR_MASK, Direction(tag >> F.OUTPUTS_SHIFT & F.ALL_PORTS)
        payload = self.state.u32[at + F.PAYLOAD]
        return Wavelet(payload, color, bool(tag & F.IS_CONTROL), outputs, sender, w[at + F.SENT], span)
