import random

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design import edits
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.lock import Lock, lock_of
from meshwright.engine.geometry import Point
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.steps.run import run_steps
from support.designs import compiled, connections, errors, region
from support.wirings import Graph, hops, lattice

TURNS = 'allows = ["mirror", "rotate"]\n'


def places(image):
    return {each.name: (each.rect, each.orientation) for each in image.regions}


@pytest.mark.parametrize(("across", "down"), [(5, 5), (12, 1), (1, 7), (7, 3)])
def test_a_lattice_in_any_order_has_the_shortest_paths(tmp_path, across, down):
    image = compiled(tmp_path, lattice(across, down, seed=across))
    assert not image.diagnostics and {len(path) for each in image.connections for path in each.paths} == {3}
    assert (image.width, image.height) == (3 * across - 1, 3 * down - 1)


def test_a_chain_longer_than_the_fabric_is_wide_is_folded(tmp_path):
    (tmp_path / "small.toml").write_text('format = 1\nknown_name = "wse3"\nwidth = 30\nheight = 30\n')
    image = compiled(tmp_path, 'target = "small.toml"\n' + lattice(24, 1, seed=0))
    assert not image.diagnostics and hops(image) < 3 * 4 * 23


def ring(sizes, extra=""):
    text = "".join(region(f"r{n}", None, (3, 3), i="in left", o="out right") + extra for n in range(len(sizes)))
    for n, size in enumerate(sizes):
        for port in ("o", "i"):
            owner = f"[regions.r{n if port == 'o' else (n + 1) % len(sizes)}]"
            head, _, tail = text.partition(owner)
            text = head + owner + tail.replace(f'put = "{port}",', f'put = "{port}", size = {size},', 1)
    return text + connections(**{f"c{n}": (f"r{n}.o", f"r{(n + 1) % len(sizes)}.i") for n in range(len(sizes))})


@pytest.mark.parametrize("light", range(4))
def test_the_long_way_round_goes_to_the_least_traffic(tmp_path, light):
    image = compiled(tmp_path, ring([3 if n == light else 3000 for n in range(4)]))
    assert not image.diagnostics
    assert [len(each.paths[0]) > 3 for each in image.connections] == [n == light for n in range(4)]


def test_the_order_of_the_file_plays_no_part(tmp_path):
    regions, links = ring([3, 30, 300, 30, 3], TURNS).split("[connections]\n")
    tables, lines = [f"[regions{each}" for each in regions.split("[regions")[1:]], links.splitlines(keepends=True)
    locks = []
    for seed in range(3):
        random.Random(seed).shuffle(tables), random.Random(seed).shuffle(lines)
        locks.append(lock_of(compiled(tmp_path, "".join([*tables, "[connections]\n", *lines]))))
    assert locks[0] == locks[1] == locks[2]


def test_regions_are_turned_only_as_they_allow(tmp_path):
    sizes = [30] * 4
    upright, mirrored, turned = (compiled(tmp_path, ring(sizes, each)) for each in ("", 'allows = "mirror"\n', TURNS))
    assert {each.orientation for each in upright.regions} == {Orientation.UPRIGHT}
    assert not any(each.orientation.transposes for each in mirrored.regions)
    assert not mirrored.diagnostics and not turned.diagnostics
    assert max(hops(mirrored), hops(turned)) < hops(upright)


def test_a_region_makes_room_for_lanes_that_must_turn(tmp_path):
    text = region("a", (0, 0), (2, 9), o="out right") + region("b", None, (9, 2), i="in bottom")
    image = compiled(tmp_path, text.replace("[0, 0]", "[0, 5]") + connections(ab=("a.o", "b.i")))
    assert not image.diagnostics and hops(image) == 9 * 11


def test_the_heaviest_stream_is_nearest_to_a_site(tmp_path):
    for heavy in "ab":
        text = "".join(region(name, None, (8, 1), i="in left") for name in "ab")
        text = text.replace(f"[regions.{heavy}]", f"[regions.{heavy}]\nlet.n = 9000").replace(
            "[regions.b]\nk", "[regions.b]\nlet.n = 1\nk"
        )
        text = text.replace("[regions.a]\nk", "[regions.a]\nlet.n = 1\nk").replace('"left"', '"left", size = "n"')
        image = compiled(tmp_path, text + '[streams]\na = { port = "a.i" }\nb = { port = "b.i" }')
        assert {each.name: each.pe for each in image.streams}[heavy] == (0, 0)


def test_an_edit_moves_only_what_it_must(tmp_path):
    text = lattice(3, 3, seed=1)
    before = compiled(tmp_path, text)
    after = compiled(tmp_path, text.replace("[regions.n4]", "[regions.n4]\nat = [20, 20]"), lock_of(before))
    assert after.ok and {name for name in places(after) if places(after)[name] != places(before)[name]} == {"n4"}


def test_a_locked_neighbor_turns_rather_than_let_lanes_be_reversed(tmp_path):
    text = region("a", (0, 0), (2, 3), o="out right") + region("b", None, (3, 2), i="in top") + 'allows = "mirror"\n'
    text += region("far", None) + connections(ab=("a.o", "b.i"))
    image = compiled(tmp_path, text, Lock(regions={"a": (0, 0), "b": (5, 6), "far": (30, 30)}))
    assert not image.diagnostics and image.region_named("far").rect[:2] == (30, 30)


@pytest.mark.parametrize("seed", range(8))
def test_no_place_or_order_of_the_file_changes_what_blocks_compute(tmp_path, seed):
    chance = random.Random(seed)
    assert shake(Graph(tmp_path, chance, chance.randint(1, 5), chance.randint(2, 5)), chance, 4)


def shake(graph, chance, moves):
    """Returns how many of the layouts compiled. Each of those is right, and the first two must be among them."""
    document, passed = graph.document, 0
    for move in range(moves + 2):
        name = chance.choice(list(document.design.regions))
        if move == 1:
            document.set_lock(Lock())
        elif move and chance.random() < 0.7:
            edits.move_region(document, name, Point(chance.randrange(24), chance.randrange(24)))
        elif move:
            document.set(("regions", name, "orientation"), chance.choice(list(Orientation)))
        design = parse_design(document.text, document.path)
        sections = {each: list(getattr(design, each).items()) for each in ("regions", "connections")}
        design = design.model_copy(update={key: dict(chance.sample(each, len(each))) for key, each in sections.items()})
        image = compile_design(design, document.lock)
        document.adopt(image, document.revision)
        if not image.ok:
            assert move > 1 and {each.code for each in errors(image)} <= {"region-overlap", "lane-order"}
            continue
        result = run_steps(design, image)
        assert result.ok and {step: result.values[step].tolist() for step in graph.expected} == graph.expected
        passed += 1
    return passed
