"""A long fuzz of the attribute parser: `python tests/benchmarks/layout_fuzz.py [ROUNDS] [SEED]`."""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.layouts import fuzz_parser

rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
read = fuzz_parser(random.Random(sys.argv[2] if len(sys.argv) > 2 else None), rounds)
print(f"{rounds:,} damaged texts: {read:,} read, the rest diagnosed")
