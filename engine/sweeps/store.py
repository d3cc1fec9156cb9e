"""Keeps finished points, each under a digest of everything that decides its outcome.

That includes meshwright itself, so a new release runs every point again, and leaves the old figures where they are.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.engine.files.cache import cache_folder
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.files.versions import engine_digest
from meshwright.engine.sweeps.points import Outcome, SweepPoint
from meshwright.engine.sweeps.worker import Job

FORMAT = 1


class Store:
    def __init__(self, job: Job) -> None:
        shared = [engine_digest(), job.bundle.digest(), *job[1:]]
        self._folder = cache_folder() / "sweeps" / _digest(shared)

    def get(self, point: SweepPoint) -> Outcome | None:
        try:
            return read_outcome(self._path(point))
        except DiagnosticError:
            return None

    def put(self, point: SweepPoint, outcome: Outcome) -> None:
        """Raises DiagnosticError if it cannot write, or would replace an entry of a newer format."""
        path = self._path(point)
        read_outcome(path)  # which refuses a newer format
        write_atomically(path, json.dumps({"format": FORMAT, "outcome": asdict(outcome)}).encode())

    def _path(self, point: SweepPoint) -> Path:
        return self._folder / f"{_digest([point.target, sorted(point.settings)])}.json"


def read_outcome(path: Path) -> Outcome | None:
    """None for an entry that is missing or damaged. Raises DiagnosticError for one of a newer format."""
    try:
        entry = json.loads(path.read_bytes())
        refuse_newer("sweep point", FORMAT, entry["format"], Span(str(path.absolute())))
        return Outcome(**entry["outcome"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
