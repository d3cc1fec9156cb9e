import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import Lock
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image.orientations import Orientation, reached_by
from meshwright.engine.steps.run import run_steps
from support.designs import compiled, connections, errors, ran, region, write_design
from support.wirings import TILES, turned_gemv

PICTURES = {
    "upright": "abc def",
    "mirrored": "cba fed",
    "flipped": "def abc",
    "rotated-180": "fed cba",
    "transposed": "ad be cf",
    "rotated-90": "da eb fc",
    "rotated-270": "cf be ad",
    "antitransposed": "fc eb da",
}


@pytest.mark.parametrize("orientation", Orientation)
def test_each_orientation_is_what_its_name_says(orientation):
    own = np.array([list("abc"), list("def")])
    lying, rect = orientation.plane(own), Rect(5, 7, *orientation.size(3, 2))
    assert " ".join(map("".join, lying)) == PICTURES[orientation]
    for y, x in np.ndindex(2, 3):
        at = Point(*orientation.place(x, y, rect))
        assert lying[at.y - 7, at.x - 5] == own[y, x] and orientation.own(Rect(*at, 1, 1), rect) == (x, y, 1, 1)
    assert Point(*orientation.place(0, 0, rect)).toward(orientation.sides(Direction.EAST)) == orientation.place(
        1, 0, rect
    )


def test_turns_combine():
    assert [len(reached_by(each)) for each in ((), ("transpose",), ("mirror",), ("rotate",), ("mirror", "rotate"))] == [
        1,
        2,
        4,
        4,
        8,
    ]


@pytest.mark.parametrize("orientation", Orientation)
def test_data_params_and_reads_are_in_the_regions_own_frame(tmp_path, orientation):
    result = ran(tmp_path, TILES.format(orientation))
    assert (result.diagnostics, result.checked) == ((), ("marks", "part", "tiles"))
    x, y = orientation.place(2, 0, result.simulator.image.regions[0].rect)
    assert result.simulator.read_symbol(x, y, "mark").view(np.uint16) == [2]


@pytest.mark.parametrize("orientation", Orientation)
def test_routes_switches_and_ports_turn_with_their_region(tmp_path, orientation):
    design = turned_gemv(tmp_path, orientation)
    image = compile_design(design)
    result = run_steps(design, image)
    assert not result.diagnostics and result.checked and image.region_named("gemv").orientation is orientation


@pytest.mark.parametrize(
    ("kernel", "why"),
    [
        ("var w: u16 = @get_rectangle().width;", "asks where it is"),
        (
            "comptime { @set_local_color_config(@get_color(9), .{ .routes = .{ .rx = RAMP, .tx = RAMP } }); }",
            "sets routes",
        ),
    ],
)
def test_a_kernel_that_would_notice_is_not_turned(tmp_path, kernel, why):
    (tmp_path / "knows.csl").write_text(kernel)
    text = region("a", (9, 0), o="out left") + region("b", None, (4, 1), i="in left").replace("idle", "knows")
    wiring = connections(ab=("a.o", "b.i"))
    (fault,) = errors(compiled(tmp_path, text + 'orientation = "mirrored"\n' + wiring))
    assert fault.code == "cannot-turn" and why in fault.message
    allowed = text + 'allows = "mirror"\n' + wiring
    assert compiled(tmp_path, allowed.replace("knows", "idle")).regions[1].orientation is Orientation.MIRRORED
    image = compiled(tmp_path, allowed)
    assert image.ok and image.regions[1].orientation is Orientation.UPRIGHT


def test_a_region_that_a_tensor_fills_is_not_turned(tmp_path):
    text = region("a", None, (2, 1)) + 'orientation = "flipped"\n'
    text += '[tensors]\nt = { shape = [2, 6], layout = "block_sharded", fills = "a.tile", data = 1 }'
    assert [each.message for each in errors(compiled(tmp_path, text))] == [
        "region a cannot be turned: a tensor fills it"
    ]


def test_edits_keep_the_shape_of_a_region_that_the_placer_has_turned(tmp_path):
    path = write_design(tmp_path, region("a", None, (2, 5)) + 'allows = "rotate"\n')
    document = Document(path, path.read_text(), Lock(regions={"a": (0, 0)}, orientations={"a": "rotated-90"}))
    edits.resize_region(document, "a", Rect(0, 0, 6, 2))
    edits.move_region(document, "a", Point(3, 3))
    assert compile_design(document.design).regions[0].rect == (3, 3, 6, 2)
    edits.unpin(document, ("regions", "a"))
    assert document.get(("regions", "a")) == {"kernel": "idle.csl", "size": [2, 6], "allows": "rotate"}
