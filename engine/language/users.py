"""Finds what uses a CSL file: a design, or a call of `cslc`. Scripts are read, and never run."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.csl.sources import Files
from meshwright.engine.design.file import parse_design
from meshwright.engine.design.kernel_files import kernel_files
from meshwright.engine.design.lock import load_lock, parse_lock
from meshwright.engine.design.model import SUFFIX
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError
from meshwright.engine.hosts.sdk.cslc import compile_flags, parse_flags, with_environment
from meshwright.engine.language.scripts import calls_of_cslc
from meshwright.engine.language.texts import Texts, is_csl, is_design, real

ARCHES = ("wse3", "wse2")
"""What is tried, in order, where nothing names one."""
_FOLDERS_UP = 3
_LAYOUT_BLOCK = re.compile(r"^\s*layout\s*\{", re.MULTILINE)
QUOTED_CSL = re.compile(r"""["']([^"'\n]+\.csl)\\?["']""")


class User(NamedTuple):
    file: str
    """A design, a commands script, the `out.json` of a compile, or a layout file that none of those names."""
    arguments: tuple[str, ...] = ()
    """Of `cslc`."""
    folder: str = ""
    """Where `cslc` is called."""
    overrides: tuple[tuple[str, str], ...] = ()
    target: str | None = None
    """Like `overrides`, from the command line that a design was opened with."""
    lock: str | None = None
    """The text of a design's lock, from an editor that keeps it. None stands for the file's."""

    @property
    def is_bare(self) -> bool:
        return is_csl(self.file)

    def compile(self, files: Files) -> Sequence[Diagnostic]:
        try:
            if is_design(self.file):
                design = parse_design(files.read(self.file), Path(self.file))
                design = design.with_overrides(self.target, dict(self.overrides))
                lock = load_lock(self.file) if self.lock is None else parse_lock(self.lock)
                return compile_design(design, lock, files).diagnostics
            return compile_flags(self._flags(), Path(self.folder), files, progress=False).diagnostics
        except DiagnosticError as problem:
            return problem.diagnostics

    def sources(self, texts: Texts) -> list[str]:
        """The CSL files that it may import."""
        with suppress(DiagnosticError, OSError, ValueError):
            if is_design(self.file):
                folder, text = Path(self.file).parent, texts.read(self.file)
                names, libraries = QUOTED_CSL.findall(text), list(parse_design(text, Path(self.file)).libraries)
            else:
                folder, names, libraries = Path(self.folder), [each for each in self.arguments if is_csl(each)], []
                with suppress(DiagnosticError):  # A bad flag is told when it compiles.
                    flags = self._flags()
                    names, libraries = [flags.source], flags.import_path
            roots = [folder / name for name in names if texts.find(folder / name)]
            return [real(each) for each in kernel_files(roots, [folder / each for each in libraries], texts)]
        return []

    def _flags(self) -> argparse.Namespace:
        return parse_flags(with_environment(self.arguments))


def users_near(file: str, texts: Texts) -> Iterator[User]:
    """All that might use it, the likeliest first."""
    folders = Path(file).parents[: _FOLDERS_UP + 1]
    for folder in folders:
        scripts = sorted(_listed(folder, "*.sh"), reverse=True)  # commands_wse3.sh before commands_wse2.sh
        for each in (*_listed(folder, f"*{SUFFIX}"), *scripts):
            yield from users_in(each, texts)
    for folder in folders[:2]:
        for each in _listed(folder, "*/out.json"):
            yield from users_in(each, texts)
    for folder in folders[:2]:
        typed = [each for each in texts.typed if Path(each).parent == folder and not is_design(each)]
        for each in dict.fromkeys([*_listed(folder, "*.csl"), *typed]):
            yield from users_in(each, texts)


def users_in(file: str, texts: Texts) -> Iterator[User]:
    folder, text = Path(file).parent, texts.text(file)
    if is_design(file):
        yield User(file)
    elif is_csl(file) and _LAYOUT_BLOCK.search(text):
        memcpy = ("--memcpy", "--channels=1", "--fabric-offsets=4,1") if "<memcpy/get_params>" in text else ()
        yield from (User(file, (file, f"--arch={arch}", *memcpy), str(folder)) for arch in ARCHES)
    elif file.endswith("out.json"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            call = json.loads(text)["meshwright"]
            yield User(file, tuple(map(str, call["arguments"])), real(folder / call["folder"]))
    elif file.lower().endswith((".sh", ".bash")):
        yield from (User(file, each, str(folder)) for each in calls_of_cslc(text))


def _listed(folder: Path, pattern: str) -> list[str]:
    with suppress(OSError):
        return [real(each) for each in sorted(folder.glob(pattern))]
    return []
