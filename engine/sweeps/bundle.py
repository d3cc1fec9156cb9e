"""A snapshot of a design and every file that it names, which can be run anywhere.

Points run from the snapshot alone, even on this machine. So its digest covers all that they read, and a kernel that is
edited during a sweep does not mix two programs in one table. It is never stored: it goes only to processes of the same
meshwright.
"""

from __future__ import annotations

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from meshwright.engine.design.lock import Lock, lock_path
from meshwright.engine.diagnostics import DiagnosticError, Span, error
from meshwright.engine.targets import chips

MAX_BYTES = 1 << 30

_QUOTED = re.compile(r"""'([^'\n]+)'|"([^"\n]+)\"""")
_COMPUTED_IMPORT = re.compile(r'@import_module\s*\((?!\s*")')
_PLAIN_IMPORT = re.compile(r'@import_module\s*\(\s*"([^"<\n]+)"')
_SOURCE_NAME = re.compile(r'"([^"\n]+\.(?:csl|json))"')
_PYTHON_IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
_SHELL_PATH = re.compile(r"\.\./[\w./-]+")
_LEFT_BY_RUNS = ("sim.log", "sim_stats.json", "__pycache__")
_DATA_SUFFIXES = (".npy", ".csv", ".tsv", ".json", *chips.SUFFIXES)
"""Of files that name no others."""
_SUFFIXES = (".csl", ".toml", ".py", *_DATA_SUFFIXES)


@dataclass(frozen=True)
class Bundle:
    design: Path
    files: dict[Path, bytes]
    """By absolute path; the design and its lock too."""

    def digest(self) -> str:
        digest = hashlib.sha256()
        for path, content in sorted(self.files.items()):
            digest.update(os.fsencode(f"{os.path.relpath(path, self.design.parent)}\0{len(content)}\0"))
            digest.update(content)
        return digest.hexdigest()

    def unpack(self, root: Path) -> Path:
        """Writes each file at its own path under `root`, and returns the design's."""
        for path, content in self.files.items():
            copy = relocated(path, root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            copy.chmod(0o700 if content.startswith(b"#!") else 0o600)
        return relocated(self.design, root)


def relocated(path: Path, root: Path) -> Path:
    return root / path.relative_to(path.anchor)


def pack(path: Path, text: str, lock: Lock, targets: Sequence[str] = ()) -> Bundle:
    """`text` is the design at `path`, which need not have been saved. A missing file is left for the run to report."""
    path = path.parent.resolve() / path.name
    files = {path: text.encode(), lock_path(path): lock.text().encode()}
    data = tomllib.loads(text.removeprefix("\ufeff"))
    kernels = [table.get("kernel") for table in data.get("regions", {}).values()]
    tops = [(path.parent / kernel).parent for kernel in kernels]
    libraries = data.get("libraries", [])
    modules = [str(file) for folder in libraries for file in _modules_in(path.parent, Path(folder))]
    return _with_named(path, files, [*kernels, *libraries, *modules, *_names_in_design([data, list(targets)])], tops)


def pack_script(path: Path) -> Bundle:
    """A script may read anything, so this is all of its folder, less what compiles and runs have left there."""
    path = path.parent.resolve() / path.name
    names = [os.path.relpath(each, path.parent) for each in _files_in(path.parent)]
    return _with_named(path, {}, [*names, *_SHELL_PATH.findall(path.read_text(errors="replace"))], [path.parent])


def _files_in(folder: Path) -> Iterator[Path]:
    for each in sorted(folder.iterdir()):
        if each.name.startswith(".") or each.name in _LEFT_BY_RUNS or (each / "out.json").exists():
            continue
        yield from _files_in(each) if each.is_dir() and not each.is_symlink() else [each]


def _with_named(path: Path, files: dict[Path, bytes], names: list[str], tops: list[Path]) -> Bundle:
    """Adds the named files, and those that they name."""
    pending = [(path, name) for name in names]
    while pending:
        holder, name = pending.pop()
        if Path(name).is_absolute() and holder in files:
            files[holder] = _made_relative(files[holder], name, holder.parent)
        # A nested import may also be written relative to the kernel that a region names.
        for folder in [holder.parent, *(tops if holder.suffix == ".csl" else ())]:
            found, place = folder / name, Path(os.path.normpath(folder / name))
            if place not in files and os.path.isfile(found):  # noqa: PTH113 - also False for a name that is too long
                files[place] = _read(found, MAX_BYTES - sum(map(len, files.values())))
                pending += [(place, each) for each in _names_in_source(found, files[place])]
    return Bundle(path, files)


def _modules_in(home: Path, folder: Path) -> list[Path]:
    """Any of them may be imported as a `<library>`."""
    return [folder / file.relative_to(home / folder) for file in (home / folder).rglob("*.csl")]


def _made_relative(content: bytes, name: str, folder: Path) -> bytes:
    quoted = rb"""(?<=["'])""" + re.escape(os.fsencode(name)) + rb"""(?=["':\\])"""
    return re.sub(quoted, lambda _: os.fsencode(os.path.relpath(name, folder)), content)


def _read(path: Path, room: int) -> bytes:
    try:
        if path.stat().st_size <= room:
            return path.read_bytes()
        message = f"with this, the design's files are over {MAX_BYTES >> 30} GiB, the limit for a sweep"
    except OSError as problem:
        message = f"cannot read it: {problem.strerror}"
    raise DiagnosticError(error("unreadable-file", message, Span(str(path))))


def _names_in_design(value: Any) -> Iterator[str]:
    """A whole value such as `slow.toml` or `handlers.py:main`, or a quoted part as in `load('x.npy')`."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _names_in_design(each)
    elif isinstance(value, str):
        names = [value, value.rpartition(":")[0], *_literals(value)]
        yield from (name for name in names if name.lower().endswith(_SUFFIXES))


def _names_in_source(path: Path, content: bytes) -> list[str]:
    if path.suffix.lower() in _DATA_SUFFIXES:
        return []
    text = content.decode(errors="replace")
    if path.suffix.lower() == ".toml":
        return [name for name in _literals(text) if name.lower().endswith(chips.SUFFIXES)]
    if path.suffix == ".py":
        return [*(f"{module}.py" for module in _PYTHON_IMPORT.findall(text)), *_names_in_design(text)]
    near = path.parent.rglob("*.csl") if _COMPUTED_IMPORT.search(text) else ()
    nearby = [str(each.relative_to(path.parent)) for each in near]
    return [*_SOURCE_NAME.findall(text), *_PLAIN_IMPORT.findall(text), *nearby]


def _literals(text: str) -> list[str]:
    return [single or double for single, double in _QUOTED.findall(text)]
