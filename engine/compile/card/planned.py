"""A card design's step, with its cores and tensors worked out."""

from __future__ import annotations

from dataclasses import dataclass

from meshwright.engine.card.commands import Plan
from meshwright.engine.card.handlers import BUILT_INS
from meshwright.engine.card.transfers import Resident
from meshwright.engine.design.card import CommandStep, LoadStep, ReshardStep
from meshwright.engine.design.fields import Step
from meshwright.engine.diagnostics import Span
from meshwright.engine.targets import Target


@dataclass(frozen=True)
class PlannedStep:
    name: str
    table: Step
    span: Span | None
    groups: tuple[tuple[int, ...], ...] = ()
    """The cores of each command that it sends. Those of a queued command only count."""
    source: Resident | None = None
    result: Resident | None = None
    """The tensor whose contents are its value."""
    args: tuple[int, ...] = ()
    noc: int | None = None
    plan: Plan | None = None
    """Of a collective or a stream."""
    circular_bytes: int = 0
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()

    @property
    def cores(self) -> set[int]:
        return {core for group in self.groups for core in group}

    def possible_cores(self, target: Target) -> list[int]:
        """A queued command may be given any."""
        return list(range(target.num_cores)) if self.is_queued else sorted(self.cores)

    @property
    def uses(self) -> frozenset[str]:
        return self.reads | self.writes

    @property
    def replaces(self) -> frozenset[str]:
        """The tensors that it fills, whatever they held."""
        return self.writes if isinstance(self.table, LoadStep | ReshardStep) else frozenset()

    @property
    def handler(self) -> str | None:
        return self.table.command if isinstance(self.table, CommandStep) else None

    @property
    def runs_python(self) -> bool:
        return self.handler is not None and self.handler not in BUILT_INS

    @property
    def is_queued(self) -> bool:
        return isinstance(self.table, CommandStep) and self.table.queued_cores is not None

    @property
    def waits(self) -> bool:
        return getattr(self.table, "wait", True)

    @property
    def is_exclusive(self) -> bool:
        """Only commands leave it to the design: whatever moves data between cores is always exclusive."""
        return getattr(self.table, "exclusive", True)
