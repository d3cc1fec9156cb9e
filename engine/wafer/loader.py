"""Turns an image into the arena that the loop steps."""

from __future__ import annotations

import operator
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.geometry import COMPASS, Direction, Point
from meshwright.engine.image.bytecode import Op
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.assembler import Code
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.records import Template

PAGE_WORDS = 1 << F.PAGE_SHIFT
_MOST_BYTES = 4 * 2**31
_BATCH_WORDS = 1 << 23
_STAMP_WORDS = 1 << 16
_STAMPERS = 2
_ROWS_AT_ONCE = 64
_PRNG_SEED = 0xDEADBEEF - 2**32


def load(image: WaferImage, code: Code) -> tuple[NDArray[np.int32], list[int]]:
    """With the colors that some router has a slot for. It also fills in the table of PEs in `code`."""
    kinds, templates = _templates(image, code)
    sizes = np.array([template.size if template else 0 for template in templates], np.int64)[kinds]
    header = header_size(code)
    ends = header + -header % F.LINE + np.cumsum(sizes)
    annexes, has_core = int(ends[-1]) if ends.size else header, image.program_at.ravel() >= 0
    size = (annexes + F.ANNEX_SIZE * int(np.count_nonzero(has_core))) // PAGE_WORDS * PAGE_WORDS + PAGE_WORDS
    _check_fits(4 * size, int(np.count_nonzero(sizes)))
    starts = np.where(sizes > 0, ends - sizes, 0)
    code.pes[:] = starts
    arena = np.zeros(size + F.LINE, np.int32)
    arena = arena[-arena.ctypes.data // 4 % F.LINE :][:size]
    members = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
    annex_at = annexes + F.ANNEX_SIZE * (np.cumsum(has_core) - 1)
    batches = [
        partial(_stamp, arena, code, template, starts[some], some, annex_at[some])
        for template, indexes in zip(templates, members, strict=False)
        if template
        for some in np.array_split(indexes, len(indexes) * template.size // _BATCH_WORDS + 1)
    ]
    with ThreadPoolExecutor(_STAMPERS) as pool:  # Most of the time goes to the first touch of each page.
        list((pool.map if size > _BATCH_WORDS else map)(operator.call, batches))
    grid = (image.height, image.width)
    _link_neighbors(arena, templates, kinds.reshape(grid), starts.reshape(grid))
    if image.memcpy:
        _mark_edges(arena, starts.reshape(grid)[image.memcpy.slices])
    _fill_symbols(arena, image, starts.reshape(grid))
    seeded = np.array([*map(_may_draw, image.programs), False])[image.program_at.ravel()]
    arena[annex_at[seeded, None] + F.PRNG_STATE + np.arange(F.PRNGS)] = _PRNG_SEED
    _fill_own_values(arena, image, starts.reshape(grid))
    _wake(arena, code, np.array([bool(template and template.starts_awake) for template in templates], bool)[kinds])
    return arena, [color for color in range(F.COLORS) if any(each and each.slots[color] for each in templates)]


def _may_draw(program: Program) -> bool:
    return any(each.op in (Op.RANDOM, Op.GET_CONFIG) for each in program.code)


def header_size(code: Code) -> int:
    return F.STRIPS + int(code.words[F.STRIP_COUNT] * code.words[F.STRIP_SIZE])


def strips_of(arena: NDArray[np.int32], code: Code) -> NDArray[np.uint32]:
    """A view, with a row for each."""
    return arena[F.STRIPS : header_size(code)].view(np.uint32).reshape(-1, code.words[F.STRIP_SIZE])


def _templates(image: WaferImage, code: Code) -> tuple[NDArray[np.intp], list[Template | None]]:
    """Sorts the PEs into kinds that have the same program, routes and streams."""
    buffers: dict[Point, dict[int, int]] = defaultdict(dict)
    streams = np.full((image.height, image.width), -1, np.int32)
    for number, stream in enumerate(image.streams):
        if stream.color is not None:
            buffers[stream.pe][stream.color] = stream.buffer
            streams[stream.pe.y, stream.pe.x] = number
    key, bound = np.zeros(streams.size, np.int64), 1
    for plane in (image.program_at, streams, *image.routes.planes.values()):
        values = int(plane.max(initial=-1)) + 2
        if bound * values >= 2**62:
            key, bound = np.unique_inverse(key).inverse_indices.astype(np.int64), key.size
        key, bound = key * values + plane.ravel() + 1, bound * values
    _, examples, kinds = np.unique(key, return_index=True, return_inverse=True)
    templates: list[Template | None] = []
    filled = {each.symbol for each in image.data}
    for y, x in (divmod(int(example), image.width) for example in examples):
        index, routes = int(image.program_at[y, x]), dict(image.routes.at(x, y))
        used = index >= 0 or routes
        templates.append(
            Template(code, index, routes, buffers[Point(x, y)], image.target.wafer, filled) if used else None
        )
    return kinds, templates


def _check_fits(needed: int, pes: int) -> None:
    limit = min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), _MOST_BYTES)
    if needed > limit:
        message = (
            f"simulating these {pes:,} PEs needs about {needed / 2**30:.1f} GiB of memory, "
            f"and at most {limit / 2**30:.1f} GiB can be used; try fewer PEs or smaller arrays"
        )
        raise DiagnosticError(error("too-large", message))


