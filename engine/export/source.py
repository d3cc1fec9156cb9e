"""The Python source of an export as it grows: its lines, its variables, and a design's expressions in its terms."""

from __future__ import annotations

import ast
import builtins
import copy
import json
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, cast

import numpy as np

from meshwright.engine.compile.expectations import arguments_of
from meshwright.engine.compile.step_values import TOLERANCES
from meshwright.engine.design.expressions import parse
from meshwright.engine.design.fields import PythonFunction
from meshwright.engine.design.functions import FUNCTIONS, random_functions, type_name
from meshwright.engine.design.memcpy import CopyOutStep
from meshwright.engine.design.model import Design, ReadStep, ReceiveStep
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.scope import SEED, Scope
from meshwright.engine.diagnostics import Diagnostic, error
from meshwright.engine.export.conditions import decided
from meshwright.engine.export.files import SCRIPT
from meshwright.engine.export.helpers import HELPERS
from meshwright.engine.files.npy import npy_bytes

Variables = ChainMap[str, str]
"""The Python for each name that an expression may use."""
Expecting = ReceiveStep | ReadStep | CopyOutStep

GEOMETRY_NAMES = ("IntRectangle", "IntVector")
SDK_NAMES = (
    *("Color", "Edge", "FP16TYPE", "Route", "RoutingPosition", "SdkLayout", "SdkRuntime", "SdkTarget"),
    *("MemcpyDataType", "MemcpyOrder", "SimfabConfig", "get_edge_routing", "get_platform"),
)
_OWN_NAMES = (
    *("argparse", "np", "Path", "re", "sys"),
    *("args", "artifacts", "HERE", "layout", "parser", "pe_x", "pe_y", "platform", "rect", "rng", "runtime", "target"),
    *("value", "json", "params", "in_flight"),
)
_RESERVED = {*dir(builtins), *GEOMETRY_NAMES, *SDK_NAMES, *HELPERS, *_OWN_NAMES}
_TEMPLATES = {
    **FUNCTIONS,
    **random_functions(np.random.default_rng()),
    "bf16": FUNCTIONS["bf16"]._replace(python="round_to_bf16({0})"),
}


class Source:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.lines: list[str] = []
        self.files: dict[str, bytes] = {}
        self.originals: list[Path] = []
        """The files that those are made of."""
        self.diagnostics: list[Diagnostic] = []
        self.notes: dict[str, bool] = {}
        """What the reader should know, for the head of the script, and whether the export says it as a hint too."""
        self.variables: Variables = ChainMap()
        self.imports: dict[str, None] = {}
        """Of the user's own Python."""
        self._taken = set(_RESERVED)
        self._modules: dict[Path, str] = {}
        self._data_files: dict[str, str] = {}

    def add(self, *lines: str) -> None:
        self.lines += lines

    def note(self, text: str, is_hint: bool = True) -> None:
        self.notes[text] = is_hint

    def section(self, title: str) -> None:
        self.add("", f"# {title}")

    def variable(self, *words: str) -> str:
        wanted = identifier("_".join(words))
        name = free_name(self._taken, f"{wanted}_" if wanted in _RESERVED else wanted)
        self._taken.add(name)
        return name

    def python(self, value: float | str, variables: Variables | None = None, arrays: bool = False) -> str:
        if not isinstance(value, str):
            return repr(value) if np.isfinite(float(value)) else f'float("{value}")'
        return self.translate(parse(value), variables, arrays)

    def translate(self, tree: ast.expr, variables: Variables | None = None, arrays: bool = False) -> str:
        translator = _Translator(self, self.variables if variables is None else variables, arrays)
        return ast.unparse(translator.visit(copy.deepcopy(tree)))

    def condition(self, text: str, variables: Variables | None = None) -> str | bool:
        """A bool where no parameter of the script could change it."""
        tree = decided(_tree(self.python(text, variables)))
        return bool(tree.value) if isinstance(tree, ast.Constant) else ast.unparse(tree)

    def integer(self, value: int | str, scope: Scope, variables: Variables | None = None) -> str:
        """A design takes 2.0 for 2, and the SDK does not."""
        text = self.python(value, variables)
        return f"int({text})" if isinstance(scope.number(value), float) else text

    def data_file(self, name: str) -> str:
        if name not in self._data_files:
            stems = {PurePath(each).stem for each in self._data_files.values()}
            self._data_files[name] = f"data/{free_name(stems, identifier(PurePath(name).stem))}.npy"
            self.files[self._data_files[name]] = npy_bytes(self.scope.array(f"load({name!r})"))
            self.originals.append(self.scope.design.folder / name)
        return self._data_files[name]

    def check(self, name: str, step: Expecting, dtype: np.dtype[Any], variables: Variables) -> str:
        """The call that compares a step's value with what it expects."""
        assert step.expect is not None
        # In its own expectation, a step's name means the parameter or the array that it hides.
        others = variables.new_child({name: self.variables[name]} if name in self.variables else {})
        default = TOLERANCES.get(type_name(dtype) or "", 0)
        tolerance = self.python(default if step.tolerance is None else step.tolerance)
        arguments = [quoted(name), operand(variables[name]), self._expected(name, step.expect, others)]
        if tolerance != "0":
            arguments.append(tolerance)
        return f"check({', '.join(arguments)})"

    def _expected(self, step: str, expect: str, variables: Variables) -> str:
        if not isinstance(expect, PythonFunction):
            return self.python(expect, variables, arrays=True)
        arguments = (f"{name}={variables[name]}" for name in arguments_of(self.scope.design, step, expect))
        return f"{self._module(self.scope.design.folder / expect.file)}.{expect.function}({', '.join(arguments)})"

    def _module(self, path: Path) -> str:
        if path not in self._modules:
            self._modules[path] = name = self.variable(path.stem if path.name != SCRIPT else "reference")
            self.imports[f"import {name}"] = None
            self._carry(path, f"{name}.py")
        return self._modules[path]

    def _carry(self, path: Path, name: str) -> None:
        """With the files beside it that it imports."""
        self.files[name] = path.read_bytes()
        self.originals.append(path)
        with suppress(SyntaxError, ValueError):  # whoever imports it is told
            for node in ast.walk(ast.parse(self.files[name])):
                for beside in (path.with_name(f"{module}.py") for module in _imported(node)):
                    if beside.is_file() and beside.name not in self.files:
                        self._carry(beside, beside.name)

    def heading(self, sdk: str) -> list[str]:
        used = self.names_used()
        lines = [
            "#!/usr/bin/env cs_python",
            "#",  # Python would take a "coding:" in the design's name for an encoding, if that were on the second line.
            f"# {provenance(self.scope.design, sdk)}",
            *(f"# {note}" for note in self.notes),
            "",
            "import argparse",
            *(f"import {name}" for name in ("json", "re", "sys") if name in used),
            *(["from pathlib import Path"] if used & {"HERE", "Path"} else []),
            "",
        ]
        lines += ["import numpy as np"] if used & {"np", "rng"} else []
        if geometry := [name for name in GEOMETRY_NAMES if name in used]:
            lines.append(f"from cerebras.geometry.geometry import {', '.join(geometry)}")
        if imported := [f"    {name}," for name in sorted(SDK_NAMES) if name in used]:
            lines += ["from cerebras.sdk.runtime.sdkruntimepybind import (", *imported, ")"]
        lines += ["", *self.imports] if self.imports else []
        values = ["HERE = Path(__file__).resolve().parent"] if "HERE" in used else []
        values += [f"rng = np.random.default_rng({SEED})"] if "rng" in used else []
        helpers = [text for name, text in HELPERS.items() if name in used]
        return [*lines, *(["", *values] if values else []), *(["", *helpers] if helpers else [])]

    def names_used(self) -> set[str]:
        """Of the body and of the helpers that it needs."""
        used = _names("\n".join(self.lines))
        for name in reversed(HELPERS):  # a helper comes after those that it calls
            if name in used:
                used |= _names(HELPERS[name])
        return used


