"""Which regions can be turned without changing what they compute."""

from __future__ import annotations

from meshwright.engine.compile.regions import LaidRegion, orientations_of
from meshwright.engine.csl.compiler import Compiler
from meshwright.engine.design.fields import AUTO
from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import Diagnostic, error
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.program import Program
from meshwright.engine.wafer.debug.checks import asks_its_place
from meshwright.engine.wafer.records import reroutes

UPRIGHT = (Orientation.UPRIGHT,)


def choices(region: LaidRegion) -> tuple[Orientation, ...]:
    """The orientations that the placer may give a region.

    `allows` is ignored if a neighbor or a stream with no port may count on the region's routes being where they are.
    """
    table, design = region.table, region.scope.design
    if not (table.orientation or table.allows) or _obstacle(design, region.name):
        return UPRIGHT
    shares = any(keys[:2] != ("regions", region.name) or table.colors[keys[3]] != AUTO for keys in region.paint)
    has_direct_stream = table.at is not None and any(each.port is None for each in design.streams.values())
    return UPRIGHT if not table.orientation and (shares or has_direct_stream) else orientations_of(table)


def check_table(region: LaidRegion) -> list[Diagnostic]:
    return refusal(region, _obstacle(region.scope.design, region.name))


def refusal(region: LaidRegion, why: str | None) -> list[Diagnostic]:
    """The error for an `orientation` that cannot be had. `allows` is only an offer, so it gives none."""
    if why is None or region.table.orientation in (None, Orientation.UPRIGHT):
        return []
    span = region.scope.design.span("regions", region.name, "orientation")
    return [error("cannot-turn", f"region {region.name} cannot be turned: {why}", span)]


def obstacle_in(program: Program, compiler: Compiler) -> str | None:
    if program in compiler.placed or asks_its_place(program):
        return "its kernel asks where it is; give it pe_x and pe_y as params"
    return "its kernel sets routes of its own" if program.routes or reroutes(program) else None


def held_upright(region: LaidRegion) -> LaidRegion:
    held = region.copy()
    held.table = region.table.model_copy(update={"allows": ()})
    return held


def _obstacle(design: Design, name: str) -> str | None:
    if design.memcpy:
        return "memcpy copies to PEs by their places"
    filled = (design.find_symbol(table.fills) for table in design.tensors.values() if table.fills)
    return "a tensor fills it" if any(each and each[0] == name for each in filled) else None
