"""Where our own CSL libraries are."""

from __future__ import annotations

import os
import tomllib
from functools import cache
from pathlib import Path

LIBRARY = Path(__file__).resolve().with_name("lib")
_LIBRARY_PREFIX = f"{LIBRARY}{os.sep}"


def is_library(path: str) -> bool:
    return path.startswith(_LIBRARY_PREFIX)


def library_file(name: str) -> str | None:
    """`math.csl` for `<math>`. None for a name that is not in angle brackets."""
    return f"{name[1:-1].removesuffix('.csl')}.csl" if name.startswith("<") and name.endswith(">") else None


@cache
def library_name(path: str | Path) -> str:
    return Path(path).relative_to(LIBRARY).with_suffix("").as_posix()


def helpers_of(path: str) -> list[str]:
    """The declarations of a library that are no part of the vendor's interface."""
    return _helpers().get(library_name(path), "").split() if is_library(path) else []


@cache
def _helpers() -> dict[str, str]:
    return tomllib.loads((LIBRARY / "helpers.toml").read_text(encoding="utf-8"))


def library_names() -> list[str]:
    return sorted(map(library_name, LIBRARY.rglob("*.csl")))
