"""What a kernel declares about its PE, gathered while it compiles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from meshwright.engine.csl import types as t
from meshwright.engine.csl.emitter import Emitter
from meshwright.engine.csl.values import Lineage, Operand, Slot, Value, Variable
from meshwright.engine.diagnostics import Note, Span
from meshwright.engine.geometry import Direction, Rect
from meshwright.engine.image.program import FabricUse, Queue, TaskKind
from meshwright.engine.image.routes import Position, Route

if TYPE_CHECKING:
    from meshwright.engine.csl.modules import Function, Module


class Placement(NamedTuple):
    """Where a program's rectangle lies in its fabric."""

    rect: Rect
    fabric_width: int
    fabric_height: int


@dataclass(eq=False)
class Instance:
    """One copy of a function in the program. Its `constants` are its comptime arguments, None for the others."""

    number: int
    name: str
    span: Span | None
    function: Function | None = None
    parameters: tuple[t.Type, ...] = ()
    constants: tuple[Value | None, ...] = ()
    result: t.Type = t.VOID
    chain: tuple[Note, ...] = ()
    out: Emitter = field(default_factory=Emitter)
    launched: bool = False
    address_taken: bool = False
    only_typed: bool = False
    """So far it is called only inside `@type_of`, so its body is not needed."""


class Binding(NamedTuple):
    kind: TaskKind
    id: int
    function: Function
    span: Span | None


class Rotation(NamedTuple):
    """A data task whose every turn after `limit` others goes to a control task."""

    main: Binding
    alternate: Function
    first: int
    limit: int


class Handler(NamedTuple):
    function: Value
    span: Span | None


class Exported(NamedTuple):
    symbol: Slot | Value
    span: Span | None


@dataclass(eq=False)
class Fifo:
    buffer: Variable
    on_push: Operand | None
    on_pop: Operand | None
    span: Span | None
    flags: int = 0
    """What happens when it is empty or full, as bits of its operand word."""


class DsrUse(NamedTuple):
    """An operation on explicit DSRs."""

    dsrs: tuple[str, ...]
    span: Span | None
    may_pack: bool
    wants_async: bool
    """It says `.async`, and only a DSR could make it so."""


@dataclass
class Tile:
    modules: list[Module] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    specializations: dict[tuple[object, ...], Instance] = field(default_factory=dict)
    kept: dict[Variable, None] = field(default_factory=dict)
    """The variables that take up memory even if no code uses them."""
    constants: dict[Value, Variable] = field(default_factory=dict)
    """Nameless values that run-time code reads from memory."""
    strings: dict[str, int] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    activated: dict[int, Span | None] = field(default_factory=dict)
    activations: dict[int, Span | None] = field(default_factory=dict)
    """The IDs that run-time code is known to activate."""
    blocked: dict[int, bool] = field(default_factory=dict)
    control_stride: int | None = None
    """Set by `@set_control_task_table`."""
    input_queues: dict[int, Queue] = field(default_factory=dict)
    output_queues: dict[int, Queue] = field(default_factory=dict)
    fabric_uses: dict[FabricUse, None] = field(default_factory=dict)
    held_operands: list[tuple[Span | None, list[tuple[t.Type, Lineage]]]] = field(default_factory=list)
    """The DSDs of each operation whose extents can be compared only when all assignments have been seen."""
    operand_names: list[tuple[Span | None, int, str, Lineage]] = field(default_factory=list)
    """Each `mem1d_dsd` operand's line, position, name and lineage."""
    fifos: list[Fifo] = field(default_factory=list)
    dsrs: dict[str, int] = field(default_factory=dict)
    dsr_loads: dict[str, Span | None] = field(default_factory=dict)
    dsr_uses: list[DsrUse] = field(default_factory=list)
    async_dsrs: set[str] = field(default_factory=set)
    fabric_dsrs: dict[str, bool] = field(default_factory=dict)
    """Those that are loaded with a fabric DSD, and whether that packs by default."""
    fifo_registers: dict[str, Span | None] = field(default_factory=dict)
    names_simd_mode: bool = False
    preloaded_dsrs: dict[str, Span | None] = field(default_factory=dict)
    """Those loaded before the program starts."""
    reserved_dsrs: dict[str, list[Span | None]] = field(default_factory=dict)
    """With each import of a library that would overwrite it on the machine."""
    routes: dict[int, Route] = field(default_factory=dict)
    filters_used: dict[int, Span | None] = field(default_factory=dict)
    setup: list[tuple[Span | None, Callable[[], object]]] = field(default_factory=list)
    """Each emits a part of the function that runs before cycle 0, once all tasks are bound."""
    teardown_handlers: dict[int, Handler] = field(default_factory=dict)
    flush_handlers: dict[int, Handler] = field(default_factory=dict)
    exports: dict[str, Exported] = field(default_factory=dict)
    exported_functions: list[Function] = field(default_factory=list)
    """Those declared `export`, which are compiled though nothing may call them."""
    link_names: dict[str, Span] = field(default_factory=dict)
    """The `linkname` of each variable that is neither `export` nor `extern`."""
    rotations: list[Rotation] = field(default_factory=list)
    memcpy: Span | None = None
    """Where `<memcpy/memcpy>` is imported."""
    memcpy_edges: tuple[bool, bool] = (False, False)
    """Whether memcpy was told that the PE is in the first column, and in the last."""
    streams: dict[int, bool] = field(default_factory=dict)
    """For each memcpy streaming color, whether it comes from the host."""
    rpc: tuple[int, Span | None] | None = None
    """The data task ID of `@rpc`."""

    def stream_routes(self) -> dict[int, Route]:
        ways = {True: Position(Direction.HOST, Direction.RAMP), False: Position(Direction.RAMP, Direction.HOST)}
        return {color: Route((ways[from_host],), span=self.memcpy) for color, from_host in self.streams.items()}

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def dsr(self, name: str) -> int:
        return self.dsrs.setdefault(name, len(self.dsrs))

    def new_instance(self, name: str, span: Span | None) -> Instance:
        self.instances.append(instance := Instance(len(self.instances), name, span, out=Emitter(span)))
        return instance
