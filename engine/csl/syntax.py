"""The syntax tree. Statements are expressions, and so are types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar, dataclass_transform

from meshwright.engine.diagnostics import Diagnostic, Span

_T = TypeVar("_T")


@dataclass_transform(eq_default=False)
def _node(cls: type[_T]) -> type[_T]:
    return dataclass(eq=False, repr=False, match_args=False)(cls)


@_node
class Node:
    span: Span


@_node
class Literal(Node):
    value: int | float | bytes


@_node
class Name(Node):
    name: str


@_node
class Unary(Node):
    operator: str
    operand: Node


@_node
class AddressOf(Node):
    operand: Node


@_node
class Binary(Node):
    operator: str
    left: Node
    right: Node


@_node
class Logical(Node):
    is_and: bool
    left: Node
    right: Node


@_node
class Assign(Node):
    operator: str
    """Empty for `=`, and `+` for `+=`."""
    target: Node
    value: Node


@_node
class Member(Node):
    owner: Node
    name: str


@_node
class Index(Node):
    owner: Node
    indexes: list[Node]


@_node
class Dereference(Node):
    pointer: Node


@_node
class Call(Node):
    callee: Node
    arguments: list[Node]


@_node
class BuiltinCall(Node):
    name: str
    arguments: list[Node]


@_node
class Initializer(Node):
    """`.{ ... }` or `T{ ... }`."""

    type: Node | None
    names: tuple[str, ...] | None
    items: list[Node]


@_node
class TensorAccess(Node):
    variables: list[str]
    extents: list[Node]
    element: Index


@_node
class ArrayOf(Node):
    shape: list[Node]
    element: Node


@_node
class PointerTo(Node):
    target: Node
    const: bool
    many: bool


class Parameter(NamedTuple):
    span: Span
    name: str
    type: Node | None
    """None for `anytype`."""
    comptime: bool


@_node
class Signature(Node):
    parameters: list[Parameter]
    result: Node
    is_task: bool


class Field(NamedTuple):
    span: Span
    name: str
    type: Node | None
    value: Node | None


@_node
class StructOf(Node):
    fields: list[Field]
    is_union: bool
    is_packed: bool
    is_extern: bool
    base: Node | None
    """The integer type that a packed one says it fills."""


@_node
class EnumOf(Node):
    base: Node
    members: list[Field]
    ends_in_comma: bool


@_node
class Block(Node):
    label: str | None
    statements: list[Node]


@_node
class If(Node):
    condition: Node
    then: Node
    otherwise: Node | None


@_node
class While(Node):
    label: str | None
    condition: Node
    step: Node | None
    body: Node
    unrolled: bool


@_node
class For(Node):
    label: str | None
    sequence: Node
    element: str
    index: str | None
    body: Node
    unrolled: bool


class Case(NamedTuple):
    values: list[Node]
    """Empty for `else`."""
    body: Node


@_node
class Switch(Node):
    subject: Node
    cases: list[Case]


@_node
class Leave(Node):
    keyword: str
    """`break`, `continue` or `return`."""
    label: str | None
    value: Node | None


@_node
class Comptime(Node):
    body: Node


@_node
class Unsupported(Node):
    """Parsed, and refused if it is ever evaluated."""

    feature: str


@_node
class Declaration(Node):
    name: str
    storage: str
    """`export`, `extern` or empty."""
    attributes: dict[str, Node]
    """`align`, `linksection` and `linkname`."""


@_node
class VariableDeclaration(Declaration):
    keyword: str
    type: Node | None
    value: Node | None
    comptime: bool
    type_text: str | None
    value_text: str | None


@_node
class FunctionDeclaration(Declaration):
    signature: Signature
    body: Block | None
    inline: bool


class SourceFile(NamedTuple):
    path: str
    declarations: dict[str, Declaration]
    comptime_blocks: list[Node]
    layouts: list[Node]
    addressed: frozenset[Span]
    """The local variables and parameters whose address is taken, each by the span of its declaration."""
    errors: list[Diagnostic]
    names: frozenset[str] = frozenset()
    """Every name that an expression uses."""


def walk(part: object) -> Iterator[Node]:
    """A node and every node inside it."""
    if isinstance(part, Node):
        yield part
        part = vars(part)
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from walk(inner)


def children(node: Node) -> Iterator[Node]:
    pending = list(vars(node).values())
    for part in pending:
        if isinstance(part, Node):
            yield part
        elif isinstance(part, dict | list | tuple):
            pending += part.values() if isinstance(part, dict) else part


def dotted_name(node: Node) -> str:
    """Such as `grid` or `halo.grid`; empty for any other expression."""
    if isinstance(node, Member):
        return (owner := dotted_name(node.owner)) and f"{owner}.{node.name}"
    return node.name if isinstance(node, Name) else ""
