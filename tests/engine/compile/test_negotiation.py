import pytest

from meshwright.engine.compile.routing import usage
from meshwright.engine.design.lock import lock_of
from support.designs import compiled, connections, errors, follow, region
from support.wirings import gated, hops, shuffled, strung


def walked(image):
    return all(follow(image, each.paths[0][0], each.source.color) == each.paths[0] for each in image.connections)


def test_those_that_lose_least_go_round_a_full_gate(tmp_path):
    image = compiled(tmp_path, gated(27))
    assert not image.diagnostics and walked(image)
    assert [each.name for each in image.connections if (6, 27) not in each.paths[0]] == ["c24", "c25", "c26"]


def test_with_no_price_on_overuse_the_gate_stays_overused(tmp_path, monkeypatch):
    monkeypatch.setattr(usage, "_MOST_PRESSURE", 0)
    assert [each.code for each in errors(compiled(tmp_path, gated(27)))] == ["no-free-color"]


def test_giving_up_shows_where_and_by_whom(tmp_path):
    (fault,) = errors(compiled(tmp_path, gated(25, length=1172 - 26)))
    assert (
        fault.code == "no-free-color" and (6, 25) in fault.pes and "25 colors need it, and it has 24" in fault.message
    )
    assert {each.message for each in fault.notes} == {f"connection c{n} passes it" for n in range(25)}


def test_a_new_connection_gives_way_to_locked_ones(tmp_path):
    text = gated(25)
    lock = lock_of(compiled(tmp_path, text.replace('c3 = { from = "s3.o", to = "d3.i" }', "")))
    after = lock_of(image := compiled(tmp_path, text, lock))
    assert image.ok and after.connections == lock.connections | {"c3": after.connections["c3"]}


@pytest.mark.parametrize("seed", range(2))
def test_connections_cross_a_channel_by_their_shortest_paths(tmp_path, seed):
    ends = shuffled(40, seed)
    image = compiled(tmp_path, strung(ends))
    assert not image.diagnostics and walked(image)
    assert hops(image) == sum(abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in ends)


def test_paths_are_found_for_the_numbers_that_kernels_leave(tmp_path):
    """Three colors are left, and no more than three of these connections all cross each other."""
    taken = "".join(
        f"@set_local_color_config(@get_color({n}), .{{ .routes = .{{ .rx = RAMP, .tx = RAMP }} }});" for n in range(21)
    )
    (tmp_path / "greedy.csl").write_text(f"comptime {{ {taken} }}")
    rows = [4, 2, 0, 7, 1, 9, 3, 11, 6, 5, 10, 8]
    text = strung([((0, 2 * n), (16, 2 * row + 1)) for n, row in enumerate(rows)]).replace("idle.csl", "greedy.csl")
    image = compiled(tmp_path, text)
    assert not errors(image) and walked(image) and {*image.colors.values()} == {21, 22, 23}


def heavy_pair(size):
    text = region("a", (0, 1), o="out right", p="out right") + region("b", (9, 1), i="in left", j="in left")
    return text.replace('" }', f'", size = {size} }}') + connections(one=("a.o", "b.i"), two=("a.p", "b.j"))


def test_heavy_connections_take_links_of_their_own_and_light_ones_share(tmp_path):
    for size, shared in ((1000, 0), (2, 9)):
        first, second = (
            {*zip(each.paths[0], each.paths[0][1:], strict=False)}
            for each in compiled(tmp_path, heavy_pair(size)).connections
        )
        assert len(first & second) == shared


def test_paths_of_one_color_make_room_for_each_other(tmp_path):
    text = strung([((0, 1), (8, 1)), ((4, 0), (4, 3))], region("rock", (0, 2), (3, 3))).replace('"auto"', "5")
    image = compiled(tmp_path, text)
    assert not image.diagnostics and walked(image)
    assert not {*image.connections[0].paths[0]} & {*image.connections[1].paths[0]}
