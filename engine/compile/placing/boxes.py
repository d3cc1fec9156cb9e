"""A changing set of rectangles, each with an owner, that can be searched by place."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from meshwright.engine.geometry import Rect

Owner = TypeVar("Owner", bound=Hashable)
_FAR = 1 << 30
_NOWHERE = (_FAR, _FAR, _FAR, _FAR)


class Boxes(Generic[Owner]):
    def __init__(self) -> None:
        self._sides = np.full((4, 0), _FAR, np.int32)
        """Left and top, then right and bottom negated, so that one comparison or minimum does for all four."""
        self._entries: dict[int, tuple[Owner, Rect]] = {}
        self._slots: dict[Owner, list[int]] = {}
        self._unused: list[int] = []

    def set(self, owner: Owner, rects: Sequence[Rect]) -> None:
        for slot in self._slots.pop(owner, ()):
            self._sides[:, slot] = _NOWHERE
            self._unused.append(slot)
        self._slots[owner] = [self._add(owner, rect) for rect in rects]

    def near(self, window: Rect) -> list[tuple[Owner, Rect]]:
        limits = np.array([[window.right], [window.bottom], [-window.x], [-window.y]], np.int32)
        return [self._entries[slot] for slot in np.flatnonzero((self._sides < limits).all(axis=0)).tolist()]

    @property
    def extent(self) -> Rect | None:
        left, top, right, bottom = self._sides.min(axis=1, initial=_FAR).tolist()
        return Rect(left, top, -right - left, -bottom - top) if left != _FAR else None

    def _add(self, owner: Owner, rect: Rect) -> int:
        if not self._unused:
            size = self._sides.shape[1]
            self._sides = np.pad(self._sides, ((0, 0), (0, size + 16)), constant_values=_FAR)
            self._unused += reversed(range(size, self._sides.shape[1]))
        slot = self._unused.pop()
        self._sides[:, slot], self._entries[slot] = (rect.x, rect.y, -rect.right, -rect.bottom), (owner, rect)
        return slot
