"""The names of a `layout.csl`, and a design's values in their terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from meshwright.engine.compile.memcpy.formulas import Formulas
from meshwright.engine.compile.memcpy.schedule import in_parameters
from meshwright.engine.compile.params import MEMCPY, declared_color
from meshwright.engine.csl import types as t
from meshwright.engine.csl.coercion import part_type
from meshwright.engine.csl.lexer import TokenKind, tokenize_line
from meshwright.engine.design.csl_text import PE_NAMES, CslText, names_in_csl, renamed
from meshwright.engine.design.expressions import names_in, parse, substituted
from meshwright.engine.design.fields import ColorChoice, Keys
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.notation import parse_color_choice
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.export.memcpy.routes import struct
from meshwright.engine.export.memcpy.to_csl import Csl, Untranslatable, literal, to_csl

_PLAIN_TYPES = (t.IntType, t.FloatType, t.IdType)


@dataclass(frozen=True)
class Names:
    formulas: Formulas
    scope: Scope
    moved: Callable[[str], str]
    """A file's name in the export."""
    taken: set[str] = field(default_factory=lambda: {MEMCPY, *PE_NAMES})
    numbers: dict[str, Csl] = field(default_factory=dict)
    colors: dict[Keys, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    region: str | None = None
    stand_for: dict[str, str] = field(default_factory=dict)
    """Expressions for names that CSL does not declare."""

    def declare(self, *wanted: str) -> str:
        """The first of the names that is free, or else one like the last."""
        plain = [name if name.isascii() and name.isidentifier() else identifier(name) for name in wanted]
        usable = [name if tokenize_line(name)[0].kind is TokenKind.NAME else f"{name}_" for name in plain]
        name = next((each for each in usable if each not in self.taken), None) or free_name(self.taken, usable[-1])
        self.taken.add(name)
        return name

    def inside(self, region: str, scope: Scope, stand_for: dict[str, str]) -> Names:
        numbers = {**self.numbers, "pe_x": Csl("pe_x", int), "pe_y": Csl("pe_y", int)}
        return replace(self, region=region, scope=scope, numbers=numbers, stand_for=stand_for)

    def number(self, value: float | str, span: Span | None = None) -> Csl:
        """What CSL cannot work out is given as a number, and its parameters are pinned."""
        try:
            if not isinstance(value, str):
                return literal(value)
            try:
                return to_csl(substituted(parse(value), self.stand_for), self.numbers)
            except Untranslatable:
                if {*PE_NAMES} & {*names_in(value)}:
                    raise
                self.formulas.pin(in_parameters(self.scope.design, self.region, value) if self.region else value)
                return literal(self.scope.number(value, span))
        except Untranslatable as part:
            message = f"a layout.csl has no way to say {part}; use arithmetic, comparisons, min, max and abs"
            raise DiagnosticError(error("cannot-export", message, span)) from None

    def whole(self, value: int | str, span: Span | None = None) -> str:
        return self.number(value, span).to(int).text

    def color(self, name: str) -> str:
        return self.colors[declared_color(self.scope.design, name, self.region, None)]

    def code(self, text: CslText) -> str:
        spelled = {}
        for name in names_in_csl(text.code):
            if name in self.numbers or name in self.stand_for:
                spelled[name] = _as_argument(self.number(name))
            elif color := self.scope.design.find_color(name, self.region):
                spelled[name] = self.colors[color]
        return renamed(CslText(text.code).with_files(self.moved), {**self.constants, **spelled})

    def value(self, value: Any, declared: t.Type | None, span: Span | None) -> str:
        """As a param of that type. A design's numbers and colors convert more freely than CSL's."""
        if isinstance(value, CslText):
            return self.code(value)
        if isinstance(value, dict):
            return struct(
                [f".{key} = {self.value(each, part_type(declared, key), span)}" for key, each in value.items()]
            )
        if isinstance(value, tuple):
            items = struct([self.value(each, part_type(declared, 0), span) for each in value])
            element = declared.element if isinstance(declared, t.ArrayType) and len(declared.shape) == 1 else None
            is_named = isinstance(element, _PLAIN_TYPES) or element is t.BOOL
            return f"[{len(value)}]{element}{items[1:]}" if is_named else items
        if isinstance(value, ColorChoice):
            chosen = chain(
                [(self.number(test or True, span), self.color(name)) for name, test in parse_color_choice(value)]
            )
            return f"@get_int({chosen})" if isinstance(declared, t.IntType) else chosen
        number = self.number(value, span)
        if declared is t.COLOR:
            return f"@get_color({number.to(int).text})"
        if declared is None:
            return f"@as(comptime_int, {number.text})" if number.kind is int and number.value is None else number.text
        if declared is t.BOOL:
            return number.to(bool).text
        return number.to(float if isinstance(declared, t.FloatType) else int).text


def _as_argument(number: Csl) -> str:
    """With the type that it has in the design's own CSL."""
    if number.kind is int and number.value is not None:
        return f"@as(i32, {number.text})"
    return number.text if number.text.isidentifier() else f"({number.text})"


def open_branches(branches: list[tuple[Csl, str]]) -> list[tuple[str | None, str]]:
    """Those that may be taken, as far as the first that must be, which has no test."""
    kept: list[tuple[str | None, str]] = []
    for test, text in ((test.to(bool), text) for test, text in branches):
        if test.value is None:
            kept.append((test.text, text))
        elif test.value:
            return [*kept, (None, text)]
    return kept


def chain(branches: list[tuple[Csl, str]]) -> str:
    """The first whose test holds. One of them does."""
    *tested, (_, last) = open_branches(branches)
    spelled = (f"if ({test}) {f'({text})' if text.startswith('if ') else text} else " for test, text in tested)
    return "".join(spelled) + last
