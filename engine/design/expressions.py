"""Expressions: a part of Python's syntax, over numbers and numpy arrays, that cannot reach anything else."""

from __future__ import annotations

import ast
import copy
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from meshwright.engine.design.functions import Function, broadcast_size, check_size
from meshwright.engine.diagnostics import suggest
from meshwright.engine.files.python_text import expression_tree

MAX_LENGTH = 20_000
MAX_DEPTH = 60
MAX_INTEGER_BITS = 128
MAX_WORK = 1 << 31
"""Elements read, elements made and multiply-adds done, by all the expressions of a design together."""
_WORK_TO_MAKE = 4  # an element that is made may be kept, so this bounds memory as well as time
_TOO_DEEP = f"an expression nests at most {MAX_DEPTH} deep"

_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_UNARY: dict[type[ast.AST], Callable[[Any], Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
}
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.Subscript, ast.Slice, ast.Call, ast.keyword),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp, ast.MatMult),
    *_ARITHMETIC,
    *_UNARY,
)


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """Raises ValueError, with a message for the user. The tree is shared: copy it before changing it."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression has at most {MAX_LENGTH:,} characters; put long data in a file")
    try:
        tree = unchecked_tree(text)
    except (SyntaxError, ValueError) as problem:
        reason = problem.msg if isinstance(problem, SyntaxError) else problem
        raise ValueError(f"cannot read the expression {_brief(text)}: {reason}") from None
    except (RecursionError, MemoryError):  # how Python's parser says that its stack is full
        raise ValueError(_TOO_DEEP) from None
    if not text.strip():
        raise ValueError("the expression is empty")
    _check_syntax(tree, 0)
    return tree


def unchecked_tree(text: str) -> ast.expr:
    """Of any Python expression. Raises what `ast.parse` does."""
    return expression_tree(_enclosed(text))


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(node.id for node in variables(parse(text))))


def variables(tree: ast.AST) -> list[ast.Name]:
    """The names that stand for values, not for functions."""
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and id(node) not in called]


def loaded_files(tree: ast.AST) -> list[ast.Constant]:
    """The only text that an expression can have is the name of a file."""
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def rename_in(text: str, old: str, new: str) -> str:
    """Keeps the spacing as it was typed."""
    lines = _enclosed(text).encode().splitlines(keepends=True)
    uses = [node for node in variables(parse(text)) if node.id == old]
    for node in sorted(uses, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + new.encode() + line[node.end_col_offset :]
    return b"".join(lines).decode()[1:-2]


def substituted(tree: ast.expr, texts: Mapping[str, str]) -> ast.expr:
    """A copy in which names are replaced by expressions."""
    tree = copy.deepcopy(tree)
    uses = {id(node) for node in variables(tree) if node.id in texts}

    class Replacing(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return copy.deepcopy(parse(texts[node.id])) if id(node) in uses else node

    replaced: ast.expr = Replacing().visit(tree)
    return replaced


def offset(value: int | str, by: int) -> int | str:
    """`width + 3` and 1 give `width + 4`."""
    if not isinstance(value, str):
        return value + by
    if not by:
        return value
    tree = parse(value)
    match tree:
        case ast.Constant(value=int(constant)):
            return constant + by
        case ast.BinOp(left=rest, op=ast.Add() | ast.Sub() as sign, right=ast.Constant(value=int(constant))):
            tree, by = rest, by + (constant if isinstance(sign, ast.Add) else -constant)
    return ast.unparse(ast.BinOp(tree, ast.Add() if by > 0 else ast.Sub(), ast.Constant(abs(by))) if by else tree)


class Evaluator:
    """Holds the work done so far, so that a design's expressions share one limit."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = functions
        self._work = 0
        self._per_pe = False
        self._names: Mapping[str, Any] = {}

    def evaluate(self, tree: ast.expr, names: Mapping[str, Any], per_pe: bool = False) -> Any:
        """With `per_pe`, an array stands for one number in each PE, so `if`, `and` and `not` work on it."""
        self._names, self._per_pe = names, per_pe
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(divide="raise" if per_pe else "ignore"):
                return self._evaluate(tree)
        except (ZeroDivisionError, FloatingPointError):
            raise ValueError("division by zero") from None
        except (TypeError, IndexError, AttributeError, ArithmeticError, MemoryError) as problem:
            raise ValueError(str(problem) or "it is too large") from None

    def _evaluate(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._name(node)
            case ast.BinOp():
                return self._binary(node.op, self._evaluate(node.left), self._evaluate(node.right))
            case ast.UnaryOp():
                return self._unary(node.op, self._evaluate(node.operand))
            case ast.Call():
                return self._call(node)
            case ast.List():
                return self._result(as_array(self._tuple(node)))
            case ast.Tuple():
                return self._tuple(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Slice():
                return slice(*(each and self._evaluate(each) for each in (node.lower, node.upper, node.step)))
            case ast.IfExp():
                return self._conditional(node)
            case ast.BoolOp():
                return self._logic(node)
        assert isinstance(node, ast.Compare)
        return self._compare(node)

    def _charge(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise ValueError(f"the design's expressions need more than {MAX_WORK:,} operations, which is the limit")

    def _result(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            self._charge(_WORK_TO_MAKE * value.size)
            value = value if value.ndim else value.item()
        if isinstance(value, complex):
            raise ValueError("the result is not a real number")
        if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
            raise ValueError(f"the number has more than {MAX_INTEGER_BITS} bits")
        return value

    def _name(self, node: ast.Name) -> Any:
        if node.id not in self._names:
            raise ValueError(f"nothing here is named {node.id!r}{suggest(node.id, self._names)}")
        return self._names[node.id]

    def _call(self, node: ast.Call) -> Any:
        name = ast.unparse(node.func)
        if name not in self._functions:
            raise ValueError(f"there is no function {name!r}{suggest(name, self._functions)}")
        function = self._functions[name]
        arguments = [self._evaluate(each) for each in node.args]
        axis = {str(each.arg): self._evaluate(each.value) for each in node.keywords}
        self._charge(sum(map(_size, arguments)))
        try:
            if function.size:
                check_size(function.size(*arguments, **axis))
            return self._result(function.call(*arguments, **axis))
        except TypeError:
            raise ValueError(f"{name}() cannot take these arguments") from None

    def _tuple(self, node: ast.List | ast.Tuple) -> tuple[Any, ...]:
        items = tuple(map(self._evaluate, node.elts))
        check_size(_size(items))
        return items

    def _subscript(self, node: ast.Subscript) -> Any:
        array, index = self._evaluate(node.value), self._evaluate(node.slice)
        if not isinstance(array, np.ndarray):
            raise ValueError(f"{ast.unparse(node.value)} is not an array")
        parts = index if isinstance(index, tuple) else (index,)
        picks = {axis: np.asarray(part) for axis, part in enumerate(parts) if isinstance(part, np.ndarray | tuple)}
        self._charge(_size(parts))
        if numbered := {axis: pick for axis, pick in picks.items() if pick.dtype != bool}:
            rest = (length for axis, length in enumerate(array.shape) if axis not in numbered)
            check_size(broadcast_size(*numbered.values()) * math.prod(rest))
        return self._result(array[index])

    def _binary(self, op: ast.AST, left: Any, right: Any) -> Any:
        if isinstance(op, ast.MatMult):
            return self._matmul(left, right)
        if isinstance(left, tuple) or isinstance(right, tuple):
            raise ValueError("write an array in square brackets")
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            check_size(broadcast_size(left, right))
        elif isinstance(op, ast.Pow | ast.LShift) and isinstance(right, int) and right > MAX_INTEGER_BITS:
            raise ValueError(f"a power or shift is at most {MAX_INTEGER_BITS}")
        return self._result(_ARITHMETIC[type(op)](left, right))

    def _matmul(self, left: Any, right: Any) -> Any:
        left, right = as_array(left), as_array(right)
        if not left.ndim or not right.ndim or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
            raise ValueError(f"@ cannot multiply the shapes {left.shape} and {right.shape}")
        stacks = math.prod(np.broadcast_shapes(left.shape[:-2], right.shape[:-2]))
        elements = stacks * math.prod(left.shape[-2:-1]) * (right.shape[-1] if right.ndim > 1 else 1)
        check_size(elements)
        self._charge(elements * left.shape[-1])
        return self._result(left @ right)

    def _varies(self, value: Any) -> bool:
        if isinstance(value, np.ndarray) and not self._per_pe:
            raise ValueError("an array is neither true nor false: use all(), any(), where(), & or |")
        return isinstance(value, np.ndarray)

    def _unary(self, op: ast.unaryop, value: Any) -> Any:
        return np.logical_not(value) if isinstance(op, ast.Not) and self._varies(value) else _UNARY[type(op)](value)

    def _where(self, *arrays: Any) -> Any:
        check_size(broadcast_size(*arrays))
        return self._result(np.where(*arrays))

    def _conditional(self, node: ast.IfExp) -> Any:
        test = self._evaluate(node.test)
        if self._varies(test):
            return self._where(test, self._evaluate(node.body), self._evaluate(node.orelse))
        return self._evaluate(node.body if test else node.orelse)

    def _logic(self, node: ast.BoolOp) -> Any:
        value = self._evaluate(node.values[0])
        is_and = isinstance(node.op, ast.And)
        for each in node.values[1:]:
            if self._varies(value):
                other = self._evaluate(each)
                value = self._where(value, other, value) if is_and else self._where(value, value, other)
            elif bool(value) == is_and:
                value = self._evaluate(each)
        return value

    def _compare(self, node: ast.Compare) -> Any:
        sides = [self._evaluate(each) for each in (node.left, *node.comparators)]
        tests = [self._binary(op, *sides[index : index + 2]) for index, op in enumerate(node.ops)]
        if len(tests) > 1:
            self._varies(tests[0])  # raises where Python's own chain would, so that an export agrees
        return reduce(operator.and_, tests)


def as_array(value: Any) -> np.ndarray[Any, Any]:
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        raise ValueError("an array holds only numbers, of at most 64 bits")
    return array


def _size(value: Any) -> int:
    return sum(map(_size, value)) if isinstance(value, tuple) else getattr(value, "size", 1)


def _enclosed(text: str) -> str:
    """In parentheses, an expression may be indented and may run over several lines."""
    return f"({text}\n)"


def _brief(text: str) -> str:
    return repr(text if len(text) < 60 else text[:57] + "...")


def _check_syntax(node: ast.AST, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    match node:
        case ast.Call(func=ast.Name(id="load"), args=[ast.Constant(value=str())], keywords=[]):
            return
        case ast.Call(func=ast.Name(id="load")):
            raise ValueError("load takes a file's name in quotes, as in load('x.npy')")
        case ast.Attribute():
            raise ValueError(f"an expression has no attributes: call a function in place of .{node.attr}")
        case ast.keyword() if node.arg != "axis":
            raise ValueError("the only argument that is given by name is axis")
        case ast.Constant() if not isinstance(node.value, int | float):
            raise ValueError(f"{_brief(str(node.value))} is not a number")
        case ast.Constant(value=int(number)) if number.bit_length() > MAX_INTEGER_BITS:
            raise ValueError(f"the number has more than {MAX_INTEGER_BITS} bits")
    if not isinstance(node, _SYNTAX):
        raise ValueError(f"an expression cannot contain Python's {type(node).__name__}")
    for child in ast.iter_child_nodes(node):
        _check_syntax(child, depth + 1)
