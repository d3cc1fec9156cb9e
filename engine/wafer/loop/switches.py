"""What a router does as a wavelet enters: filter it, and obey the command in a control wavelet."""

from __future__ import annotations

from meshwright.engine.image.routes import FilterKind, PopMode
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.messages import is_message, wake_posters
from meshwright.engine.wafer.loop.primitives import apart, lowest_bit, seldom
from meshwright.engine.wafer.loop.schedule import touch, wake_router
from meshwright.engine.wafer.loop.state import State

NOP, ADVANCE, RESET, TEARDOWN = range(4)
NO_CE = 1 << 24


@apart
def wake_senders(s: State, slot: int, cycle: int) -> None:
    w = s.w
    waiters, color = w[slot + F.WAITERS], w[slot + F.COLOR]
    w[slot + F.WAITERS] = 0
    ports = waiters & (F.RAMP - 1)
    while ports:
        port = lowest_bit(ports)
        ports &= ports - 1
        sender = w[slot + F.NEXT + port]
        if w[slot + F.SWAPPED]:
            partner = w[w[slot + F.OWNER] + F.SLOT + (color ^ 1)]
            sender = sender if sender else w[partner + F.NEXT + port]
        touch(s, w[sender + F.OWNER])
        wake_router(s, w[sender + F.OWNER], 3 << (color & ~1) if w[slot + F.SWAPPED] else 1 << color, cycle)
    if waiters & F.HOST and is_message(s, w[slot + F.OWNER], color):
        wake_posters(s, w[slot + F.OWNER], cycle)
    if waiters & (F.RAMP | F.HOST):
        wake_router(s, w[slot + F.OWNER], F.FEEDS_AWAKE, cycle)


def apply_route(s: State, slot: int) -> None:
    """Works out the ports in force from the switch positions up to the current one."""
    w = s.w
    rx = tx = 0
    for position in range(w[slot + F.CURRENT] + 1):
        sides = w[slot + F.POSITION + position]
        if sides & F.ALL_PORTS:
            tx = sides & F.ALL_PORTS
        if sides >> F.PORTS:
            rx = sides >> F.PORTS
    w[slot + F.RX] = 0 if w[slot + F.MODE] & F.FROZEN or not (tx or s.code[F.DISCARDS]) else rx
    inside = tx & ~w[w[slot + F.OWNER] + F.OFF_EDGE]  # a copy that leaves the program vanishes
    w[slot + F.TX] = inside if inside else tx
    rx, is_filtered = w[slot + F.RX], w[slot + F.FILTER] != 0 and w[w[slot + F.FILTER] + F.FILTER_KIND] != 0
    w[slot + F.OPEN] = 0 if rx & (rx - 1) or is_filtered or w[slot + F.SWAPPED] else rx


def reroute(s: State, slot: int, cycle: int) -> None:
    apply_route(s, slot)
    wake_senders(s, slot, cycle)


def reroute_in_passing(s: State, slot: int, now: int) -> None:
    """For a wavelet's sake. The senders of this cycle still go by the old route."""
    if s.w[slot + F.REROUTED_AT] != now:
        s.w[slot + F.REROUTED_AT], s.w[slot + F.RX_BEFORE] = now, s.w[slot + F.RX]
    reroute(s, slot, now + 1)


@seldom
def advance(s: State, slot: int, now: int) -> bool:
    w = s.w
    position = w[slot + F.CURRENT] + 1
    while position < 4 and w[slot + F.POSITION + position] == 0:
        position += 1
    if position == 4:
        if not w[slot + F.MODE] & F.RING_MODE:
            return False
        position = 0
    w[slot + F.CURRENT] = position
    reroute_in_passing(s, slot, now)
    return True


def command_of(payload: int) -> int:
    return (payload >> 22) & 3


@seldom
def obey(s: State, slot: int, payload: int, now: int) -> int:
    """Runs a control wavelet's first command, and returns the payload that travels on."""
    command = command_of(payload)
    advanced = command == ADVANCE and advance(s, slot, now)
    if command == RESET:
        s.w[slot + F.CURRENT] = 0
        reroute_in_passing(s, slot, now)
    elif command == TEARDOWN:
        s.w[slot + F.MODE] |= F.FROZEN
        reroute_in_passing(s, slot, now)
    mode = (s.w[slot + F.MODE] >> F.POP_SHIFT) & 3
    if (
        mode == PopMode.ALWAYS_POP
        or (advanced and mode != PopMode.NO_POP)
        or (command == NOP and mode == PopMode.POP_ON_ADVANCE_NOP)
    ):
        return pop_command(payload)
    return payload


def pop_command(payload: int) -> int:
    # The eight commands are three bits each, and run from bit 22 up to 29 and on from bit 0 up to 15.
    commands = (payload >> 22) & 0xFF | (payload & 0xFFFF) << 8
    commands = commands >> 3 | commands & 0x800000
    return payload & 0xC03F0000 | (commands & 0xFF) << 22 | commands >> 8


def passes_filter(s: State, at: int, payload: int, control: bool) -> bool:
    w = s.w
    kind = w[at + F.FILTER_KIND]
    if kind == FilterKind.NONE:
        return True
    if kind == FilterKind.RANGE:
        return control or w[at + F.LOWEST] <= payload >> 16 <= w[at + F.HIGHEST]
    count = w[at + F.COUNTER]
    passes = count <= w[at + F.HIGHEST]
    if w[at + F.FILTER_CONTROL]:
        passes = control and count == w[at + F.HIGHEST]
    if w[at + F.COUNTED] & (2 if control else 1):
        w[at + F.COUNTER] = 0 if count == w[at + F.LIMIT1] else (count + 1) & 0xFFFF
        if count == w[at + F.LIMIT1] and kind == FilterKind.SPARSE_COUNTER:
            if w[at + F.LIMIT2] < 0:
                w[at + F.FILTER_KIND] = 0
            w[at + F.LIMIT1] = w[at + F.LIMIT2]
            w[at + F.LIMIT2] = -1
    return passes
