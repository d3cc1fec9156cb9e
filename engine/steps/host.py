"""What the hosts of a wafer's designs share: the run, the steps' values, and their expectations."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from meshwright.engine.compile import step_values
from meshwright.engine.compile.problems import Problems
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.model import CheckStep, ReadStep
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.runs.run import Run
from meshwright.engine.steps import misses
from meshwright.engine.steps.python_files import PythonFiles
from meshwright.engine.wafer.machine import Wafer


class WaferHost(ABC):
    def __init__(self, scope: Scope, image: WaferImage, max_cycles: int | None) -> None:
        self.scope, self.design, self.image = scope, scope.design, image
        self.wafer = Wafer(image)
        self.run = Run(self.wafer, max_cycles)
        self.problems = Problems()
        self.checked: dict[str, None] = {}
        self.sources: dict[str, misses.Source] = {}
        self._files = PythonFiles(self.design.folder)

    @abstractmethod
    def perform(self) -> None:
        """Raises DiagnosticError for what ends the run, or adds it to `problems`."""

    def read(self, name: str, step: ReadStep) -> None:
        span = self.design.span("steps", name)
        found = step_values.read_pes(self.scope, step, self.image, span)
        assert found
        values = step_values.read_symbol(self.wafer.read_symbol, self.image, *found, step.type, span)
        self.scope.names[name], self.sources[name] = values, misses.of_read(self.image, *found, values, self.run.cycle)

    def verify(self, name: str) -> Problems:
        """A check, or a step's expectation if it has one."""
        step, span, failures = self.design.steps[name], self.design.span("steps", name), Problems()
        with failures.caught():
            if isinstance(step, CheckStep):
                step_values.require_true(self.scope, name, step.check, span)
                self.checked[name] = None
            elif (expect := getattr(step, "expect", None)) is not None:
                self._expect(name, expect, getattr(step, "tolerance", None))
        if failures:
            self.checked.pop(name, None)
        return failures

    def _expect(self, name: str, expect: str, written: float | str | None) -> None:
        """The step's own value is out of sight, since that would always match."""
        span, actual = self.design.span("steps", name), self.scope.names[name]
        tolerance = step_values.tolerance(self.scope, written, type_name(actual.dtype), span)
        expected = self._files.expected(self.scope.without(name), name, expect)
        if fault := step_values.difference(actual, expected, tolerance):
            failure = error("expectation-failed", f"{name} {fault}", span)
            if name in self.sources and (np.size(expected) == actual.size or not np.ndim(expected)):
                wrong = step_values.wrong_indexes(actual, expected, tolerance)
                failure = misses.with_misses(failure, name, actual, expected, wrong, self.sources[name], self.image)
            raise DiagnosticError(failure)
        self.checked[name] = None
