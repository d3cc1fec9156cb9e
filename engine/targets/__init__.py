"""The machines that a design can be laid out for."""

from __future__ import annotations

from dataclasses import dataclass

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.engine.wafer.spec import WaferSpec, wafer_spec


@dataclass(frozen=True)
class Target:
    name: str
    width: int
    height: int
    memory_bytes: int
    """Per PE."""
    frequency_GHz: float

    @property
    def wafer(self) -> WaferSpec:
        return wafer_spec(self.name)


_CATALOGUE = {
    "wse2": Target("wse2", 757, 996, 48 * 1024, 0.85),
    "wse3": Target("wse3", 762, 1172, 48 * 1024, 0.85),
}


def find_target(name: str) -> Target:
    if name.lower() not in _CATALOGUE:
        raise DiagnosticError(error("unknown-target", f"there is no target {name!r}{suggest(name, _CATALOGUE)}"))
    return _CATALOGUE[name.lower()]
