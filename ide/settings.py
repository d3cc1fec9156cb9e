"""What is remembered between uses: the theme and the recent files."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel

from meshwright.engine.design.saving import write_atomically
from meshwright.engine.diagnostics import DiagnosticError

_RECENT = 8


def state_folder() -> Path:
    return platformdirs.user_state_path("meshwright")


def keymap_path() -> Path:
    return platformdirs.user_config_path("meshwright") / "keys.toml"


def samples_folder() -> Path:
    """Where the samples that the welcome screen opens are copied, so that they can be edited."""
    return platformdirs.user_data_path("meshwright") / "samples"


class Recent(BaseModel):
    path: str
    args: list[str] = []
    folder: str


class Settings(BaseModel):
    format: Literal[1] = 1
    theme: str = "meshwright"
    recent: list[Recent] = []

    @classmethod
    def load(cls) -> Settings:
        try:
            return cls.model_validate_json((state_folder() / "settings.json").read_bytes())
        except (OSError, ValueError):
            return cls()

    def store(self) -> None:
        with suppress(OSError, ValueError, DiagnosticError):  # a read-only home must not stop the work
            write_atomically(state_folder() / "settings.json", self.model_dump_json(indent=1).encode())

    def remember(self, recent: Recent) -> None:
        self.recent = [recent, *(each for each in self.recent if each.path != recent.path)][:_RECENT]
        self.store()
