"""The names in a design: where each is defined and used, and renaming it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from meshwright.engine.design import edits
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.file import table_at
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.engine.language.answers import Heading, Hover
from meshwright.engine.language.describing import hover, shortened
from meshwright.engine.language.design_cursor import cursor_at, document_of
from meshwright.engine.language.names import Names, Symbol
from meshwright.engine.language.texts import Change, Texts, changes_between, real

_WORD = re.compile(r"\w+(?:-\w+)*")
_OF_A_REGION = ("let", "colors", "ports")
"""Its tables whose names are the design's own. Those of `params` and `symbols` are its kernel's."""
_NAMING_A_GLOBAL = ("read", "copy_in", "copy_out", "fills", "launch")
_STAND_IN = "renamed_for_a_moment"


class Word(NamedTuple):
    span: Span
    text: str
    keys: Keys
    """Those of its value; or, if it is a key, those that end in it."""
    in_value: bool


class DesignNames:
    """Of one version of one design."""

    def __init__(self, document: Document, names: Names) -> None:
        self.document, self.design, self.names = document, document.design, names
        self.file = str(document.path)
        self.text = names.texts.text(self.file)
        """As it is typed. The document lacks the lines that are not TOML."""
        self.lines = self.text.split("\n")

    def word_at(self, line: int, column: int) -> Word | None:
        words = _WORD.finditer(self.lines[line - 1] if line <= len(self.lines) else "")
        found = next((each for each in words if each.start() < column <= each.end() + 1), None)
        if found is None:
            return None
        span = Span(self.file, line, found.start() + 1, len(found[0]))
        cursor = cursor_at(self.text, line, span.column)
        keys = cursor.keys if cursor.in_value else (*cursor.keys, found[0])
        return None if cursor.in_comment else Word(span, found[0], keys, cursor.in_value)

    def entries(self) -> Iterator[Keys]:
        """All that the design gives a name to."""
        for section, table in self.document.get(()).items():
            if isinstance(table, dict) and section != "memcpy":
                yield from ((section, name) for name in table)
        for name, region in self.design.regions.items():
            yield from (("regions", name, table, each) for table in _OF_A_REGION for each in getattr(region, table))

    def entry(self, word: Word) -> Keys | None:
        """A word names the entry whose renaming would change it."""
        alike = [keys for keys in self.entries() if keys[-1] == word.text]
        return next((keys for keys in alike if keys == word.keys or word.span in self.mentions(keys)), None)

    def renamed(self, keys: Keys, new: str) -> str:
        """Raises DiagnosticError."""
        trial = Document(self.document.path, self.document.text)
        edits.rename(trial, keys, new)
        return trial.text

    def mentions(self, keys: Keys) -> list[Span]:
        try:
            return list(_changed_words(self.file, self.document.text, self.renamed(keys, _STAND_IN), keys[-1]))
        except DiagnosticError:
            return []

    def place_of(self, keys: Keys) -> Span:
        line = (self.design.span(*keys) or Span(self.file)).line or 1
        found = re.search(rf"(?<![\w-]){re.escape(keys[-1])}(?![\w-])", self.lines[line - 1])
        return Span(self.file, line, found.start() + 1, len(keys[-1])) if found else Span(self.file, line, 1)

    def in_a_kernel(self, word: Word) -> Symbol | None:
        """A param that a region sets, or a symbol that the design fills, reads, copies or launches."""
        keys, regions = word.keys, list(self.design.regions)
        if len(keys) == 4 and keys[0] == "regions" and keys[2] in ("params", "symbols") and not word.in_value:
            regions = [each for each in regions if each == keys[1]]
        elif word.in_value and keys[-1] in _NAMING_A_GLOBAL:
            named = self.design.find_symbol(str(self.document.get(keys)))
            regions = [named[0]] if named else regions
        else:
            return None
        indexes = (self.names.texts.index(real(self.design.kernel_path(each))) for each in regions)
        return next((Symbol(each, each.globals[word.text]) for each in indexes if word.text in each.globals), None)

    def definition(self, word: Word) -> list[Span]:
        if word.in_value and word.keys[::2] == ("regions", "kernel") and word.keys[1] in self.design.regions:
            found = self.names.texts.find(self.design.kernel_path(word.keys[1]))
            return [Span(real(found), 1, 1)] if found else []
        if keys := self.entry(word):
            return [self.place_of(keys)]
        return [symbol.binding.span] if (symbol := self.in_a_kernel(word)) else []

    def hover(self, word: Word) -> Hover | None:
        if keys := self.entry(word):
            facts = self.document.comments(keys)
            if keys[0] == "parameters":
                with suppress(DiagnosticError, KeyError):  # It may be at fault, or one that it uses may be.
                    facts.insert(0, f"{keys[1]} = {Scope(self.design).names[keys[1]]}")
            return Hover(word.span, [shortened(self.lines[self.place_of(keys).line - 1].strip())], facts)
        if symbol := self.in_a_kernel(word):
            found = hover(self.names, symbol.home, symbol.binding.at)
            return found and found._replace(span=word.span)
        if word.in_value:
            return None
        data = self.document.get(())
        model = table_at(word.keys, data) or table_at((*word.keys, ""), data)
        return Hover(word.span, [word.text], [model.__doc__]) if model and model.__doc__ else None

    def outline(self) -> list[Heading]:
        last_lines: dict[Keys, int] = {}
        for keys, span in self.design.origin.spans.items():
            for end in range(1, len(keys) + 1):
                last_lines[keys[:end]] = max(last_lines.get(keys[:end], 0), span.line)

        def heading(keys: Keys, children: tuple[Heading, ...] = ()) -> Heading:
            span = self.place_of(keys)
            return Heading(keys[-1], "entry", keys[-2], span, span.line, last_lines.get(keys, span.line), children)

        entries = list(self.entries())
        found = [
            heading(keys, tuple(heading(each) for each in entries if each[2:] and each[:2] == keys))
            for keys in entries
            if len(keys) == 2
        ]
        return sorted(found, key=lambda each: each.first_line)


def _changed_words(file: str, old: str, new: str, word: str) -> Iterator[Span]:
    """Each `word` of the old text that is `_STAND_IN` in the new."""
    pattern = re.compile(rf"(?<!\w)(?:{re.escape(word)}|{_STAND_IN})(?!\w)")
    for before, after in zip(pattern.finditer(old), pattern.finditer(new), strict=False):
        if after[0] == _STAND_IN:
            start = before.start()
            yield Span(file, old.count("\n", 0, start) + 1, start - old.rfind("\n", 0, start), len(word))


def _with_param_renamed(design: str, texts: Texts, kernel: str, old: str, new: str) -> str:
    text = texts.text(design)
    document = document_of(design, text)
    if document is None or document.text != text or (toml := document.design.origin.toml) is None:
        return text
    for name, region in document.design.regions.items():
        if old in region.params and real(document.design.kernel_path(name)) == kernel:
            toml = toml.rename(("regions", name, "params", old), new)
    return toml.text


def param_renamed(design: str, texts: Texts, kernel: str, old: str, new: str) -> Iterator[Change]:
    """In each region that runs the kernel."""
    return changes_between(design, texts.text(design), _with_param_renamed(design, texts, kernel, old, new))


def param_mentions(design: str, texts: Texts, kernel: str, name: str) -> Iterator[Span]:
    return _changed_words(design, texts.text(design), _with_param_renamed(design, texts, kernel, name, _STAND_IN), name)
