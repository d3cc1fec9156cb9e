"""Lets PEs share a program though their params differ, such as a coordinate that the kernel only computes with.

A site is a largest expression made of such params, constants and operators. Each is worked out for each set of params.
Where its value goes straight into a run-time instruction, the shared program reads it from a hidden global, at no
cost in cycles. Any other site must have one value on all the PEs that share.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.compiler import compile_tile
from meshwright.engine.csl.context import Context, Frame
from meshwright.engine.csl.modules import Module, global_named
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import CslError, GaveUp
from meshwright.engine.csl.sites import Site, sites_of
from meshwright.engine.csl.tile import Tile
from meshwright.engine.csl.values import Address, Operand, Runtime, Slot, Value, Variable
from meshwright.engine.image.bytecode import Op
from meshwright.engine.image.program import Program

Arguments = Mapping[str, Value]
LEAST_SHARERS = 64
"""Sets of params. Fewer are compiled one by one, as the vendor's compiler would."""
_CONVERSIONS = ("widening", "conversion")
"""Rules that a value may meet only because it is loaded at run time."""


class Shared(NamedTuple):
    members: list[int]
    """The sets of params that it serves."""
    cx: Context
    program: Program | None
    own: dict[str, list[bytes]]
    """For each hidden global, each member's value."""


def is_number(value: Value) -> bool:
    return isinstance(value.type, t.IntType | t.FloatType) or value.type is t.BOOL


def varying_params(family: Sequence[Arguments]) -> list[str]:
    numbers = {name: _spelled(value) for name, value in family[0].items() if is_number(value)}
    return [name for name, first in numbers.items() if any(_spelled(each[name]) != first for each in family)]


@dataclass
class _Hidden:
    """What the compile of one program has made of the sites."""

    variables: dict[Site, Variable] = field(default_factory=dict)
    fixed: set[Site] = field(default_factory=set)
    is_shadowed: bool = False


class Sharer:
    """Of a kernel's sets of params that have the same names, and differ in numbers alone."""

    def __init__(self, new_context: Callable[[], Context], file: str, family: Sequence[Arguments]) -> None:
        self._new_context, self._file, self._family = new_context, file, family
        self._values: dict[Site, list[Value | None]] = {}
        """None where working it out is an error."""
        self._may_load = True
        """Not if a site gives a warning or meets a rule, which a compile that only loads it would miss."""

    def groups(self, working: Callable[[], None]) -> Iterator[Shared]:
        members = list(range(len(self._family)))
        unsound = self._evaluate(working) if len(members) >= LEAST_SHARERS else set(members)
        yield from map(self._alone, sorted(unsound))
        loaded = {site for site, values in self._values.items() if site.consumers and _can_be_loaded(values)}
        fixed = set(self._values) - loaded if self._may_load else set(self._values)
        yield from self._split([each for each in members if each not in unsound], fixed)

    def _evaluate(self, working: Callable[[], None]) -> set[int]:
        """Returns the members that have a fault of their own in a param."""
        cx, varying, unsound = self._new_context(), set(varying_params(self._family)), set()
        source = cx.sources.load(self._file)
        self._values = {site: [] for site in sites_of(source, varying)}
        params = [each for name, each in source.declarations.items() if name in varying]
        # A param of a builtin type depends on nothing but its own argument.
        is_plain = all(_has_builtin_type(each, source) for each in params)
        known: dict[object, Slot | Value] = {}
        cx.frame = Frame(Module(source, {}, library=False))
        trial = _Trial(cx)
        for member, arguments in enumerate(self._family):
            working()
            module = Module(source, arguments, library=False)
            for param in params:
                key = param.name, _spelled(arguments[param.name])
                if is_plain and key in known:
                    module.globals[param.name] = known[key]
                elif trial.result(module, partial(global_named, module=module, name=param.name)) and trial.was_silent:
                    known[key] = module.globals[param.name]
                else:
                    unsound.add(member)
            for site, values in self._values.items():
                value = trial.result(module, partial(Context.constant, node=site.node))
                values.append(value if isinstance(value, Value) else None)
                if value and not trial.was_silent:
                    self._may_load = False
        return unsound

    def _split(self, members: list[int], fixed: set[Site]) -> Iterator[Shared]:
        groups: dict[tuple[object, ...], list[int]] = {}
        for member in members:
            key = (_spelled(values[member], site in fixed) for site, values in self._values.items())
            groups.setdefault(tuple(key), []).append(member)
        for group in groups.values():
            yield from self._compile(group, fixed) if group[1:] else [self._alone(group[0])]

    def _compile(self, group: list[int], fixed: set[Site]) -> Iterator[Shared]:
        cx, hidden = self._new_context(), _Hidden()
        programs_breaches = cx.sources.breaches
        cx.sources = copy(cx.sources)
        cx.sources.breaches = {}
        differing = {
            site for site, values in self._values.items() if len({_spelled(values[each]) for each in group}) > 1
        }
        for site in self._values:
            cx.instead[site.node] = partial(_note_shadowing, hidden, site)
        for site in differing:
            for node in site.consumers:
                if node in cx.instead and node is not site.node:
                    hidden.fixed.add(site)
                cx.instead[node] = partial(self._consume, hidden, site)
        program = compile_tile(cx, self._file, self._family[group[0]])
        if hidden.is_shadowed:
            yield from map(self._alone, group)
        elif program and hidden.fixed:
            yield from self._split(group, fixed | hidden.fixed)
        elif not program and differing:
            yield from self._split(group, fixed | differing)
        else:
            if hidden.variables and any(each.rule in _CONVERSIONS for each in cx.sources.breaches.values()):
                self._alone(group[0])  # It records the rules that the vendor's compiler would meet.
            else:
                for key, breach in cx.sources.breaches.items():
                    programs_breaches.setdefault(key, breach)
            own = {each.name: [_bytes(self._values[site][n]) for n in group] for site, each in hidden.variables.items()}
            yield Shared(group, cx, program, own)

    def _alone(self, member: int) -> Shared:
        cx = self._new_context()
        return Shared([member], cx, compile_tile(cx, self._file, self._family[member]), {})

    def _consume(self, hidden: _Hidden, site: Site, cx: Context, node: s.Node, is_read: bool) -> Operand | None:
        _note_shadowing(hidden, site, cx, site.consumers[node], is_read)
        if cx.frame.module.importer:
            return None
        if cx.comptime or not is_read:
            hidden.fixed.add(site)
            return None
        use = site.consumers[node]
        if use is node:
            return _load(cx, hidden, site, self._values[site])
        assert isinstance(node, s.Binary)
        other = cx.value(node.right if use is node.left else node.left, _type_of(self._values[site]))
        if isinstance(other, Runtime):
            own: Operand = _load(cx, hidden, site, self._values[site])
        else:
            hidden.fixed.add(site)
            own = cx.value(use)
        return binary(cx, node.operator, *((own, other) if use is node.left else (other, own)))


