"""The child's side of a watched run: it holds the host's waits while the IDE steps, seeks and looks."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from meshwright.engine.diagnostics import Diagnostic, has_errors
from meshwright.engine.geometry import Rect
from meshwright.engine.runs.messages import (
    SOCKET_VARIABLE,
    Attached,
    Breakpoints,
    Event,
    Explain,
    Order,
    Pause,
    Release,
    Reported,
    Seek,
    State,
    Step,
    Update,
)
from meshwright.engine.runs.pilot import Pilot
from meshwright.engine.runs.recording import FULLY_TRACED_PES
from meshwright.engine.runs.simulator import Halt, Simulator, debugger_of
from meshwright.engine.runs.views import Entry, Look

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_FRAME_SECONDS = 0.05


def _connect() -> Connection[Any, Any] | None:
    if not (address := os.environ.get(SOCKET_VARIABLE)):
        return None
    from multiprocessing.connection import Client

    try:
        return Client(address, "AF_UNIX")
    except OSError:  # the IDE has gone, and the script carries on alone
        return None


def _tell(*events: Event) -> None:
    if connection := _connect():
        with connection, suppress(OSError):
            for event in events:
                connection.send(event)


def report(diagnostics: Iterable[Diagnostic]) -> None:
    """Tells the IDE, if there is one, of problems that the host found."""
    _tell(Reported(tuple(diagnostics)))


def show(image: Any) -> None:
    """Has the IDE, if there is one, draw a layout that cannot run."""
    _tell(Attached(image))


def attach(simulator: Simulator[Any]) -> Watcher | None:
    connection = _connect()
    return Watcher(simulator, connection) if connection else None


class Watcher:
    def __init__(self, simulator: Simulator[Any], connection: Connection[Any, Any]) -> None:
        self._simulator, self._debugger = simulator, debugger_of(simulator)
        self._connection = connection
        self._pilot = Pilot(simulator)
        self._history = self._pilot.history
        self._look = Look(Rect(0, 0, 0, 0))
        self._verdict: tuple[Diagnostic, ...] | None = None
        self._trail: Entry | None = None
        self._next_frame = 0.0
        self._stale = False
        self._traces_all = simulator.image.bounds.area <= FULLY_TRACED_PES
        """If not, only the PEs on the timeline are traced, from when they are put there."""
        if self._traces_all:
            simulator.profiler.trace(None)
        self._send(Attached(simulator.image, simulator.heat_maps))
        self._publish()
        atexit.register(self._linger)

    def record(self, command: Any) -> None:
        if not self._connection.closed:
            self._pilot.record(command)

    def advance(self, until: int) -> Halt:
        """Takes the run further than it has been, once the user asks for that."""
        self._verdict = None
        self._serve()
        if self._connection.closed:
            return self._simulator.advance(until)
        self._stale = True
        return self._pilot.advance(min(until, self._pilot.due()))

    def conclude(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._verdict = tuple(diagnostics)
        if not self._connection.closed:
            self._publish()

    def _linger(self) -> None:
        """A copy of this process stays to be inspected, so that whatever started the script can carry on."""
        if self._connection.closed:
            return
        self._verdict = self._verdict or ()
        self._stale = True
        sys.stdout.flush()
        sys.stderr.flush()
        if os.fork() == 0:
            try:
                for descriptor in range(3):
                    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
                self._serve()
            finally:
                os._exit(0)

    def _serve(self) -> None:
        """Obeys orders until they call for cycles that the run has not been through."""
        simulator, pilot = self._simulator, self._pilot
        while not self._connection.closed:
            if self._connection.poll():
                self._obey()
                continue
            if self._verdict is not None:
                pilot.goal = min(pilot.goal, self._history.furthest)
            if self._stale and not pilot.searching and (not pilot.moving or time.monotonic() >= self._next_frame):
                self._publish()
            if pilot.due() == simulator.cycle and not pilot.searching:
                self._connection.poll(_FRAME_SECONDS / 5 if pilot.moving else None)
            elif pilot.due() > simulator.cycle == self._history.furthest and not pilot.searching:
                return
            else:
                pilot.revisit()
                self._stale = True

    def _obey(self) -> None:
        try:
            order: Order = self._connection.recv()
        except (EOFError, OSError):
            self._connection.close()
            raise SystemExit(1) from None  # the IDE has gone, and nobody is left to stop an endless run
        self._stale = True
        if isinstance(order, Release):
            self._connection.close()
            self._pilot.order(Pause())
            self._history.seek(self._history.furthest)
        elif isinstance(order, Look):
            if not self._traces_all and order.timeline != self._look.timeline:
                self._simulator.profiler.trace(order.timeline)
                self._pilot.skips_nothing = bool(order.timeline)
            self._look = order
        elif isinstance(order, Explain):
            self._trail = order.subject and self._pilot.explain(order.subject)
        elif isinstance(order, Breakpoints):
            self._pilot.set_breakpoints(order.all)
        else:
            self._pilot.order(order)
            # Stepping back passes through a checkpoint, which the user should not see.
            hidden = 5 * _FRAME_SECONDS if isinstance(order, Step | Seek) else 0
            self._next_frame = max(self._next_frame, time.monotonic() + hidden)

    def _publish(self) -> None:
        simulator, pilot, look, started = self._simulator, self._pilot, self._look, time.monotonic()
        furthest, diagnostics = self._history.furthest, self._verdict
        state = State.RUNNING if pilot.moving else State.PAUSED
        if diagnostics is None:
            diagnostics = tuple(simulator.diagnostics())
        elif simulator.cycle == furthest:
            state = State.FAILED if has_errors(diagnostics) else State.FINISHED
        update = Update(state, simulator.cycle, furthest, simulator.frame(look), simulator.inspect(look), diagnostics)
        update = update._replace(
            stop=pilot.stop,
            refused=tuple(pilot.refused.items()),
            tracks=tuple(simulator.profiler.tracks(look.timeline, furthest)),
            profile=simulator.profiler.profile(look.path and not pilot.moving) if look.profile else None,
        )
        if debugger := self._debugger:
            watches = tuple(debugger.watch(each, look.hex) for each in look.watches)
            update = update._replace(watches=watches, trail=self._trail)
        self._send(update)
        now = time.monotonic()
        self._stale, self._next_frame = False, now + max(_FRAME_SECONDS, 4 * (now - started))

    def _send(self, event: Event) -> None:
        with suppress(OSError):  # the next order tells whether the IDE has gone or has let go
            self._connection.send(event)
