"""The profile and the trace file that `run --profile` and `run --trace` ask of whichever process simulates."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.files.cache import cache_folder
from meshwright.engine.files.toml_file import read_bytes
from meshwright.engine.runs.profile import Profile
from meshwright.engine.runs.simulator import Simulator
from meshwright.engine.runs.trace_file import write_trace

PROFILE_VARIABLE = "MESHWRIGHT_PROFILE"
"""Holds a name for the program, under which its figures are kept to compare the next run with."""
AGAINST_VARIABLE = "MESHWRIGHT_AGAINST"
TRACE_VARIABLE = "MESHWRIGHT_TRACE"
FULLY_TRACED_PES = 4096
"""On a larger fabric, tracing every PE costs too much to be done unasked."""

profiles: list[dict[str, Any]] = []
"""Those of this process's runs, for its report."""


class Recording:
    def __init__(self, simulator: Simulator[Any]) -> None:
        self._simulator = simulator
        self._program, self._trace = os.environ.get(PROFILE_VARIABLE), os.environ.get(TRACE_VARIABLE)
        if self._trace or (self._program and simulator.image.bounds.area <= FULLY_TRACED_PES):
            simulator.profiler.trace(None)

    def finish(self) -> None:
        if self._program:
            profile = self._simulator.profiler.profile()
            earlier = _earlier(profile, self._program)
            print(profile.text(earlier))
            profiles.append(profile.to_json(earlier))
        if self._trace:
            write_trace(self._simulator.profiler.tracks(None, self._simulator.cycle), Path(self._trace))


def figures_in(report: Path) -> dict[str, int]:
    """Of the profile in what `run --profile --json` printed."""
    try:
        return {str(key): int(each) for key, each in json.loads(read_bytes(report))["profile"]["figures"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        message = "this is not what `meshwright run --profile --json` printed"
        raise DiagnosticError(error("bad-profile", message, Span(str(report)))) from None


def _earlier(profile: Profile, program: str) -> dict[str, int] | None:
    """The figures to compare with. This profile's are kept for the next."""
    kept = cache_folder() / "profiles" / f"{hashlib.sha256(os.fsencode(program)).hexdigest()[:16]}.json"
    earlier = None
    with suppress(OSError, ValueError):
        earlier = json.loads(kept.read_text(encoding="utf-8"))
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(profile.figures()), encoding="utf-8")
    return figures_in(Path(against)) if (against := os.environ.get(AGAINST_VARIABLE)) else earlier
