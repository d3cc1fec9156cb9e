import pytest

from meshwright.engine.card.memory_map import memory_map
from meshwright.engine.geometry import Point
from meshwright.engine.tensors.ttnn import memory_config
from support.card_designs import compiled, messages, ran

TILES = 'dtype = "bf16", tiled = true'
IN_BANKS = (
    "#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x2>, memref<1x1x!ttcore.tile<32x32, bf16>, #dram>, <width_sharded>, "
    "core_ranges = <[#ttnn.core_range<({},0), ({},0)>]>>"
)
HALF = f"shape = [32, 11264], {TILES}, grid = [1, 1]"
"""720,896 bytes: a core of an n150 has room for one, and not for two."""
THIRD = f"shape = [32, 8192], {TILES}, grid = [1, 1]"


@pytest.mark.parametrize(
    ("target", "text", "message"),
    [
        ("p150", f"A = {{ shape = [32, 32], {TILES}, at = [11, 0] }}", "ttnn offers 11x10 cores of p150"),
        ("n150", f"A = {{ shape = [32, 32], {TILES}, at = [0, 8] }}", "8x8 cores of n150, and keeps the last row"),
        ("n300", f"A = {{ shape = [32, 32], {TILES}, at = [0, 7] }}", "ttnn offers 8x7 cores of n300"),
        ("n150", 'A = { shape = [2, 4], grid = [2, 4], group = "tall" }', "4 wide and 2 high or col_major"),
        ("n150", 'A = { shape = [2, 4], dtype = "f16" }', "A is f16, and ttnn's types are"),
        ("n150", "A = { shape = [], shard_shape = [2, 8] }", "is a scalar, so ttnn needs its shards to be one row"),
        ("n150", "A = { shape = [2, 4, 6], collapse = [[1, 3]] }", "ttnn folds all dimensions but the last"),
        ("n150", 'A = { shape = [9, 4], layout = "interleaved", group = "tall" }', "interleaved over 8 cores"),
        ("n150", f'A = {{ shape = [32, 64], attribute = "{IN_BANKS.format(11, 12)}" }}', "DRAM banks (11,0) to (12,0)"),
        ("n150", 'A = { shape = [100000, 3], dtype = "bf16", grid = [1, 1] }', "aligns each row of 6 bytes to 16"),
        ("n150", f"A = {{ {HALF} }}\nB = {{ {HALF}, at = [1, 0] }}", "addresses aside on every core"),
        ("n150", f"A = {{ shape = [98304, 65536], {TILES} }}", "ttnn would take 1,073,741,824 bytes of each DRAM bank"),
    ],
)
def test_a_rule_is_a_warning_or_under_ttnn_an_error_or_under_komorebi_nothing(tmp_path, target, text, message):
    text = f"groups.tall = {{ at = [0, 0], size = [2, 4] }}\n[tensors]\n{text}"
    for runtime, severities in (("", ["warning"]), ('runtime = "ttnn"\n', ["error"]), ('runtime = "komorebi"\n', [])):
        found = compiled(tmp_path, runtime + text, target).diagnostics
        assert [each.severity for each in found] == severities
        assert all(each.code == "vendor-refuses" and message in each.message for each in found)


def test_under_ttnn_whatever_names_no_place_keeps_off_the_dispatch_cores(tmp_path):
    text = f"""runtime = "ttnn"
    groups.top = {{ rows = [0] }}
    tensors.A = {{ shape = [32, 768], {TILES}, layout = "width_sharded", grid = [1, 24] }}
    tensors.B = {{ shape = [352, 320], {TILES}, buffer = "l1", layout = "interleaved" }}
    steps.all = {{ command = "count", expect = 110 }}"""
    image = compiled(tmp_path, text)
    assert image.tensors[0].group.blocks == ((0, 0, 11, 2), (0, 2, 2, 1))
    assert (len(image.groups[0].group), len(image.tensors[1].group), image.diagnostics) == (11, 110, ())
    assert ran(tmp_path, text).checked == ("all",)


