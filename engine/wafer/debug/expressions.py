"""What the user types about a PE, as a watch or a condition: its locals, globals and params, and its raw memory."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import suggest
from meshwright.engine.files.python_text import expression_tree
from meshwright.engine.image.program import DataType, Local, Program
from meshwright.engine.runs.views import Entry
from meshwright.engine.wafer.arena import Arena, Call
from meshwright.engine.wafer.debug import values

_MAX_LENGTH, _MOST_BYTES, _BYTES_A_ROW = 300, 1024, 8
_MEMORY = re.compile(r"@\s*(0x[0-9a-f]+|\d{1,5})(?:\s*[,:]\s*(\d{1,4}))?", re.IGNORECASE)


def _remainder(a: NDArray[Any], b: NDArray[Any]) -> Any:
    """It has the sign of `a`, as in CSL."""
    if _are_whole(a, b) and not b.all():
        raise ValueError("it divides by zero")
    return np.fmod(a, b)


def _divide(a: NDArray[Any], b: NDArray[Any]) -> Any:
    """Whole numbers round toward zero."""
    return (a - _remainder(a, b)) // b if _are_whole(a, b) else a / b


def _are_whole(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return "f" not in (a.dtype.kind, b.dtype.kind)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.Mod: _remainder,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.USub: operator.neg,
    ast.Not: np.logical_not,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "isnan": np.isnan,
}
_CONSTANTS = {"true": True, "false": False}
_OPERANDS = (ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Tuple, ast.Call, ast.Load)
_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.And, ast.Or, *_OPERANDS, *_OPERATORS)


class _Stored(NamedTuple):
    data: NDArray[np.uint8]
    type: DataType
    address: int = 0


@lru_cache(maxsize=256)
def parse(text: str) -> ast.expr:
    """Raises ValueError."""
    spelled = re.sub(r"!(?!=)", " not ", text.replace("&&", " and ").replace("||", " or ")).strip()
    if len(spelled) > _MAX_LENGTH:
        raise ValueError(f"an expression has at most {_MAX_LENGTH} characters")
    try:
        tree = expression_tree(spelled)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"{text!r} is not an expression; write one like y[i] > 3 and round == 2") from None
    if not all(map(_is_allowed, ast.walk(tree))):
        raise ValueError(f"{text!r} has more than arithmetic, comparisons, indexes and {', '.join(_FUNCTIONS)}")
    return tree


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") in _FUNCTIONS and len(node.args) == 1
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float) and abs(node.value) < 1e300
    return isinstance(node, _NODES)


def check(text: str, programs: Iterable[Program]) -> None:
    """Raises ValueError if it cannot be read, or names what no program has."""
    if _MEMORY.fullmatch(text.strip()):
        return
    known = {*_FUNCTIONS, *_CONSTANTS, "pe_x", "pe_y"}
    for program in programs:
        known |= {each.name.partition(".")[0] for each in program.symbols} | {*program.params}
        known |= {local.name for each in program.functions if not each.library for local in each.locals}
    for node in ast.walk(parse(text)):
        if isinstance(node, ast.Name) and node.id not in known:
            raise ValueError(f"there is no variable {node.id!r}{suggest(node.id, known)}")


def local_data(arena: Arena, pe: int, call: Call, local: Local) -> NDArray[np.uint8]:
    if local.in_register:
        return np.array([arena.state.q[call.window + local.place]], np.int64).view(np.uint8)
    return arena.memory(pe)[call.frame + local.place :][: local.type.size]


class Evaluator:
    """On one PE as it is now. Whole numbers are worked in 64 bits, and floats in doubles."""

    def __init__(self, arena: Arena, pe: int, program: Program) -> None:
        self._arena, self._pe, self._program, self._memory = arena, pe, program, arena.memory(pe)

    def entry(self, text: str, as_hex: bool) -> Entry:
        """One that cannot be worked out says why."""
        if found := _MEMORY.fullmatch(text.strip()):
            base = 10 if found[1].isdecimal() else 16
            return self._raw(text, int(found[1], base), int(found[2] or 32))
        try:
            value = self._evaluate(text)
        except ValueError as problem:
            return Entry(text, str(problem))
        if isinstance(value, _Stored):
            return values.entry(text, value.data, value.type, as_hex, value.address)
        shown = " ".join(str(each).lower() for each in np.ravel(value)[:8])
        return Entry(text, f"{shown} …" if np.size(value) > 8 else shown)

    def holds(self, text: str) -> bool:
        """Of an array, for any element. Raises ValueError."""
        return bool(np.any(_number(self._evaluate(text))))

    def _raw(self, text: str, address: int, size: int) -> Entry:
        data = self._memory[address : address + min(size, _MOST_BYTES)]
        if not data.size:
            return Entry(text, f"the program has only {len(self._memory):,} bytes")
        starts = range(0, len(data), _BYTES_A_ROW)
        rows = [
            Entry(
                f"{address + at:#06x}",
                data[at : at + _BYTES_A_ROW].tobytes().hex(" "),
                values.element_at(self._program, address + at),
            )
            for at in starts
        ]
        return Entry(text, f"{rows[0].value} …" if len(rows) > 1 else rows[0].value, children=tuple(rows))

    def _evaluate(self, text: str) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self._value(parse(text))
        except (TypeError, OverflowError) as problem:
            raise ValueError(f"it cannot be worked out: {problem}") from None

    def _value(self, node: ast.expr) -> Any:
        def number(each: ast.expr) -> Any:
            return _number(self._value(each))

        match node:
            case ast.Name() | ast.Attribute() if (found := self._named(ast.unparse(node))) is not None:
                return found
            case ast.Attribute(value=owner, attr=name):
                return _field(self._value(owner), name)
            case ast.Subscript(value=owner, slice=index):
                return _element(self._value(owner), [number(each) for each in getattr(index, "elts", [index])])
            case ast.Constant(value=value):
                return value
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](number(left), number(right))
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](number(operand))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return _OPERATORS[type(op)](number(left), number(right))
            case ast.BoolOp(op=op, values=parts):
                return (all if isinstance(op, ast.And) else any)(np.any(number(each)) for each in parts)
            case ast.Call(func=ast.Name(id=name), args=[argument]):
                return _FUNCTIONS[name](number(argument))
            case ast.Name(id=name):
                is_local = any(local.name == name for each in self._program.functions for local in each.locals)
                raise ValueError(
                    f"{name} is not in scope here" if is_local else values.unknown_variable([self._program], name)
                )
        raise ValueError(f"{ast.unparse(node)} is not one value")

    def _named(self, name: str) -> Any:
        for call in (each for each in self._arena.calls(self._pe) if not each.function.library):
            for local in reversed(call.function.locals):
                if local.name == name and local.start <= call.instruction < local.end:
                    address = 0 if local.in_register else call.frame + local.place
                    return _Stored(local_data(self._arena, self._pe, call, local), local.type, address)
        if symbol := self._program.symbol(name):
            return _Stored(self._memory[symbol.address :][: symbol.type.size], symbol.type, symbol.address)
        point = self._arena.point(self._pe)
        param = self._arena.image.params_at(*point).get(name, "")
        if param in _CONSTANTS:
            return _CONSTANTS[param]
        if re.fullmatch(r"-?\d+(\.\d*)?", param):
            return ast.literal_eval(param)
        region = self._arena.image.region_at(*point)
        x, y = region.own(point) if region else point
        return {**_CONSTANTS, "pe_x": x, "pe_y": y}.get(name)


def _number(value: Any) -> NDArray[Any]:
    if isinstance(value, _Stored):
        if (kind := (value.type.element or value.type).kind) is None:
            raise ValueError(f"a {value.type.name} is not a number")
        value = values.numbers(value.data[: max(value.type.size, kind.size)], kind).reshape(value.type.shape)
    array = np.asarray(value)
    return array.astype(np.float64 if array.dtype.kind == "f" else np.int64)


def _part(whole: _Stored, offset: int, type: DataType) -> _Stored:
    return _Stored(whole.data[offset : offset + type.size], type, whole.address and whole.address + offset)


def _field(whole: Any, name: str) -> _Stored:
    for field, offset, type in whole.type.fields if isinstance(whole, _Stored) else ():
        if field == name:
            return _part(whole, offset, type)
    raise ValueError(f"there is no field {name!r}")


def _element(whole: Any, indexes: list[NDArray[Any]]) -> _Stored:
    if not isinstance(whole, _Stored) or whole.type.element is None:
        raise ValueError("only an array has elements")
    shape, wanted = whole.type.shape, [operator.index(each[()]) for each in indexes]
    if len(wanted) != len(shape) or not all(0 <= index < size for index, size in zip(wanted, shape, strict=True)):
        raise ValueError(f"a {whole.type.name} has no element {wanted}")
    return _part(whole, whole.type.element.size * int(np.ravel_multi_index(wanted, shape)), whole.type.element)
