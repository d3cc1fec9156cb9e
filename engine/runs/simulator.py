"""What every simulator offers, so that one `Run` steps, rewinds and inspects wafers and cards alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, Protocol, TypeVar

from meshwright.engine.diagnostics import Diagnostic
from meshwright.engine.geometry import Point
from meshwright.engine.runs.breakpoints import Breakpoint, Stop
from meshwright.engine.runs.profile import Link, Profile
from meshwright.engine.runs.views import Entry, Frame, Inspection, Look, Subject, Track, Watch

SEED_VARIABLE = "MESHWRIGHT_SEED"
"""The seed of a wafer's changes of timing. 0 changes nothing."""
CommandT = TypeVar("CommandT", contravariant=True)


class Halt(Enum):
    """Why `advance` returned."""

    PAUSED = auto()
    """It reached the cycle, finished a command, or did its share of work."""
    IDLE = auto()
    """Nothing more can happen without a new command."""
    FAULT = auto()
    BREAK = auto()


class Checkpoint(Protocol):
    @property
    def nbytes(self) -> int: ...


class Profiler(Protocol):
    def trace(self, pes: Sequence[Point] | None) -> None:
        """Logs the tasks and operations of these PEs, or of all, from now on."""

    def tracks(self, pes: Sequence[Point] | None, end: int) -> list[Track]:
        """What is still under way is shown up to cycle `end`."""

    def profile(self, with_path: bool = True) -> Profile: ...


class Simulator(Protocol[CommandT]):
    """Deterministic: the same commands, submitted at the same cycles, give the same state."""

    @property
    def image(self) -> Any:
        """The compiled layout, which the IDE is sent to draw."""

    @property
    def cycle(self) -> int: ...

    @property
    def heat_maps(self) -> tuple[str, ...]: ...

    @property
    def profiler(self) -> Profiler: ...

    def hottest_link(self) -> Link | None: ...

    def submit(self, command: CommandT) -> int:
        """Starts a command and returns its ticket. Tickets count up from 0."""

    def done(self, ticket: int) -> bool: ...

    def result(self, ticket: int) -> Any: ...

    def advance(self, until: int) -> Halt:
        """Steps up to cycle `until` at most, and returns within a fraction of a second."""

    def diagnostics(self) -> list[Diagnostic]:
        """The faults and warnings so far."""

    def explain_idle(self, awaited: Sequence[int]) -> list[Diagnostic]:
        """Why the awaited commands cannot finish; with none, warnings of what is left waiting."""

    def explain_busy(self) -> list[Diagnostic]:
        """Hints on where the time goes, for a run that meets its cycle limit."""

    def checkpoint(self) -> Checkpoint: ...

    def restore(self, checkpoint: Any) -> None:
        """Goes back, forgetting the commands submitted since."""

    def frame(self, look: Look) -> Frame: ...

    def inspect(self, look: Look) -> Inspection | None: ...


class Debugger(Protocol):
    """What a simulator that runs kernels line by line also offers, as its `debugger`."""

    def arm(self, breakpoints: Sequence[Breakpoint]) -> dict[Breakpoint, str]:
        """Has `advance` halt where one may be met. Returns the reason for each that cannot be set."""

    def stop(self) -> Stop | None:
        """After `Halt.BREAK`: the breakpoint that was met, if one truly was."""

    def depth(self, pe: Point) -> int:
        """How deep in the user's calls a PE is: 0 in a task itself or between tasks, and more with each call."""

    def watch(self, watch: Watch, as_hex: bool) -> Entry: ...

    def trail(self, subject: Subject, cycle: int, replay: Callable[[int], int]) -> Entry:
        """Where the value at a cycle came from. `replay` runs up to a cycle from an earlier one, which it returns."""


def debugger_of(simulator: Simulator[Any]) -> Debugger | None:
    return getattr(simulator, "debugger", None)
