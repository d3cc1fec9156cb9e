"""Where a cursor is among a design's keys, even while its line is not yet TOML."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.diagnostics import DiagnosticError, Span

_HEADER = re.compile(r"\s*\[([^\[\],]*)\]\s*(#.*)?$")
_TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"?|'[^']*'?|[\w-]+|\S""")
_LINES_BLANKED = 3


class Cursor(NamedTuple):
    keys: Keys
    """Of the value that it is in; or, if it is in a key, of the table that has that key."""
    in_value: bool
    quote: str
    """What has been typed of the string that it is in, with its opening quote."""
    in_comment: bool
    before: str
    """Its line, as far as it."""
    after: str


def cursor_at(text: str, line: int, column: int) -> Cursor:
    lines = text.split("\n")
    whole = lines[line - 1] if line <= len(lines) else ""
    before, after = whole[: column - 1], whole[column - 1 :]
    tokens = _TOKEN.findall(before)
    if tokens[:1] == ["["]:
        keys: Keys = ()
        del tokens[0]
    else:
        keys = _last_header(lines[: line - 1])
    tables, in_value, lists = [keys], False, 0
    for previous, token in zip(["", *tokens], tokens, strict=False):
        if token in (".", "=") and not in_value:
            keys, in_value = (*keys, _bare(previous)), token == "="
        elif token == "{":
            tables.append(keys)
            in_value = False
        elif token == "}" and tables[1:]:
            keys, in_value = tables.pop(), True
        elif token == "," and tables[1:] and not lists:
            keys, in_value = tables[-1], False
        lists += (token == "[") - (token == "]")
    last = tokens[-1] if tokens else ""
    is_open = last.startswith(("'", '"')) and (len(last) == 1 or last[-1] != last[0])
    return Cursor(keys, in_value, last if is_open else "", last.startswith("#"), before, after)


def _last_header(lines: list[str]) -> Keys:
    header = next(filter(None, map(_HEADER.match, reversed(lines))), None)
    return tuple(_bare(each) for each in _TOKEN.findall(header[1]) if each != ".") if header else ()


def _bare(key: str) -> str:
    return key.strip("\"'")


def document_of(file: str, text: str) -> Document | None:
    """Without the few lines that are not TOML, if that is enough."""
    lines = text.split("\n")
    for _ in range(_LINES_BLANKED + 1):
        try:
            document = Document(Path(file), "\n".join(lines))
            return document if document.design else None
        except DiagnosticError as problem:
            last = (problem.diagnostics[0].span or Span(file)).line
            if not (written := [at for at, each in enumerate(lines[:last]) if each.strip()]):
                break
            lines[written[-1]] = ""
    return None
