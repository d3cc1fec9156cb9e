"""Cuts an array into a block for each PE of a region, to fill a symbol before the run."""

from __future__ import annotations

from typing import Any

import numpy as np

from meshwright.engine.design.functions import TYPES, convert, is_float, type_name
from meshwright.engine.design.scope import blame
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span, error, suggest, warning
from meshwright.engine.geometry import Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.program import DataType, Symbol
from meshwright.engine.image.wafer import SymbolData, WaferImage

Array = np.ndarray[Any, Any]


def element_type(symbol: DataType) -> np.dtype[Any]:
    """Bytes, for a type that numpy has no match for."""
    while symbol.element is not None:
        symbol = symbol.element
    if symbol.name in TYPES:
        return TYPES[symbol.name]
    return np.dtype(f"{'i' if symbol.name in ('i8', 'i64') else 'u'}{symbol.size if symbol.kind is not None else 1}")


def symbols_in(image: WaferImage, indexes: Array, name: str, span: Span | None) -> list[Symbol]:
    """The symbol as each of these programs has it."""
    found = []
    for program in (image.programs[index] for index in np.flatnonzero(np.bincount(indexes[indexes >= 0]))):
        if (symbol := program.symbol(name)) is None:
            near = suggest(name, [each.name for each in program.symbols if not each.library])
            message = f"{Span(program.file).brief} has no symbol {name!r}{near}"
            raise DiagnosticError(error("unknown-symbol", message, span))
        found.append(symbol)
    return found


def fill_symbol(
    image: WaferImage, region: PlacedRegion, name: str, array: Array, span: Span | None
) -> tuple[SymbolData, list[Diagnostic]]:
    """Plain numbers take the symbol's type. An array that has a type of its own is copied bit for bit."""
    rect = region.rect
    symbols = symbols_in(image, image.program_at[rect.slices], name, span)
    warnings = []
    with blame(span, "symbol-data"):
        wanted = element_type(symbols[0].type) if symbols else TYPES["f32"]
        if type_name(array.dtype) is None:
            array = convert(array, wanted)
        blocks = np.ascontiguousarray(region.orientation.plane(_blocks(array, Rect(0, 0, *region.size)))).view(np.uint8)
    if symbols and is_float(array.dtype) != is_float(wanted) and wanted.itemsize > 2:
        message = f"the data is {type_name(array.dtype)} and {name} is {symbols[0].type.name}, so its bits are copied"
        warnings.append(warning("symbol-type", message, span))
    smallest = min(symbols, key=lambda symbol: symbol.type.size, default=None)
    if smallest and smallest.type.size != blocks.shape[2]:
        message = (
            f"each PE gets {array.size // rect.area:,} of {type_name(array.dtype) or array.dtype} "
            f"({blocks.shape[2]:,} bytes), and {name} is {smallest.type.name} ({smallest.type.size:,} bytes)"
        )
        notes = [Note("it is declared here", smallest.span)]
        if smallest.type.size < blocks.shape[2]:
            raise DiagnosticError(error("symbol-data", message, span, notes=notes))
        warnings.append(warning("symbol-part", f"{message}: only its start is filled", span, notes=notes))
    return SymbolData(rect, name, blocks), warnings


def as_matrix(array: Array, rect: Rect) -> Array:
    """A vector is shared out in equal runs, row by row."""
    if array.ndim > 2 or not array.size:
        raise ValueError(
            f"symbol data has one or two dimensions and is not empty, but this has the shape {array.shape}"
        )
    if array.ndim == 1 and array.size % rect.area:
        raise ValueError(f"{array.size:,} values cannot be shared equally among {rect.area:,} PEs")
    return array if array.ndim == 2 else array.reshape(rect.height, -1)


def _blocks(array: Array, rect: Rect) -> Array:
    matrix = as_matrix(array, rect)
    rows, columns = matrix.shape
    if rows % rect.height or columns % rect.width:
        raise ValueError(
            f"{rows:,} rows and {columns:,} columns cannot be shared equally "
            f"in a region that is {rect.height} high and {rect.width} wide"
        )
    tiles = matrix.reshape(rect.height, rows // rect.height, rect.width, columns // rect.width)
    return tiles.transpose(0, 2, 1, 3).reshape(rect.height, rect.width, -1)
