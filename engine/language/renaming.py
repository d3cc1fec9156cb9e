"""Renames a CSL name wherever it is used, or refuses. It never leaves a program that means something else."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from meshwright.engine.csl import types as t
from meshwright.engine.csl.lexer import KEYWORDS
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.modules import is_predefined
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, Span, error
from meshwright.engine.language.checker import MOST_UNITS, Checker
from meshwright.engine.language.describing import settings_at
from meshwright.engine.language.design_names import param_renamed
from meshwright.engine.language.importers import importers_of
from meshwright.engine.language.index import Index, Role
from meshwright.engine.language.names import Names, Symbol, is_same
from meshwright.engine.language.texts import Change, Texts, is_design, replacing
from meshwright.engine.language.users import User, users_near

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
    if not re.fullmatch(r"[A-Za-z_]\w*", new, re.ASCII) or new in (*KEYWORDS, "_") or is_predefined(new):
        raise refusal(f"{new!r} cannot be a name")
    if new == binding.name:
        return []
    if binding.parent is None:
        names = Names(names.texts, names.analyses, importers_of(index.path, names.texts))
    _check_free(names, symbol, new)
    changes = list(_changes(names, symbol, new))
    if binding.parent is None:
        users = _users_of(index.path, names, checker)
        if binding.kind == "param":
            for design in dict.fromkeys([*names.designs(), *(each.file for each in users if is_design(each.file))]):
                changes += param_renamed(design, names.texts, index.path, binding.name, new)
        _check_strings(names, symbol)
        _check_scripts(names, symbol, users)
        check_compile(index.path, names.texts, changes, users)
    return changes


def _users_of(file: str, names: Names, checker: Checker) -> list[User]:
    one_in_each_folder = {Path(each).parent: each for each in (file, *names.importers)}.values()
    near = (user for each in one_in_each_folder for user in users_near(each, names.texts))
    found = dict.fromkeys([*checker.preferred, *checker.users(), *near])
    return [each for each in found if file in each.sources(names.texts)]


def _check_free(names: Names, symbol: Symbol, new: str) -> None:
    """No name may hide another; and a key that no param had must not begin to set one."""
    index, binding = symbol
    for other in index.bindings:
        if other.name == new and other.reach and (other.at in binding.reach or binding.parent is None):
            raise refusal(f"{new!r} is taken", other.span)
    if binding.kind != "param":
        return
    for file in names.files_around(index.path):
        if new in names.texts.text(file):
            giver = names.texts.index(file)
            for at in giver.named(new):
                if giver.role(at) is Role.KEY and index.path in names.receivers(giver, at):
                    raise refusal(f"{new!r} is taken", giver.span(at))


def _changes(names: Names, symbol: Symbol, new: str) -> Iterator[Change]:
    old = symbol.binding.name
    for index, at in names.spelled_alike(symbol):
        found, role = names.symbols_at(index, at), index.role(at)
        if not any(is_same(each, symbol) for each in found):
            if not found and symbol.binding.parent is None and _may_be_the_one(names, symbol, index, at):
                raise refusal(f"there is no telling whether this {old!r} is the one", index.span(at))
            continue
        if index.source.errors:
            raise refusal("mend this syntax error first", index.source.errors[0].span)
        if twin := next((each for each in found if not is_same(each, symbol)), None):
            raise refusal(f"this {old!r} also stands for the one in {twin.binding.span.brief}", index.span(at))
        if role in (Role.DECLARED, Role.USED) and (other := index.resolve(new, at)):
            raise refusal(f"{new!r} is taken", other.span)
        is_bare_export = index.text(at - 2) == "@export_symbol" and index.text(at + 1) == ")"
        yield replacing(index.span(at), f'{new}, "{old}"' if is_bare_export else new)  # The host keeps its name.


def _may_be_the_one(names: Names, symbol: Symbol, index: Index, at: int) -> bool:
    """Whether a token that stands for nothing known may stand for the symbol after all.

    It may if it is a key of a struct that could not be followed, or a member of what may be a module or that struct.
    """
    is_param = symbol.binding.kind == "param"
    if index.role(at) is Role.KEY:
        opener = next(index.brackets(at), None)
        is_untyped = opener is not None and index.text(opener.at - 1) == "."
        return is_param and is_untyped and not (settings_at(index, at) or names.receivers(index, at))
    if index.role(at) is not Role.MEMBER:
        return False
    owners = names.value_before(index, at - 1)
    if not owners or any(each.type is t.MODULE and not each.file for each in owners):
        return True
    is_given_here = any(each is index for each, _ in names.mentions(symbol, [Role.KEY]))
    return is_given_here and any(isinstance(each.type, t.StructType) for each in owners)


def _check_strings(names: Names, symbol: Symbol) -> None:
    texts = {file: names.texts.text(file) for file in names.files_around(symbol.home.path)}
    if not any(builtin in text for text in texts.values() for builtin in _BY_STRING):
        return
    quoted = f'"{symbol.binding.name}"'
    for file in texts:
        if quoted in texts[file]:
            index = names.texts.index(file)
            for at in index.named(quoted):
                if not any(index.text(each.at - 1).startswith("@export") for each in index.brackets(at)):
                    raise refusal(f"this string may name {symbol.binding.name!r}", index.span(at))


def _check_scripts(names: Names, symbol: Symbol, users: list[User]) -> None:
    """A host script can set a param, or read memory, by a name. No script is run, so none can be checked."""
    index, binding = symbol
    name = binding.name
    folders = {Path(each).parent for each in (index.path, *(user.file for user in users))}
    for script in sorted(each for folder in folders for each in folder.glob("*.py")):
        text = names.texts.text(str(script))
        if binding.kind in ("var", "const"):
            found = re.search(rf"""(?<!get_id\()["']{name}["']""", text)  # `get_id` takes the exported name.
        elif binding.kind == "param" and (index.source.layouts or not users or "set_param" in text):
            found = re.search(rf"""["']{name}["']|[=,"']{name}:""", text)
        else:
            continue
        if found:
            place = Span(str(script), text.count("\n", 0, found.start()) + 1)
            raise refusal(f"a host script may use the name {name!r}; change it there first", place)


def check_compile(file: str, texts: Texts, changes: list[Change], users: list[User]) -> None:
    """A name may also be given on a command line, in a design's steps, or in a struct that could not be followed."""

    def faults(texts: Texts, user: User | None) -> list[Diagnostic]:
        checker = Checker(Texts({**texts.typed, file: texts.text(file)}), most_units=MOST_UNITS)
        analysis = checker.under(user) if user else checker.alone(file)
        return [each for each in analysis.diagnostics if each.severity is not Severity.HINT]

    called = [each for each in users if not each.is_bare]
    tried: Sequence[User | None] = called if called else [*users, None]
    for user in tried:
        after = faults(texts.changed(changes), user)
        before = faults(texts, user) if after else []
        more = Counter(each.code for each in after) - Counter(each.code for each in before)
        if fault := next((each for each in after if each.code in more), None):
            raise refusal(f"the new name would cause this: {fault.message}", fault.span)
