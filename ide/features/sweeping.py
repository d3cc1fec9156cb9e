"""Starting a sweep of the open design, and writing the chosen point into it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from meshwright.engine.design.document import Document
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.sweeps.points import SweepPoint, plan_points, split_values
from meshwright.ide.actions import action
from meshwright.ide.feature import Feature, Refusal
from meshwright.ide.fields import as_scalar
from meshwright.ide.forms import Field, FieldError, Form, Values

if TYPE_CHECKING:
    from meshwright.engine.sweeps.sweep import Sweep
    from meshwright.ide.sweep_screen import SweepScreen

# With a space, so that no parameter has the same name.
_TARGETS, _CLUSTER = "on targets", "on cluster"


class Sweeping(Feature):
    group = "Sweep"
    _typed: Values | None = None
    _last: Sweep | None = None

    @action("sweep", "Sweep: run and plot over parameter values and targets", "W")
    def sweep(self) -> None:
        document, project = self.require_design(), self.project
        self.ide.files.buffers.require_saved("A sweep")
        typed = self._typed or {_TARGETS: project.target or "", **project.overrides}
        fields = [
            *(
                Field(name, typed.get(name, ""), f"values such as 4,8,16; empty for {value}")
                for name, value in document.design.parameters.items()
            ),
            Field(_TARGETS, typed.get(_TARGETS, ""), f"such as wse2,wse3; empty for {document.design.target}"),
            Field(_CLUSTER, typed.get(_CLUSTER, ""), "a Dask scheduler's address; empty for this machine"),
        ]
        self.ide.ask(Form("Sweep", fields, self._read, self._start))

    @action("last-sweep", "Show the last sweep again")
    def last_sweep(self) -> None:
        if self._last is None:
            raise Refusal("No sweep has run yet.")
        self._show(self._last).note = "These figures are of the design as it was when the sweep started."

    def closed(self) -> None:
        if self._last:
            self._last.cancel()
        self._typed = self._last = None

    def _read(self, typed: Values) -> tuple[dict[str, list[str]], list[str]]:
        """The values of each parameter, and the targets."""
        design, lists = self.document.design, {}
        for name, text in typed.items():
            if text and name != _CLUSTER:
                try:
                    lists[name] = values = split_values(text)
                    if name == _TARGETS:
                        plan_points(design, {}, values)
                    else:
                        plan_points(design, {name: values}, [])
                except ValueError as problem:
                    raise FieldError(name, str(problem)) from None
                except DiagnosticError as problem:
                    raise FieldError(name, problem.diagnostics[0].message) from None
        targets = lists.pop(_TARGETS, [])
        plan_points(design, lists, targets)
        return lists, targets

    def _start(self, typed: Values) -> None:
        from meshwright.engine.sweeps.runners import DaskRunner, LocalRunner
        from meshwright.engine.sweeps.sweep import design_sweep

        document, self._typed = self.document, typed
        self._last = sweep = design_sweep(document.path, document.text, document.lock, *self._read(typed))
        screen = self._show(sweep)

        def note(text: str) -> None:
            screen.note = text

        def work() -> None:
            sweep.run(DaskRunner(typed[_CLUSTER], note) if typed[_CLUSTER] else LocalRunner())
            note(" ".join(each.message for each in sweep.warnings))

        screen.start(work)

    def _show(self, sweep: Sweep) -> SweepScreen:
        from meshwright.ide.sweep_screen import SweepScreen

        self.ide.ask(screen := SweepScreen(f"Sweep of {self.document.path.name}", sweep, self._apply))
        return screen

    def _apply(self, point: SweepPoint) -> None:
        def edit(document: Document) -> None:
            if point.target.lower() != document.design.target.lower():
                document.set(("target",), point.target)
            for name, value in point.settings:
                document.set(("parameters", name), as_scalar(value))

        project = self.project
        self.change(f"Apply {point}", edit)
        if project.is_variant:  # the point ran without them
            project.target, project.overrides = None, {}
            self.ide.announce_edit()
        self.ide.status.say(f"Applied {point}.")
