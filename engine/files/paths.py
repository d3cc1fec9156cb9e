"""How one file names another."""

from __future__ import annotations

import os
from pathlib import Path


def relative(path: Path | str, folder: Path) -> str:
    """Links are followed first, since `..` behind a linked folder leads out of the real one."""
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()
