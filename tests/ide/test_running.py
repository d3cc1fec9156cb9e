import os
import signal
from pathlib import Path

import pytest

from meshwright.engine.runs.messages import State
from support.hosts import meshwright
from support.ide import SMALL, opened
from support.stories import story

LAYOUT = """
layout {
  @set_rectangle(2, 1);
  for (@range(i16, 2)) |x| { @set_tile_code(x, 0, "count.csl"); }
}
"""
COUNT = """
var ticks: u16 = 0;
const id = @get_local_task_id(8);
task tick() void { ticks += 1; if (ticks < 5) @activate(id); }
comptime { @bind_local_task(tick, id); @activate(id); }
"""
SCRIPT = """
import sys
from cerebras.sdk.runtime.sdkruntimepybind import *

platform = get_platform(None, SimfabConfig(), SdkTarget.WSE3)
layout = SdkLayout(platform)
counter = layout.create_code_region("count.csl", "counter", 2, 1)
counter.place(1, 1)
runtime = SdkRuntime(layout.compile("out"), platform, memcpy_required=False)
runtime.load()
runtime.run()
runtime.stop()
print("[ticks]", runtime.read_symbol(1, 1, "ticks", dtype="uint16")[0], *sys.argv[1:])
"""


@pytest.fixture
def script(folder):
    (folder / "count.csl").write_text(COUNT.replace("var ticks", "export var ticks"))
    (folder / "run.py").write_text(SCRIPT)
    return folder / "run.py"


def variable(user, name):
    groups = {entry.label: entry.children for entry in user.ide.bench.inspector.entries}
    return next((entry.value for entry in groups.get("Variables", ()) if entry.label == name), None)


@story
async def test_a_design_waits_at_cycle_0_and_steps_both_ways(hello):
    async with opened(hello, size=SMALL) as user:
        await user.attached()
        assert "paused  cycle 0" in user.screen
        assert user.ide.focused is user.ide.bench.fabric
        await user.type("...,")
        await user.sees("paused  cycle 2")
        assert "■" in user.screen or "□" in user.screen
        await user.type("[[[ ")
        await user.sees("running")
        await user.type(" ")
        await user.sees("paused")
        await user.type("]]]]]")
        assert await user.run_to_end() == 0
        await user.sees("1 expectation held")
        assert "finished" in user.screen
        await user.drag(user.ide.bench.seek_bar.region.translate((3, 0)).offset)
        await user.sees("paused  cycle 0")


@story
async def test_a_script_is_stepped_inspected_finished_and_reloaded(script):
    async with opened(script, "an argument") as user:
        await user.attached()
        assert variable(user, "ticks") == "0"
        assert await user.run_to_end() == 0
        await user.sees("[ticks] 5 an argument")
        await user.until(lambda: variable(user, "ticks") == "5")
        await user.type("wticks\n")
        await user.until(lambda: user.ide.update.frame.heat is not None)
        await user.type("t0\n")
        await user.until(lambda: variable(user, "ticks") == "0")
        await user.type("n")
        await user.sees("Only a design can be edited")
        await user.type("e")
        view = user.ide.focused
        assert "create_code_region" in view.document[view.cursor_location[0]]
        await user.press("escape")

        kernel = script.with_name("count.csl")
        kernel.write_text(kernel.read_text().replace("< 5", "< 7"))
        await user.until(lambda: user.ide.runner.status is None)
        await user.attached()
        assert await user.run_to_end() == 0
        await user.sees("[ticks] 7")


@story
async def test_a_script_that_crashes_leaves_the_ide_up_with_its_last_words(folder):
    (folder / "bad.py").write_text("import os\nprint('last words')\nos._exit(3)\n")
    async with opened(folder / "bad.py", size=SMALL) as user:
        await user.sees("last words")
        await user.sees("failed with status 3")
        await user.type(" ")
        await user.sees("There is nothing to run")


@story
async def test_a_scripts_failed_assertion_is_a_problem_on_its_own_line(folder):
    (folder / "bad.py").write_text("import cerebras, numpy\n\nnumpy.testing.assert_array_equal([1], [2])\n")
    async with opened(folder / "bad.py") as user:
        await user.until(lambda: user.ide.runner.status == 1)
        (problem,) = user.ide.problems.found
        assert (problem.message, problem.span.brief) == ("AssertionError: Arrays are not equal", "bad.py:3")
        assert user.ide.bench.is_shown(user.ide.bench.problems)


@story
async def test_a_compiled_folder_opens_and_runs_what_starts_by_itself(folder):
    (folder / "layout.csl").write_text(LAYOUT)
    (folder / "count.csl").write_text(COUNT)
    built = meshwright("exec", "--", "cslc", "--arch=wse3", "layout.csl", "--fabric-dims=2,1", "-o", "out", cwd=folder)
    assert built.status == 0, built.err
    async with opened(folder / "out") as user:
        await user.attached()
        assert await user.run_to_end() == 0
        await user.until(lambda: variable(user, "ticks") == "5" and user.ide.update.state is State.FINISHED)
        (folder / "layout.csl").write_text(LAYOUT.replace("count.csl", "missing.csl"))
        await user.sees("missing.csl")


@story
async def test_a_script_is_imported_and_opened_as_a_design(script):
    async with opened(script) as user:
        await user.press("ctrl+p")
        await user.type("import\ncounter\n")
        await user.sees("Wrote")
        await user.type("\n")
        assert user.ide.project.path == script.with_name("counter.mesh.toml")
        assert list(user.design.regions) == ["counter"]


@story
async def test_the_verdict_is_in_view_after_much_output(folder):
    (folder / "loud.py").write_text("print('// \\x1b[2J')  # \x1b[2J\nfor line in range(300):\n    print(line)\n")
    async with opened(folder / "loud.py") as user:
        await user.sees("[loud.py ended with status 0]")
        await user.type("o")
        await user.sees("# ␛[2J")


@pytest.mark.parametrize("kind", ["design", "host script", "commands script"])
@story
async def test_a_run_whose_process_is_killed_says_so(hello, script, kind):
    script.with_name("go.sh").write_text("echo $$ > pid; exec cs_python run.py\n")
    path = {"design": hello, "host script": script, "commands script": script.with_name("go.sh")}[kind]
    async with opened(path) as user:
        await user.attached()
        running = user.ide.runner
        os.kill(int(Path("pid").read_text()) if path.suffix == ".sh" else running.child._process.pid, signal.SIGKILL)
        await user.until(lambda: running.status is not None)
        assert [each.code for each in user.ide.problems.found] == ["run-killed"]
        await user.sees("process was killed")
        assert "process was killed" in user.output
        await user.type(".")
        assert "start again" in user.ide.status.said


@story
async def test_a_commands_script_may_end_in_bash(folder):
    (folder / "go.bash").write_text("echo hello\n")
    async with opened(folder / "go.bash") as user:
        await user.sees("[go.bash ended with status 0]")
