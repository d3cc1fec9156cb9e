"""What a name stands for, across files: from the syntax where that is enough, and else from the last compile."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.csl import types as t
from meshwright.engine.csl.lexer import TokenKind
from meshwright.engine.csl.library import LIBRARY, library_file
from meshwright.engine.csl.modules import Module
from meshwright.engine.csl.values import Place, Slot, Value
from meshwright.engine.language.analysis import Analysis, Unit
from meshwright.engine.language.index import Binding, Index, Role
from meshwright.engine.language.texts import Texts, is_csl, is_design, real

FILE_ARGUMENT = {"@import_module": 0, "@set_tile_code": 2}
"""Which argument names a file. The one after it has that file's params."""
_MOST_HOPS = 8
"""Of a struct on its way to a file, through constants, functions and other files' params."""


class Symbol(NamedTuple):
    home: Index
    binding: Binding


class Meaning(NamedTuple):
    type: t.Type
    data: Any = None
    """As in a `Value`, or None if it is not known at compile time. A module that was never compiled is its path."""

    @property
    def file(self) -> str | None:
        if self.type is not t.MODULE:
            return None
        return real(self.data.source.path) if isinstance(self.data, Module) else self.data


def meaning_of(place: Place) -> Meaning:
    if isinstance(place, Slot) and not (place.mutable and place.variable.is_global):
        return Meaning(*place.variable.read(place.path))
    return Meaning(*place) if isinstance(place, Value) else Meaning(place.type)


