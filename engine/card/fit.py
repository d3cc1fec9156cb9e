"""Whether tensors fit their cores, and which grid would."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterator, Sequence

import numpy as np

from meshwright.engine.card import ttnn_fit
from meshwright.engine.diagnostics import Diagnostic, Note, error, has_errors, plural, warning
from meshwright.engine.geometry import Point
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors import MemoryLayout, Sharding
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.ttnn import shard_grid
from meshwright.engine.tensors.types import Orientation

_MOST_PES = 1000
_EVERY_HEIGHT_UP_TO = 16
_SAMPLED_HEIGHTS = 24


def check_fit(target: Target, phases: Sequence[Phase]) -> list[Diagnostic]:
    """Each memory's overflow is reported for the first phase that has one."""
    overflows = [
        next((each for phase in phases for each in check(target, phase)), None)
        for check in (_l1_overflow, _dram_overflow)
    ]
    tensors = {tensor.name: tensor for phase in phases for tensor in phase.tensors}
    return [*filter(None, overflows), *(each for tensor in tensors.values() for each in _empty_shards(tensor))]


def check_alone(sharding: Sharding, target: Target | None, cores: Sequence[Point]) -> list[Diagnostic]:
    """Of a tensor that is in no design. `cores` are those that its layout names."""
    layout, tensor = sharding.layout, PlacedTensor("the tensor", sharding, None)
    found = list(_empty_shards(tensor))
    if target is None or not layout.is_device_buffer_type:
        return found
    target.need_grid()
    if layout.has_dram_buffer_type:
        noun, holders, room = "DRAM bank", len(target.card.banks), target.card.bank_bytes
    else:
        noun, holders, room = "core", target.num_cores, target.data_bytes
    rows, columns = (1, *layout.grid.shape)[-2:]
    is_box = layout.mem_layout is MemoryLayout.BLOCK_SHARDED
    if is_box and cores and (place := shard_grid(layout, cores)) and place.orientation is Orientation.COL_MAJOR:
        rows, columns = columns, rows
    if sharding.count > holders or (is_box and (rows > target.height or columns > target.width)):
        has = f"{target.height} rows of {target.width} cores" if is_box else plural(holders, noun)
        found.append(
            error("out-of-bounds", f"the grid is {shape_text(layout.grid.shape)}, and {target.name} has {has}")
        )
    if sharding.shard_bytes > room:
        remedy = f"; {_remedy(target, tensor, room)}" if noun == "core" and len(layout.grid.shape) == 2 else ""
        message = f"a shard is {sharding.shard_bytes:,} bytes, and a {noun} of {target.name} has {room:,}{remedy}"
        found.append(error("memory-overflow", message))
    if target.is_card and not has_errors(found):
        found += _for_ttnn(target, tensor, cores)
    return found


def _for_ttnn(target: Target, tensor: PlacedTensor, cores: Sequence[Point]) -> Iterator[Diagnostic]:
    layout = tensor.sharding.layout
    if layout.has_l1_buffer_type:
        whole = Group.rectangle(target, target.card.compute_grid)
        try:
            tensor = tensor._replace(group=Group.at_points(target, cores) if cores else whole)
        except ValueError as problem:
            yield error("out-of-bounds", str(problem))
            return
    elif beyond := [bank for bank in cores if bank.y or bank.x >= len(target.card.banks)]:
        yield warning(ttnn_fit.CODE, f"{target.name} has no DRAM bank {beyond[0]}")
    if cores or not layout.has_sharded_tensor_memory_layout:
        yield from ttnn_fit.check_tensor(target, tensor)
    yield from ttnn_fit.check_memory(target, [Phase((), (tensor,))])


def _remedy(target: Target, tensor: PlacedTensor, room: int) -> str:
    if grid := grid_that_fits(target, tensor.sharding, room):
        return f"{tensor.name} would fit on the grid {shape_text(grid)}"
    if room < target.data_bytes:
        return f"another grid for {tensor.name} alone would not be enough"
    return f"no grid makes {tensor.name} fit"


