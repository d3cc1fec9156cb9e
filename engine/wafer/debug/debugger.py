"""The wafer's side of `runs.simulator.Debugger`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import Breakpoint, Stop
from meshwright.engine.runs.profile import Profile
from meshwright.engine.runs.views import Entry, Subject, Track, Watch
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug import timeline
from meshwright.engine.wafer.debug.events import EventLog
from meshwright.engine.wafer.debug.expressions import Evaluator
from meshwright.engine.wafer.debug.probes import Probes, mask_of
from meshwright.engine.wafer.debug.profile import profile
from meshwright.engine.wafer.debug.trails import Trails
from meshwright.engine.wafer.debug.writes import Replay, Writes
from meshwright.engine.wafer.loop import fields as F

_SHOWN_EVENTS = 4000
"""Of each PE, around the present cycle, so that a frame stays small."""


class WaferDebugger:
    def __init__(self, arena: Arena, events: EventLog) -> None:
        self._arena, self._events = arena, events
        self._probes = Probes(arena)

    def arm(self, breakpoints: Sequence[Breakpoint]) -> dict[Breakpoint, str]:
        return self._probes.arm(breakpoints)

    def stop(self) -> Stop | None:
        return self._probes.judge(self._events.hits)

    def depth(self, pe: Point) -> int:
        calls = self._arena.calls(self._arena.pe(*pe)) if self._arena.image.program(*pe) else []
        return next((self._arena.depth(pe, call.window) for call in calls if not call.function.library), 0)

    def watch(self, watch: Watch, as_hex: bool) -> Entry:
        program = self._arena.image.program(*watch.pe)
        if program is None:
            return Entry(watch.variable, f"PE {Point(*watch.pe)} runs no program")
        return Evaluator(self._arena, self._arena.pe(*watch.pe), program).entry(watch.variable, as_hex)

    def trail(self, subject: Subject, cycle: int, replay: Replay) -> Entry:
        end = cycle + 1 if subject.turn else cycle
        return Trails(self._arena, Writes(self._arena, replay, end)).trail(subject, cycle)

    def trace(self, pes: Sequence[Point] | None) -> None:
        image = self._arena.image
        self._arena.set_watch(F.WATCH_TRACE, mask_of(image, pes) & (image.program_at >= 0))

    def tracks(self, pes: Sequence[Point] | None, end: int) -> list[Track]:
        if pes is None:
            return timeline.tracks(self._arena, self._events.traced(), end)
        found = []
        for x, y in pes:
            events = self._events.traced_on(y * self._arena.image.width + x)
            if len(events) > _SHOWN_EVENTS:
                nearest = np.argpartition(np.abs(events[:, F.EVENT_CYCLE] - self._arena.cycle), _SHOWN_EVENTS)
                events = events[nearest[:_SHOWN_EVENTS]]
                found += timeline.tracks(self._arena, events, int(events[:, F.EVENT_CYCLE].max()))
            else:
                found += timeline.tracks(self._arena, events, end)
        return found

    def profile(self, with_path: bool = True) -> Profile:
        is_traced = (self._arena.watch & F.WATCH_TRACE)[self._arena.image.program_at.ravel() >= 0].all()
        is_whole = with_path and is_traced and not self._events.has_dropped
        return profile(self._arena, self._events.traced() if is_whole else None)