class Names:
    def __init__(self, texts: Texts, analyses: Sequence[Analysis], importers: Sequence[str] = ()) -> None:
        """`importers` are files to look in too, which no compile may have come to."""
        self.texts, self.analyses, self.importers = texts, analyses, importers

    def facts(self, symbol: Symbol) -> tuple[Analysis | None, list[tuple[Unit, Place]]]:
        """From the newest compile that came to it."""
        for analysis in self.analyses:
            if found := list(analysis.meanings(*symbol)):
                return analysis, found
        return None, []

    def symbols_at(self, index: Index, at: int) -> list[Symbol]:
        """More than one where PEs, or the branches of an `if`, import different files."""
        role, name = index.role(at), index.text(at)
        if role is Role.DECLARED:
            return [Symbol(index, index.declared[at])]
        if role is Role.USED:
            return [Symbol(index, binding)] if (binding := index.resolve(name, at)) else []
        if role is Role.MEMBER:
            owners = self.value_before(index, at - 1)
            return list(dict.fromkeys(each for owner in owners for each in self._member(owner, name)))
        if role is Role.KEY:
            others = [self.texts.index(file) for file in self.receivers(index, at)]
            return [
                Symbol(each, each.globals[name])
                for each in others
                if name in each.globals and each.globals[name].kind == "param"
            ]
        return []

    def _member(self, owner: Meaning, name: str) -> Iterator[Symbol]:
        if owner.file:
            other = self.texts.index(owner.file)
            if name in other.globals:
                yield Symbol(other, other.globals[name])
        elif origin := getattr(owner.data if owner.type is t.TYPE else owner.type, "origin", None):
            other = self.texts.index(real(origin.file))
            fields = [each for each in other.bindings if (each.kind, each.name) == ("field", name)]
            # Its type may have moved since it was compiled, so the nearest is taken.
            nearest = sorted(fields, key=lambda each: (each.span.line < origin.line, abs(each.span.line - origin.line)))
            yield from (Symbol(other, each) for each in nearest[:1])

    def meanings(self, symbol: Symbol) -> list[Meaning]:
        """Each distinct one."""
        found = [meaning_of(place) for _, place in self.facts(symbol)[1]]
        written = self._imported_by(symbol)
        # A compile knows only one branch of an `if`, and may be older than the text.
        found = [each for each in found if not written or each.file in written]
        found += [Meaning(t.MODULE, file) for file in written if all(each.file != file for each in found)]
        distinct = {(each.type, each.data if each.type is t.TYPE else each.file): each for each in found}
        return list(distinct.values())

    def _imported_by(self, symbol: Symbol) -> list[str]:
        index, binding = symbol
        if binding.kind != "const":
            return []
        calls = [at for at in binding.tokens if index.text(at) == "@import_module"]
        whole = [at for at in calls if not any(index.brackets(at)) and index.text(index.partner(at + 1) + 1) != "."]
        return [file for at in whole if (file := self.file_at(index, at + 2))]

    def value_before(self, index: Index, at: int) -> list[Meaning]:
        """Of the chain that ends just before a token, such as `grid.rows[2].*`."""
        steps: list[str] = []
        while index.role(at := at - 1) is not Role.USED:
            if (text := index.text(at)) in ("]", ")"):
                at = index.partner(at)
            elif index.role(at) is Role.MEMBER:
                at -= 1
            elif text != ".*":
                return []
            steps.insert(0, text)
        found = [each for symbol in self.symbols_at(index, at) for each in self.meanings(symbol)]
        for step in steps:
            found = [each for owner in found for each in self.step(owner, step)]
        return found

    def step(self, owner: Meaning, step: str) -> list[Meaning]:
        """A member by its name; or `]` for an element, `)` for a result and `.*` for what is pointed at."""
        type, data = owner
        if isinstance(data, Module) and step in data.globals:
            return [meaning_of(data.globals[step])]
        if owner.file:
            return [each for symbol in self._member(owner, step) for each in self.meanings(symbol)]
        if isinstance(type, t.RecordType) and step in type.positions:
            position = type.positions[step]
            return [Meaning(*data[position]) if isinstance(data, tuple) else Meaning(type.types[position])]
        if isinstance(data, t.EnumType) and step in data.members:
            return [Meaning(data, data.members[step])]
        if isinstance(type, t.ArrayType) and step == "]":
            return [Meaning(type.element)]
        if isinstance(type, t.PointerType) and step == ("]" if type.many else ".*"):
            return [Meaning(type.target)]
        return [Meaning(type.result)] if isinstance(type, t.FunctionType) and step == ")" else []

    def file_at(self, index: Index, at: int) -> str | None:
        """The CSL file or the library that a string names."""
        if not index.text(at).startswith('"') or index.tokens[at].kind is not TokenKind.STRING:
            return None
        name, folders = index.text(at)[1:-1], [Path(index.path).parent]
        if library := library_file(name):
            name, folders = library, [LIBRARY]
        for analysis in self.analyses:
            importers = [module for unit in analysis.units[:2] for module in unit.modules.get(index.path, ())]
            folders += [Path(file).parent for module in importers for file in module.files]
            if setting := analysis.setting():
                folders += setting.sources.search_paths
        with suppress(ValueError):
            return next((real(found) for folder in folders if (found := self.texts.find(folder / name))), None)
        return None

    def receivers(self, index: Index, at: int, hops: int = _MOST_HOPS) -> list[str]:
        """The files that are given, as their params, the struct that a token is a key of."""
        opener = next(index.brackets(at), None)
        return list(dict.fromkeys(self._destinations(index, opener.at, hops))) if opener else []

    def _destinations(self, index: Index, at: int, hops: int) -> Iterator[str]:
        """Of the struct that is the value of the expression at a token."""
        for bracket in index.brackets(at):
            callee = index.text(bracket.at - 1)
            if callee in FILE_ARGUMENT:
                if bracket.argument == FILE_ARGUMENT[callee] + 1:
                    strings = _strings_in_argument(index, range(bracket.at, at), FILE_ARGUMENT[callee])
                    yield from filter(None, (self.file_at(index, each) for each in strings))
                return
            if bracket.key and hops:  # It becomes a param of another file, which may hand it on.
                for file in self.receivers(index, bracket.at + 1, hops - 1):
                    other = self.texts.index(file)
                    if bracket.key in other.globals:
                        yield from self._onward(Symbol(other, other.globals[bracket.key]), hops - 1)
            if callee != "@concat_structs":
                return
        holder = index.holder(at)
        if holder and hops and holder.kind in ("const", "var", "fn"):
            yield from self._onward(Symbol(index, holder), hops - 1)

    def _onward(self, symbol: Symbol, hops: int) -> Iterator[str]:
        for index, at in self.mentions(symbol, (Role.USED, Role.MEMBER)):
            if index.text(at + 1) != ".":
                yield from self._destinations(index, at, hops)

    def designs(self) -> list[str]:
        users = (each.user for each in self.analyses)
        return [each for each in dict.fromkeys([*users, *self.texts.typed]) if is_design(each)]

    def files_around(self, file: str) -> list[str]:
        """Those that may name what it declares: its programs' files, its importers, the open files, and all beside."""
        compiled = (each for analysis in self.analyses for each in analysis.texts)
        known = {file, *compiled, *self.importers, *self.texts.typed}
        beside = {real(each) for folder in {Path(each).parent for each in known} for each in folder.glob("*.csl")}
        return sorted(each for each in known | beside if is_csl(each))

    def spelled_alike(self, symbol: Symbol) -> Iterator[tuple[Index, int]]:
        """Every token that may stand for it."""
        index, binding = symbol
        for file in [index.path] if binding.reach else self.files_around(index.path):
            if binding.name in self.texts.text(file):
                other = self.texts.index(file)
                yield from ((other, at) for at in other.named(binding.name))

    def mentions(self, symbol: Symbol, roles: Sequence[Role] = tuple(Role)) -> Iterator[tuple[Index, int]]:
        for index, at in self.spelled_alike(symbol):
            if index.role(at) in roles and any(is_same(each, symbol) for each in self.symbols_at(index, at)):
                yield index, at


def _strings_in_argument(index: Index, call: range, number: int) -> Iterator[int]:
    """`call` has a call's tokens, from its opening bracket."""
    for at in call:
        if index.text(at).startswith('"') and (call.start, number) in (each[:2] for each in index.brackets(at)):
            yield at


def is_same(one: Symbol, other: Symbol) -> bool:
    return one.binding.span == other.binding.span
