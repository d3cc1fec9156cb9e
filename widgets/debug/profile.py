"""A profile's tables, with a bar for each figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from meshwright.engine.runs import profile
from meshwright.widgets import inks
from meshwright.widgets.canvas import shorten
from meshwright.widgets.rows import Row, Rows

_BAR = 8
_NAME_SHARE = 3
"""A name takes at most one part in so many of the screen's width."""


class ProfileView(Rows):
    """Each row's data is its `profile.Row`; that of a heading is None."""

    def show(self, tables: Mapping[str, Sequence[profile.Row]], note: str = "", verdict: Sequence[str] = ()) -> None:
        """`note` follows the first heading."""
        every = [row for rows in tables.values() for row in rows]
        columns = (
            min(max((len(row.name) for row in every), default=0), self.app.size.width // _NAME_SHARE),
            max((len(f"{row.figure:,}") for row in every), default=0),
            max((len(row.change) for row in every), default=0),
        )
        headings: list[Row] = []
        for title, rows in tables.items():
            most = max(row.figure for row in rows) if len(rows) > 1 else 0
            children = [_row(index, row, most, columns, title.startswith("Hints")) for index, row in enumerate(rows)]
            after = [] if headings else [(note, inks.MUTED)]
            headings.append(Row(title, [(title, inks.TEXT)], after, children, unfolded=True, bold=True))
        said = [Row("verdict", [(" ".join(verdict), inks.TEXT)], wraps=True)] if verdict else []
        self.set_rows([*said, *headings])


def _row(index: int, row: profile.Row, most: int, columns: tuple[int, int, int], wraps: bool) -> Row:
    name, figure, change = columns
    change_ink = {"+": inks.ERROR, "-": inks.SUCCESS}.get(row.change[:1], inks.MUTED)
    bar = "━" * -(-row.figure * _BAR // most) if most else ""
    left = [
        (shorten(row.name, name).ljust(name), inks.PRIMARY),
        (f"  {row.figure:>{figure},}", inks.TEXT),
        (f"  {row.change:>{change}}" if change else "", change_ink),
        ("" if wraps else f"  {bar:<{_BAR}}", inks.WARNING),
        (f"  {row.detail}", inks.MUTED),
    ]
    return Row(index, left, data=row, wraps=wraps)
