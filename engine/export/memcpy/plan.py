"""Puts together the export of a design that copies and launches, and holds it to what was simulated."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from meshwright.engine.compile.compilation import Compilation
from meshwright.engine.compile.compiler import lay_out
from meshwright.engine.compile.memcpy.program import placement_of
from meshwright.engine.design.expressions import names_in
from meshwright.engine.design.kernel_files import kernel_files
from meshwright.engine.design.lock import lock_of
from meshwright.engine.design.model import Design
from meshwright.engine.design.sums import summed
from meshwright.engine.diagnostics import (
    Diagnostic,
    DiagnosticError,
    error,
    hint,
    raise_errors,
    warning,
)
from meshwright.engine.export.files import MANIFEST, SCRIPT, Export
from meshwright.engine.export.memcpy.host import HostFile
from meshwright.engine.export.memcpy.layout import LayoutFile
from meshwright.engine.export.memcpy.likeness import difference
from meshwright.engine.export.source import provenance
from meshwright.engine.hosts.sdk.recipes import Copying, Recipe
from meshwright.engine.image.wafer import WaferImage

LAYOUT = "layout.csl"
COMMANDS = "commands.sh"
_MOST_COMPARED = 1 << 14
"""PEs. Compiling a larger layout.csl takes minutes."""


def memcpy_export(design: Design, image: WaferImage) -> Export:
    read = Copying()
    compilation, image = lay_out(design, image.target, lock_of(image), read)
    kernels = _Kernels(compilation, read)
    layout = LayoutFile(compilation, image, kernels.moved)
    files = {LAYOUT: layout.text().encode(), **kernels.files}
    params = {name: layout.names.numbers[name].text for name in layout.params}
    host = HostFile(design, compilation.design, image, params)
    script = host.text()
    raise_errors(host.source.diagnostics)
    flags = _flags(compilation.design, image, kernels.libraries)
    given = [f"--params={params[name]}:{value}" for name, value in layout.params.items()]
    notes = [
        *_compare(design, image, files, [*flags, *given]),
        *_notes(design, image, layout),
        *host.source.diagnostics,
    ]
    commands = _commands(compilation.design, image, layout, flags, params)
    files = {SCRIPT: script.encode(), COMMANDS: commands.encode(), **files, **host.source.files}
    return Export(files, tuple(notes), (*kernels.originals, *host.source.originals))


class _Kernels:
    """The files keep their places relative to each other, so that imports still work."""

    def __init__(self, compilation: Compilation, read: Copying) -> None:
        design = compilation.design
        self._folder = design.folder
        generated = {_real(Path(path)): text for path, text in compilation.files.texts.items()}
        libraries = [(design.folder / each).resolve() for each in design.libraries]
        compiled = [_real(Path(path)) for path in read.sources]
        self.originals = sorted(
            {*compiled, *map(_real, kernel_files([x for x in compiled if x.suffix == ".csl"], libraries))}
        )
        paths = [*self.originals, *generated]
        libraries = [folder for folder in libraries if any(path.is_relative_to(folder) for path in paths)]
        self._root = Path(os.path.commonpath([*(path.parent for path in paths), *libraries]))
        tops = {path.relative_to(self._root).parts[0] for path in paths}
        self._under = "src" if tops & {LAYOUT, SCRIPT, COMMANDS, MANIFEST, "out", "data"} else ""
        self.files = {self._name(path): path.read_bytes() for path in self.originals}
        self.files |= {self._name(path): text.encode() for path, text in generated.items()}
        self.libraries = list(map(self._name, libraries))

    def _name(self, path: Path) -> str:
        return PurePosixPath(self._under, path.relative_to(self._root)).as_posix()

    def moved(self, name: str) -> str:
        """One that is found only along the library path keeps its name."""
        path = _real(self._folder / name)
        return self._name(path) if path.is_relative_to(self._root) and self._name(path) in self.files else name


def _real(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _flags(design: Design, image: WaferImage, libraries: list[str]) -> list[str]:
    """All but the fabric's size and the params."""
    assert design.memcpy and image.memcpy
    table, rect = design.memcpy, placement_of(design.memcpy, image.memcpy).rect
    buffers = {"west": table.west_buffer, "east": table.east_buffer}
    return [
        LAYOUT,
        f"--arch={image.target.wafer.arch}",
        f"--fabric-offsets={rect.x},{rect.y}",
        "--memcpy",
        f"--channels={table.channels}",
        *(f"--width-{side}-buf={width}" for side, width in buffers.items() if width),
        *(f"--import-path={each}" for each in libraries),
        *([f"--fp16-format={design.fp16_format}"] if design.fp16_format != "f16" else []),
    ]


