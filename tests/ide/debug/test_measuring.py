import re

from meshwright.ide.features.debug.measuring import Profiling
from meshwright.samples import copy_sample
from support.debugging import METER, TALLY, moves, shown_line
from support.ide import SMALL, opened
from support.stories import story


@story
async def test_the_timeline_shows_the_selection_and_moves_the_run(meter):
    async with opened(meter) as user:
        ide, pane = user.ide, user.ide.bench.query_one("#timeline")
        await user.attached()
        await user.run_to_end()
        await user.press("shift+right", "shift+right", "shift+right", "8")
        await user.until(lambda: {band.pe for band in pane.bands} == {METER, TALLY})
        tasks = pane.bands[0].bars
        assert [each.name for each in tasks] == ["on_reading"] * 6
        await user.sees("▏on_reading")

        def spot(cycle):
            return pane.region.x + pane.column_of(cycle), pane.region.y + 1

        def near(cycle):
            return abs(ide.update.cycle - cycle) <= pane.view[1] / 100

        await user.drag(spot(tasks[1].start + 5))
        await user.until(lambda: near(tasks[1].start + 5))
        await user.sees(f"cycles {tasks[1].start} to {tasks[1].end}")
        assert ide.bench.fabric.cursor == METER
        await user.drag(spot(tasks[2].start), spot(tasks[3].start), spot(tasks[4].start + 5))
        await user.until(lambda: near(tasks[4].start + 5))
        await moves(user, "shift+left")
        assert ide.update.cycle == tasks[4].start

        zoom = ide.bench.fabric.camera.zoom
        await user.press("+", "+")
        first, length = pane.view
        assert first <= tasks[4].start < first + length <= first + ide.update.furthest / 4
        assert ide.bench.fabric.camera.zoom == zoom
        await moves(user, "right")
        assert ide.update.cycle == tasks[4].start + 1
        await moves(user, "home")
        assert (ide.update.cycle, pane.view) == (0, (0, length))


@story
async def test_the_profile_compares_two_runs_and_leads_to_a_link_and_a_line(meter):
    async with opened(meter) as user:
        ide, pane = user.ide, user.ide.bench.query_one("#profile")
        [profiling] = [each for each in ide.all_features if isinstance(each, Profiling)]
        await user.attached()
        await user.run_to_end()
        await user.until(lambda: profiling.figures is not None)
        before = ide.update.cycle
        meter.write_text(meter.read_text().replace("count = 6", "count = 9"))
        await user.until(lambda: ide.update is not None and ide.update.cycle == 0)
        await user.press("9")
        await user.sees("so far")
        await user.run_to_end()
        await user.click_on("9:Profile")
        await user.sees("changes are against the run before")
        assert re.search(rf"whole run +{ide.update.cycle} +\+{ide.update.cycle - before}\b", user.screen)

        row = next(n for n, each in enumerate(ide.update.profile.links) if each.name == "(3,1) east")
        pane.point_at(("Links (stall cycles)", row))
        await user.click_on("(3,1) east")
        await user.until(lambda: ide.bench.fabric.cursor == (3, 1))
        pane.point_at(("Tasks (cycles, all PEs)", 0))
        assert pane.current.data.detail.startswith("9 × ")
        await user.press("enter")
        await user.until(lambda: shown_line(user).startswith("task on_reading"))


@story
async def test_every_heat_map_has_a_legend_and_an_element_can_be_one(meter):
    async with opened(meter) as user:
        await user.attached()
        await user.run_to_end()
        for name in ("link load", "stalls", "busy time", "queue depth", "memory", "latest", "total[0]"):
            await user.type(f"w{name}\n")
            await user.until(lambda name=name: re.search(rf" {re.escape(name)}  [\d.,]+ .*█ \d", user.screen))
        await user.sees("█ 130 ")
        x, y = user.spot(*TALLY)
        assert "130" in user.screen.splitlines()[y][x - 7 : x + 4]


@story
async def test_the_legend_of_a_heat_map_is_below_every_pe(tmp_path):
    async with opened(copy_sample("deadlock", tmp_path / "ring"), size=SMALL) as user:
        fabric = user.ide.bench.fabric
        await user.attached()
        rows = fabric.camera.rows
        await user.type("wmemory\n")
        await user.sees(" bytes ")
        legend = next(row for row, line in enumerate(user.screen.splitlines()) if " memory  " in line)
        assert fabric.shows_all and legend == fabric.content_region.y + 1 + fabric.camera.rows
        await user.type("wnone\n")
        assert fabric.camera.rows == rows
