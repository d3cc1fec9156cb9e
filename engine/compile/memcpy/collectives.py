"""Collective steps on a wafer. Each becomes a function, added to the kernels, that the host launches."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from meshwright.engine.card.collectives import SIGNATURES
from meshwright.engine.compile.card.on_wafer import WaferPlaces
from meshwright.engine.compile.card.places import find_placed
from meshwright.engine.compile.memcpy.formulas import Area, Formulas, product, summed
from meshwright.engine.compile.memcpy.libraries import imports_of
from meshwright.engine.compile.memcpy.program import idle_kernel
from meshwright.engine.compile.memcpy.schedule import collective_function, with_plain_steps
from meshwright.engine.compile.memcpy.sites import Cutting, Sites
from meshwright.engine.compile.rects import union
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.card import CollectiveStep
from meshwright.engine.design.fields import FileName
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.model import Design, Region
from meshwright.engine.design.names import identifier
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.geometry import Rect
from meshwright.engine.image.program import Program
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target

MODULES = ("collective_steps.csl", "collective_line.csl")
_OWN_KERNEL = "tensors.generated.csl"
_SUPPORTED = ("bcast", "scatter", "gather", "allgather", "reduce", "allreduce", "reduce_scatter", "barrier")
_LOWEST = {"f32": 0xFF80_0000, "f16": 0xFC00, "bf16": 0xFF80, "i32": 0x8000_0000, "i16": 0x8000}
_QUEUES = range(2, 8)
_LINES = {"row": ("x", "region_width", "W", "E"), "column": ("y", "region_height", "N", "S")}


def _unfilled(design: Design) -> list[str]:
    """The tensors that steps use and that fill no symbol."""
    steps = [*with_plain_steps(design).steps.values(), *design.steps.values()]
    used = {getattr(step, key, None) for step in steps for key in ("copy_in", "copy_out", "tensor", "to")}
    return [name for name, table in design.tensors.items() if name in used and not table.fills]


def needs_additions(design: Design) -> bool:
    return bool(_unfilled(design)) or any(isinstance(step, CollectiveStep) for step in design.steps.values())


def with_own_region(design: Design, target: Target) -> Design:
    """A design of tensors alone, as for a card, gets a region that holds them."""
    if design.regions:
        return design
    places = WaferPlaces(Scope(design), target, {})
    groups = [each.group for each in places.groups.values()]
    groups += [each.group for each in places.tensors.values() if each.group]
    if not groups:
        return design
    rect = reduce(union, (block for group in groups for block in group.blocks))
    whole = (each for name, each in design.groups.items() if each.size and name in places.groups)
    size = next((each.size for each in whole if tuple(map(places.scope.integer, each.size or ())) == rect[2:]), None)
    region = Region(kernel=FileName(_OWN_KERNEL), at=rect[:2], size=size or rect[2:])
    generated = {str((design.folder / _OWN_KERNEL).absolute()): idle_kernel([])}
    origin = replace(design.origin, generated=generated)
    return design.model_copy(update={"regions": {"tensors": region}}).with_origin(origin)


@dataclass
class _Addition:
    """To one kernel's file, which several regions may run."""

    regions: list[str]
    lines: list[str] = field(default_factory=list)
    axes: set[str] = field(default_factory=set)
    params: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By region."""

    def param(self, name: str, kind: str, owner: str, value: Any, elsewhere: Any) -> None:
        self.lines.append(f"param {name}: {kind};")
        for region in self.regions:
            self.params.setdefault(region, {})[name] = value if region == owner else elsewhere


def with_additions(design: Design, image: WaferImage, files: Files) -> Design:
    """`image` is the design's without them. Raises DiagnosticError."""
    return _Adder(design, image, files).design()


