"""A design as one rectangle of PEs that all run memcpy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.compile.kernels import Kernels, Setting
from meshwright.engine.compile.memcpy.libraries import COLLECTIVE_COLORS, MEMCPY_CALL, imports_of, with_library_params
from meshwright.engine.compile.nets import Net
from meshwright.engine.compile.params import MEMCPY, lay_value
from meshwright.engine.compile.problems import all_of
from meshwright.engine.compile.regions import LaidRegion
from meshwright.engine.csl.compiler import Placement
from meshwright.engine.csl.plan import MEMCPY_EAST, MEMCPY_WEST
from meshwright.engine.csl.sources import Files
from meshwright.engine.csl.syntax import SourceFile
from meshwright.engine.design.card import CardStep, CommandStep, ReshardStep
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.memcpy import Memcpy, MemcpyStep
from meshwright.engine.design.model import Design, color_label
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, error, warning
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.program import Export, Program
from meshwright.engine.image.routes import Route
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target
from meshwright.engine.targets.spec import COLORS, MEMCPY_COLORS

IDLE_KERNEL = "idle.generated.csl"
_KEPT_APART = 14
"""Up to so many of a region's colors never share a number, so that the numbers hold when an export is resized."""


class Generated(Files):
    """The user's files, under the CSL that the compiler has written."""

    def __init__(self, files: Files, texts: Mapping[str, str]) -> None:
        self._files, self.texts = files, dict(texts)

    def find(self, path: Path) -> str | None:
        return str(path) if str(path) in self.texts else self._files.find(path)

    def read(self, path: str) -> str:
        return self.texts[path] if path in self.texts else self._files.read(path)

    def parse(self, path: str, text: str) -> SourceFile:
        return super().parse(path, text) if path in self.texts else self._files.parse(path, text)


def uses_memcpy(design: Design, files: Files) -> bool:
    steps = (each for each in design.steps.values() if not isinstance(each, CommandStep | ReshardStep))
    if design.memcpy or any(isinstance(each, MemcpyStep | CardStep) for each in steps):
        return True
    kernels = {table.kernel for table in design.regions.values()}
    return any(imports_of(design.folder / each, files).memcpy for each in kernels)


def as_memcpy_design(design: Design, files: Files) -> Design:
    return with_library_params(design.model_copy(update={"memcpy": design.memcpy or Memcpy()}), files)


def placement_of(table: Memcpy, area: Rect) -> Placement:
    """In the least fabric that has room for memcpy's own PEs."""
    rect = area._replace(x=MEMCPY_WEST + table.west_buffer, y=1)
    return Placement(rect, rect.right + MEMCPY_EAST + table.east_buffer, rect.bottom + 1)


def check_design(design: Design, area: Rect, target: Target) -> Iterator[Diagnostic]:
    assert design.memcpy
    for name in design.streams:
        message = (
            f"stream {name} needs an I/O PE of its own, which cannot share the fabric with memcpy; "
            "give [memcpy] a color as MEMCPYH2D_1 or MEMCPYD2H_1, and send or receive on that"
        )
        yield error("memcpy-mixed", message, design.span("streams", name))
    _, width, height = placement_of(design.memcpy, area)
    if width > target.width or height > target.height:
        sizes = f"{width}x{height} with memcpy's PEs around it, and {target.name} is {target.width}x{target.height}"
        yield error("out-of-bounds", f"the program is {sizes}", design.span("regions"))
    if design.memcpy.channels > area.height:
        message = f"memcpy cannot have more channels than the program's height, {area.height}"
        yield error("out-of-bounds", message, design.span("memcpy", "channels"))
    for section in (each for each in ("parameters", "colors", "constants") if MEMCPY in getattr(design, each)):
        yield error("duplicate-name", f"{MEMCPY} is the name of a library here", design.span(section, MEMCPY))


def stream_colors(scope: Scope) -> dict[str, int | Keys]:
    """By their keys in the table: a number, or where the color is declared."""
    colors = {}
    for key, value in (scope.design.memcpy or Memcpy()).colors.items():
        span = scope.design.span("memcpy", key)
        colors[key] = color = lay_value(scope, None, value, range(1), range(1), span).values[0]
        if not isinstance(color, tuple) and (type(color) is not int or not 0 <= color < COLORS):
            raise DiagnosticError(error("bad-value", f'{key} is a color such as "@x", or its number', span))
    return colors


def stream_numbers(scope: Scope, image: WaferImage) -> dict[str, int]:
    """The same colors, once they all have numbers."""
    colors = stream_colors(scope)
    return {key: image.colors[color_label(each)] if isinstance(each, tuple) else each for key, each in colors.items()}


