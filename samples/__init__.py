"""Designs and blocks that ship with the package.

A sample is a folder `NAME/` that holds `NAME.mesh.toml` and its kernels. Its first comment line describes it.
It may name a block's kernel as `../blocks/NAME.csl`; a copy gets that kernel beside it, and so stands alone.
"""

from __future__ import annotations

import errno
import re
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.engine.files.saving import write_atomically

_ROOT = Path(__file__).parent
_BLOCK_PREFIX = b'"../blocks/'
_KERNEL_NAME = re.compile(rb'"((?:\.\./blocks/)?\w+\.csl)"')


class Sample(NamedTuple):
    name: str
    description: str
    design: Path


def list_samples() -> list[Sample]:
    designs = (folder / f"{folder.name}.mesh.toml" for folder in sorted(_ROOT.iterdir()))
    return [Sample(design.parent.name, _description(design), design) for design in designs if design.is_file()]


def find_sample(name: str) -> Sample:
    samples = {sample.name: sample for sample in list_samples()}
    if name.lower() not in samples:
        hint = suggest(name, samples) or f"; the samples are {', '.join(samples)}"
        raise DiagnosticError(error("unknown-sample", f"there is no sample {name!r}{hint}"))
    return samples[name.lower()]


def copy_sample(name: str, folder: Path) -> Path:
    """Returns the copy's design file. If it would replace a file that differs, it writes nothing and raises."""
    design = find_sample(name).design
    copies = {folder / path: content for path, content in _files(design).items()}
    for copy, content in copies.items():
        if copy.exists() and copy.read_bytes() != content:
            raise FileExistsError(errno.EEXIST, "it exists already, and differs from the sample's", str(copy))
    for copy, content in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists():
            write_atomically(copy, content)
    return folder / design.name


def _files(design: Path) -> dict[Path, bytes]:
    """The sample's own files and the kernels that they name, by their paths in a copy."""
    own = (path for path in design.parent.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    pending = {path.relative_to(design.parent): path for path in own}
    files: dict[Path, bytes] = {}
    while pending:
        name, source = pending.popitem()
        content = source.read_bytes()
        files[name] = content.replace(_BLOCK_PREFIX, b'"')
        named = (source.parent / found.decode() for found in _KERNEL_NAME.findall(content))
        pending |= {Path(path.name): path for path in named if Path(path.name) not in files}
    return files


def _description(design: Path) -> str:
    lines = design.read_text(encoding="utf-8").splitlines()
    return next((line.lstrip("# ") for line in lines if line.startswith("#") and not line.startswith("#:")), "")
