"""The command that searches for a faster layout."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from meshwright.engine.diagnostics import DiagnosticError, Span, error, plural
from meshwright.ide.cli import options, reports
from meshwright.ide.cli.files import FileKind, check_writable, locate
from meshwright.ide.cli.reports import blaming_usage, unusable
from meshwright.ide.cli.signals import handling_signals

if TYPE_CHECKING:
    from meshwright.engine.optimizing.search import Search

_UNPIN_HELP = "Also move pinned regions and paths, and a card's groups."


def optimize(
    file: Annotated[Path, options.file_argument("A design.")],
    write: Annotated[bool, typer.Option("--write", help="Save the best layout, in the design and its lock.")] = False,
    unpin: Annotated[bool, typer.Option("--unpin", help=_UNPIN_HELP)] = False,
    settings: options.Values = None,
    tries: Annotated[int, typer.Option("--tries", metavar="N", min=1, help="Layouts to run.")] = 32,
    jobs: Annotated[int | None, options.jobs_option("Runs")] = None,
    sdk: options.Sdk = None,
    max_cycles: options.MaxCycles = None,
    as_json: options.Json = False,
) -> None:
    """Search for a layout that runs in fewer cycles.

    A layout counts only if the design's expectations hold. Ctrl+C ends the search with its best so far.

    Example: meshwright optimize pipeline.mesh.toml --unpin --write
    """
    from meshwright.engine.design.document import Document
    from meshwright.engine.optimizing import report
    from meshwright.engine.optimizing.search import Request, Search

    file, kind = locate(file)
    if kind is not FileKind.DESIGN:
        raise unusable(f"optimize takes a design, and this is {kind.value}")
    if write:
        check_writable(file)
    document, values = Document.open(file), options.parse_values(settings)
    if document.design.problems:
        raise DiagnosticError(*document.design.problems)
    with blaming_usage():
        search = Search(document, Request(unpin, values=values, tries=tries, max_cycles=max_cycles))
    _run(search, jobs)
    if search.before is None:
        raise KeyboardInterrupt
    if write and search.change:
        if document.changed_on_disk():
            raise DiagnosticError(
                error("cannot-optimize", "it was edited during the search, so it is not written", Span(str(file)))
            )
        search.change.apply(document, "Optimize")
        document.save()
    if as_json:
        figures = {"before": report.as_json(search.before), "after": report.as_json(search.best)}
        facts = {"changes": report.changed_entries(search), "written": write and bool(search.change)}
        reports.print_json(True, (), **figures, **facts, interrupted=search.is_cancelled)
    else:
        print(*report.as_text(search), "", _conclusion(search, write), sep="\n")
    raise typer.Exit(reports.INTERRUPTED if search.is_cancelled else 0)


def _run(search: Search, jobs: int | None) -> None:
    from rich import progress
    from rich.console import Console

    columns = ("optimizing", progress.BarColumn(), progress.MofNCompleteColumn(), "{task.description}")
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task("", total=search.total)

    def show() -> None:
        best = f"best so far: {plural(search.best.cycles or 0, 'cycle')}" if search.best else ""
        bar.update(task, completed=search.done, description=best)

    with handling_signals(lambda _: search.cancel()), bar:
        search.run(jobs, show)


def _conclusion(search: Search, write: bool) -> str:
    stopped = "stopped early; " if search.is_cancelled else ""
    if search.change:
        return stopped + ("wrote the design" if write else "nothing is written without --write")
    held = f"; --unpin would let {plural(len(search.held), 'more thing')} move" if search.held else ""
    copies = "; a memcpy design keeps its places, so only --set has anything to try" if search.copies else ""
    return f"{stopped}found nothing faster{held}{copies}"
