"""Commands that run something with no interface."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, NoReturn

import typer

from meshwright.engine.diagnostics import has_errors, plural
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.command_lines import script_command, shell_words, wrong_folder
from meshwright.engine.hosts.environment import script_environment
from meshwright.ide.cli import options, reports
from meshwright.ide.cli.files import FileKind, check_options, check_writable, locate, open_design
from meshwright.ide.cli.reports import unusable
from meshwright.ide.cli.signals import handling_signals

if TYPE_CHECKING:
    from meshwright.engine.steps.result import Result

_SOCKET_VARIABLE = "MESHWRIGHT_SOCKET"  # as in engine.runs.messages, which is slow to import

_Profile = Annotated[
    bool, typer.Option("--profile", help="Print where the cycles went, compared with the last profiled run.")
]
_Against = Annotated[
    Path | None,
    typer.Option("--against", metavar="FILE.json", help="Compare the profile with one that --profile --json printed."),
]
_Jitter = Annotated[
    int,
    typer.Option("--jitter", metavar="N", min=0, help="Run N more times with other timings, to look for races."),
]
_Trace = Annotated[
    Path | None, typer.Option("--trace", metavar="FILE.json", help="Write trace events that Perfetto opens.")
]


class _Judging(NamedTuple):
    """What is asked of a run beyond its own verdict."""

    opening: list[str]
    """The file and the options with which the IDE opens the same program."""
    seeds: int
    deny: list[str] | None
    as_json: bool

    @classmethod
    def of(cls, opening: list[str], seeds: int, seed: int | None, deny: list[str] | None, as_json: bool) -> _Judging:
        if seeds and seed:
            raise unusable("--jitter tries seeds and --seed names one; give one or the other")
        return cls(opening, seeds, deny, as_json)


def run(
    file: Annotated[Path, options.file_argument("A design, a host script (.py) or a commands script (.sh).")],
    arguments: options.Arguments = None,
    target: options.Target = None,
    settings: options.Settings = None,
    sdk: options.Sdk = None,
    max_cycles: options.MaxCycles = None,
    profile: _Profile = False,
    against: _Against = None,
    trace: _Trace = None,
    jitter: _Jitter = 0,
    seed: options.Seed = None,
    deny: options.Deny = None,
    as_json: options.Json = False,
) -> None:
    """Run a design or a script with no interface.

    A script runs in the current directory, and its own exit status passes through.

    Example: meshwright run gemv.mesh.toml --set width=8

    Example: meshwright run run.py -- --arch wse3
    """
    file, kind = locate(file)
    if not (kind.is_script or kind is FileKind.DESIGN):
        near = sorted(str(each) for each in (file if file.is_dir() else file.parent).glob("*.sh"))
        what = f"a commands script, such as {near[0]}" if near else "the design, host script or commands script for it"
        raise unusable(f"{str(file)!r} cannot run by itself; run {what}")
    check_options(kind, arguments, target, settings)
    _ask_for_recordings(profile, against, trace, str(file.resolve()))
    judging = _Judging.of(_opening(file, sdk, arguments, target, settings), jitter, seed, deny, as_json)
    if kind is FileKind.SHELL:
        reports.print_diagnostics(wrong_folder(file))
    if kind.is_script:
        _run_command(script_command(file, arguments), max_cycles, judging)
    _run_design(file, target, settings, max_cycles, judging)


def execute(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command and its arguments.")],
    sdk: options.Sdk = None,
    max_cycles: options.MaxCycles = None,
    profile: _Profile = False,
    against: _Against = None,
    trace: _Trace = None,
    jitter: _Jitter = 0,
    seed: options.Seed = None,
    deny: options.Deny = None,
    as_json: options.Json = False,
) -> None:
    """Run any command with our cslc and cs_python first on PATH.

    Example: meshwright exec -- make test
    """
    _ask_for_recordings(profile, against, trace, shlex.join([str(Path.cwd()), *command]))
    script, *arguments = list(dropwhile(lambda word: not word.endswith((".sh", ".py")), command)) or ["YOUR_SCRIPT"]
    judging = _Judging.of(_opening(Path(script), sdk, arguments), jitter, seed, deny, as_json)
    _run_command(_runnable(command), max_cycles, judging)


def _opening(
    file: Path,
    sdk: str | None,
    arguments: list[str] | None,
    target: str | None = None,
    settings: list[str] | None = None,
) -> list[str]:
    words = [str(file)]
    for option, value in [("--sdk", sdk), ("--target", target), *(("--set", each) for each in settings or ())]:
        if value:
            words += [option, value]
    return [*words, "--", *arguments] if arguments else words


def _runnable(command: list[str]) -> list[str]:
    """A commands script may lack its #! line or its x bit, or have been saved on Windows."""
    flags = list(takewhile(re.compile("-[eux]+").fullmatch, command[1:]))
    place = 1 + len(flags) if command[0] in ("bash", "sh") else 0
    if place == len(command) or (script := Path(command[place])).suffix != ".sh" or not script.is_file():
        return command
    script, _ = locate(script)
    if place == 0:
        return script_command(script, command[1:])
    return [*command[:place], *shell_words(script), *command[place + 1 :]]


