"""Find and replace in the source pane, which stays in view under it."""

from __future__ import annotations

import re

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label
from textual.widgets.text_area import Selection

from meshwright.ide.dialogs import Dialog
from meshwright.widgets.chips import Chip
from meshwright.widgets.source import SourceView

_KEYS = (
    Chip("enter", "next", "enter"),
    Chip("up", "back", "↑"),
    Chip("tab", "field", "tab"),
    Chip("ctrl+r", "replace", "^r"),
    Chip("ctrl+a", "all", "^a"),
    Chip("escape", "close", "esc"),
)


class Finder(Dialog):
    """The text is taken as it is typed, and letter case counts only if it has a capital."""

    DEFAULT_CSS = """
    Finder #box { margin-top: 0; }
    Finder #keys { margin-top: 0; }
    Finder Horizontal { height: 1; }
    Finder Label { width: auto; padding: 0 1; color: $primary; }
    Finder Input { width: 1fr; }
    """

    def __init__(self, view: SourceView, wanted: str) -> None:
        super().__init__("Find", _KEYS)
        self._view, self._origin, self._searched = view, min(view.selection), ""
        self.wanted, self._new = Input(wanted), Input()
        self.wanted.cursor_blink = self._new.cursor_blink = False

    def body(self) -> ComposeResult:
        yield Horizontal(Label("find"), self.wanted, Label("replace with"), self._new)

    def on_mount(self) -> None:
        self.set_focus(self.wanted)
        self._follow()

    def on_input_changed(self) -> None:
        self._follow()

    def _follow(self) -> None:
        if self.wanted.value != self._searched:
            self._searched = self.wanted.value
            self._select(self._origin)

    @property
    def _pattern(self) -> re.Pattern[str]:
        text = self.wanted.value
        return re.compile(re.escape(text) or "(?!)", re.IGNORECASE if text == text.lower() else 0)

    def _matches(self) -> list[Selection]:
        pattern, lines = self._pattern, enumerate(self._view.document.lines)
        return [
            Selection((row, each.start()), (row, each.end())) for row, line in lines for each in pattern.finditer(line)
        ]

    def _select(self, start: tuple[int, int], step: int = 0) -> None:
        """The first match from a place on, or the one `step` from that, going round at the ends."""
        if not (matches := self._matches()):
            self._view.selection = Selection.cursor(self._view.selection.start)
            return self._say("no match" if self.wanted.value else "")
        number = (sum(each.start < start for each in matches) + step) % len(matches)
        self._view.select_and_center(matches[number])
        self._say(f"{number + 1} of {len(matches)}")

    def _say(self, text: str) -> None:
        self.query_one("#box").border_title = Text(f"Find: {text}" if text else "Find")

    def key(self, key: str) -> bool:
        if not self.is_mounted:
            return super().key(key)
        self._follow()
        view = self._view
        if key in ("enter", "down"):
            self._select(max(view.selection))
        elif key == "up":
            self._select(min(view.selection), -1)
        elif key in ("tab", "shift+tab"):
            self.set_focus(self._new if self.focused is self.wanted else self.wanted)
        elif key not in ("ctrl+r", "ctrl+a"):
            return super().key(key)
        elif view.read_only:
            self._say("this file is read only")
        elif key == "ctrl+a":
            text, count = self._pattern.subn(lambda _: self._new.value, "\n".join(view.document.lines))
            view.selection = Selection.cursor(min(view.selection))
            view.rewrite(text)
            self._say(f"replaced {count}")
        elif view.selection in self._matches():
            view.history.checkpoint()
            self._select(view.replace(self._new.value, *view.selection).end_location)
        return True