def _stamp(
    arena: NDArray[np.int32],
    code: Code,
    template: Template,
    starts: NDArray[np.int64],
    indexes: NDArray[np.intp],
    annexes: NDArray[np.int64],
) -> None:
    words = np.zeros(template.size, np.int32)
    words[: len(template.words)] = template.words
    if program := template.program:
        words[len(template.words) :].view(np.uint8)[: len(program.data)] = np.frombuffer(program.data, np.uint8)
    relocated = np.zeros(template.size, np.int32)
    relocated[template.relocations] = 1
    records = sliding_window_view(arena, template.size, writeable=True)
    batch = _STAMP_WORDS // template.size + 1
    for begin in range(0, len(starts), batch):
        some = starts[begin : begin + batch]
        stamped = relocated * some.astype(np.int32)[:, None]
        stamped += words
        stamped[:, F.INDEX] = indexes[begin : begin + batch]
        strip, word = np.divmod(stamped[:, F.INDEX] >> 5, code.words[F.STRIP_WORDS])
        stamped[:, F.BITS_AT] = F.STRIPS + strip * code.words[F.STRIP_SIZE] + F.BITS + word * F.SETS
        if template.program:
            stamped[:, F.WINDOW] = stamped[:, F.REGISTERS] >> 1
            stamped[:, F.ANNEX] = annexes[begin : begin + batch]
        records[some] = stamped


def _link_neighbors(
    arena: NDArray[np.int32], templates: list[Template | None], kinds: NDArray[np.intp], starts: NDArray[np.int64]
) -> None:
    offsets = np.array([template.slots if template else [0] * F.COLORS for template in templates], np.int64)
    height, width = kinds.shape
    for color in np.flatnonzero(offsets.any(axis=0)):
        within = offsets[:, color][kinds]
        slots = np.pad(np.where(within > 0, starts + within, 0).astype(np.int32), 1)
        sides = [slots[y : y + height, x : x + width] for x, y in (Point(1, 1).toward(each) for each in COMPASS)]
        links = sliding_window_view(arena, len(COMPASS), writeable=True)
        for top in range(0, height, _ROWS_AT_ONCE):
            rows = slice(top, top + _ROWS_AT_ONCE)
            present = within[rows] > 0
            own = starts[rows][present] + within[rows][present]
            links[own + F.NEXT] = np.stack([side[rows][present] for side in sides], axis=1)


def _mark_edges(arena: NDArray[np.int32], starts: NDArray[np.int64]) -> None:
    """Of a memcpy program. Where a route has other outputs, the copy that would leave the program vanishes."""
    sides = {Direction.WEST: starts[:, 0], Direction.EAST: starts[:, -1]}
    sides |= {Direction.NORTH: starts[0], Direction.SOUTH: starts[-1]}
    for direction, pes in sides.items():
        arena[pes[pes > 0] + F.OFF_EDGE] |= int(direction)
    pes = np.setdiff1d(np.concatenate(list(sides.values())), [0])
    slots = arena[pes[:, None] + F.SLOT + np.arange(F.COLORS)]
    slots = slots[slots > 0]
    inside = arena[slots + F.TX] & ~arena[arena[slots + F.OWNER] + F.OFF_EDGE]
    arena[slots[inside > 0] + F.TX] = inside[inside > 0]


def _fill_symbols(arena: NDArray[np.int32], image: WaferImage, starts: NDArray[np.int64]) -> None:
    for rect, name, data in image.data:
        programs = image.program_at[rect.slices]
        places = sliding_window_view(arena.view(np.uint8), data.shape[2], writeable=True)
        for index in np.unique(programs[programs >= 0]):
            symbol = image.programs[index].symbol(name)
            if symbol is None or symbol.type.size < data.shape[2]:
                message = f"{image.programs[index].file} has no symbol {name!r} of {data.shape[2]} bytes or more"
                raise DiagnosticError(error("symbol-data", message))
            for top in range(0, rect.height, _ROWS_AT_ONCE):
                rows = slice(top, top + _ROWS_AT_ONCE)
                chosen = programs[rows] == index
                ends = arena[starts[rect.slices][rows][chosen] + F.END].astype(np.int64)
                places[4 * ends + symbol.address] = data[rows][chosen]


def _fill_own_values(arena: NDArray[np.int32], image: WaferImage, starts: NDArray[np.int64]) -> None:
    for program, name, cells, data in image.own_values:
        if symbol := image.programs[program].symbol(name):
            places = sliding_window_view(arena.view(np.uint8), data.shape[1], writeable=True)
            places[4 * arena[starts[cells] + F.END].astype(np.int64) + symbol.address] = data


def _wake(arena: NDArray[np.int32], code: Code, awake: NDArray[np.bool_]) -> None:
    """Puts the cores with something to do in the wheel's first bucket."""
    strips, words = strips_of(arena, code), code.words[F.STRIP_WORDS]
    flags = np.pad(awake, (0, 32 * words * len(strips) - awake.size))
    bits = np.packbits(flags, bitorder="little").view(np.uint32).reshape(-1, words)
    strips[:, F.BITS + F.ROUTER_SETS :: F.SETS][:, :words] = bits
    strips[:, F.SUMMARY + F.ROUTER_SETS] = np.bitwise_or.reduce((bits != 0) << np.arange(words) % 32, axis=1)
    strips[:, F.WHEEL] = bits.any(axis=1)
