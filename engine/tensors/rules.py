"""What makes a layout invalid, and what only makes it doubtful."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, plural, warning
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.types import BufferType, MemoryLayout, Rules

if TYPE_CHECKING:
    from meshwright.engine.tensors.layout import TensorLayout


def broken_rules(layout: TensorLayout) -> Iterator[str]:
    """What tt-mlir's verifier rejects."""
    buffer, memory = layout.buffer_type, layout.mem_layout
    if buffer is BufferType.SYSTEM_MEMORY and memory is not None:
        yield f"a tensor in system_memory has no memory layout, and this one is {memory}"
    if buffer is not BufferType.SYSTEM_MEMORY and memory is None:
        yield f"a tensor in {buffer} needs a memory layout"
    if layout.data_type.is_block_float and not layout.is_tiled:
        yield f"{layout.data_type} is a block float, which exists only in tiles"
    yield from _reference(layout) if layout.rules is Rules.REFERENCE else _newest(layout)


def _reference(layout: TensorLayout) -> Iterator[str]:
    if layout.has_dram_buffer_type and layout.mem_layout not in (None, MemoryLayout.INTERLEAVED):
        yield f"under the reference rules a tensor in dram is interleaved, not {layout.mem_layout}"
    if layout.mem_layout is MemoryLayout.ND_SHARDED or layout.core_ranges or layout.ignore_physical_layout:
        yield "nd_sharded, core_ranges and ignorePhysicalLayout exist only under the newest rules"


def _newest(layout: TensorLayout) -> Iterator[str]:
    sharded = layout.has_sharded_tensor_memory_layout
    if layout.mem_layout is MemoryLayout.SINGLE_BANK or layout.grid.mapping:
        yield "single_bank, and a map in the grid, exist only under the reference rules"
    if layout.has_dram_buffer_type and layout.mem_layout is MemoryLayout.BLOCK_SHARDED:
        yield "a tensor in dram may be interleaved, height_sharded or width_sharded, but not block_sharded"
    if layout.grid.size > 1 and not (layout.has_l1_buffer_type or sharded):
        yield f"the grid must be 1x1, not {shape_text(layout.grid.shape)}, unless the tensor is in l1 or sharded"
    if sharded and not (layout.core_ranges or layout.ignore_physical_layout):
        yield f"a {layout.mem_layout} layout needs core_ranges"
    if layout.core_ranges and not sharded:
        yield "only a sharded layout has core_ranges"


def warnings_of(layout: TensorLayout, shape: Sequence[int] | None = None) -> tuple[Diagnostic, ...]:
    """What the verifier lets through although the parts disagree, with each other or with the tensor's shape."""
    return tuple(warning("inconsistent-layout", message) for message in _doubts(layout, shape))


def _doubts(layout: TensorLayout, shape: Sequence[int] | None) -> Iterator[str]:
    grid, memory = layout.grid.shape, layout.mem_layout
    ranks = len(layout.linear.results), len(grid), len(layout.shard_shape)
    if len(set(ranks)) > 1:
        yield "the map gives {} results, the grid has rank {} and the memref has rank {}".format(*ranks)
    size = layout.grid.size
    for label, along, wanted in ((MemoryLayout.HEIGHT_SHARDED, 0, "{}x1"), (MemoryLayout.WIDTH_SHARDED, -1, "1x{}")):
        if memory is label and grid[along] != size:
            yield f"{memory} cuts one way: its grid would be {wanted.format(size)}, not {shape_text(grid)}"
    cores = sum(each.size for each in layout.core_ranges)
    if cores and cores != size:
        yield f"core_ranges hold {plural(cores, 'core')}, and the grid has {size:,}"
    if shape is not None and len(shape) != layout.linear.dims:
        yield f"the map takes {plural(layout.linear.dims, 'dimension')}, and the tensor has {len(shape)}"
    elif shape is not None and len(set(ranks)) == 1:
        yield from _against_shape(layout, shape)


def _against_shape(layout: TensorLayout, shape: Sequence[int]) -> Iterator[str]:
    try:
        computed = layout.with_tensor_shape(shape, layout.collapse_intervals)
    except DiagnosticError as problem:
        yield f"the layout cannot be computed for a {shape_text(shape)} tensor: {problem.diagnostics[0].message}"
        return
    corners = [[int(dim == axis and size > 1) for dim, size in enumerate(shape)] for axis in range(len(shape))]
    if any(computed.linear(*corner) != layout.linear(*corner) for corner in corners):
        yield f"a {shape_text(shape)} tensor has the map {computed.linear}, not {layout.linear}"
    if computed.shard_shape != layout.shard_shape:
        found, written = shape_text(computed.shard_shape), shape_text(layout.shard_shape)
        yield f"a {shape_text(shape)} tensor on this grid has shards of {found}, not {written}"
