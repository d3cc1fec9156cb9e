"""One try at a better layout, and its verdict. A worker's process makes the layout and runs it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.lock import Lock
from meshwright.engine.sweeps.points import Outcome


class Layout(NamedTuple):
    """Changes to the design, where None removes an entry, and the lock that goes with them."""

    edits: Mapping[Keys, Any]
    lock: Lock

    def apply(self, document: Document, label: str) -> None:
        with document.edit(label):
            for keys, value in self.edits.items():
                if document.get(keys) != value:
                    document.set(keys, value)
            document.set_lock(self.lock)

    @property
    def digest(self) -> str:
        places = self.lock.model_copy(update={"colors": {}})
        return digest_of(f"{sorted(self.edits.items())}{places.text()}")


@dataclass(frozen=True)
class Verdict(Outcome):
    layout: Layout | None = None
    hops: int = 0
    area: int = 0
    """PEs in the least rectangle around the regions, paths and groups."""
    traffic: Mapping[str, int] = field(default_factory=dict)
    """Wavelets in a lane, by the label of each connection and stream."""
    is_checked: bool = False
    unchecked: str = ""
    """A digest of the values that no expectation looks at."""
    reversed_lanes: frozenset[str] = frozenset()
    crossings: int = 0
    """Paths through regions."""

    @property
    def figures(self) -> tuple[int, int, int]:
        return self.cycles or 0, self.hops, self.area


class Trial(NamedTuple):
    base: Layout
    seed: int | None = None
    """None runs the base as it is."""
    traffic: Mapping[str, int] = {}
    regions: tuple[str, ...] = ()
    """Those that may move."""
    groups: tuple[str, ...] = ()
    known: frozenset[str] = frozenset()
    """The digests of layouts that have been run."""
    max_cycles: int | None = None

    def run(self, path: Path, max_cycles: int | None) -> Verdict:
        from meshwright.engine.optimizing.judging import judge

        return judge(path, self, min(filter(None, (self.max_cycles, max_cycles)), default=None))


def digest_of(*values: Any) -> str:
    parts = (each.tobytes() if isinstance(each, np.ndarray) else repr(each).encode() for each in values)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
