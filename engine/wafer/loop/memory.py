"""A PE's memory. Every address is checked against what its program declares."""

from __future__ import annotations

from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import inlined, seldom, wrap64
from meshwright.engine.wafer.loop.reports import fault, hit_write, warn
from meshwright.engine.wafer.loop.schedule import mark_pages
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.unwritten import check_read, mark


def is_in_bounds(s: State, pe: int, address: int, size: int) -> bool:
    return address > 0 and address + size <= s.w[pe + F.MEMORY_SIZE]


def accessible(s: State, pe: int, address: int, size: int) -> bool:
    if not is_in_bounds(s, pe, address, size):
        fault(s, pe, F.BAD_ADDRESS, address, size)
        return False
    if address & 1 and size > 1:
        fault(s, pe, F.MISALIGNED, address, size)
        return False
    return True


def read(s: State, start: int, size: int) -> int:
    """`start` counts bytes from the start of the arena."""
    if size == 1:
        return s.u8[start]
    at = start >> 1
    if size == 2:
        return s.u16[at]
    low = s.u16[at] | s.u16[at + 1] << 16
    return low if size == 4 else wrap64(low | s.u16[at + 2] << 32 | s.u16[at + 3] << 48)


@inlined
def write(s: State, start: int, size: int, value: int) -> None:
    if size == 1:
        s.u8[start] = value & 0xFF
        return
    at = start >> 1
    s.u16[at] = value & 0xFFFF
    if size >= 4:
        s.u16[at + 1] = (value >> 16) & 0xFFFF
        if size == 8:
            s.u16[at + 2] = (value >> 32) & 0xFFFF
            s.u16[at + 3] = (value >> 48) & 0xFFFF


def origin(s: State, pe: int) -> int:
    return 4 * s.w[pe + F.END]


@inlined
def written(s: State, pe: int, address: int, size: int) -> None:
    """Tells checkpoints and watches of a write."""
    if s.probe[F.SAVES_PAGES]:
        start = origin(s, pe) + address
        mark_pages(s, start >> 2, (start + size - 1) >> 2)
    if s.w[pe + F.UNWRITTEN]:
        mark(s, pe, address, size, False)
    if s.w[F.READ_NEXT] and s.w[F.LAUNCHES_OVER]:
        check_late_write(s, pe, address, size)
    if s.probe[F.ARMED]:
        program = s.w[pe + F.PROGRAM]
        if address < s.code[program + F.WATCH_END] and address + size > s.code[program + F.WATCH_START]:
            hit_write(s, pe, address, address + size)


def exported_address(s: State, pe: int) -> int:
    """Where the host's copy starts in this PE's memory, or -1."""
    program = s.w[pe + F.PROGRAM]
    address = s.code[program + F.EXPORT]
    return peek(s, pe, address, 2) if s.code[program + F.EXPORT_INDIRECT] else address


@seldom
def check_late_write(s: State, pe: int, address: int, size: int) -> None:
    """Every PE has let the host go on. Here its copy waits for the wafer to rest, but on the machine it would not."""
    index, width = s.w[pe + F.INDEX], s.code[F.GRID_WIDTH]
    x, y = index % width - s.w[F.COMMAND_X], index // width - s.w[F.COMMAND_Y]
    if 0 <= x < s.w[F.COMMAND_WIDTH] and 0 <= y < s.w[F.COMMAND_HEIGHT]:
        start = exported_address(s, pe)
        if start > 0 and start < address + size and address < start + s.w[F.READ_NEXT]:
            warn(s, pe, F.LATE_WRITE, s.own[F.WRITER], s.own[F.NOW], start, 0)


def load(s: State, pe: int, address: int, size: int) -> int:
    if not accessible(s, pe, address, size):
        return 0
    if s.w[pe + F.UNWRITTEN]:
        check_read(s, pe, address, size)
    return read(s, origin(s, pe) + address, size)


def peek(s: State, pe: int, address: int, size: int) -> int:
    """A read that is not the program's own."""
    return read(s, origin(s, pe) + address, size) if accessible(s, pe, address, size) else 0


def store(s: State, pe: int, address: int, size: int, value: int) -> None:
    if accessible(s, pe, address, size):
        write(s, origin(s, pe) + address, size, value)
        written(s, pe, address, size)


def copy(s: State, pe: int, destination: int, source: int, size: int) -> None:
    for address in (source, destination):
        if size <= 0 or not (accessible(s, pe, address, 1) and accessible(s, pe, address + size - 1, 1)):
            return
    base = origin(s, pe)
    for step in range(size):
        offset = step if destination <= source else size - 1 - step
        s.u8[base + destination + offset] = s.u8[base + source + offset]
    written(s, pe, destination, size)
