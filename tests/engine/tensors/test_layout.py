import json
from pathlib import Path

import numpy as np
import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Point
from meshwright.engine.tensors import AffineMap, MeshSharding, TensorLayout, Tile, parse_map

CASES = Path(__file__).parents[4] / "shared" / "data" / "tensor-cases.jsonl"
SHAPE = (3, 40, 200)
BLOCKS = TensorLayout.get(SHAPE, Tile("bf16"), "l1", (2, 3), "block_sharded")


@pytest.mark.skipif(not CASES.exists(), reason="the cases from tt-mlir are not part of the project")
def test_agrees_with_upstream_under_exactly_the_versions_that_a_case_names():
    cases = [json.loads(line) for line in CASES.read_text().splitlines()]
    assert len(cases) == 320
    for case in cases:
        element = Tile(case["element_type"]) if case["tiled"] else case["element_type"]
        arguments = case["shape"], element, case["buffer_type"], case["grid"], case["memory_layout"], None
        for rules in ("reference", "newest"):
            if rules not in case["versions"]:
                with pytest.raises(DiagnosticError):
                    TensorLayout.get(*arguments, case["collapse_intervals"], rules=rules)
                continue
            layout = TensorLayout.get(*arguments, case["collapse_intervals"], rules=rules)
            assert list(layout.shard_shape) == case["expected_shard_shape"], case
            assert str(layout.linear) == case.get("expected_linear", str(layout.linear)), case
            if rules == "newest" and "expected_core_ranges_8x8" in case:
                assert [[*first, *last] for first, last in layout.core_ranges] == case["expected_core_ranges_8x8"]


def test_rows_are_padded_before_they_collapse():
    assert str(BLOCKS.linear) == "(d0, d1, d2) -> (d0 * 64 + d1, d2)"
    assert (BLOCKS.shard_shape, BLOCKS.scalar_shard_shape) == ((3, 3), (96, 96))
    assert (BLOCKS.element_size_bytes, BLOCKS.shard_size_in_bytes) == (2048, 9 * 2048)
    assert BLOCKS.tiled_shape(SHAPE) == (6, 7)
    assert BLOCKS.identity_tile_linear_map == AffineMap.identity(2)
    assert (BLOCKS.layout, BLOCKS.element_type, BLOCKS.scalar_element_type) == ("tile", Tile("bf16"), "bf16")
    assert (BLOCKS.name, BLOCKS.mem_layout_opt) == (f"{BLOCKS.dialect_name}.{BLOCKS.mnemonic}", "block_sharded")


@pytest.mark.parametrize(
    ("buffer", "memory", "true"),
    [
        ("system_memory", None, {"is_system_buffer_type"}),
        ("trace", "interleaved", set()),
        ("dram", "interleaved", {"has_dram_buffer_type", "has_interleaved_dram_tensor_memory_layout"}),
        ("dram", "width_sharded", {"has_dram_buffer_type", "has_sharded_tensor_memory_layout"}),
        ("l1_small", "interleaved", {"has_l1_buffer_type", "has_interleaved_l1_tensor_memory_layout"}),
        (
            "l1",
            "height_sharded",
            {"has_l1_buffer_type", "has_sharded_tensor_memory_layout", "has_sharded_l1_tensor_memory_layout"},
        ),
    ],
)
def test_questions(buffer, memory, true):
    layout = TensorLayout.get((4, 4), "f32", buffer, (1, 1), memory)
    on_device = {"is_device_buffer_type"} if buffer not in ("system_memory", "trace") else set()
    assert {
        name for name in dir(layout) if name.startswith(("is_", "has_")) and getattr(layout, name)
    } == true | on_device


@pytest.mark.parametrize(
    ("name", "reference", "newest"), [("bfp_bf8", 1024, 1088), ("bfp_f4", 512, 576), ("bfp_bf2", 256, 320)]
)
def test_only_the_newest_rules_count_shared_exponents(name, reference, newest):
    sizes = [
        TensorLayout.get((1,), Tile(name), "system_memory", rules=rules).element_size_bytes
        for rules in ("reference", "newest")
    ]
    assert sizes == [reference, newest]


def test_changes_that_compute_the_shard_again():
    assert BLOCKS.with_grid(SHAPE, (6, 7)).shard_shape == (1, 1)
    assert BLOCKS.with_grid(np.zeros(SHAPE), (1, 2)).core_ranges == ((Point(0, 0), Point(1, 0)),)
    assert BLOCKS.with_element_type("u8", SHAPE).shard_shape == (60, 67)
    assert BLOCKS.with_tensor_shape((64, 96)).shard_shape == (1, 1)
    assert str(BLOCKS.with_grid(SHAPE, (3, 1), [(1, 3)]).linear) == "(d0, d1, d2) -> (d0, d1 * 224 + d2)"


