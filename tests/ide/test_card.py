import asyncio

import pytest

from meshwright.samples import copy_sample
from support.card_designs import write_design
from support.ide import SMALL, isolate, opened


@pytest.fixture(autouse=True)
def _home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)


async def cycles_of_a_run(user):
    await user.attached()
    assert await user.run_to_end() == 0
    await user.sees("finished")
    return user.ide.update.cycle


def test_drawing_a_group_and_a_tensor_then_moving_them_changes_the_cycles_of_an_allreduce(tmp_path):
    async def story():
        async with opened(write_design(tmp_path, "")) as user:
            await user.press("down", *["shift+right"] * 3, "shift+down", "G")
            await user.press("N", "enter")
            await user.press("C", "enter")
            assert user.design.groups["group"].size == (4, 2)
            assert (user.design.tensors["A"].group, user.design.steps["sum"].tensor) == ("group", "A")
            await user.sees("A7")
            in_one_panel = await cycles_of_a_run(user)
            await user.sees("8 8 8 8")
            await user.sees(f"{in_one_panel:,} cycles │")

            await user.press("escape", "m", *["right"] * 4, "enter")
            assert user.design.groups["group"].at == (4, 1)
            await user.sees("cycle 0")
            across_panels = await cycles_of_a_run(user)
            assert across_panels > in_one_panel
            await user.sees(f"{across_panels:,} cycles │")

    asyncio.run(story())


@pytest.mark.parametrize(
    ("entry", "start", "end", "after"),
    [
        ("groups.g = { run = [14, 3] }", (2, 1), (4, 3), {"run": [40, 3]}),
        ('groups.g = { rows = [1, 2], panel = "left" }', (1, 1), (1, 4), {"rows": [4, 5], "panel": "left"}),
        ('groups.g = { rows = [1], panel = "left" }', (1, 1), (11, 1), {"at": [6, 1], "size": [6, 1]}),
        ("groups.g = { cores = [26, 1] }", (1, 0), (2, 1), {"cores": [39, 14]}),
        (
            "tensors.g = { shape = [4, 4], grid = [2, 2] }",
            (0, 0),
            (3, 2),
            {"shape": [4, 4], "grid": [2, 2], "at": [3, 2]},
        ),
    ],
)
def test_a_drag_keeps_the_form_of_an_entry_and_is_one_undo(tmp_path, entry, start, end, after):
    async def story():
        async with opened(write_design(tmp_path, entry + "\n")) as user:
            document = user.ide.project.document
            before = document.text
            await user.drag(user.spot(*start), user.spot(start[0] + 1, start[1] + 1), user.spot(*end))
            assert document.get((entry.partition(".")[0], "g")) == after
            await user.press("ctrl+z")
            assert document.text == before

    asyncio.run(story())


def test_a_small_terminal_steps_a_transfer_forward_and_back(tmp_path):
    async def story():
        async with opened(copy_sample("ring", tmp_path / "ring"), size=SMALL) as user:
            await user.attached()
            assert "○12L" in user.screen and "▤7" in user.screen
            await user.type("t2700\n")
            await user.sees("cycle 2700")
            assert "◐12L▶" in user.screen
            await user.type("t100\n")
            await user.sees("cycle 100")
            assert "◐" not in user.screen

    asyncio.run(story())


def test_a_smaller_card_brings_the_cursor_and_the_inspector_inside_it(tmp_path):
    async def story():
        async with opened(write_design(tmp_path, "")) as user:
            await user.type("Tp150\n")
            await user.type("g11,0\n")
            await user.sees("NoC")
            await user.type("Tn150\n")
            assert user.ide.bench.fabric.cursor == (7, 0)
            assert user.ide.bench.inspector.border_title == "core 7"
            await user.sees("NoC")

    asyncio.run(story())


def test_a_tensor_is_copied_as_ttnn_code_and_a_run_has_a_timeline_and_a_profile(tmp_path):
    async def story():
        async with opened(copy_sample("llama-mlp", tmp_path)) as user:
            await user.press("ctrl+p")
            await user.type("ttnn code\n")
            await user.sees("x_part, for ttnn")
            await user.press("enter")
            assert "ttnn.CoreCoord(0, 0), ttnn.CoreCoord(5, 1)" in user.ide.clipboard
            await cycles_of_a_run(user)
            assert user.ide.update.inspection.entries[-1].label == "Memory by step"
            await user.press("9")
            await user.sees("Bound by")
            await user.sees("dispatching commands")
            assert user.ide.bench.fabric.scene.arrows == ()
            await user.press("8")
            await user.until(lambda: user.ide.update.tracks)
            assert "share_x" in [each.name for each in user.ide.update.tracks[0].slices]

    asyncio.run(story())


def test_an_empty_card_names_a_cards_keys_and_a_dialog_hides_those_that_it_blocks(tmp_path):
    async def story():
        async with opened(write_design(tmp_path, ""), size=SMALL) as user:
            await user.sees("G  makes a group of cores")
            await user.press("ctrl+p")
            await user.until(lambda: "space run" not in user.screen)
            await user.press("escape")
            await user.sees("space run")

    asyncio.run(story())
