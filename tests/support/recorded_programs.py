"""Other people's programs whose cycles were recorded, compiled once and then run under any costs."""

import contextlib
import io
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from meshwright.engine.hosts.environment import script_environment
from meshwright.engine.hosts.scripts import run_script
from meshwright.engine.hosts.sdk import artifacts
from support.wafer_timings import RECORDS, with_costs

# Keeps the host's command, to be run later, in place of running it.
NOTING = """cs_python() { printf '%s\\0' "$PWD" "$@" > "$HOST_COMMAND"; }; export -f cs_python; bash "$0" """


class RecordedRun(NamedTuple):
    program: str
    name: str
    recorded: float
    figure: str
    folder: str
    command: list[str]


def listed():
    """Each run's program and its entry."""
    return [(name, run) for name, program in RECORDS["programs"].items() for run in program["runs"]]


def checkout(sources, name):
    return sources / RECORDS["sources"][name]["repository"].partition("/")[2]


def compiled(sources, scratch, number):
    name, run = listed()[number]
    program, root = RECORDS["programs"][name], scratch / str(number)
    shutil.copytree(checkout(sources, program["source"]), root, ignore=shutil.ignore_patterns(".git"))
    script, noted = root / run["script"], root / "host-command"
    script.write_text(re.sub(r"\S*/(cslc|cs_python) ", r"\1 ", script.read_text()))  # Some name the vendor's by path.
    own = {key: str(value) for key, value in run.get("environment", {}).items()}
    environment = {**script_environment(), **own, "HOST_COMMAND": str(noted)}
    done = subprocess.run(["bash", "-c", NOTING, script], cwd=script.parent, env=environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{run['script']} failed:\n{done.stderr.decode()}")
    folder, *command = noted.read_text().split("\0")[:-1]
    size = own.get("WIDTH") or script.stem.removeprefix("commands").removeprefix("_wse3").strip("_")
    label = f"{name}, {size}" if size and len(program["runs"]) > 1 else name
    return RecordedRun(name, label, run["cycles"], program.get("figure", RECORDS["figure"]), folder, command)


def cycles(run, costs):
    """Call it in a process of its own, since a script may leave anything behind."""
    load, printed = artifacts.load_image, io.StringIO()
    os.chdir(run.folder)
    with (
        mock.patch.object(artifacts, "load_image", lambda path: with_costs(load(path), costs)),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        status = run_script(Path(run.command[0]), run.command[1:])
    figures = re.findall(run.figure, printed.getvalue())
    if status or not figures:
        raise RuntimeError(f"{run.name} gave no figure:\n{printed.getvalue()[-2000:]}")
    return float(figures[-1])
