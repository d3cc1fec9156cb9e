"""A kernel compiled for one set of params: plain data, shared by every PE that runs it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Instruction, Kind, Op
from meshwright.engine.image.routes import Route


@dataclass(frozen=True)
class DataType:
    """Enough of a CSL type to show a value: a scalar, an array or a struct."""

    name: str
    """As CSL spells it, such as `[4]f32`, `bool`, `*u16` or `mem1d_dsd`."""
    size: int
    kind: Kind | None = None
    element: DataType | None = None
    shape: tuple[int, ...] = ()
    fields: tuple[tuple[str, int, DataType], ...] = ()
    """Name, offset and type."""
    members: tuple[tuple[str, int], ...] = ()
    """Of an enum."""


class Symbol(NamedTuple):
    """A global in the PE's memory. One from an imported module is named `module.name`."""

    name: str
    address: int
    type: DataType
    span: Span | None = None
    mutable: bool = True
    library: bool = False
    is_blank: bool = False
    """Whether it was declared with no value."""


class Local(NamedTuple):
    """A variable or argument, in scope from instruction `start` up to `end`."""

    name: str
    type: DataType
    in_register: bool
    place: int
    """A register's number, or else an offset in the stack frame."""
    start: int
    end: int


class Function(NamedTuple):
    """An entry point takes raw words: a task gets the wavelet's payload in register 0, and a launched function
    gets one 32-bit word an argument. Its own first instructions split or extend them."""

    name: str
    start: int
    end: int
    registers: int
    frame_bytes: int = 0
    locals: tuple[Local, ...] = ()
    span: Span | None = None
    library: bool = False


class TaskKind(StrEnum):
    LOCAL = "local"
    DATA = "data"
    CONTROL = "control"


class Task(NamedTuple):
    kind: TaskKind
    id: int
    function: int
    span: Span | None = None
    """Where it is bound."""


class Queue(NamedTuple):
    """An `@initialize_queue`."""

    id: int
    color: int | None
    span: Span | None = None
    control_offset: int = 0
    """Added to the task ID in each control wavelet that arrives here."""


class Fifo(NamedTuple):
    address: int
    size: int
    """In bytes."""
    on_push: int | None = None
    """The task ID to activate."""
    on_pop: int | None = None


class FabricUse(NamedTuple):
    """A fabric operand of a DSD operation, as far as it is known before the run."""

    sends: bool
    color: int | None
    queue: int | None
    microthread: int | None
    """None for a blocking operation."""
    span: Span | None = None


class NamedOperand(NamedTuple):
    """What the source says of a `mem1d_dsd` operand, for messages."""

    span: Span | None
    position: int
    name: str
    """Empty if it is no plain name."""
    array: int | None
    """The address of the global that it was made from, if that is always the same."""


class Export(NamedTuple):
    """An `@export_symbol`: a function for the host to launch, or a variable for it to copy."""

    name: str
    function: int | None = None
    parameters: tuple[tuple[str, DataType], ...] = ()
    symbol: Symbol | None = None
    indirect: bool = False
    """The symbol is a pointer, and copies go where it points at the time."""


@dataclass(frozen=True, eq=False)
class Program:
    file: str
    params: Mapping[str, str] = field(default_factory=dict)
    """As text, for people."""
    code: tuple[Instruction, ...] = ()
    functions: tuple[Function, ...] = ()
    strings: tuple[str, ...] = ()
    data: bytes = b""
    """Memory at the start of a run, from address 0. The stack follows it."""
    stack_bytes: int = 0
    registers: int = 0
    """Enough for the deepest chain of calls. Going past this or `stack_bytes` is a stack overflow."""
    symbols: tuple[Symbol, ...] = ()
    exports: tuple[Export, ...] = ()
    tasks: tuple[Task, ...] = ()
    activated: tuple[int, ...] = ()
    blocked: tuple[int, ...] = ()
    """IDs blocked at compile time. One with no task starts blocked anyway, unless it is in `unblocked`."""
    unblocked: tuple[int, ...] = ()
    separate_control_tasks: bool = False
    """`@set_control_task_table`: a control wavelet cannot start a local or data task by its ID."""
    input_queues: tuple[Queue, ...] = ()
    output_queues: tuple[Queue, ...] = ()
    fabric_uses: tuple[FabricUse, ...] = ()
    """The simulator makes only the output queues named here or in `output_queues`; all, if a send's is unknown."""
    named_operands: tuple[NamedOperand, ...] = ()
    fifos: tuple[Fifo, ...] = ()
    dsrs: tuple[str, ...] = ()
    """The name of each DSR number, such as `dest 3`."""
    setup: int | None = None
    """A function that runs in no time before cycle 0: compile-time `@load_to_dsr` and `@set_config`."""
    routes: Mapping[int, Route] = field(default_factory=dict)
    """From `@set_local_color_config`, by color. Whoever builds the image copies them into its table."""
    streams: Mapping[int, Route] = field(default_factory=dict)
    """Likewise, those that memcpy makes for its streaming colors."""
    memcpy: bool = False
    """Whether it imports `<memcpy/memcpy>`."""
    set_at: Span | None = None
    """Its `@set_tile_code`, if a layout block gave it."""
    half: Kind = Kind.F16
    code_bytes: int = 0
    """An estimate of what the vendor's compiler would emit."""

    @property
    def memory_bytes(self) -> int:
        """What it needs of a real PE."""
        return len(self.data) + self.stack_bytes + self.code_bytes

    def function_at(self, instruction: int) -> Function:
        return next(each for each in self.functions if each.start <= instruction < each.end)

    def symbol(self, name: str) -> Symbol | None:
        return next((symbol for symbol in self.symbols if symbol.name == name), None)

    def room_of(self, export: Export) -> tuple[Symbol, int] | None:
        """The global that a copy reaches and the bytes left in it, unless that depends on the run."""
        symbol = export.symbol
        if symbol is None or not export.indirect:
            return (symbol, symbol.type.size) if symbol else None
        stores = (each.arguments[:2] for each in self.code if each.op is Op.STORE)
        if any(isinstance(a, int) and isinstance(b, int) and a + b == symbol.address for a, b in stores):
            return None
        address = int.from_bytes(self.data[symbol.address : symbol.address + 2], "little")
        reached = (each for each in self.symbols if 0 <= address - each.address < each.type.size)
        return next(((each, each.address + each.type.size - address) for each in reached), None)

    def declaration_of(self, export: Export) -> Span | None:
        return export.symbol.span if export.symbol else self.functions[export.function or 0].span
