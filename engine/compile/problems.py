"""Collects diagnostics, so that a compile goes on past a fault and reports them all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error, suggest
from meshwright.engine.geometry import Point, Rect

MAX_MARKED_PES = 1 << 14


class Problems(list[Diagnostic]):
    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except DiagnosticError as problem:
            self.extend(problem.diagnostics)


def unknown_region(name: str, known: Iterable[str], span: Span | None) -> DiagnosticError:
    return DiagnosticError(error("unknown-region", f"there is no region {name!r}{suggest(name, known)}", span))


def marked(mask: NDArray[np.bool_], rect: Rect) -> tuple[Point, ...]:
    """The PEs of a rectangle that a diagnostic marks. Of very many, it marks the first."""
    ys, xs = (axis[:MAX_MARKED_PES] for axis in np.nonzero(mask))
    return tuple(map(Point, (xs + rect.x).tolist(), (ys + rect.y).tolist()))


def all_of(rect: Rect) -> tuple[Point, ...]:
    return tuple(islice(rect.points(), MAX_MARKED_PES))
