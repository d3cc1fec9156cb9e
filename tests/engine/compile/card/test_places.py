import pickle

import numpy as np
import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import load_design
from support.card_designs import compiled, messages, ran, write_design

KERNEL = "export var A: [6]f32;\n"


def test_every_form_of_group(tmp_path):
    image = compiled(
        tmp_path,
        """parameters.n = 3
        [groups]
        a = { run = ["12 * n", 24] }
        b = { rows = 4, panel = "LEFT" }
        c = { panel = 1 }
        d = { at = [1, "n"], size = [2, 2] }
        e = { cores = "arange(100, 0, -40)" }""",
    )
    assert not image.diagnostics
    assert [each.group.runs[:2] for each in pickle.loads(pickle.dumps(image)).groups] == [
        ((36, 24),),
        ((48, 6),),
        ((6, 6), (18, 6)),
        ((37, 2), (49, 2)),
        ((20, 1), (60, 1)),
    ]
    assert image.groups[-1].group.cores == (100, 60, 20)


def test_a_run_that_wraps_is_flagged(tmp_path):
    (warning,) = compiled(tmp_path, "groups.g.run = [30, 18]").diagnostics
    assert (warning.code, warning.is_error, warning.pes, warning.span.line) == (
        "group-wraps",
        False,
        ((11, 2), (0, 3)),
        3,
    )


def test_a_tensor_takes_its_defaults_from_its_place(tmp_path):
    image = compiled(
        tmp_path,
        """runtime = "komorebi"
        groups = { box = { at = [2, 1], size = [3, 2] }, few = { cores = [9, 4] } }
        [tensors]
        a = { shape = [4, 6], group = "box" }
        b = { shape = [4, 6], group = "few", dtype = "UI16" }
        c = { shape = [4, 6] }
        d = { shape = [4, 30], layout = "width_sharded", grid = [1, 15], at = [3, 7] }
        e.shape = [8, 8]
        e.attribute = '''#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<4x8xf16, #l1>, <height_sharded>,
            core_ranges = <[#ttnn.core_range<(7,3), (7,4)>]>>'''""",
    )
    assert not image.diagnostics
    assert [
        (each.sharding.layout.mem_layout, each.sharding.shard_shape, each.group and each.group.runs)
        for each in image.tensors
    ] == [
        ("block_sharded", (2, 2), ((14, 3), (26, 3))),
        ("height_sharded", (2, 6), ((4, 1), (9, 1))),
        ("interleaved", (1, 6), None),
        ("width_sharded", (4, 2), ((87, 15),)),
        ("height_sharded", (4, 8), ((43, 1), (55, 1))),
    ]
    assert "core_range<(2,1), (4,2)>" in image.tensors[0].sharding.layout.print()


def test_more_cores_than_shards_suggests_a_grid(tmp_path):
    (warning,) = compiled(tmp_path, "tensors.A = { shape = [64, 128], tiled = true, grid = [8, 11] }").diagnostics
    assert warning.message == "A has 8 shards on 88 cores; the grid 2x4 fits it"
    assert (len(warning.pes), (3, 1) in warning.pes, (4, 1) in warning.pes) == (80, False, True)


def test_overflow_maps_the_memory_and_suggests_a_grid_that_fits(tmp_path):
    text = "[tensors]\nsmall = {{ shape = [1, 25001], at = [0, 0] }}\nbig = {{ shape = [1000, 1362], grid = [{}, {}] }}"
    (overflow,) = compiled(tmp_path, text.format(2, 2)).diagnostics
    assert overflow.message == (
        "a core would hold 1,462,004 bytes, 884 more than the 1,461,120 of p150; big would fit on the grid 1x5"
    )
    assert (overflow.pes, [note.message for note in overflow.notes]) == (
        ((0, 0),),
        ["small: 100,004 bytes", "big: 1,362,000 bytes"],
    )
    assert compiled(tmp_path, text.format(1, 5)).ok


