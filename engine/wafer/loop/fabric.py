"""One cycle of one router.

A wavelet is routed as it enters a slot, and carries its outputs from then on. It leaves only when every output has
room, judged by the state at the start of the cycle. A sender that is refused sleeps until the receiver wakes it.
Nothing here may depend on the order in which routers are visited, since threads visit them in any.
"""

from __future__ import annotations

from meshwright.engine.targets.spec import TEARDOWN_TASK
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.flow import note_wavelet
from meshwright.engine.wafer.loop.jitter import draw, hop_delay
from meshwright.engine.wafer.loop.messages import is_message, post
from meshwright.engine.wafer.loop.primitives import apart, inlined, lowest_bit, seldom
from meshwright.engine.wafer.loop.reports import hit, warn
from meshwright.engine.wafer.loop.rings import fetch_ring, first, has_room, pop, push
from meshwright.engine.wafer.loop.schedule import fetch_ahead, routers_set, touch, wake_core, wake_router, wake_slot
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

ADMITTED, SHARED, TRY_AGAIN, REFUSED = range(4)
_OUTPUTS = F.ALL_PORTS << F.OUTPUTS_SHIFT
_ROUTING = (1 << F.INSTRUCTION_SHIFT) - 1 - F.IS_CONTROL


@inlined
def step_router(s: State, pe: int, now: int) -> None:
    w = s.w
    touch(s, pe)
    fetch_ahead(s, pe + F.SLOT)
    awake = w[pe + F.AWAKE + routers_set(now)]
    w[pe + F.AWAKE + routers_set(now)] = 0
    colors = awake & (F.FEEDS_AWAKE - 1)
    sharers = colors & w[pe + F.LINK_SHARERS]
    if sharers & (sharers - 1) and share_a_link(s, pe, sharers):
        contend(s, pe, colors, now)
        colors = 0
    while colors:
        color = lowest_bit(colors)
        colors &= colors - 1
        slot = w[pe + F.SLOT + color]
        fetch_slot(s, slot)
        if slot and w[slot + F.COUNT] and not pass_on(s, pe, slot, now):
            step_slot(s, pe, slot, now)
    if awake & F.FEEDS_AWAKE and w[pe + F.FEED]:
        feed(s, pe, now)


@inlined
def share_a_link(s: State, pe: int, colors: int) -> bool:
    wanted = shared = 0
    while colors:
        slot = s.w[pe + F.SLOT + lowest_bit(colors)]
        colors &= colors - 1
        outputs = s.w[first(s, slot) + F.TAG] & _OUTPUTS if slot and s.w[slot + F.COUNT] else 0
        wanted, shared = wanted | outputs, shared | wanted & outputs
    return shared != 0


@inlined
def pass_on(s: State, pe: int, slot: int, now: int) -> bool:
    """What `step_slot` comes to for most wavelets: data, with one output, which has room. False for any other."""
    w = s.w
    wavelet = first(s, slot)
    tag = w[wavelet + F.TAG]
    port = lowest_bit(tag >> F.OUTPUTS_SHIFT | F.HOST)
    if tag & (_OUTPUTS | F.IS_CONTROL | F.MARKED) != 1 << F.OUTPUTS_SHIFT + port or w[wavelet + F.READY] > now:
        return False
    receiver = w[slot + F.NEXT + port]
    if w[slot + F.STALLED_SINCE] | s.probe[F.ARMED] | s.code[F.JITTER] or not receiver:
        return False
    if port < F.RAMP_PORT and is_open(s, receiver, port ^ 1, now):
        tag = tag & ~_OUTPUTS | w[receiver + F.TX] << F.OUTPUTS_SHIFT
        lodge(s, receiver, wavelet, (s.u32[wavelet + F.PAYLOAD], tag), now + s.code[F.HOP_COST], now)
    elif port == F.RAMP_PORT and takes(s, receiver):
        deliver(s, pe, receiver, wavelet, now)
    else:
        return False
    w[pe + F.LOAD + port] += 1
    release(s, pe, slot, now)
    return True


def is_open(s: State, slot: int, port: int, now: int) -> bool:
    """A quick and sufficient test of `admission`."""
    w = s.w
    has_room = w[slot + F.COUNT] + (w[slot + F.POPPED_AT] == now) < w[slot + F.DEPTH]
    return w[slot + F.OPEN] == 1 << port and w[slot + F.PUSHED_AT] != now and has_room


