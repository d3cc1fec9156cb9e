"""Paints a wafer image layer by layer: ground, regions, routes, ports, streams, PEs, wavelets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.geometry import Direction, Edge, Point, Rect
from meshwright.engine.image.placed import PlacedRegion
from meshwright.engine.image.wafer import PlacedPort, WaferImage
from meshwright.engine.runs.views import Activity, Entry, Frame, Inspection, Traffic
from meshwright.widgets import inks
from meshwright.widgets.camera import CELLS, COMPACT, ROUTERS, ROUTES, Camera, zooms_out
from meshwright.widgets.canvas import BLANK, DASHED, HEAVY, Canvas, codes, shorten
from meshwright.widgets.glyphs import ACTIVITIES, MOVING, STALLED, draw_activity, wavelets
from meshwright.widgets.painter import Item, Meaning, Painter, Scene, enclosing, section
from meshwright.widgets.wafer import items
from meshwright.widgets.wafer.links import DEAD_END, Links, draw_links
from meshwright.widgets.wafer.names import PLAIN, name_regions
from meshwright.widgets.wafer.routers import GLYPH_OFFSET, draw_routers

_STREAM = "▣"
_CELLS_A_NUMBER = 6
"""How often a route shows its color's number where a PE is one cell."""
_OUTWARD = {Edge.LEFT: (-1, 0), Edge.RIGHT: (1, 0), Edge.TOP: (0, -1), Edge.BOTTOM: (0, 1)}


