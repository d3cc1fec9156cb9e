"""The names of one CSL text: where each is declared, and what sees it. It needs no params, and takes broken text."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache, partial
from typing import NamedTuple

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl.lexer import RESERVED, Token, TokenKind, on_one_line
from meshwright.engine.csl.limits import deep_recursion
from meshwright.engine.csl.parser import Parser
from meshwright.engine.csl.token_stream import WORDS
from meshwright.engine.diagnostics import Span

OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_FILES_KEPT = 64
_LONGEST_STATEMENT = 4000
"""In tokens. Looking back for an open bracket goes no further."""


class Role(Enum):
    DECLARED = auto()
    USED = auto()
    MEMBER = auto()
    """After a dot, as in `math.sqrt`."""
    KEY = auto()
    """Of a struct's value, as in `.{ .extent = 4 }`."""
    LABEL = auto()


@dataclass(eq=False)
class Binding:
    """Places are numbers of tokens."""

    name: str
    kind: str
    """Its keyword; or `argument`, `capture` or `field`. A top-level `comptime` or `layout` block is one too."""
    at: int
    span: Span
    tokens: range
    """The whole declaration."""
    parent: Binding | None
    """The top-level one that holds it."""
    compiled_at: Span
    """Where the compiler takes it to be declared."""
    reach: range = range(0)
    """The tokens that see a local."""
    key: tuple[object, ...] = ()
    """It stays the same while other lines are edited."""


class Bracket(NamedTuple):
    """One that is open at some token."""

    at: int
    argument: int
    """The commas between it and that token."""
    key: str
    """The field whose value that token is in, if this begins a struct's value."""


def index_of(path: str, text: str) -> Index:
    return _indexer(path)(text)


@lru_cache(maxsize=_FILES_KEPT)
def _indexer(path: str) -> Callable[[str], Index]:
    """It keeps the latest text's alone. After an edit, all the files but one are as they were."""
    return lru_cache(maxsize=1)(partial(Index, path))


class Index:
    def __init__(self, path: str, text: str) -> None:
        reader = _Reader(path, text)
        with deep_recursion():
            self.source = reader.file()
        self.path, self.lines, self.tokens = path, text.split("\n"), reader.tokens
        self.bindings, self._roles = reader.bindings, reader.roles
        self.declared = {each.at: each for each in self.bindings}
        self.globals: dict[str, Binding] = {}
        self._locals: dict[str, list[Binding]] = {}
        counts = Counter[tuple[object, ...]]()
        for each in self.bindings:
            key = (*(each.parent.key if each.parent else ()), each.name)
            counts[key] += 1
            each.key = (*key, counts[key])
            if each.reach:
                self._locals.setdefault(each.name, []).append(each)
            elif each.parent is None and each.kind not in ("comptime", "layout"):
                self.globals.setdefault(each.name, each)

    def text(self, at: int) -> str:
        return self.tokens[at].text if 0 <= at < len(self.tokens) else ""

    def span(self, at: int) -> Span:
        token = self.tokens[at]
        return Span(self.path, token.line, token.column, len(token.text))

    def after(self, line: int, column: int) -> int:
        """The first token that starts at or after a place."""
        return min(bisect_left(self.tokens, (line, column), key=_start), len(self.tokens) - 1)

    def word_at(self, line: int, column: int) -> int | None:
        """The name, builtin or string that the cursor is in, or is just past."""
        following = self.after(line, column)
        for at in (following, following - 1):
            token = self.tokens[max(at, 0)]
            is_there = token.line == line and token.column <= column <= token.column + len(token.text)
            if is_there and token.kind in (*WORDS, TokenKind.BUILTIN, TokenKind.STRING):
                return max(at, 0)
        return None

    def role(self, at: int) -> Role | None:
        """What the parser skipped after an error is told from the tokens before it."""
        if at in self._roles or not self.source.errors or self.tokens[at].kind not in WORDS:
            return self._roles.get(at)
        if self.text(at - 1) == ".":
            return role_after_dot(self.text(at - 2))
        return None if self.text(at) in RESERVED else Role.USED

    def resolve(self, name: str, at: int) -> Binding | None:
        """What a name would mean at a token."""
        seen = [each for each in self._locals.get(name, ()) if at in each.reach]
        return seen[-1] if seen else self.globals.get(name)

    def visible(self, at: int) -> list[Binding]:
        """The nearest first."""
        seen = [each for each in reversed(self.bindings) if at in each.reach]
        return [each for each in (*seen, *self.globals.values()) if self.resolve(each.name, at) is each]

    def named(self, name: str) -> list[int]:
        return [at for at, token in enumerate(self.tokens) if token.text == name]

    def holder(self, at: int) -> Binding | None:
        """The innermost declaration that a token is part of."""
        return next((each for each in reversed(self.bindings) if at in each.tokens), None)

    def partner(self, at: int) -> int:
        """The bracket that pairs with this one; or else the end of the text that was searched."""
        step, depth = 1 if self.text(at) in OPENERS else -1, 0
        for other in range(at, len(self.tokens) if step > 0 else -1, step):
            depth += (self.text(other) in OPENERS) - (self.text(other) in CLOSERS)
            if not depth:
                break
        return other

    def brackets(self, at: int) -> Iterator[Bracket]:
        """Those of its statement that are open at a token, from the innermost out."""
        commas, key, first = 0, "", max(at - _LONGEST_STATEMENT, 0)
        while (at := at - 1) >= first and (text := self.text(at)) != ";":
            if text in CLOSERS:
                at = self.partner(at)
            elif text == "{" and "." not in (self.text(at - 1), self.text(at + 1)):
                return
            elif text in OPENERS:
                yield Bracket(at, commas, key)
                commas, key = 0, ""
            elif text == "=" and not commas and self.role(at - 1) is Role.KEY:
                key = self.text(at - 1)
            commas += text == ","

    def blocks_around(self, at: int) -> list[Span]:
        found = []
        while (at := at - 1) >= 0:
            if self.text(at) == "}":
                at = self.partner(at)
            elif self.text(at) == "{":
                found.append(self.span(at))
        return found

    def written(self, tokens: range) -> str:
        return on_one_line(self.tokens[tokens.start : tokens.stop])


