"""The state of one PE. What has changed since the cycle shown before is marked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from meshwright.engine.runs.views import Entry
from meshwright.widgets import inks
from meshwright.widgets.canvas import shorten
from meshwright.widgets.rows import Path, Row, Rows

CHANGED = "→"
_GAUGE = 4
_LABEL_COLUMN = 12
_FOLDED = frozenset({"Tasks", "Params", "Resources", "Memory"})
_WRAPPED = ("waits", "host", "Origin")
"""The end of these rows says the most, so neither they nor their children are cut short."""


def gauge(used: int, capacity: int) -> str:
    """Empty only when nothing is used, and full only when all is."""
    cells = min(max(capacity, 1), _GAUGE)
    filled = cells if used >= capacity > 0 else min(-(-used * cells // max(capacity, 1)), cells - 1)
    return "▮" * filled + "▯" * (cells - filled)


class Inspector(Rows):
    """Each row's data is its `Entry`; that of a plain heading is None."""

    EMPTY = "Nothing here"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.entries: Sequence[Entry] = ()
        self.filter = ""
        """Only the rows whose names have this in them are shown, with what they are in and what is in them."""
        self._subject: Hashable = None
        self._cycle = 0
        self._values: dict[Path, str] = {}
        self._earlier: dict[Path, str] = {}

    def show(self, entries: Sequence[Entry], subject: Hashable = None, cycle: int = 0) -> None:
        """Values are compared only while `subject` stays the same."""
        if subject != self._subject:
            self._earlier = {}
        elif cycle != self._cycle:
            self._earlier = self._values
        self.entries, self._subject, self._cycle, self._values = entries, subject, cycle, {}
        rows = self._rows(entries, ())
        self.set_rows(_matching(rows, self.filter.lower()) if self.filter else rows)

    def _rows(self, entries: Sequence[Entry], parent: Path, is_whole: bool = False) -> list[Row]:
        column = min(max((len(each.label) for each in entries if each.value), default=0), _LABEL_COLUMN)
        seen: Counter[str] = Counter()
        rows = []
        for entry in entries:
            seen[entry.label] += 1
            key = entry.label, seen[entry.label]
            path = (*parent, key)
            self._values[path] = entry.value
            changed = self._earlier.get(path, entry.value) != entry.value
            label, wraps = entry.label, is_whole or entry.label in _WRAPPED
            if entry.value and not wraps:
                label = shorten(label, max(self.size.width // 3, _LABEL_COLUMN))
            heading = bool(entry.children) and not parent
            left = [(label.ljust(column), inks.TEXT if heading else inks.PRIMARY)]
            if entry.gauge:
                left.append((f" {gauge(*entry.gauge)}", inks.SUCCESS))
            left.append((f" {CHANGED}{entry.value}", inks.ACCENT) if changed else (f" {entry.value}", inks.TEXT))
            children = self._rows(entry.children, path, wraps)
            data = None if children and not entry.value else entry
            unfolded = heading and entry.label not in _FOLDED
            rows.append(Row(key, left, [(entry.type, inks.MUTED)], children, data, unfolded, heading, wraps))
        return rows


def _matching(rows: Sequence[Row], text: str) -> list[Row]:
    found = []
    for row in rows:
        if isinstance(row.key, tuple) and text in row.key[0].lower():
            found.append(row)
        elif children := _matching(row.children, text):
            found.append(row._replace(children=children, unfolded=True))
    return found
