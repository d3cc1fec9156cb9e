"""The host of a design that copies and launches."""

from __future__ import annotations

from collections.abc import Iterable

from meshwright.engine.compile import step_values
from meshwright.engine.compile.memcpy.rehearsal import site_in, site_out, unmet
from meshwright.engine.compile.memcpy.schedule import Action, Do, schedule, with_plain_steps
from meshwright.engine.compile.memcpy.sites import Site, Sites
from meshwright.engine.design.memcpy import CopyInStep, CopyOutStep, LaunchStep, RepeatStep, RequiresStep
from meshwright.engine.design.model import Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, error, plural
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs import watcher
from meshwright.engine.steps import misses
from meshwright.engine.steps.host import WaferHost
from meshwright.engine.wafer.commands import Command


class MemcpyHost(WaferHost):
    def __init__(self, design: Design, image: WaferImage, max_cycles: int | None) -> None:
        super().__init__(Scope(with_plain_steps(design)).with_data().with_names({}), image, max_cycles)
        self._sites = Sites(self.scope, image)
        self._awaited: dict[str, tuple[int, Site]] = {}

    def perform(self) -> None:
        try:
            self._follow(schedule(self.design))
        except DiagnosticError as problem:
            if own := [each for each in problem.diagnostics if each.cycle is None]:  # the run reports the simulator's
                watcher.report(own)
            raise

    def _follow(self, actions: Iterable[Action]) -> None:
        failures: list[Diagnostic] = []
        for do, name, body in actions:
            if do is Do.START:
                self._start(name)
            elif do is Do.COLLECT:
                ticket, site = self._awaited.pop(name)
                self.scope.names[name] = site.array_out(self.run.wait(ticket))
                self.sources[name] = misses.of_copy(self.image, site, self.run.cycle)
            elif do is Do.REPEAT:
                self._repeat(name, body)
            elif do is Do.STOP:
                self.problems += self.run.stop(may_end=self.wafer.has_answered)
            else:
                failures += self.verify(name)
        if failures:
            raise DiagnosticError(*failures)

    def _start(self, name: str) -> None:
        step, span = self.design.steps[name], self.design.span("steps", name)
        if isinstance(step, CopyInStep | SendStep):
            data = self.scope.value(step.data, span)
            site = site_in(self._sites, step, data, span)
            self.scope.names[name] = array = site.converted(data)
            self._submit(site.command_in(array), step.wait)
        elif isinstance(step, CopyOutStep | ReceiveStep):
            site = site_out(self._sites, step, span)
            self._awaited[name] = self.run.submit(site.command_out()), site
        elif isinstance(step, LaunchStep):
            arguments = [self.scope.value(str(each), span) for each in step.args]
            self._submit(self._sites.launch(step.launch, arguments, span), step.wait)
        elif isinstance(step, ReadStep):
            self.read(name, step)
        elif isinstance(step, RequiresStep) and not self.scope.number(step.requires, span):
            raise DiagnosticError(error("unmet-requirement", unmet(step), span))

    def _submit(self, command: Command, wait: bool) -> None:
        ticket = self.run.submit(command)
        if wait:
            self.run.wait(ticket)

    def _repeat(self, name: str, body: tuple[Action, ...]) -> None:
        step, span = self.design.steps[name], self.design.span("steps", name)
        assert isinstance(step, RepeatStep)
        turns = self.scope.integer(step.repeat, span, least=1)
        for turn in range(turns):
            self.scope.names[name] = turn
            self._follow(body)
            self.scope.names[name] = turn + 1
            if step.until and step_values.holds(self.scope, step.until, span):
                self.checked[name] = None
                return
        if step.until:
            message = f"{name}: after {plural(turns, 'turn')}, {step.until} does not hold"
            raise DiagnosticError(error("expectation-failed", message, span))
