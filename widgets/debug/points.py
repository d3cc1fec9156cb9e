"""What stands beside the source at a stop: watches, the PE's calls with their locals, and the breakpoints."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from meshwright.engine.diagnostics import describe_pes
from meshwright.engine.runs.breakpoints import Breakpoint
from meshwright.engine.runs.views import Entry, Watch
from meshwright.widgets import inks
from meshwright.widgets.inspector import Inspector
from meshwright.widgets.rows import Row

SET, REFUSED = "●", "○"
_RANKS = {"Origin": -1, "host": 2}
"""Between these stand the PE's single rows, and then its groups."""


class Points(Inspector):
    """The data of a watch's row is its `Watch`, that of a breakpoint's its `Breakpoint`, and any other an `Entry`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("delete,backspace", "remove", "remove the breakpoint or watch")]
    OWN_KEYS = frozenset({"delete", "backspace"})

    @dataclass
    class Removed(Message):
        data: Any

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.watches: Mapping[Watch, Entry] = {}
        self._breakpoints: Mapping[Breakpoint, str] = {}
        self._met: Breakpoint | None = None
        self._plain: Sequence[Row] = ()

    def show_all(
        self,
        state: Sequence[Entry],
        watches: Mapping[Watch, Entry],
        breakpoints: Mapping[Breakpoint, str],
        met: Breakpoint | None,
        subject: Hashable,
        cycle: int,
    ) -> None:
        """`breakpoints` gives the reason for each that is refused, and nothing for the others."""
        self.watches, self._breakpoints, self._met = watches, breakpoints, met
        rows = tuple(entry._replace(label=f"{watch.pe} {watch.variable}") for watch, entry in watches.items())
        groups = [Entry("Watches", children=rows), *state] if rows else state
        self.show(sorted(groups, key=lambda each: _RANKS.get(each.label, bool(each.children))), subject, cycle)

    def set_rows(self, rows: Sequence[Row]) -> None:
        if rows is not self.rows:
            self._plain = rows
        super().set_rows([*map(self._amended, self._plain), *self._breakpoint_rows()])

    def _amended(self, row: Row) -> Row:
        if row.key == ("Watches", 1):
            pairs = zip(row.children, self.watches, strict=True)
            return row._replace(children=[child._replace(data=watch) for child, watch in pairs])
        if row.key == ("Origin", 1):
            return row._replace(children=[child._replace(unfolded=True) for child in row.children])
        if row.key == ("Calls", 1):
            return row._replace(children=[row.children[0]._replace(unfolded=True), *row.children[1:]])
        return row

    def _breakpoint_rows(self) -> list[Row]:
        rows = []
        for each, reason in self._breakpoints.items():
            lines = textwrap.wrap(reason, max(self.size.width - 6, 10))
            why = [Row(index, [(line, inks.WARNING)], data=each) for index, line in enumerate(lines)]
            left = [(f"{REFUSED} ", inks.WARNING) if reason else (f"{SET} ", inks.ERROR)]
            left += [(str(each.trigger), inks.TEXT), (" ◀ met" if each == self._met else "", inks.ACCENT)]
            where = [(describe_pes(each.pes) if each.pes else "", inks.MUTED)]
            rows.append(Row((str(each.trigger), each), left, where, why, each, unfolded=True))
        return [Row("Breakpoints", [("Breakpoints", inks.TEXT)], (), rows, unfolded=True, bold=True)] if rows else []

    def action_remove(self) -> None:
        row = self.current
        if row and isinstance(row.data, Breakpoint | Watch):
            self.action_move(-1)
        self.post_message(self.Removed(row.data if row else None))
