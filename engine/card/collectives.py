"""Collectives, as the sends and receives of each rank."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.card.operations import (
    NOTHING,
    Arithmetic,
    Copy,
    Multicast,
    Operation,
    Part,
    Receive,
    Scratch,
    Send,
    SideBySide,
)
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.groups import partition
from meshwright.engine.tensors.parts import core_ranges, rects_of

RING, TREE, FLAT, MULTICAST = ALGORITHMS = ("ring", "tree", "flat", "multicast")
FUNCTIONS: dict[str, np.ufunc] = {"sum": np.add, "max": np.maximum}
SEGMENT_BYTES = 16 * 1024
"""A broadcast or reduction moves in segments, so that the hops of a chain or tree overlap."""
_RING_BYTES_PER_RANK = 1024
_FEW_RANKS = 4

Operations = Iterator[Operation]


class Signature(NamedTuple):
    """How many times `count` elements a rank gives and gets: 0, 1, or `EVERY` for one count from each rank."""

    gives: int
    gets: int
    root_gives: int
    root_gets: int
    algorithms: tuple[str, ...] = (RING, TREE, FLAT)
    combines: bool = False

    @property
    def is_rooted(self) -> bool:
        return (self.gives, self.gets) != (self.root_gives, self.root_gets)

    def blocks(self, is_root: bool, ranks: int) -> tuple[int, int]:
        gives, gets = (self.root_gives, self.root_gets) if is_root else (self.gives, self.gets)
        return ranks if gives == EVERY else gives, ranks if gets == EVERY else gets


EVERY = -1
SIGNATURES = {
    "copy": Signature(1, 1, 1, 1, ()),
    "combine": Signature(1, 1, 1, 1, (), combines=True),
    "send": Signature(0, 0, 1, 0, ()),
    "bcast": Signature(0, 1, 1, 1, ALGORITHMS),
    "scatter": Signature(0, 1, EVERY, 1),
    "gather": Signature(1, 0, 1, EVERY),
    "reduce": Signature(1, 0, 1, 1, combines=True),
    "allgather": Signature(1, EVERY, 1, EVERY, ALGORITHMS),
    "allreduce": Signature(1, 1, 1, 1, combines=True),
    "reduce_scatter": Signature(EVERY, 1, EVERY, 1, combines=True),
    "alltoall": Signature(EVERY, EVERY, EVERY, EVERY, (FLAT,)),
    "barrier": Signature(0, 0, 0, 0),
}


def automatic_algorithm(operation: str, ranks: int, nbytes: float) -> str:
    """Few ranks talk directly; otherwise a tree saves steps, and a ring saves bandwidth."""
    if operation in ("allgather", "reduce_scatter") or (
        operation == "allreduce" and nbytes >= _RING_BYTES_PER_RANK * ranks
    ):
        return RING
    return TREE if operation in ("bcast", "reduce", "allreduce", "barrier") and ranks > _FEW_RANKS else FLAT


@dataclass(frozen=True)
class Collective:
    """A `Plan`. `source`, `target` and `operand` name buffers; a source may be its own target."""

    operation: str
    count: int
    dtype: np.dtype[Any]
    source: str = ""
    target: str = ""
    root: int = 0
    function: str = "sum"
    algorithm: str | None = None
    operand: str = ""
    """What `combine` combines the source with."""
    peer: int = 0
    """The rank that receives a `send` from the root."""
    wire: np.dtype[Any] | None = None
    """The type that travels, if it is compressed."""
    combine_as: np.dtype[Any] | None = None
    noc: int | None = None
    channel: Hashable = None
    """Keeps its messages apart from those of other collectives that are under way."""
    row_length: int = 0
    """Of the card, which a multicast needs to find rectangles among the cores."""
    packed_bytes: float | None = None
    """Of one element of a block float, which numpy holds as a float32."""
    width: int = 0
    """If not 0, an allgather puts matrices of this width side by side."""

    def __post_init__(self) -> None:
        offered = SIGNATURES[self.operation].algorithms
        if self.algorithm not in (None, *offered):
            choice = f"it offers {', '.join(offered)}" if offered else "it has no algorithms to choose from"
            raise ValueError(f"{self.operation} has no {self.algorithm} algorithm; {choice}")

    @property
    def wire_bytes(self) -> float:
        """Of one element as it travels."""
        return self.packed_bytes or (self.dtype if self.wire is None else self.wire).itemsize

    @property
    def has_algorithms(self) -> bool:
        return bool(SIGNATURES[self.operation].algorithms)

    def algorithm_for(self, ranks: int) -> str:
        return self.algorithm or automatic_algorithm(self.operation, ranks, self.count * self.wire_bytes)

    def __call__(self, rank: int, cores: tuple[int, ...]) -> list[Operation]:
        return list(_RECIPES[self.operation](_Rank(self, rank, cores)))


@dataclass(frozen=True)
class InLines:
    """A `Plan`: each line of the command's cores runs the collective among its own."""

    collective: Collective
    lines: tuple[tuple[int, ...], ...]

    def __call__(self, rank: int, cores: tuple[int, ...]) -> list[Operation]:
        line = next(line for line in self.lines if cores[rank] in line)
        return self.collective(line.index(cores[rank]), line)


