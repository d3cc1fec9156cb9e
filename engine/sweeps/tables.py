"""A sweep's rows as text, CSV and JSON."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields

from meshwright.engine.diagnostics import plural
from meshwright.engine.sweeps.points import Outcome, SweepPoint, as_number, as_value
from meshwright.engine.sweeps.sweep import Row

_HEADINGS = {"result": "<", "cycles": ">", "time": ">", "memory": ">", "hottest link": "<"}
_FIELDS = [field.name for field in fields(Outcome)]
_FORMULA_STARTS = tuple("=+-@\t\r")


def format_seconds(seconds: float) -> str:
    scale, unit = next((each for each in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= each[0]), (1e-9, "ns"))
    return f"{seconds / scale:.4g} {unit}"


def _cells(outcome: Outcome | None) -> list[str]:
    if outcome is None:
        return [""] * len(_HEADINGS)
    return [
        f"ok, {plural(outcome.warnings, 'warning')}" if outcome.ok and outcome.warnings else outcome.result,
        "" if outcome.cycles is None else f"{outcome.cycles:,}",
        "" if outcome.device_seconds is None else format_seconds(outcome.device_seconds),
        "" if outcome.memory_bytes is None else f"{outcome.memory_bytes:,} B",
        f"{outcome.hottest_link}: {outcome.link_wavelets:,}" if outcome.hottest_link else "",
    ]


def aligned(names: Sequence[str], rows: Sequence[tuple[SweepPoint, Outcome | None]]) -> list[str]:
    """The heading, then a line for each row."""
    lines = [["target", *names, *_HEADINGS]]
    lines += [[point.target, *dict(point.settings).values(), *_cells(outcome)] for point, outcome in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<", *">" * len(names), *_HEADINGS.values()]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)).rstrip()
        for line in lines
    ]


def as_text(names: Sequence[str], rows: Sequence[Row]) -> str:
    """The table, then each point's problem."""
    problems = [f"{point}: {outcome.problem}" for point, outcome in rows if outcome.problem]
    return "\n".join([*aligned(names, rows), *([""] if problems else []), *problems, ""])


def as_csv(names: Sequence[str], rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["target", *(f"set {n}" if n in ("target", *_FIELDS) else n for n in names), *_FIELDS])
    for point, outcome in rows:
        writer.writerow(map(_inert, [point.target, *dict(point.settings).values(), *astuple(outcome)]))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would evaluate text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) and as_number(cell) is None
    return f"'{cell}" if is_formula else cell


def as_json(rows: Sequence[Row]) -> list[dict[str, object]]:
    return [
        {
            "target": point.target,
            "parameters": {name: as_value(text) for name, text in point.settings},
            "ok": outcome.ok,
            **asdict(outcome),
        }
        for point, outcome in rows
    ]
