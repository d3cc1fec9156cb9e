"""Places a design's groups and tensors on a card. `on_wafer` has what differs on a wafer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from meshwright.engine.card import ttnn_fit
from meshwright.engine.design import card as tables
from meshwright.engine.design.functions import check_size
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, Span, error, plural, suggest, warning
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import PlacedGroup, PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors import (
    BufferType,
    DataType,
    MemoryLayout,
    Rules,
    Sharding,
    TensorLayout,
    Tile,
    parse_layout,
    ttnn,
)
from meshwright.engine.tensors.affine import DEFAULT_INTERVALS
from meshwright.engine.tensors.parts import rects_of, shape_text
from meshwright.engine.tensors.types import Orientation

T = TypeVar("T")
_ONE_WAY = (MemoryLayout.HEIGHT_SHARDED, MemoryLayout.WIDTH_SHARDED)


class Places:
    """What cannot be placed is left out, and reported in `diagnostics`."""

    default_buffer = BufferType.DRAM
    """Of a tensor that names no place."""
    on_runs: Sequence[MemoryLayout] = _ONE_WAY
    """The layouts whose shards lie on a run of cores, and not on a rectangle."""

    def __init__(self, scope: Scope, target: Target) -> None:
        self.design, self.scope, self.target = scope.design, scope, target
        self.diagnostics: list[Diagnostic] = []
        self.groups: dict[str, PlacedGroup] = {}
        self.tensors: dict[str, PlacedTensor] = {}
        self.is_for_ttnn = target.is_card and self.design.runtime == "ttnn"
        self.usable = target.card.compute_grid if self.is_for_ttnn else Rect(0, 0, target.width, target.height)
        """Where whatever names no place goes."""
        for name, group in sorted(self.design.groups.items(), key=lambda each: each[1].is_unpinned):
            with self.reporting("bad-group", "groups", name) as span:
                self.groups[name] = PlacedGroup(name, self._group(group, span), span)
                if group.run:
                    self.diagnostics += _wrapping(self.groups[name])
        self.groups = {name: self.groups[name] for name in self.design.groups if name in self.groups}
        for name, tensor in self.design.tensors.items():
            with self.reporting("bad-tensor", "tensors", name) as span:
                self.tensors[name] = self._tensor(name, tensor, span, self._named_place(tensor))

    @contextmanager
    def reporting(self, code: str, *keys: str) -> Iterator[Span | None]:
        """Collects what is raised inside, as problems of one entry of the design."""
        span = self.design.span(*keys)
        try:
            yield span
        except ValueError as problem:
            self.diagnostics.append(error(code, f"{keys[:2][-1]}: {problem}", span))
        except DiagnosticError as problem:
            self.diagnostics += [replace(each, span=each.span or span) for each in problem.diagnostics]

    def against_ttnn(self, refusals: Iterable[Diagnostic]) -> None:
        """They are errors in a design for ttnn, nothing in one for komorebi, and otherwise warnings."""
        severity = Severity.ERROR if self.is_for_ttnn else Severity.WARNING
        if self.design.runtime != "komorebi":
            self.diagnostics += [replace(each, severity=severity) for each in refusals]

    def group_named(self, name: str) -> Group:
        return find_placed("group", name, self.groups, self.design.groups).group

    def tensor_named(self, name: str) -> PlacedTensor:
        return find_placed("tensor", name, self.tensors, self.design.tensors)

    def integers(self, values: Sequence[int | str], span: Span | None) -> list[int]:
        return [self.scope.integer(value, span) for value in values]

    def _group(self, table: tables.Group, span: Span | None) -> Group:
        if table.run:
            return Group.run(self.target, *self.integers(table.run, span))
        if table.at and table.size:
            return Group.rectangle(self.target, Rect(*self.integers(table.at + table.size, span)))
        if table.size:
            return self._first_free(*self.integers(table.size, span))
        if table.cores is not None:
            cores = self.scope.array(table.cores, span).ravel()[: self.target.num_cores + 1]
            return Group.selection(self.target, self.integers(cores.tolist(), span))
        rows = None if table.rows is None else self.integers(table.rows, span)
        return Group.rows(self.target, rows, table.panel).within(self.usable)

    def _first_free(self, width: int, height: int) -> Group:
        """The first rectangle, in the order of the cores' numbers, that takes no core of another group."""
        if not self.target.is_card:
            raise ValueError(f"only a card places a group for you, and {self.target.name} is a wafer; give it an at")
        taken = [block for each in self.groups.values() for block in each.group.blocks]
        for rect in (Rect(*corner, width, height) for corner in self.usable.points()):
            if rect.intersect(self.usable) == rect and not any(rect.intersect(each).area for each in taken):
                return Group.rectangle(self.target, rect)
        raise ValueError(f"no {width}x{height} cores are free of other groups; give it an at, to share some")

    def _tensor(self, name: str, table: tables.Tensor, span: Span | None, group: Group | None) -> PlacedTensor:
        shape = tuple(self.integers(table.shape, span))
        if table.attribute:
            written, _, doubts = parse_layout(table.attribute, table.rules, shape)
            self.diagnostics += [replace(each, span=span) for each in doubts]
            layout = written.with_tensor_shape(shape, DEFAULT_INTERVALS if doubts else written.collapse_intervals)
        else:
            layout = self._layout(table, shape, group, span)
        if len(layout.grid.shape) != 2 or layout.is_mesh_device_tensor:
            raise ValueError("a design places tensors on one device, on a grid of rows and columns")
        self._check_buffer(layout, table)
        if table.orientation and not layout.has_sharded_tensor_memory_layout:
            raise ValueError(f"only a sharded tensor has an orientation, and this one is {layout.mem_layout}")
        if layout.has_dram_buffer_type:
            layout = self._on_banks(name, layout, span)
        if layout.has_l1_buffer_type:
            if group and table.orientation is Orientation.COL_MAJOR:
                group = group.by_columns()
            group = group or self._own_place(table, layout, span)
            if len(group) != layout.grid.size:
                grid = shape_text(layout.grid.shape)
                raise ValueError(
                    f"the grid {grid} is {plural(layout.grid.size, 'core')}, and its place has {len(group):,}; "
                    "a tensor fills its place, so give it a group of that size"
                )
        sharding = self._shard(layout, shape, group)
        # Without data a tensor is only arithmetic, unless its shards can be described only by counting elements.
        if table.data or (group and (sharding.is_interleaved or not sharding.folds_each_dim_once)):
            check_size(sharding.padded_size)
        return PlacedTensor(name, sharding, group, span)

    def _on_banks(self, name: str, layout: TensorLayout, span: Span | None) -> TensorLayout:
        """On those that its attribute names if they exist, and otherwise on the first."""
        rects, banks = rects_of(layout.core_ranges), Rect(0, 0, len(self.target.card.banks), 1)
        exist = {bank for rect in rects for bank in rect.intersect(banks).points()}
        if not rects or len(exist) == sum(rect.area for rect in rects) == layout.grid.size:
            return layout
        named = ", ".join(f"{first} to {last}" for first, last in layout.core_ranges)
        message = (
            f"{name} names the DRAM banks {named}, and needs {layout.grid.size} of (0,0) to ({banks.width - 1},0), "
            f"which {self.target.name} has; it is simulated on the first"
        )
        self.against_ttnn([warning(ttnn_fit.CODE, message, span)])
        return layout.with_cores(list(banks.points())[: layout.grid.size])

    def _named_place(self, table: tables.Tensor) -> Group | None:
        if self.target.is_card and (copied := table.given("halo", "column_major")):
            raise ValueError(f"{copied[0]} is for a wafer, and {self.target.name} is a card")
        if table.fills is not None:
            raise ValueError(f"only a wafer has regions to fill, and {self.target.name} is a card")
        return None if table.group is None else self.group_named(table.group)

    def _shard(self, layout: TensorLayout, shape: tuple[int, ...], group: Group | None) -> Sharding:
        return Sharding(layout.with_cores(list(group)) if group else layout, shape, len(self.target.card.banks))

    def _layout(
        self, table: tables.Tensor, shape: tuple[int, ...], group: Group | None, span: Span | None
    ) -> TensorLayout:
        """With the defaults that its place suggests."""
        in_l1 = group or table.at or table.grid or table.shard_shape
        buffer, memory = table.buffer or (BufferType.L1 if in_l1 else self.default_buffer), table.layout
        box = group.blocks[0] if group and len(group.blocks) == 1 else None
        if memory is None and buffer is not BufferType.SYSTEM_MEMORY:
            is_blocks = box or table.grid or (table.shard_shape and not group)
            sharded = MemoryLayout.BLOCK_SHARDED if is_blocks else MemoryLayout.HEIGHT_SHARDED
            memory = MemoryLayout.INTERLEAVED if buffer is BufferType.DRAM else sharded
        data_type = table.dtype or DataType.F32
        element = Tile(data_type) if table.tiled or (table.tiled is None and data_type.is_block_float) else data_type
        intervals = DEFAULT_INTERVALS if table.collapse is None else table.collapse
        rules = table.rules or Rules.NEWEST
        uncut = TensorLayout.get(shape, element, buffer, (1, 1), memory, None, intervals, rules=rules)
        shard_shape = self.integers(table.shard_shape, span) if table.shard_shape else None
        if table.grid:
            grid: Sequence[int] = self.integers(table.grid, span)
        elif shard_shape and not group:
            grid = ttnn.shards_needed(uncut, shape, shard_shape)
        else:
            grid = self._grid(uncut, group, table.orientation)
        across, wanted = (grid[1], "[N, 1]") if memory is MemoryLayout.HEIGHT_SHARDED else (grid[0], "[1, N]")
        if memory in _ONE_WAY and across != 1:
            raise ValueError(f"{memory} cuts one way, so its grid is {wanted}, not {grid}")
        layout = uncut.with_grid(shape, grid, intervals).verified()
        return ttnn.with_shards(layout, shape, shard_shape) if shard_shape else layout

    def _grid(self, layout: TensorLayout, group: Group | None, orientation: Orientation | None) -> tuple[int, int]:
        """That of a tensor with a shard on each core of its place."""
        if group and len(group.blocks) == 1 and layout.mem_layout not in _ONE_WAY:
            _, _, width, height = group.blocks[0]
            return (width, height) if orientation is Orientation.COL_MAJOR else (height, width)
        if self.is_for_ttnn and layout.has_interleaved_l1_tensor_memory_layout and not group:
            return self.usable.height, self.usable.width
        count = len(group) if group and not layout.has_dram_buffer_type else 1
        return (count, 1) if layout.mem_layout is MemoryLayout.HEIGHT_SHARDED else (1, count)

    def _check_buffer(self, layout: TensorLayout, table: tables.Tensor) -> None:
        target = self.target
        if not layout.is_device_buffer_type or layout.mem_layout is MemoryLayout.SINGLE_BANK:
            kind = layout.mem_layout if layout.is_device_buffer_type else layout.buffer_type
            raise ValueError(f"a design places tensors in l1 or dram, interleaved or sharded; {kind} is not supported")
        if layout.has_l1_buffer_type:
            return
        if not layout.has_dram_buffer_type or table.group or table.at:
            raise ValueError(f"only a tensor in l1 has a group or an at, and this one is in {layout.buffer_type}")
        if layout.has_sharded_tensor_memory_layout and layout.grid.size > (banks := len(target.card.banks)):
            raise ValueError(f"{layout.grid.size} shards need as many DRAM banks, and {target.name} has {banks}")

    def _own_place(self, table: tables.Tensor, layout: TensorLayout, span: Span | None) -> Group:
        """Where its attribute says, or from `at`."""
        if table.attribute and layout.core_ranges and not table.at:
            boxes = rects_of(layout.core_ranges)
            cores = [core for box in boxes for core in Group.rectangle(self.target, box).cores]
            return Group.selection(self.target, cores)
        x, y = self.integers(table.at or (0, 0), span)
        is_run, orientation = layout.mem_layout in self.on_runs, table.orientation or Orientation.ROW_MAJOR
        if orientation is Orientation.COL_MAJOR or (is_run and self.is_for_ttnn):
            if layout.grid.size > self.usable.area:
                raise ValueError(f"it has {layout.grid.size:,} shards, and {self.usable.area} cores can hold tensors")
            first = Group.at_points(self.target, [Point(x, y)]).leader
            return Group.at_points(self.target, ttnn.first_cores(layout, orientation, self.usable, first))
        if is_run:
            return Group.run(self.target, Group.at_points(self.target, [Point(x, y)]).cores[0], layout.grid.size)
        return Group.rectangle(self.target, Rect(x, y, *reversed(layout.grid.shape)))


def find_placed(
    kind: str, name: str, placed: Mapping[str, T], declared: Mapping[str, object], span: Span | None = None
) -> T:
    if name in placed:
        return placed[name]
    if name in declared:
        raise DiagnosticError  # its own fault has been reported
    raise DiagnosticError(error(f"unknown-{kind}", f"there is no {kind} {str(name)!r}{suggest(name, declared)}", span))


def _wrapping(placed: PlacedGroup) -> list[Diagnostic]:
    group = placed.group
    if not group.wraps:
        return []
    first, rest = group.blocks[0], group.blocks[1]
    message = (
        f"{placed.name}: the run {group.runs[0]} is not a rectangle; it passes the end of row {first.bottom - 1} "
        f"and goes on at the start of row {rest.y}"
    )
    return [
        warning("group-wraps", message, placed.span, [Point(first.right - 1, first.bottom - 1), Point(rest.x, rest.y)])
    ]
