"""Follows a color through the routers of an idle wafer: upstream to who should send, downstream to who should take."""

from __future__ import annotations

from collections.abc import Iterator

from meshwright.engine.diagnostics import Note, Span, plural
from meshwright.engine.geometry import Direction
from meshwright.engine.image import descriptors as D
from meshwright.engine.image.program import FabricUse
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import StreamIn, StreamOut
from meshwright.engine.wafer.debug import activity
from meshwright.engine.wafer.debug.causes import Core, Demand, Finding, HostCall, Jam, Node, Operation, Rank
from meshwright.engine.wafer.debug.guards import decided_at
from meshwright.engine.wafer.host import HostSide
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.fabric import landing
from meshwright.engine.wafer.loop.messages import is_message
from meshwright.engine.wafer.loop.primitives import lowest_bit
from meshwright.engine.wafer.loop.rings import first, has_room
from meshwright.engine.wafer.loop.schedule import annex

Exit = tuple[int, int, int]
"""A PE, a color, and the port that it leaves by."""


def _port_name(port: int) -> str:
    return str(Direction(1 << port).name)


class Flows:
    def __init__(self, arena: Arena, host: HostSide) -> None:
        self.arena, self.host = arena, host
        self._s, self._w = arena.state, arena.state.w
        self.steps = 0
        """Routers visited, so that the search can be bounded."""

    def upstream(self, pe: int, color: int, port: int, demand: Demand) -> list[Node]:
        """Why no wavelet leaves a router by a port."""
        found: list[Node] = []
        pending, seen = [(pe, color, port)], set()
        while pending:
            if (here := pending.pop()) in seen:
                continue
            seen.add(here)
            self.steps += 1
            pe, color, port = here
            slot = self._w[pe + F.SLOT + color] if pe else 0
            if slot and self._w[slot + F.COUNT]:
                found.append(Jam(slot))
            elif not slot or not self._w[slot + F.TX] >> port & 1 or self._w[slot + F.MODE] & F.FROZEN:
                found += self._refusal(pe, color, port, False, demand, pending=pending)
            else:
                found += self._feeders(slot, demand, pending)
        if not found:
            message = f"color {color} runs in a loop that no PE sends into, and {demand.text}"
            found.append(self._finding(self._doubt(demand), "route", message, pe, self._route_span(pe, color)))
        return found

    def _feeders(self, slot: int, demand: Demand, pending: list[Exit]) -> Iterator[Node]:
        w = self._w
        pe, color = w[slot + F.OWNER], w[slot + F.COLOR]
        turned_away = list(self._waiting_outside(slot))
        yield from turned_away
        for port in range(F.PORTS):
            if not w[slot + F.RX] >> port & 1:
                continue
            if port == F.HOST_PORT:
                yield self._host_sent(slot, demand)
            elif port == F.RAMP_PORT:
                yield from self._core_sent(slot, demand)
            else:
                there = self.arena.point(pe).toward(Direction(1 << port))
                arriving = color if landing(self._s, slot, port) == slot and not self._swaps(slot) else color ^ 1
                if neighbor := self.arena.pe(*there):
                    pending.append((neighbor, arriving, port ^ 1))
                elif not turned_away:
                    message = (
                        f"PE {self.arena.point(pe)} takes color {color} from the {_port_name(port).lower()}, "
                        f"where nothing routes it, and {demand.text}"
                    )
                    yield self._finding(self._doubt(demand), "route", message, pe, self._route_span(pe, color))

    def _swaps(self, slot: int) -> bool:
        return bool(self._w[slot + F.MODE] & (F.SWAP_X | F.SWAP_Y))

    def _waiting_outside(self, slot: int) -> Iterator[Jam]:
        """Senders that a slot has turned away."""
        w = self._w
        for port in range(F.RAMP_PORT):
            if w[slot + F.WAITERS] >> port & 1 and (sender := w[slot + F.NEXT + port]) and w[sender + F.COUNT]:
                yield Jam(sender)
        if w[slot + F.WAITERS] & F.RAMP:
            yield from (Jam(ring) for ring in self.arena.output_queues(w[slot + F.OWNER]) if w[ring + F.COUNT])

    def _host_sent(self, slot: int, demand: Demand) -> Node:
        pe, color, port = self._w[slot + F.OWNER], self._w[slot + F.COLOR], self._w[slot + F.HOST_INPUT]
        if held := self._held_stream(pe, color, demand):
            return held
        name = next((f"stream {name!r}" for name, each in self.host.streams.items() if each.port == port), None)
        message = f"the host has sent {plural(self._w[port + F.TOTAL], 'wavelet')} on {name or f'color {color}'}"
        return self._finding(demand.rank, "count", f"{message}, and {demand.text}", pe, demand.span)

    def _held_stream(self, pe: int, color: int, demand: Demand) -> Finding | None:
        """A streaming copy that the host has asked for, and that the PE itself keeps from starting."""
        w, here = self._w, self.arena.point(pe)
        asked = (each for each in self.host.pending.values() if isinstance(each, StreamIn))
        if not any(each.color == color and each.rect.contains(here) for each in asked):
            return None
        if w[pe + F.LIVE] & 1:
            reason = "while this blocking operation holds its core; make it .async"
        elif w[pe + F.COMMANDS_BLOCKED]:
            reason = "until it calls unblock_cmd_stream()"
        else:
            return None
        message = f"the host's copy on color {color} cannot start on PE {here} {reason}"
        return self._finding(max(demand.rank, Rank.SHORT), "unblock", message, pe, demand.span)

    def _core_sent(self, slot: int, demand: Demand) -> Iterator[Node]:
        arena, w = self.arena, self._w
        pe, color = w[slot + F.OWNER], w[slot + F.COLOR]
        senders = [
            Operation(pe, thread)
            for thread in arena.threads(pe)
            if any(n.form == D.FABRIC_OUT and n.color == color for n in activity.operands(arena, pe, thread))
        ]
        yield from senders
        if senders:
            return
        if is_message(self._s, pe, color):
            message = f"no PE sends PE {arena.point(pe)} another message, but {demand.text}"
            yield self._finding(demand.rank, "count", message, pe, demand.span)
            return
        yield from self._wrong_queue(pe, color)
        if w[pe + F.PROGRAM]:
            yield Core(pe)
        if not arena.threads(pe):
            count = "" if w[slot + F.RX] != F.RAMP or w[slot + F.CURRENT] else f" {w[slot + F.TOTAL]:,}"
            sent = f"has sent{count} and sends no more" if w[slot + F.TOTAL] else "has sent nothing"
            message = f"PE {arena.point(pe)} {sent} on color {color}, but {demand.text}"
            uses = self.uses(pe, color, sends=True)
            notes = [Note("the receiver", demand.span)] if uses and demand.span else []
            notes += decided_at(arena.program(pe), uses[0].span if uses else None, "it sends", arena.point(pe))
            for name, span in self.blocked_tasks(pe)[:1]:
                message += f"; task {name} on {arena.point(pe)} is activated but blocked"
                notes.insert(0, Note(f"nothing has unblocked {name}", span, arena.point(pe)))
            yield self._finding(demand.rank, "count", message, pe, uses[0].span if uses else demand.span, tuple(notes))

    def blocked_tasks(self, pe: int) -> list[tuple[str, Span]]:
        """The tasks that are activated and blocked."""
        held = self._w[pe + F.ACTIVE] & ~self._w[pe + F.UNBLOCKED] if self._w[pe + F.PROGRAM] else 0
        spans = {task: self.task_span(pe, task) for task in range(held.bit_length()) if held >> task & 1}
        return [(activity.task_name(self.arena, pe, task), span) for task, span in spans.items() if span]

    def uses(self, pe: int, color: int, sends: bool) -> list[FabricUse]:
        program = self.arena.program(pe)
        if program is None:
            return []
        queues = {each.id for each in (program.output_queues if sends else program.input_queues) if each.color == color}
        return [
            use
            for use in program.fabric_uses
            if use.sends == sends and (use.color == color or (use.color is None and use.queue in queues))
        ]

    def _wrong_queue(self, pe: int, color: int) -> Iterator[Finding]:
        program = self.arena.program(pe)
        if program is None or not self._s.code[F.OWNS_COLORS]:
            return
        for use in self.uses(pe, color, sends=True):
            for queue in program.output_queues:
                if queue.id == use.queue and (bound := self._w[self._w[pe + F.OUTPUT + queue.id] + F.COLOR]) != color:
                    message = (
                        f"PE {self.arena.point(pe)} means to send on color {color}, but output queue {queue.id} "
                        f"is bound to color {bound}, and on WSE-3 the queue decides"
                    )
                    notes = (Note("the queue is bound here", queue.span),)
                    yield self._finding(Rank.MISBOUND, "queue", message, pe, use.span, notes)

    def downstream(self, ring: int) -> list[Node]:
        """Why the first wavelet of a ring cannot move."""
        w, s = self._w, self._s
        pe, wavelet = w[ring + F.OWNER], first(s, ring)
        color = w[wavelet + F.TAG] >> F.COLOR_SHIFT & F.COLOR_MASK
        sent = self.arena.wavelets(ring, 1)[0]
        origin = f"PE {sent.sender}" if sent.sender else "the host"
        demand = Demand(f"wavelets from {origin} are stuck at {self.arena.point(pe)}", Rank.BROKEN, sent.span)
        receiver = w[annex(s, pe) + F.MESSAGE_TO] if is_message(s, pe, color) else 0
        if w[pe + F.SLOT + color] != ring and receiver:
            return [Jam(w[receiver + F.SLOT + color])]
        if w[pe + F.SLOT + color] != ring:
            port = F.HOST_PORT if w[ring + F.QUEUE] == F.HOST_QUEUE else F.RAMP_PORT
            return self._entry(pe, color, landing(s, w[pe + F.SLOT + color], port), port, demand)
        found: list[Node] = []
        self.steps += 1
        for port in range(F.PORTS):
            receiver = w[ring + F.NEXT + port]
            if not w[wavelet + F.TAG] >> F.OUTPUTS_SHIFT >> port & 1:
                continue
            if port >= F.RAMP_PORT:
                if not has_room(s, receiver) or w[receiver + F.QUEUE] < 0:
                    found += self._taker(ring, port, demand)
            elif neighbor := self.arena.pe(*self.arena.point(pe).toward(Direction(1 << port))):
                found += self._entry(neighbor, color, landing(s, receiver, port ^ 1), port ^ 1, demand, ring)
            else:
                message = (
                    f"PE {self.arena.point(pe)} routes color {color} to the {_port_name(port).lower()}, "
                    f"where no PE takes it, so {demand.text}"
                )
                notes = (Note("sent here", sent.span),) if sent.span else ()
                span = self._route_span(pe, color)
                found.append(self._finding(Rank.BROKEN, "route", message, pe, span or sent.span, notes))
        return found

    def _entry(self, pe: int, color: int, slot: int, port: int, demand: Demand, sender: int = 0) -> list[Node]:
        if slot and self._w[slot + F.RX] >> port & 1:
            return [] if has_room(self._s, slot) else [Jam(slot)]
        notes = (self._route_note(self._w[sender + F.OWNER], color),) if sender else ()
        found = self._refusal(pe, color, port, True, demand, notes)
        if sender and any(isinstance(each, Finding) and each.code == "route" for each in found):
            return self._stray_move(sender, demand) or found
        return found

    def _stray_move(self, slot: int, demand: Demand) -> list[Node]:
        """A switch that sends wavelets to a PE that does not take them, and did not before a command moved it."""
        pe, color, current = (self._w[slot + field] for field in (F.OWNER, F.COLOR, F.CURRENT))
        positions = activity.positions(self.arena, slot)
        if not (notes := self._moved_by(slot)) or positions[current].tx == positions[0].tx:
            return []
        message = (
            f"the switch of color {color} on PE {self.arena.point(pe)} was moved to position {current} "
            f"({positions[current]}) by a command that may have been meant for another PE; nothing takes the color "
            f"that way, so {demand.text}"
        )
        return [self._finding(Rank.BROKEN, "switch", message, pe, self._route_span(pe, color), notes)]

    def _moved_by(self, slot: int) -> tuple[Note, ...]:
        cycle, sender, tag = self.arena.w[slot + F.MOVED_AT :][:3].tolist()
        if not cycle or sender < 0:
            return ()
        pe = self.arena.point_of(sender)
        message = f"the switch was last moved at cycle {cycle - 1:,}, by a wavelet that PE {pe} sent here"
        return (Note(message, self.arena.sending_line(pe, tag), pe),)

    def _taker(self, slot: int, port: int, demand: Demand) -> list[Node]:
        arena, w = self.arena, self._w
        pe, color, ring = w[slot + F.OWNER], w[slot + F.COLOR], w[slot + F.NEXT + port]
        if port == F.HOST_PORT:
            reads = [t for t, c in self.host.pending.items() if isinstance(c, StreamOut) and c.color == color]
            message = f"the host has not asked for the wavelets on color {color}, so {demand.text}"
            return [*map(HostCall, reads)] or [self._finding(Rank.UNREAD, "count", message, pe, demand.span)]
        if not ring or w[ring + F.QUEUE] < 0:
            reason = "binds no input queue to it (@initialize_queue)" if ring else "runs no program"
            message = f"PE {arena.point(pe)} routes color {color} to its RAMP but {reason}, so {demand.text}"
            return [self._finding(Rank.BROKEN, "queue", message, pe, self._route_span(pe, color))]
        readers: list[Node] = [
            Operation(pe, thread)
            for thread in arena.threads(pe)
            if any(need.place == ring for need in activity.operands(arena, pe, thread))
        ]
        return readers or [Core(pe)]

    def unread(self, pe: int) -> Iterator[Finding]:
        """Input queues that hold wavelets on a PE with nothing left to do."""
        arena, w = self.arena, self._w
        for color, slot in arena.slots(pe).items():
            ring = w[slot + F.NEXT + F.RAMP_PORT]
            if not ring or not w[ring + F.COUNT]:
                continue
            here, task, sent = arena.point(pe), w[ring + F.TASK_ID], arena.wavelets(ring, 1)[0]
            origin = f"PE {sent.sender}" if sent.sender else "the host"
            notes: tuple[Note, ...] = (Note(f"sent by {origin}", sent.span, sent.sender),)
            if sent.control or self._s.code[w[pe + F.PROGRAM] + F.DATA_TASKS] >> task & 1:
                what = "a control wavelet" if sent.control else f"task {activity.task_name(arena, pe, task)}"
                message = f"on PE {here} {what} waits because color {color} is blocked, and nothing unblocks it"
                yield self._finding(Rank.HELD, "blocked", message, pe, self.task_span(pe, task) or sent.span, notes)
                continue
            taken, total = w[ring + F.TOTAL] - w[ring + F.COUNT], self._sent_toward(slot)
            message = (
                f"{origin} sent {total:,} on color {color} and PE {here} took {taken:,}; "
                f"the other {total - taken:,} wait at {here} and before it, and nothing reads them"
            )
            uses = self.uses(pe, color, sends=False)
            notes += decided_at(sent.sender and arena.image.program(*sent.sender), sent.span, "it sends", sent.sender)
            yield self._finding(Rank.UNREAD, "count", message, pe, uses[0].span if uses else sent.span, notes)

    def _sent_toward(self, slot: int) -> int:
        """All that an input queue was given, and the tailback behind it."""
        w = self._w
        total, pending, seen = w[w[slot + F.NEXT + F.RAMP_PORT] + F.TOTAL], [slot], set()
        while pending:
            if (slot := pending.pop()) in seen:
                continue
            seen.add(slot)
            rx, color = w[slot + F.RX], w[slot + F.COLOR]
            rings = [slot, *([w[slot + F.HOST_INPUT]] if rx & F.HOST else [])]
            rings += self.arena.output_queues(w[slot + F.OWNER]) if rx & F.RAMP else []
            total += sum(each.color == color for ring in rings for each in self.arena.wavelets(ring, w[ring + F.COUNT]))
            senders = (w[slot + F.NEXT + port] for port in range(F.RAMP_PORT) if rx >> port & 1)
            pending += [sender for sender in senders if sender and w[sender + F.COUNT]]
        return total

    def task_span(self, pe: int, task: int) -> Span | None:
        program = self.arena.program(pe)
        function = self._s.code[self._w[pe + F.PROGRAM] + F.TASK_FUNCTION + task]
        return program.functions[function].span if program and function >= 0 else None

    def _refusal(
        self,
        pe: int,
        color: int,
        port: int,
        inward: bool,
        demand: Demand,
        notes: tuple[Note, ...] = (),
        pending: list[Exit] | None = None,
    ) -> list[Node]:
        """A router that does not take a color in by a port, or does not send it out by one.

        `pending` is the work of the search upstream that met it, if one did.
        """
        arena, w = self.arena, self._w
        slot, here, span = w[pe + F.SLOT + color], arena.point(pe), self._route_span(pe, color)
        positions = activity.positions(arena, slot) if slot else []
        able = [n for n, each in enumerate(positions) if (each.rx if inward else each.tx) >> port & 1 and each.tx]
        side = f"{'take' if inward else 'send'} color {color} {'from' if inward else 'to'} {_port_name(port)}"
        notes += (Note("sent here" if inward else "the receiver", demand.span),) if demand.span and span else ()
        if slot and w[slot + F.MODE] & F.FROZEN:
            message = f"PE {here} holds color {color} in teardown and never leaves it, so {demand.text}"
            held: list[Node] = [] if arena.threads(pe) else [self._finding(Rank.HELD, "teardown", message, pe, span)]
            return [*held, Core(pe)] if w[pe + F.PROGRAM] else held
        if not able:
            has = f"its route there is {positions[w[slot + F.CURRENT]]}" if slot else "it has no route for that color"
            message = f"PE {here} does not {side} ({has}), so {demand.text}"
            rank = Rank.BROKEN if inward else self._doubt(demand)
            return [self._finding(rank, "route", message, pe, span or demand.span, notes)]
        current = w[slot + F.CURRENT]
        fault = "has not advanced" if max(able) > current else "has advanced too far"
        if w[slot + F.MODE] & F.RING_MODE:
            fault = "has stopped short, or gone round its ring too far"
        message = (
            f"the switch of color {color} on PE {here} {fault}: it is in position {current} ({positions[current]}), "
            f"and only position {' or '.join(map(str, able))} would {side}, so {demand.text}"
        )
        notes += self._moved_by(slot)
        held = [self._finding(self._doubt(demand), "switch", message, pe, span, notes)]
        if max(able) < current and not w[slot + F.MODE] & F.RING_MODE:
            return held
        # The control wavelet would come the way that is open now. If something there is waiting, so is the switch.
        open_port = lowest_bit(w[slot + F.TX])
        if open_port < 0:
            return held
        if pending is not None and demand.rank is Rank.GUESS:  # a row of switches is too long to recurse along
            pending.append((pe, color, open_port))
            return held
        feeders = self.upstream(pe, color, open_port, demand._replace(rank=Rank.GUESS))
        waiting = [n for n in feeders if isinstance(n, Operation) or (isinstance(n, Core) and arena.threads(n.pe))]
        return [*waiting] or [
            *held,
            *(node for node in feeders if not isinstance(node, Finding) or node.rank < Rank.GUESS),
        ]

    def _doubt(self, demand: Demand) -> Rank:
        """A missing route is sure to matter if somebody counts on it, and less so than wavelets seen stuck."""
        return Rank.GUESS if demand.rank is Rank.GUESS else Rank.HELD

    def _route_span(self, pe: int, color: int) -> Span | None:
        route = self.arena.image.routes.get(*self.arena.point(pe), color)
        return route.span if route else None

    def _route_note(self, pe: int, color: int) -> Note:
        slot, here = self._w[pe + F.SLOT + color], self.arena.point(pe)
        position = activity.positions(self.arena, slot)[self._w[slot + F.CURRENT]]
        return Note(f"PE {here} routes color {color} {position}", self._route_span(pe, color), here)

    def _finding(
        self, rank: Rank, kind: str, message: str, pe: int, span: Span | None, notes: tuple[Note, ...] = ()
    ) -> Finding:
        return Finding(rank, kind, message, self.arena.point(pe), span, notes)
