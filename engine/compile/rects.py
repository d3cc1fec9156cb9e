"""Arithmetic on rectangles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from meshwright.engine.geometry import Direction, Rect


def union(first: Rect, second: Rect) -> Rect:
    x, y = min(first.x, second.x), min(first.y, second.y)
    return Rect(x, y, max(first.right, second.right) - x, max(first.bottom, second.bottom) - y)


def grown(rect: Rect, margin: int) -> Rect:
    return Rect(rect.x - margin, rect.y - margin, rect.width + 2 * margin, rect.height + 2 * margin)


def shifted(rect: Rect, side: Direction) -> Rect:
    return Rect(*rect.corner.toward(side), rect.width, rect.height)


def within(rect: Rect, outer: Rect) -> Rect:
    """In the coordinates of `outer`."""
    return rect._replace(x=rect.x - outer.x, y=rect.y - outer.y)


def overlaps(rects: Sequence[Rect]) -> Iterator[tuple[int, list[int]]]:
    """Each rectangle's index, with those of the earlier ones that it shares a PE with."""
    left, top, right, bottom = np.reshape([(rect.x, rect.y, rect.right, rect.bottom) for rect in rects], (-1, 4)).T
    for index, rect in enumerate(rects):
        across = np.minimum(right, rect.right) > np.maximum(left, rect.x)
        down = np.minimum(bottom, rect.bottom) > np.maximum(top, rect.y)
        yield index, np.flatnonzero((across & down)[:index]).tolist()
