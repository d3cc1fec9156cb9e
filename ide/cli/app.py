"""The table of commands, and what becomes of an error in any of them."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from meshwright.engine.diagnostics import DiagnosticError, suggest
from meshwright.ide.cli import designs, layouts, running, starting, sweep, targets, tensor
from meshwright.ide.cli.common import AT_FAULT, UNUSABLE, UsageError, print_diagnostics, print_json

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
}
_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    subcommand_metavar="[FILE | COMMAND] [ARGS]...",
)
for _name, _command in COMMANDS.items():
    # What follows the first word of `exec` belongs to that command.
    app.command(_name, context_settings={"allow_interspersed_args": _name != "exec"})(_command)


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


def main(argv: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        sys.exit(app(_with_command(words), prog_name="meshwright", standalone_mode=False) or 0)
    except typer.TyperException as fault:
        _fail(_misused(fault, words), words)
    except OSError as fault:
        from_mkdir = fault.strerror == os.strerror(errno.EEXIST)
        why = "this is a file, where a folder is needed" if from_mkdir else fault.strerror
        _fail(UsageError(f"{fault.filename or 'cannot go on'}: {why or fault}", "unusable-file"), words)
    except DiagnosticError as fault:
        _fail(fault, words)


def _misused(fault: typer.TyperException, words: list[str]) -> UsageError:
    message = fault.format_message().rstrip(".")
    if hasattr(fault, "option_name") and any(word.endswith((".py", ".sh", ".csl")) for word in words):
        return UsageError(f"{message}; options for a script or for cslc go after --")
    command = f" {words[0]}" if words and words[0] in COMMANDS else ""
    return UsageError(f"{message}; `meshwright{command} --help` lists the options")


def _with_command(words: list[str]) -> list[str]:
    if words and (words[0] in COMMANDS or words[0] in _OWN_OPTIONS):
        return words
    if words and words[0].isalpha() and not Path(words[0]).exists():
        hint = suggest(words[0], COMMANDS) or "; `meshwright --help` lists the commands"
        raise UsageError(f"{words[0]!r} is neither a command nor a file{hint}")
    return ["open", *words]


def _fail(fault: DiagnosticError, words: list[str]) -> NoReturn:
    from meshwright.engine.design.file import UnusableFile

    if "--json" in words[: [*words, "--"].index("--")]:
        print_json({"ok": False, "diagnostics": [each.to_json() for each in fault.diagnostics]})
    else:
        print_diagnostics(fault.diagnostics)
    sys.exit(UNUSABLE if isinstance(fault, UsageError | UnusableFile) else AT_FAULT)
