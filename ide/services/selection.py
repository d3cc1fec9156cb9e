"""The one selection that every pane shares. It follows the cursor, apart from what has been marked."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.geometry import Point, Rect
from meshwright.ide.feature import Refusal, Service
from meshwright.widgets.painter import Item, enclosing, flatten


class Selection(Service):
    items: tuple[Item, ...] = ()
    area: Rect | None = None
    """The selected PEs."""
    outline: Sequence[Item] = ()
    marked: Sequence[Item] = ()
    anchor = Point(0, 0)
    _awaited: tuple[str, ...] | None = None
    _listed: object = None

    def select(self, items: Sequence[Item], area: Rect | None = None) -> None:
        ide = self.ide
        self.items, self.area = tuple({item.key: item for item in (*self.marked, *items)}.values()), area
        ide.bench.fabric.amend(selection=self.items, area=area)
        ide.bench.outline.select(self.items)
        ide.tell(lambda each: each.selection_changed())

    def go_to(self, item: Item) -> None:
        fabric = self.ide.bench.fabric
        if item.rect:
            if not item.rect.contains(fabric.cursor) or item.paths:
                fabric.go_to(item.paths[0][0] if item.paths else Point(item.rect.x, item.rect.y))
            if fabric.camera.fits(item.rect):
                fabric.reveal(item.rect)
        if item.kind == "color" or any(each.kind == "color" for each in self.items):
            fabric.isolate(int(item.name) if item.kind == "color" else None)
        self.select([item])

    def go_to_pe(self, pe: Point) -> None:
        self.ide.bench.fabric.go_to(pe)
        self.cursor_moved()

    def cursor_moved(self) -> None:
        """The cursor leads the mode, if there is one, and otherwise the selection."""
        if self.ide.mode:
            return self.ide.mode.cursor_moved()
        self.ide.bench.fabric.amend(trails=())
        self.select(self.under_cursor())

    def expect(self, keys: tuple[str, ...] | None) -> None:
        """Selects an entry once the edit that makes it has been compiled."""
        self._awaited = keys

    def current(self, kind: str | None = None, what: str = "something") -> Item:
        """The item selected last, for an action to work on."""
        found = [item for item in self.items if kind in (None, item.kind)]
        if not found:
            raise Refusal(f"Put the cursor on {what} first, or select it in the outline.")
        return found[-1]

    def region(self) -> Item:
        """The selected region, or the one that the selected port or entry belongs to."""
        owners = [item.keys[1] for item in self.items if item.keys[:1] == ("regions",) and len(item.keys) > 1]
        found = (item for item in self.all_regions() if owners and item.name == owners[-1])
        return next(found, None) or self.current("region", "a region")

    @property
    def regions(self) -> list[Item]:
        """Those among the selected items."""
        return [item for item in self.items if item.kind == "region"]

    def all_regions(self) -> list[Item]:
        return [item for item in flatten(self.outline) if item.kind == "region"]

    def under_cursor(self) -> list[Item]:
        fabric = self.ide.bench.fabric
        item = fabric.painter.item_at(fabric.cursor, fabric.camera.zoom.scale - 1) if fabric.painter else None
        return [item] if item else []

    def select_area(self, start: Point, end: Point) -> None:
        """The PEs between two corners, with the regions that they touch."""
        self.anchor, area = start, enclosing([Rect(*start, 1, 1), Rect(*end, 1, 1)])
        self.select([item for item in self.all_regions() if item.rect and item.rect.intersect(area).area], area)

    def opened(self) -> None:
        self.marked, self._awaited = (), None
        self.ide.bench.fabric.isolate(None)
        self.ide.bench.fabric.show_heat(None)

    def layout_changed(self) -> None:
        self.relist()
        items = list(flatten(self.outline))
        known = {item.key: item for item in items}
        self.marked = [known[item.key] for item in self.marked if item.key in known]
        if awaited := next((item for item in items if item.keys == self._awaited), None):
            self.marked, self._awaited = (), None
            return self.go_to(awaited)
        kept = [known[item.key] for item in self.items if item.key in known]
        self.select(kept or self.under_cursor(), self.area)

    def updated(self) -> None:
        if self.ide.update and self.ide.update.frame.streams != self._listed:
            self.relist()

    def relist(self) -> None:
        ide = self.ide
        painter, frame = ide.bench.fabric.painter, ide.update.frame if ide.update else None
        sections = painter.items(frame) if painter else []
        for feature in ide.all_features:
            sections = feature.sections(sections)
        self.outline, self._listed = sections, frame and frame.streams
        ide.bench.outline.show(sections)
