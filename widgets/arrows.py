"""Arrows from each waiting PE to the one that it waits for."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.geometry import Point, Rect
from meshwright.widgets import inks
from meshwright.widgets.camera import ROUTES, Camera
from meshwright.widgets.canvas import Canvas

Spot = tuple[int, int]
_DOTTED = " ┅┅┅┇┓┏┳┇┛┗┻┇┫┣╋"
"""Unlike any route, even with no colors."""
_HEADS = {(1, 0): "▶", (-1, 0): "◀", (0, 1): "▼", (0, -1): "▲"}


def draw_arrows(canvas: Canvas, camera: Camera, waits: Sequence[tuple[Point, Point]]) -> None:
    view, heads = Rect(0, 0, canvas.width, canvas.height), []
    for waiter, awaited in waits:
        start, end = camera.center(*waiter), camera.center(*awaited)
        (left, right), (top, bottom) = sorted((start[0], end[0])), sorted((start[1], end[1]))
        if start == end or not Rect(left - 2, top - 1, right - left + 5, bottom - top + 3).intersect(view).area:
            continue
        if camera.zoom.boxed:
            corners = _beside_the_routes(camera, start, end)
            canvas.line(corners, _DOTTED, inks.ERROR)
            heads.append((corners[-1], _heading(*corners[-2:])))
        else:  # a cell has one spare character, beside its glyph
            heads.append(((start[0] + 1, start[1]), _heading(start, end)))
    for (x, y), heading in heads:
        canvas.text(x, y, _HEADS[heading], inks.ERROR, inks.BOLD)


def _heading(start: Spot, end: Spot) -> Spot:
    """Along the row first."""
    if start[0] != end[0]:
        return (1 if end[0] > start[0] else -1), 0
    return 0, (1 if end[1] > start[1] else -1)


def _beside_the_routes(camera: Camera, start: Spot, end: Spot) -> list[Spot]:
    """Each direction has its own side of the route, so two PEs that wait for each other get two arrows."""
    (x, y), (to_x, to_y) = start, end
    east, south = _heading((x, 0), (to_x, 0))[0], _heading((0, y), (0, to_y))[1]
    roomy = camera.zoom.height >= ROUTES.height
    aside, short = (1, 1) if roomy else (0, 2)  # rows off the route, and columns short of the PEs
    row, column = y - east * aside, to_x - 2 * south
    if x == to_x:
        return [(column, y), (column, to_y - south)]
    if y == to_y:
        return [(x + east * short, row), (to_x - east * short, row)]
    return [(x + east * 2, row), (column, row), (column, to_y - south * aside)]
