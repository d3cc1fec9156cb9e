"""Finds the files that import a CSL file from other folders, as in `@import_module("../common/sums.csl")`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from meshwright.engine.design.model import SUFFIX
from meshwright.engine.language.texts import Texts, real
from meshwright.engine.language.users import QUOTED_CSL

_FOLDERS_UP = 2
_FOLDERS_DOWN = 3


def importers_of(file: str, texts: Texts) -> list[str]:
    """The CSL files and designs nearby that give its path, directly or through one another."""
    naming: dict[str, list[str]] = {}
    for other in dict.fromkeys([*texts.typed, *_sources_under(_top_folder(file))]):
        for path in QUOTED_CSL.findall(texts.text(other)):
            with suppress(ValueError):  # It has a null character.
                naming.setdefault(real(Path(other).parent / path), []).append(other)
    found = [file]
    for imported in found:  # which grows
        found += [each for each in dict.fromkeys(naming.get(imported, ())) if each not in found]
    return found[1:]


def _top_folder(file: str) -> Path:
    """The search leaves no repository and no home folder, and does not go up to the root of the disk."""
    folder = Path(file).parent
    for above in folder.parents[:-1][:_FOLDERS_UP]:
        if os.path.exists(folder / ".git") or folder == Path.home():  # noqa: PTH110 (never raises)
            break
        folder = above
    return folder


def _sources_under(top: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        is_deepest = len(Path(folder).relative_to(top).parts) == _FOLDERS_DOWN
        folders[:] = [] if is_deepest else sorted(each for each in folders if not each.startswith("."))
        yield from (real(Path(folder, name)) for name in sorted(names) if name.endswith((".csl", SUFFIX)))
