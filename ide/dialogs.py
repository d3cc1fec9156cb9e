"""The dialogs that every feature shares: a list to pick from, a page to read or answer, and work under way."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.fuzzy import Matcher
from textual.geometry import clamp
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.actions import key_label
from meshwright.widgets import inks
from meshwright.widgets.chips import Chip, Chips
from meshwright.widgets.rows import Row, Rows

if TYPE_CHECKING:
    from meshwright.ide.app import Ide

ROW_STEPS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}
_MOST_CHOICES = 500
_LABEL_COLUMN = 28
_LONGEST_FUZZY = 12
"""The cost of a fuzzy match soars with the length of the text."""
_REFRESH_SECONDS = 0.2
_BAR = 20
_NAMES_SHOWN = 3


class Dialog(ModalScreen[None]):
    """The app gives it each key before its widgets see it, so that keys typed ahead arrive in order."""

    DEFAULT_CSS = """
    Dialog { align: center top; background: transparent; }
    Dialog #box {
        width: 84; max-width: 100%; height: auto; max-height: 100%; margin-top: 1; padding: 0 1;
        border: round $primary; border-title-style: bold; background: $surface;
    }
    Dialog Input, Dialog Input:focus { height: 1; border: none; padding: 0 1; background: $panel; }
    Dialog Input.-invalid, Dialog Input.-invalid:focus { border: none; }
    Dialog * { scrollbar-background: $surface; scrollbar-color: $foreground 25%; }
    Dialog #keys { margin-top: 1; }
    """

    MOST_ROWS = 100
    fixed_rows = 6
    """Those that the frame, the keys and the parts that do not scroll take."""

    class Closed(Message):
        pass

    def __init__(self, title: str, keys: Sequence[Chip]) -> None:
        super().__init__()
        self.heading = title
        self.outcome: Callable[[], object] | None = None
        """What the app does once the dialog has closed."""
        self._keys = Chips(keys, id="keys")

    def body(self) -> ComposeResult:
        return ()

    def compose(self) -> ComposeResult:
        box = Vertical(*self.body(), self._keys, id="box")
        box.border_title = Text(self.heading)
        yield box

    def on_mount(self) -> None:
        self._fit()  # the first resize may come before the parts do

    def on_resize(self) -> None:
        self._fit()

    def _fit(self) -> None:
        """The part that scrolls gives way, so that the keys stay in view."""
        for each in self.query(".scrolls"):
            each.styles.max_height = max(min(self.app.size.height - self.fixed_rows, self.MOST_ROWS), 1)

    def key(self, key: str) -> bool:
        """Whether it took the key."""
        if key == "escape":
            self.close()
        return key == "escape"

    def close(self, then: Callable[[], object] = lambda: None) -> None:
        if self.outcome is None:
            self.outcome = then
            self.app.post_message(self.Closed())

    def on_chips_clicked(self, message: Chips.Clicked) -> None:
        message.stop()
        if message.line is self._keys:
            self.key(message.value)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.clicked_outside()

    def clicked_outside(self) -> None:
        self.close()


class Choice(NamedTuple):
    label: str
    value: Any
    detail: str = ""
    key: str = ""


class ChoiceList(Rows, can_focus=False):
    """Each row's data is its `Choice`. The dialog's keys move in it, since the focus stays on the text."""

    def show(self, choices: Sequence[Choice]) -> None:
        choices = choices[:_MOST_CHOICES]
        column = min(max((len(each.label) for each in choices if each.detail), default=0), _LABEL_COLUMN)
        rows = []
        for index, each in enumerate(choices):
            left = [(each.label.ljust(column), inks.TEXT), (f"  {each.detail}", inks.MUTED)]
            rows.append(Row(index, left, [(each.key, inks.ACCENT)], data=each))
        self.set_rows(rows)

    def step(self, rows: int) -> Choice | None:
        """Moves the cursor, from no row to the first, and returns the choice that it is on."""
        index = self.rows.index(self.current) + rows if self.current else 0
        self.point_at((clamp(index, 0, max(len(self.rows) - 1, 0)),))
        return self.current.data if self.current else None


class Picker(Dialog):
    """Type to narrow the list. `typed` may turn the text itself into a first choice."""

    DEFAULT_CSS = """
    Picker ChoiceList { height: auto; min-height: 1; margin-top: 1; background: $surface; }
    Picker #intro { margin-bottom: 1; }
    """
    MOST_ROWS = 24

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        then: Callable[[Any], object],
        typed: Callable[[str], Choice | None] = lambda text: None,
        intro: Text | None = None,
        placeholder: str = "type to search",
    ) -> None:
        super().__init__(
            title, [Chip("down", "choose", "↑↓"), Chip("enter", "ok", "enter"), Chip("escape", "close", "esc")]
        )
        self.choices, self._then, self._typed, self._intro = choices, then, typed, intro
        self._input, self._list = Input(placeholder=placeholder), ChoiceList()
        self._list.EMPTY = "Nothing matches"
        self._input.cursor_blink = False
        self._list.add_class("scrolls")
        self.fixed_rows = 8 + (len(intro.split()) + 1 if intro else 0)
        self._query: str | None = None

    def body(self) -> ComposeResult:
        if self._intro is not None:
            yield Static(self._intro, id="intro", markup=False)
        yield self._input
        yield self._list

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._narrow()

    def on_input_changed(self) -> None:
        self._narrow()

    def _narrow(self) -> None:
        if self._input.value.strip() == self._query:
            return
        self._query = query = self._input.value.strip()
        first = self._typed(query) if query else None
        matches = matching(self.choices, query)
        self._list.show([first, *matches] if first else matches)
        self._list.point_at((0,))

    def key(self, key: str) -> bool:
        self._narrow()
        if key in ROW_STEPS:
            self._list.step(ROW_STEPS[key])
        elif key != "enter":
            return super().key(key)
        elif row := self._list.current:
            self._choose(row.data)
        return True

    def on_rows_pointed(self, message: Rows.Pointed) -> None:
        message.stop()
        self._choose(message.data)

    def _choose(self, choice: Choice) -> None:
        self.close(lambda: self._then(choice.value))


def matching(choices: Sequence[Choice], query: str) -> list[Choice]:
    """The label itself, then labels that begin with the text, then those with its words, then with its letters."""
    wanted, matcher = query.lower(), Matcher(query)

    def rank(choice: Choice) -> int | None:
        label = choice.label.lower()
        tests = (
            label == wanted,
            label.startswith(wanted),
            all(word in label for word in wanted.split()),
            all(word in f"{label} {choice.detail.lower()}" for word in wanted.split()),
        )
        return tests.index(True) if any(tests) else None

    ranked = [(place, choice) for choice in choices if (place := rank(choice)) is not None]
    if not ranked and len(query) <= _LONGEST_FUZZY:
        return [choice for choice in choices if matcher.match(choice.label)]
    return [choice for _, choice in sorted(ranked, key=lambda each: each[0])]


class Answer(NamedTuple):
    key: str
    label: str
    then: Callable[[], object]


class Page(Dialog):
    """Text to read, and answers to give by a key each. With a sentence for its text, it is a question."""

    DEFAULT_CSS = """
    Page VerticalScroll { height: auto; scrollbar-size-vertical: 1; }
    Page.wide #box { width: 124; }
    """

    def __init__(self, title: str, text: RenderableType, answers: Sequence[Answer] = (), wide: bool = False) -> None:
        keys = [Chip(key, label, key_label(key)) for key, label, _ in answers]
        if all(each.key != "escape" for each in answers):
            keys.append(Chip("escape", "cancel" if answers else "close", "esc"))
        if wide:
            keys.append(Chip("", "scroll", "↑↓"))
        super().__init__(title, keys)
        self.text, self.answers = text, answers
        self.set_class(wide, "wide")

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(self.text, markup=False), classes="scrolls")

    def key(self, key: str) -> bool:
        for answer in self.answers:
            if key.lower() == answer.key:
                self.close(answer.then)
                return True
        return super().key("escape" if key in ("?", "q", "enter") and not self.answers else key)

    def clicked_outside(self) -> None:
        if not self.answers:
            self.close()


class Progress(Dialog):
    """Shows work that goes on in a thread, and cancels it on closing."""

    def __init__(self, title: str, keys: Sequence[Chip], cancel: Callable[[], object]) -> None:
        super().__init__(title, keys)
        self.is_over = False
        self.problem = ""
        """What ended the work early."""
        self._cancel = cancel

    def start(self, work: Callable[[], object]) -> None:
        def run() -> None:
            try:
                work()
            except DiagnosticError as problem:
                self.problem = problem.diagnostics[0].message
            except OSError as problem:
                self.problem = f"the runs cannot go on: {problem.strerror or problem}"
            except Exception:
                self.problem = "an internal error has ended the runs"
                raise  # to the app's hook, which reports it
            finally:
                self.is_over = True

        threading.Thread(target=run, daemon=True).start()

    def catch_up(self) -> None:
        """Shows how far the work has come. It is called five times a second."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self.catch_up)
        self.catch_up()

    def on_unmount(self) -> None:
        self._cancel()

    def clicked_outside(self) -> None:
        """A stray click does not cancel the work."""


