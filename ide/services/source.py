"""The source pane, which follows the PE under the cursor."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from rich.text import Text
from textual.events import DescendantFocus
from textual.message import Message
from textual.widgets import TextArea

from meshwright.engine.csl.library import is_library, library_name
from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point
from meshwright.ide.feature import Refusal, Service
from meshwright.widgets import inks
from meshwright.widgets.rows import Phrase, styled
from meshwright.widgets.source import SourceView


class Source(Service):
    _followed: Span | None = None
    _pinned: tuple[Point, int] | None = None
    """While the cursor and the cycle are these, the pane stays on the line that it was told to reveal."""
    _catching_up = False

    def set_up(self) -> None:
        self._jumps: list[Span] = []
        """Where the cursor was before each jump, the latest last."""
        self._remark: Phrase = ()

    @property
    def view(self) -> SourceView:
        return self.ide.bench.source

    def open(self, span: Span) -> None:
        (row, column), file = self.view.cursor_location, self.view.file
        self._show(span)
        if file:
            self._jumps.append(Span(file, row + 1, column + 1))
        self.ide.bench.show(self.view, focus=True)

    def back(self) -> None:
        if not self._jumps:
            raise Refusal("There has been no jump to go back from.")
        self._show(self._jumps.pop())
        self.ide.bench.show(self.view, focus=True)

    def is_editable(self, path: Path) -> bool:
        return self._is_design(path) or self.ide.files.buffers.get(path).editable

    def rewrite(self, path: Path, text: str) -> None:
        """As if it had been typed. Its lines end in newlines, and the file keeps its own line ends."""
        if str(path) == self.view.file:
            self.view.rewrite(text)
            return self.keep_typing()
        old = self.ide.files.draft.text if self._is_design(path) else self.ide.files.buffers.get(path).text
        self._take(path, text.replace("\n", "\r\n") if "\r\n" in old else text)

    def remark(self, phrase: Phrase) -> None:
        """Stands in the pane's title, after the file's name."""
        if phrase != self._remark:
            self._remark = phrase
            self._entitle()

    def reveal(self, span: Span, cycle: int) -> None:
        """Shows a line and leaves the focus where it is."""
        self._pinned, self._followed, self._catching_up = (self.ide.bench.fabric.cursor, cycle), None, False
        self._show(span)
        bench = self.ide.bench
        if not bench.is_shown(bench.dock if bench.beside == self.view.id else self.view):
            bench.show(self.view)

    def follow(self) -> None:
        """Goes to the line of the PE under the cursor, even if the user is in the pane."""
        self._pinned, self._followed, self._catching_up = None, None, True
        self.updated()

    def project_span(self) -> Span:
        if self.project.path.is_dir():
            raise Refusal("Put the cursor on a PE that runs a program.")
        return Span(str(self.project.path))

    def place_of_pe(self) -> Span:
        ide, cursor = self.ide, self.ide.bench.fabric.cursor
        if ide.update and ide.update.inspection and ide.update.inspection.pe == cursor and ide.update.inspection.span:
            return ide.update.inspection.span
        if ide.image and (program := ide.image.program(*cursor)):
            return Span(program.file)
        region = ide.image.region_at(*cursor) if ide.image else None
        if region and ide.project and ide.project.document and region.name in self.document.design.regions:
            kernel = str(self.document.design.kernel_path(region.name))
            return next(
                (each.span for each in ide.problems.found if each.span and each.span.file == kernel), Span(kernel)
            )
        return self.project_span()

    def _is_design(self, path: Path) -> bool:
        project = self.ide.project
        return project is not None and project.document is not None and path == project.document.path

    def _show(self, span: Span) -> None:
        self.keep_typing()
        self._load(Path(span.file))
        self._remark = ()
        if span.line:
            self.view.go_to(span.line, span.column)
        self.problems_changed()

    def _load(self, path: Path) -> None:
        if self._is_design(path):
            self.view.show(str(path), self.ide.files.draft.text)
        else:
            buffer = self.ide.files.buffers.get(path)
            self.view.show(str(path), buffer.text, buffer.editable)

    def keep_typing(self) -> None:
        """The pane's own message may still be on its way when an action needs the text."""
        if (text := self.view.take_typing()) is not None:
            self._take(Path(self.view.file), text)

    def _take(self, path: Path, text: str) -> None:
        if self._is_design(path):
            self.ide.files.draft.typed(text)
        else:
            self.ide.files.buffers.get(path).text = text

    def problems_changed(self) -> None:
        inspection = self.ide.update.inspection if self.ide.update else None
        span = inspection.span if inspection else None
        self.view.annotate(self.ide.problems.found, span.line if span and span.file == self.view.file else 0)
        self._entitle()

    def _entitle(self) -> None:
        file = self.view.file
        name = f"library <{library_name(file)}>" if is_library(file) else Path(file).name
        title = Text(f"{name} (read only)" if name and self.view.read_only else name)
        if self._remark:
            title += styled([("  ", inks.TEXT), *self._remark], inks.palette(self.ide.theme))
        self.view.border_title = title

    def updated(self) -> None:
        """The pane follows the PE under the cursor, unless the user is in it."""
        ide, update, cursor = self.ide, self.ide.update, self.ide.bench.fabric.cursor
        free = ide.bench.is_shown(self.view) and (self._catching_up or ide.bench.focused is not self.view)
        if free and ide.project and not self.view.file:
            with suppress(Refusal, OSError):
                self._show(self.place_of_pe())
        if update and update.inspection and update.inspection.pe == cursor and self._pinned != (cursor, update.cycle):
            self._pinned, self._catching_up = None, False
            if free and ide.image and (ide.image.program(*cursor) or update.inspection.span):
                span = self.place_of_pe()
                if span != self._followed:
                    self._followed = span
                    with suppress(Refusal):
                        self._show(span)
        self.problems_changed()

    panes_changed = updated

    def handle(self, message: Message) -> None:
        if isinstance(message, TextArea.Changed):
            self.keep_typing()
        elif isinstance(message, DescendantFocus) and message.widget is self.view and not self.view.file:
            self._show(self.place_of_pe())

    def opened(self) -> None:
        """With no layout to draw, a CSL file has the screen to itself."""
        if self.project.is_csl:
            self.open(Span(str(self.project.path)))
        self.ide.bench.show_alone(self.view if self.project.is_csl else None)

    def clear(self) -> None:
        self.view.show("", "", editable=False)
        self._followed = self._pinned = None
        self._jumps = []

    def edited(self) -> None:
        if self._is_design(Path(self.view.file)):
            self._show(Span(self.view.file))

    def text_replaced(self, path: Path) -> None:
        if self.view.file == str(path):
            self._load(path)
