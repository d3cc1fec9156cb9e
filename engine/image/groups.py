"""Ordered sets of PEs, on cards and wafers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.targets import Target
from meshwright.engine.targets.chips import translated


class CoreRun(NamedTuple):
    """Consecutive core numbers, which is all that one command can address. The first leads."""

    first: int
    length: int

    def __str__(self) -> str:
        return f"({self.first}, {self.length})"

    @property
    def cores(self) -> range:
        return range(self.first, self.first + self.length)


@dataclass(frozen=True)
class Group:
    """Ranks count row by row through each block in turn. The constructors raise ValueError for a bad shape."""

    blocks: tuple[Rect, ...]
    row_length: int
    """Of the target, whose cores are numbered row by row."""

    @classmethod
    def run(cls, target: Target, first: int, count: int) -> Group:
        check_run(first, count, target.num_cores)
        width, blocks, stop = target.width, [], first + count
        while first < stop:
            y, x = divmod(first, width)
            across = min(width - x, stop - first)
            blocks.append(Rect(x, y, across, (stop - first) // width if across == width else 1))
            first += blocks[-1].area
        return cls(tuple(blocks), width)

    @classmethod
    def rectangle(cls, target: Target, rect: Rect) -> Group:
        if min(rect.width, rect.height) < 1 or rect.intersect(Rect(0, 0, target.width, target.height)) != rect:
            place = f"{rect.width}x{rect.height} at {Point(rect.x, rect.y)}"
            hint = translation_hint(target, Point(rect.x, rect.y))
            raise ValueError(f"{place} is not inside the {target.width}x{target.height} of {target.name}{hint}")
        return cls((rect,), target.width)

    @classmethod
    def rows(cls, target: Target, rows: Iterable[int] | None = None, panel: str | int | None = None) -> Group:
        """Whole rows, or the part of them in one panel; with no rows, all."""
        columns = range(target.width) if panel is None else _panel(target, panel)
        listed = list(range(target.height) if rows is None else rows)
        if outside := [row for row in listed if not 0 <= row < target.height]:
            raise ValueError(f"{target.name} has rows 0 to {target.height - 1}, and no row {outside[0]}")
        _check_distinct("row", listed)
        return cls(_merged(Rect(columns.start, row, len(columns), 1) for row in listed), target.width)

    @classmethod
    def selection(cls, target: Target, cores: Iterable[int]) -> Group:
        """Any cores, ranked in the order given."""
        listed = list(cores)
        if outside := [core for core in listed if not 0 <= core < target.num_cores]:
            raise ValueError(f"core {outside[0]} is not one of the {target.num_cores} cores")
        _check_distinct("core", listed)
        cells = (Rect(core % target.width, core // target.width, 1, 1) for core in listed)
        return cls(_merged(_merged(cells)), target.width)

    @classmethod
    def at_points(cls, target: Target, points: Sequence[Point]) -> Group:
        """Ranked in the order given."""
        for x, y in points:
            cls.rectangle(target, Rect(x, y, 1, 1))
        return cls.selection(target, [y * target.width + x for x, y in points])

    def by_columns(self) -> Group:
        """The same PEs, ranked column by column through each block."""
        columns = (Rect(x, block.y, 1, block.height) for block in self.blocks for x in range(block.x, block.right))
        return Group(_merged(columns), self.row_length)

    def within(self, rect: Rect) -> Group:
        """Raises ValueError if nothing is left."""
        if not (blocks := tuple(part for block in self.blocks if (part := block.intersect(rect)).area)):
            raise ValueError(f"none of its cores is among the {rect.width}x{rect.height} that can be used")
        return Group(blocks, self.row_length)

    def lines(self, by: str) -> tuple[tuple[int, ...], ...]:
        """Its cores in each `row` or `column` that it has any of, in the order of their ranks."""
        lines: dict[int, list[int]] = {}
        for (x, y), core in zip(self, self.cores, strict=True):
            lines.setdefault(y if by == "row" else x, []).append(core)
        return tuple(map(tuple, lines.values()))

    def __len__(self) -> int:
        return sum(block.area for block in self.blocks)

    def __iter__(self) -> Iterator[Point]:
        return (point for block in self.blocks for point in block.points())

    @property
    def leader(self) -> Point:
        return Point(self.blocks[0].x, self.blocks[0].y)

    @property
    def cores(self) -> tuple[int, ...]:
        """Their numbers, by rank."""
        return tuple(y * self.row_length + x for x, y in self)

    @property
    def bounds(self) -> Rect:
        x, y = min(block.x for block in self.blocks), min(block.y for block in self.blocks)
        return Rect(x, y, max(block.right for block in self.blocks) - x, max(block.bottom for block in self.blocks) - y)

    @property
    def runs(self) -> tuple[CoreRun, ...]:
        """The fewest that cover it."""
        width, runs = self.row_length, list[CoreRun]()
        for first, length in sorted((y * width + b.x, b.width) for b in self.blocks for y in range(b.y, b.bottom)):
            if runs and runs[-1].cores.stop == first:
                runs[-1] = CoreRun(runs[-1].first, runs[-1].length + length)
            else:
                runs.append(CoreRun(first, length))
        return tuple(runs)

    @property
    def wraps(self) -> bool:
        """Whether it is one run that goes on into another row without being whole rows."""
        return len(self.runs) == 1 and self.bounds.area != len(self)

    def rank(self, point: tuple[int, int]) -> int | None:
        before = 0
        for block in self.blocks:
            if block.contains(point):
                return before + (point[1] - block.y) * block.width + point[0] - block.x
            before += block.area
        return None


def translation_hint(target: Target, place: Point) -> str:
    """For the end of a message about a place that is off a card, where it may have been copied from a log."""
    cores = Rect(0, 0, target.width, target.height)
    if target.is_card and not cores.contains(place):
        for core in (core for core in cores.points() if translated(target.architecture, core) == place):
            return f"; as translated coordinates, {place} is the core at {core}"
    return ""


def check_run(first: int, count: int, cores: int) -> None:
    if first < 0 or count < 1 or first + count > cores:
        raise ValueError(f"group ({first}, {count}) is not inside {cores} cores")


def partition(items: int, rank: int, count: int) -> range:
    """A rank's share, the first ranks taking one more where the items do not divide."""
    each, rest = divmod(items, count)
    start = rank * each + min(rank, rest)
    return range(start, start + each + (rank < rest))


