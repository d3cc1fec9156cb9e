"""Runs a user's Python script, and shows what escapes it."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

from meshwright.engine.diagnostics import DiagnosticError, error
from meshwright.engine.hosts.calls import announce, caller
from meshwright.engine.hosts.environment import SHIMS, script_environment


class RefusedImportError(DiagnosticError, ImportError):
    """Of a vendor's module that meshwright does not offer. A script that can do without it may catch ImportError."""

    def __init__(self, module: str, reason: str) -> None:
        super().__init__(error("unsupported-module", f"{module} is not supported: {reason}", caller()))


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
    if isinstance(escaped, DiagnosticError):
        from meshwright.engine.runs.watcher import report

        announce(escaped.diagnostics)
        report(escaped.diagnostics)
    elif isinstance(escaped, KeyboardInterrupt):
        print(f"\ninterrupted{_last_user_line(trace)}", file=sys.stderr)
    else:
        sys.stdout.flush()
        sys.__excepthook__(kind, escaped, trace)


def _last_user_line(trace: TracebackType | None) -> str:
    place = ""
    for frame, line in traceback.walk_tb(trace):
        if frame.f_globals.get("__name__", "").startswith("meshwright."):
            break
        place = f" at {Path(frame.f_code.co_filename).name}:{line}"
    return place
