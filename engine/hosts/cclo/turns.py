"""Lets each rank's Python block as if it were a process of its own, while only one runs at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from meshwright.engine.card.machine import Card
from meshwright.engine.card.waiting import any_of, wait_until
from meshwright.engine.runs.run import Run

_POLL_CYCLES = 1000


@dataclass
class _Player:
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))
    ticket: int | None = None
    deadline: int | None = None
    is_polling: bool = False
    is_over: bool = False
    result: Any = None
    failure: BaseException | None = None


class Turns:
    """Ranks take their turns in order, and time passes only when all of them wait, so a run is deterministic."""

    def __init__(self, run: Run[Card]) -> None:
        self._run = run
        self._playing: _Player | None = None
        self._back = threading.Semaphore(0)
        self._watch: tuple[list[int], int] = ([], 0)

    def wait(self, ticket: int, deadline: int | None) -> bool:
        return self._hand_back(ticket, deadline, False) if self._playing else wait_until(self._run, ticket, deadline)

    def poll(self, ticket: int) -> bool:
        return self._hand_back(ticket, None, True) if self._playing else self._run.poll(ticket)

    def play(self, functions: Sequence[Callable[[], Any]]) -> list[Any]:
        everyone = [_Player() for _ in functions]
        for player, function in zip(everyone, functions, strict=True):
            threading.Thread(target=self._perform, args=(player, function), daemon=True).start()
        players = everyone
        while players:
            for player in players:
                self._give_turn(player)
            if players := [player for player in players if not player.is_over]:
                self._pass_time(players)
        return [player.result for player in everyone]

    def _perform(self, player: _Player, function: Callable[[], Any]) -> None:
        player.turn.acquire()
        try:
            player.result = function()
        except BaseException as failure:
            player.failure = failure
        player.is_over = True
        self._back.release()

    def _hand_back(self, ticket: int, deadline: int | None, is_polling: bool) -> bool:
        if (player := self._playing) and not self._run.done(ticket):
            player.ticket, player.deadline, player.is_polling = ticket, deadline, is_polling
            self._back.release()
            player.turn.acquire()
        return self._run.done(ticket)

    def _give_turn(self, player: _Player) -> None:
        is_late = player.deadline is not None and player.deadline <= self._run.cycle
        if player.ticket is None or player.is_polling or is_late or self._run.done(player.ticket):
            self._playing = player
            player.turn.release()
            self._back.acquire()
            self._playing = None
        if player.failure:
            raise player.failure

    def _pass_time(self, players: list[_Player]) -> None:
        tickets = [player.ticket for player in players if player.ticket is not None]
        if tickets != self._watch[0]:
            self._watch = tickets, any_of(self._run, tickets)
        deadline = min((player.deadline for player in players if player.deadline is not None), default=None)
        if not any(player.is_polling for player in players):
            wait_until(self._run, self._watch[1], deadline)
        elif deadline is None:
            self._run.poll(self._watch[1])
        else:
            wait_until(self._run, self._watch[1], min(deadline, self._run.cycle + _POLL_CYCLES))
