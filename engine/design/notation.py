"""The short texts of a design: routes, sets of PEs, choices of color, and paths. Each parser raises ValueError."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from meshwright.engine.design.expressions import MAX_LENGTH, parse
from meshwright.engine.design.route_settings import format_settings, parse_settings, route_with, settings_of
from meshwright.engine.diagnostics import suggest
from meshwright.engine.geometry import COMPASS, Direction, Edge, Point, Rect
from meshwright.engine.image.routes import Position, Route

MAX_POSITIONS = 4
MAX_PATH = 20_000

_SIDES = {str(side.name).lower(): side for side in (Direction.RAMP, *reversed(COMPASS))}
_SPELLINGS = _SIDES | {name[0]: side for name, side in _SIDES.items()}
_NAMED_PES = {"all": ":, :", "top": ":, 0", "bottom": ":, -1", "left": "0, :", "right": "-1, :"}
_MOVES = {tuple(Point(0, 0).toward(side)): side for side in COMPASS}


@lru_cache(maxsize=1024)
def parse_route(text: str) -> tuple[Position, ...]:
    """`W > R | W > E,S`: inputs, outputs, and a bar before each further switch position."""
    positions = []
    for part in text.split("|"):
        sides = re.split(r"-?>|→", part)
        if len(sides) != 2:
            raise ValueError(f"a route is inputs > outputs, as in 'W > R,E', not {part.strip()[:40]!r}")
        positions.append(Position(*map(_parse_sides, sides)))
    if len(positions) > MAX_POSITIONS:
        raise ValueError(f"a route has at most {MAX_POSITIONS} switch positions, and this has {len(positions)}")
    return tuple(positions)


def parse_painted(text: str) -> Route:
    """A route with its settings, as in `R > E | > S; ring_mode`."""
    positions, _, settings = text.partition(";")
    return route_with(parse_route(positions), parse_settings(settings))


def format_painted(route: Route) -> str:
    return "; ".join(filter(None, [format_route(route.positions), format_settings(settings_of(route))]))


def format_route(positions: Sequence[Position]) -> str:
    return " | ".join(f"{_letters(each.rx)} > {_letters(each.tx)}".strip() for each in positions)


def _letters(sides: Direction) -> str:
    return ",".join(name[0].upper() for name, side in _SIDES.items() if side & sides)


def _parse_sides(text: str) -> Direction:
    sides = Direction.NONE
    for word in text.replace(",", " ").split():
        if word.lower() not in _SPELLINGS:
            hint = suggest(word, _SIDES) or "; use N, S, E, W or R (the ramp), with commas between"
            raise ValueError(f"{word[:20]!r} is not a direction{hint}")
        sides |= _SPELLINGS[word.lower()]
    return sides


@lru_cache(maxsize=4096)
def parse_pes(text: str) -> tuple[ast.expr, ast.expr]:
    """The index or slice along x, and that along y. `split_condition` tells when they apply."""
    text, condition = split_condition(text)
    if condition:
        parse(condition)
    name = text.strip().lower()
    try:
        tree = parse(f"_[{_NAMED_PES.get(name, text)}]")
    except ValueError:
        tree = None
    match tree:
        case ast.Subscript(value=ast.Name(), slice=ast.Tuple(elts=[x, y])):
            return x, y
    hint = suggest(name, _NAMED_PES) or "; write all, top, bottom, left, right, or 'X, Y' as in '0, 1:4' or '::2, :'"
    raise ValueError(f"{text[:40]!r} does not name PEs{hint}")


@lru_cache(maxsize=4096)
def split_condition(text: str) -> tuple[str, str | None]:
    """`top if n > 1` gives the PEs and the test. An `if` that has an `else` belongs to an index."""
    pes, _, condition = text.rpartition(" if ")
    return (pes, condition) if pes and condition and not re.search(r"\belse\b", condition) else (text, None)


@lru_cache(maxsize=4096)
def single_pe(text: str) -> tuple[int, int] | None:
    """A shortcut past the parser, for the scripts that set every PE by itself."""
    found = re.fullmatch(r"(0|[1-9][0-9]{0,5}), (0|[1-9][0-9]{0,5})", text)
    return (int(found[1]), int(found[2])) if found else None


def is_named_pes(text: str) -> bool:
    return text.strip().lower() in _NAMED_PES


def edge_rect(edge: Edge, region: Rect) -> Rect:
    x, y, width, height = region
    if edge in (Edge.TOP, Edge.BOTTOM):
        return Rect(x, y if edge == Edge.TOP else y + height - 1, width, 1)
    return Rect(x if edge == Edge.LEFT else x + width - 1, y, 1, height)


def format_pes(rect: Rect, width: int, height: int) -> str:
    """The shortest name for a rectangle of a region, in the region's own coordinates."""
    return format_ranges(range(rect.x, rect.right), range(rect.y, rect.bottom), width, height)


