import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from meshwright.engine.diagnostics import error
from meshwright.engine.geometry import Direction, Edge, Point, Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.wafer import PlacedConnection, PlacedPort
from meshwright.engine.runs.views import Activity, Frame, Traffic
from meshwright.widgets import inks
from meshwright.widgets.camera import CELLS, COMPACT, ROUTERS, ROUTES, Camera
from meshwright.widgets.canvas import Canvas
from meshwright.widgets.overlays import draw
from meshwright.widgets.painter import Scene
from meshwright.widgets.painters import painter_for
from meshwright.widgets.picture import draw_whole, render_svg
from support.wafer_images import Sketch, route


def picture(image, zoom=ROUTES, size=(70, 26), **scene):
    return "\n".join(draw(painter_for(image), Camera(zoom, *size), Scene(**scene)).rows())


def with_regions(sketch, **rects):
    return replace(sketch.image(), regions=tuple(PlacedRegion(name, rect, "k.csl") for name, rect in rects.items()))


def test_a_route_has_its_number_and_its_direction():
    image = Sketch(3, 2).row(7, "R>E", "W>S").route(1, 1, 7, "N>R").image()
    text = picture(image)
    assert "╺━━━━━━7━▶┓" in text
    assert "▼7" in text


def test_colors_that_share_a_link_stand_by_their_own_arrows():
    image = Sketch(2).row(3, "R>E", "W>R").row(12, "E>R", "R>W").image()
    assert "◀12━━━━3▶" in picture(image)
    assert "12" not in picture(image, color=3).splitlines()[3]
    lanes = picture(image, ROUTERS)
    assert all(text in lanes for text in ("━3━▶", "◀━12━", " 3 R→E", "12 E→R"))


def test_more_colors_than_fit_are_marked_and_never_dropped_in_silence():
    sketch = Sketch(2)
    for color in range(10, 20):
        sketch.row(color, "R>E", "W>R")
    assert "11+▶" in picture(sketch.image())
    assert "10+▶" in picture(sketch.image(), COMPACT)
    assert "and 6 more" in picture(sketch.image(), ROUTERS)
    assert "+3" in picture(sketch.image(), ROUTERS)


def test_a_link_that_nothing_takes_is_a_dead_end():
    text = picture(Sketch(2).row(1, "R>E").image())
    assert "1━×·" in text
    assert "▶" not in text


def test_switch_positions_show_at_the_closest_zoom():
    assert "W→R W→E" in picture(Sketch(2).row(2, "W>R W>E").image(), ROUTERS)


def test_a_connection_with_no_path_is_a_faint_line_between_its_ports():
    source = PlacedPort("a", "out", False, Edge.RIGHT, Rect(0, 0, 1, 1), 0)
    sink = PlacedPort("b", "in", True, Edge.LEFT, Rect(3, 0, 1, 1), 0)
    image = with_regions(Sketch(4), a=source.rect, b=sink.rect)
    image = replace(image, ports=(source, sink), connections=(PlacedConnection("c", source, sink, ()),))
    assert f"◆{'┄' * 19}◇" in picture(image)
    painter, camera = painter_for(image), Camera(ROUTES, 70, 26)
    assert painter.port_at(camera, 10, 2).name == "a.out"
    assert painter.port_at(camera, 5, 2) is None


def test_states_and_wavelets_differ_by_glyph_and_not_only_by_hue():
    image = Sketch(4).row(0, "R>E", "W>E", "W>E", "W>R").image()
    states = np.array([[Activity.BUSY, Activity.WAITING, Activity.FAULT, Activity.EMPTY]], np.uint8)
    traffic = Traffic(Point(0, 0), 0, 2, Direction.EAST, False), Traffic(Point(1, 0), 0, 1, Direction.EAST, True)
    assert "●■■━━━━0━▶◐□━━━━━0━▶X" in picture(image, frame=Frame(image.bounds, 1, states, traffic))