def _ask_for_recordings(profile: bool, against: Path | None, trace: Path | None, program: str) -> None:
    """Through the environment, which reaches whichever process simulates."""
    if not (profile or against or trace):
        return
    from meshwright.engine.runs.recording import AGAINST_VARIABLE, PROFILE_VARIABLE, TRACE_VARIABLE, figures_in

    if against:
        with reports.blaming_usage():
            figures_in(against)
        os.environ[AGAINST_VARIABLE] = str(against.absolute())
    if profile or against:
        os.environ[PROFILE_VARIABLE] = program
    if trace:
        if trace.suffix.lower() != ".json":
            raise unusable(f"a trace is JSON, so its name must end in .json, unlike {str(trace)!r}")
        check_writable(trace)
        trace.parent.mkdir(parents=True, exist_ok=True)
        os.environ[TRACE_VARIABLE] = str(trace.absolute())


def _run_design(
    file: Path, target: str | None, settings: list[str] | None, max_cycles: int | None, judging: _Judging
) -> NoReturn:
    from meshwright.engine.compile.compiler import compile_design
    from meshwright.engine.design.lock import load_lock
    from meshwright.engine.runs import recording
    from meshwright.engine.runs.simulator import SEED_VARIABLE
    from meshwright.engine.steps.run import run_steps

    design = open_design(file, target, settings)
    image = compile_design(design, load_lock(file))
    if not image.runs_kernels and (judging.seeds or os.environ.get(SEED_VARIABLE, "0") != "0"):
        raise unusable("--jitter and --seed are not supported on cards", "unsupported")
    facts: dict[str, object] = {}
    with reports.keeping_json_alone(judging.as_json):
        result = run_steps(design, image, max_cycles)
        for cycle, pe, text in result.log:
            print(f"@{cycle} {pe} {text}")
        if recording.profiles:
            facts["profile"] = recording.profiles[-1]
        found = reports.denials(result.diagnostics, judging.deny)
        if judging.seeds and result.ok:
            from meshwright.ide.cli import jitter

            seed, faults = jitter.try_design(design, image, result, max_cycles, judging.seeds, judging.opening)
            found += faults
            facts["jitter"] = {"runs": judging.seeds, "seed": seed}
    result = replace(result, diagnostics=(*result.diagnostics, *found))
    if judging.as_json:
        reports.print_document(result.to_json() | facts)
    else:
        reports.print_diagnostics(result.diagnostics)
        print(_verdict(result) + (f"; {jitter.all_well(judging.seeds)}" if judging.seeds and result.ok else ""))
    raise typer.Exit(0 if result.ok else reports.AT_FAULT)


