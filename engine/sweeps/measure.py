"""The process that runs points. It reads a job and then tasks from standard input, and answers each."""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.design.lock import load_lock
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.sdks.names import SDK_VARIABLE, Sdk
from meshwright.engine.steps.run import run_steps
from meshwright.engine.sweeps.points import Outcome, SweepPoint, Task, lost
from meshwright.engine.sweeps.scripts import measure_script

_MACHINE_FAULTS = ("too-large",)
"""Codes that another machine, or this one later, may not give."""


def measure(path: Path, point: SweepPoint, max_cycles: int | None = None) -> Outcome:
    try:
        design = load_design(path, point.target, dict(point.settings))
        image = compile_design(design, load_lock(path))
        result = run_steps(design, image, max_cycles)
    except DiagnosticError as fault:
        return Outcome("failed", problem=brief(fault.diagnostics[0]))
    errors = [each for each in result.diagnostics if each.is_error]
    warnings = [each for each in result.diagnostics if each.severity is Severity.WARNING]
    problem = next(map(brief, errors + warnings), None)
    if problem and any(each.code in _MACHINE_FAULTS for each in errors):
        return lost(problem)
    memory = _fullest(image)
    outcome = Outcome("failed", memory_bytes=memory if image.ok else None, warnings=len(warnings), problem=problem)
    if not result.ok:  # the cycles of a run that went wrong must not win a comparison
        return outcome
    link = result.simulator.hottest_link() if result.simulator else None
    return replace(
        outcome,
        result="ok",
        cycles=result.cycles,
        device_seconds=result.cycles / (image.target.frequency_GHz * 1e9),
        hottest_link=link.name if link else None,
        link_wavelets=link.wavelets if link else None,
    )


def _fullest(image: Image) -> int | None:
    """The bytes of the fullest PE."""
    if isinstance(image, WaferImage):
        return max((program.memory_bytes for program in image.programs), default=None)
    return max(sum(image.bytes_at(core).values()) for core in image.bounds.points())


def brief(diagnostic: Diagnostic) -> str:
    return f"{diagnostic.span.brief}: {diagnostic.message}" if diagnostic.span else diagnostic.message


def _serve(
    path: Path, root: str, max_cycles: int | None, sdk: Sdk | None, command: Sequence[str], arguments: Sequence[str]
) -> None:
    os.environ[SDK_VARIABLE] = sdk or ""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # for what kernels and handlers print
    points: SimpleQueue[SweepPoint | Task] = SimpleQueue()
    threading.Thread(target=_listen, args=(points,), daemon=True).start()
    while True:
        point = points.get()
        if not isinstance(point, SweepPoint):
            outcome = point.run(path, max_cycles)
        elif command:
            outcome = measure_script(command, arguments, point, max_cycles)
        else:
            outcome = measure(path, point, max_cycles)
        outcome = replace(outcome, problem=outcome.problem and outcome.problem.replace(root, ""))
        pickle.dump(outcome, answers)
        answers.flush()


def _listen(points: SimpleQueue[SweepPoint | Task]) -> None:
    try:
        while True:
            points.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # whoever asked has gone, and a point may never end by itself


if __name__ == "__main__":
    _serve(*pickle.load(sys.stdin.buffer))
