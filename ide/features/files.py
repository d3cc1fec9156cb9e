"""Opening, saving, quitting, and what guards the user's work: recovery and changes made outside."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from meshwright.engine.design.document import Document
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.diagnostics import DiagnosticError, Span
from meshwright.engine.targets import find_target
from meshwright.ide.actions import Scope, action
from meshwright.ide.dialogs import Answer, Choice, Page, Picker, choose_file
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.features.entries import target_names
from meshwright.ide.features.kernels import Kernels
from meshwright.ide.forms import Field, FieldError, Form, Values
from meshwright.ide.project import SCRIPT_SUFFIXES, Project
from meshwright.ide.settings import Recent, samples_folder
from meshwright.ide.watching import Watch
from meshwright.samples import copy_sample, list_samples
from meshwright.widgets import inks
from meshwright.widgets.rows import styled

_LOGO = (
    (("○━━▶○━━▶○    ", inks.route(0)), ("meshwright", inks.TEXT)),
    (("    ┃   ▼    ", inks.route(1)), ("Lay out, run and step programs on grids of PEs.", inks.MUTED)),
    (("○◀━━○◀━━●    ", inks.route(2)), ("Choose a sample, then press space to run it.", inks.MUTED)),
)


def new_design_path(text: str) -> Path:
    """Where a design that the user names would go. Raises FieldError."""
    if not text or not text.isprintable():
        raise FieldError("file", "give a file name")
    try:
        path = (
            Path(text if text.lower().endswith(SUFFIX) else text.removesuffix(".toml") + SUFFIX).expanduser().absolute()
        )
        taken = path.exists()
    except (OSError, RuntimeError) as problem:
        raise FieldError("file", str(problem)) from None
    if taken:
        raise FieldError("file", f"{path.name} exists already")
    return path


class Files(Feature):
    group = "Files"
    _watch = Watch()
    _protected: tuple[object, int] | None = None

    def start(self, project: Project | None) -> None:
        if project:
            self.open(project)
        else:
            self.ide.tell(lambda each: each.selection_changed())
            self.welcome()

    def open(self, project: Project) -> None:
        ide = self.ide
        ide.leave_mode()
        ide.tell(lambda each: each.closed())
        ide.project, ide.selection, ide.area, self._watch = project, (), None, Watch()
        self._watch.changed([project.path])
        ide.report("file", ())
        if project.is_design and project.document is None:
            try:
                project.document = Document.open(project.path) if project.path.exists() else Document.new(project.path)
            except DiagnosticError as problem:
                ide.report("file", problem.diagnostics)
                ide.feature(Kernels).open(problem.diagnostics[0].span or Span(str(project.path)))
        ide.tell(lambda each: each.opened())
        if project.path.exists():
            self._remember(project)
        if project.document and project.document.has_recovery():
            self._offer_recovery(project.document)

    def _remember(self, project: Project) -> None:
        self.ide.settings.remember(Recent(path=str(project.path), args=list(project.args), folder=str(project.folder)))

    def _offer_recovery(self, document: Document) -> None:
        def recover() -> None:
            document.recover()
            self.ide.tell(lambda each: each.edited())

        answers = [Answer("r", "recover them", recover), Answer("d", "discard them", document.discard_recovery)]
        self.ide.ask(Page("Unsaved work", f"{document.path.name} has changes that were never saved.", answers))

    @action("welcome", "Samples and recent files", "ctrl+r")
    def welcome(self) -> None:
        choices = [
            Choice(each.name, lambda each=each: self._open_sample(each.name), each.description, "sample")
            for each in list_samples()
        ]
        choices.sort(key=lambda each: each.label != "hello")
        choices += [Choice("New design…", self._new), Choice("Open a file…", self._browse)]
        for recent in self.ide.settings.recent:
            if (path := Path(recent.path)).exists() and Path(recent.folder).is_dir():
                project = Project(path, recent.args, folder=Path(recent.folder))
                choices.append(
                    Choice(path.name, lambda project=project: self.open(project), str(path.parent), "recent")
                )
        logo = Text("\n").join(styled(line, inks.palette(self.ide.theme)) for line in _LOGO)
        self.ide.ask(Picker("Welcome", choices, self.once_safe, intro=logo))

    def _open_sample(self, name: str) -> None:
        folder = samples_folder() / name
        with suppress(FileExistsError):  # the user has edited their copy
            copy_sample(name, folder)
        self.open(Project(folder / f"{name}{SUFFIX}"))
        self.ide.say(f"This copy of the sample is yours to change, in {folder}")

    @action("new-design", "New design", "ctrl+n")
    def new_design(self) -> None:
        self.once_safe(self._new)

    def _new(self) -> None:
        def project(values: Values) -> Project:
            path = new_design_path(values["file"])
            return Project(path, document=Document.new(path, find_target(values["target"]).name))

        fields = [
            Field("file", f"untitled{SUFFIX}", "written when you save"),
            Field("target", "wse3", choices=target_names()),
        ]
        self.ide.ask(Form("New design", fields, project, lambda values: self.open(project(values))))

    @action("open", "Open a design or a script", "ctrl+o")
    def open_file(self) -> None:
        self.once_safe(self._browse)

    def _browse(self) -> None:
        suffixes = (SUFFIX, *SCRIPT_SUFFIXES)
        choose_file(self.ide, "Open", Path.cwd(), suffixes, lambda path: self.open(Project(path, folder=path.parent)))

    @action("save", "Save", "ctrl+s", scope=Scope.EVERYWHERE)
    def save_all(self) -> None:
        names = self._unsaved_anywhere()
        for feature in self.ide.all_features:
            feature.save()
        self.ide.say(f"Saved {', '.join(names)}." if names else "Everything is saved.")
        self.ide.tell(lambda each: each.tick())

    @action("save-as", "Save the design under another name")
    def save_as(self) -> None:
        def save(values: Values) -> None:
            document.save(new_design_path(values["file"]))
            assert self.ide.project is not None
            self.ide.project.path = document.path
            self._remember(self.ide.project)
            self.ide.tell(lambda each: each.edited())

        document = self.document
        fields = [Field("file", document.path.name, "the kernels stay where they are")]
        self.ide.ask(Form("Save as", fields, lambda values: new_design_path(values["file"]), save))

    @action("quit", "Quit", "ctrl+q", scope=Scope.EVERYWHERE)
    def quit(self) -> None:
        self.once_safe(self.ide.exit)

    def _unsaved_anywhere(self) -> list[str]:
        return [name for feature in self.ide.all_features for name in feature.unsaved()]

    def once_safe(self, then: Callable[[], object]) -> None:
        """Asks first if there is unsaved work."""

        def saving() -> None:
            self.save_all()
            then()

        def discarding() -> None:
            self.ide.tell(lambda each: each.discard())
            then()

        if names := self._unsaved_anywhere():
            answers = [Answer("s", "save", saving), Answer("d", "discard", discarding)]
            self.ide.ask(Page("Unsaved changes", f"Save the changes to {', '.join(names)}?", answers))
        else:
            then()

    @property
    def _document(self) -> Document | None:
        return self.ide.project.document if self.ide.project else None

    def unsaved(self) -> Sequence[str]:
        return [self._document.path.name] if self._document and self._document.dirty else []

    def save(self) -> None:
        if self._document and self._document.changed_on_disk():
            if self._document.dirty:
                self._changed_outside(self._document)
                raise Refusal(f"{self._document.path.name} was not saved: it has changed on disk.")
        elif self.ide.project and self._document:
            self._document.save()
            self._remember(self.ide.project)

    def protect(self) -> Path | None:
        if document := self._document:
            self._protected = document, document.revision
            document.write_recovery()
        return document.recovery_path if document else None

    def discard(self) -> None:
        if document := self._document:
            self._protected = document, document.revision
            document.discard_recovery()

    def tick(self) -> None:
        project, document = self.ide.project, self._document
        if document and self._protected != (document, document.revision):
            self.protect()
        if project is None or self.ide.screen is not self.ide.bench or not self._watch.changed([project.path]):
            return
        if document and document.changed_on_disk():
            self._changed_outside(document)
        elif document:
            self.ide.report("file", ())
        elif project.is_design:
            self.open(project)
        else:
            self.ide.tell(lambda each: each.edited())

    def _changed_outside(self, document: Document) -> None:
        def reload() -> None:
            try:
                document.reload()
            except DiagnosticError as problem:
                self.ide.report("file", problem.diagnostics)
                raise
            self.ide.report("file", ())
            self.ide.tell(lambda each: each.edited())
            self.ide.say(f"Reloaded {document.path.name}.")

        if document.dirty:
            answers = [
                Answer("r", "reload it (undo brings mine back)", reload),
                Answer("k", "keep mine", document.keep_mine),
            ]
            self.ide.ask(Page("Conflict", f"{document.path.name} has changed on disk, and here too.", answers))
        else:
            reload()
