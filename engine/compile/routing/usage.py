"""What the paths take of the fabric, and what each PE and link then costs one more.

A PE has 24 colors, and a channel passes it once. A channel is a net, or all the nets of one number once they are
numbered. Both may be overused for a while, at a price that rises. A link is never full, only slow: its price is for
the wavelets beyond those of the heaviest lane, which the run must wait for in any case.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.nets import Net, sparse_zeros
from meshwright.engine.compile.routing.ribbons import Prices
from meshwright.engine.compile.routing.tracks import HOP, Grid
from meshwright.engine.compile.wires import Path, Wire
from meshwright.engine.design.fields import Keys
from meshwright.engine.geometry import COMPASS, Point, Rect
from meshwright.engine.targets import Target

Cells = tuple[slice, slice] | tuple[NDArray[np.intp], NDArray[np.intp]]

_MEETING = 2
"""For each other color at a PE: colors that never meet can share a number."""
_WAVELET, _MOST_FOR_A_GUESS, _MOST_FOR_A_LINK = 4, 8 * HOP, 200 * HOP
"""A port's size does not say that its wavelets meet others, so it is not worth a long way round."""
_HISTORY, _MOST_PRESSURE = HOP // 2, 1 << 11
DOORSTEP, IO, _REGION = 3 * HOP, 6 * HOP, 30 * HOP
"""For passing the PE in front of a stream's port, an I/O PE, and a PE of a region."""
_HEADINGS = {tuple(Point(0, 0).toward(side)): number for number, side in enumerate(COMPASS)}


class Footprint(NamedTuple):
    """The PEs that paths add to their net, and the links that they take."""

    pes: tuple[NDArray[np.intp], NDArray[np.intp]]
    links: tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]
    """The heading's place in `COMPASS`, and the PE that is entered."""

    @classmethod
    def of(cls, wire: Wire, paths: Sequence[Path]) -> Footprint:
        first = 1 if wire.source else 0  # a port's own PE is in the net already
        last = -1 if wire.destination else None
        xs, ys = _columns((pe for path in paths for pe in path[first:last]), 2)
        hops = (hop for path in paths for hop in pairwise(path))
        links = ((_HEADINGS[to_x - x, to_y - y], to_y, to_x) for (x, y), (to_x, to_y) in hops)
        sides, to_ys, to_xs = _columns(links, 3)
        return cls((ys, xs), (sides, to_ys, to_xs))


def _columns(rows: Iterable[tuple[int, ...]], count: int) -> NDArray[np.intp]:
    return np.fromiter(chain.from_iterable(rows), np.intp).reshape(-1, count).T


class _Resource:
    def __init__(self, shape: tuple[int, int], capacity: int) -> None:
        self.capacity = capacity
        self.users: NDArray[np.int32] = sparse_zeros(shape, np.int32)
        self.history: NDArray[np.int32] = sparse_zeros(shape, np.int32)

    def add(self, net: Net) -> None:
        self.users[net.bounds.slices] += net.reach[net.bounds.slices]

    def excess(self, net: Net, cells: Cells, more: int = 0) -> NDArray[Any]:
        excess: NDArray[Any] = np.maximum(self.users[cells] - net.reach[cells] + (more - self.capacity), 0)
        return excess


