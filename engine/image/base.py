"""What the compiled layouts of wafers and of cards have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

from meshwright.engine.diagnostics import Diagnostic, has_errors
from meshwright.engine.geometry import Point, Rect
from meshwright.engine.image.groups import CoreRun, Group
from meshwright.engine.image.placed import Phase, PlacedGroup, PlacedRegion, PlacedTensor
from meshwright.engine.image.program import Program
from meshwright.engine.image.routes import Route
from meshwright.engine.sdks.names import Sdk
from meshwright.engine.targets import Target


@dataclass(frozen=True, eq=False)
class Image(ABC):
    """One with errors is as complete as could be, for drawing; it cannot be run."""

    runs_kernels: ClassVar[bool] = False
    """Whether its PEs run compiled kernels, which have lines, tasks and variables to debug."""

    target: Target
    _: KW_ONLY
    diagnostics: tuple[Diagnostic, ...] = ()
    regions: tuple[PlacedRegion, ...] = ()
    groups: tuple[PlacedGroup, ...] = ()
    tensors: tuple[PlacedTensor, ...] = ()
    sdk: Sdk | None = None
    """The release of Cerebras's SDK that it was compiled for, and that it runs as."""
    taken_by: tuple[Sdk, ...] = ()
    """The releases that have no rule against it."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    @abstractmethod
    def height(self) -> int: ...

    @property
    def bounds(self) -> Rect:
        return Rect(0, 0, self.width, self.height)

    @property
    def ok(self) -> bool:
        return not has_errors(self.diagnostics)

    @property
    def pes_with_code(self) -> int:
        return 0

    @property
    @abstractmethod
    def contents(self) -> str:
        """In a few words."""

    @property
    def vendors_verdict(self) -> str:
        """Of one with no errors: which releases of the vendor's tools would take it, where we know their rules."""
        return ""

    @property
    def phases(self) -> tuple[Phase, ...]:
        return (Phase((), self.tensors),)

    def bytes_at(self, pe: Point, step: str | None = None) -> dict[str, int]:
        """What a PE's memory holds during a step, or else when it is fullest."""
        return self.phases[0].bytes_at(pe)

    def program(self, x: int, y: int) -> Program | None:
        return None

    def route(self, x: int, y: int, region: str, color: str) -> Route | None:
        """That of a color, by the name that a region knows it by."""
        return None

    def runs_of(self, group: Group) -> Sequence[CoreRun]:
        """The runs of cores by which commands reach a group, on a machine that has them."""
        return ()

    def region_at(self, x: int, y: int) -> PlacedRegion | None:
        return next((region for region in self.regions if region.rect.contains((x, y))), None)

    def region_named(self, name: str) -> PlacedRegion | None:
        return self._regions_by_name.get(name)

    @cached_property
    def _regions_by_name(self) -> dict[str, PlacedRegion]:
        return {region.name: region for region in self.regions}

    def source_files(self) -> set[str]:
        """The user's files that it was compiled from."""
        return {region.span.file for region in self.regions if region.span}
