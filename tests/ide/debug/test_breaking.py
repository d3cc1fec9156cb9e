from meshwright.samples import copy_sample
from support.debugging import METER, TALLY, breakpoints, copied, line_of, moves, shown_line, watched
from support.ide import SMALL, opened
from support.stories import story


@story
async def test_a_wrong_value_leads_back_to_the_line_that_made_it(meter):
    async with opened(meter, size=SMALL) as user:
        ide = user.ide
        await user.attached()
        await user.type("Bwrite latest < 0\n")
        await moves(user, "space")
        await user.sees("Stopped by write latest < 0: PE (4,1) wrote -40 to latest")
        assert ide.bench.fabric.cursor == TALLY
        assert "// keeps" in shown_line(user)
        await user.type("Vlatest\n")
        await user.until(lambda: watched(user) == ["-40"])
        broke = ide.update.cycle

        await moves(user, ",")
        assert (ide.update.cycle, watched(user)) == (broke - 1, ["30"])
        assert ide.bench.source.file.endswith("tally.csl")

        await moves(user, "S")
        await user.sees(f"PE (1,1) sent -40 at cycle {ide.update.cycle}, from meter.csl:")
        assert ide.bench.fabric.cursor == METER
        assert ide.update.cycle < broke - 1
        assert "// sends" in shown_line(user)

        for _ in range(6):
            if "// mistake" not in shown_line(user):
                await moves(user, "(")
        assert "factor = -10; // mistake" in shown_line(user)
        await user.sees("reading 4")

        await user.press("S")
        await user.sees("The trail ends here: the wavelet is 4 from the host")


@story
async def test_a_call_is_stepped_over_and_out_of(meter):
    async with opened(meter) as user:
        await user.attached()
        await user.type(f"Bmeter.csl:{line_of(meter.with_name('meter.csl'), 'calls')}\n")
        visited = []
        for key in ("space", "'", '"', ")", "U"):
            await moves(user, key)
            visited.append(shown_line(user).strip())
        calls, sends = "scaled[0] = scale(reading); // calls", "@mov32(out, result); // sends"
        assert visited[:4] == [calls, sends, calls, "if (reading == 4) {"]
        assert visited[4] in (calls, sends)


@story
async def test_lines_and_tasks_are_stepped_both_ways_and_the_run_goes_backward(meter):
    async with opened(meter) as user:
        ide = user.ide
        await user.attached()
        await user.press("S")
        await user.sees("PE (1,1) has taken no wavelet yet")
        await user.press("3")
        ide.bench.inspector.point_at((("Variables", 1), ("readings", 1)))
        await user.press("V", "enter", "escape")
        await moves(user, "J")
        await moves(user, "J")
        await user.sees("PE (1,1) starts on_reading")
        second = ide.update.cycle
        assert watched(user) == ["1"]

        visited = []
        while "// returns" not in shown_line(user):
            await moves(user, ")")
            visited.append((ide.update.cycle, shown_line(user)))
            assert len(visited) < 8
        await user.sees("factor  10")
        assert all(name in user.screen for name in ("▼ scale", "► on_reading"))
        await moves(user, "(")
        assert (ide.update.cycle, shown_line(user)) == visited[-2]
        await moves(user, "K")
        assert ide.update.cycle == second

        await user.type("Bwrite readings == 1\n")
        await moves(user, ";")
        await user.sees("wrote 1 to readings")
        await moves(user, ";")
        await user.sees("No breakpoint is met before this")
        assert ide.update.cycle == 0

        await user.press("down", ")")
        await user.sees("PE (1,2) runs no program")


@story
async def test_the_prompt_offers_names_and_refuses_what_is_not_there(meter):
    async with opened(meter) as user:
        await user.attached()
        await user.press("B")
        for offer in ("task on_value", "write readings", "tally.csl:", "color 0"):
            await user.sees(offer)
        await user.type("write latst")
        await user.sees("there is no global variable 'latst'; did you mean 'latest'?")
        await user.type("\n")
        assert user.ide.screen is not user.ide.bench
        await user.press("escape")

        await user.type("Btask on_value\t")
        await user.sees("there is no task 'on_value'")
        await user.press("shift+tab")
        await user.sees("✓ stop at task on_value, on any PE")
        await user.press("escape")

        await user.type("Bon_read\t")
        await user.press("down", "enter")
        await user.press("shift+right", "shift+right", "shift+right")
        await user.type("Blink east\n")
        task, link = user.ide.runner.breakpoints
        assert (str(task.trigger), task.pes) == ("task on_reading", (METER,))
        assert (str(link.trigger), link.pes) == ("link east", tuple((x, 1) for x in range(1, 5)))

        await user.press("7", "down", "down", "down", "down", "down", "delete")
        await user.until(lambda: breakpoints(user) == ["task on_reading"])
        assert list(user.design.regions) == ["meter", "tally"]


