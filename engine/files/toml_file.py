"""Reads the TOML files that users keep: designs, locks and targets."""

from __future__ import annotations

import re
import stat
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.files.formats import UnusableFile
from meshwright.engine.files.toml_text import Keys, TomlText

MAX_BYTES = 4 << 20
MAX_NESTING = 64
MAX_INTEGER_BITS = 64

_TOO_DEEP = f"tables, lists and dotted keys nest at most {MAX_NESTING} deep"
# tomllib's time grows with the square of a dotted key's length, so that is looked for first.
_LONG_KEY = re.compile(rf"""(?<![\w-])(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MAX_NESTING}}}""")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            raise _unusable("unreadable-file", "this is not a file", path)
        if status.st_size > limit:
            raise _unusable("file-too-large", f"such a file has at most {limit >> 20} MiB", path)
        return path.read_bytes()
    except OSError as problem:
        raise _unusable("unreadable-file", f"cannot read it: {problem.strerror}", path) from None
    except ValueError:
        raise UnusableFile(error("unreadable-file", f"no file can have the name {path.name!r}")) from None


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """With its line endings, and its byte order mark if it has one."""
    try:
        return read_bytes(path, limit).decode("utf-8")
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        raise _unusable(
            "unreadable-file", f"this is not UTF-8 text (see line {line}); save it as UTF-8", path
        ) from None


def parse_toml(text: str, path: Path) -> TomlText:
    try:
        if _LONG_KEY.search(text):
            raise RecursionError
        toml = TomlText(text.removeprefix("\ufeff"))
        _check_limits(toml.data, 0)
        return toml
    except tomllib.TOMLDecodeError as problem:
        raise _syntax_error(str(problem), text, path) from None
    except RecursionError:
        raise DiagnosticError(error("toml-syntax", _TOO_DEEP, Span(str(path)))) from None
    except ValueError:
        message = f"a whole number has at most {MAX_INTEGER_BITS} bits"
        raise DiagnosticError(error("toml-syntax", message, Span(str(path)))) from None


def spans_of(toml: TomlText, path: Path) -> dict[Keys, Span]:
    """The line on which each key or table is first named."""
    spans: dict[Keys, Span] = {}
    number, counted = 1, 0
    for line in toml.lines:
        number, counted = number + toml.text.count("\n", counted, line.start), line.start
        for end in range(1, len(line.keys) + 1):
            spans.setdefault(line.keys[:end], Span(str(path), number))
    return spans


def nearest_span(spans: Mapping[Keys, Span], keys: Keys) -> Span | None:
    """That of an entry, or else of the nearest table that holds it."""
    while keys and keys not in spans:
        keys = keys[:-1]
    return spans[keys] if keys else None


def stated_format(text: str, path: Path) -> tuple[int | None, Span]:
    """The format number and its line. Only that is read, since this version may not parse the rest of a newer file."""
    found = re.search(r"^\ufeff?[ \t]*(?:\[|format[ \t]*=[ \t]*([0-9]{1,9})\b)", text, re.MULTILINE)
    if not (found and found[1]):
        return None, Span(str(path))
    return int(found[1]), Span(str(path), text.count("\n", 0, found.start()) + 1)


def _unusable(code: str, message: str, path: Path) -> UnusableFile:
    return UnusableFile(error(code, message, Span(str(path))))


def _check_limits(value: Any, depth: int) -> None:
    """Raises what tomllib does when a file goes much further."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
        raise ValueError
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _check_limits(each, depth + 1)


def _syntax_error(message: str, text: str, path: Path) -> DiagnosticError:
    span = Span(str(path), text.count("\n") + 1)
    if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", message, re.DOTALL):
        message, span = found[1], Span(str(path), int(found[2]), int(found[3]))
    line = text.split("\n")[span.line - 1]
    if line.startswith("<<<<<<<"):
        message = "a merge has left its conflict markers"
    elif "\xa0" in line:
        message += "; the line has a no-break space, which only looks like a space"
    elif message == "Invalid value":
        message += "; text and expressions go in straight quotes"
    elif "\\" in line:
        message += "; write a path with / in place of \\"
    return DiagnosticError(error("toml-syntax", f"this is not TOML: {message}", span))
