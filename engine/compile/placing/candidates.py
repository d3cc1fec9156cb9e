"""Poses that a piece might take, with a rough cost for each: all the corners of a grid of likely rows and columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.placing.board import SITE, Board, area_cost, weight_of
from meshwright.engine.compile.placing.estimates import Door, doors_of, keeps_order
from meshwright.engine.compile.placing.pieces import Piece, Pose
from meshwright.engine.compile.rects import grown, union
from meshwright.engine.compile.regions import LaidPort
from meshwright.engine.compile.wires import Wire
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.targets.io_sites import to_site

Line = NDArray[np.int64]
Costs = NDArray[np.float64]


class _Tie(NamedTuple):
    """A wire to something that is placed: the piece's doors from its corner, each with the door that it would meet."""

    wire: Wire
    is_input: bool
    pairs: list[tuple[Door, Door]]
    fine: float


class Candidates:
    def __init__(self, board: Board, piece: Piece, orientation: Orientation) -> None:
        self._board, self._piece, self._orientation = board, piece, orientation
        self._box = piece.box(orientation)
        self._ties: list[_Tie] = []
        self._doorsteps: list[tuple[Wire, Rect]] = []
        poses = piece.poses(Pose(Point(0, 0), orientation))
        for wire in board.wires[piece]:
            if len(own := [port for port in wire.ports if port.region in poses]) == 1:
                self._add_wire(wire, own[0], poses[own[0].region])

    @property
    def twists(self) -> int:
        """The wires whose lanes would be out of order, wherever the piece is."""
        return sum(bool(tie.fine) for tie in self._ties)

    def best(self, count: int, gap: int, weights: Mapping[Wire, float]) -> list[tuple[float, Pose]]:
        """`weights` scales some wires' costs. Where there is no room at all, the list is empty."""
        extent, ideal = self._board.extent or self._box, list(self._ideal_corners())
        if self._new_line:
            axis, line = self._new_line
            ideal = [(line, y) if axis == 0 else (x, line) for x, y in ideal]
            gap += self._ties[0].wire.lanes
        everything = grown(extent, gap + max(self._box.size))
        window = reduce(union, [self._box._replace(x=x, y=y) for x, y in ideal] or [everything])
        margin = 2 + gap + max((wire.lanes for wire in self._board.wires[self._piece]), default=0)
        while True:
            window = grown(window, margin)
            is_all = window.covers(everything)
            xs, ys, costs = self._costs(window, ideal, gap, weights)
            order = np.argsort(costs, axis=None, kind="stable")[:count].tolist()
            found = [(float(costs.flat[at]), divmod(at, len(xs))) for at in order if costs.flat[at] < np.inf]
            if found or is_all:
                return [(cost, Pose(Point(int(xs[x]), int(ys[y])), self._orientation)) for cost, (y, x) in found]
            margin *= 3

    def _add_wire(self, wire: Wire, port: LaidPort, pose: Pose) -> None:
        doors = [door.moved(pose.corner) for door in doors_of(port, pose.orientation)]
        if others := self._board.far_doors(wire, port):
            pairs = [(door, other) for door in doors for other in others if keeps_order(wire, door, other)]
            fine = 0 if pairs else self._board.fine_for_twisting()
            self._ties.append(_Tie(wire, port.is_input, pairs or [(doors[0], others[0])], fine))
        else:
            door = self._board.doorstep(wire, port, doors)
            self._doorsteps.append((wire, Rect(door.x, door.y, wire.lanes, wire.lanes)))

    @cached_property
    def _new_line(self) -> tuple[int, int] | None:
        """The axis and the place at which a chain starts again, when it has come to the end of the fabric.

        Going back once costs less than squeezing each further piece in at the edge.
        """
        is_link = len(self._ties) == 1 and any(not wire.is_stream for wire, _ in self._doorsteps)
        if self._board.bounds or not is_link or len(self._piece.orientations) > 1:
            return None
        room, corner = 2 * self._ties[0].wire.lanes, next(self._ideal_corners())
        for axis in (0, 1):
            lowest, highest = self._limits(axis)
            first, last = lowest + room, highest - room
            if not first <= corner[axis] <= last and last - first > 4 * (self._box[axis + 2] + room):
                return axis, first if corner[axis] > last else last
        return None

    def _ideal_corners(self) -> Iterator[tuple[int, int]]:
        """Those at which a wire's two doors are one square."""
        return ((other.x - door.x, other.y - door.y) for tie in self._ties for door, other in tie.pairs)

    def _costs(
        self, window: Rect, ideal: list[tuple[int, int]], gap: int, weights: Mapping[Wire, float]
    ) -> tuple[Line, Line, Costs]:
        board, box = self._board, self._box
        reach = max(max(rect.size) for rect in (box, *(rect for _, rect in self._doorsteps)))
        around = grown(window, 2 * reach + gap)
        regions = [rect for _, rect in board.regions.near(around)]
        corridors = [each for each in board.corridors.near(around) if each[0] not in board.wires[self._piece]]
        walls = [grown(rect, gap) for rect in regions]
        corridor_rects = [rect for _, rect in corridors]
        clearances = [(box, walls), (box, corridor_rects)]
        clearances += [(rect, regions) for _, rect in self._doorsteps]
        xs, ys = (self._lines(axis, ideal, clearances, window, gap) for axis in (0, 1))
        costs = np.where(_hits(xs, ys, box, walls) > 0, np.inf, board.fine_for_turning(self._piece, self._orientation))
        fines = [board.fine_for_blocking(wire) for wire, _ in corridors]
        costs += _hits(xs, ys, box, corridor_rects, fines)
        for tie in self._ties:
            hops = reduce(np.minimum, (_hops(xs, ys, tie, *pair) for pair in tie.pairs))
            costs += tie.fine + weight_of(tie.wire) * weights.get(tie.wire, 1) * hops
        for wire, rect in self._doorsteps:
            costs += self._doorstep_costs(xs, ys, wire, rect, regions)
        if extent := board.extent:
            width = np.maximum(xs + box.right, extent.right) - np.minimum(xs + box.x, extent.x)
            height = np.maximum(ys + box.bottom, extent.bottom) - np.minimum(ys + box.y, extent.y)
            costs += area_cost(width, height[:, None]) - area_cost(extent.width, extent.height)
        return xs, ys, costs

    def _doorstep_costs(self, xs: Line, ys: Line, wire: Wire, rect: Rect, regions: list[Rect]) -> Costs:
        blocked, board = _hits(xs, ys, rect, regions) > 0, self._board
        if not board.bounds:
            return board.fine_for_blocking(wire) * blocked.astype(np.float64)
        blocked |= (xs + rect.x < 0) | (xs + rect.right > board.bounds.right)
        blocked |= ((ys + rect.y < 0) | (ys + rect.bottom > board.bounds.bottom))[:, None]
        costs: Costs = board.fine_for_blocking(wire) * blocked.astype(np.float64)
        if wire.is_stream:
            hops = to_site(board.target, np.maximum(xs + rect.x, 0), np.maximum(ys + rect.y, 0)[:, None])
            costs += SITE * weight_of(wire) * hops
        return costs

    def _lines(
        self, axis: int, ideal: list[tuple[int, int]], clearances: list[tuple[Rect, list[Rect]]], window: Rect, gap: int
    ) -> Line:
        """Where a wire is shortest, and where something of the piece's just clears something else."""
        if self._new_line and self._new_line[0] == axis:
            return np.array([self._new_line[1]], np.int64)
        lowest, highest = self._limits(axis)
        lines = {lowest, *(lowest - rect[axis] for _, rect in self._doorsteps), highest}
        steps = {
            0,
            *(sign * (tie.wire.lanes - less) for tie in self._ties for sign in (1, -1) for less in (0, gap)),
        }
        lines |= {corner[axis] + step for corner in ideal for step in steps}
        for own, others in clearances:
            lines |= {each[axis] + each[axis + 2] - own[axis] for each in others}
            lines |= {each[axis] - own[axis] - own[axis + 2] for each in others}
            if not ideal:
                lines |= {each[axis] + gap - own[axis] for each in others}
        first = max(lowest, window[axis] - self._box[axis + 2] - self._box[axis])
        last = min(highest, window[axis] + window[axis + 2] - self._box[axis])
        return np.array(sorted(line for line in lines if first <= line <= last), np.int64)

    def _limits(self, axis: int) -> tuple[int, int]:
        """Of the corner, so that all the regions fit on the fabric."""
        board, box = self._board, self._box
        length = (board.target.width, board.target.height)[axis]
        used = board.bounds or board.regions.extent or box
        lowest, highest = used[axis] + used[axis + 2] - length, used[axis] + length
        return lowest - box[axis], highest - box[axis] - box[axis + 2]


