"""A line on the terminal that shows a long compile or run is alive."""

from __future__ import annotations

import sys
import time

_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.25


class ProgressLine:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._due = self._started + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._shown = False

    def show(self, doing: str) -> None:
        if (now := time.monotonic()) >= self._due:
            self._write(f"{doing} after {now - self._started:.0f} s (Ctrl+C stops)")
            self._due, self._shown = now + _REFRESH_SECONDS, True

    def clear(self) -> None:
        if self._shown:
            self._write("")
            self._shown = False

    def _write(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
