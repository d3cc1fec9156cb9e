"""Goes through a memcpy design's steps before the run, and evaluates all that does not depend on it."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from meshwright.engine.compile import step_values
from meshwright.engine.compile.expectations import arguments_of
from meshwright.engine.compile.memcpy.schedule import Action, Do, names_used, schedule, with_plain_steps
from meshwright.engine.compile.memcpy.sites import Site, Sites
from meshwright.engine.compile.problems import Problems
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.fields import PythonFunction, Step
from meshwright.engine.design.memcpy import CopyInStep, CopyOutStep, LaunchStep, RepeatStep, RequiresStep
from meshwright.engine.design.model import CheckStep, Design, ReadStep, ReceiveStep, SendStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, Span, error, plural, suggest, warning
from meshwright.engine.image.wafer import WaferImage


def unmet(step: RequiresStep) -> str:
    return (
        f"the steps that follow are only for {step.requires}. For other values, replace this step and those, "
        "or export the design and use your own run.py with its layout.csl"
    )


def site_out(sites: Sites, step: Step, span: Span | None) -> Site:
    if isinstance(step, ReceiveStep):
        return sites.receive(step.receive, step.pes, step.type, step.count, span)
    assert isinstance(step, CopyOutStep)
    return sites.copy_out(step.copy_out, step.pes, step.type, step.count, span)


def site_in(sites: Sites, step: Step, data: object, span: Span | None) -> Site:
    if isinstance(step, SendStep):
        return sites.send(step.send, step.pes, step.type, data, span)
    assert isinstance(step, CopyInStep)
    return sites.copy_in(step.copy_in, step.pes, step.type, span)


class Rehearsal:
    def __init__(self, design: Design, image: WaferImage) -> None:
        self.design, self.image = with_plain_steps(design), image
        self.problems = Problems()
        self.sites: dict[str, Site] = {}
        self._unknown: set[str] = set()
        """The names whose values only a run gives."""
        self.is_over = False
        """Whether a `requires` step has failed, so that those after it were not rehearsed."""
        with self.problems.caught():
            self.scope = Scope(self.design).with_data().with_names({})
            self._sites = Sites(self.scope, image)
            self._rehearse(schedule(self.design))

    def _rehearse(self, actions: Iterable[Action]) -> None:
        for do, name, body in (each for each in actions if each.do not in (Do.COLLECT, Do.STOP)):
            if self.is_over:
                return
            step, span = self.design.steps[name], self.design.span("steps", name)
            with self.problems.caught():
                if isinstance(step, RepeatStep):
                    self._repeat(name, step, body, span)
                elif do is Do.VERIFY:
                    self._verify(name, step, span)
                else:
                    self._start(name, step, span)
            if do is Do.START and name not in self.scope.names.maps[0]:
                self._unknown.add(name)

    def _is_known(self, names: Iterable[str], span: Span | None) -> bool:
        names = list(names)
        for name in (name for name in names if name not in self._unknown and name not in self.scope.names):
            if name in self.design.steps:
                hint = "; that step has no value until later"
            else:
                hint = suggest(name, [*self.scope.names, *self._unknown])
            raise DiagnosticError(error("bad-expression", f"nothing here is named {name!r}{hint}", span))
        return self._unknown.isdisjoint(names)

    def _repeat(self, name: str, step: RepeatStep, body: Iterable[Action], span: Span | None) -> None:
        self._unknown.add(name)
        self._rehearse(body)
        if self._is_known(names_in(str(step.repeat)), span):
            self.scope.integer(step.repeat, span, least=1)
        if step.until and self._is_known(names_in(step.until), span):
            message = "until depends on nothing that the run gives, so it is the same at every turn"
            raise DiagnosticError(error("step-data", message, span))

    def _start(self, name: str, step: Step, span: Span | None) -> None:
        is_known = self._is_known(names_used(self.design, name, expectations=False), span)
        if isinstance(step, CopyInStep | SendStep):
            data = self.scope.value(step.data, span) if is_known else None
            self.sites[name] = site = site_in(self._sites, step, data, span)
            if is_known:
                array = site.converted(data)
                site.command_in(array)  # which refuses data that does not fit
                self.scope.names[name] = array
            elif isinstance(step, SendStep) and not step.type:
                raise DiagnosticError(error("step-data", "what this sends depends on the run; give it a type", span))
            self._warn_of_size(site, span)
        elif isinstance(step, CopyOutStep | ReceiveStep):
            if not is_known:
                raise DiagnosticError(error("step-data", "a count cannot depend on the run", span))
            self.sites[name] = site = site_out(self._sites, step, span)
            self._warn_of_size(site, span)
        elif isinstance(step, LaunchStep):
            self._sites.function(step.launch, len(step.args), span)
            if is_known:
                self._sites.launch(step.launch, [self.scope.value(str(each), span) for each in step.args], span)
        elif isinstance(step, RequiresStep) and not self.scope.number(step.requires, span):
            self.problems.append(warning("unmet-requirement", unmet(step), span))
            self.is_over = True
        elif isinstance(step, ReadStep):
            step_values.check_read(self.scope, step, self.image, span)

    def _warn_of_size(self, site: Site, span: Span | None) -> None:
        if site.cutting and site.room and site.cutting.length < site.room:
            message = f"a shard has {plural(site.cutting.length, 'value')}, and {site.export} has {site.room:,}"
            self.problems.append(warning("symbol-part", f"{message}: only its start is copied", span))
        elif site.room is not None and site.length > site.room:
            message = f"each PE gives {site.length:,} values, and {site.export} has {site.room:,}"
            self.problems.append(warning("copy-too-long", f"{message}; the rest is whatever follows it", span))

    def _verify(self, name: str, step: Step, span: Span | None) -> None:
        text = step.check if isinstance(step, CheckStep) else getattr(step, "expect", "")
        if isinstance(text, PythonFunction):
            self._is_known(arguments_of(self.design, name, text), span)
            return
        own = self._unknown & {name} if name in self.scope.names else set()  # the name means what it did before
        self._unknown -= own
        try:
            is_known = self._is_known(names_in(text), span)
        finally:
            self._unknown |= own
        expected = self.scope.value(text, span) if is_known else 0
        if np.ndim(expected) and name in self.sites:
            size = math.prod(self.sites[name].shape)
            if np.size(expected) != size:
                message = f"{name} has {size:,} values, and {np.size(expected):,} are expected"
                raise DiagnosticError(error("step-data", message, span))
