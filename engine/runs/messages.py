"""What the IDE and a run in a child process say to each other."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.runs.views import Frame, Inspection, Look

SOCKET_VARIABLE = "MESHWRIGHT_SOCKET"


class Play(NamedTuple):
    speed: float | None = None
    """Cycles a second, or as fast as it goes."""


class Pause(NamedTuple):
    pass


class Step(NamedTuple):
    cycles: int = 1
    """Negative to step back."""


class Seek(NamedTuple):
    cycle: int


Order = Look | Play | Pause | Step | Seek


class State(StrEnum):
    PAUSED = "paused"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"


class Attached(NamedTuple):
    """A new run waits at cycle 0, and takes the orders from now on. A layout that failed to compile attaches too."""

    image: Any
    heat_maps: tuple[str, ...] = ()


class Update(NamedTuple):
    """Answers every order, and comes several times a second while the run plays."""

    state: State
    cycle: int
    furthest: int
    """The latest cycle that the run has reached."""
    frame: Frame
    inspection: Inspection | None
    diagnostics: tuple[Diagnostic, ...]
    """All that the run has reported so far."""


class Reported(NamedTuple):
    """Problems that the host found: a failed expectation, or a compile error under a script."""

    diagnostics: tuple[Diagnostic, ...]


class Output(NamedTuple):
    """What the script printed, on either stream."""

    text: str


class Ended(NamedTuple):
    """The script is over. Its last run still takes orders."""

    status: int


Event = Attached | Update | Reported | Output | Ended
