"""Gives kernels the params of the libraries that they import, as a `layout.csl` would spell them out."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.compile.params import COLLECTIVES, MEMCPY
from meshwright.engine.csl import syntax as s
from meshwright.engine.csl.parser import parse
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.csl_text import CslText
from meshwright.engine.design.fields import AUTO, Pes
from meshwright.engine.design.model import Design
from meshwright.engine.design.names import free_name

MEMCPY_CALL = CslText(f"`{MEMCPY}.get_params(tile_x)`")
COLLECTIVE_COLORS = ("c2d_x0", "c2d_x1", "c2d_y0", "c2d_y1")
_TASK_IDS = (*range(8, 21), 24, 25, 26)
"""Local ones that neither wafer's memcpy takes."""


class Imports(NamedTuple):
    """What a kernel's own file shows of its libraries."""

    memcpy: str | None = None
    """The param that it passes to `<memcpy/memcpy>`."""
    memcpy_module: str | None = None
    """The name that it gives that library."""
    collectives: str | None = None
    task_ids: frozenset[int] = frozenset()


def imports_of(path: Path, files: Files) -> Imports:
    with suppress(OSError, ValueError):  # compiling the kernel reports it
        if found := files.find(path):
            return _imports(files.read(found))
    return Imports()


@lru_cache(maxsize=64)
def _imports(text: str) -> Imports:
    if not re.search("memcpy|collectives_2d|c2d", text):
        return Imports()
    declared = [each for each in parse("", text).declarations.values() if isinstance(each, s.VariableDeclaration)]
    params = [each.name for each in declared if each.keyword == "param" and not each.value]

    def importing(library: bytes) -> list[s.VariableDeclaration]:
        return [each for each in declared if any(getattr(node, "value", None) == library for node in s.walk(each))]

    def param(nodes: list[s.Node], *usual: str) -> str | None:
        """The usual names serve where an imported module does the importing."""
        named = [each.name for each in s.walk(nodes) if isinstance(each, s.Name)]
        return next((name for name in (*named, *usual) if name in params), None)

    memcpy = importing(b"<memcpy/memcpy>")
    lists = [each for each in s.walk(importing(b"<collectives_2d/pe>")) if isinstance(each, s.Initializer)]
    axes = [each.items[each.names.index("dim_params")] for each in lists if each.names and "dim_params" in each.names]
    return Imports(
        param([*memcpy], "memcpy_params", "memcpyParams"),
        memcpy[0].name if memcpy else None,
        param(axes, "c2d_params"),
        frozenset(map(int, re.findall(r"@get_local_task_id\(\s*(\d+)\s*\)", text))),
    )


def with_library_params(design: Design, files: Files) -> Design:
    """A param that the design gives is left as it is."""
    imports = {name: imports_of(design.kernel_path(name), files) for name in design.regions}
    regions, constants, colors = dict(design.regions), dict(design.constants), dict(design.colors)
    module = free_name({*design.parameters, *constants, *colors}, "c2d")
    for name, found in imports.items():
        given = {found.memcpy: MEMCPY_CALL} if found.memcpy else {}
        if found.collectives and found.collectives not in regions[name].params:
            constants[module] = CslText(f'@import_module("{COLLECTIVES}")')
            colors = {**dict.fromkeys(COLLECTIVE_COLORS, AUTO), **colors}
            given[found.collectives] = _collectives_call(module, found)
        params = {param: {Pes("all"): value} for param, value in given.items()}
        regions[name] = regions[name].model_copy(update={"params": {**params, **regions[name].params}})
    return design.model_copy(update={"regions": regions, "constants": constants, "colors": colors})


def _collectives_call(module: str, found: Imports) -> CslText:
    free = [each for each in _TASK_IDS if each not in found.task_ids] + list(_TASK_IDS)
    tasks = [f"@get_local_task_id({each})" for each in free]
    x0, x1, y0, y1 = COLLECTIVE_COLORS
    across = f".x_colors = .{{ {x0}, {x1} }}, .x_entrypoints = .{{ {tasks[0]}, {tasks[1]} }}"
    down = f".y_colors = .{{ {y0}, {y1} }}, .y_entrypoints = .{{ {tasks[2]}, {tasks[3]} }}"
    return CslText(f"`{module}.get_params(tile_x, tile_y, .{{ {across}, {down} }})`")
