"""What the placer moves: a region, or regions that keep their places beside each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from meshwright.engine.compile import turning
from meshwright.engine.compile.problems import Problems, unknown_region
from meshwright.engine.compile.rects import union
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.design.model import Beside
from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.orientations import Orientation


class Pose(NamedTuple):
    corner: Point
    orientation: Orientation


@dataclass(eq=False)
class Piece:
    members: dict[LaidRegion, Point]
    """Each with its offset from the piece's corner."""
    orientations: tuple[Orientation, ...]
    """Those of its first region. Only a region by itself has several."""
    pin: Point | None = None
    margins: Rect | None = None
    """A box that it keeps for itself, with the room that its own paths need."""

    @property
    def root(self) -> LaidRegion:
        return next(iter(self.members))

    def box(self, orientation: Orientation) -> Rect:
        return self.margins or reduce(union, self.rects(Pose(Point(0, 0), orientation)))

    def poses(self, pose: Pose) -> dict[LaidRegion, Pose]:
        (x, y), root = pose.corner, self.root
        return {
            region: Pose(Point(x + dx, y + dy), pose.orientation if region is root else region.orientation)
            for region, (dx, dy) in self.members.items()
        }

    def rects(self, pose: Pose) -> list[Rect]:
        return [Rect(*corner, *turned.size(*region.size)) for region, (corner, turned) in self.poses(pose).items()]

    @property
    def pinned_pose(self) -> Pose | None:
        return Pose(self.pin, self.orientations[0]) if self.pin else None

    def put(self, pose: Pose) -> None:
        for region, each in self.poses(pose).items():
            region.put(*each)


def find_pieces(regions: Mapping[str, LaidRegion], problems: Problems) -> list[Piece]:
    """In the order of their names, so that the order of the file plays no part."""
    for region in regions.values():
        problems += turning.check_table(region)
        region.put(Point(0, 0), turning.choices(region)[0])
    clusters: dict[LaidRegion, dict[LaidRegion, Point]] = {}
    for region in regions.values():
        root, offset = region, Point(0, 0)
        with problems.caught():
            root, offset = _root_of(region, regions)
        clusters.setdefault(root, {root: Point(0, 0)})[region] = offset
    pieces = []
    for root, members in clusters.items():
        piece = Piece(members, turning.choices(root) if len(members) == 1 else (root.orientation,))
        pieces.append(piece)
        with problems.caught():
            if isinstance(root.table.at, tuple):
                span = root.scope.design.span("regions", root.name, "at")
                piece.pin = Point(*(root.scope.integer(each, span) for each in root.table.at))
                piece.orientations = tuple(
                    each for each in piece.orientations if each.size(*root.size) == root.rect.size
                )
    return sorted(pieces, key=lambda piece: piece.root.name)


def _root_of(region: LaidRegion, regions: Mapping[str, LaidRegion]) -> tuple[LaidRegion, Point]:
    design = region.scope.design
    chain, x, y = [region], 0, 0
    while isinstance(beside := chain[-1].table.at, Beside):
        span = design.span("regions", chain[-1].name, "at")
        if beside.anchor not in design.regions:
            raise unknown_region(beside.anchor, design.regions, span)
        if (anchor := regions.get(beside.anchor)) is None:
            break
        if anchor in chain:
            names = ", ".join(sorted(each.name for each in chain[chain.index(anchor) :]))
            raise DiagnosticError(error("placement-cycle", f"these are placed beside each other: {names}", span))
        gap = chain[-1].scope.integer(beside.gap, span)
        x, y = (x + anchor.rect.width + gap, y) if beside.right_of else (x, y + anchor.rect.height + gap)
        chain.append(anchor)
    return chain[-1], Point(x, y)
