"""Which of a core's threads goes first. Ranks run from a low microthread's 0 to a high one's 4."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.operands import form_of, operand_at, word_of
from meshwright.engine.wafer.loop.primitives import apart, lowest_bit
from meshwright.engine.wafer.loop.state import State


def settle_priority(s: State, pe: int, thread: int) -> None:
    """A microthread has the highest of its operation's, its descriptors' and its input queue's."""
    options = s.q[(thread + F.OPTIONS) >> 1]
    priority = options >> D.PRIORITY & 3
    for number in range(3):
        operand = operand_at(thread, number)
        word, ring = word_of(s, operand), s.w[operand + F.PLACE]
        if D.FABRIC_IN <= form_of(word) <= D.FIFO:
            priority = max(priority, word >> D.OWN_PRIORITY & 3)
        if form_of(word) == D.FABRIC_IN and ring and 0 <= s.w[ring + F.QUEUE] < F.QUEUES:
            priority = max(priority, s.w[pe + F.QUEUE_PRIORITIES] >> 2 * s.w[ring + F.QUEUE] & 3)
    s.q[(thread + F.OPTIONS) >> 1] = options & ~(3 << D.PRIORITY) | min(priority, D.HIGH) << D.PRIORITY
    s.w[pe + F.RANKED] |= priority


def rank_of(s: State, pe: int, row: int) -> int:
    if row == 0:
        return (s.w[pe + F.MAIN_PRIORITY] & 3) + 1
    return 2 * (s.q[(s.w[pe + F.THREADS] + row * F.THREAD_SIZE + F.OPTIONS) >> 1] >> D.PRIORITY & 3)


def foremost(s: State, pe: int, rows: int) -> int:
    """Those of the rows that have the highest rank."""
    if s.w[pe + F.RANKED]:
        return _foremost_by_rank(s, pe, rows)
    return 1 if rows & 1 else rows


@apart
def _foremost_by_rank(s: State, pe: int, rows: int) -> int:
    peers = highest = 0
    while rows:
        row = lowest_bit(rows)
        rows &= rows - 1
        rank = rank_of(s, pe, row)
        if rank >= highest:
            peers, highest = 1 << row | (peers if rank == highest else 0), rank
    return peers
