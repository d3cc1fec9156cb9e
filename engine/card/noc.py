"""The two one-way tori. Packets cut through routers, and take turns on each link in the order that they reach it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

from meshwright.engine.card.agenda import Agenda, Kind, Saveable
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.targets import CardSpec

ALONG_X, ALONG_Y, INWARD, OUTWARD = _PORTS = range(4)
"""The links of a router: two to its neighbours, one from its tile and one to it."""
HEADINGS = ({ALONG_X: Direction.EAST, ALONG_Y: Direction.SOUTH}, {ALONG_X: Direction.WEST, ALONG_Y: Direction.NORTH})

Hop = tuple[tuple[int, ...], int, int, int, Any]
"""A packet at a link: its route, its place in that, its flits, when its tail gets there, and its cargo."""


def hops(spec: CardSpec, noc: int, source: Point, destination: Point) -> int:
    way = -1 if noc else 1
    return (destination.x - source.x) * way % spec.noc_width + (destination.y - source.y) * way % spec.noc_height


def nearer_noc(spec: CardSpec, source: Point, destination: Point) -> int:
    return int(hops(spec, 1, source, destination) < hops(spec, 0, source, destination))


def path(width: int, height: int, noc: int, source: Point, destination: Point) -> list[tuple[Point, int]]:
    """Each router that a packet leaves, and by which link. NoC 0 goes east then south; NoC 1 north then west."""
    (x, y), way, steps = source, -1 if noc else 1, []
    for port in (ALONG_Y, ALONG_X) if noc else (ALONG_X, ALONG_Y):
        while x != destination.x if port == ALONG_X else y != destination.y:
            steps.append((Point(x, y), port))
            x, y = ((x + way) % width, y) if port == ALONG_X else (x, (y + way) % height)
    return steps


def _link(width: int, noc: int, tile: Point, port: int) -> int:
    return ((tile.y * width + tile.x) * 2 + noc) * len(_PORTS) + port


@lru_cache(maxsize=2**16)
def _route(width: int, height: int, noc: int, source: Point, destination: Point) -> tuple[int, ...]:
    steps = [(source, INWARD), *path(width, height, noc, source, destination), (destination, OUTWARD)]
    return tuple(_link(width, noc, tile, port) for tile, port in steps)


class Noc(Saveable):
    """Each input of a router is a queue of any length: a packet that waits for a link holds up those behind it."""

    def __init__(self, spec: CardSpec) -> None:
        self.spec = spec
        links = spec.noc_width * spec.noc_height * 2 * len(_PORTS)
        self.free_at = [0] * links
        self.front_leaves_at = [0] * links
        """When the last packet that came by each link starts on its next."""
        self.contended_until = [0] * links
        self.flits = [0] * links
        """All that each link has been given, including what it has yet to carry."""
        self.waited = [0] * links

    def link(self, noc: int, tile: Point, port: int) -> int:
        return _link(self.spec.noc_width, noc, tile, port)

    def carried(self, link: int, now: int) -> int:
        return max(0, self.flits[link] - max(0, self.free_at[link] - now))

    def flit_hops(self, now: int) -> int:
        return sum(self.carried(link, now) for link in range(len(self.flits)) if link % len(_PORTS) < INWARD)

    def transmit(
        self,
        agenda: Agenda,
        ends: tuple[Point, Point],
        noc: int,
        nbytes: int,
        cargo: Any,
        ready: float,
        pace: float = 0,
    ) -> int:
        """Sends bytes that are ready from a cycle on, at `pace` cycles each, and returns when the last has left."""
        spec, left = self.spec, 0
        route = _route(spec.noc_width, spec.noc_height, noc, *ends)
        for start in range(0, nbytes or 1, spec.packet_bytes):
            stop = min(start + spec.packet_bytes, nbytes)
            flits = 1 + -(-(stop - start) // spec.flit_bytes)
            hop = route, 0, flits, math.ceil(ready + stop * pace), cargo if stop == nbytes else None
            left = self.cross(agenda, hop, math.ceil(ready + start * pace))
        return left

    def cross(self, agenda: Agenda, hop: Hop, head: int) -> int:
        route, index, flits, tail, cargo = hop
        link = route[index]
        if (free := max(self.free_at[link], self.front_leaves_at[route[index - 1]] if index else 0)) > head:
            self.waited[link] += free - head
            head = self.contended_until[link] = free
        if index:
            self.front_leaves_at[route[index - 1]] = head
        self.free_at[link] = head + flits
        self.flits[link] += flits
        tail = max(tail, head + flits)
        if index + 1 < len(route):
            delay = self.spec.hop_cycles if index else self.spec.port_cycles
            agenda.schedule(head + delay, Kind.HOP, (route, index + 1, flits, tail + delay, cargo))
        elif cargo is not None:
            agenda.schedule(tail + self.spec.port_cycles, Kind.ARRIVE, cargo)
        return tail
