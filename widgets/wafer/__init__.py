"""Draws a wafer layout."""

from meshwright.widgets.wafer.painter import WaferPainter

__all__ = ["WaferPainter"]
