"""The command that runs a design or a script over values and targets."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError, plural
from meshwright.engine.hosts.command_lines import script_command
from meshwright.ide.cli import options, reports
from meshwright.ide.cli.files import FileKind, check_options, locate, open_design
from meshwright.ide.cli.reports import blaming_usage, unusable
from meshwright.ide.cli.signals import handling_signals

if TYPE_CHECKING:
    from meshwright.engine.sweeps.sweep import Sweep


def sweep(
    file: Annotated[Path, options.file_argument("A design, a host script (.py) or a commands script (.sh).")],
    arguments: options.Arguments = None,
    settings: options.Values = None,
    targets: Annotated[
        list[str] | None, typer.Option("--target", metavar="A,B", help="Targets; by default the design's own.")
    ] = None,
    sdk: options.Sdk = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    as_json: options.Json = False,
    jobs: Annotated[int | None, options.jobs_option("Points")] = None,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    max_cycles: options.MaxCycles = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Also run the points that were finished earlier.")] = False,
) -> None:
    """Run a design or a script over values and targets.

    Every combination is run. Finished points are kept, so the same command picks up after an interruption.
    For a script, --set replaces {NAME} in its arguments, or else the value that it gives in cslc --params.

    Example: meshwright sweep gemv.mesh.toml --set width=4,8,16 --target wse2,wse3
    """
    from meshwright.engine.design.lock import load_lock
    from meshwright.engine.files.toml_file import read_text
    from meshwright.engine.sdks.names import named_sdk
    from meshwright.engine.sweeps.bundle import pack_script
    from meshwright.engine.sweeps.points import plan_script_points
    from meshwright.engine.sweeps.sweep import Sweep, design_sweep
    from meshwright.engine.sweeps.worker import Job

    file, kind = locate(file)
    if kind is not FileKind.DESIGN and not kind.is_script:
        raise unusable(f"a sweep needs a design or a script, and this is {kind.value}")
    check_options(kind, arguments, None, None)
    if as_csv and as_json:
        raise unusable("give --csv or --json, not both")
    if jobs and scheduler is not None:
        raise unusable("--jobs is for local processes; a cluster's workers decide how many points run at once")
    if scheduler is not None and not scheduler.strip():
        raise unusable("--scheduler needs an address, such as tcp://HOST:8786")
    values = options.parse_values(settings)
    names = [name for text in targets or () for name in options.split_option("--target", text)]
    if not kind.is_script:
        if (design := open_design(file)).problems:
            raise DiagnosticError(*design.problems)
        if not names:
            design.find_target()
    with blaming_usage():
        if kind.is_script:
            job = Job(pack_script(file), max_cycles, named_sdk(), _command(file), tuple(arguments or ()))
            planned = Sweep(job, list(values), plan_script_points(values, names), rerun)
        else:
            planned = design_sweep(file, read_text(file), load_lock(file), values, names, max_cycles, rerun)
        _run(planned, jobs, scheduler)
    raise typer.Exit(_report(planned, as_csv, as_json))


def _command(file: Path) -> tuple[str, ...]:
    """For a copy of the script's folder, perhaps on another computer."""
    names = {str(file): file.name, sys.executable: "python"}
    return tuple(names.get(word, word) for word in script_command(file, None))


def _run(planned: Sweep, jobs: int | None, scheduler: str | None) -> None:
    from rich import progress
    from rich.console import Console

    from meshwright.engine.sweeps.runners import DaskRunner, LocalRunner

    runner = DaskRunner(scheduler, lambda note: print(note, file=sys.stderr)) if scheduler else LocalRunner(jobs)
    columns = ("sweeping", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("", total=len(planned.points), completed=planned.finished)
    with handling_signals(lambda _: planned.cancel()), bar:
        planned.run(runner, lambda row: bar.advance(task))


def _report(planned: Sweep, as_csv: bool, as_json: bool) -> int:
    """Returns the exit status."""
    from meshwright.engine.sweeps import tables

    rows = planned.rows
    left = len(planned.points) - len(rows)
    ok = not left and all(outcome.ok for _, outcome in rows)
    if as_json:
        reports.print_json(ok, planned.warnings, points=tables.as_json(rows), reused=planned.reused, remaining=left)
    else:
        sys.stdout.write((tables.as_csv if as_csv else tables.as_text)(planned.names, rows))
        reports.print_diagnostics(planned.warnings)
        counts = [f"{count:,} {result}" for result, count in Counter(outcome.result for _, outcome in rows).items()]
        if left:
            counts.append(f"{left:,} left, which the same command will run")
        reused = f" ({planned.reused:,} kept from earlier)" if planned.reused else ""
        print(f"{plural(len(planned.points), 'point')}: {', '.join(counts)}{reused}", file=sys.stderr)
    if left:
        return reports.INTERRUPTED
    return 0 if ok else reports.AT_FAULT
