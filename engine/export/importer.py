"""Runs a script, and writes the design that it built, with its transfers as steps."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.lock import load_lock, lock_of, lock_path
from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error, plural, warning
from meshwright.engine.export.memcpy.importing.program import ImportedProgram
from meshwright.engine.export.mlir_import import ImportedModule
from meshwright.engine.export.sdklayout_import import ImportedLayout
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
from meshwright.engine.image.wafer import WaferImage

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
    remarks: list[str] = []
    if compiled:
        design, image = compiled[0]
        runs = [each for each in made if each.artifacts.design is design] or made
        layout = ImportedLayout(design, image, output, arrays, trusted=not status)
        document = layout.document(runs[0] if runs else None)
        warnings, has_more = [], len(compiled) > 1 or len(runs) > 1
    elif records:
        ran = [each for each in records if each.calls is not None]
        program = ImportedProgram((ran or records)[0], output, arrays, not status, here)
        document, image, warnings, has_more = program.document, program.image, program.warnings, len(ran or records) > 1
        remarks += program.remarks
        if not ran:
            warnings.append(warning("import-no-run", _no_run(script, args, status), here))
    else:
        message = f"the script ended with status {status} before it compiled a layout" if status else _NO_LAYOUT
        raise DiagnosticError(error("no-layout", message, here))
    if has_more:
        warnings.append(warning("import-first", "the script has several layouts or runs; this is the first", here))
    if status:
        message = f"the script ended with status {status}, so what it received is not kept as an expectation"
        warnings.append(warning("import-failed-run", message, here))
    text = _design_text(script, remarks, document)
    _refuse_to_overwrite([path for path, content in arrays.files.items() if _differs(path, content)], force)
    files = {**arrays.files, lock_path(output): lock_of(image).text().encode(), output: text.encode(errors="replace")}
    _write(files)
    return warnings


def _no_run(script: Path, args: Sequence[str], status: int) -> str:
    message = "the script ran nothing to its stop(), so the design has no steps"
    if not status:
        return message
    command = shlex.join(["meshwright", str(script), *(["--", *args] if args else [])])
    return (
        f"{message}. The hang or fault that ended the script is not in the design, whose run does nothing and says "
        f"ok. To look at it, open the script itself: `{command}`"
    )


def _import_module(path: Path, output: Path) -> list[Diagnostic]:
    """A module may hold what ttnn would refuse. Its design is written all the same, to be mended."""
    module = ImportedModule(path)
    text = _design_text(path, module.remarks, module.document)
    errors = [each for each in compile_design(parse_design(text, output)).diagnostics if each.is_error]
    _write({output: text.encode(errors="replace")})
    if not errors:
        return module.warnings
    message = f"the design has {plural(len(errors), 'error')}, which `meshwright check` lists"
    return [*module.warnings, warning("import-errors", message, Span(str(output)))]


def _design_text(source: Path, remarks: Iterable[str], document: dict[str, Any]) -> str:
    heading = [f"Imported from {spell(source.name)[1:-1]}.", *remarks]
    return "".join(f"# {each}\n" for each in heading) + spell_document(document)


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
