"""Reads a `layout.csl` for the ways to say its values: its own expressions, in a design's terms.

They are only candidates. Each is evaluated and compared with what the layout block really gave.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.compile.params import MEMCPY
from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.layout import Declared
from meshwright.engine.csl.modules import PREDEFINED, Module
from meshwright.engine.csl.numbers import to_float
from meshwright.engine.design.csl_text import CslText
from meshwright.engine.design.model import Design
from meshwright.engine.design.scope import Scope
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.export.memcpy.from_csl import as_expression, as_text
from meshwright.engine.export.memcpy.to_csl import Untranslatable
from meshwright.engine.files.paths import relative
from meshwright.engine.targets.spec import COLORS

MEMCPY_LIBRARY = "/memcpy/get_params.csl"


class Local(NamedTuple):
    value: s.Node | None
    """None for one that changes, such as a loop's."""
    type: s.Node | None
    scope: Locals


Locals = Mapping[str, Local]


class LayoutSource:
    def __init__(self, declared: Declared, given: Mapping[str, float], folder: Path) -> None:
        """`given` has the params of the command line, and `folder` is the design's."""
        self._declared, self._source, self._folder = declared, declared.module.source, folder
        self.parameters: dict[str, float | str] = {}
        self.colors: dict[str, int | str] = {}
        self.constants: dict[str, str] = {}
        self._fields: dict[str, list[tuple[s.Node, Locals]]] = defaultdict(list)
        self._calls: dict[str, list[tuple[s.BuiltinCall, Locals]]] = defaultdict(list)
        self._gather([*self._source.declarations.values(), *self._source.layouts], {})
        self._axes = self._find_axes()
        for name, value in given.items():
            if (held := declared.value(name)) is None or held.type is not t.COLOR:
                self.parameters[name] = value
        for name in self._source.declarations:
            self._add_color(name)

    @property
    def sections(self) -> dict[str, Mapping[str, Any]]:
        """The design's tables of names, as far as they have been needed."""
        return {"parameters": self.parameters, "colors": self.colors, "constants": self.constants}

    def size(self) -> list[str | None]:
        """The arguments of `@set_rectangle`."""
        call, scope = next(iter(self._calls["set_rectangle"]), (None, {}))
        return [self._expression(each, scope, None) for each in call.arguments] if call else [None, None]

    def assertions(self) -> list[str]:
        """Those that stand in the layout block itself, and are about its params."""
        top = getattr(self._source.layouts[0], "statements", ())
        calls = ((call, scope) for call, scope in self._calls["comptime_assert"] if call in top)
        texts = (self._expression(call.arguments[0], scope, None) for call, scope in calls)
        return [text for text in texts if text and self.evaluated(text) is True and text != "True"]

    def candidates(self, field: str, corner: tuple[str, str]) -> list[Any]:
        """For a param of a region whose corner is there; the plainest first."""
        written = [(branch, scope) for node, scope in self._fields[field] for branch in self._branches(node, scope)]
        plain = [self._color(node, scope) or self._expression(node, scope, corner) for node, scope in written]
        texts = [self._text(node, scope, corner, typed) for typed in (False, True) for node, scope in written]
        found = [*map(_as_written, filter(None, plain)), *(f"`{each}`" for each in texts if each)]
        return list({repr(each): each for each in found}.values())

    def color_named(self, number: int) -> str:
        names = (name for name, given in self.colors.items() if self.evaluated(str(given)) == number)
        used = sorted(names, key=lambda name: name not in self._source.names)
        if not used:
            self.colors[f"color_{number}"] = number
        return used[0] if used else f"color_{number}"

    def _gather(self, part: object, scope: Locals) -> None:
        if isinstance(part, s.Block):
            for statement in part.statements:
                self._gather(statement, scope)
                if isinstance(statement, s.VariableDeclaration):
                    assigned = (each.target for each in s.walk(part) if isinstance(each, s.Assign))
                    changes = any(getattr(each, "name", None) == statement.name for each in assigned)
                    scope = {
                        **scope,
                        statement.name: Local(None if changes else statement.value, statement.type, scope),
                    }
            return
        if isinstance(part, s.For):
            ranged = part.sequence.arguments[0] if isinstance(part.sequence, s.BuiltinCall) else None
            scope = {**scope, part.element: Local(None, ranged, scope), part.index or "": Local(None, None, scope)}
        elif isinstance(part, s.FunctionDeclaration):
            scope = {each.name: Local(None, each.type, {}) for each in part.signature.parameters}
        elif isinstance(part, s.Initializer):
            for name, item in zip(part.names or (), part.items, strict=False):
                self._fields[name].append((item, scope))
        elif isinstance(part, s.BuiltinCall):
            self._calls[part.name].append((part, scope))
        inner = list(vars(part).values()) if isinstance(part, s.Node) else part
        if isinstance(inner, list | tuple):
            for each in inner:
                self._gather(each, scope)

    def _find_axes(self) -> dict[str, str]:
        """The variables that are a tile's x or y wherever they place one."""
        axes: dict[str, set[str]] = defaultdict(set)
        for call, scope in self._calls["set_tile_code"]:
            for axis, node in zip("xy", call.arguments, strict=False):
                for name in self._aliases(node, scope):
                    axes[name].add(axis)
        return {name: found.pop() for name, found in axes.items() if len(found) == 1}

    def _aliases(self, node: s.Node | None, scope: Locals) -> Iterator[str]:
        if isinstance(node, s.BuiltinCall) and node.name == "as":
            yield from self._aliases(node.arguments[-1], scope)
        elif isinstance(node, s.Name) and node.name in scope:
            yield node.name
            yield from self._aliases(scope[node.name].value, scope[node.name].scope)

    def _branches(self, node: s.Node, scope: Locals) -> Iterator[s.Node]:
        yield node
        if isinstance(node, s.Name) and node.name in scope and isinstance(scope[node.name].value, s.If):
            node = scope[node.name].value or node
        if isinstance(node, s.If) and node.otherwise:
            yield from (*self._branches(node.then, scope), *self._branches(node.otherwise, scope))

    def _color(self, node: s.Node | None, scope: Locals) -> str | None:
        if isinstance(node, s.Name) and node.name in scope:
            return self._color(scope[node.name].value, scope[node.name].scope)
        return f"@{node.name}" if isinstance(node, s.Name) and node.name in self.colors else None

    def _expression(self, node: s.Node, scope: Locals, corner: tuple[str, str] | None) -> str | None:
        def resolve(name: str) -> str:
            if corner and name in scope and name in self._axes:
                return summed(f"pe_{self._axes[name]}", corner["xy".index(self._axes[name])])
            local = scope.get(name)
            if local and local.value and (text := self._expression(local.value, local.scope, corner)):
                return text
            if local is None and self._add_parameter(name):
                return name
            raise Untranslatable

        with suppress(Untranslatable):
            return as_expression(node, resolve)
        return None

    def _text(self, node: s.Node, scope: Locals, corner: tuple[str, str] | None, typed: bool) -> str | None:
        """With `typed`, each number has the type that it had. In a design they are all i32."""
        operands = s.walk([each for each in s.walk(node) if isinstance(each, s.Binary)])
        typed = typed or any(isinstance(each, s.BuiltinCall | s.Member) for each in operands)  # these would not mix

        def cast(text: str, kind: object) -> str:
            return f"@as({kind}, {text})" if typed and kind else text

        def resolve(name: str) -> str:
            if local := scope.get(name):
                kind = getattr(local.type, "name", None)
                if corner and name in self._axes:
                    return cast(f"tile_{self._axes[name]}", kind)
                if text := local.value and self._text(local.value, local.scope, corner, typed):
                    return cast(text, kind if kind in t.NAMED and kind != "comptime_struct" else None)
            elif name in self._source.declarations:
                if self._add_parameter(name):
                    return cast(name, getattr(self._declared.value(name), "type", None))
                return name if name in self.colors else self._add_constant(name)
            elif name in PREDEFINED:
                return name
            raise Untranslatable

        with suppress(Untranslatable):
            return CslText(as_text(node, resolve)).with_files(self._moved)
        return None

    def _moved(self, name: str) -> str:
        path = Path(self._source.path).parent / name
        return relative(path, self._folder) if path.is_file() else name

    def evaluated(self, text: str) -> float | None:
        with suppress(DiagnosticError, ValueError):
            return Scope(Design.model_validate({"parameters": self.parameters})).number(text)
        return None

    def _declaration(self, name: str) -> s.VariableDeclaration | None:
        """Of a param or a const."""
        found = self._source.declarations.get(name)
        return found if isinstance(found, s.VariableDeclaration) and found.keyword != "var" else None

    def _add_parameter(self, name: str) -> bool:
        declaration, value = self._declaration(name), self._declared.value(name)
        is_number = value and (isinstance(value.type, t.IntType | t.FloatType) or value.type is t.BOOL)
        if name not in self.parameters and declaration and declaration.value and value and is_number:
            number = to_float(value) if isinstance(value.type, t.FloatType) else value.data
            text = self._expression(declaration.value, {}, None)
            if text and self.evaluated(text) == number and name not in self.constants:
                self.parameters[name] = _as_written(text)
        return name in self.parameters

    def _add_color(self, name: str) -> None:
        declaration, value = self._declaration(name), self._declared.value(name)
        if declaration and value and value.type is t.COLOR and value.data < COLORS:
            is_given = name in self._declared.module.arguments
            text = None if is_given or not declaration.value else self._expression(declaration.value, {}, None)
            self.colors[name] = _as_written(text) if text and self.evaluated(text) == value.data else value.data

    def _add_constant(self, name: str) -> str:
        declaration, value = self._declaration(name), self._declared.value(name)
        if value and isinstance(value.data, Module) and value.data.source.path.endswith(MEMCPY_LIBRARY):
            return MEMCPY
        if name not in self.constants:
            text = declaration and declaration.value and self._text(declaration.value, {}, None, typed=False)
            if not text or value is None:
                raise Untranslatable
            is_number = isinstance(value.type, t.IntType | t.FloatType) and not text.startswith("@as(")
            self.constants[name] = f"@as({value.type}, {text})" if is_number else text
        return name


def _as_written(text: str) -> Any:
    """A number or a truth as TOML has it, and any other expression as its text."""
    if text in ("True", "False"):
        return text == "True"
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text) if text[-1].isdigit() else text
    return text
