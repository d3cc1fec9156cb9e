"""Shows the bytes of a variable as its CSL type."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import suggest
from meshwright.engine.geometry import Direction
from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.program import DataType, Program, Symbol
from meshwright.engine.runs.views import Entry
from meshwright.engine.wafer.loop.operands import form_of, is_circular, signed16

_DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "u2", "f4"]
_IN_SUMMARY = 8
_MOST_ROWS, _MOST_ELEMENTS = 64, 1024


def numbers(data: NDArray[np.uint8], kind: Kind) -> NDArray[Any]:
    """Reads the last axis as values of a kind."""
    values = np.ascontiguousarray(data).view(_DTYPES[kind])
    return (values.astype(np.uint32) << 16).view(np.float32) if kind is Kind.BF16 else values


def number_of(bits: int, kind: Kind) -> np.generic:
    """Reads the low bits of a register or a wavelet as a value of a kind."""
    number: np.generic = numbers(np.array([bits % 2**64], np.uint64).view(np.uint8)[: kind.size], kind)[0]
    return number


class Place(NamedTuple):
    """Numbers in a PE's memory: one, or an array of them."""

    address: int
    size: int
    kind: Kind
    type: DataType
    """Of one of them."""


def locate_variable(program: Program, text: str) -> Place | None:
    """Finds the global `name`, `name[3]` or `name[1,2]`, if it holds numbers."""
    match = re.fullmatch(r"\s*([\w.]+)\s*(?:\[([\d\s,]+)\])?\s*", text)
    symbol = program.symbol(match[1]) if match else None
    if not match or symbol is None or (element := symbol.type.element or symbol.type).kind is None:
        return None
    if match[2] is None:
        return Place(symbol.address, symbol.type.size, element.kind, element)
    indexes, shape = [int(index) for index in re.findall(r"\d+", match[2])], symbol.type.shape
    if not indexes or len(indexes) != len(shape) or any(map(operator.ge, indexes, shape)):
        return None
    offset = element.size * int(np.ravel_multi_index(indexes, shape))
    return Place(symbol.address + offset, element.size, element.kind, element)


def symbol_at(program: Program, address: int) -> Symbol | None:
    return next((each for each in program.symbols if 0 <= address - each.address < each.type.size), None)


