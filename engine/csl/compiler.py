"""Compiles a kernel, for one set of params, to a Program."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meshwright.engine.csl import builtins, calls, expressions, loops, operators, statements, type_expressions
from meshwright.engine.csl import types as t
from meshwright.engine.csl.checks import check_tile
from meshwright.engine.csl.context import Context, Frame, Phase
from meshwright.engine.csl.limits import deep_recursion
from meshwright.engine.csl.linker import Linker
from meshwright.engine.csl.modules import (
    Module,
    empty_module,
    evaluate_globals,
    global_named,
    open_module,
    try_unused_constants,
)
from meshwright.engine.csl.problems import CslError, GaveUp
from meshwright.engine.csl.showing import show
from meshwright.engine.csl.sources import Files, Sources
from meshwright.engine.csl.syntax import Node
from meshwright.engine.csl.tile import Placement, Tile
from meshwright.engine.csl.values import Value
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span
from meshwright.engine.geometry import Direction
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.program import Program
from meshwright.engine.image.routes import Route
from meshwright.engine.sdks.names import Sdk
from meshwright.engine.sdks.verdict import Breach, Verdict, judge
from meshwright.engine.targets import Target

__all__ = ["ColorValue", "Compiler", "Param", "Placement"]

_EVALUATORS = (builtins, calls, expressions, loops, operators, statements, type_expressions)
"""Each registers its part of the language when it is imported."""


class ColorValue(NamedTuple):
    number: int


Param = bool | int | float | ColorValue | Value


class _Compiled(NamedTuple):
    result: Program | list[Diagnostic]
    warnings: list[Diagnostic]
    breaches: dict[tuple[object, ...], Breach]
    reads_placement: bool


class Compiler:
    """It reads each file once, so make a new one to see edits."""

    def __init__(
        self,
        target: Target,
        libs: Iterable[str | Path] = (),
        half: Kind = Kind.F16,
        files: Files | None = None,
        sdk: Sdk | None = None,
    ) -> None:
        self.sources = Sources(target, libs, half, files, sdk)
        self.warnings: list[Diagnostic] = []
        self.placed: set[Program] = set()
        """The programs that depend on their placement."""
        self._compiled: dict[tuple[object, ...], _Compiled] = {}
        self._inherited: dict[tuple[object, ...], _Compiled] = {}

    def inherit(self, earlier: Compiler) -> None:
        """Its programs are not compiled again, unless a file or a setting has changed since."""
        compiled = dict(earlier._compiled)
        if self.sources.inherit(earlier.sources):
            self._inherited = {key: each for key, each in compiled.items() if isinstance(each.result, Program)}

    def kernel(
        self, path: str | Path, params: Mapping[str, Param] | None = None, placement: Placement | None = None
    ) -> Program:
        """Raises DiagnosticError with every error found."""
        file = _absolute(path)
        shared = file, *sorted(map(_identity, (params or {}).items()))
        placed = *shared, placement
        made = self._compiled.get(shared) or self._compiled.get(placed)
        if made is None:
            made = self._inherited.get(shared) or self._inherited.get(placed) or self._compile(file, params, placement)
            self._compiled[placed if made.reads_placement else shared] = made
            self.warnings = list(dict.fromkeys([*self.warnings, *made.warnings]))
            for key, breach in made.breaches.items():
                self.sources.breaches.setdefault(key, breach)
        if isinstance(made.result, list):
            raise DiagnosticError(*made.result)
        if made.reads_placement:
            self.placed.add(made.result)
        return made.result

    def _compile(self, file: str, params: Mapping[str, Param] | None, placement: Placement | None) -> _Compiled:
        cx = Context(copy(self.sources), Tile(), placement)
        cx.sources.breaches = {}
        program = compile_tile(cx, file, {name: host_value(value) for name, value in (params or {}).items()})
        errors = [each for each in cx.diagnostics if each.is_error]
        warnings = [each for each in cx.diagnostics if not each.is_error]
        return _Compiled(program or errors, warnings, cx.sources.breaches, cx.reads_placement)

    def param_types(self, path: str | Path, params: Mapping[str, Param], placement: Placement) -> dict[str, t.Type]:
        """Of those params that the kernel declares with one."""
        file, cx, found = str(Path(path).absolute()), Context(self.sources, Tile(), placement), {}

        def work() -> None:
            module = open_module(cx, file, {name: host_value(value) for name, value in params.items()})
            for name in (name for name in params if getattr(module.source.declarations.get(name), "type", None)):
                found[name] = global_named(cx, module, name).type

        run_compilation(cx, file, work)
        return found

    def verdict(self, routes: Iterable[Route] = ()) -> Verdict:
        """Of the vendor's releases, on the routes and all the kernels compiled so far."""
        return judge([*self.sources.breaches.values(), *route_breaches(routes, self.sources.target)], self.sources.sdk)