def _note_shadowing(hidden: _Hidden, site: Site, cx: Context, node: s.Node, is_read: bool) -> None:
    """The site was worked out with the globals of those names."""
    hidden.is_shadowed |= node is site.node and not site.names.isdisjoint(cx.frame.names)


class _Trial:
    def __init__(self, cx: Context) -> None:
        self._outer, self._cx = cx, cx.trial(Tile())
        self.was_silent = True
        """The last work gave no diagnostic, and met no rule."""

    def result(self, module: Module, work: Callable[[Context], object]) -> object:
        """None if the work gives an error."""
        cx, result = self._cx, None
        cx.frame, cx.steps = Frame(module), 0
        with suppress(CslError, GaveUp, RecursionError):
            result = work(cx)
        self.was_silent = not (cx.errors or cx.diagnostics or cx.sources.breaches)
        if result is None or not self.was_silent:
            self._cx = self._outer.trial(Tile())
        return None if cx.errors else result


def _has_builtin_type(param: s.Declaration, source: s.SourceFile) -> bool:
    type = param.type if isinstance(param, s.VariableDeclaration) else None
    return type is None or (isinstance(type, s.Name) and type.name not in source.declarations)


def _spelled(value: Value | None, in_full: bool = True) -> object:
    """A key for its type and, `in_full`, its number. That is spelled out, since -0.0 == 0.0."""
    return value and (value.type, repr(value.data) if in_full else None)


def _type_of(values: Sequence[Value | None]) -> t.Type:
    return next(each.type for each in values if each)


def _can_be_loaded(values: Sequence[Value | None]) -> bool:
    """A bool has only two values, and it is better to compile for each."""
    types = {each.type for each in values if each}
    return len(types) == 1 and all(
        isinstance(each, t.IntType | t.FloatType) and not each.comptime_only for each in types
    )


def _bytes(value: Value | None) -> bytes:
    assert value is not None
    return int(value.data % 256**value.type.size).to_bytes(value.type.size, "little")


def _load(cx: Context, hidden: _Hidden, site: Site, values: Sequence[Value | None]) -> Runtime:
    type = _type_of(values)
    if site not in hidden.variables:
        name = f"<value at {site.node.span.line}:{site.node.span.column}>"
        hidden.variables[site] = variable = Variable(name, Value(type, 0), False, site.node.span, is_global=True)
        variable.library = True
    assert type.kind is not None
    return Runtime(type, cx.out.compute(Op.LOAD, 0, Address(hidden.variables[site]), kind=type.kind))
