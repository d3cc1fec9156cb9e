"""Paints cards, and the groups and tensors of any machine."""

from meshwright.widgets.card.painter import CardPainter
from meshwright.widgets.card.wafer import GroupedWaferPainter

__all__ = ["CardPainter", "GroupedWaferPainter"]
