"""A design's expressions as CSL."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from meshwright.engine.design.expressions import variables
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError

_CHOICE, _OR, _AND, _COMPARISON, _BITS, _SUM, _PRODUCT, _UNARY, _ATOM = range(9)
_ARITHMETIC: dict[type[ast.AST], tuple[str, int]] = {
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
    ast.FloorDiv: ("/", _PRODUCT),
    ast.Mod: ("%", _PRODUCT),
}
_BITWISE: dict[type[ast.AST], str] = {
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
}
_COMPARISONS: dict[type[ast.AST], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


class Untranslatable(Exception):
    """Holds the part that CSL has no way to say."""


class Csl(NamedTuple):
    text: str
    kind: type
    """bool, int or float."""
    binding: int = _ATOM
    value: float | None = None
    """If it is a literal."""
    may_be_negative: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def to(self, kind: type) -> Csl:
        if kind is self.kind:
            return self
        if self.value is not None:
            return literal(kind(self.value))
        if kind is bool:
            return Csl(f"{self.within(_SUM)} != {self.kind(0)}", bool, _COMPARISON)
        if self.kind is bool:
            return Csl(f"if ({self.text}) {kind(1)} else {kind(0)}", kind, _CHOICE)
        cast = "comptime_float" if kind is float else "i32"
        return Csl(f"@as({cast}, {self.text})", kind, may_be_negative=self.may_be_negative)


def literal(value: float) -> Csl:
    if not math.isfinite(value):
        raise Untranslatable(str(value))
    text = str(value).lower()
    if isinstance(value, float) and "." not in text:
        text = text.replace("e", ".0e")
    return Csl(text, type(value), _UNARY if text.startswith("-") else _ATOM, value, value < 0)


def choice(test: Csl, then: Csl, otherwise: Csl) -> Csl:
    test, kind = test.to(bool), _common(then, otherwise)
    if test.value is not None:
        return then if test.value else otherwise
    text = f"if ({test.text}) {then.to(kind).within(_OR)} else {otherwise.to(kind).text}"
    return Csl(text, kind, _CHOICE, may_be_negative=then.may_be_negative or otherwise.may_be_negative)


def to_csl(node: ast.expr, names: Mapping[str, Csl]) -> Csl:
    """What has no names is worked out. Raises Untranslatable."""
    if not variables(node):
        with suppress(DiagnosticError):
            return literal(Scope(Design()).number(ast.unparse(node)))
    match node:
        case ast.Name() if node.id in names:
            return names[node.id]
        case ast.UnaryOp(op=ast.Not()):
            return Csl(f"!{to_csl(node.operand, names).to(bool).within(_ATOM)}", bool, _UNARY)
        case ast.UnaryOp(op=ast.USub()):
            operand = _number(to_csl(node.operand, names))
            return Csl(f"-{operand.within(_ATOM)}", operand.kind, _UNARY, may_be_negative=True)
        case ast.BinOp():
            return _binary(node, to_csl(node.left, names), to_csl(node.right, names))
        case ast.BoolOp():
            return _logic([to_csl(each, names) for each in node.values], is_or=isinstance(node.op, ast.Or))
        case ast.Compare():
            sides = [to_csl(each, names) for each in (node.left, *node.comparators)]
            tests = [_compare(_COMPARISONS[type(op)], *sides[at : at + 2]) for at, op in enumerate(node.ops)]
            return _logic(tests, is_or=False)
        case ast.IfExp():
            return choice(*(to_csl(each, names) for each in (node.test, node.body, node.orelse)))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[first, second]):
            left, right = to_csl(first, names), to_csl(second, names)
            return choice(_compare("<" if name == "min" else ">", left, right), left, right)
        case ast.Call(func=ast.Name(id="abs"), args=[given]):
            return to_csl(ast.Call(ast.Name("max"), [given, ast.UnaryOp(ast.USub(), given)], []), names)
        case ast.Call(func=ast.Name(id="int"), args=[given]):
            return to_csl(given, names).to(int)
    raise Untranslatable(ast.unparse(node))


def _number(operand: Csl) -> Csl:
    return operand.to(int) if operand.kind is bool else operand


def _common(*operands: Csl) -> type:
    return next(kind for kind in (float, int, bool) if any(each.kind is kind for each in operands))


def _compare(operator: str, left: Csl, right: Csl) -> Csl:
    kind = _common(left, right)
    if kind is bool and operator not in ("==", "!="):  # CSL's bools have no order
        kind = int
    return Csl(f"{left.to(kind).within(_SUM)} {operator} {right.to(kind).within(_SUM)}", bool, _COMPARISON)


def _logic(parts: list[Csl], is_or: bool) -> Csl:
    """The parts joined by `or` or `and`."""
    if _common(*parts) is not bool:  # as in Python, the result is one of the parts
        first, *others = parts
        if not others:
            return first
        rest = _logic(others, is_or)
        return choice(first, first, rest) if is_or else choice(first, rest, first)
    if any(each.value is is_or for each in parts):
        return literal(is_or)
    open_parts = [each for each in parts if each.value is None]
    if not open_parts:
        return literal(not is_or)
    if len(open_parts) == 1:
        return open_parts[0]
    word, binding = (" or ", _OR) if is_or else (" and ", _AND)
    return Csl(word.join(each.within(_COMPARISON if is_or else _AND) for each in open_parts), bool, binding)


def _binary(node: ast.BinOp, left: Csl, right: Csl) -> Csl:
    op, left, right = type(node.op), _number(left), _number(right)
    kind = float if op is ast.Div else _common(left, right)
    is_signed = left.may_be_negative or right.may_be_negative
    if op is ast.Pow and left.value == 2 and kind is int:
        op, left = ast.LShift, Csl("@as(i32, 1)", int)
    elif op is ast.Pow and right.value in (2, 3):
        factors = [left.to(kind).within(_UNARY)] * int(right.value or 0)
        return Csl(" * ".join(factors), kind, _PRODUCT, may_be_negative=is_signed)
    if op in _BITWISE and kind is int:
        is_count = op in (ast.LShift, ast.RShift) and right.value is None
        second = f"@as(u16, {right.text})" if is_count else right.within(_UNARY)
        return Csl(f"{left.within(_UNARY)} {_BITWISE[op]} {second}", int, _BITS, may_be_negative=is_signed)
    if op not in _ARITHMETIC or (op in (ast.FloorDiv, ast.Mod) and kind is float):
        raise Untranslatable(ast.unparse(node))
    if op is ast.Mod and is_signed:
        return _floored_remainder(left, right)
    if op is ast.FloorDiv and is_signed:
        return _floored_quotient(left, right)
    sign, binding = _ARITHMETIC[op]
    text = f"{left.to(kind).within(binding)} {sign} {right.to(kind).within(binding + 1)}"
    return Csl(text, kind, binding, may_be_negative=is_signed or op is ast.Sub)


def _floored_remainder(dividend: Csl, divisor: Csl) -> Csl:
    """CSL's has the sign of the dividend, and Python's that of the divisor."""
    by = divisor.within(_UNARY)
    text = f"({dividend.within(_PRODUCT)} % {by} + {by}) % {by}"
    return Csl(text, int, _PRODUCT, may_be_negative=divisor.may_be_negative)


def _floored_quotient(dividend: Csl, divisor: Csl) -> Csl:
    """CSL rounds toward zero and Python down, so the remainder is taken off first."""
    remainder = _floored_remainder(dividend, divisor)
    text = f"({dividend.within(_SUM)} - {remainder.text}) / {divisor.within(_UNARY)}"
    return Csl(text, int, _PRODUCT, may_be_negative=True)
