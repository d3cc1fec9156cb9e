"""`meshwright tensor --parse`, of a whole module."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from meshwright.engine.diagnostics import Diagnostic, Span
from meshwright.engine.tensors.module import Function, Module, Value, omissions
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.rules import warnings_of


def problems(module: Module, file: str) -> list[Diagnostic]:
    """Values that share a layout and a shape share its problems, which stand at the first."""
    firsts = {(each.layout, each.shape): each for each in reversed(module.values)}
    found = [
        replace(each, message=f"{value.name}: {each.message}", span=Span(file, value.line))
        for value in sorted(firsts.values(), key=lambda value: value.line)
        for each in value.layout.verify() or warnings_of(value.layout, value.shape)
    ]
    return [*found, *omissions(module, file)]


def moves(module: Module) -> list[dict[str, Any]]:
    return [
        {"function": function.name, "line": each.line, "from": each.operands[0].name, "to": each.results[0].name}
        for function in module.functions
        for each in function.operations
        if each.is_move
    ]


def lines(function: Function) -> Iterator[str]:
    sources = {id(each.results[0]): each.operands[0].name for each in function.operations if each.is_move}
    rows = [(value.name, _kind(value), _place(value), sources.get(id(value), "")) for value in function.values]
    widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
    yield f"@{function.name}"
    for name, kind, place, source in rows:
        yield f"  {name:{widths[0]}}  {kind:{widths[1]}}  {place}{f', moved from {source}' if source else ''}"


def _kind(value: Value) -> str:
    return f"{shape_text(value.shape) or 'scalar'} {value.layout.data_type}{' tiles' if value.layout.is_tiled else ''}"


def _place(value: Value) -> str:
    layout = value.layout
    if not layout.has_sharded_tensor_memory_layout:
        return f"{layout.mem_layout or 'unsharded'} in {layout.buffer_type}"
    shards = f"{shape_text(layout.grid.shape)} shards of {shape_text(layout.scalar_shard_shape)}"
    return f"{layout.mem_layout} in {layout.buffer_type}, {shards}"
