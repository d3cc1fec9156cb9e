"""What the service tells an editor, as plain data."""

from __future__ import annotations

from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, Span
from meshwright.engine.language.texts import Change


class Completion(NamedTuple):
    text: str
    kind: str
    """That of a `Binding`; or `builtin`, `type`, `keyword`, `setting`, `value` or `file`."""
    detail: str = ""
    about: str = ""
    tail: str = ""
    """What is put in after it."""


class Completions(NamedTuple):
    """All that may stand at the cursor, the likeliest first, whatever has been typed of it."""

    column: int
    """Where the text that they replace begins."""
    items: list[Completion]


class Hover(NamedTuple):
    span: Span
    code: list[str]
    facts: list[str]


class Signature(NamedTuple):
    forms: list[list[str]]
    """The arguments of each."""
    name: str
    argument: int
    about: str

    def spelled(self, form: list[str]) -> str:
        return f"{self.name}({', '.join(form)})"


class Heading(NamedTuple):
    """A row of an outline."""

    name: str
    kind: str
    detail: str
    span: Span
    first_line: int
    last_line: int
    children: tuple[Heading, ...] = ()


class Remedy(NamedTuple):
    title: str
    diagnostic: Diagnostic
    changes: list[Change]
