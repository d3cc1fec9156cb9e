"""Measures one point of a script: with values in its arguments, or in place of those that it gives to `cslc`."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from meshwright.engine.diagnostics import Severity
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.environment import OVERRIDES_VARIABLE, script_environment
from meshwright.engine.runs.run import MAX_CYCLES_VARIABLE
from meshwright.engine.sweeps.points import AS_WRITTEN, Outcome, SweepPoint
from meshwright.engine.targets import find_target


def measure_script(
    command: Sequence[str], arguments: Sequence[str], point: SweepPoint, max_cycles: int | None
) -> Outcome:
    """It runs in the current folder."""
    params = {name: value for name, value in point.settings if not any(f"{{{name}}}" in each for each in arguments)}
    for name, value in point.settings:
        arguments = [each.replace(f"{{{name}}}", value) for each in arguments]
    arch = {} if point.target == AS_WRITTEN else {"--arch": point.target}
    with tempfile.TemporaryDirectory(prefix="meshwright-") as scratch:
        file = Path(scratch, "journal")
        file.touch()
        variables = {journal.JOURNAL_VARIABLE: str(file), OVERRIDES_VARIABLE: json.dumps({**params, **arch})}
        if max_cycles:
            variables[MAX_CYCLES_VARIABLE] = str(max_cycles)
        ended = subprocess.run(
            [sys.executable if command[0] == "python" else command[0], *command[1:], *arguments],
            env={**script_environment(), **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        ignored = journal.ignored_failure(file) if command[0] != "python" and not ended.returncode else None
        report = journal.summarize(file, ended.returncode, [ignored] if ignored else [])
        raised = journal.exceptions(file)[-1:] if ended.returncode else []
        unused = {*params, *arch} - journal.overridden(file)
    said = {each: [x["message"] for x in report["diagnostics"] if x["severity"] == each] for each in Severity}
    warnings = len(said[Severity.WARNING])
    if unused and not said[Severity.ERROR]:
        name = min(unused)
        where = "cslc" if name == "--arch" else f"cslc --params={name}:…, and no argument has {{{name}}}"
        return Outcome("failed", warnings=warnings, problem=f"the script never calls {where}")
    if not report["ok"] or not report["runs"]:
        last = ended.stderr.decode(errors="replace").strip().splitlines()[-1:] if ended.returncode else []
        ending = ignored.message if ignored else f"the script ended with status {ended.returncode}"
        why = [*said[Severity.ERROR], *raised, *last, "the script ran nothing" if report["ok"] else ending]
        return Outcome("failed", warnings=warnings, problem=why[0])
    clock = find_target(point.target if arch else "wse3").frequency_GHz * 1e9
    problem = next(iter(said[Severity.WARNING]), None)
    return Outcome("ok", report["cycles"], report["cycles"] / clock, warnings=warnings, problem=problem)
