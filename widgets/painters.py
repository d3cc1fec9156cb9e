"""Which painter draws which layout."""

from __future__ import annotations

from meshwright.engine.wafer.image import Image
from meshwright.widgets.painter import Painter
from meshwright.widgets.wafer import WaferPainter


def painter_for(image: Image) -> Painter:
    return WaferPainter(image)
