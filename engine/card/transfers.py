"""Moving a tensor from one layout to another, with the reads and writes that ttnn's kernels make."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.card.commands import Fetch, Store
from meshwright.engine.card.handlers import in_batches
from meshwright.engine.card.memory import bank_holder
from meshwright.engine.card.operations import Access, Array, AwaitAccesses, Operation, Scratch, Windows
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.groups import partition
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.targets import CardSpec, Target
from meshwright.engine.tensors import Sharding, TensorLayout
from meshwright.engine.tensors.shards import Cells, common_cells

if TYPE_CHECKING:
    from meshwright.engine.card.machine import Card
    from meshwright.engine.runs.run import Run

_BYTES_IN_FLIGHT = 512 * 1152
"""ttnn's readers of an interleaved tensor share this out; each waits when it has asked for its part."""
_PAGES_KEPT_TOGETHER = 2
"""A core that reads no more from other cores uses one NoC, as in the measured traces."""
_PASSING = "passing pages"

Chosen = NDArray[np.intp]
"""The numbers of some cells."""


class Resident(NamedTuple):
    """A tensor in the card's memories: shard n is the buffer `name` of `holders[n]`."""

    name: str
    sharding: Sharding
    holders: tuple[int, ...]

    @classmethod
    def of(cls, target: Target, tensor: PlacedTensor) -> Resident:
        holders = tensor.group.cores if tensor.group else tuple(bank_holder(target, bank) for bank in tensor.banks)
        return cls(tensor.name, tensor.sharding, holders)

    @property
    def in_l1(self) -> bool:
        return self.sharding.layout.has_l1_buffer_type

    def staged(self, target: Target, step: str) -> Resident:
        """A copy that is interleaved in DRAM, which is how the host's data reaches the cores."""
        shape, layout = self.sharding.shape, self.sharding.layout
        interleaved = TensorLayout.get(shape, layout.element_type, "dram", (1, 1), "interleaved")
        sharding = Sharding(interleaved, shape, len(target.card.banks))
        return Resident.of(target, PlacedTensor(f"{self.name}, staged for {step}", sharding, None))

    def stores(self, data: Array | None, span: Span | None = None) -> list[Store]:
        """What fills it from the host; with no data, with zeros."""
        sharding = self.sharding
        zeros = np.broadcast_to(np.zeros((), sharding.layout.data_type.numpy), sharding.shard_shape)
        shards = [zeros] * sharding.count if data is None else list(sharding.shard(data))
        return [
            Store(holder, self.name, shard, sharding.shard_bytes, span)
            for holder, shard in zip(self.holders, shards, strict=True)
        ]

    def contents(self, run: Run[Card]) -> Array:
        """The whole tensor, as its holders have it now."""
        return self.sharding.unshard([run.wait(run.submit(Fetch(holder, self.name))) for holder in self.holders])

    def frees(self) -> list[Store]:
        return [Store(holder, self.name, None) for holder in self.holders]


