"""CSL's types. Each exists once, so `is` compares them."""

from __future__ import annotations

import math
from functools import cache

from meshwright.engine.csl.limits import MAX_ELEMENTS, MAX_NESTING
from meshwright.engine.csl.problems import CslError, unsupported
from meshwright.engine.diagnostics import Span
from meshwright.engine.image.bytecode import Kind
from meshwright.engine.image.descriptors import MEM4D_BYTES
from meshwright.engine.image.program import DataType

_WIDEST_ALIGNMENT = 4
_LONGEST_NAME = 300


class Type:
    elements = 1
    """How many values make up one of this type, at any depth."""
    depth = 0
    origin: Span | None = None
    """Where a struct, a union or an enum is written."""

    def __init__(self, name: str, kind: Kind | None = None, size: int | None = None) -> None:
        self.name = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
        self.kind = kind
        """How a register holds it; None if none can."""
        self.comptime_only = kind is None and size is None
        self.size = (size or 0) if kind is None else kind.size
        self.alignment = min(max(self.size, 1), _WIDEST_ALIGNMENT)

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__

    def _consist_of(self, parts: tuple[Type, ...], times: int = 1) -> None:
        self.elements = times * sum(each.elements for each in parts) or 1
        self.depth = 1 + max((each.depth for each in parts), default=0)
        if self.elements > MAX_ELEMENTS:
            raise CslError("out-of-memory", f"an array or a struct may have at most {MAX_ELEMENTS:,} elements in all")
        if self.depth > MAX_NESTING:
            raise CslError("too-deep", f"arrays and structs are nested more than {MAX_NESTING} levels deep here")


class IntType(Type):
    """`comptime_int` has no `bits`. An odd width, such as `u3`, is kept in the next wider Kind."""

    def __init__(self, signed: bool, bits: int) -> None:
        letter, held = "i" if signed else "u", max(8, 1 << (bits - 1).bit_length())
        super().__init__(
            f"{letter}{bits}" if bits else "comptime_int", Kind[f"{letter.upper()}{held}"] if bits else None
        )
        self.signed, self.bits, self.is_odd = signed, bits, 0 < bits < held
        self.lowest: float = -math.inf if not bits else -(1 << bits - 1) if signed else 0
        self.highest: float = math.inf if not bits else self.lowest + (1 << bits) - 1

    def holds(self, other: IntType) -> bool:
        """Whether it has a fixed width, and room for every value of `other`."""
        return self.bits > 0 and self.lowest <= other.lowest and other.highest <= self.highest

    def wrap(self, number: int) -> int:
        if self.lowest <= number <= self.highest:
            return number
        return (number - int(self.lowest)) % (1 << self.bits) + int(self.lowest)


class FloatType(Type):
    pass


class IdType(Type):
    """A number with a meaning, such as a color."""


class EnumType(Type):
    def __init__(self, base: IntType, members: dict[str, int], origin: Span) -> None:
        super().__init__(f"enum({base}) {{{', '.join(members)}}}", base.kind)
        self.base, self.members, self.origin = base, members, origin


class PointerType(Type):
    def __init__(self, target: Type, const: bool, many: bool) -> None:
        super().__init__(f"{'[*]' if many else '*'}{'const ' if const else ''}{target}", Kind.U16)
        self.target, self.const, self.many = target, const, many


class ArrayType(Type):
    def __init__(self, element: Type, shape: tuple[int, ...]) -> None:
        self.element, self.shape, self.count = element, shape, math.prod(shape)
        self._consist_of((element,), math.prod(max(length, 1) for length in shape))
        size = None if element.comptime_only else element.size * self.count
        super().__init__(f"[{', '.join(map(str, shape))}]{element}", size=size)
        self.alignment = element.alignment


class RecordType(Type):
    """It has fields. A tuple's have no `names`."""

    def _declare(self, names: tuple[str, ...] | None, types: tuple[Type, ...], is_union: bool) -> str:
        """Returns how the fields are written."""
        self.names, self.types, self.is_union = names, types, is_union
        self.positions = {name: position for position, name in enumerate(names or ())}
        self.defaults: dict[str, object] = {}
        fields = map(str, types) if names is None else map("{}: {}".format, names, types)
        return f"{{{', '.join(fields)}}}"


