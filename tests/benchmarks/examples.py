"""Runs every `commands*.sh` under a folder, such as a checkout of Cerebras/sdk-examples, and counts those that pass.

The programs check their own results, and some of their host scripts need scipy, pandas or matplotlib.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from meshwright.engine.hosts.environment import script_environment

UNEXPANDED = "%python_sdk_paint"
"""Some were published with this in place of their host command."""


def failure(script):
    """Why it failed, or None."""
    script.write_text(script.read_text().replace(UNEXPANDED, "cs_python run.py"))
    environment = {**script_environment(), "MPLBACKEND": "Agg"}
    command = ["timeout", "300", "bash", "-e", script.name]
    done = subprocess.run(command, cwd=script.parent, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return f"status {done.returncode}: {done.stderr.decode(errors='replace')[-300:]}" if done.returncode else None


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
if not any(folder.rglob("commands*.sh")):
    parser.error(f"there is no commands*.sh under {folder}")
with tempfile.TemporaryDirectory() as scratch:
    copy = shutil.copytree(folder, Path(scratch, "examples"), symlinks=True, ignore=shutil.ignore_patterns(".git"))
    scripts, passed = sorted(copy.rglob("commands*.sh")), 0
    for script in scripts:
        started, why = time.monotonic(), failure(script)
        passed += not why
        print(f"{time.monotonic() - started:6.1f} s  {script.relative_to(copy)}  {why or 'passes'}", flush=True)
print(f"{passed} of {len(scripts)} pass")
sys.exit(passed < len(scripts))
