"""What `<message_passing>` asks of the fabric: a message goes from one PE's output queue to another's router.

Its way there is unpublished, so it takes no link. The header is late by the hops between the two PEs, and the
receiver takes one message at a time.
"""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import inlined, seldom
from meshwright.engine.wafer.loop.reports import fault
from meshwright.engine.wafer.loop.rings import first, give, has_room, push, take
from meshwright.engine.wafer.loop.schedule import annex, touch, wake_router
from meshwright.engine.wafer.loop.state import State

_COORDINATE = (1 << D.HEADER_Y) - 1


@inlined
def is_message(s: State, pe: int, color: int) -> bool:
    return color == D.MESSAGE_COLOR and pe != 0 and s.w[pe + F.PROGRAM] != 0 and s.w[pe + F.MESSAGING] != 0


@seldom
def send_header(s: State, pe: int, ring: int, now: int) -> None:
    header = s.u32[annex(s, pe) + F.MESSAGE_HEADER]
    x, y = header & _COORDINATE, header >> D.HEADER_Y & _COORDINATE
    if not is_message(s, addressee(s, header), D.MESSAGE_COLOR):
        fault(s, pe, F.BAD_MESSAGE, x, y)
    else:
        give(s, pe, ring, header, D.MESSAGE_COLOR << F.COLOR_SHIFT, s.w[pe + F.INDEX], now)


@seldom
def take_header(s: State, pe: int, ring: int, now: int) -> int:
    """Returns the length of the message."""
    header = s.u32[first(s, ring) + F.PAYLOAD]
    take(s, pe, ring, now)
    return header >> D.HEADER_LENGTH


def addressee(s: State, header: int) -> int:
    """The library has checked that it is in the rectangle."""
    x, y = (header & _COORDINATE) - s.code[F.ORIGIN_X], (header >> D.HEADER_Y & _COORDINATE) - s.code[F.ORIGIN_Y]
    return s.code[s.code[F.PES] + y * s.code[F.GRID_WIDTH] + x]


@seldom
def post(s: State, pe: int, wavelet: int, now: int) -> bool:
    """Hands a wavelet to its receiver. If that cannot take it, the sender sleeps until it is woken."""
    w = s.w
    payload, tag = s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG]
    if w[annex(s, pe) + F.MESSAGE_TO] == 0:
        w[annex(s, pe) + F.MESSAGE_TO] = addressee(s, payload)
    receiver = w[annex(s, pe) + F.MESSAGE_TO]
    slot, holder = w[receiver + F.SLOT + D.MESSAGE_COLOR], w[annex(s, receiver) + F.MESSAGE_FROM]
    touch(s, receiver)
    if not has_room(s, slot) or (holder != 0 and holder != pe):
        if w[annex(s, pe) + F.NEXT_POSTER] == 0:
            earlier = w[annex(s, receiver) + F.POSTERS]
            w[annex(s, pe) + F.NEXT_POSTER] = earlier if earlier else -1
            w[annex(s, receiver) + F.POSTERS] = pe
        w[slot + F.WAITERS] |= F.HOST
        return False
    width, here, there = s.code[F.GRID_WIDTH], w[pe + F.INDEX], w[receiver + F.INDEX]
    hops = 0 if holder else abs(here % width - there % width) + abs(here // width - there // width)
    ready = now + s.code[F.RAMP_COST] + hops * s.code[F.HOP_COST]
    push(s, slot, payload, tag | F.RAMP << F.OUTPUTS_SHIFT, ready, w[wavelet + F.SENDER], w[wavelet + F.SENT])
    wake_router(s, receiver, 1 << D.MESSAGE_COLOR, now + 1)
    w[annex(s, receiver) + F.MESSAGE_FROM] = pe
    if tag & F.IS_CONTROL:
        w[annex(s, receiver) + F.MESSAGE_FROM] = w[annex(s, pe) + F.MESSAGE_TO] = 0
    return True


@seldom
def wake_posters(s: State, receiver: int, cycle: int) -> None:
    w = s.w
    pe = w[annex(s, receiver) + F.POSTERS]
    w[annex(s, receiver) + F.POSTERS] = 0
    while pe > 0:
        touch(s, pe)
        wake_router(s, pe, F.FEEDS_AWAKE, cycle)
        following = w[annex(s, pe) + F.NEXT_POSTER]
        w[annex(s, pe) + F.NEXT_POSTER] = 0
        pe = following
