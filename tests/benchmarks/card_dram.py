"""The model against DRAM read rates that the komorebi project measured on one P150A, in GB/s."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.cards import read_rate


def rows(*numbers, length=10):
    return [12 * row + column for row in numbers for column in range(length)]


def columns(*numbers):
    return [12 * row + column for column in numbers for row in range(10)]


PAGES, TILES = (2048, 2048), (1024, 1088)
MEASURED = [
    ("10 in row 0", rows(0), PAGES, 274.8, 105.2),
    ("10 in column 0", columns(0), PAGES, 123.6, 235.5),
    ("12 in row 0", rows(0, length=12), PAGES, 292.5, 110.1),
    ("10 each in rows 0 and 5", rows(0, 5), PAGES, 307.4, 189.3),
    ("10 each in columns 0 and 6", columns(0, 6), PAGES, 227.6, 250.9),
    ("all 120", range(120), TILES, 403.6, 246.7),
]

for name, cores, pages, *rates in MEASURED:
    for noc, measured in enumerate(rates):
        model = read_rate(cores, noc, *pages)
        print(f"{name}, NoC {noc}: model {model:.1f}, measured {measured}, {model / measured - 1:+.0%}", flush=True)
