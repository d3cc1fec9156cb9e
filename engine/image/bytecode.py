"""The instructions that the CSL compiler emits and the simulated core runs.

A register holds 64 bits: an integer extended from its `Kind`, or the bits of a float. Arrays and structs live in the
PE's memory, at byte addresses, little-endian. Every argument may be a `Register` or an immediate `int`.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from meshwright.engine.diagnostics import Span

CALL_LINKS = 2
"""Registers that a call keeps for itself, just below the callee's register 0."""
MICROTHREAD_TASKS = 32
"""`BLOCK` and `UNBLOCK` name microthread n as `MICROTHREAD_TASKS + n`."""


class Kind(IntEnum):
    """The type of a scalar. `bool` is U8 holding 0 or 1; pointers, colors, queues and task IDs are U16."""

    U8 = 0
    I8 = 1
    U16 = 2
    I16 = 3
    U32 = 4
    I32 = 5
    U64 = 6
    """A register holds it as the I64 of the same bits."""
    I64 = 7
    F16 = 8
    BF16 = 9
    F32 = 10

    @property
    def size(self) -> int:
        return (1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4)[self]


class Op(IntEnum):
    """Below, `a` to `e` are the arguments, and `=` names the result."""

    MOVE = 0
    """= a, wrapped or extended to `kind` (floats count as unsigned), so it is also a bit cast."""
    ADD = 1
    """= a + b in `kind`. Integers wrap; floats round to nearest even. Likewise up to SHIFT_RIGHT."""
    SUBTRACT = 2
    MULTIPLY = 3
    DIVIDE = 4
    """Integers round toward zero, and a zero divisor is a fault."""
    REMAINDER = 5
    AND = 6
    OR = 7
    XOR = 8
    SHIFT_LEFT = 9
    SHIFT_RIGHT = 10
    """Arithmetic for a signed kind. Either shift by the whole width or more leaves no bit of a."""
    EQUAL = 11
    """= 1 if a == b, both of `kind`, else 0. Likewise up to LESS_EQUAL."""
    NOT_EQUAL = 12
    LESS = 13
    LESS_EQUAL = 14
    CONVERT = 15
    """= the number a, of Kind b, as `kind`. Float to integer rounds toward zero and saturates; NaN gives 0."""
    MATH = 16
    """= MathFunction c of a (and b), worked in double precision and rounded to the float `kind`."""
    LOAD = 17
    """= the `kind` at address a + b. Addresses wrap at 16 bits."""
    STORE = 18
    """Puts c, of `kind`, at address a + b."""
    COPY = 19
    """Copies c bytes from address b to address a."""
    FRAME = 20
    """= the address of byte a of this call's stack frame."""
    BOUND = 21
    """Checks that 0 <= a < b. If not: a fault where c is 1 (a write follows), a warning where it is 0. Free.
    String d is the array's name, or empty."""
    JUMP = 22
    """Goes to instruction a of the program."""
    JUMP_IF = 23
    """Goes to instruction a if b is not 0."""
    JUMP_UNLESS = 24
    CALL = 25
    """= function number a. The callee's register 0 is the caller's register number b + CALL_LINKS, so arguments
    (c of them) are put there and up, and the call overwrites every register from number b on."""
    RETURN = 26
    """Returns a; from the outermost call, ends the task."""
    ASSERT = 27
    """A fault if a is 0. Its message is `Program.strings[b]`."""
    ACTIVATE = 28
    """Of task ID a."""
    BLOCK = 29
    UNBLOCK = 30
    VECTOR = 31
    """A whole DSD operation, `kind` being its VectorOp: a is the destination, b, c and d the sources (all four are
    operand words, 0 where unused) and e the options word; see `descriptors`. = 0 if it stopped short at an empty
    or full FIFO or a spent single-step DSR, else 1."""
    LOAD_DSR = 32
    """Puts the operand word b and the options word c in DSR number a."""
    FIFO_LENGTH = 33
    """Sets the read (b = 0) or write (b = 1) length of FIFO number a to c."""
    GET_CONFIG = 34
    """= the configuration register at word address a; see `registers`."""
    SET_CONFIG = 35
    """Writes b to the configuration register at word address a."""
    RANDOM = 36
    """= the next 16 bits of the active generator."""
    PRINT = 37
    """Logs `Program.strings[a]` followed by the value b, of `kind`, in PrintStyle c. A newline ends a log line."""
    MOVE_DSD = 38
    """OFFSET, of a descriptor's word, which takes the hardware longer."""
    DSR_ADDRESS = 39
    """Points the memory DSD that DSR number a holds at address b."""
    FORGET = 40
    """The b bytes from byte a of this call's stack frame have no value, until they are written. Free."""
    OFFSET = 41
    """= a, with the address in its low 16 bits b elements of c bytes further on."""
    FIELD = 42
    """= a, with the bits of the mask c taken from b shifted left by d."""


class MathFunction(IntEnum):
    SQRT = 0
    EXP = 1
    LOG = 2
    SIN = 3
    COS = 4
    TANH = 5
    POW = 6
    FLOOR = 7
    CEIL = 8


class PrintStyle(IntEnum):
    NO_VALUE = 0
    DECIMAL = 1
    HEX = 2
    BINARY = 3
    CHARACTER = 4


class VectorOp(IntEnum):
    """Named as the builtins are. The 16-bit float format is the program's."""

    MOV16 = 0
    MOV32 = 1
    FMOVH = 2
    FMOVS = 3
    ADD16 = 4
    ADDC16 = 5
    SUB16 = 6
    AND16 = 7
    OR16 = 8
    XOR16 = 9
    SLL16 = 10
    SLR16 = 11
    SAR16 = 12
    CLZ = 13
    CTZ = 14
    POPCNT = 15
    FADDH = 16
    FADDS = 17
    FADDHS = 18
    """f32 = f32 + 16-bit float."""
    FSUBH = 19
    FSUBS = 20
    FMULH = 21
    FMULS = 22
    FMACH = 23
    """first + second * third, rounded once. Likewise FMACS and FMACHS."""
    FMACS = 24
    FMACHS = 25
    FMAXH = 26
    FMAXS = 27
    FNEGH = 28
    FNEGS = 29
    FABSH = 30
    FABSS = 31
    FNORMH = 32
    FNORMS = 33
    FSCALEH = 34
    FSCALES = 35
    FH2S = 36
    FS2H = 37
    FH2XP16 = 38
    FS2XP16 = 39
    XP162FH = 40
    XP162FS = 41
    DFILT = 42
    """Has no destination, and one source."""


class Register(NamedTuple):
    number: int


Argument = Register | int


class Instruction(NamedTuple):
    op: Op
    result: Register | None = None
    arguments: tuple[Argument, ...] = ()
    kind: int = Kind.I64
    span: Span | None = None
    is_absent: bool = False
    """The optimizer has found that the machine would do without it, so it costs no cycles."""
