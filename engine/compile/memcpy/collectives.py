"""Collective steps on a wafer. Each becomes a function, added to the kernels, that the host launches."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from meshwright.engine.card.collectives import SIGNATURES
from meshwright.engine.compile.card.on_wafer import WaferPlaces
from meshwright.engine.compile.card.places import find_placed
from meshwright.engine.compile.memcpy import collective_lines
from meshwright.engine.compile.memcpy.formulas import Area, Formulas, product
from meshwright.engine.compile.memcpy.libraries import imports_of
from meshwright.engine.compile.memcpy.program import idle_kernel
from meshwright.engine.compile.memcpy.schedule import collective_functions, csl_names, with_plain_steps
from meshwright.engine.compile.memcpy.sites import Cutting, Sites
from meshwright.engine.compile.rects import union
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.card import CollectiveStep
from meshwright.engine.design.fields import FileName
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.model import Design, Region
from meshwright.engine.design.scope import Scope, blame
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Rect
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target

_OWN_KERNEL = "tensors.generated.csl"
_SUPPORTED = ("bcast", "scatter", "gather", "allgather", "reduce", "allreduce", "reduce_scatter", "barrier")
_LOWEST = {"f32": 0xFF80_0000, "f16": 0xFC00, "bf16": 0xFF80, "i32": 0x8000_0000, "i16": 0x8000}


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
    # A size that is written as an expression keeps the export resizable.
    written = (each.size for name, each in design.groups.items() if each.size and name in places.groups)
    size = next((each for each in written if tuple(map(places.scope.integer, each)) == rect.size), rect.size)
    region = Region(kernel=FileName(_OWN_KERNEL), at=rect[:2], size=size)
    generated = {str((design.folder / _OWN_KERNEL).absolute()): idle_kernel([])}
    origin = replace(design.origin, generated=generated)
    return design.model_copy(update={"regions": {"tensors": region}}).with_origin(origin)


@dataclass
class _Addition:
    """To one kernel's file, which several regions may run."""

    regions: list[str]
    lines: list[str] = field(default_factory=list)
    axes: set[str] = field(default_factory=set)
    """Along which its collectives pass."""
    params: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By region."""

    def param(self, name: str, kind: str, owner: str, value: Any, elsewhere: Any) -> None:
        self.lines.append(f"param {name}: {kind};")
        for region in self.regions:
            self.params.setdefault(region, {})[name] = value if region == owner else elsewhere


def with_additions(design: Design, image: WaferImage, files: Files) -> Design:
    """With buffers for its tensors, and functions for its collectives. `image` has none. Raises DiagnosticError."""
    return _Adder(design, image, files).design()


class _Adder:
    def __init__(self, design: Design, image: WaferImage, files: Files) -> None:
        self._design, self._image, self._files = design, image, files
        self._scope, self._formulas = Scope(design), Formulas(design, image)
        self._sites = Sites(self._scope, image)
        self._functions = collective_functions(design)
        self._buffers = csl_names("tensor", _unfilled(design))
        self._additions: dict[Path, _Addition] = {}
        for name in design.regions:
            self._additions.setdefault(self._path(name), _Addition([])).regions.append(name)

    def design(self) -> Design:
        design = self._design
        for name in self._buffers:
            with blame(design.span("tensors", name), "bad-tensor"):
                self._add_buffer(self._sites.tensor(name))
        for name, step in design.steps.items():
            if isinstance(step, CollectiveStep):
                span = design.span("steps", name)
                with blame(span, "bad-step"):
                    self._add_step(name, step, span)
        regions, generated = dict(design.regions), dict(design.origin.generated)
        for path, addition in self._additions.items():
            heading = []
            if addition.axes:
                span = design.span("regions", addition.regions[0])
                heading = collective_lines.kernel_heading(path, addition.axes, self._image, span)
                generated |= collective_lines.modules_beside(path)
            rows = ["", "// What follows is for the design's tensors and collective steps.", *heading, *addition.lines]
            generated[str(path)] = "\n".join([self._files.read(str(path)).rstrip("\n"), *rows, ""])
            regions |= {name: self._region(name, addition) for name in addition.regions}
        return design.model_copy(update={"regions": regions}).with_origin(replace(design.origin, generated=generated))

    def _path(self, region: str) -> Path:
        path = self._design.kernel_path(region).absolute()
        return Path(self._files.find(path) or path)

    def _holder(self, rect: Rect, what: str) -> str:
        holders = (each.name for each in self._image.regions if each.rect.covers(rect))
        if (name := next(holders, None)) is None:
            raise ValueError(f"on a wafer, {what} must lie within one region")
        return name

    def _add_buffer(self, cutting: Cutting) -> None:
        name, kind = cutting.tensor.name, _type_of(cutting)
        owner = self._holder(_rect_of(cutting), f"the tensor {name}")
        addition, buffer = self._additions[self._path(owner)], self._buffers[name]
        addition.lines.append("")
        addition.param(f"length_of_{buffer}", "u16", owner, self._formulas.length(cutting), 1)
        addition.lines += [
            f"var {buffer} = @zeros([length_of_{buffer}]{kind});",
            f"var start_of_{buffer}: [*]{kind} = &{buffer};",
            f'comptime {{ @export_symbol(start_of_{buffer}, "{name}"); }}',
        ]

    def _add_step(self, name: str, step: CollectiveStep, span: Span | None) -> None:
        if step.collective not in _SUPPORTED:
            raise ValueError(f"{step.collective} is not supported on a wafer; there are {', '.join(_SUPPORTED)}")
        if extra := step.given("algorithm", "noc", "dim") + (["compress"] if step.compress else []):
            raise ValueError(f"{extra[0]} is for a card; a wafer's collectives pass along rows and columns")
        tensors = [self._sites.tensor(each, span) for each in (step.tensor, step.to or step.tensor) if each is not None]
        rect, area = self._ranks(step, tensors, span)
        owner, function = self._holder(rect, "a collective's group"), self._functions[name]
        count = self._count(step, rect, area, tensors[0], tensors[1], span) if tensors else "1"
        for path, addition in self._additions.items():
            addition.lines.append("")
            call = self._call(function, step, owner, area, count, tensors) if owner in addition.regions else []
            if not (system := imports_of(path, self._files).memcpy_module):
                raise ValueError(f"a collective ends by way of <memcpy/memcpy>, which {path.name} must import itself")
            addition.lines += [f"fn {function}() void {{", *call, f"  {system}.unblock_cmd_stream();", "}"]
            addition.lines.append(f"comptime {{ @export_symbol({function}); }}")

    def _ranks(self, step: CollectiveStep, tensors: list[Cutting], span: Span | None) -> tuple[Rect, Area]:
        """Where they lie, in numbers and in formulas: on the step's group, or else under the tensor that all have."""
        if not step.group:
            source, result = tensors
            spread = result if step.collective in ("bcast", "scatter") else source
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
        roots = _roots(rect, step.by, root)
        signature = SIGNATURES[step.collective]
        at_root, elsewhere = signature.blocks(True, ranks), signature.blocks(False, ranks)
        count, rest = divmod(source.length, at_root[0])
        if rest:
            raise ValueError(f"{step.collective} cuts a shard into {ranks} blocks, and it has {source.length:,} values")
        for side, tensor in enumerate((source, result)):
            name, needed = tensor.tensor.name, rect if elsewhere[side] else roots
            if not _rect_of(tensor).covers(needed):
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
        addition.axes |= {step.by} if step.by else set(collective_lines.AXES)
        addition.param(f"group_of_{function}", "[4]u16", owner, group, [0, 0, 0, 0])
        addition.param(f"root_of_{function}", "u16", owner, step.root or 0, 0)
        addition.param(f"count_of_{function}", "u16", owner, product(count), 0)
        kind, use_max = _type_of(tensors[0]) if tensors else "u32", step.function == "max"
        source, target = [self._pointer(each) for each in tensors] or ["&collectives.spare"] * 2
        neutral = _LOWEST.get(kind, 0) if use_max else 0
        flags = ", ".join(str(each).lower() for each in (kind == "f32", use_max))
        how = f"collectives.Kind.{step.collective.upper()}, collectives.By.{(step.by or 'all').upper()}"
        return [
            f"  collectives.run({how}, {kind}, {flags}, {neutral:#x},",
            f"                  group_of_{function}, root_of_{function},",
            f"                  {source}, {target}, count_of_{function});",
        ]

    def _pointer(self, cutting: Cutting) -> str:
        tensor = cutting.tensor
        if not self._design.tensors[tensor.name].fills:
            return f"start_of_{self._buffers[tensor.name]}"
        site = self._sites.copy_in(tensor.name, "all", None, tensor.span)
        program = self._image.program(site.rect.x, site.rect.y)
        export = next(each for each in (program.exports if program else ()) if each.name == site.export)
        assert export.symbol
        return f"@ptrcast([*]{_type_of(cutting)}, {'' if export.indirect else '&'}{export.symbol.name})"

    def _region(self, name: str, addition: _Addition) -> Region:
        table = self._design.regions[name]
        added = {"params": addition.params.get(name, {})}
        if addition.axes:
            taken = {*self._design.colors, *table.colors}
            lines = collective_lines.region_tables(addition.axes, self._formulas.region(name), taken)
            added = {**lines, "params": added["params"] | lines["params"]}
        checked = Region.model_validate({"kernel": table.kernel, **added})
        return table.model_copy(update={key: {**getattr(table, key), **getattr(checked, key)} for key in added})


def _roots(group: Rect, by: str | None, root: int) -> Rect:
    """The PEs that have this rank: one, or one in each row or column."""
    if by == "row":
        return group._replace(x=group.x + root, width=1)
    if by == "column":
        return group._replace(y=group.y + root, height=1)
    return Rect(group.x + root % group.width, group.y + root // group.width, 1, 1)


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
