import numpy as np
import pytest

from meshwright.engine.geometry import Direction, Point
from meshwright.engine.runs.views import Activity, Frame, Traffic
from meshwright.widgets.camera import ROUTERS, ROUTES, Camera
from meshwright.widgets.card.cells import CORES, DRAWINGS, LIST, SLICES
from meshwright.widgets.card.placements import shard_text
from meshwright.widgets.overlays import draw
from meshwright.widgets.painter import Scene
from meshwright.widgets.painters import painter_for
from support.card_designs import compiled

DESIGN = """[groups]
"[red]x" = { at = [0, 0], size = [3, 2] }
right = { rows = [2, 3], panel = "right" }
[tensors]
A = { shape = [40, 64], tiled = true, group = "[red]x" }
D = { shape = [64, 160], tiled = true }
"""


def text(painter, zoom, scene=None, size=(300, 70)):
    return "\n".join(draw(painter, Camera(zoom, *size), scene or Scene()).rows())


@pytest.fixture(scope="module")
def painter(tmp_path_factory):
    return painter_for(compiled(tmp_path_factory.mktemp("design"), DESIGN))


def test_the_closest_zoom_gives_slices_padding_memory_and_both_coordinates(painter):
    picture = text(painter, SLICES)
    for wanted in (
        "A[0:32, 32:64]",
        "A[32:40, 0:32]░",
        "A empty∅",
        "4 KiB",
        "▮▯▯",
        "core 30",
        "NoC (11,4)",
        "r4 of [red]x",
        "D tiles 1, 9",
    ):
        assert wanted in picture


@pytest.mark.parametrize("zoom", DRAWINGS, ids=lambda zoom: zoom.name)
def test_every_zoom_marks_the_leader_of_each_run(painter, zoom):
    assert text(painter, zoom).count("L") == 4
    assert text(painter, zoom, size=(9, 3)).count("\n") == 3


def test_a_small_terminal_shows_numbers_panels_and_banks(painter):
    rows = text(painter, LIST, size=(77, 16)).splitlines()
    assert "○29  │○30L  ○31" in rows[3]
    assert rows[11].split()[5:7] == ["6", "11"]
    assert "▤7 9,6" in rows[12]


def test_transfers_are_arrows_and_one_noc_can_be_isolated(painter):
    activity = np.full((10, 12), Activity.IDLE, np.uint8)
    activity[5, 5] = Activity.BUSY
    moves = Traffic(Point(5, 5), 0, 9, Direction.EAST, False), Traffic(Point(5, 5), 1, 9, Direction.NORTH, False)
    frame = Frame(painter.extent, 1, activity, moves)
    assert {"●", "▶", "▲"} <= set(text(painter, CORES, Scene(frame)))
    assert "▶" not in text(painter, CORES, Scene(frame, color=1))


def test_the_outline_lists_groups_and_tensors(painter):
    groups, tensors = painter.items()
    assert [each.detail for each in (*groups.children, *tensors.children)] == [
        "2 runs",
        "2 runs",
        "40x64 f32",
        "64x160 f32 dram",
    ]
    assert (painter.item_at(Point(7, 3)).keys, painter.item_at(Point(7, 4))) == (("groups", "right"), None)


def test_a_wafer_shows_its_groups_and_shards(tmp_path):
    (tmp_path / "k.csl").write_text("export var A: [8]f32;")
    design = """regions.r = { kernel = "k.csl", size = [2, 1], at = [0, 0] }
    groups.halo = { at = [3, 0], size = [2, 2] }
    tensors.T = { shape = [2, 7], fills = "r.A", data = 1.5 }"""
    painter = painter_for(compiled(tmp_path, design, "wse3"))
    assert painter.image.ok
    assert all(wanted in text(painter, ROUTES) for wanted in ("halo", "L", "T0", "T1░"))
    assert "T[0:2, 4:7]░" in text(painter, ROUTERS)
    assert [painter.item_at(Point(x, 0)).kind for x in (0, 4)] == ["region", "group"]


def test_a_shards_name_gives_way_to_its_number(tmp_path):
    image = compiled(tmp_path, "tensors.w = { shape = [40, 500], tiled = true }", "n150")
    assert [shard_text(image.tensors[0], bank, 3) for bank in (9, 10, 11)] == ["w9░", "10░", "11░"]
