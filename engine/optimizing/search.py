"""The search: rounds of trials, each round from the best so far. It finds the same on any number of cores."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.document import Document
from meshwright.engine.design.fields import AUTO, Keys
from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.optimizing import card_moves
from meshwright.engine.optimizing.trials import Layout, Trial, Verdict
from meshwright.engine.optimizing.wafer_moves import let_go
from meshwright.engine.sdks.names import named_sdk
from meshwright.engine.sweeps.bundle import pack
from meshwright.engine.sweeps.points import Outcome, as_value, plan_points
from meshwright.engine.sweeps.runners import Workers
from meshwright.engine.sweeps.worker import Job

TRIES = 32
_ROUND = 8


@dataclass(frozen=True)
class Request:
    unpin: bool = False
    """Whether pinned regions, paths and groups may move."""
    only: Sequence[str] | None = None
    """The regions or groups that may move; None for all."""
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For some parameters, the values to try."""
    tries: int = TRIES
    """With none, the design is laid out once, as the compiler would with no lock, whether or not that is faster."""
    max_cycles: int | None = None


class Search:
    def __init__(self, document: Document, request: Request) -> None:
        """Raises DiagnosticError for a design that cannot be read, or values that it cannot take."""
        design = self._design = document.design
        if design.problems:
            raise DiagnosticError(*design.problems)
        self.request, self._lock = request, document.lock
        self._settings = [each.settings for each in plan_points(design, request.values) if each.settings]
        self._job = Job(pack(document.path, document.text, document.lock), request.max_cycles, named_sdk())
        self._cancel = threading.Event()
        self._known: set[str] = set()
        self.before: Verdict | None = None
        self.best: Verdict | None = None
        self.done, self.total = 0, 1 + len(self._settings) + max(request.tries, 1)
        self.held: list[str] = []
        """What could have moved but for its pin."""
        self.copies = False
        """Whether it is a memcpy design, whose places are part of its meaning."""

    @property
    def is_cancelled(self) -> bool:
        return self._cancel.is_set()

    @property
    def change(self) -> Layout | None:
        """What is to be written, if anything."""
        return self.best.layout if self.best and self.best is not self.before else None

    def cancel(self) -> None:
        self._cancel.set()

    def run(self, jobs: int | None = None, report: Callable[[], object] = lambda: None) -> None:
        """`report` is called from any thread. Raises DiagnosticError if there is no run to compare others with."""
        edits, regions, groups = self._freedom()
        with Workers(self._job, jobs, self._cancel) as workers:

            def judge(trials: Sequence[Trial]) -> list[Verdict]:
                return list(map(_as_verdict, workers.measure(trials, lambda *_: self._count(report))))

            for before in judge([Trial(Layout({}, self._lock))]):
                self._begin(before)
            if not self.request.tries:
                again = Layout(edits, let_go(self._design, self._lock, regions, regions))
                self.best = next(iter(judge([Trial(again)])), self.best)
                return
            self._weigh(judge([Trial(Layout(_as_edits(each), self._lock)) for each in self._settings]))
            if not (regions or groups):
                return
            for first in range(0, self.request.tries, _ROUND):
                if self.best and self.best.layout:
                    base = Layout({**edits, **self.best.layout.edits}, self.best.layout.lock)
                    trial = Trial(base, 0, self.best.traffic, regions, groups, frozenset(self._known), self.best.cycles)
                    seeds = range(first, min(first + _ROUND, self.request.tries))
                    self._weigh(judge([trial._replace(seed=seed) for seed in seeds]))
                    report()

    def _count(self, report: Callable[[], object]) -> None:
        self.done += 1
        report()

    def _begin(self, before: Verdict) -> None:
        self.before = self.best = before
        self._remember(before)
        if self.request.tries and not before.ok:
            message = f"the design must pass as it is before it is optimized: {before.problem}"
            raise DiagnosticError(error("cannot-optimize", message, self._design.span()))
        if self._settings and not before.is_checked:
            message = "no step expects anything, so a wrong value of a parameter would go unnoticed; add an expect"
            raise DiagnosticError(error("cannot-optimize", message, self._design.span("steps")))

    def _remember(self, verdict: Verdict) -> None:
        if verdict.layout:
            self._known.add(verdict.layout.digest)

    def _weigh(self, verdicts: Sequence[Verdict]) -> None:
        for each in verdicts:
            self._remember(each)
            if self.best and each.ok and each.figures < self.best.figures and _agrees(each, self.best):
                self.best = each

    def _freedom(self) -> tuple[dict[Keys, Any], tuple[str, ...], tuple[str, ...]]:
        """The edits that take pins away, and the regions and the groups that may then move."""
        design, request = self._design, self.request
        image = compile_design(design, self._lock)
        wanted = {*design.regions, *design.groups} if request.only is None else {*request.only}
        if not isinstance(image, WaferImage):
            groups = tuple(name for name in card_moves.movable(image) if name in wanted)
            self.held = [] if request.unpin else [name for name in groups if not design.groups[name].is_unpinned]
            return {}, (), tuple(name for name in groups if name not in self.held)
        self.copies = bool(image.memcpy)
        is_wired = bool(design.connections or design.streams)
        regions = sorted(wanted & {*design.regions}) if is_wired and not self.copies else []
        pins = _pins(design, regions)
        self.held = [] if request.unpin else list(dict.fromkeys(keys[1] for keys in pins))
        return dict.fromkeys(pins if request.unpin else ()), tuple(regions), ()


def _pins(design: Design, regions: Sequence[str]) -> list[Keys]:
    """Those that may be taken away. A region stays if it meets others by painted routes, or by a stream's place."""
    pins: list[Keys] = []
    has_direct_stream = any(not each.port for each in design.streams.values())
    for name in regions:
        table = design.regions[name]
        if has_direct_stream or any(table.colors.get(color) != AUTO for color in table.paint):
            continue
        if table.at is not None:
            pins.append(("regions", name, "at"))
        if table.orientation and table.allows:
            pins.append(("regions", name, "orientation"))
    for name, each in design.connections.items():
        ends = (design.find_port(end) for end in (each.source, each.destination))
        if each.path and any(end and end[0] in regions for end in ends):
            pins.append(("connections", name, "path"))
    return pins


def _as_edits(settings: Sequence[tuple[str, str]]) -> dict[Keys, Any]:
    return {("parameters", name): as_value(value) for name, value in settings}


def _as_verdict(outcome: Outcome) -> Verdict:
    return outcome if isinstance(outcome, Verdict) else Verdict(outcome.result, problem=outcome.problem)


def _agrees(new: Verdict, old: Verdict) -> bool:
    """Whether it computes the same. What no expectation looks at must be as it was, unless a parameter has changed."""
    if new.crossings > old.crossings:
        return False
    if _parameters(new) != _parameters(old):
        return new.is_checked
    return new.unchecked == old.unchecked and new.reversed_lanes == old.reversed_lanes


def _parameters(verdict: Verdict) -> dict[Keys, Any]:
    assert verdict.layout
    return {keys: value for keys, value in verdict.layout.edits.items() if keys[0] == "parameters"}
