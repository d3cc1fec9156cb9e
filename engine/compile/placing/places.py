"""Gives each region its place: as the design says, else as the lock says, else where it costs least."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from meshwright.engine.compile.nets import sparse_zeros
from meshwright.engine.compile.placing.pieces import Piece, Pose, find_pieces
from meshwright.engine.compile.placing.placer import Effort, Placer
from meshwright.engine.compile.problems import Problems, all_of
from meshwright.engine.compile.rects import overlaps
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.compile.wires import Wire
from meshwright.engine.design.lock import Lock
from meshwright.engine.diagnostics import Note, error
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.targets import Target

_OVERLAPS_REPORTED = 4


def place_regions(
    regions: Mapping[str, LaidRegion], wires: list[Wire], target: Target, lock: Lock, effort: Effort, problems: Problems
) -> None:
    pieces = find_pieces(regions, problems)
    held = {port.region for wire in wires if wire.pinned for port in wire.ports}
    for piece in (piece for piece in pieces if piece.pin and piece.root in held):
        locked = _locked(piece, lock)  # a pinned path suits only the way that its regions lie now
        piece.orientations = (locked.orientation if locked else piece.orientations[0],)
    fixed = _fixed_poses(pieces, wires, Rect(0, 0, target.width, target.height), lock)
    free = [piece for piece in pieces if piece not in fixed]
    if len(pieces) == len(free) == 1 and not free[0].pin and not any(wire.io or not wire.is_stream for wire in wires):
        fits = (each for each in free[0].orientations if free[0].box(each).width <= target.width)
        fixed[free[0]] = Pose(Point(0, 0), next(fits, free[0].orientations[0]))
    elif free:
        fixed = Placer(pieces, [wire for wire in wires if wire.routable], target, effort).place(fixed)
    for piece, pose in fixed.items():
        piece.put(pose)


def _locked(piece: Piece, lock: Lock) -> Pose | None:
    name = piece.root.name
    orientation = piece.orientations[0] if len(piece.orientations) == 1 else lock.orientation(name)
    if name not in lock.regions or orientation not in piece.orientations:
        return None
    return Pose(piece.pin or Point(*lock.regions[name]), orientation)


def _fixed_poses(pieces: list[Piece], wires: list[Wire], fabric: Rect, lock: Lock) -> dict[Piece, Pose]:
    """The pinned pieces that have no choice left, and those whose locked places are still free."""
    taken, fixed = sparse_zeros((fabric.height, fabric.width), np.bool_), {}
    for io in (wire.io for wire in wires if wire.io and fabric.contains(wire.io)):
        taken[io.y, io.x] = True
    for piece in sorted(pieces, key=lambda piece: piece.pin is None):
        locked = _locked(piece, lock)
        pose = locked or piece.pinned_pose
        if pose is None:
            continue
        rects = piece.rects(pose)
        if piece.pin or all(fabric.covers(rect) and not taken[rect.slices].any() for rect in rects):
            for rect in rects:
                taken[rect.intersect(fabric).slices] = True
            if locked or len(piece.orientations) == 1:
                fixed[piece] = pose
    return fixed


def check_places(regions: Mapping[str, LaidRegion], target: Target, problems: Problems) -> None:
    fabric = Rect(0, 0, target.width, target.height)
    spans = {region: region.scope.design.span("regions", region.name, "at") for region in regions.values()}
    for region, span in spans.items():
        if not fabric.covers(region.rect):
            region.on_fabric = False
            message = (
                f"region {_describe(region)} reaches outside {target.name}, which is {target.width}x{target.height}"
            )
            problems.append(error("out-of-bounds", message, span, all_of(region.rect.intersect(fabric))))
    laid = list(regions.values())
    for index, earlier in overlaps([region.rect for region in laid]):
        second = laid[index]
        for first in (laid[each] for each in earlier[:_OVERLAPS_REPORTED]):
            shared = first.rect.intersect(second.rect).intersect(fabric)
            message = f"region {_describe(second)} overlaps region {_describe(first)}"
            note = Note(f"{first.name} is placed here", spans[first], first.rect.corner)
            problems.append(error("region-overlap", message, spans[second], all_of(shared), [note]))


def _describe(region: LaidRegion) -> str:
    return f"{region.name} ({region.rect.width}x{region.rect.height} at {region.rect.x},{region.rect.y})"
