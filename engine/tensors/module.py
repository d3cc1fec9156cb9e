"""Reads a TTNN module: its functions, their operations, and each value that has a `#ttnn.ttnn_layout`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, plural, warning
from meshwright.engine.tensors.layout import TensorLayout
from meshwright.engine.tensors.mlir_syntax import Token, statements, tokens_of
from meshwright.engine.tensors.parser import Reader

MAX_BYTES = 64 << 20
_CONTAINERS = ("module", "builtin.module", "ttcore.device_module", "ttcore.cpu_module", "tt.device_module")
_MOVES = ("to_memory_config", "to_layout", "to_tensor_spec", "to_device", "from_device")
_EMPTY_OR_DYNAMIC = r"(?:[0-9]+\s*x\s*)*(?:0+\s*x|[?*])"
_BOOKKEEPING = ("return", "func.return", "ttnn.get_device", "ttnn.deallocate", "ttcore.device", "tt.device")


class Value(NamedTuple):
    name: str
    """As the text has it, such as `%arg0`."""
    shape: tuple[int, ...]
    layout: TensorLayout
    line: int


class Operation(NamedTuple):
    name: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    line: int

    @property
    def is_move(self) -> bool:
        """Whether it only puts a tensor somewhere else, with the same type and shape."""
        if self.name.removeprefix("ttnn.") not in _MOVES or (len(self.operands), len(self.results)) != (1, 1):
            return False
        return len({(each.shape, each.layout.data_type) for each in self.operands + self.results}) == 1

    @property
    def is_bookkeeping(self) -> bool:
        return self.name in _BOOKKEEPING

    @property
    def is_modelled(self) -> bool:
        return self.is_move or self.is_bookkeeping


class Function(NamedTuple):
    name: str
    arguments: tuple[Value, ...]
    operations: tuple[Operation, ...]

    @property
    def values(self) -> list[Value]:
        return [*self.arguments, *(value for each in self.operations for value in each.results)]


class Module(NamedTuple):
    functions: tuple[Function, ...]
    others: tuple[Operation, ...]
    """Those outside any function."""
    unlaid: tuple[int, ...]
    """The line of each tensor that has no TTNN layout, or a size that is not fixed."""

    @property
    def values(self) -> list[Value]:
        return [value for function in self.functions for value in function.values]

    def unmodelled(self) -> dict[str, list[int]]:
        """The lines of each operation that is more than a move, by its name."""
        lines: dict[str, list[int]] = {}
        for each in [*self.others, *(each for function in self.functions for each in function.operations)]:
            if not each.is_modelled:
                lines.setdefault(each.name, []).append(each.line)
        return lines


def omissions(module: Module, file: str) -> Iterator[Diagnostic]:
    """A warning for each kind of operation that is not modelled, and one for the tensors that have no layout."""
    for name, lines in module.unmodelled().items():
        again = f", here and {plural(len(lines) - 1, 'more time')}" if lines[1:] else ""
        yield warning("not-modelled", f"{name} is not modelled{again}", Span(file, lines[0]))
    if module.unlaid:
        count = plural(len(module.unlaid), "tensor")
        message = f"left out: {count} with no #ttnn.ttnn_layout or no fixed size, from here on"
        yield warning("not-modelled", message, Span(file, module.unlaid[0]))


def is_module(text: str) -> bool:
    return bool(re.search(r'^[ \t\ufeff]*"?(builtin\.module|module|func\.func)\b', text, re.MULTILINE))


def parse_module(text: str, rules: str | None = None, file: str | None = None) -> Module:
    """Raises `DiagnosticError`, with the line, for text that cannot be read. Layouts are not verified."""
    reader = _ModuleReader(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), rules, file)
    reader.region(tokens_of(reader))
    return Module(tuple(reader.functions), tuple(reader.others), tuple(reader.unlaid))


class _ModuleReader(Reader):
    def __init__(self, text: str, rules: str | None, file: str | None) -> None:
        super().__init__(text, file)
        self._rules = rules
        self.functions: list[Function] = []
        self.others: list[Operation] = []
        self.unlaid: list[int] = []
        self._aliases: set[str] = set()
        self._types: dict[str, Sequence[Token]] = {}

    def region(self, tokens: Sequence[Token]) -> None:
        for statement in statements(self, tokens):
            first = statement[0]
            if first.text[0] in "#!":
                self._define(statement)
            elif first.text == "func.func":
                self._function(statement)
            elif first.text in _CONTAINERS:
                self.region(_body(statement) or ())
            elif first.text in ('"builtin.module"', '"func.func"'):
                raise self.fault("the generic form is not supported; print the module without it", first.at)
            else:
                self.others.append(self._operation(statement, {}))

    def _define(self, statement: Sequence[Token]) -> None:
        name = statement[0].text
        if name[0] == "!":
            self._types[name] = statement[2:]
            return
        self.at, self.spellings = statement[0].at, set()
        self.layouts.pop(name[1:], None)  # one file may hold several modules, each with its own aliases
        self._aliases.add(name)
        if self.definition() and name[1:] in self.layouts:
            self.layouts[name[1:]] = self.settled(self.layouts[name[1:]], self._rules)

    def _function(self, statement: Sequence[Token]) -> None:
        named = [index for index, token in enumerate(statement[:-1]) if token.text[0] == "@"]
        if not named or statement[named[0] + 1].text != "(":
            raise self.fault("expected the function's @name and its arguments", statement[0].at)
        name, parameters = statement[named[0] : named[0] + 2]
        values: dict[str, Value | None] = {}
        for parameter in _split(parameters.inside):
            if parameter[0].text[0] == "%":
                values[parameter[0].text] = self._value(parameter[0].text, parameter[2:], parameter[0].line)
        arguments = tuple(filter(None, values.values()))
        operations = tuple(self._operation(each, values) for each in statements(self, _body(statement) or ()))
        self.functions.append(Function(name.text[1:].strip('"'), arguments, operations))

    def _operation(self, statement: Sequence[Token], values: dict[str, Value | None]) -> Operation:
        """Adds its results to `values`."""
        texts, line = [token.text for token in statement], statement[0].line
        if texts[0][0] == "%" and "=" not in texts[:-1]:
            raise self.fault("expected '=' and an operation", statement[0].at)
        start = texts.index("=") + 1 if texts[0][0] == "%" else 0
        name = texts[start].strip('"')
        used = dict.fromkeys(token.text for token in _all_of(statement[start:]) if token.text[0] == "%")
        operands = tuple(filter(None, map(values.get, used)))
        has_regions = any(token.text == "{" for token in _all_of(statement))
        if not has_regions and (unknown := [each for each in used if each not in values]):
            raise self.fault(f"{unknown[0]} is not defined", statement[0].at)
        if name[0] == "^":
            raise self.fault("a function of several blocks is not supported", statement[0].at)
        names, types = list(self._result_names(statement[: max(start - 1, 0)])), _result_types(statement[start:])
        if len(types) < len(names) and name.startswith("ttnn."):
            raise self.fault(f"expected a type for each result of {name}", statement[0].at)
        results = [self._value(each, kind, line) for each, kind in zip(names, types, strict=False)]
        values |= dict.fromkeys(names) | dict(zip(names, results, strict=False))
        return Operation(name, operands, tuple(filter(None, results)), line)

    def _result_names(self, tokens: Sequence[Token]) -> Iterator[str]:
        """`%0:2` stands for `%0#0` and `%0#1`."""
        for first, *count in _split(tokens):
            if count and not re.fullmatch(r":[0-9]{1,4}", "".join(each.text for each in count)):
                raise self.fault("expected a result such as %0 or %0:2", first.at)
            yield from (f"{first.text}#{index}" for index in range(int(count[1].text))) if count else [first.text]

    def _value(self, name: str, kind: Sequence[Token], line: int) -> Value | None:
        kind = self._types.get(kind[0].text, kind) if kind else kind
        if len(kind) < 2 or kind[0].text != "tensor":
            return None
        sizes, *encodings = _split(kind[1].inside) or [[]]
        encoding = encodings[0][0] if encodings else None
        if sizes and encoding and self._is_layout(encoding.text):
            self.at, self.spellings = encoding.at, set()
            layout = self.layout()
            if encoding.text[1:] not in self.layouts:  # an alias is settled where it is defined
                layout = self.settled(layout, self._rules)
            self.at = sizes[0].at
            with suppress(DiagnosticError):  # too many sizes, or one that is too large
                if not self.take(_EMPTY_OR_DYNAMIC):
                    return Value(name, self.tensor_shape(), layout, line)
        self.unlaid.append(line)
        return None

    def _is_layout(self, encoding: str) -> bool:
        """An alias that is not defined counts as one, so that reading it gives the error."""
        is_undefined = bool(re.fullmatch(r"#\w+", encoding)) and encoding not in self._aliases
        return encoding == "#ttnn.ttnn_layout" or encoding[1:] in self.layouts or is_undefined


def _body(statement: Sequence[Token]) -> Sequence[Token] | None:
    """The braces that do not hold attributes."""
    pairs = pairwise(statement)
    return next((token.inside for before, token in pairs if token.text == "{" and before.text != "attributes"), None)


def _split(tokens: Sequence[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return [each for each in parts if each]


def _all_of(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _all_of(token.inside)


def _result_types(statement: Sequence[Token]) -> list[list[Token]]:
    """Those after the last arrow, or else after the last colon."""
    for mark in ("->", ":"):
        if places := [index for index, token in enumerate(statement) if token.text == mark]:
            rest = statement[places[-1] + 1 :]
            return _split(rest[0].inside if rest and rest[0].text == "(" else rest)
    return []
