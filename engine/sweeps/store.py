"""Keeps finished points, each under a digest of everything that decides its outcome."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

from meshwright.engine.cache import cache_folder
from meshwright.engine.design.saving import write_atomically
from meshwright.engine.sweeps.points import Outcome, SweepPoint
from meshwright.engine.sweeps.worker import Job

FORMAT = 1


class Store:
    def __init__(self, job: Job) -> None:
        self._folder = cache_folder() / "sweeps" / _digest([FORMAT, _engine(), job.bundle.digest(), job.max_cycles])

    def get(self, point: SweepPoint) -> Outcome | None:
        try:
            return Outcome(**json.loads(self._path(point).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def put(self, point: SweepPoint, outcome: Outcome) -> None:
        """Raises DiagnosticError if it cannot write."""
        write_atomically(self._path(point), json.dumps(asdict(outcome)).encode())

    def _path(self, point: SweepPoint) -> Path:
        return self._folder / f"{_digest([point.target, sorted(point.settings)])}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@cache
def _engine() -> str:
    """Another compiler, library or cost table gives other figures, whatever the version number says."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".csl", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
