"""The child's side of a watched run: it holds the host's waits while the IDE steps, seeks and looks."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from meshwright.engine.debug.history import History
from meshwright.engine.diagnostics import Diagnostic, has_errors
from meshwright.engine.geometry import Rect
from meshwright.engine.runs.messages import (
    SOCKET_VARIABLE,
    Attached,
    Event,
    Order,
    Pause,
    Play,
    Reported,
    Seek,
    State,
    Step,
    Update,
)
from meshwright.engine.runs.simulator import Halt, Simulator
from meshwright.engine.runs.views import Look

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_FRAME_SECONDS = 0.05
_FOREVER = sys.maxsize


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
        self._simulator = simulator
        self._connection = connection
        self.history = History(simulator)
        self._look = Look(Rect(0, 0, 0, 0))
        self._goal = 0
        self._pace: tuple[float, float, int] | None = None
        """Cycles a second, from a time and a cycle."""
        self._verdict: tuple[Diagnostic, ...] | None = None
        self._next_frame = 0.0
        self._stale = False
        self._send(Attached(simulator.image, simulator.heat_maps))
        self._publish()
        atexit.register(self._linger)

    def advance(self, until: int) -> Halt:
        """Takes the run further than it has been, once the user asks for that."""
        self._verdict = None
        allowed = self._serve()
        if self._connection.closed:
            self.history.seek(self.history.furthest)
            return self._simulator.advance(until)
        self._stale = True
        return self.history.advance(min(until, allowed))

    def conclude(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._verdict = tuple(diagnostics)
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

    def _serve(self) -> int:
        """Obeys orders until they call for new cycles, and returns the last of those."""
        simulator, history = self._simulator, self.history
        while not self._connection.closed:
            if self._pending():
                self._obey()
                continue
            if self._verdict is not None:
                self._goal = min(self._goal, history.furthest)
            due = self._due()
            if self._stale and (self._goal == simulator.cycle or time.monotonic() >= self._next_frame):
                self._publish()
            if due == simulator.cycle:
                self._pending(None if due == self._goal else _FRAME_SECONDS / 5)
            elif due > simulator.cycle == history.furthest:
                return due
            else:
                history.rewind(due)
                if simulator.cycle < min(due, history.furthest):
                    history.advance(min(due, history.furthest))
                self._stale = True
        return _FOREVER

    def _due(self) -> int:
        if self._pace is None:
            return self._goal
        speed, started, cycle = self._pace
        return max(self._simulator.cycle, min(self._goal, cycle + 1 + int((time.monotonic() - started) * speed)))

    def _pending(self, seconds: float | None = 0) -> bool:
        return self._connection.poll(seconds)

    def _obey(self) -> None:
        try:
            order: Order = self._connection.recv()
        except (EOFError, OSError):
            self._connection.close()
            return
        cycle, self._stale = self._simulator.cycle, True
        if isinstance(order, Look):
            self._look = order
            return
        playing, self._pace = self._pace is not None or self._goal == _FOREVER, None
        match order:
            case Play(speed):
                self._goal, self._pace = _FOREVER, (speed, time.monotonic(), cycle) if speed else None
            case Pause():
                self._goal = cycle
            case Step(cycles):
                self._goal = max(0, (cycle if playing else self._goal) + cycles)
            case Seek(goal):
                self._goal = max(0, goal)

    def _publish(self) -> None:
        simulator, started = self._simulator, time.monotonic()
        state, diagnostics = State.PAUSED if self._goal == simulator.cycle else State.RUNNING, self._verdict
        if diagnostics is None:
            diagnostics = tuple(simulator.diagnostics())
        elif simulator.cycle == self.history.furthest:
            state = State.FAILED if has_errors(diagnostics) else State.FINISHED
        frame, inspection = simulator.frame(self._look), simulator.inspect(self._look)
        self._send(Update(state, simulator.cycle, self.history.furthest, frame, inspection, diagnostics))
        now = time.monotonic()
        self._stale, self._next_frame = False, now + max(_FRAME_SECONDS, 4 * (now - started))

    def _send(self, event: Event) -> None:
        try:
            self._connection.send(event)
        except OSError:
            self._connection.close()
