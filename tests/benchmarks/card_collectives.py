"""Times a 120-core all-reduce of 512 KiB a rank. `--all` checks every collective on 120 ranks, in every variant."""

import sys
import time
from pathlib import Path

import numpy as np

from meshwright.engine.card.collectives import SIGNATURES, Collective

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cards import COLLECTIVES, check_collective, run_collective, variants

COUNT = 512 * 1024 // 4

given = np.random.default_rng(0).integers(0, 1000, (120, COUNT)).astype(np.float32)
for algorithm in SIGNATURES["allreduce"].algorithms:
    started = time.process_time()
    plan = Collective("allreduce", COUNT, given.dtype, "in", "out", algorithm=algorithm)
    got, cycles = run_collective(plan, range(120), given, [COUNT] * 120)
    seconds = time.process_time() - started
    assert (np.array(got) == given.sum(axis=0)).all()
    print(f"{algorithm}: {cycles:,} cycles, simulated in {seconds:.2f} s of CPU")

for operation, algorithm in COLLECTIVES if "--all" in sys.argv else ():
    for variant in variants(operation, 120):
        check_collective(operation, algorithm, 120, *variant, count=121 if operation == "allreduce" else 2)
    print(f"{operation} by {algorithm}: {len(variants(operation, 120))} variants match numpy", flush=True)