def test_the_same_design_is_checked_against_another_target(tmp_path):
    path = write_design(tmp_path, 'groups.g.rows = [8]\ntargets.short = { known_name = "n150", height = 2 }')
    assert compile_design(load_design(path, "n150")).ok
    assert messages(compile_design(load_design(path, "n300"))) == ["g: n300 has rows 0 to 7, and no row 8"]
    assert messages(compile_design(load_design(path, "SHORT"))) == ["g: short has rows 0 to 1, and no row 8"]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("groups.g.run = [110, 20]", "p150", "g: group (110, 20) is not inside 120 cores"),
        ("groups.g = { run = [0, 1], rows = [1] }", "p150", "a group is one of"),
        ("groups.g.cores = [1.5]", "p150", "whole number"),
        ('groups.g.panel = "left"', "wse3", "only a card has panels"),
        ('groups.block.rows = 1\ntensors.A = { shape = [4], group = "blok" }', "p150", "did you mean 'block'"),
        (
            'groups.g.rows = 1\ntensors.A = { shape = [4, 4], group = "g", grid = [2, 2] }',
            "p150",
            "is 4 cores, and its place has 12",
        ),
        ('tensors.A = { shape = [4, 4], layout = "height_sharded", grid = [2, 2] }', "p150", "its grid is [N, 1]"),
        ('tensors.A = { shape = [4, 4], buffer = "dram", at = [0, 0] }', "p150", "only a tensor in l1 has a group"),
        (
            'tensors.A = { shape = [9, 9], buffer = "dram", layout = "width_sharded", grid = [1, 9] }',
            "p150",
            "p150 has 8",
        ),
        ('tensors.A = { shape = [4], buffer = "system_memory" }', "p150", "system_memory is not supported"),
        ('tensors.A = { shape = [4, 4], data = "arange(15)" }', "p150", "the data is 15, and the tensor 4x4"),
        ('tensors.A = { shape = [2], dtype = "u8", data = [1, -1] }', "p150", "u8 cannot hold the value -1"),
        ("tensors.A = { shape = [100000, 100000] }", "p150", "DRAM bank 0 would hold 5,000,000,000 bytes"),
        ("tensors.A = { shape = [64, 64], tiled = true }", "wse3", "on a wafer a tensor is row-major"),
        ("tensors.A = { shape = [4], data = 1 }", "wse3", "name one with fills"),
        ('regions.r.kernel = "k.csl"', "p150", "regions belong to a wafer"),
        ('steps.s.command = "nop"', "wse3", "s needs a card"),
        ("", "Intel 7940X", "only describes a CPU"),
        ('targets.mine = { known_name = "p150", width = 0 }', "mine", "width must be a whole number"),
    ],
)
def test_what_cannot_be_placed_says_why(tmp_path, text, target, message):
    (problem,) = compiled(tmp_path, text, target).diagnostics
    assert message in problem.message
    assert problem.is_error and problem.span.line


@pytest.mark.parametrize(
    ("shape", "layout", "last"),
    [
        ([4, 6], "block_sharded", [15, 16, 17, 21, 22, 23]),
        ([3, 5], "block_sharded", [13, 14, 0, 0, 0, 0]),
        ([7, 3], "height_sharded", [18, 19, 20, 0, 0, 0]),
        ([2, 3, 4], "width_sharded", [3, 7, 11, 15, 19, 23]),
    ],
)
def test_a_tensor_fills_a_symbol_on_a_wafer(tmp_path, shape, layout, last):
    (tmp_path / "k.csl").write_text(KERNEL)
    result = ran(
        tmp_path,
        f"""regions.r = {{ kernel = "k.csl", size = [2, 2], at = [3, 1] }}
        groups.g = {{ at = [0, 0], size = [9, 9] }}
        tensors.T = {{ shape = {shape}, layout = "{layout}", fills = "r.A", data = "arange({np.prod(shape)})" }}
        steps.corner = {{ read = "r.A", pes = "1, 1", expect = {last} }}""",
        "wse3",
    )
    assert (result.diagnostics, result.checked) == ((), ("corner",))
    image = result.simulator.image
    assert (image.tensors[0].shard_at((4, 2)), image.groups[0].group.rank((4, 2))) == (3, 22)


def test_a_wafer_of_the_design_changes_the_cost_of_a_hop(tmp_path):
    image = compiled(tmp_path, 'targets.slow = { known_name = "wse2", wafer.costs.hop = 6 }', "slow")
    assert (image.target.wafer.arch, image.target.wafer.costs.hop) == ("wse2", 6)
