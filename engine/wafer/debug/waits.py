"""The graph of who waits for whom on an idle wafer, explored from those that are known to wait."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Note
from meshwright.engine.image import descriptors as D
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import Receive, Send, StreamIn
from meshwright.engine.wafer.debug import activity
from meshwright.engine.wafer.debug.causes import Core, Demand, Finding, HostCall, Jam, Node, Operation, Rank
from meshwright.engine.wafer.debug.flows import Flows
from meshwright.engine.wafer.host import HostSide
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.schedule import annex

_MOST_STEPS = 5000
"""The search goes deep first, so on a large grid it reaches causes long before it has met every victim."""
_PES_A_PROGRAM = 8

Key = tuple[str, Node]
"""Named tuples of equal fields are equal whatever their class, so the graph's nodes carry the class too."""


def _key_of(node: Node) -> Key:
    return type(node).__name__, node


class Waits:
    """An edge is `sure` if the waiter cannot go on without its target, and not if the target only might help."""

    def __init__(self, arena: Arena, host: HostSide, waiters: Iterable[Node]) -> None:
        self._arena, self._host, self._w = arena, host, arena.state.w
        self._flows = Flows(arena, host)
        self.graph: nx.DiGraph[Key] = nx.DiGraph()
        self.searches: list[list[Key]] = []
        """The waiters that each search began from."""
        self._seen: set[Key] = set()
        self._pending: list[Key] = []
        self.explore(waiters)

    def explore(self, waiters: Iterable[Node]) -> None:
        self.searches.append([_key_of(waiter) for waiter in waiters])
        self.graph.add_nodes_from(self.searches[-1])
        self._pending += reversed(self.searches[-1])
        self._search(_MOST_STEPS)

    def explore_further(self) -> bool:
        """Searches twice as far again as so far. False if nothing is left to search."""
        if not self._pending:
            return False
        self._search(2 * self._steps())
        return True

    def _search(self, steps: int) -> None:
        pending, limit = self._pending, self._steps() + steps
        while pending and self._steps() < limit:
            if (key := pending.pop()) not in self._seen:
                self._seen.add(key)
                targets = [(_key_of(target), sure) for target, sure in self._targets(key[1])]
                self.graph.add_edges_from((key, target, {"sure": sure}) for target, sure in targets)
                pending += [target for target, _ in reversed(targets)]

    def _steps(self) -> int:
        return len(self._seen) + self._flows.steps // 4

    def describe(self, node: Node) -> Note | None:
        """A link of a chain, for those that a reader needs to see."""
        arena = self._arena
        if isinstance(node, Operation):
            pc, need = self._w[node.thread + F.THREAD_PC], activity.need_of(arena, *node)
            span = arena.line(node.pe) if node.thread == self._w[node.pe + F.THREADS] else arena.span(pc)
            what = f"waits for {need}" if need else "is on a blocked microthread"
            operation = f"{activity.operation_name(arena, pc)}, {activity.progress(arena, node.thread)}"
            return Note(f"PE {arena.point(node.pe)} {what}: {operation}", span, arena.point(node.pe))
        if isinstance(node, HostCall):
            return Note(
                f"the host waits {activity.host_wants(arena, self._host, node.ticket)}",
                self._host.pending[node.ticket].span,
            )
        return None

    def _targets(self, node: Node) -> Iterator[tuple[Node, bool]]:
        if isinstance(node, Core):
            yield from self._of_core(node.pe)
        elif isinstance(node, Operation):
            yield from ((target, True) for target in self._of_operation(*node))
        elif isinstance(node, Jam):
            yield from ((target, True) for target in self._flows.downstream(node.ring))
        elif isinstance(node, HostCall):
            yield from ((target, True) for target in self._of_host(node.ticket))

    def _of_host(self, ticket: int) -> Iterator[Node]:
        w, host = self._w, self._host
        command = host.pending[ticket]
        if isinstance(command, Send | Receive):
            stream = host.streams[command.stream]
            if stream.tickets[0] != ticket:
                yield HostCall(stream.tickets[0])
            elif isinstance(command, Send):
                yield Jam(stream.port)
            else:
                has = f"the host has {stream.moved + w[stream.port + F.COUNT]:,} of the {command.length:,} it expects"
                demand = Demand(has, Rank.SILENT, command.span)
                yield from self._flows.upstream(w[stream.port + F.OWNER], w[stream.port + F.COLOR], F.HOST_PORT, demand)
        elif host.memcpy[0] != ticket:
            yield HostCall(host.memcpy[0])
        else:
            late = self._arena.cores[self._arena.w[self._arena.cores + F.COMMAND_STATE] != 0]
            for pe in sample(late, self._arena.w[late + F.PROGRAM]):
                yield from self._of_command(pe)

    def _of_command(self, pe: int) -> Iterator[Node]:
        arena, w, command = self._arena, self._w, self._host.current
        if w[pe + F.COMMAND_STATE] == F.COMMAND_STREAMS:
            color = w[F.COMMAND_DETAIL]
            if isinstance(command, StreamIn):
                yield Jam(w[w[pe + F.SLOT + color] + F.HOST_INPUT])
            else:
                has = f"the host has {w[pe + F.COMMAND_DONE]:,} of the {w[F.COMMAND_LENGTH]:,} it expects"
                yield from self._flows.upstream(pe, color, F.HOST_PORT, Demand(has, Rank.SILENT, command.span))
            return
        yield Core(pe)
        if not arena.threads(pe) and w[pe + F.LAST_RETURN]:
            function, span = arena.function_at(w[pe + F.LAST_RETURN]), arena.span(w[pe + F.LAST_RETURN])
            message = (
                f"PE {arena.point(pe)} left {function.name!r} without calling unblock_cmd_stream(), "
                "and no task has called it since, so it takes no more commands"
            )
            yield Finding(Rank.SILENT, "unblock", message, arena.point(pe), span or function.span)

    def _of_operation(self, pe: int, thread: int) -> Iterator[Node]:
        arena = self._arena
        need, span = activity.need_of(arena, pe, thread), arena.span(self._w[thread + F.THREAD_PC])
        if need and need.form == D.FABRIC_OUT:
            yield Jam(need.place)
        elif need and need.form == D.FABRIC_IN:
            has = f"PE {arena.point(pe)} has {activity.progress(arena, thread)} and waits for more"
            yield from self._flows.upstream(pe, need.color, F.RAMP_PORT, Demand(has, Rank.SHORT, span))
        else:
            others = [other for other in arena.threads(pe) if other != thread]
            if need:
                others = [t for t in others if any(n.place == need.place for n in activity.operands(arena, pe, t))]
            yield from (Operation(pe, other) for other in others)
            if not others:
                what = f"waits for {need}" if need else "has an operation on a blocked microthread"
                message = f"PE {arena.point(pe)} {what}, and nothing on it will change that"
                yield Finding(Rank.SHORT, "count" if need else "blocked", message, arena.point(pe), span)

    def _of_core(self, pe: int) -> Iterator[tuple[Node, bool]]:
        arena, w = self._arena, self._w
        threads = arena.threads(pe)
        if w[pe + F.LIVE] & 1:
            yield Operation(pe, threads[0]), True
            return
        yield from ((Operation(pe, thread), self._has_sequel(thread)) for thread in threads)
        yield from ((Jam(ring), False) for ring in arena.output_queues(pe) if w[ring + F.COUNT])
        if not any(map(self._has_sequel, threads)):
            unread = list(self._flows.unread(pe))
            # A blocked task is the likely reason that nothing reads them.
            blocked = self._blocked_tasks(pe, Rank.HELD if unread else Rank.BLOCKED)
            yield from ((finding, True) for finding in (*self._lost_activation(pe), *unread, *blocked))
        for color, slot in arena.slots(pe).items():
            ring = w[slot + F.NEXT + F.RAMP_PORT]
            if not ring or w[ring + F.QUEUE] < 0:
                continue
            task = w[ring + F.TASK_ID]
            if (w[pe + F.UNBLOCKED] & arena.state.code[w[pe + F.PROGRAM] + F.DATA_TASKS]) >> task & 1:
                name = activity.task_name(arena, pe, task)
                has = f"task {name} on PE {arena.point(pe)} has had {w[ring + F.TOTAL]:,}"
                demand = Demand(has, Rank.GUESS, self._flows.task_span(pe, task))
                yield from ((target, False) for target in self._flows.upstream(pe, color, F.RAMP_PORT, demand))

    def _has_sequel(self, thread: int) -> bool:
        """Whether its end activates or unblocks a task."""
        return bool(self._arena.state.q[(thread + F.OPTIONS) >> 1] >> D.ON_DONE_ACTIVATE & 0xFFFFFF)

    def _lost_activation(self, pe: int) -> Iterator[Finding]:
        arena = self._arena
        code, pc, cycle, task, _ = arena.problem_at(annex(arena.state, pe) + F.LOST)
        if code:
            name, here = activity.task_name(arena, pe, task), arena.point(pe)
            message = f"PE {here} lost an activation of task {name} at cycle {cycle:,}: {activity.LOST_ACTIVATION}"
            notes = (Note(f"{name} ran once for both", self._flows.task_span(pe, task), here),)
            yield Finding(Rank.HELD, "activation", message, here, arena.span(pc), notes)

    def _blocked_tasks(self, pe: int, rank: Rank) -> Iterator[Finding]:
        here = self._arena.point(pe)
        for name, span in self._flows.blocked_tasks(pe):
            message = f"task {name} on PE {here} is activated but blocked, and nothing unblocks it"
            yield Finding(rank, "blocked", message, here, span)


def sample(items: NDArray[np.int64], kinds: NDArray[np.integer]) -> list[int]:
    """The first few of each kind."""
    order = np.argsort(kinds, kind="stable")
    _, starts, counts = np.unique(kinds[order], return_index=True, return_counts=True)
    chosen = order[np.arange(len(order)) - np.repeat(starts, counts) < _PES_A_PROGRAM]
    return list(items[np.sort(chosen)].tolist())
