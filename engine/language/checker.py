"""Keeps the diagnostics of the open files up to date.

After an edit, syntax errors are told at once. Then one PE's kernel is compiled, chosen for running the lines that
changed, and its errors are told. Last comes the whole program, which may take seconds.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from meshwright.engine.csl.compiler import compile_tile
from meshwright.engine.csl.layout import LayoutOptions
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.observer import observed_by
from meshwright.engine.csl.tile import Tile
from meshwright.engine.diagnostics import Diagnostic, Severity, Span, has_errors
from meshwright.engine.hosts.sdk.cslc import layout_options, parse_flags, with_environment
from meshwright.engine.language.alone import check_alone
from meshwright.engine.language.analysis import Analysis, Reading, Recorder, Unit, drop_replaced_units
from meshwright.engine.language.texts import Texts, common_start, is_csl, is_design, real
from meshwright.engine.language.unreached import UNUSED_FAULT, unknown_names
from meshwright.engine.language.users import ARCHES, User, users_in, users_near

MOST_UNITS = 256
"""An editor's check ends after this many sets of params."""
_USERS_TRIED = 4
_LONGEST_REST = 3.0


class Overtaken(Exception):
    """There has been another edit."""


class _Enough(Exception):
    pass


class Checker:
    """One thread calls `check`. Any may read what it has found."""

    def __init__(self, texts: Texts, tell: Callable[[], None] = lambda: None, most_units: int | None = None) -> None:
        self.texts, self._tell, self._most_units = texts, tell, most_units
        self.preferred: Sequence[User] = ()
        self.edited = threading.Event()
        self.may_work = threading.Event()
        """Cleared while the editor waits for an answer."""
        self.may_work.set()
        self.latest: dict[str, Analysis] = {}
        """By open file."""
        self._users: dict[str, User] = {}
        self._whole: dict[User | str, Analysis] = {}
        """The last check to end of each user, and of each file that has none."""
        self._sound: dict[str, Analysis] = {}
        """By open file, the last with no errors."""
        self._current: set[User | str] = set()
        """Those of `_whole` that need no new check, unless a text that they read has changed."""

    def analyses(self, file: str) -> list[Analysis]:
        """The newest first. A file that is not open has those of the programs that import it."""
        latest = dict(self.latest)
        found = [latest.get(file), self._sound.get(file), *(each for each in latest.values() if each.loads(file))]
        return list(dict.fromkeys(each for each in found if each))

    def diagnostics(self) -> list[Diagnostic]:
        """While a file does not parse, what the compiler makes of the rest would only mislead."""
        found: list[Diagnostic] = []
        for file in list(self.texts.typed):
            analysis = self.latest.get(file)
            files = [each for each in dict.fromkeys([file, *(analysis.texts if analysis else ())]) if is_csl(each)]
            broken = [error for each in files if each in self.texts.typed for error in self._syntax_errors(each)]
            found += broken or (analysis.diagnostics if analysis else [])
        return list(dict.fromkeys(found))

    def users(self) -> list[User]:
        """Of the open files."""
        return list(dict.fromkeys(dict(self._users).values()))

    def _syntax_errors(self, file: str) -> list[Diagnostic]:
        return self.texts.index(file).source.errors

    def forget_the_disk(self) -> None:
        """A file has been saved, made or removed."""
        self._current, self._users = set(), {}

    def check(self) -> None:
        """Raises Overtaken."""
        files = [each for each in reversed(self.texts.typed) if not is_library(each)]
        self._current = {each for each in self._current if not has_errors(self._whole[each].diagnostics)}
        if any(self._syntax_errors(each) for each in files if is_csl(each)):
            self._tell()
        for file in files:
            self._show([file], self._analysis_of(file))
        for kept in (self.latest, self._sound, self._users):
            for file in set(kept) - set(files):
                del kept[file]
        self._whole = {key: each for key, each in self._whole.items() if key in files or self._is_near(each, files)}
        self._current &= set(self._whole)
        self._tell()

    @staticmethod
    def _is_near(analysis: Analysis, files: list[str]) -> bool:
        return bool(analysis.user) and any(file in analysis.texts for file in files)

    def _show(self, files: Iterable[str], analysis: Analysis) -> None:
        for file in files:
            self.latest[file] = analysis
            if not (analysis.is_partial or has_errors(analysis.diagnostics)):
                self._sound[file] = analysis

    def _working(self) -> None:
        if self.edited.is_set():
            raise Overtaken
        if not self.may_work.is_set():
            self.may_work.wait()

    def _analysis_of(self, file: str) -> Analysis:
        """Under the first user that loads it. If none does, the errors of the likeliest may say why."""
        if is_design(file):
            return self._checked(next((each for each in self.preferred if each.file == file), User(file)), file)
        failed: list[Analysis] = []
        for user in islice(self._users_of(file), _USERS_TRIED):
            analysis = self._checked(user, file)
            is_sound = not has_errors(analysis.diagnostics)
            if user.is_bare and not is_sound:
                analysis, user = self._best_guess(user, file)
            if user.is_bare and any(_lacks_param(each, user) for each in analysis.diagnostics):
                continue
            if analysis.loads(file) or (is_sound and file in analysis.texts):
                self._users[file] = user
                return analysis
            if not is_sound:
                failed.append(analysis)
        self._users.pop(file, None)
        alone = self._with_no_user(file)
        return replace(alone, diagnostics=[*failed[0].diagnostics, *alone.diagnostics]) if failed else alone

    def _best_guess(self, user: User, file: str) -> tuple[Analysis, User]:
        """No call of `cslc` says which generation a bare layout is for."""
        others = (each for each in users_in(user.file, self.texts) if each != user)
        tried = [(self._whole[user], user), *((self.under(each), each) for each in others)]
        return min(tried, key=lambda pair: pair[0].faults)

    def _users_of(self, file: str) -> Iterator[User]:
        """The likeliest first. It reads no more files than the caller's next user needs."""
        known = self._users.get(file)
        if known and not _has_changed(known, self.texts):
            yield known
        seen = {known}
        for source in (self.preferred, self.users(), users_near(file, self.texts)):
            for user in source:
                self._working()
                if user not in seen and file in user.sources(self.texts):
                    yield user
                seen.add(user)

    def _is_current(self, key: User | str) -> bool:
        return key in self._current and not self._changed(self._whole[key])

    def _changed(self, analysis: Analysis) -> list[str]:
        return [file for file, text in analysis.texts.items() if self.texts.text(file) != text]

    def under(self, user: User) -> Analysis:
        return self._checked(user, None)

    def alone(self, file: str, arguments: Sequence[str] = ()) -> Analysis:
        """`arguments` are flags of `cslc`. Raises DiagnosticError."""
        choices = [_options_for_a_kernel(file, [f"--arch={arch}", *arguments]) for arch in ARCHES]
        return self._finished(check_alone(file, self.texts, choices, self._working), [])

    def _with_no_user(self, file: str) -> Analysis:
        if not self._is_current(file):
            self._whole[file] = self.alone(file)
            self._current.add(file)
        return self._whole[file]

    def _checked(self, user: User, file: str | None) -> Analysis:
        """`file` is shown what is found on the way."""
        if not self._is_current(user):
            shown_to, before = self._files_sharing(user, file), self._whole.get(user)
            if shown_to and before and (early := self._one_kernel(before)):
                self._tell_early(shown_to, early)
                if self.edited.wait(min(before.seconds / 4, _LONGEST_REST)):  # Work this dear waits for a real pause.
                    raise Overtaken
                if has_errors(early.diagnostics):
                    shown_to = []
            self._whole[user] = self._whole_program(user, shown_to)
            self._current.add(user)
        return self._whole[user]

    def _files_sharing(self, user: User, file: str | None) -> list[str]:
        """The open files of the user's program; but none until `file` is known to be one of them."""
        files = [each for each, other in self._users.items() if other == user]
        if file in files:
            return files
        return [*files, user.file] if file == user.file else []

    def _tell_early(self, files: list[str], analysis: Analysis) -> None:
        """Warnings that need the whole program would flicker, so this tells only of errors coming or going."""
        shown = [each for file in files if file in self.latest for each in self.latest[file].diagnostics]
        is_news = has_errors(shown) or any(each.is_error or each.code == UNUSED_FAULT for each in analysis.diagnostics)
        if not is_news:
            kept = (each for each in shown if each.code != UNUSED_FAULT)
            analysis.diagnostics = list(dict.fromkeys([*analysis.diagnostics, *kept]))
        self._show(files, analysis)
        self._tell()

    def _one_kernel(self, before: Analysis) -> Analysis | None:
        """None unless the edits leave the params as they were."""
        changed = self._changed(before)
        kernels = [each for each in before.units if each.setting and any(file in each.modules for file in changed)]
        in_kernels = {file for unit in kernels for file in unit.modules}
        in_layout = {file for unit in before.units if not unit.setting for file in unit.modules}
        if not changed or not in_kernels.issuperset(changed) or in_layout.intersection(changed):
            return None
        blocks = (block for file in changed for block in self._edited_blocks(file, before.texts[file]))
        edited = {(each.line, each.column) for each in blocks}

        def fitness(unit: Unit) -> tuple[int, bool]:
            there = (each for each in unit.blocks if (each.line, each.column) in edited)
            entered = {(each.line, each.column) for each in there if real(each.file) in changed}
            return len(entered), has_errors(unit.diagnostics)

        unit = max(kernels, key=fitness)
        assert unit.setting
        sources = unit.setting.sources.anew()
        try:
            if any(sources.files.read(file) != self.texts.text(file) for file in changed):
                return None  # The design adds code of its own to this kernel.
        except OSError:
            return None
        analysis = Analysis(before.user, {file: self.texts.text(file) for file in before.texts}, is_partial=True)
        recorder = Recorder(analysis, list(self.texts.typed), self._working, lambda _: None)
        with observed_by(recorder):
            cx = unit.setting.trial(Tile())
            cx.sources = sources
            compile_tile(cx, unit.file, unit.arguments)
        analysis.units[0].cells = unit.cells
        return self._finished(analysis, recorder.found_so_far())

    def _edited_blocks(self, file: str, before: str) -> list[Span]:
        same = before[: common_start(before, self.texts.text(file))]
        index = self.texts.index(file)
        return index.blocks_around(index.after(same.count("\n") + 1, len(same) - same.rfind("\n")))

    def _whole_program(self, user: User, shown_to: list[str]) -> Analysis:
        analysis, started = Analysis(user.file), time.monotonic()

        def each_unit(unit: Unit) -> None:
            """The first kernel to fail is news, and so is the first of all while errors are shown."""
            kernels = [each for each in analysis.units if each.setting]
            failed = [each for each in kernels if has_errors(each.diagnostics)]
            if shown_to and (failed == [unit] or (kernels[:1] == [unit] and has_errors(self.diagnostics()))):
                so_far = replace(analysis, texts=dict(analysis.texts), units=list(analysis.units), is_partial=True)
                self._tell_early(shown_to, self._finished(so_far, recorder.found_so_far()))
            if len(kernels) == self._most_units:
                raise _Enough

        recorder = Recorder(analysis, list(self.texts.typed), self._working, each_unit)
        files = Reading(self.texts, analysis.texts)
        analysis.texts[user.file] = self.texts.text(user.file)
        try:
            with observed_by(recorder):
                found = [*user.compile(files), *recorder.warnings]
        except _Enough:
            message = f"only the first {self._most_units} sets of params are checked here; `meshwright check` does all"
            found = [*recorder.found_so_far(), Diagnostic(Severity.HINT, "partly-checked", message, Span(user.file))]
            analysis.is_partial = True
        drop_replaced_units(analysis)
        analysis.seconds = time.monotonic() - started
        return self._finished(analysis, found)

    def _finished(self, analysis: Analysis, found: list[Diagnostic]) -> Analysis:
        """With `found`, and what only the syntax shows. Every diagnostic names a file, by its real name."""
        modules = [module for unit in analysis.units for each in unit.modules.values() for module in each]
        broken = [each for module in modules for each in module.source.errors]
        found = [_placed(each, analysis.user) for each in broken or [*analysis.diagnostics, *found]]
        files = [each for each in self.texts.typed if each in analysis.texts and analysis.loads(each)]
        for file in files:
            analysis.places_in(file)  # while its index is at hand
        if not broken:
            found += [each for file in files for each in unknown_names(self.texts.index(file))]
        certain = {each.span for each in found if each.is_error}
        doubts = {each.span: each for each in reversed(found) if each.code == UNUSED_FAULT and each.span not in certain}
        kept = (each for each in found if each.code != UNUSED_FAULT or doubts.get(each.span) is each)
        analysis.diagnostics = sorted(dict.fromkeys(kept), key=lambda each: each.severity is Severity.HINT)
        return analysis


def _options_for_a_kernel(file: str, arguments: Sequence[str]) -> LayoutOptions:
    return layout_options(parse_flags(with_environment([*arguments, "--", file])), Path.cwd())


def _has_changed(user: User, texts: Texts) -> bool:
    return not is_design(user.file) and user not in users_in(user.file, texts)


def _lacks_param(fault: Diagnostic, layout: User) -> bool:
    return fault.code == "missing-param" and fault.span is not None and fault.span.file == layout.file


def _placed(diagnostic: Diagnostic, user: str) -> Diagnostic:
    span = diagnostic.span or Span(user)
    return replace(diagnostic, span=span._replace(file=real(span.file))) if span.file else diagnostic
