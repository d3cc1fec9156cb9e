"""Sums of whole numbers as text, for a design or for a script: the terms may be any Python."""

from __future__ import annotations

import ast
from collections import Counter

from meshwright.engine.design.expressions import unchecked_tree


def summed(*added: int | str, less: int | str = 0) -> str:
    """With like terms gathered: `width - 1`, and `1`, give `width`."""
    terms = Counter[str]()
    for text, sign in (*((each, 1) for each in added), (less, -1)):
        _gather(unchecked_tree(str(text)), sign, terms)
    constant = terms.pop("", 0)
    total = ""
    for term, times in sorted(terms.items(), key=lambda each: each[1] < 0):
        if times:
            factor = "" if abs(times) == 1 else f"{abs(times)} * "
            total += f" {'-' if times < 0 else '+'} {factor}({term})"
    if constant or not total:
        total += f" {'-' if constant < 0 else '+'} {abs(constant)}"
    return ast.unparse(unchecked_tree(total.removeprefix(" + ")))


def _gather(node: ast.expr, sign: int, terms: Counter[str]) -> None:
    match node:
        case ast.Constant(value=int(number)):
            terms[""] += sign * number
        case ast.UnaryOp(op=ast.USub()):
            _gather(node.operand, -sign, terms)
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            _gather(node.left, sign, terms)
            _gather(node.right, sign if isinstance(node.op, ast.Add) else -sign, terms)
        case _:
            terms[ast.unparse(node)] += sign
