"""Runs a wafer design's steps on the simulator."""

from __future__ import annotations

from collections import Counter

from meshwright.engine.compile import step_values
from meshwright.engine.compile.card.on_wafer import with_filled_symbols
from meshwright.engine.compile.regions import region_scope
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.functions import TYPES
from meshwright.engine.design.model import Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs import watcher
from meshwright.engine.steps import misses
from meshwright.engine.steps.host import WaferHost
from meshwright.engine.steps.memcpy import MemcpyHost
from meshwright.engine.steps.result import Result
from meshwright.engine.wafer.commands import Receive, Send


def run_wafer(design: Design, image: WaferImage, max_cycles: int | None) -> Result:
    try:
        host = (MemcpyHost if image.memcpy else _StreamHost)(design, image, max_cycles)
    except DiagnosticError as problem:
        watcher.report(problem.diagnostics)
        return Result((*image.diagnostics, *problem.diagnostics))
    with host.problems.caught():
        host.perform()
    came_true = {(each.code, each.message, each.span) for each in host.problems if each.is_error}
    foreseen = (each for each in image.diagnostics if (each.code, each.message, each.span) not in came_true)
    return Result(
        tuple(dict.fromkeys((*foreseen, *host.problems))),
        host.run.cycle,
        image.pes_with_code,
        int(host.wafer.hops),
        host.scope.own(design.steps),
        tuple(host.checked),
        tuple(host.wafer.log),
        host.wafer,
        host.wafer.host_cycles,
    )


def scope_for_steps(design: Design, image: WaferImage) -> Scope:
    """Draws the symbols' random arrays again, so that the steps draw what they drew in the compile and the export."""
    scope = Scope(design).with_data()
    for region in image.regions:
        for text in design.regions[region.name].symbols.values():
            region_scope(scope, region.name, *region.size).value(text)
    return scope.with_names({})


class _StreamHost(WaferHost):
    def __init__(self, design: Design, image: WaferImage, max_cycles: int | None) -> None:
        super().__init__(scope_for_steps(with_filled_symbols(design), image), image, max_cycles)
        self._receiving: dict[str, tuple[int, ReceiveStep, int]] = {}
        self._asked = Counter[str]()

    def perform(self) -> None:
        """Sends and receives go on together, unless one waits or sends what another receives."""
        for name, step in self.design.steps.items():
            if isinstance(step, SendStep):
                self._send(name, step)
            elif isinstance(step, ReceiveStep):
                self._receive(name, step)
        for name in list(self._receiving):
            self._collect(name)
        self.problems += self.run.stop()
        for name, step in self.design.steps.items():
            if isinstance(step, ReadStep):
                self.read(name, step)
        if failures := [each for name in self.design.steps for each in self.verify(name)]:
            watcher.report(failures)
        self.problems += failures

    def _send(self, name: str, step: SendStep) -> None:
        span = self.design.span("steps", name)
        for needed in (each for each in names_in(step.data) if each in self._receiving):
            self._collect(needed)
        self.scope.names[name] = array = step_values.sent_array(self.scope, step, span)
        ticket = self.run.submit(Send(step.send, step_values.to_words(array), span))
        if step.wait:
            self.run.wait(ticket)

    def _receive(self, name: str, step: ReceiveStep) -> None:
        span = self.design.span("steps", name)
        stream = next(each for each in self.image.streams if each.name == step.receive)
        count = step_values.receive_count(self.scope, step, stream, span)
        self._receiving[name] = self.run.submit(Receive(step.receive, count, span)), step, self._asked[step.receive]
        self._asked[step.receive] += count
        if step.wait:
            self._collect(name)

    def _collect(self, name: str) -> None:
        ticket, step, earlier = self._receiving.pop(name)
        self.scope.names[name] = step_values.from_words(self.run.wait(ticket), TYPES[step.type])
        self.sources[name] = misses.of_stream(self.image, step.receive, earlier, self.run.cycle)
