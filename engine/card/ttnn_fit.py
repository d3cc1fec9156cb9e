"""What ttnn asks of a tensor's place, and where its allocator puts each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, Note, plural, warning
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors.ttnn import allocated_bytes, refusals

CODE = "vendor-refuses"
_DRAM_RESERVED = 2**20
"""Of each bank, besides two aligned words."""


class Block(NamedTuple):
    tensor: PlacedTensor
    address: int
    size: int


def check_tensor(target: Target, tensor: PlacedTensor) -> Iterator[Diagnostic]:
    name, sharding, group, span, _ = tensor
    yield from (warning(CODE, f"{name} {reason}", span) for reason in refusals(sharding, tensor.places))
    if group is None:
        return
    grid = target.card.compute_grid
    offer = f"ttnn offers {grid.width}x{grid.height} cores of {target.name}"
    if outside := [core for core in group if not grid.contains(core)]:
        message = f"{name} is on dispatch cores: {offer}, and keeps the last {target.card.ttnn_dispatch} for itself"
        yield warning(CODE, message, span, outside)
    elif sharding.is_interleaved and len(group) != grid.area:
        yield warning(
            CODE, f"{name} is interleaved over {plural(len(group), 'core')}; {offer}, and uses them all", span
        )


class Allocator:
    """L1 in lockstep: a tensor has one address, which is set aside on every core, whether that holds a shard or not.

    It takes the highest gap that is large enough. Circular buffers grow from the bottom, on their own cores.
    """

    def __init__(self, target: Target) -> None:
        self._target = target
        self.bottom, self.top = target.card.reserved_bytes, target.memory_bytes
        self.blocks: list[Block] = []
        """From the top down."""

    def enter(self, phase: Phase) -> PlacedTensor | None:
        """Frees and allocates for a phase. Gives the tensor that finds no room, if any."""
        self.blocks = [block for block in self.blocks if block.tensor.name in phase.kept]
        for tensor in (each for each in phase.tensors if each.group and each.name not in phase.kept):
            size = self.size_of(tensor)
            end = next((end for start, end in self.gaps() if end - start >= size), None)
            if end is None:
                return tensor
            self.blocks = sorted([*self.blocks, Block(tensor, end - size, size)], key=lambda block: -block.address)
        return None

    def size_of(self, tensor: PlacedTensor) -> int:
        return allocated_bytes(tensor.sharding, self._target.card.alignment)

    def gaps(self) -> list[tuple[int, int]]:
        starts = [*(block.address + block.size for block in self.blocks), self.bottom]
        return list(zip(starts, [self.top, *(block.address for block in self.blocks)], strict=True))


def check_memory(target: Target, phases: Sequence[Phase]) -> Iterator[Diagnostic]:
    """The first phase in which ttnn would run out."""
    allocator, bank = Allocator(target), target.card.bank_bytes - _DRAM_RESERVED - 2 * target.card.alignment
    for phase in phases:
        homeless, gaps = allocator.enter(phase), [end - start for start, end in allocator.gaps()]
        notes = [
            Note(f"{name}: {size:,} bytes at {at:#x}", span) for (name, _, _, span, _), at, size in allocator.blocks
        ]
        in_dram = [each for each in phase.tensors if not each.group]
        dram = sum(allocator.size_of(each) for each in in_dram)
        if homeless:
            yield warning(CODE, _no_room(homeless, allocator, gaps, phase), homeless.span, notes=notes)
        elif (circular := max(phase.circular.values(), default=0)) > gaps[-1]:
            room = f"ttnn leaves {gaps[-1]:,} below its lowest tensor"
            message = f"circular buffers need {circular:,} bytes{phase.when}, and {room}"
            yield warning(CODE, message, phase.span, notes=notes)
        elif dram > bank and in_dram:
            message = f"ttnn would take {dram:,} bytes of each DRAM bank{phase.when}, and has {bank:,}"
            yield warning(CODE, message, in_dram[-1].span)
        else:
            continue
        return


def _no_room(tensor: PlacedTensor, allocator: Allocator, gaps: Sequence[int], phase: Phase) -> str:
    size, causes = allocator.size_of(tensor), []
    if size > 1.01 * tensor.sharding.shard_bytes:
        causes.append(f"it aligns each row of {tensor.sharding.page_bytes:,} bytes to 16")
    if allocator.blocks:
        causes.append("it sets each tensor's addresses aside on every core")
    if sum(gaps) >= size:
        causes.append(f"the {sum(gaps):,} that are free are in pieces")
    why = f": {', and '.join(causes)}" if causes else ""
    return f"{tensor.name} needs {size:,} bytes of L1{phase.when}, and ttnn has room for {max(gaps):,}{why}"
