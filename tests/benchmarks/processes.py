"""Whole `meshwright run` processes on the samples, from start-up to the whole wafer.

    python tests/benchmarks/processes.py

Times are by the wall clock, with numba's cache warm.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from meshwright.samples import copy_sample

RUNS = [("hello", None), ("gemv", (64, 64)), ("gemv", (237, 313)), ("gemv", (750, 990))]


def run(design, size):
    options = ["--set", f"width={size[0]}", "--set", f"height={size[1]}"] if size else []
    started = time.perf_counter()
    command = [sys.executable, "-m", "meshwright.ide.cli", "run", str(design), "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert result["ok"], result
    return time.perf_counter() - started, usage.ru_maxrss / 1024, result


subprocess.run([sys.executable, "-m", "meshwright.engine.wafer.stepper"], check=True)  # fills numba's cache
print("| Run | PEs | Cycles | Seconds | Peak MB |\n|---|---|---|---|---|")
for sample, size in RUNS:
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak, result = run(copy_sample(sample, Path(folder)), size)
    name = f"`{sample}`" + (f" at {size[0]}x{size[1]}" if size else "")
    print(f"| {name} | {result['pes']:,} | {result['cycles']:,} | {seconds:.2f} | {peak:,.0f} |", flush=True)
