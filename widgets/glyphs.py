"""How a PE's state and a router's wavelets look, on any machine."""

from __future__ import annotations

import numpy as np

from meshwright.engine.runs.views import Activity, Frame, Traffic
from meshwright.widgets import inks
from meshwright.widgets.camera import Camera
from meshwright.widgets.canvas import Canvas, codes
from meshwright.widgets.painter import Meaning

ACTIVITIES = {
    Activity.EMPTY: Meaning("·", inks.FAINT, "no code"),
    Activity.IDLE: Meaning("○", inks.TEXT, "idle"),
    Activity.WAITING: Meaning("◐", inks.WARNING, "waiting for a wavelet, or for room to send one"),
    Activity.BUSY: Meaning("●", inks.SUCCESS, "busy"),
    Activity.FAULT: Meaning("X", inks.ERROR, "stopped by a fault"),
}
MOVING, STALLED = "■", "□"

_GLYPHS = codes("".join(each.glyph for each in ACTIVITIES.values()))
_INKS = np.array([each.ink for each in ACTIVITIES.values()], np.uint32)


def draw_activity(
    canvas: Canvas, camera: Camera, frame: Frame, least: Activity = Activity.IDLE, offset: tuple[int, int] = (0, 0)
) -> None:
    """A glyph for each cell of the frame that is at least as active as `least`."""
    if frame.scale == camera.zoom.scale:
        ys, xs = np.nonzero(frame.activity >= least)
        columns, rows = camera.centers(frame.window, ys, xs)
        states = frame.activity[ys, xs]
        canvas.scatter(columns + offset[0], rows + offset[1], _GLYPHS[states], _INKS[states])


def wavelets(traffic: Traffic, room: int) -> str:
    return (STALLED if traffic.stalled else MOVING) * min(traffic.held, room)
