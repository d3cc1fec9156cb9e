"""A file to which every process under a script adds its runs, diagnostics and failures, for `meshwright run`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from meshwright.engine.diagnostics import Diagnostic, Note, Severity, Span, plural, warning
from meshwright.engine.geometry import Point

JOURNAL_VARIABLE = "MESHWRIGHT_JOURNAL"
_FAILURES_SHOWN = 5


def record_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        _append({"diagnostic": diagnostic.to_json()})


def record_run(cycles: int, host_cycles: int, pes: int, hops: int) -> None:
    _append({"run": {"cycles": cycles, "host_cycles": host_cycles, "pes": pes, "hops": hops}})


def record_results(inputs: str | None, results: Mapping[str, Any]) -> None:
    """What a run gave its host, for `--jitter` to compare. The arrays go beside the journal."""
    import numpy as np

    if path := os.environ.get(JOURNAL_VARIABLE):
        file = Path(path).with_name(f"{uuid4().hex}.npz")
        np.savez(file, **results)
        _append({"results": {"inputs": inputs, "file": file.name}})


def results(journal: Path) -> tuple[str | None, dict[str, Any]]:
    """A digest of what the host gave its runs, or None if they cannot be compared; and the arrays that it got back."""
    import numpy as np

    runs, found = _entries(journal, "results"), dict[str, Any]()
    for number, run in enumerate(runs, 1):
        with np.load(journal.with_name(run["file"])) as arrays:
            found |= {f"{name} of run {number}" if len(runs) > 1 else name: each for name, each in arrays.items()}
    digests = [run["inputs"] for run in runs]
    inputs = None if None in digests else "".join(digests)
    return inputs, found


def diagnostics(journal: Path) -> list[Diagnostic]:
    return list(map(_diagnostic, _entries(journal, "diagnostic")))


def _diagnostic(data: Mapping[str, Any]) -> Diagnostic:
    def span(of: Mapping[str, Any]) -> Span | None:
        return Span(of["file"], of["line"] or 0, of["column"] or 0) if of["file"] else None

    notes = tuple(Note(each["message"], span(each), each["pe"] and Point(*each["pe"])) for each in data["notes"])
    pes = tuple(Point(*each) for each in data["pes"])
    return Diagnostic(Severity(data["severity"]), data["code"], data["message"], span(data), pes, data["cycle"], notes)


def record_profiles() -> None:
    """Those of the runs that have stopped in this process."""
    from meshwright.engine.runs import recording

    while recording.profiles:
        _append({"profile": recording.profiles.pop(0)})


def profiles(journal: Path) -> list[dict[str, Any]]:
    return _entries(journal, "profile")


def record_failure(what: str) -> None:
    """This process is about to end in failure."""
    _append({"failure": what})


def record_exception(headline: str) -> None:
    _append({"exception": headline})


def exceptions(journal: Path) -> list[str]:
    """The first line of each that ended a process."""
    return _entries(journal, "exception")


def record_override(name: str) -> None:
    _append({"override": name})


def overridden(journal: Path) -> set[str]:
    """Those of a sweep's values that some `cslc` took."""
    return set(_entries(journal, "override"))


def ignored_failure(journal: Path) -> Diagnostic | None:
    """For a command that ended with status 0."""
    if not (failures := _entries(journal, "failure")):
        return None
    message = (
        f"the status is 0, but {plural(len(failures), 'step')} failed on the way; "
        "a shell stops at a failure only after `set -eo pipefail`"
    )
    return warning("ignored-failure", message, notes=[Note(each) for each in failures[:_FAILURES_SHOWN]])


def summarize(journal: Path, status: int, found: list[Diagnostic]) -> dict[str, Any]:
    """The report of a script, with the faults `found` in it. Its cycles and hops are those of all its runs together."""
    runs = _entries(journal, "run")
    return {
        "ok": status == 0 and not found,
        "status": status,
        "cycles": sum(run["cycles"] for run in runs),
        "host_cycles": sum(run["host_cycles"] for run in runs),
        "pes": max((run["pes"] for run in runs), default=0),
        "hops": sum(run["hops"] for run in runs),
        "runs": runs,
        "diagnostics": _entries(journal, "diagnostic") + [each.to_json() for each in found],
    }


def _entries(journal: Path, kind: str) -> list[Any]:
    entries = map(json.loads, journal.read_text(encoding="utf-8").splitlines())
    return [entry[kind] for entry in entries if kind in entry]


def _append(entry: dict[str, object]) -> None:
    """A journal that cannot take an entry is removed, so that no report is made from a part of it."""
    if (path := os.environ.get(JOURNAL_VARIABLE)) and Path(path).exists():
        line = json.dumps(entry).encode() + b"\n"
        with suppress(OSError), Path(path).open("ab", buffering=0) as journal:
            if journal.write(line) == len(line):  # one write, so that processes cannot mix their lines
                return
        Path(path).unlink(missing_ok=True)
