import pytest

from meshwright.engine.design.file import load_design
from meshwright.engine.design.model import Beside, Connection, Region
from meshwright.engine.geometry import Rect
from meshwright.ide.fields import as_text, as_value, plain_fields
from meshwright.ide.forms import FieldError, Form
from meshwright.samples import copy_sample
from support.ide import SMALL, opened
from support.stories import story

pytestmark = pytest.mark.usefixtures("runs_only_when_asked")

GRID = """format = 1
[regions.grid]
kernel = "grid.csl"
at = [1, 1]
size = [3, 3]
"""


@pytest.fixture
def grid(folder):
    (folder / "grid.csl").write_text("param gain: i16 = 1;\nexport var table = @zeros([2]f32);\n")
    (folder / "grid.mesh.toml").write_text(GRID)
    return folder / "grid.mesh.toml"


def rect(user, name):
    return next(region.rect for region in user.ide.image.regions if region.name == name)


@story
async def test_a_move_is_one_line_of_the_file_and_one_step_of_undo(hello):
    before = hello.read_text()
    async with opened(hello, size=SMALL) as user:
        await user.type("gtotal\nmjjl\n")
        assert rect(user, "total") == Rect(5, 2, 1, 1)
        assert user.ide.image.connections[0].paths[0][-1] == (5, 2)
        assert "route squares: (2,0) E2 →" in user.ide.status.said
        assert user.ide.image.connections[0].paths[0] in user.ide.bench.fabric.scene.trails
        await user.sees("hello.mesh.toml ●")
        await user.press("ctrl+s")
        assert "hello.mesh.toml ●" not in user.screen
        assert hello.read_text() == before.replace("at = [4, 0]", "at = [5, 2]")
        await user.press("ctrl+z")
        assert user.ide.project.document.text == before
        await user.press("ctrl+y", "m", "right", "right", "escape")
        assert rect(user, "total") == Rect(5, 2, 1, 1)


