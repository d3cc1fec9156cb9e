import random

import numpy as np
import pytest

from meshwright.engine.card.collectives import Collective
from meshwright.engine.card.commands import Dispatch, Fetch, Store
from meshwright.engine.card.handlers import Remembered, python_handler
from meshwright.engine.card.machine import Card
from meshwright.engine.card.noc import hops, path
from meshwright.engine.card.operations import Effect, Spend
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image.card import CardImage
from meshwright.engine.runs.history import History
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.runs.views import Activity, Look
from meshwright.engine.targets import Target
from support.cards import P150, read_rate, start

ROW, COLUMN = range(10), range(0, 120, 12)
WHOLE = Rect(0, 0, 12, 10)


def spin(first, count, cycles=50_000, **options):
    return Dispatch("spin", tuple(range(first, first + count)), lambda rank, cores: [Spend(cycles)], **options)


def outcomes(commands, depth=4):
    run = start(depth=depth)
    return [run.wait(ticket) for ticket in [run.submit(command) for command in commands]]


def test_each_noc_goes_one_way_and_turns_once():
    here, west = Point(2, 2), Point(1, 2)
    assert (hops(P150.card, 0, here, west), hops(P150.card, 1, here, west)) == (16, 1)
    assert [tile for tile, _ in path(17, 12, 0, Point(16, 11), Point(1, 0))] == [(16, 11), (0, 11), (1, 11)]
    assert [tile for tile, _ in path(17, 12, 1, Point(1, 0), Point(16, 11))] == [(1, 0), (1, 11), (0, 11)]


@pytest.mark.parametrize(
    ("cores", "noc", "measured"), [(ROW, 0, 274.8), (ROW, 1, 105.2), (COLUMN, 0, 123.6), (COLUMN, 1, 235.5)]
)
def test_dram_readers_are_within_a_fifth_of_a_real_card(cores, noc, measured):
    """A quarter of the measured run, which is long enough for the readers to fall out of step."""
    assert read_rate(cores, noc, pages=512) == pytest.approx(measured, rel=0.2)


def test_the_read_rate_follows_from_the_model():
    deeper, wider = Target("p150", card={"reads_in_flight": 64}), Target("p150", card={"flit_bytes": 128})
    assert read_rate([0], 0, 128, target=deeper) > 1.4 * read_rate([0], 0, 128)
    assert read_rate(ROW, 1, 64, target=wider) > 1.7 * read_rate(ROW, 1, 64)


def test_an_empty_command_takes_about_two_microseconds():
    assert 1.6 < outcomes([spin(0, 1, 0)])[0].finished / 1350 < outcomes([spin(0, 120, 0)])[0].finished / 1350 < 2.2


def test_depth_counts_commands_on_the_whole_card():
    first, _, third = outcomes([spin(core, 1) for core in range(3)], depth=2)
    assert third.started == first.finished
    assert outcomes([spin(core, 1) for core in range(3)], depth=3)[2].started < first.finished


def test_an_exclusive_command_holds_back_all_later_ones():
    first, exclusive, elsewhere = outcomes([spin(0, 4), spin(3, 4, exclusive=True), spin(60, 1, 0)])
    assert first.finished == exclusive.started < elsewhere.started
    assert outcomes([spin(0, 4), spin(3, 4), spin(60, 1, 0)])[2].finished < first.finished


def test_a_queued_command_takes_the_lowest_free_run():
    ended = outcomes([spin(2, 100), spin(0, 2, queued=True), spin(0, 5, queued=True), spin(0, 30, queued=True)])
    assert [each.cores[0] for each in ended] == [2, 0, 102, 2]
    assert ended[3].started == ended[0].finished