class _Adder:
    def __init__(self, design: Design, image: WaferImage, files: Files) -> None:
        self._design, self._image, self._files = design, image, files
        self._scope, self._formulas = Scope(design), Formulas(design, image)
        self._sites = Sites(self._scope, image)
        self._additions: dict[Path, _Addition] = {}
        for name in design.regions:
            self._additions.setdefault(self._path(name), _Addition([])).regions.append(name)

    def design(self) -> Design:
        design = self._design
        for name in _unfilled(design):
            with blame(design.span("tensors", name), "bad-tensor"):
                self._add_buffer(self._sites.tensor(name))
        for name, step in design.steps.items():
            if isinstance(step, CollectiveStep):
                with blame(span := design.span("steps", name), "bad-step"):
                    self._add_step(name, step, span)
        regions, generated = dict(design.regions), dict(design.origin.generated)
        for path, addition in self._additions.items():
            heading = self._module(path, addition) if addition.axes else []
            rows = ["", "// What follows is for the design's tensors and collective steps.", *heading, *addition.lines]
            generated[str(path)] = "\n".join([self._files.read(str(path)).rstrip("\n"), *rows, ""])
            for module in MODULES if addition.axes else ():
                generated[str(path.with_name(module))] = Path(__file__).with_name(module).read_text(encoding="utf-8")
            regions |= {name: self._region(name, addition) for name in addition.regions}
        return design.model_copy(update={"regions": regions}).with_origin(replace(design.origin, generated=generated))

    def _path(self, region: str) -> Path:
        path = self._design.kernel_path(region).absolute()
        return Path(self._files.find(path) or path)

    def _holder(self, rect: Rect, what: str) -> str:
        holders = (each.name for each in self._image.regions if each.rect.intersect(rect) == rect)
        if (name := next(holders, None)) is None:
            raise ValueError(f"on a wafer, {what} must lie within one region")
        return name

    def _add_buffer(self, cutting: Cutting) -> None:
        name, kind = cutting.tensor.name, _type_of(cutting)
        owner = self._holder(_rect_of(cutting), f"the tensor {name}")
        addition, stem = self._additions[self._path(owner)], f"tensor_{identifier(name)}"
        addition.lines.append("")
        addition.param(f"{stem}_length", "u16", owner, self._formulas.length(cutting), 1)
        addition.lines += [
            f"var {stem} = @zeros([{stem}_length]{kind});",
            f"var {stem}_start: [*]{kind} = &{stem};",
            f'comptime {{ @export_symbol({stem}_start, "{name}"); }}',
        ]

    def _add_step(self, name: str, step: CollectiveStep, span: Span | None) -> None:
        if step.collective not in _SUPPORTED:
            raise ValueError(f"{step.collective} is not supported on a wafer; there are {', '.join(_SUPPORTED)}")
        if extra := step.given("algorithm", "noc", "dim") + (["compress"] if step.compress else []):
            raise ValueError(f"{extra[0]} is for a card; a wafer's collectives pass along rows and columns")
        tensors = [self._sites.tensor(each, span) for each in (step.tensor, step.to or step.tensor) if each is not None]
        rect, area = self._ranks(step, tensors, span)
        owner, function = self._holder(rect, "a collective's group"), collective_function(name)
        count = self._count(step, rect, area, tensors[0], tensors[1], span) if tensors else "1"
        for path, addition in self._additions.items():
            addition.lines.append("")
            call = self._call(function, step, owner, area, count, tensors) if owner in addition.regions else []
            if not (system := imports_of(path, self._files).memcpy_module):
                raise ValueError(f"a collective ends by way of <memcpy/memcpy>, which {path.name} must import itself")
            addition.lines += [f"fn {function}() void {{", *call, f"  {system}.unblock_cmd_stream();", "}"]
            addition.lines.append(f"comptime {{ @export_symbol({function}); }}")

    def _ranks(self, step: CollectiveStep, tensors: list[Cutting], span: Span | None) -> tuple[Rect, Area]:
        if not step.group:
            spread = tensors[step.collective in ("bcast", "scatter")]
            return _rect_of(spread), self._formulas.tensor(spread)
        groups = {each.name: each.group for each in self._image.groups}
        if len(blocks := find_placed("group", step.group, groups, self._design.groups, span).blocks) != 1:
            raise ValueError(f"on a wafer a collective's group is one rectangle, and {step.group} is not")
        return blocks[0], self._formulas.group(step.group, blocks[0])

    def _count(
        self, step: CollectiveStep, rect: Rect, area: Area, source: Cutting, result: Cutting, span: Span | None
    ) -> str:
        """The values in one block, once it is sure that every rank has shards of the right sizes."""
        ranks = {"row": rect.width, "column": rect.height}.get(step.by or "", rect.area)
        if (root := self._scope.integer(step.root or 0, span, least=0)) >= ranks:
            raise ValueError(f"the root is a rank from 0 to {ranks - 1}, not {root}")
        roots = {
            "row": rect._replace(x=rect.x + root, width=1),
            "column": rect._replace(y=rect.y + root, height=1),
        }.get(step.by or "", Rect(rect.x + root % rect.width, rect.y + root // rect.width, 1, 1))
        signature = SIGNATURES[step.collective]
        at_root, elsewhere = signature.blocks(True, ranks), signature.blocks(False, ranks)
        count, rest = divmod(source.length, at_root[0])
        if rest:
            raise ValueError(f"{step.collective} cuts a shard into {ranks} blocks, and it has {source.length:,} values")
        for side, tensor in enumerate((source, result)):
            name, needed = tensor.tensor.name, rect if elsewhere[side] else roots
            if _rect_of(tensor).intersect(needed) != needed:
                raise ValueError(
                    f"{step.collective} needs a shard of {name} on every {'rank' if elsewhere[side] else 'root'}"
                )
            if tensor.length != at_root[side] * count:
                sizes = f"{at_root[side] * count:,} elements; those of {name} have {tensor.length:,}"
                hint = "" if step.to else "; name a tensor for the result with to"
                raise ValueError(f"{step.collective} needs shards of {sizes}{hint}")
        if _type_of(source) != _type_of(result):
            raise ValueError(
                f"{source.tensor.name} is {_type_of(source)}, and {result.tensor.name} is {_type_of(result)}"
            )
        return self._formulas.length(result if step.collective in ("scatter", "reduce_scatter") else source)

    def _call(
        self, function: str, step: CollectiveStep, owner: str, area: Area, count: str, tensors: list[Cutting]
    ) -> list[str]:
        addition, region = self._additions[self._path(owner)], self._formulas.region(owner)
        group = [summed(area.x, less=region.x), summed(area.y, less=region.y), area.width, area.height]
        addition.axes |= {step.by} if step.by else set(_LINES)
        addition.param(f"{function}_group", "[4]u16", owner, group, [0, 0, 0, 0])
        addition.param(f"{function}_root", "u16", owner, step.root or 0, 0)
        addition.param(f"{function}_count", "u16", owner, product(count), 0)
        kind, use_max = _type_of(tensors[0]) if tensors else "u32", step.function == "max"
        source, target = [self._pointer(each) for each in tensors] or ["&collectives.spare"] * 2
        neutral = _LOWEST.get(kind, 0) if use_max else 0
        flags = ", ".join(str(each).lower() for each in (kind == "f32", use_max))
        how = f"collectives.Kind.{step.collective.upper()}, collectives.By.{(step.by or 'all').upper()}"
        return [
            f"  collectives.run({how}, {kind}, {flags}, {neutral:#x},",
            f"                  {function}_group, {function}_root,",
            f"                  {source}, {target}, {function}_count);",
        ]

    def _pointer(self, cutting: Cutting) -> str:
        tensor = cutting.tensor
        if not self._design.tensors[tensor.name].fills:
            return f"tensor_{identifier(tensor.name)}_start"
        site = self._sites.copy_in(tensor.name, "all", None, tensor.span)
        program = self._image.program(site.rect.x, site.rect.y)
        export = next(each for each in (program.exports if program else ()) if each.name == site.export)
        assert export.symbol
        return f"@ptrcast([*]{_type_of(cutting)}, {'' if export.indirect else '&'}{export.symbol.name})"

    def _module(self, path: Path, addition: _Addition) -> list[str]:
        """Declares the params that `_region` gives, and imports the collectives with them."""
        image, sdk = self._image, self._image.exported_sdk
        programs = [each for each in image.programs if Path(each.file).resolve() == path.resolve()]
        inputs, outputs = (_free_queues(programs, image.target, sends) for sends in (False, True))
        if len(inputs) < 2 * len(addition.axes) or len(outputs) < len(addition.axes):
            needs = f"{2 * len(addition.axes)} input and {len(addition.axes)} output queues"
            message = f"collectives need {needs}, and {path.name} leaves {len(inputs)} and {len(outputs)} free"
            raise DiagnosticError(error("no-free-queue", message, self._design.span("regions", addition.regions[0])))
        lines = ["param collective_corner: [2]u16;", "param collective_width: u16;"]
        fields = [".corner = collective_corner, .width = collective_width,"]
        for axis in _LINES:
            is_used = axis in addition.axes
            queues = [inputs.pop(), inputs.pop(), outputs.pop()] if is_used else [0, 0, 0]
            lines += [f"param collective_{axis}_colors: [3]color;", f"param collective_{axis}_role: [3]bool;"]
            fields += [
                f".{axis}_colors = collective_{axis}_colors, .{axis}_role = collective_{axis}_role,",
                f".{axis}_queues = [3]u16{{ {', '.join(map(str, queues))} }}, .uses_{axis}s = {str(is_used).lower()},",
            ]
        named = [sdk == "1.4", sdk == "1.4" or image.target.wafer.arch == "wse2"]
        fields.append(f".names_colors = [2]bool{{ {', '.join(map(str, named)).lower()} }},")
        return [*lines, f'const collectives = @import_module("{MODULES[0]}", .{{', *(f"  {x}" for x in fields), "});"]

    def _region(self, name: str, addition: _Addition) -> Region:
        table, area = self._design.regions[name], self._formulas.region(name)
        params, colors, paint = dict(addition.params.get(name, {})), dict[str, str](), dict[str, Any]()
        if addition.axes:
            params |= {"collective_corner": [area.x, area.y], "collective_width": "region_width"}
        for axis in _LINES if addition.axes else ():
            (letter, length, _, _), routed = _LINES[axis], axis if axis in addition.axes else min(addition.axes)
            routes = _line_routes(routed)
            colors |= dict.fromkeys(routes, "auto")
            paint |= routes
            params[f"collective_{axis}_colors"] = [f"@{color}" for color in routes]
            role = [f"pe_{letter} == 0", f"pe_{letter} == {length} - 1", f"pe_{letter} % 2 == 1"]
            params[f"collective_{axis}_role"] = role if axis in addition.axes else [True, True, False]
        added = Region.model_validate({"kernel": table.kernel, "params": params, "colors": colors, "paint": paint})
        keys = ("params", "colors", "paint")
        return table.model_copy(update={key: {**getattr(table, key), **getattr(added, key)} for key in keys})


def _line_routes(axis: str) -> dict[str, dict[str, str]]:
    _, length, before, after = _LINES[axis]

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


def _rect_of(cutting: Cutting) -> Rect:
    tensor = cutting.tensor
    if not tensor.group or len(tensor.group.blocks) != 1:
        raise ValueError(f"memcpy reaches one rectangle of PEs, and {tensor.name} does not lie on one")
    return tensor.repeated_over or tensor.group.blocks[0]


def _type_of(cutting: Cutting) -> str:
    data_type = cutting.tensor.sharding.layout.data_type
    if (name := type_name(data_type.numpy)) is None:
        raise ValueError(f"a wafer's symbol cannot hold {data_type}")
    return name
