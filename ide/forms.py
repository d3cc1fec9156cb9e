"""A form that checks as the user types, and refuses a bad value beside its field."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label, Static

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.dialogs import Dialog
from meshwright.widgets.chips import Chip, Chips

Values = Mapping[str, str]
_ROOM_FOR_CHOICES = 64
_CHOICES_BEFORE = 2
"""Those in view to the left of the chosen one, when they do not all fit."""


class Field(NamedTuple):
    name: str
    value: str = ""
    hint: str = ""
    choices: Sequence[str] = ()
    """Offered, not required."""


class FieldError(ValueError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Form(Dialog):
    """`check` raises FieldError, or else ValueError or DiagnosticError to blame the field being typed in."""

    DEFAULT_CSS = """
    Form VerticalScroll { height: auto; scrollbar-size-vertical: 1; }
    Form Horizontal { height: 1; }
    Form Label { width: 12; color: $primary; }
    Form Input { width: 1fr; }
    Form .note { height: auto; margin-left: 13; color: $foreground 55%; }
    Form .note.refused { color: $error; text-style: bold; }
    Form .choices { margin-left: 12; }
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        check: Callable[[Values], object],
        then: Callable[[Values], object],
        focus: str | None = None,
    ) -> None:
        keys = [Chip("tab", "next field", "tab"), Chip("down", "choices", "↑↓"), Chip("enter", "ok", "enter")]
        super().__init__(title, [*keys, Chip("escape", "cancel", "esc")])
        self.fields = {field.name: field for field in fields}
        self.inputs = {field.name: Input(field.value, suggester=SuggestFromList(field.choices)) for field in fields}
        self.refusal: FieldError | None = None
        self._check, self._then, self._first = check, then, focus or fields[0].name
        self._notes = {name: Static(classes="note", markup=False) for name in self.fields}
        self._choices = {name: Chips(classes="choices") for name in self.fields}
        self._checked = self.values

    @property
    def values(self) -> dict[str, str]:
        return {name: each.value.strip() for name, each in self.inputs.items()}

    @property
    def _current(self) -> str:
        return next((name for name, each in self.inputs.items() if each is self.focused), self._first)

    def body(self) -> ComposeResult:
        rows = [
            widget
            for name, each in self.inputs.items()
            for widget in (Horizontal(Label(Text(name)), each), self._choices[name], self._notes[name])
        ]
        yield VerticalScroll(*rows, can_focus=False, classes="scrolls")

    def on_mount(self) -> None:
        for each in self.inputs.values():
            each.cursor_blink = False
        self._enter(self._first)

    def on_descendant_focus(self) -> None:
        self._annotate()

    def on_input_changed(self) -> None:
        if self.values != self._checked:
            self._validate()

    def on_chips_clicked(self, message: Chips.Clicked) -> None:
        if message.line is self._choices[self._current]:
            self._fill(message.value)

    def clicked_outside(self) -> None:
        """What was typed is not thrown away by a stray click."""

    def key(self, key: str) -> bool:
        step = -1 if key in ("up", "shift+tab") else 1
        name = self._current
        names, choices = list(self.fields), list(self.fields[name].choices)
        if key in ("up", "down") and choices:
            value = self.values[name]
            if value in choices:
                self._fill(choices[(choices.index(value) + step) % len(choices)])
            else:
                self._fill(choices[0 if key == "down" else -1])
        elif key in ("up", "down", "tab", "shift+tab"):
            self._enter(names[(names.index(name) + step) % len(names)])
        elif key == "enter":
            self._validate()
            if self.refusal is None:
                self.close(lambda: self._then(self._checked))
            else:
                self._enter(self.refusal.field)
        else:
            return super().key(key)
        return True

    def _enter(self, name: str) -> None:
        self.set_focus(self.inputs[name])
        self._annotate()

    def _fill(self, value: str) -> None:
        field = self.inputs[self._current]
        field.value = value
        field.select_all()

    def _validate(self) -> None:
        self._checked = self.values
        try:
            self._check(self._checked)
            self.refusal = None
        except (ValueError, DiagnosticError) as problem:
            message = problem.diagnostics[0].message if isinstance(problem, DiagnosticError) else str(problem)
            if isinstance(problem, FieldError) and problem.field in self.fields:
                self.refusal = problem
            elif self.refusal is None or str(self.refusal) != message:
                self.refusal = FieldError(self._current, message)
        self._annotate()

    def _annotate(self) -> None:
        for name, field in self.fields.items():
            refused = self.refusal is not None and self.refusal.field == name
            self._notes[name].update(Text(f"! {self.refusal}" if refused else field.hint))
            self._notes[name].set_class(refused, "refused")
            self._choices[name].display = name == self._current and bool(field.choices)
            value, choices = self.values[name], list(field.choices)
            scrolls = value in choices and len("   ".join(choices)) > _ROOM_FOR_CHOICES
            start = max(choices.index(value) - _CHOICES_BEFORE, 0) if scrolls else 0
            self._choices[name].show([Chip(each, each, active=each == value) for each in choices[start:]])
