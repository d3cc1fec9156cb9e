"""The parser's cursor over a file's tokens, and the values of literals."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from meshwright.engine.csl.lexer import RESERVED, Token, TokenKind, on_one_line, tokenize
from meshwright.engine.csl.limits import MAX_INTEGER_BITS
from meshwright.engine.csl.problems import CslError
from meshwright.engine.diagnostics import Fix, Span

_T = TypeVar("_T")
WORDS = (TokenKind.NAME, TokenKind.TYPE, TokenKind.CONSTANT, TokenKind.KEYWORD)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"0": b"\0", b"\\": b"\\", b'"': b'"', b"'": b"'"}
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)", re.DOTALL)
_LONGEST_QUOTE = 40
_HABITS = {
    "&&": ("write 'and'", Fix("&&", "and")),
    "||": ("write 'or'", Fix("||", "or")),
    "++": ("write '+= 1'", Fix("++", " += 1")),
    "/*": ("comments begin with '//'", None),
    ";else": ("no ';' comes before 'else'", Fix("; else", " else")),
}
"""What people bring from C."""
_STRAYS = {
    '"': "this string does not end on its line",
    "'": "this character does not end on its line",
    "#": "CSL has no preprocessor, and its comments begin with '//'",
    **dict.fromkeys("\0\ufffd", "this is not UTF-8 text; save the file as UTF-8"),
    **dict.fromkeys("\u201c\u201d", 'a string goes between plain quotes: "'),
}


class TokenStream:
    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.tokens = tokenize(source)
        self.position = 0
        self.token = self.tokens[0]

    def span(self, token: Token | None = None) -> Span:
        token = token or self.token
        return Span(self.path, token.line, token.column, len(token.text))

    def seek(self, position: int) -> None:
        self.position = min(position, len(self.tokens) - 1)
        self.token = self.tokens[self.position]

    def advance(self) -> Token:
        token = self.token
        self.seek(self.position + 1)
        return token

    def peek(self, distance: int = 1) -> str:
        return self.tokens[min(self.position + distance, len(self.tokens) - 1)].text

    def skip_if(self, text: str) -> bool:
        found = self.token.text == text
        if found:
            self.advance()
        return found

    def expect(self, text: str) -> None:
        if not self.skip_if(text):
            raise self.unexpected(repr(text))

    @property
    def at_end(self) -> bool:
        return self.token.kind is TokenKind.END

    @property
    def at_function(self) -> bool:
        """One that begins a line is taken to be at the top level, whatever braces are open."""
        return self.token.column == 1 and self.token.text in ("fn", "task")

    @property
    def at_name(self) -> bool:
        return self.token.kind in WORDS and self.token.text not in RESERVED

    def name(self) -> str:
        if not self.at_name:
            raise self.unexpected("a name")
        return self.advance().text

    def field_name(self) -> str:
        if self.token.kind not in WORDS:
            raise self.unexpected("a field's name")
        return self.advance().text

    def separated(self, item: Callable[[], _T], closer: str) -> list[_T]:
        """Items with commas between them, and perhaps after them, up to and including `closer`."""
        items = []
        while self.token.text != closer:
            items.append(item())
            if not self.skip_if(",") and self.token.text != closer:
                raise self.unexpected(f"',' or {closer!r}")
        self.advance()
        return items

    def skip_parentheses(self) -> None:
        self.expect("(")
        depth = 1
        while depth and not self.at_end:
            depth += {"(": 1, ")": -1}.get(self.advance().text, 0)

    def skip_statement(self, start: int) -> None:
        """Past the faulty one that begins at token number `start`."""
        failed_at, depth = self.position, 0
        self.seek(start)
        while not (self.at_end or self.at_function) and (depth or self.token.text != "}"):
            text = self.advance().text
            depth += (text == "{") - (text == "}")
            ends = text == ";" or (text == "}" and self.token.text not in ("else", ")", ";", ","))
            if ends and not depth and self.position >= failed_at:
                return

    def text_since(self, start: int) -> str:
        """The source from token number `start` up to here, on one line."""
        return on_one_line(self.tokens[start : self.position])

    def unexpected(self, wanted: str) -> CslError:
        token, before = self.token, self.tokens[max(self.position - 1, 0)]
        if token.kind is TokenKind.INVALID and token.text[0] in _STRAYS:
            return CslError("syntax-error", _STRAYS[token.text[0]], self.span())
        found = "the end of the file" if self.at_end else repr(token.text[:_LONGEST_QUOTE])
        habit, fix = _HABITS.get(before.text + token.text) or _HABITS.get(token.text + self.peek(), ("", None))
        if fix and fix.old == "++" and not self._at_lone_increment():
            fix = None
        span = self.span()
        if wanted == "';'" and (before.line < token.line or self.at_end):
            span, fix = Span(self.path, before.line, before.column + len(before.text), 1), Fix("", ";")
        problem = CslError("syntax-error", f"expected {wanted}, found {found}{f'; {habit}' if habit else ''}", span)
        problem.fixes = (fix,) if fix else ()
        return problem

    def _at_lone_increment(self) -> bool:
        """Inside an expression, `+= 1` would mean something else."""
        first = self.position - (self.peek() != "+")
        near = " ".join(each.text for each in self.tokens[max(first - 3, 0) : first + 3])
        return bool(re.search(r"[;{}] \w+ \+ \+ ;$|: \( \w+ \+ \+ \)$", near))

    def literal(self) -> int | float | bytes:
        span, text = self.span(), self.advance().text
        try:
            value = _quoted(text) if text[0] in "\"'" else _number(text)
        except (ValueError, KeyError, OverflowError):
            what = {'"': "string", "'": "character"}.get(text[0], "number")
            raise CslError("syntax-error", f"{text[:_LONGEST_QUOTE]} is not a valid {what}", span) from None
        if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
            raise CslError("overflow", f"a comptime_int may have at most {MAX_INTEGER_BITS:,} bits", span)
        return value


def _number(text: str) -> int | float:
    text = text.lower().replace("_", "")
    if text.startswith(("0x", "0b", "0o")):
        return float.fromhex(text) if "p" in text else int(text, 0)
    return int(text) if text.isdigit() else float(text)


def _quoted(text: str) -> int | bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1][1:], 16)]) if len(match[1]) == 3 else _ESCAPES[match[1]]

    content = _ESCAPE.sub(unescape, text[1:-1].encode())
    if text[0] == '"':
        return content
    (byte,) = content
    return byte
