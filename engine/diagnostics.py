"""The one type that reports a problem to the command line, to JSON and to the IDE."""

from __future__ import annotations

import difflib
import linecache
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.geometry import Point

_PES_IN_TEXT = 4
_PES_IN_JSON = 1000


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


class Span(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 0

    def __str__(self) -> str:
        path, here = Path(self.file), Path.cwd()
        shown = path.relative_to(here) if path.is_relative_to(here) else path
        return ":".join([str(shown), *(str(number) for number in (self.line, self.column) if number)])

    @property
    def brief(self) -> str:
        """`kernel.csl:31`, for use inside a sentence or a narrow pane."""
        name = Path(self.file).name
        return f"{name}:{self.line}" if self.line else name


class Note(NamedTuple):
    """A second place that matters: the other side of a conflict, or a link in a chain."""

    message: str
    span: Span | None = None
    pe: Point | None = None


class Miss(NamedTuple):
    """A PE's part in a failed expectation: its greatest error, and its first wrong element."""

    pe: Point
    error: float
    name: str
    place: int
    """Of that element, as the debugger knows places; 0 if it is not known."""
    cycle: int
    """When the host had it."""


class Fix(NamedTuple):
    """At a diagnostic's place, the tokens `old` become the text `new`. In both, `$a` stands for an expression."""

    old: str
    new: str


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    code: str
    """Stable, in lower case with hyphens, such as `region-overlap`."""
    message: str
    span: Span | None = None
    pes: tuple[Point, ...] = ()
    cycle: int | None = None
    notes: tuple[Note, ...] = ()
    waits: tuple[tuple[Point, Point], ...] = ()
    """Of a hang: each PE that waits, with the PE it waits for, from the cause outward."""
    misses: tuple[Miss, ...] = ()
    fixes: tuple[Fix, ...] = ()
    """The first that fits the source is the one."""

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span else ""
        lines = [f"{place}{self.severity}: {self.message} [{self.code}]", *_quote(self.span)]
        where = [describe_pes(self.pes)] if self.pes else []
        when = [] if self.cycle is None else [f"cycle {self.cycle}"]
        if where or when:
            lines.append(f"  at {', '.join(where + when)}")
        lines += [f"  {note.span}: {note.message}" if note.span else f"  {note.message}" for note in self.notes]
        return "\n".join(lines)

    def to_json(self) -> dict[str, object]:
        return {
            "severity": self.severity.value,
            "code": self.code,
            "message": self.message,
            **_span_json(self.span),
            "pes": [list(pe) for pe in self.pes[:_PES_IN_JSON]],
            "pe_count": len(self.pes),
            "cycle": self.cycle,
            "notes": [{"message": note.message, **_span_json(note.span), "pe": note.pe} for note in self.notes],
            **({"waits": self.waits[:_PES_IN_JSON]} if self.waits else {}),
        }


class DiagnosticError(RuntimeError):
    """The program or design is at fault. Shown as its diagnostics, never as a traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(
    code: str, message: str, span: Span | None = None, pes: Iterable[Point] = (), notes: Iterable[Note] = ()
) -> Diagnostic:
    return Diagnostic(Severity.ERROR, code, message, span, tuple(pes), None, tuple(notes))


def warning(
    code: str, message: str, span: Span | None = None, pes: Iterable[Point] = (), notes: Iterable[Note] = ()
) -> Diagnostic:
    return Diagnostic(Severity.WARNING, code, message, span, tuple(pes), None, tuple(notes))


def hint(code: str, message: str, span: Span | None = None) -> Diagnostic:
    return Diagnostic(Severity.HINT, code, message, span)


def raise_errors(diagnostics: Iterable[Diagnostic]) -> None:
    """Those of them that are errors, if any are."""
    if errors := [each for each in diagnostics if each.is_error]:
        raise DiagnosticError(*errors)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.is_error for diagnostic in diagnostics)


def fold(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Merge the diagnostics that say the same of the same line, so that a thousand PEs give one."""
    groups: dict[tuple[object, ...], tuple[Diagnostic, dict[Point, None]]] = {}
    for each in diagnostics:
        _, pes = groups.setdefault((each.severity, each.code, each.message, each.span), (each, {}))
        pes.update(dict.fromkeys(each.pes))
    return [replace(first, pes=tuple(pes)) for first, pes in groups.values()]


def suggest(name: str, known: Iterable[str]) -> str:
    """`; did you mean 'x'?` to end a message with, or nothing if no known name is near."""
    spellings = {each.lower(): each for each in known}
    near = difflib.get_close_matches(name.lower(), spellings, n=1)
    return f"; did you mean {spellings[near[0]]!r}?" if near else ""


def suggested(message: str) -> str | None:
    """The name that `suggest` has put in a message."""
    found = re.search(r"; did you mean '([^']+)'\?", message)
    return found[1] if found else None


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_pes(pes: tuple[Point, ...]) -> str:
    shown = " ".join(str(Point(*pe)) for pe in pes[:_PES_IN_TEXT])
    more = f" and {len(pes) - _PES_IN_TEXT:,} more" if len(pes) > _PES_IN_TEXT else ""
    return f"PE{'' if len(pes) == 1 else 's'} {shown}{more}"


def line_text(span: Span) -> str:
    linecache.checkcache(span.file)
    return linecache.getline(span.file, span.line).rstrip().replace("\t", " ")


def _quote(span: Span | None) -> list[str]:
    if span is None or not span.line or not (text := line_text(span)):
        return []
    caret = [f"    {' ' * (span.column - 1)}{'^' * max(span.length, 1)}"] if span.column else []
    return [f"    {text}", *caret]


def _span_json(span: Span | None) -> dict[str, object]:
    file, line, column, _ = span or Span("")
    return {"file": file or None, "line": line or None, "column": column or None}
