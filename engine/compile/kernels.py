"""Compiles each region's kernel, once for each distinct set of params."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from meshwright.engine.compile import turning
from meshwright.engine.compile.nets import Net
from meshwright.engine.compile.params import MAX_PROGRAMS, ParamPlane, ParamValues, Plane, Unnumbered
from meshwright.engine.compile.problems import Problems, all_of, marked
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.csl.compiler import Compiler, Param, Placement, host_value
from meshwright.engine.csl.observer import OBSERVER
from meshwright.engine.design.fields import Keys
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, error, suggest
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.program import Program, TaskKind
from meshwright.engine.image.routes import Route, RouteTable
from meshwright.engine.targets import Target

_MAX_FAILURES = 4


class Kernels(NamedTuple):
    programs: tuple[Program, ...]
    program_at: Plane
    reserved: dict[Net, set[int]]
    """The color numbers that the kernels of a net's regions use for themselves."""
    rigid: dict[str, str]
    """The regions that are turned, though their kernels do not let them be, each with the reason."""


class Setting(NamedTuple):
    """What all the kernels of a design are compiled in."""

    compiler: Compiler
    values: ParamValues
    fabric: Rect
    program: Rect | None
    """The one rectangle of a memcpy design. In any other, each region is a program of its own."""
    placement: Placement
    """Of that rectangle."""

    def placement_of(self, region: LaidRegion) -> Placement:
        return self.placement if self.program else Placement(region.rect, self.fabric.width, self.fabric.height)

    def variants(self, region: LaidRegion) -> tuple[Plane, list[dict[str, Param]]]:
        """Each distinct set of params, and which of them each PE has."""
        program = self.program or region.rect
        corner = Point(region.rect.x - program.x, region.rect.y - program.y)
        params, numbers = region.params, self.values.numbers(region.params.colors)
        if numbers not in params.variants or not params.is_plain:
            planes = {name: self.values.plane(plane, corner) for name, plane in params.items()}
            params.variants = {numbers: _variants(region, planes)}
        variant_at, variants = params.variants[numbers]
        return region.orientation.plane(variant_at), variants


def compile_kernels(
    regions: Sequence[LaidRegion], nets: Mapping[Keys, Net], setting: Setting, problems: Problems
) -> Kernels:
    programs: dict[Program, int] = {}
    program_at = np.full((setting.fabric.height, setting.fabric.width), -1, np.int32)
    reserved: dict[Net, set[int]] = {}
    rigid: dict[str, str] = {}
    for region in (region for region in regions if region.on_fabric and region.params_known):
        with problems.caught(), suppress(Unnumbered):
            _check_kernel(region, setting.compiler)
            variant_at, variants = setting.variants(region)
            indexes, own = np.full(len(variants), -1, np.int32), set[int]()
            given = {nets[color].number for color in region.params.colors}
            is_turned = region.orientation is not Orientation.UPRIGHT
            for variant, program in _programs(region, variants, variant_at, setting, problems):
                indexes[variant] = programs.setdefault(program, len(programs))
                own |= _own_colors(program, given, setting.compiler.sources.target)
                if is_turned and (why := turning.obstacle_in(program, setting.compiler)):
                    rigid[region.name] = why
            problems += turning.refusal(region, rigid.get(region.name))
            program_at[region.rect.slices] = indexes[variant_at]
            if own:
                for net in (net for net in nets.values() if net.reach[region.rect.slices].any()):
                    reserved.setdefault(net, set()).update(own)
    return Kernels(tuple(programs), program_at, reserved, rigid)


def add_local_routes(kernels: Kernels, table: RouteTable, problems: Problems) -> None:
    """Those that a kernel sets for its own PE, and those of memcpy's streams."""
    _add_routes([each.routes for each in kernels.programs], "the kernel", kernels, table, problems)
    _add_routes([each.streams for each in kernels.programs], "memcpy", kernels, table, problems)


def _add_routes(
    routes: list[Mapping[int, Route]], owner: str, kernels: Kernels, table: RouteTable, problems: Problems
) -> None:
    for color in sorted({color for each in routes for color in each}):
        indexes = [table.intern(each[color]) if color in each else -1 for each in routes]
        local, plane = np.array([*indexes, -1], np.int32)[kernels.program_at], table.plane(color)
        if (clash := (local >= 0) & (plane >= 0)).any():
            note = Note("the layout's route is here", table.routes[plane[clash][0]].span)
            message = f"{owner} routes color {color}, and so does the layout"
            pes = marked(clash, Rect(0, 0, table.width, table.height))
            problems.append(error("color-clash", message, table.routes[local[clash][0]].span, pes, [note]))
        np.copyto(plane, local, where=local >= 0)


