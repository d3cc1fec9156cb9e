"""Prints the table of single operations in docs/timing.md: our cycles beside recorded ones."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.wafer_timings import timings

with tempfile.TemporaryDirectory() as folder:
    print("| Operation | Wafer | Recorded | Ours | Error |\n|---|---|---|---|---|")
    for each in timings(Path(folder)):
        print(f"| {each.name} | {each.arch} | {each.recorded:,g} | {each.ours:,.5g} | {round(100 * each.error):+}% |")
