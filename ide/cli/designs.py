"""Commands that turn a design into a host script, and back."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.ide.cli import options
from meshwright.ide.cli.files import FileKind, check_writable, locate, open_design
from meshwright.ide.cli.reports import blaming_usage, print_diagnostics, unusable


def export(
    file: Annotated[Path, options.file_argument("A design.")],
    output: Annotated[Path, options.output_option("DIR", "The folder to write.")],
    target: options.Target = None,
    settings: options.Settings = None,
    sdk: options.Sdk = None,
    force: options.Force = False,
    keep_routes: Annotated[
        bool, typer.Option("--keep-routes", help="Write out our paths and color numbers, for the machine to use.")
    ] = False,
) -> None:
    """Write a design as a host script for the real machine.

    DIR gets run.py, its kernels and its data; with memcpy, layout.csl and commands.sh too; for a card, run_ttnn.py.

    Example: meshwright export gemv.mesh.toml -o build
    """
    file, kind = locate(file)
    if kind is not FileKind.DESIGN:
        raise unusable(f"export takes a design, and {str(file)!r} is {kind.value}")
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.lock import load_lock
    from meshwright.engine.export import SCRIPT, plan_export, write_export

    check_writable(output / SCRIPT)
    design = open_design(file, target, settings)
    image = compile_design(design, load_lock(file))
    if not image.ok:
        raise DiagnosticError(*image.diagnostics)
    plan = plan_export(design, image, keep_routes)
    with blaming_usage():
        written = write_export(plan, output, force)
    print_diagnostics(dict.fromkeys([*image.diagnostics, *plan.diagnostics]))
    for path in written:
        print(f"wrote {Span(str(path))}")


def import_(
    script: Annotated[Path, options.file_argument("A commands script, a host script, or a .mlir file.", "SCRIPT")],
    output: Annotated[Path, options.output_option("FILE", "The design to write.")],
    arguments: options.Arguments = None,
    sdk: options.Sdk = None,
    force: options.Force = False,
) -> None:
    """Run a program and write its design.

    The host's calls become its steps, and what it read becomes expectations. A TTNN module is read, not run.

    Example: meshwright import commands.sh -o imported.mesh.toml
    """
    if script.suffix.lower() == ".mlir":
        if arguments:
            raise unusable("a module is not run, so it takes no arguments")
    elif not locate(script)[1].is_script:
        raise unusable(f"import takes a commands script, a host script or a .mlir file, and {str(script)!r} is none")
    if output.suffix.lower() != ".toml":
        raise unusable(f"a design's name ends in .mesh.toml, unlike {str(output)!r}")
    check_writable(output)
    from meshwright.engine.export.importer import import_script

    print_diagnostics(import_script(script, arguments or [], output, force))
    print(f"wrote {output}")
