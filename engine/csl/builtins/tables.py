"""What each builtin takes and does, and the fields of its settings: for the compiler, and for an editor's help."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


class Usage(NamedTuple):
    does: str = ""
    takes: str = ""
    settings: str = ""
    """The name of the settings that its last argument has."""


@cache
def _page(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def usage_of(builtin: str) -> Usage:
    """Those for our libraries alone have none."""
    return Usage() if builtin.startswith("_") else Usage(**_page("usage")[builtin])


@cache
def settings_of(name: str) -> dict[str, str]:
    """What each field means. Empty if nothing of that name has settings."""
    own = dict(_page("settings").get(name, {}))
    inherited = {field: text for other in own.pop("like", ()) for field, text in settings_of(other).items()}
    return inherited | own
