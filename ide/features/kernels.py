"""The source pane, the user's own editor, and recompiling when a source changes."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text
from textual.app import SuspendNotSupported
from textual.events import DescendantFocus
from textual.message import Message
from textual.widgets import TextArea

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point
from meshwright.ide.actions import action
from meshwright.ide.buffers import Buffer
from meshwright.ide.dialogs import Answer, Page
from meshwright.ide.feature import Feature, Pane, Refusal
from meshwright.ide.watching import Watch
from meshwright.widgets.source import SourceView

_TAKE_A_LINE = frozenset({"vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak"})
"""Editors that understand `+LINE`."""


class Kernels(Feature):
    group = "Source"
    view: SourceView
    _buffers: dict[Path, Buffer]
    _sources: set[Path]
    """What the layout is built from."""
    _watch: Watch
    _typed = False
    _followed: Span | None = None
    _pinned: tuple[Point, int] | None = None
    """While the cursor and the cycle are these, the pane stays on the line that it was told to reveal."""
    _catching_up = False

    def panes(self) -> list[Pane]:
        self.view, self._buffers, self._sources, self._watch = SourceView("source"), {}, set(), Watch()
        return [Pane("Source", self.view)]

    @action("source", "Open the PE's kernel", "o", edits=True)
    def open_kernel(self) -> None:
        self.open(self._place_of_pe())

    @action("definition", "Open the line that made the selection", "O", edits=True)
    def open_definition(self) -> None:
        span = next((item.span for item in reversed(self.ide.selection) if item.span), None)
        self.open(span or self._project_span())

    @action("editor", "Open the source in $EDITOR", "E", "f3")
    def open_editor(self) -> None:
        shown = self.ide.bench.is_shown(self.view) and self.view.file
        span = Span(self.view.file, self.view.cursor_location[0] + 1) if shown else self._place_of_pe()
        try:
            command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi") or ["vi"]
            line = [f"+{span.line}"] if span.line and Path(command[0]).name in _TAKE_A_LINE else []
            failure = None
            with self.ide.suspend():
                try:
                    subprocess.run([*command, *line, span.file], check=False)
                except OSError as problem:  # raised after the screen is back
                    failure = problem
        except (SuspendNotSupported, ValueError) as problem:
            raise Refusal(f"The editor cannot be started: {problem}") from None
        if failure:
            raise Refusal(f"The editor {command[0]} cannot be started: {failure.strerror}. Set $EDITOR.")

    def open(self, span: Span) -> None:
        self._show(span)
        self.ide.bench.show(self.view, focus=True)

    def reveal(self, span: Span, cycle: int) -> None:
        """Shows a line and leaves the focus where it is."""
        self._pinned, self._followed, self._catching_up = (self.ide.bench.fabric.cursor, cycle), None, False
        self._show(span)
        if not self.ide.bench.is_shown(self.view):
            self.ide.bench.show(self.view)

    def follow(self) -> None:
        """Goes to the line of the PE under the cursor, even if the user is in the pane."""
        self._pinned, self._followed, self._catching_up = None, None, True
        self.updated()

    def _project_span(self) -> Span:
        if self.ide.project is None:
            raise Refusal("Nothing is open.")
        return Span(str(self.ide.project.path))

    def _place_of_pe(self) -> Span:
        ide, cursor = self.ide, self.ide.bench.fabric.cursor
        if ide.update and ide.update.inspection and ide.update.inspection.pe == cursor and ide.update.inspection.span:
            return ide.update.inspection.span
        if ide.image and (program := ide.image.program(*cursor)):
            return Span(program.file)
        region = ide.image.region_at(*cursor) if ide.image else None
        if region and ide.project and ide.project.document and region.name in self.document.design.regions:
            kernel = str(self.document.design.kernel_path(region.name))
            return next((each.span for each in ide.problems if each.span and each.span.file == kernel), Span(kernel))
        return self._project_span()

    def _show(self, span: Span) -> None:
        path, project = Path(span.file), self.ide.project
        self._keep_typing()
        if project and project.document and path == project.document.path:
            self.view.show(span.file, project.document.text.removeprefix("\ufeff"), editable=False)
        else:
            if path not in self._buffers:
                self._buffers[path] = Buffer.read(path)
                self._watch.changed([path])
            self.view.show(span.file, self._buffers[path].text, self._buffers[path].editable)
        if span.line:
            self.view.go_to(span.line, span.column)
        self.problems_changed()

    def _keep_typing(self) -> None:
        buffer = self._buffers.get(Path(self.view.file))
        if buffer and not self.view.read_only and (self.view.history.undo_stack or self.view.history.redo_stack):
            buffer.text = self.view.text

    def problems_changed(self) -> None:
        inspection = self.ide.update.inspection if self.ide.update else None
        span = inspection.span if inspection else None
        self.view.annotate(self.ide.problems, span.line if span and span.file == self.view.file else 0)
        self.view.border_title = Text(Path(self.view.file).name + " (read only)" * self.view.read_only)

    def updated(self) -> None:
        """The pane follows the PE under the cursor, unless the user is in it."""
        ide, update, cursor = self.ide, self.ide.update, self.ide.bench.fabric.cursor
        free = ide.bench.is_shown(self.view) and (self._catching_up or not self.view.has_focus)
        if free and ide.project and not self.view.file:
            with suppress(Refusal, OSError):
                self._show(self._place_of_pe())
        if update and update.inspection and update.inspection.pe == cursor and self._pinned != (cursor, update.cycle):
            self._pinned, self._catching_up = None, False
            if free and ide.image and (ide.image.program(*cursor) or update.inspection.span):
                span = self._place_of_pe()
                if span != self._followed:
                    self._followed = span
                    with suppress(Refusal):
                        self._show(span)
        self.problems_changed()

    panes_changed = updated

    def handle(self, message: Message) -> None:
        if isinstance(message, TextArea.Changed):
            self._typed = True
            self._keep_typing()
        elif isinstance(message, DescendantFocus) and message.widget is self.view and not self.view.file:
            self._show(self._place_of_pe())

    def closed(self) -> None:
        self._buffers, self._sources = {}, set()

    def opened(self) -> None:
        if Path(self.view.file) not in self._buffers:
            self.view.show("", "", editable=False)

    def edited(self) -> None:
        project = self.ide.project
        if project and project.document and self.view.file == str(project.document.path):
            self._show(Span(self.view.file))

    def layout_changed(self) -> None:
        found = self._find_sources() - self._sources
        self._watch.changed(found - set(self._buffers))
        self._sources |= found
        for path in found:
            with suppress(Refusal, OSError):
                if path.suffix == ".csl" and (text := (buffer := Buffer.read(path)).recovered()) is not None:
                    self._offer_recovery(self._buffers.setdefault(path, buffer), text)

    def _find_sources(self) -> set[Path]:
        ide, files = self.ide, set[str]()
        spans = [each.span for each in ide.problems]
        if ide.image:
            files |= {program.file for program in ide.image.programs}
            spans += [each.span for program in ide.image.programs for each in program.functions if not each.library]
            spans += [route.span for route in ide.image.routes.routes]
            spans += [region.span for region in ide.image.regions]
        paths = {Path(file) for file in files | {span.file for span in spans if span}}
        if ide.project and ide.project.document:
            design = ide.project.document.design
            paths |= {design.kernel_path(name) for name in design.regions}
            paths |= {each for pattern in ("*.npy", "*.csv") for each in design.folder.glob(pattern)}
        # A module of constants alone leaves no trace in the image.
        paths |= {each for folder in {path.parent for path in paths} for each in folder.glob("*.csl")}
        return paths - {ide.project.path} if ide.project else paths

    def _offer_recovery(self, buffer: Buffer, text: str) -> None:
        def recover() -> None:
            buffer.text = text
            self.open(Span(str(buffer.path)))

        answers = [Answer("r", "recover them", recover), Answer("d", "discard them", buffer.forget_recovery)]
        self.ide.ask(Page("Unsaved work", f"{buffer.path.name} has changes that were never saved.", answers))

    def tick(self) -> None:
        if self._typed:
            self.protect()
        if self.ide.screen is not self.ide.bench:
            return
        if self.ide.image is None and self.ide.problems:
            self.layout_changed()
        changed = self._watch.changed(self._sources | set(self._buffers))
        for path in changed:
            if path in self._buffers and path.is_file():
                self._changed_outside(self._buffers[path], Buffer.read(path))
        if self._sources.intersection(changed):
            self.ide.tell(lambda each: each.edited())

    def _changed_outside(self, mine: Buffer, theirs: Buffer) -> None:
        def reload() -> None:
            mine.forget_recovery()
            self._buffers[mine.path] = theirs
            if self.view.file == str(mine.path):
                self.view.show(self.view.file, theirs.text, theirs.editable)

        def keep() -> None:
            mine.saved = theirs.text

        if theirs.text == mine.saved:
            return
        if mine.dirty:
            answers = [Answer("r", "reload it", reload), Answer("k", "keep mine", keep)]
            self.ide.ask(Page("Conflict", f"{mine.path.name} has changed on disk, and here too.", answers))
        else:
            reload()

    def _dirty(self) -> list[Buffer]:
        return [buffer for buffer in self._buffers.values() if buffer.dirty]

    def unsaved(self) -> Sequence[str]:
        return [buffer.path.name for buffer in self._dirty()]

    def save(self) -> None:
        self._keep_typing()
        for buffer in self._dirty():
            if buffer.path.is_file() and (theirs := Buffer.read(buffer.path)).text != buffer.saved:
                self._changed_outside(buffer, theirs)
                raise Refusal(f"{buffer.path.name} was not saved: it has changed on disk.")
            buffer.save()

    def protect(self) -> Path | None:
        self._typed = False
        for buffer in self._buffers.values():
            if buffer.dirty:
                buffer.write_recovery()
            elif self.view.file == str(buffer.path):
                buffer.forget_recovery()
        return next((buffer.recovery_path for buffer in self._dirty()), None)

    def discard(self) -> None:
        self._typed = False
        for buffer in self._dirty():
            buffer.forget_recovery()
