"""Finds and parses source files, each once."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from meshwright.engine.csl import types as t
from meshwright.engine.csl.library import LIBRARY, is_library, library_file, library_names
from meshwright.engine.csl.limits import MAX_FILE_BYTES
from meshwright.engine.csl.parser import parse
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.syntax import Declaration, SourceFile
from meshwright.engine.diagnostics import suggest
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.sdks.names import Sdk
from meshwright.engine.sdks.verdict import Breach
from meshwright.engine.targets import Target


@cache
def _parse_library(path: str) -> SourceFile:
    return parse(path, Path(path).read_text(encoding="utf-8"))


class Files:
    """Where users' sources come from: the disk, unless a subclass has copies of its own."""

    def find(self, path: Path) -> str | None:
        if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
            return None
        return str(path.resolve() if ".." in path.parts else path)

    def read(self, path: str) -> str:
        """Raises OSError."""
        file = Path(path)
        if file.stat().st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"a source file may have at most {MAX_FILE_BYTES:,} bytes")
        if not file.is_file():
            raise OSError(errno.EINVAL, "it is not a regular file")  # A pipe or a device may never end.
        return file.read_text(encoding="utf-8-sig", errors="replace")

    def parse(self, path: str, text: str) -> SourceFile:
        return parse(path, text)


class Sources:
    """What all the kernels of one program share."""

    optimizes = True
    """Tests turn it off, to compare results."""

    def __init__(
        self, target: Target, search_paths: Iterable[str | Path], half: Kind, files: Files | None, sdk: Sdk | None
    ) -> None:
        self.target, self.files, self.sdk = target, files or Files(), sdk
        self.breaches: dict[tuple[object, ...], Breach] = {}
        """Of all its kernels, by rule, message and place. They are judged together."""
        self.most_inlined: int | None = None
        """`--max-inlined-iterations`."""
        self.search_paths = [Path(path).absolute() for path in search_paths]
        self.half = t.BF16 if half is Kind.BF16 else t.F16
        self.may_import: dict[Declaration, bool] = {}
        self._parsed: dict[str, SourceFile] = {}
        self._found: dict[tuple[str, tuple[str, ...]], str] = {}
        self._texts: dict[str, str] = {}
        self._looked_for: dict[Path, str | None] = {}

    def anew(self) -> Sources:
        """With the same settings, and nothing read yet."""
        fresh = Sources(self.target, self.search_paths, self.half.kind or Kind.F16, self.files, self.sdk)
        fresh.most_inlined = self.most_inlined
        return fresh

    def inherit(self, earlier: Sources) -> bool:
        """Takes over what it has parsed, if it has the same settings and none of its files has changed."""
        settings = [
            (each.target, each.sdk, each.half, each.search_paths, each.most_inlined) for each in (self, earlier)
        ]
        texts, looked_for = dict(earlier._texts), dict(earlier._looked_for)
        if settings[0] != settings[1] or any(self.files.find(path) != found for path, found in looked_for.items()):
            return False
        try:
            if any(self.files.read(path) != text for path, text in texts.items()):
                return False
        except (OSError, ValueError):
            return False
        self._texts, self._looked_for = texts, looked_for
        self._parsed = {path: source for path, source in dict(earlier._parsed).items() if path in texts}
        return True

    def load(self, path: str) -> SourceFile:
        if path not in self._parsed:
            is_ours = is_library(path)
            self._parsed[path] = _parse_library(path) if is_ours else self.files.parse(path, self.read(path))
        return self._parsed[path]

    def read(self, path: str) -> str:
        try:
            return Files().read(path) if is_library(path) else self._texts.setdefault(path, self.files.read(path))
        except (OSError, ValueError) as problem:
            reason = getattr(problem, "strerror", problem)
            raise CslError("missing-file", f"cannot read {path}: {reason}") from None

    def _look_for(self, path: Path) -> str | None:
        if is_library(str(path)):
            return Files().find(path)
        return self._looked_for.setdefault(path, self.files.find(path))

    def find(self, name: str, importers: tuple[str, ...]) -> str:
        """Looks beside each importer, the nearest first, and then along the search paths."""
        key = name, importers
        if key not in self._found:
            self._found[key] = self._search(name, importers)
        return self._found[key]

    def is_beside(self, name: str, importer: str) -> bool:
        """Or on a search path."""
        return any(self._look_for(folder / name) for folder in (Path(importer).parent, *self.search_paths))

    def _search(self, name: str, importers: tuple[str, ...]) -> str:
        if library := library_file(name):
            folders, file = [LIBRARY], library
        else:
            folders, file = [Path(importer).parent for importer in importers], name
        for folder in folders + self.search_paths:
            if found := self._look_for(folder / file):
                return found
        if library:
            hint = suggest(name, [f"<{each}>" for each in library_names()])
            raise CslError("missing-library", f"the library {name} is not supported, nor on an import path{hint}")
        hint = suggest(name, [path.name for path in folders[0].glob("*.csl")])
        raise CslError("missing-file", f"there is no file {name!r} in {folders[0]}{hint}")
