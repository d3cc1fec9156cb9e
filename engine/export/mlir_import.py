"""A TTNN module as a design: its values become tensors, its moves steps, and its other operations placeholders."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import wrap
from typing import Any

from meshwright.engine.compile.limits import MAX_ENTRIES
from meshwright.engine.design.model import FORMAT
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error, plural, warning
from meshwright.engine.files.toml_file import read_text
from meshwright.engine.geometry import Rect
from meshwright.engine.targets import Target
from meshwright.engine.tensors import BufferType, MemoryLayout, TensorLayout, Tile, ttnn
from meshwright.engine.tensors.affine import DEFAULT_INTERVALS
from meshwright.engine.tensors.module import MAX_BYTES, Function, Module, Operation, Value, omissions, parse_module
from meshwright.engine.tensors.parts import rects_of
from meshwright.engine.tensors.rules import warnings_of

_CARDS = {"wormhole_b0": ["n150"], "blackhole": ["p150", "p150-full"]}


class ImportedModule:
    def __init__(self, path: Path) -> None:
        self._file, text = str(path.absolute()), read_text(path, MAX_BYTES)
        module = parse_module(text, file=self._file)
        if not module.functions:
            raise DiagnosticError(error("no-layout", "there is no func.func in this file", Span(self._file)))
        self.warnings: list[Diagnostic] = list(omissions(module, self._file))
        self.remarks = wrap(f"Not modelled, so at most nop steps: {', '.join(module.unmodelled()) or 'nothing'}.", 110)
        self._target = _target(text, module)
        self._groups: dict[str, dict[str, Any]] = {}
        self._tensors: dict[str, dict[str, Any]] = {}
        self._steps: dict[str, dict[str, Any]] = {}
        self._names: dict[int, str] = {}
        """Of each value's tensor, by the value's identity: two functions may have equal ones."""
        self._skipped = self._crowded_out(module)
        for function in module.functions:
            self._function(function, f"{identifier(function.name)[:100]}_" if len(module.functions) > 1 else "")
        sections = {"groups": self._groups, "tensors": self._tensors, "steps": self._steps}
        self.document: dict[str, Any] = {"format": FORMAT, "target": self._target.name, "runtime": "ttnn"}
        self.document |= {name: entries for name, entries in sections.items() if entries}

    def _crowded_out(self, module: Module) -> set[int]:
        """Past a design's limit, the tensors that matter least go: those in DRAM that are never moved."""
        values = [each for each in module.values if each.layout.is_device_buffer_type]
        if len(values) <= (limit := MAX_ENTRIES["tensors"]):
            return set()
        moves = (each for function in module.functions for each in function.operations if each.is_move)
        moved = {id(value) for each in moves for value in each.operands + each.results}
        idle = {id(value) for value in values if value.layout.has_dram_buffer_type} - moved
        message = f"left out: {plural(len(idle), 'tensor')} in DRAM and never moved, as the limit is {limit:,}"
        self.warnings.append(warning("not-modelled", message, Span(self._file)))
        return idle

    def _function(self, function: Function, prefix: str) -> None:
        for value in function.values:
            if id(value) not in self._skipped and (table := self._tensor(value)):
                wanted = identifier(re.sub(r"^%(?=\d)", "v", value.name))[:80]
                self._names[id(value)] = name = free_name(self._tensors, prefix + wanted)
                self._tensors[name] = table
        in_l1 = [value for value in function.arguments if value.layout.has_l1_buffer_type]
        self._placeholder(f"{prefix}arguments", (), in_l1)
        for operation in (each for each in function.operations if not each.is_bookkeeping):
            if step := self._move(operation):
                self._steps[free_name(self._steps, _step_name(prefix, operation))] = step
            else:
                self._placeholder(_step_name(prefix, operation), operation.operands, operation.results)
        # Whatever the function made is there until it returns, unless something has used it up.
        read = {id(value) for each in function.operations if not each.is_bookkeeping for value in each.operands}
        returned = {id(value) for each in function.operations[-1:] for value in each.operands}
        last = [value for value in function.values if id(value) in returned or id(value) not in read]
        self._placeholder(f"{prefix}return", last, ())

    def _move(self, operation: Operation) -> dict[str, Any] | None:
        """The step that does it, if it is a move and its tensors are in the design."""
        if not operation.is_move:
            return None
        (source,), (result,) = operation.operands, operation.results
        old, new = self._names.get(id(source)), self._names.get(id(result))
        if old and new:
            return {"reshard": old, "to": new}
        if new and source.layout.is_system_buffer_type:
            return {"load": new, "data": 0}
        if old and result.layout.is_system_buffer_type:
            return {"fetch": old}
        return None

    def _placeholder(self, name: str, reads: Sequence[Value], writes: Sequence[Value]) -> None:
        """It takes an empty command's time, and keeps its tensors in memory."""
        uses = {}
        for key, values in (("reads", reads), ("writes", writes)):
            if tensors := [self._names[id(each)] for each in values if id(each) in self._names]:
                uses[key] = tensors
        if uses:
            self._steps[free_name(self._steps, name)] = {"command": "nop", **uses}

    def _tensor(self, value: Value) -> dict[str, Any] | None:
        """With keys that can be edited, and a group that can be moved, wherever those can say it."""
        layout, shape, span = value.layout, list(value.shape), Span(self._file, value.line)
        if layout.is_system_buffer_type:
            return None
        if reason := next(_unplaceable(layout), None):
            self.warnings.append(warning("not-modelled", f"{value.name} is left out: {reason}", span))
            return None
        doubts = warnings_of(layout, value.shape)
        self.warnings += [warning(each.code, f"{value.name}: {each.message}", span) for each in doubts[:1]]
        rects, element = rects_of(layout.core_ranges), layout.element_type
        is_odd = isinstance(element, Tile) and element != Tile(element.data_type)
        if is_odd or (layout.has_dram_buffer_type and rects not in ([], [Rect(0, 0, layout.grid.size, 1)])):
            return {"shape": shape, "attribute": layout.print()}
        table: dict[str, Any] = {"shape": shape, "dtype": str(layout.data_type)}
        if layout.is_tiled:
            table["tiled"] = True
        table |= {"buffer": str(layout.buffer_type), "layout": str(layout.mem_layout)}
        if not doubts and _has_own_collapse(value):
            table["collapse"] = [list(each) for each in layout.collapse_intervals]
        return table | (self._sharding(value) if layout.has_sharded_tensor_memory_layout else {})

    def _sharding(self, value: Value) -> dict[str, Any]:
        layout, table = value.layout, dict[str, Any]()
        rects, size = rects_of(layout.core_ranges), layout.grid.size
        one_way = {MemoryLayout.HEIGHT_SHARDED: (size, 1), MemoryLayout.WIDTH_SHARDED: (1, size)}
        grid = one_way.get(layout.mem_layout or MemoryLayout.BLOCK_SHARDED, (1, *layout.grid.shape)[-2:])
        if layout.has_l1_buffer_type and rects:
            table["group"] = self._group(rects)
        follows_group = layout.mem_layout in one_way or [rect[2:] for rect in rects] == [grid[::-1]]
        if "group" not in table or not follows_group:
            table["grid"] = list(grid)
        with suppress(DiagnosticError):  # shards that are too small, of which there has been a warning
            least = layout.with_grid(value.shape, grid)
            if ttnn.with_shards(least, value.shape, layout.scalar_shard_shape) != least:
                table["shard_shape"] = list(layout.scalar_shard_shape)
        return table

    def _group(self, rects: Sequence[Rect]) -> str:
        whole = Rect(0, 0, self._target.width, self._target.height)
        if len(rects) == 1 or any(rect.intersect(whole) != rect for rect in rects):
            # A rectangle that is off the card is kept as one, for the design's check to name.
            x, y, width, height = max(rects, key=lambda each: each.area - each.intersect(whole).area)
            table: dict[str, Any] = {"at": [x, y], "size": [width, height]}
            wanted = f"cores_{width}x{height}"
        else:
            table = {"cores": [y * whole.width + x for rect in rects for x, y in rect.points()]}
            wanted = f"cores_{len(table['cores'])}"
        if table not in self._groups.values():
            self._groups[free_name(self._groups, f"{wanted}_2" if wanted in self._groups else wanted)] = table
        return next(name for name, each in self._groups.items() if each == table)