def progress_bar(done: int, total: int) -> str:
    return ("━" * (_BAR * done // total)).ljust(_BAR, "┄")


def first_few(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_NAMES_SHOWN])
    return f"{listed}…" if len(names) > _NAMES_SHOWN else listed


def choose_file(
    ide: Ide,
    title: str,
    folder: Path,
    suffixes: tuple[str, ...],
    then: Callable[[Path], object],
    others: Sequence[Choice] = (),
) -> None:
    """Choosing a folder enters it. A path may be typed. `others` are listed too, each with a function to call."""

    def wanted(path: Path) -> bool:
        with suppress(OSError):
            return path.is_dir() or (path.is_file() and path.name.lower().endswith(suffixes))
        return False

    def typed(text: str) -> Choice | None:
        path = Path.home() / text[2:] if text.partition("/")[0] == "~" else folder / text
        return Choice(text, path) if ("/" in text or text == "~") and wanted(path) else None

    def chosen(path: Path | Callable[[], object]) -> None:
        if not isinstance(path, Path):
            path()
        elif path.is_dir():
            choose_file(ide, title, path.resolve(), suffixes, then)
        else:
            then(path)

    paths = [path for path in folder.iterdir() if not path.name.startswith(".") and wanted(path)]
    paths.sort(key=lambda path: path.name.lower())
    choices = [
        *(Choice(path.name, path) for path in paths if not path.is_dir()),
        *others,
        *(Choice(f"{path.name}/", path) for path in paths if path.is_dir()),
        Choice("../", folder.parent),
    ]
    ide.ask(Picker(f"{title}: {folder}", choices, chosen, typed, placeholder="type to search, or a path"))