def provenance(design: Design, sdk: str) -> str:
    return f"Exported by meshwright from {quoted(Path(design.origin.file).name or 'a design')}, for Cerebras SDK {sdk}."


def last_line(has_checks: bool) -> str:
    return 'print("SUCCESS!")' if has_checks else 'print("The run ended. No result was checked.")'


def comments(design: Design, *keys: str) -> list[str]:
    """An entry's own, as lines that cannot end a comment early."""
    texts = design.origin.toml.comments(keys) if design.origin.toml else []
    return ["".join(each if each.isprintable() else " " for each in text) for text in texts]


def quoted(text: str) -> str:
    """As a Python literal, on one line."""
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def operand(python: str) -> str:
    """Safe to put an operator or a dot after."""
    is_atom = isinstance(_tree(python), ast.Name | ast.Call | ast.Subscript)
    return python if is_atom or python.isdigit() else f"({python})"


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or ""]
    return [each.name for each in node.names] if isinstance(node, ast.Import) else []


def _names(python: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(python)) if isinstance(node, ast.Name)}


class _Translator(ast.NodeTransformer):
    def __init__(self, source: Source, variables: Mapping[str, str], arrays: bool) -> None:
        self._source, self._variables, self._arrays = source, variables, arrays

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _tree(self._variables.get(node.id, node.id))

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test = decided(self.visit(node.test))
        if isinstance(test, ast.Constant):
            return cast(ast.expr, self.visit(node.body if test.value else node.orelse))
        return ast.IfExp(test, self.visit(node.body), self.visit(node.orelse))

    def visit_List(self, node: ast.List) -> ast.expr:
        return _tree(f"np.array({ast.unparse(self._items(node))})")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = ast.unparse(node.func)
        if name == "load":
            return _tree(f"np.load(HERE / {self._source.data_file(ast.literal_eval(node.args[0]))!r})")
        given = [self._items(each) if re.fullmatch(r"[fiu](16|32)", name) else self.visit(each) for each in node.args]
        arguments = list(map(ast.unparse, given))
        if name in ("max", "min") and len(arguments) == 2:
            python = f"{f'np.{name}imum' if self._arrays else name}({', '.join(arguments)})"
        elif name == "int" and self._arrays:
            python = f"np.int64({arguments[0]})"
        elif name in _TEMPLATES:
            template = _TEMPLATES[name]
            shape = arguments[template.shape_from :]
            keywords = [f"{each.arg}={ast.unparse(self.visit(each.value))}" for each in node.keywords]
            python = template.python.format(
                *arguments,
                *["None"] * 2,  # a call in a branch that is never taken may lack arguments
                all=", ".join(arguments + keywords),
                shape=shape[0] if len(shape) == 1 else f"({', '.join(shape)})",
            )
        else:  # in a branch that is not taken here, but may be where the script's parameters are changed
            span = self._source.scope.design.span()
            self._source.diagnostics.append(error("cannot-export", f"an expression has no function {name!r}", span))
            return node
        return _tree(python)

    def _items(self, node: ast.expr) -> ast.expr:
        """A list that stays a list, since it stands inside an array."""
        return ast.List([self._items(each) for each in node.elts]) if isinstance(node, ast.List) else self.visit(node)


def _tree(python: str) -> ast.expr:
    return ast.parse(python, mode="eval").body