def _verdict(result: Result) -> str:
    facts = []
    if result.ok or result.cycles:
        facts += [f"{plural(result.cycles, 'cycle')} on {plural(result.pes, 'PE')}", plural(result.hops, "hop")]
    if result.ok:
        facts.append(f"{plural(len(result.checked), 'expectation')} held" if result.checked else "nothing was checked")
    if result.diagnostics:
        facts.append(reports.count_problems(result.diagnostics))
    host = f"; the host's links take {plural(result.host_cycles, 'cycle')}" if result.ok and result.host_cycles else ""
    return f"{'ok' if result.ok else 'FAILED'}: {', '.join(facts)}{host}"


def _run_command(command: list[str], max_cycles: int | None, judging: _Judging) -> NoReturn:
    environment = script_environment()
    if max_cycles:
        from meshwright.engine.runs.run import MAX_CYCLES_VARIABLE

        environment[MAX_CYCLES_VARIABLE] = str(max_cycles)
    if not shutil.which(command[0], path=environment["PATH"]):
        why = "is not an executable file" if command[0] and Path(command[0]).exists() else "was not found"
        raise unusable(f"the command {command[0]!r} {why}", "missing-file")
    if judging.as_json or judging.seeds or judging.deny or _may_ignore_failures(command):
        raise typer.Exit(_supervise(command, environment, judging))
    # The command takes this process over, so its signals, terminal and status are its own.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)


def _may_ignore_failures(command: list[str]) -> bool:
    """A shell goes on after a failed command by default. Any other program that does so is taken to mean it."""
    return Path(command[0]).name in ("bash", "sh", "dash", "zsh", "make", "gmake")


def _supervise(command: list[str], environment: dict[str, str], judging: _Judging) -> int:
    as_json = judging.as_json
    if judging.seeds:
        from meshwright.engine.runs.simulator import SEED_VARIABLE

        environment[SEED_VARIABLE] = "0"  # so that it keeps its results
    # The IDE kills a run outright, and then removes its socket's folder.
    socket = os.environ.get(_SOCKET_VARIABLE)
    folder = Path(socket).parent if socket else None
    with tempfile.TemporaryDirectory(prefix="meshwright-", dir=folder) as scratch:
        (file := Path(scratch, "journal")).touch()
        environment[journal.JOURNAL_VARIABLE] = str(file)
        process = subprocess.Popen(command, env=environment, stdout=sys.stderr if as_json else None, close_fds=False)
        # Ctrl+C reaches the command by itself. Either way, the report waits for the command's end.
        with handling_signals(lambda number: None if number == signal.SIGINT else process.send_signal(number)):
            code = process.wait()
        if not file.exists():
            message = f"the run's report could not be kept in {Path(scratch).parent}; make room there, or set TMPDIR"
            raise unusable(message, "unusable-file")
        status = code if code >= 0 else 128 - code
        ignored = journal.ignored_failure(file) if status == 0 and _may_ignore_failures(command) else None
        found = [ignored] if ignored else []
        found += reports.denials([*journal.diagnostics(file), *found], judging.deny)
        profiles = journal.profiles(file)
        facts: dict[str, object] = {"profile": profiles[-1]} if profiles else {}
        if judging.seeds and not status and not ignored:
            from meshwright.ide.cli import jitter

            seed, faults = jitter.try_script(command, environment, file, judging.seeds, judging.opening)
            found += faults
            facts["jitter"] = {"runs": judging.seeds, "seed": seed}
            if not faults:
                print(jitter.all_well(judging.seeds), file=sys.stderr)
        status = status or (reports.AT_FAULT if has_errors(found) else 0)
        if as_json:
            reports.print_document(journal.summarize(file, status, found) | facts)
        else:
            reports.print_diagnostics(found)
    if code == -signal.SIGINT and not as_json:  # A shell leaves a loop only if its child dies of the signal.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return status
