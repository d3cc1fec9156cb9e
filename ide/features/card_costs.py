"""Shows in the outline what each step of a card design costs, soon after every edit."""

from __future__ import annotations

import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from types import MappingProxyType

from meshwright.engine.design.fields import Keys
from meshwright.engine.design.model import Design
from meshwright.engine.diagnostics import plural
from meshwright.engine.image.base import Image
from meshwright.ide.background import Background
from meshwright.ide.feature import Feature
from meshwright.widgets.painter import Item

_MOST_SECONDS = 6.0
"""Of computing. The steps of a longer run get their figures from running it."""


class CardCosts(Feature):
    rank = 1  # after the steps are listed
    _image: Image | None = None
    _costs: Mapping[str, int] = MappingProxyType({})

    def layout_changed(self) -> None:
        image, design = self.ide.image, self.ide.compiler.design
        self._image, self._costs = image, {}
        if image and design and image.target.is_card and image.ok and design.steps:
            Background(self.ide, partial(self._work, design, image), partial(self._show, image))

    def closed(self) -> None:
        self._image = None

    def sections(self, sections: list[Item]) -> list[Item]:
        costs: dict[Keys, str] = {("steps", name): plural(cycles, "cycle") for name, cycles in self._costs.items()}
        if not costs or self._image is not self.ide.image:
            return sections
        return [
            each._replace(
                children=tuple(item._replace(detail=costs.get(item.keys, item.detail)) for item in each.children)
            )
            for each in sections
        ]

    def _work(self, design: Design, image: Image) -> dict[str, int]:
        from meshwright.engine.steps.card_commands import step_costs

        return dict(step_costs(design, image, lambda: self._image is image and time.thread_time() < _MOST_SECONDS))

    def _show(self, image: Image, costs: Future[dict[str, int]]) -> None:
        if self._image is image:
            self._costs = costs.result()
            self.ide.selection.relist()