class Usage:
    def __init__(
        self, target: Target, nets: Mapping[Keys, Net], wires: Sequence[Wire], numbers: Mapping[Net, int], colors: int
    ) -> None:
        shape, self._nets = (target.height, target.width), nets
        self.in_region: NDArray[np.bool_] = sparse_zeros(shape, np.bool_)
        self.tolls: NDArray[np.int32] = sparse_zeros(shape, np.int32)
        """For I/O PEs, and the PEs in front of the ports that streams will need."""
        self.footprints: dict[Wire, Footprint] = {}
        self.pressure = 0
        self.colors = _Resource(shape, colors)
        self._loads: NDArray[np.int64] = sparse_zeros((len(COMPASS), *shape), np.int64)
        self._heaviest = max((wire.traffic for wire in wires), default=1)
        keys: dict[Wire, Hashable] = {wire: numbers.get(self.net(wire), self.net(wire)) for wire in wires}
        shared = [key for key, count in Counter(keys.values()).items() if count > 1 or numbers]
        channels = {key: _Resource(shape, 1) for key in shared}
        self._channels = {wire: channels[key] for wire, key in keys.items() if key in channels}
        for net in dict.fromkeys(nets.values()) if wires else ():
            self.colors.add(net)
            if (key := numbers.get(net, net)) in channels:
                channels[key].add(net)

    def net(self, wire: Wire) -> Net:
        return self._nets[wire.ports[0].color]

    def take(self, wire: Wire, paths: list[Path]) -> None:
        wire.paths, self.footprints[wire] = paths, Footprint.of(wire, paths)
        self._count(wire, 1)

    def release(self, wire: Wire) -> list[Path]:
        self._count(wire, -1)
        del self.footprints[wire]
        paths, wire.paths = wire.paths, []
        return paths

    @property
    def may_be_overused(self) -> bool:
        """A quick look at all of it, which spares most layouts a look at each wire."""
        users = self.colors.users
        return bool(self._channels) or any(
            users[each.pes].max(initial=0) > self.colors.capacity for each in self.footprints.values()
        )

    def overused(self, wire: Wire) -> list[Point]:
        return self._overused(wire, self._resources(wire), self.footprints[wire])

    def crowded(self, wire: Wire) -> list[Point]:
        """Where it finds too few colors."""
        return self._overused(wire, [self.colors], self.footprints[wire])

    def has_channel(self, wire: Wire) -> bool:
        """Whether there are others that it must keep clear of."""
        return wire in self._channels

    def in_channels_of(self, some: Iterable[Wire], among: Sequence[Wire]) -> list[Wire]:
        """Those whose channel is overused by one of `some`."""
        clashing = (wire for wire in some if self._overused(wire, self._resources(wire)[1:], self.footprints[wire]))
        channels = {self._channels[wire] for wire in clashing}
        return [wire for wire in among if self._channels.get(wire) in channels]

    def clashes(self, wire: Wire, paths: Sequence[Path]) -> list[Point]:
        """Of a wire that has no paths now: where these would meet another of its channel."""
        return self._overused(wire, self._resources(wire)[1:], Footprint.of(wire, paths), more=1)

    def shares_links(self, wire: Wire) -> bool:
        return bool((self._loads[self.footprints[wire].links] > self._heaviest).any())

    def raise_prices(self, wires: Iterable[Wire], factor: int) -> None:
        """What is overused now stays dear, so that paths do not take turns at it for ever."""
        self.pressure = min(max(factor * self.pressure, 1), _MOST_PRESSURE)
        for wire in wires:
            ys, xs = self.footprints[wire].pes
            for resource in self._resources(wire):
                over = resource.excess(self.net(wire), (ys, xs)) > 0
                resource.history[ys[over], xs[over]] += np.maximum(_HISTORY // resource.users[ys[over], xs[over]], 1)

    def settle(self) -> None:
        """From now on only what is full is dear."""
        self.pressure = _MOST_PRESSURE
        for resource in {self.colors, *self._channels.values()}:
            resource.history = sparse_zeros(resource.history.shape, np.int32)

    def prices(self, wire: Wire, through: bool, strict: bool, window: Rect) -> Prices:
        """With `through`, regions are dear and not walls. With `strict`, the paths of its channel are walls."""
        cells, net = window.slices, self.net(wire)
        walls = (net.routes[cells] > 0) | (self.in_region[cells] & (not through))
        if strict and wire in self._channels:
            walls |= self._channels[wire].excess(net, cells, more=1) > 0
        loads = {side: self._loads[number][cells] for number, side in enumerate(COMPASS)}
        links = {side: self._link_prices(wire, load) for side, load in loads.items() if load.any()}
        return Prices(self._pe_prices(wire, cells), walls, links)

    def cost(self, wire: Wire, paths: Sequence[Path]) -> int:
        """Of a wire that has no paths now."""
        pes, links = Footprint.of(wire, paths)
        return int(self._pe_prices(wire, pes).sum() + self._link_prices(wire, self._loads[links]).sum())

    def _resources(self, wire: Wire) -> list[_Resource]:
        return [self.colors, self._channels[wire]] if wire in self._channels else [self.colors]

    def _count(self, wire: Wire, change: int) -> None:
        pes, links = self.footprints[wire]
        self._loads[links] += change * wire.traffic
        for resource in self._resources(wire):
            resource.users[pes] += change

    def _overused(self, wire: Wire, resources: list[_Resource], footprint: Footprint, more: int = 0) -> list[Point]:
        ys, xs = pes = footprint.pes
        over = sum((each.excess(self.net(wire), pes, more) for each in resources), np.zeros(len(xs))) > 0
        return list(map(Point, xs[over].tolist(), ys[over].tolist()))

    def _pe_prices(self, wire: Wire, cells: Cells) -> Grid:
        prices: Grid = HOP + _MEETING * self.colors.users[cells].astype(np.int64)
        prices += _REGION * self.in_region[cells] + self.tolls[cells]
        for resource in self._resources(wire) if self.pressure else ():
            history, excess = resource.history[cells], resource.excess(self.net(wire), cells, more=1)
            prices += history + (HOP + history) * excess.astype(np.int64) * self.pressure
        return prices

    def _link_prices(self, wire: Wire, loads: Grid) -> Grid:
        late = np.minimum(np.maximum(loads + (wire.traffic - self._heaviest), 0), wire.traffic)
        prices: Grid = np.minimum(_WAVELET * late, _MOST_FOR_A_LINK if wire.measured else _MOST_FOR_A_GUESS)
        return prices