class WaferPainter(Painter):
    home = ROUTES

    image: WaferImage

    def __init__(self, image: WaferImage) -> None:
        self.image, self.ports = image, image.ports
        used = [region.rect for region in image.regions] + [Rect(*stream.pe, 1, 1) for stream in image.streams]
        self.extent = enclosing([image.bounds, Rect(0, 0, image.target.width, image.target.height)])
        self.zooms = (ROUTERS, ROUTES, COMPACT, CELLS, *zooms_out(self.extent.width, self.extent.height))
        self._links = Links(image.routes)
        arms, _ = self._links.overview(None, 1)
        if arms.any():
            (top, bottom), (left, right) = (np.flatnonzero(arms.any(axis))[[0, -1]].tolist() for axis in (1, 0))
            used.append(Rect(left, top, right - left + 1, bottom - top + 1))
        self.bounds = enclosing(used) if used else Rect(0, 0, 1, 1)
        self._rects = np.array([region.rect for region in image.regions], np.intp).reshape(-1, 4)

    @property
    def colors(self) -> Sequence[int]:
        return sorted(self.image.routes.planes)

    def items(self, frame: Frame | None = None) -> list[Item]:
        progress = frame.streams if frame else {}
        return [
            section("Regions", self._regions),
            section("Connections", self._connections),
            section("Streams", [items.stream_item(each, progress.get(each.name)) for each in self.image.streams]),
            section("Colors", items.color_items(self.image)),
        ]

    def item_at(self, pe: Point, reach: int = 0) -> Item | None:
        streams = [items.stream_item(stream, None) for stream in self.image.streams]
        for distance in sorted({0, reach}):
            near = Rect(pe.x - distance, pe.y - distance, 2 * distance + 1, 2 * distance + 1)
            if (hits := self._overlapping(near)).size:
                return self._regions[int(hits[np.argmin(self._rects[hits, 2] * self._rects[hits, 3])])]
            for item in (*streams, *self._connections):
                if item.kind == "stream" and item.rect and item.rect.intersect(near).area:
                    return item
                if any(near.contains(point) for path in item.paths for point in path):
                    return item
        return None

    def entries(self, pe: Point, inspection: Inspection | None) -> list[Entry]:
        return list(inspection.entries if inspection else items.as_compiled(self.image, pe))

    def face(self, camera: Camera) -> Rect:
        return Rect(-9, GLYPH_OFFSET[1], 19, 1) if camera.zoom is ROUTERS else super().face(camera)

    def port_at(self, camera: Camera, column: int, row: int) -> Item | None:
        for port in self._ports_in(camera.window(self.extent)) if camera.zoom.boxed else ():
            right, down = self._to_edge(camera, port)
            pe = camera.pe_at(column - right, row - down)
            x, y = camera.center(*pe)
            if port.rect.contains(pe) and abs(x + right - column) <= 1 and y + down == row:
                return items.port_item(port)
        return None

    def legend(self) -> list[Meaning]:
        return [
            *ACTIVITIES.values(),
            Meaning("━3━▶", inks.route(3), "a route on color 3; + stands for more colors than fit"),
            Meaning(f"━3━{DEAD_END}", inks.route(3), "sent to a PE that does not take it"),
            Meaning("┄┄┄┄", inks.MUTED, "a connection that has no path"),
            Meaning("◇ ◆", inks.TEXT, "an input port, an output port"),
            Meaning(_STREAM, inks.PRIMARY, "where a host stream enters or leaves"),
            Meaning(f"{MOVING} {STALLED}", inks.route(0), "a wavelet on its way, a stalled one"),
        ]

    @cached_property
    def _regions(self) -> list[Item]:
        return items.region_items(self.image)

    @cached_property
    def _connections(self) -> list[Item]:
        return [items.connection_item(connection) for connection in self.image.connections]

    def _overlapping(self, window: Rect) -> NDArray[np.intp]:
        x, y, width, height = self._rects.T
        return np.flatnonzero(
            (x < window.right) & (x + width > window.x) & (y < window.bottom) & (y + height > window.y)
        )

    def paint(self, canvas: Canvas, camera: Camera, scene: Scene) -> None:
        everything = camera.window(self.extent)
        window, zoom = everything.intersect(self.image.bounds), camera.zoom
        regions = [(index, self.image.regions[index]) for index in self._overlapping(everything).tolist()]
        ys, xs = np.indices(camera.cells(everything)).reshape(2, -1)
        canvas.scatter(*camera.centers(everything, ys, xs), "·", inks.FAINT)
        if zoom.boxed:
            self._paint_boxes(canvas, camera, scene, window, regions)
        else:
            self._paint_cells(canvas, camera, scene, window, regions)
        offset = GLYPH_OFFSET if zoom is ROUTERS else (0, 0)
        if zoom.scale == 1:
            coded = (self.image.program_at[window.slices] >= 0).astype(np.uint8)
            draw_activity(canvas, camera, Frame(window, 1, coded), offset=offset)
        if scene.frame:
            draw_activity(canvas, camera, scene.frame, Activity.WAITING, offset)
            if zoom is not ROUTERS and zoom.scale == 1:
                self._paint_traffic(canvas, camera, scene.frame.traffic, scene.color)
        self._paint_streams(canvas, camera, scene.frame, everything, offset)
        name_regions(canvas, camera, regions)
        if zoom.height >= ROUTES.height and not scene.arrows:  # which would cut through the names
            for port in self._ports_in(everything):
                self._name_port(canvas, camera, port)

    def _links_in(self, scene: Scene, window: Rect) -> Links:
        """As they stand in the run, if its frame has them for all that is in view."""
        frame = scene.frame
        if frame and frame.routes and window.area and frame.window.intersect(window) == window:
            return Links(frame.routes, frame.window[:2])
        return self._links

    def _paint_boxes(
        self, canvas: Canvas, camera: Camera, scene: Scene, window: Rect, regions: list[tuple[int, PlacedRegion]]
    ) -> None:
        for index, region in regions:
            canvas.fill(camera.inside(region.rect), inks.tint(index))
        canvas.boxes((camera.box(region.rect), inks.region(index)) for index, region in regions)
        self._paint_unrouted(canvas, camera)
        if camera.zoom is ROUTERS:
            traffic = scene.frame.traffic if scene.frame else ()
            draw_routers(canvas, camera, self.image, self._links_in(scene, window), window, scene.color, traffic)
        else:
            draw_links(canvas, camera, self._links_in(scene, window), window, scene.color)
        everything = camera.window(self.extent)
        for port in self._ports_in(everything):
            seen = port.rect.intersect(everything)
            columns, rows = camera.centers(seen, *np.indices((seen.height, seen.width)).reshape(2, -1))
            right, down = self._to_edge(camera, port)
            ink = inks.TEXT if port.color is None else inks.route(port.color)
            canvas.scatter(columns + right, rows + down, "◇" if port.is_input else "◆", ink, over=PLAIN + DEAD_END)

    def _paint_cells(
        self, canvas: Canvas, camera: Camera, scene: Scene, window: Rect, regions: list[tuple[int, PlacedRegion]]
    ) -> None:
        scale = camera.zoom.scale
        self._paint_unrouted(canvas, camera)
        if scene.color is None:
            self._paint_overview(canvas, camera, scene, window)
        # The smallest come last, so that a thin region shows in a cell that it shares.
        for index, region in sorted(regions, key=lambda each: -each[1].rect.area):
            box = camera.box(region.rect)
            where = canvas.clip(box)
            canvas.ground[where], canvas.ink[where] = inks.tint(index), inks.region(index)
            outlined = box.height > 1 and box.width > 2
            canvas.chars[where] = ord(" " if scale == 1 or outlined else "█")
            if scale > 1 and outlined:
                canvas.boxes([(box, inks.region(index))])
        if scene.color is not None:
            self._paint_overview(canvas, camera, scene, window)

    def _paint_overview(self, canvas: Canvas, camera: Camera, scene: Scene, window: Rect) -> None:
        scale = camera.zoom.scale
        links = self._links_in(scene, window) if scale == 1 else self._links
        cells = Rect(window.x // scale, window.y // scale, *camera.cells(window)[::-1])
        arms, colors = (each[links.local(cells).slices] for each in links.overview(scene.color, scale))
        ys, xs = np.nonzero(arms)
        arms, colors = arms[ys, xs], colors[ys, xs]
        columns, rows = camera.centers(window, ys, xs)
        ink = np.array([inks.route(color) for color in range(colors.max(initial=0) + 1)], np.uint32)[colors]
        canvas.scatter(columns, rows, codes(HEAVY)[arms], ink)
        east = arms & Direction.EAST.value > 0
        canvas.scatter(columns[east] + 1, rows[east], "━", ink[east])
        numbered = (xs + cells.x + ys + cells.y) % _CELLS_A_NUMBER == _CELLS_A_NUMBER // 2
        for place, chosen, digits in ((0, numbered & (colors > 9), colors // 10), (1, numbered, colors % 10)):
            canvas.scatter(columns[chosen] + place, rows[chosen], codes("0123456789")[digits[chosen]], ink[chosen])

    def _paint_unrouted(self, canvas: Canvas, camera: Camera) -> None:
        for connection in self.image.connections:
            if not connection.paths or not all(connection.paths):
                (x, y), (right, bottom) = (
                    self._mouth(camera, port) for port in (connection.source, connection.destination)
                )
                middle = (x + right) // 2
                canvas.line([(x, y), (middle, y), (middle, bottom), (right, bottom)], DASHED, inks.MUTED, over=BLANK)

    def _ports_in(self, window: Rect) -> Iterator[PlacedPort]:
        return (port for port in self.image.ports if port.rect.intersect(window).area)

    @staticmethod
    def _to_edge(camera: Camera, port: PlacedPort) -> tuple[int, int]:
        right, down = _OUTWARD[port.edge]
        return right * (camera.zoom.width // 2), down * (camera.zoom.height // 2)

    def _mouth(self, camera: Camera, port: PlacedPort) -> tuple[int, int]:
        """Where the port's first lane crosses the edge of its region."""
        (column, row), (right, down) = camera.center(port.rect.x, port.rect.y), self._to_edge(camera, port)
        return column + right, row + down

    def _name_port(self, canvas: Canvas, camera: Camera, port: PlacedPort) -> None:
        column, row = self._mouth(camera, port)
        name = shorten(port.name, 8)
        before, after = column - len(name), column + 1
        places = {
            Edge.LEFT: [(after, row - 1), (after, row + 1)],
            Edge.RIGHT: [(before, row + 1), (before, row - 1)],
            Edge.TOP: [(before, row + 1), (after, row + 1)],
            Edge.BOTTOM: [(after, row - 1), (before, row - 1)],
        }
        canvas.label_somewhere(places[port.edge], name, inks.MUTED)

    def _paint_streams(
        self, canvas: Canvas, camera: Camera, frame: Frame | None, window: Rect, offset: tuple[int, int]
    ) -> None:
        for stream in self.image.streams:
            if not window.contains(stream.pe):
                continue
            column, row = camera.center(*stream.pe)
            if not self.image.program(*stream.pe):
                canvas.text(column + offset[0], row + offset[1], _STREAM, inks.PRIMARY, inks.BOLD)
            progress = frame.streams.get(stream.name) if frame else None
            count = f"{progress.done}/{progress.total}" if progress else ""
            if camera.zoom is ROUTERS:
                canvas.text(column - 6, row - 3, f"{stream.name[: 14 - len(count)]} {count}".ljust(15), inks.PRIMARY)
                continue
            name = shorten(stream.name, 12)
            for text, rows in (
                (name, (row - 1, row + 1)),
                (count if camera.zoom is ROUTES else "", (row + 1, row - 1)),
            ):
                starts = (column - len(text) // 2, column - len(text), column + 1)
                canvas.label_somewhere([(x, y) for y in rows for x in starts], text, inks.PRIMARY)

    @staticmethod
    def _paint_traffic(canvas: Canvas, camera: Camera, traffic: tuple[Traffic, ...], only: int | None) -> None:
        """Wavelets stand at the start of the link they are bound for, or beside their PE if it is its ramp."""
        room = camera.zoom.width // 5 or 1
        for each in traffic:
            if only not in (None, each.color):
                continue
            column, row = camera.center(*each.pe)
            text, ink = wavelets(each, room), inks.route(each.color)
            if not camera.zoom.boxed:
                canvas.text(column + 1, row, text, ink)
                continue
            spots = {
                Direction.EAST: (1, 0, text),
                Direction.WEST: (-len(text), 0, text),
                Direction.SOUTH: (0, 1, text[:1]),
                Direction.NORTH: (0, -1, text[:1]),
            }
            places = [spot for side, spot in spots.items() if each.toward & side.value]
            for right, down, glyphs in places or [(-len(text) - 1, int(camera.zoom is ROUTES), text)]:
                canvas.text(column + right, row + down, glyphs, ink)
