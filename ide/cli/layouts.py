"""Commands that compile a layout and look at it, without running it."""

from __future__ import annotations

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError, plural
from meshwright.engine.geometry import Point
from meshwright.ide.cli.common import (
    AT_FAULT,
    FileKind,
    JsonFlag,
    SetOption,
    TargetOption,
    UsageError,
    as_usage_error,
    count_problems,
    locate,
    open_design,
    print_diagnostics,
    print_json,
    refuse_arguments,
    refuse_design_options,
)
from meshwright.ide.cli.running import script_command

if TYPE_CHECKING:
    from meshwright.engine.runs.views import Entry
    from meshwright.engine.wafer.image import Image

_File = Annotated[Path, typer.Argument(help="A design, a script, a CSL layout file or a cslc output folder.")]
_Arguments = Annotated[
    list[str] | None, typer.Argument(help="For the script, or for cslc; put -- before them.", show_default=False)
]


def check(
    file: _File,
    arguments: _Arguments = None,
    target: TargetOption = None,
    settings: SetOption = None,
    pe: Annotated[
        str | None,
        typer.Option(
            "--pe", metavar="X,Y", help="Also list this PE's colors, queues, task IDs and memory, with owners."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compile, and report every problem.

    A script is run as far as its first layout.

    Example: meshwright check gemv.mesh.toml --target wse2
    """
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        image = _compile(file, arguments, target, settings)
    pes, table = int((image.program_at >= 0).sum()), _resources(image, pe) if pe else ()
    if as_json:
        facts = {"target": image.target.name, "width": image.width, "height": image.height, "pes": pes}
        listed = {"resources": [_entry_json(entry) for entry in table]} if pe else {}
        print_json({"ok": image.ok, **facts, **listed, "diagnostics": [each.to_json() for each in image.diagnostics]})
    else:
        if table:
            from meshwright.engine.debug.resources import format_resources

            print(format_resources(table))
        print_diagnostics(image.diagnostics)
        problems = count_problems(image.diagnostics)
        contents = f"{plural(pes, 'PE')} with code"
        if image.target.is_card:
            contents = f"{plural(len(image.groups), 'group')}, {plural(len(image.tensors), 'tensor')}"
        size = f"{image.target.name} {image.width}x{image.height}, {contents}"
        print(f"ok: {size}, {problems or 'no problems'}" if image.ok else f"FAILED: {problems}")
    raise typer.Exit(0 if image.ok else AT_FAULT)


def render(
    file: _File,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="PICTURE.svg", help="The file to write.")],
    arguments: _Arguments = None,
    target: TargetOption = None,
    settings: SetOption = None,
) -> None:
    """Draw the layout as an SVG picture.

    A layout with errors is drawn as far as it goes, and the exit status is 1.

    Example: meshwright render gemv.mesh.toml -o gemv.svg
    """
    if output.suffix.lower() != ".svg":
        raise UsageError(f"the picture is SVG, so its name must end in .svg, unlike {str(output)!r}")
    image = _compile(file, arguments, target, settings)
    from meshwright.widgets.picture import render_svg

    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(render_svg(image), encoding="utf-8")
    print_diagnostics(image.diagnostics)
    print(f"wrote {output}")
    raise typer.Exit(0 if image.ok else AT_FAULT)


def _compile(file: Path, arguments: list[str] | None, target: str | None, settings: list[str] | None) -> Image:
    file, kind = locate(file)
    if kind is not FileKind.DESIGN:
        refuse_design_options(kind, target, settings)
    if kind in (FileKind.PYTHON, FileKind.SHELL):
        from meshwright.engine.hosts.capture import capture_layout

        return capture_layout(script_command(file, kind, arguments))
    if kind is FileKind.KERNEL:
        from meshwright.engine.hosts.cslc import FlagError, compile_flags, parse_flags

        try:
            return compile_flags(parse_flags([*(arguments or ()), "--", str(file)]), Path.cwd())
        except FlagError as fault:
            raise as_usage_error(fault) from None
    refuse_arguments(kind, arguments)
    if kind is FileKind.COMPILED:
        from meshwright.engine.hosts.artifacts import load_output

        try:
            return load_output(file)
        except DiagnosticError as fault:
            raise as_usage_error(fault) from None
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.lock import load_lock

    return compile_design(open_design(file, target, settings), load_lock(file))


def _resources(image: Image, pe: str) -> tuple[Entry, ...]:
    from meshwright.engine.debug.resources import resources

    if not (match := re.fullmatch(r"\(?\s*(\d+)\s*,\s*(\d+)\s*\)?", pe)):
        raise UsageError(f"--pe takes X,Y, not {pe!r}")
    point = Point(int(match[1]), int(match[2]))
    if not image.bounds.contains(point):
        raise UsageError(f"PE {point} is outside this layout's {image.width}x{image.height} fabric")
    return resources(image, point)


def _entry_json(entry: Entry) -> dict[str, object]:
    return {"label": entry.label, "value": entry.value, "children": [_entry_json(child) for child in entry.children]}
