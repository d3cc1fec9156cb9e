"""The threads that help with the compiled loop, for as long as they have cores to themselves."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.wafer.arena import MOST_WORKERS, Arena
from meshwright.engine.wafer.built_loop import Loop
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tiles import LEAST_TILE

THREADS_VARIABLE = "MESHWRIGHT_THREADS"

_MOST_BY_DEFAULT = 8
_LEAST_SHARED_WORK = 20_000
"""Of a call. Less is over before a helper has woken."""
_TRIAL_SECONDS = 0.05
_LEAST_SHARE_OF_A_CORE = 0.8
_FIRST_REST, _LONGEST_REST = 0.1, 5.0


class Workers:
    def __init__(self, arena: Arena) -> None:
        self._arena, self._asked = arena, _asked_for()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        room = max(arena.state.code[F.STRIP_COUNT] // (2 * LEAST_TILE), 1)
        self._most = self._count = min(self._asked or min(cores, _MOST_BY_DEFAULT), room)
        self._pool: ThreadPoolExecutor | None = None
        self._state: State | None = None
        self._tables: list[NDArray[np.uintp]] = []
        self._has_work = True
        self._wall = self._busy = self._rest_until = 0.0
        self._rest = _FIRST_REST
        arena.probe[F.WORKERS] = self._asked or 1

    def run(self, loop: Loop) -> None:
        arena, started = self._arena, time.perf_counter()
        if self._count < self._most and started > self._rest_until:
            self._count = self._most
        count = self._count if self._has_work or self._asked else 1
        if self._state is not arena.state or len(self._tables) < count:
            self._state, self._tables = arena.state, [arena.table_for(worker) for worker in range(count)]
        arena.state.probe[F.WORKERS] = count
        used = time.process_time()
        for table in self._tables[1:count]:
            self._pool = self._pool or ThreadPoolExecutor(self._most - 1)
            self._pool.submit(loop.assist, table.ctypes.data, arena.state.crew[F.CALL])
        loop.run(self._tables[0].ctypes.data)
        self._has_work = arena.state.probe[F.WORK_SHARED] >= _LEAST_SHARED_WORK
        if count > 1 and not self._asked:
            self._weigh(time.perf_counter() - started, (time.process_time() - used) / count)

    def _weigh(self, wall: float, busy: float) -> None:
        """A thread that waits keeps spinning, so one that has had less than its core has lost it to other work."""
        self._wall, self._busy = self._wall + wall, self._busy + busy
        if self._wall < _TRIAL_SECONDS:
            return
        if self._busy < _LEAST_SHARE_OF_A_CORE * self._wall:
            self._count = max(self._count // 2, 1)
            self._rest_until, self._rest = time.perf_counter() + self._rest, min(3 * self._rest, _LONGEST_REST)
        elif self._count == self._most:
            self._rest = _FIRST_REST
        self._wall = self._busy = 0.0


def _asked_for() -> int:
    text = os.environ.get(THREADS_VARIABLE, "").strip()
    if text and text not in map(str, range(1, MOST_WORKERS + 1)):
        message = f"{THREADS_VARIABLE} is {text!r}, but must be a number from 1 to {MOST_WORKERS}"
        raise DiagnosticError(error("environment", message))
    return int(text or 0)
