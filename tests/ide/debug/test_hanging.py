from meshwright.samples import copy_sample
from support.debugging import copied, moves, shown_line
from support.ide import SMALL, opened
from support.stories import story

RING = [(2, y) for y in range(1, 5)]


@story
async def test_a_deadlock_is_drawn_as_its_cycle_and_followed_to_the_host(tmp_path):
    async with opened(copy_sample("deadlock", tmp_path / "ring"), size=SMALL) as user:
        ide, fabric = user.ide, user.ide.bench.fabric
        await user.attached()
        await user.press("H")
        await user.sees("The run has not hung.")
        await user.press("right", "right")
        assert await user.run_to_end() == 1
        await user.sees("H follows the explanation")
        assert (fabric.cursor, ide.bench.problems.current.data.code) == (RING[0], "hang-cycle")
        assert set(fabric.scene.arrows) == set(zip(RING, RING[1:] + RING[:1], strict=True))
        rows = user.screen.splitlines()
        for number, pe in enumerate(RING, 1):
            x, y = user.spot(*pe)
            assert rows[y][x] == str(number)
        x, y = user.spot(*RING[0])
        assert (rows[y + 1][x - 2], rows[y + 1][x + 2]) == ("▼", "▲")

        await user.press("H")
        await user.sees("[1] Root cause: deadlock")
        for number, pe in enumerate(RING, 1):
            await user.press("H")
            await user.sees(f"[{number}] PE (2,{pe[1]}) waits for room to send")
            await user.until(lambda pe=pe: ide.update.inspection.pe == pe)
            assert "@fmovs(next.batch, own);" in shown_line(user)
        await user.press("H")
        await user.sees("the host waits on stream 'out'")
        assert 'receive = "out"' in shown_line(user)
        await user.press("^")
        await user.sees("[4] PE (2,4) waits")

        await moves(user, ",")
        assert (fabric.scene.arrows, fabric.scene.badges) == ((), ())
        await moves(user, "H")
        assert len(fabric.scene.arrows) == len(RING)


@story
async def test_the_source_stays_on_the_route_that_is_to_blame(tmp_path):
    async with opened(copied("mistakes", tmp_path) / "07-switch.mesh.toml") as user:
        await user.attached()
        await user.run_to_end()
        await user.press("left", "H")
        await user.until(lambda: user.ide.update.inspection.pe == (2, 0))
        await user.settle()
        assert "# mistake" in shown_line(user)
        await user.press("left")
        await user.until(lambda: "// passes on" in shown_line(user))


@story
async def test_a_hang_under_a_script_is_listed_once_and_ends_at_the_host_line(tmp_path):
    folder = copied("mistakes", tmp_path) / "01-no-unblock"
    async with opened(folder / "commands.sh", folder=folder, size=SMALL) as user:
        await user.attached()
        assert await user.run_to_end() == 1
        await user.sees("H follows the explanation")
        assert [each.code for each in user.ide.problems.found if each.is_error] == ["hang-unblock"]
        await user.press("H")
        assert "// mistake" in shown_line(user)
        await user.press("H")
        assert "runtime.memcpy_d2h(" in shown_line(user)


@story
async def test_a_hang_s_arrows_come_back_once_the_critical_path_s_are_gone(tmp_path):
    async with opened(copy_sample("deadlock", tmp_path / "ring")) as user:
        fabric = user.ide.bench.fabric
        await user.attached()
        await user.run_to_end()
        await user.sees("H follows the explanation")
        waits, badges = fabric.scene.arrows, fabric.scene.badges
        await user.press("9")
        await user.until(lambda: fabric.scene.badges != badges)
        await user.press("4")
        await user.until(lambda: not user.ide.update.profile)
        assert (fabric.scene.arrows, fabric.scene.badges) == (waits, badges)
