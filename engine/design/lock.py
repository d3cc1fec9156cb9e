"""The compiler's choices of places, paths and colors, kept so that they stay put."""

# ruff: noqa: RUF012  (pydantic copies a default for each instance)
from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import PositiveInt, ValidationError

from meshwright.engine.design.fields import AUTO, Keys, PathText, Table
from meshwright.engine.design.model import Design
from meshwright.engine.design.notation import format_path
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.toml_file import parse_toml, read_bytes, stated_format
from meshwright.engine.files.toml_text import spell, spell_keys
from meshwright.engine.geometry import Point
from meshwright.engine.image.base import Image
from meshwright.engine.image.orientations import Orientation
from meshwright.engine.image.wafer import WaferImage

FORMAT = 1
MAX_BYTES = 16 << 20
_HEADING = "# Written by meshwright: the places, paths and colors that it chose. If this is deleted, it chooses again."


class LockedRoute(Table):
    start: tuple[int, int]
    lanes: tuple[tuple[PositiveInt, PathText], ...]
    """Runs of lanes that make the same moves: how many, and the moves."""

    def paths(self, count: int) -> list[str] | None:
        if sum(repeats for repeats, _ in self.lanes) != count:
            return None
        return [moves for repeats, moves in self.lanes for _ in range(repeats)]


class Lock(Table):
    format: Literal[1] = 1
    regions: dict[str, tuple[int, int]] = {}
    orientations: dict[str, Orientation] = {}
    """Of the regions that are not upright."""
    colors: dict[str, int] = {}
    connections: dict[str, LockedRoute] = {}
    streams: dict[str, LockedRoute] = {}

    def text(self) -> str:
        rows = [_HEADING, f"format = {self.format}"]
        for section, entries in self.model_dump(mode="json", exclude={"format"}).items():
            if entries:
                rows += ["", f"[{section}]"]
                rows += [f"{spell_keys((key,))} = {spell(each)}" for key, each in entries.items()]
        return "\n".join(rows) + "\n"

    def orientation(self, region: str) -> Orientation:
        return self.orientations.get(region, Orientation.UPRIGHT)

    def without(self, regions: Collection[str]) -> Lock:
        """Lets them be placed anew. Their paths are dropped when they are found to fit no longer."""
        kept = {
            section: {name: each for name, each in getattr(self, section).items() if name not in regions}
            for section in ("regions", "orientations")
        }
        return self.model_copy(update=kept)

    def with_place(self, region: str, corner: Point) -> Lock:
        lock = self.without([region])
        return lock.model_copy(update={"regions": lock.regions | {region: tuple(corner)}})

    def renamed(self, keys: Keys, new: str) -> Lock:
        """Follows a rename in the design."""
        match keys:
            case ("regions", region):
                colors = [color for color in self.colors if color.startswith(f"{region}.")]
                names = {"colors": {each: new + each.removeprefix(region) for each in colors}}
                names |= {"regions": {region: new}, "orientations": {region: new}}
            case ("regions", region, "colors", color):
                names = {"colors": {f"{region}.{color}": f"{region}.{new}"}}
            case ("colors" | "connections" | "streams" as section, name):
                names = {section: {name: new}}
            case _:
                return self
        sections = {
            section: {renamed.get(key, key): each for key, each in getattr(self, section).items()}
            for section, renamed in names.items()
        }
        return self.model_copy(update=sections)


class Move(NamedTuple):
    """An automatic choice that an edit has changed."""

    kind: Literal["region", "stream", "route", "color"]
    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.before} → {self.after}"


def lock_path(design_path: Path) -> Path:
    return design_path.with_suffix(".lock") if design_path.suffix == ".toml" else Path(f"{design_path}.lock")


def parse_lock(text: str, path: Path = Path("mesh.lock")) -> Lock:
    """A lock can always be made again, so a damaged one is as good as none. One of a newer format is refused."""
    refuse_newer("lock", FORMAT, *stated_format(text, path))
    try:
        return Lock.model_validate(parse_toml(text, path).data)
    except (DiagnosticError, ValidationError):
        return Lock()


def load_lock(design_path: Path | str) -> Lock:
    path = lock_path(Path(design_path).absolute())
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        return Lock()
    return parse_lock(read_bytes(path, MAX_BYTES).decode(errors="replace"), path)


def lock_of(image: Image, earlier: Lock | None = None) -> Lock:
    """What an image with errors lacks is kept from the earlier lock, for when the design is mended."""
    kept = earlier if earlier and not image.ok else Lock()
    if not isinstance(image, WaferImage):  # nothing on a card is chosen for the user
        return kept
    routed = [each for each in image.connections if each.paths and all(each.paths)]
    orientations = kept.orientations | {region.name: region.orientation for region in image.regions}
    return Lock(
        regions=kept.regions | {region.name: region.rect[:2] for region in image.regions},
        orientations={name: each for name, each in orientations.items() if each is not Orientation.UPRIGHT},
        colors=kept.colors | dict(image.colors),
        connections=kept.connections | {each.name: locked_route(each.paths) for each in routed},
        streams=kept.streams | {each.name: locked_route([each.path]) for each in image.streams if len(each.path) > 1},
    )


def moves(design: Design, before: Lock, after: Lock) -> list[Move]:
    """The choices that differ, apart from those that the design itself dictates."""
    fixed = {name for name, value in design.colors.items() if value != AUTO}
    for name, region in design.regions.items():
        fixed |= {f"{name}.{color}" for color, value in region.colors.items() if value != AUTO}
    found = [
        Move("region", name, str(Point(*old)), str(Point(*new)))
        for name, old, new in _changed(before.regions, after.regions)
        if name in design.regions and design.regions[name].at is None
    ]
    found += [
        Move("region", name, before.orientation(name), after.orientation(name))
        for name, region in design.regions.items()
        if name in before.regions and not region.orientation and before.orientation(name) != after.orientation(name)
    ]
    kinds: dict[Literal["route", "stream"], str] = {"route": "connections", "stream": "streams"}
    for kind, section in kinds.items():
        changed = _changed(getattr(before, section), getattr(after, section))
        found += [Move(kind, name, _describe(old), _describe(new)) for name, old, new in changed]
    colors = _changed(before.colors, after.colors)
    return found + [Move("color", name, str(old), str(new)) for name, old, new in colors if name not in fixed]


def locked_route(paths: Sequence[Sequence[Point]]) -> LockedRoute:
    runs = tuple((len(list(run)), PathText(text)) for text, run in groupby(map(format_path, paths)))
    return LockedRoute.model_construct(start=tuple(paths[0][0]), lanes=runs)


def _changed(before: dict[str, Any], after: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((name, before[name], new) for name, new in after.items() if before.get(name, new) != new)


def _describe(route: LockedRoute) -> str:
    return f"{Point(*route.start)} {route.lanes[0][1] if route.lanes else ''}"
