"""What a `layout` block declares, gathered while it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.csl import types as t
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.sources import Files, Sources
from meshwright.engine.csl.tile import Placement
from meshwright.engine.csl.values import Value
from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Rect
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.routes import RouteTable
from meshwright.engine.sdks.names import Sdk
from meshwright.engine.sdks.verdict import Breach
from meshwright.engine.targets import Target

MEMCPY_WEST, MEMCPY_EAST = 4, 3


@dataclass(frozen=True)
class LayoutOptions:
    """The options of `cslc`."""

    target: Target
    fabric: tuple[int, int] | None = None
    """Its width and height; by default the least that fits."""
    offsets: tuple[int, int] = (0, 0)
    params: Mapping[str, int | float | bool] = field(default_factory=dict)
    colors: Mapping[str, int] = field(default_factory=dict)
    memcpy: bool = False
    channels: int = 1
    west_buffer: int = 0
    east_buffer: int = 0
    import_paths: tuple[str, ...] = ()
    half: Kind = Kind.F16
    most_inlined: int | None = None
    sdk: Sdk | None = None
    warnings_as_errors: bool = False
    breaches: tuple[Breach, ...] = ()
    """Those of the command line itself."""
    shares_programs: bool = True
    """Whether PEs whose params differ may run one program; see `sharing`."""
    files: Files = field(default_factory=Files, compare=False)

    def sources(self) -> Sources:
        sources = Sources(self.target, self.import_paths, self.half, self.files, self.sdk)
        sources.most_inlined = self.most_inlined
        return sources


class TileCode(NamedTuple):
    path: str
    arguments: Mapping[str, Value]
    span: Span | None
    from_host: bool
    """It is the layout's own file, with the command line's params."""


class ExportName(NamedTuple):
    type: t.Type
    mutable: bool
    span: Span | None


class Plan:
    def __init__(self, options: LayoutOptions, progress: Callable[[str], None] | None = None) -> None:
        self.options = options
        self.progress = progress or (lambda doing: None)
        self.span: Span | None = None
        """Of `@set_rectangle`."""
        self.routes = RouteTable(1, 1)
        self.route_indexes: dict[tuple[object, ...], int] = {}
        self.codes: list[TileCode] = []
        self.code_at = np.full((1, 1), -1, np.int32)
        self.code_indexes: dict[tuple[object, ...], int] = {}
        self.export_names: dict[str, ExportName] = {}

    def set_rectangle(self, width: int, height: int, span: Span | None) -> Placement:
        options, target = self.options, self.options.target
        rect, needed = Rect(*options.offsets, width, height), "the rectangle at its offsets"
        least = rect.right, rect.bottom
        if options.memcpy:
            self._check_memcpy(rect)
            least = rect.right + MEMCPY_EAST + options.east_buffer, rect.bottom + 1
            needed = "the rectangle with memcpy's PEs around it"
        fabric = options.fabric or least
        if min(options.offsets) < 0 or least[0] > fabric[0] or least[1] > fabric[1]:
            raise CslError("out-of-bounds", f"{needed} needs --fabric-dims={least[0]},{least[1]} or more")
        if fabric[0] > target.width or fabric[1] > target.height:
            sizes = f"{fabric[0]}x{fabric[1]}, but {target.name} is {target.width}x{target.height}"
            raise CslError("out-of-bounds", f"the fabric is {sizes}")
        self.span, self.routes = span, RouteTable(*fabric)
        self.code_at = np.full(fabric[::-1], -1, np.int32)
        return Placement(rect, *fabric)

    def kernel_rects(self, program: Rect, most: int) -> list[tuple[str, Rect]] | None:
        """Each file with PEs that run it, counted from the program's corner. None if it takes more than `most`."""
        numbers: dict[str, int] = {}
        kernel_of = [numbers.setdefault(code.path, len(numbers)) for code in self.codes]
        found = _rectangles(np.array([*kernel_of, -1])[self.code_at[program.slices]], most)
        paths = list(numbers)
        return None if found is None else [(paths[number], rect) for number, rect in found]

    def _check_memcpy(self, rect: Rect) -> None:
        west = MEMCPY_WEST + self.options.west_buffer
        if rect.x < west or rect.y < 1:
            raise CslError("out-of-bounds", f"memcpy needs --fabric-offsets={west},1 or more")
        if self.options.channels > rect.height:
            raise CslError("out-of-bounds", f"--channels cannot be more than the rectangle's height, {rect.height}")


def _rectangles(grid: NDArray[np.int64], most: int) -> list[tuple[int, Rect]] | None:
    """Each run of equal numbers in a row, merged with the same run in the rows below it.

    Negative numbers are gaps. None if there are more than `most` rectangles.
    """
    found: list[tuple[int, Rect]] = []
    above: dict[tuple[int, int, int], int] = {}
    for y, row in enumerate(grid):
        edges = [0, *(np.flatnonzero(np.diff(row)) + 1).tolist(), len(row)]
        runs = [(int(row[start]), start, end - start) for start, end in pairwise(edges)]
        current = {}
        for number, x, width in runs:
            if number < 0:
                continue
            index = current[number, x, width] = above.get((number, x, width), len(found))
            if index == len(found):
                found.append((number, Rect(x, y, width, 0)))
            found[index] = number, found[index][1]._replace(height=found[index][1].height + 1)
        above = current
        if len(found) > most:
            return None
    return found
