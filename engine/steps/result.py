"""What running a design's steps gave."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from meshwright.engine.diagnostics import Diagnostic, has_errors
from meshwright.engine.geometry import Point


@dataclass(frozen=True)
class Result:
    diagnostics: tuple[Diagnostic, ...]
    cycles: int = 0
    pes: int = 0
    """Those that run a kernel."""
    hops: int = 0
    values: dict[str, Any] = field(default_factory=dict)
    """What each step sent, received or read, by the step's name."""
    checked: tuple[str, ...] = ()
    """The steps whose expectations held."""
    log: tuple[tuple[int, Point, str], ...] = ()
    """What the kernels printed: the cycle, the PE and the line."""
    simulator: Any = field(default=None, repr=False, compare=False)
    """As the run left it, or None if nothing ran."""
    host_cycles: int = 0
    """What a wafer's links to the host take, which `cycles` leaves out."""

    @property
    def ok(self) -> bool:
        return not has_errors(self.diagnostics)

    def to_json(self) -> dict[str, object]:
        return {
            "ok": self.ok,
            "cycles": self.cycles,
            "host_cycles": self.host_cycles,
            "pes": self.pes,
            "hops": self.hops,
            "checked": list(self.checked),
            "diagnostics": [each.to_json() for each in self.diagnostics],
        }
