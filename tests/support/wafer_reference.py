"""A plain model of the fabric, an object for each router and wavelet, that the step loop is held against.

It shares no code with the loop. It has routes, multicast, finite buffers, hop latency and link arbitration. It has
no cores: what goes down a ramp is taken at once, as the host takes it.
"""

from collections import deque
from dataclasses import dataclass, field

from meshwright.engine.geometry import COMPASS, Direction, Point


@dataclass
class Wavelet:
    payload: int
    ready: int
    outputs: set


@dataclass
class Buffer:
    rx: Direction
    tx: Direction
    wavelets: deque = field(default_factory=deque)
    to_send: deque = field(default_factory=deque)
    received: list = field(default_factory=list)


class Router:
    def __init__(self, point):
        self.point = point
        self.buffers = {}
        self.turns = dict.fromkeys(Direction, 0)


class ReferenceFabric:
    def __init__(self, image):
        self.depth, self.hop = image.target.wafer.router_depth, image.target.wafer.costs.hop
        self.cycle = self.hops = 0
        self.routers = {point: Router(point) for point in image.bounds.points()}
        for point, router in self.routers.items():
            for color, route in image.routes.at(*point):
                router.buffers[color] = Buffer(*route.positions[0])
        self.streams = {stream.name: self.routers[stream.pe].buffers[stream.color] for stream in image.streams}

    def send(self, stream, words):
        self.streams[stream].to_send.extend(int(word) for word in words)

    def received(self, stream):
        return self.streams[stream].received

    def run(self):
        """Steps until nothing moves; returns the cycle after the last move."""
        last = self.cycle
        while self.cycle <= last + self.hop:
            if self.step():
                last = self.cycle
        return last

    def step(self):
        moves = [move for router in self.routers.values() for move in self.decide(router)]
        entries = [
            buffer
            for router in self.routers.values()
            for buffer in router.buffers.values()
            if buffer.to_send and len(buffer.wavelets) < self.depth
        ]
        for buffer, direction, receiver in moves:
            wavelet = buffer.wavelets[0]
            wavelet.outputs.remove(direction)
            if receiver is None:
                buffer.received.append(wavelet.payload)
            else:
                receiver.wavelets.append(Wavelet(wavelet.payload, self.cycle + self.hop, set(receiver.tx)))
                self.hops += 1
            if not wavelet.outputs:
                buffer.wavelets.popleft()
        for buffer in entries:
            buffer.wavelets.append(Wavelet(buffer.to_send.popleft(), self.cycle + 1, set(buffer.tx)))
        self.cycle += 1
        return bool(moves or entries)

    def takes(self, buffer, direction):
        return buffer is not None and direction in buffer.rx and len(buffer.wavelets) < self.depth

    def receiver(self, router, color, direction):
        neighbor = self.routers.get(Point(*router.point).toward(direction))
        return neighbor.buffers.get(color) if neighbor else None

    def decide(self, router):
        bids = {}
        for color, buffer in router.buffers.items():
            if not buffer.wavelets or buffer.wavelets[0].ready > self.cycle:
                continue
            outputs = buffer.wavelets[0].outputs
            receivers = {d: self.receiver(router, color, d) for d in outputs if d in COMPASS}
            if all(self.takes(receiver, direction.opposite) for direction, receiver in receivers.items()):
                for direction in outputs:
                    bids.setdefault(direction, []).append((color, buffer, receivers.get(direction)))
        for direction, bidders in bids.items():
            color, buffer, receiver = min(bidders, key=lambda bid: (bid[0] - router.turns[direction]) % 24)
            if len(bidders) > 1:
                router.turns[direction] = color + 1
            yield buffer, direction, receiver
