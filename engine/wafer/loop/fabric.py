"""One cycle of one router.

A wavelet is routed as it enters a slot, and carries its outputs from then on. It leaves only when every output has
room, judged by the state at the start of the cycle. A sender that is refused sleeps until the receiver wakes it.
"""

from __future__ import annotations

from meshwright.engine.targets.spec import TEARDOWN_TASK
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.flow import note_wavelet
from meshwright.engine.wafer.loop.jitter import draw, hop_delay
from meshwright.engine.wafer.loop.messages import is_message, post
from meshwright.engine.wafer.loop.primitives import lowest_bit, prefetch
from meshwright.engine.wafer.loop.reports import hit, warn
from meshwright.engine.wafer.loop.rings import first, has_room, pop, push
from meshwright.engine.wafer.loop.schedule import touch, wake_core, wake_router
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.loop.switches import (
    NO_CE,
    TEARDOWN,
    advance,
    command_of,
    obey,
    passes_filter,
    wake_senders,
)

ADMITTED, TRY_AGAIN, REFUSED = range(3)
_OUTPUTS = F.ALL_PORTS << F.OUTPUTS_SHIFT
_ROUTING = (1 << F.INSTRUCTION_SHIFT) - 1 - F.IS_CONTROL


def step_router(s: State, pe: int, now: int) -> None:
    w = s.w
    touch(s, pe)
    awake = w[pe + F.AWAKE]
    w[pe + F.AWAKE] = 0
    colors = awake & (F.FEEDS_AWAKE - 1)
    bidders = wanted = contended = 0
    while colors:
        color = lowest_bit(colors)
        colors &= colors - 1
        slot = w[pe + F.SLOT + color]
        fetch_ahead(s, pe, color, slot)
        if slot and bid(s, pe, slot, now):
            bidders |= 1 << color
            contended |= wanted & w[slot + F.WANTS]
            wanted |= w[slot + F.WANTS]
    if contended:
        arbitrate(s, pe, bidders, contended)
    while bidders:
        forward(s, pe, w[pe + F.SLOT + lowest_bit(bidders)], now)
        bidders &= bidders - 1
    if awake & F.FEEDS_AWAKE and w[pe + F.FEED]:
        feed(s, pe, now)


def fetch_ahead(s: State, pe: int, color: int, slot: int) -> None:
    """A large grid outgrows the cache. Routers go in order, and one a little ahead is likely laid out alike."""
    ahead = s.code[s.code[F.PES] + s.w[pe + F.INDEX] + F.FETCH_AHEAD]
    prefetch(s.w, ahead + F.INDEX)
    prefetch(s.w, ahead + F.SLOT + color)
    for offset in range(0, F.SLOT_SIZE + 4 * F.WAVELET_SIZE, F.LINE):
        prefetch(s.w, ahead + slot - pe + offset)


def landing(s: State, slot: int, port: int) -> int:
    """The slot that takes what arrives by `port` on the color of `slot`: its partner's, if that one swaps."""
    if slot == 0 or not s.w[slot + F.SWAPPED]:
        return slot
    partner = s.w[s.w[slot + F.OWNER] + F.SLOT + (s.w[slot + F.COLOR] ^ 1)]
    needed = F.SWAP_X if port < 2 else F.SWAP_Y if port < F.RAMP_PORT else F.SWAP_X | F.SWAP_Y
    return partner if port != F.HOST_PORT and s.w[partner + F.MODE] & needed == needed else slot


def admission(s: State, slot: int, port: int, now: int) -> int:
    w = s.w
    if slot == 0:
        return REFUSED
    if w[slot + F.RX] >> port & 1 and w[slot + F.COUNT] < w[slot + F.DEPTH]:
        if w[slot + F.PUSHED_AT] == now:
            if w[slot + F.RX] & (w[slot + F.RX] - 1):
                warn(s, w[slot + F.OWNER], F.COLLISION, 0, now, w[slot + F.COLOR], 0)
            return TRY_AGAIN
        freed_just_now = w[slot + F.POPPED_AT] == now and w[slot + F.COUNT] + 1 == w[slot + F.DEPTH]
        return TRY_AGAIN if freed_just_now else ADMITTED
    touch(s, w[slot + F.OWNER])
    w[slot + F.WAITERS] |= 1 << port
    return REFUSED


