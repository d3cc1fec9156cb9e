"""A compiled wafer layout: what the simulator loads and the IDE draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Span, plural
from meshwright.engine.geometry import Edge, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.program import Program
from meshwright.engine.image.routes import Route, RouteTable
from meshwright.engine.sdks.names import SDKS, Sdk


class PlacedPort(NamedTuple):
    region: str
    name: str
    is_input: bool
    edge: Edge
    rect: Rect
    """Its PEs."""
    color: int | None
    span: Span | None = None


class PlacedConnection(NamedTuple):
    name: str
    source: PlacedPort
    destination: PlacedPort
    paths: tuple[tuple[Point, ...], ...]
    """For each lane, every PE from one end to the other. Empty where it could not be routed."""
    span: Span | None = None


class PlacedStream(NamedTuple):
    """The route of `color` at `pe` has `Direction.HOST` as an input or an output."""

    name: str
    is_input: bool
    pe: Point
    color: int | None
    buffer: int = 1024
    """Wavelets that it holds for the host."""
    port: PlacedPort | None = None
    path: tuple[Point, ...] = ()
    span: Span | None = None
    size: int = 0
    """The port's data size."""


class SymbolData(NamedTuple):
    """Bytes that fill the start of a symbol in each PE of a rectangle before the run."""

    rect: Rect
    symbol: str
    data: NDArray[np.uint8]
    """Of shape (height, width, bytes per PE)."""


class OwnValues(NamedTuple):
    """What each of the PEs that share a program has in one of its hidden globals."""

    program: int
    symbol: str
    cells: tuple[NDArray[np.intp], NDArray[np.intp]]
    """Their rows and columns."""
    data: NDArray[np.uint8]
    """A row for each."""


class OwnParam(NamedTuple):
    """One that differs among the PEs that share a program."""

    program: int
    name: str
    cells: tuple[NDArray[np.intp], NDArray[np.intp]]
    texts: NDArray[np.bytes_]


@dataclass(frozen=True, eq=False)
class WaferImage(Image):
    runs_kernels = True

    routes: RouteTable
    programs: tuple[Program, ...]
    program_at: NDArray[np.int32]
    """Of shape (height, width): an index into `programs`, or -1 for a PE with no code."""
    ports: tuple[PlacedPort, ...] = ()
    connections: tuple[PlacedConnection, ...] = ()
    streams: tuple[PlacedStream, ...] = ()
    data: tuple[SymbolData, ...] = ()
    colors: Mapping[str, int] = field(default_factory=dict)
    """The number given to each named color."""
    memcpy: Rect | None = None
    """The PEs that take memcpy commands. A streaming color's routes there have `Direction.HOST` at one end."""
    channels: int = field(default=1, kw_only=True)
    """Of memcpy."""
    origin: Point = field(default=Point(0, 0), kw_only=True)
    """Where its PE (0,0) lies in the machine's fabric. A design leaves out the PEs that memcpy needs around it."""
    taken_by: tuple[Sdk, ...] = field(default=SDKS, kw_only=True)
    own_values: tuple[OwnValues, ...] = field(default=(), kw_only=True)
    own_params: tuple[OwnParam, ...] = field(default=(), kw_only=True)

    def params_at(self, x: int, y: int) -> dict[str, str]:
        """As text. A program that PEs share has those of only one of them."""
        program = self.program(x, y)
        params = dict(program.params) if program else {}
        for number, name, (rows, columns), texts in self.own_params:
            if self.programs[number] is program:
                params[name] = texts[np.flatnonzero((rows == y) & (columns == x))[0]].decode()
        return params

    @property
    def width(self) -> int:
        return self.routes.width

    @property
    def height(self) -> int:
        return self.routes.height

    @property
    def pes_with_code(self) -> int:
        return int(np.count_nonzero(self.program_at >= 0))

    @property
    def contents(self) -> str:
        return f"{plural(self.pes_with_code, 'PE')} with code"

    @property
    def vendors_verdict(self) -> str:
        if self.sdk:
            return f"SDK {self.sdk} would take it"
        if self.taken_by:
            return f"SDK {' and '.join(self.taken_by)} would take it"
        return f"neither SDK {' nor '.join(SDKS)} would take it"

    @property
    def exported_sdk(self) -> Sdk:
        """The one named, or else the newest that takes it."""
        return self.sdk or (self.taken_by or SDKS)[-1]

    def program(self, x: int, y: int) -> Program | None:
        index = self.program_at[y, x] if self.bounds.contains((x, y)) else -1
        return self.programs[index] if index >= 0 else None

    def route(self, x: int, y: int, region: str, color: str) -> Route | None:
        number = self.colors.get(f"{region}.{color}", self.colors.get(color))
        return None if number is None else self.routes.get(x, y, number)

    def source_files(self) -> set[str]:
        spans = [each.span for program in self.programs for each in program.functions if not each.library]
        spans += [route.span for route in self.routes.routes]
        return {*super().source_files(), *(each.file for each in (*self.programs, *spans) if each)}