def takes(s: State, ring: int) -> bool:
    """Of an input queue or a host's output."""
    return has_room(s, ring) and s.w[ring + F.QUEUE] >= 0


@apart
def step_slot(s: State, pe: int, slot: int, now: int) -> None:
    if bid(s, pe, slot, now):
        forward(s, pe, slot, now)


@apart
def contend(s: State, pe: int, colors: int, now: int) -> None:
    w = s.w
    bidders = wanted = contended = 0
    while colors:
        color = lowest_bit(colors)
        colors &= colors - 1
        slot = w[pe + F.SLOT + color]
        if slot and w[slot + F.COUNT] and bid(s, pe, slot, now):
            bidders |= 1 << color
            contended |= wanted & w[slot + F.WANTS]
            wanted |= w[slot + F.WANTS]
    if contended:
        arbitrate(s, pe, bidders, contended)
    while bidders:
        forward(s, pe, w[pe + F.SLOT + lowest_bit(bidders)], now)
        bidders &= bidders - 1


def fetch_slot(s: State, slot: int) -> None:
    fetch_ahead(s, slot)
    fetch_ahead(s, slot + F.LINE)
    fetch_ahead(s, slot + 2 * F.LINE)


def landing(s: State, slot: int, port: int) -> int:
    """The slot that takes what arrives by `port` on the color of `slot`: its partner's, if that one swaps."""
    if slot == 0 or not s.w[slot + F.SWAPPED]:
        return slot
    partner = s.w[s.w[slot + F.OWNER] + F.SLOT + (s.w[slot + F.COLOR] ^ 1)]
    needed = F.SWAP_X if port < 2 else F.SWAP_Y if port < F.RAMP_PORT else F.SWAP_X | F.SWAP_Y
    return partner if port != F.HOST_PORT and s.w[partner + F.MODE] & needed == needed else slot


@inlined
def admission(s: State, slot: int, port: int, now: int) -> int:
    """If ADMITTED or SHARED, the slot had room for the port when the cycle began."""
    w = s.w
    if slot == 0:
        return REFUSED
    is_popped, is_rerouted = w[slot + F.POPPED_AT] == now, w[slot + F.REROUTED_AT] == now
    inputs = w[slot + (F.RX_BEFORE if is_rerouted else F.RX)]
    if inputs >> port & 1 and w[slot + F.COUNT] + is_popped - (w[slot + F.PUSHED_AT] == now) < w[slot + F.DEPTH]:
        return SHARED if inputs & (inputs - 1) else ADMITTED
    touch(s, w[slot + F.OWNER])
    w[slot + F.WAITERS] |= 1 << port
    if is_popped or is_rerouted:
        wake_senders(s, slot, now + 1)
    return REFUSED


@seldom
def claim(s: State, slot: int, port: int, now: int) -> bool:
    """Whether it is this input's turn, of the slot's several. The turn passes to those that asked in a cycle before."""
    w = s.w
    touch(s, w[slot + F.OWNER])
    if w[slot + F.CLAIMED_AT] != now:
        grant, claims = w[slot + F.GRANT], w[slot + F.CLAIMS]
        if claims and not (claims & grant and w[slot + F.PUSHED_AT] < w[slot + F.CLAIMED_AT]):
            later = claims & -2 * grant
            w[slot + F.GRANT] = 1 << lowest_bit(later if later else claims)
        elif grant == 0:
            w[slot + F.GRANT] = 1 << lowest_bit(w[slot + F.RX])
        w[slot + F.CLAIMS], w[slot + F.CLAIMED_AT] = 0, now
    if w[slot + F.CLAIMS] & ~(1 << port):
        note_collision(s, w[slot + F.OWNER], w[slot + F.COLOR], now)
    w[slot + F.CLAIMS] |= 1 << port
    return w[slot + F.GRANT] == 1 << port


def note_collision(s: State, pe: int, color: int, now: int) -> None:
    """Of several in one cycle, the lowest color's is kept."""
    at = pe + F.WARNING
    warn(s, pe, F.COLLISION, 0, now, color, 0)
    if s.w[at + F.PROBLEM_CODE] == F.COLLISION and s.w[at + F.PROBLEM_CYCLE] == now:
        s.w[at + F.PROBLEM_A] = min(s.w[at + F.PROBLEM_A], color)


