"""A run's profile as data, and as text beside the run before it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Direction, Point


class Link(NamedTuple):
    pe: Point
    toward: Direction
    wavelets: int
    contended: int
    """Cycles that wavelets waited because another color had the link."""
    blocked: int
    """Cycles that wavelets waited because the receiver had no room, or did not take them."""

    @property
    def name(self) -> str:
        return f"{self.pe} {str(self.toward.name).lower()}"

    @property
    def stalls(self) -> int:
        return self.contended + self.blocked

    @property
    def cause(self) -> str:
        return "" if not self.stalls else "full link" if self.contended > self.blocked else "slow receiver"


class Cost(NamedTuple):
    """Cycles, summed over the PEs."""

    name: str
    cycles: int
    runs: int = 0
    span: Span | None = None


class Row(NamedTuple):
    name: str
    figure: int
    change: str
    detail: str
    span: Span | None = None
    pe: Point | None = None


class Profile(NamedTuple):
    cycles: int
    links: tuple[Link, ...]
    tasks: tuple[Cost, ...]
    """From dispatch to return, so with the waits of blocking operations."""
    lines: tuple[Cost, ...]
    hints: tuple[Cost, ...]

    def tables(self, earlier: Mapping[str, int] | None = None) -> dict[str, list[Row]]:
        """By title. `earlier` is the `figures` of another run, to compare with."""
        tables = {
            "Run (cycles)": [Row("whole run", self.cycles, "", "")],
            "Links (stall cycles)": [
                Row(each.name, each.stalls, "", f"{each.wavelets:,} wavelets  {each.cause}".strip(), pe=each.pe)
                for each in self.links
            ],
            "Tasks (cycles, all PEs)": [
                Row(_task_name(each), each.cycles, "", f"{each.runs:,} × {each.cycles / each.runs:,.0f}", each.span)
                for each in self.tasks
            ],
            "Lines (cycles, all PEs)": [Row(each.name, each.cycles, "", "", each.span) for each in self.lines],
            "Hints (cycles lost)": [
                Row(each.span.brief if each.span else "", each.cycles, "", each.name, each.span) for each in self.hints
            ],
        }
        return {
            title: [
                row._replace(change=_change(row.figure, (earlier or {}).get(f"{title} {row.name}"))) for row in rows
            ]
            for title, rows in tables.items()
            if rows
        }

    def figures(self) -> dict[str, int]:
        return {f"{title} {row.name}": row.figure for title, rows in self.tables().items() for row in rows}

    def text(self, earlier: Mapping[str, int] | None = None) -> str:
        return "\n".join(_lines(self.tables(earlier), compared=bool(earlier)))


def _task_name(task: Cost) -> str:
    return f"{task.name} {task.span.brief}" if task.span else task.name


def _change(now: int, before: int | None) -> str:
    return "" if before is None else "same" if now == before else f"{now - before:+,}"


def _lines(tables: Mapping[str, list[Row]], compared: bool) -> Iterator[str]:
    width = max(len(row.name) for rows in tables.values() for row in rows)
    if compared:
        yield "Changes are against the previous profile of this program."
    for title, rows in tables.items():
        yield title
        for row in rows:
            change = f" {row.change:>10}" if compared else ""
            yield f"  {row.name:<{width}} {row.figure:>12,}{change}  {row.detail}".rstrip()
