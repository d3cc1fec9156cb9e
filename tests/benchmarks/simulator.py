"""How fast the wafer simulator is, on the workloads in tests/programs/workloads.

    python tests/benchmarks/simulator.py [--only streaming,compute] [--sizes 4,64,256,wafer] [--loops compiled]

Each row is a fresh process, whose result is checked. Times are CPU seconds.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.geometry import Direction
from meshwright.engine.wafer.loop import fields
from meshwright.engine.wafer.machine import Wafer

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))

from support.wafer_images import settle  # noqa: E402
from support.wafer_reference import ReferenceFabric  # noqa: E402

# For each workload: roughly the steps of the loop that one PE takes for one `count`, and the symbol to check.
WORKLOADS = {
    "streaming": (1, lambda count, width: ("total", np.float32, count)),
    "contended": (6, lambda count, width: ("total", np.float32, count)),
    "compute": (12, lambda count, width: ("sum", np.float32, count)),
    "scalar": (2, lambda count, width: ("total", np.uint32, (count // 2) ** 2)),
    "sparse": (0, lambda count, width: ("total", np.uint32, count * width)),
}
STEPS = {"compiled": 60_000_000, "uncompiled": 200_000, "reference": 400_000}
WHOLE_WAFER = 762, 1172
COLUMNS = [
    "workload",
    "size",
    "loop",
    "compile_s",
    "load_s",
    "run_s",
    "cycles",
    "PE-cycles/s",
    "busy_PE-cycles/s",
    "hops/s",
    "peak_MB",
]


def measure(workload, width, height, loop):
    steps, expected = WORKLOADS[workload]
    count = 2000 if not steps else min(max(STEPS[loop] // (steps * width * height), 16), 30_000)
    count = count // 40 if not steps and loop != "compiled" else count
    sizes = {"width": str(width), "height": str(height), "count": str(count)}
    if loop == "compiled":
        settle(Wafer(build(workload, {}), "compiled"))  # loads numba's cache
    started = time.process_time()
    image = build(workload, sizes)
    compiled = time.process_time()
    machine = reference_of(image, count) if loop == "reference" else Wafer(image, loop)
    loaded = time.process_time()
    machine.run() if loop == "reference" else settle(machine, fields.LAST_CYCLE)
    seconds, busy = time.process_time() - loaded, 0
    if loop != "reference":
        symbol, dtype, value = expected(count, width)
        assert machine.read_symbol(width - 1, 0, symbol).view(dtype)[0] == value
        busy = machine.arena.w[machine.arena.cores + fields.BUSY_CYCLES].sum(dtype=np.int64)
    rates = (amount / seconds for amount in (machine.cycle * width * height, busy, machine.hops))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return compiled - started, loaded - compiled, seconds, machine.cycle, *rates, peak


def build(workload, overrides):
    image = compile_design(load_design(TESTS / "programs" / "workloads" / f"{workload}.mesh.toml", None, overrides))
    assert image.ok, image.diagnostics
    return image


def reference_of(image, count):
    """The reference has no cores, so it is handed what they would send."""
    reference = ReferenceFabric(image)
    for router in reference.routers.values():
        for buffer in router.buffers.values():
            if Direction.RAMP in buffer.rx:
                buffer.to_send.extend(range(count))
    return reference


def cases(workloads, sizes, wanted):
    for workload in workloads:
        for size in sizes:
            width, height = WHOLE_WAFER if size == "wafer" else (int(size), int(size))
            loops = ["compiled"]
            loops += ["uncompiled"] if width <= 64 else []
            loops += ["reference"] if width <= {"streaming": 256, "contended": 64}.get(workload, 0) else []
            yield from ((workload, width, height, loop) for loop in loops if loop in wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--sizes", default="4,64,256,wafer")
    parser.add_argument("--loops", default=",".join(STEPS))
    options = parser.parse_args()
    print(*(f"{column:>10}" for column in COLUMNS))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for workload, width, height, loop in cases(*(text.split(",") for text in vars(options).values())):
            *times, cycles, all_rate, busy_rate, hop_rate, peak = pool.submit(
                measure, workload, width, height, loop
            ).result()
            cells = [workload, f"{width}x{height}", loop, *(f"{each:.2f}" for each in times), f"{cycles:,}"]
            cells += [*(f"{rate / 1e6:,.3f} M" for rate in (all_rate, busy_rate, hop_rate)), f"{peak:.0f}"]
            print(*(f"{cell:>{max(len(column), 10)}}" for cell, column in zip(cells, COLUMNS, strict=True)), flush=True)


if __name__ == "__main__":
    main()
