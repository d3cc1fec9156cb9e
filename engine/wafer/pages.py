"""Saved copies of the arena. Each holds only the pages that changed, and shares the rest with the one before."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.loader import PAGE_WORDS, header_size

PAGE_BYTES = 4 * PAGE_WORDS
Pages = NDArray[np.object_]
"""The `bytes` of each page."""


class PageStore:
    def __init__(self, arena: Arena) -> None:
        self._dirty = arena.dirty
        self._bytes = arena.w.view(np.uint8).data
        self._saved: Pages = np.full(len(arena.dirty), b"", object)
        # The loop does not mark the header and its sets of PEs, which change in every cycle.
        self._header_pages = header_size(arena.code) // PAGE_WORDS + 1

    def save(self) -> Pages:
        self._saved = pages = self._saved.copy()
        for page in self._take_dirty().tolist():
            content = self._bytes[page * PAGE_BYTES : (page + 1) * PAGE_BYTES].tobytes()
            if content != pages[page]:
                pages[page] = content
        return pages

    def restore(self, pages: Pages) -> None:
        self._dirty[differing(pages, self._saved)] = 1
        for page in self._take_dirty().tolist():
            self._bytes[page * PAGE_BYTES : (page + 1) * PAGE_BYTES] = pages[page]
        self._saved = pages

    def _take_dirty(self) -> NDArray[np.intp]:
        self._dirty[: self._header_pages] = 1
        pages = np.flatnonzero(self._dirty)
        self._dirty[:] = 0
        return pages


def differing(one: Pages, other: Pages) -> list[int]:
    return [
        page for page, (mine, theirs) in enumerate(zip(one.tolist(), other.tolist(), strict=True)) if mine is not theirs
    ]
