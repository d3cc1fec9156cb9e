"""A tensor cut into what each core or DRAM bank holds."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meshwright.engine.diagnostics import DiagnosticError, error, plural
from meshwright.engine.tensors.affine import agree
from meshwright.engine.tensors.layout import TensorLayout, padded
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.types import MemoryLayout, Tile, invalid
from meshwright.engine.tensors.values import stored

MAX_COUNTED = 1 << 27


@dataclass(frozen=True)
class Sharding:
    """Shards count in row-major order of the grid. They hold scalars, and are padded with zeros to one shape.

    A page is a tile, or a row. Interleaving deals pages in turn, and a shard is then its pages one above the other.
    """

    layout: TensorLayout
    shape: tuple[int, ...]
    banks: int = 1
    """What a tensor that is interleaved in DRAM is dealt to; the layout does not say."""

    def __post_init__(self) -> None:
        computed = self.layout.with_tensor_shape(self.shape, self.layout.collapse_intervals)
        same_places = agree(computed.linear, self.layout.linear, self.shape)
        least, given = computed.shard_shape, self.layout.shard_shape
        has_room = len(least) == len(given) and all(map(operator.le, least, given))
        if not same_places or not (has_room if self.layout.has_sharded_tensor_memory_layout else least == given):
            raise invalid(f"the layout does not belong to a {shape_text(self.shape)} tensor, which has {computed}")

    @property
    def is_interleaved(self) -> bool:
        return self.layout.mem_layout is MemoryLayout.INTERLEAVED

    @property
    def count(self) -> int:
        return self.banks if self.layout.has_interleaved_dram_tensor_memory_layout else self.layout.grid.size

    @cached_property
    def page_shape(self) -> tuple[int, int]:
        element = self.layout.element_type
        if isinstance(element, Tile):
            return element.height, element.width
        return 1, (self._extent if self.is_interleaved else self.layout.shard_shape)[-1]

    @property
    def page_bytes(self) -> int:
        element = self.layout.element_type
        return element.size_in_bytes() if isinstance(element, Tile) else self.page_shape[1] * element.bits // 8

    @cached_property
    def shard_shape(self) -> tuple[int, ...]:
        if self.is_interleaved:
            return -(-self._pages // self.count) * self.page_shape[0], self.page_shape[1]
        return self.layout.scalar_shard_shape

    @property
    def padded_size(self) -> int:
        """The elements of all shards together."""
        return self.count * math.prod(self.shard_shape)

    @property
    def shard_bytes(self) -> int:
        """What a shard really takes: whole pages, with the exponents of block floats under either rules."""
        return -(-math.prod(self.shard_shape) // math.prod(self.page_shape)) * self.page_bytes

    @cached_property
    def filled_grid(self) -> tuple[int, ...]:
        """The corner of the grid whose shards hold anything; for interleaving, how many shards do."""
        if self.is_interleaved:
            return (min(self._pages, self.count),)
        return tuple(-(-size // side) for size, side in zip(self._extent, self.shard_shape, strict=True))

    def is_empty(self, index: int) -> bool:
        place = [index] if self.is_interleaved else _unflat(index, self.layout.grid.shape)
        return any(at >= filled for at, filled in zip(place, self.filled_grid, strict=True))

    def shard(self, data: ArrayLike) -> NDArray[Any]:
        """An array of shape `(count, *shard_shape)`."""
        values = stored(data, self.layout.data_type)
        if values.shape != self.shape:
            message = f"the data is {shape_text(values.shape) or 'a scalar'}, and the tensor {shape_text(self.shape)}"
            raise DiagnosticError(error("bad-data", message))
        if self._is_plain:
            whole = np.zeros(padded(self.shape, self.layout.element_type), values.dtype)
            whole[tuple(map(slice, self.shape))] = values
            return self._cut(whole.reshape(self._extent))
        shards = np.zeros((self.count, *self.shard_shape), values.dtype)
        shards.reshape(-1)[self.positions()] = values
        return shards

    def unshard(self, shards: ArrayLike) -> NDArray[Any]:
        flat = np.asarray(shards).reshape(self.padded_size)
        if not self._is_plain:
            return np.asarray(flat[self.positions()])
        whole = self._joined(flat).reshape(padded(self.shape, self.layout.element_type))
        return np.array(whole[tuple(map(slice, self.shape))])

    def positions(self) -> NDArray[np.int64]:
        """For each element of the tensor, its index among the elements of all shards."""
        return self._positions([np.arange(size) for size in self.shape])

    def _positions(self, indices: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
        """Of the elements that have one of the given indices along each dimension."""
        collapsed = self.layout.linear(*np.ix_(*indices))
        if self.is_interleaved:
            height, width = self.page_shape
            *outer, row, column = (0, *collapsed)
            page = _flat([*outer, row // height, column // width], self._page_grid)
            place, sizes = [page % self.count, page // self.count, row % height, column % width], [height, width]
            flat = _flat(place, [self.count, self.shard_shape[0] // height, *sizes])
        else:
            cuts = [divmod(at, side) for at, side in zip(collapsed, self.shard_shape, strict=True)]
            place = [shard for shard, _ in cuts] + [within for _, within in cuts]
            flat = _flat(place, self.layout.grid.shape + self.shard_shape)
        return np.broadcast_to(flat, tuple(map(len, indices)))

    def page_of(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """The page within a shard of each element, given by its index in the shard."""
        (height, width), across = self.page_shape, self.shard_shape[-1]
        return offsets // across // height * (across // width) + offsets % across // width

    def elements(self, index: int) -> int:
        """How many of a shard's elements are the tensor's, and not padding."""
        if self.is_interleaved or not self.folds_each_dim_once:
            return int(self._counts[index])
        return math.prod(stop - start for start, stop in self._ranges(index))

    def describe(self, index: int, name: str = "") -> str:
        """`A[0:32, 64:128]`; or its first and last elements, where a shard is no box of the tensor."""
        if self.is_empty(index):
            return f"{name} empty".lstrip()
        if self.is_interleaved:
            pages = range(index, self._pages, self.count)
            listed = [*pages] if len(pages) < 4 else [pages[0], pages[1], "…", pages[-1]]
            kind = ("tile" if self.layout.is_tiled else "row") + "s" * (len(pages) > 1)
            return f"{name} {kind} {', '.join(map(str, listed))}".lstrip()
        if not (self.folds_each_dim_once and self.elements(index)):
            return f"{name} {plural(self.elements(index), 'element')}".lstrip()
        first, last = self._corners(index)
        box = [(low, high + 1) for low, high in zip(first, last, strict=True)]
        if self.elements(index) == math.prod(max(stop - start, 0) for start, stop in box):
            return f"{name}[{', '.join(f'{start}:{stop}' for start, stop in box)}]"
        return f"{name}{first}…{last}"

    @cached_property
    def _extent(self) -> tuple[int, ...]:
        return self.layout.linear.extent(padded(self.shape, self.layout.element_type))

    @property
    def _is_plain(self) -> bool:
        """Whether its map only reshapes it to a matrix, so that shards are cut without finding each element."""
        return len(self.shape) > 1 and self._folded == [list(range(len(self.shape) - 1)), [len(self.shape) - 1]]

    @property
    def _pieces(self) -> tuple[int, ...]:
        """Pages or shards down the matrix, the height of one, those across it, and the width of one."""
        grid = self._page_grid[-2:] if self.is_interleaved else self.layout.grid.shape
        height, width = self.page_shape if self.is_interleaved else self.shard_shape
        return grid[0], height, grid[1], width

    def _cut(self, matrix: NDArray[Any]) -> NDArray[Any]:
        down, height, across, width = self._pieces
        matrix = np.pad(matrix, [(0, down * height - matrix.shape[0]), (0, across * width - matrix.shape[1])])
        pieces = matrix.reshape(self._pieces).swapaxes(1, 2).reshape(-1, height, width)
        if self.is_interleaved:
            pages = np.pad(pieces, [(0, -len(pieces) % self.count), (0, 0), (0, 0)])
            return pages.reshape(-1, self.count, height * width).swapaxes(0, 1).reshape(self.count, *self.shard_shape)
        return pieces.reshape(self.count, *self.shard_shape)

    def _joined(self, flat: NDArray[Any]) -> NDArray[Any]:
        down, height, across, width = self._pieces
        if self.is_interleaved:
            flat = (
                flat.reshape(self.count, -1, height * width).swapaxes(0, 1).reshape(-1, height * width)[: self._pages]
            )
        matrix = flat.reshape(down, across, height, width).swapaxes(1, 2).reshape(down * height, across * width)
        return matrix[: self._extent[0], : self._extent[1]]

    @property
    def _page_grid(self) -> list[int]:
        *outer, rows, columns = (1, *self._extent)
        return [*outer, -(-rows // self.page_shape[0]), -(-columns // self.page_shape[1])]

    @property
    def _pages(self) -> int:
        return math.prod(self._page_grid)

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        if self.padded_size > MAX_COUNTED:
            raise invalid(f"such shards are counted element by element, and the limit is {MAX_COUNTED:,} elements")
        return np.bincount(self.positions().ravel() // math.prod(self.shard_shape), minlength=self.count)

    @cached_property
    def _folded(self) -> list[list[int]]:
        return [self.layout.linear.dims_of(axis) for axis in range(len(self._extent))]

    @property
    def folds_each_dim_once(self) -> bool:
        return sum(map(len, self._folded)) == len(self.shape)

    def _ranges(self, index: int) -> list[tuple[int, int]]:
        """Along each collapsed dimension, which of the tensor's own positions a shard holds, padding not counted."""
        place = _unflat(index, self.layout.grid.shape)
        return [
            (self._held_before(dims, at * side), self._held_before(dims, (at + 1) * side))
            for dims, at, side in zip(self._folded, place, self.shard_shape, strict=True)
        ]

    def _held_before(self, dims: Sequence[int], position: int) -> int:
        if not dims:
            return min(position, 1)
        room = padded(self.shape, self.layout.element_type)
        whole, rest = divmod(position, math.prod(room[dim] for dim in dims[1:]))
        size, each = self.shape[dims[0]], math.prod(self.shape[dim] for dim in dims[1:])
        return size * each if whole >= size else whole * each + self._held_before(dims[1:], rest)

    def _corners(self, index: int) -> tuple[list[int], list[int]]:
        first, last = [0] * len(self.shape), [0] * len(self.shape)
        for dims, (start, stop) in zip(self._folded, self._ranges(index), strict=True):
            for corner, position in ((first, start), (last, stop - 1)):
                for dim in reversed(dims):
                    position, corner[dim] = divmod(position, self.shape[dim])
        return first, last


