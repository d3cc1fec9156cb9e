"""Going back in time: checkpoints, and a replay of what the host submitted since."""

from __future__ import annotations

import bisect
import time
from typing import Any, NamedTuple

from meshwright.engine.runs.simulator import Checkpoint, Halt, Simulator

BUDGET_BYTES = 512 * 2**20
"""Beyond the first checkpoint, which is always kept."""
_LEAST_SECONDS_APART = 0.06
_RUN_TIME_PER_SAVE_TIME = 8
_LEAST_RUN_TIME_PER_SAVE_TIME = 2
"""Where saving is slow, a run gives up this much of its speed so that a step back stays quick."""
_STEP_BACK_SECONDS = 0.11


class _Saved(NamedTuple):
    cycle: int
    submitted: int
    checkpoint: Checkpoint


class History:
    """Where checkpoints fall depends on the clock, but what a seek finds does not."""

    def __init__(self, simulator: Simulator[Any], budget: int = BUDGET_BYTES) -> None:
        self._simulator = simulator
        self._budget = budget
        self.commands: list[tuple[int, Any]] = []
        self._submitted = 0
        self._saved = [_Saved(simulator.cycle, 0, simulator.checkpoint())]
        self._sizes = [0]
        self._unsaved_seconds = 0.0
        self._interval = _LEAST_SECONDS_APART
        self.furthest = simulator.cycle

    @property
    def nbytes(self) -> int:
        return sum(self._sizes)

    def record(self, command: Any) -> None:
        """Notes a command that was just submitted, at the furthest cycle."""
        self.commands.append((self._simulator.cycle, command))
        self._submitted += 1

    def advance(self, until: int) -> Halt:
        """One stretch of the run, new or replayed."""
        simulator = self._simulator
        self._replay_commands()
        is_seeking = until < self.furthest
        if is_seeking and self._long_replay_nears(until):
            self.save()  # whoever has gone back to a cycle is likely to step back from it
        if self._submitted < len(self.commands):
            until = min(until, self.commands[self._submitted][0])
        started = time.perf_counter()
        halt = simulator.advance(until)
        self._unsaved_seconds += time.perf_counter() - started
        self._replay_commands()
        self.furthest = max(self.furthest, simulator.cycle)
        if self._unsaved_seconds >= self._interval and not is_seeking:
            self.save()
        return halt

    def rewind(self, cycle: int) -> None:
        """Goes to the latest known state that is not past the cycle."""
        if not self._saved_by(cycle).cycle <= self._simulator.cycle <= cycle:
            self.restore_before(cycle + 1)

    def restore_before(self, cycle: int) -> None:
        """Goes to the latest checkpoint before a cycle."""
        saved = self._saved_by(cycle - 1)
        self._simulator.restore(saved.checkpoint)
        self._submitted, self._unsaved_seconds = saved.submitted, 0.0
        self._replay_commands()

    def seek(self, cycle: int) -> None:
        cycle = max(0, min(cycle, self.furthest))
        self.rewind(cycle)
        while self._simulator.cycle < cycle:
            self.advance(cycle)

    def save(self) -> None:
        self._unsaved_seconds = 0.0
        place = self._place_of(self._simulator.cycle)
        if self._saved[place - 1].cycle == self._simulator.cycle:
            return
        started = time.perf_counter()
        self._saved.insert(place, _Saved(self._simulator.cycle, self._submitted, self._simulator.checkpoint()))
        self._sizes.insert(place, 0)
        self._measure(place)
        self._measure(place + 1)
        self._thin(self._simulator.cycle)
        seconds = time.perf_counter() - started
        usual = min(max(_LEAST_SECONDS_APART, seconds * _RUN_TIME_PER_SAVE_TIME), _STEP_BACK_SECONDS)
        self._interval = max(usual, seconds * _LEAST_RUN_TIME_PER_SAVE_TIME)

    def _long_replay_nears(self, goal: int) -> bool:
        cycle = self._simulator.cycle
        replayed = cycle - self._saved_by(cycle).cycle
        is_long = self._unsaved_seconds > 2 * _STEP_BACK_SECONDS
        return is_long and (goal - cycle) * self._unsaved_seconds < replayed * _STEP_BACK_SECONDS

    def _replay_commands(self) -> None:
        while self._submitted < len(self.commands) and self.commands[self._submitted][0] <= self._simulator.cycle:
            self._simulator.submit(self.commands[self._submitted][1])
            self._submitted += 1

    def _saved_by(self, cycle: int) -> _Saved:
        """The latest checkpoint that is not past the cycle, or else the first."""
        return self._saved[max(self._place_of(cycle) - 1, 0)]

    def _place_of(self, cycle: int) -> int:
        return bisect.bisect(self._saved, cycle, key=lambda saved: saved.cycle)

    def _measure(self, place: int) -> None:
        if place < len(self._saved):
            earlier, this = self._saved[place - 1].checkpoint, self._saved[place].checkpoint
            shared = getattr(this, "shared_bytes", None)
            self._sizes[place] = this.nbytes - (shared(earlier) if shared else 0)

    def _thin(self, now: int) -> None:
        """Drops the checkpoints that leave the smallest gap for their distance from now, so the oldest thin first."""
        while self.nbytes > self._budget and len(self._saved) > 1:
            cycles = [*(saved.cycle for saved in self._saved), self.furthest + 1]
            place = min(
                range(1, len(self._saved)),
                key=lambda n: (cycles[n + 1] - cycles[n - 1]) / (abs(now - cycles[n]) + 0.01) ** 0.5,
            )
            del self._saved[place], self._sizes[place]
            self._measure(place)
