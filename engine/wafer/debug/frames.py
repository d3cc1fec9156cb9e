"""The part of the fabric that is on screen: what its PEs are doing, where its wavelets are, and heat maps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Rect
from meshwright.engine.image.program import Program
from meshwright.engine.image.routes import Position, Route, RouteTable
from meshwright.engine.runs.views import Activity, Frame, Look, Progress, Traffic
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.activity import positions
from meshwright.engine.wafer.debug.values import locate_variable, numbers
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.rings import first
from meshwright.engine.wafer.loop.schedule import cores_set

HEAT_MAPS = ("link load", "stalls", "busy time", "queue depth", "memory")
Pes = NDArray[np.int64]


def frame(arena: Arena, look: Look, streams: dict[str, Progress]) -> Frame:
    window = look.window.intersect(arena.image.bounds)
    pes = arena.pes[window.slices]
    traffic = tuple(_traffic(arena, pes[pes > 0])) if look.scale == 1 else ()
    heat = _shrink(_heat(arena, window, look.heat), look.scale) if look.heat else None
    routes = _routes(arena, window) if look.scale == 1 and arena.reroutes else None
    return Frame(window, look.scale, _shrink(_activity(arena, window), look.scale), traffic, streams, heat, routes)


def _routes(arena: Arena, window: Rect) -> RouteTable:
    table, pes = RouteTable(window.width, window.height), arena.pes[window.slices].ravel()
    used = np.flatnonzero(pes)
    for color, having, slots in arena.slots_by_color(pes[used]):
        words = arena.w[slots[:, None] + F.POSITION + np.arange(4)]
        _, firsts, kinds = np.unique(words, axis=0, return_index=True, return_inverse=True)
        found = [tuple(each for each in positions(arena, int(slots[at])) if each != Position()) for at in firsts]
        if any(found):
            indexes = np.array([table.intern(Route(each)) if each else -1 for each in found])
            table.plane(color).flat[used[having]] = indexes[kinds.ravel()]
    return table


def _shrink(values: NDArray[Any], scale: int) -> NDArray[Any]:
    if scale > 1 and values.size:
        for axis in (0, 1):
            values = np.fmax.reduceat(values, np.arange(0, values.shape[axis], scale), axis)
    return values


def _activity(arena: Arena, window: Rect) -> NDArray[np.uint8]:
    w, pes = arena.w, arena.pes[window.slices]
    cores = arena.image.program_at[window.slices] >= 0
    activity = np.where(cores, Activity.IDLE, Activity.EMPTY).astype(np.uint8)
    own = pes[cores]
    live = w[own + F.LIVE]
    running = (w[own + F.BUSY_UNTIL] >= max(arena.cycle, 1)) | ((w[own + F.PC] != 0) & (live & 1 == 0))
    busy = running | ((live != 0) & _due(arena)[window.slices][cores])
    states = np.where(busy, Activity.BUSY, np.where(live != 0, Activity.WAITING, Activity.IDLE))
    activity[cores] = np.where(w[own + F.FAULT] != 0, Activity.FAULT, states) if w[F.FAULTED] else states
    return activity


def _due(arena: Arena) -> NDArray[np.bool_]:
    """The cores that the next cycle will visit."""
    words = arena.state.code[F.STRIP_WORDS]
    bits = arena.strips[:, F.BITS + cores_set(arena.cycle) :: F.SETS][:, :words].copy()
    return np.unpackbits(bits.view(np.uint8), count=arena.pes.size, bitorder="little").reshape(arena.pes.shape) > 0


def _traffic(arena: Arena, pes: Pes) -> Iterator[Traffic]:
    s = arena.state
    for color, _, slots in arena.slots_by_color(pes):
        for slot in slots[arena.w[slots + F.COUNT] > 0].tolist():
            toward = s.w[first(s, slot) + F.TAG] >> F.OUTPUTS_SHIFT & F.ALL_PORTS
            point = arena.point(s.w[slot + F.OWNER])
            yield Traffic(point, color, s.w[slot + F.COUNT], toward, s.w[slot + F.STALLED_SINCE] > 0)


def blocked_cycles(arena: Arena, pes: Pes) -> NDArray[np.int64]:
    """By PE and port: cycles that wavelets have waited for the receiver, the waits under way included."""
    w = arena.w
    cycles: NDArray[np.int64] = w[pes[:, None] + F.BLOCKED + np.arange(F.PORTS)].astype(np.int64)
    for _, having, slots in arena.slots_by_color(pes):
        since = w[slots + F.STALLED_SINCE]
        cycles[having, w[slots + F.STALLED_ON]] += np.where(since > 0, arena.cycle + 1 - since, 0)
    return cycles


def _heat(arena: Arena, window: Rect, name: str) -> NDArray[np.float64]:
    w, pes, programs = arena.w, arena.pes[window.slices], arena.image.program_at[window.slices]
    heat = np.full(pes.shape, np.nan)
    used, cores = pes[pes > 0], programs >= 0
    if name == "link load":
        heat[pes > 0] = np.max([w[used + F.LOAD + port] for port in range(F.RAMP_PORT)], axis=0)
    elif name == "stalls":
        contended = w[used[:, None] + F.CONTENDED + np.arange(F.PORTS)]
        heat[pes > 0] = (blocked_cycles(arena, used) + contended).sum(axis=1)
    elif name == "busy time":
        heat[cores] = 100 * np.minimum(w[pes[cores] + F.BUSY_CYCLES] / max(arena.cycle, 1), 1)
    elif name == "queue depth":
        heat[pes > 0] = _queued(arena, used)
    elif name == "memory":
        sizes = [each.memory_bytes for each in arena.image.programs]
        heat[cores] = np.array(sizes)[programs[cores]]
    else:
        for index in np.unique(programs[cores]):
            chosen = programs == index
            values = read_variable(arena, arena.image.programs[index], pes[chosen], name)
            if values is not None:
                heat[chosen] = values
    return heat


def _queued(arena: Arena, pes: Pes) -> NDArray[np.int64]:
    w, held = arena.w, np.zeros(len(pes), np.int64)
    for _, having, slots in arena.slots_by_color(pes):
        rings = w[slots + F.NEXT + F.RAMP_PORT]
        held[having] += w[slots + F.COUNT] + np.where(rings > 0, w[rings + F.COUNT], 0)
    cores = np.flatnonzero(w[pes + F.PROGRAM])
    for number in range(F.QUEUES + 1):
        rings = w[pes[cores] + F.OUTPUT + number]
        held[cores] += np.where(rings > 0, w[rings + F.COUNT], 0)
    return held


def read_variable(arena: Arena, program: Program, pes: Pes, text: str) -> NDArray[Any] | None:
    """Its value on each PE; for a whole array, the element furthest from zero."""
    place = locate_variable(program, text)
    if place is None or not place.size:
        return None
    address, size, kind, _ = place
    runs = np.lib.stride_tricks.sliding_window_view(arena.w.view(np.uint8), size)
    values = numbers(runs[4 * arena.w[pes + F.END].astype(np.int64) + address], kind)
    return np.take_along_axis(values, np.abs(values.astype(np.float64)).argmax(axis=1)[:, None], 1).ravel()
