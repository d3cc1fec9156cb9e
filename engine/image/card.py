"""A compiled card layout. A card has no routes and no compiled kernels, only groups and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point
from meshwright.engine.image.base import Image
from meshwright.engine.image.groups import CoreRun, Group
from meshwright.engine.image.placed import Phase


@dataclass(frozen=True, eq=False)
class CardImage(Image):
    _: KW_ONLY
    planned_phases: tuple[Phase, ...] = ()
    """Of a design. Without them every tensor is there throughout."""
    is_for_ttnn: bool = False

    @property
    def phases(self) -> tuple[Phase, ...]:
        return self.planned_phases or super().phases

    def bytes_at(self, pe: Point, step: str | None = None) -> dict[str, int]:
        during = next((each for each in self.phases if step in each.steps), None) if step else None
        return (during or self.phases[self._fullest[pe.y, pe.x]]).bytes_at(pe)

    @cached_property
    def _fullest(self) -> NDArray[np.intp]:
        """For each core, the number of its fullest phase."""
        return np.asarray(np.argmax([each.usage(self.width, self.height) for each in self.phases], axis=0))

    @property
    def width(self) -> int:
        return self.target.width

    @property
    def height(self) -> int:
        return self.target.height

    @property
    def contents(self) -> str:
        return f"{plural(len(self.groups), 'group')}, {plural(len(self.tensors), 'tensor')}"

    def runs_of(self, group: Group) -> Sequence[CoreRun]:
        return () if self.is_for_ttnn else group.runs
