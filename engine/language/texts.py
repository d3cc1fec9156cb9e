"""The user's files as an editor has them, and changes to them."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.csl.sources import Files
from meshwright.engine.diagnostics import Span
from meshwright.engine.language.index import Index, index_of

Point = tuple[int, int]
"""A line and a column, both from 1. Columns count characters."""


class Change(NamedTuple):
    file: str
    start: Point
    end: Point
    text: str


def real(path: str | Path) -> str:
    """The one name by which the service knows a file."""
    return os.path.realpath(path)


def is_design(path: str) -> bool:
    return path.lower().endswith(".toml")


def is_csl(path: str) -> bool:
    return path.lower().endswith(".csl")


class Texts(Files):
    """The disk, under what has been typed."""

    def __init__(self, typed: dict[str, str] | None = None) -> None:
        self.typed = typed or {}
        """By real name, the latest to be edited last. It is replaced and never changed, since two threads read it."""

    def put(self, file: str, text: str | None) -> None:
        """None gives the file back to the disk."""
        typed = {name: each for name, each in self.typed.items() if name != file}
        if text is not None:
            if text.startswith("\ufeff"):
                text = f" {text[1:]}"  # A space for a byte order mark keeps the columns.
            typed[file] = io.StringIO(text, newline=None).read()
        self.typed = typed

    def find(self, path: Path) -> str | None:
        if found := super().find(path):
            return found
        is_open = self.typed and "\0" not in str(path) and real(path) in self.typed
        return real(path) if is_open else None

    def read(self, path: str) -> str:
        text = self.typed.get(real(path))
        return super().read(path) if text is None else text

    def text(self, file: str) -> str:
        """Empty if it cannot be read."""
        try:
            return self.read(file)
        except (OSError, ValueError):
            return ""

    def index(self, file: str) -> Index:
        return index_of(file, self.text(file))

    def changed(self, changes: Iterable[Change]) -> Texts:
        changes = list(changes)
        files = {each.file for each in changes}
        edited = {file: applied(self.text(file), [each for each in changes if each.file == file]) for file in files}
        return Texts(self.typed | edited)


def common_start(first: str, second: str) -> int:
    """How many characters they have in common before the first that differs."""
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def replacing(span: Span, text: str) -> Change:
    return Change(span.file, (span.line, span.column), (span.line, span.column + span.length), text)


def applied(text: str, changes: Iterable[Change]) -> str:
    """The changes do not overlap, and all count from the text as it is given."""
    starts = [0, *(at + 1 for at, each in enumerate(text) if each == "\n")]
    for _, start, end, new in sorted(changes, reverse=True):
        first, last = (starts[line - 1] + column - 1 for line, column in (start, end))
        text = text[:first] + new + text[last:]
    return text


def changes_between(file: str, old: str, new: str) -> Iterator[Change]:
    """Line by line if they have as many lines, and else the whole text."""
    before, after = old.split("\n"), new.split("\n")
    if len(before) != len(after):
        yield Change(file, (1, 1), (len(before), len(before[-1]) + 1), new)
        return
    for number, (line, text) in enumerate(zip(before, after, strict=True), 1):
        if line != text:
            yield Change(file, (number, 1), (number, len(line) + 1), text)
