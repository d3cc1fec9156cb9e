"""Warnings about what a DSD operation's operands reach, where that is known at compile time."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.csl import types as t
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.lineage import extent_of, lineage_of, only_extent
from meshwright.engine.csl.values import Address, Mem4d, Operand, Value, first_word, known_bits
from meshwright.engine.diagnostics import Note, Span, plural
from meshwright.engine.image import descriptors as d

_MEMORY = (t.MEM1D, t.MEM4D)


def check_extents(cx: Context, operands: Sequence[Operand], widths: Sequence[int]) -> None:
    """`widths` has the bytes of each operand's elements."""
    vectors = [each for each in operands if each.type in (*t.DSDS, *t.DSRS, t.FIFO)]
    if not vectors or any(each.type not in t.DSDS for each in vectors):
        return
    known = [each for each in vectors if isinstance(each, Value)]
    if len(known) < len(vectors):
        if not cx.frame.module.library:
            cx.tile.held_operands.append((cx.span, [(each.type, lineage_of(each)) for each in vectors]))
        return
    length = _compare(cx, [(each.type, extent_of(each)) for each in known])
    for operand, width in zip(operands, widths, strict=True):
        if isinstance(operand, Value) and operand.type in _MEMORY and length:
            _check_bounds(cx, operand, width, length)


def check_held_extents(cx: Context) -> None:
    """Of the operations on DSDs that are held at run time, once every assignment to those has been seen."""
    for span, operands in cx.tile.held_operands:
        known = [(type, extent) for type, lineage in operands if (extent := only_extent(lineage)) is not None]
        if len(known) == len(operands):
            _compare(cx, known, span)


def _compare(cx: Context, dsds: Sequence[tuple[t.Type, int]], span: Span | None = None) -> int:
    """Takes each DSD's type and extent, and returns the operation's length."""
    extents = [extent for _, extent in dsds]
    sends_memory = dsds[0][0] is t.FABOUT and any(type in _MEMORY for type, _ in dsds)
    length = min(extents[1:] if sends_memory else extents)
    if len({extent for type, extent in dsds if type in _MEMORY or extent != d.ENDLESS}) > 1:
        rule = "a send is as long as its source" if sends_memory else "the shortest governs"
        listed = ", ".join(map(str, extents))
        message = f"these DSDs have extents {listed}; {rule}, so this moves {plural(length, 'element')}"
        cx.warn("extent-mismatch", message, span)
    return length


def check_index(cx: Context, operands: Sequence[Operand]) -> None:
    """Of an operation that has no `.index`."""
    for each in operands:
        if isinstance(each, Value) and each.type in t.DSDS and known_bits(first_word(each.data)) >> d.INDEX_OFFSET & 1:
            cx.warn(
                "missing-index", "a DSD with .wavelet_index_offset needs an .index; the machine's result is undefined"
            )


def check_float_widths(cx: Context, operands: Sequence[Operand], types: Sequence[t.Type]) -> None:
    """A DSD has no element type, so nothing else tells that it is read as the wrong float."""
    for operand, type in zip(operands, types, strict=True):
        start = first_word(operand.data) if isinstance(operand, Value) and operand.type in _MEMORY else None
        if isinstance(start, Address) and isinstance(array := start.variable.value.type, t.ArrayType):
            are_floats = isinstance(type, t.FloatType) and isinstance(array.element, t.FloatType)
            if are_floats and array.element is not type:
                message = f"this operation takes the elements of {start.variable.name!r}, a {array}, as {type}"
                cx.warn("float-width", message, None, Note("declared here", start.variable.span))


def check_writable(cx: Context, destination: Operand) -> None:
    start = first_word(destination.data) if isinstance(destination, Value) and destination.type in _MEMORY else None
    if isinstance(start, Address) and not start.variable.mutable:
        message = f"this writes to {start.variable.name!r}, a const, so reading it by name may give its first value"
        cx.warn("const-written", message, None, Note("declared here", start.variable.span))


def _reaches(dsd: Value, length: int) -> list[int]:
    """How many elements each dimension moves, from its first index to its last."""
    if not isinstance(dsd.data, Mem4d):
        return [t.I16.wrap(known_bits(dsd.data) >> d.STRIDE & 0xFFFF) * (length - 1)]
    reaches: list[int] = []
    for extent, stride in zip(dsd.data.extents, dsd.data.strides, strict=True):
        reaches.append((stride + sum(reaches)) * (extent - 1))
    return reaches if length == extent_of(dsd) else []


def _check_bounds(cx: Context, dsd: Value, width: int, length: int) -> None:
    start = first_word(dsd.data)
    if not isinstance(start, Address) or start.upper >> d.INDEX_OFFSET & 1:
        return
    variable, reaches = start.variable, _reaches(dsd, length)
    step = 4 if start.upper >> d.WIDE & 1 else width
    first = start.offset + step * sum(each for each in reaches if each < 0)
    end = start.offset + step * sum(each for each in reaches if each > 0) + width
    type = variable.value.type
    if first < 0 or end > type.size:
        message = (
            f"this operation reaches bytes {first} to {end - 1} of {variable.name!r}, a {type} of {type.size} bytes"
        )
        cx.warn("dsd-overrun", message, None, Note("declared here", variable.span))
