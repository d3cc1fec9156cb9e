"""Breakpoints and watches: setting, showing and removing them. They go by names, so they outlive a recompile."""

from __future__ import annotations

from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from rich.text import Text
from textual.message import Message

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs.breakpoints import AtLine, Breakpoint
from meshwright.engine.runs.messages import Explain
from meshwright.engine.runs.views import Entry, Look, Watch
from meshwright.ide.actions import Scope, action
from meshwright.ide.feature import Feature, Pane, Refusal
from meshwright.ide.features.debug.names import Names, Reach, names_in
from meshwright.ide.features.debug.prompt import Prompt, Request
from meshwright.widgets import inks
from meshwright.widgets.debug.points import REFUSED, SET, Points
from meshwright.widgets.rows import Rows
from meshwright.widgets.source import SourceView

_STATE = ("last took", "waits", "Calls", "host", "Variables", "state", "Commands")
"""The inspector's rows that the pane repeats, in this order."""
_HINTS = {
    "next-line": "line",
    "add-breakpoint": "break",
    "add-watch": "watch",
    "step-over": "over",
    "step-out": "out",
    "follow-wavelet": "origin",
    "previous-line": "line back",
    "next-task": "task",
    "previous-task": "task back",
    "run-back": "rewind",
}


class Breaking(Feature):
    group = "Debug"
    pane: Points
    watches: tuple[Watch, ...] = ()
    _texts: dict[str, list[str]]
    """The files that have breakpoints, as they were when the line numbers were right."""
    _refused: tuple[tuple[Breakpoint, str], ...] = ()
    _trail: Entry | None = None

    def panes(self) -> list[Pane]:
        self.pane, self._texts = Points("debug"), {}
        self.pane.add_class("framed")
        return [Pane("Debug", self.pane, beside="source")]

    def stopped(self) -> None:
        """Shows the pane, unless the user has another of the debugger's open, or is in the source."""
        bench = self.ide.bench
        other = bench.dock.current in ("timeline", "profile") and bench.is_shown(bench.dock)
        if not other:
            bench.show(self.pane)
            self.updated()

    @property
    def _names(self) -> Names:
        if self.ide.image is None:
            raise Refusal("There is no layout to debug yet.")
        return names_in(self.ide.image)

    @action("add-breakpoint", "Set a breakpoint", "B")
    def ask_breakpoint(self) -> None:
        self._ask("", for_one_pe=False)

    @action("add-watch", "Watch a variable", "V")
    def ask_watch(self) -> None:
        self._ask(f"watch {self._pointed_variable()}", for_one_pe=True)

    def _pointed_variable(self) -> str:
        focused = self.ide.focused
        if not isinstance(focused, Rows) or focused.path[:1] != (("Variables", 1),):
            return ""
        labels = [str(key[0]) for key in focused.path[1:] if isinstance(key, tuple)]
        indexes = [each for each in labels if each.startswith("[")][-1:]
        modules = list(takewhile(lambda each: each.endswith("."), labels))
        return "".join([*labels[: len(modules) + 1], *indexes])

    def _ask(self, text: str, for_one_pe: bool) -> None:
        """The prompt begins with the selected PEs, if there are any, and else with the cursor's PE or with all."""
        ide, cursor = self.ide, self.ide.bench.fabric.cursor
        reaches = [Reach("all PEs", None), Reach(f"PE {cursor}", (Rect(*cursor, 1, 1),))]
        first = reaches[1] if for_one_pe else reaches[0]
        if not self.has_kernels:
            first = Reach("the whole card", None)
            reaches = [first]
        elif area := ide.selection.area:
            first = Reach(f"the {area.width}x{area.height} selected", (area,))
            reaches.append(first)
        elif regions := {each.name: each.rect for each in ide.selection.regions if each.rect}:
            reaches.append(Reach(", ".join(regions), tuple(regions.values())))
        ide.ask(Prompt(self._names, reaches, reaches.index(first), text, self._add))

    def _add(self, request: Request) -> None:
        if isinstance(request, Breakpoint):
            self._set((*self.ide.runner.breakpoints, request))
        else:
            self._watch((*self.watches, *request))
        self.ide.bench.show(self.pane)
        self.ide.source.follow()
        self.updated()

    @action("toggle-breakpoint", "Set or clear a breakpoint on the source line", "f9", scope=Scope.EVERYWHERE)
    def toggle_here(self) -> None:
        view = self.ide.bench.source
        if not (view.file and self.ide.bench.is_shown(view)):
            raise Refusal(f"Open a kernel with {self.ide.table.key_of('open-kernel')}, and put the cursor on a line.")
        self._toggle(AtLine(view.file, view.cursor_location[0] + 1))

    def _toggle(self, line: AtLine) -> None:
        if any(each.trigger == line for each in self.ide.runner.breakpoints):
            return self._set(tuple(each for each in self.ide.runner.breakpoints if each.trigger != line))
        if any(work.path == Path(line.file) for work in self.ide.unsaved()):
            raise Refusal("Save first: breakpoints go by the lines of the kernel that runs.")
        try:
            self._set((*self.ide.runner.breakpoints, self._names.checked(Breakpoint(line))))
        except ValueError as problem:
            raise Refusal(str(problem)) from None

    @action("clear-breakpoints", "Remove every breakpoint and watch")
    def clear(self) -> None:
        self._set(())
        self._watch(())

    def _set(self, breakpoints: tuple[Breakpoint, ...]) -> None:
        files = {each.trigger.file for each in breakpoints if isinstance(each.trigger, AtLine)}
        self._texts = {file: self._texts.get(file) or _lines(file) for file in files}
        self.ide.runner.break_at(tuple(dict.fromkeys(breakpoints)))
        self._show()

    def _watch(self, watches: tuple[Watch, ...]) -> None:
        self.watches = tuple(dict.fromkeys(watches))
        self.ide.runner.look_again()
        self._show()

    def look(self, look: Look) -> Look:
        return look._replace(watches=self.watches)

    def opened(self) -> None:
        self.clear()

    def started(self) -> None:
        """Before any order to move. A line's breakpoint goes where edits have moved the line."""
        before, self._texts = self._texts, {file: _lines(file) for file in self._texts}

        def moved(each: Breakpoint) -> Breakpoint:
            if not isinstance(at := each.trigger, AtLine):
                return each
            return each._replace(trigger=at._replace(line=_moved(at.line, before[at.file], self._texts[at.file])))

        self._set(tuple(map(moved, self.ide.runner.breakpoints)))

    def updated(self) -> None:
        update = self.ide.update
        refused = tuple(each for each in update.refused if each[0] in self.ide.runner.breakpoints) if update else ()
        if news := [each for each in refused if each not in self._refused]:
            self.ide.status.say(f"The breakpoint {news[0][0].trigger} cannot be set: {news[0][1]}", inks.WARNING)
        self._refused = refused
        trail = update.trail if update else None
        if trail and trail != self._trail:
            self.ide.bench.show(self.pane, focus=True)
            self._show()
            self.pane.point_at((("Origin", 1), (trail.children[0].label, 1)))
            self._point(trail.children[0], chosen=False)
        self._trail = trail
        self._show()

    def _show(self) -> None:
        ide, update, reasons = self.ide, self.ide.update, dict(self._refused)
        marks = {
            (each.trigger.file, each.trigger.line): REFUSED if each in reasons else SET
            for each in ide.runner.breakpoints
            if isinstance(each.trigger, AtLine)
        }
        ide.bench.source.mark(marks)
        if not ide.bench.is_shown(self.pane):
            return
        values, inspection = (update.watches, update.inspection) if update else ((), None)
        if [each.label for each in values] != [each.variable for each in self.watches]:  # the answer is on its way
            values = tuple(Entry(each.variable, "…") for each in self.watches)
        state = [each for label in _STATE for each in (inspection.entries if inspection else ()) if each.label == label]
        if ide.bench.is_shown(ide.bench.inspector):
            state = [each for each in state if each.label != "Variables"]
        if update and update.trail:
            state.insert(0, update.trail)
        self.pane.border_title = Text(inspection.title if inspection else "")
        self.pane.border_subtitle = Text("delete removes" if self.ide.runner.breakpoints or self.watches else "")
        self.pane.show_all(
            state,
            dict(zip(self.watches, values, strict=True)),
            {each: reasons.get(each, "") for each in self.ide.runner.breakpoints},
            update.stop.breakpoint if update and update.stop else None,
            (inspection and inspection.pe, ide.runner.hex),
            update.cycle if update else 0,
        )

    def panes_changed(self) -> None:
        self._show()

    def hints(self, hints: dict[str, str]) -> dict[str, str]:
        if not self.ide.bench.is_shown(self.pane):
            return hints
        moves = {id: label for id, label in hints.items() if id in ("run", "step-back")}
        if not self.has_kernels:
            return moves | {"step": "step", "add-breakpoint": "break", "run-back": "rewind"}
        return moves | _HINTS

    def handle(self, message: Message) -> None:
        if isinstance(message, SourceView.GutterClicked):
            self._toggle(AtLine(message.file, message.line))
        elif isinstance(message, Points.Removed):
            if self.pane.path[:1] == (("Origin", 1),):
                return self.ide.runner.send(Explain(None))
            if not isinstance(message.data, Breakpoint | Watch):
                raise Refusal("Put the cursor on a breakpoint or a watch to remove it.")
            self._set(tuple(each for each in self.ide.runner.breakpoints if each is not message.data))
            self._watch(tuple(each for each in self.watches if each is not message.data))
        elif isinstance(message, Rows.Pointed) and message.pane is self.pane:
            self._point(message.data, message.chosen)

    def _point(self, data: object, chosen: bool) -> None:
        """The source beside the pane shows the row's line."""
        span = pe = None
        if isinstance(data, Entry) and (data.subject or not data.origin):
            span = data.span
        elif isinstance(data, Watch):
            pe = data.pe
        elif isinstance(data, Breakpoint):
            pe = data.pes[0] if data.pes else None
            if isinstance(data.trigger, AtLine):
                span = Span(data.trigger.file, data.trigger.line)
        if chosen and pe:
            self.ide.selection.go_to_pe(Point(*pe))
        if span and Path(span.file).is_file():
            self.ide.source.reveal(span, self.ide.update.cycle if self.ide.update else 0)


def _lines(file: str) -> list[str]:
    with suppress(OSError, ValueError):
        return Path(file).read_text(encoding="utf-8-sig").split("\n")
    return []


def _moved(line: int, before: list[str], after: list[str]) -> int:
    """A line that was rewritten or deleted keeps its place among its neighbors."""
    if before != after and after:
        for _, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            if start < line <= end:
                return min(new_start + line - start, max(new_end, new_start + 1))
    return line
