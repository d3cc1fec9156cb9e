"""The simulator and the compiler beside an earlier release, in one run.

    python tests/benchmarks/speed.py [--release PYTHON] [--only WORD] [--turns 3]

PYTHON is an interpreter that has the other release installed. Each figure is the median of some fresh processes, by the
wall clock, and the ways take turns so that all meet the same noise. Every result is checked.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.design.file import load_design
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.targets import find_target
from meshwright.engine.wafer.machine import Wafer
from meshwright.samples import copy_sample

try:
    from meshwright.engine.runs.history import History
except ImportError:  # where the first release has it
    from meshwright.engine.debug.history import History

WORKLOADS = Path(__file__).parents[1] / "programs" / "workloads"
FOREVER = 10**9


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def loaded(workload, side, **more):
    """With the compiled loop in memory."""
    overrides = {name: str(value) for name, value in {"width": side, "height": side, **more}.items()}
    image = compile_design(load_design(WORKLOADS / f"{workload}.mesh.toml", None, overrides))
    finish(Wafer(compile_design(load_design(WORKLOADS / "scalar.mesh.toml", None, {"count": "2"})), "compiled"))
    return Wafer(image, "compiled")


def finish(runner):
    while runner.advance(FOREVER) is not Halt.IDLE:
        pass


def dense(order, count):
    wafer = loaded("dense", 32, order=order, count=count)
    seconds = timed(partial(finish, wafer))
    assert (wafer.read_symbol(31, 31, "product").view(np.float16) == count * order / 32).all()
    return {"million multiply-adds a second": 32 * 32 * order**3 * count / seconds / 1e6}


def hops(workload, side, count):
    wafer = loaded(workload, side, count=count)
    seconds = timed(partial(finish, wafer))
    assert wafer.read_symbol(side - 1, 0, "total").view(np.float32)[0] == count
    return {"million hops a second": wafer.hops / seconds / 1e6}


def on_a_busy_machine(workload):
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        return workload()


def own_params(side):
    def seconds(differs):
        options = LayoutOptions(find_target("wse3"), params={"side": side, "differs": differs})
        return timed(lambda: images.append(compile_layout(WORKLOADS / "ranks.csl", options)))

    images = []
    equal, differing = seconds(False), seconds(True)
    finish(wafer := Wafer(images[1], "compiled"))
    assert wafer.read_symbol(side - 1, 2, "marks").view(np.float32)[0] == side + 1
    return {"seconds to compile": differing, "times that of equal params": differing / equal}


def whole_process(sample, *flags):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "meshwright.ide.cli", "run", str(copy_sample(sample, Path(folder))), *flags]
        seconds = timed(partial(subprocess.run, command, check=True, capture_output=True))
    return {"seconds": seconds, "peak MB": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024}


def going_back(workload, count):
    """As in the IDE: a run to its end, a step back, and jumps to cycles all over it."""
    history = History(wafer := loaded(workload, 256, count=count))
    finish(history)
    first = timed(partial(history.seek, wafer.cycle - 1))
    jumps = [timed(partial(history.seek, each)) for each in random.Random(0).sample(range(history.furthest), 12)]
    return {"seconds for the first step back": first, "seconds for the worst of 12 jumps": max(jumps)}


CASES = {
    "dense 32x32, order 16": partial(dense, 16, 16),
    "dense 32x32, order 64": partial(dense, 64, 1),
    "streaming 8x8": partial(hops, "streaming", 8, 30_000),
    "streaming 64x64": partial(hops, "streaming", 64, 8000),
    "streaming 256x256": partial(hops, "streaming", 256, 1500),
    "streaming 64x64, busy machine": partial(on_a_busy_machine, partial(hops, "streaming", 64, 8000)),
    "contended 64x64": partial(hops, "contended", 64, 2000),
    "contended 256x256": partial(hops, "contended", 256, 200),
    "own params 200x200": partial(own_params, 200),
    "`run` of hello": partial(whole_process, "hello"),
    "`run` of gemv 750x990": partial(whole_process, "gemv", "--set", "width=750", "--set", "height=990"),
    "history, streaming 256x256": partial(going_back, "streaming", 1500),
    "history, data tasks 256x256": partial(going_back, "compute", 100),
}


def measured(case, python, threads):
    environment = {**os.environ, "MESHWRIGHT_THREADS": threads}
    return json.loads(subprocess.check_output([python, __file__, "--case", case], env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--only", default="", metavar="WORD")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--case", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        return print(json.dumps(CASES[options.case]()))
    ways = {"Release": (options.release, "")} if options.release else {}
    ways |= {"One thread": (sys.executable, "1"), "Now": (sys.executable, "")}
    for python, _ in ways.values():
        subprocess.run([python, "-m", "meshwright.engine.wafer.stepper"], check=True)
    print("| Workload | In |", " | ".join(ways), "|\n" + "|---" * (len(ways) + 2) + "|")
    for case in (each for each in CASES if options.only in each):
        turns = [[measured(case, *way) for way in ways.values()] for _ in range(options.turns)]
        for unit in turns[0][0]:
            figures = [statistics.median(each[unit] for each in way) for way in zip(*turns, strict=True)]
            cells = (f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in figures)
            print(f"| {case} | {unit} |", " | ".join(cells), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