@story
async def test_an_overlap_is_kept_marked_and_saved(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("gtotal\nmhh\n")
        await user.press("ctrl+s", "space")
        assert "region-overlap" in [each.code for each in user.ide.problems.found]
        await user.sees("cannot run")
        await user.type("g7,5\n!")
        assert user.ide.bench.fabric.cursor == (2, 0)
        assert "!" in "".join(user.ide.bench.fabric.canvas().rows())
    assert load_design(hello).regions["total"].at == (2, 0)


@story
async def test_a_form_refuses_a_bad_value_beside_its_field(grid):
    async with opened(grid, size=SMALL) as user:
        await user.type("e\t4 +\n")
        assert isinstance(form := user.ide.screen, Form)
        assert form.refusal.field == "size"
        lines = user.screen.splitlines()
        assert "! expected two values" in lines[next(n for n, line in enumerate(lines) if "4 +" in line) + 1]
        assert not user.ide.project.document.dirty
        await user.type(" 1, 2\n")
        assert rect(user, "grid") == Rect(1, 1, 5, 2)


@story
async def test_params_go_on_a_range_or_a_stride_and_data_on_a_symbol(grid):
    async with opened(grid, size=SMALL) as user:
        await user.press("shift+right", "P")
        assert user.ide.screen.values == {"param": "gain", "PEs": ":2, 0", "value": ""}
        await user.type("5\nP")
        await user.type("gain\t::2, -1\t7\nD\tarange(18)\n")
        gains = [[int(user.ide.image.program(x, y).params.get("gain", 1)) for x in (1, 2, 3)] for y in (1, 2, 3)]
        assert gains == [[5, 5, 1], [1, 1, 1], [7, 1, 7]]
        assert user.design.regions["grid"].symbols == {"table": "arange(18)"}
        assert user.ide.problems.found == []


@story
async def test_a_route_is_walked_and_then_given_a_switch_position(grid):
    async with opened(grid, size=SMALL) as user:
        await user.type("bbus\nllhjjjl\n")  # one step back, and one that would leave the region
        routes, color = user.ide.image.routes, user.ide.image.colors["grid.bus"]
        walked = {pe: str(route.positions[0]) for pe in Rect(1, 1, 3, 3).points() if (route := routes.get(*pe, color))}
        assert walked == {(1, 1): "R → E", (2, 1): "W → S", (2, 2): "N → S", (2, 3): "N → E", (3, 3): "W → R"}
        await user.type("g2,2\nu\n")
        assert user.ide.screen.values["route"] == "N > S"
        await user.type("N > S | N > R\n")
        assert len(user.ide.image.routes.get(2, 2, user.ide.image.colors["grid.bus"]).positions) == 2


@story
async def test_a_port_goes_on_the_edge_that_the_cursor_is_on(grid):
    async with opened(grid, size=SMALL) as user:
        await user.type("g2,3\np\n")
        [port] = user.ide.image.ports
        assert (port.name, port.is_input, port.edge) == ("in", True, "bottom")


@story
async def test_duplicate_arrange_resize_and_delete(grid):
    async with opened(grid, size=SMALL) as user:
        await user.type("d")
        [copy] = set(user.design.regions) - {"grid"}
        await user.type("rhk\n")
        await user.press("ctrl+a")
        await user.type("Atop to bottom, one\n")
        assert rect(user, copy) == Rect(1, 5, 2, 2)
        await user.press("delete")
        assert user.design.regions == {}


@story
async def test_names_stay_text_everywhere(hello):
    name = '[red]x"); b'
    async with opened(hello) as user:
        await user.press("f2")
        await user.type(f"{name}\n")
        assert user.design.connections["squares"].source == f"{name}.out"
        assert user.screen.count(name) >= 3  # outline, inspector and the fabric's subtitle
        await user.type("g[red\n")
        await user.type("Pinput")
        assert f"Set a param in {name}" in user.screen


@story
async def test_parameters_target_and_pins(hello):
    async with opened(hello, size=SMALL) as user:
        await user.type("#4\nTwse2\n")
        assert (user.design.parameters, user.ide.image.target.name) == ({"count": 4}, "wse2")
        await user.type("gsquares\n*")
        assert user.design.connections["squares"].path
        await user.type("~")
        assert not user.design.connections["squares"].path
        await user.type("acheck\nmax(y) == 30\n")
        assert await user.run_to_end() == 0
        assert "2 expectations held" in user.output


@pytest.mark.parametrize(
    ("model", "field", "text", "value"),
    [
        (Region, "size", "4x2", [4, 2]),
        (Region, "size", "max(a, 2), 3", ["max(a, 2)", 3]),
        (Region, "at", "Right of feed + 1", {"right_of": "feed", "gap": 1}),
        (Region, "at", "", None),
        (Region, "kernel", "12", "12"),
        (Connection, "path", "E2 S3", "E2 S3"),
        (Beside, "gap", "n - 1", "n - 1"),
    ],
)
def test_a_field_reads_what_people_type_and_what_it_shows(model, field, text, value):
    info = plain_fields(model)[field]
    assert as_value(field, info, text) == value
    assert as_value(field, info, as_text(value)) == value


def test_a_half_typed_field_prints_no_warning_over_the_screen(recwarn):
    assert as_value("kernel", plain_fields(Region)["kernel"], "2in.csl") == "2in.csl"
    assert recwarn.list == []


def test_a_required_field_cannot_be_emptied():
    with pytest.raises(FieldError, match="empty"):
        as_value("kernel", plain_fields(Region)["kernel"], "")


@pytest.mark.parametrize(
    ("sample", "steps"),
    [("hello", "send receive read check"), ("ring", "command load reshard collective stream fetch check")],
)
@story
async def test_only_the_steps_that_the_target_takes_are_offered(folder, sample, steps):
    async with opened(copy_sample(sample, folder), size=SMALL) as user:
        await user.type("a")
        labels = [each.label.split() for each in user.ide.screen.choices]
        assert [words[0] for words in labels if words[-1] == "step"] == steps.split()
