"""Writing kernels in the source pane, at 80x24."""

import pytest

from meshwright.ide.features.debug.points import SET
from support.ide import SMALL, opened
from support.language import DESIGN, DESIGNED, FILL, write
from support.stories import story

ONE_PE = """\
format = 1
sdk = "2.10"

[regions.one]
kernel = "double.csl"
params.count = 4

[steps]
cells = { read = "one.cells", expect = "[6, 6, 6, 6]" }
"""
VECTORS = """\
// Multiplies in place.
fn scale(values: mem1d_dsd, factor: f32) void {
  @fmuls(values, values, factor);
}
"""
TYPED = """\
param count: u16;
const vectors = @import_module("lib/\t");
export var cells = @consta\t([cou\t]f32, 3.0);
const walk = @get_dsd(mem1\t, .{ .base\t&cel\t, .ex\tcount });
const id = @get_local_t\t(8);
task main() void {
vec\t.sc\t(wlak, 2.0);
}
comptime {
@bind_lo\t(main, id);
@activate(id);
}
"""
WRITTEN = """\
param count: u16;
const vectors = @import_module("lib/vectors.csl");
export var cells = @constants([count]f32, 3.0);
const walk = @get_dsd(mem1d_dsd, .{ .base_address = &cells, .extent = count });
const id = @get_local_task_id(8);
task main() void {
  vectors.scale(walk, 2.0);
}
comptime {
  @bind_local_task(main, id);
  @activate(id);
}
"""


def codes(user):
    return [each.code for each in user.ide.problems.found]


def place(user):
    view = user.ide.bench.source
    return view.file.rpartition("/")[2], view.cursor_location[0] + 1


async def open_file(user, name):
    await user.press("ctrl+o")
    await user.type(f"{name}\n")


async def find(user, text):
    await user.press("ctrl+f", "ctrl+u")
    await user.type(text)
    await user.press("escape")


@story
async def test_a_kernel_is_written_with_completion_a_jump_and_a_fix(folder):
    write(folder, {"one.mesh.toml": ONE_PE, "double.csl": "", "lib/vectors.csl": VECTORS})
    async with opened(folder / "one.mesh.toml", size=SMALL) as user:
        view = user.ide.bench.source
        await open_file(user, "double.csl")
        await user.type(TYPED)
        assert view.text == WRITTEN.replace("(walk, 2", "(wlak, 2")
        await user.until(lambda: "undeclared-name" in codes(user))

        await user.press("ctrl+g")
        await user.type("7\n")
        await user.sees("f6 Change wlak to walk")
        await user.press("f6")
        assert view.text == WRITTEN

        await find(user, "scale")
        await user.sees("fn scale(values: mem1d_dsd, factor: f32) void")
        await user.press("ctrl+right_square_bracket")
        assert place(user) == ("vectors.csl", 2)
        await user.press("ctrl+t")
        assert place(user) == ("double.csl", 7)
        await user.press("ctrl+z")
        assert "wlak" in view.text
        await user.press("ctrl+y", "ctrl+s", "escape")

        await user.until(lambda: user.ide.image.ok and not codes(user))
        await user.attached()
        assert await user.run_to_end() == 0
    assert (folder / "double.csl").read_text() == WRITTEN


@pytest.fixture
def design(folder):
    write(folder, DESIGNED)
    return folder / "pair.mesh.toml"


@story
async def test_the_menu_takes_enter_only_once_the_user_is_in_it(design):
    async with opened(design, size=SMALL) as user:
        view = user.ide.bench.source
        await open_file(user, "fill.csl")
        await user.type("@fm")
        await user.sees("dest = a + b * c")
        await user.type("\n@fm")
        await user.press("down", "down", "enter")
        assert view.text == f"@fm\n@fmacs{FILL}"
        await user.type(" @fm")
        await user.press("escape")
        assert view.has_focus and "dest = a" not in user.screen
        await user.press("ctrl+@", "enter")
        assert view.text.startswith("@fm\n@fmacs @fmach")


@story
async def test_an_error_shows_before_a_save_and_the_saved_ones_make_way(design):
    (design.parent / "fill.csl").write_text(FILL.replace("cells[0]", "cells[7]"))
    async with opened(design, size=SMALL) as user:
        assert codes(user) == ["out-of-bounds"]
        await open_file(user, "fill.csl")
        await find(user, "[7]")
        await user.type("[0]")
        await user.until(lambda: not codes(user))
        await user.press("left", "left")
        await user.type("9")
        await user.sees("the index 90 is outside")
        await user.press("ctrl+g")
        await user.type("count\n")
        await user.press("ctrl+l")
        await user.sees("i16 = 4, on PE (")


