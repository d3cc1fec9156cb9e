"""The events that are yet to happen, in order of time and then of scheduling."""

from __future__ import annotations

import copy
from enum import IntEnum
from heapq import heappush
from typing import Any, Self


class Kind(IntEnum):
    HOP = 0
    ARRIVE = 1
    RESUME = 2
    DELIVER = 3
    REPORT = 4
    WAKE_HOST = 5
    NUDGE = 6
    DEADLINE = 7
    LOSE_PATIENCE = 8


class Saveable:
    """Part of a card's state. Its lists, dicts and sets hold only what is never changed in place."""

    def saved(self) -> Self:
        twin = copy.copy(self)
        vars(twin).update(
            (name, value.copy()) for name, value in vars(self).items() if type(value) in (list, dict, set)
        )
        return twin


class Agenda(Saveable):
    def __init__(self) -> None:
        self.now = 0
        self.events: list[tuple[int, int, Kind, Any]] = []
        self._scheduled = 0

    def schedule(self, cycle: int, kind: Kind, subject: Any) -> None:
        self._scheduled += 1
        heappush(self.events, (cycle, self._scheduled, kind, subject))
