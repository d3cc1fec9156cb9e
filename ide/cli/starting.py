"""Commands to begin with: opening the IDE, and the samples."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from meshwright.ide.cli import options
from meshwright.ide.cli.files import FileKind, check_options, locate
from meshwright.ide.cli.reports import blaming_usage, print_json, unusable
from meshwright.samples import copy_sample, list_samples


def open_file(
    file: Annotated[
        Path | None, options.file_argument("A design, a script, a CSL file or a cslc output folder.")
    ] = None,
    arguments: options.Arguments = None,
    target: options.Target = None,
    settings: options.Settings = None,
    sdk: options.Sdk = None,
    seed: options.Seed = None,
) -> None:
    """Open the IDE, paused at cycle 0. The word `open` may be left out.

    Example: meshwright run.py -- --arch wse3
    """
    if file:
        file, kind = locate(file)
        if kind is FileKind.KERNEL and arguments:
            raise unusable("a CSL file opens with no flags of cslc; open the commands script that gives them")
        check_options(kind, arguments, target, settings)
    elif target is not None or settings:
        raise unusable("--target and --set apply to a design, and no file is named")
    overrides = dict(options.parse_settings(settings))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise unusable("the IDE needs a terminal; `meshwright run FILE` works without one")
    from meshwright.ide.app import open_ide

    raise typer.Exit(open_ide(file, arguments or [], target, overrides))


def _sample_names() -> list[str]:
    return [sample.name for sample in list_samples()]


def new(
    sample: Annotated[
        str, typer.Argument(metavar="SAMPLE", help="One of `meshwright samples`.", autocompletion=_sample_names)
    ],
    folder: Annotated[Path, options.file_argument("Made if need be. No file in it is replaced.", "DIR")],
) -> None:
    """Copy a sample to DIR/SAMPLE.mesh.toml, with its kernels.

    Example: meshwright new gemv demo
    """
    with blaming_usage():
        design = shlex.quote(str(copy_sample(sample, folder)))
    print(f"wrote {design}\n  open it:  meshwright {design}\n  run it:   meshwright run {design}")


def samples(as_json: options.Json = False) -> None:
    """List the samples.

    Example: meshwright samples
    """
    found = list_samples()
    if as_json:
        print_json(True, samples=[{"name": sample.name, "description": sample.description} for sample in found])
        return
    width = max((len(sample.name) for sample in found), default=0)
    for sample in found:
        print(f"{sample.name:{width}}  {sample.description}")
