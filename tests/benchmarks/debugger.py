"""What the debugger costs on a large grid: keeping history, stepping back, and explaining a hang.

    python tests/benchmarks/debugger.py [--size 256]

Times are by the wall clock, with the compiled loop.
"""

import argparse
import random
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.runs.history import History
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.machine import Wafer

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))

from support.wafer_images import Sketch, settle  # noqa: E402
from support.wafer_programs import kernel  # noqa: E402

FOREVER = 10**9


def timed(action):
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def history_costs(workload, size, count):
    overrides = {"width": str(size), "height": str(size), "count": str(count)}
    image = compile_design(load_design(TESTS / "programs" / "workloads" / f"{workload}.mesh.toml", None, overrides))
    plain, wafer = Wafer(image, "compiled"), Wafer(image, "compiled")
    plain_seconds, _ = timed(lambda: settle(plain, FOREVER))
    history = History(wafer)

    def run():
        while history.advance(FOREVER) is not Halt.IDLE:
            pass

    kept_seconds, _ = timed(run)
    seeks, steps = [], []
    for cycle in random.Random(0).sample(range(history.furthest // 2, history.furthest), 8):
        seeks.append(timed(partial(history.seek, cycle))[0])
        steps += [timed(lambda: history.seek(wafer.cycle - 1))[0] for _ in range(3)]
    print(
        f"{workload}: {plain_seconds:.2f} s plain, {kept_seconds:.2f} s with history "
        f"({kept_seconds / plain_seconds - 1:+.0%}, {history.nbytes / 2**20:.0f} MiB); "
        f"going to a cycle takes {1000 * np.median(seeks):.0f} ms, at most {1000 * max(seeks):.0f}; "
        f"a step back from it {1000 * np.median(steps):.0f} ms, at most {1000 * max(steps):.0f}"
    )


def hang(size, folder):
    """One chain through every PE, which is sent one wavelet too few."""
    sketch = Sketch(size, size, folder=folder)
    path = [(x if y % 2 == 0 else size - 1 - x, y) for y in range(size) for x in range(size)]
    sides = {(1, 0): "EW", (-1, 0): "WE", (0, 1): "SN"}
    sketch.route(*path[0], 0, "H>R").route(*path[-1], len(path) % 2, "R>H")
    for number, ((x, y), (next_x, next_y)) in enumerate(pairwise(path)):
        out, into = sides[next_x - x, next_y - y]
        sketch.route(x, y, 1 - number % 2, f"R>{out}").route(next_x, next_y, 1 - number % 2, f"{into}>R")
    body = "@mov32(fabout(0, 4), fabin(0, 4), .{ .async = true });"
    for parity in (0, 1):
        xs, ys = zip(*path[parity::2], strict=True)
        sketch.kernel(list(xs), list(ys), kernel(body, inputs=[parity], outputs=[1 - parity]), "link.csl")
    wafer = Wafer(sketch.stream("in", *path[0], 0).stream("out", *path[-1], len(path) % 2).image(), "compiled")
    wafer.submit(Send("in", np.ones(3, np.uint32)))
    ticket = wafer.submit(Receive("out", 4))
    settle(wafer, FOREVER)
    seconds, found = timed(lambda: wafer.explain_idle([ticket]))
    text = "\n".join(map(str, found))
    print(
        f"a hang of {size * size:,} PEs in a chain is explained in {seconds:.2f} s and {len(text.splitlines())} lines:"
    )
    print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=256)
    size = parser.parse_args().size
    settle(Wafer(Sketch(1).route(0, 0, 0, "H>H").image(), "compiled"))  # loads numba's cache
    for workload, count in (("streaming", 1500), ("compute", 100)):
        history_costs(workload, size, count)
    with tempfile.TemporaryDirectory() as folder:
        hang(size, Path(folder))
