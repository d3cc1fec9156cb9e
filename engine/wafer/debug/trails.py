"""Where a value came from: the lines that wrote it, back through its operands and across wavelets, to the host.

A trail follows what the value owes most to: an operand that is not finite, the sum that it adds to, or its only source.
The other operands stand under each step, each with where it began, and the user can go on from any of them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice, takewhile
from typing import NamedTuple

import numpy as np

from meshwright.engine.diagnostics import Span
from meshwright.engine.geometry import Point
from meshwright.engine.image.bytecode import Kind, Op, VectorOp
from meshwright.engine.image.program import DataType
from meshwright.engine.runs.views import Entry, Origin, Subject
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.debug.values import element_at, number_of, scalar_text, symbol_at, word_text
from meshwright.engine.wafer.debug.writes import Moment, WaveletOrigin, Write, Writes
from meshwright.engine.wafer.loop import fields as F

_MOST_STEPS, _MOST_WRITES, _MOST_OPERANDS, _MOST_COUNTERS = 48, 20_000, 6, 2


class _Read(NamedTuple):
    at: Moment
    place: int
    bits: int | None = None


class _Link(NamedTuple):
    read: _Read
    write: Write | None
    """What gave the read its value; None if that was there from the start, or the host sent it."""
    others: tuple[_Read, ...] = ()
    """The write's operands that the trail does not follow."""


