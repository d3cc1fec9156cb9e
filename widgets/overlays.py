"""What is drawn over any layout: heat, problem marks, selection, cursor and rulers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.views import Frame
from meshwright.widgets import inks
from meshwright.widgets.arrows import draw_arrows
from meshwright.widgets.camera import ROUTES, Camera
from meshwright.widgets.canvas import BLANK, DASHED, DOUBLE, HEAVY, LIGHT, Canvas, codes
from meshwright.widgets.painter import Painter, Scene

_SHADES = "  ░░▒▒▓▓██"
_LINES = LIGHT + BLANK


def draw(painter: Painter, camera: Camera, scene: Scene) -> Canvas:
    """The whole view, with its rulers above and to the left of the camera's characters."""
    canvas = Canvas(camera.columns, camera.rows)
    painter.paint(canvas, camera, scene)
    if scene.arrows or scene.heat:  # the routes fade behind them
        canvas.ink[(canvas.ink >= inks.route(0)) & (canvas.ink < inks.region(0))] = inks.FAINT
    if scene.frame and scene.frame.heat is not None and scene.frame.scale == camera.zoom.scale:
        _heat(canvas, camera, scene.frame, scene.frame.heat, painter.face(camera))
    _marks(canvas, camera, scene.warnings, inks.WARNING)
    _marks(canvas, camera, scene.errors, inks.ERROR)
    _selection(canvas, camera, scene)
    draw_arrows(canvas, camera, scene.arrows)
    for pe, text in scene.badges:
        column, row = camera.center(*pe)
        canvas.text(column, row, text, inks.ACCENT, inks.BOLD | inks.REVERSE)
    if scene.cursor:
        _cursor(canvas, camera, scene.cursor, painter.face(camera))
    whole = Canvas(camera.columns + gutter(painter), camera.rows + 1)
    whole.paste(canvas, gutter(painter), 1)
    _rulers(whole, camera, painter, scene.cursor)
    return whole


def gutter(painter: Painter) -> int:
    """The width of the left ruler."""
    return max(len(str(painter.bounds.bottom)), 2) + 1


def heat_range(frame: Frame | None) -> tuple[float, float] | None:
    """The least and greatest finite values in view."""
    if frame is None or frame.heat is None or not (values := frame.heat[np.isfinite(frame.heat)]).size:
        return None
    low, high = float(values.min()), float(values.max())
    return (low, high) if low < high else (min(low, 0.0), high)


def with_heat_legend(view: Canvas, name: str, unit: str, frame: Frame | None) -> Canvas:
    """In a row of its own, under the view."""
    canvas = Canvas(view.width, view.height + 1)
    canvas.paste(view, 0, 0)
    limits = heat_range(frame)
    low, high = (f"{each:,.6g}" for each in limits or (0, 0))
    if frame and frame.heat is not None and np.isposinf(frame.heat).any():
        high = "inf"
    text = f" {name}  {low} {' ' * inks.HEAT_STEPS} {high}{unit} " if limits else f" {name}: no values in view "
    x, y = canvas.width - len(text), canvas.height - 1
    canvas.text(x, y, text, inks.TEXT, ground=inks.GROUND)
    for step in range(inks.HEAT_STEPS if limits else 0):
        shade = inks.heat(step)
        canvas.text(x + len(name) + len(low) + 4 + step, y, _SHADES[step], shade, ground=shade)
    return canvas


