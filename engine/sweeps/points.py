"""The points of a sweep, and what is measured at each."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from meshwright.engine.diagnostics import DiagnosticError, error

if TYPE_CHECKING:
    from meshwright.engine.design.model import Design

MAX_POINTS = 10_000
AS_WRITTEN = "-"
"""The target of a script that is left to choose its own."""


class SweepPoint(NamedTuple):
    target: str
    settings: tuple[tuple[str, str], ...] = ()
    """Parameters, each with its value as the user typed it."""

    def __str__(self) -> str:
        return " ".join([self.target, *(f"{name}={value}" for name, value in self.settings)])


@dataclass(frozen=True)
class Outcome:
    result: Literal["ok", "failed", "lost"]
    """A point is `failed` if the design is at fault, and `lost` if it could not be run to its end."""
    cycles: int | None = None
    device_seconds: float | None = None
    memory_bytes: int | None = None
    """Of the fullest PE."""
    hottest_link: str | None = None
    link_wavelets: int | None = None
    warnings: int = 0
    problem: str | None = None
    """The first error, or else the first warning."""

    @property
    def ok(self) -> bool:
        return self.result == "ok"


class Task(Protocol):
    """What a worker can run on its copy of a design, besides a point."""

    def run(self, path: Path, max_cycles: int | None) -> Outcome: ...


def lost(reason: str) -> Outcome:
    return Outcome("lost", problem=reason)


def split_values(text: str) -> list[str]:
    """`4, 8, max(1, n)`. Raises ValueError."""
    values, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            values.append("")
        else:
            values[-1] += character
    values = [value.strip() for value in values]
    if not all(values):
        raise ValueError(f"a value is missing in {text!r}; write a list such as 4,8,16")
    if grouped := next((value for value in values if re.fullmatch(r"0\d+", value)), None):
        raise ValueError(f"{grouped!r} is not a number; a comma separates values, so write 1000 and not 1,000")
    return values


def as_number(value: str) -> int | float | None:
    """None for an expression."""
    if re.fullmatch(r"[-+]?[0-9]{1,18}", value):
        return int(value)
    is_decimal = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", value)
    return float(value) if is_decimal and math.isfinite(float(value)) else None


def as_value(value: str) -> int | float | str:
    """A number as a number, and an expression as its text."""
    number = as_number(value)
    return value if number is None else number


def plan_points(design: Design, values: Mapping[str, Sequence[str]], targets: Sequence[str] = ()) -> list[SweepPoint]:
    """Refuses what `--set` or `--target` would."""
    _check_count(values, targets)
    for name, given in values.items():
        for value in given:
            design.with_overrides(parameters={name: value})
    return _combinations(values, [_spelling(design, target) for target in targets or [design.target]])


def plan_script_points(values: Mapping[str, Sequence[str]], targets: Sequence[str] = ()) -> list[SweepPoint]:
    _check_count(values, targets)
    if wrong := [each for each in targets if each.lower() not in ("wse2", "wse3")]:
        raise DiagnosticError(error("unknown-target", f"cslc compiles for wse2 and wse3, not for {wrong[0]!r}"))
    return _combinations(values, [each.lower() for each in targets] or [AS_WRITTEN])


def _check_count(values: Mapping[str, Sequence[str]], targets: Sequence[str]) -> None:
    if (count := math.prod(len(set(each)) for each in values.values()) * (len(targets) or 1)) > MAX_POINTS:
        message = f"this sweep has {count:,} points, and the limit is {MAX_POINTS:,}"
        raise DiagnosticError(error("sweep-too-large", message))


def _combinations(values: Mapping[str, Sequence[str]], targets: Sequence[str]) -> list[SweepPoint]:
    """The last parameter changes fastest."""
    axes = [[(name, value) for value in dict.fromkeys(given)] for name, given in values.items()]
    return [SweepPoint(target, settings) for target in dict.fromkeys(targets) for settings in itertools.product(*axes)]


def _spelling(design: Design, target: str) -> str:
    name = design.target_named(target).name
    return name if name.lower() == target.lower() else target
