"""Evaluates CSL expressions that stand in no file, as a layout block would."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl.coercion import evaluate_as, known
from meshwright.engine.csl.context import Context, Frame
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.limits import deep_recursion
from meshwright.engine.csl.modules import empty_module
from meshwright.engine.csl.parser import parse
from meshwright.engine.csl.problems import CslError, GaveUp
from meshwright.engine.csl.sources import Sources
from meshwright.engine.csl.tile import Placement, Tile
from meshwright.engine.csl.values import Value
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span, error
from meshwright.engine.sdks.verdict import Breach

_NOWHERE = "<expression>"


@lru_cache(maxsize=4096)
def parse_expression(code: str) -> s.Node:
    """Raises ValueError."""
    source = parse(_NOWHERE, f"const value = {code}\n;")
    declaration = source.declarations.get("value")
    is_alone = len(source.declarations) == 1 and not source.comptime_blocks and not source.layouts
    if source.errors or not is_alone or not isinstance(declaration, s.VariableDeclaration) or not declaration.value:
        reason = source.errors[0].message if source.errors else "it must be one expression"
        raise ValueError(f"cannot read the CSL {code[:60]!r}: {reason}")
    return declaration.value


class Constants:
    def __init__(self, sources: Sources, file: str, placement: Placement) -> None:
        """Imports are found beside `file`."""
        self._sources, self._file, self._placement = sources, file, placement
        self._cx = Context(sources, Tile(), placement)

    def value(self, code: str, names: Mapping[str, Value], span: Span | None) -> Value:
        """Raises DiagnosticError, with `span` for whatever lies in the code itself."""
        cx = self._cx
        module = empty_module(self._file)
        module.globals.update(names)
        cx.frame, cx.steps, breaches = Frame(module), 0, len(self._sources.breaches)
        try:
            with deep_recursion():
                return known(evaluate_as(cx, parse_expression(code), None), "a param")
        except (CslError, GaveUp, RecursionError) as problem:
            faults = [each for each in cx.diagnostics if each.is_error]
            if not faults and isinstance(problem, CslError):
                faults = [error(problem.code, problem.message, problem.span, notes=problem.notes)]
            self._cx = Context(self._sources, Tile(), self._placement)
            faults = faults or [error("too-deep", "expressions and calls are nested too deeply")]
            raise DiagnosticError(*(_placed(each, span) for each in faults)) from None
        finally:
            for key, breach in list(self._sources.breaches.items())[breaches:]:
                self._sources.breaches[key] = _moved(breach, span)


def _is_nowhere(span: Span | None) -> bool:
    return span is None or span.file == _NOWHERE


def _moved(breach: Breach, span: Span | None) -> Breach:
    return breach._replace(span=span) if _is_nowhere(breach.span) else breach


def _placed(fault: Diagnostic, span: Span | None) -> Diagnostic:
    notes = tuple(Note(each.message, span) if _is_nowhere(each.span) else each for each in fault.notes)
    if _is_nowhere(fault.span) or (fault.span and is_library(fault.span.file)):
        return replace(fault, span=span, notes=())
    return replace(fault, notes=notes)
