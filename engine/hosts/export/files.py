"""Writes an export's files, without losing a change that the user has made to an earlier export."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from meshwright.engine.design.saving import write_atomically
from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Span, error

SCRIPT = "run.py"
MANIFEST = ".meshwright-export.json"


@dataclass(frozen=True)
class Export:
    files: Mapping[str, bytes]
    """By path inside the export's folder. The script is among them."""
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def script(self) -> str:
        return self.files[SCRIPT].decode()


def write_export(export: Export, folder: Path | str, force: bool = False) -> list[Path]:
    """Writes nothing if it would have to overwrite a file that is not as an export left it."""
    folder = Path(folder).absolute()
    earlier = _manifest(folder)
    faults = []
    for name, content in {**export.files, MANIFEST: b""}.items():
        path, span = folder / name, Span(str(folder / name))
        if not path.resolve().is_relative_to(folder.resolve()):
            faults.append(error("export-outside", "this is a link to a place outside the export's folder", span))
        elif name != MANIFEST and not force and _on_disk(path) not in (None, _digest(content), earlier.get(name)):
            how = "has been changed since it was exported" if name in earlier else "was not written by an export"
            faults.append(error("export-overwrite", f"this file {how}; use --force to overwrite it", span))
    if faults:
        raise DiagnosticError(*faults)
    for name, content in export.files.items():
        if _on_disk(folder / name) != _digest(content):
            write_atomically(folder / name, content)
    digests = earlier | {name: _digest(content) for name, content in export.files.items()}
    write_atomically(folder / MANIFEST, json.dumps({"format": 1, "sha256": digests}, indent=2).encode() + b"\n")
    return [folder / name for name in export.files]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _on_disk(path: Path) -> str | None:
    try:
        return _digest(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return "unreadable"


def _manifest(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