@seldom
def claim_all(s: State, slot: int, shared: int, now: int) -> int:
    """Returns those of the ports whose turn it is not."""
    waiting = 0
    for port in range(F.RAMP_PORT):
        if shared >> port & 1 and not claim(s, landing(s, s.w[slot + F.NEXT + port], port ^ 1), port ^ 1, now):
            waiting |= 1 << port
    return waiting


def stall(s: State, slot: int, port: int, now: int) -> None:
    if s.w[slot + F.STALLED_SINCE] == 0:
        s.w[slot + F.STALLED_SINCE] = now + 1
    s.w[slot + F.STALLED_ON] = port


@inlined
def bid(s: State, pe: int, slot: int, now: int) -> bool:
    """Whether the slot's first wavelet can leave; if so, WANTS holds its ports."""
    w = s.w
    wavelet = first(s, slot)
    if w[wavelet + F.READY] > now:
        wake_slot(s, pe, w[slot + F.COLOR], w[wavelet + F.READY], now)
        return False
    outputs = ports = (w[wavelet + F.TAG] >> F.OUTPUTS_SHIFT) & F.ALL_PORTS
    shared = 0
    while ports:
        port = lowest_bit(ports)
        ports &= ports - 1
        receiver = w[slot + F.NEXT + port]
        if port < F.RAMP_PORT:
            answer = admission(s, landing(s, receiver, port ^ 1), port ^ 1, now)
        else:
            answer = ADMITTED if takes(s, receiver) else REFUSED
        if answer == REFUSED:
            stall(s, slot, port, now)
            return False
        shared |= (answer == SHARED) << port
    if shared:
        outputs &= ~claim_all(s, slot, shared, now)
        if not outputs:
            stall(s, slot, lowest_bit(shared), now)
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
        turn = draw(s, pe + port, s.own[F.NOW], F.COLORS) if s.code[F.JITTER] else w[pe + F.TURN + port]
        queue = (bidders | bidders << F.COLORS) >> turn & (F.FEEDS_AWAKE - 1)
        won = False
        while queue:
            color = lowest_bit(queue) + turn
            color -= F.COLORS if color >= F.COLORS else 0
            queue &= queue - 1
            slot = w[pe + F.SLOT + color]
            if not w[slot + F.WANTS] >> port & 1:
                continue
            if won:
                w[slot + F.WANTS] &= ~(1 << port)
                w[pe + F.CONTENDED + port] = min(w[pe + F.CONTENDED + port] + 1, F.LAST_CYCLE)
            else:
                w[pe + F.TURN + port] = color + 1 if color + 1 < F.COLORS else 0
                won = True


@inlined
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
        wake_router(s, pe, 1 << color, now + 1)
        return
    release(s, pe, slot, now)
    if tag & F.MARKED and w[pe + F.PROGRAM]:
        w[pe + F.TEARDOWN_PENDING] |= 1 << color
        w[pe + F.ACTIVE] |= 1 << TEARDOWN_TASK
        wake_core(s, pe, now + s.code[F.RAMP_COST])


@inlined
def release(s: State, pe: int, slot: int, now: int) -> None:
    """The first wavelet has left by all its outputs."""
    w = s.w
    pop(s, slot)
    w[slot + F.POPPED_AT] = now
    if w[slot + F.COUNT]:
        wake_slot(s, pe, w[slot + F.COLOR], w[first(s, slot) + F.READY], now)
    if w[slot + F.WAITERS]:
        wake_senders(s, slot, now + 1)


@inlined
def enter(s: State, slot: int, wavelet: int, ready: int, now: int) -> None:
    w = s.w
    payload, tag = s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG] & ~_ROUTING
    tag |= w[slot + F.TX] << F.OUTPUTS_SHIFT | w[slot + F.COLOR] << F.COLOR_SHIFT
    if tag & F.IS_CONTROL or (w[slot + F.FILTER] and not w[slot + F.OPEN]):
        payload, tag = examine(s, slot, wavelet, tag, now)
    lodge(s, slot, wavelet, (payload, tag), ready + hop_delay(s, slot) if s.code[F.JITTER] else ready, now)


