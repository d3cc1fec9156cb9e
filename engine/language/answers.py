"""What the service tells an editor, as plain data."""

from __future__ import annotations

import re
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
    fill_a_string: bool = False
    """Each is all that stands between two quotes, such as a path."""

    def end(self, line: str, column: int) -> int:
        """The column after the text that they replace, which goes on past a cursor that is inside a word."""
        after = line[column - 1 :]
        rest = re.split(r"[^\w./<>-]" if self.fill_a_string else r"\W", after)[0]
        return column + len(rest)

    def matching(self, typed: str) -> list[Completion]:
        """Those that begin with it, and then those that have it inside. Letter case plays no part."""
        wanted = typed.lower().lstrip("@<")
        found = [each for each in self.items if wanted in each.text.lower()]
        return sorted(
            found, key=lambda each: (each.text != typed, not each.text.lower().lstrip("@<").startswith(wanted))
        )


class Hover(NamedTuple):
    span: Span
    code: list[str]
    facts: list[str]

    @property
    def summary(self) -> str:
        """For one line."""
        is_function = "(" in self.code[0].partition("=")[0]
        return self.code[0] if is_function or not self.facts else "; ".join(self.facts)


class Signature(NamedTuple):
    forms: list[list[str]]
    """The arguments of each."""
    name: str
    argument: int
    about: str

    @property
    def fitting(self) -> int:
        """The first form that has room for the argument."""
        return next((number for number, form in enumerate(self.forms) if self.argument < len(form)), 0)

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
