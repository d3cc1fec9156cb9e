"""Groups and tensors on a wafer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from meshwright.engine.card.fit import check_fit
from meshwright.engine.compile.card.places import Places, find_placed
from meshwright.engine.design.card import CommandStep, LoadStep, ReshardStep, StreamStep, Tensor
from meshwright.engine.design.fields import Expression, Step
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error
from meshwright.engine.geometry import Rect
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets import Target
from meshwright.engine.tensors import BufferType, Sharding, TensorLayout


class WaferPlaces(Places):
    default_buffer, on_runs = BufferType.L1, ()

    def __init__(self, scope: Scope, target: Target, regions: Mapping[str, Rect]) -> None:
        self._regions = regions
        super().__init__(scope, target)
        if self.tensors:
            self.diagnostics += check_fit(target, [Phase((), tuple(self.tensors.values()))])

    def _named_place(self, table: Tensor) -> Group | None:
        if for_cards := table.given("shard_shape", "orientation"):
            raise ValueError(f"{for_cards[0]} is for a card, and {self.target.name} is a wafer")
        if table.fills is None:
            return super()._named_place(table)
        region = (self.design.find_symbol(table.fills) or table.fills.rpartition("."))[0]
        rect = find_placed("region", region, self._regions, self.design.regions)
        xs, ys = self.scope.pes(table.pes or "all", rect.width, rect.height)
        if not xs or not ys or any(len(each) > 1 and each.step > 1 for each in (xs, ys)):
            raise ValueError(f"a tensor fills one rectangle of PEs, and {table.pes!r} is not one")
        return Group((Rect(rect.x + xs[0], rect.y + ys[0], len(xs), len(ys)),), self.target.width)

    def _tensor(self, name: str, table: Tensor, span: Span | None, group: Group | None) -> PlacedTensor:
        """A grid of one row is repeated down the rows of a region, and one of one column along its columns."""
        if not (self.design.memcpy and group and len(group.blocks) == 1 and table.grid):
            return super()._tensor(name, table, span, group)
        (down, across), rect = self.integers(table.grid, span), group.blocks[0]
        if down * across == rect.area or down not in (1, rect.height) or across not in (1, rect.width):
            return super()._tensor(name, table, span, group)
        first = Group((rect._replace(width=across, height=down),), self.target.width)
        return super()._tensor(name, table, span, first)._replace(repeated_over=rect)

    def _check_buffer(self, layout: TensorLayout, table: Tensor) -> None:
        if layout.is_tiled or not layout.has_sharded_l1_tensor_memory_layout:
            raise ValueError("on a wafer a tensor is row-major and sharded, in l1")

    def _shard(self, layout: TensorLayout, shape: tuple[int, ...], group: Group | None) -> Sharding:
        return Sharding(layout, shape, 1)


def with_places(design: Design, image: WaferImage) -> WaferImage:
    """Adds the groups and tensors to a wafer's image."""
    found = list(_card_only(design, image))
    if design.groups or design.tensors:
        places = WaferPlaces(Scope(design), image.target, {region.name: region.rect for region in image.regions})
        found += [*places.diagnostics, *_bad_fills(design, places)]
        image = replace(image, groups=tuple(places.groups.values()), tensors=tuple(places.tensors.values()))
    return replace(image, diagnostics=(*image.diagnostics, *found)) if found else image


def with_filled_symbols(design: Design) -> Design:
    """The design with each tensor that fills a symbol written as that symbol's data, for the run and the export."""
    if not any(table.fills for table in design.tensors.values()):
        return design
    scope, sizes = Scope(design), {}
    for name, region in design.regions.items():
        with suppress(DiagnosticError):  # the layout compiler reports it
            sizes[name] = Rect(0, 0, *(scope.integer(side, least=1) for side in region.size))
    regions, spans = dict(design.regions), dict(design.origin.spans)
    for name, tensor in WaferPlaces(scope, design.find_target(), sizes).tensors.items():
        table = design.tensors[name]
        if table.fills and table.data is not None and (found := design.find_symbol(table.fills)) and _type_of(tensor):
            owner, symbol = found
            symbols = {symbol: Expression(_shards(scope, table, tensor, sizes[owner])), **regions[owner].symbols}
            regions[owner] = regions[owner].model_copy(update={"symbols": symbols})
            if tensor.span:
                spans["regions", owner, "symbols", symbol] = tensor.span
    return design.model_copy(update={"regions": regions}).with_origin(replace(design.origin, spans=spans))


def _type_of(tensor: PlacedTensor) -> str | None:
    return type_name(tensor.sharding.layout.data_type.numpy)


def _shards(scope: Scope, table: Tensor, tensor: PlacedTensor, region: Rect) -> str:
    """A matrix that the region cuts into blocks by itself, or else the padded shards one after another."""
    sharding, data = tensor.sharding, f"{_type_of(tensor)}({table.data})"
    with suppress(DiagnosticError):
        scope.number(table.data or "")  # one number stands for every element
        data = f"repeat({data}, {' * '.join(f'({size})' for size in table.shape)})"
    (down, across), (height, width) = sharding.layout.grid.shape, sharding.shard_shape
    rows, columns = sharding.layout.linear.extent(sharding.shape)
    padding = [[0, down * height - rows], [0, across * width - columns]]
    is_plain = padding == [[0, 0], [0, 0]] and (rows, columns) == sharding.shape
    if is_plain and (down, across) == (region.height, region.width):
        return f"reshape({data}, {table.shape[0]}, {table.shape[1]})"
    padded = f"pad(reshape({data}, {rows}, {columns}), {padding})"
    return f"ravel(transpose(reshape({padded}, {down}, {height}, {across}, {width}), [0, 2, 1, 3]))"


def _bad_fills(design: Design, places: Places) -> Iterator[Diagnostic]:
    filled = {f"{name}.{symbol}" for name, region in design.regions.items() for symbol in region.symbols}
    for name, tensor in places.tensors.items():
        table, layout = design.tensors[name], tensor.sharding.layout
        if not design.memcpy and (copied := table.given("pes", "halo", "column_major")):
            yield error("bad-tensor", f"{name}: {copied[0]} needs a design that copies with memcpy", tensor.span)
        elif not design.memcpy and table.fills and table.data is None:
            yield error("bad-tensor", f"{name}: a tensor that fills a symbol needs data", tensor.span)
        elif not design.memcpy and table.fills is None and table.data is not None:
            yield error("bad-tensor", f"{name}: on a wafer, data goes to a symbol; name one with fills", tensor.span)
        elif table.fills in filled and not design.memcpy:
            yield error("bad-tensor", f"{name}: {table.fills} has other data already", tensor.span)
        elif table.fills and not _type_of(tensor):
            yield error("bad-tensor", f"{name}: a symbol cannot be filled with {layout.data_type}", tensor.span)
        if table.fills:
            filled.add(table.fills)


def _is_for_cards(step: Step) -> bool:
    is_rich_load = isinstance(step, LoadStep) and bool(step.given("expect", "noc"))
    return isinstance(step, CommandStep | ReshardStep | StreamStep) or is_rich_load


def _card_only(design: Design, image: WaferImage) -> Iterator[Diagnostic]:
    entries = [("steps", name) for name, step in design.steps.items() if _is_for_cards(step)]
    for keys in [*entries, *((key,) for key in design.given("dispatch_depth", "runtime"))]:
        message = f"{keys[-1]} needs a card, and {image.target.name} is a wafer"
        yield error("wrong-target", message, design.span(*keys))
