"""Makes the layout of a trial, runs it, and measures it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.compile.rects import union
from meshwright.engine.compile.wires import Path as Lane
from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import lock_of
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import heading
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.geometry import Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.optimizing import card_moves, wafer_moves
from meshwright.engine.optimizing.trials import Layout, Trial, Verdict, digest_of
from meshwright.engine.steps.result import Result
from meshwright.engine.steps.run import run_steps
from meshwright.engine.sweeps.measure import brief
from meshwright.engine.wafer.debug.profile import link_load
from meshwright.engine.wafer.machine import Wafer

_DRAFTS = 3
"""A trial compiles this many layouts, and runs the one that looks best."""


def judge(path: Path, trial: Trial, max_cycles: int | None) -> Verdict:
    try:
        layout = trial.base if trial.seed is None else _best_draft(path, trial, Random(trial.seed))
        if layout is None:
            return Verdict("failed", problem="it found no new layout")
        design = _design(path, layout)
        image = compile_design(design, layout.lock)
    except DiagnosticError as fault:
        return Verdict("failed", problem=brief(fault.diagnostics[0]))
    result = run_steps(design, image, max_cycles)
    verdict = Verdict("failed", layout=layout._replace(lock=lock_of(image, layout.lock)), area=_area(image))
    if errors := [each for each in result.diagnostics if each.is_error]:
        return replace(verdict, problem=brief(errors[0]))
    reversed_at = {each.span for each in image.diagnostics if each.code == "lanes-reversed"}
    reversed_lanes = (name for name in design.connections if design.span("connections", name) in reversed_at)
    return replace(
        verdict,
        result="ok",
        cycles=result.cycles,
        hops=result.hops,
        traffic=dict(_traffic(image, result)),
        is_checked=bool(result.checked),
        unchecked=_unchecked(result),
        reversed_lanes=frozenset(reversed_lanes),
        crossings=sum(each.code == "route-crosses-region" for each in image.diagnostics),
    )


def _unchecked(result: Result) -> str:
    """A command with no result gives a zero for each run of its group, and a move may change how many those are."""
    values = (value for name, value in result.values.items() if name not in result.checked)
    return digest_of(*(value if np.any(value) else 0 for value in values))


def _design(path: Path, layout: Layout) -> Design:
    document = Document.open(path)
    layout.apply(document, "Try")
    return document.design


def _is_as_sound(moved: Image, image: Image) -> bool:
    """A move may bring no warning of its own, such as one of a layout that ttnn would refuse."""
    return moved.ok and len(moved.diagnostics) <= len(image.diagnostics)


def _best_draft(path: Path, trial: Trial, random: Random) -> Layout | None:
    design, base = _design(path, trial.base), trial.base
    if trial.groups:
        image = compile_design(design)
        moved = (Layout({**base.edits, **edits}, base.lock) for edits in card_moves.moves(image, trial.groups, random))
        new = (each for each in moved if each.digest not in trial.known)
        return next((each for each in new if _is_as_sound(compile_design(_design(path, each)), image)), None)
    drafts = []
    for _ in range(_DRAFTS):
        lock, effort = wafer_moves.move(design, trial, random)
        image = compile_design(design, lock, effort=effort)
        layout = Layout(base.edits, lock_of(image))
        if image.ok and isinstance(image, WaferImage) and layout.digest not in trial.known:
            drafts.append((wafer_moves.promise(image, trial.traffic), layout))
    return min(drafts, key=lambda draft: draft[0])[1] if drafts else None


def _area(image: Image) -> int:
    rects = [each.rect for each in image.regions] + [block for each in image.groups for block in each.group.blocks]
    if isinstance(image, WaferImage):
        rects += [Rect(*pe, 1, 1) for _, lanes in wafer_moves.lanes_of(image) for lane in lanes for pe in lane]
    return reduce(union, rects).area if rects else 0


def _traffic(image: Image, result: Result) -> Iterator[tuple[str, int]]:
    """A link's count is of all its colors, so the least along a lane is the nearest to the lane's own."""

    def least(lane: Lane) -> int:
        return min(link_load(result.simulator, pe, heading(pe, to)) for pe, to in pairwise(lane))

    if isinstance(image, WaferImage) and isinstance(result.simulator, Wafer):
        yield from ((label, max(map(least, lanes))) for label, lanes in wafer_moves.lanes_of(image))
