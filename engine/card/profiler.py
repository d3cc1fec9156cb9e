"""Where a card's cycles go: each core's commands and waits, and what held each command back."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from meshwright.engine.card.commands import Dispatch, Outcome
from meshwright.engine.card.hangs import wait_text
from meshwright.engine.card.memory import core_point
from meshwright.engine.card.noc import HEADINGS, link_place, own_links, port_name
from meshwright.engine.card.state import Core, Job, State
from meshwright.engine.geometry import Direction, Point
from meshwright.engine.runs.profile import Bound, Cost, Leg, Link, Load, Profile
from meshwright.engine.runs.views import Activity, Slice, SliceKind, Track
from meshwright.engine.targets import Target

_LISTED = 8
_BUSY_ENOUGH = 0.5
"""The share of a command's time from which a link, a memory or a core is taken to be what bounds it."""


class _Counts(NamedTuple):
    """The cycles that each link, each memory's port and each core has been busy."""

    links: list[int]
    ports: list[float]
    cores: list[int]


class Profiler:
    """It lives outside the card's state. A replay writes the same entries under the same keys, and so adds nothing."""

    def __init__(self, target: Target, state: Callable[[], State]) -> None:
        self._target, self._state = target, state
        self.is_on = False
        self._slices: defaultdict[int, dict[tuple[int, SliceKind], Slice]] = defaultdict(dict)
        self._under_way: dict[int, tuple[Job, int, _Counts]] = {}
        self._legs: dict[int, tuple[Leg, Leg]] = {}

    def trace(self, pes: Sequence[Point] | None) -> None:
        """A card is small enough to trace whole."""
        self.is_on = True

    def resumed(self, core: Core, waits: bool) -> None:
        """Before the core's activity changes. A wait that has not ended ends at -1."""
        state, slices = self._state(), self._slices[core.number]
        now, begun = state.agenda.now, (core.since, SliceKind.STALL)
        if core.activity is Activity.WAITING and begun in slices and slices[begun].end < now:
            slices[begun] = slices[begun]._replace(end=now)
        if waits and ((known := slices.get((now, SliceKind.STALL))) is None or known.end == now):
            slices[now, SliceKind.STALL] = Slice(now, -1, f"waits {wait_text(state, core)}", SliceKind.STALL)

    def ends(self, core: Core, job: Job) -> None:
        self._slices[core.number][core.started, SliceKind.TASK] = _task(core, job, self._state().agenda.now)

    def delivered(self, job: Job) -> None:
        if isinstance(job.command, Dispatch):
            self._under_way[job.ticket] = job, self._state().agenda.now, self._counts()

    def finished(self, ticket: int, outcome: Outcome) -> None:
        if ticket not in self._under_way:
            return
        job, delivered, before = self._under_way.pop(ticket)
        begun = min(delivered + self._target.card.command_cycles, outcome.finished)
        busy, bound, what, pe = max(self._busiest(before, job), key=lambda each: each[0])
        if busy < _BUSY_ENOUGH * (outcome.finished - begun):
            bound, what = Bound.LATENCY, "waiting"
        self._legs[ticket] = (
            Leg(outcome.started, begun, Bound.HOST, "dispatching commands", None, None),
            Leg(begun, outcome.finished, bound, f"{job.command.label}: {what}", pe, job.command.span),
        )

    def tracks(self, pes: Sequence[Point] | None, end: int) -> list[Track]:
        cores = self._state().cores
        chosen = cores if pes is None else [cores[y * self._target.width + x] for x, y in pes]
        tracks = [Track(core_point(self._target, core.number), "core", self._of(core, end)) for core in chosen]
        return [track for track in tracks if track.slices]

    def profile(self, with_path: bool = True) -> Profile:
        state, cycles, runs = self._state(), Counter[Cost](), Counter[Cost]()
        now = state.agenda.now
        for each in (each for core in state.cores for each in self._of(core, now)):
            if each.kind is SliceKind.TASK and each.start < now:
                key = Cost(each.name, 0, span=each.span)
                cycles[key] += min(each.end, now) - each.start
                runs[key] += 1
        tasks = tuple(key._replace(cycles=total, runs=runs[key]) for key, total in cycles.most_common(_LISTED))
        work, links = self._counts().cores, busiest_links(self._target, state)
        fullest = links[0].wavelets if links else 0
        load = Load(sum(map(bool, work)), sum(work), busiest=max(work), fullest=fullest)
        path = tuple(self._path(now))
        return Profile(now, tuple(links), tasks, (), (), path=path, load=load, unit="flits", is_chain=False)

    def _of(self, core: Core, end: int) -> tuple[Slice, ...]:
        slices = dict(self._slices[core.number])
        if self.is_on and core.jobs and core.operations is not None:
            slices.setdefault((core.started, SliceKind.TASK), _task(core, core.jobs[0], end))
        closed = (each._replace(end=end) if each.end < 0 else each for _, each in sorted(slices.items()))
        return tuple(each for each in closed if each.end > each.start)

    def _path(self, now: int) -> Iterator[Leg]:
        """Where commands overlap, each counts from the end of the one before."""
        reached = 0
        for legs in sorted(self._legs.values(), key=lambda legs: legs[1].end):
            for leg in (each for each in legs if legs[1].end <= now and each.end > reached):
                if leg.start > reached:
                    yield Leg(reached, leg.start, Bound.HOST, "between commands", None, None)
                yield leg._replace(start=max(leg.start, reached))
                reached = leg.end

    def _counts(self) -> _Counts:
        state = self._state()
        busy = [core.cycles_in(Activity.BUSY, state.agenda.now) for core in state.cores]
        return _Counts(state.noc.flits.copy(), state.memory.served.copy(), busy)

    def _busiest(self, before: _Counts, job: Job) -> Iterator[tuple[float, Bound, str, Point | None]]:
        """The core, the memory and the link that were busy longest since a command began."""
        state, target, after = self._state(), self._target, self._counts()
        busy = {core: after.cores[core] - before.cores[core] for core in sorted(job.members)}
        core = max(busy, key=busy.__getitem__)
        moved_data = any(after.links[link] > before.links[link] for link in own_links(target.card, core))
        bound = Bound.TRANSFERS if moved_data else Bound.COMPUTE
        yield busy[core] - target.card.command_cycles, bound, f"core {core}", core_point(target, core)
        served, port = _most_grown(before.ports, after.ports)
        pe = core_point(target, port // 2) if port // 2 < target.num_cores else None
        yield served, Bound.MEMORY, f"{'the L1 of ' if pe else ''}{state.memory.name(port // 2)}", pe
        flits, number = _most_grown(before.links, after.links)
        link = _link(target, state, number)
        yield flits, Bound.LINK, link.name, link.pe


def busiest_links(target: Target, state: State) -> list[Link]:
    now, noc = state.agenda.now, state.noc
    numbers = sorted(range(len(noc.flits)), key=lambda number: -noc.carried(number, now))[:_LISTED]
    return [_link(target, state, number) for number in numbers if noc.carried(number, now)]


def _link(target: Target, state: State, number: int) -> Link:
    """One that is not at a core is shown at the nearest."""
    spec, (noc, tile, port) = target.card, link_place(target.card, number)
    heading = HEADINGS[noc].get(port, Direction.RAMP)
    core = min(range(target.num_cores), key=lambda each: math.dist(spec.tile(each), tile))
    flits, waited = state.noc.carried(number, state.agenda.now), state.noc.waited[number]
    return Link(core_point(target, core), heading, flits, waited, 0, f"NoC {noc} {tile} {port_name(noc, port)}")


def _most_grown(before: Sequence[float], after: Sequence[float]) -> tuple[float, int]:
    growths = [now - then for then, now in zip(before, after, strict=True)]
    return max(growths), growths.index(max(growths))


def _task(core: Core, job: Job, end: int) -> Slice:
    return Slice(core.started, end, job.command.label, SliceKind.TASK, job.command.span)
