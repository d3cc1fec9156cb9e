"""Paints a card: its panels and cores, the groups and shards on them, the DRAM banks, and transfers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from meshwright.engine.card import facts
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.runs.views import Activity, Entry, Frame, Inspection, Traffic
from meshwright.widgets import inks
from meshwright.widgets.camera import Camera
from meshwright.widgets.canvas import Canvas
from meshwright.widgets.card.cells import CORES, DOTS, DRAWINGS, LIST, Cell
from meshwright.widgets.card.placements import (
    LEGEND,
    LINES,
    Placements,
    Shape,
    draw_shard,
    name_shape,
    shard_text,
    topmost,
)
from meshwright.widgets.glyphs import ACTIVITIES, draw_activity
from meshwright.widgets.painter import Item, Meaning, Painter, Scene

_BANK = "▤"
_ARROWS = {Direction.EAST: "▶▷", Direction.SOUTH: "▼▽", Direction.WEST: "◀◁", Direction.NORTH: "▲△"}
"""Moving, and queued."""


class CardPainter(Painter):
    home = CORES
    zooms = tuple(DRAWINGS)

    def __init__(self, image: Image) -> None:
        self.image, self._spec = image, image.target.card
        self.extent = self.bounds = image.bounds
        self._placements = Placements(image)

    @property
    def colors(self) -> Sequence[int]:
        """The two NoCs."""
        return 0, 1

    def items(self, frame: Frame | None = None) -> list[Item]:
        return self._placements.sections()

    def item_at(self, pe: Point, reach: int = 0) -> Item | None:
        return self._placements.item_at(pe)

    def title(self, pe: Point) -> str:
        return facts.core_title(self.image, pe)

    def entries(self, pe: Point, inspection: Inspection | None) -> list[Entry]:
        if inspection:
            return list(inspection.entries)
        return facts.core_entries(self.image, pe) if self.bounds.contains(pe) else []

    def legend(self) -> list[Meaning]:
        return [
            ACTIVITIES[Activity.IDLE],
            ACTIVITIES[Activity.WAITING]._replace(text="waiting for a message or a transfer"),
            *(ACTIVITIES[each] for each in (Activity.BUSY, Activity.FAULT)),
            Meaning("24", inks.TEXT, "a core's number; the rulers give its column and row"),
            Meaning("NoC", inks.FAINT, "its place on the NoC is along the bottom and the right"),
            Meaning("r2", inks.region(0), "its rank in the selected group, or else the smallest"),
            *LEGEND,
            Meaning("▮▯▯", inks.SUCCESS, "the share of its L1 that is taken in the selected step, or at the fullest"),
            Meaning(
                f"{_BANK}3", inks.PRIMARY, "DRAM bank 3 and its place on NoC 0; on an edge, the row where a bank is"
            ),
            Meaning("▶ ▼", inks.route(0), "a transfer on NoC 0"),
            Meaning("◀ ▲", inks.route(1), "a transfer on NoC 1"),
            Meaning("▷ ◁", inks.route(0), "transfers that queue for one link"),
        ]

    def paint(self, canvas: Canvas, camera: Camera, scene: Scene) -> None:
        window, stacked = camera.window(self.extent), self._placements.stacked(scene)
        for shape in stacked:
            for block in shape.group.blocks:
                canvas.fill(camera.inside(block), inks.tint(shape.hue))
        if camera.zoom.boxed:
            self._paint_outlines(canvas, camera, stacked)
        elif camera.zoom is LIST:
            for columns in self._spec.panels[1:]:
                for y in range(self.image.height):
                    column, row = camera.corner(columns.start, y)
                    canvas.text(column - 1, row, "│", inks.FAINT)
        step = next((item.keys[1] for item in scene.selection if item.keys[:1] == ("steps",)), None)
        for pe in window.points():
            cell = self._cell(scene, pe, topmost(stacked, pe), step)
            DRAWINGS[camera.zoom](canvas, camera.inside(Rect(*pe, 1, 1)), cell)
        draw_activity(canvas, camera, Frame(window, 1, np.full((window.height, window.width), Activity.IDLE, np.uint8)))
        if scene.frame:
            draw_activity(canvas, camera, scene.frame, Activity.WAITING)
            for traffic in scene.frame.traffic:
                if scene.color in (None, traffic.color):
                    _paint_traffic(canvas, camera, traffic)
        if camera.zoom is not DOTS:
            self._paint_margins(canvas, camera)

    def _paint_outlines(self, canvas: Canvas, camera: Camera, stacked: list[Shape]) -> None:
        panels = [Rect(columns.start, 0, len(columns), self.image.height) for columns in self._spec.panels]
        canvas.boxes((camera.box(panel), inks.FAINT) for panel in panels)
        for shape in stacked:
            canvas.boxes((camera.box(block), inks.region(shape.hue)) for block in shape.group.blocks)
        for shape in reversed(stacked):
            name_shape(canvas, camera, shape)
        for tile, _ in self._spec.banks:
            if tile.y in self._spec.rows:
                column = camera.corner(sum(x < tile.x for x in self._spec.columns), 0)[0]
                canvas.text(column, camera.center(0, self._spec.rows.index(tile.y))[1], _BANK, inks.PRIMARY)

    def _cell(self, scene: Scene, pe: Point, shape: Shape | None, step: str | None) -> Cell:
        used = sum(self.image.bytes_at(pe, step).values())
        number = pe.y * self.image.width + pe.x
        memory = used, self.image.target.data_bytes
        return Cell(pe, number, self._spec.tile(number), shape, self._placements.shards_at(pe, scene), memory)

    def _paint_margins(self, canvas: Canvas, camera: Camera) -> None:
        """NoC coordinates along the right and the bottom; under those the banks, and names that found no edge."""
        whole, spec, line = camera.box(self.extent), self._spec, int(camera.zoom.boxed)
        right, bottom = whole.right + line, whole.bottom - line
        for y, noc_y in enumerate(spec.rows):
            canvas.label(right, camera.center(0, y)[1], f"{noc_y:<2}", inks.FAINT)
        for x, noc_x in enumerate(spec.columns):
            canvas.label(camera.center(x, 0)[0], bottom, str(noc_x), inks.FAINT, over=LINES)
        if right + len("NoC") - 1 <= canvas.width:
            canvas.text(right - 1, bottom, "NoC", inks.FAINT)
        in_dram = [each for each in self.image.tensors if each.sharding.layout.has_dram_buffer_type]
        room = whole.width // len(spec.banks)
        for bank, (tile, _) in enumerate(spec.banks):
            x, name = whole.x + bank * room, f"{_BANK}{bank} "
            canvas.text(x, bottom + 1, f"{name}{tile.x},{tile.y}"[: room if room > 8 else len(name)], inks.FAINT)
            canvas.text(x, bottom + 1, name, inks.PRIMARY, inks.BOLD)
            for row, tensor in enumerate(in_dram, bottom + 2):
                if bank in tensor.banks and row < canvas.height:
                    draw_shard(canvas, x, row, shard_text(tensor, tensor.banks.index(bank), max(room - 1, 2)))
        x = whole.x
        for item, _, hue, _ in () if line else self._placements.shapes:
            canvas.text(x, bottom + 2 + len(in_dram), f" {item.name} ", inks.region(hue), inks.BOLD, inks.tint(hue))
            x += len(item.name) + 3


def _paint_traffic(canvas: Canvas, camera: Camera, traffic: Traffic) -> None:
    """An arrow on the side of the cell that the link leaves by, each NoC in a lane of its own."""
    zoom, heading = camera.zoom, Direction(traffic.toward)
    (x, y), (column, row) = camera.corner(*traffic.pe), camera.center(*traffic.pe)
    sides = {
        Direction.EAST: (x + zoom.width, row),
        Direction.WEST: (x, row + 1),
        Direction.SOUTH: (column + 1, y + zoom.height),
        Direction.NORTH: (column - 1, y),
    }
    place = sides[heading] if zoom.boxed else (x + zoom.width - 1 - (zoom is LIST and traffic.color == 0), y)
    canvas.text(*place, _ARROWS[heading][traffic.stalled], inks.route(traffic.color), inks.BOLD)
