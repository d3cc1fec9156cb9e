"""Checks a card design's steps, and works out the cores and tensors of each."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meshwright.engine.card.collectives import SIGNATURES, Collective, InLines
from meshwright.engine.card.commands import DEFAULT_DEPTH, MAX_DEPTH
from meshwright.engine.card.handlers import BUILT_INS, WORD
from meshwright.engine.card.hangs import listed
from meshwright.engine.card.streaming import BUFFERED_BLOCKS, Stream
from meshwright.engine.card.transfers import Resident, pages_in_a_packet
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.compile.card.races import races
from meshwright.engine.design.card import CollectiveStep, CommandStep, FetchStep, LoadStep, ReshardStep, StreamStep
from meshwright.engine.design.fields import Step
from meshwright.engine.design.functions import check_size
from meshwright.engine.design.model import CheckStep
from meshwright.engine.diagnostics import Span, plural
from meshwright.engine.image.groups import Group, check_run
from meshwright.engine.image.placed import CIRCULAR_BUFFERS
from meshwright.engine.tensors import DataType
from meshwright.engine.tensors.parts import shape_text
from meshwright.engine.tensors.ttnn import folds_as_ttnn

MAX_PAGES = 2**16
MAX_STREAMED_TILES = 2**20
_F16 = np.dtype(np.float16)


class Planner:
    """Problems are added to the diagnostics of `places`."""

    def __init__(self, places: Places) -> None:
        self._places, self._scope, self._target = places, places.scope, places.target
        self.depth = DEFAULT_DEPTH
        self.steps: list[PlannedStep] = []
        with places.reporting("bad-value", "dispatch_depth") as span:
            self.depth = self._within("it", places.design.dispatch_depth, span, 1, MAX_DEPTH, DEFAULT_DEPTH)
        for name, table in places.design.steps.items():
            with places.reporting("bad-step", "steps", name) as span:
                self.steps.append(self._plan(name, table, span))
        places.diagnostics += races(self._target, self.steps)

    def _plan(self, name: str, table: Step, span: Span | None) -> PlannedStep:
        match table:
            case CommandStep():
                return self._command(name, table, span)
            case LoadStep():
                result = self._resident(table.load)
                source = result.staged(self._target, name) if result.in_l1 else None
                groups, noc = (result.holders,) if source else (), self._noc(table.noc, span)
                return PlannedStep(name, table, span, groups, source, result, noc=noc, writes=_names(result))
            case ReshardStep():
                return self._reshard(name, table, span)
            case CollectiveStep():
                return self._collective(name, table, span)
            case StreamStep():
                return self._stream(name, table, span)
            case FetchStep():
                result = self._resident(table.fetch)
                return PlannedStep(name, table, span, result=result, reads=_names(result))
            case CheckStep():
                return PlannedStep(name, table, span)
        raise ValueError(f"this step needs a wafer, and {self._target.name} is a card")

    def _resident(self, name: str) -> Resident:
        resident = Resident.of(self._target, self._places.tensor_named(name))
        check_size(resident.sharding.padded_size)
        return resident

    def _within(
        self, what: str, value: int | str | None, span: Span | None, least: int, most: int, default: int = 0
    ) -> int:
        number = default if value is None else self._scope.number(value, span)
        if not least <= number <= most or number != int(number):
            raise ValueError(f"{what} is a whole number from {least} to {most:,}, not {number:,}")
        return int(number)

    def _noc(self, value: int | str | None, span: Span | None) -> int | None:
        return None if value is None else self._within("noc", value, span, 0, 1)

    def _command(self, name: str, table: CommandStep, span: Span | None) -> PlannedStep:
        everything = self._target.num_cores
        if table.queued_cores is not None:
            check_run(0, count := self._scope.integer(table.queued_cores, span), everything)
            groups: list[Sequence[int]] = [range(count)]
        else:
            whole = Group.rectangle(self._target, self._places.usable)
            group = whole if table.group is None else self._places.group_named(table.group)
            # komorebi addresses one run at a time, and ttnn any cores at once.
            groups = [group.cores] if self._places.is_for_ttnn else [run.cores for run in group.runs]
        args = tuple(self._within("an argument", each, span, 0, WORD - 1) for each in table.args)
        reads, writes = self._named(table.reads), self._named(table.writes)
        if table.command in BUILT_INS:
            self._check_arguments(table.command, args)
        elif not os.path.isfile(self._places.design.folder / table.command.file):  # noqa: PTH113 (never raises)
            raise ValueError(f"there is no file {table.command.file!r} beside the design")
        elif not table.given("reads", "writes"):
            cores = range(everything) if table.queued_cores else (core for group in groups for core in group)
            reads = writes = self._tensors_on(set(cores))
        circular = self._within("circular_buffers", table.circular_buffers, span, 0, WORD - 1)
        if circular and CIRCULAR_BUFFERS in self._places.tensors:
            raise ValueError(f"its buffers are named {CIRCULAR_BUFFERS!r} in L1, and so is a tensor; rename the tensor")
        commands = tuple(map(tuple, groups))
        return PlannedStep(name, table, span, commands, args=args, circular_bytes=circular, reads=reads, writes=writes)

    def _tensors_on(self, cores: set[int]) -> frozenset[str]:
        placed = self._places.tensors.values()
        return frozenset(each.name for each in placed if each.group and not cores.isdisjoint(each.group.cores))

    def _named(self, names: Sequence[str] | None) -> frozenset[str]:
        return frozenset(self._places.tensor_named(each).name for each in names or ())

    def _check_arguments(self, handler: str, args: tuple[int, ...]) -> None:
        names = BUILT_INS[handler].arguments
        if len(args) != len(names):
            raise ValueError(f"{handler} takes args = [{', '.join(names)}]" if names else f"{handler} takes no args")
        if handler == "read":
            pages, page_bytes, noc = args
            self._within("pages", pages, None, 1, MAX_PAGES)
            self._within("page_bytes", page_bytes, None, 1, self._target.data_bytes)
            self._noc(noc, None)

    def _reshard(self, name: str, table: ReshardStep, span: Span | None) -> PlannedStep:
        source, result = self._resident(table.reshard), self._resident(table.to)
        if source.name == result.name:
            raise ValueError(f"it copies {source.name} to itself")
        if _kind(source) != _kind(result):
            raise ValueError(
                f"shape and type must stay, but {source.name} is {_kind(source)} and {result.name} {_kind(result)}"
            )
        if source.in_l1 or result.in_l1:
            cores, circular = (result if result.in_l1 else source).holders, 0
        else:
            cores = Group.rectangle(self._target, self._target.card.compute_grid).cores
            pages = BUFFERED_BLOCKS * pages_in_a_packet(self._target.card, result.sharding)
            circular = pages * result.sharding.page_bytes
        step = PlannedStep(name, table, span, (cores,), source, result, reads=_names(source), writes=_names(result))
        return replace(step, noc=self._noc(table.noc, span), circular_bytes=circular)

    def _stream(self, name: str, table: StreamStep, span: Span | None) -> PlannedStep:
        source = Resident.of(self._target, self._places.tensor_named(table.stream))
        sharding, group = source.sharding, self._places.group_named(table.group)
        if not (sharding.layout.is_tiled and len(sharding.shape) > 1 and folds_as_ttnn(sharding)):
            raise ValueError(f"a stream takes a tiled matrix with the usual collapse, and {source.name} is not one")
        if (tiles := math.prod(sharding.layout.tiled_shape(sharding.shape))) > MAX_STREAMED_TILES:
            raise ValueError(f"a stream has at most {MAX_STREAMED_TILES:,} tiles, and {source.name} has {tiles:,}")
        lines = group.lines(table.by) if table.by else [(core,) for core in group.cores]
        blocks = self._within("blocks", table.blocks, span, 1, MAX_PAGES)
        plan = Stream(self._target, source, lines, blocks, table.by == "row", self._noc(table.noc, span))
        circular = min(BUFFERED_BLOCKS, blocks) * plan.block_bytes
        step = PlannedStep(name, table, span, (group.cores,), source, reads=_names(source))
        return replace(step, plan=plan, circular_bytes=circular)

    def _collective(self, name: str, table: CollectiveStep, span: Span | None) -> PlannedStep:
        names = table.tensor, table.operand, table.to or table.tensor
        source, operand, result = (self._in_l1(table, each) for each in names)
        spread = result if table.collective in ("bcast", "scatter") else source
        if spread and not table.group:
            group = Group.selection(self._target, spread.holders)
        else:
            group = self._places.group_named(table.group or "")
        lines = group.lines(table.by) if table.by else (group.cores,)
        if len(set(map(len, lines))) > 1:
            raise ValueError(f"each {table.by} of the group must have as many cores, for a collective by {table.by}")
        root = self._within("root", table.root, span, 0, len(lines[0]) - 1)
        peer = self._within("peer", table.peer, span, 0, len(lines[0]) - 1)
        wire, noc = _F16 if table.compress else None, self._noc(table.noc, span)
        plan = Collective(
            table.collective,
            0,
            np.dtype(np.float32),
            operand=operand.name if operand else "",
            root=root,
            peer=peer,
            function=table.function or "sum",
            algorithm=table.algorithm,
            wire=wire,
            combine_as=wire,
            noc=noc,
            channel=name,
            row_length=self._target.width,
        )
        if table.compress and not (source and source.sharding.layout.data_type is DataType.F32):
            raise ValueError("only a tensor of f32 can be compressed")
        if source and result:
            for line in lines:  # each is checked, and all give the same
                count = _count(table, line, root, peer, source, operand or source, result)
            plan = replace(plan, source=source.name, target=result.name, count=count)
            plan = replace(plan, dtype=source.sharding.layout.data_type.numpy, packed_bytes=_packed_bytes(source))
            if table.dim is not None:
                plan = replace(plan, width=_width(self._scope.integer(table.dim, span), source, result, len(lines[0])))
        step = PlannedStep(name, table, span, (group.cores,), source, result, plan=InLines(plan, lines))
        return replace(step, reads=_names(source, operand), writes=_names(result))

    def _in_l1(self, table: CollectiveStep, name: str | None) -> Resident | None:
        resident = self._resident(name) if name else None
        if resident and not resident.in_l1:
            raise ValueError(f"{name} is in dram, and a collective works on shards in l1; reshard it first")
        if resident and resident.sharding.layout.data_type.is_block_float and SIGNATURES[table.collective].combines:
            raise ValueError(f"{table.collective} of block floats, such as {name}, is not supported")
        return resident


def _width(dim: int, source: Resident, result: Resident, ranks: int) -> int:
    """Of the shards that an allgather along a dimension puts side by side; 0 if it puts them one below another."""
    shape, (height, width) = source.sharding.shape, source.sharding.shard_shape
    if not -len(shape) <= dim < len(shape):
        raise ValueError(f"{source.name} has {plural(len(shape), 'dimension')}, and no dim {dim}")
    if source.sharding.is_interleaved or result.sharding.is_interleaved or not folds_as_ttnn(source.sharding):
        raise ValueError("an allgather along a dim needs sharded tensors with the usual collapse")
    is_last = dim % len(shape) == len(shape) - 1
    if not is_last and math.prod(shape[:dim]) > 1:
        raise ValueError(f"dim {dim} is folded into those before it; gather along the first, or the last")
    wanted = (height, ranks * width) if is_last else (ranks * height, width)
    if result.sharding.shard_shape != wanted:
        found = shape_text(result.sharding.shard_shape)
        raise ValueError(f"along dim {dim} a rank gets {shape_text(wanted)}, and a shard of {result.name} is {found}")
    return width if is_last else 0


def _packed_bytes(tensor: Resident) -> float | None:
    """Of one element, if it is a block float."""
    sharding = tensor.sharding
    return sharding.page_bytes / math.prod(sharding.page_shape) if sharding.layout.data_type.is_block_float else None


def _names(*tensors: Resident | None) -> frozenset[str]:
    return frozenset(each.name for each in tensors if each)


def _kind(tensor: Resident) -> str:
    return f"{shape_text(tensor.sharding.shape)} {tensor.sharding.layout.data_type}"


def _count(
    table: CollectiveStep,
    cores: Sequence[int],
    root: int,
    peer: int,
    source: Resident,
    operand: Resident,
    result: Resident,
) -> int:
    """The elements in one block, once it is sure that every rank holds shards of the right sizes."""
    signature, name = SIGNATURES[table.collective], table.collective
    blocks = [signature.blocks(rank == root, len(cores)) for rank in range(len(cores))]
    if name == "send":
        blocks = [(int(rank == root), int(rank == peer)) for rank in range(len(cores))]
    sizes = {each.name: math.prod(each.sharding.shard_shape) for each in (source, operand, result)}
    given, got = (max(each) for each in zip(*blocks, strict=True))
    count, rest = divmod(sizes[source.name], int(given))
    if rest:
        raise ValueError(
            f"{name} cuts a shard into {given} blocks, and one of {source.name} has {sizes[source.name]:,} elements"
        )
    for tensor, side, wanted in ((source, 0, given * count), (operand, 0, given * count), (result, 1, got * count)):
        if lacking := [rank for rank, core in enumerate(cores) if blocks[rank][side] and core not in tensor.holders]:
            raise ValueError(f"{name} needs a shard of {tensor.name} on {listed('rank', lacking)} of its group")
        if sizes[tensor.name] != wanted:
            hint = "" if table.to else "; name a tensor for the result with to"
            raise ValueError(
                f"{name} needs shards of {wanted:,} elements; those of {tensor.name} have {sizes[tensor.name]:,}{hint}"
            )
        if (kind := tensor.sharding.layout.data_type) is not source.sharding.layout.data_type:
            raise ValueError(f"{source.name} is {source.sharding.layout.data_type}, and {tensor.name} is {kind}")
    return count
