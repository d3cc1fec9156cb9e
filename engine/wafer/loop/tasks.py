"""A core's tasks: which of them may run, and between two, picking the next or taking the host's memcpy command."""

from __future__ import annotations

from meshwright.engine.image.bytecode import MICROTHREAD_TASKS
from meshwright.engine.targets.spec import MICROTHREADS, TEARDOWN_TASK
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.flow import note, note_wavelet
from meshwright.engine.wafer.loop.jitter import any_bit, task_delay
from meshwright.engine.wafer.loop.memory import exported_address, origin, read, write, written
from meshwright.engine.wafer.loop.messages import is_message
from meshwright.engine.wafer.loop.primitives import add_shared, apart, lowest_bit
from meshwright.engine.wafer.loop.reports import arrive, count_busy, fault, hit, origin_of, trace, warn
from meshwright.engine.wafer.loop.rings import first, give, has_ready, has_room, input_queue, take
from meshwright.engine.wafer.loop.schedule import annex, touch, wake_core
from meshwright.engine.wafer.loop.state import State

_COMMAND_PATIENCE = 64
"""Tasks that may go ahead of a waiting command, so that a PE that never rests still answers the host."""


def activate(s: State, pe: int, task: int) -> None:
    if 0 <= task < F.NO_TASK:
        s.w[pe + F.ACTIVE] |= 1 << task
    else:
        fault(s, pe, F.BAD_TASK, task, 0)


def set_blocked(s: State, pe: int, task: int, blocked: bool) -> None:
    if 0 <= task < F.NO_TASK:
        s.w[pe + F.UNBLOCKED] = s.w[pe + F.UNBLOCKED] & ~(1 << task) | (0 if blocked else 1 << task)
    elif 0 <= task - MICROTHREAD_TASKS < MICROTHREADS:
        bit = 1 << (task - MICROTHREAD_TASKS)
        s.w[pe + F.THREADS_BLOCKED] = s.w[pe + F.THREADS_BLOCKED] & ~bit | (bit if blocked else 0)
    else:
        fault(s, pe, F.BAD_TASK, task, 0)


@apart
def dispatch(s: State, pe: int, now: int) -> None:
    """Starts the next eligible task in the circle of IDs, those of high priority first."""
    w = s.w
    program = w[pe + F.PROGRAM]
    if w[pe + F.IN_LAUNCH] and not w[pe + F.COMMANDS_BLOCKED]:
        w[pe + F.IN_LAUNCH] = 0
        add_shared(w, F.STILL_LAUNCHED, -1)
    local = w[pe + F.ACTIVE] & w[pe + F.UNBLOCKED]
    eligible = local
    colors = w[pe + F.ARRIVED]
    while colors:
        ring = input_queue(s, pe, lowest_bit(colors))
        colors &= colors - 1
        if triggers(s, pe, ring, now):
            eligible |= 1 << w[ring + F.TASK_ID]
    if w[pe + F.COMMAND_STATE] == F.COMMAND_WAITS and not w[pe + F.COMMANDS_BLOCKED]:
        if eligible == 0 or w[annex(s, pe) + F.COMMAND_PASSED] >= _COMMAND_PATIENCE:
            take_command(s, pe, now)
            return
        w[annex(s, pe) + F.COMMAND_PASSED] += 1
    if eligible == 0:
        return
    if eligible & w[pe + F.HIGH_PRIORITY]:
        eligible &= w[pe + F.HIGH_PRIORITY]
    later = eligible >> (w[pe + F.TASK] + 1) << (w[pe + F.TASK] + 1) if w[pe + F.TASK] < F.NO_TASK else 0
    task = any_bit(s, eligible, pe, now) if s.code[F.JITTER] else lowest_bit(later if later else eligible)
    if local >> task & 1:
        w[pe + F.ACTIVE] &= ~(1 << task)
        if s.code[program + F.TASK_FUNCTION + task] < 0:
            fault(s, pe, F.BAD_TASK, task, 1)
        else:
            enter_task(s, pe, task, s.code[program + F.TASK_FUNCTION + task], 0, now)
            w[pe + F.BUSY_UNTIL] += s.code[F.TEARDOWN_COST] if task == TEARDOWN_TASK else 0
    else:
        take_wavelet(s, pe, task, now)


def triggers(s: State, pe: int, ring: int, now: int) -> bool:
    """Whether the first wavelet of an input queue starts a task, rather than waiting for a DSD operation."""
    task = s.w[ring + F.TASK_ID]
    if s.w[ring + F.READERS] or not s.w[pe + F.UNBLOCKED] >> task & 1 or not has_ready(s, ring, now):
        return False
    return (s.w[first(s, ring) + F.TAG] & F.IS_CONTROL | s.code[s.w[pe + F.PROGRAM] + F.DATA_TASKS] >> task & 1) != 0


