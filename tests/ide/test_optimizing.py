import pytest

from meshwright.engine.design.lock import load_lock
from meshwright.engine.geometry import Point
from meshwright.samples import copy_sample
from support.designs import region, write_design
from support.ide import SMALL, opened
from support.stories import story
from support.wirings import bottleneck

pytestmark = pytest.mark.usefixtures("runs_only_when_asked")


def places(user):
    return {each.name: each.rect[:2] for each in user.ide.image.regions}


@story
async def test_laying_out_again_shows_before_and_after_and_is_one_step_of_undo(folder):
    async with opened(copy_sample("pipeline", folder), size=SMALL) as user:
        before, text = places(user), user.ide.project.document.text
        await user.type("gclimb\nYthe selection\n")
        await user.sees("Done.")
        await user.sees("pinned: climb")  # the dialog grows to hold it a frame later
        assert all(word in user.screen for word in ("before", "after", "cycles", "hops", "area"))
        await user.press("enter")
        assert places(user) == before | {"climb": (6, 2)} and user.design.regions["climb"].at is None
        await user.press("ctrl+z")
        assert places(user) == before and user.ide.project.document.text == text


@story
async def test_optimizing_may_change_the_lock_alone_which_is_then_unsaved(folder, monkeypatch):
    monkeypatch.setattr("meshwright.engine.optimizing.search.TRIES", 2)
    async with opened(path := bottleneck(folder)) as user:
        document = user.ide.project.document
        before = document.lock
        await user.type("Z\n")
        await user.sees("Done.")
        await user.press("enter")
        assert document.lock != before and document.dirty and document.text == path.read_text()
        await user.press("ctrl+s")
        assert load_lock(path) == document.lock and not document.dirty
        await user.press("ctrl+z")
        assert document.lock == before


@story
async def test_a_new_block_is_pinned_only_once_it_is_moved_and_its_connection_keeps_order(folder):
    async with opened(write_design(folder, "")) as user:
        await user.type("nsource\nnsink\nc\n\n")
        assert [each.at for each in user.design.regions.values()] == [None, None]
        assert [each.order for each in user.design.connections.values()] == ["same"]
        before = places(user)
        await user.type("gsink\nml\n")
        assert user.design.regions["sink"].at == (before["sink"][0] + 1, before["sink"][1])


@story
async def test_a_route_is_painted_in_the_frame_of_a_turned_region(folder):
    async with opened(write_design(folder, region("a", (1, 1), (3, 2)) + 'orientation = "rotated-90"\n')) as user:
        user.ide.bench.fabric.go_to(Point(2, 1))
        await user.settle()
        await user.type("b\nj\n")
        assert user.design.regions["a"].paint["c"] == {"0, 0": "R > E", "1, 0": "W > R"}
        assert str(user.ide.image.route(2, 1, "a", "c").positions[0]) == "R → S"


@story
async def test_a_search_that_cannot_go_on_says_why_and_outlasts_a_stray_click(folder, monkeypatch):
    def run(search):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("meshwright.engine.optimizing.search.Search.run", run)
    async with opened(bottleneck(folder)) as user:
        await user.type("Z\n")
        await user.sees("the runs cannot go on: No space left on device")
        await user.drag((0, 40))
        assert user.ide.screen is not user.ide.bench
        await user.press("enter")
        assert user.ide.screen is user.ide.bench
