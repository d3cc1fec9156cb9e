"""Designs and blocks that ship with the package.

A sample is a folder `NAME/` that holds `NAME.mesh.toml` and its kernels. Its first comment line describes it.
"""

from __future__ import annotations

import errno
import shutil
from pathlib import Path
from typing import NamedTuple

from meshwright.engine.diagnostics import DiagnosticError, error, suggest

_ROOT = Path(__file__).parent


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
    sources = (path for path in design.parent.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    copies = {source: folder / source.relative_to(design.parent) for source in sources}
    for source, copy in copies.items():
        if copy.exists() and copy.read_bytes() != source.read_bytes():
            raise FileExistsError(errno.EEXIST, "it exists already, and differs from the sample's", str(copy))
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)  # not the mode: the package may be read-only
    return folder / design.name


def _description(design: Path) -> str:
    lines = design.read_text(encoding="utf-8").splitlines()
    return next((line.lstrip("# ") for line in lines if line.startswith("#") and not line.startswith("#:")), "")
