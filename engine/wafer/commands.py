"""What a host can ask of a wafer. Each names the host line that asked, for reports.

Transfers on different streams go on together. Memcpy commands (all the others) are taken in order by each PE.
Rectangles are in fabric coordinates, and data is one 32-bit word an element.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Rect

Words = NDArray[np.uint32]


class Send(NamedTuple):
    stream: str
    words: Words
    span: Span | None = None


class Receive(NamedTuple):
    """Its result is `length` words."""

    stream: str
    length: int
    span: Span | None = None


class Launch(NamedTuple):
    """Calls an exported function on every PE that has it; done when each has begun it."""

    export: str
    arguments: tuple[int, ...] = ()
    span: Span | None = None


class CopyIn(NamedTuple):
    export: str
    rect: Rect
    words: Words
    """Of shape (height, width, elements per PE)."""
    element_bytes: int
    span: Span | None = None

    @property
    def length(self) -> int:
        return int(self.words.shape[2])


class CopyOut(NamedTuple):
    """Its result has shape (height, width, `length`)."""

    export: str
    rect: Rect
    length: int
    element_bytes: int
    span: Span | None = None


class StreamIn(NamedTuple):
    color: int
    rect: Rect
    words: Words
    """Of shape (height, width, wavelets per PE)."""
    span: Span | None = None

    @property
    def length(self) -> int:
        return int(self.words.shape[2])


class StreamOut(NamedTuple):
    """Its result has shape (height, width, `length`)."""

    color: int
    rect: Rect
    length: int
    span: Span | None = None


Memcpy = Launch | CopyIn | CopyOut | StreamIn | StreamOut
Command = Send | Receive | Memcpy
