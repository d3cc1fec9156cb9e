"""What a simulator shows of itself: only as much as is on screen, and the same for wafers and cards."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.routes import RouteTable


class Activity(IntEnum):
    """In rising order of interest: a cell that covers many PEs shows the highest."""

    EMPTY = 0
    IDLE = 1
    WAITING = 2
    BUSY = 3
    FAULT = 4


class Watch(NamedTuple):
    pe: Point
    variable: str
    """An expression, such as `y[i] - 1`; or raw memory, as `@0x120:32`."""


class Look(NamedTuple):
    """What the user is looking at."""

    window: Rect
    scale: int = 1
    """PEs along each side of a cell of the frame."""
    pe: Point | None = None
    """The PE to inspect."""
    heat: str | None = None
    """One of the simulator's `heat_maps`, or the name of a variable."""
    hex: bool = False
    watches: tuple[Watch, ...] = ()
    timeline: tuple[Point, ...] = ()
    """The PEs whose tracks are shown; a handful at most."""
    profile: bool = False
    path: bool = False
    """Whether the profile is to have the critical path, which takes a while to find."""


class Traffic(NamedTuple):
    """Wavelets that a router holds on one color; on a card, the transfers that leave a core on one NoC."""

    pe: Point
    color: int
    held: int
    toward: int
    """The `Direction` that the first is bound for."""
    stalled: bool


class Progress(NamedTuple):
    """Words that a stream has moved, of those that the host has asked for."""

    done: int
    total: int


@dataclass(frozen=True, eq=False)
class Frame:
    window: Rect
    """The window of the look, cut to the grid."""
    scale: int
    activity: NDArray[np.uint8]
    """An `Activity` for each cell, of shape (rows, columns)."""
    traffic: tuple[Traffic, ...] = ()
    """Only at scale 1."""
    streams: dict[str, Progress] = field(default_factory=dict)
    heat: NDArray[np.float64] | None = None
    """The largest value in each cell; NaN where there is none."""
    routes: RouteTable | None = None
    """Of the window, as they stand now. Only at scale 1, and where a kernel can change them."""


class Origin(NamedTuple):
    """Where and when a wavelet was sent, or a value written."""

    pe: Point
    cycle: int


class Subject(NamedTuple):
    """A value whose origin can be asked for."""

    pe: Point
    place: int
    """Its address, or another place that the simulator has named."""
    name: str = ""
    cycle: int | None = None
    """None for now."""
    turn: int = 0


class Entry(NamedTuple):
    """A row of the inspector."""

    label: str
    value: str = ""
    type: str = ""
    children: tuple[Entry, ...] = ()
    gauge: tuple[int, int] | None = None
    """Used and capacity."""
    span: Span | None = None
    origin: Origin | None = None
    subject: Subject | None = None
    address: int = 0
    """Of its first number in the memory of the PE that it is shown for; 0 if it has none."""


class Inspection(NamedTuple):
    pe: Point
    title: str
    entries: tuple[Entry, ...]
    span: Span | None = None
    """The source line that the PE is on."""


class SliceKind(IntEnum):
    """In order of nesting."""

    TASK = 1
    OPERATION = 2
    STALL = 3


class Slice(NamedTuple):
    start: int
    end: int
    name: str
    kind: SliceKind
    span: Span | None = None


class Track(NamedTuple):
    pe: Point
    label: str
    slices: tuple[Slice, ...]
    """In order of their start, the outer first."""
