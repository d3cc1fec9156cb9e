"""Runs a script, and writes the design that it built, with its transfers as steps."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.compile.problems import Problems
from meshwright.engine.compile.regions import LaidPort, LaidRegion, lay_region
from meshwright.engine.compile.step_values import Array, read_symbol
from meshwright.engine.design.expressions import loaded_files, parse
from meshwright.engine.design.fields import Keys
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.functions import TYPES, type_name
from meshwright.engine.design.lock import load_lock, lock_of, lock_path
from meshwright.engine.design.model import DEFAULT_BUFFER, FORMAT, Beside, Design, color_label
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.design.notation import format_ranges, format_route
from meshwright.engine.design.scope import Scope
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error, plural, warning
from meshwright.engine.export.import_folding import fold, products
from meshwright.engine.export.memcpy.importing.program import ImportedProgram
from meshwright.engine.export.mlir_import import ImportedModule
from meshwright.engine.export.stored_arrays import StoredArrays
from meshwright.engine.files.formats import UnusableFile
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.files.toml_text import spell, spell_document
from meshwright.engine.hosts.command_lines import script_command
from meshwright.engine.hosts.environment import script_environment
from meshwright.engine.hosts.scripts import run_script
from meshwright.engine.hosts.sdk import runtime as runtimes
from meshwright.engine.hosts.sdk.layout import layout as layouts
from meshwright.engine.hosts.sdk.recording import recording
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.commands import Receive, Send

_NO_LAYOUT = "the script neither called cslc nor ran a layout; an SdkLayout is imported from its Python script"


def import_script(script: Path | str, args: Sequence[str], output: Path | str, force: bool = False) -> list[Diagnostic]:
    """The design names the script's kernels where they are. Its arrays go in a folder beside it."""
    script, output = Path(script), Path(output).absolute()
    _refuse_to_overwrite([output], force)
    if script.suffix.lower() == ".mlir":
        return _import_module(script, output)
    load_lock(output)  # which refuses a lock of a newer format
    here, arrays = Span(str(script.absolute())), StoredArrays(output)
    with _recording() as (compiled, made), recording() as records:
        if script.suffix.lower() == ".py":
            status = run_script(script, list(args))
        else:
            status = subprocess.run(script_command(script, args), env=script_environment()).returncode
    remarks = [f"Imported from {spell(script.name)[1:-1]}."]
    if compiled:
        design, image = compiled[0]
        runs = [each for each in made if each.artifacts.design is design] or made
        document = _Writer(design, image, output, arrays, trusted=not status).document(runs[0] if runs else None)
        warnings, has_more = [], len(compiled) > 1 or len(runs) > 1
    elif records:
        ran = [each for each in records if each.calls is not None]
        program = ImportedProgram((ran or records)[0], output, arrays, not status, here)
        document, image, warnings, has_more = program.document, program.image, program.warnings, len(ran or records) > 1
        remarks += program.remarks
        if not ran:
            warnings.append(
                warning("import-no-run", "the script ran nothing to its stop(), so the design has no steps", here)
            )
    else:
        message = f"the script ended with status {status} before it compiled a layout" if status else _NO_LAYOUT
        raise DiagnosticError(error("no-layout", message, here))
    if has_more:
        warnings.append(warning("import-first", "the script has several layouts or runs; this is the first", here))
    if status:
        message = f"the script ended with status {status}, so what it received is not kept as an expectation"
        warnings.append(warning("import-failed-run", message, here))
    text = "".join(f"# {each}\n" for each in remarks) + spell_document(document)
    _refuse_to_overwrite([path for path, content in arrays.files.items() if _differs(path, content)], force)
    files = {**arrays.files, lock_path(output): lock_of(image).text().encode(), output: text.encode(errors="replace")}
    _write(files)
    return warnings


def _import_module(path: Path, output: Path) -> list[Diagnostic]:
    """A module may hold what ttnn would refuse. Its design is written all the same, to be mended."""
    module = ImportedModule(path)
    remarks = [f"Imported from {spell(path.name)[1:-1]}.", *module.remarks]
    text = "".join(f"# {each}\n" for each in remarks) + spell_document(module.document)
    errors = [each for each in compile_design(parse_design(text, output)).diagnostics if each.is_error]
    _write({output: text.encode(errors="replace")})
    message = f"the design has {plural(len(errors), 'error')}, which `meshwright check` lists"
    return module.warnings + [warning("import-errors", message, Span(str(output)))] * bool(errors)


def _write(files: dict[Path, bytes]) -> None:
    try:
        for path, content in files.items():
            write_atomically(path, content)
    except DiagnosticError as fault:
        raise UnusableFile(*fault.diagnostics) from None