def bid(s: State, pe: int, slot: int, now: int) -> bool:
    """Whether the slot's first wavelet can leave; if so, WANTS holds its ports."""
    w = s.w
    if w[slot + F.COUNT] == 0:
        return False
    wavelet = first(s, slot)
    if w[wavelet + F.READY] > now:
        wake_router(s, pe, 1 << w[slot + F.COLOR], now + 1)
        return False
    outputs = ports = (w[wavelet + F.TAG] >> F.OUTPUTS_SHIFT) & F.ALL_PORTS
    while ports:
        port = lowest_bit(ports)
        ports &= ports - 1
        receiver = w[slot + F.NEXT + port]
        if port < F.RAMP_PORT:
            answer = admission(s, landing(s, receiver, port ^ 1), port ^ 1, now)
        else:
            answer = ADMITTED if has_room(s, receiver) and w[receiver + F.QUEUE] >= 0 else REFUSED
        if answer != ADMITTED:
            if w[slot + F.STALLED_SINCE] == 0:
                w[slot + F.STALLED_SINCE] = now + 1
            w[slot + F.STALLED_ON] = port
            if answer == TRY_AGAIN:
                wake_router(s, pe, 1 << w[slot + F.COLOR], now + 1)
            return False
    if w[slot + F.STALLED_SINCE]:
        counter = pe + F.BLOCKED + w[slot + F.STALLED_ON]
        w[counter] = min(w[counter] + now + 1 - w[slot + F.STALLED_SINCE], F.LAST_CYCLE)
        w[slot + F.STALLED_SINCE] = 0
    w[slot + F.WANTS] = outputs
    return True


def arbitrate(s: State, pe: int, bidders: int, contended: int) -> None:
    """Gives each contended link to one color, in turns."""
    w = s.w
    while contended:
        port = lowest_bit(contended)
        contended &= contended - 1
        turn = draw(s, pe + port, w[F.CYCLE], F.COLORS) if s.code[F.JITTER] else w[pe + F.TURN + port]
        queue = (bidders | bidders << F.COLORS) >> turn & (F.FEEDS_AWAKE - 1)
        won = False
        while queue:
            color = (lowest_bit(queue) + turn) % F.COLORS
            queue &= queue - 1
            slot = w[pe + F.SLOT + color]
            if not w[slot + F.WANTS] >> port & 1:
                continue
            if won:
                w[slot + F.WANTS] &= ~(1 << port)
                w[pe + F.CONTENDED + port] = min(w[pe + F.CONTENDED + port] + 1, F.LAST_CYCLE)
            else:
                w[pe + F.TURN + port] = (color + 1) % F.COLORS
                won = True


def forward(s: State, pe: int, slot: int, now: int) -> None:
    w = s.w
    wavelet = first(s, slot)
    color, ports, tag = w[slot + F.COLOR], w[slot + F.WANTS], w[wavelet + F.TAG]
    left = tag & ~(ports << F.OUTPUTS_SHIFT)
    if s.probe[F.WATCHED_COLORS] >> color & 1 and s.probe[F.WATCHED_PORTS] & ports:
        hit(s, pe, F.HIT_WAVELET, 0, color << 8 | ports)
    while ports:
        port = lowest_bit(ports)
        ports &= ports - 1
        w[pe + F.LOAD + port] += 1
        if port < F.RAMP_PORT:
            enter(s, landing(s, w[slot + F.NEXT + port], port ^ 1), wavelet, now + s.code[F.HOP_COST], now)
        else:
            deliver(s, pe, w[slot + F.NEXT + port], wavelet, now)
    if left & _OUTPUTS:
        w[wavelet + F.TAG] = left
    else:
        pop(s, slot)
        w[slot + F.POPPED_AT] = now
        if w[slot + F.WAITERS]:
            wake_senders(s, slot, now + 1)
        if tag & F.MARKED and w[pe + F.PROGRAM]:
            w[pe + F.TEARDOWN_PENDING] |= 1 << color
            w[pe + F.ACTIVE] |= 1 << TEARDOWN_TASK
            wake_core(s, pe, now + s.code[F.RAMP_COST])
    if w[slot + F.COUNT]:
        wake_router(s, pe, 1 << color, now + 1)


