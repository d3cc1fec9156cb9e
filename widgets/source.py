"""A source file in color, its problems at the ends of their lines, and the line that a PE is on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import EditHistory, Selection

from meshwright.engine.csl.lexer import TokenKind, tokenize_line
from meshwright.engine.diagnostics import Diagnostic, Severity
from meshwright.widgets import inks
from meshwright.widgets.editor import Editor
from meshwright.widgets.problems import SEVERITY_INKS
from meshwright.widgets.rows import styled

_TOKEN_INKS = {
    TokenKind.KEYWORD: inks.route(4),
    TokenKind.TYPE: inks.route(6),
    TokenKind.BUILTIN: inks.route(0),
    TokenKind.CONSTANT: inks.route(1),
    TokenKind.NUMBER: inks.route(1),
    TokenKind.STRING: inks.route(2),
    TokenKind.COMMENT: inks.MUTED,
    TokenKind.INVALID: inks.ERROR,
}
_SHARE_WIDTH = len("100% ")
_LARGE_SHARE = 0.1
_LANGUAGES = {".py": "python", ".toml": "toml", ".sh": "bash", ".bash": "bash"}
_PYGMENTS_KINDS = {
    Token.Keyword.Constant: TokenKind.CONSTANT,
    Token.Keyword: TokenKind.KEYWORD,
    Token.Operator.Word: TokenKind.KEYWORD,
    Token.Name.Builtin: TokenKind.BUILTIN,
    Token.Number: TokenKind.NUMBER,
    Token.String: TokenKind.STRING,
    Token.Comment: TokenKind.COMMENT,
}
_CONTROL_PICTURES = {code: ord("␀") + code for code in range(ord(" ")) if code != ord("\t")}
"""The terminal would obey the characters themselves."""


def _tokens(file: str, line: str) -> Iterator[tuple[TokenKind, int, str]]:
    """Each line is read by itself: Pygments takes longer than a keystroke over a file of a few hundred."""
    if (suffix := Path(file).suffix.lower()) == ".csl":
        yield from ((token.kind, token.column - 1, token.text) for token in tokenize_line(line))
    elif suffix in _LANGUAGES:
        for start, found, text in get_lexer_by_name(_LANGUAGES[suffix]).get_tokens_unprocessed(f"{line}\n"):
            if kind := next((kind for family, kind in _PYGMENTS_KINDS.items() if found in family), None):
                yield kind, start, text


class SourceView(Editor):
    DEFAULT_CSS = """
    SourceView, SourceView:focus { border: none; padding: 0; background: $background; scrollbar-size: 1 1; }
    """

    @dataclass
    class GutterClicked(Message):
        file: str
        line: int

    def __init__(self, id: str | None = None) -> None:
        self.file = ""
        self.current_line = 0
        self._taken = ""
        self._problems: dict[int, Diagnostic] = {}
        self._marks: Mapping[tuple[str, int], str] = {}
        self._shares: Mapping[tuple[str, int], float] = {}
        self._profiled: set[str] = set()
        """The files whose shares still go with their lines."""
        self._histories: dict[str, tuple[str, EditHistory]] = {}
        """Of the other files, each with the text that it led to."""
        super().__init__(soft_wrap=False, show_line_numbers=True, tab_behavior="indent", read_only=True, id=id)
        self.indent_width = 2
        self.cursor_blink = self.highlight_cursor_line = False

    def show(self, file: str, text: str, editable: bool = True) -> None:
        """The same file keeps its cursor and scroll position."""
        same, cursor, offset = file == self.file, self.cursor_location, self.scroll_offset
        self._histories[self.file] = self.text, self.history
        self.file, self.read_only = file, not editable
        self.comment = "//" if file.lower().endswith(".csl") else "#"
        if not same or text != self.text:
            self.menu, self.history = None, replace(self.history)
            with self.prevent(TextArea.Changed):
                self.load_text(text)
            left, history = self._histories.get(file, ("", self.history))
            if left == self.text:
                self.history = history
        self._taken = self.text
        if same:
            self.move_cursor(self.clamp_visitable(cursor))
            self.scroll_to(*offset, animate=False)

    def take_typing(self) -> str | None:
        """The text, if the user has changed it since it was shown or last taken."""
        before, self._taken = self._taken, self.text
        if self._taken.count("\n") != before.count("\n") and self.file in self._profiled:
            self._profiled.remove(self.file)
            self._gutter_changed()
        return None if self._taken == before else self._taken

    def go_to(self, line: int, column: int = 1) -> None:
        self.move_cursor(self.clamp_visitable((max(line - 1, 0), max(column - 1, 0))))
        self.call_after_refresh(self._center)

    def select_and_center(self, selection: Selection) -> None:
        self.selection = selection
        self.call_after_refresh(self._center)

    def on_resize(self) -> None:
        self._center()

    def _center(self) -> None:
        row, column = self.cursor_location
        left = max(column + self.gutter_width + 2 - self.size.width, 0)
        self.scroll_to(left, row - self.size.height // 2, animate=False)

    def annotate(self, diagnostics: Iterable[Diagnostic], current_line: int = 0) -> None:
        mildest_first = sorted(diagnostics, key=lambda each: -list(Severity).index(each.severity))
        problems = {each.span.line: each for each in mildest_first if each.span and each.span.file == self.file}
        if (problems, current_line) != (self._problems, self.current_line):
            self._problems, self.current_line = problems, current_line
            self.notify_style_update()  # drops the cached lines
            self.refresh()

    def mark(self, marks: Mapping[tuple[str, int], str]) -> None:
        """A character for the gutter, by file and line."""
        if marks != self._marks:
            self._marks = marks
            self.refresh()

    def show_shares(self, shares: Mapping[tuple[str, int], float]) -> None:
        """Of a run's work, by file and line."""
        if shares != self._shares:
            self._shares, self._profiled = shares, {file for file, _ in shares}
            self._gutter_changed()

    def _gutter_changed(self) -> None:
        self.notify_style_update()
        self._rewrap_and_refresh_virtual_size()
        self.refresh()

    @property
    def gutter_width(self) -> int:
        return super().gutter_width + (_SHARE_WIDTH if self.file in self._profiled else 0)

    def focus_on_click(self) -> bool:
        """After a click in the gutter, keys are still commands and not typing."""
        return self.app.mouse_position.x - self.content_region.x >= self.gutter_width

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        line = spot.y + self.scroll_offset.y + 1 if spot is not None and spot.x < self.gutter_width else 0
        if self.file and 0 < line <= self.document.line_count:
            self.post_message(self.GutterClicked(self.file, line))

    def get_line(self, line_index: int) -> Text:
        text, palette = super().get_line(line_index), inks.palette(self.app.theme)
        text.plain = text.plain.translate(_CONTROL_PICTURES)
        for kind, start, token in _tokens(self.file, text.plain):
            if kind in _TOKEN_INKS:
                text.stylize(palette.style(_TOKEN_INKS[kind]), start, start + len(token))
        if (problem := self._problems.get(line_index + 1)) and problem.span:
            start = max(problem.span.column - 1, 0)
            text.stylize(Style(underline=True), start, start + problem.span.length if problem.span.length else None)
        return text

    def render_line(self, y: int) -> Strip:
        strip, index = super().render_line(y), y + self.scroll_offset.y
        if index < self.document.line_count:
            strip = self._with_note(self._with_gutter(strip, index + 1), index)
        return self.with_menu(strip, y)

    def _with_gutter(self, strip: Strip, line: int) -> Strip:
        marks = [(self._marks.get((self.file, line), ""), self.gutter_width - 2, inks.ERROR)]
        if self.file in self._profiled and (share := self._shares.get((self.file, line))):
            marks.append((f"{share:4.0%}", 0, inks.ACCENT if share >= _LARGE_SHARE else inks.MUTED))
        for text, x, ink in (each for each in marks if each[0]):
            style = self.rich_style + inks.palette(self.app.theme).style(ink)
            strip = Strip.join([strip.crop(0, x), Strip([Segment(text, style)]), strip.crop(x + len(text))])
        return strip

    def _with_note(self, strip: Strip, index: int) -> Strip:
        if self.menu and self.menu.items and self.menu.row == index:
            return strip  # A line is bound to be wrong in the middle of a word.
        if problem := self._problems.get(index + 1):
            note = f"◀ {problem.severity}: {problem.message}", SEVERITY_INKS[problem.severity]
        elif index + 1 == self.current_line:
            note = "◀ the PE is here", inks.ACCENT
        else:
            return strip
        code = cell_len(self.document[index].expandtabs(self.indent_width))
        start = min(self.gutter_width + max(code - self.scroll_offset.x, 0) + 2, strip.cell_length)
        segments = styled([note], inks.palette(self.app.theme)).render(self.app.console)
        joined = Strip.join([strip.crop(0, start), Strip(segments).apply_style(self.rich_style)])
        return joined.adjust_cell_length(strip.cell_length, self.rich_style)