def role_after_dot(before: str) -> Role:
    return Role.KEY if before in ("{", ",") else Role.MEMBER


def _start(token: Token) -> tuple[int, int]:
    return token.line, token.column


class _Reader(Parser):
    """Notes each name as the parser meets it, so that a declaration counts even if the rest of it does not parse."""

    def __init__(self, path: str, source: str) -> None:
        super().__init__(path, source)
        self.bindings: list[Binding] = []
        self.roles: dict[int, Role] = {}
        self._top: Binding | None = None
        self._scopes: list[list[Binding]] = []
        self._kind = ""
        """Of the names that are read next; empty if they are labels."""

    def _bind(self, kind: str, at: int) -> None:
        span = self.span(self.tokens[at])
        binding = Binding(self.tokens[at].text, kind, at, span, range(at, at + 1), self._top, span)
        self.bindings.append(binding)
        self.roles[at] = Role.DECLARED
        if self._top is None:
            self._top = binding
        elif self._scopes and kind != "field":
            self._scopes[-1].append(binding)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        """After an error it lasts as far as the token at fault, which is where the cursor usually is."""
        self._scopes.append([])
        end = 1
        try:
            yield
            end = 0
        finally:
            for each in self._scopes.pop():
                each.reach = range(each.tokens.stop, self.position + end)

    @contextmanager
    def _declaring(self, kind: str) -> Iterator[None]:
        """The first name that is read inside is declared by all that is."""
        start, count, self._kind = self.position, len(self.bindings), kind
        try:
            yield
        finally:
            self._kind = ""
            if len(self.bindings) > count and self.bindings[count].kind == kind:
                self.bindings[count].tokens = range(start, self.position)

    def top_level(self, source: s.SourceFile) -> None:
        start, self._top = self.position, None
        if self.token.text in ("comptime", "layout"):
            self._bind(self.token.text, start)
            del self.roles[start]
        try:
            with self._scope():
                super().top_level(source)
        finally:
            if self._top:
                self._top.tokens = range(start, self.position)

    def name(self) -> str:
        kind, self._kind, before = self._kind, "", self.tokens[self.position - 1].text
        name = super().name()
        if kind or before in ("fn", "task"):
            self._bind(kind or before, self.position - 1)
        else:
            self.roles[self.position - 1] = Role.LABEL
        return name

    def field_name(self) -> str:
        name, at = super().field_name(), self.position - 1
        if self.tokens[at - 1].text == ".":
            self.roles[at] = role_after_dot(self.tokens[at - 2].text)
        else:
            self._bind("field", at)
        return name

    def variable(self, storage: str = "", comptime: bool = False) -> s.VariableDeclaration:
        with self._declaring("param" if self.token.text == "color" else self.token.text):
            return super().variable(storage, comptime)

    def parameter(self) -> s.Parameter:
        if ":" not in (self.peek(), self.peek(1 + (self.token.text == "comptime"))):
            return super().parameter()
        with self._declaring("argument"):
            return super().parameter()

    def captures(self) -> list[str]:
        def capture() -> str:
            with self._declaring("capture"):
                return self.name()

        self.expect("|")
        return self.separated(capture, "|")

    def primary(self) -> s.Node:
        start, node = self.position, super().primary()
        if isinstance(node, s.Name) and self.position == start + 1:
            self.roles[start] = Role.USED
        return node

    def control(self) -> s.Node:
        with self._scope():
            node, captures = super().control(), self._scopes[-1]
        for each in captures:
            each.compiled_at = node.span
        return node

    def block(self, label: str | None = None) -> s.Block:
        with self._scope():
            return super().block(label)

    def tensor_access(self) -> s.Node:
        with self._scope():
            return super().tensor_access()

    def type_constructor(self) -> s.Node:
        with self._scope():
            return super().type_constructor()
