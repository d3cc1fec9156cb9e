"""The FILE of a command: what kind it is, which options suit it, and opening it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.ide.cli.options import parse_settings
from meshwright.ide.cli.reports import UsageError, blaming_usage, unusable

if TYPE_CHECKING:
    from meshwright.engine.design.model import Design


class FileKind(Enum):
    DESIGN = "a design"
    PYTHON = "a host script"
    SHELL = "a commands script"
    KERNEL = "a CSL file"
    COMPILED = "a compiled layout"

    @property
    def is_script(self) -> bool:
        return self in (FileKind.PYTHON, FileKind.SHELL)


_SUFFIXES = {
    ".toml": FileKind.DESIGN,
    ".py": FileKind.PYTHON,
    ".sh": FileKind.SHELL,
    ".bash": FileKind.SHELL,
    ".csl": FileKind.KERNEL,
    ".image": FileKind.COMPILED,
}


def locate(path: Path) -> tuple[Path, FileKind]:
    """A folder that holds one design and no compiled layout stands for that design."""
    if not path.exists():
        if path.is_symlink():
            raise unusable(f"{str(path)!r} links to {str(path.readlink())!r}, which leads nowhere", "missing-file")
        siblings = (each.name for each in path.parent.glob("*"))
        raise unusable(f"there is no file {str(path)!r}{suggest(path.name, siblings)}", "missing-file")
    if not os.access(path, os.R_OK):
        raise unusable(f"you have no permission to read {str(path)!r}", "unusable-file")
    return _in_folder(path) if path.is_dir() else (path, _kind_of(path))


def _in_folder(folder: Path) -> tuple[Path, FileKind]:
    designs = [] if (folder / "out.json").exists() else sorted(folder.glob("*.mesh.toml"))
    if len(designs) > 1:
        raise unusable(f"{str(folder)!r} holds several designs; name one: {', '.join(each.name for each in designs)}")
    return (designs[0], FileKind.DESIGN) if designs else (folder, FileKind.COMPILED)


def _kind_of(file: Path) -> FileKind:
    kind = _SUFFIXES.get(file.suffix.lower())
    if kind is None or not file.is_file():
        kinds = "a design (.mesh.toml), a host script (.py), a commands script (.sh) or a cslc output folder"
        hint = "; a Makefile runs with `meshwright exec -- make`" if file.name.lower() == "makefile" else ""
        raise unusable(f"{str(file)!r} is not {kinds if kind is None else 'an ordinary file'}{hint}", "unknown-file")
    if (kind.is_script or kind is FileKind.KERNEL) and b"\0" in file.read_bytes():
        raise unusable(f"{str(file)!r} is binary or UTF-16, and {kind.value} must be UTF-8 text", "unusable-file")
    return kind


def check_options(
    kind: FileKind, arguments: Sequence[str] | None, target: str | None, settings: Sequence[str] | None
) -> None:
    """Refuses the options that are for another kind of file."""
    if kind is not FileKind.DESIGN and (target is not None or settings):
        message = f"--target and --set apply to a design, and this is {kind.value}; its own options go after --"
        if kind.is_script:
            message += ". `meshwright sweep` takes both for a script, and changes what that gives to cslc"
        raise unusable(message)
    if arguments and kind in (FileKind.DESIGN, FileKind.COMPILED):
        hint = "; a parameter is changed with --set NAME=VALUE" if kind is FileKind.DESIGN else ""
        raise unusable(f"{kind.value} takes no arguments, but was given {' '.join(arguments)!r}{hint}")


def check_writable(file: Path) -> None:
    """Refuses an output file that could not be written, before the work that would fill it."""
    nearest = next(each for each in (file, *file.absolute().parents) if each.exists())
    if file.is_dir():
        raise unusable(f"{str(file)!r} is a folder, where a file is needed", "unusable-file")
    if nearest != file and not nearest.is_dir():
        raise unusable(f"{str(nearest)!r} is a file, where a folder is needed", "unusable-file")
    if not os.access(nearest, os.W_OK):
        raise unusable(f"you have no permission to write {str(file)!r}", "unusable-file")


def open_design(path: Path, target: str | None = None, settings: Sequence[str] | None = None) -> Design:
    """A fault in the file is the design's; one in --target or --set is the command line's."""
    from meshwright.engine.design.file import load_design

    overrides, saved = dict(parse_settings(settings)), load_design(path)
    with blaming_usage():
        design = saved.with_overrides(target, overrides)
    if overrides and (faults := _parameter_faults(design)) and not _parameter_faults(saved):
        given = " ".join(f"--set {name}={value}" for name, value in overrides.items())
        raise UsageError(*(error(code, f"{given}: {message}") for code, message in faults))
    return design


def _parameter_faults(design: Design) -> list[tuple[str, str]]:
    from meshwright.engine.design.scope import Scope

    try:
        Scope(design)
    except DiagnosticError as fault:
        return [(each.code, each.message) for each in fault.diagnostics]
    return []
