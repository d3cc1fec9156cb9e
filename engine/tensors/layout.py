"""`TTNNLayoutAttr`, under Python names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, error
from meshwright.engine.geometry import Point
from meshwright.engine.tensors.affine import DEFAULT_INTERVALS, AffineMap, Intervals, collapsed_map
from meshwright.engine.tensors.parts import CoreRange, Grid, MemRef, MeshSharding, core_ranges, shape_text
from meshwright.engine.tensors.rules import broken_rules
from meshwright.engine.tensors.types import (
    BufferType,
    DataType,
    Element,
    MemoryLayout,
    PageLayout,
    Rules,
    Tile,
    invalid,
)

MAX_RANK = 16
DEFAULT_DEVICE_WIDTH = 8


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class TensorLayout:
    """Where a tensor's elements lie. As upstream, it does not hold the tensor's shape.

    The constructor takes the stored parts as they are; `get` computes them, and `get_checked` verifies them.
    """

    mnemonic: ClassVar[str] = "ttnn_layout"
    dialect_name: ClassVar[str] = "ttnn"
    name: ClassVar[str] = "ttnn.ttnn_layout"

    linear: AffineMap
    grid: Grid
    memref: MemRef
    mem_layout: MemoryLayout | None = None
    tensor_mesh_sharding: MeshSharding | None = None
    core_ranges: tuple[CoreRange, ...] = ()
    ignore_physical_layout: bool = False
    rules: Rules = Rules.NEWEST
    _device_width: int | None = field(default=None, compare=False, repr=False)

    @classmethod
    def get(
        cls,
        tensor_shape: Sequence[int],
        element_type: Element | str,
        buffer_type: str,
        grid: Grid | Sequence[int] = (1, 1),
        memory_layout: str | None = None,
        tensor_mesh_sharding: MeshSharding | None = None,
        collapse_intervals: Intervals = DEFAULT_INTERVALS,
        *,
        rules: str = Rules.NEWEST,
        device_width: int = DEFAULT_DEVICE_WIDTH,
    ) -> TensorLayout:
        """The verified layout of a tensor. Its shards take the first cores of a device `device_width` cores wide."""
        memref = MemRef((), _element(element_type), BufferType.named(buffer_type))
        memory = None if memory_layout is None else MemoryLayout.named(memory_layout)
        draft = cls(AffineMap(0, ()), _grid(grid), memref, memory, tensor_mesh_sharding, rules=Rules.named(rules))
        draft = replace(draft, _device_width=device_width)
        return draft._computed(tensor_shape, collapse_intervals)._placed().verified()

    @classmethod
    def get_checked(cls, *parts: Any, **named: Any) -> TensorLayout:
        """The constructor, raising `DiagnosticError` for a layout that breaks a rule."""
        return cls(*parts, **named).verified()

    @staticmethod
    def parse(text: str, rules: str | None = None) -> TensorLayout:
        """`parse_layout` also gives the warnings."""
        from meshwright.engine.tensors.parser import parse_layout

        return parse_layout(text, rules).layout

    def print(self) -> str:
        parts = [str(self.linear), str(self.grid)]
        parts += [f"mesh = {self.tensor_mesh_sharding.text(self.rules)}"] if self.tensor_mesh_sharding else []
        parts += [self.memref.text(self.rules), *([f"<{self.mem_layout}>"] if self.mem_layout else [])]
        if self.core_ranges:
            parts.append(f"core_ranges = #ttnn.core_range_set<[{', '.join(map(str, self.core_ranges))}]>")
        parts += ["ignorePhysicalLayout = true"] if self.ignore_physical_layout else []
        return f"#{self.name}<{', '.join(parts)}>"

    __str__ = print

    def verify(self) -> list[Diagnostic]:
        """An error for each rule that is broken."""
        return [error("invalid-layout", message) for message in broken_rules(self)]

    verify_invariants = verify

    def verified(self) -> TensorLayout:
        if problems := self.verify():
            raise DiagnosticError(*problems)
        return self

    @property
    def buffer_type(self) -> BufferType:
        return self.memref.buffer_type

    @property
    def mem_layout_opt(self) -> MemoryLayout | None:
        return self.mem_layout

    @property
    def element_type(self) -> Element:
        return self.memref.element

    @property
    def data_type(self) -> DataType:
        return self.memref.element.data_type if isinstance(self.memref.element, Tile) else self.memref.element

    scalar_element_type = data_type

    @property
    def is_tiled(self) -> bool:
        return isinstance(self.element_type, Tile)

    @property
    def layout(self) -> PageLayout:
        return PageLayout.TILE if self.is_tiled else PageLayout.ROW_MAJOR

    @property
    def is_system_buffer_type(self) -> bool:
        return self.buffer_type is BufferType.SYSTEM_MEMORY

    @property
    def is_device_buffer_type(self) -> bool:
        return self.buffer_type in (BufferType.L1, BufferType.DRAM, BufferType.L1_SMALL)

    @property
    def is_mesh_device_tensor(self) -> bool:
        return self.tensor_mesh_sharding is not None

    @property
    def has_dram_buffer_type(self) -> bool:
        return self.buffer_type is BufferType.DRAM

    @property
    def has_l1_buffer_type(self) -> bool:
        return self.buffer_type is BufferType.L1 or (self.buffer_type, self.rules) == ("l1_small", "newest")

    @property
    def has_sharded_tensor_memory_layout(self) -> bool:
        return self.is_device_buffer_type and self.mem_layout is not None and self.mem_layout.is_sharded

    @property
    def has_sharded_l1_tensor_memory_layout(self) -> bool:
        return self.has_l1_buffer_type and self.has_sharded_tensor_memory_layout

    @property
    def has_interleaved_l1_tensor_memory_layout(self) -> bool:
        return self.has_l1_buffer_type and self.mem_layout is MemoryLayout.INTERLEAVED

    @property
    def has_interleaved_dram_tensor_memory_layout(self) -> bool:
        return self.has_dram_buffer_type and self.mem_layout is MemoryLayout.INTERLEAVED

    @property
    def element_size_bytes(self) -> int:
        """Of one scalar, or of one whole tile."""
        element = self.element_type
        return element.size_in_bytes(self.rules) if isinstance(element, Tile) else element.bits // 8

    @property
    def shard_shape(self) -> tuple[int, ...]:
        """In tiles if tiled."""
        return self.memref.shape

    @property
    def scalar_shard_shape(self) -> tuple[int, ...]:
        return _in_scalars(self.shard_shape, self.element_type)

    @property
    def shard_size_in_bytes(self) -> int:
        return math.prod(self.shard_shape) * self.element_size_bytes

    @property
    def identity_tile_linear_map(self) -> AffineMap:
        self._need_tiles("identity_tile_linear_map")
        return AffineMap.identity(len(self.linear.results))

    @property
    def collapse_intervals(self) -> Intervals:
        """Intervals that give this layout's map, as far as the map tells."""
        folded = [dims for dims in map(self.linear.dims_of, range(len(self.linear.results))) if len(dims) > 1]
        return tuple((dims[0], dims[-1] + 1) for dims in folded)

    def tiled_shape(self, tensor_shape: Sequence[int]) -> tuple[int, ...]:
        """The whole collapsed tensor, in tiles."""
        self._need_tiles("tiled_shape")
        return _in_elements(self.linear.extent(padded(tensor_shape, self.element_type)), self.element_type)

    def replace_memory_map_symbols_with_shard_shape(self, memory_map: AffineMap) -> AffineMap:
        return memory_map.with_symbols(self.shard_shape)

    def with_grid(
        self,
        tensor: Sequence[int] | Shaped,
        grid: Grid | Sequence[int],
        collapse_intervals: Intervals = DEFAULT_INTERVALS,
    ) -> TensorLayout:
        shape = tensor if isinstance(tensor, Sequence) else tensor.shape
        return replace(self, grid=_grid(grid))._computed(shape, collapse_intervals)._placed()

    def with_element_type(
        self,
        element_type: Element | str,
        tensor_shape: Sequence[int],
        collapse_intervals: Intervals = DEFAULT_INTERVALS,
    ) -> TensorLayout:
        memref = replace(self.memref, element=_element(element_type))
        return replace(self, memref=memref)._computed(tensor_shape, collapse_intervals)

    def with_tensor_shape(
        self, tensor_shape: Sequence[int], collapse_intervals: Intervals = DEFAULT_INTERVALS
    ) -> TensorLayout:
        return self._computed(tensor_shape, collapse_intervals)

    def with_buffer_type(self, buffer_type: str, tensor_shape: Sequence[int] | None = None) -> TensorLayout:
        """Without the tensor's shape the shard keeps its own, as in the reference, although the grid may change."""
        buffer = BufferType.named(buffer_type)
        grid, memory = self.grid, self.mem_layout or MemoryLayout.INTERLEAVED
        changed = replace(self, memref=replace(self.memref, buffer_type=buffer), mem_layout=memory)
        if buffer is not self.buffer_type and buffer in (BufferType.SYSTEM_MEMORY, BufferType.DRAM):
            changed = replace(changed, grid=Grid((1,) * len(grid.shape)), mem_layout=MemoryLayout.INTERLEAVED)
        if buffer is BufferType.SYSTEM_MEMORY:
            changed = replace(changed, mem_layout=None)
        return changed._relabelled(self, tensor_shape)

    def with_memory_layout(self, memory_layout: str, tensor_shape: Sequence[int] | None = None) -> TensorLayout:
        """Without the tensor's shape only the label changes, as in the reference."""
        return replace(self, mem_layout=MemoryLayout.named(memory_layout))._relabelled(self, tensor_shape)

    def with_shard_shape(self, scalar_shape: Sequence[int]) -> TensorLayout:
        shape = _in_elements(_positive("a shard's shape", scalar_shape), self.element_type)
        return replace(self, memref=replace(self.memref, shape=shape))

    def with_cores(self, cores: Sequence[Point]) -> TensorLayout:
        """The core of each shard, in row-major order of the grid. Only the newest rules record it."""
        recorded = self.rules is Rules.NEWEST and self.has_sharded_tensor_memory_layout
        return replace(self, core_ranges=core_ranges(cores) if recorded else ())

    @staticmethod
    def calculate_logical_shard_shape_for_sharding(
        tensor_shape: Sequence[int], linear: AffineMap, grid: Grid | Sequence[int]
    ) -> tuple[int, ...]:
        """In scalars."""
        return tuple(
            -(-size // cuts) for size, cuts in zip(linear.extent(tensor_shape), _grid(grid).shape, strict=True)
        )

    @staticmethod
    def calculate_logical_shard_shape_for_l1_interleaved(
        tensor_shape: Sequence[int], element_type: Element, linear: AffineMap, grid: Grid | Sequence[int]
    ) -> tuple[int, ...]:
        """In scalars: one row of as many tiles, or scalars, as the fullest core holds."""
        elements = _in_elements(linear.extent(tensor_shape), element_type)
        fullest = -(-math.prod(elements) // _grid(grid).size)
        return _in_scalars((1,) * (len(elements) - 1) + (fullest,), element_type)

    def _computed(self, tensor_shape: Sequence[int], intervals: Intervals) -> TensorLayout:
        element = self.element_type
        shape = padded(_positive("a tensor's shape", tensor_shape) if len(tensor_shape) else (), element)
        linear = collapsed_map(shape, len(self.grid.shape), intervals)
        if self.mem_layout is MemoryLayout.ND_SHARDED:
            raise invalid("nd_sharded can be read and printed, but computing its shards is not supported")
        if not self.has_interleaved_l1_tensor_memory_layout:
            shard = self.calculate_logical_shard_shape_for_sharding(shape, linear, self.grid)
        elif self.is_tiled or self.rules is Rules.NEWEST:
            shard = self.calculate_logical_shard_shape_for_l1_interleaved(shape, element, linear, self.grid)
        else:
            raise invalid("under the reference rules a tensor that is interleaved in l1 must be tiled")
        return replace(self, linear=linear).with_shard_shape(shard)

    def _placed(self) -> TensorLayout:
        """Block sharding takes a rectangle, the others fill rows, and DRAM counts its banks along one row."""
        if self.rules is Rules.REFERENCE or not self.has_sharded_tensor_memory_layout:
            return replace(self, core_ranges=())
        # Text does not say how wide its device is, but the cores that it names are on it.
        device_width = self._device_width or max(
            [DEFAULT_DEVICE_WIDTH, *(each.last.x + 1 for each in self.core_ranges)]
        )
        width = self.grid.size if self.has_dram_buffer_type else device_width
        width = self.grid.shape[-1] if self.mem_layout is MemoryLayout.BLOCK_SHARDED else width
        rows, rest = divmod(self.grid.size, width)
        full = (CoreRange(Point(0, 0), Point(width - 1, rows - 1)),) if rows else ()
        partial = (CoreRange(Point(0, rows), Point(rest - 1, rows)),) if rest else ()
        return replace(self, core_ranges=full + partial, _device_width=device_width)

    def _relabelled(self, before: TensorLayout, tensor_shape: Sequence[int] | None) -> TensorLayout:
        changed = self if tensor_shape is None else self._computed(tensor_shape, self.collapse_intervals)
        stays = before.core_ranges and self.has_sharded_tensor_memory_layout
        if self.has_l1_buffer_type != before.has_l1_buffer_type:
            return replace(changed, core_ranges=())._placed()
        return changed if stays else changed._placed()

    def _need_tiles(self, member: str) -> None:
        if not self.is_tiled:
            raise invalid(f"{member} needs a tiled layout, and this one is row-major")


def padded(shape: Sequence[int], element: Element) -> tuple[int, ...]:
    """With the last two dimensions rounded up to whole tiles."""
    return _in_scalars(_in_elements(shape, element), element)


def _sides(rank: int, element: Element) -> tuple[int, ...]:
    tile = (element.height, element.width) if isinstance(element, Tile) else ()
    return ((1,) * rank + tile)[len(tile) :]


def _in_elements(shape: Sequence[int], element: Element) -> tuple[int, ...]:
    return tuple(-(-size // side) for size, side in zip(shape, _sides(len(shape), element), strict=True))


def _in_scalars(shape: Sequence[int], element: Element) -> tuple[int, ...]:
    return tuple(size * side for size, side in zip(shape, _sides(len(shape), element), strict=True))


def _positive(what: str, shape: Sequence[int]) -> tuple[int, ...]:
    if not 0 < len(shape) <= MAX_RANK or min(shape) < 1:
        raise invalid(f"{what} is 1 to {MAX_RANK} sizes of at least 1, not {shape_text(shape) or 'empty'}")
    return tuple(map(int, shape))


def _grid(grid: Grid | Sequence[int]) -> Grid:
    return grid if isinstance(grid, Grid) else Grid(_positive("a grid", grid))


def _element(element: Element | str) -> Element:
    if isinstance(element, Tile):
        return element._replace(data_type=DataType.named(element.data_type))
    return DataType.named(element)
