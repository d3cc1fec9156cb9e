"""Whole layouts, built as a user would build them."""

import threading
from types import SimpleNamespace

import pytest

from meshwright.engine.design.file import load_design
from meshwright.engine.geometry import Rect
from support.hosts import meshwright
from support.ide import SMALL, opened
from support.stories import story

pytestmark = pytest.mark.usefixtures("runs_only_when_asked")


def rects(user):
    return {region.name: region.rect for region in user.ide.image.regions}


@story
async def test_keys_alone_build_run_save_and_export_a_pipeline(folder):
    async with opened(size=SMALL) as user:
        await user.type("new design\nfirst\n")
        await user.sees("This design is empty")
        await user.type("nscatter\nnmap\nngather\n")
        await user.type("cscatter\n\ncmap\n\n")
        await user.type("sscatter\n\nsgather\n2 * x + 1\n")
        assert user.ide.problems.found == []
        assert await user.run_to_end() == 0
        await user.sees("1 expectation held")
        assert "y = [ 1.  3.  5.  7.  9. " in user.output
        await user.press("ctrl+s", "X")
        await user.sees("Export preview")
        await user.type("\n\n")
    design = load_design(folder / "first.mesh.toml")
    assert [(each.source, each.destination) for each in design.connections.values()] == [
        ("scatter.out", "map.in"),
        ("map.out", "gather.in"),
    ]
    export = folder / "first-export"
    assert meshwright("run", "run.py", cwd=export).status == 0
    (export / "map.csl").write_text((export / "map.csl").read_text().replace("+ 1.0", "- 1.0"))
    assert meshwright("run", "run.py", cwd=export).status == 1


@story
async def test_the_mouse_draws_moves_resizes_and_wires(folder):
    async with opened(folder / "drawn.mesh.toml") as user:
        at = user.spot
        await user.drag(at(2, 1), at(2, 2), at(2, 3))
        await user.click_on("  map ")
        await user.drag(at(4, 1), at(4, 2))
        await user.click_on("  sink ")
        await user.drag(at(0, 1), at(0, 3))
        await user.click_on("  source ")
        await user.drag(at(4, 1), at(5, 1), at(6, 1), at(6, 2))
        assert rects(user)["sink"] == Rect(6, 2, 1, 2)
        await user.drag(at(6, 3, 5, 2), at(6, 4, 5, 2))
        assert rects(user) == {"map": Rect(2, 1, 1, 3), "sink": Rect(6, 2, 1, 3), "source": Rect(0, 1, 1, 3)}
        await user.drag(at(0, 1, 5), at(1, 1), at(2, 1, -5))
        await user.drag(at(2, 2, 5), at(6, 3))
        assert len(user.design.connections) == 2
        assert user.ide.problems.found == []
        await user.click_on("space run")
        await user.sees("passed")
        for _ in range(4):  # two connections, the resize, and the whole of the move
            await user.click_on("^z undo")
        assert rects(user)["sink"] == Rect(4, 1, 1, 2)


@story
async def test_a_kernel_of_ones_own_starts_from_a_skeleton_that_runs(folder):
    async with opened(folder / "own.mesh.toml") as user:
        await user.type("nmy own\nrelay\n")
        await user.type("srelay.in\n\nsrelay.out\nx\n")
        assert await user.run_to_end() == 0, user.output
        assert "1 expectation held" in user.output
        assert (folder / "relay.csl").exists()


@story
async def test_a_wrong_expectation_fails_the_run_and_shows_why(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("gsteps.y\ne\t\t\tx\n")
        assert user.design.steps["y"].expect == "x"
        assert await user.run_to_end() == 1
        await user.sees("failed  cycle")
        assert user.ide.bench.dock.current == "problems"
        assert any(each.is_error for each in user.ide.problems.found)
        await user.press("ctrl+z")
        assert user.ide.problems.found == []
        assert user.ide.runner.status is None


@story
async def test_a_slow_export_leaves_the_keys_working_and_an_edit_drops_it(hello, monkeypatch, runs_only_when_asked):
    allowed, planned = threading.Semaphore(0), []

    def plan_when_allowed(design, image, keep_routes):
        allowed.acquire()
        planned.append(design)
        return SimpleNamespace(files={"run.py": f"print({len(planned)})".encode()}, diagnostics=())

    async with opened(hello, size=SMALL) as user:
        monkeypatch.setattr("meshwright.engine.export.plan_export", plan_when_allowed)
        monkeypatch.setattr("meshwright.ide.background._PATIENCE_SECONDS", 0)
        await user.type("X")
        assert user.ide.status.said == "Preparing the export…"
        await user.type("mj\n")
        allowed.release()
        await user.until(lambda: planned)
        await user.type("X")
        allowed.release()
        await user.sees("print(2)")
        assert len(user.ide.screen_stack) == 2
