"""Layouts as pictures and results as tables, for a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from meshwright.engine.geometry import COMPASS, Point, Rect
from meshwright.engine.image.base import Image
from meshwright.engine.image.wafer import WaferImage

_WIDEST, _LARGEST_CELL = 720, 48
"""In pixels."""
_SMALLEST_CELL_WITH_ROUTES = 10
_VALUES_SHOWN = 6


def _hue(number: int, lightness: int) -> str:
    return f"hsl({(210 + 137 * number) % 360},65%,{lightness}%)"


def picture(image: Image) -> str:
    """SVG: the regions or groups, and the routes where there is room for them."""
    cell = min(_LARGEST_CELL, _WIDEST / max(image.width, image.height))
    width, height = cell * image.width, cell * image.height
    boxes = [(each.name, each.rect) for each in image.regions]
    boxes += [(each.name, block) for each in image.groups for block in each.group.blocks]
    parts = [f'<rect width="{width:g}" height="{height:g}" fill="#fafafa"/>']
    parts += [_box(rect, cell, number) for number, (_, rect) in enumerate(boxes)]
    if isinstance(image, WaferImage) and cell >= _SMALLEST_CELL_WITH_ROUTES:
        parts += _routes(image, cell)
    for name, rect in boxes:
        place = f'x="{rect.x * cell + 3:g}" y="{rect.y * cell + 12:g}"'
        parts.append(f'<text {place} font-size="11" font-family="sans-serif" fill="#222">{escape(name)}</text>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}">{"".join(parts)}</svg>'


def _box(rect: Rect, cell: float, number: int) -> str:
    sizes = 'x="{:g}" y="{:g}" width="{:g}" height="{:g}"'.format(*(each * cell for each in rect))
    return f'<rect {sizes} fill="{_hue(number, 90)}" stroke="{_hue(number, 45)}"/>'


def _routes(image: WaferImage, cell: float) -> Iterator[str]:
    """Each color keeps to its own track, a little off the middle of the PEs."""
    table = image.routes
    for track, (color, plane) in enumerate(sorted(table.planes.items())):
        shift, moves = 0.3 + 0.5 * (track + 0.5) / len(table.planes), []
        for y, x in np.argwhere(plane >= 0).tolist():
            for side in (each for each in COMPASS if each & table.routes[plane[y, x]].tx):
                ends = ((each + shift) * cell for each in (x, y, *Point(x, y).toward(side)))
                moves.append("M{:g} {:g}L{:g} {:g}".format(*ends))
        if moves:
            title = ", ".join([f"color {color}", *(name for name, each in image.colors.items() if each == color)])
            style = f'stroke="{_hue(color, 40)}" stroke-width="1.5" fill="none"'
            yield f'<path d="{"".join(moves)}" {style}><title>{escape(title)}</title></path>'


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{escape(each)}</th>" for each in headings)
    body = "".join(f"<tr>{''.join(f'<td>{escape(str(each))}</td>' for each in row)}</tr>" for row in rows)
    return f"<table><caption>{escape(caption)}</caption><tr>{head}</tr>{body}</table>"


def steps_table(caption: str, values: Mapping[str, Any], checked: Sequence[str]) -> str:
    def row(name: str) -> list[object]:
        array = np.asarray(values.get(name, ()))
        first = [f"{float(each):g}" for each in array.flat[:_VALUES_SHOWN]]
        if array.size > _VALUES_SHOWN:
            first.append("…")
        facts = [" x ".join(map(str, array.shape)), array.dtype] if array.size else ["", ""]
        return [name, *facts, ", ".join(first), "held" if name in checked else ""]

    return table(
        caption, ["step", "shape", "type", "values", "expectation"], map(row, {**values, **dict.fromkeys(checked)})
    )
