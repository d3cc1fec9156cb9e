"""Reads the calls of `cslc` out of a shell script, without running it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

_PIECE = re.compile(r"""(?<!\S)#.*|((?:"[^"]*"|'[^']*'|\\.|\$\(.*?\)|\$\{.*?\}|(?<=\S)#|[^\n;&|()#"'\\])+)""")
"""A comment, or a command."""
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^}]*))?\}")
_ASSIGNMENT = re.compile(r"(\w+)(\+?)=(.*)", re.DOTALL)
_REDIRECTION = re.compile(r"\d*[<>]")
_UNKNOWN = re.compile(r"[$`]")
_OPENING, _CLOSING = ("if", "case", "for", "while", "until"), ("fi", "esac", "done")
_LEADING = ("if", "then", "else", "elif", "do", "!", "{", "time", "exec", "env", "export", "local", "readonly")
_EXITING_FLAGS = ("-h", "--h", "--vers")


def calls_of_cslc(script: str) -> Iterator[tuple[str, ...]]:
    """Variables count where the script gives them a plain value or a default. A call that needs more is left out."""
    if "cslc" not in script:
        return
    variables: dict[str, str] = {}
    depth = 0
    for words in _commands(script, variables):
        depth += (words[0] in _OPENING) - (words[0] in _CLOSING)
        words = list(dropwhile(_LEADING.__contains__, words))
        command = list(dropwhile(_ASSIGNMENT.fullmatch, words))
        if not command:
            _assign(words, variables, is_sure=depth == 0)
        elif command[0] in ("for", "read", "unset"):
            for name in command[1:]:
                variables.pop(name, None)
        elif Path(command[0]).name == "cslc":
            end = next((at for at, word in enumerate(command) if _REDIRECTION.match(word)), None)
            call = tuple(command[1:end])
            if call and not any(_UNKNOWN.search(word) or word.startswith(_EXITING_FLAGS) for word in call):
                yield call


def _commands(script: str, variables: dict[str, str]) -> Iterator[list[str]]:
    """The words of each, with the variables as they are by then."""

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], found[0] if found[3] is None else found[3])

    for command in _PIECE.findall(script.replace("\\\n", " ")):
        with suppress(ValueError):
            if words := shlex.split(_VARIABLE.sub(value, re.sub(r"\$\(.*?\)", "$", command))):
                yield words


def _assign(words: list[str], variables: dict[str, str], is_sure: bool) -> None:
    """An unknown value that only a branch gives, such as that of an option, leaves the default standing."""
    for found in filter(None, map(_ASSIGNMENT.fullmatch, words)):
        name, appends, value = found.groups()
        if not _UNKNOWN.search(value) and (name in variables or not appends):
            variables[name] = variables[name] + value if appends else value
        elif is_sure:
            variables.pop(name, None)
