"""Paints a card: its panels and cores, the groups and shards on them, the DRAM banks, and transfers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from meshwright.engine.card.placed import bytes_at
from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.runs.views import Activity, Frame, Traffic
from meshwright.engine.wafer.image import Image
from meshwright.widgets import inks
from meshwright.widgets.camera import Camera, Zoom
from meshwright.widgets.canvas import HEAVY, Canvas
from meshwright.widgets.card.placements import (
    LEADER,
    LEGEND,
    Placements,
    Shape,
    draw_shard,
    name_shape,
    shard_mark,
    shard_text,
    topmost,
)
from meshwright.widgets.glyphs import ACTIVITIES, STALLED, draw_activity
from meshwright.widgets.painter import Item, Meaning, Painter, Scene

SLICES, CORES, RANKS = Zoom("slices", 24, 6), Zoom("cores", 10, 4), Zoom("ranks", 8, 3)
LIST, DOTS = Zoom("list", 6, 1), Zoom("dots", 2, 1)
_BANK = "▤"
_ARROWS = {Direction.EAST: "▶", Direction.SOUTH: "▼", Direction.WEST: "◀", Direction.NORTH: "▲"}


class CardPainter(Painter):
    home = CORES
    zooms = (SLICES, CORES, RANKS, LIST, DOTS)

    def __init__(self, image: Image) -> None:
        self.image, self._spec = image, image.target.card
        self.extent = image.bounds
        self.bounds = self.extent._replace(height=image.height + 1)  # the banks are drawn below the cores
        self._placements = Placements(image)

    @property
    def colors(self) -> Sequence[int]:
        """The two NoCs."""
        return 0, 1

    def items(self, frame: Frame | None = None) -> list[Item]:
        return self._placements.sections()

    def item_at(self, pe: Point, reach: int = 0) -> Item | None:
        return self._placements.item_at(pe)

    def legend(self) -> list[Meaning]:
        return [
            ACTIVITIES[Activity.IDLE],
            ACTIVITIES[Activity.WAITING]._replace(text="waiting for a message or a transfer"),
            *(ACTIVITIES[each] for each in (Activity.BUSY, Activity.FAULT)),
            Meaning("24", inks.TEXT, "a core's number; the rulers give its column and row"),
            Meaning("1,4", inks.FAINT, "its place on the NoC, as along the bottom and the right"),
            Meaning("r2", inks.region(0), "its rank in the selected group, or else the smallest"),
            *LEGEND,
            Meaning("▮▯▯", inks.SUCCESS, "the share of its L1 that tensors take"),
            Meaning(f"{_BANK}3", inks.PRIMARY, "DRAM bank 3; its number marks the row where it answers NoC 0"),
            Meaning("▶ ▼", inks.route(0), "a transfer on NoC 0"),
            Meaning("◀ ▲", inks.route(1), "a transfer on NoC 1"),
            Meaning(STALLED, inks.route(0), "transfers that wait for one link"),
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
        for pe in window.points():
            self._paint_core(canvas, camera, scene, pe, topmost(stacked, pe))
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
            canvas.boxes(((camera.box(block), inks.region(shape.hue)) for block in shape.group.blocks), HEAVY)
        for shape in reversed(stacked):
            name_shape(canvas, camera, shape)
        for bank, (tile, _) in enumerate(self._spec.banks):
            if tile.y in self._spec.rows:
                column = camera.corner(sum(x < tile.x for x in self._spec.columns), 0)[0]
                canvas.text(
                    column, camera.center(0, self._spec.rows.index(tile.y))[1], f"{bank:x}", inks.PRIMARY, inks.BOLD
                )

    def _paint_core(self, canvas: Canvas, camera: Camera, scene: Scene, pe: Point, shape: Shape | None) -> None:
        zoom, core, (x, y, width, _) = camera.zoom, pe.y * self.image.width + pe.x, camera.inside(Rect(*pe, 1, 1))
        ink, flags = (inks.region(shape.hue), inks.BOLD) if shape else (inks.FAINT, 0)
        shards, leader = self._placements.shards_at(pe, scene), LEADER * bool(shape and pe in shape.leaders)
        mark = leader or (shard_mark(*shards[0]) if shards else "")
        rank = f"r{shape.group.rank(pe)}" if shape and shape.item.kind == "group" else ""
        tile = self._spec.tile(core)
        if zoom is DOTS:
            canvas.text(x + 1, y, mark, inks.ACCENT, inks.BOLD)
        elif zoom is LIST:
            canvas.text(x + 1, y, str(core), ink, flags)
            canvas.text(x + 1 + len(str(core)), y, mark, inks.ACCENT, inks.BOLD)
        elif zoom is RANKS:
            canvas.text(x, y, f"{core:3}", ink, flags)
            canvas.text(x + 5, y, leader, inks.ACCENT, inks.BOLD)
            if shards:
                draw_shard(canvas, x + 1, y + 1, shard_text(*shards[0], width - 1))
            else:
                canvas.text(x + 1, y + 1, rank, ink)
        else:
            is_closest = zoom is SLICES
            place = f"NoC {tile}" if is_closest else f"{tile.x},{tile.y}"
            canvas.text(x, y, f" core {core}" if is_closest else str(core), ink, flags)
            canvas.text(x + width - len(place) - is_closest, y, place, inks.FAINT)
            canvas.text(
                x + is_closest, y + 1, f"{rank} {shape.item.name[:9]}" if rank and shape and is_closest else rank, ink
            )
            canvas.text(x + width - 1 - is_closest, y + 1 + is_closest, leader, inks.ACCENT, inks.BOLD)
            for line, shard in enumerate(shards[: 1 + is_closest]):
                draw_shard(
                    canvas,
                    x + is_closest,
                    y + 2 + is_closest + line,
                    shard_text(*shard, width - 1 if is_closest else 5),
                )
            if shards:
                cells = 6 if is_closest else 3
                self._paint_gauge(canvas, x + width - cells - is_closest, y + 2 - is_closest, pe, cells)

    def _paint_gauge(self, canvas: Canvas, x: int, y: int, pe: Point, cells: int) -> None:
        used, room = sum(bytes_at(self.image.tensors, pe).values()), self.image.target.data_bytes
        filled = min(-(-used * cells // room), cells)
        canvas.text(x, y, "▯" * cells, inks.FAINT)
        canvas.text(x, y, "▮" * filled, inks.ERROR if used > room else inks.SUCCESS)

    def _paint_margins(self, canvas: Canvas, camera: Camera) -> None:
        """NoC coordinates to the right and below, and under those the banks."""
        whole, spec = camera.box(self.extent), self._spec
        for y, noc_y in enumerate(spec.rows):
            canvas.text(whole.right + camera.zoom.boxed, camera.center(0, y)[1], str(noc_y), inks.FAINT)
        for x, noc_x in enumerate(spec.columns):
            canvas.text(camera.center(x, 0)[0], whole.bottom, str(noc_x), inks.FAINT)
        canvas.text(whole.right, whole.bottom, "NoC", inks.FAINT)
        in_dram = [each for each in self.image.tensors if each.sharding.layout.has_dram_buffer_type]
        room = whole.width // len(spec.banks)
        for bank, (tile, _) in enumerate(spec.banks):
            x, y, name = whole.x + bank * room, whole.bottom + 1, f"{_BANK}{bank}"
            canvas.text(x, y, name, inks.PRIMARY, inks.BOLD)
            if room > len(name) + 5:
                canvas.text(x + len(name) + 1, y, f"{tile.x},{tile.y}", inks.FAINT)
            for line, tensor in enumerate((each for each in in_dram if bank < each.sharding.count), 1):
                draw_shard(canvas, x, y + line, shard_text(tensor, bank, max(room - 1, 2)))
        if not camera.zoom.boxed:
            x = whole.x
            for shape in self._placements.shapes:
                canvas.text(
                    x,
                    whole.bottom + 2 + len(in_dram),
                    f" {shape.item.name} ",
                    inks.region(shape.hue),
                    inks.BOLD,
                    inks.tint(shape.hue),
                )
                x += len(shape.item.name) + 3


def _paint_traffic(canvas: Canvas, camera: Camera, traffic: Traffic) -> None:
    """An arrow on the side of the cell that the link leaves by."""
    zoom, (column, row), heading = camera.zoom, camera.center(*traffic.pe), Direction(traffic.toward)
    if zoom.boxed:
        across, down = zoom.width // 2, zoom.height // 2
        sides = {
            Direction.EAST: (zoom.width - across - 1, 0),
            Direction.WEST: (-across + (zoom is SLICES), 0),
            Direction.SOUTH: (1, zoom.height - down),
            Direction.NORTH: (-1, -down),
        }
        right, below = sides[heading]
    else:
        right, below = zoom.width - 1 - (zoom is LIST and traffic.color == 0), 0
    glyph = STALLED if traffic.stalled else _ARROWS[heading]
    canvas.text(column + right, row + below, glyph, inks.route(traffic.color), inks.BOLD)