class Trails:
    def __init__(self, arena: Arena, writes: Writes) -> None:
        self._arena, self._writes = arena, writes
        self._kind: Kind | None = None

    def trail(self, subject: Subject, cycle: int) -> Entry:
        start = _Read(Moment(subject.pe, cycle, subject.turn), subject.place)
        type = self._type_at(start)
        self._kind = type.kind if type else None
        runs = groupby(islice(self._links(start), _MOST_WRITES), self._step_of)
        steps = self._with_counters([self._step(list(links)) for _, links in islice(runs, _MOST_STEPS)])
        return Entry("Origin", f"of {subject.name or self._name(start)} on PE {subject.pe}", children=tuple(steps))

    def _with_counters(self, steps: list[Entry]) -> Iterator[Entry]:
        """Steps on one PE are told apart by the whole numbers that differ between them, such as a count of rounds."""
        counters = [self._counters(each.origin) if each.origin and each.span else {} for each in steps]
        values = defaultdict[tuple[Point, str], set[str]](set)
        for own in counters:
            for key, value in own.items():
                values[key].add(value)
        for step, own in zip(steps, counters, strict=True):
            telling = [f", {key[1]} {value}" for key, value in own.items() if len(values[key]) > 1]
            yield step._replace(value=step.value + "".join(telling[:_MOST_COUNTERS]))

    def _counters(self, at: Origin) -> dict[tuple[Point, str], str]:
        program, moment = self._arena.image.program(*at.pe), Moment(at.pe, at.cycle)
        assert program
        found = {}
        for symbol in (each for each in program.symbols if each.mutable and not each.library):
            kind = symbol.type.kind
            if kind is None or kind >= Kind.F16 or symbol.type.element:
                continue
            if write := self._writes.last(moment, symbol.address):
                found[at.pe, symbol.name] = scalar_text(write.value, symbol.type)
            elif not self._is_the_hosts(_Read(moment, symbol.address)):
                bits = int.from_bytes(program.data[symbol.address :][: kind.size], "little")
                found[at.pe, symbol.name] = scalar_text(bits, symbol.type)
        return found

    def _links(self, read: _Read, copies_only: bool = False) -> Iterator[_Link]:
        home = read.place
        while True:
            write = self._source(read)
            operands = self._operands(read, write) if write else []
            if write and 0 < write.target < F.AT_REGISTER:
                home = read.place
            is_copy = write is not None and self._is_copy(write)
            chosen = None if copies_only and not is_copy else self._principal(write, operands, home)
            yield _Link(read, write, tuple(each for each in operands if each is not chosen))
            if chosen is None:
                return
            read = chosen

    def _source(self, read: _Read) -> Write | None:
        if read.place >= 0:
            return self._writes.last(read.at, read.place)
        origin = WaveletOrigin.of(-1 - read.place)
        if origin.sender < 0:
            return None
        earlier = self._writes.before(Moment(self._arena.point_of(origin.sender), origin.cycle + 1), F.AT_FABRIC)
        own = (each for each in earlier if origin.is_from(self._arena, each.pc))
        halves = list(islice(takewhile(lambda each: each.at.cycle == origin.cycle, own), 2))
        matching = [each for each in halves if each.value & 0xFFFF == (read.bits or 0) & 0xFFFF]
        return next(iter(matching or halves), None)

    def _operands(self, read: _Read, write: Write) -> list[_Read]:
        if write.pc and self._op(write) is Op.COPY:
            return [_Read(write.at, write.sources[0][0] + read.place - write.target, read.bits)]
        return [_Read(write.at, place, bits) for place, bits in write.sources]

    def _principal(self, write: Write | None, operands: list[_Read], home: int) -> _Read | None:
        if write is None:
            return None
        if self._is_not_finite(write.value) and not self._is_copy(write):
            return next((each for each in operands if self._is_not_finite(each.bits)), None)
        varying = [each for each in operands if self._leaves(each)] if len(operands) > 1 else operands
        own = (each for each in varying if each.place == write.target or self._loaded_from(each) == home)
        return varying[0] if len(varying) == 1 else next(own, None)

    def _loaded_from(self, read: _Read) -> int:
        while read.place >= F.AT_REGISTER and (write := self._source(read)) and self._is_copy(write) and write.sources:
            read = _Read(write.at, *write.sources[0])
        return read.place

    def _leaves(self, read: _Read) -> list[_Read]:
        """The memory and wavelets that a register was worked out from; the nearest few."""
        found, pending = [], [read]
        for each in islice(pending, 4 * _MOST_OPERANDS):  # which grows
            if each.place < F.AT_REGISTER:
                found.append(each)
            elif write := self._source(each):
                pending += [_Read(write.at, *source) for source in write.sources]
        return found

    def _op(self, write: Write) -> Op:
        return Op(self._arena.state.code[write.pc + F.OP])

    def _is_copy(self, write: Write) -> bool:
        if not write.pc or self._op(write) in (Op.MOVE, Op.LOAD, Op.STORE, Op.COPY, Op.RETURN):
            return True
        is_move = self._arena.state.code[write.pc + F.KIND] <= VectorOp.FMOVS
        keeps_a_scalar = F.AT_SCALAR <= write.target < F.AT_FABRIC
        return self._op(write) is Op.VECTOR and (is_move or keeps_a_scalar)

    def _is_not_finite(self, bits: int | None) -> bool:
        is_float = self._kind is None or self._kind >= Kind.F16
        return bits is not None and is_float and not np.isfinite(number_of(bits, self._kind or Kind.F32))

    def _line(self, write: Write | None) -> Span | None:
        return self._arena.span(write.pc) if write else None

    def _step_of(self, link: _Link) -> tuple[object, ...]:
        """What one line does to a value in one run of a task is one step."""
        if link.write is None:
            return ()
        span, task = self._line(link.write), self._writes.last(link.write.at, F.AT_TASK)
        return link.write.at.pe, span and span[:2], task and task.at

    def _step(self, links: list[_Link]) -> Entry:
        """It shows the last value that the line gave, and goes to where the line first worked on it."""
        (read, last, _), first = links[0], links[-1].write
        if last is None or first is None or not (span := self._line(last)):
            return self._beginning(links[0])
        stored = next((each for each in links if each.write and each.write.target < F.AT_REGISTER), None)
        verb = "sends" if last.target == F.AT_FABRIC else "gives"
        what = f"{self._name(stored.read)} =" if stored else verb
        bits = last.value if self._op(last) is not Op.COPY else read.bits
        operands, turns = self._operands_of(links)
        when = f"cycle {first.at.cycle:,}" if turns < 2 else f"{turns:,} turns from cycle {first.at.cycle:,}"
        text = f"{what} {self._text(stored.read if stored else read, bits)}  PE {first.at.pe}, {when}"
        origin, subject = Origin(first.at.pe, first.at.cycle), self._subject(links[-1].read)
        return Entry(
            span.brief, text, children=tuple(map(self._operand, operands)), span=span, origin=origin, subject=subject
        )

    def _operands_of(self, links: list[_Link]) -> tuple[list[_Read], int]:
        """Those of a line's first turn and, in a loop, of its last; and how many turns it took."""
        joined = [(each.write.pc, each.others) for each in reversed(links) if each.others and each.write]
        turns = [others for pc, others in joined if pc == joined[0][0]]
        others = (*turns[0], *turns[-1]) if turns else ()
        leaves = {leaf[1:]: leaf for each in others for leaf in self._leaves(each)}
        return list(leaves.values())[:_MOST_OPERANDS], len(turns)

    def _beginning(self, link: _Link) -> Entry:
        read, write, _ = link
        if write:
            label, verb = ("host", "copied in") if write.target < F.AT_REGISTER else ("wavelet", "passed on")
            text = f"{self._name(read)} {verb}  PE {write.at.pe}, cycle {write.at.cycle:,}"
            return Entry(label, text, origin=Origin(*write.at[:2]))
        return Entry("host" if self._is_the_hosts(read) else "start", self._start(read))

    def _is_the_hosts(self, read: _Read) -> bool:
        program = self._arena.image.program(*read.at.pe)
        symbol = symbol_at(program, read.place) if program else None
        filled = (each for each in self._arena.image.data if each.rect.contains(read.at.pe))
        return read.place < 0 or any(symbol and each.symbol == symbol.name for each in filled)

    def _start(self, read: _Read) -> str:
        if read.place < 0:
            return "sent by the host"
        source = "from the host" if self._is_the_hosts(read) else "as it began"
        return f"{self._name(read)} of PE {read.at.pe}, {source}"

    def _operand(self, read: _Read) -> Entry:
        *before, end = islice(self._links(read, copies_only=True), _MOST_WRITES)
        if end.write and (span := self._line(end.write)):
            began = f"from {span.brief} on PE {end.write.at.pe}"
        elif end.read.place == -1 and before:
            began = f"was {self._name(before[-1].read)} of PE {before[-1].read.at.pe}, from the host"
        else:
            began = f"was {self._start(end.read)}"
        return Entry(self._name(read), f"{self._text(read, read.bits)}  {began}", subject=self._subject(read))

    def _subject(self, read: _Read) -> Subject:
        return Subject(read.at.pe, read.place, self._name(read), read.at.cycle, read.at.turn)

    def _name(self, read: _Read) -> str:
        if 0 < read.place < F.AT_REGISTER and (program := self._arena.image.program(*read.at.pe)):
            return element_at(program, read.place)
        return "a wavelet" if read.place < 0 else "the value"

    def _type_at(self, read: _Read) -> DataType | None:
        program = self._arena.image.program(*read.at.pe)
        symbol = symbol_at(program, read.place) if program else None
        return (symbol.type.element or symbol.type) if symbol else None

    def _text(self, read: _Read, bits: int | None) -> str:
        if bits is None:
            return "…"
        if (type := self._type_at(read)) and type.kind is not None:
            return scalar_text(bits, type)
        return word_text(bits) if self._kind is None else str(number_of(bits, self._kind))
