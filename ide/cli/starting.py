"""Commands to begin with: opening the IDE, and the samples."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.cli.common import (
    FileKind,
    JsonFlag,
    ScriptArguments,
    SetOption,
    TargetOption,
    UsageError,
    as_usage_error,
    locate,
    parse_settings,
    print_json,
    refuse_arguments,
    refuse_design_options,
)
from meshwright.samples import copy_sample, list_samples


def open_file(
    file: Annotated[
        Path | None, typer.Argument(help="A design, a host script, a commands script or a cslc output folder.")
    ] = None,
    arguments: ScriptArguments = None,
    target: TargetOption = None,
    settings: SetOption = None,
) -> None:
    """Open the IDE, paused at cycle 0. The word `open` may be left out.

    Example: meshwright run.py -- --arch wse3
    """
    if file:
        file, kind = locate(file)
        if kind is FileKind.KERNEL:
            raise UsageError("a CSL file does not open alone; open the design or the script that uses it")
        if kind is not FileKind.DESIGN:
            refuse_design_options(kind, target, settings)
        if kind in (FileKind.DESIGN, FileKind.COMPILED):
            refuse_arguments(kind, arguments)
    overrides = parse_settings(settings)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the IDE needs a terminal; `meshwright run FILE` works without one")
    from meshwright.ide.app import open_ide

    open_ide(file, arguments or [], target, overrides)


def _sample_names() -> list[str]:
    return [sample.name for sample in list_samples()]


def new(
    sample: Annotated[str, typer.Argument(help="One of `meshwright samples`.", autocompletion=_sample_names)],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if need be. No file in it is replaced.")],
) -> None:
    """Copy a sample to DIR/SAMPLE.mesh.toml, with its kernels.

    Example: meshwright new gemv demo
    """
    try:
        design = shlex.quote(str(copy_sample(sample, folder)))
    except DiagnosticError as fault:
        raise as_usage_error(fault) from None
    print(f"wrote {design}\n  open it:  meshwright {design}\n  run it:   meshwright run {design}")


def samples(as_json: JsonFlag = False) -> None:
    """List the samples.

    Example: meshwright samples
    """
    found = list_samples()
    if as_json:
        print_json({"samples": [{"name": sample.name, "description": sample.description} for sample in found]})
        return
    width = max((len(sample.name) for sample in found), default=0)
    for sample in found:
        print(f"{sample.name:{width}}  {sample.description}")
