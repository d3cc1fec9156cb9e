"""Other places for a card's groups. Each keeps its number of cores, and takes none from another group."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from meshwright.engine.card.noc import hops
from meshwright.engine.design.fields import Keys
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.base import Image

_OFFERS = 200
_MOST_LISTED = 256


def movable(image: Image) -> tuple[str, ...]:
    """Groups that share cores may be meant to."""
    cores = _cores(image)
    return tuple(name for name, own in cores.items() if {*own}.isdisjoint(_others(cores, name)))


def moves(image: Image, names: Sequence[str], random: Random) -> Iterator[dict[Keys, Any]]:
    cores, width = _cores(image), image.target.width
    name = random.choice(names)
    taken, count = _others(cores, name), len(cores[name])
    shapes = [(across, count // across) for across in range(1, width + 1) if count % across == 0]
    shapes = [shape for shape in shapes if shape[1] <= image.target.height]
    if random.random() < 0.5 and count == len(image.target.card.banks):
        near = _beside_banks(image, taken)
        if len(near) == count:
            yield _listed(name, near, width)
    way = random.choice(("rectangle", "rectangle", "snake", "snake", "turn")) if shapes else "turn"
    for _ in range(_OFFERS):
        if way == "turn":  # part of the order is turned round
            first, last = sorted(random.choices(range(count), k=2))
            chosen = [*cores[name][:first], *cores[name][first : last + 1][::-1], *cores[name][last + 1 :]]
        else:
            across, down = random.choice(shapes)
            rect = Rect(random.randint(0, width - across), random.randint(0, image.target.height - down), across, down)
            chosen = list(rect.points()) if way == "rectangle" else _snake(rect, random.random() < 0.5)
        if way == "rectangle" and taken.isdisjoint(chosen):
            yield _written(name, {"at": list(rect.corner), "size": list(rect.size)})
        elif count <= _MOST_LISTED and taken.isdisjoint(chosen):
            yield _listed(name, chosen, width)


def _beside_banks(image: Image, taken: set[Point]) -> list[Point]:
    """For each bank, the free core that its answers reach soonest. It suits readers of a tensor sharded in DRAM."""
    spec, chosen = image.target.card, list[Point]()
    free = {core: spec.tile(core.y * image.width + core.x) for core in spec.compute_grid.points() if core not in taken}
    for tile, _ in spec.banks[: len(free)]:
        chosen.append(min(free, key=lambda core: hops(spec, 0, tile, free[core])))
        del free[chosen[-1]]
    return chosen


def _listed(name: str, cores: Sequence[Point], width: int) -> dict[Keys, Any]:
    return _written(name, {"cores": [y * width + x for x, y in cores]})


def _written(name: str, table: dict[str, Any]) -> dict[Keys, Any]:
    return {("groups", name): table}


def _cores(image: Image) -> dict[str, list[Point]]:
    return {each.name: [pe for block in each.group.blocks for pe in block.points()] for each in image.groups}


def _others(cores: dict[str, list[Point]], name: str) -> set[Point]:
    return {pe for other, its in cores.items() if other != name for pe in its}


def _snake(rect: Rect, by_columns: bool) -> list[Point]:
    """Each rank is beside the next."""
    xs, ys = range(rect.x, rect.right), range(rect.y, rect.bottom)
    if by_columns:
        return [Point(x, y) for turn, x in enumerate(xs) for y in ys[:: -1 if turn % 2 else 1]]
    return [Point(x, y) for turn, y in enumerate(ys) for x in xs[:: -1 if turn % 2 else 1]]
