"""What the IDE and a run in a child process say to each other."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Literal, NamedTuple

from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import Breakpoint, Stop
from meshwright.engine.runs.profile import Profile
from meshwright.engine.runs.views import Entry, Frame, Inspection, Look, Subject, Track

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


class Rewind(NamedTuple):
    """Back to the last breakpoint that was met, or to the start."""


class StepTo(NamedTuple):
    unit: Literal["line", "over", "out", "task", "nan"]
    """`over` is a line that is in no call made from here, and `out` one of a caller, or the next task.

    `nan` is the run's first result that is not finite, on any PE.
    """
    pe: Point
    backward: bool = False


class Breakpoints(NamedTuple):
    """Replaces those set before. `Play`, `Rewind` and `StepTo` stop at them."""

    all: tuple[Breakpoint, ...]


class Explain(NamedTuple):
    """Asks where a value came from. None puts the last answer away."""

    subject: Subject | None


class Release(NamedTuple):
    """A newer run has attached, so this one goes on unwatched."""


Move = Play | Pause | Step | Seek | Rewind | StepTo
Order = Look | Breakpoints | Explain | Move | Release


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
    stop: Stop | None = None
    """Why it paused here, if for a breakpoint."""
    refused: tuple[tuple[Breakpoint, str], ...] = ()
    """The breakpoints that cannot be set, and why."""
    watches: tuple[Entry, ...] = ()
    """One for each of the look's; the value of one that does not exist says so."""
    tracks: tuple[Track, ...] = ()
    profile: Profile | None = None
    trail: Entry | None = None
    """The answer to the last `Explain`."""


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