def _differs(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() != content


def _refuse_to_overwrite(paths: list[Path], force: bool) -> None:
    if not force and (taken := [each for each in paths if each.exists()]):
        message = "this file exists; use --force to overwrite it"
        raise UnusableFile(*(error("import-overwrite", message, Span(str(each))) for each in taken))


@contextmanager
def _recording() -> Iterator[tuple[list[tuple[Design, WaferImage]], list[runtimes.SdkRuntime]]]:
    compiled: list[tuple[Design, WaferImage]] = []
    made: list[runtimes.SdkRuntime] = []
    layouts.recorders.append(compiled.append)
    runtimes.recorders.append(made.append)
    try:
        yield compiled, made
    finally:
        layouts.recorders.remove(compiled.append)
        runtimes.recorders.remove(made.append)


class _Writer:
    def __init__(self, design: Design, image: WaferImage, output: Path, arrays: StoredArrays, trusted: bool) -> None:
        self.design, self.image, self.output, self.trusted = design, image, output, trusted
        self._arrays = arrays
        self._routes = RouteTable(0, 0)
        self._steps: dict[str, Any] = {}

    def document(self, runtime: runtimes.SdkRuntime | None) -> dict[str, Any]:
        design = self.design
        if runtime:
            self._add_transfers(runtime)
            self._add_reads(runtime)
        return _without_blanks(
            format=FORMAT,
            target=design.target,
            sdk=design.sdk,
            fp16_format=design.fp16_format != "f16" and design.fp16_format,
            libraries=[self._relative(each) for each in design.libraries],
            colors=design.colors,
            regions={name: self._region(name) for name in design.regions},
            connections={
                name: {"from": each.source, "to": each.destination} for name, each in design.connections.items()
            },
            streams={
                name: _without_blanks(
                    port=each.port,
                    input=each.input,
                    output=each.output,
                    at=each.at,
                    buffer_size=each.buffer_size != DEFAULT_BUFFER and each.buffer_size,
                )
                for name, each in design.streams.items()
            },
            steps=self._steps,
        )

    def _relative(self, path: str) -> str:
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(self.output.parent))).as_posix()

    def _region(self, name: str) -> dict[str, Any]:
        region = lay_region(Scope(self.design), name, self.image.target, self._routes, Problems(), {})
        table, routes = region.table, [format_route(each.positions) for each in self._routes.routes]
        params = {
            param: fold(
                plane.index, [f"@{_color(each, name)}" if isinstance(each, tuple) else each for each in plane.values]
            )
            for param, plane in region.params.items()
        }
        arrays = {symbol: str(loaded_files(parse(text))[0].value) for symbol, text in table.symbols.items()}
        return _without_blanks(
            kernel=self._relative(table.kernel),
            size=table.size,
            at=_without_blanks(right_of=table.at.right_of, below=table.at.below)
            if isinstance(table.at, Beside)
            else table.at,
            colors=table.colors,
            params=params,
            paint={_color(color, name): fold(plane, routes) for color, plane in region.paint.items()},
            ports={key: _port(region, port) for key, port in region.ports.items()},
            symbols={
                symbol: self._arrays.stored(f"{name}_{symbol}", self.design.origin.arrays[file])
                for symbol, file in arrays.items()
            },
        )

    def _step_name(self, wanted: str) -> str:
        return free_name(self._steps, identifier(wanted))

    def _add_transfers(self, runtime: runtimes.SdkRuntime) -> None:
        for call in runtime.history:
            command = call.command
            if not isinstance(command, Send | Receive):
                continue
            kind = (call.dtype is not None and call.dtype.itemsize == 4 and type_name(call.dtype)) or "u32"
            name = self._step_name(command.stream)
            if isinstance(command, Send):
                step = {"send": command.stream, "data": self._arrays.values(name, command.words.view(TYPES[kind]))}
            else:
                known = self.trusted and call.result is not None
                expect = known and self._arrays.values(name, np.asarray(call.result, np.uint32).view(TYPES[kind]))
                step = {"receive": command.stream, "count": command.length, "expect": expect}
            if step.get("data") or step.get("count"):
                self._steps[name] = _without_blanks(**step, type=kind != "f32" and kind, wait=not call.nonblock)

    def _add_reads(self, runtime: runtimes.SdkRuntime) -> None:
        """A step reads a symbol when the run has ended, so that is when its expectation is taken."""
        places = [(x, y, symbol) for x, y, symbol, _ in runtime.symbols_read]
        for region in self.image.regions:
            left, top, width, height = region.rect
            masks: dict[str, Array] = {}
            for x, y, symbol in (each for each in places if region.rect.contains(each[:2])):
                masks.setdefault(symbol, np.zeros((height, width), bool))[y - top, x - left] = True
            for symbol, xs, ys in ((symbol, *pair) for symbol, mask in masks.items() for pair in products(mask)):
                name, pes = self._step_name(symbol), format_ranges(xs, ys, width, height)
                columns, rows = [left + x for x in xs], [top + y for y in ys]
                across, down = np.meshgrid(columns, rows)
                values = read_symbol(runtime.read_symbol, self.image, symbol, across, down, None, None)
                expect = self.trusted and self._arrays.values(name, values)
                self._steps[name] = _without_blanks(
                    read=f"{region.name}.{symbol}", pes=pes != "all" and pes, expect=expect
                )


def _color(keys: Keys, region: str) -> str:
    return keys[-1] if len(keys) == 2 or keys[1] == region else color_label(keys)


def _port(region: LaidRegion, port: LaidPort) -> dict[str, Any]:
    route = format_route(port.inner[0])
    is_painted = port.color in region.paint and (region.paint[port.color][port.rect.slices] >= 0).any()
    return {
        "input" if port.is_input else "output": _color(port.color, region.name),
        "edge": port.edge.value,
        **({"route": route} if is_painted or route not in ("> R", "R >") else {}),
        "size": port.size,
    }


def _without_blanks(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
