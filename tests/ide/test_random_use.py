"""Seeded random keys, clicks and resizes. For a long run: RANDOM_EVENTS=20000 pytest tests/ide/test_random_use.py"""

import dataclasses
import os
import random

import pytest
from textual import events

from meshwright.samples import copy_sample
from support.ide import opened
from support.stories import story

EVENTS = int(os.environ.get("RANDOM_EVENTS", "80"))
SEED = int(os.environ.get("RANDOM_SEED", "1"))
WORDS = ("0", "3", "2, 2", "-1", "x", "[red]y", "W > R", "@in", "left", "map", "900x900", "é宽", "a.b", "1e999", "")
DIALOG_KEYS = ("enter", "enter", "enter", "tab", "down", "down", "up", "escape", "backspace")
PANE_KEYS = ("up", "down", "left", "right", "right", "down", "enter", "escape", "escape", "tab")
LEFT_ALONE = ("quit", "open", "import", "editor")
"""They end the test, or reach outside its folder."""


async def act(user, chance):
    ide, (width, height) = user.ide, user.ide.size
    spots = [(chance.randrange(width), chance.randrange(height)) for _ in range(3)]
    roll = chance.random()
    if roll < 0.02:
        await user.pilot.resize_terminal(*chance.choice([(80, 24), (160, 48), (110, 33), (30, 8), (5, 3)]))
    elif roll < 0.12:
        await user.drag(*spots[: chance.choice([1, 1, 2, 3])], button=chance.choice([1, 1, 3]), ctrl=roll < 0.04)
    elif roll < 0.14:
        await user.mouse(chance.choice([events.MouseScrollUp, events.MouseScrollDown]), spots[0], 0, roll < 0.13)
    elif ide.screen is not ide.bench:
        await (user.type(chance.choice(WORDS)) if roll < 0.35 else user.press(chance.choice(DIALOG_KEYS)))
    elif roll < 0.45:
        await user.press(chance.choice(PANE_KEYS))
    else:
        await user.press(chance.choice([key for each in ide.table.actions.values() for key in each.keys[:1]]))


@pytest.mark.parametrize("sample", ["pipeline", "ring"])
@story
async def test_nothing_that_a_user_does_is_an_internal_error(folder, sample, monkeypatch):
    monkeypatch.setattr("meshwright.ide.features.files.choose_file", lambda *_: None)
    chance = random.Random(f"{sample}{SEED}")
    async with opened(copy_sample(sample, folder), size=(100, 32)) as user:
        for id in LEFT_ALONE:
            user.ide.table.actions[id] = dataclasses.replace(user.ide.table.actions[id], run=lambda: None)
        for _ in range(EVENTS // 2):
            await act(user, chance)
            assert not user.ide.failures, (folder / "home/state/meshwright/last-error.txt").read_text()
        assert user.ide.is_running
