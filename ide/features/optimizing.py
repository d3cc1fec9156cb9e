"""Laying the design out again, and searching for a faster layout. Either is one step of undo."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Refusal

if TYPE_CHECKING:
    from meshwright.engine.optimizing.trials import Layout

_NAMED = 3


class _Reach(NamedTuple):
    unpin: bool
    only: tuple[str, ...] | None = None


class Optimizing(Feature):
    group, rank = "Lay out", 2

    @action("lay-out-again", "Lay out again: all, or the selection", "Y", edits=True)
    def lay_out_again(self) -> None:
        if not self.has_kernels:
            raise Refusal(f"A card's groups are where you put them. {self.ide.table.key_of('optimize')} tries others.")
        self._choose("Lay out again", lambda reach: self._start("Lay out again", reach, is_search=False))

    @action("optimize", "Optimize: search for a faster layout", "Z", edits=True)
    def optimize(self) -> None:
        self._choose("Optimize", lambda reach: self._start("Optimize", reach, is_search=True))

    def _choose(self, title: str, then: Callable[[_Reach], None]) -> None:
        self.require_design()
        self.ide.files.buffers.require_saved("A new layout")
        if self.uses_memcpy:
            raise Refusal("The host copies to PEs by their places, so a memcpy design stays as it is laid out.")
        if self.project.target or self.project.overrides:
            raise Refusal("This is a variant of the design, by --set or --target. Open the design itself.")
        names = tuple(item.name for item in self.ide.selection.items if item.kind in ("region", "group"))
        choices = [Choice("all that is not pinned", _Reach(False))] if self.has_kernels else []
        choices.append(Choice("all", _Reach(True), "and take the pins away" if self.has_kernels else "groups"))
        if names:
            listed = ", ".join(names[:_NAMED]) + "…" * (len(names) > _NAMED)
            choices.append(Choice("the selection", _Reach(True, names), listed))
        self.ide.ask(Picker(title, choices, then))

    def _start(self, title: str, reach: _Reach, is_search: bool) -> None:
        from meshwright.engine.optimizing.search import TRIES, Request, Search
        from meshwright.ide.search_screen import SearchScreen

        search = Search(self.document, Request(reach.unpin, reach.only, tries=TRIES * is_search))
        revision = self.document.revision

        def apply(layout: Layout) -> None:
            if self.document.revision != revision:
                raise Refusal("The design has changed since the search began.")
            self.change(title, lambda document: layout.apply(document, title))

        def work() -> None:
            try:
                search.run()
            except DiagnosticError as problem:
                screen.problem = problem.diagnostics[0].message
            except OSError as problem:
                screen.problem = f"the search cannot go on: {problem.strerror or problem}"
            screen.is_over = True

        self.ide.ask(screen := SearchScreen(title, search, apply))
        threading.Thread(target=work, daemon=True).start()