def test_heat_is_written_in_numbers_or_shades():
    image = Sketch(3).image()
    frame = Frame(image.bounds, 1, np.zeros((1, 3), np.uint8), heat=np.array([[0.25, np.nan, 123456789.0]]))
    assert picture(image, frame=frame).splitlines()[3].split()[1:4] == ["0.25", "·", "1.2e+08"]
    assert "· ██" in picture(image, CELLS, frame=frame)


def test_a_thin_region_and_a_lone_problem_show_on_a_whole_wafer():
    image = with_regions(Sketch(762, 1172), bulk=Rect(0, 0, 761, 1172), rim=Rect(761, 0, 1, 1172))
    painter = painter_for(replace(image, diagnostics=(error("bad", "bad", pes=[Point(300, 700)]),)))
    text = "\n".join(draw_whole(painter).rows())
    assert text.count("██") == 74
    assert text.count("!") == 1
    assert painter.item_at(Point(762, 5), reach=15).name == "rim"


@pytest.mark.parametrize("zoom", [ROUTERS, ROUTES, COMPACT, CELLS])
def test_a_scrolled_view_is_a_piece_of_the_whole(zoom):
    sketch, random = Sketch(9, 7), np.random.default_rng(1)
    for _ in range(120):
        sides = random.choice(list("NSEWR"), 2)
        sketch.route(*random.integers((9, 7)), int(random.integers(14)), ">".join(sides))
    painter, whole = painter_for(sketch.image()), Canvas(12 * zoom.width, 10 * zoom.height)
    painter.paint(whole, Camera(zoom, whole.width, whole.height), Scene())
    for _ in range(10):
        view = Rect(*random.integers((6 * zoom.width, 5 * zoom.height)).tolist(), 3 * zoom.width, 3 * zoom.height)
        part = Canvas(view.width, view.height)
        painter.paint(part, Camera(zoom, view.width, view.height, view.x, view.y), Scene())
        assert (part.chars == whole.chars[view.slices]).all()


def test_every_zoom_draws_in_every_theme_and_any_size():
    sketch = Sketch(40, 30)
    sketch.routes.plane(23)[:] = sketch.routes.intern(route("WN>ES"))
    painter = painter_for(with_regions(sketch, **{"宽 [red]x": Rect(1, 1, 20, 9)}))
    for zoom, theme in zip(painter.zooms * 3, inks.THEMES, strict=False):
        for size in ((0, 0), (1, 1), (50, 12)):
            canvas = draw(painter, Camera(zoom, *size, -7, -3), Scene(cursor=Point(0, 0)))
            widths = {sum(each.cell_length for each in strip) for strip in canvas.strips(inks.palette(theme))}
            assert widths == {canvas.width}


def test_names_stay_text_in_a_picture():
    name = '<b>[red]&a");'
    svg = render_svg(with_regions(Sketch(3), **{name: Rect(0, 0, 3, 1)}))
    assert 'url("http' not in svg
    assert name in "".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("zoom", [CELLS, COMPACT, ROUTES])
def test_names_cover_no_pe_and_do_not_run_into_each_other(zoom):
    rects = {
        "gather": Rect(1, 2, 1, 4),
        "scatter_row": Rect(3, 2, 4, 1),
        "gemv": Rect(3, 4, 4, 4),
        "b": Rect(7, 2, 1, 1),
    }
    image = with_regions(Sketch(9, 9), **rects)
    camera = Camera(zoom, 110, 40)
    painter_for(image).paint(canvas := Canvas(110, 40), camera, Scene())
    named = canvas.rows()
    assert set(re.findall(r"[a-z_]+…?", "\n".join(named))) == set(rects)
    spots = [camera.center(*pe) for rect in rects.values() for pe in rect.points()]
    assert not any(named[row][column].isalpha() for column, row in spots)


def test_a_name_beside_its_region_leaves_the_dots_where_there_is_room():
    def dots(name):
        text = picture(with_regions(Sketch(9, 9), **{name: Rect(2, 2, 1, 1)}), COMPACT)
        assert name in text
        return text.count("·")

    assert dots("scatter_row") == dots("a")
