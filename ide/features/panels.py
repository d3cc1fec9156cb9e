"""Fills the inspector, and moves among the panes and the problems."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from rich.text import Text
from textual.message import Message
from textual.widget import Widget

from meshwright.engine.diagnostics import Diagnostic, Note
from meshwright.engine.geometry import Point
from meshwright.engine.runs.views import Entry
from meshwright.ide.actions import Action, Scope, action
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.forms import Field, Form, Values
from meshwright.widgets.chips import Chips
from meshwright.widgets.fabric import Fabric
from meshwright.widgets.rows import Rows


class Panels(Feature):
    group = "Panes"
    _visited = -1

    def actions(self) -> Iterator[Action]:
        """Panes are numbered from 1: outline, fabric, inspector, then the tabs of the dock."""
        for number, (title, widget, _) in enumerate(self.ide.bench.numbered(), 1):
            keys = (str(number),) if number < 10 else ()
            yield Action(f"pane-{widget.id}", f"{title} pane", keys, group=self.group, run=partial(self._visit, widget))
        yield from super().actions()

    def _visit(self, widget: Widget) -> None:
        """Its key unfolds a pane and enters it, and folds it from within."""
        bench = self.ide.bench
        if widget is not bench.fabric and widget.has_focus_within:
            bench.hide(widget)
        else:
            bench.show(widget, focus=True)

    @action("maximize", "Give this pane the whole screen, or take it back", "z", "f4", scope=Scope.EVERYWHERE)
    def maximize(self) -> None:
        self.ide.bench.toggle_alone()

    @action("toggle-minimap", "Show or hide the minimap", "M")
    def minimap(self) -> None:
        self.ide.bench.toggle_minimap()

    @action("toggle-hex", "Show values in hex, or as their type", "x")
    def toggle_hex(self) -> None:
        self.ide.runner.hex = not self.ide.runner.hex
        self.ide.bench.fabric.post_message(Fabric.Moved())

    @action("filter-inspector", "Show only the inspector's rows that have a name in them", "&")
    def filter(self) -> None:
        inspector = self.ide.bench.inspector

        def apply(values: Values) -> None:
            inspector.filter = values["name"]
            self.ide.bench.show(inspector)
            self.updated()

        field = Field("name", inspector.filter, "any part of it; empty shows all")
        self.ide.ask(Form("Filter the inspector", [field], lambda _: None, apply))

    @action("next-problem", "Go to the next problem", "!")
    def next_problem(self) -> None:
        if not (pane := self.ide.bench.problems).rows:
            raise Refusal("There are no problems.")
        self._visited = (self._visited + 1) % len(pane.rows)
        self.ide.bench.show(pane)
        pane.point_at((self._visited,))
        self._go(pane.rows[self._visited].data, False)

    def updated(self) -> None:
        ide, cursor, painter = self.ide, self.ide.bench.fabric.cursor, self.ide.bench.fabric.painter
        inspection = ide.update.inspection if ide.update else None
        title, entries = f"PE {cursor}", []
        if painter:
            title = inspection.title if inspection else painter.title(cursor)
            entries = painter.entries(cursor, inspection)
        inspector = ide.bench.inspector
        inspector.border_title = Text(title)
        inspector.border_subtitle = Text(f"only {inspector.filter}" if inspector.filter else "")
        inspector.show(entries, (title, ide.runner.hex, inspection is None), ide.update.cycle if ide.update else 0)

    selection_changed = updated

    def handle(self, message: Message) -> None:
        bench = self.ide.bench
        if isinstance(message, Chips.Clicked) and message.line is bench.tabs:
            self.ide.perform(f"pane-{message.value}")
        elif isinstance(message, Rows.Pointed) and message.pane is bench.problems:
            self._go(message.data, message.chosen)
        elif isinstance(message, Rows.Pointed) and message.chosen and isinstance(entry := message.data, Entry):
            if entry.span and entry.origin is None:  # the debugger follows a wavelet
                self.ide.source.open(entry.span)
            elif entry.origin is None:
                self.ide.status.say(f"{entry.label}: {entry.value}")

    def _go(self, place: Diagnostic | Note, to_source: bool) -> None:
        pe = next(iter(place.pes), None) if isinstance(place, Diagnostic) else place.pe
        if pe:
            self.ide.selection.go_to_pe(Point(*pe))
        if isinstance(place, Diagnostic) and place.misses and to_source:
            key = self.ide.table.key_of("follow-wavelet")
            self.ide.status.say(f"{place.misses[0].name} is wrong here. {key} shows where it came from.")
        elif place.span and to_source:
            self.ide.source.open(place.span)
