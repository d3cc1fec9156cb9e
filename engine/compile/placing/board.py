"""The pieces that are placed so far, and what that costs. Every change can be taken back.

The unit is one wavelet for one hop. The cost has each wire's traffic times its length, the PEs that wires share, the
area, each stream's way to a site of the machine, and fines for a port with no room to turn or lanes out of order.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.compile.placing.boxes import Boxes
from meshwright.engine.compile.placing.estimates import Door, doors_of, find_way, keeps_order
from meshwright.engine.compile.placing.pieces import Piece, Pose
from meshwright.engine.compile.rects import grown, union
from meshwright.engine.compile.regions import LaidPort, LaidRegion
from meshwright.engine.compile.wires import Wire
from meshwright.engine.geometry import Direction, Rect
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.targets import Target
from meshwright.engine.targets.io_sites import to_site

_SHARED_PE = 0.1
"""For each wavelet of the lighter wire, at a PE that two wires pass."""
_AREA = 0.25
SITE = 0.125
"""For each wavelet and hop from a stream's port to the nearest site at which the machine takes a stream."""
_TURNED = 0.5
"""Slight, so that a region is turned only for some gain."""
_TURNED_PIN, _NO_WAY, _TWISTED = 30, 300, 10_000
"""In hops of the heaviest wire. A region that the user has placed is turned only when it must be."""


class Estimate(NamedTuple):
    cost: float
    rects: Sequence[Rect]
    is_ideal: bool = False


def weight_of(wire: Wire) -> int:
    return wire.lanes * wire.traffic


def area_cost(width: Any, height: Any) -> Any:
    """It favors a layout twice as wide as it is high, like a screen."""
    return _AREA * (np.maximum(width, 2 * height) + np.sqrt(width * height))


