"""What a command prints, and the status that it ends with."""

from __future__ import annotations

import difflib
import json
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout

import typer

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, error, plural

AT_FAULT = 1
"""The exit status when the program or design is at fault."""
UNUSABLE = 2
"""The exit status when the command line or a file cannot be used."""
INTERRUPTED = 128 + signal.SIGINT
READER_GONE = 128 + signal.SIGPIPE

_MISSPELLED = 0.88
"""How alike a name and a code must be for the one to pass as a misspelling of the other."""
_COLORS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.HINT: "cyan"}


class UsageError(DiagnosticError):
    """The command line or a file cannot be used."""


def unusable(message: str, code: str = "usage") -> UsageError:
    return UsageError(error(code, message))


@contextmanager
def blaming_usage() -> Iterator[None]:
    """Whatever goes wrong inside is no fault of the program's."""
    try:
        yield
    except DiagnosticError as fault:
        raise UsageError(*fault.diagnostics) from None


def keeping_json_alone(as_json: bool) -> AbstractContextManager[object]:
    """Under --json, what kernels and handlers print goes to standard error."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def print_json(ok: bool, diagnostics: Iterable[Diagnostic] = (), **facts: object) -> None:
    print_document({"ok": ok, **facts, "diagnostics": [each.to_json() for each in diagnostics]})


def print_document(document: dict[str, object]) -> None:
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


def denials(diagnostics: Iterable[Diagnostic], denied: Sequence[str] | None) -> list[Diagnostic]:
    """An error for each warning's code that `--deny` names or misspells. `hang` covers `hang-cycle`."""
    codes = dict.fromkeys(each.code for each in diagnostics if each.severity is Severity.WARNING)
    found = []
    for name in (word.strip().lower() for text in denied or () for word in text.split(",")):
        met = [code for code in codes if name == "warnings" or f"{code}-".startswith(f"{name}-")]
        found += [error("denied", f"there is a warning {code}, and --deny {name} makes that an error") for code in met]
        if not met and (near := difflib.get_close_matches(name, codes, 1, _MISSPELLED)):
            message = f"--deny {name} names no warning here; did you mean {near[0]!r}, which there is?"
            found.append(error("denied", message))
    return found
