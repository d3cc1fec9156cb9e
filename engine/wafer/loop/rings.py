"""Finite queues of wavelets, and the core's end of them."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import inlined
from meshwright.engine.wafer.loop.schedule import fetch_ahead, wake_router
from meshwright.engine.wafer.loop.state import State


def first(s: State, ring: int) -> int:
    return s.w[ring + F.ENTRIES] + s.w[ring + F.HEAD] * F.WAVELET_SIZE


def fetch_ring(s: State, ring: int) -> None:
    fetch_ahead(s, ring)
    fetch_ahead(s, first(s, ring) + F.WAVELET_SIZE)


def has_ready(s: State, ring: int, now: int) -> bool:
    return ring != 0 and s.w[ring + F.COUNT] > 0 and s.w[first(s, ring) + F.READY] <= now


def has_room(s: State, ring: int) -> bool:
    return ring != 0 and s.w[ring + F.COUNT] < s.w[ring + F.DEPTH]


@inlined
def push(s: State, ring: int, payload: int, tag: int, ready: int, sender: int, sent: int) -> None:
    w = s.w
    place = w[ring + F.HEAD] + w[ring + F.COUNT]
    if place >= w[ring + F.DEPTH]:
        place -= w[ring + F.DEPTH]
    at = w[ring + F.ENTRIES] + place * F.WAVELET_SIZE
    s.u32[at + F.PAYLOAD] = payload
    w[at + F.TAG] = tag
    w[at + F.READY] = ready
    w[at + F.SENDER] = sender
    w[at + F.SENT] = sent
    w[ring + F.COUNT] += 1
    w[ring + F.TOTAL] += 1


def pop(s: State, ring: int) -> None:
    head = s.w[ring + F.HEAD] + 1
    s.w[ring + F.HEAD] = 0 if head == s.w[ring + F.DEPTH] else head
    s.w[ring + F.COUNT] -= 1


@inlined
def take(s: State, pe: int, ring: int, now: int) -> None:
    """Removes the first wavelet of an input queue or a host output, and lets the router refill it."""
    color = s.w[ring + F.COLOR]
    if not has_room(s, ring):
        wake_router(s, pe, 1 << color, now)
    if s.w[ring + F.QUEUE] != F.HOST_QUEUE:
        wavelet = first(s, ring)
        for field in range(F.WAVELET_SIZE):
            s.w[pe + F.LAST_WAVELET + field] = s.w[wavelet + field]
        if s.w[ring + F.COUNT] == 1:
            s.w[pe + F.ARRIVED] &= ~(1 << color)
    pop(s, ring)


def give(s: State, pe: int, ring: int, payload: int, tag: int, sender: int, now: int) -> None:
    """Puts a wavelet in an output queue or a host input."""
    push(s, ring, payload, tag, now + (1 if sender >= 0 else 0), sender, now)
    wake_router(s, pe, F.FEEDS_AWAKE, now)


def input_queue(s: State, pe: int, color: int) -> int:
    slot = s.w[pe + F.SLOT + color] if 0 <= color < F.COLORS else 0
    return s.w[slot + F.NEXT + F.RAMP_PORT] if slot else 0