def grid_that_fits(target: Target, sharding: Sharding, room: int) -> tuple[int, int] | None:
    """The fewest cores, cut the same way, whose shards take no more than `room` bytes each."""
    layout, shape = sharding.layout, sharding.shape

    def fits(grid: tuple[int, int]) -> bool:
        return Sharding(layout.with_grid(shape, grid, layout.collapse_intervals), shape).shard_bytes <= room

    if layout.mem_layout in (MemoryLayout.HEIGHT_SHARDED, MemoryLayout.WIDTH_SHARDED):
        is_tall = layout.mem_layout is MemoryLayout.HEIGHT_SHARDED
        count = 1 + bisect_left(range(1, target.num_cores + 1), True, key=lambda n: fits((n, 1) if is_tall else (1, n)))
        if count > target.num_cores:
            return None
        return (count, 1) if is_tall else (1, count)
    # A wafer has too many heights to try them all.
    sampled = np.geomspace(1, target.height, _SAMPLED_HEIGHTS).round()
    heights = {*range(1, min(target.height, _EVERY_HEIGHT_UP_TO) + 1), *sampled}
    widths = range(1, target.width + 1)
    grids = [(rows, 1 + bisect_left(widths, True, key=lambda n: fits((rows, n)))) for rows in map(int, heights)]
    possible = [grid for grid in grids if grid[1] <= target.width]
    return min(possible, key=lambda grid: (grid[0] * grid[1], max(grid), grid), default=None)


def _empty_shards(tensor: PlacedTensor) -> Iterator[Diagnostic]:
    sharding, group = tensor.sharding, tensor.group
    filled, layout = math.prod(sharding.filled_grid), sharding.layout
    if filled < sharding.count and (layout.has_l1_buffer_type or layout.has_sharded_tensor_memory_layout):
        grid = (1, filled) if sharding.is_interleaved else sharding.filled_grid
        holders = plural(sharding.count, "bank" if layout.has_dram_buffer_type else "core")
        message = f"{tensor.name} has {plural(filled, 'shard')} on {holders}; the grid {shape_text(grid)} fits it"
        last = deque(enumerate(group or ()), maxlen=_MOST_PES)
        yield warning("empty-shards", message, tensor.span, [pe for rank, pe in last if sharding.is_empty(rank)])


def _l1_overflow(target: Target, phase: Phase) -> Iterator[Diagnostic]:
    used, room = phase.usage(target.width, target.height), target.data_bytes
    if used.max() <= room:
        return
    y, x = np.unravel_index(used.argmax(), used.shape)
    sizes, tensors = phase.bytes_at(Point(int(x), int(y))), {each.name: each for each in phase.tensors}
    name, total = max(sizes, key=lambda each: sizes[each]), sum(sizes.values())
    message = f"a core would hold {total:,} bytes{phase.when}, {total - room:,} more than the {room:,} of {target.name}"
    if largest := tensors.get(name):
        message += f"; {_remedy(target, largest, room - total + sizes[name])}"
    spans = {each: tensors[each].span if each in tensors else phase.span for each in sizes}
    notes = [Note(f"{each}: {size:,} bytes", spans[each]) for each, size in sizes.items()]
    pes = [Point(x, y) for y, x in np.argwhere(used > room)[:_MOST_PES].tolist()]
    yield error("memory-overflow", message, spans[name], pes, notes)


def _dram_overflow(target: Target, phase: Phase) -> Iterator[Diagnostic]:
    in_dram = [tensor for tensor in phase.tensors if tensor.sharding.layout.has_dram_buffer_type]
    totals = Counter[int]()
    for tensor in in_dram:
        totals.update(dict.fromkeys(tensor.banks, tensor.sharding.shard_bytes))
    for bank, total in totals.most_common(1):
        if total > target.card.bank_bytes:
            held = [each for each in in_dram if bank in each.banks]
            message = f"DRAM bank {bank} would hold {total:,} bytes{phase.when}, and has {target.card.bank_bytes:,}"
            notes = [Note(f"{each.name}: {each.sharding.shard_bytes:,} bytes", each.span) for each in held]
            yield error("memory-overflow", message, held[-1].span, notes=notes)
