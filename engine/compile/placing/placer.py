"""Grows a layout along its connections, and then takes parts of it up and lays them again while that pays.

What is joined to nothing that is fixed is laid out apart, and then moved to the fabric as one piece.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import count, islice, permutations
from random import Random
from typing import NamedTuple

from meshwright.engine.compile.placing.board import Board, weight_of
from meshwright.engine.compile.placing.candidates import Candidates
from meshwright.engine.compile.placing.pieces import Piece, Pose
from meshwright.engine.compile.wires import Wire
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.targets import Target

_TRIES, _MOST_TAKEN_UP = 8, 8
_PATIENCE, _MOST_MOVES = 16, 300
"""Pieces laid again: for each that can move, since the last gain; and in all, with one more for each."""
_SLIGHT = 1e-6


class Effort(NamedTuple):
    seed: int = 0
    gap: int = 1
    """Free PEs left between regions, for paths to pass."""
    rounds: int = 1
    """How many times the usual number of moves are tried."""
    traffic: Mapping[str, int] = {}
    """By each wire's label, the wavelets in a lane as a run has counted them."""


class Placer:
    def __init__(self, pieces: list[Piece], wires: list[Wire], target: Target, effort: Effort) -> None:
        self._pieces, self._target, self._effort = pieces, target, effort
        self._wires = sorted(wires, key=lambda wire: (wire.section, wire.name))
        self._random = Random(effort.seed)
        self._board = Board(pieces, self._wires, target, floats=False)
        self._peers: dict[Piece, dict[Piece, int]] = {piece: {} for piece in pieces}
        for wire in self._wires:
            ends = dict.fromkeys(self._board.owners[port.region] for port in wire.ports)
            for own, other in permutations(ends, 2):
                self._peers[own][other] = self._peers[own].get(other, 0) + weight_of(wire)

    def place(self, fixed: Mapping[Piece, Pose]) -> dict[Piece, Pose]:
        board, free = self._board, [piece for piece in self._pieces if piece not in fixed]
        for piece in self._pieces:
            if pose := fixed.get(piece) or piece.pinned_pose:
                board.move(piece, pose)
        anchors = [
            piece for piece in self._pieces if piece in board.poses or any(each.io for each in board.wires[piece])
        ]
        anchored = set(self._connected(anchors))
        self._grow(board, [piece for piece in free if piece in anchored and not piece.pin])
        self._improve(board, [piece for piece in free if piece in anchored])
        apart: list[Piece] = []
        for piece in free:
            if piece not in anchored:
                group = sorted(self._connected([piece]), key=lambda each: each.root.name)
                anchored.update(group)
                apart.append(self._lay_apart(group) if len(group) > 1 else piece)
        return self._pack(apart)

    def _connected(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """The nearest first."""
        found = list(pieces)
        seen = set(found)
        for piece in found:  # which grows
            yield piece
            new = [peer for peer in self._peers[piece] if peer not in seen]
            found += new
            seen.update(new)

    def _lay_apart(self, group: list[Piece]) -> Piece:
        wires = dict.fromkeys(wire for piece in group for wire in self._board.wires[piece])
        board = Board(group, list(wires), self._target, floats=True)
        self._grow(board, group)
        self._improve(board, group)
        for piece, pose in board.poses.items():
            piece.put(pose)
        fits = (each for each in (board.extent, board.regions.extent) if each and self._fits(each))
        regions = [region for piece in group for region in piece.members]
        members = {region: region.rect.corner for region in regions}
        return Piece(members, (regions[0].orientation,), margins=next(fits, None))

    def _fits(self, rect: Rect) -> bool:
        return rect.width <= self._target.width and rect.height <= self._target.height

    def _pack(self, pieces: list[Piece]) -> dict[Piece, Pose]:
        """Those with the most traffic to the host first, and then the largest."""
        if not pieces:
            return self._board.poses
        board = Board([*self._board.poses, *pieces], self._wires, self._target, floats=False)
        for piece, pose in self._board.poses.items():
            board.move(piece, pose)
        streams = {piece: sum(weight_of(wire) for wire in board.wires[piece] if wire.is_stream) for piece in pieces}
        for piece in sorted(pieces, key=lambda piece: (-streams[piece], -piece.box(piece.orientations[0]).area)):
            self._insert(board, piece, tries=1)
        return board.poses

    def _grow(self, board: Board, pieces: list[Piece], shaken: bool = False) -> None:
        """Always places the piece that has the most traffic with those that are placed.

        With `shaken`, any traffic counts alike, and the first piece takes a pose that is only good.
        """
        waiting, turn = set(pieces), count()
        queue: list[tuple[int, int, Piece]] = []

        def enqueue(piece: Piece) -> None:
            traffic = sum(weight for peer, weight in self._peers[piece].items() if peer in board.poses)
            heappush(queue, (-min(traffic, 1) if shaken else -traffic, next(turn), piece))

        for piece in pieces if shaken else sorted(pieces, key=lambda piece: -sum(self._peers[piece].values())):
            enqueue(piece)
        while waiting:
            if (piece := heappop(queue)[2]) in waiting:
                self._insert(board, piece, tries=0 if shaken and len(waiting) == len(pieces) else _TRIES)
                waiting.remove(piece)
                for peer in (peer for peer in self._peers[piece] if peer in waiting):
                    enqueue(peer)

    def _insert(self, board: Board, piece: Piece, tries: int) -> None:
        """At the best of the poses that look best. With no tries, at one that is only good, to get out of a rut."""
        found = self._candidates(board, piece, tries)
        if not tries:
            found = [self._random.choice(found[: self._random.choice((1, _TRIES))])]
        least, best = float("inf"), found[0][1]
        if tries > 1:
            before, mark = board.cost, board.mark()
            for rough, pose in found[:tries]:
                if least <= rough + _SLIGHT:
                    break
                board.move(piece, pose)
                if (added := board.cost - before) < least:
                    least, best = added, pose
                board.take_back(mark)
        board.move(piece, best)

    def _candidates(self, board: Board, piece: Piece, tries: int) -> list[tuple[float, Pose]]:
        orientations = piece.orientations
        if piece.pin or not (board.bounds or board.poses):
            return [(0, Pose(piece.pin or Point(0, 0), each)) for each in orientations]
        ways = [Candidates(board, piece, each) for each in orientations]
        fewest = min(each.twists for each in ways)
        ways = [each for each in ways if each.twists == fewest]
        weights = {} if tries else {wire: 4 ** self._random.uniform(-1, 1) for wire in board.wires[piece]}
        for gap in dict.fromkeys((self._effort.gap, 1, 0)):
            tried = ways if tries else [self._random.choice(ways)]
            if found := [each for way in tried for each in way.best(_TRIES, gap, weights)]:
                return sorted(found, key=lambda each: each[0])
        box = piece.box(orientations[0])
        return [(0, Pose(Point(-box.x, -box.y), orientations[0]))]  # the overlap is then reported

    def _improve(self, board: Board, free: list[Piece]) -> None:
        """Takes up a few neighboring pieces and lays them again, and keeps the result unless it costs more."""
        movable, cost = set(free), board.whole_cost
        moves = self._effort.rounds * (_MOST_MOVES + len(free))
        patience = self._effort.rounds * _PATIENCE * len(free)
        idle = 0
        while moves > 0 and idle < patience:
            poor = [piece for piece in free if self._could_gain(board, piece)]
            if not poor:
                return
            near = (piece for piece in self._connected([self._random.choice(poor)]) if piece in movable)
            sizes = range(1, min(_MOST_TAKEN_UP, len(free)) + 1)
            taken = list(islice(near, min(self._random.choices(sizes, k=2))))  # small numbers more often
            self._random.shuffle(taken)
            mark = board.mark()
            for piece in taken:
                board.move(piece, None)
            for piece in (piece for piece in taken if piece.pin):
                self._insert(board, piece, tries=_TRIES * self._random.randrange(2))
            self._grow(board, [piece for piece in taken if not piece.pin], shaken=True)
            gain = cost - board.whole_cost
            if gain < -_SLIGHT:
                board.take_back(mark)
            cost = board.whole_cost
            moves -= len(taken)
            idle = 0 if gain > _SLIGHT else idle + len(taken)

    def _could_gain(self, board: Board, piece: Piece) -> bool:
        wires = board.wires[piece]
        if piece.pin:
            return any(
                board.estimates[wire].cost > board.fine_for_turning(piece, piece.orientations[1]) for wire in wires
            )
        return any(not board.estimates[wire].is_ideal or (wire.is_stream and piece.orientations[1:]) for wire in wires)
