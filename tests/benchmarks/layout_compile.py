"""Times the layout compiler on the gemv sample: python tests/benchmarks/layout_compile.py"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.geometry import Point
from meshwright.samples import copy_sample

SIZES = ((4, 4), (64, 64), (750, 990))
REPEATS = 3


def cpu_seconds(who):
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def best(work, who=resource.RUSAGE_SELF):
    times = []
    for _ in range(REPEATS):
        cpu, wall = cpu_seconds(who), time.perf_counter()
        work()
        times.append((cpu_seconds(who) - cpu, time.perf_counter() - wall))
    return f"{min(cpu for cpu, _ in times):5.2f} s CPU {min(wall for _, wall in times):5.2f} s wall"


def measure(path, width, height):
    document = Document.open(path)
    document.set(("parameters",), {"width": width, "height": height})

    def edit_and_compile():
        edits.move_region(document, "b", Point(1 + document.revision % 2, 2))
        image = compile_design(document.design, document.lock)
        document.adopt(image, document.revision)
        assert image.ok, image.diagnostics

    check = [
        sys.executable,
        "-m",
        "meshwright.ide.cli",
        "check",
        path,
        f"--set=width={width}",
        f"--set=height={height}",
    ]
    whole = best(lambda: subprocess.run(check, check=True, capture_output=True), resource.RUSAGE_CHILDREN)
    print(f"{width:3}x{height:<3}  check as a process {whole}   edit and recompile {best(edit_and_compile)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sample = copy_sample("gemv", Path(folder))
        for size in SIZES:
            measure(sample, *size)