class Board:
    def __init__(self, pieces: Sequence[Piece], wires: Sequence[Wire], target: Target, floats: bool) -> None:
        """One that floats has no edges: it is moved to the fabric when it is full."""
        self.target, self.bounds = target, None if floats else Rect(0, 0, target.width, target.height)
        self.owners = {region: piece for piece in pieces for region in piece.members}
        self.wires: dict[Piece, list[Wire]] = {piece: [] for piece in pieces}
        self.poses: dict[Piece, Pose] = {}
        self.estimates: dict[Wire, Estimate] = {}
        self.regions, self.corridors = Boxes[Piece | Wire](), Boxes[Wire]()
        self._region_poses: dict[LaidRegion, Pose] = {}
        self._heaviest = max(map(weight_of, wires), default=1)
        self._streams = [wire for wire in wires if wire.is_stream and not wire.io]
        self._sum = 0.0
        self._log: list[tuple[Any, Any, Any]] = []
        for wire in wires:
            for piece in dict.fromkeys(self.owners[port.region] for port in wire.ports):
                self.wires[piece].append(wire)
            if wire.io:
                self.regions.set(wire, [Rect(*wire.io, 1, 1)])

    @property
    def extent(self) -> Rect | None:
        rects = (self.regions.extent, self.corridors.extent, self.bounds and Rect(0, 0, 1, 1))
        return reduce(union, filter(None, rects)) if any(rects) else None

    @property
    def cost(self) -> float:
        extent = self.extent or Rect(0, 0, 0, 0)
        return self._sum + float(area_cost(extent.width, extent.height))

    @property
    def whole_cost(self) -> float:
        """With the streams of a floating board, as if it were at the origin."""
        if self.bounds:
            return self.cost
        x, y, _, _ = self.extent or Rect(0, 0, 0, 0)
        doors = {wire: placed[0] for wire in self._streams if (placed := self.doors(wire.ports[0]))}
        return self.cost + sum(self._cost_to_site(wire, door.x - x, door.y - y) for wire, door in doors.items())

    def mark(self) -> int:
        return len(self._log)

    def take_back(self, mark: int) -> None:
        for setter, key, old in reversed(self._log[mark:]):
            setter(key, old)
        del self._log[mark:]

    def move(self, piece: Piece, pose: Pose | None) -> None:
        """None takes it off the board."""
        self._log.append((self._set_pose, piece, self.poses.get(piece)))
        self._set_pose(piece, pose)
        covered = [wire for rect in (piece.rects(pose) if pose else ()) for wire, _ in self.corridors.near(rect)]
        for wire in dict.fromkeys([*self.wires[piece], *covered]):
            self._log.append((self._set_estimate, wire, self.estimates.get(wire)))
            self._set_estimate(wire, self._estimate(wire))

    def doors(self, port: LaidPort) -> list[Door]:
        """A port that is not placed yet has none."""
        pose = self._region_poses.get(port.region)
        return [door.moved(pose.corner) for door in doors_of(port, pose.orientation)] if pose else []

    def far_doors(self, wire: Wire, port: LaidPort) -> list[Door]:
        """Those of the wire's other end."""
        if wire.io:
            return [Door(*wire.io, Direction.EAST, False, 0)]
        return next((self.doors(each) for each in wire.ports if each is not port), [])

    def doorstep(self, wire: Wire, port: LaidPort, doors: Sequence[Door]) -> Door:
        """The door that it will need when its other end is placed."""
        if len(doors) == 1:
            return doors[0]
        others = [
            door
            for other in wire.ports
            if other is not port
            for orientation in self._orientations(other.region)
            for door in doors_of(other, orientation)
        ]
        return next((door for door in doors if any(keeps_order(wire, door, each) for each in others)), doors[0])

    def fine_for_blocking(self, wire: Wire) -> float:
        return weight_of(wire) * (2 * wire.lanes + 2)

    def fine_for_twisting(self) -> float:
        return _TWISTED * self._heaviest

    def fine_for_turning(self, piece: Piece, orientation: Orientation) -> float:
        if orientation is piece.orientations[0]:
            return 0
        return _TURNED_PIN * self._heaviest if piece.pin else _TURNED

    def _cost_to_site(self, stream: Wire, x: int, y: int) -> float:
        return SITE * weight_of(stream) * int(to_site(self.target, x, y))

    def _orientations(self, region: LaidRegion) -> Sequence[Orientation]:
        return self.owners[region].orientations if self.owners[region].root is region else [region.orientation]

    def _set_pose(self, piece: Piece, pose: Pose | None) -> None:
        if old := self.poses.pop(piece, None):
            self._sum -= self.fine_for_turning(piece, old.orientation)
            for region in piece.members:
                del self._region_poses[region]
        if pose:
            self._sum += self.fine_for_turning(piece, pose.orientation)
            self.poses[piece] = pose
            self._region_poses |= piece.poses(pose)
        self.regions.set(piece, piece.rects(pose) if pose else ())

    def _set_estimate(self, wire: Wire, estimate: Estimate | None) -> None:
        if old := self.estimates.pop(wire, None):
            self._sum -= old.cost
        if estimate:
            self._sum += estimate.cost
            self.estimates[wire] = estimate
        self.corridors.set(wire, estimate.rects if estimate else ())

    def _estimate(self, wire: Wire) -> Estimate | None:
        placed: Mapping[LaidPort, list[Door]] = {port: doors for port in wire.ports if (doors := self.doors(port))}
        if not placed:
            return None
        port, doors = next(iter(placed.items()))
        if others := self.far_doors(wire, port):
            return self._between(wire, *((others, doors) if port.is_input else (doors, others)))
        door = self.doorstep(wire, port, doors)
        square, cost = Rect(door.x, door.y, wire.lanes, wire.lanes), 0.0
        if self.regions.near(square) or (self.bounds and not self.bounds.covers(square)):
            cost += self.fine_for_blocking(wire)
        if wire.is_stream and self.bounds:
            cost += self._cost_to_site(wire, max(door.x, 0), max(door.y, 0))
        return Estimate(cost, [square], is_ideal=not cost)

    def _between(self, wire: Wire, starts: list[Door], ends: list[Door]) -> Estimate:
        lanes, weight = wire.lanes, weight_of(wire)
        pairs = [(start, end) for start in starts for end in ends if keeps_order(wire, start, end)]
        fine = 0 if pairs else self.fine_for_twisting()
        pairs = pairs or [(starts[0], ends[0])]
        span = reduce(union, (Rect(door.x, door.y, lanes, lanes) for pair in pairs for door in pair))
        near = [rect for _, rect in self.regions.near(span)]
        window = grown(reduce(union, near, span), lanes)
        obstacles = [rect for owner, rect in self.regions.near(window) if owner is not wire]
        ways = [(find_way(*pair, lanes, obstacles, self.bounds), pair[0].cost + pair[1].cost) for pair in pairs]
        found = [(way.hops + cost, way.rects) for way, cost in ways if way]
        if not found:
            hops = 2 * (span.width + span.height) + 8
            blocked = _NO_WAY * self._heaviest if lanes > 1 else 0  # a single lane nearly always gets through
            return Estimate(fine + weight * hops + blocked, [])
        hops, rects = min(found)
        met = {each for rect in rects for each in self.corridors.near(rect) if each[0] is not wire}
        shared = sum(
            min(wire.traffic, other.traffic) * max(rect.intersect(its).area for rect in rects) for other, its in met
        )
        return Estimate(fine + weight * hops + _SHARED_PE * shared, rects, is_ideal=not fine and hops <= 2)
