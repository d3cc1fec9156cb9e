"""Which PEs a failed expectation blames, and by how much each is off."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.compile.memcpy.sites import Site
from meshwright.engine.compile.step_values import Array
from meshwright.engine.diagnostics import Diagnostic, Miss, Note, plural
from meshwright.engine.geometry import Point
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.debug.values import element_at
from meshwright.engine.wafer.loop import fields as F

_MOST_PES, _NAMED = 1 << 14, 3


class Source(NamedTuple):
    """Where a step's values were on the wafer, and until when."""

    locate: Callable[[Array], tuple[Array, Array, Array]]
    """From their flat indexes: each one's x and y, and its offset in bytes from the `base` of its PE."""
    base: Callable[[Point], int | None]
    cycle: int


def of_read(image: WaferImage, symbol: str, xs: Array, ys: Array, values: Array, cycle: int) -> Source:
    def locate(indexes: Array) -> tuple[Array, Array, Array]:
        matrix = values.shape if values.ndim > 1 else (len(xs), values.size // len(xs))
        height, width = matrix[0] // xs.shape[0], matrix[1] // xs.shape[1]
        rows, columns = np.unravel_index(indexes, matrix)
        pes = rows // height, columns // width
        return xs[pes], ys[pes], (rows % height * width + columns % width) * values.itemsize

    def base(pe: Point) -> int | None:
        found = program.symbol(symbol) if (program := image.program(*pe)) else None
        return found.address if found else None

    return Source(locate, base, cycle)


def of_copy(image: WaferImage, site: Site, cycle: int) -> Source:
    def locate(indexes: Array) -> tuple[Array, Array, Array]:
        shape = site.rect.height, site.rect.width, site.length
        numbered = replace(site, dtype=np.dtype(np.uint32)).array_out(
            np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)
        )
        ys, xs, elements = np.unravel_index(numbered.ravel()[indexes], shape)
        return xs + site.rect.x, ys + site.rect.y, elements * site.dtype.itemsize

    def base(pe: Point) -> int | None:
        program = image.program(*pe)
        rooms = (program.room_of(each) for each in program.exports if each.name == site.export) if program else ()
        return next((room[0].address + room[0].type.size - room[1] for room in rooms if room), None)

    return Source(locate, base, cycle)


def of_stream(image: WaferImage, name: str, earlier: int, cycle: int) -> Source:
    """`earlier` values had left by the stream before these."""
    stream = next(each for each in image.streams if each.name == name)
    return Source(
        lambda indexes: (np.full(len(indexes), stream.pe.x), np.full(len(indexes), stream.pe.y), indexes + earlier),
        lambda _: F.AT_HOST + ((stream.color or 0) << 32),
        cycle,
    )


def with_misses(
    fault: Diagnostic, name: str, actual: Array, expected: Any, wrong: Array, source: Source, image: WaferImage
) -> Diagnostic:
    got, wanted = actual.ravel()[wrong], np.broadcast_to(np.ravel(expected), actual.size)[wrong]
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(got.astype(float) - wanted.astype(float)), nan=np.inf, posinf=np.inf)
    xs, ys, offsets = source.locate(wrong)
    _, firsts, owners, counts = np.unique(ys * image.width + xs, True, True, True)
    worst = np.zeros(len(firsts))
    np.maximum.at(worst, owners, errors)
    misses: list[Miss] = []
    notes: list[Note] = []
    for group in np.argsort(firsts)[:_MOST_PES].tolist():
        first = firsts[group]
        pe = Point(int(xs[first]), int(ys[first]))
        index = ", ".join(map(str, np.unravel_index(wrong[first], actual.shape)))
        place = 0 if (base := source.base(pe)) is None else base + int(offsets[first])
        program = image.program(*pe)
        own = element_at(program, place) if program and 0 < place < F.AT_REGISTER else ""
        misses.append(Miss(pe, float(worst[group]), own or f"{name}[{index}]", place, source.cycle))
        if len(notes) < _NAMED and own:
            count = plural(counts[group], "wrong value")
            message = f"PE {pe} has {count}: its {own} is {got[first]!s}, not {wanted[first]!s}"
            notes.append(Note(message, None, pe))
    return replace(fault, pes=tuple(each.pe for each in misses), notes=tuple(notes), misses=tuple(misses))
