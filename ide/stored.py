"""The JSON files that the IDE keeps for itself. One of a newer format is neither read nor replaced."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from meshwright.engine.diagnostics import Severity, Span
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.saving import write_atomically

FORMAT = 1


class Stored(BaseModel):
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged. Raises DiagnosticError if it is of a newer format."""
        try:
            text = path.read_text(encoding="utf-8-sig")
            found = Stored.model_validate_json(text).format
            refuse_newer(f"file {path.name}", FORMAT, found, Span(str(path)), Severity.WARNING)
            return cls.model_validate_json(text)
        except (OSError, ValueError):
            return None

    def write(self, path: Path) -> None:
        """Raises DiagnosticError if it cannot, or may not."""
        Stored.read(path)  # only for its refusal of a newer format
        write_atomically(path, self.model_dump_json(indent=1).encode())
