"""`meshwright tensor`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, has_errors
from meshwright.engine.geometry import Point, Rect
from meshwright.ide.cli import options
from meshwright.ide.cli.reports import AT_FAULT, blaming_usage, print_diagnostics, print_json, unusable

if TYPE_CHECKING:
    from meshwright.engine.targets import Target
    from meshwright.engine.tensors import Sharding, TensorLayout
    from meshwright.engine.tensors.types import Orientation

_SHARDS_LISTED = 16
_MOST_CORES = 4096
_INDENT = 11
_INPUT = "<input>"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def tensor(
    shape: Annotated[str | None, _option("AxBx...", "The tensor's shape.")] = None,
    dtype: Annotated[str | None, _option("TYPE", "f32 (the default), bf16, si32, u16, bfp_bf8, ...")] = None,
    tiled: Annotated[bool, typer.Option("--tiled", help="In tiles of 32x32, not row-major.")] = False,
    buffer: Annotated[str | None, _option("KIND", "l1 (the default), dram, system_memory, l1_small or trace.")] = None,
    layout: Annotated[
        str | None, _option("KIND", "interleaved (the default on a device), or height_, width_ or block_sharded.")
    ] = None,
    grid: Annotated[str | None, _option("ROWSxCOLUMNS", "The grid that it is cut over; 1x1 by default.")] = None,
    shard_shape: Annotated[
        str | None, _option("HxW", "A shard's size in scalars; the grid may then be left out.")
    ] = None,
    orientation: Annotated[str | None, _option("ORDER", "row_major (the default) or col_major.")] = None,
    collapse: Annotated[
        list[str] | None, _option("BEGIN:END", "Dimensions to fold; 0:-1 by default. Repeatable.")
    ] = None,
    rules: Annotated[str | None, _option("VERSION", "newest (the default) or reference.")] = None,
    parse: Annotated[str | None, _option("TEXT", "Read an attribute, a type or a module; - is standard input.")] = None,
    target: Annotated[str | None, _option("NAME", "Check that the shards fit this target.")] = None,
    as_json: options.Json = False,
) -> None:
    """Describe a tensor layout.

    It prints the shards, their size, the #ttnn.ttnn_layout attribute, and the ttnn.MemoryConfig.

    Example: meshwright tensor --shape 2x64x128 --dtype bf16 --tiled --layout block_sharded --grid 2x4
    """
    from meshwright.engine.targets import find_target
    from meshwright.engine.tensors import (
        BufferType,
        DataType,
        MemoryLayout,
        Rules,
        TensorLayout,
        Tile,
        parse_layout,
        ttnn,
    )
    from meshwright.engine.tensors.module import is_module
    from meshwright.engine.tensors.rules import warnings_of
    from meshwright.engine.tensors.types import Orientation

    with blaming_usage():
        sizes, cuts = _sizes("--shape", shape) if shape else None, _sizes("--grid", grid or "1x1")
        shard = _sizes("--shard-shape", shard_shape) if shard_shape else None
        data_type, buffer_type = DataType.named(dtype or "f32"), BufferType.named(buffer or "l1")
        memory, version = layout and MemoryLayout.named(layout), rules and Rules.named(rules)
        order = Orientation.named(orientation) if orientation else None
        machine = find_target(target) if target else None
    if parse is not None:
        if any((dtype, tiled, buffer, layout, grid, shard_shape, orientation, collapse)):
            raise unusable("the text of --parse says all of the layout; only --shape, --rules and --target go with it")
        if is_module(text := (sys.stdin.read() if parse == "-" else parse).removeprefix("\ufeff")):
            if shape or target:
                raise unusable("a module takes no --shape or --target; import it, and check the design")
            return _report_module(text, version, as_json)
        found, sizes, warnings = parse_layout(text, version, sizes)
    elif sizes:
        unsaid = MemoryLayout.BLOCK_SHARDED if shard else MemoryLayout.INTERLEAVED
        memory = memory or (None if buffer_type is BufferType.SYSTEM_MEMORY else unsaid)
        intervals = [_interval(each) for text in collapse or ["0:-1"] for each in text.split(",")]
        given = sizes, Tile(data_type) if tiled else data_type, buffer_type, cuts, memory, None, intervals
        found = TensorLayout.get(*given, rules=version or Rules.NEWEST, device_width=_device(machine).width)
        if shard and not grid:
            found = found.with_grid(sizes, ttnn.shards_needed(found, sizes, shard), intervals).verified()
        found = _ordered(ttnn.with_shards(found, sizes, shard) if shard else found, order, machine)
        warnings = warnings_of(found)
    else:
        raise unusable("give --shape, or --parse")
    sharding = _sharding(found, sizes, machine)
    _report(found, sizes, sharding, [*warnings, *_fit(sharding, machine)], as_json)


def _device(target: Target | None) -> Rect:
    """The cores that shards take by default."""
    from meshwright.engine.tensors.layout import DEFAULT_DEVICE_WIDTH

    if target and target.is_card:
        return target.card.compute_grid
    return Rect(0, 0, *((target.width, target.height) if target and target.width else (DEFAULT_DEVICE_WIDTH,) * 2))


def _ordered(layout: TensorLayout, orientation: Orientation | None, target: Target | None) -> TensorLayout:
    from meshwright.engine.tensors import ttnn

    if orientation and not layout.has_sharded_tensor_memory_layout:
        raise unusable(f"only a sharded tensor has an orientation, and this one is {layout.mem_layout}")
    if orientation != "col_major" or layout.has_dram_buffer_type:
        return layout
    if layout.grid.size > _MOST_CORES or not layout.core_ranges:
        raise unusable(f"col_major needs the newest rules, and at most {_MOST_CORES:,} cores")
    return layout.with_cores(ttnn.first_cores(layout, orientation, _device(target), Point(0, 0)))


def _cores(layout: TensorLayout) -> list[Point]:
    """Those that its core ranges name, unless no card could have so many."""
    from meshwright.engine.tensors.parts import rects_of

    rects = rects_of(layout.core_ranges)
    return [core for rect in rects for core in rect.points()] if sum(each.area for each in rects) <= _MOST_CORES else []


def _report_module(text: str, rules: str | None, as_json: bool) -> None:
    from meshwright.engine.tensors.module import parse_module
    from meshwright.ide.cli import tensor_module

    module = parse_module(text, rules or None, _INPUT)
    problems = tensor_module.problems(module, _INPUT)
    if as_json:
        tensors = [
            {"function": function.name, "name": each.name, "line": each.line, **_facts(each.layout, each.shape)}
            for function in module.functions
            for each in function.values
        ]
        found = {"tensors": tensors, "reshards": tensor_module.moves(module), "unmodelled": module.unmodelled()}
        print_json(not has_errors(problems), problems, **found)
    else:
        print("\n".join(line for function in module.functions for line in tensor_module.lines(function)))
        print_diagnostics(problems)
    if has_errors(problems):
        raise typer.Exit(AT_FAULT)


def _sizes(option: str, text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*\d{1,18}(\s*[x×,]\s*\d{1,18})*\s*", text, re.IGNORECASE):
        raise unusable(f"{option} takes sizes such as 2x64, not {text!r}")
    return tuple(map(int, re.findall(r"\d+", text)))


def _interval(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(-?\d{1,9})\s*:\s*(-?\d{1,9})\s*", text)):
        raise unusable(f"--collapse takes BEGIN:END, such as 0:-1, not {text!r}")
    return int(found[1]), int(found[2])


def _sharding(layout: TensorLayout, shape: tuple[int, ...] | None, target: Target | None) -> Sharding | None:
    """None without a shape that the layout agrees with."""
    from meshwright.engine.tensors import Sharding

    try:
        banks = len(target.card.banks) if target and target.is_card else 1
        return None if shape is None else Sharding(layout, shape, banks)
    except DiagnosticError:
        return None


def _fit(sharding: Sharding | None, target: Target | None) -> list[Diagnostic]:
    from meshwright.engine.card.fit import check_alone

    if target and not sharding:
        raise unusable("--target needs the tensor's --shape, and a layout that agrees with it")
    return check_alone(sharding, target, _cores(sharding.layout)) if sharding else []


def _report(
    layout: TensorLayout,
    shape: tuple[int, ...] | None,
    sharding: Sharding | None,
    problems: list[Diagnostic],
    as_json: bool,
) -> None:
    if as_json:
        print_json(not has_errors(problems), problems, **_facts(layout, shape))
    else:
        print("\n".join(f"{label:{_INDENT - 1}} {text}" for label, text in _lines(layout, sharding)))
        print_diagnostics(problems)
    if has_errors(problems):
        raise typer.Exit(AT_FAULT)


def _facts(layout: TensorLayout, shape: tuple[int, ...] | None) -> dict[str, Any]:
    from meshwright.engine.tensors.ttnn import memory_config

    return {
        "shape": shape,
        "element_type": layout.data_type,
        "tiled": layout.is_tiled,
        "buffer_type": layout.buffer_type,
        "memory_layout": layout.mem_layout,
        "grid": layout.grid.shape,
        "rules": layout.rules,
        "linear": str(layout.linear),
        "shard_shape": layout.shard_shape,
        "scalar_shard_shape": layout.scalar_shard_shape,
        "shard_bytes": layout.shard_size_in_bytes,
        "core_ranges": [[*first, *last] for first, last in layout.core_ranges],
        "attribute": layout.print(),
        "ttnn": memory_config(layout, _cores(layout)),
    }


def _lines(layout: TensorLayout, sharding: Sharding | None) -> Iterator[tuple[str, str]]:
    from meshwright.engine.tensors.parts import shape_text
    from meshwright.engine.tensors.ttnn import memory_config

    scalars = f"{shape_text(layout.scalar_shard_shape)} {layout.data_type}"
    shard = f"{shape_text(layout.shard_shape)} tiles ({scalars})" if layout.is_tiled else scalars
    yield "layout", f"{layout.mem_layout or 'unsharded'} in {layout.buffer_type}, grid {shape_text(layout.grid.shape)}"
    yield "map", str(layout.linear)
    yield "shard", f"{shard}, {layout.shard_size_in_bytes:,} bytes"
    if sharding and sharding.count > 1 and sharding.folds_each_dim_once:
        last = sharding.count - 1
        shown = range(last + 1) if last < _SHARDS_LISTED else [*range(_SHARDS_LISTED // 2), None, last]
        yield from (("  …", "") if index is None else (f"  {index}", sharding.describe(index)) for index in shown)
    yield "attribute", layout.print()
    if config := memory_config(layout, _cores(layout)):
        yield "ttnn", config.replace("\n", "\n" + " " * _INDENT)
