"""The arrays of an imported design, in a folder beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from meshwright.engine.compile.step_values import Array
from meshwright.engine.design.functions import type_name
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.design.names import free_name, identifier
from meshwright.engine.files.npy import npy_bytes

_INLINE_VALUES = 12


class StoredArrays:
    def __init__(self, design: Path) -> None:
        self._design = design
        self.by_name: dict[str, Array] = {}
        """By what `load()` calls them."""
        self._names: dict[bytes, str] = {}
        self._stems: set[str] = set()

    @property
    def files(self) -> dict[Path, bytes]:
        return {self._design.parent / name: content for content, name in self._names.items()}

    def stored(self, name: str, array: Array) -> str:
        """Equal arrays share a file."""
        array = array.astype(np.float32) if type_name(array.dtype) == "bf16" else array
        content = npy_bytes(array)
        if content not in self._names:
            stem = free_name(self._stems, identifier(name))
            self._stems.add(stem)
            folder = f"{self._design.name.removesuffix(SUFFIX).removesuffix('.toml')}-data"
            self._names[content] = f"{folder}/{stem}.npy"
            self.by_name[self._names[content]] = array
        return f"load({self._names[content]!r})"

    def values(self, name: str, array: Array) -> Any:
        """A few whole numbers are written out."""
        if array.size <= _INLINE_VALUES and array.dtype.kind in "iu":
            return array.ravel().tolist()
        return self.stored(name, array)
