"""`meshwright targets`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.cli.common import JsonFlag, as_usage_error, print_json

if TYPE_CHECKING:
    from meshwright.engine.targets import Target


def targets(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A known target, HOST, or a .toml file.", show_default=False)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the targets, or describe one.

    Example: meshwright targets p150
    """
    from meshwright.engine.targets import find_target, known_targets

    if name is None:
        every = known_targets()
        print_json([each.to_json() for each in every]) if as_json else print("\n".join(map(_summary, every)))
        return
    try:
        fields = find_target(name).to_json()
    except DiagnosticError as fault:
        raise as_usage_error(fault) from None
    if as_json:
        print_json(fields)
        return
    rows = dict(_rows(fields))
    print("\n".join(f"{key:{max(map(len, rows))}}  {value}" for key, value in rows.items()))


def _summary(target: Target) -> str:
    start = f"{target.name:18} {target.category:6} {target.family:22}"
    if not target.width:
        return f"{start} a description only"
    grid = f"{target.width}x{target.height}"
    return f"{start} {grid:9} {target.memory_bytes // 1024:>5,} KiB  {target.frequency_GHz:g} GHz"


def _rows(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Under the names that override them."""
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{key}.")
        elif key == "tensor_core_info":
            modes = [
                f"{'x'.join(map(str, each['shape']))} {each['input_type']} to {each['output_type']}" for each in value
            ]
            yield key, ", ".join(modes)
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)
