import random

import numpy as np
import pytest

from meshwright.engine.geometry import COMPASS, Direction, Point
from meshwright.engine.image.routes import Position, Route
from meshwright.engine.runs.run import Run
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle, words
from support.wafer_reference import ReferenceFabric


def random_trees(seed, dead_ends):
    """Each color is a random tree from one host input to host outputs at its leaves and at some forks."""
    rng = random.Random(seed)
    sketch = Sketch(rng.randint(2, 5), rng.randint(1, 4), rng.choice(["wse2", "wse3"]))
    bounds = sketch.image().bounds
    sent, sinks = {}, {}
    for color in rng.sample(range(24), rng.randint(1, 6)):
        root = rng.choice(list(bounds.points()))
        rx, tx = {root: Direction.HOST}, {root: Direction.NONE}
        for _ in range(rng.randint(1, 25)):
            here, direction = rng.choice(list(rx)), rng.choice(COMPASS)
            if bounds.contains(there := here.toward(direction)) and there not in rx:
                tx[here] |= direction
                rx[there], tx[there] = direction.opposite, Direction.NONE
        for point in rx:
            if dead_ends and point != root and rng.random() < 0.05:
                continue
            outputs = tx[point] | (Direction.HOST if not tx[point] or rng.random() < 0.2 else 0)
            sketch.routes.set(*point, color, Route((Position(rx[point], outputs),)))
            if Direction.HOST in outputs:
                sketch.stream(f"out{color}{point}", *point, color)
                sketch.streams[-1] = sketch.streams[-1]._replace(is_input=False)
                sinks[f"out{color}{point}"] = f"in{color}"
        sketch.stream(f"in{color}", *root, color)
        sent[f"in{color}"] = words(*(rng.getrandbits(32) for _ in range(rng.randint(1, 30))))
    return sketch.image(), sent, sinks


def both_fabrics(image, sent):
    wafer, reference = Wafer(image, "uncompiled"), ReferenceFabric(image)
    for stream, data in sent.items():
        wafer.submit(Send(stream, data))
        reference.send(stream, data)
    return wafer, reference


def arrived(wafer, stream):
    return [wavelet.payload for wavelet in wafer.arena.wavelets(wafer.host.streams[stream].port, 1024)]


@pytest.mark.parametrize("seed", range(40))
def test_nothing_is_lost_duplicated_or_reordered(seed):
    image, sent, sinks = random_trees(seed, dead_ends=False)
    wafer, reference = both_fabrics(image, sent)
    assert settle(wafer) is Halt.IDLE
    assert wafer.cycle == reference.run()
    assert wafer.hops == reference.hops
    for sink, source in sinks.items():
        assert arrived(wafer, sink) == reference.received(sink) == sent[source].tolist()


@pytest.mark.parametrize("seed", range(100, 130))
def test_every_cycle_agrees_with_the_reference_under_backpressure(seed):
    image, sent, sinks = random_trees(seed, dead_ends=True)
    wafer, reference = both_fabrics(image, sent)
    while wafer.advance(reference.cycle + 1) is not Halt.IDLE:
        reference.step()
        assert wafer.hops == reference.hops
        assert all(arrived(wafer, sink) == reference.received(sink) for sink in sinks)
    reference.run()
    assert wafer.hops == reference.hops


@pytest.mark.parametrize(("arch", "hop"), [("wse2", 1), ("wse3", 2)])
def test_a_stream_takes_a_hop_latency_a_link_and_a_cycle_a_wavelet(arch, hop):
    def cycles(links, length):
        sketch = Sketch(links + 1, arch=arch).row(0, "H>E", *["W>E"] * (links - 1), "W>H")
        run = Run(Wafer(sketch.stream("in", 0, 0, 0).stream("out", links, 0, 0).image()))
        run.submit(Send("in", np.arange(length, dtype=np.uint32)))
        assert run.wait(run.submit(Receive("out", length))).tolist() == list(range(length))
        return run.cycle

    assert cycles(9, 1) - cycles(4, 1) == 5 * hop
    assert cycles(4, 101) - cycles(4, 1) == 100


def test_colors_share_a_link_evenly_and_a_jammed_one_holds_up_no_other():
    sketch = Sketch(3)
    for color, last in enumerate(["W>H", "W>H", "N>H"]):
        sketch.row(color, "H>E", "W>E", last).stream(f"in{color}", 0, 0, color).stream(f"out{color}", 2, 0, color)
    wafer = Wafer(sketch.image())
    for color in range(3):
        wafer.submit(Send(f"in{color}", np.arange(200, dtype=np.uint32)))
    settle(wafer, 150)
    first, second, jammed = (len(arrived(wafer, f"out{color}")) for color in range(3))
    assert abs(first - second) <= 1
    assert first + second > 130
    assert jammed == 0


def test_transfers_longer_than_a_streams_buffer_flow_through_it():
    image = Sketch(2).row(0, "H>E", "W>H").stream("in", 0, 0, 0, buffer=8).stream("out", 1, 0, 0, buffer=8).image()
    run = Run(Wafer(image))
    data = np.random.default_rng(0).integers(0, 2**32, 300, dtype=np.uint32)
    sends = [run.submit(Send("in", part)) for part in np.split(data, [7, 120])]
    assert not run.done(sends[1])
    parts = [run.wait(run.submit(Receive("out", length))) for length in (1, 250, 49)]
    assert np.array_equal(np.concatenate(parts), data)
    assert run.stop() == []


def test_simultaneous_arrivals_are_kept_and_reported():
    sketch = Sketch(3).row(0, "H>E", "WE>H", "H>W").stream("a", 0, 0, 0).stream("b", 2, 0, 0).stream("out", 1, 0, 0)
    run = Run(Wafer(sketch.image()))
    run.submit(Send("a", words(1, 2)))
    run.submit(Send("b", words(3, 4)))
    assert sorted(run.wait(run.submit(Receive("out", 4)))) == [1, 2, 3, 4]
    (warning,) = run.stop()
    assert (warning.code, warning.pes) == ("collision", (Point(1, 0),))


def test_two_inputs_of_one_color_take_turns():
    sketch = Sketch(3).row(0, "H>E", "WE>H", "H>W").stream("a", 0, 0, 0).stream("b", 2, 0, 0).stream("out", 1, 0, 0)
    run = Run(Wafer(sketch.image()))
    run.submit(Send("a", words(*[1] * 20)))
    run.submit(Send("b", words(*[2] * 20)))
    assert run.wait(run.submit(Receive("out", 40))).tolist() in ([1, 2] * 20, [2, 1] * 20)
    assert run.cycle < 50


def test_a_color_that_swaps_takes_its_partners_arrivals():
    sketch = Sketch(3).row(4, "H>E").row(5, None, None, "W>H").route(1, 0, 5, "W>E", swap_x=True)
    run = Run(Wafer(sketch.stream("in", 0, 0, 4).stream("out", 2, 0, 5).image()))
    run.submit(Send("in", np.arange(20, dtype=np.uint32)))
    assert run.wait(run.submit(Receive("out", 20))).tolist() == list(range(20))
