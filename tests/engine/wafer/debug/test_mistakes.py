"""Each program in tests/programs/mistakes gets its own explanation, on the line that a comment there marks."""

import shutil
from pathlib import Path

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.geometry import Point
from meshwright.engine.steps.run import run_steps
from support.hosts import meshwright

MISTAKES = Path(__file__).parents[3] / "programs" / "mistakes"


def marked(name, mark):
    lines = (MISTAKES / name).read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if f"# {mark}" in line or f"// {mark}" in line)
    return f"{Path(name).name}:{number}"


def run(name, **parameters):
    design = load_design(MISTAKES / f"{name}.mesh.toml", None, parameters)
    image = compile_design(design)
    result = run_steps(design, image)
    return {each.code: each for each in image.diagnostics}, [each for each in result.diagnostics if each.is_error]


def run_script(name, tmp_path):
    shutil.copytree(MISTAKES / name, tmp_path / name)
    return meshwright("run", "commands.sh", cwd=tmp_path / name)


def places(diagnostic):
    return [note.span.brief for note in diagnostic.notes if note.span]


def test_a_launch_that_never_unblocks(tmp_path):
    done = run_script("01-no-unblock", tmp_path)
    assert done.status == 1
    assert done.err.startswith(marked("01-no-unblock/pe.csl", "mistake"))
    assert "PE (4,1) left 'compute' without calling unblock_cmd_stream()" in done.err
    assert f"{marked('01-no-unblock/run.py', 'waits')}: the host waits to copy 'answer' from the device" in done.err


def test_a_sender_whose_route_lacks_the_ramp():
    before, (hang,) = run("02-no-ramp")
    assert before["unrouted-send"].span.brief == marked("pass_on.csl", "passes on")
    assert (hang.code, hang.pes, hang.span.brief) == (
        "hang-route",
        (Point(1, 0),),
        marked("02-no-ramp.mesh.toml", "mistake"),
    )
    assert hang.message.startswith("PE (1,0) does not take color 1 (middle) from RAMP (its route there is N → E)")
    assert places(hang)[0] == marked("pass_on.csl", "passes on")
    assert places(hang)[-1] == marked("02-no-ramp.mesh.toml", "waits")


def test_a_route_to_a_neighbor_that_does_not_take_it():
    before, (hang,) = run("02-wrong-side")
    assert places(before["dead-end-route"]) == [marked("02-wrong-side.mesh.toml", "mistake")]
    assert (hang.pes, hang.span.brief) == ((Point(2, 0),), marked("02-wrong-side.mesh.toml", "mistake"))
    assert "does not take color 1 (middle) from WEST (its route there is N → R)" in hang.message
    assert hang.notes[0].message == "PE (1,0) routes color 1 (middle) R → E"


def test_a_queue_bound_to_another_color_than_the_dsd_names():
    before, (hang, *_) = run("03-queue-color")
    for found in (before["queue-color"], hang):
        assert (found.pes, found.span.brief) == ((Point(1, 0),), marked("pass_on.csl", "passes on"))
        assert "output queue 3 is bound to color 7" in found.message
        assert places(found)[0] == marked("pass_on.csl", "binds")


def test_counts_that_differ():
    before, (hang,) = run("04-counts")
    assert before == {}
    assert (hang.code, hang.pes, hang.span.brief) == ("hang-count", (Point(2, 0),), marked("pass_on.csl", "passes on"))
    assert hang.message.startswith(
        "PE (1,0) sent 16 on color 1 (middle) and PE (2,0) took 8; the other 8 wait at (2,0)"
    )
    assert hang.notes[-1].message == "the host waits on stream 'out': it has 8 of 16"


def test_a_deadlock_that_only_a_larger_size_has():
    assert run("05-full-queues", side="4")[1] == []
    _, (hang,) = run("05-full-queues")
    assert hang.code == "hang-cycle"
    line = marked("exchange.csl", "mistake")
    assert {(note.pe, note.span.brief) for note in hang.notes[:2]} == {(Point(1, 0), line), (Point(1, 1), line)}
    assert all("waits for room to send" in note.message for note in hang.notes[:2])


def test_two_operations_on_one_microthread():
    _, (fault,) = run("06-microthread")
    assert (fault.code, fault.pes) == ("microthread-clash", (Point(1, 0),))
    assert [fault.span.brief, *places(fault)] == [marked("two_at_once.csl", mark) for mark in ("mistake", "first")]
    assert "microthread 2" in fault.message
    assert "give each its own queue" in fault.message


def test_a_switch_that_never_advances():
    _, (hang,) = run("07-switch")
    assert (hang.code, hang.pes, hang.span.brief) == (
        "hang-switch",
        (Point(2, 0),),
        marked("07-switch.mesh.toml", "mistake"),
    )
    assert "it is in position 0 (N → R), and only position 1 would take color 1 from WEST" in hang.message
    assert "wavelets from PE (1,0) are stuck" in hang.message


def test_a_read_while_wavelets_are_queued(tmp_path):
    done = run_script("08-early-read", tmp_path)
    assert done.status == 0
    assert int(done.out.split()[-1]) < 1000
    assert f"{marked('08-early-read/pe.csl', 'behind')}" in done.err
    assert "wavelets on color 3 (way) are still queued for its task [early-read]" in done.err
    assert "at PE (4,1)" in done.err


def test_a_result_written_after_unblocking_is_a_warning_though_the_copy_waits_for_it(tmp_path):
    folder = Path(shutil.copytree(MISTAKES / "08-early-read", tmp_path / "short"))
    kernel = (folder / "pe.csl").read_text().replace(".extent = 1000", ".extent = 10")
    (folder / "pe.csl").write_text(kernel)
    done = meshwright("run", "commands.sh", cwd=folder)
    assert (done.status, done.out.split()[-1]) == (0, "10")
    assert "pe.csl:12:" in done.err and "about to copy (in cell, of 4 bytes) after its last command" in done.err

    in_time = "if (cell[0] == 9) sys.unblock_cmd_stream(); cell[0] += value;"
    (folder / "pe.csl").write_text(
        kernel.replace("sys.unblock_cmd_stream();", "").replace("cell[0] += value;", in_time)
    )
    done = meshwright("run", "commands.sh", cwd=folder)
    assert (done.status, done.out.split()[-1], done.err) == (0, "10", "")


def test_a_task_id_that_memcpy_has(tmp_path):
    done = run_script("09-reserved", tmp_path)
    assert marked("09-reserved/pe.csl", "mistake") in done.err
    assert "memcpy" in done.err


def test_a_pe_out_of_memory():
    before, _ = run("10-memory")
    (overflow,) = (each for each in before.values() if each.is_error)
    assert overflow.pes == (Point(0, 0),)
    assert all(part in str(overflow) for part in ("matrix", "40,000", "history", "10,000", "49,152"))
    assert marked("hoard.csl", "largest") in [overflow.span.brief, *places(overflow)]
