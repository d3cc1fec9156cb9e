"""Notices files that have changed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

_LARGEST_COMPARED = 2**22


class ChangedFiles:
    """Compares contents, so that a script which writes the same kernel on every run does not restart for ever."""

    def __init__(self) -> None:
        self._seen: dict[Path, tuple[object, object]] = {}

    def among(self, paths: Iterable[Path]) -> list[Path]:
        """Those that have changed since the last call that named them. The first such call only notes a file."""
        return [path for path in paths if self._has_changed(path)]

    def _has_changed(self, path: Path) -> bool:
        before = self._seen.get(path)
        stamp = content = None
        try:
            status = path.stat()
            stamp = status.st_mtime_ns, status.st_size, status.st_ino
            if before and before[0] == stamp:
                return False
            small = path.is_file() and status.st_size <= _LARGEST_COMPARED
            content = hashlib.sha256(path.read_bytes()).digest() if small else stamp
        except (OSError, ValueError):
            pass  # missing is a state like any other
        self._seen[path] = stamp, content
        return before is not None and before[1] != content
