"""A layout in ttnn's terms: its `MemoryConfig` as Python, and what `TensorSpec` would refuse in it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.tensors.affine import agree, collapsed_map
from meshwright.engine.tensors.layout import TensorLayout, padded
from meshwright.engine.tensors.parts import CoreRange, core_ranges, shape_text
from meshwright.engine.tensors.shards import Sharding
from meshwright.engine.tensors.types import BufferType, DataType, MemoryLayout, Orientation, Tile, invalid

TYPES = {
    DataType.F32: "float32",
    DataType.BF16: "bfloat16",
    DataType.SI32: "int32",
    DataType.U32: "uint32",
    DataType.U16: "uint16",
    DataType.U8: "uint8",
    DataType.BFP_BF8: "bfloat8_b",
    DataType.BFP_BF4: "bfloat4_b",
}
L1_ALIGNMENT = 16
_INTERLEAVED = {BufferType.DRAM: "ttnn.DRAM_MEMORY_CONFIG", BufferType.L1: "ttnn.L1_MEMORY_CONFIG"}


class ShardGrid(NamedTuple):
    """ttnn deals shards to each range in turn, by rows or by columns."""

    ranges: tuple[CoreRange, ...]
    orientation: Orientation


def shard_grid(layout: TensorLayout, cores: Sequence[Point]) -> ShardGrid | None:
    """What puts shard n on `cores[n]`. Nothing does for blocks that are not on one rectangle of the grid's shape."""
    by_columns = core_ranges([Point(y, x) for x, y in cores])
    options = [
        (core_ranges(cores), Orientation.ROW_MAJOR),
        (by_columns, Orientation.COL_MAJOR),
    ]
    if layout.mem_layout is MemoryLayout.BLOCK_SHARDED:
        options = [each for each in options if [_rows_and_columns(box) for box in each[0]] == [layout.grid.shape]]
    if not options:
        return None
    ranges, orientation = min(options, key=lambda each: len(each[0]))
    if orientation is Orientation.COL_MAJOR:
        ranges = tuple(CoreRange(Point(first.y, first.x), Point(last.y, last.x)) for first, last in ranges)
    return ShardGrid(ranges, orientation)


def _rows_and_columns(box: CoreRange) -> tuple[int, int]:
    return box.last.y - box.first.y + 1, box.last.x - box.first.x + 1


def first_cores(layout: TensorLayout, orientation: Orientation, device: Rect, at: Point) -> list[Point]:
    """Blocks take a rectangle, and other shards fill the device's rows, or its columns, from `at` on."""
    by_columns = orientation is Orientation.COL_MAJOR
    along, line = (at.y, at.x) if by_columns else at
    if layout.mem_layout is MemoryLayout.BLOCK_SHARDED:
        places = [divmod(index, layout.grid.shape[-1]) for index in range(layout.grid.size)]
        places = [(down, along + across) for down, across in places]
    else:
        length = max(device.height if by_columns else device.width, along + 1)
        places = [divmod(along + index, length) for index in range(layout.grid.size)]
    return [Point(line + turn, place) if by_columns else Point(place, line + turn) for turn, place in places]


