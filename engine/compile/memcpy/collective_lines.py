"""The rows and columns along which a wafer's collectives pass: their colors, routes and queues."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.compile.memcpy.formulas import Area
from meshwright.engine.design.fields import AUTO
from meshwright.engine.design.names import free_name
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target

_MODULES = ("collective_steps.csl", "collective_line.csl")
_QUEUES = range(2, 8)


class _Axis(NamedTuple):
    """In the words of a region's expressions and routes."""

    place: str
    length: str
    before: str
    after: str


AXES = {"row": _Axis("pe_x", "region_width", "W", "E"), "column": _Axis("pe_y", "region_height", "N", "S")}


def modules_beside(kernel: Path) -> dict[str, str]:
    """The texts that `kernel_heading` imports, by the paths that they stand at."""
    here = Path(__file__).parent
    return {str(kernel.with_name(name)): (here / name).read_text(encoding="utf-8") for name in _MODULES}


def kernel_heading(kernel: Path, axes: Collection[str], image: WaferImage, span: Span | None) -> list[str]:
    """Declares the params that `region_tables` gives, and imports the collectives with them."""
    programs = [each for each in image.programs if Path(each.file).resolve() == kernel.resolve()]
    inputs, outputs = (_free_queues(programs, image.target, sends) for sends in (False, True))
    if len(inputs) < 2 * len(axes) or len(outputs) < len(axes):
        needs = f"{2 * len(axes)} input and {len(axes)} output queues"
        message = f"collectives need {needs}, and {kernel.name} leaves {len(inputs)} and {len(outputs)} free"
        raise DiagnosticError(error("no-free-queue", message, span))
    params = ["param collectives_corner: [2]u16;", "param collectives_width: u16;"]
    fields = [".corner = collectives_corner, .width = collectives_width,"]
    for axis in AXES:
        is_used = axis in axes
        queues = [inputs.pop(), inputs.pop(), outputs.pop()] if is_used else [0, 0, 0]
        params += [f"param collectives_{axis}_colors: [3]color;", f"param collectives_{axis}_role: [3]bool;"]
        fields += [
            f".{axis}_colors = collectives_{axis}_colors, .{axis}_role = collectives_{axis}_role,",
            f".{axis}_queues = [3]u16{{ {', '.join(map(str, queues))} }}, .uses_{axis}s = {str(is_used).lower()},",
        ]
    in_inputs = image.exported_sdk == "1.4"
    in_outputs = in_inputs or image.target.wafer.arch == "wse2"
    fields.append(f".names_colors = [2]bool{{ {str(in_inputs).lower()}, {str(in_outputs).lower()} }},")
    return [*params, f'const collectives = @import_module("{_MODULES[0]}", .{{', *(f"  {x}" for x in fields), "});"]


def region_tables(axes: Collection[str], area: Area, taken: Collection[str]) -> dict[str, dict[str, Any]]:
    """The params, colors and paint that a region gains. `taken` has the names of the colors that it sees already."""
    params: dict[str, Any] = {"collectives_corner": [area.x, area.y], "collectives_width": "region_width"}
    paint: dict[str, Any] = {}
    for name, axis in AXES.items():
        is_used = name in axes
        routed = name if is_used else min(axes)  # the params of an unused axis still need colors
        routes = {free_name(taken, color): table for color, table in _routes(routed).items()}
        paint |= routes
        role = [f"{axis.place} == 0", f"{axis.place} == {axis.length} - 1", f"{axis.place} % 2 == 1"]
        params[f"collectives_{name}_colors"] = [f"@{color}" for color in routes]
        params[f"collectives_{name}_role"] = role if is_used else [True, True, False]
    return {"params": params, "colors": dict.fromkeys(paint, AUTO), "paint": paint}


def _routes(axis: str) -> dict[str, dict[str, str]]:
    _, length, before, after = AXES[axis]

    def pes(part: str) -> str:
        return (f"{part}, :" if axis == "row" else f":, {part}") + f" if {length} > 1"

    return {
        f"{axis}_even": {pes(":-1:2"): f"R > {after}", pes("1::2"): f"{before} > R"},
        f"{axis}_odd": {pes("1:-1:2"): f"R > {after}", pes("2::2"): f"{before} > R"},
        f"{axis}_back": {pes("0"): f"{after} > R", pes("1:-1"): f"{after} > R,{before}", pes("-1"): f"R > {before}"},
    }


def _free_queues(programs: list[Program], target: Target, sends: bool) -> list[int]:
    depths = target.wafer.output_queue_depths if sends else target.wafer.input_queue_depths
    taken = {use.queue for each in programs for use in each.fabric_uses if use.sends == sends}
    taken |= {queue.id for each in programs for queue in (each.output_queues if sends else each.input_queues)}
    return [each for each in _QUEUES if each < len(depths) and each not in taken]