def _heat(canvas: Canvas, camera: Camera, frame: Frame, heat: NDArray[np.float64], face: Rect) -> None:
    if (limits := heat_range(frame)) is None:
        return
    low, high = limits
    ys, xs = np.nonzero(~np.isnan(heat))
    shares = ((heat[ys, xs] - low) / (high - low or 1)).clip(0, 1)
    steps = np.ceil(shares * (inks.HEAT_STEPS - 1)).astype(np.uint32)
    columns, rows = camera.centers(frame.window, ys, xs)
    if camera.zoom.width <= 2:
        # The shade tells the step where the terminal shows no colors.
        for column in (columns, columns + 1):
            canvas.scatter(column, rows, codes(_SHADES)[steps], steps + inks.heat(0))
            seen = (column >= 0) & (column < canvas.width) & (rows >= 0) & (rows < canvas.height)
            canvas.ground[rows[seen], column[seen]] = steps[seen] + inks.heat(0)
        return
    room = min(camera.zoom.width - 3, 7)
    left = max(face.right - room, -(room // 2))
    if not camera.zoom.boxed:
        room, left = camera.zoom.width - 1, 0
    for column, row, step, value in zip(columns.tolist(), rows.tolist(), steps.tolist(), heat[ys, xs], strict=True):
        ink = inks.HEAT_DARK if step > 6 else inks.HEAT_LIGHT
        canvas.text(left + column, row + face.y, _brief(value, room).center(room), ink, ground=inks.heat(step))


def _brief(value: float, room: int) -> str:
    """As many digits as fit."""
    spellings = [f"{value:.{digits}g}" for digits in (7, 5, 4, 3, 2)]
    spellings += [f"{value / unit:.0f}{suffix}" for unit, suffix in ((1, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"))]
    return next((each for each in spellings if len(each) <= room), "#")


def _marks(canvas: Canvas, camera: Camera, pes: NDArray[np.intp], ink: int) -> None:
    zoom = camera.zoom
    columns, rows = camera.centers(Rect(0, 0, 0, 0), pes[:, 1] // zoom.scale, pes[:, 0] // zoom.scale)
    right, up = max(zoom.width // 2 - 2, 1), max(zoom.height // 2 - 1, 0)
    canvas.scatter(columns + right, rows - up, "!", ink, inks.BOLD | inks.REVERSE)


def _selection(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    for item in scene.selection:
        for path in item.paths:
            _highlight(canvas, camera, path)
        if item.rect and not item.paths:
            if camera.zoom.boxed and item.kind != "port":
                canvas.boxes([(camera.box(item.rect), inks.ACCENT)], DOUBLE, over=_LINES)
            else:
                canvas.fill(camera.inside(item.rect), inks.SELECTED)
    if scene.area:
        canvas.fill(camera.inside(scene.area), inks.SELECTED)
    for ghost in scene.ghosts:
        canvas.fill(camera.inside(ghost), inks.SELECTED)
        if camera.zoom.boxed:
            canvas.boxes([(camera.box(ghost), inks.ACCENT)], DASHED, over=_LINES + DOUBLE)
    for trail in scene.trails:
        corners = _corners(camera, trail)
        canvas.line(corners, DOUBLE, inks.ACCENT, over=_LINES + HEAVY + DASHED)


def _corners(camera: Camera, path: Sequence[Point]) -> list[tuple[int, int]]:
    """Only where the path turns. Two PEs that share no row or column are joined by way of a corner."""
    turns = list(path[:1])
    for before, after in pairwise(path):
        is_askew = before.x != after.x and before.y != after.y
        for pe in [Point(after.x, before.y), after] if is_askew else [after]:
            if len(turns) > 1 and (turns[-2].x == turns[-1].x == pe.x or turns[-2].y == turns[-1].y == pe.y):
                turns.pop()
            turns.append(pe)
    return [camera.center(*pe) for pe in turns]


def _highlight(canvas: Canvas, camera: Camera, path: Sequence[Point]) -> None:
    for start, end in pairwise(_corners(camera, path)):
        (x, y), (right, bottom) = sorted((start, end))
        where = canvas.clip(Rect(x, y, right - x + 1, bottom - y + 1))
        canvas.ground[where], canvas.flags[where] = inks.SELECTED, inks.BOLD


def _cursor(canvas: Canvas, camera: Camera, cursor: Point, face: Rect) -> None:
    column, row = camera.center(*cursor)
    zoom = camera.zoom
    if zoom.height >= ROUTES.height:
        x, y, width, height = camera.inside(Rect(*cursor, 1, 1))
        for right, down, corner in (
            (1, 0, "┌"),
            (width - 2, 0, "┐"),
            (1, height - 1, "└"),
            (width - 2, height - 1, "┘"),
        ):
            canvas.label(x + right, y + down, corner, inks.ACCENT, inks.BOLD)
    where = canvas.clip(face._replace(x=column + face.x, y=row + face.y))
    canvas.ink[where], canvas.ground[where], canvas.flags[where] = inks.ACCENT, inks.GROUND, inks.REVERSE | inks.BOLD


def _rulers(canvas: Canvas, camera: Camera, painter: Painter, cursor: Point | None) -> None:
    window, zoom, margin = camera.window(painter.extent), camera.zoom, gutter(painter)

    def above(x: int, ink: int, flags: int = 0) -> None:
        column = camera.center(x, 0)[0] - (len(str(x)) // 2 if zoom.boxed else 0)
        if column >= 0:
            canvas.label(column + margin - 1, 0, f" {x} ", ink, flags, over=" ")

    def beside(y: int, ink: int, flags: int = 0) -> None:
        if (row := camera.center(0, y)[1]) >= 0:
            canvas.label(0, row + 1, str(y).rjust(margin - 1), ink, flags, over=" ")

    if cursor:
        above(cursor.x, inks.ACCENT, inks.BOLD)
        beside(cursor.y, inks.ACCENT, inks.BOLD)
    across = zoom.scale * (1 if zoom.boxed else 4)
    for x in range(-(-window.x // across) * across, window.right, across):
        above(x, inks.FAINT)
    down = zoom.scale * (1 if zoom.boxed else 2)
    for y in range(-(-window.y // down) * down, window.bottom, down):
        beside(y, inks.FAINT)
