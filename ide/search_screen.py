"""The dialog that shows a search for a better layout, and then its figures before and after."""

from __future__ import annotations

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from meshwright.engine.optimizing import report
from meshwright.engine.optimizing.search import Search
from meshwright.engine.optimizing.trials import Layout
from meshwright.ide.dialogs import Progress, first_few, progress_bar
from meshwright.widgets import inks
from meshwright.widgets.chips import Chip
from meshwright.widgets.rows import styled


class SearchScreen(Progress):
    DEFAULT_CSS = """
    SearchScreen VerticalScroll { height: auto; margin-top: 1; scrollbar-size-vertical: 1; }
    """
    fixed_rows = 9

    def __init__(self, title: str, search: Search, apply: Callable[[Layout], object]) -> None:
        keys = [Chip("enter", "apply", "enter"), Chip("escape", "leave as it is", "esc")]
        super().__init__(title, keys, search.cancel)
        self.search, self._apply = search, apply
        self._state, self._figures = Static(), Static()

    def body(self) -> ComposeResult:
        return [self._state, VerticalScroll(self._figures, classes="scrolls")]

    def key(self, key: str) -> bool:
        if key != "enter":
            return super().key(key)
        if change := self.search.change:
            self.close(lambda: self._apply(change))
        elif self.is_over:
            self.close()
        return True

    def catch_up(self) -> None:
        self._state.update(styled([self._said()], inks.palette(self.app.theme)))
        self._figures.update(Text("\n".join(report.as_text(self.search))))

    def _said(self) -> tuple[str, int]:
        search = self.search
        if self.problem:
            return self.problem, inks.ERROR
        if not self.is_over:
            return f"{progress_bar(search.done, search.total)} {search.done} of {search.total} runs", inks.TEXT
        if search.change:
            return ("Done.", inks.SUCCESS) if search.best and search.best.ok else ("The new layout fails.", inks.ERROR)
        held = f" Pins hold {first_few(search.held)}." if search.held else ""
        return f"Found nothing faster.{held}", inks.TEXT
