"""From a design to an image."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from meshwright.engine.compile.card.compiler import compile_card
from meshwright.engine.compile.card.on_wafer import with_filled_symbols, with_places
from meshwright.engine.compile.compilation import Compilation, Memory
from meshwright.engine.compile.limits import check_cells, check_counts
from meshwright.engine.compile.memcpy import program as memcpy
from meshwright.engine.compile.memcpy.collectives import needs_additions, with_additions, with_own_region
from meshwright.engine.compile.memcpy.rehearsal import Rehearsal
from meshwright.engine.compile.placing.placer import Effort
from meshwright.engine.compile.problems import Problems
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.lock import Lock
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, error, fold
from meshwright.engine.image.base import Image
from meshwright.engine.image.card import CardImage
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target, find_target

_USUAL = Effort()
_recent: list[Memory | None] = [None]
"""An edit changes little, so the last compile is kept for the next."""


def compile_design(
    design: Design, lock: Lock | None = None, files: Files | None = None, effort: Effort = _USUAL
) -> Image:
    """Never raises for a fault in the design: the image is as complete as can be, and has the diagnostics."""
    target = None
    try:
        target = design.find_target()
        check_counts(design)
        if target.is_card:
            return compile_card(design, target)
        return lay_out(design, target, lock or Lock(), files, effort)[1]
    except DiagnosticError as problem:
        faults = problem.diagnostics
    except MemoryError:
        faults = (error("out-of-memory", "this computer has too little memory to compile the design", design.span()),)
    return _empty_image(target or find_target("wse3"), (*design.problems, *faults))


def compile_wafer(design: Design, lock: Lock | None = None, files: Files | None = None) -> WaferImage:
    """For a design whose target is known to be a wafer."""
    image = compile_design(design, lock, files)
    assert isinstance(image, WaferImage)
    return image


def lay_out(
    design: Design, target: Target, lock: Lock, files: Files | None, effort: Effort = _USUAL
) -> tuple[Compilation, WaferImage]:
    """The compilation has the design with all that the compiler added to it. Raises DiagnosticError."""
    if not memcpy.uses_memcpy(design, files or Files()):
        return _attempt(with_filled_symbols(design), design, target, lock, files, effort)
    whole = with_own_region(design, target)
    whole = memcpy.as_memcpy_design(whole, memcpy.Generated(files or Files(), whole.origin.generated))
    compilation, image = _attempt(whole, whole, target, lock, files, effort)
    problems = Problems()
    if image.ok and needs_additions(design):
        with problems.caught():  # only compiled kernels show which queues they leave free
            whole = with_additions(whole, image, compilation.files)
            compilation, image = _attempt(whole, whole, target, lock, files, effort)
    if image.ok and not problems:
        problems += Rehearsal(design, image).problems
    return compilation, replace(image, diagnostics=(*image.diagnostics, *fold(problems)))


def _attempt(
    filled: Design, design: Design, target: Target, lock: Lock, files: Files | None, effort: Effort
) -> tuple[Compilation, WaferImage]:
    """`filled` is `design` with its tensors' data given to the symbols that they fill."""
    scope = Scope(filled)
    check_cells(scope, target)
    # Files of the caller's own must see just what this design reads.
    compilation = Compilation(scope, target, lock, files or Files(), effort, None if files else _recent[0])
    image = compilation.run()
    if not files:
        _recent[0] = compilation.memory
    return compilation, with_places(design, image)


def _empty_image(target: Target, diagnostics: tuple[Diagnostic, ...]) -> Image:
    if target.is_card:
        return CardImage(target, diagnostics=diagnostics)
    return WaferImage(target, RouteTable(1, 1), (), np.full((1, 1), -1, np.int32), diagnostics=diagnostics)