class StructType(RecordType):
    """An anonymous struct has no `origin`. In the Value of a union, all fields but the one it holds are void."""

    is_extern = False
    """Every struct here has C's layout, but only such a one is promised it."""

    def __init__(
        self, names: tuple[str, ...] | None, types: tuple[Type, ...], origin: Span | None, is_union: bool = False
    ) -> None:
        self._consist_of(types)
        self.origin = origin
        self.offsets: list[int] = []
        end, alignment = 0, max((each.alignment for each in types), default=1)
        for each in types:
            self.offsets.append(0 if is_union else round_up(end, each.alignment))
            end = max(end, self.offsets[-1] + each.size)
        size = None if any(each.comptime_only for each in types) else round_up(end, alignment)
        keyword = "union " if is_union else "struct " if origin else ""
        super().__init__(keyword + self._declare(names, types, is_union), size=size)
        self.alignment = alignment


class PackedType(RecordType):
    """Its fields lie side by side in one integer, from the lowest bit; a union's all start there."""

    def __init__(self, names: tuple[str, ...], types: tuple[Type, ...], is_union: bool, origin: Span) -> None:
        self.origin = origin
        widths = [packed_bits_of(each) for each in types]
        self.starts = [0 if is_union else sum(widths[:position]) for position in range(len(widths))]
        bits = max(widths, default=0) if is_union else sum(widths)
        keyword = f"packed {'union' if is_union else 'struct'} "
        if not 1 <= bits <= U64.bits:
            raise unsupported(f"a {keyword}of other than 1 to 64 bits")
        self.base = integer_of(False, bits)
        super().__init__(keyword + self._declare(names, types, is_union), self.base.kind)


class RangeType(StructType):
    """Its start, stop and step."""

    def __init__(self, element: IntType) -> None:
        super().__init__(None, (element, element, I64 if element.kind is not None else element), None)
        self.name, self.element = f"range({element})", element


class FunctionType(Type):
    def __init__(self, parameters: tuple[Type, ...], result: Type, is_task: bool) -> None:
        super().__init__(f"{'task' if is_task else 'fn'}({', '.join(map(str, parameters))}) {result}")
        self.parameters, self.result, self.is_task = parameters, result, is_task


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@cache
def array_of(element: Type, shape: tuple[int, ...], /) -> ArrayType:
    return ArrayType(element, shape)


@cache
def pointer_to(target: Type, const: bool, many: bool, /) -> PointerType:
    return PointerType(target, const, many)


@cache
def struct_of(names: tuple[str, ...] | None, types: tuple[Type, ...], origin: Span | None, /) -> StructType:
    return StructType(names if types else None, types, origin)


@cache
def union_of(names: tuple[str, ...], types: tuple[Type, ...], origin: Span, /) -> StructType:
    return StructType(names, types, origin, is_union=True)


@cache
def packed_of(names: tuple[str, ...], types: tuple[Type, ...], is_union: bool, origin: Span, /) -> PackedType:
    return PackedType(names, types, is_union, origin)


@cache
def enum_of(base: IntType, members: tuple[tuple[str, int], ...], origin: Span, /) -> EnumType:
    return EnumType(base, dict(members), origin)


@cache
def range_of(element: IntType, /) -> RangeType:
    return RangeType(element)


@cache
def function_of(parameters: tuple[Type, ...], result: Type, is_task: bool, /) -> FunctionType:
    return FunctionType(parameters, result, is_task)


NAMED: dict[str, Type] = {}


@cache
def integer_of(signed: bool, bits: int, /) -> IntType:
    return IntType(signed, bits)


@cache
def held_as(kind: int, /) -> IntType:
    """The integer that a register has for a value of a Kind. A float is its bits, and a u64 the i64 of its bits."""
    signed = kind in (Kind.I8, Kind.I16, Kind.I32, Kind.I64, Kind.U64)
    return integer_of(signed, 8 * Kind(kind).size)


def _int(signed: bool, bits: int) -> IntType:
    made = integer_of(signed, bits)
    NAMED[made.name] = made
    return made


def _float(name: str) -> FloatType:
    NAMED[name] = made = FloatType(name, Kind.__members__.get(name.upper()))
    return made


