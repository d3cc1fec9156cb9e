"""The host's end of a wafer: it feeds and drains the streams, and hands out memcpy commands one at a time."""

from __future__ import annotations

from collections import deque
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import DiagnosticError, error, suggest
from meshwright.engine.geometry import Rect
from meshwright.engine.runs.views import Progress
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import (
    Command,
    CopyIn,
    CopyOut,
    Launch,
    Memcpy,
    Receive,
    Send,
    StreamIn,
    StreamOut,
    Words,
)
from meshwright.engine.wafer.host_time import command_cycles, stream_cycles
from meshwright.engine.wafer.loop import fields as F
from meshwright.engine.wafer.loop.schedule import touch, wake_router

_SETTLING_CYCLES = 2000
"""How long a busy wafer has before its next command. Programs that pass with the vendor's slow host count on some."""
_KINDS = {Launch: F.LAUNCH, CopyIn: F.COPY_IN, CopyOut: F.COPY_OUT, StreamIn: F.STREAM_IN, StreamOut: F.STREAM_OUT}


@dataclass
class Stream:
    port: int
    is_input: bool
    tickets: deque[int] = field(default_factory=deque)
    moved: int = 0
    """Words of the first ticket."""
    asked: int = 0
    received: tuple[Words, ...] = ()


class HostSide:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self.pending: dict[int, Command] = {}
        self.results: dict[int, Words] = {}
        self.issued = 0
        self.memcpy: deque[int] = deque()
        self.release_at: int | None = None
        """When the next memcpy command starts, if the wafer has not gone idle before."""
        self.streams: dict[str, Stream] = {}
        self._io = arena.io
        self._after_work = False
        w = arena.state.w
        for stream in arena.image.streams:
            slot = w[arena.pe(*stream.pe) + F.SLOT + (stream.color or 0)]
            port = w[slot + (F.HOST_INPUT if stream.is_input else F.NEXT + F.HOST_PORT)] if slot else 0
            if not port:
                message = f"stream {stream.name!r} has no route to the host at PE {stream.pe}"
                raise DiagnosticError(error("stream-route", message, stream.span, [stream.pe]))
            self.streams[stream.name] = Stream(port, stream.is_input)

    def clone(self) -> HostSide:
        """Shares the data of the commands, which a replay only ever writes again the same."""
        other = copy(self)
        other.pending, other.results, other.memcpy = dict(self.pending), dict(self.results), self.memcpy.copy()
        other.streams = {name: copy(stream) for name, stream in self.streams.items()}
        for stream in other.streams.values():
            stream.tickets = stream.tickets.copy()
        return other

    def resume(self) -> None:
        """Puts back what the command under way keeps outside the arena."""
        self._arena.use_io(self._io)
        if self.memcpy:
            self._aim(self.current)

    @property
    def current(self) -> Memcpy:
        command = self.pending[self.memcpy[0]]
        assert isinstance(command, Memcpy)
        return command

    def submit(self, command: Command) -> int:
        ticket = self.issued
        if isinstance(command, Send | Receive):
            stream = self._stream_of(command)
            stream.tickets.append(ticket)
            stream.asked += _length(command)
        else:
            rect = self.rect_of(command)
            if not rect.area or rect.intersect(self._arena.image.bounds) != rect:
                message = f"the rectangle {rect.width}x{rect.height} at ({rect.x},{rect.y}) is not inside the fabric"
                raise DiagnosticError(error("memcpy-rectangle", message, command.span))
            self.memcpy.append(ticket)
        self.pending[ticket] = command
        self.issued += 1
        if self.memcpy and self.memcpy[0] == ticket:
            self._schedule()
        self.serve()
        return ticket

    def rect_of(self, command: Memcpy) -> Rect:
        image = self._arena.image
        return (image.memcpy or image.bounds) if isinstance(command, Launch) else command.rect

    def progress(self) -> dict[str, Progress]:
        w = self._arena.state.w
        progress = {}
        for name, stream in self.streams.items():
            untaken = w[stream.port + F.COUNT] if stream.is_input else 0
            progress[name] = Progress(w[stream.port + F.TOTAL] - untaken, stream.asked)
        return progress

    @property
    def cycles(self) -> int:
        """Memcpy commands take turns, and streams go on together."""
        image, progress = self._arena.image, self.progress()
        streams = (stream_cycles(image, each, int(progress[each.name].done)) for each in image.streams)
        return int(self._arena.state.q[F.HOST_CYCLES >> 1]) + max(streams, default=0)

    def serve(self) -> None:
        """Answers the loop's call for attention."""
        for stream in self.streams.values():
            if stream.tickets:
                self._pump(stream)
        w = self._arena.state.w
        if w[F.COMMAND] and not w[F.COMMAND_LEFT] and not w[F.COMMAND_UNPOSTED]:
            command = self.current
            ticket = self.memcpy.popleft()
            del self.pending[ticket]
            if isinstance(command, CopyOut | StreamOut):
                shape = command.rect.height, command.rect.width, command.length
                self.results[ticket] = self._io[: np.prod(shape)].reshape(shape)
            w[F.COMMAND], self._after_work = 0, isinstance(command, Launch | StreamIn)
            self._schedule()
        self.release()

    def _schedule(self) -> None:
        """Says which PEs and symbol the next command concerns. It starts later, in `release`."""
        if not self.memcpy:
            return
        command, w = self.current, self._arena.state.w
        self.release_at = self._arena.cycle + _SETTLING_CYCLES
        w[F.COMMAND_X], w[F.COMMAND_Y], w[F.COMMAND_WIDTH], w[F.COMMAND_HEIGHT] = map(int, self.rect_of(command))
        if self._after_work and isinstance(command, CopyOut):
            w[F.READ_NEXT] = min(command.length * command.element_bytes, 2**16)
        self._aim(command)

    def release(self) -> None:
        """Starts the next memcpy command if the wafer is idle, or has had its time to settle."""
        arena = self._arena
        if self.release_at is None or not (self.release_at <= arena.cycle or arena.is_idle):
            return
        command, w = self.current, arena.state.w
        self.release_at, w[F.READ_NEXT] = None, 0
        arena.state.q[F.HOST_CYCLES >> 1] += command_cycles(arena.image, command)
        if isinstance(command, Launch):
            words, length = np.array(command.arguments, np.uint32), len(command.arguments)
        elif isinstance(command, CopyIn | StreamIn):
            words, length = np.array(command.words, np.uint32, order="C").ravel(), command.length
        else:
            words, length = np.zeros(command.rect.area * command.length, np.uint32), command.length
        self._io = words if words.size else np.zeros(1, np.uint32)
        w[F.COMMAND], w[F.COMMAND_UNPOSTED], w[F.COMMAND_LENGTH] = _KINDS[type(command)], 1, length
        if isinstance(command, CopyIn | CopyOut):
            w[F.COMMAND_DETAIL] = command.element_bytes
        elif not isinstance(command, Launch):
            w[F.COMMAND_DETAIL] = command.color
        arena.use_io(self._io)

    def _aim(self, command: Memcpy) -> None:
        """Tells each program what the command's name means to it."""
        code, words = self._arena.code, self._arena.state.code
        for program, start in zip(code.programs, code.starts, strict=True):
            target, indirect = 0, False
            if not isinstance(command, StreamIn | StreamOut):
                export = next((each for each in program.exports if each.name == command.export), None)
                target = -1
                if export and isinstance(command, Launch) and export.function is not None:
                    target = export.function
                elif export and not isinstance(command, Launch) and export.symbol:
                    target, indirect = export.symbol.address, export.indirect
            words[start + F.EXPORT], words[start + F.EXPORT_INDIRECT] = target, indirect

    def _stream_of(self, command: Send | Receive) -> Stream:
        stream = self.streams.get(command.stream)
        if stream is None:
            message = f"there is no stream {command.stream!r}{suggest(command.stream, self.streams)}"
            raise DiagnosticError(error("unknown-stream", message, command.span))
        if stream.is_input != isinstance(command, Send):
            kind, verb = ("an input", "receive from") if stream.is_input else ("an output", "send to")
            message = f"{command.stream!r} is {kind} stream, so the host cannot {verb} it"
            raise DiagnosticError(error("stream-direction", message, command.span))
        return stream

    def _pump(self, stream: Stream) -> None:
        """Moves all that the port can take or give, and asks to be told when that is next worth doing."""
        s, port = self._arena.state, stream.port
        pe, depth, left = s.w[port + F.OWNER], s.w[port + F.DEPTH], 0
        while stream.tickets:
            command = self.pending[stream.tickets[0]]
            assert isinstance(command, Send | Receive)
            if isinstance(command, Send):
                stream.moved += self._fill(port, command.words.ravel()[stream.moved :])
            else:
                stream.received += (self._drain(port, command.length - stream.moved),)
                stream.moved += len(stream.received[-1])
            if left := _length(command) - stream.moved:
                break
            ticket = stream.tickets.popleft()
            del self.pending[ticket]
            if stream.received:
                self.results[ticket] = np.concatenate(stream.received)
            stream.moved, stream.received = 0, ()
        batch = min(left, depth // 2)
        alert = depth - batch if stream.is_input else batch
        s.w[port + F.ALERT] = alert if left else -1
        touch(s, pe)
        wake_router(s, pe, F.FEEDS_AWAKE | 1 << s.w[port + F.COLOR], self._arena.cycle)

    def _entries(self, port: int) -> NDArray[Any]:
        w = self._arena.state.w
        start = w[port + F.ENTRIES]
        return self._arena.w[start : start + w[port + F.DEPTH] * F.WAVELET_SIZE].reshape(-1, F.WAVELET_SIZE)

    def _fill(self, port: int, words: Words) -> int:
        w, entries = self._arena.state.w, self._entries(port)
        count = min(len(words), len(entries) - w[port + F.COUNT])
        places = (w[port + F.HEAD] + w[port + F.COUNT] + np.arange(count)) % len(entries)
        entries[places] = 0, w[port + F.COLOR] << F.COLOR_SHIFT, 0, -1, self._arena.cycle
        entries[places, F.PAYLOAD] = words[:count].view(np.int32)
        w[port + F.COUNT] += count
        w[port + F.TOTAL] += count
        return count

    def _drain(self, port: int, most: int) -> Words:
        w, entries = self._arena.state.w, self._entries(port)
        count = min(most, w[port + F.COUNT])
        words: Words = entries[(w[port + F.HEAD] + np.arange(count)) % len(entries), F.PAYLOAD].view(np.uint32)
        w[port + F.HEAD] = (w[port + F.HEAD] + count) % len(entries)
        w[port + F.COUNT] -= count
        return words


def _length(command: Send | Receive) -> int:
    return command.words.size if isinstance(command, Send) else command.length
