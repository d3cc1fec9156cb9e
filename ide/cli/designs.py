"""Commands that turn a design into a host script, and back."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError, Span, has_errors
from meshwright.ide.cli.common import (
    FileKind,
    ForceFlag,
    ScriptArguments,
    SetOption,
    TargetOption,
    UsageError,
    as_usage_error,
    locate,
    open_design,
    print_diagnostics,
)


def export(
    file: Annotated[Path, typer.Argument(help="A design.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")],
    target: TargetOption = None,
    settings: SetOption = None,
    force: ForceFlag = False,
) -> None:
    """Write DIR/run.py, its kernels and its data, for the real machine.

    Example: meshwright export gemv.mesh.toml -o build
    """
    file, kind = locate(file)
    if kind is not FileKind.DESIGN:
        raise UsageError(f"export takes a design, and {str(file)!r} is not one")
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.lock import load_lock
    from meshwright.engine.hosts.export import plan_export, write_export

    design = open_design(file, target, settings)
    image = compile_design(design, load_lock(file))
    if not image.ok:
        raise DiagnosticError(*image.diagnostics)
    plan = plan_export(design, image)
    diagnostics = list(dict.fromkeys([*image.diagnostics, *plan.diagnostics]))
    if has_errors(diagnostics):
        raise DiagnosticError(*diagnostics)
    print_diagnostics(diagnostics)
    try:
        written = write_export(plan, output, force)
    except DiagnosticError as fault:
        raise as_usage_error(fault) from None
    for path in written:
        print(f"wrote {Span(str(path))}")


def import_(
    script: Annotated[Path, typer.Argument(help="A host script that builds an SdkLayout.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The design to write.")],
    arguments: ScriptArguments = None,
    force: ForceFlag = False,
) -> None:
    """Run an SdkLayout script and write its design.

    The host's sends and receives become its steps.

    Example: meshwright import run.py -o gemv.mesh.toml -- --arch wse3
    """
    if locate(script)[1] is not FileKind.PYTHON:
        raise UsageError(f"import takes a Python host script, and {str(script)!r} is not one")
    if output.suffix.lower() != ".toml":
        raise UsageError(f"a design's name ends in .mesh.toml, unlike {str(output)!r}")
    if output.exists() and not force:
        raise UsageError(f"{str(output)!r} exists already; --force replaces it", "file-exists")
    from meshwright.engine.hosts.importer import import_script

    print_diagnostics(import_script(script, arguments or [], output, force))
    print(f"wrote {output}")
