"""Runs a card design's steps on the simulator."""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from meshwright.engine.card.collectives import InLines
from meshwright.engine.card.commands import Outcome
from meshwright.engine.card.machine import Card
from meshwright.engine.card.memory import core_point
from meshwright.engine.card.operations import Array
from meshwright.engine.card.transfers import Resident
from meshwright.engine.compile.card.compiler import as_tensor, first_contents, tensor_data
from meshwright.engine.compile.card.lifetimes import waves
from meshwright.engine.compile.card.places import Places
from meshwright.engine.compile.card.planned import PlannedStep
from meshwright.engine.compile.card.planner import Planner
from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.step_values import difference, require_true, tolerance
from meshwright.engine.design.card import CardStep, FetchStep, LoadStep
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.model import CheckStep, Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span, error, plural
from meshwright.engine.geometry import Point
from meshwright.engine.image.base import Image
from meshwright.engine.runs import watcher
from meshwright.engine.runs.run import Run
from meshwright.engine.steps.card_commands import commands_of, lazy_plan, making_room
from meshwright.engine.steps.python_files import PythonFiles
from meshwright.engine.steps.result import Result
from meshwright.engine.tensors.layout import padded


def run_card(design: Design, image: Image, max_cycles: int | None = None) -> Result:
    """The image has no errors. `log` gets a line for each step, with its cycles."""
    problems, host = Problems(), None
    with problems.caught():
        host = _Host(design, image, max_cycles)
        host.perform()
    if host is None:
        watcher.report(problems)
        return Result((*image.diagnostics, *problems))
    # What has a cycle came from the simulator, and the run has reported it.
    if found := [*host.failures, *(each for each in problems if each.cycle is None)]:
        watcher.report(found)
    diagnostics = tuple(dict.fromkeys((*image.diagnostics, *host.failures, *problems)))
    return Result(
        diagnostics,
        host.run.cycle,
        len(host.cores),
        host.card.hops,
        host.scope.own(design.steps),
        tuple(host.checked),
        tuple(host.log),
        host.card,
    )


class _Host:
    def __init__(self, design: Design, image: Image, max_cycles: int | None) -> None:
        self.image, self.target = image, image.target
        self.scope = Scope(design).with_data().with_names({})
        self.planner = Planner(Places(Scope(design), self.target))
        self.card = Card(image, self.planner.depth)
        self.run = Run(self.card, max_cycles)
        self.failures = Problems()
        self.checked: list[str] = []
        self.log: list[tuple[int, Point, str]] = []
        self.cores: set[int] = set()
        self._in_flight: list[tuple[PlannedStep, list[int]]] = []
        self._files = PythonFiles(design.folder)

    def perform(self) -> None:
        for tensor in self.image.phases[0].tensors:
            self._store(Resident.of(self.target, tensor), first_contents(self.scope, tensor), tensor.span)
        for wave, (before, phase) in zip(waves(self.planner.steps), pairwise(self.image.phases), strict=True):
            for store in making_room(self.target, before, phase):
                self.run.submit(store)
            for step in wave:
                if isinstance(step.table, FetchStep | CheckStep) or self._needs_a_value_in_flight(step):
                    self._collect()
                self._in_flight.append((step, self._start(step)))
            self._collect()
        self.failures += self.run.stop()

    def _needs_a_value_in_flight(self, step: PlannedStep) -> bool:
        needed = names_in(step.table.data) if isinstance(step.table, LoadStep) else []
        return any(earlier.name in needed for earlier, _ in self._in_flight)

    def _store(self, tensor: Resident, data: Array | None, span: Span | None) -> None:
        for store in tensor.stores(data, span):
            self.run.submit(store)

    def _start(self, step: PlannedStep) -> list[int]:
        table = step.table
        if isinstance(table, LoadStep) and (first := step.source or step.result):
            self._store(first, tensor_data(self.scope, table.data, first.sharding, step.span), step.span)
        return [self.run.submit(command) for command in commands_of(step, self.target, partial(lazy_plan, self._files))]

    def _collect(self) -> None:
        ended = [(step, [self.run.wait(ticket) for ticket in tickets]) for step, tickets in self._in_flight]
        self._in_flight.clear()
        for step, outcomes in ended:
            if isinstance(step.table, LoadStep) and step.source:
                for store in step.source.frees():
                    self.run.submit(store)
            value = step.result.contents(self.run) if step.result else np.array([each.result for each in outcomes])
            if outcomes:
                self._note(step, outcomes)
            with self.failures.caught():
                self._verify(step, value)
            if step.table.has_value:
                self.scope.names[step.name] = value

    def _note(self, step: PlannedStep, outcomes: list[Outcome]) -> None:
        cores, finished = [core for each in outcomes for core in each.cores], max(each.finished for each in outcomes)
        cycles = finished - outcomes[0].started
        facts = [f"{plural(cycles, 'cycle')} on {plural(len(cores), 'core')}"]
        if isinstance(step.plan, InLines) and step.plan.collective.has_algorithms:
            facts.append(f"by {step.plan.collective.algorithm_for(len(step.plan.lines[0]))}")
        if nbytes := _dram_bytes(step):
            facts.append(f"{nbytes / cycles * self.target.frequency_GHz:.1f} GB/s")
        elif any(each.result for each in outcomes) or step.handler in ("where", "share"):  # for these 0 is a result
            facts.append(f"results {[each.result for each in outcomes]}")
        self.cores.update(cores)
        self.log.append((finished, core_point(self.target, cores[0]), f"{step.name}: {', '.join(facts)}"))

    def _verify(self, step: PlannedStep, value: Array) -> None:
        table, span = step.table, step.span
        if isinstance(table, CheckStep):
            require_true(self.scope, step.name, table.check, span)
        elif isinstance(table, CardStep) and table.expect is not None:
            margin = tolerance(self.scope, table.tolerance, _least_precise_type(step), span)
            if fault := difference(value, self._expected(step, table.expect), margin):
                raise DiagnosticError(error("expectation-failed", f"{step.name} {fault}", span))
        else:
            return
        self.checked.append(step.name)

    def _expected(self, step: PlannedStep, text: str) -> Any:
        """A block float is compared with what it can hold of the values."""
        expected = self._files.expected(self.scope, step.name, text)
        sharding = step.result.sharding if step.result else None
        if sharding and sharding.layout.data_type.is_block_float:
            return as_tensor(expected, sharding, step.span)
        return expected


def _dram_bytes(step: PlannedStep) -> int:
    """What a step reads from DRAM."""
    if step.handler == "read":
        pages, page_bytes, _ = step.args
        return len(step.cores) * pages * page_bytes
    if not step.source or step.source.in_l1:
        return 0
    sharding = step.source.sharding
    elements = math.prod(padded(sharding.shape, sharding.layout.element_type))
    return elements * sharding.page_bytes // math.prod(sharding.page_shape)


def _least_precise_type(step: PlannedStep) -> str | None:
    if getattr(step.table, "compress", False):
        return "f16"
    return step.result.sharding.layout.data_type if step.result else None
