"""Each pane in an app of its own, as anyone could use it."""

from contextlib import asynccontextmanager

import pytest
from textual.app import App

from meshwright.engine.diagnostics import Note, Span, error, warning
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.views import Entry
from meshwright.widgets import inks
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.inspector import Inspector, gauge
from meshwright.widgets.output import Output
from meshwright.widgets.painters import painter_for
from meshwright.widgets.problems import Problems
from meshwright.widgets.source import SourceView
from support.stories import screen_text, story
from support.wafer_images import Sketch


@asynccontextmanager
async def alone(widget):
    app = App()
    async with app.run_test(size=(60, 16)) as pilot:
        await app.mount(widget)
        widget.focus()
        await pilot.pause()

        async def text():
            await pilot.pause()
            return screen_text(app)

        yield pilot, text


def variables(first, second):
    elements = Entry("[0]", first), Entry("[1]", second)
    return [Entry("Variables", children=(Entry("y", f"{first} {second}", "[2]f32", elements),))]


@story
async def test_the_inspector_stays_unfolded_and_marks_what_changed():
    async with alone(inspector := Inspector()) as (pilot, text):
        inspector.show(variables("1.0", "2.0"), "a PE", 0)
        assert "[1]" not in await text()
        await pilot.press("down", "down", "right")
        inspector.show(variables("1.0", "5.0"), "a PE", 1)
        assert "[0] 1.0" in await text()
        assert "[1] →5.0" in await text()
        inspector.show(variables("7.0", "8.0"), "another PE", 1)
        assert "→" not in await text()


def test_a_gauge_is_empty_or_full_only_when_that_is_so():
    assert [gauge(used, 1000) for used in (0, 1, 999, 1000)] == ["▯▯▯▯", "▮▯▯▯", "▮▮▮▯", "▮▮▮▮"]
    assert gauge(1, 2) == "▮▯"


@story
async def test_problems_put_errors_first_and_wrap_without_markup():
    async with alone(problems := Problems()) as (_, text):
        long = error("b", "a[i] [red]x " + "word " * 15 + "end", Span("/k.csl", 3), notes=[Note("the other side")])
        problems.show([warning("a", "mild"), long])
        lines = (await text()).splitlines()
        assert "error a[i] [red]x" in lines[0]
        assert "end  k.csl:3" in lines[1]
        assert "the other side" in lines[2]
        assert "warning mild" in lines[3]


@story
async def test_the_source_has_colors_and_its_error_in_place():
    async with alone(view := SourceView()) as (pilot, text):
        view.show("/k.csl", "const a = 1;\nvar b = c[i];\n")
        view.annotate([error("x", "no name c", Span("/k.csl", 2, 9, 1))], current_line=1)
        assert "var b = c[i];  ◀ error: no name c" in await text()
        assert "const a = 1;  ◀ the PE is here" in await text()
        keyword = view.get_line(0).spans[0]
        assert (keyword.end, keyword.style) == (5, inks.palette(pilot.app.theme).style(inks.route(4)))


@pytest.mark.parametrize(
    ("file", "line", "colored"),
    [
        ("run.py", 'if x: f("a # b", 12)  # why', {"if": 4, "a # b": 2, "12": 1, "# why": None}),
        ("a.mesh.toml", "wait = [true, 'x']  # why", {"true": 1, "x": 2, "# why": None}),
        ("commands.sh", 'for a in "$#"; do cd b; done # why', {"for": 4, "cd": 0, "# why": None}),
    ],
)
@story
async def test_python_toml_and_shell_have_colors(file, line, colored):
    async with alone(view := SourceView()) as (pilot, _):
        view.show(file, line)
        palette, text = inks.palette(pilot.app.theme), view.get_line(0)
        for word, hue in colored.items():
            style = text.get_style_at_offset(pilot.app.console, line.rindex(word))
            assert style.color == palette.style(inks.MUTED if hue is None else inks.route(hue)).color, word
        view.show("notes.txt", line)
        assert not view.get_line(0).spans


@story
async def test_output_drops_terminal_codes_and_joins_pieces_of_a_line():
    async with alone(output := Output()):
        output.append("\x1b[31m[red]one\x1b[0m\r\n10%\r99%\ntw")
        output.append("o\n")
        assert output.text.split() == ["[red]one", "99%", "two"]


@story
async def test_zooming_keeps_the_cursor_in_place_and_a_click_finds_its_pe():
    async with alone(fabric := Fabric(painter_for(Sketch(700, 900).row(0, "R>E").image()))) as (pilot, _):
        fabric.go_to(Point(500, 600))
        fabric.pan(20, 5)
        before = fabric.offset_of(fabric.cursor)
        for _ in range(6):
            fabric.zoom(-1)
            assert fabric.offset_of(fabric.cursor) == before
        fabric.fit(Rect(500, 600, 4, 3))
        assert fabric.window.area < 80
        await pilot.click(fabric, fabric.offset_of(Point(502, 601)))
        assert fabric.cursor == (502, 601)
