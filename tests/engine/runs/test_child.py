import os
import pickle
import subprocess
import sys
from multiprocessing.connection import Listener
from pathlib import Path
from queue import Queue

import pytest

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.child import Child
from meshwright.engine.runs.messages import (
    SOCKET_VARIABLE,
    Attached,
    Ended,
    Output,
    Pause,
    Play,
    Seek,
    State,
    Step,
    Update,
)
from meshwright.engine.runs.views import Look, Watch
from support.wafer_images import Sketch
from support.wafer_programs import busy_layout, kernel

SCRIPT = """
import pickle, sys
sys.path.insert(0, sys.argv[1])
from meshwright.engine.runs.run import Run
from meshwright.engine.wafer.machine import Wafer
from support.wafer_programs import drive_busy_layout
print("started")
run = Run(Wafer(pickle.loads(open("image", "rb").read())))
print("answers:", len(drive_busy_layout(run)) if run.simulator.image.streams else run.stop())
sys.exit(3)
"""


class Watched:
    def __init__(self, folder, image, script):
        (folder / "image").write_bytes(pickle.dumps(image))
        self.events, self.output = Queue(), ""
        self.child = Child([sys.executable, "-c", script, str(Path(__file__).parents[2])], self.events.put, folder)

    def expect(self, kind, condition=lambda _: True):
        while True:
            event = self.events.get(timeout=120)
            self.output += event.text if isinstance(event, Output) else ""
            if isinstance(event, kind) and condition(event):
                return event

    def settle(self, order, condition):
        self.child.send(order)
        return self.expect(Update, lambda update: update.state is not State.RUNNING and condition(update))


@pytest.fixture
def start(tmp_path):
    started = []

    def start(image, script=SCRIPT):
        started.append(Watched(tmp_path, image, script))
        return started[-1]

    yield start
    for watched in started:
        watched.child.close()


def test_a_script_is_stepped_rewound_and_inspected_after_its_end_without_running_again(start, tmp_path):
    watched = start(busy_layout(tmp_path))
    assert watched.expect(Attached).image.width == 4
    assert watched.expect(Update)[:2] == (State.PAUSED, 0)
    watched.child.send(Look(Rect(0, 0, 9, 9), watches=(Watch(Point(1, 0), "seen"),)))
    early = watched.settle(Step(150), lambda update: update.cycle == 150)
    assert early.frame.activity.shape == (2, 4)
    assert "answers" not in watched.output

    watched.child.send(Play())
    assert watched.expect(Ended).status == 3
    last = watched.settle(Pause(), lambda update: update.state is State.FINISHED)
    assert (last.watches[0].value, last.frame.streams["out"]) == ("6", (6, 6))
    again = watched.settle(Seek(150), lambda update: update.cycle == 150)
    assert (again.state, again.furthest) == (State.PAUSED, last.cycle)
    assert (again.watches, again.frame.traffic) == (early.watches, early.frame.traffic)
    assert watched.output == "started\nanswers: 6\n"


def test_pause_stops_an_endless_loop_with_its_state_open(start, tmp_path):
    source = kernel("while (true) { turns += 1; }", "export var turns: u32 = 0;")
    watched = start(Sketch(1, folder=tmp_path).kernel(0, 0, source).image())
    watched.child.send(Look(Rect(0, 0, 1, 1), watches=(Watch(Point(0, 0), "turns"),)))
    watched.child.send(Play())
    watched.expect(Update, lambda update: update.cycle > 100)
    assert int(watched.settle(Pause(), lambda _: True).watches[0].value) > 5


def test_an_earlier_run_goes_on_unwatched_when_another_attaches(start, tmp_path):
    watched = start(
        busy_layout(tmp_path), SCRIPT.replace('print("answers', 'Run(Wafer(run.simulator.image))\nprint("answers')
    )
    assert watched.expect(Ended).status == 3
    assert watched.output == "started\nanswers: 6\n"


def test_an_endless_run_ends_when_the_ide_has_gone(tmp_path):
    image = Sketch(1, folder=tmp_path).kernel(0, 0, kernel("while (true) {}")).image()
    (tmp_path / "image").write_bytes(pickle.dumps(image))
    with Listener(family="AF_UNIX") as listener:
        command = [sys.executable, "-c", SCRIPT, str(Path(__file__).parents[2])]
        script = subprocess.Popen(command, cwd=tmp_path, env={**os.environ, SOCKET_VARIABLE: listener.address})
        with listener.accept() as connection:
            connection.send(Play())
            assert isinstance(connection.recv(), Attached)
    assert script.wait(120) == 1


def test_a_function_runs_in_a_child_and_gives_its_status():
    events = Queue()
    child = Child.calling(len, ["seven.."], events.put)
    assert events.get(timeout=120) == Ended(7)
    child.close()
