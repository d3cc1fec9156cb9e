"""The parts of a layout, as a tree."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.widgets import inks
from meshwright.widgets.painter import Item
from meshwright.widgets.rows import Path, Row, Rows

_FOLDED_PAST = 40


class Outline(Rows):
    """Each row's data is its `Item`; a section's is None."""

    KEEPS_RIGHT = 9

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._paths: dict[tuple[str, str], Path] = {}
        self._selected: set[tuple[str, str]] = set()

    def show(self, sections: Sequence[Item]) -> None:
        self._paths = {}
        self.set_rows([self._row(each, ()) for each in sections if each.children])

    def select(self, items: Sequence[Item]) -> None:
        self._selected = {item.key for item in items}
        if items and items[-1].key in self._paths:
            self.point_at(self._paths[items[-1].key])
        self.refresh()

    def is_marked(self, row: Row) -> bool:
        return row.key in self._selected

    def _row(self, item: Item, parent: Path) -> Row:
        self._paths[item.key] = path = (*parent, item.key)
        children = [self._row(child, path) for child in item.children]
        if item.kind == "section":
            count = [(str(len(children)), inks.FAINT)]
            unfolded = not parent and len(children) <= _FOLDED_PAST
            return Row(item.key, [(item.name, inks.TEXT)], count, children, unfolded=unfolded, bold=not parent)
        label = (item.label or item.name, inks.TEXT if item.ink is None else item.ink)
        return Row(item.key, [label], [(item.detail, inks.MUTED)], children, item)
