import csv
import io

from meshwright.engine.sweeps import tables
from meshwright.engine.sweeps.points import Outcome, SweepPoint
from meshwright.engine.sweeps.sweep import Row

NAMES = ["width", "cycles"]
ROWS = [
    Row(SweepPoint("wse3", (("width", "-4"), ("cycles", "0.5"))), Outcome("ok", 1700, 2e-6, 1200, "(1,2) east", 32)),
    Row(SweepPoint("=a()", (("width", "-n"), ("cycles", "+1+1"))), Outcome("failed", problem='@x: "a", b\nc')),
]


def test_text():
    assert tables.as_text(NAMES, ROWS).splitlines() == [
        "target  width  cycles  result  cycles  time   memory  hottest link",
        "wse3       -4     0.5  ok       1,700  2 µs  1,200 B  (1,2) east: 32",
        "=a()       -n    +1+1  failed",
        "",
        '=a() width=-n cycles=+1+1: @x: "a", b',
        "c",
    ]


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    good, bad = csv.DictReader(io.StringIO(tables.as_csv(NAMES, ROWS), newline=""))
    assert (good["width"], good["set cycles"], good["cycles"], good["device_seconds"]) == ("-4", "0.5", "1700", "2e-06")
    assert [bad[key] for key in ("target", "width", "set cycles", "cycles")] == ["'=a()", "'-n", "'+1+1", ""]
    assert bad["problem"] == '\'@x: "a", b\nc'


def test_json():
    good, bad = tables.as_json(ROWS)
    assert (good["parameters"], good["ok"], good["cycles"]) == ({"width": -4, "cycles": 0.5}, True, 1700)
    assert (bad["parameters"]["width"], bad["ok"], bad["result"], bad["cycles"]) == ("-n", False, "failed", None)
