"""Moving the elements of a DSD operation: one at a time where a queue is involved, else all at once."""

from __future__ import annotations

from meshwright.engine.image import descriptors as D
from meshwright.engine.image.bytecode import VectorOp
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.elements import compute
from meshwright.engine.wafer.loop.flow import is_observed, observe_element, place_of
from meshwright.engine.wafer.loop.memory import load, peek, store
from meshwright.engine.wafer.loop.messages import send_header, take_header
from meshwright.engine.wafer.loop.operands import (
    UNLIMITED,
    address_of,
    byte_stride,
    fifo_action,
    fifo_can,
    fifo_pop,
    fifo_push,
    form_of,
    is_circular,
    is_even,
    operand_at,
    placed_word,
    widths_of,
    word_of,
)
from meshwright.engine.wafer.loop.primitives import apart, inlined, seldom
from meshwright.engine.wafer.loop.races import check_element
from meshwright.engine.wafer.loop.reports import fault, faulted, warn
from meshwright.engine.wafer.loop.rings import fetch_ring, first, give, has_ready, has_room, take
from meshwright.engine.wafer.loop.schedule import annex, fetch_ahead
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.straight import move_straight

MOVED, WAITS, FIFO_STOPS, CONTROL_STOPS, ENDS = range(5)
_TRANSFORMED = 1 << 31
_FABRIC_FLAGS = sum(
    1 << flag
    for flag in (
        D.CONTROL,
        D.CONTROL_TRANSFORM,
        D.ADVANCE_SWITCH,
        D.ZERO_FIRST,
        D.ZERO_SECOND,
        D.MESSAGE,
        D.INDEX_OFFSET,
    )
)


def is_packed(s: State, operand: int) -> bool:
    word = word_of(s, operand)
    return form_of(word) in (D.FABRIC_IN, D.FABRIC_OUT) and word >> D.PACKED & 1 != 0 and s.w[operand + F.WIDTH] == 2


def is_plain(s: State, thread: int) -> bool:
    """Whether it just moves elements between scalars, evenly spaced memory, one input queue and one output queue."""
    w, inputs = s.w, 0
    for number in range(3):
        operand = operand_at(thread, number)
        word = word_of(s, operand)
        if form_of(word) in (D.FABRIC_IN, D.FABRIC_OUT):
            inputs += number > 0
            if word & _FABRIC_FLAGS or is_packed(s, operand):
                return False
        elif not (is_even(word) or form_of(word) <= D.SCALAR) or w[operand + F.SKIPPED]:
            return False
    if w[thread + F.RIVALS] or s.q[(thread + F.OPTIONS) >> 1] >> D.ON_CONTROL & 1 or inputs > 1:
        return False
    is_simple = w[thread + F.OPERATION] not in (VectorOp.ADD16, VectorOp.ADDC16, VectorOp.DFILT)
    return is_simple and 0 < w[thread + F.LENGTH] < UNLIMITED


@inlined
def move_wavelet(s: State, pe: int, thread: int, now: int) -> int:
    """A plain operation does here what `move_element` would, with fewer questions."""
    w = s.w
    if not s.q[(thread + F.OPTIONS) >> 1] >> D.PLAIN & 1 or is_observed(s, pe):
        return move_any_wavelet(s, pe, thread, now)
    target, left, right = operand_at(thread, 0), operand_at(thread, 1), operand_at(thread, 2)
    inlet, outlet, done, payload = w[left + F.PLACE] | w[right + F.PLACE], w[target + F.PLACE], w[thread + F.DONE], 0
    if inlet | outlet:
        fetch_ring(s, inlet if inlet else outlet)
    if (inlet and not has_ready(s, inlet, now)) or (outlet and not has_room(s, outlet)):
        return WAITS
    if inlet:
        if w[first(s, inlet) + F.TAG] & F.IS_CONTROL:
            return move_any_wavelet(s, pe, thread, now)
        payload = s.u32[first(s, inlet) + F.PAYLOAD]
        take(s, pe, inlet, now)
    value, width = plain_source(s, pe, left, done, payload), w[target + F.WIDTH]
    if w[thread + F.OPERATION] > VectorOp.FMOVS:
        value = plain_result(s, pe, thread, value, payload)
    value &= 0xFFFFFFFF if width == 4 else 0xFFFF
    if outlet:
        give(s, pe, outlet, value, tag_of(s, pe, thread), w[pe + F.INDEX], now)
    else:
        store(s, pe, even_address(s, pe, target, done), width, value)
    w[thread + F.DONE] = done + 1
    return MOVED


