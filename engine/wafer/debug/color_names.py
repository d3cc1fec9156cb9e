"""Puts the user's names for colors beside their numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.geometry import Point
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.wafer.debug.resources import color_name


def with_color_names(image: WaferImage, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """A number may have several names in a layout, so each is the one that it has at the PE spoken of."""

    def named(text: str, pe: Point | None) -> str:
        def spell(found: re.Match[str]) -> str:
            name = color_name(image, Point(*pe), int(found[1])) if pe else ""
            is_first = not re.search(rf"\bcolor {found[1]}\b", text[: found.start()])
            if not (name and is_first):
                return found[0]
            # Where a queue follows in brackets, the name joins it there.
            return f"color {found[1]} ({name}, " if found[2] else f"color {found[1]} ({name})"

        return re.sub(r"\bcolor (\d+)\b( \((?=(?:in|out)put queue))?", spell, text)

    def renamed(each: Diagnostic) -> Diagnostic:
        pe = each.pes[0] if each.pes else None
        notes = tuple(note._replace(message=named(note.message, note.pe or pe)) for note in each.notes)
        return replace(each, message=named(each.message, pe), notes=notes)

    return list(map(renamed, diagnostics))
