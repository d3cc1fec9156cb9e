import itertools

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshwright.engine.design.lock import lock_of
from meshwright.engine.geometry import Edge, Rect
from support.designs import compiled, connections, errors, follow, region


def _column(edge, lanes, depth):
    return (depth, lanes) if edge in ("left", "right") else (lanes, depth)


def _check_lanes(image):
    """Holds each path to the route table, and returns the warnings' codes."""
    for connection in image.connections:
        starts, ends = list(connection.source.rect.points()), list(connection.destination.rect.points())
        walked = tuple(follow(image, start, connection.source.color) for start in starts)
        assert walked == connection.paths
        reversed_ = any(each.code == "lanes-reversed" and each.span == connection.span for each in image.diagnostics)
        assert [path[-1] for path in walked] == (ends[::-1] if reversed_ else ends)
    return {each.code for each in image.diagnostics}


@pytest.mark.parametrize(("lanes", "out", "into"), itertools.product([1, 3], Edge, Edge))
def test_any_edge_reaches_any_edge_around_a_region(tmp_path, lanes, out, into):
    text = region("a", (4, 4), _column(out, lanes, 2), o=f"out {out}") + region("rock", (12, 2), (2, 12))
    text += region("b", (20, 9), _column(into, lanes, 2), i=f"in {into}")
    image = compiled(tmp_path, text + connections(ab=("a.o", "b.i")))
    assert _check_lanes(image) <= {"lanes-reversed"}
    assert not any(image.region_at(*pe) for path in image.connections[0].paths for pe in path[1:-1])


def test_lanes_keep_their_order_where_a_thin_region_lets_them(tmp_path):
    text = region("a", (1, 1), (1, 3), o="out right") + region("b", (8, 8), (3, 1), i="in top")
    assert _check_lanes(compiled(tmp_path, text + connections(ab=("a.o", "b.i")))) == set()
    assert _check_lanes(
        compiled(
            tmp_path, text.replace("[3, 1]", "[3, 2]").replace("[1, 3]", "[2, 3]") + connections(ab=("a.o", "b.i"))
        )
    ) == {"lanes-reversed"}


def test_many_lanes_turn_together(tmp_path):
    text = region("a", (0, 0), (2, 40), o="out right") + region("b", (42, 7), (2, 40), i="in left")
    image = compiled(tmp_path, text + connections(ab=("a.o", "b.i")))
    assert _check_lanes(image) == set() and {len(path) for path in image.connections[0].paths} == {49}


@pytest.mark.parametrize("drop", [-2, 1, 2, 3, 5])
def test_a_few_lanes_split_up_to_squeeze_past(tmp_path, drop):
    text = region("a", (2, 2), (1, 4), o="out right") + region("b", (5, 2 + drop), (1, 4), i="in left")
    image = compiled(tmp_path, text + connections(ab=("a.o", "b.i")))
    assert _check_lanes(image) == set() and {len(path) for path in image.connections[0].paths} == {4 + abs(drop)}


def test_regions_that_touch_need_no_pe_between(tmp_path):
    text = region("a", (0, 0), (2, 2), o="out right") + region("b", (2, 0), (2, 2), i="in left")
    image = compiled(tmp_path, text + connections(ab=("a.o", "b.i")))
    assert _check_lanes(image) == set() and (image.width, image.height) == (4, 2)


WALLED = region("a", (0, 0), o="out right") + region("b", (5, 0), i="in left") + region("wall", (2, 0), (1, 1172))


def test_crossing_a_region_is_a_last_resort_with_a_warning(tmp_path):
    assert _check_lanes(compiled(tmp_path, WALLED + connections(ab=("a.o", "b.i")))) == {"route-crosses-region"}


def test_no_free_path_names_both_ports(tmp_path):
    image = compiled(tmp_path, WALLED + 'paint."a.o" = "R > R"\n' + connections(ab=("a.o", "b.i")))
    (fault,) = errors(image)
    assert (fault.code, fault.pes, len(fault.notes)) == ("no-free-path", ((0, 0), (5, 0)), 2)
    assert image.connections[0].paths == ()


