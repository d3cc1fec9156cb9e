"""Shares a block of cycles among threads.

The busy strips are cut into tiles, two for each thread. In one round the even tiles are stepped, each narrowing as it
goes, so that it needs nothing of its neighbors. In the next, the odd ones widen to fill the gaps. A thread begins with
its own tile and then takes any that is left, so the leader never waits for a helper that has not come.
"""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import add_shared, give_way, lift_shared, read_shared
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.tiles import Edge, step_tile

_SPINS = 1 << 14
"""Looks at a word before a waiting thread lets another have its core."""


def step_shared(s: State, strips: tuple[int, int, int, int], tiles: int, now: int, cycles: int) -> tuple[int, int]:
    """`strips` bound those that may become busy and, inside them, those that are. Returns as `step_tile` does."""
    crew = s.crew
    crew[F.OUTER_TOP], crew[F.INNER_TOP], crew[F.INNER_BOTTOM], crew[F.OUTER_BOTTOM] = strips
    crew[F.TILES], crew[F.BLOCK_START], crew[F.BLOCK_CYCLES] = tiles, now, cycles
    work, active = 0, -1
    for _ in range(2):
        turn = crew[F.ROUND] + 1
        for band in range(tiles >> 1):
            crew[band_at(band) + F.OFFERED] = turn
        lift_shared(crew, F.ROUND, turn)
        take_tiles(s, turn)
        for band in range(tiles >> 1):
            at, spins = band_at(band), 0
            while read_shared(crew, at + F.FINISHED) != turn:
                spins = wait(spins)
            work, active = work + crew[at + F.TILE_WORK], max(active, crew[at + F.TILE_ACTIVE])
    return work, active


def assist(s: State, call: int) -> None:
    """What a helper does while the leader is in this call of `run`."""
    seen = spins = 0
    while True:
        turn = read_shared(s.crew, F.ROUND)
        if read_shared(s.crew, F.CALL) != call:
            return
        if turn == seen:
            spins = wait(spins)
        else:
            take_tiles(s, turn)
            seen, spins = turn, 0


def dismiss(s: State) -> None:
    add_shared(s.crew, F.CALL, 1)


def wait(spins: int) -> int:
    if spins >= _SPINS:
        give_way()
    return spins + 1


def band_at(band: int) -> int:
    return F.BANDS + band * F.BAND_SIZE


def take_tiles(s: State, turn: int) -> None:
    """A late helper may come with a round that is over. Then every tile offered in it has been taken."""
    crew, bands = s.crew, s.crew[F.TILES] >> 1
    for step in range(bands):
        band = (s.own[F.WORKER] + step) % bands
        at = band_at(band)
        is_free = read_shared(crew, at + F.OFFERED) == turn and read_shared(crew, at + F.TAKEN) < turn
        if is_free and lift_shared(crew, at + F.TAKEN, turn) < turn:
            tile = 2 * band + 1 - (turn & 1)
            done = step_tile(s, edge(s, tile), edge(s, tile + 1), crew[F.BLOCK_START], crew[F.BLOCK_CYCLES])
            crew[at + F.TILE_WORK], crew[at + F.TILE_ACTIVE] = done
            lift_shared(crew, at + F.FINISHED, turn)


def edge(s: State, tile: int) -> Edge:
    """The top of a tile. Halfway through the block, the tiles are equally high."""
    crew = s.crew
    if tile == 0 or tile == crew[F.TILES]:
        return crew[F.OUTER_BOTTOM if tile else F.OUTER_TOP], 0
    middle = crew[F.INNER_TOP] + (crew[F.INNER_BOTTOM] - crew[F.INNER_TOP]) * tile // crew[F.TILES]
    slope = -1 if tile & 1 else 1
    return middle - slope * crew[F.BLOCK_CYCLES], slope
