"""What every host call shares: finding the user's line, and saying what is wrong with it."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from meshwright.engine.diagnostics import Diagnostic, DiagnosticError, Note, Span, error, has_errors, suggest, warning
from meshwright.engine.hosts import journal
from meshwright.engine.sdks.names import SDKS, named_sdk
from meshwright.engine.sdks.verdict import Breach, judge

if TYPE_CHECKING:
    from meshwright.engine.image.wafer import WaferImage

_MESSAGE_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")
_OUR_PACKAGES = (
    *("meshwright", "cerebras", "komorebi"),
    *("contextlib", "functools", "importlib", "_frozen_importlib", "_frozen_importlib_external"),
)
"""And those that come between our frames."""

_warned: set[Diagnostic] = set()


def caller() -> Span | None:
    """The line of the user's script that made the current host call."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_PACKAGES:
        frame = frame.f_back
    return Span(str(Path(frame.f_code.co_filename).absolute()), frame.f_lineno) if frame else None


def bad_call(code: str, message: str, notes: Iterable[Note] = ()) -> DiagnosticError:
    """An error at the user's calling line, to be raised."""
    return DiagnosticError(error(code, message, caller(), notes=notes))


class Unsupported(DiagnosticError, AttributeError):
    """For a member that the vendor's module or class may have, and ours has not."""

    def __init__(self, owner: str, name: str, offered: Iterable[str]) -> None:
        public = [each for each in offered if not each.startswith("_")]
        hint = suggest(name, public) or f"; there are {', '.join(public)}"
        super().__init__(error("unsupported", f"{owner}.{name} is not supported{hint}", caller()))


def warn(code: str, message: str, line: Span | None = None) -> None:
    """Prints a warning, by default at the user's calling line; once, though the line be in a loop."""
    diagnostic = warning(code, message, line or caller())
    if diagnostic not in _warned:
        _warned.add(diagnostic)
        announce([diagnostic])


def breach(rule: str, message: str, image: WaferImage | None = None) -> None:
    """The current call meets a rule of the vendor's. Raises if the program's SDK, or the one named, refuses it."""
    sdk = (image and image.sdk) or named_sdk()
    among = image.taken_by if image else SDKS
    said = judge([Breach(rule, message, caller())], sdk, among).diagnostics
    if has_errors(said):
        raise DiagnosticError(*said)
    announce(each for each in said if each not in _warned)
    _warned.update(said)


def announce(diagnostics: Iterable[Diagnostic]) -> None:
    """Prints diagnostics on standard error, after whatever the script has printed."""
    diagnostics = list(diagnostics)
    with suppress(OSError, ValueError):  # standard output may be closed, as under `| head`
        print(end="", flush=True)
    for diagnostic in diagnostics:
        print(diagnostic, file=sys.stderr)
    journal.record_diagnostics(diagnostics)


def integer(value: Any, name: str, least: int = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise bad_call("bad-argument", f"{name} must be an integer, not {describe(value)}") from None
    if number < least:
        raise bad_call("bad-argument", f"{name} must be at least {least}, not {number}")
    return number


def describe(value: object) -> str:
    """A wrong argument, briefly."""
    brief = value is None or isinstance(value, str | int | float)
    return repr(value) if brief else f"a value of type {type(value).__name__}"


def check_keywords(given: Mapping[str, object], known: Iterable[str]) -> None:
    """The vendor's runtime takes any keyword, so a misspelled one is a warning."""
    known = list(known)
    for name in given:
        if name not in known:
            warn("unknown-keyword", f"the keyword {name!r} is unknown and has no effect{suggest(name, known)}")


def check_message_level(level: object) -> None:
    if level not in _MESSAGE_LEVELS:
        raise bad_call("bad-argument", f"msg_level must be one of {', '.join(_MESSAGE_LEVELS)}, not {describe(level)}")
