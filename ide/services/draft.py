"""Typing in the design's own text. The design takes it whenever the typing pauses on valid TOML."""

from __future__ import annotations

from textual.events import DescendantFocus
from textual.message import Message

from meshwright.engine.design.lock import Lock
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.ide.feature import Service

_BOM = "\ufeff"


class Draft(Service):
    _at_last_tick: str | None = None

    @property
    def text(self) -> str:
        """As the source pane shows it."""
        draft = self.project.draft
        return (self.document.text if draft is None else draft).removeprefix(_BOM)

    def typed(self, text: str) -> None:
        self.project.draft = _BOM + text if self.document.text.startswith(_BOM) else text

    def apply(self, label: str = "Type in the design", lock: Lock | None = None) -> None:
        """A draft that the design cannot take stays a draft, and is listed as a problem."""
        project = self.ide.project
        if project is None or project.draft is None:
            return
        try:
            self.document.replace_text(project.draft, label, lock)
        except DiagnosticError as problem:
            return self.ide.problems.report("draft", problem.diagnostics)
        self.drop()
        self.ide.announce_edit()

    def drop(self) -> None:
        self.project.draft = None
        self.ide.problems.report("draft", ())

    def opened(self) -> None:
        self.drop()

    def handle(self, message: Message) -> None:
        if isinstance(message, DescendantFocus):  # a drag on the fabric may follow
            self.apply()

    def tick(self) -> None:
        draft = self.ide.project.draft if self.ide.project else None
        if draft == self._at_last_tick:
            self.apply()
        self._at_last_tick = draft
