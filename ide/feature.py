"""What a part of the IDE may contribute, and what it is told."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.message import Message
from textual.widget import Widget

from meshwright.engine.design.document import Document
from meshwright.engine.geometry import Rect
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.views import Look
from meshwright.ide.actions import Action, marked_actions
from meshwright.ide.dialogs import Choice
from meshwright.ide.forms import Field, Form, Values
from meshwright.ide.project import Project
from meshwright.ide.recovery import Unsaved
from meshwright.widgets.painter import Item

if TYPE_CHECKING:
    from meshwright.ide.app import Ide

GROUPS = (
    *("", "Look around", "Select", "Panes", "Run", "Lay out", "Wire", "Edit", "Source", "Debug", "Files", "Sweep"),
    *("Help and habits", "Groups and tensors"),
)


class Refusal(Exception):
    """An action cannot be done now. Its message tells the user why, or what to do first."""


class Pane(NamedTuple):
    """A tab of the bottom dock. Its widget has an id."""

    title: str
    widget: Widget
    beside: str = ""
    """The id of another pane that its tab shows too."""


class Mode:
    """While it lasts, the cursor leads it and not the selection: moving a region, painting a route."""

    prompt = ""

    def cursor_moved(self) -> None:
        pass

    def finish(self) -> None:
        """On Enter, a click, or an action that is not navigation."""

    def cancel(self) -> None:
        """On Escape."""


class Feature:
    """It knows the app's services, and no other feature. Every hook is optional."""

    group, rank = "", 0
    """Its heading in the help, one of `GROUPS`, and its place under it. They order all that features add to a list."""

    def __init__(self, ide: Ide) -> None:
        self.ide = ide
        self.set_up()

    def set_up(self) -> None:
        """Makes its own state. The app has neither a screen nor services yet."""

    @property
    def project(self) -> Project:
        if self.ide.project is None:
            raise Refusal(f"Nothing is open. {self.ide.table.key_of('welcome')} lists the samples and recent files.")
        return self.ide.project

    @property
    def document(self) -> Document:
        if self.project.document is None:
            if self.project.is_design:
                raise Refusal(f"{self.project.path.name} cannot be read. Mend it in the source pane, and save it.")
            raise Refusal("Only a design can be edited. Open one, or import this script from the palette.")
        return self.project.document

    @property
    def uses_memcpy(self) -> bool:
        return isinstance(self.ide.image, WaferImage) and self.ide.image.memcpy is not None

    @property
    def has_kernels(self) -> bool:
        """True until a layout says otherwise."""
        return self.ide.image is None or self.ide.image.runs_kernels

    def require_design(self) -> Document:
        """Refuses unless a design is open, and holds all that has been typed into its text."""
        if self.project.draft is not None:
            raise Refusal("What was typed into the design is not valid TOML. Mend it in the source pane first.")
        return self.document

    def change(self, label: str, edit: Callable[[Document], object], merge: str | None = None) -> None:
        """Edits the design as one step of undo, and has everything follow."""
        document = self.require_design()
        revision = document.revision
        with document.edit(label, merge):
            edit(document)
        if document.revision != revision:
            self.ide.announce_edit()

    def form(
        self,
        title: str,
        fields: Sequence[Field],
        edit: Callable[[Document, Values], tuple[str, ...] | None],
        focus: str | None = None,
    ) -> None:
        """Tries `edit` on a copy of the design as the user types. The entry whose keys it returns is then selected."""
        document = self.require_design()

        def attempt(values: Values) -> None:
            trial = Document(document.path, document.text, document.lock)
            with trial.edit(title):
                edit(trial, values)

        def apply(values: Values) -> None:
            self.change(title, lambda document: self.ide.selection.expect(edit(document, values)))

        self.ide.ask(Form(title, fields, attempt, apply, focus))

    def actions(self) -> Iterable[Action]:
        return marked_actions(self, self.group)

    def panes(self) -> Iterable[Pane]:
        return ()

    def sections(self, sections: list[Item]) -> list[Item]:
        """Amends the outline."""
        return sections

    def look(self, look: Look) -> Look:
        """Amends what is asked of the run."""
        return look

    def hints(self, hints: dict[str, str]) -> dict[str, str]:
        """Amends the line of key hints: labels by the ids of their actions, the most useful first."""
        return hints

    def new_things(self, area: Rect | None) -> Iterable[Choice]:
        """What `new` offers to put at the cursor, or on the selected PEs. Each value is a function to call."""
        return ()

    def field_help(self, model: type, field: str) -> tuple[str, list[str]] | None:
        """The hint and the choices for a field of an entry's form, if this feature knows the entry."""
        return None

    def place(self, item: Item, rect: Rect) -> bool:
        """Moves or resizes an item in the design, if it is of a kind that this feature knows."""
        return False

    def unsaved(self) -> Sequence[Unsaved]:
        """The files that have changes."""
        return ()

    def save(self) -> None:
        pass

    def ready(self) -> None:
        """The screen is up, and nothing is open yet."""

    def opened(self) -> None:
        """`ide.project` is new."""

    def closed(self) -> None:
        """The project is about to be replaced, or the IDE to end."""

    def edited(self) -> None:
        """The design, or a file that the layout is built from, has changed."""

    def text_replaced(self, path: Path) -> None:
        """A file has been reloaded or recovered, over whatever was typed into it."""

    def layout_changed(self) -> None:
        """`ide.image` is new."""

    def port_dropped(self, name: str, onto: Item | None) -> None:
        """A port has been dragged onto another, onto a region, or onto free PEs."""

    def selection_changed(self) -> None:
        pass

    def started(self) -> None:
        """A run's process is new, and has had no order to move yet."""

    def attached(self) -> None:
        """A new run waits at cycle 0."""

    def updated(self) -> None:
        """`ide.update` is new."""

    def stopped(self) -> None:
        """The debugger has brought the run to a line."""

    def problems_changed(self) -> None:
        pass

    def panes_changed(self) -> None:
        """One has been folded or unfolded."""

    def mode_changed(self) -> None:
        pass

    def tick(self) -> None:
        """Twice a second."""

    def handle(self, message: Message) -> None:
        """A message from a pane."""


class Service(Feature):
    """What features share. It has their hooks, and is told of a change before they are."""
