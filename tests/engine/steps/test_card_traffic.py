"""The traffic of a matmul, and what a profile says of it."""

import re

import pytest

from meshwright.engine.card.machine import Card
from meshwright.engine.card.operations import Access, Multicast
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planner import Planner
from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from meshwright.engine.design.scope import Scope
from meshwright.engine.runs.run import Run
from meshwright.engine.steps.card_commands import commands_of, step_costs
from meshwright.engine.steps.run import run_steps
from meshwright.samples import find_sample
from support.card_designs import compiled, messages, ran, write_design

TILES = 'dtype = "bf16", tiled = true'
BESIDE_BANKS = "{ cores = [0, 1, 32, 40, 4, 5, 12, 60, 52, 20, 36, 44] }"
BOX = "data.x = 'reshape(arange(48), 4, 12)'\ngroups.g = { at = [4, 1], size = [3, 2] }\n"
BOX += "tensors.A = { shape = [4, 12], group = 'g', data = 'x' }\n"


def figures(result, unit="cycles"):
    found = (re.search(rf"(\w+): .*?([\d,.]+) {unit}", text) for *_, text in result.log)
    return {each[1]: float(each[2].replace(",", "")) for each in found if each}


def operations(folder, text, kind):
    """Of the first step, by rank."""
    design = load_design(write_design(folder, text, "n150"))
    places = Places(Scope(design), design.find_target())
    (command,) = commands_of(Planner(places).steps[0], places.target, None)
    plans = [command.plan(rank, command.cores) for rank in range(len(command.cores))]
    return [[each for each in plan if isinstance(each, kind)] for plan in plans]


@pytest.mark.parametrize("algorithm", ["tree", "multicast"])
@pytest.mark.parametrize(("by", "expected"), [("row", "tile(x[:, 4:8], [1, 3])"), ("column", "tile(x[2:], [2, 1])")])
def test_a_broadcast_by_row_or_column(tmp_path, algorithm, by, expected):
    step = f"collective = 'bcast', tensor = 'A', by = '{by}', root = 1, algorithm = '{algorithm}'"
    result = ran(tmp_path, f"{BOX}steps.s = {{ {step}, expect = '{expected}' }}")
    assert (result.diagnostics, result.checked) == ((), ("s",))


@pytest.mark.parametrize("algorithm", ["ring", "tree", "flat", "multicast"])
@pytest.mark.parametrize(
    ("by", "dim", "shape", "copies"), [("row", -1, [4, 36], [1, 3]), ("column", 0, [8, 12], [2, 1])]
)
def test_an_allgather_along_a_dimension(tmp_path, algorithm, by, dim, shape, copies):
    step = f"collective = 'allgather', tensor = 'A', to = 'B', by = '{by}', dim = {dim}, algorithm = '{algorithm}'"
    text = f"{BOX}tensors.B = {{ shape = {shape}, group = 'g' }}\nsteps.s = {{ {step}, expect = 'tile(x, {copies})' }}"
    assert ran(tmp_path, text).checked == ("s",)


