import random
from types import SimpleNamespace

import numpy as np
import pytest

from meshwright.engine.runs.history import History
from meshwright.engine.runs.run import Run
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.machine import Wafer
from meshwright.engine.wafer.pages import PAGE_BYTES
from support.wafer_images import Sketch
from support.wafer_programs import BUSY_INPUT, busy_layout, drive_busy_layout, kernel


def commands_at(cycle):
    first, second = np.split(BUSY_INPUT.view(np.uint32), [5])
    return {0: [Send("in", first), Receive("out", 2)], 90: [Receive("out", 4), Send("in", second)]}.get(cycle, [])


def straight_run(image):
    wafer, states = Wafer(image), []
    while True:
        for command in commands_at(wafer.cycle):
            wafer.submit(command)
        states.append((wafer.arena.w.tobytes(), set(wafer.host.pending)))
        if wafer.advance(wafer.cycle + 1) is Halt.IDLE and wafer.cycle < len(states):
            return states


@pytest.mark.parametrize("seed", range(4))
def test_random_steps_forward_and_back_find_the_states_of_a_straight_run(tmp_path, seed):
    image, rng = busy_layout(tmp_path, ["wse2", "wse3"][seed % 2]), random.Random(seed)
    states, wafer = straight_run(image), Wafer(image)
    history, submitted = History(wafer, budget=4 * PAGE_BYTES), set()
    for _ in range(120):
        goal = min(max(wafer.cycle + rng.choice([-200, -9, -1, 1, 4, 30, 250]), 0), len(states) - 1)
        history.seek(goal)
        while True:
            if wafer.cycle == history.furthest and wafer.cycle not in submitted:
                submitted.add(wafer.cycle)
                for command in commands_at(wafer.cycle):
                    wafer.submit(command)
                    history.record(command)
            if wafer.cycle == goal:
                break
            history.advance(min(goal, 90) if wafer.cycle < 90 else goal)
        assert (wafer.arena.w.tobytes(), set(wafer.host.pending)) == states[goal]
        if rng.random() < 0.3:
            history.save()
    assert history.furthest > 300
    assert history.nbytes <= 4 * PAGE_BYTES


def test_a_run_with_history_gives_the_result_of_one_without(tmp_path):
    image = busy_layout(tmp_path)
    plain, kept = Wafer(image), Wafer(image)
    kept.checkpoint()
    assert drive_busy_layout(Run(plain)) == drive_busy_layout(Run(kept))
    assert np.array_equal(plain.arena.w, kept.arena.w)


def test_a_checkpoint_holds_only_the_pages_that_changed_and_restores_them_all(tmp_path):
    fill = "for (@range(u16, 8)) |n| { big[1000 * n] = 1.0; }"
    sketch = Sketch(8, 8, folder=tmp_path).kernel(slice(None), slice(None), "export var big = @zeros([8000]f32);")
    wafer = Wafer(sketch.kernel(5, 5, kernel(fill, "export var big = @zeros([8000]f32);")).image())
    before, start = wafer.arena.w.copy(), wafer.checkpoint()
    Run(wafer).stop()
    after, end = wafer.arena.w.copy(), wafer.checkpoint()
    assert end.nbytes > 100 * PAGE_BYTES
    assert 2 * PAGE_BYTES <= end.nbytes - end.shared_bytes(start) <= 5 * PAGE_BYTES
    for checkpoint, state in ((start, before), (end, after)):
        wafer.restore(checkpoint)
        assert np.array_equal(wafer.arena.w, state)


class Treadmill:
    """A simulator, and the clock that times it: 10 ms a cycle, and 200 ms a checkpoint."""

    cycle = simulated = seconds = 0

    def advance(self, until):
        cycles = min(until - self.cycle, 4)
        self.cycle, self.simulated, self.seconds = (
            self.cycle + cycles,
            self.simulated + cycles,
            self.seconds + cycles / 100,
        )

    def checkpoint(self):
        self.seconds += 0.2
        return SimpleNamespace(cycle=self.cycle, nbytes=1)

    def restore(self, checkpoint):
        self.cycle = checkpoint.cycle


def test_a_long_replay_leaves_a_checkpoint_near_its_end(monkeypatch):
    simulator = Treadmill()
    monkeypatch.setattr("meshwright.engine.runs.history.time", SimpleNamespace(perf_counter=lambda: simulator.seconds))
    history = History(simulator)
    while simulator.cycle < 400:
        history.advance(400)
    replayed, last_saved = [], history._saved[-1].cycle
    for back in (1, 2, 3):
        simulator.simulated = 0
        history.seek(last_saved - back)
        replayed.append(simulator.simulated)
    assert replayed[0] > 30 and max(replayed[1:]) < 10
