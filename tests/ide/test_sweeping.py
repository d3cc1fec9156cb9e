import pytest

from meshwright.ide.sweep_screen import SweepScreen
from meshwright.samples import copy_sample
from support.ide import ROOMY, SMALL, opened
from support.stories import story
from support.sweeps import isolate_sweeps

PATIENCE = 90


@pytest.fixture(autouse=True)
def _own_store(folder, monkeypatch):
    isolate_sweeps(monkeypatch, folder)


@story
async def test_run_plot_and_apply_the_best_point(folder):
    path = copy_sample("deadlock", folder)
    before = path.read_text()
    async with opened(path, size=SMALL) as user:
        await user.press("W")
        await user.type("4,2,64\t\twse3,wse2\n")
        await user.until(lambda: "6 of 6" in user.screen, PATIENCE)
        screen = user.ide.screen
        assert isinstance(screen, SweepScreen)
        await user.sees("● wse3  ■ wse2  × not ok")
        assert "[●]" in user.screen
        cycles = [mark.value for mark in screen.plot.chart.marks]
        assert cycles == [outcome.cycles for _, outcome in screen.sweep.rows]

        await user.press("down", "down")
        await user.sees("ring.csl:24: deadlock")
        await user.press("x", "right", "right")
        await user.sees("● count=4  ■ count=2")
        assert screen.metric == "memory"

        await user.press("left", "left", "b", "enter")
        await user.sees("Applied wse2 count=2.")
        assert user.ide.project.document.text == before.replace('"wse3"', '"wse2"').replace("count = 64", "count = 2")
        assert user.ide.image.target.name == "wse2"
        await user.press("ctrl+z")
        assert user.ide.project.document.text == before

        user.ide.perform("last-sweep")
        await user.sees("6 of 6")
        x, y = user.ide.screen.plot.places[1]
        await user.pilot.click(user.ide.screen.plot, (x, y))
        await user.until(lambda: user.ide.screen.chosen == 1)


@story
async def test_a_bad_value_is_refused_beside_its_field(hello):
    async with opened(hello, size=ROOMY) as user:
        await user.press("W")
        await user.type("4,,8\n")
        await user.sees("! a value is missing")
        await user.press("escape", "W")
        await user.type("4\t[red]x\n")
        await user.sees("! there is no target '[red]x'")
