"""What a running card shows of itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from meshwright.engine.card import facts
from meshwright.engine.card import operations as ops
from meshwright.engine.card.hangs import rank_text, wait_text
from meshwright.engine.card.noc import HEADINGS, PORTS, port_name
from meshwright.engine.card.operations import Array
from meshwright.engine.card.state import Core, State
from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.runs.views import Activity, Entry, Frame, Inspection, Look, Traffic
from meshwright.engine.tensors.parts import shape_text

_VALUES_IN_A_ROW = 16
_ROWS = 32


def _links(state: State, core: Core) -> Iterator[tuple[int, Direction, int]]:
    """The NoC, heading and number of each link that leaves a core's router."""
    tile = state.noc.spec.tile(core.number)
    for noc, headings in enumerate(HEADINGS):
        for port, heading in headings.items():
            yield noc, heading, state.noc.link(noc, tile, port)


def _load(state: State, link: int) -> float:
    """The share of the run so far in which a link carried a flit, in percent."""
    return 100 * state.noc.carried(link, state.agenda.now) / max(state.agenda.now, 1)


_HEAT: dict[str, Callable[[State, Core], float]] = {
    "link load": lambda state, core: max(_load(state, link) for *_, link in _links(state, core)),
    "stalls": lambda state, core: sum(state.noc.waited[link] for *_, link in _links(state, core)),
    "busy time": lambda state, core: core.cycles_in(Activity.BUSY, state.agenda.now),
    "waiting time": lambda state, core: core.cycles_in(Activity.WAITING, state.agenda.now),
    "memory": lambda state, core: state.memory.used(core.number),
}
HEAT_MAPS = tuple(_HEAT)


def frame(image: Image, state: State, look: Look) -> Frame:
    window, heat = look.window.intersect(image.bounds), None
    activity = _cells(image, window, look.scale, np.array([core.activity for core in state.cores], np.uint8))
    if look.heat:
        values = [_heat(state, core, look.heat) for core in state.cores]
        heat = _cells(image, window, look.scale, np.array(values, np.float64))
    traffic = [each for pe in window.points() for each in _traffic(image, state, pe)] if look.scale == 1 else []
    return Frame(window, look.scale, activity, tuple(traffic), heat=heat)


def _heat(state: State, core: Core, name: str) -> float:
    """One of the heat maps, or the largest value in a buffer."""
    if name in _HEAT:
        return _HEAT[name](state, core)
    buffer = state.memory.buffers(core.number).get(name)
    return float(buffer.values.max()) if buffer and buffer.values.size else np.nan


def _cells(image: Image, window: Rect, scale: int, per_core: Array) -> Array:
    cells = per_core.reshape(image.height, image.width)[window.slices]
    for axis in (0, 1) if window.area else ():
        cells = np.fmax.reduceat(cells, range(0, cells.shape[axis], scale), axis)
    return cells


def _traffic(image: Image, state: State, pe: Point) -> Iterator[Traffic]:
    """`held` counts the flits that the link has yet to carry."""
    noc_state, now = state.noc, state.agenda.now
    for noc, heading, link in _links(state, state.cores[pe.y * image.width + pe.x]):
        if noc_state.free_at[link] > now:
            yield Traffic(pe, noc, noc_state.free_at[link] - now, heading, noc_state.contended_until[link] > now)


def inspect(image: Image, state: State, look: Look) -> Inspection | None:
    if look.pe is None or not image.bounds.contains(look.pe):
        return None
    pe = Point(*look.pe)
    core = state.cores[pe.y * image.width + pe.x]
    buffers = state.memory.buffers(core.number)
    values = [_buffer_entry(name, buffer.values, look.hex) for name, buffer in buffers.items()]
    entries = [
        facts.place_entry(image, pe),
        Entry(*_doing(state, core)),
        *facts.section("Commands", list(_command_entries(core))),
        *facts.rank_entries(image, pe),
        *facts.shard_entries(image, pe),
        *facts.section("Buffers", values),
        *facts.section("Links", list(_link_entries(state, core))),
        facts.memory_entry(image, {name: buffer.nbytes for name, buffer in buffers.items()}),
        *facts.memory_by_step(image, pe),
    ]
    return Inspection(pe, facts.core_title(image, pe), tuple(entries), core.jobs[0].command.span if core.jobs else None)


def _doing(state: State, core: Core) -> tuple[str, str]:
    if core.activity is Activity.WAITING:
        return "waits", wait_text(state, core)
    if core.activity is not Activity.BUSY or not core.operations:
        return "state", core.activity.name.lower()
    match core.operations[core.next - 1]:
        case ops.Send(peer, _, source):
            return "sends", f"{source.size:,} to {rank_text(core.jobs[0], peer)}"
        case ops.Receive(peer, _, target):
            return "combines", f"{target.size:,} from {rank_text(core.jobs[0], peer)}"
        case ops.Access(holder, nbytes, _, is_write):
            return "writes" if is_write else "reads", f"{nbytes:,} bytes, {state.memory.name(holder)}"
    return "state", "busy"


def _command_entries(core: Core) -> Iterator[Entry]:
    for place, (_, command, members, _) in enumerate(core.jobs[:_ROWS]):
        text = f"rank {members.index(core.number)} of {len(members)}" + (", queued" if place else "")
        yield Entry(command.label, text, span=command.span)
    if unread := sum(map(len, core.inbox.values())):
        yield Entry("unread", plural(unread, "message"))


def _link_entries(state: State, core: Core) -> Iterator[Entry]:
    tile = state.noc.spec.tile(core.number)
    for noc in (0, 1):
        for port in PORTS:
            link = state.noc.link(noc, tile, port)
            if state.noc.flits[link]:
                load = _load(state, link)
                yield Entry(f"NoC {noc} {port_name(noc, port)}", f"{load:.0f}%", gauge=(round(load), 100))


def _buffer_entry(name: str, values: Array, in_hex: bool) -> Entry:
    rows = values.reshape(-1, values.shape[-1]) if values.ndim > 1 else values.reshape(1, -1)
    children = [Entry(f"[{index}]", _values_text(row, in_hex)) for index, row in enumerate(rows[:_ROWS])]
    kind = f"[{shape_text(values.shape)}]{values.dtype}"
    return Entry(name, _values_text(values.reshape(-1), in_hex), kind, tuple(children) if len(rows) > 1 else ())


def _values_text(values: Array, in_hex: bool) -> str:
    shown, size = values[:_VALUES_IN_A_ROW], values.itemsize
    if in_hex:
        texts = [f"0x{bits:0{2 * size}x}" for bits in shown.view(f"u{size}").tolist()]
    else:
        texts = [str(value) if values.dtype.kind in "iu" else f"{float(value):g}" for value in shown]
    return " ".join(texts) + (" …" if values.size > shown.size else "")
