"""The one prompt for breakpoints and watches. It offers the layout's names, and checks the text as it is typed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.widgets import Input, Static

from meshwright.engine.diagnostics import describe_pes
from meshwright.engine.runs.breakpoints import AtCycle, AtLine, Breakpoint
from meshwright.engine.runs.views import Watch
from meshwright.ide.dialogs import ROW_STEPS, Choice, ChoiceList, Dialog, matching
from meshwright.ide.features.debug.names import Names, Reach
from meshwright.widgets import inks
from meshwright.widgets.chips import Chip, Chips
from meshwright.widgets.rows import Rows, styled

Request = Breakpoint | tuple[Watch, ...]


class Prompt(Dialog):
    DEFAULT_CSS = """
    Prompt #verdict { height: 2; padding: 0 1; }
    Prompt #reaches { margin-bottom: 1; }
    Prompt ChoiceList { height: auto; background: $surface; }
    """
    MOST_ROWS = 16
    fixed_rows = 11

    def __init__(
        self, names: Names, reaches: Sequence[Reach], reach: int, text: str, then: Callable[[Request], object]
    ) -> None:
        keys = [Chip("down", "fill in", "↑↓"), Chip("enter", "set", "enter"), Chip("escape", "close", "esc")]
        if len(reaches) > 1:
            keys.insert(1, Chip("tab", "which PEs", "tab"))
        super().__init__("Break or watch", keys)
        self._names, self._reaches, self._reach, self._then = names, reaches, reach, then
        self._input = Input(text, placeholder="type, or fill in from the list", select_on_focus=False)
        self._input.cursor_blink = False
        self._verdict, self._chips, self._list = Static(id="verdict", markup=False), Chips(id="reaches"), ChoiceList()
        self._list.add_class("scrolls")
        self._offers = [[Choice(key, key, why) for key, why in dict(names.offers(each)).items()] for each in reaches]
        self._listed: tuple[str, int] | None = None
        """The text and the reach that the list is for."""

    def body(self) -> ComposeResult:
        yield from (self._chips, self._input, self._verdict, self._list)

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._input.cursor_position = len(self._input.value)
        self._review()

    def on_input_changed(self) -> None:
        self._review()

    def _review(self, insist: bool = False) -> Request | None:
        """Text that is only the start of an offer is no mistake yet, unless the user insists on it."""
        text, request = self._input.value, None
        if (text, self._reach) != self._listed:
            self._list_offers(text)
        chips = (Chip(str(n), each.label, active=n == self._reach) for n, each in enumerate(self._reaches))
        self._chips.show([Chip("", "for"), *chips])
        try:
            request = self._interpret(text, self._reaches[self._reach])
            verdict = f"✓ {_meaning(request)}", inks.SUCCESS
        except ValueError as problem:
            verdict = str(problem), inks.ERROR
            if not insist and any(each.label.startswith(text.lstrip()) for each in self._offers[self._reach]):
                verdict = self._names.note, inks.MUTED
        self._verdict.update(styled([verdict], inks.palette(self.app.theme)))
        return request

    def _interpret(self, text: str, reach: Reach) -> Request:
        word, _, rest = text.strip().partition(" ")
        if word.lower() == "watch":
            return self._names.watches(" ".join(rest.split()), reach)
        return self._names.breakpoint(text, reach)

    def _list_offers(self, text: str) -> None:
        self._listed = text, self._reach
        self._list.show(matching(self._offers[self._reach], text.strip()))
        self._list.point_at(())
        self._list.scroll_home(animate=False)

    def _fill_in(self, text: str) -> None:
        self._listed, self._input.value = (text, self._reach), text
        self._input.cursor_position = len(text)
        self._review()

    def key(self, key: str) -> bool:
        if key in ROW_STEPS:
            self._review()
            if choice := self._list.step(ROW_STEPS[key]):
                self._fill_in(choice.label)
        elif key in ("tab", "shift+tab"):
            self._reach = (self._reach + (1 if key == "tab" else -1)) % len(self._reaches)
            self._review()
        elif key == "enter":
            if request := self._review(insist=True):
                self.close(lambda: self._then(request))
        else:
            return super().key(key)
        return True

    def on_rows_pointed(self, message: Rows.Pointed) -> None:
        message.stop()
        self._fill_in(message.data.label)

    def on_chips_clicked(self, message: Chips.Clicked) -> None:
        if message.line is self._chips and message.value:
            self._reach = int(message.value)
            self._review()


def _meaning(request: Request) -> str:
    if not isinstance(request, Breakpoint):
        return f"watch {request[0].variable} on {describe_pes(tuple(each.pe for each in request))}"
    if isinstance(request.trigger, AtCycle):
        return f"stop at {request.trigger}"
    if isinstance(request.trigger, AtLine) and request.trigger.is_the_hosts:
        return f"stop at {request.trigger}, if the host calls the runtime there"
    return f"stop at {request.trigger}, on {describe_pes(request.pes) if request.pes else 'any PE'}"
