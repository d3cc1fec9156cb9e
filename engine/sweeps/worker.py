"""Runs points in a child process, so that a crash costs one point and a cancelled point really stops."""

from __future__ import annotations

import os
import pickle
import select
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.runs.messages import SOCKET_VARIABLE
from meshwright.engine.runs.run import MAX_CYCLES_VARIABLE
from meshwright.engine.runs.tether import Tether, cause_of_death
from meshwright.engine.sdks.names import Sdk
from meshwright.engine.sweeps.bundle import Bundle, relocated
from meshwright.engine.sweeps.points import Outcome, SweepPoint, Task, lost

POLL_SECONDS = 0.1
_LOG_TAIL = 2000


class Job(NamedTuple):
    """What the points of a sweep share."""

    bundle: Bundle
    max_cycles: int | None = None
    sdk: Sdk | None = None
    """As named where the sweep began. A cluster's own environment does not count."""
    command: tuple[str, ...] = ()
    """Runs a script from its own folder. Empty for a design."""
    arguments: tuple[str, ...] = ()


class Worker:
    """Its process starts with the first point, and again after a crash."""

    def __init__(self, job: Job, cancelled: Callable[[], bool]) -> None:
        self._job, self._cancelled = job, cancelled
        self._tether = Tether()
        self._root = self._tether.folder.resolve() / "files"
        self._log = self._root.with_name("log")
        self._process: subprocess.Popen[bytes] | None = None

    def measure(self, point: SweepPoint | Task) -> Outcome:
        if isinstance(point, SweepPoint) and Path(point.target).is_absolute():
            point = point._replace(target=str(relocated(Path(point.target), self._root)))
        try:
            process = self._process = self._process or self._start()
        except OSError as problem:
            return lost(f"its process could not start: {problem.strerror}")
        assert process.stdout
        _send(process, point)
        while not select.select([process.stdout], [], [], POLL_SECONDS)[0]:
            if self._cancelled():
                self._stop()
                return lost("it was cancelled")
        with suppress(EOFError, pickle.UnpicklingError):
            outcome: Outcome = pickle.load(process.stdout)
            return outcome
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        self._stop()
        return lost(self._cause_of_death(process.returncode))

    def close(self) -> None:
        self._stop()
        self._tether.close()

    def _start(self) -> subprocess.Popen[bytes]:
        design = self._job.bundle.unpack(self._root)
        unwanted = (SOCKET_VARIABLE, MAX_CYCLES_VARIABLE)
        with self._log.open("wb") as log:
            process = self._tether.start(
                [sys.executable, "-P", "-m", f"{__package__}.measure"],
                cwd=design.parent,
                env={name: value for name, value in os.environ.items() if name not in unwanted},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        _send(process, (design, str(self._root), *self._job[1:]))
        return process

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(BrokenPipeError), process:
                self._tether.stop()

    def _cause_of_death(self, status: int) -> str:
        said = self._log.read_bytes()[-_LOG_TAIL:].decode(errors="replace") if status >= 0 else ""
        return ": ".join([f"its process {cause_of_death(status)}", *said.strip().splitlines()[-1:]])


def _send(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # a death shows when the answer is read
        process.stdin.write(pickle.dumps(message))
        process.stdin.flush()