@apart
def examine(s: State, slot: int, wavelet: int, tag: int, now: int) -> tuple[int, int]:
    """Filters a wavelet, and obeys it if it is a command. Returns the payload and the tag that travel on."""
    w, payload = s.w, s.u32[wavelet + F.PAYLOAD]
    if w[slot + F.FILTER] and not passes_filter(s, w[slot + F.FILTER], payload, tag & F.IS_CONTROL != 0):
        tag &= ~(F.RAMP << F.OUTPUTS_SHIFT)
    if tag & F.IS_CONTROL:
        tag &= ~((F.HOST | F.RAMP if payload & NO_CE else F.HOST) << F.OUTPUTS_SHIFT)
        if command_of(payload) == TEARDOWN:
            tag |= F.MARKED
        position = w[slot + F.CURRENT]
        payload = obey(s, slot, payload, now)
        if w[slot + F.CURRENT] != position:
            note_move(s, slot, wavelet, now)
    return payload, tag


@inlined
def lodge(s: State, slot: int, wavelet: int, content: tuple[int, int], ready: int, now: int) -> None:
    """`content` is the payload and the tag. A slot that holds a wavelet already is awake, or waits to be woken."""
    w, pe = s.w, s.w[slot + F.OWNER]
    fetch_slot(s, slot)
    if not w[slot + F.COUNT]:
        wake_slot(s, pe, w[slot + F.COLOR], ready, now)
    push(s, slot, content[0], content[1], ready, w[wavelet + F.SENDER], w[wavelet + F.SENT])
    w[slot + F.PUSHED_AT] = now
    touch(s, pe)


def note_move(s: State, slot: int, wavelet: int, now: int) -> None:
    s.w[slot + F.MOVED_AT] = now + 1
    s.w[slot + F.MOVED_BY], s.w[slot + F.MOVED_TAG] = s.w[wavelet + F.SENDER], s.w[wavelet + F.TAG]


@inlined
def deliver(s: State, pe: int, ring: int, wavelet: int, now: int) -> None:
    """Sends a wavelet down the ramp, or out to the host."""
    w = s.w
    fetch_ring(s, ring)
    fetch_ahead(s, pe + F.ARRIVED)
    to_host = w[ring + F.QUEUE] == F.HOST_QUEUE
    if to_host and s.probe[F.FLOW_PE] == pe:
        note_wavelet(s, pe, 0, F.AT_HOST + (w[ring + F.COLOR] << 32) + w[ring + F.TOTAL], wavelet)
    ready = now + (1 if to_host else s.code[F.RAMP_COST])
    push(s, ring, s.u32[wavelet + F.PAYLOAD], w[wavelet + F.TAG], ready, w[wavelet + F.SENDER], w[wavelet + F.SENT])
    if to_host and w[ring + F.COUNT] == w[ring + F.ALERT]:
        w[F.HOST_CALLED] = 1
    if w[pe + F.PROGRAM]:
        if not to_host:
            w[pe + F.ARRIVED] |= 1 << w[ring + F.COLOR]
        wake_core(s, pe, ready)


@inlined
def offer(s: State, pe: int, wavelet: int, port: int, now: int) -> int:
    """Puts a wavelet from the ramp or the host into the router, if that admits it."""
    color = (s.w[wavelet + F.TAG] >> F.COLOR_SHIFT) & F.COLOR_MASK
    if is_message(s, pe, color):
        return ADMITTED if post(s, pe, wavelet, now) else REFUSED
    slot = landing(s, s.w[pe + F.SLOT + color], port)
    answer = ADMITTED if slot and is_open(s, slot, port, now) else admission(s, slot, port, now)
    if answer == SHARED:
        answer = ADMITTED if claim(s, slot, port, now) else TRY_AGAIN
    if answer == ADMITTED:
        enter(s, slot, wavelet, now + (1 if port == F.HOST_PORT else s.code[F.RAMP_COST]), now)
        if s.w[wavelet + F.TAG] & F.MARKED and advance(s, slot, now):
            note_move(s, slot, wavelet, now)
    return answer


@inlined
def feed(s: State, pe: int, now: int) -> None:
    """Moves wavelets into the router: one up the ramp, the output queues taking turns, and one from each host input."""
    w = s.w
    start = ring = w[pe + F.FEED]
    ramp_free = True
    while True:
        fetch_ahead(s, ring)
        if w[ring + F.COUNT]:
            fetch_ahead(s, first(s, ring))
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
                    w[F.HOST_CALLED] = 1
            if answer != REFUSED and w[ring + F.COUNT]:
                wake_router(s, pe, F.FEEDS_AWAKE, now + 1)
        ring = w[ring + F.NEXT_FEED]
        if ring == start:
            return