def test_shard_shape_and_orientation_place_each_element(tmp_path):
    (tmp_path / "h.py").write_text("def first(core):\n    return int(core.tensors['A'].flat[0])\n")
    text = """groups = { box = { at = [1, 1], size = [2, 3] }, one = { cores = [14] }, two = { cores = [25] } }
    tensors.A = { shape = [6, 10], shard_shape = [3, 4], orientation = "col_major", group = "box", data = "arange(60)" }
    steps.east = { command = "h.py:first", group = "one", expect = 30 }
    steps.south = { command = "h.py:first", group = "two", expect = 4 }"""
    assert ran(tmp_path, text).checked == ("east", "south")
    tensor = compiled(tmp_path, text).tensors[0]
    code = "".join(memory_config(tensor.sharding.layout, tensor.places).split())
    assert "CoreCoord(1,1),ttnn.CoreCoord(2,3)),]),[3,4],ttnn.ShardOrientation.COL_MAJOR" in code


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("shard_shape = [32, 40]", "a shard is whole tiles, so 32x40 would have to be 32x64"),
        ("shard_shape = [32, 32], grid = [2, 2]", "shards of 32x32 need a grid of 2x4, and this one is 2x2"),
        ('shard_shape = [32, 64], layout = "height_sharded"', "is as wide as the tensor, which is 128, not 64"),
        ('shard_shape = [32, 64], buffer = "dram"', "only a tensor that is height, width or block sharded"),
        ('orientation = "col_major"', "only a sharded tensor has an orientation"),
        ("grid = [1, 1], at = [19, 20]", "as translated coordinates, (19,20) is the core at (1,2)"),
    ],
)
def test_a_place_that_cannot_be_is_an_error(tmp_path, keys, message):
    image = compiled(tmp_path, f"tensors.A = {{ shape = [64, 128], {TILES}, {keys} }}", "n150")
    assert not image.ok and message in messages(image)[0]


def test_the_banks_that_an_attribute_names_are_used(tmp_path):
    text = f"""tensors.A = {{ shape = [32, 64], attribute = "{IN_BANKS.format(7, 8)}", data = "arange(2048) % 99" }}
    tensors.B = {{ shape = [32, 64], {TILES}, grid = [1, 1] }}
    steps.got = {{ reshard = "A", to = "B", expect = "arange(2048) % 99" }}"""
    result = ran(tmp_path, text, "n150")
    served = result.simulator.checkpoint().memory.served[2 * 72 :: 2]
    assert (result.diagnostics, [bank for bank, cycles in enumerate(served) if cycles]) == ((), [7, 8])


CHAIN = f"""runtime = "ttnn"
[tensors]
A = {{ {THIRD}, data = 3 }}
B = {{ {THIRD} }}
C = {{ {THIRD} }}
[steps]
one = {{ reshard = "A", to = "B" }}
two = {{ reshard = "B", to = "C", expect = 3 }}
"""


def test_a_to_b_to_c_needs_room_for_two(tmp_path):
    result = ran(tmp_path, CHAIN, "n150")
    assert (result.diagnostics, result.checked) == ((), ("two",))
    entries = memory_map(compiled(tmp_path, CHAIN, "n150"), Point(0, 0))
    assert [(each.label, [(row.label, row.value[-7:]) for row in each.children]) for each in entries] == [
        ("at the start", [("A", "0xee000")]),
        ("one", [("A", "0xee000"), ("B", "0x6e000")]),
        ("two", [("B", "0x6e000"), ("C", "0xee000")]),
    ]


@pytest.mark.parametrize(
    ("old", "new", "when"),
    [
        ("expect = 3 }", 'expect = 3 }\nagain = { fetch = "A" }', "step two"),
        ('to = "B"', 'to = "B", wait = false', "the steps one to two"),
    ],
)
def test_a_tensor_that_is_read_later_or_is_still_in_flight_is_not_freed(tmp_path, old, new, when):
    image = compiled(tmp_path, CHAIN.replace(old, new), "n150")
    assert any(each.startswith(f"a core would hold 1,572,864 bytes in {when}") for each in messages(image))


