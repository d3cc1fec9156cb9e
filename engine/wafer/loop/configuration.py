"""Reads and writes of the configuration registers that `image.registers` lists."""

from __future__ import annotations

from meshwright.engine.image import registers as R
from meshwright.engine.targets.spec import TEARDOWN_TASK
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.primitives import lowest_bit
from meshwright.engine.wafer.loop.reports import fault
from meshwright.engine.wafer.loop.rings import input_queue
from meshwright.engine.wafer.loop.schedule import annex, wake_router
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.switches import reroute

_INPUTS_SHIFT, _MODE_BITS = 5, 31 << 10  # in a route register
_INVALID, _INPUT = 5, 8  # in a nibble of a switch register


def slot_of(s: State, pe: int, address: int) -> int:
    """The slot whose register this is, or 0."""
    color = -1
    if R.ROUTE <= address < R.ROUTE + F.COLORS or R.SWITCH <= address < R.SWITCH + F.COLORS:
        color = address & F.COLOR_MASK
    elif R.POSITION <= address < R.POSITION + 4 * F.COLORS:
        color = (address - R.POSITION) >> 2
    elif R.FILTER <= address < R.FILTER + F.FILTER_SIZE * F.COLORS:
        color = (address - R.FILTER) >> 3
    slot = s.w[pe + F.SLOT + color] if color >= 0 else 0
    return 0 if slot and address >= R.FILTER and not s.w[slot + F.FILTER] else slot


def plain_field(s: State, pe: int, address: int) -> int:
    """The word that holds a register with no side effects, or 0."""
    if address == R.TEARDOWN_PENDING:
        return pe + F.TEARDOWN_PENDING
    if address == R.FLUSHED:
        return annex(s, pe) + F.FLUSHED
    if address == R.HIGH_PRIORITY_TASKS:
        return pe + F.HIGH_PRIORITY
    if address == R.MAIN_PRIORITY:
        return pe + F.MAIN_PRIORITY
    if address == R.COMMANDS_BLOCKED:
        return pe + F.COMMANDS_BLOCKED
    if address == R.MESSAGING and s.code[F.HAS_MESSAGES]:
        return pe + F.MESSAGING
    if address == R.MESSAGE_HEADER:
        return annex(s, pe) + F.MESSAGE_HEADER
    if address == R.ACTIVE_PRNG:
        return annex(s, pe) + F.PRNG
    if address == R.PRNG_STATE:
        return annex(s, pe) + F.PRNG_STATE + s.u32[annex(s, pe) + F.PRNG] % F.PRNGS
    return 0


def queue_ring(s: State, pe: int, number: int) -> int:
    """Input queues are 0 to 7, and output queues 8 to 15."""
    if number < F.QUEUES:
        return input_queue(s, pe, s.w[pe + F.INPUT_COLOR + number])
    return s.w[pe + F.OUTPUT + number - F.QUEUES]


