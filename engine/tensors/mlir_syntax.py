"""As much of MLIR's syntax as all dialects share: brackets, and where an operation begins."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from meshwright.engine.tensors.parser import Reader

MAX_NESTING = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_TOKEN = re.compile(
    r"""(?P<blank>(?:\s|//[^\n]*|\{-\#.*?\#-\})++)
    |@?"(?:[^"\\\n]|\\.)*+"
    |%[\w.$-]++(?:\#[0-9]++)?
    |[\#!@^]?[\w.$]++
    |->|<=|.""",
    re.VERBOSE | re.DOTALL,
)
_OPERATION = re.compile(r'"?[A-Za-z_]\w*\.[\w.]+"?|module|return|call|[%^].+')
_CONTINUING = (*_CLOSERS, ":", "->", ",", "=", "attributes", "else", "do")


class Token(NamedTuple):
    """An opening bracket holds all up to its closing one."""

    text: str
    at: int
    line: int
    begins_line: bool
    inside: list[Token]


def tokens_of(reader: Reader) -> list[Token]:
    stack, line, begins_line = [Token("", 0, 0, True, [])], 1, True
    for found in _TOKEN.finditer(reader.text):
        text, opener = found[0], stack[-1]
        if found["blank"]:
            line, begins_line = line + text.count("\n"), begins_line or "\n" in text
            continue
        if text == '"':
            raise reader.fault("this quote is not closed on its line", found.start())
        if text == _CLOSERS.get(opener.text):
            stack.pop()
        elif text in ")]}":
            if not opener.text:
                raise reader.fault(f"this {text!r} closes nothing", found.start())
            wanted = f"{_CLOSERS[opener.text]!r}, for the {opener.text!r} on line {opener.line}"
            raise reader.fault(f"expected {wanted}", found.start())
        else:
            opener.inside.append(Token(text, found.start(), line, begins_line, []))
            if text in _CLOSERS:
                stack.append(opener.inside[-1])
        if len(stack) > MAX_NESTING:
            raise reader.fault(f"brackets nest at most {MAX_NESTING} deep", found.start())
        begins_line = False
    if len(stack) > 1:
        raise reader.fault(f"this {stack[-1].text!r} is never closed", stack[-1].at)
    return stack[0].inside


def statements(reader: Reader, tokens: Sequence[Token]) -> list[list[Token]]:
    """An operation or an alias begins a line, and goes on over the lines that begin neither."""
    found: list[list[Token]] = []
    for index, token in enumerate(tokens):
        following = [each.text for each in tokens[index + 1 : index + 2]]
        is_alias = token.text[0] in "#!" and following == ["="]
        can_begin = is_alias or bool(_OPERATION.fullmatch(token.text))
        is_awaited = bool(found) and tokens[index - 1].text in ("=", ",", ":", "->")
        if can_begin and not is_awaited and (token.begins_line or not found or token.text == "return"):
            found.append([token])
        elif found and (is_awaited or not token.begins_line or token.text in _CONTINUING or following == ["("]):
            found[-1].append(token)
        else:
            raise reader.fault(f"expected an operation or an alias, found {token.text[:20]!r}", token.at)
    return found