def rectangles(cores: Iterable[int], sender: int, row_length: int) -> list[Rect]:
    """One for each multicast that it takes to reach the other cores, and no more than them."""
    points = [Point(core % row_length, core // row_length) for core in sorted(cores)]
    alone = Rect(sender % row_length, sender // row_length, 1, 1)
    return [rect for rect in rects_of(core_ranges(points)) if rect != alone]


class _Family(NamedTuple):
    """A rank's place in a star, a chain or a binomial tree. Places count from the root; a subtree's are consecutive."""

    parent: int | None
    places: range
    children: list[tuple[int, range]]
    """Nearest first: each one's rank, and the places of its subtree."""
    ranks: list[int]
    """By place."""


def _block(whole: Part, index: int, count: int, blocks: int = 1) -> Part:
    return Part(whole.buffer, whole.start + index * count, whole.start + (index + blocks) * count)


class _Rank:
    def __init__(self, plan: Collective, rank: int, cores: tuple[int, ...]) -> None:
        self.plan, self.rank, self.cores, self.size, self.count = plan, rank, cores, len(cores), plan.count
        self.algorithm = plan.algorithm_for(self.size)
        self.root = plan.root if SIGNATURES[plan.operation].is_rooted else 0
        self.source, self.target = Part(plan.source, 0, plan.count), Part(plan.target, 0, plan.count)
        self.arithmetic = Arithmetic(
            FUNCTIONS[plan.function], plan.dtype if plan.combine_as is None else plan.combine_as
        )

    def send(self, peer: int, part: Part) -> Send:
        plan = self.plan
        return Send(self.cores[peer % self.size], plan.channel, part, plan.wire, plan.noc, nbytes=self.packed(part))

    def multicast(self, part: Part) -> Operations:
        plan = self.plan
        for rect in rectangles(self.cores, self.cores[self.rank], plan.row_length):
            yield Multicast(rect, plan.channel, part, plan.wire, plan.noc, self.packed(part))

    def packed(self, part: Part) -> int | None:
        return math.ceil(part.size * self.plan.packed_bytes) if self.plan.packed_bytes else None

    def receive(self, peer: int, part: Part, operand: Part | None = None) -> Receive:
        arithmetic = self.arithmetic if operand else None
        return Receive(self.cores[peer % self.size], self.plan.channel, part, arithmetic, operand or NOTHING)

    def copy(self, source: Part, target: Part) -> Operations:
        if source != target:
            yield Copy(source, target, nbytes=self.packed(source))

    def others(self) -> list[int]:
        """Starting from the next, so that the ranks do not all address the same one at once."""
        return [(self.rank + step) % self.size for step in range(1, self.size)]

    def family(self, inward: bool) -> _Family:
        """A ring always sends to the next rank, so its places count backward when data flows to the root."""
        size, way = self.size, -1 if inward and self.algorithm == RING else 1
        ranks = [(self.root + way * place) % size for place in range(size)]
        place = ranks.index(self.rank)
        if self.algorithm == TREE:
            reach = place & -place or size  # its lowest set bit
            parent, stop = place - reach, min(place + reach, size)
            starts = [place + 2**bit for bit in range(size.bit_length()) if place + 2**bit < stop]
        elif self.algorithm == RING:
            parent, stop, starts = place - 1, size, list(range(place + 1, size)[:1])
        else:
            parent, stop = 0, place + 1 if place else size
            starts = list(range(place + 1, stop))
        children = [(ranks[start], range(start, end)) for start, end in zip(starts, [*starts[1:], stop], strict=False)]
        return _Family(ranks[parent] if place else None, range(place, stop), children, ranks)

    def segments(self, *parts: Part) -> Iterator[list[Part]]:
        step = int(SEGMENT_BYTES // self.plan.wire_bytes)
        for start in range(0, parts[0].size or 1, step):
            stop = min(start + step, parts[0].size)
            yield [Part(part.buffer, part.start + start, part.start + stop) for part in parts]

    def bcast(self, source: Part, target: Part) -> Operations:
        if self.algorithm == MULTICAST:
            if self.rank == self.root:
                yield from (*self.multicast(source), *self.copy(source, target))
            else:
                yield self.receive(self.root, target)
            return
        family = self.family(inward=False)
        children = family.children[:: -1 if self.algorithm == TREE else 1]
        for given, got in self.segments(source, target):
            if family.parent is not None:
                yield self.receive(family.parent, got)
            yield from (self.send(child, given if family.parent is None else got) for child, _ in children)
        if family.parent is None:
            yield from self.copy(source, target)

    def reduce(self, source: Part, target: Part) -> Operations:
        family = self.family(inward=True)
        if family.children and family.parent is not None and source.size:
            yield Scratch("partial result", next(self.segments(source))[0].size, self.plan.dtype)
        for so_far, got in self.segments(source, target):
            total = got if family.parent is None else Part("partial result", 0, got.size)
            for child, _ in family.children:
                yield self.receive(child, total, so_far)
                so_far = total
            if family.parent is None:
                yield from self.copy(so_far, got)
            else:
                yield self.send(family.parent, so_far)

    def scatter(self, source: Part, target: Part) -> Operations:
        """Blocks travel one at a time, the farthest first, and each rank passes on those that are not its own."""
        family, passing = self.family(inward=False), Part("passing block", 0, self.count)
        if family.children and family.parent is not None:
            yield Scratch(passing.buffer, self.count, self.plan.dtype, self.packed(passing))
        for child, places in reversed(family.children):
            for place in reversed(places):
                if family.parent is None:
                    yield self.send(child, _block(source, family.ranks[place], self.count))
                else:
                    yield from (self.receive(family.parent, passing), self.send(child, passing))
        if family.parent is None:
            yield from self.copy(_block(source, self.rank, self.count), target)
        else:
            yield self.receive(family.parent, target)

    def gather(self, source: Part, target: Part) -> Operations:
        """Each rank sends its own block, and then passes on those from behind it."""
        family, passing = self.family(inward=True), Part("passing block", 0, self.count)
        if family.parent is None:
            yield from self.copy(source, _block(target, self.rank, self.count))
        else:
            if family.children:
                yield Scratch(passing.buffer, self.count, self.plan.dtype, self.packed(passing))
            yield self.send(family.parent, source)
        for child, places in family.children:
            for place in places:
                if family.parent is None:
                    yield self.receive(child, _block(target, family.ranks[place], self.count))
                else:
                    yield from (self.receive(child, passing), self.send(family.parent, passing))

    def ring_reduce_scatter(self, own: list[Part], partial: list[Part]) -> Operations:
        """Block r starts at rank r + 1, takes in each rank's own as it goes round, and ends whole at rank r."""
        for step in range(1, self.size):
            leaving, coming = (self.rank - step) % self.size, (self.rank - step - 1) % self.size
            if own[leaving].size:
                yield self.send(self.rank + 1, (own if step == 1 else partial)[leaving])
            if own[coming].size:
                yield self.receive(self.rank - 1, partial[coming], own[coming])
        if self.size == 1:
            yield from self.copy(own[0], partial[0])

    def ring_allgather(self, blocks: list[Part]) -> Operations:
        for step in range(self.size - 1):
            leaving, coming = blocks[self.rank - step], blocks[self.rank - step - 1]
            if leaving.size:
                yield self.send(self.rank + 1, leaving)
            if coming.size:
                yield self.receive(self.rank - 1, coming)

    def blocks(self, whole: Part) -> list[Part]:
        return [_block(whole, index, self.count) for index in range(self.size)]

    def allgather(self) -> Operations:
        blocks, whole = self.blocks(self.target), _block(self.target, 0, self.count, self.size)
        if self.algorithm == TREE:
            yield from self.gather(self.source, self.target)
            yield from self.bcast(whole, whole)
        elif self.algorithm == RING:
            yield from self.copy(self.source, blocks[self.rank])
            yield from self.ring_allgather(blocks)
        else:
            own = blocks[self.rank]
            yield from self.copy(self.source, own)
            sends = (self.send(peer, own) for peer in self.others())
            yield from self.multicast(own) if self.algorithm == MULTICAST else sends
            yield from (self.receive(peer, blocks[peer]) for peer in reversed(self.others()))
        if self.plan.width:
            yield SideBySide(whole, self.size, self.plan.width)

    def allreduce(self) -> Operations:
        if self.algorithm == RING:
            shares = [partition(self.count, rank, self.size) for rank in range(self.size)]
            own = [Part(self.plan.source, share.start, share.stop) for share in shares]
            totals = [Part(self.plan.target, share.start, share.stop) for share in shares]
            yield from self.ring_reduce_scatter(own, totals)
            yield from self.ring_allgather(totals)
        else:
            yield from self.reduce(self.source, self.target)
            yield from self.bcast(self.target, self.target)

    def reduce_scatter(self) -> Operations:
        own = self.blocks(self.source)
        if self.algorithm == RING:
            yield Scratch("partial result", self.count, self.plan.dtype)
            partial = [
                self.target if rank == self.rank else Part("partial result", 0, self.count) for rank in range(self.size)
            ]
            yield from self.ring_reduce_scatter(own, partial)
        elif self.algorithm == TREE:
            totals = Part("all totals", 0, self.count * self.size)
            if self.rank == self.root:
                yield Scratch(totals.buffer, totals.size, self.plan.dtype)
            yield from self.reduce(_block(self.source, 0, self.count, self.size), totals)
            yield from self.scatter(totals, self.target)
        else:
            yield from (self.send(peer, own[peer]) for peer in self.others())
            yield from self.copy(own[self.rank], self.target)
            yield from (self.receive(peer, self.target, self.target) for peer in sorted(self.others()))

    def alltoall(self) -> Operations:
        given, got = self.blocks(self.source), self.blocks(self.target)
        yield from (self.send(peer, given[peer]) for peer in self.others())
        yield from self.copy(given[self.rank], got[self.rank])
        yield from (self.receive(peer, got[peer]) for peer in reversed(self.others()))

    def barrier(self) -> Operations:
        yield from self.reduce(NOTHING, NOTHING)
        yield from self.bcast(NOTHING, NOTHING)

    def combine(self) -> Operations:
        yield Copy(self.source, self.target, self.arithmetic, Part(self.plan.operand, 0, self.count))

    def send_to_peer(self) -> Operations:
        if self.rank == self.root:
            yield self.send(self.plan.peer, self.source)
        if self.rank == self.plan.peer:
            yield self.receive(self.root, self.target)


_RECIPES: dict[str, Callable[[_Rank], Operations]] = {
    "copy": lambda rank: rank.copy(rank.source, rank.target),
    "combine": _Rank.combine,
    "send": _Rank.send_to_peer,
    "bcast": lambda rank: rank.bcast(rank.source, rank.target),
    "scatter": lambda rank: rank.scatter(rank.source, rank.target),
    "gather": lambda rank: rank.gather(rank.source, rank.target),
    "reduce": lambda rank: rank.reduce(rank.source, rank.target),
    "allgather": _Rank.allgather,
    "allreduce": _Rank.allreduce,
    "reduce_scatter": _Rank.reduce_scatter,
    "alltoall": _Rank.alltoall,
    "barrier": _Rank.barrier,
}
