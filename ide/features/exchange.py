"""Taking a design to the machine as a script, bringing a script in as a design, and pictures."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from meshwright.engine.design.model import SUFFIX
from meshwright.engine.diagnostics import DiagnosticError, plural
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.runs.child import Child
from meshwright.engine.runs.messages import Ended, Event, Output
from meshwright.ide import jobs
from meshwright.ide.actions import action
from meshwright.ide.background import Background
from meshwright.ide.dialogs import Answer, Page, choose_file
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.forms import Field, FieldError, Form, Values
from meshwright.ide.project import SCRIPT_SUFFIXES, Project
from meshwright.ide.services.files import new_design_path
from meshwright.widgets import inks
from meshwright.widgets.picture import render_svg
from meshwright.widgets.problems import SEVERITY_INKS
from meshwright.widgets.rows import styled

if TYPE_CHECKING:
    from meshwright.engine.export import Export

_OUTPUT_SHOWN = 20_000
_PREVIEWED = {"layout.csl": "zig", "commands.sh": "bash", "run_ttnn.py": "python", "run.py": "python"}
_SCRIPTS = (*SCRIPT_SUFFIXES, ".mlir")


def _path(folder: Path, field: str, values: Values) -> Path:
    if not values[field] or not values[field].isprintable():
        raise FieldError(field, "give a name")
    try:
        return folder / Path(values[field]).expanduser()
    except RuntimeError as problem:
        raise FieldError(field, str(problem)) from None


class Exchange(Feature):
    group, rank = "Files", 2
    _importer: Child | None = None
    _planning: Background[Export] | None = None

    @action("export", "Export a host script, with a preview", "X", edits=True)
    def export(self, keep_routes: bool = False) -> None:
        self.require_design()
        self.ide.files.buffers.require_saved("An export")
        design, image = self.ide.compiler.design, self.ide.image
        if design is None or image is None:
            raise Refusal("Still compiling.")
        if not image.ok:
            raise Refusal("The layout has errors. Mend them before exporting.")

        def plan() -> Export:
            from meshwright.engine.export import plan_export

            return plan_export(design, image, keep_routes)

        self._stop_planning()
        self._planning = Background(self.ide, plan, lambda planned: self._preview(planned.result(), keep_routes))
        if not self._planning.await_briefly():
            self.ide.status.say("Preparing the export…")

    def edited(self) -> None:
        """An export that is still being planned would be of the design as it was."""
        self._stop_planning()

    def _stop_planning(self) -> None:
        if self._planning:
            self._planning.abandon()

    def _preview(self, export: Export, keeps_routes: bool) -> None:
        from rich.syntax import Syntax

        palette = inks.palette(self.ide.theme)
        notes = [
            styled([(f"{each.severity} ", SEVERITY_INKS[each.severity]), (each.message, inks.TEXT)], palette)
            for each in export.diagnostics
        ]
        theme = "github-dark" if self.ide.current_theme.dark else "friendly"
        ground = palette.color(inks.GROUND).hex
        shown = {name: language for name, language in _PREVIEWED.items() if name in export.files}
        parts: list[RenderableType] = [Text("\n").join(notes), Text()] if notes else []
        for name, language in shown.items():
            if len(shown) > 1:
                parts.append(Text(name, "bold"))
            text = export.files[name].decode()
            parts.append(Syntax(text, language, theme=theme, background_color=ground, word_wrap=True))
        preview = Group(*parts)
        answers = [Answer("enter", "write it…", lambda: self._choose_folder(export))]
        if self.document.design.connections and not self.uses_memcpy:
            label = "leave routes to the SDK" if keeps_routes else "keep our routes"
            answers.append(Answer("r", label, partial(self.export, not keeps_routes)))
        self.ide.status.say("")
        self.ide.ask(Page("Export preview", preview, answers, wide=True))

    def _choose_folder(self, export: Export) -> None:
        path = self.document.path
        folder = partial(_path, path.parent, "folder")
        field = Field("folder", f"{path.name.removesuffix(SUFFIX)}-export", f"in {path.parent}")
        self.ide.ask(Form("Export to", [field], folder, lambda values: self._write(export, folder(values))))

    def _write(self, export: Export, folder: Path, force: bool = False) -> None:
        from meshwright.engine.export import write_export

        try:
            files = write_export(export, folder, force)
        except DiagnosticError as problem:
            if force or any(each.code != "export-overwrite" for each in problem.diagnostics):
                raise
            names = ", ".join(each.span.brief for each in problem.diagnostics if each.span)
            text = f"In {folder}, these are not as an export left them: {names}"
            self.ide.ask(
                Page("Overwrite?", text, [Answer("o", "overwrite", lambda: self._write(export, folder, True))])
            )
        else:
            self.ide.status.say(f"Exported {plural(len(files), 'file')} to {folder}", inks.SUCCESS)

    @action("import", "Import a script or an MLIR module as a design")
    def import_script(self) -> None:
        project = self.ide.project
        if project and project.path.suffix.lower() in _SCRIPTS:
            self._ask_import(project.path, project.args, project.folder)
        else:
            choose_file(self.ide, "Import", Path.cwd(), _SCRIPTS, lambda path: self._ask_import(path, (), path.parent))

    def _ask_import(self, script: Path, args: Sequence[str], folder: Path) -> None:
        def read(values: Values) -> tuple[list[str], Path]:
            output = new_design_path(str(_path(script.parent, "file", values)))
            try:
                return shlex.split(values.get("arguments", "")), output
            except ValueError as problem:
                raise FieldError("arguments", str(problem)) from None

        fields = [
            Field("file", f"{script.parent.name or script.stem}{SUFFIX}", "the design to write, beside the script"),
        ]
        if script.suffix.lower() != ".mlir":
            fields.append(Field("arguments", shlex.join(args), "the script is run once with these"))
        self.ide.ask(
            Form(f"Import {script.name}", fields, read, lambda values: self._import(script, folder, *read(values)))
        )

    def _import(self, script: Path, folder: Path, args: list[str], output: Path) -> None:
        said: list[str] = []

        def listen(event: Event) -> None:
            if isinstance(event, Output):
                said.append(event.text)
            elif isinstance(event, Ended):
                self.ide.soon(partial(self._imported, output, event.status, Text.from_ansi("".join(said)).plain))

        self._stop_importing()
        self._importer = Child.calling(jobs.import_design, (script, args, output), listen, folder)
        self.ide.status.say(f"Importing {script.name}…")

    def _imported(self, design: Path, status: int, output: str) -> None:
        self._stop_importing()
        if status or not design.is_file():
            self.ide.ask(
                Page("The import failed", output[-_OUTPUT_SHOWN:] or f"It ended with status {status}.", wide=True)
            )
            return
        files = self.ide.files
        answer = Answer("enter", "open it", lambda: files.once_safe(lambda: files.open(Project(design))))
        self.ide.ask(Page("Imported", f"{output[-_OUTPUT_SHOWN:]}\nWrote {design}".strip(), [answer]))

    def closed(self) -> None:
        self._stop_planning()
        self._stop_importing()

    def _stop_importing(self) -> None:
        if self._importer:
            self._importer.close()
        self._importer = None

    @action("save-picture", "Save a picture of the layout, as SVG")
    def picture(self) -> None:
        project, image = self.ide.project, self.ide.image
        if project is None or image is None:
            raise Refusal("There is no layout to draw.")

        def place(values: Values) -> Path:
            if not values["file"].lower().endswith(".svg"):
                raise FieldError("file", "the name must end in .svg")
            return _path(project.path.parent, "file", values)

        def write(values: Values) -> None:
            write_atomically(place(values), render_svg(image).encode(errors="replace"))
            self.ide.status.say(f"Wrote {place(values)}")

        field = Field("file", f"{project.path.name.partition('.')[0]}.svg", f"in {project.path.parent}")
        self.ide.ask(Form("Picture", [field], place, write))
