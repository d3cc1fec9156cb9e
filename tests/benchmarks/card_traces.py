"""Loads and reshards against the Wormhole traces that tt-npe publishes.

    card_traces.py FOLDER [--fit]      FOLDER is tt_npe/workload/noc_trace_json, in a clone of tenstorrent/tt-npe

A trace's name says what was moved, and its reads give the tensor's shape. Our own plan for that step is then timed,
less the command's fixed cycles, with each core starting when it did in the trace. In order of their names, the even
traces are for fitting, and the odd ones are left out.
"""

import json
import re
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from meshwright.engine.card.commands import Request
from meshwright.engine.card.machine import Card
from meshwright.engine.card.operations import Access, Spend
from meshwright.engine.card.transfers import Reshard, Resident
from meshwright.engine.geometry import Rect
from meshwright.engine.image.card import CardImage
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.runs.run import Run
from meshwright.engine.targets import Target
from meshwright.engine.tensors import Sharding, TensorLayout, Tile

N150 = Target("n150")
TILES = [*map(N150.card.tile, range(N150.num_cores)), *(tile for tile, _ in N150.card.banks)]
TRIED = {
    "l1_bytes_per_cycle": (26, 27, 28, 29, 30, 32),
    "access_cycles": (100, 110, 120, 130, 140),
    "bank_cycles": (120, 240, 360, 480, 600),
}


class Trace(NamedTuple):
    name: str
    measured: int
    starts: dict
    tensors: tuple

    def error(self, target):
        return self.cycles(target) / self.measured - 1

    def cycles(self, target):
        run, plan = Run(Card(CardImage(target), moves_data=False)), Reshard(target, *self.tensors)
        for store in (store for tensor in self.tensors for store in tensor.stores(None)):
            run.submit(store)
        tickets = [
            run.submit(Request("trace", core, plan.cores, (Spend(self.starts[core]), *plan(rank, plan.cores))))
            for rank, core in enumerate(plan.cores)
        ]
        return max(run.wait(ticket).finished for ticket in tickets)


def tensor(place, shape, dtype):
    if place == "DRAM":
        layout, group = TensorLayout.get(shape, Tile(dtype), "dram", (1, 1), "interleaved"), None
    else:
        rows, columns = map(int, re.findall(r"\d+", place))
        kind, grid = ("block", (rows, columns)) if "BLOCK" in place else ("height", (rows * columns, 1))
        layout = TensorLayout.get(shape, Tile(dtype), "l1", grid, f"{kind}_sharded")
        group = Group.rectangle(N150, Rect(0, 0, columns, rows))
    return Resident.of(N150, PlacedTensor(place, Sharding(layout, shape, len(N150.card.banks)), group))


def traffic(tensors):
    plan, moved = Reshard(N150, *tensors), Counter()
    for rank, core in enumerate(plan.cores):
        for read in (each for each in plan(rank, plan.cores) if isinstance(each, Access)):
            moved[core, read.holder, read.noc] += read.nbytes
    return moved


def read_trace(path):
    events = [each for each in json.loads(path.read_bytes()) if each.get("proc")]
    times, starts, moved = [each["timestamp"] for each in events], {}, Counter()
    for read in sorted((each for each in events if each.get("type") == "READ"), key=lambda each: each["timestamp"]):
        core, holder = TILES.index((read["sx"], read["sy"])), TILES.index((read["dx"], read["dy"]))
        starts.setdefault(core, read["timestamp"] - min(times))
        moved[core, holder, int(read["noc"][-1])] += read["num_bytes"]
    tiles, dtype = moved.total() // read["num_bytes"], "f32" if read["num_bytes"] == 4096 else "bf16"
    shapes = [(32 * tiles // across, 32 * across) for across in (8, 16, 4, 32, 2, 64, 1)]
    options = (tuple(tensor(place, shape, dtype) for place in path.stem.split("_TO_")) for shape in shapes)
    # So our plan moves the trace's bytes, between the same pairs and on the same NoCs.
    return Trace(path.stem, max(times) - min(times), starts, next(each for each in options if traffic(each) == moved))


def fitted(traces):
    """Only the traces from DRAM depend on the banks."""
    in_l1, in_dram = ([each for each in traces if each.name.startswith("DRAM") == side] for side in (False, True))
    best = {}
    for some, names in ((in_l1 + in_dram, ["l1_bytes_per_cycle", "access_cycles"]), (in_dram, ["bank_cycles"])):
        tried = [best | dict(zip(names, each, strict=True)) for each in product(*(TRIED[name] for name in names))]
        best = min(tried, key=lambda card: mean(abs(each.error(Target("n150", card=card))) for each in some))
    return best


def report(traces, target):
    cycles = {each.name: each.cycles(target) for each in traces}
    for kind, (half, some) in product(
        ("L1", "DRAM"), {"fit": traces[::2], "left out": traces[1::2], "all": traces}.items()
    ):
        errors = [
            abs(cycles[each.name] / each.measured - 1) for each in some if ("DRAM" in each.name) == (kind == "DRAM")
        ]
        print(f"from {kind}, {half}: {len(errors)} traces, median {median(errors):.1%}, worst {max(errors):.1%}")
    by_time = sorted((each for each in traces if "DRAM" not in each.name), key=lambda each: each.measured)
    pairs = [(a, b) for a, b in combinations(by_time, 2) if a.name[:3] == b.name[:3] and b.measured > 1.1 * a.measured]
    wrong = [(a.name, b.name) for a, b in pairs if cycles[a.name] >= cycles[b.name]]
    print(f"{len(wrong)} of {len(pairs)} pairs from one source, over 10% apart, are in the wrong order", *wrong)


if __name__ == "__main__":
    traces = [read_trace(path) for path in sorted(Path(sys.argv[1]).glob("*_TO_*.json"))]
    card = fitted(traces[::2]) if "--fit" in sys.argv else {}
    print(*(f"{name} = {value}" for name, value in card.items()))
    report(traces, Target("n150", card=card))
