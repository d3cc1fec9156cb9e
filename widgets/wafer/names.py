"""Writes regions' names on or beside their outlines. A name covers no region's PE, and touches no other name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from meshwright.engine.geometry import Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.widgets import inks
from meshwright.widgets.camera import Camera
from meshwright.widgets.canvas import BLANK, DASHED, HEAVY, LIGHT, Canvas, shorten

PLAIN = LIGHT + HEAVY + DASHED + BLANK
"""Lines say nothing that their ends do not, so a name or a port may cover them."""
_ROOMS = (24, 12, 8, 5, 3)
"""The lengths that a name is cut to, one after another, until it has a place."""


def name_regions(canvas: Canvas, camera: Camera, regions: Sequence[tuple[int, PlacedRegion]]) -> None:
    """No name is cut short until the others have had their turn at full length. One with no room is left out."""
    waiting = [(camera.box(region.rect), region.name, inks.region(index)) for index, region in regions]
    for room in _ROOMS:
        waiting = [(box, name, ink) for box, name, ink in waiting if not _write(canvas, camera, box, name, room, ink)]


def _write(canvas: Canvas, camera: Camera, box: Rect, whole: str, room: int, ink: int) -> bool:
    on_outline = whole if room == _ROOMS[0] else shorten(whole, max(box.width - 2, room))
    over = PLAIN if camera.zoom.boxed else "─"
    places = _on_outline(camera, box, len(on_outline))
    # Those with no arrow at either end of the name come first.
    places.sort(key=lambda at: not canvas.is_clear(at[0] - 1, at[1], len(on_outline) + 2, over))
    if canvas.label_somewhere(places, on_outline, ink, inks.BOLD, over):
        return True
    name = shorten(whole, room)
    spots = (Rect(x, y, len(name), 1) for x, y in _beside(camera, box, len(name)))
    free = [spot[:2] for spot in spots if (canvas.ground[canvas.clip(spot)] == inks.GROUND).all()]
    free.sort(key=lambda at: not canvas.is_clear(at[0], at[1], len(name), " "))  # it hides dots only if it must
    return canvas.label_somewhere(free, name, ink, inks.BOLD)


def _on_outline(camera: Camera, box: Rect, length: int) -> list[tuple[int, int]]:
    """It slides along to stay in view and clear of ports."""
    left = max(box.x, 0)
    starts = range(left + 1, min(box.right - length, left + 2 * camera.zoom.width))
    return [(x, y) for y in (box.y, box.bottom - 1) for x in starts]


def _beside(camera: Camera, box: Rect, length: int) -> Iterator[tuple[int, int]]:
    left, top = max(box.x, 0), max(box.y, 0)
    for x in (left, box.right - length):
        yield from ((x, box.y - 1), (x, box.bottom))
    for y in range(top, min(box.bottom, top + 2 * camera.zoom.height + 2)):
        yield from ((box.right + camera.zoom.boxed, y), (box.x - length - 1, y))
