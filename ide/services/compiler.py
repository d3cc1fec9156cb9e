"""Compiles the design after every edit, off the app's thread, and shows what the edit moved."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from meshwright.engine.design.document import Document
from meshwright.engine.design.lock import Move
from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.image.base import Image
from meshwright.ide.background import Background
from meshwright.ide.feature import Service
from meshwright.widgets.painter import Painter, flatten
from meshwright.widgets.painters import painter_for

_MOVES_NAMED = 3


class _Source(NamedTuple):
    """What a compile began from."""

    document: Document
    revision: int
    design: Design


class Compiler(Service):
    _job: Background[Painter] | None = None
    _outdated = False
    _moves: tuple[Move, ...] = ()
    design: Design | None = None
    """What `ide.image` was compiled from, while that is the design as it stands."""

    @property
    def busy(self) -> bool:
        return self._job is not None

    def opened(self) -> None:
        if self._job:
            self._job.abandon()
        self._job, self._moves = None, ()
        self.show(None)
        self.edited()

    def edited(self) -> None:
        project, self.design = self.ide.project, None
        self._outdated = self.busy
        if project and project.document and not self.busy:
            self._start(project.document, project.design)

    def settle(self) -> None:
        """Waits a moment for the compile of the latest edit, so that a quick typist acts on the layout it makes."""
        while self._job and self._job.await_briefly():
            continue  # an edit that came during that compile has started another

    def show(self, painter: Painter | None) -> None:
        ide = self.ide
        ide.image = painter.image if painter else None
        ide.update = None
        ide.bench.fabric.amend(frame=None, trails=())
        ide.bench.fabric.show(painter)
        ide.problems.report("layout", painter.image.diagnostics if painter else ())
        ide.tell(lambda each: each.layout_changed())

    def _start(self, document: Document, current: Callable[[], Design]) -> None:
        try:
            design, lock = current(), document.lock
        except DiagnosticError as problem:
            return self.ide.problems.report("layout", problem.diagnostics)

        def work() -> Painter:
            from meshwright.engine.compile.compiler import compile_design

            return painter_for(compile_design(design, lock))

        self._job = Background(self.ide, work, partial(self._finish, _Source(document, document.revision, design)))

    def _finish(self, source: _Source, compiled: Future[Painter]) -> None:
        self._job = None
        outdated = self._outdated
        if outdated:
            self.edited()
        painter = compiled.result()  # if it raises, no run may pair this design with the old image
        if not outdated:
            self.design = source.design
        self._moves += tuple(self._adopt(source, painter.image))
        self.show(painter)
        self._point_out()

    def _adopt(self, source: _Source, image: Image) -> list[Move]:
        project = self.ide.project
        if project is None or project.is_variant:  # the lock is the file's, not this variant's
            return []
        return source.document.adopt(image, source.revision)

    def mode_changed(self) -> None:
        self._point_out()

    def _point_out(self) -> None:
        """What a drag has moved is shown once it ends, from where each thing was when it began."""
        painter = self.ide.bench.fabric.painter
        if self.ide.mode or self.busy or painter is None or not self._moves:
            return
        first = {(move.kind, move.name): move.before for move in reversed(self._moves)}
        last = {(move.kind, move.name): move._replace(before=first[move.kind, move.name]) for move in self._moves}
        moves, self._moves = [move for move in last.values() if move.before != move.after], ()
        kinds = {"route": "connection", "stream": "stream"}
        keys = {(kinds.get(move.kind), move.name) for move in moves}
        trails = tuple(path for item in flatten(painter.items()) if item.key in keys for path in item.paths)
        self.ide.bench.fabric.amend(trails=trails)
        more = f"; and {len(moves) - _MOVES_NAMED} more" if len(moves) > _MOVES_NAMED else ""
        if moves:
            self.ide.status.say(f"Moved with it: {'; '.join(map(str, moves[:_MOVES_NAMED]))}{more}")