def test_a_multicast_crosses_each_link_once_and_beats_a_tree(tmp_path):
    text = """groups.g = { at = [0, 0], size = [4, 4] }
    tensors.A = { shape = [16, 2048], group = "g", layout = "height_sharded" }
    steps.s = { collective = "bcast", tensor = "A", algorithm = "multicast" }"""
    multicast, tree = ran(tmp_path, text, "n150"), ran(tmp_path, text.replace("multicast", "tree"), "n150")
    assert multicast.hops == 15 * (1 + 8192 // 32)
    assert multicast.cycles < tree.cycles


def test_block_floats_move_at_their_packed_size(tmp_path):
    text = """data.x = "randint(0, 8, 32, 64)"
    groups.g = { run = [0, 2] }
    tensors.A = { shape = [32, 64], dtype = "bfp4_b", group = "g", data = "x" }
    tensors.B = { shape = [32, 128], dtype = "bfp4_b", group = "g" }
    steps.s = { collective = "allgather", tensor = "A", to = "B", dim = 1, expect = "tile(x, [1, 2])" }"""
    result = ran(tmp_path, text, "n150")
    assert (result.diagnostics, result.checked, result.hops) == ((), ("s",), 2 * (1 + 576 // 32))


def test_a_reshard_between_cores_uses_both_nocs_unless_it_is_short_or_told(tmp_path):
    text = f"""tensors.A = {{ shape = [256, 32], {TILES}, grid = [8, 1] }}
    tensors.B = {{ shape = [256, 32], {TILES}, grid = [2, 1] }}
    steps.s = {{ reshard = "A", to = "B" }}"""
    nocs = lambda text: {each.holder: each.noc for each in operations(tmp_path, text, Access)[0]}  # noqa: E731
    assert nocs(text) == {0: 0, 8: 0, 16: 1, 24: 1}
    assert nocs(text.replace("[2, 1]", "[4, 1]")) == {0: 0, 8: 0}
    assert set(nocs(text.replace('"B" }', '"B", noc = 1 }')).values()) == {1}


def test_readers_beside_their_banks_reach_the_published_rate_and_beat_interleaving(tmp_path):
    weights = 'shape = [1024, 3072], dtype = "bfp8_b"'
    text = f"""groups.g = {BESIDE_BANKS}
    tensors.S = {{ {weights}, buffer = "dram", layout = "width_sharded", grid = [1, 12] }}
    tensors.I = {{ {weights} }}
    tensors.L = {{ {weights}, layout = "width_sharded", group = "g" }}
    steps.sharded = {{ reshard = "S", to = "L" }}
    steps.streamed = {{ stream = "S", group = "g", blocks = 8 }}
    steps.interleaved = {{ reshard = "I", to = "L" }}"""
    cycles = figures(ran(tmp_path, text, "n150"))
    rates = {name: 32 * 96 * 1088 / (each - 2651) for name, each in cycles.items()}
    assert 239 < rates["sharded"] < 278 and 239 < rates["streamed"] < 278
    assert rates["interleaved"] < 0.6 * rates["sharded"]


@pytest.mark.parametrize(("by", "readers", "tiles"), [("", 6, 4), ("by = 'column',", 3, 8), ("by = 'row',", 2, 12)])
def test_a_stream_reads_each_tile_once_and_multicasts_it_along_its_line(tmp_path, by, readers, tiles):
    text = f"""groups.g = {{ at = [1, 1], size = [3, 2] }}
    tensors.W = {{ shape = [128, 192], {TILES} }}
    steps.s = {{ stream = "W", {by} group = "g", blocks = 2 }}"""
    reads = [sum(each.nbytes for each in rank) for rank in operations(tmp_path, text, Access) if rank]
    assert reads == [tiles * 2048] * readers
    casts = [[each.nbytes for each in rank] for rank in operations(tmp_path, text, Multicast) if rank]
    assert casts == ([[tiles * 1024] * 2] * readers if by else [])
    assert compiled(tmp_path, text, "n150").bytes_at((1, 1), "s") == {"circular buffers": tiles * 2048}
    assert ran(tmp_path, text, "n150").diagnostics == ()


@pytest.mark.parametrize("tiled", ["true", "false"])
def test_a_reshard_from_dram_to_dram(tmp_path, tiled):
    text = f"""data.x = "randint(0, 99, 3, 70, 200)"
    tensors.A = {{ shape = [3, 70, 200], {TILES}, data = "x" }}
    tensors.B = {{ shape = [3, 70, 200], dtype = "bf16", tiled = {tiled}, buffer = "dram", layout = "width_sharded", grid = [1, 4] }}
    tensors.C = {{ shape = [3, 70, 200], {TILES} }}
    steps.there = {{ reshard = "A", to = "B", expect = "x" }}
    steps.back = {{ reshard = "B", to = "C", expect = "x" }}"""  # noqa: E501
    result = ran(tmp_path, text, "n150")
    assert (result.diagnostics, result.checked) == ((), ("there", "back"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("stream = 'A', group = 'g', blocks = 1", "a stream takes a tiled matrix"),
        ("stream = 'T', group = 'g', blocks = 3", "is 2 tiles long, so it cannot be 3 blocks"),
        ("collective = 'allgather', tensor = 'A', to = 'B', by = 'row', dim = 0", "a rank gets 6x4, and a shard of B"),
        ("collective = 'allgather', tensor = 'A', to = 'B', by = 'row', dim = 2", "has 2 dimensions, and no dim 2"),
        ("collective = 'barrier', group = 'odd', by = 'row'", "each row of the group must have as many cores"),
        ("collective = 'reduce', tensor = 'A', algorithm = 'multicast'", "reduce has no multicast algorithm"),
        ("command = 'nop', reads = ['Z']", "there is no tensor 'Z'"),
    ],
)
def test_a_step_that_cannot_be(tmp_path, step, message):
    others = f"tensors.B = {{ shape = [4, 36], group = 'g' }}\ntensors.T = {{ shape = [64, 64], {TILES} }}\n"
    image = compiled(tmp_path, f"{BOX}{others}groups.odd = {{ cores = [0, 1, 12] }}\nsteps.s = {{ {step} }}")
    assert not image.ok and message in messages(image)[0]


def test_a_run_that_moves_no_data_costs_what_a_full_run_does():
    design = load_design(find_sample("llama-mlp").design)
    image = compile_design(design)
    result = run_steps(design, image)
    assert (result.diagnostics, result.checked) == ((), ("share_x",))
    assert dict(step_costs(design, image, lambda: True)) == figures(result)


def test_a_profile_names_what_bounds_each_step_and_a_replay_leaves_it_as_it_was(tmp_path):
    weights = 'shape = [1024, 768], dtype = "bfp8_b", buffer = "dram", layout = "width_sharded", grid = [1, 12]'
    text = f"""groups = {{ near = {BESIDE_BANKS}, far = {{ at = [0, 0], size = [2, 6] }} }}
    tensors.W = {{ {weights} }}
    steps.near = {{ stream = "W", group = "near", blocks = 4 }}
    steps.far = {{ stream = "W", group = "far", blocks = 4 }}
    steps.work = {{ command = "spin", group = "far", args = [90000] }}"""
    design = load_design(write_design(tmp_path, f'runtime = "ttnn"\n{text}', "n150"))
    image = compile_design(design)
    card, steps = Card(image), Planner(Places(Scope(design), image.target)).steps
    card.profiler.trace(None)
    start, seen = card.checkpoint(), []
    for _ in range(2):
        card.restore(start)
        run = Run(card)
        for step in steps:
            run.wait(run.submit(*commands_of(step, image.target, None)))
        seen.append((card.profiler.profile(), card.profiler.tracks(None, card.cycle)))
    (profile, tracks), replayed = seen
    assert replayed == (profile, tracks)
    assert [leg.bound for leg in profile.path] == ["host", "memory", "host", "link", "host", "compute"]
    assert sum(profile.shares.values()) == profile.cycles and profile.path[3].name.startswith("far: NoC 0 (")
    names = [each.name for each in tracks[0].slices]
    assert names[0] == "near" and names[-1] == "work" and names[1].startswith("waits for ")


@pytest.mark.parametrize("dtype", ["si32", "bfp8_b"])
def test_a_scalar_is_given_data_and_moved(tmp_path, dtype):
    text = f"""tensors.A = {{ shape = [], dtype = "{dtype}", data = 3 }}
    tensors.B = {{ shape = [], dtype = "{dtype}", grid = [1, 1] }}
    steps.moved = {{ reshard = "A", to = "B", expect = 3 }}
    steps.loaded = {{ load = "B", data = 5 }}"""
    result = ran(tmp_path, text)
    assert (result.diagnostics, result.checked, result.values["loaded"].tolist()) == ((), ("moved",), 5)


def test_a_handler_may_change_only_what_its_step_writes(tmp_path):
    (tmp_path / "h.py").write_text("def bump(core):\n    core.tensors['A'] += 1\n")
    text = f"{BOX}steps.s = {{ command = 'h.py:bump', group = 'g', reads = 'A' }}"
    assert messages(ran(tmp_path, text)) == ["ValueError: it changes A, which is not among its step's writes"]
    assert ran(tmp_path, text.replace("reads", "writes") + "\nsteps.f = { fetch = 'A', expect = 'x + 1' }").checked


def test_a_core_that_starts_transfers_is_not_said_to_compute(tmp_path):
    text = f"""groups = {{ one = {{ cores = [0] }}, other = {{ cores = [20] }} }}
    tensors.W = {{ shape = [512, 512], {TILES}, buffer = "dram" }}
    steps.pages = {{ stream = "W", group = "one", blocks = 4, wait = false }}
    steps.work = {{ command = "spin", group = "other", args = [45000] }}"""
    design = load_design(write_design(tmp_path, text, "n150"))
    image = compile_design(design)
    card, steps = Card(image), Planner(Places(Scope(design), image.target)).steps
    card.profiler.trace(None)
    run = Run(card)
    for ticket in [run.submit(*commands_of(step, image.target, None)) for step in steps]:
        run.wait(ticket)
    profile = card.profiler.profile()
    assert {leg.name: leg.bound for leg in profile.path if leg.pe} == {
        "pages: core 0": "transfers",
        "work: core 20": "compute",
    }
    assert profile.verdict()[0].startswith("Bound by starting transfers")


def test_a_stream_has_no_value(tmp_path):
    text = f"{BOX}tensors.T = {{ shape = [64, 64], {TILES} }}\nsteps.s = {{ stream = 'T', group = 'g', blocks = 1 }}\n"
    assert ran(tmp_path, text).values == {}
    assert "s is a stream, which has no value" in messages(compiled(tmp_path, f"{text}steps.c.check = 's == 0'"))[0]
