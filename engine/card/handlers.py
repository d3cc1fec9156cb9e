"""What a command does on each core of its group: a built-in handler, or a Python function."""

from __future__ import annotations

import operator
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from meshwright.engine.card.memory import bank_holder
from meshwright.engine.card.operations import Access, Array, AwaitAccesses, Call, Effect, Operation
from meshwright.engine.diagnostics import Span, error
from meshwright.engine.image.groups import partition
from meshwright.engine.targets import Target

MAX_ARGUMENTS = 10
WORD = 2**32


@dataclass
class Core:
    """What a Python handler is given. It returns the core's result, a 32-bit word, or nothing."""

    me: int
    rank: int
    count: int
    args: tuple[int, ...]
    tensors: dict[str, Array] = field(default_factory=dict)
    """This core's shard of each tensor that it holds, padding included. Changes to them are kept."""
    cycles: int = 0

    def partition(self, items: int) -> range:
        return partition(items, self.rank, self.count)

    def spend(self, cycles: int) -> None:
        """Python takes no simulated time by itself."""
        if operator.index(cycles) < 0:
            raise ValueError(f"cannot spend {cycles} cycles")
        self.cycles += operator.index(cycles)


class BuiltIn(NamedTuple):
    arguments: tuple[str, ...]
    function: Callable[[Core], int | None] | None
    """None for `read`, which is made of transfers."""
    summary: str


BUILT_INS = {
    "nop": BuiltIn((), lambda core: None, "does nothing"),
    "where": BuiltIn((), lambda core: core.me, "gives the core's number"),
    "count": BuiltIn((), lambda core: core.count, "gives the number of cores in the command"),
    "share": BuiltIn(("items",), lambda core: len(core.partition(core.args[0])), "gives the size of the rank's share"),
    "spin": BuiltIn(("cycles",), lambda core: core.spend(core.args[0]), "keeps the core busy"),
    "read": BuiltIn(("pages", "page_bytes", "noc"), None, "reads pages that are interleaved in DRAM"),
}


class Remembered:
    """A `Plan` that runs a handler once for each core, however often the run is replayed."""

    def __init__(self, run: Callable[[int, tuple[int, ...], Mapping[str, Array]], Effect]) -> None:
        self._run = run
        self._effects: dict[int, Effect] = {}

    def __call__(self, rank: int, cores: tuple[int, ...]) -> Sequence[Operation]:
        return [Call(partial(self._effect, rank, cores))]

    def _effect(self, rank: int, cores: tuple[int, ...], buffers: Mapping[str, Array]) -> Effect:
        if rank not in self._effects:
            self._effects[rank] = self._run(rank, cores, buffers)
        return self._effects[rank]


def python_handler(
    function: Callable[[Core], object], args: tuple[int, ...], writable: Set[str] = frozenset()
) -> Remembered:
    def run(rank: int, cores: tuple[int, ...], buffers: Mapping[str, Array]) -> Effect:
        core = Core(cores[rank], rank, len(cores), args, {name: values.copy() for name, values in buffers.items()})
        try:
            result = _word(function(core))
            return Effect(core.cycles, result, dict(_written(buffers, core.tensors, writable)))
        except (Exception, SystemExit) as problem:
            return Effect(fault=error("handler-failed", describe_exception(problem), _place_of(problem, function)))

    return Remembered(run)


def describe_exception(problem: BaseException) -> str:
    return f"{type(problem).__name__}: {problem}".removesuffix(": ")


def last_line_in(file: str, problem: BaseException) -> int:
    """0 if the exception never passed through the file."""
    lines = [line for frame, line in traceback.walk_tb(problem.__traceback__) if frame.f_code.co_filename == file]
    return lines[-1] if lines else 0


def _place_of(problem: BaseException, function: Callable[..., object]) -> Span | None:
    code = getattr(function, "__code__", None)
    return Span(code.co_filename, last_line_in(code.co_filename, problem) or code.co_firstlineno) if code else None


def _word(result: object) -> int:
    if result is not None and not (hasattr(result, "__index__") and 0 <= operator.index(result) < WORD):
        raise ValueError(f"a handler returns nothing or a 32-bit unsigned word, not {result!r}")
    return 0 if result is None else operator.index(result)


def _written(
    before: Mapping[str, Array], after: Mapping[str, Array], writable: Set[str]
) -> Iterator[tuple[str, Array]]:
    for name, values in after.items():
        if name not in before or getattr(values, "shape", None) != before[name].shape:
            raise ValueError(f"a handler can change the values of a shard, but {name!r} is new or has another shape")
        if values.tobytes() != before[name].tobytes():
            if name not in writable:
                raise ValueError(f"it changes {name}, which is not among its step's writes")
            yield name, values.copy()


def in_batches(accesses: Sequence[Access], in_flight: int, barrier: AwaitAccesses) -> Iterator[Operation]:
    """With a barrier after each batch, as kernels read."""
    for start in range(0, len(accesses), in_flight):
        yield from accesses[start : start + in_flight]
        yield barrier


@dataclass(frozen=True)
class ReadPages:
    """A `Plan`: each rank reads its own run of pages, page p being in bank p modulo the banks."""

    target: Target
    pages: int
    page_bytes: int
    noc: int

    def __call__(self, rank: int, cores: tuple[int, ...]) -> Sequence[Operation]:
        spec = self.target.card
        reads = [Access(bank_holder(self.target, bank), self.page_bytes, self.noc) for bank in range(len(spec.banks))]
        mine = range(rank * self.pages, (rank + 1) * self.pages)
        return list(in_batches([reads[page % len(reads)] for page in mine], spec.reads_in_flight, AwaitAccesses()))