def element_at(program: Program, address: int) -> str:
    """Such as `A[1,2]`."""
    if (symbol := symbol_at(program, address)) is None:
        return "a local variable" if address >= len(program.data) else f"memory at {address:#x}"
    if symbol.type.element is None:
        return symbol.name
    indexes = np.unravel_index((address - symbol.address) // symbol.type.element.size, symbol.type.shape)
    return f"{symbol.name}[{','.join(map(str, indexes))}]"


def unknown_variable(programs: Iterable[Program], text: str) -> str:
    """Why `locate_variable` finds nothing."""
    symbols = {symbol.name: symbol for program in programs for symbol in program.symbols}
    name = text.partition("[")[0].strip()
    if name in symbols:
        return f"{text} is not a number or an array of numbers: {name} is {symbols[name].type.name}"
    return f"there is no global variable {name!r}{suggest(name, symbols)}"


def word_text(bits: int) -> str:
    """A wavelet has no type, so one that makes a plausible f32 is shown as that, and any other as an integer."""
    word = np.uint32(bits & 0xFFFFFFFF)
    single = word.view(np.float32)
    is_special = int(word) & 0x7FFFFFFF in (0x7F800000, 0x7FC00000)  # an infinity, or the NaN that arithmetic makes
    return str(single) if is_special or 1e-20 < abs(single) < 1e20 else str(word.view(np.int32))


def entry(name: str, data: NDArray[np.uint8], type: DataType, as_hex: bool, address: int = 0) -> Entry:
    if type.element is not None:
        return _array(name, data, type, type.element, as_hex, address)
    if type.kind is not None:
        return Entry(name, _scalar(data, type, type.kind, as_hex), type.name, address=address)
    fields = tuple(
        entry(field, data[at : at + inner.size], inner, as_hex, address and address + at)
        for field, at, inner in type.fields
    )
    summary = " ".join(f"{field.label}={field.value}" for field in fields) or data[:16].tobytes().hex(" ", 2)
    return Entry(name, summary, type.name, fields, address=address)


def _array(name: str, data: NDArray[np.uint8], type: DataType, element: DataType, as_hex: bool, address: int) -> Entry:
    count = math.prod(type.shape)

    def show(index: int) -> Entry:
        label, at = ",".join(map(str, np.unravel_index(index, type.shape))), index * element.size
        row = entry(f"[{label}]", data[at : at + element.size], element, as_hex, address and address + at)
        return row._replace(type="")

    def summarize(start: int, stop: int) -> str:
        shown = min(stop, start + _IN_SUMMARY)
        return " ".join(show(index).value for index in range(start, shown)) + (" …" if shown < stop else "")

    def rows(start: int, stop: int) -> tuple[Entry, ...]:
        """Long arrays are shown in runs, and the longest give only the start of each run."""
        if stop - start <= _MOST_ROWS:
            return tuple(map(show, range(start, stop)))
        run = max(_IN_SUMMARY, -(-(stop - start) // (_IN_SUMMARY * 4 * _MOST_ROWS)) * _IN_SUMMARY)
        return tuple(show(at)._replace(value=summarize(at, min(at + run, stop))) for at in range(start, stop, run))

    def matrix(columns: int) -> Iterator[Entry]:
        """A row to a line, in columns that line up."""
        lines = [[show(at + each) for each in range(min(columns, most))] for at in range(0, count, columns)]
        texts = [[_short(each.value) for each in line[:_IN_SUMMARY]] for line in lines]
        width = max(len(text) for line in texts for text in line)
        for line, shown in zip(lines, texts, strict=True):
            value = " ".join(text.rjust(width) for text in shown) + (" …" if columns > _IN_SUMMARY else "")
            yield Entry(line[0].label.rpartition(",")[0] + "]", value, children=tuple(line), address=line[0].address)

    most = _MOST_ROWS if count <= _MOST_ELEMENTS else _IN_SUMMARY
    is_matrix = len(type.shape) > 1 and element.kind is not None and 0 < count <= 2 * _MOST_ROWS * type.shape[-1]
    children = tuple(matrix(type.shape[-1])) if is_matrix else rows(0, count)
    return Entry(name, summarize(0, count), type.name, children, address=address)


def _short(text: str) -> str:
    return f"{float(text):.4g}" if re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", text) else text


def scalar_text(bits: int, type: DataType) -> str:
    """The low bits of a register or of a write, as the inspector shows a variable of that type."""
    assert type.kind is not None
    return _scalar(np.array([bits % 2**64], np.uint64).view(np.uint8), type, type.kind, as_hex=False)


def _scalar(data: NDArray[np.uint8], type: DataType, kind: Kind, as_hex: bool) -> str:
    bits = int.from_bytes(data[: kind.size].tobytes(), "little")
    if as_hex or type.name.startswith(("*", "[*]")):
        return f"0x{bits:0{2 * kind.size}x}"
    if type.name.endswith("_dsd"):
        return describe_descriptor(bits)
    if type.name == "bool":
        return "true" if bits else "false"
    if type.name == "direction" and 0 < bits <= Direction.RAMP and bits.bit_count() == 1:
        return str(Direction(bits).name)
    value = numbers(data[: kind.size], kind)[0]
    return next((name for name, number in type.members if number == value), str(value))


def describe_descriptor(word: int) -> str:
    form, extent = form_of(word), word >> D.EXTENT & 0xFFFF
    if form in (D.FABRIC_IN, D.FABRIC_OUT):
        named = {"color": word & 0xFF, "queue": word >> D.QUEUE & 0xFF}
        return ", ".join([f"{extent} long", *(f"{name} {n}" for name, n in named.items() if n != D.UNNAMED)])
    if is_circular(word):
        return f"{extent} at {word & 0xFFFF:#x}, wrapping after {word >> D.STRIDE & 0xFFFF}"
    if form == D.MEM1D:
        return f"{extent} at {word & 0xFFFF:#x}, stride {signed16(word >> D.STRIDE)}"
    return f"at {word & 0xFFFF:#x}" if form else "unset"