def even_address(s: State, pe: int, operand: int, element: int) -> int:
    address = (word_of(s, operand) + element * byte_stride(word_of(s, operand), s.w[operand + F.WIDTH])) & 0xFFFF
    fetch_ahead(s, s.w[pe + F.END] + (address >> 2))
    return address


@inlined
def plain_source(s: State, pe: int, operand: int, element: int, payload: int) -> int:
    if s.w[operand + F.PLACE]:
        return payload if s.w[operand + F.WIDTH] == 4 else payload & 0xFFFF
    if form_of(word_of(s, operand)) <= D.SCALAR:
        return word_of(s, operand) & 0xFFFFFFFF
    return load(s, pe, even_address(s, pe, operand, element), s.w[operand + F.WIDTH])


@apart
def plain_result(s: State, pe: int, thread: int, first_source: int, payload: int) -> int:
    second = plain_source(s, pe, operand_at(thread, 2), s.w[thread + F.DONE], payload)
    half = s.code[s.w[pe + F.PROGRAM] + F.HALF]
    return compute(s.w[thread + F.OPERATION], half, first_source, second, s.u32[thread + F.THIRD])


@apart
def move_any_wavelet(s: State, pe: int, thread: int, now: int) -> int:
    w = s.w
    outcome = move_element(s, pe, thread, now) if w[thread + F.LENGTH] else MOVED
    halfway = outcome == MOVED and w[thread + F.DONE] & 1 != 0 and w[thread + F.DONE] < w[thread + F.LENGTH]
    if halfway and (is_packed(s, operand_at(thread, 0)) or is_packed(s, operand_at(thread, 1))):
        second = move_element(s, pe, thread, now)
        return second if second in (CONTROL_STOPS, ENDS) else outcome
    return outcome


def tag_of(s: State, pe: int, thread: int) -> int:
    """Of a data wavelet that it sends."""
    offset = s.w[thread + F.THREAD_PC] - s.code[s.w[pe + F.PROGRAM] + F.FIRST_INSTRUCTION]
    instruction, color = offset >> F.INSTRUCTION_BITS, word_of(s, operand_at(thread, 0)) & F.COLOR_MASK
    return (instruction & F.INSTRUCTION_MASK) << F.INSTRUCTION_SHIFT | color << F.COLOR_SHIFT


