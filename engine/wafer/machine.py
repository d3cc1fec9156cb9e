"""The wafer simulator, as the rest of the program sees it."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, error, suggest
from meshwright.engine.geometry import Point
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.profile import Link
from meshwright.engine.runs.simulator import SEED_VARIABLE, Halt
from meshwright.engine.runs.views import Entry, Frame, Inspection, Look
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import Command, Words
from meshwright.engine.wafer.debug import frames, inspection
from meshwright.engine.wafer.debug.activity import host_wants
from meshwright.engine.wafer.debug.color_names import with_color_names
from meshwright.engine.wafer.debug.debugger import WaferDebugger
from meshwright.engine.wafer.debug.events import EventLog, Printed, SavedLines
from meshwright.engine.wafer.debug.profile import busiest_lines, hottest_link
from meshwright.engine.wafer.debug.stranded import has_leftovers, still_launched
from meshwright.engine.wafer.host import HostSide
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.pages import PAGE_BYTES, Pages, PageStore, differing
from meshwright.engine.wafer.problems import problems
from meshwright.engine.wafer.stepper import Mode, Stepper

_LEAST_LOOKAHEAD, _MOST_LOOKAHEAD = 256, 8192
"""Cycles that a core may run ahead of the clock while nothing else can see it. Its memory stays in the cache."""
_AHEAD_IN_ALL = 2**26
"""Of all the cores together, since the loop cannot stop before each has had its turn."""
_HEAVY_PACE = 1000
"""Work a cycle, in units of a few nanoseconds, from which blocks of cycles and threads pay."""


class WaferCheckpoint(NamedTuple):
    pages: Pages
    host: HostSide
    printed: SavedLines

    @property
    def nbytes(self) -> int:
        return len(self.pages) * PAGE_BYTES

    def shared_bytes(self, other: WaferCheckpoint) -> int:
        return self.nbytes - len(differing(self.pages, other.pages)) * PAGE_BYTES


class Wafer:
    heat_maps = frames.HEAT_MAPS

    def __init__(self, image: WaferImage, mode: Mode | None = None) -> None:
        if not image.ok:
            raise DiagnosticError(*(each for each in image.diagnostics if each.is_error))
        self.image = image
        self.arena = Arena(image)
        self.host = HostSide(self.arena)
        self.events = EventLog(self.arena)
        self.debugger = self.profiler = WaferDebugger(self.arena, self.events)
        self._stepper = Stepper(self.arena, mode)
        self._pages = PageStore(self.arena)
        self._lookahead = min(max(_AHEAD_IN_ALL // (len(self.arena.cores) + 1), _LEAST_LOOKAHEAD), _MOST_LOOKAHEAD)
        self.arena.probe[F.HEAVY_PACE] = _HEAVY_PACE
        self.arena.code.words[F.JITTER] = _seed()
        self.inputs = hashlib.sha256() if os.environ.get(SEED_VARIABLE) else None
        """Of all that the host has asked for, where runs under several seeds are to be compared."""

    @property
    def cycle(self) -> int:
        return self.arena.cycle

    @property
    def hops(self) -> int:
        """Wavelets that have crossed a link between two PEs."""
        pes = self.arena.pes[self.arena.pes > 0]
        return sum(int(self.arena.w[pes + F.LOAD + port].sum(dtype=np.int64)) for port in range(F.RAMP_PORT))

    @property
    def host_cycles(self) -> int:
        """What the host's links have taken, apart from `cycle`."""
        return self.host.cycles

    @property
    def is_timed(self) -> bool:
        """Whether some PE has started its cycle counter."""
        return bool(self.arena.w[F.TIMED])

    def skew_counters(self) -> None:
        """Makes the cycle counters read more than has passed, to show which results follow from them."""
        self.arena.code.words[F.CLOCK_FACTOR] = 3

    @property
    def log(self) -> list[Printed]:
        """The lines that PEs have printed."""
        return self.events.lines()

    def has_answered(self) -> bool:
        """Whether it is a memcpy program and every launch is over, so that a host could end it."""
        return self.image.memcpy is not None and not len(still_launched(self.arena))

    def hottest_link(self) -> Link | None:
        return hottest_link(self)

    def submit(self, command: Command) -> int:
        if self.inputs:
            self.inputs.update(pickle.dumps(command))
        return self.host.submit(command)

    def done(self, ticket: int) -> bool:
        return ticket < self.host.issued and ticket not in self.host.pending

    def result(self, ticket: int) -> Words | None:
        return self.host.results.get(ticket)

    def advance(self, until: int) -> Halt:
        arena, host = self.arena, self.host
        probe, w = arena.state.probe, arena.state.w
        if self.cycle >= F.LAST_CYCLE:
            raise DiagnosticError(error("max-cycles", f"a run cannot go past cycle {F.LAST_CYCLE:,}"))
        probe[F.UNTIL] = min(until, F.LAST_CYCLE, host.release_at or until)
        probe[F.HIT] = 0
        # A write is found to be late by what the other PEs have done so far.
        probe[F.LOOKAHEAD] = min(self._lookahead, _LEAST_LOOKAHEAD) if w[F.READ_NEXT] else self._lookahead
        self._stepper.step()
        probe[F.PROFILE_FROM] = max(probe[F.PROFILE_FROM], self.cycle)
        if probe[F.LOGGED]:
            self.events.collect()
        if w[F.FAULTED]:
            return Halt.FAULT
        if probe[F.ATTENTION]:
            probe[F.ATTENTION] = 0
            host.serve()
        else:
            host.release()
            if not probe[F.HIT] and not w[F.COMMAND_UNPOSTED] and probe[F.IS_IDLE]:
                return Halt.IDLE
        return Halt.BREAK if probe[F.HIT] else Halt.PAUSED

    def diagnostics(self) -> list[Diagnostic]:
        return with_color_names(self.image, problems(self.arena, self.host.current if self.host.memcpy else None))

    def explain_idle(self, awaited: Sequence[int]) -> list[Diagnostic]:
        if not awaited and not has_leftovers(self.arena):
            return []
        from meshwright.engine.wafer.debug.hangs import explain_hang, explain_leftovers  # networkx is slow to import

        found = explain_hang(self.arena, self.host, awaited) if awaited else explain_leftovers(self.arena, self.host)
        return with_color_names(self.image, found)

    def explain_busy(self) -> list[Diagnostic]:
        return busiest_lines(self.arena)

    def checkpoint(self) -> WaferCheckpoint:
        # From now on any cycle may be looked at, so no core may be ahead of the clock.
        self._lookahead = 1
        self.arena.probe[F.SAVES_PAGES] = 1
        return WaferCheckpoint(self._pages.save(), self.host.clone(), self.events.save())

    def restore(self, checkpoint: WaferCheckpoint) -> None:
        self._pages.restore(checkpoint.pages)
        self.events.restore(checkpoint.printed)
        self.arena.probe[F.ATTENTION] = 0
        self.host = checkpoint.host.clone()
        self.host.resume()

    def frame(self, look: Look) -> Frame:
        return frames.frame(self.arena, look, self.host.progress())

    def inspect(self, look: Look) -> Inspection | None:
        return inspection.inspect(self.arena, look.pe, look.hex, self._host_rows()) if look.pe else None

    def _host_rows(self) -> tuple[Entry, ...]:
        """Its oldest call that is not over, and the line of its latest if that one did not block."""
        if not self.host.pending:
            return ()
        ticket, command = next(iter(self.host.pending.items()))
        line = f"{command.span.brief}  " if command.span else ""
        latest = next(reversed(self.host.pending.values())).span
        since = f"; it has gone on to {latest.brief}" if latest and latest != command.span else ""
        return (Entry("host", f"{line}waits {host_wants(self.arena, self.host, ticket)}{since}", span=command.span),)

    def read_memory(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]:
        memory = self.arena.memory(self._core(x, y))
        if not 0 <= address <= address + size <= len(memory):
            message = f"{size:,} bytes at {address:#x} are outside the {len(memory):,} that this PE's program uses"
            raise DiagnosticError(error("bad-address", message, pes=[Point(x, y)]))
        return memory[address : address + size].copy()

    def read_symbol(self, x: int, y: int, name: str) -> NDArray[np.uint8]:
        program = self.arena.program(self._core(x, y))
        assert program is not None
        symbol = program.symbol(name)
        if symbol is None:
            hint = suggest(name, (each.name for each in program.symbols))
            raise DiagnosticError(error("unknown-symbol", f"PE ({x},{y}) has no symbol {name!r}{hint}"))
        return self.read_memory(x, y, symbol.address, symbol.type.size)

    def _core(self, x: int, y: int) -> int:
        if self.image.program(x, y) is None:
            raise DiagnosticError(error("no-program", f"PE ({x},{y}) runs no program"))
        return self.arena.pe(x, y)


def _seed() -> int:
    text = os.environ.get(SEED_VARIABLE) or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise DiagnosticError(error("environment", f"{SEED_VARIABLE} is {text!r}, but must be a whole number"))
    return int(text)
