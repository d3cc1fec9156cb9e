"""A matmul's operand, passing through the cores a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.card.collectives import rectangles
from meshwright.engine.card.operations import NOTHING, Access, AwaitAccesses, Multicast, Operation, Receive, Send
from meshwright.engine.card.transfers import Page, Resident, page_runs
from meshwright.engine.targets import Target
from meshwright.engine.tensors.shards import common_cells

BUFFERED_BLOCKS = 2
_BLOCK, _READY = "block", "ready for a block"


class Stream:
    """A `Plan`. Each line of cores has a strip of the tensor's tiles; its first core reads that, and multicasts it.

    Strips are columns of tiles, cut into blocks from the top; `by_rows` turns that. Nothing is kept, so no values move.
    """

    def __init__(
        self,
        target: Target,
        source: Resident,
        lines: Sequence[tuple[int, ...]],
        blocks: int,
        by_rows: bool,
        noc: int | None,
    ) -> None:
        self._target, self._source, self._lines, self._by_rows, self._noc = target, source, lines, by_rows, noc
        self._tiles = source.sharding.layout.tiled_shape(source.sharding.shape)
        length, breadth = self._tiles[::-1] if by_rows else self._tiles
        if blocks > length:
            raise ValueError(f"a strip of {source.name} is {length:,} tiles long, so it cannot be {blocks:,} blocks")
        self._block, self._strip = -(-length // blocks), -(-breadth // len(lines))
        self.block_bytes = self._block * self._strip * source.sharding.page_bytes

    def __call__(self, rank: int, cores: tuple[int, ...]) -> Sequence[Operation]:
        index, line = next((index, line) for index, line in enumerate(self._lines) if cores[rank] in line)
        strip = self._positions[:, index * self._strip : (index + 1) * self._strip]
        blocks = [strip[start : start + self._block] for start in range(0, len(strip), self._block) if strip.size]
        return list(self._read(blocks, line) if cores[rank] == line[0] else _listen(len(blocks), line[0]))

    @cached_property
    def _positions(self) -> NDArray[np.int64]:
        """Of each tile's first element, with the strips side by side."""
        tiles = common_cells(self._source.sharding, self._source.sharding).firsts[0].reshape(self._tiles)
        return tiles.T if self._by_rows else tiles

    def _read(self, blocks: Sequence[NDArray[np.int64]], line: tuple[int, ...]) -> Iterator[Operation]:
        """It asks for the next block before it waits for one, so that the banks are never idle."""
        reads = [self._accesses(block) for block in blocks]
        yield from reads[0] if reads else ()
        for block, following in zip(blocks, [*reads[1:], []], strict=False):
            yield from following
            yield AwaitAccesses(but=len(following))
            yield from (Receive(core, _READY, NOTHING, purpose="have room for a block") for core in line[1:])
            nbytes = block.size * self._source.sharding.page_bytes
            for rect in rectangles(line, line[0], self._target.width):
                yield Multicast(rect, _BLOCK, NOTHING, noc=self._noc, nbytes=nbytes)

    def _accesses(self, block: NDArray[np.int64]) -> list[Access]:
        sharding, spec = self._source.sharding, self._target.card
        shards, offsets = np.divmod((block.T if self._by_rows else block).ravel(), math.prod(sharding.shard_shape))
        places = zip(shards.tolist(), sharding.page_of(offsets).tolist(), strict=True)
        pages = [Page(shard, number, sharding.page_bytes) for shard, number in places]
        return [
            Access(self._source.holders[shard], nbytes, self._noc or 0, cycles=spec.access_cycles)
            for shard, _, nbytes in page_runs(spec, sharding, pages)
        ]


def _listen(blocks: int, reader: int) -> Iterator[Operation]:
    yield from [Send(reader, _READY, NOTHING)] * min(BUFFERED_BLOCKS, blocks)
    for index in range(blocks):
        yield Receive(reader, _BLOCK, NOTHING)
        if index + BUFFERED_BLOCKS < blocks:
            yield Send(reader, _READY, NOTHING)
