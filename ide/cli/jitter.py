"""`run --jitter`: the same program again under other timings, up to the first that races, differs or hangs."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, Note, error, plural
from meshwright.engine.hosts import journal
from meshwright.engine.runs.recording import PROFILE_VARIABLE, TRACE_VARIABLE
from meshwright.engine.runs.simulator import SEED_VARIABLE

if TYPE_CHECKING:
    from meshwright.engine.design.model import Design
    from meshwright.engine.image.base import Image
    from meshwright.engine.steps.result import Result

_RECORDINGS = (PROFILE_VARIABLE, TRACE_VARIABLE)
RACES = ("memory-race", "early-read", "microthread-race", "queue-shared", "dsr-in-use", "collision")
_CLUES = ("lost-activation",)
"""Warnings that a sound program may have. They are shown only for a run that went wrong in another way."""
_TOLERANCE = {np.float32: 1e-3, np.float16: 5e-2}
"""Sums come out a little differently when their terms arrive in another order."""
_OUTPUT_SHOWN = 12


class Attempt(NamedTuple):
    failed: bool
    diagnostics: Sequence[Diagnostic]
    inputs: str | None
    """A digest of what the host sent. None if the results follow from cycle counters, and so must differ."""
    results: Mapping[str, NDArray[Any]]
    output: str = ""


Finding = tuple[int | None, list[Diagnostic]]
"""The first seed that went wrong, where the plain run's is 0, and what went wrong."""


def try_design(
    design: Design, image: Image, plain: Result, max_cycles: int | None, seeds: int, opening: Sequence[str]
) -> Finding:
    """`opening` is the file and the options with which the IDE opens the same program."""
    from meshwright.engine.steps.run import run_steps

    def attempt(result: Result) -> Attempt:
        unchecked = {name: np.asarray(each) for name, each in result.values.items() if name not in result.checked}
        return Attempt(not result.ok, result.diagnostics, None if result.simulator.is_timed else "", unchecked)

    def again(seed: int) -> Attempt:
        os.environ[SEED_VARIABLE] = str(seed)
        return attempt(run_steps(design, image, max_cycles))

    for name in _RECORDINGS:
        os.environ.pop(name, None)
    return _first_fault(attempt(plain), again, seeds, opening)


def try_script(
    command: Sequence[str], environment: Mapping[str, str], plain: Path, seeds: int, opening: Sequence[str]
) -> Finding:
    """`plain` is the journal of its plain run."""
    if not journal.summarize(plain, 0, [])["runs"]:
        return 0, [error("jitter", "nothing was run on a wafer, so there is no timing to change")]
    variables = {name: value for name, value in environment.items() if name not in _RECORDINGS}
    return _first_fault(_attempt_of(plain, False), partial(_run_script, command, variables), seeds, opening)


def _first_fault(plain: Attempt, attempt: Callable[[int], Attempt], seeds: int, opening: Sequence[str]) -> Finding:
    for seed in range(seeds + 1):
        this = attempt(seed) if seed else plain
        found = [
            each for each in this.diagnostics if each.is_error or each.code == "memory-race" or _is_new(each, plain)
        ]
        codes = {each.code for each in found}
        if any(code.startswith("hang") for code in codes):
            what = "hangs"
        elif codes.intersection(RACES):
            what = "races"
        elif this.failed:
            what = "fails"
        elif name := _differing(plain, this):
            what = f"gives another result for {name}"
        else:
            continue
        if not seed:
            return 0, [error("jitter", f"the plain run {what}, so no other timing was tried")]
        notes = [] if found else [Note(line) for line in this.output.splitlines()[-_OUTPUT_SHOWN:]]
        file, *options = opening
        notes.append(Note(f"to step through it: {shlex.join(['meshwright', file, '--seed', str(seed), *options])}"))
        return seed, [*found, error("jitter", f"with seed {seed} of {seeds}, the run {what}", notes=notes)]
    return None, []


def all_well(seeds: int) -> str:
    return f"no race, hang or other result under {plural(seeds, 'other timing')}"


def _is_new(diagnostic: Diagnostic, plain: Attempt) -> bool:
    """One of a race or a hang that the plain run did not have."""
    is_known = any(each.code == diagnostic.code for each in plain.diagnostics)
    return (diagnostic.code in RACES + _CLUES or diagnostic.code.startswith("hang")) and not is_known


def _differing(plain: Attempt, other: Attempt) -> str | None:
    if plain.inputs is None or plain.inputs != other.inputs:
        return None
    return next((name for name, each in plain.results.items() if not _agree(each, other.results.get(name))), None)


def _agree(first: NDArray[Any], second: NDArray[Any] | None) -> bool:
    if second is None or first.shape != second.shape:
        return False
    if first.tobytes() == second.tobytes():
        return True
    if first.dtype != np.uint32:
        tolerance = _TOLERANCE[np.float32 if first.itemsize > 2 else np.float16]
        return first.dtype.kind not in "iub" and _are_close(first, second, tolerance)
    # A script's words have no type. Small integers are subnormal as floats, and must be equal.
    kind = np.float32 if (first >> 16).any() else np.float16
    ours: NDArray[Any] = first.astype(f"u{np.dtype(kind).itemsize}").view(kind)
    theirs: NDArray[Any] = second.astype(f"u{np.dtype(kind).itemsize}").view(kind)
    is_normal = np.abs(ours) >= np.finfo(kind).tiny
    return bool(is_normal[first != second].any()) and _are_close(ours, theirs, _TOLERANCE[kind])


def _are_close(first: NDArray[Any], second: NDArray[Any], tolerance: float) -> bool:
    with np.errstate(all="ignore"):
        ours, theirs = first.astype(float), second.astype(float)
        scale = np.abs(ours[np.isfinite(ours)]).max(initial=0)
        return bool(np.allclose(ours, theirs, tolerance, tolerance * scale, equal_nan=True))


def _attempt_of(file: Path, failed: bool, output: str = "") -> Attempt:
    """From a script's journal."""
    inputs, results = journal.results(file)
    return Attempt(failed or bool(journal.ignored_failure(file)), journal.diagnostics(file), inputs, results, output)


def _run_script(command: Sequence[str], environment: Mapping[str, str], seed: int) -> Attempt:
    if sys.stderr.isatty():
        print(f"seed {seed}…", end="\r", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="meshwright-") as scratch:
        (file := Path(scratch, "journal")).touch()
        variables = {**environment, journal.JOURNAL_VARIABLE: str(file), SEED_VARIABLE: str(seed)}
        ended = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return _attempt_of(file, ended.returncode != 0, ended.stdout.decode(errors="replace"))