def claim_colors(scope: Scope, nets: Mapping[Keys, Net], regions: Iterable[LaidRegion], area: Rect) -> set[int]:
    """Spreads the streams' colors over the program. Returns the numbers that no other color may be given."""
    taken = set(MEMCPY_COLORS)
    for color in stream_colors(scope).values():
        if isinstance(color, tuple):
            nets[color].reach[area.slices] = True
            nets[color].extend(area)
        else:
            taken.add(color)
    for region in (each for each in regions if each.on_fabric and len(each.table.colors) <= _KEPT_APART):
        for net in (nets["regions", region.name, "colors", name] for name in region.table.colors):
            net.reach[region.rect.slices] = True
            net.extend(region.rect)
    for name in COLLECTIVE_COLORS:
        if ("colors", name) in nets:
            nets["colors", name].switch = Route(())  # the vendor's library moves switches on them
    return taken


def functions_of(programs: Iterable[Program]) -> dict[str, Export]:
    return {each.name: each for program in programs for each in program.exports if each.function is not None}


def idle_kernel(functions: Iterable[Export]) -> str:
    lines = [
        "// For a PE with no work of its own. It still has to answer every launch.",
        "",
        "param memcpy_params;",
        'const sys_mod = @import_module("<memcpy/memcpy>", memcpy_params);',
    ]
    for number, function in enumerate(functions):
        parameters = ", ".join(f"_{name}: {declared.name}" for name, declared in function.parameters)
        lines += [
            "",
            f"fn answer_{number}({parameters}) void {{ sys_mod.unblock_cmd_stream(); }}",
            f'comptime {{ @export_symbol(answer_{number}, "{function.name}"); }}',
        ]
    return "\n".join(lines) + "\n"


def gaps_in(program: Rect, regions: Iterable[Rect]) -> NDArray[np.bool_]:
    """The PEs of the program that lie in no region."""
    gaps = np.ones((program.bottom, program.right), bool)
    for rect in regions:
        gaps[rect.slices] = False
    return gaps[program.slices]


def fill_gaps(kernels: Kernels, gaps: NDArray[np.bool_], scope: Scope, setting: Setting, files: Generated) -> Kernels:
    assert setting.program
    path = str((scope.design.folder / IDLE_KERNEL).absolute())
    files.texts[path] = idle_kernel(functions_of(kernels.programs).values())
    programs = {program: index for index, program in enumerate(kernels.programs)}
    laid = lay_value(scope, None, MEMCPY_CALL, range(setting.program.width), range(1), None)
    columns = setting.values.plane(laid, Point(0, 0))
    for index, params in enumerate(columns.values):
        if (chosen := gaps & (columns.index == index)).any():
            program = setting.compiler.kernel(path, {"memcpy_params": params}, setting.placement)
            kernels.program_at[setting.program.slices][chosen] = programs.setdefault(program, len(programs))
    return kernels._replace(programs=tuple(programs))


def export_type(export: Export) -> str:
    """As `@export_name` states it."""
    if export.symbol is None:
        return f"fn({', '.join(declared.name for _, declared in export.parameters)})void"
    return f"{export.symbol.type.name}, {str(export.symbol.mutable).lower()}"


def check_program(image: WaferImage) -> Iterator[Diagnostic]:
    for check in (_check_imports, _check_reserved_colors, _check_exports, _check_filters):
        yield from check(image)


def _check_imports(image: WaferImage) -> Iterator[Diagnostic]:
    for region in image.regions:
        if (program := image.program(region.rect.x, region.rect.y)) and not program.memcpy:
            message = f"{Path(region.kernel).name} does not import <memcpy/memcpy>, which every PE needs on the machine"
            yield warning("no-memcpy", message, region.span, all_of(region.rect))


def _check_reserved_colors(image: WaferImage) -> Iterator[Diagnostic]:
    for color in (each for each in MEMCPY_COLORS if each in image.routes.planes):
        plane = image.routes.planes[color]
        if (routed := plane[plane >= 0]).size:
            yield error("memcpy-reserved", f"color {color} is reserved for memcpy", image.routes.routes[routed[0]].span)


def _check_exports(image: WaferImage) -> Iterator[Diagnostic]:
    first: dict[str, tuple[Program, Export]] = {}
    for program, export in [(owner, each) for owner in image.programs for each in owner.exports]:
        other_program, other = first.setdefault(export.name, (program, export))
        if export_type(other) != export_type(export):
            message = f"the host knows one {export.name!r}, but here it is {export_type(export)}"
            note = Note(f"and here {export_type(other)}", other_program.declaration_of(other))
            yield error("type-error", message, program.declaration_of(export), notes=[note])


def _check_filters(image: WaferImage) -> Iterator[Diagnostic]:
    has_filter = np.array([*(bool(route.filter.kind) for route in image.routes.routes), False])
    most = image.target.wafer.filters
    if has_filter.any() and np.sum([has_filter[plane] for plane in image.routes.planes.values()], axis=0).max() > most:
        span = image.routes.routes[np.flatnonzero(has_filter)[-1]].span
        yield error("too-many-filters", f"a PE has only {most} filters on {image.target.name}", span)
