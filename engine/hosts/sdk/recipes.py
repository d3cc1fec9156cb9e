"""All that went into a compiled layout, in terms that every later release understands.

Those terms are public already: CSL text, the flags of `cslc`, and the design and lock files. So bytecode and classes
may change freely, and the only duty of a new release is to go on compiling what the old one did.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from meshwright.engine.csl.sources import Files
from meshwright.engine.image.wafer import WaferImage


@dataclass
class Recipe:
    tool: str
    """`cslc` or `SdkLayout`."""
    inputs: Mapping[str, Any]
    """As JSON; each tool has its own keys."""
    sources: dict[str, str] = field(default_factory=dict)
    """The text of each of the user's files, by its path when it was compiled."""
    links: dict[str, str] = field(default_factory=dict)
    """The paths that led to a source by way of `..`, each with the source's own."""
    arrays: Mapping[str, Any] = field(default_factory=dict)

    def compile(self, shares_programs: bool = True) -> WaferImage:
        """Reads nothing from the disk but our own libraries."""
        if self.tool == "cslc":
            from meshwright.engine.hosts.sdk.cslc import compile_flags, parse_flags

            flags, folder = parse_flags(self.inputs["arguments"]), Path(self.inputs["folder"])
            return compile_flags(flags, folder, _Copies(self), shares_programs=shares_programs)
        from meshwright.engine.hosts.sdk.layout.draft import compile_again

        return compile_again(self.inputs, self.arrays, _Copies(self))


class Copying(Files):
    """The disk, keeping what a compile reads from it."""

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.links: dict[str, str] = {}

    def find(self, path: Path) -> str | None:
        if (found := super().find(path)) and found != str(path):
            self.links[str(path)] = found
        return found

    def read(self, path: str) -> str:
        text = self.sources[path] = super().read(path)
        return text


class _Copies(Files):
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def find(self, path: Path) -> str | None:
        spellings = (self._recipe.links.get(str(path)), str(path), os.path.normpath(path))
        return next((each for each in spellings if each in self._recipe.sources), None)

    def read(self, path: str) -> str:
        if (found := self.find(Path(path))) is None:
            raise OSError(errno.ENOENT, "the compiled layout has no copy of it")
        return self._recipe.sources[found]