@apart
def move_element(s: State, pe: int, thread: int, now: int) -> int:
    w = s.w
    for number in (1, 2, 0):
        operand = operand_at(thread, number)
        form, place = form_of(word_of(s, operand)), w[operand + F.PLACE]
        if form == D.FABRIC_IN:
            if not has_ready(s, place, now):
                return WAITS
            if word_of(s, operand) >> D.MESSAGE & 1 and not w[thread + F.PARTIAL]:
                w[thread + F.LENGTH], w[thread + F.PARTIAL] = max(take_header(s, pe, place, now), 1), 1
                return MOVED
            options = s.q[(thread + F.OPTIONS) >> 1]
            if options >> D.ON_CONTROL & 1 and w[first(s, place) + F.TAG] & F.IS_CONTROL:
                return CONTROL_STOPS  # and leaves the wavelet in its queue
            if options >> D.LINGERS & 1 and w[thread + F.DONE] + 1 == w[thread + F.LENGTH]:
                return terminate(s, thread)
        elif form == D.FABRIC_OUT:
            if not has_room(s, place):
                return WAITS
            if word_of(s, operand) >> D.MESSAGE & 1 and not w[thread + F.PARTIAL]:
                send_header(s, pe, place, now)
                w[thread + F.PARTIAL] = 1
                return MOVED
        elif form == D.FIFO and not fifo_can(s, place, w[operand + F.WIDTH], number == 0):
            return fifo_stops(s, pe, thread, word_of(s, operand), number == 0)
    op = w[thread + F.OPERATION]
    if op == VectorOp.DFILT:
        ring = w[operand_at(thread, 1) + F.PLACE]
        w[thread + F.DONE] += w[first(s, ring) + F.TAG] & F.IS_CONTROL
        take(s, pe, ring, now)
        return MOVED
    if w[thread + F.RIVALS]:
        check_element(s, pe, thread, now)
    observed = is_observed(s, pe)
    places = (place_of(s, thread, 0), place_of(s, thread, 1), place_of(s, thread, 2)) if observed else (0, 0, 0)
    a, b = read_element(s, pe, thread, 1, now), read_element(s, pe, thread, 2, now)
    third = w[annex(s, pe) + F.CARRY] if op == VectorOp.ADDC16 else s.u32[thread + F.THIRD]
    value = compute(op, s.code[w[pe + F.PROGRAM] + F.HALF], a, b, third)
    if op in (VectorOp.ADD16, VectorOp.ADDC16):
        w[annex(s, pe) + F.CARRY] = value >> 16
    if observed:
        observe_element(s, pe, thread, places, value, (a, b, third))
    write_element(s, pe, thread, value, now)
    # An endless operation only needs to know which half of a packed wavelet is next.
    w[thread + F.DONE] = (w[thread + F.DONE] + 1) & (0x3FFFFFFF if w[thread + F.LENGTH] == UNLIMITED else UNLIMITED)
    return MOVED


def terminate(s: State, thread: int) -> int:
    s.q[(thread + F.OPTIONS) >> 1] |= 1 << D.TERMINATED
    return ENDS


@seldom
def fifo_stops(s: State, pe: int, thread: int, word: int, writes: bool) -> int:
    action = fifo_action(word, writes)
    if action == D.TERMINATE:
        return terminate(s, thread)
    if action == D.FAULT:
        fault(s, pe, F.FIFO_FAULT, 1 if writes else 0, 0)
    return WAITS if action == D.SUSPEND else FIFO_STOPS


def move_elements(s: State, pe: int, thread: int, now: int) -> None:
    """A blocking operation on memory and FIFOs. One that a FIFO cuts short leaves a scalar destination as it was."""
    target = operand_at(thread, 0)
    is_scalar = form_of(word_of(s, target)) == D.POINTER
    address = address_of(s, target, 0)
    width = s.w[target + F.WIDTH]
    before = peek(s, pe, address, width) if is_scalar else 0
    while s.w[thread + F.DONE] < s.w[thread + F.LENGTH] and not faulted(s, pe):
        if move_element(s, pe, thread, now) != MOVED:
            if is_scalar and s.w[thread + F.DONE]:
                store(s, pe, address, width, before)
            return


def ends_wavelet(s: State, thread: int, operand: int) -> bool:
    done = s.w[thread + F.DONE]
    return not is_packed(s, operand) or done & 1 != 0 or done + 1 == s.w[thread + F.LENGTH]


@inlined
def read_element(s: State, pe: int, thread: int, number: int, now: int) -> int:
    operand = operand_at(thread, number)
    word, width, place = word_of(s, operand), s.w[operand + F.WIDTH], s.w[operand + F.PLACE]
    form = form_of(word)
    if form <= D.SCALAR:
        return word & 0xFFFFFFFF
    if form == D.FIFO:
        return fifo_pop(s, pe, place, width)
    if form != D.FABRIC_IN:
        return load(s, pe, address_of(s, operand, s.w[thread + F.DONE]), width)
    wavelet = first(s, place)
    value = s.u32[wavelet + F.PAYLOAD]
    if word >> D.CONTROL_TRANSFORM & 1:
        value = value & 0x3FFFFFFF | (_TRANSFORMED if s.w[wavelet + F.TAG] & F.IS_CONTROL else 0)
    elif s.w[wavelet + F.TAG] & F.IS_CONTROL and not word >> D.MESSAGE & 1:
        warn(s, pe, F.CONTROL_AS_DATA, s.w[thread + F.THREAD_PC], now, s.w[place + F.COLOR], 0)
    if is_packed(s, operand):
        value >>= 16 * (s.w[thread + F.DONE] & 1)
    if ends_wavelet(s, thread, operand):
        take(s, pe, place, now)
    return value if width == 4 else value & 0xFFFF


