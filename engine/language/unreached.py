"""Faults in code that the program does not reach, such as a function that is being written. They are warnings."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import islice

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins import BUILTINS
from meshwright.engine.csl.builtins.registry import not_a_builtin
from meshwright.engine.csl.calls import lower
from meshwright.engine.csl.context import Context, Frame
from meshwright.engine.csl.instances import plain_instance
from meshwright.engine.csl.lexer import TokenKind
from meshwright.engine.csl.limits import MAX_ERRORS, deep_recursion
from meshwright.engine.csl.modules import PREDEFINED, Function, Module, global_named, is_predefined
from meshwright.engine.csl.problems import CslError, GaveUp
from meshwright.engine.csl.tile import Tile
from meshwright.engine.csl.values import Value
from meshwright.engine.diagnostics import Diagnostic, Severity, Span, suggest, warning
from meshwright.engine.language.index import Index, Role

UNUSED_FAULT = "unused-fault"
_OF_ITS_CALLER = ("comptime-assert", "misplaced", "not-comptime", "missing-param", "unbound-task", "unknown-export")
"""Errors that a function may have only because of how it was tried: it may be meant for compile time, say."""


def try_unreached(cx: Context, module: Module, entered: Collection[Span]) -> list[Diagnostic]:
    """Evaluates the module's other globals, and lowers its other functions. `entered` grows as that goes on."""
    tile = Tile(**{name: copy(part) for name, part in vars(cx.tile).items()})
    declarations, used = module.source.declarations, module.source.names
    found = []
    for name in sorted(declarations, key=lambda name: name in used):
        declaration = declarations[name]
        body = declaration.body if isinstance(declaration, s.FunctionDeclaration) else None
        is_reached = body.span in entered if body else name in module.globals
        if is_reached:
            continue
        trial = cx.trial(tile)
        trial.frame = Frame(module)
        with deep_recursion(), suppress(CslError, GaveUp, RecursionError):
            _try(trial, module, name)
        if body and name not in used:
            faults = [each for each in (*trial.diagnostics, *trial.release_diagnostics()) if each.is_error]
            found += [_once_used(each, name) for each in faults if each.code not in _OF_ITS_CALLER]
    return found


def _try(cx: Context, module: Module, name: str) -> None:
    place = global_named(cx, module, name)
    function = place.data if isinstance(place, Value) else None
    if not isinstance(function, Function) or function.declaration.inline:
        return
    if isinstance(type := function.type, t.FunctionType) and (type.result is t.VOID or not type.result.comptime_only):
        known = len(cx.tile.instances)
        plain_instance(cx, function)
        while known < len(cx.tile.instances):
            lower(cx, cx.tile.instances[known])
            known += 1


def _once_used(fault: Diagnostic, name: str) -> Diagnostic:
    message = f"{fault.message} (an error, once a PE runs {name!r})"
    return replace(fault, severity=Severity.WARNING, code=UNUSED_FAULT, message=message)


def unknown_names(index: Index) -> Iterator[Diagnostic]:
    """Wherever they stand: in a generic function, or in a branch that no PE takes."""
    unknown = (at for at in range(len(index.tokens)) if _is_unknown(index, at))
    for at in islice(unknown, MAX_ERRORS):
        name = index.text(at)
        if name.startswith("@"):
            message = not_a_builtin(name)
        else:
            known = [*(each.name for each in index.visible(at)), *PREDEFINED]
            message = f"{name!r} is not declared{suggest(name, known)}"
        yield warning(UNUSED_FAULT, f"{message} (an error, once this code is compiled)", index.span(at))


def _is_unknown(index: Index, at: int) -> bool:
    kind, name, _, _ = index.tokens[at]
    if kind is TokenKind.BUILTIN:
        return name[1:] not in BUILTINS
    if kind is not TokenKind.NAME or index.role(at) is not Role.USED or name == "_":
        return False
    return not (index.resolve(name, at) or is_predefined(name))
