"""Runs a user's Python script, and shows what escapes it."""

from __future__ import annotations

import os
import runpy
import shlex
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Severity, Span, error
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.calls import announce
from meshwright.engine.hosts.environment import SHIMS, script_environment


def report_errors() -> None:
    """From now on, a DiagnosticError that ends this process is shown as its diagnostics."""
    sys.excepthook = _show


def run_script(path: Path, args: Sequence[str] = ()) -> int:
    """Runs a script in this process as `python` would, and returns its exit status."""
    argv, search_path, environment = sys.argv, sys.path[:], dict(os.environ)
    sys.argv = [str(path), *args]
    sys.path[:0] = [str(path.resolve().parent), str(SHIMS)]
    os.environ.update(script_environment())
    try:
        runpy.run_path(str(path), run_name="__main__")
    except SystemExit as exit_:
        if exit_.code is None or isinstance(exit_.code, int):
            return exit_.code or 0
        print(exit_.code, file=sys.stderr)
        return 1
    except Exception as escaped:
        trace = escaped.__traceback__
        while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            trace = trace.tb_next
        _show(type(escaped), escaped.with_traceback(trace), trace)
        return 1
    finally:
        sys.argv, sys.path[:] = argv, search_path
        os.environ.clear()
        os.environ.update(environment)
    return 0


def _show(kind: type[BaseException], escaped: BaseException, trace: TracebackType | None) -> None:
    if isinstance(escaped, ImportError) and (escaped.name or "").partition(".")[0] == "cerebras":
        escaped = DiagnosticError(error("unsupported-module", _refusal(escaped), _last_user_line(trace)))
    journal.record_failure(f"{shlex.join(sys.argv)} ended with {_cause(escaped)}")
    if isinstance(escaped, DiagnosticError):
        announce(escaped.diagnostics)
        _tell_the_ide(escaped.diagnostics)
    elif isinstance(escaped, KeyboardInterrupt):
        print(f"{_last_user_line(trace) or 'meshwright'}: interrupted", file=sys.stderr)
    else:
        if isinstance(escaped, ModuleNotFoundError) and escaped.name:
            escaped.add_note(f"Scripts run under {sys.executable}, so {escaped.name} must be installed there.")
        if isinstance(escaped, FileNotFoundError) and str(escaped.filename).endswith("out.json"):
            escaped.add_note(_missing_output(Path(str(escaped.filename))))
        sys.stdout.flush()
        sys.__excepthook__(kind, escaped, trace)
        journal.record_exception(headline := _headline(escaped))
        _tell_the_ide([error("script-failed", headline, _last_user_line(trace))])


def _tell_the_ide(diagnostics: Sequence[Diagnostic]) -> None:
    from meshwright.engine.runs.watcher import report

    report(diagnostics)


def _headline(escaped: BaseException) -> str:
    """Its type and the first line of its text. numpy's assertions have many, and begin with an empty one."""
    name, lines = type(escaped).__name__, list[str]()
    with suppress(Exception):  # of the script's own __str__
        lines = str(escaped).strip().splitlines()
    return f"{name}: {lines[0]}" if lines else name


def _missing_output(file: Path) -> str:
    if file.parent.name != "None":
        return "cslc writes that file: run the commands script, or `meshwright exec -- cslc ...` first."
    built = sorted(each.parent.name for each in Path().glob("*/out.json"))
    command = shlex.join(["meshwright", "run", sys.argv[0], "--", "--name", built[0] if built else "out"])
    first = "" if built else " Nothing is compiled here yet, so run the commands script first."
    return f"The script was not told which folder cslc wrote. Its options go after --, as in `{command}`.{first}"


def _cause(escaped: BaseException) -> str:
    if isinstance(escaped, DiagnosticError):
        return next((f"[{each.code}]" for each in escaped.diagnostics if each.severity is Severity.ERROR), "an error")
    return type(escaped).__name__


def _refusal(failed: ImportError) -> str:
    if not isinstance(failed, ModuleNotFoundError):
        return f"{str(failed).partition(' (')[0]}: meshwright's version of that module does not have it"
    return f"{failed.name} is not supported"


def _last_user_line(trace: TracebackType | None) -> Span | None:
    place = None
    for frame, line in traceback.walk_tb(trace):
        if frame.f_globals.get("__name__", "").startswith("meshwright."):
            break
        file = Path(frame.f_code.co_filename)
        if place is None or not _is_installed(file):
            place = Span(str(file.absolute()), line)
    return place


def _is_installed(file: Path) -> bool:
    is_package = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return is_package or file.name.startswith("<") or file.is_relative_to(sysconfig.get_path("stdlib"))
