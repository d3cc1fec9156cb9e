"""Where a copy or a stream goes, and the commands that carry an array there and back."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.compile.card.compiler import as_tensor
from meshwright.engine.compile.card.places import find_placed
from meshwright.engine.compile.memcpy.program import functions_of, stream_numbers
from meshwright.engine.compile.memcpy.shards import Array, cut, join
from meshwright.engine.compile.problems import unknown_region
from meshwright.engine.compile.step_values import from_words, own_type, to_words
from meshwright.engine.compile.symbols import as_matrix, element_type
from meshwright.engine.design.functions import MAX_ELEMENTS, TYPES, convert, type_name
from meshwright.engine.design.memcpy import INPUT_STREAMS, OUTPUT_STREAMS
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.diagnostics import DiagnosticError, Note, Span, error, plural, suggest
from meshwright.engine.geometry import Rect
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.image.program import Export, Symbol
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.commands import Command, CopyIn, CopyOut, Launch, StreamIn, StreamOut, Words


class Cutting(NamedTuple):
    """How a tensor lies on its PEs."""

    tensor: PlacedTensor
    halo: tuple[int, int]
    column_major: bool

    @property
    def grid(self) -> tuple[int, int]:
        down, across = self.tensor.sharding.layout.grid.shape
        return down, across

    @property
    def matrix(self) -> tuple[int, int]:
        rows, columns = self.tensor.sharding.layout.linear.extent(self.tensor.sharding.shape)
        return rows, columns

    @property
    def length(self) -> int:
        sides = zip(self.matrix, self.grid, self.halo, strict=True)
        return math.prod(-(-side // parts) + 2 * halo for side, parts, halo in sides)


@dataclass(frozen=True)
class Site:
    """The PEs that a step copies or streams to or from, and the place on each."""

    rect: Rect
    dtype: np.dtype[Any]
    span: Span | None
    export: str = ""
    color: int | None = None
    """Of a stream, which has no export."""
    held: Symbol | None = None
    """The array that the export points into, unless that depends on the run."""
    room: int | None = None
    """The elements of `dtype` that there are from there on."""
    cutting: Cutting | None = None
    length: int = 0
    """The elements that each PE gives to the host."""
    rows: int = 1
    """Of the block that they make."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the array that the host gets."""
        if self.cutting:
            return self.cutting.tensor.sharding.shape
        if self.rows == 1 and 1 in self.rect[2:]:
            return (self.rect.area * self.length,)
        return self.rect.height * self.rows, self.rect.width * self.length // self.rows

    def converted(self, data: Any) -> Array:
        if self.cutting:
            return as_tensor(data, self.cutting.tensor.sharding, self.span)
        with blame(self.span, "step-data"):
            if not np.ndim(data) and self.room:
                data = np.full(self.rect.area * self.room, data)
            return convert(np.atleast_1d(data), self.dtype)

    def command_in(self, array: Array) -> Command:
        """`array` is converted."""
        rect = self.rect
        with blame(self.span, "step-data"):
            blocks = self._shards(array, self.cutting) if self.cutting else self._blocks(array)
        self.require_room(blocks.shape[2])
        words = to_words(blocks).reshape(blocks.shape)
        if self.color is not None:
            return StreamIn(self.color, rect, words, self.span)
        return CopyIn(self.export, rect, words, self.dtype.itemsize, self.span)

    def command_out(self) -> Command:
        if self.color is not None:
            return StreamOut(self.color, self.rect, self.length, self.span)
        return CopyOut(self.export, self.rect, self.length, self.dtype.itemsize, self.span)

    def array_out(self, words: Words) -> Array:
        blocks, cutting = from_words(words, self.dtype), self.cutting
        if cutting:
            matrix = join(blocks.reshape(*cutting.grid, -1), *cutting.matrix, cutting.halo, cutting.column_major)
        else:
            matrix = join(blocks, self.rect.height * self.rows, self.rect.width * self.length // self.rows)
        return matrix.reshape(self.shape)

    def require_room(self, length: int) -> None:
        if self.held and self.room is not None and length > self.room:
            message = (
                f"each PE's share is {plural(length, 'value')} of {type_name(self.dtype)}, "
                f"and {self.export} has room for {self.room:,}"
            )
            note = Note(f"{self.held.name} is {self.held.type.name}", self.held.span)
            raise DiagnosticError(error("step-data", message, self.span, notes=[note]))

    def _blocks(self, array: Array) -> Array:
        matrix, (_, _, width, height) = as_matrix(array, self.rect), self.rect
        if matrix.shape[0] % height or matrix.shape[1] % width:
            shape = f"{matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns"
            raise ValueError(f"{shape} cannot be shared equally among {width}x{height} PEs; a tensor would pad them")
        return cut(matrix, height, width)

    def _shards(self, array: Array, cutting: Cutting) -> Array:
        blocks = cut(array.reshape(cutting.matrix), *cutting.grid, cutting.halo, cutting.column_major)
        shape = self.rect.height, self.rect.width, cutting.length
        return np.broadcast_to(blocks, shape) if cutting.tensor.repeated_over else blocks.reshape(shape)


class Sites:
    """Each method raises DiagnosticError for what the program does not have."""

    def __init__(self, scope: Scope, image: WaferImage) -> None:
        assert image.memcpy
        self._scope, self._design, self._image, self._area = scope, scope.design, image, image.memcpy

    def copy_in(self, target: str, pes: str, kind: str | None, span: Span | None) -> Site:
        site = self._symbol(target, pes, kind, span)
        if site.cutting:
            site.require_room(site.cutting.length)
        return site

    def copy_out(self, target: str, pes: str, kind: str | None, count: int | str | None, span: Span | None) -> Site:
        site = self._symbol(target, pes, kind, span, reads=True)
        if site.cutting:
            if count is not None:
                raise _bad(f"the tensor {target} says how much there is, so the step takes no count", span)
            site.require_room(site.cutting.length)
            return replace(site, length=site.cutting.length)
        if count is not None:
            return self._counted(site, count)
        if not (site.held and site.room):
            raise _bad(f"where {site.export} points depends on the run, so the step needs a count", span)
        shape = site.held.type.shape
        is_whole = len(shape) > 1 and site.room == math.prod(shape)
        return replace(site, length=site.room, rows=shape[0] if is_whole else 1)

    def send(self, stream: str, pes: str | None, kind: str | None, data: Any, span: Span | None) -> Site:
        dtype = TYPES[kind or own_type(np.asarray(data))]
        color = self._color(stream, INPUT_STREAMS, span)
        return Site(self._part(self._area, pes or "all", span), dtype, span, color=color)

    def receive(self, stream: str, pes: str | None, kind: str, count: int | str | None, span: Span | None) -> Site:
        color = self._color(stream, OUTPUT_STREAMS, span)
        if count is None:
            raise _bad("say how much to receive: give the step a count", span)
        return self._counted(Site(self._part(self._area, pes or "all", span), TYPES[kind], span, color=color), count)

    def function(self, name: str, arguments: int, span: Span | None) -> Export:
        functions = functions_of(self._image.programs)
        if name not in functions:
            hint = suggest(name, functions) or "; a kernel exports one with @export_symbol"
            raise DiagnosticError(error("unknown-function", f"no PE exports a function {name!r}{hint}", span))
        if arguments != len(parameters := functions[name].parameters):
            signature = f"{name}({', '.join(f'{each}: {declared.name}' for each, declared in parameters)})"
            raise _bad(f"{signature} takes {plural(len(parameters), 'argument')}, not {arguments}", span)
        return functions[name]

    def launch(self, name: str, arguments: Sequence[Any], span: Span | None) -> Launch:
        parameters = self.function(name, len(arguments), span).parameters
        words = []
        for value, (parameter, declared) in zip(arguments, parameters, strict=True):
            if np.size(value) != 1:
                raise _bad(f"the argument {parameter} of {name} is one number, not {np.size(value):,}", span)
            try:
                words.append(int(to_words(convert(np.ravel(value), element_type(declared)))[0]))
            except ValueError as problem:
                raise _bad(f"the argument {parameter} of {name}: {problem}", span) from None
        return Launch(name, tuple(words), span)

    def tensor(self, name: str, span: Span | None = None) -> Cutting:
        tensors = {each.name: each for each in self._image.tensors}
        placed, table = find_placed("tensor", name, tensors, self._design.tensors, span), self._design.tensors[name]
        down, across = (self._scope.integer(each, placed.span, least=0) for each in table.halo or (0, 0))
        cutting = Cutting(placed, (down, across), bool(table.column_major))
        if math.prod(cutting.matrix) != math.prod(placed.sharding.shape):
            raise _bad(f"the layout of {name} leaves gaps between its rows, and a copy cannot", placed.span)
        return cutting

    def _counted(self, site: Site, count: int | str) -> Site:
        total = self._scope.integer(count, site.span, least=1)
        if total % site.rect.area:
            raise _bad(f"{total:,} values cannot come in equal shares from {plural(site.rect.area, 'PE')}", site.span)
        if total > MAX_ELEMENTS:
            raise _bad(f"a step takes at most {MAX_ELEMENTS:,} values", site.span)
        return replace(site, length=total // site.rect.area)

    def _color(self, stream: str, among: Sequence[str], span: Span | None) -> int:
        colors = {key: each for key, each in stream_numbers(self._scope, self._image).items() if key in among}
        if stream not in colors:
            hint = f"; it has {', '.join(colors)}" if colors else f'; give it one, as in {among[0]} = "@x"'
            raise DiagnosticError(error("unknown-stream", f"[memcpy] has no stream {stream!r} that way{hint}", span))
        return colors[stream]

    def _part(self, rect: Rect, pes: str, span: Span | None) -> Rect:
        xs, ys = self._scope.pes(pes, rect.width, rect.height, span)
        if not xs or not ys or any(len(each) > 1 and each.step > 1 for each in (xs, ys)):
            raise _bad(f"memcpy reaches one rectangle of PEs, and {pes!r} is not one", span)
        return Rect(rect.x + xs[0], rect.y + ys[0], len(xs), len(ys))

    def _symbol(self, target: str, pes: str, kind: str | None, span: Span | None, reads: bool = False) -> Site:
        if target not in self._design.tensors:
            rect, name = self._owner(target, span)
            return self._exported(self._part(rect, pes, span), name, kind, span)
        cutting, table = self.tensor(target), self._design.tensors[target]
        if pes != "all" or kind:
            raise _bad(f"the tensor {target} has its own place and type, so the step takes neither", span)
        if not cutting.tensor.group or len(cutting.tensor.group.blocks) != 1:
            raise _bad(f"memcpy reaches one rectangle of PEs, and {target} does not lie on one", span)
        rect = cutting.tensor.group.blocks[0]
        if cutting.tensor.repeated_over and not reads:  # every copy is written, and one is read
            rect = cutting.tensor.repeated_over
        site = self._exported(rect, self._owner(table.fills, span)[1] if table.fills else target, None, span)
        stated, held = type_name(cutting.tensor.sharding.layout.data_type.numpy), type_name(site.dtype)
        if stated != held:
            raise _bad(f'{target} is {stated}, and {site.export} holds {held}; give the tensor dtype = "{held}"', span)
        return replace(site, cutting=cutting)

    def _owner(self, target: str, span: Span | None) -> tuple[Rect, str]:
        if found := self._design.find_symbol(target):
            return next(each.rect for each in self._image.regions if each.name == found[0]), found[1]
        if "." in target:
            raise unknown_region(target.rpartition(".")[0], self._design.regions, span)
        return self._area, target

    def _exported(self, rect: Rect, name: str, kind: str | None, span: Span | None) -> Site:
        programs = [self._image.programs[index] for index in np.unique(self._image.program_at[rect.slices])]
        found = []
        for program in programs:
            variables = {each.name: each for each in program.exports if each.symbol}
            if name not in variables:
                hint = suggest(name, [*variables, *self._design.tensors])
                if program.symbol(name) or not hint:
                    hint = f'; export a pointer to it with @export_symbol({name}_ptr, "{name}")'
                message = f"{Span(program.file).brief} exports no variable {name!r}{hint}"
                raise DiagnosticError(error("unknown-symbol", message, span))
            found.append((variables[name], program.room_of(variables[name])))
        declared = found[0][0].symbol
        assert declared
        kind = kind or element_name(declared)
        if kind not in TYPES:
            raise _bad(f"{name} is {declared.type.name}, so the step needs a type of 16 or 32 bits", span)
        site = Site(rect, TYPES[kind], span, name)
        rooms = [room for _, room in found if room]
        if len(rooms) < len(found):
            return site
        held, size = min(rooms, key=lambda room: room[1])
        return replace(site, held=held, room=size // site.dtype.itemsize)


def element_name(symbol: Symbol) -> str:
    """Of what it points to or holds: `f32` for `[*]f32` and for `*[4]f32`."""
    return re.split(r"[]* ]", symbol.type.name)[-1]


def _bad(message: str, span: Span | None) -> DiagnosticError:
    return DiagnosticError(error("step-data", message, span))
