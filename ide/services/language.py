"""The language service, kept in step with what has been typed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from meshwright.engine.diagnostics import Diagnostic, Span
from meshwright.engine.language.texts import Change, applied, is_csl, real
from meshwright.engine.language.unreached import UNUSED_FAULT
from meshwright.engine.language.users import User, users_in
from meshwright.engine.language.workspace import Workspace
from meshwright.ide.feature import Refusal, Service

_PATIENCE_SECONDS = 0.5


class Language(Service):
    """It checks only while the user is in a CSL file, or has changed one."""

    def set_up(self) -> None:
        self.workspace = Workspace(lambda: self.ide.soon(self._report))
        self._given: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        """How the IDE names each file, by its real name."""

    def closed(self) -> None:
        self.workspace.stop()

    def opened(self) -> None:
        self.set_up()
        project, file = self.project, real(self.project.path)
        if project.is_design:
            self.workspace.prefer([User(file, overrides=tuple(project.overrides.items()), target=project.target)])
        else:
            self.workspace.prefer(
                list(users_in(f"{file}/out.json" if project.path.is_dir() else file, self.workspace.texts))
            )
        self._report()

    @property
    def _is_served(self) -> bool:
        file = self.ide.bench.source.file
        return is_csl(file) or (
            self.ide.project is not None and self.project.is_design and file == str(self.project.path)
        )

    def cursor(self) -> Span | None:
        """As the service knows it. None in a file that it does not serve."""
        if not self._is_served:
            return None
        self.catch_up()
        view = self.ide.bench.source
        return Span(real(view.file), view.cursor_location[0] + 1, view.cursor_location[1] + 1)

    def spelled(self, span: Span) -> Span:
        return span._replace(file=self._spellings.get(span.file, span.file))

    def catch_up(self) -> None:
        ide, view = self.ide, self.ide.bench.source
        ide.source.keep_typing()
        texts = {
            str(work.path): work.text
            for work in ide.unsaved()
            if is_csl(str(work.path)) or work.path == self.project.path
        }
        if self._is_served and (ide.bench.focused is view or view.file in texts or real(view.file) in self._given):
            texts = {file: text for file, text in texts.items() if file != view.file} | {view.file: view.text}
        texts = {file: text for file, text in texts.items() if is_csl(file) or self.project.is_design}
        self._spellings |= {real(file): file for file in (*map(str, ide.files.buffers.sources), *texts)}
        given = {real(file): text for file, text in texts.items()}
        if given != self._given:
            for file in (*(self._given.keys() - given), *given):
                self.workspace.edit(file, given.get(file))
            self._given = given
            self._check()

    def settle(self) -> None:
        """Waits a moment, so that a quick typist acts on the problems of what was just typed."""
        self.workspace.wait(_PATIENCE_SECONDS)
        self._report()

    def _check(self) -> None:
        if any(map(is_csl, self._given)):
            self.workspace.check_soon()
        self._report()

    def _report(self) -> None:
        """While all is saved, the compiler's word stands, and this adds only what that does not look at."""
        ide = self.ide
        changed = [str(work.path) for work in ide.unsaved() if is_csl(str(work.path))]
        found = self.workspace.diagnostics if any(map(is_csl, self._given)) else []
        shown = real(ide.bench.source.file)
        is_compiled = changed or not found or shown in map(real, ide.files.buffers.imported)
        kept = [each for each in found if changed or each.code == UNUSED_FAULT or not is_compiled]
        ide.problems.set_aside(changed)
        ide.problems.report("typing", map(self._as_spelled, kept))

    def _as_spelled(self, found: Diagnostic) -> Diagnostic:
        return replace(found, span=self.spelled(found.span)) if found.span else found

    def tick(self) -> None:
        if self.ide.project:
            self.catch_up()
            self._report()

    def edited(self) -> None:
        self.workspace.saved()

    def apply(self, changes: Iterable[Change]) -> list[str]:
        """Nothing is saved. Returns the names of the files."""
        ide, by_file = self.ide, dict[str, list[Change]]()
        for each in changes:
            by_file.setdefault(each.file, []).append(each)
        paths = {file: Path(self.spelled(Span(file)).file) for file in by_file}
        if locked := [path.name for path in paths.values() if not ide.source.is_editable(path)]:
            raise Refusal(f"{locked[0]} is read only, so nothing was changed.")
        for file, path in paths.items():
            ide.source.rewrite(path, applied(self.workspace.texts.text(file), by_file[file]))
        self.catch_up()
        return [path.name for path in paths.values()]