def _panel(target: Target, panel: str | int) -> range:
    if not target.is_card:
        raise ValueError(f"only a card has panels, and {target.name} is a {target.category}")
    panels = target.card.panels
    known = {"left": panels[0], "right": panels[-1]} | {str(index): each for index, each in enumerate(panels)}
    if str(panel).lower() not in known:
        raise ValueError(f"the panels of {target.name} are {', '.join(known)}, not {panel!r}")
    return known[str(panel).lower()]


def _check_distinct(noun: str, numbers: list[int]) -> None:
    if not numbers:
        raise ValueError(f"a group needs at least one {noun}")
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{noun} {Counter(numbers).most_common(1)[0][0]} is listed twice")


def _merged(rects: Iterable[Rect]) -> tuple[Rect, ...]:
    """Joins each to the one before it, where that keeps the order of the ranks."""
    blocks: list[Rect] = []
    for rect in rects:
        last = blocks[-1] if blocks else Rect(-1, -1, 0, 0)
        if (rect.x, rect.y, rect.height, last.height) == (last.right, last.y, 1, 1):
            blocks[-1] = last._replace(width=last.width + rect.width)
        elif (rect.x, rect.y, rect.width) == (last.x, last.bottom, last.width) and rect.width > 1:
            blocks[-1] = last._replace(height=last.height + rect.height)
        else:
            blocks.append(rect)
    return tuple(blocks)
