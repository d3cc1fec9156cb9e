"""Finding a target by what the user typed."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.targets import catalogue
from meshwright.engine.targets.fields import invalid
from meshwright.engine.targets.target import Target

FORMAT = 1


def known_targets() -> list[Target]:
    """The catalogue: wafers, then cards, then descriptions."""
    return [Target(name) for name in catalogue.ENTRIES]


def find_target(name: str, custom: Mapping[str, Mapping[str, Any]] | None = None, base: Path | None = None) -> Target:
    """One of a design's `custom` tables, a `.toml` file (relative to `base`), or a name in the catalogue."""
    for key, table in (custom or {}).items():
        if key.lower() == name.lower():
            return Target(**{"name": key, **table})
    if name.lower().endswith(".toml"):
        return read_target((base or Path()) / name)
    return Target(catalogue.known_name(name, tuple(custom or ())))


def read_target(path: Path) -> Target:
    """A file of `Target`'s arguments. It is named after the file unless it says otherwise."""
    span = Span(str(path.absolute()))
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise DiagnosticError(error("unreadable-target", f"cannot read this target: {reason}", span)) from None
    try:
        if table.pop("format", FORMAT) != FORMAT:
            raise invalid(f"this version of meshwright reads target files of format {FORMAT}")
        return Target(**{"name": path.stem, **table})
    except DiagnosticError as problem:
        raise DiagnosticError(*(replace(each, span=span) for each in problem.diagnostics)) from None
