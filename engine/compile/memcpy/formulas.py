"""The places and sizes of a memcpy design as expressions of its parameters, for what is written to fit any size."""

from __future__ import annotations

import ast
import math
from collections import Counter
from typing import NamedTuple

from meshwright.engine.compile.memcpy.sites import Cutting
from meshwright.engine.design.expressions import names_in, parse
from meshwright.engine.design.model import Beside, Design
from meshwright.engine.design.notation import parse_pes, split_condition
from meshwright.engine.design.scope import Scope
from meshwright.engine.design.sums import summed
from meshwright.engine.geometry import Rect
from meshwright.engine.image.wafer import WaferImage


class Area(NamedTuple):
    """A rectangle in the program's coordinates."""

    x: str
    y: str
    width: str
    height: str

    @property
    def right(self) -> str:
        return summed(self.x, self.width)

    @property
    def bottom(self) -> str:
        return summed(self.y, self.height)


def product(*factors: int | str) -> str:
    texts = [str(each) for each in factors]
    constant = math.prod(int(each) for each in texts if each.isdigit())
    named = [f"({each})" for each in texts if not each.isdigit()]
    kept = named if constant == 1 and named else [str(constant), *named]
    return ast.unparse(parse(" * ".join(kept)))


def bounds(node: ast.expr, length: str, scope: Scope) -> tuple[str, str, str]:
    """The start, stop and stride of an index or a slice of PEs."""

    def bound(tree: ast.expr) -> str:
        text = ast.unparse(tree)
        return summed(length, text) if scope.integer(text) < 0 else text

    if not isinstance(node, ast.Slice):
        return bound(node), summed(bound(node), 1), "1"
    start = bound(node.lower) if node.lower else "0"
    stop = bound(node.upper) if node.upper else length
    if scope.integer(start) < 0:  # a slice that starts before the first PE is clipped, as in Python
        start = f"max({start}, 0)"
    return start, stop, ast.unparse(node.step) if node.step else "1"


