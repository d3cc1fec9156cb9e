"""The two one-way tori. Packets cut through routers, and take turns on each link in the order that they reach it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

from meshwright.engine.card.agenda import Agenda, Kind, Saveable
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.targets import CardSpec

ALONG_X, ALONG_Y, INWARD, OUTWARD = PORTS = range(4)
"""The links of a router: two to its neighbours, one from its tile and one to it."""
HEADINGS = ({ALONG_X: Direction.EAST, ALONG_Y: Direction.SOUTH}, {ALONG_X: Direction.WEST, ALONG_Y: Direction.NORTH})
_RESERVING_CYCLES = 70
"""What a multicast packet takes to reserve its path, besides the way there and back."""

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
    return ((tile.y * width + tile.x) * 2 + noc) * len(PORTS) + port


def own_links(spec: CardSpec, core: int) -> list[int]:
    """Those between a core and its two routers."""
    return [_link(spec.noc_width, noc, spec.tile(core), port) for noc in (0, 1) for port in (INWARD, OUTWARD)]


def port_name(noc: int, port: int) -> str:
    """As the tile sees it, so that a link into the router is `out`."""
    return {INWARD: "out", OUTWARD: "in"}.get(port) or str(HEADINGS[noc][port].name).lower()


def link_place(spec: CardSpec, link: int) -> tuple[int, Point, int]:
    """The NoC, the tile and the port that a link's number stands for."""
    router, port = divmod(link, len(PORTS))
    y, x = divmod(router // 2, spec.noc_width)
    return router % 2, Point(x, y), port


@lru_cache(maxsize=2**16)
def _route(width: int, height: int, noc: int, source: Point, destination: Point) -> tuple[int, ...]:
    steps = [(source, INWARD), *path(width, height, noc, source, destination), (destination, OUTWARD)]
    return tuple(_link(width, noc, tile, port) for tile, port in steps)


class Fork(NamedTuple):
    """The cargo of a multicast packet at the end of a stretch: the stretches that it goes on by, with their cargoes."""

    branches: tuple[tuple[tuple[int, ...], Any], ...]


def multicast_hops(spec: CardSpec, noc: int, source: Point, destinations: Iterable[Point]) -> int:
    return max(hops(spec, noc, source, each) for each in destinations)


def _tree(routes: Sequence[tuple[tuple[int, ...], Any]], start: int = 0) -> Fork:
    """Of routes that agree before `start`. Each stretch but the first begins with the link that led to it."""
    by_link: dict[int, list[tuple[tuple[int, ...], Any]]] = {}
    for route, cargo in routes:
        by_link.setdefault(route[start], []).append((route, cargo))
    before = max(start - 1, 0)
    branches = []
    for (route, cargo), *others in by_link.values():
        if others:
            route, cargo = route[: start + 1], _tree([(route, cargo), *others], start + 1)
        branches.append((route[before:], cargo))
    return Fork(tuple(branches))


class Noc(Saveable):
    """Each input of a router is a queue of any length: a packet that waits for a link holds up those behind it."""

    def __init__(self, spec: CardSpec) -> None:
        self.spec = spec
        links = spec.noc_width * spec.noc_height * 2 * len(PORTS)
        self.free_at = [0] * links
        self.front_leaves_at = [0] * links
        """When the last packet that came by each link starts on its next."""
        self.contended_until = [0] * links
        self.flits = [0] * links
        """All that each link has been given, including what it has yet to carry."""
        self.waited = [0] * links
        self.due: dict[int, list[Hop]] = {}
        """The packets that reach a link in each cycle. Together they are one event of the agenda."""

    def saved(self) -> Self:
        twin = super().saved()
        twin.due = {cycle: packets.copy() for cycle, packets in self.due.items()}
        return twin

    def link(self, noc: int, tile: Point, port: int) -> int:
        return _link(self.spec.noc_width, noc, tile, port)

    def carried(self, link: int, now: int) -> int:
        return max(0, self.flits[link] - max(0, self.free_at[link] - now))

    def flit_hops(self, now: int) -> int:
        return sum(self.carried(link, now) for link in range(len(self.flits)) if link % len(PORTS) < INWARD)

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
            left = self._cross(agenda, [hop], math.ceil(ready + start * pace))
        return left

    def multicast(
        self, agenda: Agenda, source: Point, cargoes: Mapping[Point, Any], noc: int, nbytes: int, ready: int
    ) -> int:
        """As `transmit`, to several tiles. Each packet first reserves its path, and is copied where that forks."""
        spec = self.spec
        routes = {tile: _route(spec.noc_width, spec.noc_height, noc, source, tile) for tile in cargoes}
        reserving = _RESERVING_CYCLES + 2 * spec.hop_cycles * multicast_hops(spec, noc, source, cargoes)
        for start in range(0, nbytes or 1, spec.packet_bytes):
            stop = min(start + spec.packet_bytes, nbytes)
            tree = _tree([(route, cargoes[tile] if stop == nbytes else None) for tile, route in routes.items()])
            ((route, cargo),) = tree.branches
            head = max(ready, self.free_at[route[0]]) + reserving
            ready = self._cross(agenda, [(route, 0, 1 + -(-(stop - start) // spec.flit_bytes), head, cargo)], head)
        return ready

    def move(self, agenda: Agenda) -> None:
        """Takes the packets that reach a link in this cycle across it."""
        self._cross(agenda, self.due.pop(agenda.now), agenda.now)

    def _cross(self, agenda: Agenda, packets: Iterable[Hop], now: int) -> int:
        """Gives when the last one's tail has crossed. A run spends most of its time here, so it makes few calls."""
        free_at, front_leaves_at, given, due = self.free_at, self.front_leaves_at, self.flits, self.due
        hop_cycles, port_cycles, tail = self.spec.hop_cycles, self.spec.port_cycles, now
        for route, index, flits, tail, cargo in packets:
            link, came_by = route[index], route[index - 1]
            head = free_at[link]
            if index and front_leaves_at[came_by] > head:
                head = front_leaves_at[came_by]
            if head > now:
                self.waited[link] += head - now
                self.contended_until[link] = head
            else:
                head = now
            if index:
                front_leaves_at[came_by] = head
            free_at[link] = end = head + flits
            given[link] += flits
            if end > tail:
                tail = end
            delay = hop_cycles if index else port_cycles
            if index + 1 < len(route):
                (due.get(head + delay) or self._due_at(agenda, head + delay)).append(
                    (route, index + 1, flits, tail + delay, cargo)
                )
            elif isinstance(cargo, Fork):
                onward = [(stretch, 1, flits, tail + delay, carried) for stretch, carried in cargo.branches]
                (due.get(head + delay) or self._due_at(agenda, head + delay)).extend(onward)
            elif cargo is not None:
                agenda.schedule(tail + port_cycles, Kind.ARRIVE, cargo)
        return tail

    def _due_at(self, agenda: Agenda, cycle: int) -> list[Hop]:
        agenda.schedule(cycle, Kind.HOP, None)
        return self.due.setdefault(cycle, [])