def enter(s: State, slot: int, wavelet: int, ready: int, now: int) -> None:
    w = s.w
    payload, tag = s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG] & ~_ROUTING
    outputs, color, pe = w[slot + F.TX], w[slot + F.COLOR], w[slot + F.OWNER]
    if w[slot + F.FILTER] and not passes_filter(s, w[slot + F.FILTER], payload, tag & F.IS_CONTROL != 0):
        outputs &= ~F.RAMP
    if tag & F.IS_CONTROL:
        outputs &= ~(F.HOST | F.RAMP) if payload & NO_CE else ~F.HOST
        if command_of(payload) == TEARDOWN:
            tag |= F.MARKED
        position = w[slot + F.CURRENT]
        payload = obey(s, slot, payload, now)
        if w[slot + F.CURRENT] != position:
            note_move(s, slot, wavelet, now)
    tag |= outputs << F.OUTPUTS_SHIFT | color << F.COLOR_SHIFT
    if s.code[F.JITTER]:
        ready += hop_delay(s, slot)
    push(s, slot, payload, tag, ready, w[wavelet + F.SENDER], w[wavelet + F.SENT])
    w[slot + F.PUSHED_AT] = now
    touch(s, pe)
    wake_router(s, pe, 1 << color, now + 1)


def note_move(s: State, slot: int, wavelet: int, now: int) -> None:
    s.w[slot + F.MOVED_AT] = now + 1
    s.w[slot + F.MOVED_BY], s.w[slot + F.MOVED_TAG] = s.w[wavelet + F.SENDER], s.w[wavelet + F.TAG]


def deliver(s: State, pe: int, ring: int, wavelet: int, now: int) -> None:
    """Sends a wavelet down the ramp, or out to the host."""
    w = s.w
    to_host = w[ring + F.QUEUE] == F.HOST_QUEUE
    if to_host and s.probe[F.FLOW_PE] == pe:
        note_wavelet(s, pe, 0, F.AT_HOST + (w[ring + F.COLOR] << 32) + w[ring + F.TOTAL], wavelet)
    ready = now + (1 if to_host else s.code[F.RAMP_COST])
    push(s, ring, s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG], ready, w[wavelet + F.SENDER], w[wavelet + F.SENT])
    if to_host and w[ring + F.COUNT] == w[ring + F.ALERT]:
        s.probe[F.ATTENTION] = 1
    if w[pe + F.PROGRAM]:
        if not to_host:
            w[pe + F.ARRIVED] |= 1 << w[ring + F.COLOR]
        wake_core(s, pe, ready)


def offer(s: State, pe: int, wavelet: int, port: int, now: int) -> int:
    """Puts a wavelet from the ramp or the host into the router, if that admits it."""
    color = (s.w[wavelet + F.TAG] >> F.COLOR_SHIFT) & F.COLOR_MASK
    if is_message(s, pe, color):
        return ADMITTED if post(s, pe, wavelet, now) else REFUSED
    slot = landing(s, s.w[pe + F.SLOT + color], port)
    answer = admission(s, slot, port, now)
    if answer == ADMITTED:
        enter(s, slot, wavelet, now + (1 if port == F.HOST_PORT else s.code[F.RAMP_COST]), now)
        if s.w[wavelet + F.TAG] & F.MARKED and advance(s, slot, now):
            note_move(s, slot, wavelet, now)
    return answer


def feed(s: State, pe: int, now: int) -> None:
    """Moves wavelets into the router: one up the ramp, the output queues taking turns, and one from each host input."""
    w = s.w
    start = ring = w[pe + F.FEED]
    ramp_free = True
    while True:
        if w[ring + F.COUNT]:
            from_host = w[ring + F.QUEUE] == F.HOST_QUEUE
            port = F.HOST_PORT if from_host else F.RAMP_PORT
            wavelet = first(s, ring)
            its_turn = w[wavelet + F.READY] <= now and (from_host or ramp_free)
            answer = offer(s, pe, wavelet, port, now) if its_turn else TRY_AGAIN
            if answer == ADMITTED:
                if w[pe + F.PROGRAM] and (w[pe + F.FLUSH_WANTED] or not has_room(s, ring)):
                    wake_core(s, pe, now + 1)
                pop(s, ring)
                if not from_host:
                    ramp_free = False
                    w[pe + F.FEED] = w[ring + F.NEXT_FEED]
                elif w[ring + F.COUNT] == w[ring + F.ALERT]:
                    s.probe[F.ATTENTION] = 1
            if answer != REFUSED and w[ring + F.COUNT]:
                wake_router(s, pe, F.FEEDS_AWAKE, now + 1)
        ring = w[ring + F.NEXT_FEED]
        if ring == start:
            return
