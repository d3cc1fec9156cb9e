"""Where our own CSL libraries are."""

from __future__ import annotations

import os
from pathlib import Path

LIBRARY = Path(__file__).resolve().with_name("lib")
_LIBRARY_PREFIX = f"{LIBRARY}{os.sep}"


def is_library(path: str) -> bool:
    return path.startswith(_LIBRARY_PREFIX)


def library_name(path: str | Path) -> str:
    return Path(path).relative_to(LIBRARY).with_suffix("").as_posix()


def library_names() -> list[str]:
    return sorted(map(library_name, LIBRARY.rglob("*.csl")))
