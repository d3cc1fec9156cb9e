"""The source files that have been opened, with the changes typed into them."""

from __future__ import annotations

import codecs
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from meshwright.engine.design.saving import write_atomically
from meshwright.ide.feature import Refusal
from meshwright.ide.settings import state_folder

MAX_BYTES = 2**22


@dataclass
class Buffer:
    path: Path
    text: str
    saved: str
    editable: bool
    mark: bytes = b""
    """The byte order mark that the file had."""

    @classmethod
    def read(cls, path: Path) -> Buffer:
        if not path.is_file():
            raise Refusal(f"There is no file {path}")
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{path.name} is over {MAX_BYTES >> 20} MiB, too large for the source pane.")
        data = path.read_bytes()
        text = data.decode("utf-8-sig", "replace")
        mark = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
        # Saving text that was not UTF-8 would destroy it.
        return cls(path, text, text, mark + text.encode() == data, mark)

    @property
    def dirty(self) -> bool:
        return self.text != self.saved

    def save(self) -> None:
        write_atomically(self.path, self.mark + self.text.encode())
        self.saved = self.text
        self.forget_recovery()

    @property
    def recovery_path(self) -> Path:
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        return state_folder() / "recovery" / f"{digest}.{self.path.name[-80:]}"

    def write_recovery(self) -> None:
        write_atomically(self.recovery_path, self.text.encode())

    def recovered(self) -> str | None:
        """Unsaved text left by a process that was killed."""
        text = self.recovery_path.read_bytes().decode(errors="replace") if self.recovery_path.is_file() else None
        return None if text == self.text else text

    def forget_recovery(self) -> None:
        if self.recovery_path.is_file():
            self.recovery_path.unlink()
