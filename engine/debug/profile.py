"""Where a run's cycles went."""

from __future__ import annotations

from collections import Counter

import numpy as np

from meshwright.engine.diagnostics import Diagnostic, Severity, Span
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.loop import fields as F

_BUSIEST = 4


def cycles_by_line(arena: Arena) -> Counter[Span]:
    """Summed over the PEs."""
    lines: Counter[Span] = Counter()
    for index, program in enumerate(arena.code.programs):
        spent = arena.code.column(index, F.SPENT)
        for number in np.flatnonzero(spent).tolist():
            if span := program.code[number].span:
                lines[Span(span.file, span.line)] += int(spent[number])
    return lines


def busiest_lines(arena: Arena) -> list[Diagnostic]:
    lines = cycles_by_line(arena)
    pes = arena.points(arena.cores[arena.w[arena.cores + F.BUSY_UNTIL] >= arena.cycle])
    return [
        Diagnostic(Severity.HINT, "busy-line", f"{cycles / lines.total():.0%} of the cores' work is here", span, pes)
        for span, cycles in lines.most_common(_BUSIEST)
    ]