def test_a_pinned_path_is_taken(tmp_path):
    text = region("a", (0, 0), o="out right") + region("b", (2, 0), i="in left")
    image = compiled(tmp_path, text + '[connections]\nab = { from = "a.o", to = "b.i", path = "s2 E2 N2" }')
    assert _check_lanes(image) == set() and len(image.connections[0].paths[0]) == 7


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_random_layouts_are_routed_as_their_paths_say(tmp_path, data):
    lanes, count = data.draw(st.integers(1, 3)), data.draw(st.integers(2, 5))
    cells = data.draw(st.permutations(range(9)))[:count]
    text = ""
    for index, cell in enumerate(cells):
        rect = Rect(4 + cell % 3 * 10 + data.draw(st.integers(0, 2)), 4 + cell // 3 * 10, lanes, lanes)
        into, out = data.draw(st.permutations(list(Edge)))[:2]
        text += region(f"r{index}", rect[:2], rect[2:], i=f"in {into}", o=f"out {out}")
    ring = {f"c{index}": (f"r{index}.o", f"r{(index + 1) % count}.i") for index in range(count)}
    assert _check_lanes(compiled(tmp_path, text + connections(**ring))) <= {"lanes-reversed"}


def ordered(text, order, more=""):
    return text + f'[connections]\nab = {{ from = "a.o", to = "b.i", order = "{order}"{more} }}\n'


FACING = region("a", (1, 1), (2, 3), o="out right") + region("b", (9, 1), (2, 3), i="in left")
CORNER = region("a", (1, 1), (2, 3), o="out right") + region("b", (8, 8), (3, 2), i="in top")


def _filled(text):
    """Each region routes its port's color all over, so that no path can pass through it."""
    return text.replace("ports.o =", 'paint.o = "R > R"\nports.o =').replace(
        "ports.i =", 'paint.i = "R > R"\nports.i ='
    )


def test_an_order_that_is_asked_for_is_kept_with_no_warning(tmp_path):
    image = compiled(tmp_path, ordered(CORNER, "Reversed"))
    assert not image.diagnostics and [path[-1] for path in image.connections[0].paths] == [(10, 8), (9, 8), (8, 8)]


@pytest.mark.parametrize(("text", "order", "cure"), [(CORNER, "same", "mirrored"), (FACING, "reversed", "flipped")])
def test_an_order_that_cannot_be_had_is_an_error_whose_cure_works(tmp_path, text, order, cure):
    (fault,) = errors(compiled(tmp_path, ordered(_filled(text), order)))
    assert fault.code == "lane-order" and f'orientation = "flipped" on a or "{cure}" on b' in fault.message
    for name, turn in (("a", "flipped"), ("b", cure)):
        turned = _filled(text).replace(f"[regions.{name}]", f'[regions.{name}]\norientation = "{turn}"')
        assert not compiled(tmp_path, ordered(turned, order)).diagnostics


def test_neither_a_pinned_nor_a_locked_path_overrides_the_order(tmp_path):
    (fault,) = errors(compiled(tmp_path, ordered(FACING, "reversed", ', path = "E7"')))
    assert fault.code == "bad-path" and 'does not keep order = "reversed"' in fault.message
    lock = lock_of(compiled(tmp_path, ordered(_filled(FACING), "same")))
    assert [each.code for each in errors(compiled(tmp_path, ordered(_filled(FACING), "reversed"), lock))] == [
        "lane-order"
    ]


def test_reversed_lanes_that_a_lock_holds_stay_as_they_were(tmp_path):
    text = CORNER + connections(ab=("a.o", "b.i"))
    lock = lock_of(compiled(tmp_path, text))
    image = compiled(tmp_path, text.replace("at = [8, 8]", 'allows = "mirror"'), lock)
    assert lock_of(image) == lock and _check_lanes(image) == {"lanes-reversed"}
