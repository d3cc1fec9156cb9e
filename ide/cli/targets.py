"""`meshwright targets`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from meshwright.ide.cli import options
from meshwright.ide.cli.reports import blaming_usage, print_json

if TYPE_CHECKING:
    from meshwright.engine.targets import Target


def targets(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME",
            help="A known target, HOST, a .toml file, or an SoC descriptor.",
            autocompletion=options.target_names,
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the targets, or describe one.

    Example: meshwright targets p150
    """
    from meshwright.engine.targets import find_target, known_targets

    if name is None and as_json:
        print_json(True, targets=[each.to_json() for each in known_targets()])
        return
    if name is None:
        print("\n".join(map(_summary, known_targets())))
        return
    with blaming_usage():
        fields = find_target(name).to_json()
    if as_json:
        print_json(True, **fields)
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
