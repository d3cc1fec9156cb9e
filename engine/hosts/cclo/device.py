"""The CCLO of one rank."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from meshwright.engine.card import operations as ops
from meshwright.engine.card.commands import Drain, Ending, Feed, Fetch, Outcome, Request
from meshwright.engine.card.memory import host_holder
from meshwright.engine.card.waiting import cycles_in
from meshwright.engine.diagnostics import Diagnostic, Span, warning
from meshwright.engine.hosts.calls import bad_call, caller, integer
from meshwright.engine.hosts.cclo import constants as c
from meshwright.engine.hosts.cclo.constants import CfgFunc, ErrorCode, Operation, TimeoutStatus
from meshwright.engine.hosts.cclo.options import ArithConfig, Buffer, Options, checked_type, member
from meshwright.engine.hosts.cclo.transfer import Failure, Transfer

if TYPE_CHECKING:
    from meshwright.engine.hosts.cclo.cluster import Cluster

_FIRST_CONFIG = 0x100


@dataclass(eq=False)
class ACCLRequest:
    id: int
    """Counts from 1 on each rank."""
    rank: int
    label: str
    _ticket: int
    _span: Span | None
    _code: ErrorCode
    _is_freed: bool = False
    _is_checked: bool = False


@dataclass
class _Settings:
    timeout_cycles: int = 0
    eager_bytes: int = c.RECEIVE_BUFFER_BYTES
    rendezvous_bytes: int = 32 * 1024


class CCLO:
    """Runs one request at a time, in the order that they were started. A `Cluster` makes one for each rank."""

    def __init__(self, cluster: Cluster, rank: int, core: int) -> None:
        self.rank, self.core = rank, core
        self._cluster, self._run = cluster, cluster.run
        self._requests: list[ACCLRequest] = []
        self._settings = _Settings()
        self._exchange = [0] * (c.EXCHANGE_BYTES // 4)
        self._exchange[c.CONFIGURED_OFFSET // 4], self._exchange[c.ID_OFFSET // 4] = 1, core
        self._next_config = _FIRST_CONFIG
        self._buffers = 0

    def buffer(self, data: ArrayLike, host: bool = False) -> Buffer:
        """A copy of an array in this rank's L1, or in the host's memory."""
        self._buffers += 1
        if host:
            return Buffer(self._run, host_holder(self._cluster.target), f"{self.rank}.{self._buffers}", data, True)
        return Buffer(self._run, self.core, f"buffer {self._buffers}", data, False)

    def tensor(self, name: str) -> Buffer:
        """This rank's shard of one of the design's tensors, row-major and with its padding."""
        if self.core not in self._cluster._tensor(name).holders:
            raise bad_call("bad-argument", f"rank {self.rank} (core {self.core}) has no shard of {name}")
        return Buffer(self._run, self.core, name, self._run.wait(self._run.submit(Fetch(self.core, name))), False)

    def push(self, data: ArrayLike) -> None:
        """Adds to the stream that OP0_STREAM reads."""
        values = np.array(data)
        checked_type(values.dtype)
        self._run.submit(Feed(self.core, values))

    def pop(self) -> ops.Array:
        """Takes all that RES_STREAM has written."""
        pieces = self._run.wait(self._run.submit(Drain(self.core)))
        return np.concatenate(pieces) if pieces else np.zeros(0)

    def call(self, options: Options) -> ACCLRequest:
        """Starts a request and waits for it."""
        request = self.start(options)
        self.wait(request)
        return request

    def start(self, options: Options) -> ACCLRequest:
        cores, code = self._cluster._communicator(options.comm, self.rank), ErrorCode.COLLECTIVE_OP_SUCCESS
        after = tuple(self._own(request, any_rank=True)._ticket for request in options.waitfor)
        try:
            label, operations = self._plan(options, cores)
        except Failure as failure:
            label, operations, code = str(getattr(options.scenario, "name", options.scenario)), [], failure.code
        work = (ops.Spend(self._cluster.target.card.command_cycles), *operations)
        span, patience = caller(), self._settings.timeout_cycles
        ticket = self._run.submit(Request(label, self.core, cores, work, after, patience, span))
        self._requests.append(ACCLRequest(len(self._requests) + 1, self.rank, label, ticket, span, code))
        return self._requests[-1]

    def wait(self, request: ACCLRequest, timeout: float | timedelta = 0) -> TimeoutStatus:
        """`timeout` is in simulated milliseconds, and 0 is for ever. A request that times out carries on."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout / 1000
        deadline = self._run.cycle + cycles_in(self._run, seconds) if seconds else None
        is_done = self._own(request)._is_freed or self._cluster._turns.wait(request._ticket, deadline)
        return TimeoutStatus.no_timeout if is_done else TimeoutStatus.timeout

    def test(self, request: ACCLRequest) -> bool:
        """Lets a little time pass, so that a loop that polls comes to an end."""
        return self._own(request)._is_freed or self._cluster._turns.poll(request._ticket)

    def free_request(self, request: ACCLRequest) -> None:
        self._own(request)._is_freed = True

    def get_retcode(self, request: ACCLRequest) -> ErrorCode:
        """NOT_READY_ERROR until the request is complete."""
        if self._own(request)._is_freed:
            return ErrorCode.COLLECTIVE_OP_SUCCESS
        request._is_checked = self._run.done(request._ticket)
        return self._code(request)

    def get_duration(self, request: ACCLRequest) -> int:
        """In nanoseconds, leaving out the time behind earlier requests; 0 until it is complete."""
        cycles = 0 if self._own(request)._is_freed else self._cycles(request)
        return round(cycles / self._cluster.target.frequency_GHz)

    def read(self, offset: int) -> int:
        """A word of the exchange memory. The return code and the cycles are those of the last complete request."""
        last = next((each for each in reversed(self._requests) if self._run.done(each._ticket)), None)
        if last and offset == c.RETCODE_OFFSET:
            last._is_checked = True
            return int(self._code(last))
        return self._cycles(last) if last and offset == c.CYCLES_OFFSET else self._exchange[_word_at(offset)]

    def write(self, offset: int, val: int) -> None:
        if integer(val, "val") >= 2**32:
            raise bad_call("bad-argument", f"the exchange memory holds 32-bit words, not {val:#x}")
        if offset in (c.RETCODE_OFFSET, c.CYCLES_OFFSET):
            raise bad_call("bad-argument", f"only the device writes the word at {offset:#x}")
        self._exchange[_word_at(offset)] = int(val)

    def store(self, config: ArithConfig) -> int:
        """Writes a configuration at its address, or gives it a free one. Returns that, for `arithcfg_addr`."""
        if config._address is None:
            config.set_exchmem(self._next_config)
        for index, word in enumerate(config.words()):
            self.write(config.addr() + 4 * index, word)
        self._next_config = max(self._next_config, config.addr() + 4 * len(config.words()))
        return config.addr()

    def get_base_addr(self) -> int:
        return 0

    def get_device_type(self) -> c.DeviceType:
        return c.DeviceType.sim_device

    def printDebug(self) -> None:
        settings = ", ".join(f"{name} {value}" for name, value in vars(self._settings).items())
        print(f"rank {self.rank}, core {self.core}, cycle {self._run.cycle}: {settings}")
        for request in (each for each in self._requests if not each._is_freed):
            code = self._code(request)
            print(f"  {request.id} {request.label}: {'pending' if code is ErrorCode.NOT_READY_ERROR else code.name}")

    def _unchecked_failures(self) -> list[Diagnostic]:
        failed = [each for each in self._requests if self._code(each) and not each._is_checked]
        return [
            warning(
                "unchecked-retcode", f"{each.label} on rank {self.rank} ended with {self._code(each).name}", each._span
            )
            for each in failed
            if self._run.done(each._ticket)
        ]

    def _plan(self, options: Options, cores: tuple[int, ...]) -> tuple[str, list[ops.Operation]]:
        if isinstance(options.scenario, int) and options.scenario not in list(Operation):
            raise Failure(ErrorCode.COLLECTIVE_NOT_IMPLEMENTED)
        operation = member(Operation, options.scenario, "scenario")
        if operation is Operation.config:
            self._configure(member(CfgFunc, options.cfg_function, "cfg_function"), integer(options.count, "count"))
        if operation in (Operation.config, Operation.nop):
            return operation.name, []
        transfer = Transfer(options, self.core, cores, self._cluster.target.width, self._load)
        turn = self._cluster._agree(options.comm, self.core, transfer.label) if transfer.is_collective else None
        return transfer.label, list(transfer.operations((options.comm, turn), self._settings.eager_bytes))

    def _configure(self, function: CfgFunc, value: int) -> None:
        settings = self._settings
        if function is CfgFunc.set_timeout:
            settings.timeout_cycles = value
        elif function is CfgFunc.set_max_eager_msg_size:
            if value < c.RECEIVE_BUFFER_BYTES:
                raise Failure(ErrorCode.EAGER_THRESHOLD_INVALID)
            settings.eager_bytes = value
        elif function is CfgFunc.set_max_rendezvous_msg_size:
            if value <= settings.eager_bytes:
                raise Failure(ErrorCode.RENDEZVOUS_THRESHOLD_INVALID)
            settings.rendezvous_bytes = value
        else:
            self._settings = _Settings() if function is CfgFunc.reset_periph else settings
            self.write(c.CONFIGURED_OFFSET, int(function is CfgFunc.enable_pkt))

    def _load(self, address: int) -> ArithConfig:
        return ArithConfig.from_words(self._exchange[_word_at(address) :])

    def _own(self, request: ACCLRequest, any_rank: bool = False) -> ACCLRequest:
        if not isinstance(request, ACCLRequest):
            raise bad_call("bad-argument", f"expected a request that start or call returned, not {request!r}")
        if request.rank != self.rank and not any_rank:
            raise bad_call("bad-argument", f"this request belongs to rank {request.rank}, not to rank {self.rank}")
        return request

    def _outcome(self, request: ACCLRequest) -> Outcome | None:
        return self._run.simulator.result(request._ticket) if self._run.done(request._ticket) else None

    def _code(self, request: ACCLRequest) -> ErrorCode:
        if (outcome := self._outcome(request)) is None:
            return ErrorCode.NOT_READY_ERROR
        return ErrorCode.RECEIVE_TIMEOUT_ERROR if outcome.ending is Ending.TIMEOUT else request._code

    def _cycles(self, request: ACCLRequest) -> int:
        return outcome.finished - outcome.started if (outcome := self._outcome(request)) else 0


def _word_at(offset: int) -> int:
    if integer(offset, "an offset") % 4 or offset >= c.EXCHANGE_BYTES:
        raise bad_call("bad-argument", f"{offset:#x} is not the offset of a word in the 8 KiB exchange memory")
    return offset // 4