def route_breaches(routes: Iterable[Route], target: Target) -> Iterator[Breach]:
    for route in routes if target.wafer.arch == "wse3" else ():
        if route.positions and len(route.positions[0].rx & ~Direction.HOST) > 1:
            yield Breach("route-inputs-wse3", "a WSE-3 route has one input; use a switch, or two colors", route.span)


def _absolute(path: str | Path) -> str:
    return path if isinstance(path, str) and os.path.isabs(path) else str(Path(path).absolute())  # noqa: PTH117 (speed)


def _identity(item: tuple[str, Param]) -> tuple[str, Param, str]:
    """With its spelling, since -0.0 == 0.0 and 1 == True."""
    name, param = item
    return name, param, repr(param.data if isinstance(param, Value) else param)


def host_value(param: Param) -> Value:
    if isinstance(param, Value):
        return param
    if isinstance(param, ColorValue):
        return Value(t.COLOR, int(param.number))
    if isinstance(param, bool | np.bool_):
        return Value(t.BOOL, bool(param))
    if isinstance(param, numbers.Integral):
        return Value(t.COMPTIME_INT, int(param))
    return Value(t.COMPTIME_FLOAT, float(param))


def run_compilation(cx: Context, file: str, work: Callable[[], object]) -> None:
    """Whatever stops `work` is left in `cx.diagnostics`."""
    cx.frame = Frame(empty_module(file))
    with deep_recursion(), suppress(GaveUp):
        _reporting(cx, file, work)


def _reporting(cx: Context, file: str, work: Callable[[], object]) -> None:
    try:
        work()
    except CslError as problem:
        problem.span = problem.span or Span(file)
        cx.report(problem)
    except RecursionError:
        cx.report(CslError("too-deep", "expressions and calls are nested too deeply", cx.span or Span(file)))
        raise GaveUp from None


def run_block(cx: Context, module: Module, block: Node, phase: Phase) -> None:
    cx.frame, cx.phase, cx.comptime, cx.declaring = Frame(module), phase, True, None
    _reporting(cx, module.source.path, lambda: cx.value(block, t.VOID))


def compile_tile(cx: Context, file: str, arguments: Mapping[str, Value]) -> Program | None:
    """None if it has errors; they and the warnings are in `cx.diagnostics`."""
    programs: list[Program] = []

    def work() -> None:
        root = open_module(cx, file, arguments)
        for module in cx.tile.modules:  # which grows as imports are found
            evaluate_globals(cx, module)
            for block in module.source.comptime_blocks:
                run_block(cx, module, block, Phase.TOP_LEVEL)
        linker = Linker(cx)
        linker.lower_all()
        cx.frame = Frame(root)
        if not cx.errors:
            check_tile(cx)
        if not cx.errors:
            programs.append(linker.program(file, {name: show(value) for name, value in arguments.items()}))
            try_unused_constants(cx, root)

    run_compilation(cx, file, work)
    program = programs[0] if programs else None
    if cx.observer:
        cx.observer.compiled(cx, file, arguments, program)
    return program