class _Side:
    """Where each cell lies in one of two tensors."""

    def __init__(self, tensor: Resident, cells: Cells, firsts: NDArray[np.int64]) -> None:
        self.tensor, self._cells = tensor, cells
        self.shards, self._offsets = np.divmod(firsts, math.prod(tensor.sharding.shard_shape))
        self.pages = tensor.sharding.page_of(self._offsets)
        """Within its shard."""

    def place(self, chosen: Chosen) -> tuple[str, Windows]:
        across = self.tensor.sharding.shard_shape[-1]
        return self.tensor.name, Windows(chosen, self._offsets, self._cells.heights, self._cells.widths, across)

    def sizes(self, chosen: Chosen) -> NDArray[np.int64]:
        """In elements."""
        return self._cells.heights[chosen] * self._cells.widths[chosen]

    def pieces(self, spec: CardSpec, chosen: Chosen) -> Iterator[tuple[int, int, Chosen]]:
        """The holder, the bytes and the cells of each access, with the pages in the order that the cells meet them."""
        sharding = self.tensor.sharding
        keys = self.pages[chosen] * sharding.count + self.shards[chosen]
        _, first_met, page_of_cell = np.unique(keys, return_index=True, return_inverse=True)
        chosen = chosen[np.argsort(first_met[page_of_cell], kind="stable")]
        bounds = np.flatnonzero(np.diff(np.sort(first_met[page_of_cell]), prepend=-1, append=len(chosen)))
        firsts, sizes = chosen[bounds[:-1]], self._bytes(chosen, bounds)
        pages = [
            Page(*each) for each in zip(self.shards[firsts].tolist(), self.pages[firsts].tolist(), sizes, strict=True)
        ]
        start = 0
        for shard, count, nbytes in page_runs(spec, sharding, pages):
            yield self.tensor.holders[shard], nbytes, chosen[bounds[start] : bounds[start + count]]
            start += count

    def _bytes(self, chosen: Chosen, bounds: Chosen) -> list[int]:
        """Of the cells between each two bounds, which share a page. A tile that stays one moves with its padding."""
        sharding = self.tensor.sharding
        if self._cells.are_tiles:
            return [sharding.page_bytes] * (len(bounds) - 1)
        so_far = np.append(0, np.cumsum(self.sizes(chosen)))
        return list((-(-sharding.page_bytes * np.diff(so_far[bounds]) // math.prod(sharding.page_shape))).tolist())


class Page(NamedTuple):
    shard: int
    number: int
    """Within the shard."""
    nbytes: int


def pages_in_a_packet(spec: CardSpec, sharding: Sharding) -> int:
    return max(spec.packet_bytes // sharding.page_bytes, 1)


def page_runs(spec: CardSpec, sharding: Sharding, pages: Sequence[Page]) -> Iterator[tuple[int, int, int]]:
    """The shard, the pages and the bytes of each access: whole pages that follow each other in a shard go together."""
    whole, longest = sharding.page_bytes, 1 if sharding.is_interleaved else pages_in_a_packet(spec, sharding)
    start = 0
    while start < len(pages):
        shard, number, nbytes = pages[start]
        count = 1
        while count < longest and nbytes == whole and start + count < len(pages):
            if pages[start + count] != (shard, number + count, whole):
                break
            count += 1
        yield shard, count, count * nbytes
        start += count


def _sides(one: Resident, other: Resident) -> tuple[_Side, _Side]:
    cells = common_cells(one.sharding, other.sharding)
    return _Side(one, cells, cells.firsts[0]), _Side(other, cells, cells.firsts[1])


class Reshard:
    """A `Plan` for `cores`: the destination's cores read their elements; or, to leave L1, the source's write theirs."""

    def __init__(self, target: Target, source: Resident, destination: Resident, noc: int | None = None) -> None:
        self._spec, self._noc, self._is_write = target.card, noc, not destination.in_l1
        self._near, self._far = _sides(*((source, destination) if self._is_write else (destination, source)))
        self.cores = self._near.tensor.holders

    def __call__(self, rank: int, cores: tuple[int, ...]) -> Sequence[Operation]:
        spec, near, far = self._spec, self._near, self._far
        own = np.flatnonzero(near.shards == rank)
        pieces = far.pieces(spec, own[np.argsort(near.pages[own], kind="stable")])
        noc = int(self._is_write) if self._noc is None else self._noc
        accesses = [
            Access(holder, nbytes, noc, self._is_write, far.place(chosen), near.place(chosen), spec.access_cycles)
            for holder, nbytes, chosen in pieces
        ]
        barrier = AwaitAccesses(cycles=spec.access_cycles)
        if far.tensor.sharding.is_interleaved and not self._is_write:
            share = _BYTES_IN_FLIGHT // len(cores) // far.tensor.sharding.page_bytes
            return list(in_batches(accesses, max(share, 1), barrier))
        is_long = sum(each.nbytes for each in accesses) > _PAGES_KEPT_TOGETHER * far.tensor.sharding.page_bytes
        if far.tensor.in_l1 and self._noc is None and is_long:
            accesses = _on_both_nocs(accesses)
        return [*accesses, barrier]


def _on_both_nocs(reads: Sequence[Access]) -> list[Access]:
    """A core has two processors that move data, each on its own NoC. They take half the reads each, side by side."""
    half = -(-len(reads) // 2)
    turns = []
    for first, second in zip_longest(reads[:half], reads[half:]):
        turns += [first._replace(cycles=0), second._replace(noc=1)] if second else [first]
    return turns


class Relay:
    """A `Plan` from DRAM to DRAM: each core reads its share of the pages into L1, a few at a time, and writes them."""

    def __init__(self, target: Target, source: Resident, destination: Resident, noc: int | None = None) -> None:
        self._spec, self._nocs = target.card, (0, 1) if noc is None else (noc, noc)
        self._source, self._destination = _sides(source, destination)
        keys = self._destination.pages * destination.sharding.count + self._destination.shards
        self._order = np.argsort(keys, kind="stable")
        self._bounds = np.flatnonzero(np.diff(keys[self._order], prepend=-1, append=-1))

    def __call__(self, rank: int, cores: tuple[int, ...]) -> Sequence[Operation]:
        sharding = self._destination.tensor.sharding
        share, at_once = partition(len(self._bounds) - 1, rank, len(cores)), pages_in_a_packet(self._spec, sharding)
        # The step's circular buffers stand for this in the memory map.
        plan: list[Operation] = [
            Scratch(_PASSING, at_once * math.prod(sharding.page_shape), sharding.layout.data_type.numpy, 0)
        ]
        for start, stop in pairwise([*share[::at_once], share.stop]):
            chosen = self._order[self._bounds[start] : self._bounds[stop]]
            for side, noc, is_write in zip((self._source, self._destination), self._nocs, (False, True), strict=True):
                for holder, nbytes, some in side.pieces(self._spec, chosen):
                    places = side.place(some), (_PASSING, self._packed(chosen, some))
                    plan.append(Access(holder, nbytes, noc, is_write, *places, self._spec.access_cycles))
                if not is_write:
                    plan.append(AwaitAccesses())
        return plan

    def _packed(self, chosen: Chosen, some: Chosen) -> Windows:
        """In the core, the cells of a batch lie one after another."""
        sizes = self._source.sizes(chosen)
        by_number = np.argsort(chosen)
        places = by_number[np.searchsorted(chosen, some, sorter=by_number)]
        return Windows(places, np.cumsum(sizes) - sizes, np.ones_like(sizes), sizes, 0)