def take_wavelet(s: State, pe: int, task: int, now: int) -> None:
    w = s.w
    program = w[pe + F.PROGRAM]
    ring = input_queue(s, pe, w[pe + F.INPUT_COLOR + task] if s.code[F.OWNS_COLORS] else task)
    wavelet = first(s, ring)
    payload, control = s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG] & F.IS_CONTROL
    trace(s, pe, F.FED, now, 0, origin_of(s, wavelet))
    if s.probe[F.FLOW_PE] == pe:
        note_wavelet(s, pe, 0, F.AT_REGISTER + (w[pe + F.REGISTERS] >> 1), wavelet)
    take(s, pe, ring, now)
    if not control:
        enter_task(s, pe, task, s.code[program + F.TASK_FUNCTION + task], payload, now)
        w[pe + F.BUSY_UNTIL] += s.code[F.WAVELET_COST]
        return
    entry = F.NO_TASK if is_message(s, pe, w[ring + F.COLOR]) else (payload >> 16) & 63
    number = entry + (s.code[program + F.CONTROL_OFFSET + task] if s.code[F.OWNS_COLORS] else 0)
    function = s.code[program + F.CONTROL_FUNCTION + number] if number < F.CONTROL_IDS else -1
    if function >= 0:
        enter_task(s, pe, F.CONTROL_TASK + number, function, payload, now)
    elif entry == F.NO_TASK:
        w[pe + F.BUSY_UNTIL] = now + 1
    else:
        fault(s, pe, F.UNBOUND_CONTROL_TASK, entry, w[ring + F.COLOR])


def enter_task(s: State, pe: int, task: int, function: int, argument: int, now: int) -> None:
    w = s.w
    row = s.code[w[pe + F.PROGRAM] + F.FUNCTIONS] + function * F.FUNCTION_SIZE
    pc = s.code[row + F.FUNCTION_START]
    late = task_delay(s, pe, now) if s.code[F.JITTER] else 0
    w[pe + F.PC] = pc
    w[pe + F.TASK] = task
    w[pe + F.WINDOW] = w[pe + F.REGISTERS] >> 1
    w[pe + F.FRAME] = w[pe + F.STACK]
    w[pe + F.STACK_TOP] = w[pe + F.STACK] + s.code[row + F.FUNCTION_FRAME]
    w[pe + F.BUSY_UNTIL] = now + s.code[F.DISPATCH_COST] + late
    count_busy(s, pe, now, s.code[F.DISPATCH_COST])
    s.q[w[pe + F.WINDOW]] = argument
    w[pe + F.TASK_BEGAN_AT] = now
    w[pe + F.TASK_ROW] = row
    trace(s, pe, F.TASK_BEGAN, now, pc, F.MAIN_THREAD)
    note(s, pe, pc, F.AT_TASK, 1, 0, (0, 0, 0), (0, 0, 0))
    hit(s, pe, F.HIT_TASK, pc, 0)
    arrive(s, pe, pc)


def post_command(s: State, now: int) -> None:
    """Tells each PE that the command concerns."""
    w = s.w
    w[F.COMMAND_UNPOSTED] = 0
    for y in range(w[F.COMMAND_Y], w[F.COMMAND_Y] + w[F.COMMAND_HEIGHT]):
        for x in range(w[F.COMMAND_X], w[F.COMMAND_X] + w[F.COMMAND_WIDTH]):
            pe = s.code[s.code[F.PES] + y * s.code[F.GRID_WIDTH] + x]
            if pe and w[pe + F.PROGRAM] and s.code[w[pe + F.PROGRAM] + F.EXPORT] >= 0:
                touch(s, pe)
                w[pe + F.COMMAND_STATE] = F.COMMAND_WAITS
                w[pe + F.COMMAND_DONE] = 0
                if w[annex(s, pe) + F.COMMAND_PASSED]:
                    w[annex(s, pe) + F.COMMAND_PASSED] = 0
                w[F.COMMAND_LEFT] += 1
                wake_core(s, pe, now)
    if w[F.COMMAND_LEFT] == 0:
        s.probe[F.ATTENTION] = 1


def finish_command(s: State, pe: int) -> None:
    s.w[pe + F.COMMAND_STATE] = 0
    if add_shared(s.w, F.COMMAND_LEFT, -1) == 1:
        s.w[F.HOST_CALLED] = 1


