"""Renames a CSL name wherever it is used, or refuses. It never leaves a program that means something else."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from meshwright.engine.csl import types as t
from meshwright.engine.csl.lexer import KEYWORDS
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.modules import INTEGER_TYPE, PREDEFINED
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, Span, error
from meshwright.engine.language.checker import MOST_UNITS, Checker
from meshwright.engine.language.design_names import param_renamed
from meshwright.engine.language.index import Index, Role
from meshwright.engine.language.names import Names, Symbol, is_same
from meshwright.engine.language.texts import Change, Texts, replacing

_BY_STRING = ("@field", "@has_field")


def refusal(message: str, span: Span | None = None) -> DiagnosticError:
    return DiagnosticError(error("cannot-rename", message, span))


def check_renamable(symbol: Symbol) -> None:
    index, binding = symbol
    if is_library(index.path):
        raise refusal(f"{binding.name!r} belongs to a library")
    if binding.kind == "field":
        raise refusal("renaming a field, or a member of an enum, is not supported")
    if binding.parent is None and index.text(binding.tokens.start) in ("export", "extern"):
        raise refusal(
            f"the host or another file knows {binding.name!r} by that name, so it cannot be changed from here"
        )


def rename(names: Names, symbol: Symbol, new: str, checker: Checker) -> list[Change]:
    """Raises DiagnosticError."""
    check_renamable(symbol)
    index, binding = symbol
    if (
        not re.fullmatch(r"[A-Za-z_]\w*", new, re.ASCII)
        or new in (*KEYWORDS, *PREDEFINED, "_")
        or INTEGER_TYPE.fullmatch(new)
    ):
        raise refusal(f"{new!r} cannot be a name")
    if new == binding.name:
        return []
    changes = list(_changes(names, symbol, new))
    if binding.parent is None:
        for design in names.designs() if binding.kind == "param" else ():
            changes += param_renamed(design, names.texts, index.path, binding.name, new)
        _check_scripts(names, symbol)
        _check_compile(index.path, names.texts, changes, checker)
    return changes


def _changes(names: Names, symbol: Symbol, new: str) -> Iterator[Change]:
    old = symbol.binding.name
    for index, at in names.spelled_alike(symbol):
        found, role = names.symbols_at(index, at), index.role(at)
        if not any(is_same(each, symbol) for each in found):
            if role is Role.MEMBER and symbol.binding.parent is None and _may_be_a_module(names, index, at):
                raise refusal(f"there is no telling whether this {old!r} is the one", index.span(at))
            continue
        if index.source.errors:
            raise refusal("mend this syntax error first", index.source.errors[0].span)
        if len(found) > 1:
            raise refusal(
                f"this {old!r} also stands for the one in {found[-is_same(found[0], symbol)].binding.span.brief}",
                index.span(at),
            )
        if role in (Role.DECLARED, Role.USED) and (other := index.resolve(new, at)):
            raise refusal(f"{new!r} is taken", other.span)
        is_bare_export = index.text(at - 2) == "@export_symbol" and index.text(at + 1) == ")"
        yield replacing(index.span(at), f'{new}, "{old}"' if is_bare_export else new)  # The host keeps its name.
    for file in names.files_around(symbol.home.path) if symbol.binding.parent is None else ():
        if f'"{old}"' in names.texts.text(file):
            index = names.texts.index(file)
            for at in index.named(f'"{old}"'):
                if any(index.text(each.at - 1) in _BY_STRING for each in index.brackets(at)):
                    raise refusal(f"this string may name {old!r}", index.span(at))


def _may_be_a_module(names: Names, index: Index, at: int) -> bool:
    owners = names.value_before(index, at - 1)
    return not owners or any(each.type is t.MODULE and not each.file for each in owners)


def _check_scripts(names: Names, symbol: Symbol) -> None:
    """A host script can set a param, or read a variable, by its name. No script is run, so none can be checked."""
    index, binding = symbol
    is_exported = any(index.text(at - 2) == "@export_symbol" for at in index.named(binding.name))
    has_user = any(each.user and each.loads(index.path) for each in names.analyses)
    if (binding.kind == "var" and not is_exported) or (binding.kind == "param" and not has_user):
        folders = {Path(index.path).parent, *(Path(each.user).parent for each in names.analyses if each.user)}
        for script in sorted(each for folder in folders for each in folder.glob("*.py")):
            text = names.texts.text(str(script))
            if found := re.search(rf"""["']{binding.name}["']""", text):
                place = Span(str(script), text.count("\n", 0, found.start()) + 1)
                raise refusal(f"a host script may use the name {binding.name!r}; change it there first", place)


def _check_compile(file: str, texts: Texts, changes: list[Change], like: Checker) -> None:
    """A name may also be given on a command line, in a design's steps, or in a struct that could not be followed."""

    def faults(texts: Texts) -> list[Diagnostic]:
        checker = Checker(Texts({**texts.typed, file: texts.text(file)}), most_units=MOST_UNITS)
        checker.preferred = [*like.preferred, *like.users()]
        checker.check()
        return [each for each in checker.diagnostics() if each.severity is not Severity.HINT]

    after = faults(texts.changed(changes))
    more = Counter(each.code for each in after) - Counter(each.code for each in (faults(texts) if after else ()))
    if fault := next((each for each in after if each.code in more), None):
        raise refusal(f"the new name would cause this: {fault.message}", fault.span)
