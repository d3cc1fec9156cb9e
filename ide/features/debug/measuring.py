"""Where the cycles go: heat maps, the timeline of the selection, and the profile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from textual.message import Message

from meshwright.engine.diagnostics import Miss
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.runs import profile
from meshwright.engine.runs.messages import State, Step
from meshwright.engine.runs.views import Look
from meshwright.ide.actions import action
from meshwright.ide.dialogs import Choice, Picker
from meshwright.ide.feature import Feature, Pane, Refusal
from meshwright.ide.features.debug.names import Reach, names_in
from meshwright.widgets.debug.profile import ProfileView
from meshwright.widgets.debug.timeline import Timeline
from meshwright.widgets.rows import Rows

TRACKED_PES = 8
_MOST_BADGES = 99
_ERROR = "error of the result"


class Heating(Feature):
    group, rank = "Debug", 3
    _misses: tuple[Miss, ...] = ()

    @action("heat-map", "Heat map: load, stalls or a variable", "w")
    def choose(self) -> None:
        ide = self.ide
        if ide.image is None or ide.update is None:
            raise Refusal("A heat map needs a run.")
        names = names_in(ide.image)
        kinds = {name: " ".join(names.heat_maps.get(name, ())).strip() for name in ide.runner.heat_maps}
        details = [*kinds.items(), *names.variables(ide.update.inspection).items()]
        if self._misses:
            details.insert(0, (_ERROR, "how far each PE is from what was expected"))

        def element(text: str) -> Choice | None:
            name = "".join(text.split())
            return Choice(name, name, kind) if (kind := names.element_type(name)) else None

        def show(name: str | None) -> None:
            ide.bench.fabric.show_heat(name, names.heat_maps.get(name or "", [""])[0])

        choices = [Choice("none", None), *(Choice(name, name, detail) for name, detail in details)]
        ide.ask(Picker("Heat map", choices, show, element, placeholder="a name, or an element such as y[3]"))

    def problems_changed(self) -> None:
        """A failed expectation shows its errors, unless another heat map is up, or a hang is the likelier cause."""
        found = self.ide.problems.found
        misses = next((each.misses for each in found if each.misses), ())
        is_hung = any(each.code.startswith("hang") for each in found)
        if misses != self._misses and self.ide.bench.fabric.scene.heat in (None, _ERROR):
            self.ide.bench.fabric.show_heat(_ERROR if len(misses) > 1 and not is_hung else None)
        self._misses = misses

    def updated(self) -> None:
        fabric = self.ide.bench.fabric
        if fabric.scene.heat == _ERROR and (frame := fabric.scene.frame):
            heat = np.where(frame.activity > 0, 0.0, np.nan)
            for (x, y), error, *_ in (each for each in self._misses if frame.window.contains(each.pe)):
                cell = (y - frame.window.y) // frame.scale, (x - frame.window.x) // frame.scale
                heat[cell] = np.fmax(heat[cell], float(f"{error:.3g}"))
            fabric.amend(frame=replace(frame, heat=heat))


class Tracing(Feature):
    group, rank = "Debug", 4
    pane: Timeline

    def panes(self) -> list[Pane]:
        self.pane = Timeline("timeline")
        return [Pane("Timeline", self.pane)]

    def _pes(self) -> tuple[tuple[Point, ...], int]:
        """Of the selected PEs that run a program, the handful around the cursor; and how many there are."""
        ide, cursor = self.ide, self.ide.bench.fabric.cursor
        if ide.image is None or not ide.bench.is_shown(self.pane):
            return (), 0
        area = ide.selection.area
        rects = [area] if area else [each.rect for each in ide.selection.regions if each.rect]
        places = names_in(ide.image).traceable(Reach("", (*rects, Rect(*cursor, 1, 1))))
        at = min(int(np.searchsorted(places, cursor.y * ide.image.width + cursor.x)), max(len(places) - 1, 0))
        page = places[at - at % TRACKED_PES :][:TRACKED_PES].tolist()
        return tuple(Point(place % ide.image.width, place // ide.image.width) for place in page), len(places)

    def look(self, look: Look) -> Look:
        wants_path = self.ide.bench.is_shown(self.pane)
        return look._replace(timeline=self._pes()[0], profile=look.profile or wants_path, path=look.path or wants_path)

    def selection_changed(self) -> None:
        self.ide.runner.look_again()
        self.updated()

    panes_changed = selection_changed

    def updated(self) -> None:
        ide, update = self.ide, self.ide.update
        if not ide.bench.is_shown(self.pane):
            return
        pes, selected = self._pes()
        self.pane.note = f"{len(pes)} of {selected:,} PEs" if selected > len(pes) else ""
        if not self.has_kernels:
            self.pane.placeholder = "No command has reached this core yet. Move the cursor, or select some cores."
        elif not pes:
            self.pane.placeholder = "Put the cursor on a PE that runs a program, or select some."
        elif update and update.furthest:
            self.pane.placeholder = "No task was traced. On a large fabric, go back and run on with this pane open."
        else:
            self.pane.placeholder = "No task has run yet."
        tracks, cycle, furthest = (update.tracks, update.cycle, update.furthest) if update else ((), 0, 0)
        self.pane.path = update.profile.path if update and update.profile else ()
        self.pane.show(tracks, cycle, furthest, ide.bench.fabric.cursor)

    def handle(self, message: Message) -> None:
        if isinstance(message, Timeline.Scrubbed):
            self.ide.runner.send(Step(message.cycles))
        elif isinstance(message, Timeline.Pointed):
            self.ide.bench.fabric.go_to(Point(*message.pe))  # the selection stays, and so do the rows
            if message.slice and message.slice.span:
                self.ide.source.open(message.slice.span)


class Profiling(Feature):
    group, rank = "Debug", 5
    pane: ProfileView
    figures: dict[str, int] | None = None
    """Of this run, once it has come to its end."""
    _earlier: dict[str, int] | None = None
    """The figures of the last run before this one that came to its end."""

    def panes(self) -> list[Pane]:
        self.pane = ProfileView("profile")
        return [Pane("Profile", self.pane)]

    @property
    def _at_end(self) -> bool:
        return self.ide.update is not None and self.ide.update.state in (State.FINISHED, State.FAILED)

    def look(self, look: Look) -> Look:
        """A run's end is profiled even while the pane is folded, for the next run to be compared with."""
        is_wanted = self.ide.bench.is_shown(self.pane) or (self._at_end and self.figures is None)
        return look._replace(profile=look.profile or is_wanted, path=look.path or is_wanted)

    def opened(self) -> None:
        self.figures = self._earlier = None
        self.ide.bench.source.show_shares({})

    def attached(self) -> None:
        self._earlier, self.figures = self.figures or self._earlier, None
        self.ide.bench.source.show_shares({})

    def updated(self) -> None:
        ide = self.ide
        found = ide.update.profile if ide.update else None
        if found and self._at_end and (found.path or self.figures is None):
            self.figures = found.figures()
        if found and not ide.files.buffers.unsaved():
            ide.bench.source.show_shares({(span.file, span.line): share for span, share in found.work_by_line})
        ide.runner.look_again()
        self._draw(found.path if found and found.is_chain and ide.bench.is_shown(self.pane) else ())
        if not ide.bench.is_shown(self.pane):
            return
        if found is None:
            self.pane.show({})
        elif not self._at_end:
            self.pane.show(found.tables(), "so far", found.verdict())
        else:
            note = "changes are against the run before" if self._earlier else ""
            self.pane.show(found.tables(self._earlier), note, found.verdict())

    def _draw(self, path: Sequence[profile.Leg]) -> None:
        """The critical path's PEs are numbered in its order, and joined by arrows."""
        pes = [pe for pe, _ in groupby(leg.pe for leg in path if leg.pe)]
        arrows, order = tuple(dict.fromkeys(pairwise(pes))), tuple(dict.fromkeys(pes))
        self.ide.bench.fabric.show_chain("critical path", order[:_MOST_BADGES], arrows)

    panes_changed = updated

    def handle(self, message: Message) -> None:
        if isinstance(message, Rows.Pointed) and isinstance(row := message.data, profile.Row):
            if row.pe:
                self.ide.selection.go_to_pe(Point(*row.pe))
            if row.span and message.chosen:
                self.ide.source.open(row.span)
