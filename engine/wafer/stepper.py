"""Runs the step loop uncompiled at first, and compiled once that is ready and worth loading."""

from __future__ import annotations

import os
import time
from typing import Literal, get_args

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.wafer import built_loop
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop import step
from meshwright.engine.wafer.workers import Workers

Mode = Literal["auto", "compiled", "uncompiled"]
MODE_VARIABLE = "MESHWRIGHT_LOOP"

_LOAD_AFTER_SECONDS = 0.05
_LARGE_PES = 500  # one uncompiled cycle may already take longer than loading
_UNCOMPILED_BUDGET = 2_000
_COMPILED_BUDGET = 2_000_000


class Stepper:
    _uncompiled_seconds = 0.0
    """Over the whole process, since many short runs add up."""

    def __init__(self, arena: Arena, mode: Mode | None = None) -> None:
        self._arena, self._workers = arena, Workers(arena)
        self._mode = mode or os.environ.get(MODE_VARIABLE, "").lower() or "auto"
        if self._mode not in get_args(Mode):
            message = f"{MODE_VARIABLE} is {self._mode!r}, but must be one of {', '.join(get_args(Mode))}"
            raise DiagnosticError(error("environment", message))
        if os.environ.get("NUMBA_DISABLE_JIT", "").strip() not in ("", "0"):
            self._mode = "uncompiled"

    def step(self) -> None:
        state = self._arena.state
        if self._is_compiled():
            state.probe[F.BUDGET] = _COMPILED_BUDGET
            self._workers.run(built_loop.load())
            return
        state.probe[F.BUDGET] = _UNCOMPILED_BUDGET
        started = time.perf_counter()
        step.run(state)
        Stepper._uncompiled_seconds += time.perf_counter() - started

    def _is_compiled(self) -> bool:
        is_due = len(self._arena.cores) > _LARGE_PES or Stepper._uncompiled_seconds > _LOAD_AFTER_SECONDS
        if self._mode == "auto" and is_due:
            if built_loop.is_ready():
                self._mode = "compiled"
            else:
                built_loop.build_in_background()
        return self._mode == "compiled"


if __name__ == "__main__":
    built_loop.build()