def _hits(xs: Line, ys: Line, own: Rect, others: Sequence[Rect], weights: Any = 1.0) -> Costs:
    """For each corner, the sum of the weights of those that `own` would overlap."""
    if not others:
        return np.zeros((len(ys), len(xs)))
    left, top, width, height = np.array(others, np.int64).reshape(-1, 4).T[:, :, None]
    across = (xs > left - own.right) & (xs < left + width - own.x)
    down = (ys > top - own.bottom) & (ys < top + height - own.y)
    hits: Costs = (down.T * np.asarray(weights, np.float64)) @ across
    return hits


def _hops(xs: Line, ys: Line, tie: _Tie, door: Door, other: Door) -> Line:
    """With nothing in the way."""
    sign, lanes = 1 if tie.is_input else -1, tie.wire.lanes
    dx, dy = sign * (xs + door.x - other.x), sign * (ys + door.y - other.y)[:, None]
    hops = abs(dx) + abs(dy)
    ways = [Point(0, 0).toward(each.heading) for each in (door, other)]
    for way in ways:
        behind = np.maximum(-(dx * way.x + dy * way.y), 0)
        hops = hops + (behind > 0) * lanes  # it has to get around a region
    if ways[0] == ways[1]:
        along, aside = (dx * way.x, dy) if way.x else (dy * way.y, dx)
        hops = np.where((aside == 0) & (along >= -lanes), along, hops)
    result: Line = hops + lanes + 1 + door.cost + other.cost
    return result
