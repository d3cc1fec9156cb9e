"""The clock. It steps the wafer a block of cycles at a time, and between blocks looks for a reason to stop."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.crew import dismiss, step_shared
from meshwright.engine.wafer.loop.schedule import NEVER, survey
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tasks import post_command
from meshwright.engine.wafer.loop.tiles import LEAST_TILE, step_tile

_SPREAD = 3
"""Strips that a wake can cross in a cycle."""


def run(s: State) -> None:
    """Steps until UNTIL, until the budget of work is spent, or until something needs the outside."""
    probe, period, now = s.probe, s.code[F.PERIOD], s.w[F.CYCLE]
    probe[F.WORK_DONE] = probe[F.WORK_SHARED] = 0
    if s.w[F.COMMAND_UNPOSTED]:
        post_command(s, now)
    first, last, due = survey(s, 0, s.code[F.STRIP_COUNT], now)
    while True:
        boundary = now + (-now & (period - 1))
        if due == NEVER:
            publish(s)
        elif boundary <= min(due, probe[F.UNTIL]) and (boundary == now or not probe[F.HIT]):
            now = boundary
            publish(s)
        if due == NEVER or must_stop(s):
            break
        now = min(due, probe[F.UNTIL])
        if now == probe[F.UNTIL]:
            break
        room = min(period - (now & (period - 1)), probe[F.UNTIL] - now)
        first, last, now, due = step_block(s, first, last, now, room)
    s.w[F.CYCLE] = now
    probe[F.IS_IDLE] = due == NEVER
    dismiss(s)


def publish(s: State) -> None:
    """What one PE does reaches the host and the far PEs only here, so the order of visits changes nothing."""
    w = s.w
    w[F.FAULTED], w[F.LAUNCHES_OVER] = w[F.FAULT_MET], w[F.STILL_LAUNCHED] == 0
    if w[F.HOST_CALLED]:
        w[F.HOST_CALLED], s.probe[F.ATTENTION] = 0, 1


def must_stop(s: State) -> bool:
    probe = s.probe
    is_spent = probe[F.WORK_DONE] >= probe[F.BUDGET] or probe[F.LOGGED] >= F.LOG_BATCH
    return is_spent or (s.w[F.FAULTED] | probe[F.ATTENTION] | probe[F.HIT]) != 0


def step_block(s: State, first: int, last: int, now: int, room: int) -> tuple[int, int, int, int]:
    """Steps up to `room` cycles. Returns the busy strips then, the cycle, and when the next visit is due."""
    probe, strips = s.probe, s.code[F.STRIP_COUNT]
    is_in_order = (probe[F.ARMED] | probe[F.FLOW_PE] | s.code[F.HAS_MESSAGES]) != 0
    is_heavy = probe[F.PACE] >= probe[F.HEAVY_PACE] and not is_in_order
    most_tiles = (last - first) // LEAST_TILE & ~1 if is_heavy else 0
    tiles = max(min(2 * probe[F.WORKERS], most_tiles), 1)
    tiles = tiles if tiles > 2 else 1
    cycles = room if is_heavy else 1
    while tiles > 1 and 2 * cycles + 2 > (last - first) // tiles:
        cycles = (cycles + 1) >> 1
    reach = strips if s.code[F.HAS_MESSAGES] else _SPREAD * cycles
    start, end = max(first - reach, 0), min(last + reach, strips)
    if tiles > 1:
        work, active = step_shared(s, (start, first, last, end), tiles, now, cycles)
    else:
        work, active = step_tile(s, (start, 0), (end, 0), now, cycles)
    work += (last - first) >> 2
    probe[F.WORK_DONE] += work
    probe[F.WORK_SHARED] += work if most_tiles > 2 else 0
    probe[F.PACE] += (work // cycles - probe[F.PACE]) >> 3
    first, last, due = survey(s, start, end, now + cycles)
    return first, last, active + 1 if due == NEVER else now + cycles, due
