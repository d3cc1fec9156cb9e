"""The topology and costs of a card."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from itertools import groupby, pairwise
from typing import Any

from meshwright.engine.geometry import Point, Rect
from meshwright.engine.targets.fields import Check, checked, invalid, list_of, one_of, positive, whole

MAX_NOC_SIDE = 64
_SLOWEST_RATE = 1e-9


@dataclass(frozen=True)
class CardSpec:
    """Places are NoC 0 coordinates, and times are cycles. docs/card-timing.md says where each figure comes from."""

    noc_width: int
    noc_height: int
    columns: tuple[int, ...]
    """The NoC x of each column of cores."""
    rows: tuple[int, ...]
    banks: tuple[tuple[Point, Point], ...]
    """For each DRAM bank, the tile that answers on NoC 0 and the one that answers on NoC 1."""
    host: Point
    """The PCIe tile."""
    bank_bytes: int = 2**30
    reserved_bytes: int = 0
    """L1 that firmware and kernels take from each core."""
    flit_bytes: int = 32
    packet_bytes: int = 8192
    hop_cycles: int = 9
    port_cycles: int = 5
    """From a tile into its router, or back."""
    issue_cycles: int = 21
    """For a core to start one transfer."""
    answer_cycles: int = 34
    """For a core's L1 to begin answering a read."""
    bank_cycles: int = 480
    """For a DRAM bank to begin answering a read."""
    bank_bytes_per_cycle: float = 23.2
    host_cycles: int = 700
    host_bytes_per_cycle: float = 16.0
    local_bytes_per_cycle: float = 64.0
    """Of a copy or a combination within one core."""
    reads_in_flight: int = 16
    dispatch_cycles: int = 1600
    """The dispatcher's time for one command."""
    command_cycles: int = 1051
    """An empty command's time on a core."""
    access_cycles: int = 120
    """For a data movement kernel to work out one read or write, and start it."""
    l1_bytes_per_cycle: float = 28.0
    """At which a core's L1 answers reads."""
    alignment: int = 32
    """Of a page in DRAM, and of what ttnn allocates anywhere."""
    ttnn_dispatch: str = "none"
    """Whether ttnn keeps the last `row` or `column` of cores for itself."""

    @property
    def panels(self) -> tuple[range, ...]:
        """The runs of columns that are neighbours on the NoC."""
        runs = [list(run) for _, run in groupby(range(len(self.columns)), key=lambda at: self.columns[at] - at)]
        return tuple(range(run[0], run[-1] + 1) for run in runs)

    @property
    def compute_grid(self) -> Rect:
        """The cores that ttnn offers."""
        kept = self.ttnn_dispatch
        return Rect(0, 0, len(self.columns) - (kept == "column"), len(self.rows) - (kept == "row"))

    def tile(self, core: int) -> Point:
        """Where a core is on the NoC."""
        row, column = divmod(core, len(self.columns))
        return Point(self.columns[column], self.rows[row])


class _Dispatch(StrEnum):
    ROW = "row"
    COLUMN = "column"
    NONE = "none"


def _place(field: str, value: Any) -> Point:
    return Point(*list_of(whole(0), 2)(field, value))


def _rate(field: str, value: Any) -> float:
    if (rate := positive(field, value)) < _SLOWEST_RATE:
        raise invalid(f"{field} must be at least {_SLOWEST_RATE}, not {value!r}")
    return rate


_CYCLES = whole(0, 10**9)
_CHECKS: dict[str, Check] = {
    **{field.name: _CYCLES for field in fields(CardSpec) if field.name.endswith("_cycles")},
    **{field.name: _rate for field in fields(CardSpec) if field.name.endswith("_per_cycle")},
    **dict.fromkeys(("noc_width", "noc_height"), whole(1, MAX_NOC_SIDE)),
    **dict.fromkeys(("columns", "rows"), list_of(whole(0))),
    **dict.fromkeys(("bank_bytes", "flit_bytes", "packet_bytes", "reads_in_flight", "alignment"), whole(1)),
    "ttnn_dispatch": one_of(_Dispatch),
    "banks": list_of(list_of(_place, 2)),
    "host": _place,
    "reserved_bytes": whole(0),
}


def card_spec(base: CardSpec | None, given: Mapping[str, Any], width: int | None, height: int | None) -> CardSpec:
    """`base` with some fields replaced, cut to `width` by `height` cores where those are given."""
    changes = checked("card", given, _CHECKS)
    if base is None:
        width, height = width or len(changes.get("columns", ())), height or len(changes.get("rows", ()))
        if not (width and height):
            raise invalid("a card needs width and height")
        base = _plain_card(width, height)
    values = vars(base) | changes
    for side, size, line in (("width", width, "columns"), ("height", height, "rows")):
        listed = len(values[line])
        if size is not None and (size > listed or (line in changes and size != listed)):
            raise invalid(f"{side} is {size}, but card.{line} gives the NoC places of {listed} {line}")
        values[line] = values[line][:size]
    spec = CardSpec(**values)
    if not spec.compute_grid.area:  # the only line of cores
        spec = replace(spec, ttnn_dispatch="none")
    _check_places(spec)
    return spec


def _plain_card(width: int, height: int) -> CardSpec:
    """Cores side by side, with the host and a DRAM bank for each row in a column to their west."""
    if max(width, height) >= MAX_NOC_SIDE:
        raise invalid(f"a card's width and height are at most {MAX_NOC_SIDE - 1}, not {width} and {height}")
    rows = tuple(range(1, height + 1))
    banks = tuple((Point(0, y), Point(0, y)) for y in rows)
    return CardSpec(width + 1, height + 1, tuple(range(1, width + 1)), rows, banks, Point(0, 0))


def _check_places(spec: CardSpec) -> None:
    for name, line, size in (("columns", spec.columns, spec.noc_width), ("rows", spec.rows, spec.noc_height)):
        if not line or line[-1] >= size or any(a >= b for a, b in pairwise(line)):
            raise invalid(f"card.{name} must rise, and stay below the NoC's size of {size}; it is {list(line)}")
    if not spec.banks:
        raise invalid("card.banks must name at least one DRAM bank")
    for name, tile in [("host", spec.host), *(("banks", tile) for bank in spec.banks for tile in bank)]:
        if tile.x >= spec.noc_width or tile.y >= spec.noc_height:
            raise invalid(f"card.{name} names {tile}, which is outside the {spec.noc_width}x{spec.noc_height} NoC")
        if tile.x in spec.columns and tile.y in spec.rows:
            raise invalid(f"card.{name} names {tile}, where a core is")
