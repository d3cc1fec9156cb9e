"""Times the placer and the router: python tests/benchmarks/place_and_route.py"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.csl.sources import Files
from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.geometry import Point
from support.designs import write_design
from support.wirings import gated, hops, lattice, shuffled, strung

REPEATS = 3
DESIGNS = {
    "a lattice of 20 regions": lattice(5, 4, 1),
    "a lattice of 200 regions": lattice(20, 10, 1),
    "a chain of 20 regions": lattice(20, 1, 1),
    "a chain of 200 regions": lattice(200, 1, 1),
    "a lattice of 100 regions": lattice(10, 10, 1),
    "a lattice of 1,000 regions": lattice(40, 25, 1),
    "110 connections that cross": strung(shuffled(110, 1)),
    "40 connections and a gate for 24": gated(40, 200),
}


def best(work, prepare=lambda: None):
    times = []
    for _ in range(REPEATS):
        prepare()
        start = time.perf_counter()
        image = work()
        times.append(time.perf_counter() - start)
        assert not image.diagnostics, image.diagnostics
    return min(times), image


def with_programs_of_their_own(text):
    first, *tables = text.split('kernel = "idle.csl"\n')
    tags = (f'kernel = "idle.csl"\nparams.tag = "{4 * n} + 2 * pe_y + pe_x"\n{each}' for n, each in enumerate(tables))
    return first + "".join(tags)


def measure(name, path):
    document = Document.open(path)
    afresh, image = best(lambda: compile_design(document.design, files=Files()))  # no kernel is kept
    line = f"{name:34}{hops(image):7,} hops {afresh:6.2f} s from nothing"
    if "regions" in name:
        document.adopt(compile_design(document.design), document.revision)

        def move():
            edits.move_region(document, "n7", Point(4 + document.revision, image.height + 3))

        def recompile():
            document.adopt(moved := compile_design(document.design, document.lock), document.revision)
            return moved

        line += f" {best(recompile, move)[0]:6.2f} s after one region is moved"
    print(line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, text in DESIGNS.items():
            measure(name, write_design(folder, with_programs_of_their_own(text)))
