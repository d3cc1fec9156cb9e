"""An image's groups and tensors, as things to list, select and outline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.groups import CoreRun, Group
from meshwright.engine.image.placed import PlacedTensor
from meshwright.engine.tensors.parts import shape_text
from meshwright.widgets import inks
from meshwright.widgets.camera import Camera
from meshwright.widgets.canvas import BLANK, DASHED, HEAVY, LIGHT, Canvas
from meshwright.widgets.painter import Item, Meaning, Scene, section

LEADER, PADDED, EMPTY = "L", "░", "∅"
LINES = LIGHT + HEAVY + DASHED + BLANK
LEGEND = [
    Meaning(LEADER, inks.ACCENT, "a leader: rank 0, or on a card the first core of each run"),
    Meaning("A3", inks.PRIMARY, "shard 3 of tensor A; the closest zoom gives its slice"),
    Meaning(f"{PADDED} {EMPTY}", inks.WARNING, "a shard with padding, a shard that holds nothing"),
]


class Shape(NamedTuple):
    """A group, or the cores of a tensor that is on none."""

    item: Item
    group: Group
    hue: int
    leaders: frozenset[Point]


class Placements:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.shapes: list[Shape] = []
        hues = iter(range(len(image.regions), len(image.regions) + len(image.groups) + len(image.tensors)))
        for name, group, span in image.groups:
            hue, runs = next(hues), image.runs_of(group)
            detail = _runs_text(runs) if runs else plural(len(group), "PE")
            item = Item("group", name, "", detail, group.bounds, span, ink=inks.region(hue), keys=("groups", name))
            leaders = [Point(run.first % image.width, run.first // image.width) for run in runs] or [group.leader]
            self.shapes.append(Shape(item, group, hue, frozenset(leaders)))
        self._groups = [shape.item for shape in self.shapes]
        self._tensors = [self._tensor_item(tensor, next(hues)) for tensor in image.tensors]

    def _tensor_item(self, tensor: PlacedTensor, hue: int) -> Item:
        name, sharding, group, span, _ = tensor
        owner = next(
            (shape for shape in self.shapes if group and group in (shape.group, shape.group.by_columns())), None
        )
        detail = f"{shape_text(sharding.shape)} {sharding.layout.data_type}" + ("" if group else " dram")
        ink = inks.region(owner.hue if owner else hue)
        item = Item("tensor", name, "", detail, group.bounds if group else None, span, ink=ink, keys=("tensors", name))
        if group and not owner and all(group.blocks != (region.rect,) for region in self.image.regions):
            self.shapes.append(Shape(item, group, hue, frozenset()))
        return item

    def sections(self) -> list[Item]:
        return [section("Groups", self._groups), section("Tensors", self._tensors)]

    def stacked(self, scene: Scene | None = None) -> list[Shape]:
        """From the bottom up: large under small, and the selected on top."""
        selected = {item.key for item in scene.selection} if scene else set()
        return sorted(self.shapes, key=lambda shape: (shape.item.key in selected, -len(shape.group)))

    def item_at(self, pe: Point) -> Item | None:
        return shape.item if (shape := topmost(self.stacked(), pe)) else None

    def shards_at(self, pe: Point, scene: Scene) -> list[tuple[PlacedTensor, int]]:
        """That of the selected tensor first."""
        selected = {item.name for item in scene.selection if item.kind == "tensor"}
        shards = [(tensor, index) for tensor in self.image.tensors if (index := tensor.shard_at(pe)) is not None]
        return sorted(shards, key=lambda shard: shard[0].name not in selected)


def _runs_text(runs: Sequence[CoreRun]) -> str:
    return str(runs[0]) if len(runs) == 1 else plural(len(runs), "run")


def topmost(stacked: list[Shape], pe: Point) -> Shape | None:
    return next((shape for shape in reversed(stacked) if shape.group.rank(pe) is not None), None)


def shard_mark(tensor: PlacedTensor, index: int) -> str:
    sharding = tensor.sharding
    if sharding.is_empty(index):
        return EMPTY
    return PADDED if sharding.elements(index) < math.prod(sharding.shard_shape) else ""


def shard_text(tensor: PlacedTensor, index: int, room: int) -> str:
    """The slice if it fits, and else the tensor's name and the shard's number."""
    mark, whole = shard_mark(tensor, index), tensor.sharding.describe(index, tensor.name)
    tight = whole.replace(", ", ",")
    spellings = [whole, tight, tight.removeprefix(tensor.name)] if room > 12 else []
    dot = "." if tensor.name[-1].isdigit() else ""
    number = "" if mark == EMPTY else f"{dot}{index}"
    brief = tensor.name[: max(room - len(number + mark), 0)] + number
    return next((each for each in spellings if len(each + mark) <= room), brief)[: room - len(mark)] + mark


def shard_ink(text: str) -> int:
    return inks.WARNING if text.endswith(EMPTY) else inks.PRIMARY


def draw_shard(canvas: Canvas, column: int, row: int, text: str) -> None:
    canvas.text(column, row, text, shard_ink(text))


def name_shape(canvas: Canvas, camera: Camera, shape: Shape) -> None:
    """On its top edge or its bottom one, wherever no other name is."""
    name, ink = shape.item.name[: max(camera.box(shape.group.bounds).width - 2, 4)], inks.region(shape.hue)
    canvas.label_somewhere(_edge_places(camera, shape.group.blocks, len(name)), name, ink, inks.BOLD, LINES)


def _edge_places(camera: Camera, blocks: tuple[Rect, ...], length: int) -> Iterator[tuple[int, int]]:
    for box in map(camera.box, blocks):
        for y in (box.y, box.bottom - 1):
            first = max(box.x, 0) + 1
            yield from ((x, y) for x in range(first, min(max(box.right - length, first + 1), camera.columns), 3))
