"""The cores at work: each takes its jobs oldest first, and a job's operations in order."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.card import operations as ops
from meshwright.engine.card.agenda import Kind
from meshwright.engine.card.commands import Dispatch, Ending, Outcome, Request
from meshwright.engine.card.memory import core_point, host_holder
from meshwright.engine.card.noc import hops, multicast_hops, nearer_noc
from meshwright.engine.card.operations import TAG_ANY, Arithmetic, Array, Part
from meshwright.engine.card.profiler import Profiler
from meshwright.engine.card.state import Core, Job, Message, State
from meshwright.engine.diagnostics import DiagnosticError, Note, error
from meshwright.engine.geometry import Point
from meshwright.engine.runs.views import Activity
from meshwright.engine.targets import Target

_NO_VALUES = np.zeros(0, np.uint8)


class _Asking(NamedTuple):
    """An access on its way to a memory."""

    core: int
    access: ops.Access
    values: Array | None


class _Answer(_Asking):
    """On its way back."""


class Cores:
    """Each operation's method returns the cycles that it takes, or None if the core must wait and try it again."""

    def __init__(self, target: Target, state: State, finish: Callable[[int, Any], None], profiler: Profiler) -> None:
        self._target, self._spec = target, target.card
        self._state, self._agenda, self._memory = state, state.agenda, state.memory
        self._finish, self._profiler = finish, profiler
        self._tiles = [self._spec.tile(core) for core in range(target.num_cores)]
        self._methods: dict[type, Callable[[Core, Any], int | None]] = {
            ops.Scratch: self._scratch,
            ops.Spend: lambda _, spend: spend.cycles,
            ops.Copy: self._copy,
            ops.SideBySide: self._side_by_side,
            ops.Send: self._send,
            ops.Multicast: self._multicast,
            ops.Receive: self._receive,
            ops.Access: self._access,
            ops.AwaitAccesses: lambda core, wait: None if core.accesses > wait.but else wait.cycles,
            ops.Pop: self._pop,
            ops.Push: self._push,
            ops.Call: self._call,
        }

    def deliver(self, job: Job) -> None:
        if self._profiler.is_on:
            self._profiler.delivered(job)
        for number in job.members if isinstance(job.command, Dispatch) else (job.command.core,):
            self._state.cores[number].jobs.append(job)
            self.nudge(number)

    def nudge(self, number: int) -> None:
        """Has a core that is not busy look again."""
        if self._state.cores[number].activity in (Activity.IDLE, Activity.WAITING):
            self.resume(number)

    def nudge_later(self) -> None:
        """Has every waiting core look again, once the event in hand is over."""
        for core in self._state.cores:
            if core.activity is Activity.WAITING:
                self._agenda.schedule(self._agenda.now, Kind.NUDGE, core.number)

    def resume(self, number: int) -> None:
        core, now = self._state.cores[number], self._agenda.now
        try:
            cycles = self._proceed(core)
        except DiagnosticError as fault:
            self._fault(core, fault)
            return
        if self._profiler.is_on:
            self._profiler.resumed(core, waits=cycles is None and bool(core.jobs))
        if cycles is not None:
            core.become(Activity.BUSY, now)
            if not core.stuck:
                self._agenda.schedule(now + cycles, Kind.RESUME, number)
        elif not core.jobs:
            core.become(Activity.IDLE, now)
        else:
            core.become(Activity.WAITING, now)
            command = core.jobs[0].command
            if isinstance(command, Request) and command.patience and isinstance(core.operation, ops.Receive):
                wait = number, core.jobs[0].ticket, core.next
                self._agenda.schedule(now + command.patience, Kind.LOSE_PATIENCE, wait)

    def still_waits(self, wait: tuple[int, int, int]) -> bool:
        core = self._state.cores[wait[0]]
        return core.activity is Activity.WAITING and wait[1:] == (core.jobs[0].ticket, core.next)

    def lose_patience(self, wait: tuple[int, int, int]) -> None:
        self._end(self._state.cores[wait[0]], Ending.TIMEOUT)
        self.resume(wait[0])

    def arrive(self, cargo: Message | _Asking) -> None:
        if isinstance(cargo, Message):
            core, key = self._state.cores[cargo.receiver], (cargo.sender, cargo.channel)
            if cargo.to_stream:
                core.output_stream.append(cargo.values)
            else:
                core.inbox[key] = (*core.inbox.get(key, ()), cargo)
                self.nudge(cargo.receiver)
            return
        core = self._state.cores[cargo.core]
        try:
            if isinstance(cargo, _Answer):
                self._take_answer(core, cargo)
            else:
                self._answer(cargo)
        except DiagnosticError as fault:
            self._fault(core, fault)

    def _proceed(self, core: Core) -> int | None:
        while core.jobs:
            if core.operations is None and not self._begin(core):
                return None
            if (operation := core.operation) is not None:
                cycles = self._methods[type(operation)](core, operation)
                core.next += cycles is not None
                if cycles != 0:
                    return cycles
            elif core.accesses:
                return None
            elif core.flushed_at > self._agenda.now:
                return core.flushed_at - self._agenda.now
            else:
                self._end(core, Ending.DONE)
        return None

    def _begin(self, core: Core) -> bool:
        _, command, members, _ = core.jobs[0]
        if isinstance(command, Dispatch):
            core.operations = (ops.Spend(self._spec.command_cycles), *command.plan(members.index(core.number), members))
        elif all(ticket in self._state.results for ticket in command.after):
            core.operations = command.operations
        core.started = self._agenda.now
        return core.operations is not None

    def _end(self, core: Core, ending: Ending) -> None:
        job, result, reports, now = core.jobs.pop(0), core.result, core.reports, self._agenda.now
        if self._profiler.is_on:
            self._profiler.ends(core, job)
        while core.scratch:
            self._memory.free(core.number, core.scratch.pop())
        core.operations, core.next, core.result, core.reports = None, 0, 0, True
        if isinstance(job.command, Request):
            self._finish(job.ticket, Outcome(ending, (core.number,), result, job.submitted, core.started, now))
        elif reports:
            ends = self._tiles[core.number], self._tiles[job.members[0]]
            delay = hops(self._spec, nearer_noc(self._spec, *ends), *ends) * self._spec.hop_cycles
            self._agenda.schedule(now + delay, Kind.REPORT, (job.ticket, core.number, result))

    def _fault(self, core: Core, fault: DiagnosticError) -> None:
        core.become(Activity.FAULT, self._agenda.now)
        span, pes = core.jobs[0].command.span, (core_point(self._target, core.number),)
        for each in fault.diagnostics:
            self._state.faults.append(
                replace(each, span=each.span or span, pes=each.pes or pes, cycle=self._agenda.now)
            )

    def _read(self, core: Core, part: Part) -> Array:
        return self._memory.read(core.number, part.buffer, slice(part.start, part.stop)) if part.size else _NO_VALUES

    def _write(
        self, core: Core, part: Part, values: Array, arithmetic: Arithmetic | None = None, operand: Part = ops.NOTHING
    ) -> None:
        if arithmetic and part.size:
            function, dtype = arithmetic
            values = function(self._read(core, operand).astype(dtype, copy=False), values.astype(dtype, copy=False))
        if part.size:
            self._memory.write(core.number, part.buffer, slice(part.start, part.stop), values)

    def _local_cycles(self, values: Array, nbytes: int | None = None) -> int:
        return self._spec.issue_cycles + math.ceil((nbytes or values.nbytes) / self._spec.local_bytes_per_cycle)

    def _scratch(self, core: Core, scratch: ops.Scratch) -> int:
        core.scratch.append(scratch.buffer)
        self._memory.store(core.number, scratch.buffer, np.zeros(scratch.size, scratch.dtype), scratch.nbytes)
        return 0

    def _copy(self, core: Core, copy: ops.Copy) -> int:
        values = self._read(core, copy.source)
        self._write(core, copy.target, values, copy.arithmetic, copy.operand)
        return self._local_cycles(values, copy.nbytes)

    def _side_by_side(self, core: Core, turn: ops.SideBySide) -> int:
        blocks = self._read(core, turn.whole).reshape(turn.blocks, -1, turn.width)
        self._write(core, turn.whole, blocks.swapaxes(0, 1).flatten())
        return 0

    def _send(self, core: Core, send: ops.Send) -> int | None:
        peer = self._state.cores[send.peer]
        if send.buffers:
            if peer.buffers_taken >= send.buffers:
                return None
            peer.buffers_taken += 1
        values = np.array(self._read(core, send.source), send.wire)
        ends = self._tiles[core.number], self._tiles[send.peer]
        noc = nearer_noc(self._spec, *ends) if send.noc is None else send.noc
        flags = bool(send.buffers), send.to_stream
        message = Message(core.number, send.peer, send.channel, values, send.tag, *flags, core.jobs[0])
        ready = self._agenda.now + self._spec.issue_cycles
        left = self._state.noc.transmit(self._agenda, ends, noc, send.nbytes or values.nbytes, message, ready)
        core.flushed_at = max(core.flushed_at, left)
        return self._spec.issue_cycles

    def _multicast(self, core: Core, cast: ops.Multicast) -> int:
        values, here = np.array(self._read(core, cast.source), cast.wire), self._tiles[core.number]
        peers = {y * self._target.width + x for x, y in cast.rect.points()} - {core.number}
        messages = {
            self._tiles[peer]: Message(core.number, peer, cast.channel, values, TAG_ANY, False, False, core.jobs[0])
            for peer in sorted(peers)
        }
        nearer = min((0, 1), key=lambda noc: multicast_hops(self._spec, noc, here, messages))
        noc, ready = nearer if cast.noc is None else cast.noc, self._agenda.now + self._spec.issue_cycles
        left = self._state.noc.multicast(self._agenda, here, messages, noc, cast.nbytes or values.nbytes, ready)
        core.flushed_at = max(core.flushed_at, left)
        return self._spec.issue_cycles

    def _receive(self, core: Core, receive: ops.Receive) -> int | None:
        key = receive.peer, receive.channel
        waiting = core.inbox.get(key)
        if not waiting or waiting[0].tag not in (receive.tag, TAG_ANY):
            return None
        message = waiting[0]
        if message.values.size != receive.target.size or (
            receive.wire is not None and receive.wire != message.values.dtype
        ):
            raise _mismatch(core, receive, message)
        if len(waiting) > 1:
            core.inbox[key] = waiting[1:]
        else:
            del core.inbox[key]
        if message.takes_buffer:
            core.buffers_taken -= 1
            self.nudge_later()
        self._write(core, receive.target, message.values, receive.arithmetic, receive.operand)
        return self._local_cycles(message.values) if receive.arithmetic else 0

    def _access(self, core: Core, access: ops.Access) -> int:
        values = self._memory.read(core.number, *access.local).copy() if access.is_write and access.local else None
        ends = self._tiles[core.number], self._door(access)[0]
        nbytes, ready = access.nbytes if access.is_write else 0, self._agenda.now + self._spec.issue_cycles
        self._state.noc.transmit(self._agenda, ends, access.noc, nbytes, _Asking(core.number, access, values), ready)
        core.accesses += 1
        return max(self._spec.issue_cycles, access.cycles)

    def _door(self, access: ops.Access) -> tuple[Point, int, float]:
        """A memory's tile, the cycles until it answers, and its bytes a cycle."""
        spec, bank = self._spec, access.holder - self._target.num_cores
        if bank < 0:
            return self._tiles[access.holder], spec.answer_cycles, spec.l1_bytes_per_cycle
        if access.holder == host_holder(self._target):
            return spec.host, spec.host_cycles, spec.host_bytes_per_cycle
        return spec.banks[bank][access.noc], spec.bank_cycles, spec.bank_bytes_per_cycle

    def _answer(self, asking: _Asking) -> None:
        """A memory serves accesses one after another, and answers on the NoC that asked."""
        number, access, values = asking
        tile, latency, rate = self._door(access)
        port = 2 * access.holder + (access.noc if access.holder < self._target.num_cores else 0)
        start = max(self._agenda.now, self._memory.free_at[port])
        end = self._memory.free_at[port] = start + access.nbytes / rate
        self._memory.served[port] += end - start
        if access.remote and values is not None:
            self._memory.write(access.holder, *access.remote, values)
        elif access.remote:
            values = self._memory.read(access.holder, *access.remote).copy()
        nbytes, ready = (0, end + latency) if access.is_write else (access.nbytes, start + latency)
        ends, answer = (tile, self._tiles[number]), _Answer(number, access, values)
        self._state.noc.transmit(self._agenda, ends, access.noc, nbytes, answer, ready, 1 / rate)

    def _take_answer(self, core: Core, answer: _Answer) -> None:
        if answer.access.local and answer.values is not None and not answer.access.is_write:
            self._memory.write(core.number, *answer.access.local, answer.values)
        core.accesses -= 1
        allowed = core.operation.but if isinstance(core.operation, ops.AwaitAccesses) else 0
        if core.accesses <= allowed:
            self.nudge(core.number)

    def _pop(self, core: Core, pop: ops.Pop) -> int | None:
        if sum(each.size for each in core.input_stream) < pop.target.size:
            return None
        values, rest = np.split(np.concatenate(core.input_stream), [pop.target.size])
        core.input_stream[:] = [rest] if rest.size else []
        self._write(core, pop.target, values)
        return self._local_cycles(values)

    def _push(self, core: Core, push: ops.Push) -> int:
        core.output_stream.append(self._read(core, push.source).copy())
        return self._local_cycles(core.output_stream[-1])

    def _call(self, core: Core, call: ops.Call) -> int:
        effect = call.handler(
            {name: buffer.values for name, buffer in self._memory.buffers(core.number).items() if buffer.values.size}
        )
        if effect.fault:
            raise DiagnosticError(effect.fault)
        for name, values in (effect.written or {}).items():
            self._memory.write(core.number, name, slice(0, values.size), values.reshape(-1))
        core.result, core.reports, core.stuck = effect.result, effect.reports, effect.cycles is None
        return 1 if effect.cycles is None else effect.cycles


def _mismatch(core: Core, receive: ops.Receive, message: Message) -> DiagnosticError:
    members, values = core.jobs[0].members, message.values
    sent = f"rank {members.index(message.sender)} sent {values.size:,} {values.dtype}"
    wanted = f"{receive.target.size:,} {'elements' if receive.wire is None else receive.wire}"
    note = Note(f"sent by {message.job.command.label}", message.job.command.span)
    text = f"{sent}, and rank {members.index(core.number)} expects {wanted}"
    return DiagnosticError(error("mismatched-message", text, notes=[note]))