def test_the_leader_gives_the_result_and_the_slowest_core_the_time():
    def handler(core):
        core.spend(core.rank * core.args[0])
        core.tensors["x"] += core.count
        return core.me

    run = start()
    for core in (7, 8, 9):
        run.submit(Store(core, "x", np.array([core])))
    outcome = run.wait(run.submit(Dispatch("mine", (7, 8, 9), python_handler(handler, (10_000,), {"x"}))))
    assert (outcome.result, outcome.finished // 10_000) == (7, 2)
    assert run.wait(run.submit(Fetch(9, "x"))).tolist() == [12]


def test_a_handler_that_fails_is_placed():
    run = start()
    with pytest.raises(DiagnosticError) as raised:
        run.wait(run.submit(Dispatch("mine", (4, 5, 6), python_handler(lambda core: 1 // (core.rank - 1) + 1, ()))))
    (fault,) = raised.value.diagnostics
    assert (fault.code, fault.pes, fault.span.file) == ("handler-failed", ((5, 0),), __file__)
    assert "ZeroDivisionError" in fault.message


def test_a_core_that_never_reports_meets_the_deadline_or_is_explained():
    silent = Remembered(lambda rank, *_: Effect(reports=rank != 1))
    (outcome,) = outcomes([Dispatch("mute", (4, 5, 6), silent, deadline=10**9)])
    assert (outcome.ending, outcome.silent, outcome.finished) == ("timeout", (5,), 10**9)
    with pytest.raises(DiagnosticError, match="mute cannot finish: core 5 ended without reporting"):
        outcomes([Dispatch("mute", (4, 5, 6), silent)])


def allreduce_commands(cores=(0, 1, 13, 7), count=9000):
    stores = [Store(core, "x", np.arange(count, dtype=np.float32) * (core + 1)) for core in cores]
    plan = Collective("allreduce", count, np.dtype("float32"), "x", "x", algorithm="ring")
    return [*stores, Dispatch("sum", cores, plan, deadline=10**9)]


def picture(card):
    looks = [Look(WHOLE, pe=Point(1, 1), heat=heat) for heat in (*card.heat_maps, "x")]
    frames = [card.frame(look) for look in looks]
    memory = [array.tobytes() for array in card.checkpoint().memory.arrays()]
    return [frame.heat.tobytes() for frame in frames], frames[0].traffic, card.inspect(looks[0]), memory


def test_seeking_finds_the_state_of_a_straight_run():
    card, calls = Card(CardImage(P150)), []
    history, pictures = History(card), {}
    later = Dispatch("count", (1, 13), python_handler(lambda core: calls.append(core.me), ()))
    for commands in (allreduce_commands(), [later, *allreduce_commands()[-1:]]):
        for command in commands:
            card.submit(command)
            history.record(command)
        while history.advance(card.cycle + 97) is not Halt.IDLE:
            pictures[card.cycle] = picture(card)
            if len(pictures) % 9 == 0:
                history.save()
    assert card.cycle < 20_000
    for cycle in random.Random(0).sample(sorted(pictures), 40):
        history.seek(cycle)
        assert picture(card) == pictures[cycle]
    assert calls == [1, 13]


def test_a_frame_and_the_inspector_show_a_transfer():
    card = Card(CardImage(P150))
    for command in allreduce_commands():
        card.submit(command)
    while card.cycle < 2720:
        card.advance(2720)
    frame = card.frame(Look(WHOLE, heat="link load"))
    assert (frame.activity[0, 0], frame.activity[5, 5]) == (Activity.WAITING, Activity.IDLE)
    assert (0, Direction.EAST) in {(each.color, each.toward) for each in frame.traffic if each.pe == (0, 0)}
    assert frame.heat[0, 0] > 0 == frame.heat[5, 5]
    assert card.frame(Look(Rect(0, 0, 99, 99), scale=8)).activity.tolist() == [[Activity.WAITING, 1], [1, 1]]
    inspection = card.inspect(Look(WHOLE, pe=Point(1, 1)))
    entries = {entry.label: entry for entry in inspection.entries}
    assert (inspection.title, entries["place"].value) == ("core 13", "(1,1), NoC (2,3), panel 0")
    assert entries["waits"].value == "for rank 1 (core 1) to send"
    assert entries["Commands"].children[0][:2] == ("sum", "rank 2 of 4")
    assert entries["Buffers"].children[0].value.startswith("0 14 28")
    assert entries["Memory"].gauge == (36_000, P150.data_bytes)
