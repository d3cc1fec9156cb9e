"""A grid of characters and inks the size of the viewport. Whatever falls outside it is dropped."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip

from meshwright.engine.geometry import Rect
from meshwright.widgets import inks

Indexes = NDArray[np.intp]

WEST, EAST, SOUTH, NORTH = 1, 2, 4, 8
"""The arms of a line glyph; the same bits as `Direction`."""
LIGHT = " ╴╶─╷╮╭┬╵╯╰┴│┤├┼"
HEAVY = " ╸╺━╻┓┏┳╹┛┗┻┃┫┣╋"
DOUBLE = " ═══║╗╔╦║╝╚╩║╣╠╬"
DASHED = " ┄┄┄┆┐┌┬┆┘└┴┆┤├┼"
BLANK = " ·"
"""What a label may cover."""


def codes(text: str) -> NDArray[np.uint32]:
    """One code for each column. A character that is not one column wide would shift the rest of its row."""
    narrow = text if text.isascii() and text.isprintable() else "".join(map(_narrow, text))
    return np.frombuffer(narrow.encode("utf-32-le"), np.uint32)


def shorten(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 1]}…"


def _narrow(character: str) -> str:
    return character if character.isprintable() and cell_len(character) == 1 else "?"


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.chars = np.full((height, width), ord(" "), np.uint32)
        self.ink = np.full((height, width), inks.TEXT, np.uint32)
        self.ground = np.full((height, width), inks.GROUND, np.uint32)
        self.flags = np.zeros((height, width), np.uint32)
        self._labelled = np.zeros((height, width), bool)

    def clip(self, area: Rect) -> tuple[slice, slice]:
        return area.intersect(Rect(0, 0, self.width, self.height)).slices

    def text(self, x: int, y: int, text: str, ink: int, flags: int = 0, ground: int | None = None) -> None:
        first, last = max(-x, 0), min(len(text), self.width - x)
        if not 0 <= y < self.height or first >= last:
            return
        where = y, slice(x + first, x + last)
        self.chars[where], self.ink[where], self.flags[where] = codes(text[first:last]), ink, flags
        if ground is not None:
            self.ground[where] = ground

    def is_clear(self, x: int, y: int, length: int, over: str) -> bool:
        """Whether a stretch of a row is in view, and has nothing but the characters of `over`."""
        is_seen = 0 <= y < self.height and 0 <= x <= self.width - length
        return is_seen and not self.chars[y, x : x + length].tobytes().decode("utf-32-le").strip(over)

    def label(self, x: int, y: int, text: str, ink: int, flags: int = 0, over: str = BLANK) -> bool:
        """Writes the whole of `text` if it covers nothing but the characters of `over`, and touches no other label."""
        if not self.is_clear(x, y, len(text), over) or self._labelled[y, max(x - 1, 0) : x + len(text) + 1].any():
            return False
        self.text(x, y, text, ink, flags)
        self._labelled[y, x : x + len(text)] = True
        return True

    def label_somewhere(
        self, places: Iterable[tuple[int, int]], text: str, ink: int, flags: int = 0, over: str = BLANK
    ) -> bool:
        """At the first of the places that is free, if any is."""
        return any(self.label(x, y, text, ink, flags, over) for x, y in places)

    def scatter(
        self,
        xs: Indexes,
        ys: Indexes,
        chars: str | NDArray[np.uint32],
        ink: int | NDArray[np.uint32],
        flags: int = 0,
        over: str | None = None,
    ) -> None:
        """Puts a character at each of many places; with `over`, only where one of its characters stands."""
        keep = (xs >= 0) & (xs < self.width) & (ys >= 0) & (ys < self.height)
        if over is not None:
            keep[keep] = np.isin(self.chars[ys[keep], xs[keep]], codes(over))
        where = ys[keep], xs[keep]
        self.chars[where] = ord(chars) if isinstance(chars, str) else chars[keep]
        self.ink[where] = ink if isinstance(ink, int) else ink[keep]
        self.flags[where] = flags

    def stamp(self, xs: Indexes, ys: Indexes, marks: Iterable[tuple[int, int, str, int]]) -> None:
        """Repeats a drawing at each of many places. A mark is an offset right and down, a character and an ink."""
        table = np.array([(dx, dy, ord(char), ink) for dx, dy, char, ink in marks], np.intp).reshape(-1, 4)
        chars, ink = (np.tile(table[:, column].astype(np.uint32), len(xs)) for column in (2, 3))
        self.scatter((xs[:, None] + table[:, 0]).ravel(), (ys[:, None] + table[:, 1]).ravel(), chars, ink)

    def fill(self, area: Rect, ground: int) -> None:
        self.ground[self.clip(area)] = ground

    def boxes(self, boxes: Iterable[tuple[Rect, int]], glyphs: str = LIGHT, over: str | None = None) -> None:
        """Outlines each area in its ink, joining the lines where they meet."""
        arms, ink = np.zeros_like(self.chars), np.zeros_like(self.ink)
        for (x, y, width, height), each in boxes:
            sides = [(Rect(x, row, width - 1, 1), EAST) for row in (y, y + height - 1)]
            sides += [(Rect(x + 1, row, width - 1, 1), WEST) for row in (y, y + height - 1)]
            sides += [(Rect(column, y, 1, height - 1), SOUTH) for column in (x, x + width - 1)]
            sides += [(Rect(column, y + 1, 1, height - 1), NORTH) for column in (x, x + width - 1)]
            for side, arm in sides:
                where = self.clip(side)
                arms[where] |= arm
                ink[where] = each
        ys, xs = np.nonzero(arms)
        self.scatter(xs, ys, codes(glyphs)[arms[ys, xs]], ink[ys, xs], over=over)

    def line(self, corners: Iterable[tuple[int, int]], glyphs: str, ink: int, over: str | None = None) -> None:
        """Draws level and upright stretches from corner to corner."""
        arms = np.zeros_like(self.chars)
        for start, end in pairwise(corners):
            (x, y), (right, bottom) = sorted((start, end))
            if y == bottom:
                arms[self.clip(Rect(x, y, right - x, 1))] |= EAST
                arms[self.clip(Rect(x + 1, y, right - x, 1))] |= WEST
            else:
                arms[self.clip(Rect(x, y, 1, bottom - y))] |= SOUTH
                arms[self.clip(Rect(x, y + 1, 1, bottom - y))] |= NORTH
        ys, xs = np.nonzero(arms)
        self.scatter(xs, ys, codes(glyphs)[arms[ys, xs]], ink, over=over)

    def paste(self, other: Canvas, x: int, y: int) -> None:
        """With its corner at x, y. Unlike the other methods it does not clip, so all of it must lie inside."""
        where = Rect(x, y, other.width, other.height).slices
        self.chars[where], self.ink[where] = other.chars, other.ink
        self.ground[where], self.flags[where] = other.ground, other.flags

    def rows(self) -> list[str]:
        return [row.tobytes().decode("utf-32-le") for row in self.chars]

    def strips(self, palette: inks.Palette) -> list[Strip]:
        keys = self.ink | self.ground << 8 | self.flags << 16
        # A blank shows no ink, so it joins the run before it wherever the background allows.
        joins = (self.chars == ord(" ")) & (self.flags & inks.REVERSE == 0)
        joins[:, 1:] &= (self.ground[:, 1:] == self.ground[:, :-1]) & (self.flags[:, :-1] & inks.REVERSE == 0)
        leaders = np.maximum.accumulate(np.where(joins, 0, np.arange(self.width)), axis=1)
        keys = np.take_along_axis(keys, leaders, axis=1)
        strips = []
        for text, row in zip(self.rows(), keys, strict=True):
            starts = [0, *(np.flatnonzero(row[1:] != row[:-1]) + 1).tolist()][: self.width]
            runs = zip(pairwise([*starts, self.width]), row[starts].tolist(), strict=True)
            strips.append(Strip([Segment(text[a:b], palette.packed(key)) for (a, b), key in runs], self.width))
        return strips
