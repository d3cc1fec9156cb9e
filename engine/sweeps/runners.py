"""Where points run: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.files.versions import engine_digest
from meshwright.engine.sweeps.points import Outcome, SweepPoint, Task, lost
from meshwright.engine.sweeps.worker import POLL_SECONDS, Job, Worker

Report = Callable[[SweepPoint, Outcome], None]
_Point = TypeVar("_Point", bound=SweepPoint | Task)

_CONNECT_SECONDS = 10
_FETCH_SECONDS = 3


class Runner(Protocol):
    def run(self, job: Job, points: Sequence[SweepPoint], report: Report, cancel: threading.Event) -> None:
        """Reports each point as it ends, from any thread, and returns when all have or `cancel` is set."""


@dataclass(frozen=True)
class LocalRunner:
    jobs: int | None = None
    """How many points run at once; by default one for each core."""

    def run(self, job: Job, points: Sequence[SweepPoint], report: Report, cancel: threading.Event) -> None:
        with Workers(job, self.jobs, cancel) as workers:
            workers.measure(points, report)


class Workers(ExitStack):
    """Processes on this machine, which serve one batch after another."""

    def __init__(self, job: Job, count: int | None, cancel: threading.Event) -> None:
        super().__init__()
        self._job, self._count, self._cancel = job, count or _cores(), cancel
        self._workers: list[Worker] = []

    def measure(self, points: Sequence[_Point], report: Callable[[_Point, Outcome], object]) -> list[Outcome]:
        """In the points' order, without those that were cancelled."""
        waiting, outcomes = deque(enumerate(points)), dict[int, Outcome]()

        def work(worker: Worker) -> None:
            while not self._cancel.is_set():
                try:
                    index, point = waiting.popleft()
                except IndexError:
                    return
                outcome = worker.measure(point)
                report(point, outcome)
                if outcome.result != "lost" or not self._cancel.is_set():
                    outcomes[index] = outcome

        while len(self._workers) < min(self._count, len(points)):
            self._workers.append(self.enter_context(closing(Worker(self._job, self._cancel.is_set))))
        with ThreadPoolExecutor(self._count) as pool:
            try:
                list(pool.map(work, self._workers))
            except BaseException:
                self._cancel.set()
                raise
        return [outcomes[index] for index in sorted(outcomes)]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class DaskRunner:
    address: str
    notify: Callable[[str], None] = lambda message: None

    def run(self, job: Job, points: Sequence[SweepPoint], report: Report, cancel: threading.Event) -> None:
        with _quietly(), self._connect() as client:
            from distributed import wait

            if not client.nthreads():
                self.notify(f"the scheduler at {self.address} has no workers yet; waiting for one")
            # The result of a task, unlike scattered data, is made again if the worker that holds it dies.
            shared = client.submit(_unwrap, _Opaque(job), pure=False)
            engine = engine_digest()
            running = {client.submit(_measure, shared, _Opaque(each), engine, pure=False): each for each in points}
            while running and not cancel.is_set():
                with suppress(Exception):  # a timeout, or a fault that the futures show
                    wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
                for future in [each for each in running if each.done()]:
                    if outcome := _outcome_of(future):
                        report(running.pop(future), outcome)

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            message = "--scheduler needs Dask; install meshwright with its extra: pip install 'meshwright[dask]'"
            raise DiagnosticError(error("missing-extra", message)) from None
        try:
            asyncio.run(_knock(self.address))
            return Client(self.address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as problem:
            cause = _first_line(problem) or "it does not answer"
            message = f"cannot reach a Dask scheduler at {self.address!r} (an address is tcp://HOST:PORT): {cause}"
            raise DiagnosticError(error("no-scheduler", message)) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs a traceback for each fault that we report in a line."""
    earlier = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logging.disable(earlier)


async def _knock(address: str) -> None:
    """A Client that fails to start, as on a malformed address, would stall the process as it exits."""
    from distributed import Security
    from distributed.comm import connect

    connection = await connect(address, _CONNECT_SECONDS, **Security().get_connection_args("client"))
    await connection.close()


def _first_line(problem: Exception) -> str:
    return str(problem).partition("\n")[0]


class _Opaque:
    """Dask searches tuples and dicts for tasks and keys, and would take a user's text for one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Opaque) -> Any:
    return wrapped.value


def _measure(job: Job, point: _Opaque, engine: str) -> Outcome:
    from distributed import get_worker
    from distributed.worker import thread_state

    if engine_digest() != engine:  # it may read the bundle otherwise, and its figures would be kept as ours
        return lost("its worker has another version of meshwright than this machine")
    tasks, key = get_worker().state.tasks, thread_state.key
    with closing(Worker(job, lambda: key not in tasks or tasks[key].state == "cancelled")) as worker:
        return worker.measure(point.value)


def _outcome_of(future: Any) -> Outcome | None:
    """None if the worker has died with the result, which the scheduler will then have made again."""
    try:
        outcome: Outcome = future.result(_FETCH_SECONDS)
    except Exception as problem:
        if isinstance(problem, TimeoutError) and future.status not in ("error", "cancelled"):
            return None
        return lost(f"the cluster could not run it: {type(problem).__name__}: {_first_line(problem)}")
    return outcome
