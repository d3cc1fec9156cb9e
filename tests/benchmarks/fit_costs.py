"""Fits the wafers' costs to recorded cycles, and gives the error on each program when it is left out of the fit.

SOURCES holds a checkout of each repository in recorded_cycles.toml. With --check, the costs are only compared.
"""

import argparse
import dataclasses
import itertools
import multiprocessing
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from meshwright.engine.targets.spec import wafer_spec
from support import recorded_programs
from support.wafer_timings import RECORDS, timings

BOTH = "wse2", "wse3"
SHARED = "divide", "math", "memory", "indexed", "address", "loop", "built_descriptor"
SHARED += "dispatch", "data_task", "teardown", "launch"
OWN = "vector", "descriptor"
FITTED = [(name, BOTH) for name in SHARED] + [(name, (arch,)) for name in OWN for arch in BOTH]
"""The other costs were measured directly, or too few programs tell of them."""
OPERATION_WEIGHT = 0.3
"""Beside a program's 1: their kernels are only like those that were measured."""
SCALE = 0.05
"""An error counts by its square up to about here, and in proportion beyond."""
PULL = 0.01
"""Of each cost toward its first guess, so that one which no figure tells of stays there."""
FIRST = {"divide": 50, "math": 50, "memory": 1, "indexed": 1, "address": 1, "loop": 1, "built_descriptor": 9}
FIRST |= {"dispatch": 2, "data_task": 1, "teardown": 50, "launch": 140, "vector": 3, "descriptor": 2}
DIFFERENT = 1.15
"""Two versions are ranked if their recorded cycles differ by more than this factor."""


def table_of(values):
    costs = {arch: dataclasses.asdict(wafer_spec(arch).costs) for arch in BOTH}
    for (name, archs), value in zip(FITTED, values, strict=True):
        for arch in archs:
            costs[arch][name] = int(value)
    return costs


class Measurer:
    """Each program runs in a fork of this process, which by then has the loop loaded."""

    def __init__(self, sources, scratch):
        self.scratch = scratch
        self.operations = list(timings(scratch))
        numbers = range(len(recorded_programs.listed()))
        self.runs = self.spread(partial(recorded_programs.compiled, sources, scratch), zip(numbers))
        self.recorded = np.array([each.recorded for each in (*self.runs, *self.operations)])
        self.owners = np.array([each.program for each in self.runs] + [""] * len(self.operations))

    def spread(self, function, arguments):
        with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
            return pool.starmap(function, arguments, chunksize=1)

    def programs(self, pairs):
        """Of each run under the values beside it."""
        return self.spread(recorded_programs.cycles, [(run, table_of(values)) for run, values in pairs])

    def everything(self, values):
        operations = [each.ours for each in timings(self.scratch, table_of(values))]
        return np.array([*self.programs((run, values) for run in self.runs), *operations])


def slopes_of(measurer, values, cycles):
    """Cycles are nearly linear in the costs, so a few runs stand for all."""
    steps = np.diag(np.maximum(values // 4, 1))
    return np.array([(measurer.everything(values + step) - cycles) / step.sum() for step in steps]).T


def fit(predict, recorded, weights):
    """Whole numbers, by changing one or two at a time. It starts from the first guesses, not from specs.toml."""
    first = np.array([FIRST[name] for name, _ in FITTED])
    single = np.eye(len(FITTED), dtype=int)
    pairs = [one + sign * other for one, other in itertools.combinations(single, 2) for sign in (1, -1)]
    moves = np.array([*single, *8 * single, *pairs])
    moves, values = np.array([0 * first, *moves, *-moves]), first
    while True:
        tried = np.maximum(values + moves, 1)
        errors = np.log(np.maximum(predict(tried), 1e-3) / recorded)
        losses = np.hypot(errors, SCALE) @ weights + PULL * (np.log(tried / first) ** 2).sum(axis=1)
        if not losses.argmin():
            return values
        values = tried[losses.argmin()]


def fit_all(measurer, values, cycles):
    """The fit to everything, and each run's cycles under the fit that its program had no part in."""
    slopes, owners = slopes_of(measurer, values, cycles), measurer.owners
    weights = np.array([1 / (owners == each).sum() if each else OPERATION_WEIGHT for each in owners])
    fit_with = partial(fit, lambda tried: cycles + (tried - values) @ slopes.T, measurer.recorded)
    without = {name: fit_with(weights * (owners != name)) for name in RECORDS["programs"]}
    return fit_with(weights), measurer.programs((run, without[run.program]) for run in measurer.runs)


def print_programs(runs, cycles, heading):
    print(f"| Program | Recorded | {heading} | Error |\n|---|---|---|---|")
    worst = {}
    for run, ours in zip(runs, cycles, strict=True):
        error = ours / run.recorded - 1
        worst[run.program] = max(worst.get(run.program, 0), abs(error))
        print(f"| {run.name} | {run.recorded:,g} | {ours:,g} | {error:+.0%} |")
    errors = list(worst.values())
    print(f"\n{len(worst)} programs, each by its worst run: median {np.median(errors):.1%}, worst {max(errors):.1%}")
    versions = [
        ((one, first), (other, second))
        for group in RECORDS["versions"]
        for (one, first), (other, second) in itertools.permutations(zip(runs, cycles, strict=True), 2)
        if one.program in group and other.program in group and one.recorded > DIFFERENT * other.recorded
    ]
    wrong = [f"{one.name} and {other.name}" for (one, first), (other, second) in versions if first <= second]
    print(f"{len(wrong)} of {len(versions)} pairs of versions are ranked wrongly", *wrong, sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    for name in RECORDS["sources"]:
        if not (folder := recorded_programs.checkout(arguments.sources, name)).is_dir():
            parser.error(f"there is no {folder}")
    os.environ |= {"MESHWRIGHT_LOOP": "compiled", "MESHWRIGHT_THREADS": "1", "MPLBACKEND": "Agg"}
    values = np.array([getattr(wafer_spec(archs[0]).costs, name) for name, archs in FITTED])
    with tempfile.TemporaryDirectory() as scratch:
        measurer = Measurer(arguments.sources.resolve(), Path(scratch))
        cycles = measurer.everything(values)
        if arguments.check:
            print_programs(measurer.runs, cycles[: len(measurer.runs)], "Ours")
            return
        fitted, left_out = fit_all(measurer, values, cycles)
    print("| Cost | Wafer | In specs.toml | Fitted |\n|---|---|---|---|")
    for (name, archs), now, best in zip(FITTED, values, fitted, strict=True):
        print(f"| {name} | {', '.join(archs)} | {now} | {best} |")
    print()
    print_programs(measurer.runs, left_out, "Left out")


if __name__ == "__main__":
    main()
