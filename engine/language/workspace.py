"""The language service: the files that an editor has open, and all that it may ask about them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, Span, warning
from meshwright.engine.language import describing, renaming
from meshwright.engine.language.answers import Completions, Heading, Hover, Remedy, Signature
from meshwright.engine.language.checker import MOST_UNITS, Checker, Overtaken
from meshwright.engine.language.completion import complete
from meshwright.engine.language.design_completion import complete_design
from meshwright.engine.language.design_cursor import cursor_at, document_of
from meshwright.engine.language.design_names import DesignNames, Word, param_mentions
from meshwright.engine.language.fixes import remedy_for
from meshwright.engine.language.names import Names, Symbol
from meshwright.engine.language.texts import Change, Texts, changes_between, is_design
from meshwright.engine.language.users import User

_PAUSE_SECONDS = 0.05
"""The keys of one burst, and the questions that follow an edit, come within this."""


class _InDesign(NamedTuple):
    names: DesignNames
    word: Word


class Workspace:
    """Files go by their `real` names, and a place is a `Span` with no length. No answer waits for a compile."""

    def __init__(self, tell: Callable[[], None] = lambda: None) -> None:
        """`tell` is called, on the checking thread, whenever `diagnostics` may have changed."""
        self.texts, self._tell = Texts(), tell
        self._checker = Checker(self.texts, tell, MOST_UNITS)
        self._failures: list[Diagnostic] = []
        self._thread: threading.Thread | None = None
        self._is_due = self._disk_has_changed = False
        self._lock = threading.Lock()

    def edit(self, file: str, text: str | None) -> None:
        """Opens or changes a file, or with None closes it."""
        self.texts.put(file, text)

    def prefer(self, users: Sequence[User]) -> None:
        """A file takes its params from these, if it can."""
        self._checker.preferred = users

    def saved(self) -> None:
        self._disk_has_changed = True

    def check(self) -> list[Diagnostic]:
        """On the caller's thread, and to the end."""
        if self._disk_has_changed:
            self._disk_has_changed = False
            self._checker.forget_the_disk()
        self._failures = []
        self._checker.check()
        return self.diagnostics

    def check_soon(self) -> None:
        """On a thread of its own. A check that is under way is given up."""
        with self._lock:
            self._is_due = True
            self._checker.edited.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep_checking, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._is_due = False
            self._checker.edited.set()

    def wait(self, seconds: float) -> bool:
        """Whether the checking has ended by then."""
        if thread := self._thread:
            thread.join(seconds)
        return self._thread is None

    def _keep_checking(self) -> None:
        while True:
            time.sleep(_PAUSE_SECONDS)
            with self._lock:
                self._checker.edited.clear()
                if not self._is_due:
                    self._thread = None
                    return
                self._is_due = False
            try:
                with suppress(Overtaken):
                    self.check()
            except Exception as failure:  # Whatever half-typed text does to the compiler, the editor goes on.
                message = f"meshwright failed on this text, and has not checked it: {failure!r}"
                self._failures = [
                    warning("internal-error", message, Span(file)) for file in list(self.texts.typed)[-1:]
                ]
                self._tell()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Of the open files, and of the programs that they are part of."""
        return self._failures or self._checker.diagnostics()

    @contextmanager
    def _answering(self, file: str) -> Iterator[Names]:
        """Python runs one thread at a time, so the check stands aside."""
        self._checker.may_work.clear()
        try:
            yield Names(self.texts, self._checker.analyses(file))
        finally:
            self._checker.may_work.set()

    def _in_design(self, names: Names, at: Span) -> _InDesign | None:
        """None in CSL, and where there is no word."""
        document = document_of(at.file, self.texts.text(at.file)) if is_design(at.file) else None
        if document is None:
            return None
        design = DesignNames(document, names)
        word = design.word_at(at.line, at.column)
        return _InDesign(design, word) if word else None

    def _symbols(self, names: Names, at: Span) -> list[Symbol]:
        """In a design, the caller has made sure that the word names none of its entries."""
        if is_design(at.file):
            found = self._in_design(names, at)
            symbol = found.names.in_a_kernel(found.word) if found else None
            return [symbol] if symbol else []
        index = self.texts.index(at.file)
        word = index.word_at(at.line, at.column)
        return [] if word is None else names.symbols_at(index, word)

    def completions(self, at: Span) -> Completions:
        with self._answering(at.file) as names:
            if not is_design(at.file):
                return complete(names, self.texts.index(at.file), at.line, at.column)
            text = self.texts.text(at.file)
            document = document_of(at.file, text) or document_of(at.file, "")
            assert document
            return complete_design(document, self.texts, cursor_at(text, at.line, at.column))

    def signature(self, at: Span) -> Signature | None:
        if is_design(at.file):
            return None
        with self._answering(at.file) as names:
            index = self.texts.index(at.file)
            return describing.signature_at(names, index, index.after(at.line, at.column))

    def hover(self, at: Span) -> Hover | None:
        with self._answering(at.file) as names:
            if is_design(at.file):
                found = self._in_design(names, at)
                return found.names.hover(found.word) if found else None
            index = self.texts.index(at.file)
            word = index.word_at(at.line, at.column)
            return None if word is None else describing.hover(names, index, word)

    def definitions(self, at: Span) -> list[Span]:
        with self._answering(at.file) as names:
            if is_design(at.file):
                found = self._in_design(names, at)
                return found.names.definition(found.word) if found else []
            index = self.texts.index(at.file)
            word = index.word_at(at.line, at.column)
            file = None if word is None else names.file_at(index, word)
            return [Span(file, 1, 1)] if file else [each.binding.span for each in self._symbols(names, at)]

    def references(self, at: Span) -> list[Span]:
        """With the declaration."""
        with self._answering(at.file) as names:
            found = self._in_design(names, at)
            if found and (keys := found.names.entry(found.word)):
                return found.names.mentions(keys)
            spans = []
            for symbol in self._symbols(names, at):
                spans += [index.span(word) for index, word in names.mentions(symbol)]
                if symbol.binding.kind == "param":
                    for design in names.designs():
                        spans += param_mentions(design, self.texts, symbol.home.path, symbol.binding.name)
            return list(dict.fromkeys(spans))

    def renamable(self, at: Span) -> Span:
        """The name that a rename from here would change. Raises DiagnosticError."""
        with self._answering(at.file) as names:
            found = self._in_design(names, at)
            if found and found.names.entry(found.word):
                return found.word.span
            if not (symbols := self._symbols(names, at)):
                raise renaming.refusal("there is no name here that this program declares")
            renaming.check_renamable(symbols[0])
            index = self.texts.index(at.file)
            return found.word.span if found else index.span(index.word_at(at.line, at.column) or 0)

    def rename(self, at: Span, new: str) -> list[Change]:
        """It may compile the program, so call it off the editor's thread. Raises DiagnosticError."""
        self.renamable(at)
        names = Names(Texts(self.texts.typed), self._checker.analyses(at.file))
        found = self._in_design(names, at)
        if found and (keys := found.names.entry(found.word)):
            if found.names.document.text != found.names.text:
                raise renaming.refusal("mend the design's TOML first")
            changes = list(changes_between(at.file, found.names.text, found.names.renamed(keys, new)))
            renaming.check_compile(at.file, names.texts, changes, [User(at.file)])
            return changes
        return renaming.rename(names, self._symbols(names, at)[0], new, self._checker)

    def outline(self, file: str) -> list[Heading]:
        with self._answering(file) as names:
            if not is_design(file):
                return describing.outline(self.texts.index(file))
            document = document_of(file, self.texts.text(file))
            return DesignNames(document, names).outline() if document else []

    def remedies(self, file: str, lines: range) -> list[Remedy]:
        """For the diagnostics on those lines."""
        there = (each for each in self.diagnostics if each.span and each.span.file == file and each.span.line in lines)
        return self.remedies_for(there)

    def remedies_for(self, diagnostics: Iterable[Diagnostic]) -> list[Remedy]:
        found = filter(None, (remedy_for(each, self.texts) for each in diagnostics))
        return list({tuple(each.changes): each for each in found}.values())