@inlined
def write_element(s: State, pe: int, thread: int, value: int, now: int) -> None:
    operand = operand_at(thread, 0)
    word, width = word_of(s, operand), s.w[operand + F.WIDTH]
    form = form_of(word)
    value &= 0xFFFFFFFF if width == 4 else 0xFFFF
    if form == D.FABRIC_OUT:
        send_element(s, pe, thread, value, now)
    elif form == D.FIFO:
        fifo_push(s, pe, s.w[operand + F.PLACE], width, value)
    else:
        store(s, pe, address_of(s, operand, s.w[thread + F.DONE]), width, value)
        source = operand_at(thread, 1)
        if form == D.POINTER and form_of(word_of(s, source)) == D.SCALAR:
            s.u32[source + F.WORD] = value


@inlined
def send_element(s: State, pe: int, thread: int, value: int, now: int) -> None:
    w = s.w
    operand, done = operand_at(thread, 0), w[thread + F.DONE]
    word = word_of(s, operand)
    if word >> D.ZERO_FIRST & 3:
        second = word >> D.ZERO_SECOND & 1 and form_of(word_of(s, operand_at(thread, 2))) != D.UNUSED
        source = operand_at(thread, 2 if second else 1)
        if form_of(word_of(s, source)) in (D.MEM1D, D.MEM4D):
            store(s, pe, address_of(s, source, done), w[source + F.WIDTH], 0)
    if not ends_wavelet(s, thread, operand):
        w[thread + F.PARTIAL] = value
        return
    if is_packed(s, operand) and done & 1:
        value = value << 16 | w[thread + F.PARTIAL]
    if word >> D.INDEX_OFFSET & 1:
        value = value & 0xFFFF | (s.q[(thread + F.OPTIONS) >> 1] & 0xFFFF) << 16
    tag = tag_of(s, pe, thread)
    if word >> D.CONTROL & 1 or (word >> D.MESSAGE & 1 and done + 1 == w[thread + F.LENGTH]):
        tag |= F.IS_CONTROL
    if word >> D.CONTROL_TRANSFORM & 1 and value & _TRANSFORMED:
        tag |= F.IS_CONTROL
        value &= 0x3FFFFFFF
    if word >> D.ADVANCE_SWITCH & 1 and done + 1 == w[thread + F.LENGTH]:
        tag |= F.MARKED
    give(s, pe, w[operand + F.PLACE], value, tag, w[pe + F.INDEX], now)


def move_at_once(s: State, pe: int, thread: int) -> bool:
    """The quick way through a whole operation on 1D memory. Returns whether this was one."""
    w = s.w
    target, left, right = (straight_word(s, thread, 0), straight_word(s, thread, 1), straight_word(s, thread, 2))
    if w[thread + F.RIVALS] or is_observed(s, pe) or not is_even(target) or left < 0 or right < 0:
        return False
    op, length = w[thread + F.OPERATION], w[thread + F.LENGTH]
    if move_straight(s, pe, op, (target, left, right), widths_of(s, op), length, s.u32[thread + F.THIRD]):
        w[thread + F.DONE] = length
    return w[thread + F.DONE] > 0


def straight_word(s: State, thread: int, number: int) -> int:
    """Of a scalar or an evenly spaced operand; else -1."""
    word = word_of(s, operand_at(thread, number))
    if form_of(word) == D.MEM1D and not is_circular(word):
        return placed_word(s, operand_at(thread, number))
    return word if form_of(word) <= D.SCALAR else -1
