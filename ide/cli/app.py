"""The table of commands, and what becomes of an error in any of them."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.ide.cli import designs, layouts, optimizing, reports, running, serving, starting, sweep, targets, tensor
from meshwright.ide.cli.reports import UsageError, unusable

COMMANDS: dict[str, Callable[..., None]] = {
    "open": starting.open_file,
    "new": starting.new,
    "samples": starting.samples,
    "check": layouts.check,
    "run": running.run,
    "exec": running.execute,
    "export": designs.export,
    "import": designs.import_,
    "render": layouts.render,
    "targets": targets.targets,
    "tensor": tensor.tensor,
    "sweep": sweep.sweep,
    "optimize": optimizing.optimize,
    "lsp": serving.lsp,
}
_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")


class _Command(TyperCommand):
    """Its help names arguments as the manual does, without their Python types, and never wraps an example."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(each.metavar if each.required else f"[{each.metavar}]" for each in self._arguments)]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text((self.help or "").replace("\n\nExample:", "\n\n\b\nExample:"))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(each.metavar, each.help) for each in self._arguments]
        options = [each.get_help_record(ctx) for each in self.get_params(ctx) if each not in self._arguments]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> None:
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # as under `| head`. typer would give status 1, which blames the program
            _drop_output()
            raise typer.Exit(reports.READER_GONE) from None
        except KeyboardInterrupt:
            raise _Interrupted(error("interrupted", "interrupted")) from None

    @property
    def _arguments(self) -> list[Any]:
        return [each for each in self.params if isinstance(each, TyperArgument)]


class _Interrupted(DiagnosticError):
    pass


app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    subcommand_metavar="[FILE | COMMAND] [ARGS]...",
)
for _name, _command in COMMANDS.items():
    # What follows the first word of `exec` belongs to that command.
    app.command(_name, cls=_Command, context_settings={"allow_interspersed_args": _name != "exec"})(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"meshwright {version('meshwright')}")
        raise typer.Exit


@app.callback()
def _meshwright(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Lay out, simulate and debug programs for grids of processing elements.

    With a FILE and no command, opens it in the IDE; with neither, opens the samples.

    Exit status: 0 success; 1 the program or design is at fault; 2 the command line or a file cannot be used.

    Example: meshwright new gemv demo && meshwright demo/gemv.mesh.toml
    """


def dispatch(words: list[str]) -> int:
    """Runs a command line, and returns its exit status."""
    _prepare_streams()
    try:
        return int(app(_with_command(words), prog_name="meshwright", standalone_mode=False) or 0)
    except typer.TyperException as fault:
        return _fail(_misused(fault, words), words)
    except OSError as fault:
        return _fail(unusable(_explain(fault), "unusable-file"), words)
    except DiagnosticError as fault:
        return _fail(fault, words)


def _prepare_streams() -> None:
    """A stream that is closed, or whose encoding lacks a character, must not end a command."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _with_command(words: list[str]) -> list[str]:
    if words and (words[0] in COMMANDS or words[0] in _OWN_OPTIONS):
        return words
    if words and words[0].isalpha() and not Path(words[0]).exists():
        if words[0] == "help":
            return [*words[1:2], "--help"]
        hint = suggest(words[0], COMMANDS) or "; `meshwright --help` lists the commands"
        raise unusable(f"{words[0]!r} is neither a command nor a file{hint}")
    return ["open", *words]


def _misused(fault: typer.TyperException, words: list[str]) -> UsageError:
    message = fault.format_message().rstrip(".")
    if hasattr(fault, "option_name") and any(word.endswith((".py", ".sh", ".csl")) for word in words):
        return unusable(f"{message}; options for a script or for cslc go after --")
    command = f" {words[0]}" if words and words[0] in COMMANDS else ""
    return unusable(f"{message}; `meshwright{command} --help` lists the options")


def _explain(fault: OSError) -> str:
    if fault.strerror == os.strerror(errno.EEXIST):  # from mkdir
        return f"{fault.filename}: this is a file, where a folder is needed"
    if fault.errno == errno.ENOENT and not fault.filename:  # from getcwd
        return "the current directory no longer exists"
    return f"{fault.filename or 'cannot go on'}: {fault.strerror or fault}"


def _drop_output() -> None:
    """Discards what standard output still holds, which Python would otherwise try to write at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(fault: DiagnosticError, words: list[str]) -> int:
    try:
        if "--json" in takewhile(lambda word: word != "--", words):
            reports.print_json(False, fault.diagnostics)
            sys.stdout.flush()
        else:
            reports.print_diagnostics(fault.diagnostics)
    except OSError as problem:
        _drop_output()
        with suppress(OSError):
            print(f"error: cannot write the output: {problem.strerror}", file=sys.stderr)
        return reports.UNUSABLE
    if isinstance(fault, _Interrupted):
        return reports.INTERRUPTED
    if isinstance(fault, UsageError):
        return reports.UNUSABLE
    from meshwright.engine.files.formats import UnusableFile

    return reports.UNUSABLE if isinstance(fault, UnusableFile) else reports.AT_FAULT
