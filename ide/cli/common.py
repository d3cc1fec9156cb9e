"""What the commands share: options, kinds of file, reports and exit statuses."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, error, plural, suggest

if TYPE_CHECKING:
    from meshwright.engine.design.model import Design

AT_FAULT = 1
"""The exit status when the program or design is at fault."""
UNUSABLE = 2
"""The exit status when the command line or a file cannot be used."""

_COLORS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.HINT: "cyan"}

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document, alone, on standard output.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Replace files that are in the way.")]
TargetOption = Annotated[
    str | None, typer.Option("--target", metavar="NAME", help="Lay the design out for this target instead of its own.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Override a parameter of the design. Repeatable."),
]
MaxCyclesOption = Annotated[
    int | None, typer.Option("--max-cycles", metavar="N", min=1, help="Fail a run that goes past this cycle.")
]
ScriptArguments = Annotated[
    list[str] | None,
    typer.Argument(help="Passed to the script; put -- before them.", show_default=False),
]


class UsageError(DiagnosticError):
    """The command line or a file cannot be used."""

    def __init__(self, message: str, code: str = "usage") -> None:
        super().__init__(error(code, message))


class FileKind(Enum):
    DESIGN = "a design"
    PYTHON = "a host script"
    SHELL = "a commands script"
    KERNEL = "a CSL file"
    COMPILED = "a compiled layout"


_SUFFIXES = {
    ".toml": FileKind.DESIGN,
    ".py": FileKind.PYTHON,
    ".sh": FileKind.SHELL,
    ".bash": FileKind.SHELL,
    ".csl": FileKind.KERNEL,
    ".image": FileKind.COMPILED,
}


def file_kind(path: Path) -> FileKind:
    if not path.exists():
        if path.is_symlink():
            raise UsageError(f"{str(path)!r} links to {str(path.readlink())!r}, which leads nowhere", "missing-file")
        siblings = (each.name for each in path.parent.glob("*"))
        raise UsageError(f"there is no file {str(path)!r}{suggest(path.name, siblings)}", "missing-file")
    if path.is_dir():
        return FileKind.COMPILED
    if path.suffix.lower() not in _SUFFIXES:
        kinds = "a design (.mesh.toml), a host script (.py), a commands script (.sh) or a cslc output folder"
        raise UsageError(f"{str(path)!r} is not {kinds}", "unknown-file")
    kind = _SUFFIXES[path.suffix.lower()]
    if kind in (FileKind.PYTHON, FileKind.SHELL, FileKind.KERNEL) and path.is_file() and b"\0" in path.read_bytes():
        raise UsageError(f"{str(path)!r} is binary or UTF-16, and {kind.value} must be UTF-8 text", "unusable-file")
    return kind


def locate(path: Path) -> tuple[Path, FileKind]:
    """A folder that holds one design and no compiled layout stands for that design."""
    kind = file_kind(path)
    if path.is_dir() and not (path / "out.json").exists() and len(designs := list(path.glob("*.mesh.toml"))) == 1:
        return designs[0], FileKind.DESIGN
    return path, kind


def parse_settings(settings: Sequence[str] | None) -> dict[str, str]:
    overrides = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not (name and value):
            raise UsageError(f"--set takes NAME=VALUE, not {setting!r}")
        overrides[name] = value
    return overrides


def refuse_design_options(kind: FileKind, target: str | None, settings: Sequence[str] | None) -> None:
    if target or settings:
        raise UsageError(f"--target and --set apply to a design, and this is {kind.value}; its own options go after --")


def refuse_arguments(kind: FileKind, arguments: Sequence[str] | None) -> None:
    if arguments:
        hint = "; a parameter is changed with --set NAME=VALUE" if kind is FileKind.DESIGN else ""
        raise UsageError(f"{kind.value} takes no arguments, but was given {' '.join(arguments)!r}{hint}")


def open_design(path: Path, target: str | None, settings: Sequence[str] | None) -> Design:
    """A fault in the file is the design's; one in --target or --set is the command line's."""
    from meshwright.engine.design.file import load_design

    overrides = parse_settings(settings)
    try:
        return load_design(path, target, overrides)
    except DiagnosticError as fault:
        load_design(path)
        raise as_usage_error(fault) from None


def as_usage_error(fault: DiagnosticError) -> UsageError:
    usage = UsageError("")
    usage.diagnostics = fault.diagnostics
    return usage


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """On standard error, with each severity in color where that is a terminal."""
    sys.stdout.flush()
    for diagnostic in diagnostics:
        text, label = str(diagnostic), f"{diagnostic.severity}:"
        if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
            text = text.replace(label, typer.style(label, fg=_COLORS[diagnostic.severity], bold=True), 1)
        print(text, file=sys.stderr)


def count_problems(diagnostics: Sequence[Diagnostic]) -> str:
    """`2 errors, 1 warning`, or nothing."""
    counts = {severity: sum(each.severity is severity for each in diagnostics) for severity in Severity}
    return ", ".join(plural(count, severity.value) for severity, count in counts.items() if count)
