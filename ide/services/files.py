"""Opening, saving and quitting, and following changes that are made to the design from outside."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import lock_path, parse_lock
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span
from meshwright.ide.actions import Scope, action
from meshwright.ide.dialogs import Answer, Page
from meshwright.ide.feature import Refusal, Service
from meshwright.ide.forms import Field, FieldError, Form, Values
from meshwright.ide.project import Project
from meshwright.ide.recovery import Copy, Unsaved, names_of
from meshwright.ide.services.buffers import Buffers
from meshwright.ide.services.draft import Draft
from meshwright.ide.services.safekeeping import Safekeeping
from meshwright.ide.settings import Recent
from meshwright.ide.watching import ChangedFiles
from meshwright.samples import list_samples


def new_design_path(text: str) -> Path:
    """Where a design that the user names would go. Raises FieldError."""
    if not text or not text.isprintable():
        raise FieldError("file", "give a file name")
    try:
        name = text if text.lower().endswith(SUFFIX) else text.removesuffix(".toml") + SUFFIX
        path = Path(name).expanduser().absolute()
        taken = path.exists()
    except (OSError, RuntimeError) as problem:
        raise FieldError("file", str(problem)) from None
    if taken:
        raise FieldError("file", f"{path.name} exists already")
    return path


def _is_read_only(design: Path) -> bool:
    """A sample counts too: it is part of the installation, even for a user who could write there."""
    if any(design == sample.design for sample in list_samples()):
        return True
    return design.exists() and not (os.access(design, os.W_OK) and os.access(design.parent, os.W_OK))


class Files(Service):
    group, rank = "Files", 1

    def set_up(self) -> None:
        self.buffers, self.draft, self.safekeeping = Buffers(self.ide), Draft(self.ide), Safekeeping(self.ide)

    def open(self, project: Project) -> None:
        """Whoever calls it has asked about unsaved work."""
        ide = self.ide
        ide.leave_mode()
        self.safekeeping.let_go()
        ide.source.clear()
        self.buffers.clear()
        ide.tell(lambda each: each.closed())
        ide.project, ide.selection.items, ide.selection.area = project, (), None
        self._on_disk = ChangedFiles()
        self._has_changed(project)  # notes the files as they are now
        self._load(project)

    def _load(self, project: Project) -> None:
        faults: Sequence[Diagnostic] = ()
        if project.is_design and project.document is None:
            try:
                project.document = Document.open(project.path) if project.path.exists() else Document.new(project.path)
            except DiagnosticError as problem:
                faults = problem.diagnostics
        self.ide.problems.report("file", faults)
        self.ide.tell(lambda each: each.opened())
        if project.path.exists():
            self._remember(project)
        if project.document:
            self.safekeeping.offer(project.path, project.document.text, self._recover)
        elif faults:
            self.ide.source.open(faults[0].span or Span(str(project.path)))

    def _remember(self, project: Project) -> None:
        self.ide.settings.remember(Recent(path=str(project.path), args=list(project.args), folder=str(project.folder)))

    def _recover(self, copy: Copy) -> None:
        lock = parse_lock(copy.lock)
        self.project.draft = copy.text
        self.draft.apply("Recover unsaved work", lock)
        self.ide.tell(lambda each: each.text_replaced(self.project.path))

    @action("save", "Save", "ctrl+s", scope=Scope.EVERYWHERE)
    def save_all(self) -> None:
        names = names_of(self.ide.unsaved())
        for feature in self.ide.all_features:
            feature.save()
        self.ide.status.say(f"Saved {names}." if names else "Everything is saved.")
        self.ide.tell(lambda each: each.tick())

    @action("save-as", "Save the design under another name")
    def save_as(self) -> None:
        def save(values: Values) -> None:
            shown = self.ide.bench.source.file == str(document.path)
            document.save(new_design_path(values["file"]))
            self.project.path = document.path
            self._remember(self.project)
            if shown:
                self.ide.source.clear()
            self.ide.announce_edit()
            self.ide.status.say(f"Saved {document.path}")

        document = self.require_design()
        fields = [Field("file", document.path.name, f"from {Path.cwd()}; the kernels stay where they are")]
        self.ide.ask(Form("Save as", fields, lambda values: new_design_path(values["file"]), save))

    @action("quit", "Quit", "ctrl+q", scope=Scope.EVERYWHERE)
    def quit(self) -> None:
        self.once_safe(self.ide.leave)

    def once_safe(self, then: Callable[[], object]) -> None:
        """Asks first if there is unsaved work."""

        def saving() -> None:
            self.save_all()
            then()

        if unsaved := self.ide.unsaved():
            answers = [Answer("s", "save", saving), Answer("d", "discard", then)]
            self.ide.ask(Page("Unsaved changes", f"Save the changes to {names_of(unsaved)}?", answers))
        else:
            then()

    def unsaved(self) -> Sequence[Unsaved]:
        project = self.ide.project
        if project is None or (document := project.document) is None:
            return []
        if project.draft is not None:
            return [Unsaved(document.path, project.draft, document.lock)]
        return [Unsaved(document.path, document.text, document.lock)] if document.dirty else []

    def save(self) -> None:
        if self.ide.project is None or self.project.document is None:
            return
        document = self.require_design()
        if document.changed_on_disk():
            if document.dirty:
                self._changed_outside(document)
                raise Refusal(f"{document.path.name} was not saved: it has changed on disk.")
        elif not _is_read_only(document.path):
            document.save()
            self._remember(self.project)
        elif document.dirty:
            self.save_as()
            raise Refusal(f"{document.path} is read-only. Give the design another place.")

    def tick(self) -> None:
        project = self.ide.project
        if project is None or self.ide.screen is not self.ide.bench or not self._has_changed(project):
            return
        if project.document and project.document.changed_on_disk():
            self._changed_outside(project.document)
        elif project.document:
            self.ide.problems.report("file", ())
        elif not project.is_design:
            self.ide.announce_edit()
        elif all(work.path != project.path for work in self.ide.unsaved()):  # or else its buffer asks what to do
            self._load(project)

    def _has_changed(self, project: Project) -> bool:
        return bool(self._on_disk.among([project.path, lock_path(project.path)]))

    def _changed_outside(self, document: Document) -> None:
        def reload() -> None:
            try:
                document.reload()
            except DiagnosticError as problem:
                self.ide.problems.report("file", problem.diagnostics)
                raise
            self.ide.problems.report("file", ())
            self.draft.drop()
            self.ide.announce_edit()
            self.ide.status.say(f"Reloaded {document.path.name}.")

        if self.unsaved():
            reloading = "reload it (undo brings mine back)" if self.project.draft is None else "reload it"
            answers = [Answer("r", reloading, reload), Answer("k", "keep mine", document.keep_mine)]
            self.ide.ask(Page("Conflict", f"{document.path.name} has changed on disk, and here too.", answers))
        else:
            reload()
