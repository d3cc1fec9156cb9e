"""Where a wafer takes streams from its host."""

from __future__ import annotations

from typing import Any

import numpy as np

from meshwright.engine.targets import Target

_WSE3_ROWS = range(0, 1009, 144)
"""At x = 0. Reported by users of SDK 2.10; the vendor does not publish them."""


def to_site(target: Target, x: Any, y: Any) -> Any:
    """The hops from a PE to the nearest site, or from arrays of PEs."""
    if target.wafer.arch == "wse3":
        step = _WSE3_ROWS.step
        return x + abs(y - np.minimum((y + step // 2) // step * step, _WSE3_ROWS[-1]))
    return np.minimum(np.minimum(x, target.width - 1 - x), np.minimum(y, target.height - 1 - y))


def describe_sites(target: Target) -> str:
    if target.wafer.arch == "wse3":
        return "its sites are x = 0 with y = {}, {}, ... {}".format(*_WSE3_ROWS[:2], _WSE3_ROWS[-1])
    return "its sites are on its edge"
