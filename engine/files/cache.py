"""The folder for what can be made again: the compiled step loop, each program's last profile, and sweeps' points."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "MESHWRIGHT_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("meshwright"))