def share_of(s: State, pe: int) -> int:
    """Where a PE's part of the command's data begins."""
    index, width = s.w[pe + F.INDEX], s.code[F.GRID_WIDTH]
    place = (index // width - s.w[F.COMMAND_Y]) * s.w[F.COMMAND_WIDTH] + index % width - s.w[F.COMMAND_X]
    return place * s.w[F.COMMAND_LENGTH]


def take_command(s: State, pe: int, now: int) -> None:
    w = s.w
    command, program = w[F.COMMAND], w[pe + F.PROGRAM]
    s.q[(pe + F.HOST_SEEN) >> 1] = s.q[F.HOST_CYCLES >> 1]
    if command >= F.STREAM_IN:
        w[pe + F.COMMAND_STATE] = F.COMMAND_STREAMS
        w[pe + F.BUSY_UNTIL] = now + 1
        return
    if command == F.LAUNCH:
        enter_task(s, pe, F.LAUNCHED, s.code[program + F.EXPORT], 0, now)
        for number in range(min(w[F.COMMAND_LENGTH], s.code[program + F.REGISTER_COUNT])):
            s.q[w[pe + F.WINDOW] + number] = s.io[number]
            note(s, pe, 0, F.AT_REGISTER + w[pe + F.WINDOW] + number, 1, s.io[number], (-1, 0, 0), (0, 0, 0))
        w[pe + F.COMMANDS_BLOCKED] = w[pe + F.IN_LAUNCH] = 1
        add_shared(w, F.STILL_LAUNCHED, 1)
    else:
        copy_symbol(s, pe, now)
    finish_command(s, pe)


def copy_symbol(s: State, pe: int, now: int) -> None:
    w = s.w
    address, length, width = exported_address(s, pe), w[F.COMMAND_LENGTH], w[F.COMMAND_DETAIL]
    if address == 0 or address & 1 or address + length * width > w[pe + F.MEMORY_SIZE]:
        fault(s, pe, F.BAD_COPY, address, length * width)
        return
    start, share = origin(s, pe) + address, share_of(s, pe)
    if w[F.COMMAND] == F.COPY_IN:
        for element in range(length):
            write(s, start + element * width, width, s.io[share + element])
        s.own[F.WRITER] = 0
        note(s, pe, 0, address, length * width, 0, (-1, 0, 0), (0, 0, 0))
        written(s, pe, address, length * width)
    else:
        for element in range(length):
            s.io[share + element] = read(s, start + element * width, width)
        check_early_read(s, pe, now)
    s.own[F.WORK] += length >> 2
    w[pe + F.BUSY_UNTIL] = now + 1


def check_early_read(s: State, pe: int, now: int) -> None:
    colors = s.w[pe + F.ARRIVED]
    while colors:
        ring = input_queue(s, pe, lowest_bit(colors))
        colors &= colors - 1
        program, task = s.w[pe + F.PROGRAM], s.w[ring + F.TASK_ID]
        if (s.code[program + F.DATA_TASKS] & s.w[pe + F.UNBLOCKED]) >> task & 1:
            row = s.code[program + F.FUNCTIONS] + s.code[program + F.TASK_FUNCTION + task] * F.FUNCTION_SIZE
            if s.w[pe + F.WARNING] == F.LATE_WRITE:  # what only might happen gives way to what did
                s.w[pe + F.WARNING] = 0
            warn(s, pe, F.EARLY_READ, s.code[row + F.FUNCTION_START], now, s.w[ring + F.COLOR], s.w[ring + F.COUNT])


def stream(s: State, pe: int, now: int) -> None:
    """Moves one wavelet of a streaming memcpy between the host and the PE's port."""
    w = s.w
    inward, color = w[F.COMMAND] == F.STREAM_IN, w[F.COMMAND_DETAIL]
    slot = w[pe + F.SLOT + color]
    ring = w[slot + (F.HOST_INPUT if inward else F.NEXT + F.HOST_PORT)] if slot else 0
    if ring == 0:
        fault(s, pe, F.NO_STREAM, color, 0)
        return
    if w[pe + F.COMMAND_DONE] < w[F.COMMAND_LENGTH]:
        at = share_of(s, pe) + w[pe + F.COMMAND_DONE]
        if inward and has_room(s, ring):
            give(s, pe, ring, s.io[at], color << F.COLOR_SHIFT, -1, now)
        elif not inward and has_ready(s, ring, now):
            s.io[at] = s.u32[first(s, ring) + F.PAYLOAD]
            take(s, pe, ring, now)
        else:
            return
        w[pe + F.COMMAND_DONE] += 1
        wake_core(s, pe, now + 1)
    if w[pe + F.COMMAND_DONE] == w[F.COMMAND_LENGTH]:
        finish_command(s, pe)
