"""A tree of plain rows that can be replaced many times a second and keeps its cursor and what is unfolded."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from meshwright.widgets import inks

Path = tuple[Hashable, ...]
Phrase = Sequence[tuple[str, int]]
"""Pieces of text and their inks. Never markup."""
_HANG = "  "
"""Before the further lines of a row that wraps."""
ROW_KEYS = (
    Binding("up,k", "move(-1)", "previous row"),
    Binding("down,j", "move(1)", "next row"),
    Binding("pageup", "move(-10)", "ten rows up"),
    Binding("pagedown", "move(10)", "ten rows down"),
)


class Row(NamedTuple):
    key: Hashable
    """Unique among its siblings."""
    left: Phrase
    right: Phrase = ()
    """Shown against the right edge, as far as there is room."""
    children: Sequence[Row] = ()
    data: Any = None
    unfolded: bool = False
    """At first."""
    bold: bool = False
    wraps: bool = False
    """It takes as many lines as it needs, where others are cut short."""


class _Line(NamedTuple):
    path: Path
    row: Row
    wrapped: Text | None = None
    first: bool = True


def styled(phrase: Phrase, palette: inks.Palette, flags: int = 0) -> Text:
    return Text.assemble(*((_printable(text), palette.style(ink, flags=flags)) for text, ink in phrase), end="")


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


class Rows(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Rows { overflow-x: hidden; scrollbar-size-vertical: 1; background: $background; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        *ROW_KEYS,
        Binding("home", f"move({-sys.maxsize})", "first row"),
        Binding("end", f"move({sys.maxsize})", "last row"),
        Binding("left,h", "fold", "fold, or go to the parent"),
        Binding("right,l", "unfold", "unfold"),
        Binding("enter", "choose", "open the row"),
    ]
    EMPTY = ""
    KEEPS_RIGHT = 0
    """The longest right part for which the left one is cut short."""

    @dataclass
    class Pointed(Message):
        """The user moved to a row; `chosen` if by Enter or a double click."""

        pane: Rows
        data: Any
        chosen: bool = False
        adding: bool = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self._lines: list[_Line] = []
        self._unfolded: dict[Path, bool] = {}
        self._cursor: Path = ()

    @property
    def current(self) -> Row | None:
        return next((line.row for line in self._lines if line.path == self._cursor), None)

    @property
    def path(self) -> Path:
        """The keys that lead to the current row."""
        return self._cursor

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._lines = list(self._lay_out(rows, ()))
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def point_at(self, path: Path) -> None:
        """Moves the cursor, unfolding what hides it, and tells no one."""
        self._cursor = path
        self._unfolded.update({path[:end]: True for end in range(1, len(path))})
        self.set_rows(self.rows)
        if indexes := [index for index, line in enumerate(self._lines) if line.path == path]:
            self.scroll_to_region(Region(0, indexes[0], 1, len(indexes)), animate=False, immediate=True)

    def is_marked(self, row: Row) -> bool:
        """Whether to show the row as selected while the pane lacks the focus."""
        return False

    def _is_unfolded(self, path: Path, row: Row) -> bool:
        return bool(row.children) and self._unfolded.get(path, row.unfolded)

    def _lay_out(self, rows: Sequence[Row], parent: Path) -> Iterator[_Line]:
        for row in rows:
            path = (*parent, row.key)
            if row.wraps:
                text = styled([*row.left, ("  ", inks.TEXT), *row.right], inks.palette(self.app.theme))
                lines = text.wrap(self.app.console, max(self.size.width - 2 * len(path) - len(_HANG) - 1, 10))
                yield from (_Line(path, row, line, index == 0) for index, line in enumerate(lines))
            else:
                yield _Line(path, row)
            if self._is_unfolded(path, row):
                yield from self._lay_out(row.children, path)

    def on_resize(self) -> None:
        self.set_rows(self.rows)

    def on_focus(self) -> None:
        if self.current is None and self._lines:
            self._cursor = self._lines[0].path

    def render_line(self, y: int) -> Strip:
        palette, width = inks.palette(self.app.theme), self.scrollable_content_region.width
        index, base = y + self.scroll_offset.y, self.rich_style
        if index >= max(len(self._lines), 1):
            return Strip.blank(width, base)
        if not self._lines:
            text = styled([(f" {self.EMPTY}", inks.FAINT)], palette)
        else:
            line = self._lines[index]
            text = self._text(line, palette, width)
            if line.path == self._cursor and (self.has_focus or not self.can_focus):
                text.pad_right(width)
                text.stylize(palette.style(inks.PRIMARY, inks.GROUND, inks.REVERSE))
            elif self.is_marked(line.row):
                base += Style(bgcolor=palette.color(inks.SELECTED).rich_color, bold=True)
        return Strip(text.render(self.app.console)).apply_style(base).adjust_cell_length(width, base)

    def _text(self, line: _Line, palette: inks.Palette, width: int) -> Text:
        path, row, wrapped, first = line
        fold = ("▼" if self._is_unfolded(path, row) else "►") if row.children and first else " "
        indent = "  " if row.wraps else " "
        text = styled([(f"{indent * (len(path) - 1)}{fold} ", inks.FAINT)], palette)
        if wrapped is not None:
            return text + wrapped if first else text + _HANG + wrapped
        text += styled(row.left, palette, inks.BOLD if row.bold else 0)
        right = styled(row.right, palette)
        reserved = right.cell_len + 1 if 0 < right.cell_len <= self.KEEPS_RIGHT else 0
        text.truncate(max(width - 1 - reserved, 1), overflow="ellipsis")
        if (room := width - text.cell_len - 2) >= min(right.cell_len, 8):
            right.truncate(max(room, 1), overflow="ellipsis")
            right.pad_left(room - right.cell_len + 1)
            text += right
        return text

    def _tell(self, path: Path, chosen: bool = False, adding: bool = False) -> None:
        self.point_at(path)
        if row := self.current:
            self.post_message(self.Pointed(self, row.data, chosen, adding))

    def action_move(self, rows: int) -> None:
        if paths := [line.path for line in self._lines if line.first]:
            index = paths.index(self._cursor) + rows if self._cursor in paths else 0
            self._tell(paths[clamp(index, 0, len(paths) - 1)])

    def _fold(self, path: Path, unfolded: bool) -> None:
        self._unfolded[path] = unfolded
        self.set_rows(self.rows)

    def action_fold(self) -> None:
        if (row := self.current) and self._is_unfolded(self._cursor, row):
            self._fold(self._cursor, False)
        elif len(self._cursor) > 1:
            self._tell(self._cursor[:-1])

    def action_unfold(self) -> None:
        self._fold(self._cursor, True)

    def action_choose(self) -> None:
        self.on_focus()  # a key that was typed ahead comes before that event
        if (row := self.current) and row.data is None:
            self._fold(self._cursor, not self._is_unfolded(self._cursor, row))
        else:
            self._tell(self._cursor, chosen=True)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := offset.y + self.scroll_offset.y) < len(self._lines):
            path, row, *_ = self._lines[index]
            if row.children and (offset.x <= len(path) or row.data is None):
                self._cursor = path
                self._fold(path, not self._is_unfolded(path, row))
            else:
                self._tell(path, event.chain > 1, event.ctrl or event.shift)