class Cells(NamedTuple):
    """Rectangles of a tensor that lie within one page in each of two layouts."""

    firsts: tuple[NDArray[np.int64], NDArray[np.int64]]
    """In each layout, the position of each cell's first element."""
    heights: NDArray[np.int64]
    widths: NDArray[np.int64]
    are_tiles: bool


def common_cells(one: Sharding, other: Sharding) -> Cells:
    """They cover the tensor, and are far fewer than its elements: between tiled layouts, a cell is a tile."""
    shape = one.shape
    starts = [np.arange(size) for size in shape]
    if one._is_plain and other._is_plain:
        for axis in (-2, -1):
            starts[axis] = np.union1d(*(starts[axis][:: each.page_shape[axis]] for each in (one, other)))
    ends = [np.diff(each, append=size) for each, size in zip(starts[-2:], shape[-2:], strict=True)]
    heights, widths = [np.ones(1, np.int64)] * (2 - len(ends)) + ends
    counts = np.broadcast_shapes(tuple(map(len, starts)), (len(heights), len(widths)))
    firsts = one._positions(starts).ravel(), other._positions(starts).ravel()
    heights, widths = (np.broadcast_to(each, counts).ravel() for each in (heights[:, None], widths))
    are_tiles = one.layout.is_tiled and (one.page_shape, one.layout.linear) == (other.page_shape, other.layout.linear)
    return Cells(firsts, heights, widths, are_tiles)


def _unflat(index: int, sizes: Sequence[int]) -> list[int]:
    """As `np.unravel_index`, for a grid of any size."""
    return [index // math.prod(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes)]


def _flat(indices: Sequence[Any], sizes: Sequence[int]) -> Any:
    """Row-major, summing the terms last so that most of them stay one-dimensional."""
    return sum(index * math.prod(sizes[axis + 1 :]) for axis, index in enumerate(indices))
