"""Turns the options of one call into the operations of one core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from meshwright.engine.card import operations as ops
from meshwright.engine.card.collectives import SIGNATURES, Collective
from meshwright.engine.card.operations import NOTHING, Part
from meshwright.engine.hosts.calls import bad_call, integer
from meshwright.engine.hosts.cclo import constants as c
from meshwright.engine.hosts.cclo.constants import CompressionFlags, DataType, ErrorCode, Operation, StreamFlags
from meshwright.engine.hosts.cclo.options import LANES, ArithConfig, Buffer, Options, checked_type, member, numpy_type

_F32, _F16 = np.dtype("float32"), np.dtype("float16")
_RESULT = 2
"""The slot of `addr_2`; the operands are in 0 and 1."""
_PEER_WORDS = {"send": "to", "recv": "from"}
_STREAMS = {0: StreamFlags.OP0_STREAM, _RESULT: StreamFlags.RES_STREAM}
_LOCAL = (Operation.copy, Operation.combine)
_PAIRED = (Operation.send, Operation.recv)


class Failure(Exception):
    """The call ends with a return code."""

    def __init__(self, code: ErrorCode) -> None:
        self.code = code


class _Operand(NamedTuple):
    slot: int
    buffer: Buffer | None
    """None for a stream."""
    size: int
    dtype: np.dtype[Any]

    @property
    def is_staged(self) -> bool:
        """Whether the core works on a copy."""
        return self.buffer is None or self.buffer.is_host

    @property
    def name(self) -> str:
        return f"operand {self.slot}" if self.buffer is None or self.is_staged else self.buffer._name


class Transfer:
    """Raises `DiagnosticError` for what ACCL's driver would throw on, and `Failure` for what its firmware reports."""

    def __init__(
        self, options: Options, core: int, cores: tuple[int, ...], row_length: int, load: Callable[[int], ArithConfig]
    ) -> None:
        self._options, self._core, self._cores, self._row_length = options, core, cores, row_length
        self._operation = member(Operation, options.scenario, "scenario")
        self._function = member(c.ReduceFunction, options.reduce_function, "reduce_function")
        self._signature = SIGNATURES.get(self._operation.name, SIGNATURES["send"])
        self._count = 0 if self._operation is Operation.barrier else integer(options.count, "count", least=1)
        self._root = integer(options.root_src_dst, "root_src_dst") if self._signature.is_rooted else 0
        if self._root >= len(cores):
            raise bad_call("bad-argument", f"root_src_dst is {self._root}, and the ranks are 0 to {len(cores) - 1}")
        if options.tag != c.TAG_ANY and self._operation not in _PAIRED:
            raise bad_call("bad-argument", f"only send and recv take a tag; {self._operation.name} matches by order")
        if options.algorithm and not self.is_collective:
            raise bad_call("bad-argument", f"{self._operation.name} has no algorithms to choose from")
        self._operands = {slot: self._operand(slot, blocks) for slot, blocks in self._blocks().items() if blocks}
        self._choose_types(load)
        self._check_flags()

    @property
    def is_collective(self) -> bool:
        return self._operation not in _LOCAL + _PAIRED

    @property
    def label(self) -> str:
        """Says all that the ranks of a collective must agree on."""
        name, parts = self._operation.name, []
        if self._count:
            parts.append(f"{self._count:,} {self._wire}")
        if self._signature.combines:
            parts.append(self._function.name.lower())
        if self._signature.is_rooted:
            parts.append(f"{_PEER_WORDS.get(name, 'root')} {self._root}")
        if self.is_collective:
            parts.append(self._collective(None).algorithm_for(len(self._cores)))
        return f"{name}({', '.join(parts)})"

    def operations(self, channel: Hashable, eager_bytes: int) -> Iterator[ops.Operation]:
        """With operands that are not in L1 brought in first, and such a result sent out last."""
        rank = self._cores.index(self._core)
        puts = self._operation is Operation.send and self._is_stream(_RESULT)
        for operand in self._operands.values():
            if operand.is_staged:
                yield ops.Scratch(operand.name, operand.size, operand.dtype)
            if operand.slot != _RESULT:
                yield from self._staging(operand)
        if self._operation in _PAIRED:
            yield from self._paired(channel, eager_bytes, puts)
        else:
            yield from self._collective(channel)(rank, self._cores)
        if _RESULT in self._operands:
            yield from self._staging(self._operands[_RESULT])

    def _blocks(self) -> dict[int, int]:
        """How many times `count` elements each of addr_0, addr_1 and addr_2 must hold."""
        is_root = self._cores[self._root] == self._core
        if self._operation in _PAIRED:
            return {0 if self._operation is Operation.send else _RESULT: 1}
        gives, gets = self._signature.blocks(is_root, len(self._cores))
        return {0: gives, 1: int(self._operation is Operation.combine), _RESULT: gets}

    def _is_stream(self, slot: int) -> bool:
        return bool(self._options.stream_flags & _STREAMS.get(slot, 0))

    def _operand(self, slot: int, blocks: int) -> _Operand:
        options, size = self._options, blocks * self._count
        declared = member(DataType, getattr(options, f"data_type_io_{slot}"), f"data_type_io_{slot}")
        if self._is_stream(slot):
            if not declared:
                raise bad_call("bad-argument", f"a stream has no type of its own; give data_type_io_{slot}")
            return _Operand(slot, None, size, checked_type(numpy_type(declared)))
        buffer = getattr(options, f"addr_{slot}") or (options.addr_0 if self._operation is Operation.bcast else None)
        if not isinstance(buffer, Buffer):
            raise bad_call("bad-argument", f"{self._operation.name} needs a buffer in addr_{slot} on this rank")
        if not buffer.is_host and buffer._holder != self._core:
            raise bad_call(
                "bad-argument", f"addr_{slot} is in core {buffer._holder}, and this rank is core {self._core}"
            )
        if declared and declared.name != buffer.dtype.name:
            raise bad_call("bad-argument", f"data_type_io_{slot} is {declared.name}, and its buffer {buffer.dtype}")
        if buffer.size < size:
            raise Failure(ErrorCode.DMA_SIZE_ERROR)
        return _Operand(slot, buffer, size, buffer.dtype)

    def _choose_types(self, load: Callable[[int], ArithConfig]) -> None:
        options = self._options
        compress = member(DataType, options.compress_dtype, "compress_dtype")
        is_flagged = options.compression_flags & CompressionFlags.ETH_COMPRESSED
        if is_flagged and not compress:
            compress = DataType.float16
        packed = [numpy_type(compress)] if compress else []
        types = {each.dtype for each in self._operands.values()}.union(packed) or {_F32}
        if len(types) > 1 and (types != {_F32, _F16} or packed == [_F32]):
            named = " and ".join(sorted(map(str, types)))
            raise bad_call("bad-argument", f"this call mixes {named}; the only compression is float32 to float16")
        self._plain, narrow = max(types, key=lambda each: each.itemsize), min(types, key=lambda each: each.itemsize)
        self._wire = narrow if packed else self._plain
        default = ArithConfig.default(self._plain, narrow)
        config = load(options.arithcfg_addr) if options.arithcfg_addr else default
        if config.compression != default.compression:
            raise Failure(ErrorCode.COMPRESSION_ERROR)
        self._combine_as = narrow if config.arith_is_compressed else self._plain
        lane = LANES[self._combine_as.name][self._function]
        if self._signature.combines and list(config.arith_tdest[self._function :][:1]) != [lane]:
            raise Failure(ErrorCode.ARITH_ERROR)
        if self._operation is Operation.alltoall and (len(types) > 1 or options.stream_flags):
            raise Failure(ErrorCode.COLLECTIVE_NOT_IMPLEMENTED)

    def _check_flags(self) -> None:
        """The flags follow from the buffers, so one that is set must agree with its buffer."""
        for slot, operand in self._operands.items():
            if self._options.host_flags >> slot & 1 and not (operand.buffer and operand.buffer.is_host):
                raise bad_call("bad-argument", f"host_flags says that addr_{slot} is on the host, and it is not")
            if self._options.compression_flags >> slot & 1 and operand.dtype != _F16:
                raise bad_call("bad-argument", f"compression_flags says that addr_{slot} is float16, and it is not")

    def _collective(self, channel: Hashable) -> Collective:
        source, operand, target = (self._operands[slot].name if slot in self._operands else "" for slot in range(3))
        given = self._operation.name, self._count, self._plain, source, target, self._root, self._function.name.lower()
        algorithm, wire, combine_as = self._options.algorithm, self._wire, self._combine_as
        try:
            return Collective(
                *given,
                algorithm,
                operand,
                wire=wire,
                combine_as=combine_as,
                channel=channel,
                row_length=self._row_length,
            )
        except ValueError as problem:
            raise bad_call("bad-argument", str(problem)) from None

    def _staging(self, operand: _Operand) -> Iterator[ops.Operation]:
        is_result, whole = operand.slot == _RESULT, slice(0, operand.size)
        if operand.buffer is None:
            yield (ops.Push if is_result else ops.Pop)(Part(operand.name, 0, operand.size))
        elif operand.buffer.is_host:
            places = (operand.buffer._name, whole), (operand.name, whole)
            yield ops.Access(
                operand.buffer._holder, operand.size * operand.dtype.itemsize, int(is_result), is_result, *places
            )
            yield ops.AwaitAccesses()

    def _paired(self, channel: Hashable, eager_bytes: int, puts: bool) -> Iterator[ops.Operation]:
        """A large message waits until its receiver is ready; a small one only for one of the receiver's buffers."""
        (operand,) = self._operands.values()
        peer, part = self._cores[self._root], Part(operand.name, 0, operand.size)
        tag = integer(self._options.tag, "tag")
        is_plain = self._wire == self._plain and not self._options.stream_flags
        is_large = operand.size * self._wire.itemsize > eager_bytes
        if self._operation is Operation.recv:
            if is_large and is_plain:
                yield ops.Send(peer, (channel, "ready"), NOTHING)
            yield ops.Receive(peer, channel, part, wire=self._wire, tag=tag)
        elif is_large and is_plain:
            purpose = f"receive, because a message of over {eager_bytes:,} bytes is not buffered"
            yield ops.Receive(peer, (channel, "ready"), NOTHING, purpose=purpose)
            yield ops.Send(peer, channel, part, self._wire, tag=tag)
        else:
            yield ops.Send(peer, channel, part, self._wire, None, tag, 0 if puts else c.RECEIVE_BUFFERS, puts)
