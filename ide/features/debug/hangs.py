"""Leads to the root cause when a run hangs or faults, and from there along the chain to the host."""

from __future__ import annotations

from meshwright.engine.diagnostics import Diagnostic, Note, Severity
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.messages import Seek, State
from meshwright.ide.actions import action
from meshwright.ide.feature import Feature, Refusal
from meshwright.widgets import inks
from meshwright.widgets.painter import enclosing

_FORWARD = ("run", "step", "next-line", "next-task")


def notes_of(cause: Diagnostic) -> list[Note]:
    """The cause itself, then its notes."""
    return [Note(cause.message, cause.span, Point(*cause.pes[0]) if cause.pes else None), *cause.notes]


def numbers_of(cause: Diagnostic) -> dict[Point, int]:
    """The PEs, in the order in which the explanation names them."""
    pes = dict.fromkeys(Point(*note.pe) for note in notes_of(cause) if note.pe)
    return {pe: number for number, pe in enumerate(pes, 1)}


def _is_cause(diagnostic: Diagnostic) -> bool:
    """A hang is only a warning where the host waits for nothing."""
    return diagnostic.is_error or (diagnostic.severity is Severity.WARNING and diagnostic.code.startswith("hang"))


class Hangs(Feature):
    group, rank = "Debug", 2
    _causes: tuple[Diagnostic, ...] = ()
    """The errors that ended the run, the surest first."""
    _drawn: Diagnostic | None = None
    _visited = -1
    """Counts the notes of all the causes."""
    _status: int | None = None

    @action("follow-hang", "Follow the hang, from its root cause to the host", "H")
    def follow(self) -> None:
        self._walk(1)

    @action("follow-hang-back", "Follow the hang back toward its root cause", "^")
    def follow_back(self) -> None:
        self._walk(-1)

    def _walk(self, step: int) -> None:
        update = self.ide.update
        if update is None or not self._causes:
            raise Refusal("The run has not hung.")
        if update.cycle != update.furthest:
            self.ide.runner.send(Seek(update.furthest))
        places = [(cause, index) for cause in self._causes for index in range(len(cause.notes) + 1)]
        self._visited = (max(self._visited, -step) + step) % len(places)
        cause, index = places[self._visited]
        note = self._visit(cause, index)
        if note.span and note.span.line:
            self.ide.source.reveal(note.span, update.furthest)
        kind = "Root cause" if cause is self._causes[0] else "Another cause"
        badge = f"[{numbers_of(cause)[Point(*note.pe)]}] " if note.pe else ""
        where = f" ({note.span.brief})" if note.span and not note.pe else ""
        heading = f"{kind}: " if index == 0 else ""
        self.ide.status.say(f"{badge}{heading}{note.message}{where}")

    def _visit(self, cause: Diagnostic, index: int) -> Note:
        note, problems = notes_of(cause)[index], self.ide.bench.problems
        self._draw(cause)
        if note.pe:
            self.ide.selection.go_to_pe(Point(*note.pe))
        for row in problems.rows:
            if (row.data.message, row.data.span) == (cause.message, cause.span):
                problems.point_at((row.key, index - 1) if index else (row.key,))
        return note

    def _draw(self, cause: Diagnostic | None) -> None:
        self._drawn = cause
        pes, waits = (list(numbers_of(cause)), cause.waits) if cause else ((), ())
        self.ide.bench.fabric.show_chain("hang", pes, waits)

    def attached(self) -> None:
        self._causes = ()

    def updated(self) -> None:
        ide, update, status = self.ide, self.ide.update, self.ide.runner.status
        ended, self._status = status != self._status, status
        if update is None:
            self._causes = ()
        has_ended = update is not None and update.state in (State.FAILED, State.FINISHED)
        causes = tuple(filter(_is_cause, update.diagnostics)) if update and has_ended else ()
        if not causes:
            return self._draw(None)
        fresh = causes != self._causes
        if fresh:
            self._causes, self._visited = causes, -1
            ide.bench.show(ide.bench.problems)
            ide.bench.call_after_refresh(self._frame, causes[0])  # once the dock has taken its room
            self._visit(causes[0], 0)
        elif self._drawn is None:
            self._draw(self._causes[0])
        if (fresh or ended) and self._visited < 0:
            key = ide.table.key_of("follow-hang")
            ide.status.say(
                f"The run can go no further. {key} follows the explanation, from its root cause.", inks.ERROR
            )

    def _frame(self, cause: Diagnostic) -> None:
        """Brings the whole chain into view."""
        fabric = self.ide.bench.fabric
        if pes := [Rect(*note.pe, 1, 1) for note in notes_of(cause) if note.pe]:
            whole = enclosing(pes)
            (fabric.reveal if fabric.camera.fits(whole) else fabric.fit)(whole)

    def hints(self, hints: dict[str, str]) -> dict[str, str]:
        if self._drawn is None:
            return hints
        return {"follow-hang": "follow"} | {id: label for id, label in hints.items() if id not in _FORWARD}
