"""What ttnn asks of a tensor's place, and where its allocator puts each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from meshwright.engine.diagnostics import Diagnostic, Note, Span, plural, warning
from meshwright.engine.geometry import Point
from meshwright.engine.image.placed import Phase, PlacedTensor
from meshwright.engine.targets import Target
from meshwright.engine.tensors.ttnn import L1_ALIGNMENT, allocated_bytes, refusals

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
    if on_dispatch_cores := check_cores(target, f"{name} is", group, span):
        yield from on_dispatch_cores
    elif sharding.is_interleaved and len(group) != target.card.compute_grid.area:
        message = f"{name} is interleaved over {plural(len(group), 'core')}; {_offer(target)}, and uses them all"
        yield warning(CODE, message, span)


def check_cores(target: Target, subject: str, cores: Iterable[Point], span: Span | None) -> list[Diagnostic]:
    """That none is a dispatch core. `subject` begins the message, as `A is` would."""
    outside = [core for core in cores if not target.card.compute_grid.contains(core)]
    kept = f"keeps the last {target.card.ttnn_dispatch} for itself"
    message = f"{subject} on dispatch cores: {_offer(target)}, and {kept}"
    return [warning(CODE, message, span, outside)] if outside else []


def _offer(target: Target) -> str:
    grid = target.card.compute_grid
    return f"ttnn offers {grid.width}x{grid.height} cores of {target.name}"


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


def check_memory(target: Target, phases: Sequence[Phase]) -> list[Diagnostic]:
    """The first phase in which ttnn would run out."""
    allocator = Allocator(target)
    for phase in phases:
        if shortage := _l1_shortage(allocator, phase) or _dram_shortage(target, phase):
            return [shortage]
    return []


def _l1_shortage(allocator: Allocator, phase: Phase) -> Diagnostic | None:
    """Takes the allocator into the phase."""
    homeless = allocator.enter(phase)
    gaps = [end - start for start, end in allocator.gaps()]
    notes = [Note(f"{each.name}: {size:,} bytes at {at:#x}", each.span) for each, at, size in allocator.blocks]
    if homeless:
        return warning(CODE, _no_room(homeless, allocator, gaps, phase), homeless.span, notes=notes)
    if (circular := max(phase.circular.values(), default=0)) > gaps[-1]:
        room = f"ttnn leaves {gaps[-1]:,} below its lowest tensor"
        return warning(
            CODE, f"circular buffers need {circular:,} bytes{phase.when}, and {room}", phase.span, notes=notes
        )
    return None


def _dram_shortage(target: Target, phase: Phase) -> Diagnostic | None:
    spec, in_dram = target.card, [each for each in phase.tensors if not each.group]
    room = spec.bank_bytes - _DRAM_RESERVED - 2 * spec.alignment
    taken = sum(allocated_bytes(each.sharding, spec.alignment) for each in in_dram)
    if not in_dram or taken <= room:
        return None
    message = f"ttnn would take {taken:,} bytes of each DRAM bank{phase.when}, and has {room:,}"
    return warning(CODE, message, in_dram[-1].span)


def _no_room(tensor: PlacedTensor, allocator: Allocator, gaps: Sequence[int], phase: Phase) -> str:
    size, causes = allocator.size_of(tensor), []
    if tensor.sharding.page_bytes % L1_ALIGNMENT and size > 1.01 * tensor.sharding.shard_bytes:
        causes.append(f"it aligns each row of {tensor.sharding.page_bytes:,} bytes to {L1_ALIGNMENT}")
    if allocator.blocks:
        causes.append("it sets each tensor's addresses aside on every core")
    if sum(gaps) >= size:
        causes.append(f"the {sum(gaps):,} that are free are in pieces")
    why = f": {', and '.join(causes)}" if causes else ""
    return f"{tensor.name} needs {size:,} bytes of L1{phase.when}, and ttnn has room for {max(gaps):,}{why}"
