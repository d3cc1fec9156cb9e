"""Laying the design out again, and searching for a faster layout. Either is one step of undo."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker, first_few
from meshwright.ide.feature import Feature, Refusal

if TYPE_CHECKING:
    from meshwright.engine.optimizing.trials import Layout


class _Freedom(NamedTuple):
    """What may move."""

    unpin: bool
    only: tuple[str, ...] | None = None


class Optimizing(Feature):
    group, rank = "Lay out", 2

    @action("lay-out-again", "Lay out again: all, or the selection", "Y", edits=True)
    def lay_out_again(self) -> None:
        if not self.has_kernels:
            raise Refusal(f"A card's groups are where you put them. {self.ide.table.key_of('optimize')} tries others.")
        self._choose("Lay out again", is_search=False)

    @action("optimize", "Optimize: search for a faster layout", "Z", edits=True)
    def optimize(self) -> None:
        self._choose("Optimize", is_search=True)

    def _choose(self, title: str, is_search: bool) -> None:
        self.require_design()
        self.ide.files.buffers.require_saved("A new layout")
        if self.uses_memcpy:
            raise Refusal("The host copies to PEs by their places, so a memcpy design stays as it is laid out.")
        if self.project.is_variant:
            raise Refusal("This is a variant of the design, by --set or --target. Open the design itself.")
        names = tuple(item.name for item in self.ide.selection.items if item.kind in ("region", "group"))
        choices = [Choice("all that is not pinned", _Freedom(False))] if self.has_kernels else []
        choices.append(Choice("all", _Freedom(True), "and take the pins away" if self.has_kernels else "groups"))
        if names:
            choices.append(Choice("the selection", _Freedom(True, names), first_few(names)))
        self.ide.ask(Picker(title, choices, lambda freedom: self._start(title, freedom, is_search)))

    def _start(self, title: str, freedom: _Freedom, is_search: bool) -> None:
        from meshwright.engine.optimizing.search import TRIES, Request, Search
        from meshwright.ide.search_screen import SearchScreen

        search = Search(self.document, Request(freedom.unpin, freedom.only, tries=TRIES if is_search else 0))
        revision = self.document.revision

        def apply(layout: Layout) -> None:
            if self.document.revision != revision:
                raise Refusal("The design has changed since the search began.")
            self.change(title, lambda document: layout.apply(document, title))

        screen = SearchScreen(title, search, apply)
        self.ide.ask(screen)
        screen.start(search.run)
