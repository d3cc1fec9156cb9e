"""Turns what a diagnostic knows, a `Fix` or a name that it suggests, into a change of the text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from string import Template

from meshwright.engine.csl.lexer import tokenize_line
from meshwright.engine.csl.library import is_library
from meshwright.engine.diagnostics import Diagnostic, Fix, Span, suggested
from meshwright.engine.language.answers import Remedy
from meshwright.engine.language.index import CLOSERS, OPENERS, Index
from meshwright.engine.language.texts import Change, Point, Texts, is_design, real, replacing

_LOOK_BACK = 2
"""A fix may begin this many tokens before its diagnostic's place."""
_WORDS = (r"@?\w+", r"[\w.-]*\w", r"<?[\w./-]*\w>?")
"""What may have been misspelled: a name, a file, or a path."""


def remedy_for(diagnostic: Diagnostic, texts: Texts) -> Remedy | None:
    span = diagnostic.span
    if span is None or not span.line or is_library(span.file):
        return None
    span = span._replace(file=real(span.file))
    if name := suggested(diagnostic.message):
        return next(_respellings(diagnostic, span, name, texts), None)
    remedies = (each for fix in diagnostic.fixes for each in _remedies(diagnostic, span, fix, texts.index(span.file)))
    return next(remedies, None)


def _respellings(diagnostic: Diagnostic, span: Span, new: str, texts: Texts) -> Iterator[Remedy]:
    """The old word is the one, in both the message and the statement, that is nearest to the new."""
    last = span.line if is_design(span.file) else _statement_end(texts.index(span.file), span)
    lines = texts.text(span.file).split("\n")[span.line - 1 : last]
    said = diagnostic.message.partition("; did you mean")[0]
    words = {word.lower(): word for pattern in _WORDS for word in re.findall(pattern, said) if word != new}
    for old in map(words.__getitem__, get_close_matches(new.lower(), words)):
        for number, line in enumerate(lines, span.line):
            start = max(span.column - 1, 0) if number == span.line else 0
            if found := re.compile(rf"(?<!\w){re.escape(old)}(?!\w)").search(line, start):
                change = replacing(Span(span.file, number, found.start() + 1, len(old)), new)
                yield Remedy(f"Change {old} to {new}", diagnostic, [change])


def _statement_end(index: Index, span: Span) -> int:
    at = index.after(span.line, span.column)
    return index.tokens[index.partner(at + 1)].line if index.text(at + 1) == "(" else span.line


def _remedies(diagnostic: Diagnostic, span: Span, fix: Fix, index: Index) -> Iterator[Remedy]:
    """Where the old tokens take in the diagnostic's place, or lie inside the call that begins there."""
    if not fix.old:
        yield Remedy(f"Insert {fix.new}", diagnostic, [replacing(span._replace(length=0), fix.new)])
        return
    place = index.after(span.line, span.column)
    last = index.partner(place + 1) if index.text(place).startswith("@") else place
    pattern = re.findall(r"\$\w|\S+", " ".join(token.text for token in tokenize_line(fix.old)).replace("$ ", "$"))
    for first in range(max(place - _LOOK_BACK, 0), last + 1):
        holes: dict[str, str] = {}
        if (end := _match(index, first, pattern, holes)) > place:
            old, new = index.written(range(first, end)), Template(fix.new).substitute(holes)
            title = f"Change {old} to {new.strip()}" if new.strip() else f"Remove {old.strip(', ')}"
            yield Remedy(title, diagnostic, [_change(index, first, end, new)])


def _match(index: Index, at: int, pattern: list[str], holes: dict[str, str]) -> int:
    """The token after the match, or -1."""
    for part in pattern:
        start = at
        if part.startswith("$"):
            while index.text(at) not in (*CLOSERS, ",", ";", ""):
                at = (index.partner(at) if index.text(at) in OPENERS else at) + 1
            holes[part[1:]] = index.written(range(start, at))
        elif index.text(at) == part:
            at += 1
        if at == start:
            return -1
    return at


def _change(index: Index, first: int, end: int, new: str) -> Change:
    """What is removed takes its spaces with it, and its line if it leaves that empty."""
    head, tail = index.tokens[first], index.tokens[end - 1]
    start: Point = head.line, head.column
    stop: Point = tail.line, tail.column + len(tail.text)
    before, after = index.lines[head.line - 1][: head.column - 1], index.lines[tail.line - 1][stop[1] - 1 :]
    if not (new or before.strip() or after.strip()) and tail.line < len(index.lines):
        start, stop = (head.line, 1), (tail.line + 1, 1)
    elif not new and before.endswith(" "):
        stop = tail.line, stop[1] + len(after) - len(after.lstrip())
    elif new.startswith(" "):
        start = head.line, len(before.rstrip()) + 1 if before.strip() else head.column
    return Change(index.path, start, stop, new)