def _compare(design: Design, image: WaferImage, files: dict[str, bytes], flags: list[str]) -> Iterator[Diagnostic]:
    assert image.memcpy
    if image.memcpy.area > _MOST_COMPARED:
        message = f"{LAYOUT} was not compiled and compared with the design, as is done up to {_MOST_COMPARED:,} PEs"
        yield hint("export-note", message)
        return
    sources = {f"/{name}": content.decode("utf-8-sig", "replace") for name, content in files.items()}
    arguments = [*flags, *([f"--sdk={image.sdk}"] if image.sdk else [])]
    exported = Recipe("cslc", {"arguments": arguments, "folder": "/"}, sources).compile(shares_programs=False)
    first_error = next((each.message for each in exported.diagnostics if each.is_error), None)
    if fault := first_error or difference(image, exported):
        message = f"{LAYOUT} would not be the program that was simulated: {fault}"
        raise DiagnosticError(error("cannot-export", message, design.span()))


def _notes(design: Design, image: WaferImage, layout: LayoutFile) -> Iterator[Diagnostic]:
    if pinned := layout.pinned:
        message = f"{LAYOUT} holds for these values of {', '.join(pinned)} alone; for others, export again with --set"
        yield hint("export-note", message)
    if image.target.name != (arch := image.target.wafer.arch):
        message = f"the SDK has no target {image.target.name!r}, so the export is for {arch}"
        yield warning("target-not-exported", message, design.span("target"))


def _commands(design: Design, image: WaferImage, layout: LayoutFile, flags: list[str], params: dict[str, str]) -> str:
    assert design.memcpy and image.memcpy
    values, program = layout.params, layout.formulas.program
    _, width, height = placement_of(design.memcpy, image.memcpy)
    sides = ((program.width, width, image.memcpy.width), (program.height, height, image.memcpy.height))
    fabric = ",".join(_in_shell(summed(size, whole - own), params) or str(whole) for size, whole, own in sides)
    given = ",".join(f"{name}:${name}" for name in params.values())
    lines = [
        "#!/usr/bin/env bash",
        f"# {provenance(design, image.exported_sdk)}",
        "# For a machine: bash commands.sh --cmaddr ADDRESS",
        "set -e",
        'cd "$(dirname "$0")"',
        "",
        *(f"{params[name]}={value}" for name, value in values.items()),
        "# The SDK's simulator wants the least fabric that fits, and a machine all of its own.",
        f'fabric_dims="{fabric}"',
        f'if [[ "$*" == *--cmaddr* ]]; then fabric_dims={image.target.width},{image.target.height}; fi',
        "",
        f'cslc {shlex.join(flags)} --fabric-dims="$fabric_dims" \\',
        f"""  {f'--params="{given}" ' if given else ""}-o out""",
        'cs_python run.py --name out "$@"',
    ]
    return "\n".join(lines) + "\n"


def _in_shell(expression: str, params: dict[str, str]) -> str | None:
    """None if it is more than the shell's arithmetic on params."""
    if not all(params.get(name) == name for name in names_in(expression)) or re.search(r"\w\(|\bif\b|\.", expression):
        return None
    return expression if expression.isdigit() else f"$(({expression.replace('//', '/')}))"
