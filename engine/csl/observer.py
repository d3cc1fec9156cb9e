"""How an editor looks on while the compiler works. No other compile has an observer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from meshwright.engine.csl import syntax as s
    from meshwright.engine.csl import types as t
    from meshwright.engine.csl.context import Context
    from meshwright.engine.csl.tile import Placement
    from meshwright.engine.csl.values import Place, Value
    from meshwright.engine.diagnostics import Span
    from meshwright.engine.image.program import Program

Cells = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The rows and columns of some PEs."""


class Observer(Protocol):
    """Under one, a file with syntax errors is compiled as far as it parses, and `@comptime_print` is silent."""

    is_guessing: bool
    """Its params are made up, so a top-level comptime block goes on after a statement that fails."""

    def working(self) -> None:
        """Called often. It may raise, to end the compile."""

    def entered(self, block: s.Block) -> None: ...

    def declared(self, name: str, span: Span, place: Place) -> None:
        """A local name has its meaning."""

    def stand_in(self, cx: Context, param: s.VariableDeclaration, type: t.Type | None) -> Value | None:
        """For a param that is given no value."""

    def laid_out(self, cx: Context) -> None:
        """A layout block has run, with or without errors."""

    def compiled(self, cx: Context, file: str, arguments: Mapping[str, Value], program: Program | None) -> None: ...

    def placed(self, file: str, arguments: Mapping[str, Value], placement: Placement | None, cells: Cells) -> None:
        """These PEs run a kernel that has been compiled."""


OBSERVER: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    """For the compiles of this thread."""
    before = OBSERVER.set(observer)
    try:
        yield
    finally:
        OBSERVER.reset(before)
