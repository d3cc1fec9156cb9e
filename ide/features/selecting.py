"""Selecting with the keys and the mouse."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from textual.message import Message

from meshwright.engine.geometry import Point
from meshwright.ide.actions import SIDES, Action, Scope, action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Refusal
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.painter import Item, flatten
from meshwright.widgets.rows import Rows

_COORDINATES = re.compile(r"\(?\s*(\d{1,9})[\s,]+(\d{1,9})\s*\)?")


class Selecting(Feature):
    group = "Select"

    def actions(self) -> Iterator[Action]:
        for side, step in SIDES.items():
            title, keys, run = f"Select PEs: stretch {side}", (f"shift+{side}",), partial(self._stretch, *step)
            yield Action(f"stretch-{side}", title, keys, Scope.FABRIC, group=self.group, run=run)
        yield from super().actions()

    def _stretch(self, right: int, down: int) -> None:
        fabric = self.ide.bench.fabric
        if self.ide.selection.area is None:
            self.ide.selection.anchor = fabric.cursor
        fabric.move_cursor(right, down)
        self.ide.selection.select_area(self.ide.selection.anchor, fabric.cursor)

    @action("keep-selected", "Keep this in the selection, or drop it", "v")
    def mark(self) -> None:
        focused = self.ide.focused
        row = focused.current if isinstance(focused, Rows) else None
        self._toggle([row.data] if row and isinstance(row.data, Item) else self.ide.selection.under_cursor())

    def _toggle(self, items: Sequence[Item]) -> None:
        marked = {item.key: item for item in self.ide.selection.marked}
        for item in items:
            if marked.pop(item.key, None) is None:
                marked[item.key] = item
        self.ide.selection.marked = list(marked.values())
        self.ide.selection.select(())

    def _add(self, items: Sequence[Item]) -> None:
        self.ide.selection.marked = self.ide.selection.items
        self._toggle(items)

    @action("select-all", "Select every region", "ctrl+a")
    def select_all(self) -> None:
        self.ide.selection.marked = self.ide.selection.all_regions()
        self.ide.selection.select(())

    @action("back-to-fabric", "Back to the fabric; there, clear the selection", "escape", scope=Scope.EVERYWHERE)
    def back(self) -> None:
        bench = self.ide.bench
        if self.ide.focused is bench.fabric:
            self.ide.selection.marked = ()
            self.ide.bench.fabric.isolate(None)
            self.ide.selection.cursor_moved()
        bench.show(bench.fabric, focus=True)

    @action("go-to", "Go to a PE or a name", "g", "/")
    def choose_place(self) -> None:
        def typed(text: str) -> Choice | None:
            found = _COORDINATES.fullmatch(text)
            return Choice(f"PE ({found[1]},{found[2]})", Point(int(found[1]), int(found[2]))) if found else None

        items = [item for item in flatten(self.ide.selection.outline) if item.kind != "section"]
        choices = [Choice(item.name, item, f"{item.kind}  {item.detail}") for item in items]
        self.ide.ask(Picker("Go to", choices, self._arrive, typed, placeholder="x,y or a name"))

    def _arrive(self, place: Point | Item) -> None:
        painter = self.ide.bench.fabric.painter
        if isinstance(place, Item):
            self.ide.selection.go_to(place)
        elif painter and painter.extent.contains(place):
            self.ide.selection.go_to_pe(place)
        else:
            raise Refusal(f"PE {place} is outside the fabric.")

    def handle(self, message: Message) -> None:
        if isinstance(message, Fabric.Clicked):
            self._clicked(message)
        elif isinstance(message, Rows.Pointed) and isinstance(message.data, Item):
            self.ide.leave_mode()
            if message.adding:
                self._add([message.data])
            else:
                self.ide.selection.go_to(message.data)
            if message.chosen:
                self.ide.perform("edit")

    def _clicked(self, click: Fabric.Clicked) -> None:
        fabric = self.ide.bench.fabric
        port = fabric.painter.port_at(fabric.camera, *click.spot) if fabric.painter else None
        if self.ide.mode:
            self.ide.selection.cursor_moved()
            self.ide.leave_mode()
        elif click.adding:
            self._add(self.ide.selection.under_cursor())
        else:
            self.ide.selection.marked = ()
            if port:
                self.ide.selection.go_to(port)
            else:
                self.ide.selection.cursor_moved()
            if click.twice:
                self.ide.perform("edit" if self.ide.selection.items else "new")