def test_changes_that_keep_the_shard_unless_given_the_shape():
    dram, host = BLOCKS.with_buffer_type("dram"), BLOCKS.with_buffer_type("system_memory")
    assert (dram.grid.shape, dram.mem_layout, dram.shard_shape, dram.verify()) == ((1, 1), "interleaved", (3, 3), [])
    assert (host.mem_layout, host.verify_invariants()) == (None, [])
    assert host.with_buffer_type("l1").mem_layout == "interleaved"
    assert BLOCKS.with_buffer_type("dram", SHAPE).shard_shape == (6, 7)
    assert BLOCKS.with_memory_layout("interleaved").shard_shape == (3, 3)
    assert BLOCKS.with_memory_layout("interleaved", SHAPE).shard_shape == (1, 7)
    assert BLOCKS.with_shard_shape((33, 64)).shard_shape == (2, 2)


def test_the_two_shard_formulas_give_scalars():
    linear = AffineMap.identity(2)
    assert TensorLayout.calculate_logical_shard_shape_for_sharding((9, 10), linear, (8, 3)) == (2, 4)
    assert TensorLayout.calculate_logical_shard_shape_for_l1_interleaved((96, 96), Tile("f32"), linear, (2, 2)) == (
        32,
        96,
    )


def test_a_memory_map_takes_the_shard_shape():
    memory_map = parse_map("(d0, d1)[s0, s1] -> (d0 floordiv s0, (d0 mod s0) * s1 + d1)")
    assert BLOCKS.replace_memory_map_symbols_with_shard_shape(memory_map)(7, 1) == (2, 4)


def test_cores_merge_into_ranges():
    cores = [Point(x, y) for y in (1, 2) for x in (4, 5)] + [Point(4, 3), Point(0, 0)]
    assert BLOCKS.with_cores(cores).core_ranges == (((4, 1), (5, 2)), ((4, 3), (4, 3)), ((0, 0), (0, 0)))


def test_a_mesh_is_only_carried():
    layout = TensorLayout.get(SHAPE, Tile("bf16"), "l1", (2, 3), "block_sharded", MeshSharding("pod"))
    assert layout.is_mesh_device_tensor
    assert layout.memref == BLOCKS.memref


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((4, 4), "f32", "system_memory", (1, 1), "interleaved"), "system_memory has no memory layout"),
        (((4, 4), "f32", "l1"), "a tensor in l1 needs a memory layout"),
        (((4, 4), "f32", "dram", (2, 2), "block_sharded"), "but not block_sharded"),
        (((4, 4), "f32", "dram", (2, 2), "interleaved"), "the grid must be 1x1"),
        (((4, 4), "bfp_bf8", "system_memory"), "exists only in tiles"),
        (((4, 0), "f32", "system_memory"), "sizes of at least 1, not 4x0"),
        (((4, 4), "flaot32", "system_memory"), "'flaot32' is not one of f64"),
        (((4, 4), "f32", "l1", (1, 1), "nd_sharded"), "not supported"),
        (((2, 3, 4), "f32", "system_memory", (1, 1), None, None, [(1, 2)]), "leaves out d2"),
        (((2, 3, 4), "f32", "system_memory", (1, 1), None, None, [(0, 9)]), "0:9 is not a range"),
    ],
)
def test_an_invalid_layout_names_its_rule(arguments, message):
    with pytest.raises(DiagnosticError, match=message):
        TensorLayout.get(*arguments)


def test_get_checked_verifies_stored_parts():
    parts = BLOCKS.linear, BLOCKS.grid, BLOCKS.memref, BLOCKS.mem_layout
    assert TensorLayout.get_checked(*parts, core_ranges=BLOCKS.core_ranges) == BLOCKS
    with pytest.raises(DiagnosticError, match="needs core_ranges"):
        TensorLayout.get_checked(*parts)


def test_with_grid_keeps_the_width_of_the_device():
    shape = (32, 3520)
    made = TensorLayout.get(shape, Tile("bf16"), "l1", (1, 22), "width_sharded", device_width=11)
    narrow = made.with_grid(shape, (1, 2))
    for layout in (made, narrow, TensorLayout.parse(made.print())):
        assert layout.with_grid(shape, (1, 110)).core_ranges == (((0, 0), (10, 9)),)


def test_a_scalar_is_one_page():
    layout = TensorLayout.get((), Tile("f32"), "dram", (1, 1), "interleaved")
    assert (str(layout.linear), layout.shard_shape) == ("() -> (0, 0)", (1, 1))
