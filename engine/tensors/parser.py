"""Reads `#ttnn.ttnn_layout<...>` in both of its forms."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error
from meshwright.engine.geometry import Point
from meshwright.engine.tensors.affine import AffineMap, Operation, Term, Variable
from meshwright.engine.tensors.layout import MAX_RANK, TensorLayout
from meshwright.engine.tensors.parts import CoreRange, Grid, MemRef, MeshSharding
from meshwright.engine.tensors.rules import warnings_of
from meshwright.engine.tensors.types import BufferType, DataType, Element, MemoryLayout, Rules, Tile

T = TypeVar("T")
MAX_TERMS = 100
"""In one result of a map; it bounds the nesting too."""
_BLANK = re.compile(r"(?:\s|//.*)*")
_NAME = r"[A-Za-z_][\w.]*"
_NUMBER = r"[0-9]{1,18}(?![0-9])"


class ParsedLayout(NamedTuple):
    layout: TensorLayout
    shape: tuple[int, ...] | None
    """Known when the text is a whole `tensor<...>` type."""
    warnings: tuple[Diagnostic, ...]


def parse_layout(text: str, rules: str | None = None, shape: tuple[int, ...] | None = None) -> ParsedLayout:
    """Takes an attribute or a tensor type, after any `#alias = ...` lines.

    Unless `rules` says, the text's own spelling picks the rules; text that could be either is read under the newest
    that it obeys.
    """
    reader = Reader(text)
    draft, written_shape = reader.document()
    shape = written_shape if shape is None else shape
    if len(reader.spellings) > 1:
        raise DiagnosticError(error("layout-syntax", "this text mixes the reference form with the newest"))
    layout = reader.settled(draft, rules).verified()
    return ParsedLayout(layout, shape, warnings_of(layout, shape))


def parse_map(text: str) -> AffineMap:
    reader = Reader(text)
    found = reader.affine_map()
    reader.expect(r"\Z", "the end of the text")
    return found


class Reader:
    """Matches patterns in place, because `2x4xbf16` is not made of ordinary tokens."""

    def __init__(self, text: str, file: str | None = None) -> None:
        self.text, self.file = text, file
        self.at = 0
        self.spellings: set[Rules] = set()
        self.buffers = {each.value: each for each in BufferType}
        self.layouts: dict[str, TensorLayout] = {}
        self.ranges: dict[str, tuple[CoreRange, ...]] = {}
        self.variables: dict[str, Variable] = {}
        self.terms = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        blank = _BLANK.match(self.text, self.at)
        self.at = blank.end() if blank else self.at
        found = re.compile(pattern).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def expect(self, pattern: str, wanted: str = "") -> re.Match[str]:
        if found := self.take(pattern):
            return found
        rest = self.text[self.at : self.at + 20].splitlines()
        raise self.fault(f"expected {wanted or repr(pattern[-1])}, found {repr(rest[0]) if rest else 'the end'}")

    def fault(self, message: str, at: int | None = None) -> DiagnosticError:
        lines = self.text[: self.at if at is None else at].split("\n")
        if self.file:
            return DiagnosticError(error("layout-syntax", message, Span(self.file, len(lines), len(lines[-1]) + 1)))
        line = f"line {len(lines)}, " if "\n" in self.text.strip() else ""
        return DiagnosticError(error("layout-syntax", f"{line}column {len(lines[-1]) + 1}: {message}"))

    def listed(self, item: Callable[[], T], close: str) -> list[T]:
        items: list[T] = []
        while not self.take(close):
            if items:
                self.expect(",", f"',' or {close[-1]!r}")
            items.append(item())
        return items

    def word(self, named: Callable[[str], T], wanted: str) -> T:
        found = self.expect(_NAME, wanted)
        try:
            return named(found[0])
        except DiagnosticError as problem:
            raise self.fault(problem.diagnostics[0].message, found.start()) from None

    def number(self) -> int:
        return int(self.expect(_NUMBER, "a number")[0])

    def sizes(self, then: str = "") -> tuple[int, ...]:
        found = self.expect(rf"({_NUMBER}(?:\s*x\s*{_NUMBER})*){then}", "sizes such as 2x4" + then[-1:])
        sizes = tuple(map(int, re.findall(_NUMBER, found[1])))
        if 0 in sizes or len(sizes) > MAX_RANK:
            raise self.fault(f"a shape is at most {MAX_RANK} sizes, each at least 1", found.start())
        return sizes

    def document(self) -> tuple[TensorLayout, tuple[int, ...] | None]:
        shape = None
        while self.take(rf"(?=#{_NAME}\s*=)"):
            if not self.definition():
                self.layout()  # for its error
        layout = next(reversed(self.layouts.values()), None)
        if self.take(r"tensor\s*<"):
            shape = self.tensor_shape()
            self.element()
            self.expect(",")
            layout = self.layout()
            self.expect(">")
        elif len(self.layouts) > 1 and self.take(r"\Z"):
            raise self.fault("the text defines several layouts; end it with the alias of the one to read")
        elif layout is None or not self.take(r"\Z"):
            layout = self.layout()
        self.expect(r"\Z", "the end of the text")
        return layout, shape

    def definition(self) -> bool:
        """Reads `#alias = ...`. If that is no layout and no part of one, it stops after the `=`, and gives False."""
        name = self.expect(r"#([\w.$]+)\s*=", "an alias and '='")[1]
        other = self.take(r"(?=#(\w+)(?![\w.]))")
        if self.take(r"(?=#ttnn\.buffer_type\b)"):
            self.buffers[name] = self.buffer()
        elif self.take(r"(?=#ttnn\.core_range_set\b)"):
            self.ranges[name] = self.core_ranges()
        elif self.take(r"(?=#ttnn\.core_range\b)"):
            self.ranges[name] = self.core_range()
        elif self.take(r"(?=#ttnn\.ttnn_layout\b)") or (other and other[1] in self.layouts):
            self.layouts[name] = self.layout()
        else:
            return False
        return True

    def settled(self, draft: TensorLayout, rules: str | None) -> TensorLayout:
        """Under the given rules, or those of the text's spelling, or else the newest that it obeys."""
        allowed = [Rules.named(rules)] if rules else sorted(self.spellings) or [Rules.NEWEST, Rules.REFERENCE]
        readings = [replace(draft, rules=each) for each in allowed]
        return next((each for each in readings if not each.verify()), readings[0])

    def tensor_shape(self) -> tuple[int, ...]:
        """That of a scalar has no sizes."""
        return self.sizes(r"\s*x") if self.take(r"(?=[0-9])") else ()

    def layout(self) -> TensorLayout:
        if not self.take(r"#ttnn\.ttnn_layout\s*<"):
            return self.alias(self.layouts, "#ttnn.ttnn_layout<")
        linear = self.affine_map()
        if linear.symbols or not linear.results:
            raise self.fault("a layout's map has no symbols, and at least one result")
        self.expect(",")
        grid = self.grid()
        self.expect(",")
        mesh = self.mesh() if self.take(r"mesh\s*=") else None
        memref = self.memref()
        memory = None
        if self.take(r",\s*(?:#ttnn\.tensor_memory_layout)?<"):
            memory = self.word(MemoryLayout.named, "a memory layout")
            self.expect(">")
        ranges = self.core_ranges() if self.take(r",\s*core_ranges\s*=") else ()
        ignored = False
        if self.take(r",\s*ignorePhysicalLayout\s*="):
            ignored = self.expect("true|false", "true or false")[0] == "true"
            self.spellings.add(Rules.NEWEST)
        self.expect(">")
        return TensorLayout(linear, grid, memref, memory, mesh, ranges, ignored)

    def alias(self, defined: dict[str, T], wanted: str) -> T:
        found = self.expect(r"#(\w+)(?![\w.])", wanted)
        if found[1] not in defined:
            raise self.fault(f"the alias {found[0]} is not defined", found.start())
        return defined[found[1]]

    def grid(self) -> Grid:
        self.expect(r"(?:#tt(?:core)?\.grid)?<", "a grid such as <2x4>")
        grid = Grid(self.sizes(), self.affine_map() if self.take(",") else None)
        self.expect(">")
        return grid

    def mesh(self) -> MeshSharding:
        form = self.expect(r"(#tt\.mesh_sharding|#ttcore\.tensor_mesh)?<", "a mesh sharding")[1]
        name = self.expect(r'"([^"\n]*)"', "the mesh's name in quotes")[1]
        axes = self.listed(self.mesh_axis, r"\]") if self.take(r":\s*\[") else []
        if form:
            self.spellings.add(Rules.NEWEST if "ttcore" in form else Rules.REFERENCE)
        if axes:
            self.spellings.add(Rules.REFERENCE)
        self.expect(">")
        self.expect(",")
        return MeshSharding(name, tuple(axes))

    def mesh_axis(self) -> tuple[int, tuple[int, ...]]:
        return self.number(), tuple(self.listed(self.number, r"\)") if self.take(r"\(") else ())

    def memref(self) -> MemRef:
        self.expect(r"memref\s*<", "memref<")
        shape, element = self.sizes(r"\s*x"), self.element()
        self.expect(",", "',' and a buffer type")
        memref = MemRef(shape, element, self.buffer())
        self.expect(">")
        return memref

    def element(self) -> Element:
        tile = self.take(r"!tt(core)?\.tile\s*<")
        if not tile:
            return self.word(DataType.named, "an element type")
        self.spellings.add(Rules.NEWEST if tile[1] else Rules.REFERENCE)
        sides = self.sizes()
        if len(sides) != 2:
            raise self.fault("a tile has a height and a width")
        self.expect(",")
        element = Tile(self.word(DataType.named, "a data type"), *sides)
        self.expect(">")
        return element

    def buffer(self) -> BufferType:
        if not self.take(r"#ttnn\.buffer_type\s*<"):
            return self.alias(self.buffers, "a buffer type such as #l1")
        buffer = self.word(BufferType.named, "a buffer type")
        self.expect(">")
        return buffer

    def core_ranges(self) -> tuple[CoreRange, ...]:
        self.spellings.add(Rules.NEWEST)
        if not self.take(r"(?:#ttnn\.core_range_set)?<\s*\["):
            return self.alias(self.ranges, "a set of core ranges")
        ranges = self.listed(self.core_range, r"\]")
        self.expect(">")
        return tuple(each for some in ranges for each in some)

    def core_range(self) -> tuple[CoreRange, ...]:
        if not (opened := self.take(r"(?:#ttnn\.core_range)?<")):
            return self.alias(self.ranges, "a core range")
        start = opened.start()
        corners = self.listed(self.corner, ">")
        if len(corners) != 2 or corners[0].x > corners[1].x or corners[0].y > corners[1].y:
            raise self.fault("a core range is its north-west corner and then its south-east corner", start)
        return (CoreRange(*corners),)

    def corner(self) -> Point:
        found = self.expect(rf"\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)", "a core such as (0,0)")
        return Point(int(found[1]), int(found[2]))

    def affine_map(self) -> AffineMap:
        self.expect(r"\(", "a map such as (d0, d1) -> (d0, d1)")
        dims = self.listed(self.name, r"\)")
        symbols = self.listed(self.name, r"\]") if self.take(r"\[") else []
        self.variables = {name: Variable("d", position) for position, name in enumerate(dims)}
        self.variables |= {name: Variable("s", position) for position, name in enumerate(symbols)}
        if len(self.variables) < len(dims) + len(symbols):
            raise self.fault("the map names one of its variables twice")
        self.expect(r"->\s*\(", "'-> ('")
        return AffineMap(len(dims), tuple(self.listed(self.result, r"\)")), len(symbols))

    def name(self) -> str:
        return self.expect(_NAME, "a name such as d0")[0]

    def result(self) -> Term:
        self.terms = 0
        return self.sum()

    def sum(self) -> Term:
        total = self.product()
        while sign := self.take(r"[+-]"):
            total = Operation(sign[0], total, self.product())
        return total

    def product(self) -> Term:
        total = self.factor()
        while sign := self.take(r"\*|(?:floordiv|ceildiv|mod)\b"):
            total = Operation(sign[0], total, self.factor())
        return total

    def factor(self) -> Term:
        self.terms += 1
        if self.terms > MAX_TERMS:
            raise self.fault(f"a result of a map has at most {MAX_TERMS} terms")
        if number := self.take(f"-?{_NUMBER}"):
            return int(number[0])
        if self.take("-"):
            return Operation("*", self.factor(), -1)
        if self.take(r"\("):
            inner = self.sum()
            self.expect(r"\)")
            return inner
        found = self.expect(_NAME, "a number or a dimension")
        if found[0] not in self.variables:
            raise self.fault(f"{found[0]} is not one of the map's variables", found.start())
        return self.variables[found[0]]
