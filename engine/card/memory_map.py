"""What one core's L1 holds, step by step."""

from __future__ import annotations

from meshwright.engine.card.ttnn_fit import Allocator
from meshwright.engine.geometry import Point
from meshwright.engine.image.base import Image
from meshwright.engine.runs.views import Entry


def memory_map(image: Image, pe: Point) -> tuple[Entry, ...]:
    """An entry for each phase, with the addresses that ttnn would give for as long as it would find room."""
    allocator, fits, entries = Allocator(image.target), True, []
    for phase in image.phases:
        fits = fits and allocator.enter(phase) is None
        sizes = phase.bytes_at(pe)
        rows = {name: f"{size:,} bytes" for name, size in sizes.items()}
        for tensor, address, size in allocator.blocks if fits else ():
            rows[tensor.name] = f"{rows.get(tensor.name, f'no shard; {size:,} bytes set aside')}, at {address:#x}"
        used, room = sum(sizes.values()), image.target.data_bytes
        children = tuple(Entry(name, text) for name, text in rows.items())
        label = ", ".join(phase.steps) or "at the start"
        entries.append(Entry(label, f"{used:,} bytes", "", children, (used, room), phase.span))
    return tuple(entries)
