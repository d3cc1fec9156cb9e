"""Types into the language service at random: python tests/benchmarks/language_fuzz.py MINUTES [FOLDER]

It types a stretch of one CSL file or design after another, from the samples or from FOLDER. It writes nothing.
"""

import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import meshwright.samples
from meshwright.engine.language.texts import real
from meshwright.engine.language.workspace import Workspace
from support.typing_at_random import type_file

STRETCH = 60

if __name__ == "__main__":
    folder = Path(sys.argv[2]) if sys.argv[2:] else Path(meshwright.samples.__file__).parent
    files, seed = sorted([*folder.rglob("*.csl"), *folder.rglob("*.mesh.toml")]), 0
    end = time.monotonic() + 60 * float(sys.argv[1])
    while time.monotonic() < end:
        generator = random.Random(seed := seed + 1)
        workspace, file = Workspace(), real(generator.choice(files))
        print(seed, file, flush=True)
        workspace.edit(file, workspace.texts.text(file))
        workspace.check()
        type_file(workspace, file, generator, most=STRETCH)
    print(f"no exception in {seed * STRETCH:,} keys")
