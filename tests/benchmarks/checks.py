"""What the checks for races, unwritten memory and overruns cost, beside a version that has none.

    pip install --no-deps --target /tmp/before "git+file://$PWD@9ffbb72"
    python tests/benchmarks/checks.py /tmp/before [ROUNDS]

The two versions take turns, each in a process of its own, and each one's least CPU time counts.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
GRID = {"width": "32", "height": "32"}
WORKLOADS = {
    "streaming": ("tests/programs/workloads/streaming", GRID | {"count": "12000"}),
    "contended": ("tests/programs/workloads/contended", GRID | {"count": "2400"}),
    "compute": ("tests/programs/workloads/compute", GRID | {"count": "1200"}),
    "scalar": ("tests/programs/workloads/scalar", GRID | {"count": "8000"}),
    "gemm": ("samples/gemm/gemm", {"P": "12", "m": "12", "k": "12", "n": "12"}),
    "jacobi": ("samples/jacobi/jacobi", {"width": "12", "height": "12", "rows": "8", "columns": "8"}),
}


def serve():
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.file import load_design
    from meshwright.engine.steps.run import run_steps

    for line in sys.stdin:
        file, parameters = WORKLOADS[line.strip()]
        design = load_design(ROOT / f"{file}.mesh.toml", None, parameters)
        image = compile_design(design)
        started = time.process_time()
        result = run_steps(design, image)
        assert result.ok, result.diagnostics
        print(time.process_time() - started, flush=True)


def server(**variables):
    environment = {**os.environ, "MESHWRIGHT_LOOP": "compiled", **variables}
    command = [sys.executable, "-P", __file__, "--serve"]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def seconds(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(before, rounds="7"):
    print(f"{'workload':<10} {'before_s':>9} {'now_s':>9} {'cost':>6}")
    with server(PYTHONPATH=before) as old, server() as new:
        for name in WORKLOADS:
            pairs = [(seconds(old, name), seconds(new, name)) for _ in range(int(rounds))]
            was, now = map(min, zip(*pairs, strict=True))
            print(f"{name:<10} {was:>9.3f} {now:>9.3f} {now / was - 1:>+6.0%}", flush=True)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main(*sys.argv[1:])