class Formulas:
    def __init__(self, design: Design, image: WaferImage) -> None:
        assert image.memcpy
        self.design, self.scope, self._rect = design, Scope(design), image.memcpy
        self._placed = {region.name: region.rect for region in image.regions}
        self.pinned: dict[str, None] = {}
        """The parameters that must keep their values, since something that follows from them is given as a number."""
        is_chosen = len(design.regions) > 1 and any(each.at is None for each in design.regions.values())
        self._is_fixed = is_chosen or any(each.ports for each in design.regions.values())
        """Whether the compiler chose places or paths, which suit these sizes alone."""
        if self._is_fixed:
            for region in design.regions.values():
                place = (region.at.gap,) if isinstance(region.at, Beside) else region.at or ()
                self.pin(*region.size, *place)

    def pin(self, *texts: float | str) -> None:
        for name in (name for text in texts for name in names_in(str(text)) if name in self.design.parameters):
            given = self.design.parameters[name]
            if names_in(str(given)):
                self.pin(given)
            else:
                self.pinned[name] = None

    @property
    def program(self) -> Area:
        if self._is_fixed:
            return Area("0", "0", str(self._rect.width), str(self._rect.height))
        east = max(self._placed, key=lambda name: self._placed[name].right)
        south = max(self._placed, key=lambda name: self._placed[name].bottom)
        return Area("0", "0", self.region(east).right, self.region(south).bottom)

    def region(self, name: str) -> Area:
        return Area(*self._in_program(*self._place(name)), *map(str, self.design.regions[name].size))

    def _place(self, name: str) -> tuple[str, str]:
        at = self.design.regions[name].at
        if at is None or self._is_fixed:
            return str(self._placed[name].x), str(self._placed[name].y)
        if not isinstance(at, Beside):
            return str(at[0]), str(at[1])
        (x, y), (width, height) = self._place(at.anchor), self.design.regions[at.anchor].size
        return (summed(x, width, at.gap), y) if at.right_of else (x, summed(y, height, at.gap))

    def _in_program(self, x: int | str, y: int | str) -> tuple[str, str]:
        left, top = str(self._rect.x), str(self._rect.y)
        if not self._is_fixed:
            left = self._place(min(self._placed, key=lambda name: self._placed[name].x))[0]
            top = self._place(min(self._placed, key=lambda name: self._placed[name].y))[1]
        return summed(x, less=left), summed(y, less=top)

    def part(self, area: Area, pes: str) -> Area:
        """`pes` names one rectangle."""
        self.pin(split_condition(pes)[1] or 0)
        starts, sizes = [], []
        for node, start, length in zip(parse_pes(pes), (area.x, area.y), (area.width, area.height), strict=True):
            first, stop, stride = bounds(node, length, self.scope)
            starts.append(summed(start, first))
            if stride == "1":
                sizes.append(summed(stop, less=first))
            else:  # with a stride it is a rectangle only while it names one line
                self.pin(first, stop, stride)
                sizes.append("1")
        return Area(*starts, *sizes)

    def owner(self, target: str) -> Area:
        """Of `region.symbol`, or of a symbol of the whole program."""
        found = self.design.find_symbol(target)
        return self.region(found[0]) if found else self.program

    def group(self, name: str, rect: Rect) -> Area:
        table = self.design.groups[name]
        if table.at and table.size:
            return Area(*self._in_program(*table.at), *map(str, table.size))
        self.pin(*(table.run or ()), *(table.rows or ()), table.cores or 0)
        return Area(*self._in_program(rect.x, rect.y), str(rect.width), str(rect.height))

    def tensor(self, cutting: Cutting) -> Area:
        """All the PEs that have a shard."""
        table, placed = self.design.tensors[cutting.tensor.name], cutting.tensor
        assert placed.group
        if table.fills:
            return self.part(self.owner(table.fills), table.pes or "all")
        if table.group:
            return self.group(table.group, placed.repeated_over or placed.group.blocks[0])
        down, across = map(str, table.grid or cutting.grid)
        return Area(*self._in_program(*table.at or (0, 0)), across, down)

    def grid(self, cutting: Cutting) -> tuple[str, str]:
        table, area = self.design.tensors[cutting.tensor.name], self.tensor(cutting)
        if table.grid:
            return str(table.grid[0]), str(table.grid[1])
        if table.attribute:
            self.pin(area.width, area.height)
            return str(cutting.grid[0]), str(cutting.grid[1])
        count, layout = product(area.width, area.height), str(table.layout)
        return {"height_sharded": (count, "1"), "width_sharded": ("1", count)}.get(layout, (area.height, area.width))

    def matrix(self, cutting: Cutting) -> tuple[str, str]:
        table = self.design.tensors[cutting.tensor.name]
        if table.collapse or table.attribute:
            self.pin(*table.shape)
            return str(cutting.matrix[0]), str(cutting.matrix[1])
        return product(*table.shape[:-1]), product(*table.shape[-1:])

    def halo(self, cutting: Cutting) -> tuple[str, str]:
        down, across = self.design.tensors[cutting.tensor.name].halo or (0, 0)
        return str(down), str(across)

    def length(self, cutting: Cutting) -> str:
        """Of a shard."""
        sides = zip(self.matrix(cutting), self.grid(cutting), self.halo(cutting), strict=True)
        return product(*(summed(share_of(side, parts), product(2, halo)) for side, parts, halo in sides))


def share_of(side: str, parts: str) -> str:
    """`side` divided by `parts`, and rounded up."""
    if side.isdigit() and parts.isdigit():
        return str(-(-int(side) // int(parts)))
    factors = _factors(parse(side))
    wanted = [each for each in _factors(parse(parts)) if each != "1"]
    if not Counter(wanted) - Counter(factors):
        return product(*(Counter(factors) - Counter(wanted)).elements())
    return f"({summed(side, parts, -1)}) // ({parts})"


def _factors(node: ast.expr) -> list[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return [*_factors(node.left), *_factors(node.right)]
    return [ast.unparse(node)]