@story
async def test_breakpoints_and_watches_outlive_a_restart_and_an_edit_of_the_kernel(meter):
    kernel = meter.with_name("meter.csl")
    mistake = line_of(kernel, "mistake")
    async with opened(meter) as user:
        ide, view = user.ide, user.ide.bench.source
        await user.attached()
        await user.type("Vreadings\nBwrite scaled > 1000\no")
        view.go_to(2)
        await user.press("f9")
        await user.sees("meter.csl:2 has no code that runs")
        view.go_to(mistake)
        await user.press("f9", "escape")
        await user.sees(f"{mistake}●     factor = -10;")

        await user.press("R", "space")
        await user.sees(f"PE (1,1) is at meter.csl:{mistake}")
        await user.press("x")
        await user.until(lambda: watched(user) == ["0x0004"])

        kernel.write_text("// Two\n// more lines.\n" + kernel.read_text().replace("scaled", "output"))
        await user.sees("The breakpoint write scaled > 1000 cannot be set: there is no global variable 'scaled'")
        await user.sees("○ write scaled > 1000")
        assert breakpoints(user)[1] == f"meter.csl:{mistake + 2}"
        await moves(user, "space")
        assert (ide.update.stop.message, watched(user)) == (f"PE (1,1) is at meter.csl:{mistake + 2}", ["0x0004"])

        await user.click_on(f"{mistake + 2}● ")
        await user.until(lambda: breakpoints(user) == ["write scaled > 1000"])
        assert await user.run_to_end() == 0


@story
async def test_the_inspector_leads_from_a_waiting_wavelet_to_its_sender(tmp_path):
    design = copied("mistakes", tmp_path) / "04-counts.mesh.toml"
    async with opened(design) as user:
        ide, inspector = user.ide, user.ide.bench.inspector
        await user.attached()
        await user.run_to_end()
        await user.until(lambda: ide.update.inspection.pe == (2, 0))
        await user.press("3")
        inspector.point_at((("Queues", 1), ("input 2", 1), ("wavelet", 2)))
        sent = inspector.current.data.origin.cycle
        await moves(user, "S")
        await user.sees(f"PE (1,0) sent 9.0 at cycle {sent}, from pass_on.csl:")
        assert (ide.update.cycle, ide.bench.fabric.cursor) == (sent, (1, 0))


@story
async def test_a_card_breaks_on_a_cycle_and_names_what_it_cannot_do(tmp_path):
    async with opened(copy_sample("ring", tmp_path / "ring"), size=SMALL) as user:
        await user.attached()
        for typed, answer in (("Btask x", "only breakpoints on a cycle"), ("Vx", "Watches are not supported on cards")):
            await user.type(f"{typed}\n")
            await user.sees(answer)
            await user.press("escape")
        await user.type("Bcycle 50\n")
        await moves(user, "space")
        await user.sees("Stopped at cycle 50")
        await moves(user, ">")
        await moves(user, ";")
        assert user.ide.update.cycle == 50
        for key, what in ((")", "Stepping by line"), ("S", "its sender")):
            await user.press(key)
            await user.sees(f"{what} is not supported on cards")


@story
async def test_the_debug_pane_takes_the_sources_room_too_when_it_has_the_whole_screen(meter):
    async with opened(meter, size=SMALL) as user:
        bench = user.ide.bench
        await user.attached()
        await user.type("Bwrite latest < 0\n")
        await moves(user, "space")
        await user.press("7", "z", "down", "down")
        await user.until(lambda: bench.focused.outer_size.width == SMALL[0])
        assert (bench.focused.id, bench.is_shown(bench.source)) == ("debug", False)
        await user.press("z")
        assert bench.is_shown(bench.source) and bench.is_shown(bench.fabric)
