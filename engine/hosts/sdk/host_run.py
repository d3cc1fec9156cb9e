"""The host's end of one run: its calls in flight, and the files that the run leaves."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.calls import announce, caller, warn
from meshwright.engine.hosts.sdk.arrays import watch_words
from meshwright.engine.hosts.sdk.collective_calls import find_mismatch
from meshwright.engine.runs.run import Run
from meshwright.engine.wafer.commands import Command, Words
from meshwright.engine.wafer.machine import Wafer


@dataclass(eq=False)
class HostCall:
    """A command as the script gave it, kept for whoever records a script."""

    command: Command
    dtype: np.dtype[Any] | None
    nonblock: bool
    result: Any = None


class Task:
    """The handle of a host call."""

    def __init__(self, host_run: HostRun, calls: dict[int, HostCall], deliver: Callable[[Words], None] | None) -> None:
        self._host_run, self._calls, self._deliver = host_run, calls, deliver


def _with_program_coordinates(diagnostics: Sequence[Diagnostic], area: Rect | None) -> tuple[Diagnostic, ...]:
    """Reports count from the fabric's corner, and a memcpy program's author from its own. The first one says so."""
    noted = list(diagnostics)
    for position, each in enumerate(noted):
        if area and each.pes and area.contains(pe := Point(*each.pes[0])):
            note = Note(f"PE {pe} of the fabric is {Point(pe.x - area.x, pe.y - area.y)} to the layout and to memcpy")
            noted[position] = replace(each, notes=(*each.notes, note))
            break
    return tuple(noted)


class HostRun:
    def __init__(self, wafer: Wafer, history: list[HostCall] | None) -> None:
        self._wafer, self._history = wafer, history
        self._run = Run(wafer)
        self._receiving: list[Task] = []
        self._borrowed: list[tuple[Callable[[], bool], Span | None]] = []
        self._folder, self._started = Path.cwd(), time.monotonic()
        self._logged = wafer.log
        self._fault: BaseException | None = None
        self._write("sim.log", "", "w")
        if wanted := os.environ.get("SIMFABRIC_DEBUG") or os.environ.get("SINGULARITYENV_SIMFABRIC_DEBUG"):
            message = f"SIMFABRIC_DEBUG={wanted} adds nothing to sim.log here; see `meshwright run --trace`"
            warn("unsupported-flag", message)

    @property
    def failed(self) -> bool:
        return self._fault is not None

    def start(
        self,
        commands: Sequence[Command],
        nonblock: bool,
        dtype: np.dtype[Any] | None = None,
        deliver: Callable[[Words], None] | None = None,
    ) -> Task:
        """`deliver` is given the result, during the first host call that finds it ready."""
        calls = {self._run.submit(command): HostCall(command, dtype, nonblock) for command in commands}
        if self._history is not None:
            self._history += calls.values()
        task = Task(self, calls, deliver)
        if deliver:
            self._receiving.append(task)
        if not nonblock:
            self.wait(task)
        return task

    def send(
        self,
        commands: Sequence[Command],
        nonblock: bool,
        array: NDArray[Any],
        count: int,
        dtype: np.dtype[Any] | None = None,
    ) -> Task:
        """The commands have a copy of the array's first `count` words, where the vendor's runtime may borrow them."""
        if nonblock:
            self._borrowed.append((watch_words(array, count), caller()))
        return self.start(commands, nonblock, array.dtype if dtype is None else dtype)

    def owns(self, task: object) -> bool:
        return isinstance(task, Task) and task._host_run is self

    def wait(self, task: Task) -> None:
        with self._advancing():
            for ticket in task._calls:
                self._run.wait(ticket)

    def poll(self, task: Task) -> bool:
        """Lets a little simulated time pass, as real time would while a script polls."""
        with self._advancing():
            done = all(self._run.poll(ticket) for ticket in task._calls)
        return done

    def stop(self) -> None:
        with self._advancing():
            warnings = self._run.stop(may_end=self._wafer.has_answered)
        announce(self._explained(warnings))
        self._write_statistics()

    @contextmanager
    def _advancing(self) -> Iterator[None]:
        """What the kernels printed matters most when the run fails."""
        self._check_borrowed()
        try:
            yield
        except BaseException as fault:
            # A run that has failed raises the same error at every later call.
            if isinstance(fault, DiagnosticError) and fault is not self._fault:
                fault.diagnostics = self._explained(fault.diagnostics)
            if not self.failed:
                self._write_statistics()
            self._fault = fault
            raise
        finally:
            self._write_log()
        self._deliver()

    def _check_borrowed(self) -> None:
        """No time has passed since these calls began, so none can have finished."""
        message = (
            "this array was changed before its non-blocking call had finished; the old values were sent here, "
            "but the vendor's runtime may send the new ones"
        )
        for has_changed, line in self._borrowed:
            if has_changed():
                warn("array-changed", message, line)
        self._borrowed.clear()

    def _explained(self, diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        stuck = [each for each in diagnostics if each.code.startswith(("hang", "left-waiting", "undelivered"))]
        causes = find_mismatch(self._wafer, stuck[0].severity) if stuck else []
        return _with_program_coordinates([*causes, *diagnostics], self._wafer.image.memcpy)

    def _deliver(self) -> None:
        waiting = []
        for task in self._receiving:
            [(ticket, call)] = task._calls.items()
            if task._deliver and self._run.done(ticket):
                call.result = self._run.wait(ticket)
                task._deliver(call.result)
            else:
                waiting.append(task)
        self._receiving = waiting

    def _write_log(self) -> None:
        lines, before = self._wafer.log, self._logged
        if lines != before:
            # A line that was unfinished when it was last written has since grown or moved.
            kept = len(before) if lines[: len(before)] == before else 0
            added = "".join(f"@{cycle} {text}\n" for cycle, _, text in lines[kept:])
            self._write("sim.log", added, "a" if kept else "w")
            self._logged = lines

    def _write_statistics(self) -> None:
        image, cycles, seconds = self._wafer.image, int(self._run.cycle), time.monotonic() - self._started
        pes, hops = image.pes_with_code, int(self._wafer.hops)
        statistics = {
            "cycle_count": cycles,
            "fabric_x": image.width,
            "fabric_y": image.height,
            "simulated_tile_count": pes,
            "wavelet_hops": hops,
            "sim_time": seconds,
            "total_time": seconds,
            "cycles_per_second": cycles / seconds,
        }
        self._write("sim_stats.json", json.dumps(statistics, indent=2) + "\n", "w")
        journal.record_run(cycles, self._wafer.host_cycles, pes, hops)
        journal.record_profiles()
        if inputs := self._wafer.inputs:
            results = {f"the host's command {ticket + 1}": words for ticket, words in self._wafer.host.results.items()}
            journal.record_results(None if self._wafer.is_timed else inputs.hexdigest(), results)

    def _write(self, name: str, text: str, mode: str) -> None:
        try:
            with (self._folder / name).open(mode, encoding="utf-8") as file:
                file.write(text)
        except OSError as fault:
            warn("cannot-write", f"cannot write {name}: {fault.strerror}")
