"""The habits of a code editor: indenting, commenting, and a menu of completions at the cursor."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Location, Selection

from meshwright.engine.language.answers import Completion, Completions
from meshwright.engine.language.texts import common_start
from meshwright.widgets import inks
from meshwright.widgets.rows import styled

_OPENING, _CLOSING = ("{", "(", "["), ("}", ")", "]")
_TRIGGERS = ("@", ".", '"', "/")
_LETTERS_BEFORE_A_MENU = 2
_MENU_ROWS = 8
_NAME_COLUMN = 28


@dataclass
class Menu:
    row: int
    offered: Completions
    """All that may stand there. Typing narrows it, with no new question."""
    items: list[Completion]
    chosen: int = 0
    is_wanted: bool = False
    """The user has asked for it or moved in it, so Enter takes from it and is no new line."""


class Editor(TextArea):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"editor--menu"}
    DEFAULT_CSS = "Editor > .editor--menu { background: $panel; }"

    comment = "#"
    completer: Callable[[], Completions | None] | None = None
    menu: Menu | None = None

    def rewrite(self, text: str) -> None:
        """As one step of undo. The lines of `text` end in newlines, whatever the file's do."""
        old, selection = "\n".join(self.document.lines), self.selection
        same = common_start(old, text)
        rest = common_start(old[same:][::-1], text[same:][::-1])
        self.history.checkpoint()
        self.replace(text[same : len(text) - rest], _location(old, same), _location(old, len(old) - rest))
        self.history.checkpoint()
        self.selection = Selection(*map(self.clamp_visitable, selection))

    def toggle_comment(self) -> None:
        """On the selected lines, or the cursor's. Blank ones stay blank."""
        lines, ((first, _), (last, column)) = list(self.document.lines), sorted(self.selection)
        if column == 0 and last > first:  # the selection has nothing of its last line
            last -= 1
        rows = [row for row in range(first, last + 1) if lines[row].strip()]
        margin = min((_indent(lines[row]) for row in rows), key=len, default="")
        is_commented = all(lines[row].lstrip().startswith(self.comment) for row in rows)
        for row in rows:
            line = lines[row]
            if is_commented:
                lines[row] = re.sub(f"{self.comment} ?", "", line, count=1)
            else:
                lines[row] = f"{line[: len(margin)]}{self.comment} {line[len(margin) :]}"
        moved = [(y, x and max(x + len(lines[y]) - len(self.document[y]), 0)) for y, x in self.selection]
        self.rewrite("\n".join(lines))
        self.selection = Selection(*map(self.clamp_visitable, moved))

    async def _on_key(self, event: events.Key) -> None:
        if self.read_only or not (event.is_printable or event.key == "enter"):
            return
        event.stop()
        event.prevent_default()
        (row, column), end = sorted(self.selection)
        before, typed = self.document[row][:column], event.character or ""
        if event.key == "enter":
            self._break_line(row, before, end)
        elif typed in _CLOSING and not before.strip() and (opener := self._opener(row)) is not None:
            self._replace_via_keyboard(_indent(self.document[opener]) + typed, (row, 0), end)
        else:
            self._replace_via_keyboard(typed, (row, column), end)
        word = re.split(r"\W", before + typed)[-1]
        if self.menu is None and event.is_printable and (typed in _TRIGGERS or len(word) >= _LETTERS_BEFORE_A_MENU):
            self.open_menu()

    def _break_line(self, row: int, before: str, end: Location) -> None:
        """The new line keeps the indent, and has one step more after an opening bracket."""
        code, after = before.partition(self.comment)[0].rstrip(), self.document[end[0]][end[1] :]
        margin = _indent(before)
        step = "\t" if "\t" in margin else " " * self.indent_width
        inner = margin + step if code.endswith((*_OPENING, ":")) else margin
        closing = f"\n{margin}" if code.endswith(_OPENING) and after.lstrip().startswith(_CLOSING) else ""
        if before.strip():  # the blanks after the cursor go too
            end = end[0], end[1] + len(_indent(after))
        self._replace_via_keyboard(f"\n{inner}{closing}", (row, len(before.rstrip())), end)
        self.move_cursor((row + 1, len(inner)))

    def _opener(self, row: int) -> int | None:
        """The line of the bracket that one typed at the start of this line would close."""
        depth = 0
        for above in reversed(range(row)):
            for character in reversed(self.document[above].partition(self.comment)[0]):
                depth += (character in _CLOSING) - (character in _OPENING)
                if depth < 0:
                    return above
        return None

    def open_menu(self, is_wanted: bool = False) -> bool:
        """Whether there is anything in it."""
        offered = self.completer() if self.completer else None
        self.menu = offered and Menu(self.cursor_location[0], offered, [], is_wanted=is_wanted)
        self._narrow_menu()
        return bool(self.menu and self.menu.items)

    def _narrow_menu(self) -> None:
        """With nothing left in it, it stays out of sight until the word ends, so that no key asks again."""
        if (menu := self.menu) is None:
            return
        (row, column), start = self.cursor_location, menu.offered.column - 1
        typed = self.document[row][start:column]
        is_word = re.fullmatch(r"@?\w*", typed) or any(each.text.startswith(typed) for each in menu.offered.items)
        if row != menu.row or column < start or not is_word or (typed.endswith("/") and menu.items):
            self.menu = None
        else:
            items = menu.offered.matching(typed)
            is_done = len(items) == 1 and items[0].text == typed and not items[0].tail
            menu.items = [] if is_done else items
            menu.chosen = 0
        self.refresh()

    def watch_selection(self) -> None:
        self._narrow_menu()

    def on_blur(self) -> None:
        self.menu = None

    def menu_key(self, key: str) -> bool:
        """Whether the menu took the key."""
        if (menu := self.menu) is None or not menu.items:
            return False
        if key in ("up", "down"):
            menu.chosen, menu.is_wanted = (menu.chosen + (1 if key == "down" else -1)) % len(menu.items), True
        elif key == "tab" or (key == "enter" and menu.is_wanted):
            item, self.menu = menu.items[menu.chosen], None
            line, start, cursor = self.document[menu.row], menu.offered.column - 1, self.cursor_location[1]
            end = menu.offered.end(line, cursor + 1) - 1
            if all(each.text != line[start:end] for each in menu.offered.items):
                end = cursor  # The user is typing in front of another word, which stays.
            self._replace_via_keyboard(item.text + item.tail, (menu.row, start), (menu.row, end))
        elif key == "escape":
            self.menu = None
        else:
            return False
        self.refresh()
        return True

    def with_menu(self, strip: Strip, y: int) -> Strip:
        """Below the cursor, or above it if there is more room there. Its last row says what the choice is."""
        if (menu := self.menu) is None or not menu.items:
            return strip
        cursor, (width, height) = menu.row - self.scroll_offset.y, self.scrollable_content_region.size
        below, item = height - cursor - 1, menu.items[menu.chosen]
        about = item.about.rpartition("\n")[2]
        has_about = any(each.about for each in menu.items)
        count = min(len(menu.items), _MENU_ROWS, max(below, cursor) - has_about)
        line = y - (cursor + 1 if count + has_about <= below else cursor - count - has_about)
        if count < 1 or not 0 <= line < count + has_about:
            return strip
        first = min(max(menu.chosen - count // 2, 0), len(menu.items) - count)
        shown = menu.items[first : first + count]
        names = min(max(len(each.text) for each in shown), _NAME_COLUMN)
        wide = max(max(names + 2 + len(_detail(each)), len(each.about.rpartition("\n")[2])) for each in shown)
        wide = min(wide + 3, width - self.gutter_width)
        if line == count:
            phrase = [(f"  {about}", inks.MUTED)]
        else:
            is_chosen = shown[line] is item
            name = f"{'▸' if is_chosen else ' '} {shown[line].text:{names}}  "
            phrase = [(name, inks.ACCENT if is_chosen else inks.TEXT), (_detail(shown[line]), inks.MUTED)]
        palette = inks.palette(self.app.theme)
        text = styled(phrase, palette)
        text.truncate(wide, overflow="ellipsis", pad=True)
        ground = self.get_component_rich_style("editor--menu")
        drawn = Strip(text.render(self.app.console)).apply_style(ground)
        x = max(min(self.gutter_width + menu.offered.column - 3 - self.scroll_offset.x, width - wide), 0)
        return Strip.join([strip.crop(0, x), drawn, strip.crop(x + wide)])


def _detail(item: Completion) -> str:
    return item.detail.removeprefix(item.text) or item.kind


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _location(text: str, offset: int) -> Location:
    return text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1
