"""Other layouts of a wafer design: some of the lock is let go, and the placer and router know the real traffic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from random import Random

from meshwright.engine.compile.placing.placer import Effort
from meshwright.engine.compile.wires import Path
from meshwright.engine.design.lock import Lock
from meshwright.engine.design.model import Design
from meshwright.engine.geometry import Point
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.optimizing.trials import Trial

_MOST_LET_GO = 6


def move(design: Design, trial: Trial, random: Random) -> tuple[Lock, Effort]:
    kind = random.choice(("all", "all", "some", "some", "paths"))
    regions = {"all": trial.regions, "some": _neighborhood(design, trial.regions, random), "paths": ()}[kind]
    lock = let_go(design, trial.base.lock, regions, trial.regions if kind == "paths" else regions)
    # The run may wait on a light connection, so the weights are shaken too.
    spread = random.choice((1, 1, 4))
    traffic = {label: max(round(count * spread ** random.uniform(-1, 1)), 1) for label, count in trial.traffic.items()}
    return lock, Effort(random.getrandbits(32), random.choice((1, 1, 1, 2)), 2, traffic)


def let_go(design: Design, lock: Lock, regions: Sequence[str], ends: Sequence[str]) -> Lock:
    """Without the places of `regions`, and the paths that begin or end at one of `ends`."""
    loose = {keys for keys, owners in _ends(design) if not {*ends}.isdisjoint(owners)}
    paths = {
        section: {name: each for name, each in getattr(lock, section).items() if (section, name) not in loose}
        for section in ("connections", "streams")
    }
    return lock.without(regions).model_copy(update=paths)


def promise(image: WaferImage, traffic: Mapping[str, int]) -> tuple[int, int]:
    """A guess at the cycles, by the busiest link and the length of the paths; and then the hops."""
    loads, length = Counter[tuple[Point, Point]](), 0
    for label, lanes in lanes_of(image):
        length += max(map(len, lanes))
        for link in (link for lane in lanes for link in pairwise(lane)):
            loads[link] += traffic.get(label, 1)
    return max(loads.values(), default=0) + length, loads.total()


def lanes_of(image: WaferImage) -> Iterator[tuple[str, Sequence[Path]]]:
    yield from ((f"connection {each.name}", each.paths) for each in image.connections if each.paths)
    yield from ((f"stream {each.name}", [each.path]) for each in image.streams if len(each.path) > 1)


def _ends(design: Design) -> Iterator[tuple[tuple[str, str], list[str]]]:
    ports = {("connections", name): (each.source, each.destination) for name, each in design.connections.items()}
    ports |= {("streams", name): (each.port, each.port) for name, each in design.streams.items() if each.port}
    for keys, names in ports.items():
        yield keys, [found[0] for name in names if (found := design.find_port(name))]


def _neighborhood(design: Design, regions: Sequence[str], random: Random) -> list[str]:
    """One of the regions, and a few that are wired to it or to each other."""
    chosen = random.sample(sorted(regions), min(len(regions), 1))
    links = [owners for _, owners in _ends(design)]
    for _ in range(random.randrange(_MOST_LET_GO)):
        near = {name for owners in links if not {*chosen}.isdisjoint(owners) for name in owners}
        if others := sorted(near.intersection(regions) - {*chosen}):
            chosen.append(random.choice(others))
    return chosen