def _step_name(prefix: str, operation: Operation) -> str:
    """With its line in the module."""
    return f"{prefix}{identifier(operation.name.rpartition('.')[2])[:60]}_{operation.line}"


def _unplaceable(layout: TensorLayout) -> Iterator[str]:
    if layout.is_mesh_device_tensor:
        yield "it is spread over a mesh of devices, and a design has one"
    unsupported = MemoryLayout.SINGLE_BANK, MemoryLayout.ND_SHARDED
    if layout.buffer_type is BufferType.TRACE or layout.mem_layout in unsupported:
        yield f"{layout.mem_layout} in {layout.buffer_type} is not supported"
    if layout.mem_layout is None or (layout.data_type.is_block_float and not layout.is_tiled):
        yield layout.verify()[0].message
    if layout.has_dram_buffer_type and layout.mem_layout is MemoryLayout.BLOCK_SHARDED:
        yield "a tensor in dram cannot be block_sharded"


def _has_own_collapse(value: Value) -> bool:
    with suppress(DiagnosticError):
        usual = value.layout.with_tensor_shape(value.shape, DEFAULT_INTERVALS)
        return len(value.layout.grid.shape) == 2 and usual.collapse_intervals != value.layout.collapse_intervals
    return False


def _target(text: str, module: Module) -> Target:
    """The first card, of the architecture that the module names if it does, that has all the cores that it uses."""
    named = re.search(rf"\barch\s*=\s*<({'|'.join(_CARDS)})>", text)
    cards = [Target(name) for arch, names in _CARDS.items() for name in names if not named or named[1] == arch]
    layouts = (value.layout for value in module.values)
    corners = {last for layout in layouts if layout.has_l1_buffer_type for _, last in layout.core_ranges}
    return next((card for card in cards if all(map(card.card.compute_grid.contains, corners))), cards[0])
