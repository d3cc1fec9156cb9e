"""Running things on a bare card."""

import numpy as np

from meshwright.engine.card.collectives import SIGNATURES, Collective
from meshwright.engine.card.commands import Dispatch, Fetch, Store
from meshwright.engine.card.handlers import ReadPages
from meshwright.engine.card.machine import Card
from meshwright.engine.image.card import CardImage
from meshwright.engine.runs.run import Run
from meshwright.engine.targets import find_target

P150 = find_target("p150")
DTYPES = [np.dtype(name) for name in ("float16", "float32", "float64", "int32", "int64")]
COLLECTIVES = [
    (name, algorithm) for name, each in SIGNATURES.items() for algorithm in each.algorithms if name != "barrier"
]


def start(target=P150, depth=4):
    return Run(Card(CardImage(target), depth))


def run_collective(plan, cores, given, sizes):
    """Each rank's target buffer, and the cycles."""
    run = start()
    for core, values, size in zip(cores, given, sizes, strict=True):
        run.submit(Store(core, "in", values))
        run.submit(Store(core, "out", np.zeros(size, plan.dtype)))
    cycles = run.wait(run.submit(Dispatch(plan.operation, tuple(cores), plan))).finished
    assert run.stop() == []
    return [run.wait(run.submit(Fetch(core, "out"))) for core in cores], cycles


def expected(operation, given, root, function):
    """What numpy gives each rank; None where a rank gets nothing."""
    ranks = len(given)
    total = lambda: {"sum": np.sum, "max": np.max}[function](given, axis=0)  # noqa: E731
    at_root = lambda values: [values if rank == root else None for rank in range(ranks)]  # noqa: E731
    return {
        "bcast": lambda: [given[root]] * ranks,
        "scatter": lambda: np.split(given[root], ranks),
        "gather": lambda: at_root(np.concatenate(given)),
        "reduce": lambda: at_root(total()),
        "allgather": lambda: [np.concatenate(given)] * ranks,
        "allreduce": lambda: [total()] * ranks,
        "reduce_scatter": lambda: np.split(total(), ranks),
        "alltoall": lambda: list(np.reshape(given, (ranks, ranks, -1)).transpose(1, 0, 2).reshape(ranks, -1)),
    }[operation]()


def check_collective(operation, algorithm, ranks, root, dtype, function, count=5):
    """Small whole numbers add exactly in any order, even as float16, so the comparison is exact."""
    random = np.random.default_rng([ranks, root])
    blocks = [SIGNATURES[operation].blocks(rank == root, ranks) for rank in range(ranks)]
    reach = 2000 // ranks if function == "sum" and SIGNATURES[operation].combines else 2000
    given = [random.integers(-reach, reach, gives * count).astype(dtype) for gives, _ in blocks]
    plan = Collective(operation, count, dtype, "in", "out", root, function, algorithm, row_length=P150.width)
    cores = random.permutation(120)[:ranks].tolist() if ranks < 120 else range(120)
    got, _ = run_collective(plan, cores, given, [gets * count for _, gets in blocks])
    for rank, wanted in enumerate(expected(operation, given, root, function)):
        assert got[rank].tolist() == ([] if wanted is None else wanted.tolist()), (plan, ranks, rank)


def variants(operation, ranks):
    """Every root, type and function that makes a difference to an operation."""
    signature = SIGNATURES[operation]
    roots, functions = range(ranks if signature.is_rooted else 1), ["sum", "max"][: 1 + signature.combines]
    return [(root, dtype, function) for root in roots for dtype in DTYPES for function in functions]


def read_rate(cores, noc, pages=2048, page_bytes=2048, target=P150):
    """GB/s of readers of interleaved DRAM, the cost of the command left out."""
    run, spec = start(target), target.card
    outcome = run.wait(run.submit(Dispatch("read", tuple(cores), ReadPages(target, pages, page_bytes, noc))))
    cycles = outcome.finished - spec.dispatch_cycles - spec.command_cycles
    return len(cores) * pages * page_bytes / cycles * target.frequency_GHz
