"""The ways in: a sample, a recent file, a new design, or any file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rich.text import Text

from meshwright.engine.csl.library import is_library
from meshwright.engine.design.document import Document
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.diagnostics import Span
from meshwright.engine.language.texts import is_csl
from meshwright.engine.targets import find_target
from meshwright.ide.actions import Scope, action
from meshwright.ide.dialogs import Choice, Picker, choose_file
from meshwright.ide.feature import Feature
from meshwright.ide.forms import Field, Form, Values
from meshwright.ide.project import SCRIPT_SUFFIXES, Project
from meshwright.ide.recovery import files_with_copies
from meshwright.ide.services.entries import target_names
from meshwright.ide.services.files import new_design_path
from meshwright.ide.settings import samples_folder
from meshwright.samples import Sample, copy_sample, list_samples
from meshwright.widgets import inks
from meshwright.widgets.rows import styled

_LOGO = (
    (("○━━▶○━━▶○    ", inks.route(0)), ("meshwright", inks.TEXT)),
    (("    ┃   ▼    ", inks.route(1)), ("Lay out, run and step programs on grids of PEs.", inks.MUTED)),
    (("○◀━━○◀━━●    ", inks.route(2)), ("Choose a sample, then press space to run it.", inks.MUTED)),
)


class Welcome(Feature):
    group = "Files"

    @action("welcome", "Samples and recent files", "ctrl+r")
    def welcome(self) -> None:
        samples = sorted(list_samples(), key=lambda each: each.name != "hello")
        choices = [
            *self._earlier_work(),
            *(Choice(each.name, partial(self._open_sample, each), each.description, "sample") for each in samples),
            Choice("New design…", self._new),
            Choice("Open a file…", self.open_file),
        ]
        logo = Text("\n").join(styled(line, inks.palette(self.ide.theme)) for line in _LOGO)
        self.ide.ask(Picker("Welcome", choices, self._take, intro=logo))

    def _take(self, way: Callable[[], object]) -> None:
        """The list of files asks about unsaved work itself, once one is chosen."""
        if way == self.open_file:
            way()
        else:
            self.ide.files.once_safe(way)

    def _earlier_work(self) -> Iterator[Choice]:
        """A design that was never saved has no file, so this is the only way back to its copy."""
        present = self.ide.project.path if self.ide.project else None
        unsaved = [path for path in files_with_copies() if path.name.lower().endswith(SUFFIX) and path != present]
        for path in unsaved:
            yield Choice(path.name, partial(self.ide.files.open, Project(path)), str(path.parent), "unsaved")
        for recent in self.ide.settings.recent:
            path, folder = Path(recent.path), Path(recent.folder)
            with suppress(OSError):  # it is in a folder that can no longer be entered
                if path not in (*unsaved, present) and path.exists() and folder.is_dir():
                    project = Project(path, recent.args, folder=folder)
                    yield Choice(path.name, partial(self.ide.files.open, project), str(path.parent), "recent")

    def _open_sample(self, sample: Sample) -> None:
        folder = samples_folder() / sample.name
        try:
            with suppress(FileExistsError):  # the user has edited their copy
                copy_sample(sample.name, folder)
            copy = (folder / sample.design.name).resolve(strict=True)
        except OSError as problem:
            self.ide.files.open(Project(sample.design))
            elsewhere = f"`meshwright new {sample.name} DIR` makes one elsewhere"
            self.ide.status.say(
                f"This is the installed sample. No copy can go in {folder} ({problem.strerror}); {elsewhere}."
            )
        else:
            self.ide.files.open(Project(copy))
            self.ide.status.say(f"This copy of the sample is yours to change, in {folder}")

    @action("new-design", "New design", "ctrl+n")
    def new_design(self) -> None:
        self.ide.files.once_safe(self._new)

    def _new(self) -> None:
        def project(values: Values) -> Project:
            path = new_design_path(values["file"])
            return Project(path, document=Document.new(path, find_target(values["target"]).name))

        fields = [
            Field("file", f"untitled{SUFFIX}", "written when you save"),
            Field("target", "wse3", choices=target_names()),
        ]
        self.ide.ask(Form("New design", fields, project, lambda values: self.ide.files.open(project(values))))

    @action("open", "Open a file of this project, or another project", "ctrl+o", scope=Scope.EVERYWHERE)
    def open_file(self) -> None:
        def chosen(path: Path) -> None:
            if is_csl(path.name):
                self.ide.source.open(Span(str(path)))
            else:
                self.ide.files.once_safe(partial(self.ide.files.open, Project(path, folder=path.parent)))

        suffixes = SUFFIX, *SCRIPT_SUFFIXES, *([".csl"] if self.ide.project else [])
        choose_file(self.ide, "Open", Path.cwd(), suffixes, chosen, list(self._own_files()))

    def _own_files(self) -> Iterator[Choice]:
        """A design or a script is listed here to be edited, and in its folder to be opened as a project."""
        if (project := self.ide.project) is None:
            return
        folder = project.path.parent
        beside = (each for suffix in (*SCRIPT_SUFFIXES, ".csl") for each in folder.glob(f"*{suffix}"))
        paths = {project.path, *beside, *self.ide.files.buffers.sources}
        for path in sorted(paths, key=lambda path: (not is_csl(path.name), path)):
            is_listed = is_csl(path.name) and path.parent == Path.cwd()
            if path.is_file() and path.suffix != ".npy" and not (is_listed or is_library(str(path))):
                yield Choice(os.path.relpath(path, folder), partial(self.ide.source.open, Span(str(path))), key="edit")
