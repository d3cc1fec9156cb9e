"""Moving, resizing, stacking and aligning, by keys and by dragging. The layout recompiles on the way."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from uuid import uuid4

from textual.message import Message

from meshwright.engine.design import arranging
from meshwright.engine.design.document import Document
from meshwright.engine.geometry import Edge, Point, Rect
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Mode, Refusal
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.painter import Item

_FIXED_KINDS = ("port", "connection")
"""They follow their regions."""


class _Reshaping(Mode):
    """The items follow the cursor. However far they go, it is one step of undo."""

    def __init__(self, placing: Placing, items: Sequence[Item], start: Point, resizing: bool) -> None:
        verb = "Resize" if resizing else "Move"
        names = items[0].name if len(items) == 1 else f"{len(items)} things"
        self._placing, self._start, self._resizing = placing, start, resizing
        self._rects = [(item, item.rect) for item in items if item.rect]
        self._label, self._merge, self._text = f"{verb} {names}", uuid4().hex, placing.document.text
        self.prompt = f"{self._label} with the arrows"
        placing.ide.bench.fabric.amend(ghosts=tuple(rect for _, rect in self._rects))

    def cursor_moved(self) -> None:
        fabric = self._placing.ide.bench.fabric
        right, down = fabric.cursor.x - self._start.x, fabric.cursor.y - self._start.y
        if self._resizing:
            rects = [
                Rect(x, y, max(width + right, 1), max(height + down, 1)) for _, (x, y, width, height) in self._rects
            ]
        else:
            right = max(right, -min(rect.x for _, rect in self._rects))
            down = max(down, -min(rect.y for _, rect in self._rects))
            rects = [rect._replace(x=rect.x + right, y=rect.y + down) for _, rect in self._rects]

        def place(document: Document) -> None:
            for (item, _), rect in zip(self._rects, rects, strict=True):
                if not any(feature.place(item, rect) for feature in self._placing.ide.all_features):
                    raise Refusal(f"A {item.kind} cannot be {'resized' if self._resizing else 'moved'}.")

        if tuple(rects) != fabric.scene.ghosts:
            fabric.amend(ghosts=tuple(rects))
            self._placing.change(self._label, place, self._merge)

    def finish(self) -> None:
        self._placing.ide.bench.fabric.amend(ghosts=())

    def cancel(self) -> None:
        ide, document = self._placing.ide, self._placing.document
        ide.bench.fabric.go_to(self._start)
        self.finish()
        if document.text != self._text:
            document.undo()
            ide.announce_edit()


class Placing(Feature):
    group, rank = "Lay out", 1
    _drag: Callable[[Fabric.Dragged], None] | None = None
    _resizing = False

    def place(self, item: Item, rect: Rect) -> bool:
        if item.kind == "region" and self._resizing:
            arranging.resize_region(self.document, item.name, rect)
        elif item.kind == "region":
            arranging.move_region(self.document, item.name, Point(rect.x, rect.y))
        elif item.kind == "stream" and not self._resizing:
            self.document.set((*item.keys, "at"), [rect.x, rect.y])
        else:
            return False
        return True

    def _movable(self) -> list[Item]:
        return [item for item in self.ide.selection.items if item.rect and item.keys and item.kind not in _FIXED_KINDS]

    def _reshape(self, items: Sequence[Item], start: Point, resizing: bool) -> None:
        self._resizing = resizing
        self.ide.enter(_Reshaping(self, items, start, resizing))
        self.ide.bench.show(self.ide.bench.fabric, focus=True)

    @action("move", "Move the selection", "m", edits=True)
    def move(self) -> None:
        self.require_design()
        items = self._movable() or [self.ide.selection.region()]
        self._reshape(items, self.ide.bench.fabric.cursor, resizing=False)

    @action("resize", "Resize, from the south-east corner", "r", edits=True)
    def resize(self) -> None:
        self.require_design()
        fabric = self.ide.bench.fabric
        item = (self._movable() or [self.ide.selection.region()])[-1]
        if item.rect:
            fabric.go_to(Point(item.rect.right - 1, item.rect.bottom - 1))
            self._reshape([item], fabric.cursor, resizing=True)

    @action("arrange", "Stack or align the selected regions", "A", edits=True)
    def arrange(self) -> None:
        self.require_design()
        image = self.ide.image
        names = [item.name for item in self.ide.selection.regions]
        if image is None or len(names) < 2:
            raise Refusal(
                f"Select two regions or more first: {self.ide.table.key_of('keep-selected')} keeps one selected."
            )
        ways: dict[str, Callable[[Document], object]] = {
            f"Stack {way}{apart}": partial(arranging.stack, image=image, names=names, vertical=vertical, gap=gap)
            for way, vertical in (("left to right", False), ("top to bottom", True))
            for apart, gap in (("", 0), (", one PE apart", 1))
        }
        ways |= {f"Align {edge} edges": partial(arranging.align, image=image, names=names, edge=edge) for edge in Edge}
        choices = [Choice(label, label) for label in ways]
        self.ide.ask(Picker(f"Arrange {', '.join(names)}", choices, lambda label: self.change(label, ways[label])))

    def handle(self, message: Message) -> None:
        if isinstance(message, Fabric.Dragged):
            drag = self._drag or self._begin(message)
            self._drag = None if message.done else drag
            drag(message)

    def _begin(self, drag: Fabric.Dragged) -> Callable[[Fabric.Dragged], None]:
        """What a drag does depends on what it takes hold of."""
        ide, painter = self.ide, self.ide.bench.fabric.painter
        if ide.mode:
            return self._lead_mode
        if painter is None or drag.adding or ide.project is None or ide.project.document is None:
            return self._select
        if port := painter.port_at(drag.camera, *drag.grip):
            return partial(self._pull_wire, port)
        listed = (item for section in ide.selection.outline for item in section.children)
        if cornered := next((item for item in listed if _at_corner(item, drag)), None):
            ide.selection.select([cornered])
            self._reshape([cornered], drag.start, resizing=True)
            return self._lead_mode
        item = painter.item_at(drag.start)
        if item is None or item.kind in _FIXED_KINDS:
            return self._draw
        if item.key not in [each.key for each in ide.selection.items]:
            ide.selection.select([item])
        self._reshape(self._movable(), drag.start, resizing=False)
        return self._lead_mode

    def _lead_mode(self, drag: Fabric.Dragged) -> None:
        self.ide.bench.fabric.go_to(drag.end)
        if self.ide.mode:
            self.ide.guarded(self.ide.mode.cursor_moved)
        if drag.done:
            self.ide.leave_mode()

    def _select(self, drag: Fabric.Dragged) -> None:
        self.ide.selection.select_area(drag.start, drag.end)

    def _draw(self, drag: Fabric.Dragged) -> None:
        self._select(drag)
        if drag.done and not self.ide.selection.items:
            self.ide.perform("new")

    def _pull_wire(self, port: Item, drag: Fabric.Dragged) -> None:
        fabric = self.ide.bench.fabric
        fabric.amend(trails=() if drag.done else ((drag.start, drag.end),))
        if drag.done and fabric.painter:
            other = fabric.painter.port_at(fabric.camera, *drag.spot) or fabric.painter.item_at(drag.end)
            self.ide.tell(lambda each: each.port_dropped(port.name, other))


def _at_corner(item: Item, drag: Fabric.Dragged) -> bool:
    if item.rect is None or item.kind in (*_FIXED_KINDS, "stream") or not drag.camera.zoom.boxed:
        return False
    box, (column, row) = drag.camera.box(item.rect), drag.grip
    return box.right - 3 <= column <= box.right and row == box.bottom - 1