def _check_kernel(region: LaidRegion, compiler: Compiler) -> None:
    design = region.scope.design
    path = design.kernel_path(region.name)
    if not compiler.sources.files.find(path):
        near = suggest(path.name, [each.name for each in path.parent.glob("*.csl")])
        message = f"the kernel of region {region.name} is missing: there is no file {path}{near}"
        raise DiagnosticError(error("missing-kernel", message, design.span("regions", region.name, "kernel")))


def _in_region(fault: Diagnostic, region: LaidRegion, pes: tuple[Point, ...]) -> Diagnostic:
    """A param that is missing or unknown is a fault of the layout's line, not the kernel's."""
    name = re.search(r"param '(.*?)'", fault.message)
    if name and fault.code in ("missing-param", "unknown-param") and not fault.notes:
        span = region.scope.design.span("regions", region.name, "params", name[1])
        notes = (Note("it is declared here", fault.span),) if fault.span and fault.span.line else ()
        return replace(fault, message=f"in region {region.name}, {fault.message}", span=span, pes=pes, notes=notes)
    note = Note(f"in region {region.name}", region.span)
    return replace(fault, span=fault.span or region.span, pes=pes, notes=(*fault.notes, note))


def _variants(region: LaidRegion, params: Mapping[str, ParamPlane]) -> tuple[Plane, list[dict[str, Param]]]:
    codes = np.zeros(region.rect.area, np.int64)
    firsts = np.zeros(1, np.int64)
    for param in params.values():
        if param.index.min() != param.index.max():
            combined = codes * (len(param.values) + 1) + param.index.ravel() + 1
            _, firsts, codes = np.unique(combined, return_index=True, return_inverse=True)
    if len(firsts) > MAX_PROGRAMS:
        message = f"region {region.name} has {len(firsts):,} distinct sets of params, and the limit is {MAX_PROGRAMS:,}"
        hint = "; a kernel can read its place from <layout>"
        raise DiagnosticError(error("too-many-programs", message + hint, region.span, all_of(region.rect)))
    order = np.argsort(firsts)
    variants = [
        {name: param.values[index] for name, param in params.items() if (index := param.index.flat[first]) >= 0}
        for first in firsts[order]
    ]
    return np.argsort(order).astype(np.int32)[codes].reshape(region.size[::-1]), variants


def _programs(
    region: LaidRegion, variants: list[dict[str, Param]], variant_at: Plane, setting: Setting, problems: Problems
) -> Iterator[tuple[int, Program]]:
    """Each variant that compiles."""
    path = str(region.scope.design.kernel_path(region.name).absolute())
    compiler, placement = setting.compiler, setting.placement_of(region)
    failures = 0
    for index, params in enumerate(variants):
        if failures >= _MAX_FAILURES:
            return
        compiler.warnings.clear()
        program, faults = None, list[Diagnostic]()
        try:
            program = compiler.kernel(path, params, placement)
        except DiagnosticError as problem:
            faults = list(problem.diagnostics)
            slow = any(each.code == "comptime-limit" for each in faults)
            failures += _MAX_FAILURES if slow else 1
        if observer := OBSERVER.get():
            rows, columns = np.nonzero(variant_at == index)
            arguments = {name: host_value(value) for name, value in params.items()}
            observer.placed(path, arguments, placement, (rows + region.rect.y, columns + region.rect.x))
        pes = marked(variant_at == index, region.rect) if faults else ()
        parsed = not any(each.code.startswith("syntax") for each in faults)
        warnings = list(compiler.warnings) if parsed else []
        problems += [_in_region(each, region, pes if each.is_error else ()) for each in (*faults, *warnings)]
        if program:
            yield index, program


def _own_colors(program: Program, given: set[int | None], target: Target) -> set[int]:
    bound = {each.color for each in (*program.input_queues, *program.output_queues)}
    named = bound | {each.color for each in program.fabric_uses}
    own = {color for color in {*program.routes, *named} - given - {*program.streams} if color is not None}
    if not target.wafer.queues_own_colors:  # there a color's number is also the ID of its data task
        own |= {task.id for task in program.tasks if task.kind is TaskKind.LOCAL}
    return own