@story
async def test_a_param_is_renamed_in_the_design_too_and_nothing_is_saved(design):
    design.write_bytes(DESIGN.replace("\n", "\r\n").encode())
    async with opened(design, size=SMALL) as user:
        await open_file(user, "fill.csl")
        await find(user, "first")
        await user.until(lambda: user.ide.language.cursor() and user.ide.language.workspace.wait(0))
        await user.press("shift+f12")
        await user.sees("pair.mesh.toml:14")
        await user.press("escape", "f2")
        await user.type("leads\n")
        await user.sees("Renamed first in fill.csl, pair.mesh.toml.")
        assert (design.parent / "fill.csl").read_text() == FILL
        await user.press("ctrl+s")
    assert (design.parent / "fill.csl").read_text() == FILL.replace("first", "leads")
    assert design.read_bytes() == DESIGN.replace("first", "leads").replace("\n", "\r\n").encode()


@story
async def test_find_and_replace_and_comments(design):
    (design.parent / "fill.csl").write_bytes(FILL.replace("\n", "\r\n").encode())
    async with opened(design, size=SMALL) as user:
        view = user.ide.bench.source
        await open_file(user, "fill.csl")
        await user.press("ctrl+f")
        await user.type("i16\n")
        await user.sees("2 of 2")
        assert place(user) == ("fill.csl", 3)
        await user.type("\t[\\1]")
        await user.press("ctrl+r")
        assert view.text.count("[\\1]") == 1 and place(user) == ("fill.csl", 1)
        await user.press("ctrl+a", "escape")
        assert view.text == FILL.replace("i16", "[\\1]").replace("\n", "\r\n")
        await user.press("ctrl+z", "ctrl+z")
        assert view.text == FILL.replace("\n", "\r\n")

        await user.press("ctrl+g")
        await user.type("11\n")
        await user.press("shift+down", "shift+down", "ctrl+underscore")
        assert view.text.endswith("{\r\n  // @bind_local_task(fill, id);\r\n  // @activate(id);\r\n}\r\n")
        await user.press("ctrl+underscore")
        assert view.text == FILL.replace("\n", "\r\n")


@story
async def test_the_designs_text_has_completion_and_jumps(design):
    async with opened(design, size=SMALL) as user:
        await user.press("O")
        await user.press("ctrl+g")
        await user.type("14\n")
        await user.press("end")
        await user.type("\norie\t")
        assert user.ide.bench.source.document[14] == "orientation = "
        await find(user, "params.count")
        await user.press("f12")
        assert place(user) == ("fill.csl", 1)


@story
async def test_a_completion_inside_a_word_replaces_all_of_it(folder):
    write(folder, {"lone.csl": "const counted = 1;\nconst twice = nted * 2;\n"})
    async with opened(folder / "lone.csl", size=SMALL) as user:
        await user.press("down", *["right"] * len("const twice = "))
        await user.type("cou\t")
        assert user.ide.bench.source.document[1] == "const twice = counted * 2;"


@story
async def test_the_gutter_has_the_profiles_shares_beside_the_breakpoints(folder):
    write(folder, {"one.mesh.toml": ONE_PE, "double.csl": WRITTEN, "lib/vectors.csl": VECTORS})
    async with opened(folder / "one.mesh.toml", size=SMALL) as user:
        await user.attached()
        assert await user.run_to_end() == 0
        await open_file(user, "lib/vectors.csl")
        await user.press("down", "down", "f9")
        await user.sees(f"% 3{SET}   @fmuls")
        await user.press("enter")
        await user.until(lambda: "%" not in user.screen)


@story
async def test_a_kernel_opens_alone_and_is_checked_and_saved_but_not_run(folder):
    write(folder, {"lone.csl": FILL.replace("cells[0]", "cels[0]")})
    async with opened(folder / "lone.csl", size=SMALL) as user:
        await user.sees("1 error")
        assert user.ide.focused is user.ide.bench.source and not user.ide.bench.fabric.display
        user.ide.tell(lambda each: each.tick())
        assert codes(user) == ["undeclared-name", "no-params"]
        await find(user, "cels")
        await user.press("f6", "ctrl+s")
        await user.until(lambda: codes(user) == ["no-params"])
        await user.press("escape", "space")
        await user.sees("A CSL file cannot run by itself.")
        assert user.ide.runner.child is None
    assert (folder / "lone.csl").read_text() == FILL


@story
async def test_a_name_is_explained_by_the_places_of_a_lock_that_is_not_saved(folder):
    two_pes = ONE_PE.replace("params.count = 4", 'size = [2, 1]\nparams.count = "4 + pe_x"')
    write(folder, {"one.mesh.toml": two_pes, "double.csl": WRITTEN, "lib/vectors.csl": VECTORS})
    async with opened(folder / "one.mesh.toml", size=SMALL) as user:
        await user.type("mllljj\n")
        await user.type("~")
        x, y = user.ide.image.regions[0].rect[:2]
        assert user.design.regions["one"].at is None and x >= 3
        await open_file(user, "double.csl")
        await find(user, "count")
        await user.until(lambda: user.ide.language.cursor() and user.ide.language.workspace.wait(0))
        await user.press("ctrl+l")
        await user.sees(f"= 4, on PE ({x},{y})")
