import random

import numpy as np
import pytest

from meshwright.engine.card.collectives import SIGNATURES, Collective
from meshwright.engine.card.commands import Dispatch, Store
from meshwright.engine.card.operations import Send, Spend
from meshwright.engine.diagnostics import DiagnosticError
from support.cards import COLLECTIVES, check_collective, run_collective, start, variants

F16, F32 = np.dtype("float16"), np.dtype("float32")


@pytest.mark.parametrize(("operation", "algorithm"), COLLECTIVES)
def test_matches_numpy_for_every_root_and_type(operation, algorithm):
    for ranks in (1, 2, 3, 7):
        for variant in variants(operation, ranks):
            check_collective(operation, algorithm, ranks, *variant)


@pytest.mark.parametrize(("operation", "algorithm"), COLLECTIVES)
def test_matches_numpy_on_the_whole_card(operation, algorithm):
    """One variant of each; tests/benchmarks/card_collectives.py --all runs every one."""
    variant = random.Random(operation + algorithm).choice(variants(operation, 120))
    check_collective(operation, algorithm, 120, *variant)


@pytest.mark.parametrize(("operation", "algorithm"), COLLECTIVES)
def test_messages_of_several_segments_and_packets(operation, algorithm):
    check_collective(operation, algorithm, 5, 3, F32, "sum", count=2 * 4096 + 1)


@pytest.mark.parametrize(("algorithm", "total"), [("flat", 2048), ("tree", 2050), ("ring", 2052)])
def test_values_combine_in_the_order_of_the_algorithm(algorithm, total):
    """In float16 2048 + 1 is 2048, so the sum tells how many ones were added together before they met it."""
    given = [np.array([value], F16) for value in (2048, 1, 1, 1)]
    got, _ = run_collective(
        Collective("reduce", 1, F16, "in", "out", algorithm=algorithm), range(4), given, [1, 0, 0, 0]
    )
    assert got[0].tolist() == [total]


def test_a_tree_broadcast_halves_its_reach():
    plan, cores = Collective("bcast", 1, F32, "x", "x", algorithm="tree"), tuple(range(7))
    sends = [[each.peer for each in plan(rank, cores) if isinstance(each, Send)] for rank in cores]
    assert sends == [[4, 2, 1], [], [3], [], [6, 5], [], []]


def test_compression_rounds_what_travels_and_saves_time():
    given = [np.full(20_000, 0.1, F32), np.full(20_000, 1 / 3, F32)]
    plain, slow = run_collective(Collective("allreduce", 20_000, F32, "in", "out"), [0, 1], given, [20_000] * 2)
    plan = Collective("allreduce", 20_000, F32, "in", "out", wire=F16, combine_as=F16)
    packed, fast = run_collective(plan, [0, 1], given, [20_000] * 2)
    assert set(np.concatenate(plain)) == {np.float32(0.1) + np.float32(1 / 3)}
    assert set(np.concatenate(packed)) == {np.float16(0.1) + np.float16(1 / 3)}
    assert fast < slow


@pytest.mark.parametrize("algorithm", SIGNATURES["barrier"].algorithms)
@pytest.mark.parametrize("ranks", [1, 2, 3, 7, 120])
def test_nobody_leaves_a_barrier_before_the_last_has_come(algorithm, ranks):
    run, barrier = start(), Collective("barrier", 0, F32, algorithm=algorithm)
    late = lambda rank, cores: [Spend(90_000 * (rank == ranks // 2)), *barrier(rank, cores)]  # noqa: E731
    ticket = run.submit(Dispatch("barrier", tuple(range(ranks)), late))
    assert not run.wait_until(ticket, 90_000)
    assert all(core.jobs for core in run.simulator.checkpoint().cores[:ranks])
    assert run.wait(ticket).ending == "done"


def test_placement_changes_the_time():
    given = [np.ones(6000, F32)] * 6
    plan = Collective("allreduce", 6000, F32, "in", "out", algorithm="ring")
    placements = range(6), range(3, 9), [0, 66, 11, 60, 5, 119]
    in_a_panel, across_panels, scattered = (run_collective(plan, cores, given, [6000] * 6)[1] for cores in placements)
    assert in_a_panel < across_panels < scattered


def test_an_algorithm_that_is_not_offered_is_refused():
    with pytest.raises(ValueError, match="alltoall has no ring algorithm; it offers flat"):
        Collective("alltoall", 1, F32, algorithm="ring")


def test_scratch_memory_must_fit():
    run = start()
    for core in (0, 1):
        run.submit(Store(core, "in", np.zeros(200_000, F32)))
        run.submit(Store(core, "out", np.zeros(100_000, F32)))
    with pytest.raises(DiagnosticError, match="all totals does not fit in core 0"):
        run.wait(
            run.submit(Dispatch("", (0, 1), Collective("reduce_scatter", 100_000, F32, "in", "out", algorithm="tree")))
        )
