"""Commands that compile a layout and look at it, without running it."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from meshwright.engine.files.saving import write_atomically
from meshwright.engine.geometry import Point
from meshwright.engine.hosts.command_lines import script_command
from meshwright.ide.cli import options, reports
from meshwright.ide.cli.files import FileKind, check_options, check_writable, locate, open_design
from meshwright.ide.cli.kernels import check_kernel, is_kernel
from meshwright.ide.cli.reports import blaming_usage, unusable

if TYPE_CHECKING:
    from meshwright.engine.image.base import Image
    from meshwright.engine.image.wafer import WaferImage
    from meshwright.engine.runs.views import Entry

_Arguments = Annotated[list[str] | None, typer.Argument(metavar="-- ARGS", help="Passed to the script, or to cslc.")]
_PE_HELP = "Also list this PE's colors, queues, task IDs and memory, with owners; on a card, its L1 step by step."


def check(
    file: Annotated[Path, options.file_argument("A design, a script, a CSL file or a cslc output folder.")],
    arguments: _Arguments = None,
    target: options.Target = None,
    settings: options.Settings = None,
    sdk: options.Sdk = None,
    pe: Annotated[str | None, typer.Option("--pe", metavar="X,Y", help=_PE_HELP)] = None,
    code: Annotated[
        bool, typer.Option("--code", help="With --pe: list its optimized code instead, with cycles.")
    ] = False,
    deny: options.Deny = None,
    as_json: options.Json = False,
) -> None:
    """Compile, and report every problem.

    A script is run as far as its first layout. A kernel is checked as the design or layout nearby uses it, or else
    alone, as far as it can be.

    Example: meshwright check gemv.mesh.toml --target wse2
    """
    point = None if pe is None else _parse_pe(pe)
    if code and not point:
        raise unusable("--code needs a PE; add --pe X,Y")
    if is_kernel(file):
        check_options(FileKind.KERNEL, arguments, target, settings)
        if point:
            raise unusable("--pe needs a layout, and this is a kernel; name the design or the script that uses it")
        check_kernel(file, arguments, deny, as_json)
    with reports.keeping_json_alone(as_json):
        image = _compile(file, arguments, target, settings)
    image = replace(image, diagnostics=(*image.diagnostics, *reports.denials(image.diagnostics, deny)))
    # A layout with errors may be smaller than it will be, and its errors matter more.
    table = _resources(image, point) if point and (image.ok or image.bounds.contains(point)) else ()
    lines = _listing(image, point) if code and point and table else []
    if as_json:
        listed: dict[str, object] = {"resources": [_entry_json(entry) for entry in table]} if point else {}
        if code:
            listed["code"] = lines
        size = {"width": image.width, "height": image.height}
        facts = {"target": image.target.name, **size, "pes": image.pes_with_code}
        sdks = {"sdk": image.sdk, "taken_by": image.taken_by if image.ok else ()}
        reports.print_json(image.ok, image.diagnostics, **facts, **sdks, **listed)
    else:
        if lines:
            print(*lines, sep="\n")
        elif table:
            from meshwright.engine.wafer.debug.resources import format_resources

            print(format_resources(table))
        reports.print_diagnostics(image.diagnostics)
        print(_verdict(image))
    raise typer.Exit(0 if image.ok else reports.AT_FAULT)


def render(
    file: Annotated[Path, options.file_argument("A design, a script, a CSL layout file or a cslc output folder.")],
    output: Annotated[Path, options.output_option("PICTURE.svg", "The file to write.")],
    arguments: _Arguments = None,
    target: options.Target = None,
    settings: options.Settings = None,
    sdk: options.Sdk = None,
) -> None:
    """Draw the layout as an SVG picture.

    A layout with errors is drawn as far as it goes, and the exit status is 1.

    Example: meshwright render gemv.mesh.toml -o gemv.svg
    """
    if output.suffix.lower() != ".svg":
        raise unusable(f"the picture is SVG, so its name must end in .svg, unlike {str(output)!r}")
    check_writable(output)
    image = _compile(file, arguments, target, settings)
    from meshwright.widgets.picture import render_svg

    with blaming_usage():
        write_atomically(output, render_svg(image).encode(errors="replace"))
    reports.print_diagnostics(image.diagnostics)
    print(f"wrote {output}")
    raise typer.Exit(0 if image.ok else reports.AT_FAULT)


def _compile(file: Path, arguments: list[str] | None, target: str | None, settings: list[str] | None) -> Image:
    file, kind = locate(file)
    check_options(kind, arguments, target, settings)
    if kind.is_script:
        from meshwright.engine.hosts.sdk.capture import capture_layout

        return capture_layout(script_command(file, arguments))
    if kind is FileKind.KERNEL:
        from meshwright.engine.hosts.sdk.cslc import compile_flags, parse_flags, with_environment

        with blaming_usage():
            flags = parse_flags(with_environment([*(arguments or ()), "--", str(file)]))
        return compile_flags(flags, Path.cwd())
    if kind is FileKind.COMPILED:
        from meshwright.engine.hosts.sdk.artifacts import find_image
        from meshwright.engine.hosts.sdk.image_file import load_image, stale_build

        with blaming_usage():
            image = load_image(stored := find_image(file))
        return replace(image, diagnostics=(*image.diagnostics, *stale_build(stored)))
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.lock import load_lock

    return compile_design(open_design(file, target, settings), load_lock(file))


def _verdict(image: Image) -> str:
    problems = reports.count_problems(image.diagnostics)
    if not image.ok:
        return f"FAILED: {problems}"
    facts = f"{image.target.name} {image.width}x{image.height}, {image.contents}, {problems or 'no problems'}"
    return f"ok: {facts}; {image.vendors_verdict}" if image.vendors_verdict else f"ok: {facts}"


def _parse_pe(text: str) -> Point:
    if not (match := re.fullmatch(r"\(?\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)?", text)):
        raise unusable(f"--pe takes X,Y, not {text!r}")
    return Point(int(match[1]), int(match[2]))


def _listing(image: Image, pe: Point) -> list[str]:
    from meshwright.engine.image.wafer import WaferImage
    from meshwright.engine.wafer.debug.listing import listing

    if not isinstance(image, WaferImage):
        raise unusable(f"--code lists the CSL of a wafer's PE, and {image.target.name} is a card")
    if (program := image.program(*pe)) is None:
        raise unusable(f"PE {pe} runs no CSL{_where_code_is(image, pe)}")
    return listing(program, image.target.wafer.costs)


def _where_code_is(image: WaferImage, pe: Point) -> str:
    """For a PE with none, which may have been counted from the layout's corner."""
    lead = "; --pe counts from the fabric's corner, and"
    if (
        image.memcpy
        and (meant := Point(image.memcpy.x + pe.x, image.memcpy.y + pe.y)) != pe
        and image.memcpy.contains(meant)
    ):
        return f"{lead} the layout's {pe} is --pe {meant.x},{meant.y}"
    rows, columns = (image.program_at >= 0).nonzero()
    return f"{lead} the first PE with code is --pe {columns[0]},{rows[0]}" if rows.size else ""


def _resources(image: Image, pe: Point) -> tuple[Entry, ...]:
    from meshwright.engine.card.memory_map import memory_map
    from meshwright.engine.image.wafer import WaferImage
    from meshwright.engine.runs.views import Entry
    from meshwright.engine.wafer.debug.resources import resources

    if not image.bounds.contains(pe):
        raise unusable(f"PE {pe} is outside this layout's {image.width}x{image.height} fabric")
    if not isinstance(image, WaferImage):
        return memory_map(image, pe)
    if image.program(*pe) is None:
        return (*resources(image, pe), Entry("Code", f"none on PE {pe}{_where_code_is(image, pe)}"))
    return resources(image, pe)


def _entry_json(entry: Entry) -> dict[str, object]:
    return {"label": entry.label, "value": entry.value, "children": [_entry_json(child) for child in entry.children]}
