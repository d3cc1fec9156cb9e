"""Splits CSL source into tokens. No token spans lines, so an editor can color one line at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


class TokenKind(StrEnum):
    KEYWORD = "keyword"
    TYPE = "type"
    BUILTIN = "builtin"
    CONSTANT = "constant"
    NAME = "name"
    NUMBER = "number"
    STRING = "string"
    """Or a character, in single quotes."""
    COMMENT = "comment"
    OPERATOR = "operator"
    INVALID = "invalid"
    END = "end"


class Token(NamedTuple):
    kind: TokenKind
    text: str
    line: int
    column: int
    """Counts from 1."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RESERVED = _words(
    "and break comptime const continue else enum export extern fn for if inline or param return struct switch task"
    " var while"
)
"""Never names. The other keywords are special only in their place."""

KEYWORDS = RESERVED | _words("align anytype asm layout linkname linksection noinline packed union volatile")
_TYPES = _words(
    "anyopaque bf16 bool cb16 color comptime_float comptime_int comptime_string comptime_struct control_task_id"
    " data_task_id direction dsr_dest dsr_fifo_dest dsr_fifo_src1 dsr_src0 dsr_src1 f16 f32 fabin_dsd fabout_dsd"
    " fifo_dsd i8 i16 i32 i64 imported_module input_queue local_task_id mem1d_dsd mem4d_dsd output_queue type u8 u16"
    " u32 u64 ut_id void xdsr"
)
_WORD_KINDS = {
    **dict.fromkeys(KEYWORDS, TokenKind.KEYWORD),
    **dict.fromkeys(_TYPES, TokenKind.TYPE),
    **dict.fromkeys(_words("true false NORTH SOUTH EAST WEST RAMP"), TokenKind.CONSTANT),
}
_LINES_KEPT = 4096
_GROUP_KINDS = {kind.value: kind for kind in TokenKind}

_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_][A-Za-z0-9_]*)
    |(?P<comment>//.*)
    |(?P<number>0[xX][0-9a-fA-F_]+(?:\.[0-9a-fA-F]+)?[pP][-+]?[0-9]+|0[xXbBoO]\w*
        |[0-9][0-9_]*(?:\.(?![*.])[0-9_]*)?(?:[eE][-+]?[0-9]+)?\w*)
    |(?P<operator><<=|>>=|\.\*|->|=>|<<|>>|[-+*/%&|^=!<>]=|[-+*/%&|^~!<>=.,:;(){}\[\]])
    |(?P<builtin>@[A-Za-z_][A-Za-z0-9_]*)
    |(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)++')
    |(?P<invalid>["'].*|\S)""",
    re.VERBOSE,
)


def tokenize_line(text: str, line: int = 1) -> list[Token]:
    """Every token of one line, comments too. What is not CSL becomes an INVALID token."""
    tokens = []
    for match in _TOKEN.finditer(text):
        word, group = match.group(), match.lastgroup
        kind = _WORD_KINDS.get(word, TokenKind.NAME) if group == "name" else _GROUP_KINDS[str(group)]
        tokens.append(Token(kind, word, line, match.start() + 1))
    return tokens


@lru_cache(maxsize=_LINES_KEPT)
def _code_of_line(text: str, line: int) -> tuple[Token, ...]:
    """Remembered, since a key changes one line of a file."""
    return tuple(token for token in tokenize_line(text, line) if token.kind is not TokenKind.COMMENT)


def tokenize(source: str) -> list[Token]:
    """The tokens that the parser reads: no comments, and END at the end."""
    tokens = [token for number, text in enumerate(source.split("\n"), 1) for token in _code_of_line(text, number)]
    line, column = (tokens[-1].line, tokens[-1].column + len(tokens[-1].text)) if tokens else (1, 1)
    return [*tokens, Token(TokenKind.END, "", line, column)]


def on_one_line(tokens: Iterable[Token]) -> str:
    """With a space wherever there was any."""
    pieces, end = [], None
    for token in tokens:
        pieces.append(token.text if end in (None, (token.line, token.column)) else f" {token.text}")
        end = (token.line, token.column + len(token.text))
    return "".join(pieces)