def shards_needed(layout: TensorLayout, shape: Sequence[int], shard_shape: Sequence[int]) -> tuple[int, int]:
    """Down the tensor, and across it."""
    if not (layout.mem_layout and layout.mem_layout.is_sharded) or len(layout.grid.shape) != 2:
        raise invalid("only a tensor that is height, width or block sharded on a grid of two sides has a shard shape")
    if len(shard_shape) != 2 or min(shard_shape) < 1:
        raise invalid(f"a shard's shape is a height and a width of at least 1, not {shape_text(shard_shape)}")
    if (whole := padded(shard_shape, layout.element_type)) != tuple(shard_shape):
        raise invalid(f"a shard is whole tiles, so {shape_text(shard_shape)} would have to be {shape_text(whole)}")
    height, width = layout.linear.extent(padded(shape, layout.element_type))
    down, across = -(-height // shard_shape[0]), -(-width // shard_shape[1])
    if layout.mem_layout is MemoryLayout.HEIGHT_SHARDED and across > 1:
        raise invalid(f"a height_sharded shard is as wide as the tensor, which is {width:,}, not {shard_shape[1]:,}")
    if layout.mem_layout is MemoryLayout.WIDTH_SHARDED and down > 1:
        raise invalid(f"a width_sharded shard is as high as the tensor, which is {height:,}, not {shard_shape[0]:,}")
    return down, across


def with_shards(layout: TensorLayout, shape: Sequence[int], shard_shape: Sequence[int]) -> TensorLayout:
    """The layout with shards of a chosen shape, for which its grid must have room."""
    needed = shards_needed(layout, shape, shard_shape)
    if any(count > room for count, room in zip(needed, layout.grid.shape, strict=True)):
        given, grid = shape_text(shard_shape), shape_text(layout.grid.shape)
        raise invalid(f"shards of {given} need a grid of {shape_text(needed)}, and this one is {grid}")
    return layout.with_shard_shape(shard_shape)


def refusals(sharding: Sharding, cores: Sequence[Point]) -> Iterator[str]:
    """Why ttnn cannot describe the tensor on any device. Each follows the tensor's name."""
    layout = sharding.layout
    if layout.data_type not in TYPES:
        yield f"is {layout.data_type}, and ttnn's types are {', '.join(TYPES)}"
    if isinstance(tile := layout.element_type, Tile) and tile != Tile(tile.data_type):
        yield f"has tiles of {tile.height}x{tile.width}, and only those of 32x32 are supported for ttnn"
    if not has_memory_config(layout):
        yield f"is {layout.mem_layout or 'unsharded'} in {layout.buffer_type}, which has no MemoryConfig here"
        return
    if not folds_as_ttnn(sharding):
        yield f"has the map {layout.linear}, and ttnn folds all dimensions but the last into one"
    elif layout.has_sharded_tensor_memory_layout:
        if len(sharding.shape) < 2 and not layout.is_tiled and layout.shard_shape[0] != 1:
            rank = "has one dimension" if sharding.shape else "is a scalar"
            yield f"{rank}, so ttnn needs its shards to be one row, not {layout.shard_shape[0]:,}"
        yield from _bad_shards(layout, layout.linear.extent(padded(sharding.shape, layout.element_type)), cores)


def folds_as_ttnn(sharding: Sharding) -> bool:
    shape = padded(sharding.shape, sharding.layout.element_type)
    return agree(sharding.layout.linear, collapsed_map(shape, 2), shape)


def _bad_shards(layout: TensorLayout, extent: Sequence[int], cores: Sequence[Point]) -> Iterator[str]:
    (height, width), shard = padded(extent, layout.element_type), layout.scalar_shard_shape
    if layout.mem_layout is MemoryLayout.HEIGHT_SHARDED and layout.is_tiled and shard[1] != width:
        yield f"has shards {shard[1]:,} wide; ttnn needs those of a height_sharded tensor as wide as it is, {width:,}"
    if layout.mem_layout is MemoryLayout.WIDTH_SHARDED and shard[0] != height:
        yield f"has shards {shard[0]:,} high; ttnn needs those of a width_sharded tensor as high as it is, {height:,}"
    if shard_grid(layout, cores) is None:
        rows, columns = layout.grid.shape
        found = core_ranges(cores)
        place = "are {1} wide and {0} high".format(*_rows_and_columns(found[0]))
        yield (
            f"has {plural(rows, 'row')} of {plural(columns, 'block')}, so ttnn needs it on one rectangle of cores, "
            f"{columns} wide and {rows} high or col_major the other way; its cores "
            + (place if len(found) == 1 else "are not one rectangle, in the order of the shards")
        )


def has_memory_config(layout: TensorLayout) -> bool:
    if layout.has_sharded_tensor_memory_layout:
        return len(layout.grid.shape) == len(layout.shard_shape) == 2
    return layout.mem_layout is MemoryLayout.INTERLEAVED and layout.buffer_type in _INTERLEAVED


def memory_config(layout: TensorLayout, cores: Sequence[Point]) -> str | None:
    """A Python expression. `cores` has each shard's core, or for DRAM its bank as (bank, 0)."""
    if not has_memory_config(layout):
        return None
    if not layout.has_sharded_tensor_memory_layout:
        return _INTERLEAVED[layout.buffer_type]
    if len(cores) < layout.grid.size or (grid := shard_grid(layout, cores)) is None:
        return None
    ranges = [
        f"ttnn.CoreRange(ttnn.CoreCoord({first.x}, {first.y}), ttnn.CoreCoord({last.x}, {last.y})),"
        for first, last in grid.ranges
    ]
    lines = [
        "ttnn.MemoryConfig(",
        f"    ttnn.TensorMemoryLayout.{str(layout.mem_layout).upper()},",
        f"    ttnn.BufferType.{layout.buffer_type.upper()},",
        "    ttnn.ShardSpec(",
        "        ttnn.CoreRangeSet([",
        *(f"            {each}" for each in ranges),
        "        ]),",
        f"        {list(layout.scalar_shard_shape)},",
        f"        ttnn.ShardOrientation.{grid.orientation.upper()},",
        "    ),",
        ")",
    ]
    return "\n".join(lines)


def allocated_bytes(sharding: Sharding, alignment: int) -> int:
    """What ttnn sets aside in each core or bank. `alignment` is that of the card's DRAM."""
    page = _aligned(sharding.page_bytes, alignment if sharding.layout.has_dram_buffer_type else L1_ALIGNMENT)
    return _aligned(math.ceil(sharding.shard_bytes / sharding.page_bytes) * page, alignment)


def _aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
