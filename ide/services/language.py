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
        self._users: list[User] = []
        self._given: dict[str, str] = {}
        """The texts that the workspace has, by their real names."""
        self._spellings: dict[str, str] = {}
        """How the IDE names each file, by its real name."""

    def closed(self) -> None:
        self.workspace.stop()
        self._given = {}

    def opened(self) -> None:
        self.set_up()
        self.layout_changed()
        self._report()

    def layout_changed(self) -> None:
        """An edit may have changed the lock, dropped `--target` and `--set`, or given the design another name."""
        if self.ide.project and (users := self._find_users()) != self._users:
            self._users = users
            self.workspace.prefer(users)
            self.workspace.saved()
            self._check()

    def _find_users(self) -> list[User]:
        """What the project's CSL files take their params from."""
        project, file = self.project, real(self.project.path)
        if project.is_design:
            lock = project.document.lock.text() if project.document else None
            return [User(file, overrides=tuple(project.overrides.items()), target=project.target, lock=lock)]
        if project.is_csl:  # it is checked as whatever is nearby uses it
            return []
        return list(users_in(f"{file}/out.json" if project.path.is_dir() else file, self.workspace.texts))

    def _serves(self, file: str) -> bool:
        project = self.ide.project
        return is_csl(file) or (project is not None and project.is_design and file == str(project.path))

    def cursor(self) -> Span | None:
        """As the service knows it. None in a file that it does not serve."""
        if not self._serves(self.ide.bench.source.file):
            return None
        self.catch_up()
        view = self.ide.bench.source
        return Span(real(view.file), view.cursor_location[0] + 1, view.cursor_location[1] + 1)

    def spelled(self, span: Span) -> Span:
        return span._replace(file=self._spellings.get(span.file, span.file))

    def catch_up(self) -> None:
        ide, view = self.ide, self.ide.bench.source
        ide.source.keep_typing()
        texts = {str(work.path): work.text for work in ide.unsaved() if self._serves(str(work.path))}
        is_in_use = ide.bench.focused is view or view.file in texts or real(view.file) in self._given
        if is_in_use and self._serves(view.file):
            texts.pop(view.file, None)  # it goes last, since the workspace checks the last one first
            texts[view.file] = view.text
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
        if found and not changed and real(ide.bench.source.file) in map(real, ide.files.buffers.imported):
            found = [each for each in found if each.code == UNUSED_FAULT]
        ide.problems.set_aside(changed)
        ide.problems.report("typing", map(self._as_spelled, found))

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