def _id(name: str) -> Type:
    return NAMED.setdefault(name, IdType(name, Kind.U16))


def _plain(name: str, kind: Kind | None = None, size: int | None = None) -> Type:
    return NAMED.setdefault(name, Type(name, kind, size))


U8, U16, U32, U64 = (_int(False, bits) for bits in (8, 16, 32, 64))
I8, I16, I32, I64 = (_int(True, bits) for bits in (8, 16, 32, 64))
COMPTIME_INT = _int(True, 0)
F16, BF16, CB16, F32, COMPTIME_FLOAT = map(_float, ("f16", "bf16", "cb16", "f32", "comptime_float"))
BOOL = _plain("bool", Kind.U8)
VOID, TYPE, STRING = map(_plain, ("void", "type", "comptime_string"))
ANY_STRUCT, MODULE, FIFO = map(_plain, ("comptime_struct", "imported_module", "fifo_dsd"))
COLOR, DIRECTION, INPUT_QUEUE, OUTPUT_QUEUE = map(_id, ("color", "direction", "input_queue", "output_queue"))
LOCAL_TASK_ID, DATA_TASK_ID, CONTROL_TASK_ID = map(_id, ("local_task_id", "data_task_id", "control_task_id"))
UT_ID = _id("ut_id")
MEM1D, FABIN, FABOUT = (_plain(name, Kind.I64) for name in ("mem1d_dsd", "fabin_dsd", "fabout_dsd"))
MEM4D = _plain("mem4d_dsd", size=MEM4D_BYTES)
CIRCULAR_BUFFER = _plain("circbuf_dsd", Kind.I64)
DSR_DEST, DSR_SRC0, DSR_SRC1, XDSR = map(_plain, ("dsr_dest", "dsr_src0", "dsr_src1", "xdsr"))
DSR_FIFO_DEST, DSR_FIFO_SRC1, STRIDE_REGISTER = map(_plain, ("dsr_fifo_dest", "dsr_fifo_src1", "sr"))
NAMED["dsr_fifo_src"] = DSR_FIFO_SRC1
OPAQUE = _plain("anyopaque", size=0)
GENERIC_FUNCTION = Type("generic function")

DSDS = (MEM1D, MEM4D, FABIN, FABOUT)
DSRS = (DSR_DEST, DSR_SRC0, DSR_SRC1, DSR_FIFO_DEST, DSR_FIFO_SRC1)
REGISTERS = (*DSRS, XDSR, STRIDE_REGISTER)


def part_of(aggregate: Type, position: int) -> tuple[Type, int]:
    """The type and offset of an array's element or a struct's field."""
    if isinstance(aggregate, ArrayType):
        return aggregate.element, position * aggregate.element.size
    assert isinstance(aggregate, StructType)
    return aggregate.types[position], aggregate.offsets[position]


def element_of(type: Type) -> Type:
    """An array's element, or else the type itself."""
    return type.element if isinstance(type, ArrayType) else type


def base_of(type: Type) -> Type:
    """The integer type that holds it, if it has one."""
    if isinstance(type, EnumType | PackedType):
        return type.base
    return U8 if type is BOOL else type


def bits_of(type: Type) -> int:
    base = base_of(type)
    return base.bits if isinstance(base, IntType) else 8 * type.size


def packed_bits_of(type: Type) -> int:
    return 1 if type is BOOL else bits_of(type)


def is_plain_scalar(type: Type) -> bool:
    """Whether any bits that arrive from outside are a value of it."""
    return type.kind is not None and bits_of(type) == 8 * type.size


@cache
def data_type(type: Type) -> DataType:
    """What a debugger needs to know of it."""
    if isinstance(type, ArrayType):
        return DataType(type.name, type.size, element=data_type(type.element), shape=type.shape)
    if isinstance(type, StructType):
        names = type.names or map(str, range(len(type.types)))
        fields = tuple(zip(names, type.offsets, map(data_type, type.types), strict=True))
        return DataType(type.name, type.size, fields=fields)
    members = tuple(type.members.items()) if isinstance(type, EnumType) else ()
    return DataType(type.name, type.size, type.kind, members=members)
