"""What an image alone says of one PE, as rows of the inspector."""

from __future__ import annotations

import math
from functools import lru_cache

from meshwright.engine.card.memory_map import memory_map
from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point
from meshwright.engine.image.base import Image
from meshwright.engine.image.groups import Group
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.runs.views import Entry
from meshwright.engine.targets.chips import translated
from meshwright.engine.tensors.parts import shape_text


def core_title(image: Image, pe: Point) -> str:
    return f"core {pe.y * image.width + pe.x}"


def place_entry(image: Image, pe: Point) -> Entry:
    card = image.target.card
    panel = next(index for index, columns in enumerate(card.panels) if pe.x in columns)
    place = translated(image.target.architecture, pe)
    children = [Entry("translated", str(place))] if place else []
    if not card.compute_grid.contains(pe):
        children.append(Entry("under ttnn", "a dispatch core"))
    text = f"{pe}, NoC {card.tile(pe.y * image.width + pe.x)}, panel {panel}"
    return Entry("place", text, children=tuple(children))


def rank_entries(image: Image, pe: Point) -> list[Entry]:
    ranks = [Entry(name, _rank_text(image, group, pe), span=span) for name, group, span in image.groups]
    return section("Groups", [each for each in ranks if each.value])


def shard_entries(image: Image, pe: Point) -> list[Entry]:
    shards = [(tensor, tensor.shard_at(pe)) for tensor in image.tensors]
    return section("Tensors", [_shard_entry(tensor, index) for tensor, index in shards if index is not None])


def memory_entry(image: Image, sizes: dict[str, int]) -> Entry:
    used, room = sum(sizes.values()), image.target.data_bytes
    children = tuple(Entry(name, f"{size:,} bytes") for name, size in sizes.items())
    return Entry("Memory", f"{used / 1024:,.1f}/{room / 1024:,.0f} KiB", children=children, gauge=(used, room))


def core_entries(image: Image, pe: Point) -> list[Entry]:
    """For a core of a card that is not running."""
    memory = memory_entry(image, image.bytes_at(pe))
    ranks, shards = rank_entries(image, pe), shard_entries(image, pe)
    return [place_entry(image, pe), *ranks, *shards, memory, *memory_by_step(image, pe)]


@lru_cache(maxsize=1)  # a run asks again for each frame
def memory_by_step(image: Image, pe: Point) -> list[Entry]:
    return section("Memory by step", list(memory_map(image, pe))) if image.tensors and image.phases[1:] else []


def section(label: str, children: list[Entry]) -> list[Entry]:
    return [Entry(label, children=tuple(children))] if children else []


def _rank_text(image: Image, group: Group, pe: Point) -> str:
    if (rank := group.rank(pe)) is None:
        return ""
    runs, core = image.runs_of(group), pe.y * group.row_length + pe.x
    text = f"rank {rank} of {len(group):,}"
    if led := [run for run in runs if run.first == core and len(runs) > 1]:
        return f"{text}, leads {led[0]}"
    return f"{text}, leader" if rank == 0 else text


def _shard_entry(tensor: PlacedTensor, index: int) -> Entry:
    sharding = tensor.sharding
    padding = math.prod(sharding.shard_shape) - sharding.elements(index)
    children = [Entry("shard", f"{index} of {sharding.count:,}, {shape_text(sharding.shard_shape)}")]
    if padding:
        children.append(Entry("padding", plural(padding, "element")))
    return Entry(
        sharding.describe(index, tensor.name), "", str(sharding.layout.data_type), tuple(children), span=tensor.span
    )