def format_ranges(xs: range, ys: range, width: int, height: int, from_end: bool = False) -> str:
    """With `from_end`, what lies nearer to the far side is counted from there, so that it moves with that side."""
    text = f"{_format_range(xs, width, from_end)}, {_format_range(ys, height, from_end)}"
    return next((name for name, spelled in _NAMED_PES.items() if spelled == text), text)


def _format_range(span: range, length: int, from_end: bool) -> str:
    if span == range(length):
        return ":"
    is_far = span[-1] == length - 1 or (from_end and 2 * span[-1] >= length)
    if len(span) == 1:
        return str(span[0] - length if is_far else span[0])
    beyond = span[-1] + span.step - length
    stop = ""
    if beyond < 0:
        stop = str(beyond if is_far else span[-1] + 1)
    return f"{span.start or ''}:{stop}" + (f":{span.step}" if span.step > 1 else "")


class ColorOption(NamedTuple):
    color: str
    condition: str | None


def parse_color_choice(text: str) -> list[ColorOption]:
    """`@tx`, or `@odd if pe_x % 2 else @even`."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a choice of colors has at most {MAX_LENGTH:,} characters")
    options = []
    while found := re.fullmatch(r"@([\w.]+) ++if ++(.*?\S) ++else ++(@.+)", text):
        parse(found[2])
        options.append(ColorOption(found[1], found[2]))
        text = found[3]
    if re.match(r"@?[\w.]+ +if ", text):
        raise ValueError("write a choice of colors as '@a if CONDITION else @b'")
    return [*options, ColorOption(text.removeprefix("@"), None)]


def format_color_choice(options: Sequence[ColorOption]) -> str:
    return " else ".join(f"@{color} if {condition}" if condition else f"@{color}" for color, condition in options)


@lru_cache(maxsize=4096)
def parse_path(text: str) -> tuple[tuple[Direction, int], ...]:
    """`E2 S3`: two PEs east, then three south."""
    legs = []
    for word in text.replace(",", " ").split():
        if not (found := re.fullmatch(r"([nsew])([1-9][0-9]{0,4})?", word.lower())):
            raise ValueError(f"{word[:20]!r} is not a move; write a path as in 'E2 S3'")
        legs.append((_SPELLINGS[found[1]], int(found[2] or 1)))
    if not 0 < sum(count for _, count in legs) <= MAX_PATH:
        raise ValueError(f"a path has from 1 to {MAX_PATH:,} hops")
    return tuple(legs)


def walk_path(start: Point, text: str) -> tuple[Point, ...]:
    points = [start]
    for side, count in parse_path(text):
        (x, y), (dx, dy) = points[-1], Point(0, 0).toward(side)
        points += [Point(x + dx * step, y + dy * step) for step in range(1, count + 1)]
    return tuple(points)


def heading(start: Point, end: Point) -> Direction:
    """The side of `start` on which its neighbor `end` lies."""
    return _MOVES[end[0] - start[0], end[1] - start[1]]


def format_path(points: Sequence[Point]) -> str:
    legs = groupby(heading(*pair) for pair in pairwise(points))
    return " ".join(f"{side.letters}{len(list(run))}" for side, run in legs)
