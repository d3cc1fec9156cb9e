"""What the IDE runs in child processes. Each prints for the output pane, and returns an exit status."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from meshwright.engine.diagnostics import DiagnosticError, plural
from meshwright.engine.runs import watcher

if TYPE_CHECKING:
    from meshwright.engine.design.model import Design
    from meshwright.engine.image.base import Image

_VALUES_SHOWN = 24


def run_design(design: Design, image: Image) -> int:
    import numpy as np

    from meshwright.engine.steps.run import run_steps

    result = run_steps(design, image)
    watcher.report(result.diagnostics)
    for _, pe, text in result.log:
        print(f"{pe} {text}")
    for name, value in result.values.items():
        shown = np.array2string(
            np.ravel(value), precision=4, threshold=_VALUES_SHOWN, edgeitems=4, max_line_width=10**4
        )
        print(f"{name} = {shown}")
    for each in result.diagnostics:
        print(each)
    held = f"{plural(len(result.checked), 'expectation')} held" if result.checked else "nothing was checked"
    print(f"passed in {plural(result.cycles, 'cycle')}; {held}" if result.ok else f"failed at cycle {result.cycles}")
    return 0 if result.ok else 1


def run_compiled(folder: Path, afresh: bool) -> int:
    """A `cslc` output folder has no host, so its PEs do only what they start by themselves.

    `afresh` compiles its sources as they are now, and leaves the folder alone.
    """
    from meshwright.engine.hosts.sdk.artifacts import load_output
    from meshwright.engine.hosts.sdk.cslc import recompile
    from meshwright.engine.runs.run import Run
    from meshwright.engine.wafer.machine import Wafer

    try:
        image = recompile(folder) if afresh else load_output(folder)
        if not image.ok:
            watcher.show(image)
            return 1
        Run(Wafer(image)).stop()
    except DiagnosticError as problem:
        watcher.report(problem.diagnostics)
        print(problem)
        return 1
    print("Nothing more happens without a host. Open the host script to run this program.")
    return 0


def import_design(script: Path, args: Sequence[str], output: Path) -> int:
    from meshwright.engine.export.importer import import_script
    from meshwright.engine.runs.messages import SOCKET_VARIABLE

    del os.environ[SOCKET_VARIABLE]  # the script runs straight through
    try:
        for each in import_script(script, list(args), output, force=False):
            print(each)
    except DiagnosticError as problem:
        print(problem)
        return 1
    return 0
