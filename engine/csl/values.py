"""What an expression evaluates to: a comptime value, or where the running program keeps one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from meshwright.engine.csl import types as t
from meshwright.engine.csl.problems import type_error
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Register


class Value(NamedTuple):
    """Known at compile time. By its type, `data` is:

    an int for integers, enums, IDs, DSRs and packed structs, and for the bits of a float (a
    `comptime_float` is a float);
    an `Address` or int for pointers and for DSDs of one word; a `Mem4d`; a tuple of Values for arrays (flat) and
    structs; bytes for strings; or the Type, Module, Function or Fifo itself.
    """

    type: t.Type
    data: Any


class Variable:
    """Named storage. It takes up the PE's memory only if run-time code or data refers to its address."""

    __slots__ = (
        "alignment",
        "branch_depth",
        "is_blank",
        "is_global",
        "library",
        "lineage",
        "mutable",
        "name",
        "order",
        "span",
        "value",
    )

    def __init__(self, name: str, value: Value, mutable: bool, span: Span | None, is_global: bool = False) -> None:
        self.name, self.value, self.mutable, self.span, self.is_global = name, value, mutable, span, is_global
        self.alignment = 0
        """As its declaration states it, if it does."""
        self.branch_depth = 0
        self.is_blank = False
        """Whether it is a global that has been given no value."""
        self.library = False
        self.lineage: Lineage | None = None
        """Of a global DSD, once code has named it."""
        self.order: tuple[int, ...] = (1 << 30,)
        """Its place in memory: the line and column of each import that led to it, then its own."""

    def read(self, path: tuple[int, ...]) -> Value:
        value = self.value
        for position in path:
            value = value.data[position]
        return _frozen(value) if type(value.data) is list else value

    def write(self, path: tuple[int, ...], value: Value) -> None:
        """The aggregates along the path become lists, so that filling an array takes linear time."""
        self.is_blank = False
        if not path:
            self.value = value
            return
        self.value = owner = _thawed(self.value)
        for position in path[:-1]:
            owner.data[position] = inner = _thawed(owner.data[position])
            owner = inner
        owner.data[path[-1]] = value


def _frozen(value: Value) -> Value:
    return Value(value.type, tuple(map(_frozen, value.data))) if type(value.data) is list else value


def _thawed(value: Value) -> Value:
    return value if type(value.data) is list else Value(value.type, list(value.data))


class Address(NamedTuple):
    """A word whose low 16 bits are known only once the variables have been placed."""

    variable: Variable
    offset: int = 0
    upper: int = 0
    """The word's other bits."""


def displaced(word: Address | int, offset: int) -> Address | int:
    if isinstance(word, Address):
        return Address(word.variable, word.offset + offset, word.upper)
    return word & ~0xFFFF | (word + offset) & 0xFFFF


class Mem4d(NamedTuple):
    word: Address | int
    extents: tuple[int, ...]
    """Four, innermost first; likewise the strides."""
    strides: tuple[int, ...]


def first_word(dsd: Mem4d | Address | int) -> Address | int:
    return dsd.word if isinstance(dsd, Mem4d) else dsd


def known_bits(word: Address | int) -> int:
    """Those that do not wait for the variables to be placed."""
    return word.upper if isinstance(word, Address) else word


class Lineage:
    """For each way that a DSD or a pointer gets its value: the fact, another whose fact it takes, or None for any."""

    __slots__ = ("arrays", "extents")

    def __init__(self, extents: list[int | Lineage | None], arrays: list[Variable | Lineage | None]) -> None:
        self.extents, self.arrays = extents, arrays


class Runtime(NamedTuple):
    """A scalar in a register."""

    type: t.Type
    register: Register
    temporary: bool = True
    """It has no name, so it is used once."""
    mutable: bool = False
    lineage: Lineage | None = None


class Memory(NamedTuple):
    """What lies at `base` + `offset`. As a value, it is an aggregate that has not been copied."""

    type: t.Type
    base: Register | int
    offset: Address | int
    mutable: bool


class Slot(NamedTuple):
    """A variable, or a part of one that is known at compile time."""

    type: t.Type
    variable: Variable
    path: tuple[int, ...]
    mutable: bool


class Bundle(NamedTuple):
    """An array or struct whose parts are not all known, such as `.{ .extent = n, .async = true }`."""

    type: t.Type
    items: tuple[Operand, ...]


class BitField(NamedTuple):
    """A field of a packed struct, which has no address of its own."""

    type: t.Type
    mutable: bool
    read: Callable[[], Operand]
    write: Callable[[Operand], None]


Operand = Value | Runtime | Memory | Bundle
Place = Operand | Slot | BitField

NOTHING = Value(t.VOID, None)
TRUE, FALSE = Value(t.BOOL, True), Value(t.BOOL, False)


def aggregate(type: t.Type, items: tuple[Operand, ...]) -> Operand:
    for item in items:
        if item.__class__ is not Value:
            return Bundle(type, items)
    return Value(type, items)


def struct(**fields: Operand) -> Operand:
    items = tuple(fields.values())
    return aggregate(t.struct_of(tuple(fields), tuple(item.type for item in items), None), items)


def tuple_of(*items: Operand) -> Operand:
    return aggregate(t.struct_of(None, tuple(item.type for item in items), None), items)


def zero_of(type: t.Type) -> Value:
    """Also what a variable with no initializer holds."""
    if isinstance(type, t.ArrayType):
        return Value(type, (zero_of(type.element),) * type.count)
    if isinstance(type, t.StructType) and type.is_union:
        held = type.types.index(max(type.types, key=lambda each: each.size))
        return Value(type, tuple(zero_of(each) if at == held else NOTHING for at, each in enumerate(type.types)))
    if isinstance(type, t.StructType):
        return Value(type, tuple(map(zero_of, type.types)))
    if type is t.MEM4D:
        return Value(type, Mem4d(0, (0,) * 4, (0,) * 4))
    if type is t.ANY_STRUCT:
        return Value(t.struct_of(None, (), None), ())
    blank = {t.COMPTIME_FLOAT: 0.0, t.COMPTIME_INT: 0, t.STRING: b"", t.BOOL: False, t.TYPE: t.VOID, t.VOID: None}
    if type.comptime_only and type not in blank:
        raise type_error(f"a value of type {type} needs an initializer")
    return Value(type, blank.get(type, 0))