def get_config(s: State, pe: int, address: int, now: int) -> int:
    w = s.w
    slot, field = slot_of(s, pe, address), plain_field(s, pe, address)
    if field:
        return s.u32[field]
    if slot:
        return get_routing(s, slot, address)
    if R.INPUT_QUEUE_COLOR <= address < R.OUTPUT_QUEUE_ROOM + F.QUEUES and not address & F.QUEUES:
        ring = queue_ring(s, pe, (address & 7) | (address & 16) >> 1)
        if address < R.INPUT_QUEUE_COUNT:
            return w[ring + F.COLOR] & 0xFFFF if ring else 0xFFFF
        if ring == 0:
            return 0
        return w[ring + F.COUNT] if address < R.INPUT_QUEUE_ROOM else w[ring + F.DEPTH] - w[ring + F.COUNT]
    if R.QUEUE_PRIORITY <= address < R.QUEUE_PRIORITY + F.QUEUES:
        return (w[pe + F.QUEUE_PRIORITIES] >> 2 * (address & 7) & 3) << R.QUEUE_PRIORITY_SHIFT
    if address == R.FABRIC_X:
        return w[pe + F.INDEX] % s.code[F.GRID_WIDTH] + s.code[F.ORIGIN_X]
    if address == R.FABRIC_Y:
        return w[pe + F.INDEX] // s.code[F.GRID_WIDTH] + s.code[F.ORIGIN_Y]
    if address == R.CYCLE:
        return now
    if address == R.TIMESTAMP:
        return timestamp(s, pe, now)
    if 0 <= address - R.TIMESTAMP_WORDS < 3:
        return timestamp(s, pe, now) >> 16 * (address & 3) & 0xFFFF
    if 0 <= address - R.TIMESTAMP_WORDS // 2 < 3:  # through a pointer, which may be to more than a word
        return timestamp(s, pe, now) >> 16 * (address & 3)
    if address in (R.TIMESTAMP_ENABLED, R.COUNTER_CONTROL, R.COUNTER_CONTROL // 2):
        return w[annex(s, pe) + F.TIMER_ON]
    if address == R.FILTERED_COLORS:
        return filtered_colors(s, pe)
    fault(s, pe, F.BAD_REGISTER, address, 0)
    return 0


def timestamp(s: State, pe: int, now: int) -> int:
    timer = s.q[(annex(s, pe) + F.TIMER) >> 1]
    return s.code[F.CLOCK_FACTOR] * (clock(s, pe, now) - timer if s.w[annex(s, pe) + F.TIMER_ON] else timer)


def clock(s: State, pe: int, now: int) -> int:
    """On the machine a counter also runs while its PE waits for the host."""
    return now + s.q[(pe + F.HOST_SEEN) >> 1]


def set_timer(s: State, pe: int, count: int, is_on: int, now: int) -> None:
    s.q[(annex(s, pe) + F.TIMER) >> 1] = clock(s, pe, now) - count if is_on else count
    s.w[annex(s, pe) + F.TIMER_ON] = 1 if is_on else 0
    if is_on:
        s.w[F.TIMED] = 1


def filtered_colors(s: State, pe: int) -> int:
    colors = 0
    for color in range(F.COLORS):
        slot = slot_of(s, pe, R.FILTER + F.FILTER_SIZE * color)
        if slot and s.w[s.w[slot + F.FILTER] + F.FILTER_KIND]:
            colors |= 1 << color
    return colors


def set_config(s: State, pe: int, address: int, value: int, now: int) -> None:
    w = s.w
    slot, field = slot_of(s, pe, address), plain_field(s, pe, address)
    if field:
        s.u32[field] = value & 0xFFFFFFFF
    elif slot:
        set_routing(s, pe, slot, address, value, now)
    elif R.INPUT_QUEUE_COLOR <= address < R.INPUT_QUEUE_COLOR + F.QUEUES and 0 <= value < F.COLORS:
        bind_input(s, pe, address & 7, value, now)
    elif R.OUTPUT_QUEUE_COLOR <= address < R.OUTPUT_QUEUE_COLOR + F.QUEUES and 0 <= value < F.COLORS:
        ring = w[pe + F.OUTPUT + (address & 7)]
        if ring and w[ring + F.COUNT] and w[ring + F.COLOR] != value:
            fault(s, pe, F.REBOUND_QUEUE, F.QUEUES + (address & 7), w[ring + F.COUNT])
        elif ring:
            w[ring + F.COLOR] = value
    elif R.QUEUE_PRIORITY <= address < R.QUEUE_PRIORITY + F.QUEUES and not value & ~(3 << R.QUEUE_PRIORITY_SHIFT):
        shift = 2 * (address & 7)
        w[pe + F.QUEUE_PRIORITIES] = (
            w[pe + F.QUEUE_PRIORITIES] & ~(3 << shift) | value >> R.QUEUE_PRIORITY_SHIFT << shift
        )
    elif address == R.TIMESTAMP and 0 <= value < F.LAST_CYCLE:
        set_timer(s, pe, value, w[annex(s, pe) + F.TIMER_ON], now)
    elif address == R.TIMESTAMP_ENABLED:
        set_timer(s, pe, 0 if value else timestamp(s, pe, now), value, now)
    elif address in (R.COUNTER_CONTROL, R.COUNTER_CONTROL // 2):
        set_timer(s, pe, timestamp(s, pe, now), value, now)
    elif value == 0 and (0 <= address - R.TIMESTAMP_WORDS < 3 or 0 <= address - R.TIMESTAMP_WORDS // 2 < 3):
        count = timestamp(s, pe, now) & ~(0xFFFF << 16 * (address & 3))
        set_timer(s, pe, count, w[annex(s, pe) + F.TIMER_ON], now)
    elif address == R.FLUSH_REQUEST and 0 <= value < 2 * F.QUEUES:
        w[pe + F.FLUSH_WANTED] |= 1 << value
    else:
        fault(s, pe, F.BAD_REGISTER, address, 1)


def get_routing(s: State, slot: int, address: int) -> int:
    w = s.w
    if address >= R.FILTER:
        return w[w[slot + F.FILTER] + (address & 7)]
    if R.SWITCH <= address < R.POSITION:
        value = w[slot + F.CURRENT] << 13 | (1 << 12 if w[slot + F.MODE] & F.RING_MODE else 0)
        for position in range(3):
            value |= nibble_of(s, slot, position) << 4 * position
        return value
    sides = w[slot + F.POSITION + (address & 3 if address >= R.POSITION else 0)]
    value = sides & F.HARDWARE_PORTS | (sides >> F.PORTS & F.HARDWARE_PORTS) << _INPUTS_SHIFT
    return value if address >= R.POSITION else value | w[slot + F.MODE] & _MODE_BITS


def nibble_of(s: State, slot: int, position: int) -> int:
    sides = s.w[slot + F.POSITION + 1 + position]
    if sides >> F.PORTS:
        return _INPUT | lowest_bit(sides >> F.PORTS)
    return lowest_bit(sides) if sides else _INVALID | _INPUT * (s.w[slot + F.MODE] >> F.INPUT_FLAG + position & 1)


def set_routing(s: State, pe: int, slot: int, address: int, value: int, now: int) -> None:
    w = s.w
    if address >= R.FILTER:
        s.u32[w[slot + F.FILTER] + (address & 7)] = value & 0xFFFFFFFF
        w[slot + F.OPEN] = 0
        return
    if R.SWITCH <= address < R.POSITION:
        mode = w[slot + F.MODE] & _MODE_BITS | (F.RING_MODE if value >> 12 & 1 else 0)
        for position in range(3):
            nibble, at = (value >> 4 * position) & 15, slot + F.POSITION + 1 + position
            # A nibble cannot say all that a position can, so one that is written back as read changes nothing.
            if nibble != nibble_of(s, slot, position):
                w[at] = 0 if nibble & 7 >= _INVALID else 1 << (nibble & 7) + (F.PORTS if nibble & _INPUT else 0)
            mode |= nibble >> 3 << F.INPUT_FLAG + position
        w[slot + F.MODE] = mode
        w[slot + F.CURRENT] = (value >> 13) & 3
    else:
        at = slot + F.POSITION + (address & 3 if address >= R.POSITION else 0)
        outputs, inputs = value & F.HARDWARE_PORTS, value >> _INPUTS_SHIFT & F.HARDWARE_PORTS
        w[at] = w[at] & (F.HOST | F.HOST << F.PORTS) | outputs | inputs << F.PORTS
        if address < R.POSITION:
            set_mode(s, pe, slot, value, now)
    reroute(s, slot, now)


def set_mode(s: State, pe: int, slot: int, value: int, now: int) -> None:
    w = s.w
    color = w[slot + F.COLOR]
    w[slot + F.MODE] = w[slot + F.MODE] & ~_MODE_BITS | value & _MODE_BITS
    if not value & F.FROZEN:
        w[pe + F.TEARDOWN_PENDING] &= ~(1 << color)
    partner = w[pe + F.SLOT + (color ^ 1)]
    if partner and (value & (F.SWAP_X | F.SWAP_Y) or w[slot + F.SWAPPED]):
        w[slot + F.SWAPPED] = w[partner + F.SWAPPED] = 1
        reroute(s, partner, now)


def bind_input(s: State, pe: int, queue: int, color: int, now: int) -> None:
    w = s.w
    old, new = queue_ring(s, pe, queue), input_queue(s, pe, color)
    if old == new:
        return
    for ring in (old, new):
        if ring and w[ring + F.COUNT] and s.code[F.OWNS_COLORS]:
            fault(s, pe, F.REBOUND_QUEUE, w[ring + F.QUEUE], w[ring + F.COUNT])
            return
    w[pe + F.INPUT_COLOR + queue] = color
    if not s.code[F.OWNS_COLORS]:
        return
    if old and w[old + F.QUEUE] == queue:
        w[old + F.QUEUE] = -1
    if new:
        w[new + F.QUEUE] = w[new + F.TASK_ID] = queue
        w[new + F.HEAD] = 0
        w[new + F.DEPTH] = s.code[F.INPUT_DEPTH + queue]
        wake_router(s, pe, 1 << color, now)


def check_flushes(s: State, pe: int) -> None:
    for number in range(2 * F.QUEUES):
        ring = queue_ring(s, pe, number)
        if s.w[pe + F.FLUSH_WANTED] >> number & 1 and (ring == 0 or s.w[ring + F.COUNT] == 0):
            s.w[pe + F.FLUSH_WANTED] &= ~(1 << number)
            s.w[annex(s, pe) + F.FLUSHED] |= 1 << number
            s.w[pe + F.ACTIVE] |= 1 << TEARDOWN_TASK


def next_random(s: State, pe: int) -> int:
    """128 steps of the shift register x^23 + x^18 + 1, sixteen at a time."""
    at = plain_field(s, pe, R.PRNG_STATE)
    state = s.u32[at]
    for _ in range(8):
        state = (state << 16 | ((state >> 7) ^ (state >> 2)) & 0xFFFF) & 0x7FFFFF
    s.u32[at] = state
    return state & 0xFFFF