def test_free_memory_that_is_in_pieces_does_not_hold_a_tensor(tmp_path):
    text = f"""[tensors]
    A = {{ {THIRD}, data = 1 }}
    pin = {{ shape = [32, 4096], {TILES}, grid = [1, 1], data = 1 }}
    B = {{ {HALF} }}
    [steps]
    first = {{ command = "nop", reads = "A" }}
    then = {{ command = "nop", reads = "pin", writes = "B" }}"""
    (message,) = messages(compiled(tmp_path, text, "n150"))
    assert "B needs 720,896 bytes of L1 in step then, and ttnn has room for 606,880" in message
    assert message.endswith("the 1,131,168 that are free are in pieces")


@pytest.mark.parametrize(
    ("column", "size", "message"),
    [(1, 672416, None), (1, 672417, "and ttnn leaves 672,416 below"), (0, 672417, "would hold 1,393,313 bytes")],
)
def test_circular_buffers_take_l1(tmp_path, column, size, message):
    text = f"""groups.g = {{ cores = [{column}] }}
    tensors.A = {{ {HALF} }}
    steps.work = {{ command = "nop", group = "g", circular_buffers = {size} }}"""
    assert [message in each for each in messages(compiled(tmp_path, text, "n150"))] == [True] * bool(message)


@pytest.mark.parametrize(("size", "is_refused"), [(0, False), (4096, True)])
def test_circular_buffers_cannot_take_the_place_of_a_tensor_with_their_name(tmp_path, size, is_refused):
    text = f"""tensors."circular buffers" = {{ {HALF} }}
    steps.work = {{ command = "nop", circular_buffers = {size} }}"""
    assert ["rename the tensor" in each for each in messages(compiled(tmp_path, text, "n150"))] == [True] * is_refused


def test_a_group_with_no_at_takes_the_first_free_cores(tmp_path):
    text = "[groups]\na = { size = [3, 2] }\nb = { at = [1, 0], size = [2, 1] }\nc = { size = [8, 1] }\n"
    assert [each.group.leader for each in compiled(tmp_path, text, "n150").groups] == [(3, 0), (1, 0), (0, 2)]
    assert "no 8x7 cores are free" in messages(compiled(tmp_path, text + "d = { size = [8, 7] }", "n150"))[0]
    assert "only a card places a group" in messages(compiled(tmp_path, text, "wse3"))[-1]


@pytest.mark.parametrize(
    ("step", "subject"),
    [
        ('command = "nop", group = "low"', "step s runs"),
        ('stream = "W", group = "low", blocks = 1', "step s runs"),
        ('collective = "barrier", group = "low"', "step s runs"),
        ('command = "nop", queued_cores = 2', "step s may run"),
    ],
)
def test_under_ttnn_a_step_keeps_off_the_dispatch_cores(tmp_path, step, subject):
    text = f"""groups.low = {{ at = [0, 7], size = [1, 2] }}
    tensors.W = {{ shape = [32, 64], {TILES} }}
    steps.s = {{ {step} }}"""
    assert compiled(tmp_path, text, "n150").diagnostics == ()
    (found,) = compiled(tmp_path, f'runtime = "ttnn"\n{text}', "n150").diagnostics
    assert found.is_error and found.message.startswith(f"{subject} on dispatch cores") and found.pes[0] == (0, 8)


def test_an_at_that_is_off_the_card_does_not_wrap_into_another_row(tmp_path):
    text = 'runtime = "ttnn"\ntensors.A = { shape = [4, 4], layout = "height_sharded", grid = [4, 1], at = [-1, 1] }'
    assert messages(compiled(tmp_path, text, "n150")) == ["A: 1x1 at (-1,1) is not inside the 8x9 of n150"]


def test_a_collapse_that_differs_only_in_the_padding_is_not_ttnns(tmp_path):
    text = f"""groups.g = {{ cores = [0] }}
    tensors.A = {{ shape = [1, 1, 64], {TILES}, collapse = [[0, 2], [1, 3]] }}
    steps.s = {{ stream = "A", group = "g", blocks = 1 }}"""
    stream, tensor = messages(compiled(tmp_path, text))
    assert "a stream takes a tiled matrix with the usual collapse" in stream and "ttnn folds all" in tensor
