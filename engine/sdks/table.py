"""The table of rules: what a release refuses, deprecates, or reads otherwise than meshwright does with none named."""

from __future__ import annotations

import tomllib
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.diagnostics import Fix
from meshwright.engine.sdks.names import Sdk, parse_sdk


class Effect(StrEnum):
    """Each is the key under which a row lists its releases."""

    REFUSED = "refused"
    DEPRECATED = "deprecated"
    """The vendor's compiler warns, and so refuses under `--warnings-as-errors`."""
    DIFFERS = "differs"


_CODES = {Effect.REFUSED: "vendor-refuses", Effect.DEPRECATED: "deprecated", Effect.DIFFERS: "vendor-differs"}


class Rule(NamedTuple):
    effect: Effect
    releases: tuple[Sdk, ...]
    text: str
    source: str
    code: str
    """Of its diagnostics. A row gives one only where a released code already said the same."""
    fixes: tuple[Fix, ...]


@cache
def rules() -> dict[str, Rule]:
    pages = sorted(Path(__file__).with_name("rules").glob("*.toml"))
    rows = tomllib.loads("\n".join(page.read_text(encoding="utf-8") for page in pages))
    return {name: _rule(row) for name, row in rows.items()}


def _rule(row: dict[str, Any]) -> Rule:
    (effect,) = (each for each in Effect if each in row)
    releases = tuple(map(parse_sdk, row[effect]))
    fixes = tuple(Fix(old, new) for old, new in row.get("fixes", ()))
    return Rule(effect, releases, row["rule"], row["source"], row.get("code", _CODES[effect]), fixes)


def holds(rule: str, sdk: Sdk | None) -> bool:
    """Whether the named release has the rule. With none named, no rule changes what a program does."""
    return sdk in rules()[rule].releases
