"""What happens on an error that nobody foresaw: unsaved work is put aside, and the user is told where."""

from __future__ import annotations

import traceback
from contextlib import suppress
from typing import TYPE_CHECKING

from meshwright.ide.settings import state_folder

if TYPE_CHECKING:
    from meshwright.ide.app import Ide


def explain_failure(ide: Ide, failure: Exception | None) -> str:
    sentences = [f"An internal error: {failure!r}." if failure else "meshwright ended on an internal error."]
    # Nothing here may raise in its turn.
    for feature in ide.all_features:
        with suppress(Exception):
            if names := feature.unsaved():
                place = feature.protect()
                sentences.append(f"Your changes to {', '.join(names)} are safe in {place}; reopening offers them.")
    if failure:
        with suppress(OSError):
            state_folder().mkdir(parents=True, exist_ok=True)
            log = state_folder() / "last-error.txt"
            log.write_text("".join(traceback.format_exception(failure)), encoding="utf-8", errors="replace")
            sentences.append(f"Details: {log}")
    return " ".join(sentences)
