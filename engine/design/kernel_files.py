"""The files that make up a kernel, for copying it elsewhere."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from meshwright.engine.csl.lexer import TokenKind, tokenize_line
from meshwright.engine.csl.sources import Files


def kernel_files(kernels: Iterable[Path], libraries: Sequence[Path] = (), files: Files | None = None) -> list[Path]:
    """The kernels and the user's modules that they import, directly or not.

    Any string that names a file counts, since a module's name can reach `@import_module` through a constant.
    """
    found: dict[Path, None] = {}
    for kernel in kernels:
        waiting = [_normal(kernel)]
        while waiting:
            if (file := waiting.pop(0)) not in found:
                found[file] = None
                for text in _strings((files or Files()).read(str(file))):
                    names = [f"{text[1:-1]}.csl", text[1:-1]] if text.startswith("<") else [text]
                    folders = libraries if text.startswith("<") else (file.parent, kernel.parent, *libraries)
                    places = (_normal(folder / name) for folder in folders for name in names if name.endswith(".csl"))
                    waiting += [each for each in places if os.path.isfile(each)][:1]  # noqa: PTH113 (never raises)
    return list(found)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _strings(source: str) -> list[str]:
    tokens = (token for line in source.split("\n") if '"' in line for token in tokenize_line(line))
    return [token.text.strip('"') for token in tokens if token.kind is TokenKind.STRING]
