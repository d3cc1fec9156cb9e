"""Commands that run something with no interface."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from meshwright.engine.diagnostics import plural
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.environment import script_environment
from meshwright.ide.cli.common import (
    AT_FAULT,
    FileKind,
    JsonFlag,
    MaxCyclesOption,
    ScriptArguments,
    SetOption,
    TargetOption,
    UsageError,
    count_problems,
    locate,
    open_design,
    print_diagnostics,
    print_json,
    refuse_arguments,
    refuse_design_options,
)

_ProfileFlag = Annotated[
    bool, typer.Option("--profile", help="Print where the cycles went, compared with the last profiled run.")
]
_TraceOption = Annotated[
    Path | None, typer.Option("--trace", metavar="FILE.json", help="Write trace events that Perfetto opens.")
]


def run(
    file: Annotated[Path, typer.Argument(help="A design, a host script (.py) or a commands script (.sh).")],
    arguments: ScriptArguments = None,
    target: TargetOption = None,
    settings: SetOption = None,
    max_cycles: MaxCyclesOption = None,
    profile: _ProfileFlag = False,
    trace: _TraceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a design or a script with no interface.

    A script runs in the current directory, and its own exit status passes through.

    Example: meshwright run gemv.mesh.toml --set width=8

    Example: meshwright run run.py -- --arch wse3
    """
    file, kind = locate(file)
    _ask_for_recordings(profile, trace, str(file.resolve()))
    if kind is FileKind.DESIGN:
        refuse_arguments(kind, arguments)
        _run_design(file, target, settings, max_cycles, as_json)
    if kind not in (FileKind.PYTHON, FileKind.SHELL):
        near = sorted(str(each) for each in (file if file.is_dir() else file.parent).glob("*.sh"))
        what = f"a commands script, such as {near[0]}" if near else "the design, host script or commands script for it"
        raise UsageError(f"{str(file)!r} cannot run by itself; run {what}")
    refuse_design_options(kind, target, settings)
    _run_command(script_command(file, kind, arguments), max_cycles, as_json)


def execute(
    command: Annotated[list[str], typer.Argument(help="The command and its arguments, after --.")],
    max_cycles: MaxCyclesOption = None,
    profile: _ProfileFlag = False,
    trace: _TraceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run any command with our cslc and cs_python first on PATH.

    Example: meshwright exec -- make test
    """
    _ask_for_recordings(profile, trace, shlex.join([str(Path.cwd()), *command]))
    if (script := Path(command[0])).suffix == ".sh" and script.is_file():
        command = script_command(script, FileKind.SHELL, command[1:])  # It may lack its #! line, or its x bit.
    _run_command(command, max_cycles, as_json)


def script_command(file: Path, kind: FileKind, arguments: Sequence[str] | None) -> list[str]:
    if kind is FileKind.PYTHON:
        return [sys.executable, "--", str(file), *(arguments or ())]
    if b"\r\n" not in (text := file.read_bytes()) and not text.startswith(b"\xef\xbb\xbf"):
        return ["bash", "--", str(file), *(arguments or ())]
    # bash would take the carriage returns and the byte order mark for parts of words.
    return ["bash", "-c", file.read_text(encoding="utf-8-sig", errors="surrogateescape"), str(file), *(arguments or ())]


def _ask_for_recordings(profile: bool, trace: Path | None, program: str) -> None:
    """Through the environment, which reaches whichever process simulates."""
    if not (profile or trace):
        return
    from meshwright.engine.runs.recording import PROFILE_VARIABLE, TRACE_VARIABLE

    if profile:
        os.environ[PROFILE_VARIABLE] = program
    if trace:
        if trace.suffix.lower() != ".json":
            raise UsageError(f"a trace is JSON, so its name must end in .json, unlike {str(trace)!r}")
        trace.parent.mkdir(parents=True, exist_ok=True)
        os.environ[TRACE_VARIABLE] = str(trace.absolute())


def _run_design(
    file: Path, target: str | None, settings: list[str] | None, max_cycles: int | None, as_json: bool
) -> NoReturn:
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.compile.steps import run_steps
    from meshwright.engine.design.lock import load_lock

    design = open_design(file, target, settings)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = run_steps(design, compile_design(design, load_lock(file)), max_cycles)
    if as_json:
        print_json(result.to_json())
    else:
        for cycle, pe, text in result.log:
            print(f"@{cycle} {pe} {text}")
        print_diagnostics(result.diagnostics)
        facts = [f"{plural(result.cycles, 'cycle')} on {plural(result.pes, 'PE')}", plural(result.hops, "hop")]
        facts = facts if result.ok or result.cycles else []
        if result.ok:
            facts.append(
                f"{plural(len(result.checked), 'expectation')} met" if result.checked else "nothing was checked"
            )
        facts.append(count_problems(result.diagnostics))
        print(f"{'ok' if result.ok else 'FAILED'}: {', '.join(filter(None, facts))}")
    raise typer.Exit(0 if result.ok else AT_FAULT)


def _run_command(command: list[str], max_cycles: int | None, as_json: bool) -> NoReturn:
    environment = script_environment()
    if max_cycles:
        environment["MESHWRIGHT_MAX_CYCLES"] = str(max_cycles)
    if not shutil.which(command[0], path=environment["PATH"]):
        why = "is not an executable file" if Path(command[0]).exists() else "was not found"
        raise UsageError(f"the command {command[0]!r} {why}", "missing-file")
    if not as_json:
        # The command takes this process over, so its signals, terminal and status are its own.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvpe(command[0], command, environment)
    with tempfile.NamedTemporaryFile(prefix="meshwright-") as file:
        environment[journal.JOURNAL_VARIABLE] = file.name
        code = subprocess.call(command, env=environment, stdout=sys.stderr)
        status = code if code >= 0 else 128 - code
        print_json(journal.summarize(Path(file.name), status))
    raise typer.Exit(status)
