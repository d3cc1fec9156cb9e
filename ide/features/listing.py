"""Adds to the outline the entries of a design that have no place on the fabric."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from meshwright.engine.design.fields import Keys
from meshwright.engine.design.params import by_pes
from meshwright.ide.feature import Feature
from meshwright.ide.fields import as_text, param_text
from meshwright.ide.services.entries import BY_PES
from meshwright.widgets.painter import Item, section

_PLACED = ("regions", "connections", "streams", "groups", "tensors")
_SECTIONS = {
    "steps": "Steps",
    "parameters": "Parameters",
    "data": "Data",
    "colors": "Shared colors",
    "memcpy": "Memcpy",
    "constants": "Constants",
    "targets": "Targets",
}


class Listing(Feature):
    def sections(self, sections: list[Item]) -> list[Item]:
        if self.ide.project is None or self.ide.project.document is None:
            return sections
        placed = [each._replace(children=tuple(map(self._with_entries, each.children))) for each in sections]
        placeless = [section(title, list(self._items((key,)))) for key, title in _SECTIONS.items()]
        return [*placed, self._unplaced(sections), *placeless]

    def _unplaced(self, sections: Sequence[Item]) -> Item:
        """What is too broken to be drawn must still be there to mend or delete."""
        drawn = {item.keys for each in sections for item in each.children}
        items = [item for table in _PLACED for item in self._items((table,))]
        return section("Not placed", [item for item in items if item.keys not in drawn])

    def _with_entries(self, item: Item) -> Item:
        if item.kind != "region":
            return item
        drawn = {port.keys for port in item.children}
        entries = [each for each in self._items((*item.keys, "ports")) if each.keys not in drawn]
        for table in ("let", "symbols", "colors", *BY_PES):
            if children := tuple(self._items((*item.keys, table))):
                entries.append(Item("section", table, children=children))
        return item._replace(children=(*item.children, *entries))

    def _items(self, table: Keys) -> Iterator[Item]:
        entries = self.document.get(table)
        for name, value in entries.items() if isinstance(entries, dict) else ():
            if len(table) > 1 and table[-1] in BY_PES:
                for pes, each in by_pes(value).items():
                    yield self._item((*table, name, pes), name if pes == "all" else f"{name} [{pes}]", param_text(each))
            else:
                yield self._item((*table, name), name, _gist(value))

    def _item(self, keys: Keys, label: str, detail: str) -> Item:
        if keys[0] == "parameters" and self.ide.project and keys[1] in self.ide.project.overrides:
            detail = f"--set {self.ide.project.overrides[keys[1]]}"
        return Item("entry", ".".join(keys), label, detail, span=self.document.design.span(*keys), keys=keys)


def _gist(value: Any) -> str:
    """Of a table, its first key and value, as in `send x`."""
    if not isinstance(value, dict):
        return as_text(value)
    return next((f"{key} {each}" for key, each in value.items()), "")
