"""A run's profile as data, and as text beside the run before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Direction, Point

_LEGS_SHOWN = 6


class Link(NamedTuple):
    pe: Point
    toward: Direction
    wavelets: int
    contended: int
    """Cycles that wavelets waited because another color had the link."""
    blocked: int
    """Cycles that wavelets waited because the receiver had no room, or did not take them."""
    label: str = ""
    """If its PE and direction do not name it."""

    @property
    def name(self) -> str:
        return self.label or f"{self.pe} {str(self.toward.name).lower()}"

    @property
    def stalls(self) -> int:
        return self.contended + self.blocked

    @property
    def cause(self) -> str:
        if not self.stalls:
            return ""
        return "full link" if self.contended > self.blocked else "slow receiver"


class Cost(NamedTuple):
    """Cycles, summed over the PEs."""

    name: str
    cycles: int
    runs: int = 0
    span: Span | None = None
    text: str = ""
    """Of a line, whose name is that of its function."""


class Bound(StrEnum):
    COMPUTE = "compute"
    LINK = "link"
    MEMORY = "memory"
    TRANSFERS = "transfers"
    LATENCY = "latency"
    HOST = "host"

    @property
    def noun(self) -> str:
        return {Bound.LINK: "a link", Bound.HOST: "the host", Bound.TRANSFERS: "starting transfers"}.get(self, self)


class Leg(NamedTuple):
    """A stretch of the critical path."""

    start: int
    end: int
    bound: Bound
    name: str
    pe: Point | None
    span: Span | None


class Load(NamedTuple):
    pes: int = 0
    work: int = 0
    """The cycles that all the cores have spent."""
    flops: int = 0
    peak: int = 0
    """Flops a cycle on one PE, in multiply-adds of the precision that is used most."""
    busiest: int = 0
    """The most cycles that one core has worked."""
    fullest: int = 0
    """The most wavelets that one link has carried."""


class Row(NamedTuple):
    name: str
    figure: int
    change: str
    detail: str
    span: Span | None = None
    pe: Point | None = None
    key: str = ""
    """What it is matched by in another run, if not its name."""


class Profile(NamedTuple):
    cycles: int
    links: tuple[Link, ...]
    tasks: tuple[Cost, ...]
    """From dispatch to return, so with the waits of blocking operations."""
    lines: tuple[Cost, ...]
    hints: tuple[Cost, ...]
    functions: tuple[Cost, ...] = ()
    """Each without those that it calls."""
    path: tuple[Leg, ...] = ()
    """Empty if the run was not traced."""
    load: Load = Load()
    work_by_line: tuple[tuple[Span, float], ...] = ()
    """The share of every line that has a noticeable one."""
    unit: str = "wavelets"
    """What links carry."""
    is_chain: bool = True
    """Whether each leg of the path waits for the PE of the one before. On a card it waits for the host."""

    @property
    def shares(self) -> Counter[Bound]:
        """Of the run's cycles. With no critical path, they are told from the busiest core and the fullest link."""
        if not self.path:
            busiest, fullest = self.load.busiest, self.load.fullest
            compute, link = (busiest, 0) if busiest > fullest else (0, fullest)
            return Counter({Bound.COMPUTE: compute, Bound.LINK: link, Bound.LATENCY: self.cycles - compute - link})
        shares = Counter[Bound]()
        for leg in self.path:
            shares[leg.bound] += leg.end - leg.start
        return shares

    @property
    def bound(self) -> Bound:
        return self.shares.most_common(1)[0][0]

    @property
    def flops_a_cycle(self) -> float:
        """On each PE."""
        return self.load.flops / max(self.cycles * self.load.pes, 1)

    def verdict(self) -> list[str]:
        if not self.cycles:
            return ["No cycle has run."]
        of = "the critical path" if self.path else "the run, going by its busiest core and link"
        said = [f"Bound by {self.bound.noun}: {self.shares[self.bound] / self.cycles:.0%} of {of}."]
        if self.bound is Bound.COMPUTE and self.lines and (line := self.lines[0]).span:
            said.append(f"{self._share(line)} of the cores' work is on {line.span.brief}, in {line.name}.")
        elif self.bound is Bound.LINK and self.links:
            link = max(self.links, key=lambda each: (each.wavelets, each.contended))
            said.append(f"The link {link.name} carries {link.wavelets:,} {self.unit}.")
        elif self.bound is Bound.TRANSFERS:
            said.append("A core starts them one by one: use more cores, or a layout with longer runs of pages.")
        if self.load.flops:
            share = self.flops_a_cycle / self.load.peak
            said.append(
                f"{self.flops_a_cycle:.2g} flops a cycle on each PE: {share:.1%} of the peak of {self.load.peak}."
            )
        return said

    def tables(self, earlier: Mapping[str, int] | None = None) -> dict[str, list[Row]]:
        """By title. `earlier` is the `figures` of another run, to compare with."""
        pes = max(self.load.pes, 1)
        tables = {
            "Run (cycles)": [Row("whole run", self.cycles, "", "")],
            "Hints (cycles to gain, a PE)": [
                Row(_place(each), -(-each.cycles // pes), "", each.name, each.span, key=each.name)
                for each in self.hints
            ],
            "Critical path (cycles)": self._legs(),
            "Lines (cycles, all PEs)": [
                Row(
                    _place(each),
                    each.cycles,
                    "",
                    f"{self._share(each):>4}  {each.text}",
                    each.span,
                    key=f"{each.name} {' '.join(each.text.split())}",
                )
                for each in self.lines
            ],
            "Functions (cycles, all PEs)": [
                Row(each.name, each.cycles, "", f"{self._share(each):>4}", each.span) for each in self.functions
            ],
            "Tasks (cycles, all PEs)": [
                Row(
                    f"{each.name} {_place(each)}".strip(),
                    each.cycles,
                    "",
                    f"{each.runs:,} × {each.cycles / each.runs:,.0f}",
                    each.span,
                    key=each.name,
                )
                for each in self.tasks
            ],
            "Links (stall cycles)": [
                Row(each.name, each.stalls, "", f"{each.cause}  {each.wavelets:,} {self.unit}".strip(), pe=each.pe)
                for each in self.links
            ],
        }
        return {title: list(_compared(title, rows, earlier or {})) for title, rows in tables.items() if rows}

    def figures(self) -> dict[str, int]:
        return {row.key: row.figure for rows in self.tables().values() for row in rows}

    def text(self, earlier: Mapping[str, int] | None = None) -> str:
        return "\n".join([*self.verdict(), *_lines(self.tables(earlier), compared=bool(earlier))])

    def to_json(self, earlier: Mapping[str, int] | None = None) -> dict[str, Any]:
        def plain(record: Any) -> dict[str, Any]:
            fields: dict[str, Any] = record._asdict()
            span = fields.pop("span", None)
            return fields | ({"file": span.file, "line": span.line} if span else {})

        figures, shares = self.figures(), self.shares
        return {
            "cycles": self.cycles,
            "bound": self.bound,
            "verdict": " ".join(self.verdict()),
            "shares": {each: shares[each] for each in Bound},
            "flops": self.load.flops,
            "flops_per_cycle": self.flops_a_cycle,
            "peak_flops_per_cycle": self.load.peak,
            **{
                name: list(map(plain, getattr(self, name))) for name in ("path", "lines", "functions", "tasks", "hints")
            },
            "links": [
                plain(each) | {"toward": str(each.toward.name).lower(), "label": each.name} for each in self.links
            ],
            "figures": figures,
            "changes": {key: each - earlier[key] for key, each in figures.items() if earlier and key in earlier},
        }

    def _share(self, cost: Cost) -> str:
        return f"{cost.cycles / max(self.load.work, 1):.0%}"

    def _legs(self) -> list[Row]:
        """Those of one kind and name together, each at the PE of its longest."""
        totals = Counter[tuple[Bound, str]]()
        for leg in self.path:
            totals[leg.bound, leg.name] += leg.end - leg.start
        longest = {(leg.bound, leg.name): leg for leg in sorted(self.path, key=lambda leg: leg.end - leg.start)}
        return [
            Row(
                name,
                cycles,
                "",
                f"{cycles / self.cycles:>4.0%}  {bound}",
                longest[bound, name].span,
                longest[bound, name].pe,
                f"{bound} {name}",
            )
            for (bound, name), cycles in totals.most_common(_LEGS_SHOWN)
        ]


def _place(cost: Cost) -> str:
    return cost.span.brief if cost.span else ""


def _compared(title: str, rows: list[Row], earlier: Mapping[str, int]) -> Iterator[Row]:
    """No key has a line's number, since an edit moves every line below it."""
    seen = Counter[str]()
    for row in rows:
        key = f"{title} {row.key or row.name}"
        seen[key] += 1
        if seen[key] > 1:
            key += f" #{seen[key]}"
        yield row._replace(key=key, change=_change(row.figure, earlier.get(key)))


def _change(figure: int, before: int | None) -> str:
    if before is None:
        return ""
    return "same" if figure == before else f"{figure - before:+,}"


def _lines(tables: Mapping[str, list[Row]], compared: bool) -> Iterator[str]:
    width = max(len(row.name) for rows in tables.values() for row in rows)
    if compared:
        yield "Changes are against the earlier profile."
    for title, rows in tables.items():
        yield title
        for row in rows:
            change = f" {row.change:>10}" if compared else ""
            yield f"  {row.name:<{width}} {row.figure:>12,}{change}  {row.detail}".rstrip()
