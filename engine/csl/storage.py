"""Reading, writing and pointing at places: comptime variables, registers and memory."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.csl import types as t
from meshwright.engine.csl.context import Context, Phase
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.instances import function_number
from meshwright.engine.csl.lineage import lineage_of, note_assignment
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.values import (
    Address,
    BitField,
    Bundle,
    Lineage,
    Memory,
    Operand,
    Place,
    Runtime,
    Slot,
    Value,
    Variable,
    displaced,
)
from meshwright.engine.image.bytecode import Kind, Op, Register


def require_run_time(cx: Context) -> None:
    if cx.comptime:
        raise CslError("not-comptime", "this value is not known at compile time")


def word(cx: Context, operand: Operand) -> Word:
    """A scalar as an instruction's argument."""
    if isinstance(operand, Runtime):
        return operand.register
    if not isinstance(operand, Value) or operand.type.kind is None:
        raise type_error(f"a value of type {operand.type} cannot be used at run time here")
    if isinstance(operand.data, int):
        return t.I64.wrap(int(operand.data))
    return operand.data if isinstance(operand.data, Address) else function_number(cx, operand.data)


def move(cx: Context, target: Register, operand: Operand) -> None:
    cx.out.move(target, operand if isinstance(operand, Runtime) else word(cx, operand))


def wrapped(cx: Context, type: t.Type, register: Register) -> Runtime:
    """Instructions wrap to a whole Kind, so an integer of an odd width needs more."""
    base = t.base_of(type)
    if isinstance(base, t.IntType) and base.is_odd:
        if base.signed:
            top = cx.out.compute(Op.SHIFT_LEFT, register, t.I64.bits - base.bits)
            register = cx.out.compute(Op.SHIFT_RIGHT, top, t.I64.bits - base.bits)
        else:
            register = cx.out.compute(Op.AND, register, int(base.highest))
    return Runtime(type, register)


def load(cx: Context, place: Place) -> Operand:
    if place.__class__ is Value:
        return place
    if isinstance(place, BitField):
        return place.read()
    if isinstance(place, Slot):
        variable = place.variable
        if not variable.mutable:
            return variable.read(place.path)
        if not variable.is_global:
            value = variable.read(place.path)
            cx.spend_on(value.type)
            return value
        if cx.comptime:
            raise CslError("not-comptime", f"{variable.name!r} is a var, so its value is not known at compile time")
        place = in_memory(cx, place)
    if isinstance(place, Memory) and place.type.kind is not None:
        require_run_time(cx)
        register = cx.out.compute(Op.LOAD, place.base, place.offset, kind=place.type.kind)
        return Runtime(place.type, register, lineage=lineage_of(place) if place.type in t.DSDS else None)
    return place


def store(cx: Context, place: Place, operand: Operand) -> None:
    """`operand` already has the place's type."""
    if isinstance(place, BitField):
        place.write(operand)
    elif isinstance(place, Slot) and not place.variable.is_global:
        _store_at_comptime(cx, place, operand)
    elif cx.comptime:
        raise CslError("not-comptime", "comptime code cannot assign to a variable that exists at run time")
    elif isinstance(place, Runtime):
        note_assignment(place, operand)
        move(cx, place.register, operand)
    else:
        note_assignment(place, operand)
        write(cx, in_memory(cx, place), operand)


def _store_at_comptime(cx: Context, place: Slot, operand: Operand) -> None:
    name = place.variable.name
    if not isinstance(operand, Value):
        raise CslError("not-comptime", f"{name!r} is a comptime variable, and this value is not known at compile time")
    if place.variable.branch_depth != cx.branch_depth:
        raise CslError("not-comptime", f"{name!r} is a comptime variable, but this assignment depends on run time")
    cx.spend_on(operand.type)
    place.variable.write(place.path, operand)


def write(cx: Context, target: Memory, operand: Operand) -> None:
    if target.type.kind is not None:
        cx.out.emit(Op.STORE, target.base, target.offset, word(cx, operand), kind=target.type.kind)
    elif isinstance(operand, Bundle):
        for position, item in enumerate(operand.items):
            if item.type is not t.VOID:  # as are the fields that a union does not hold
                write(cx, memory_part(target, position), item)
    elif target.type.size:
        source = address(cx, in_memory(cx, operand))
        cx.out.emit(Op.COPY, address(cx, target), source, target.type.size)


def in_memory(cx: Context, place: Place) -> Memory:
    """Where it is, or where a copy of it is if it had no address."""
    if isinstance(place, Memory):
        return place
    if place.type.comptime_only:
        raise CslError("not-comptime", f"a value of type {place.type} exists only at compile time")
    if isinstance(place, Slot) and (place.variable.is_global or not place.variable.mutable):
        return Memory(place.type, 0, slot_address(cx, place), place.mutable)
    operand = load(cx, place)
    if isinstance(operand, Value):
        return Memory(operand.type, 0, Address(constant_variable(cx, operand)), False)
    return copy_in_frame(cx, operand)


def copy_in_frame(cx: Context, operand: Operand) -> Memory:
    copy = cx.out.frame_memory(operand.type)
    write(cx, copy, operand)
    return copy._replace(mutable=False)


def constant_variable(cx: Context, value: Value) -> Variable:
    cx.spend_on(value.type)
    if value not in cx.tile.constants:
        cx.tile.constants[value] = Variable("", value, False, None)
    return cx.tile.constants[value]


def slot_address(cx: Context, slot: Slot) -> Address:
    type, offset = slot.variable.value.type, 0
    if type.comptime_only and not slot.variable.mutable:  # Only this part of the struct can lie in memory.
        return Address(constant_variable(cx, slot.variable.read(slot.path)))
    for position in slot.path:
        type, step = t.part_of(type, position)
        offset += step
    return Address(slot.variable, offset)


def address(cx: Context, memory: Memory) -> Word:
    if isinstance(memory.base, int):
        return displaced(memory.offset, memory.base)
    if memory.offset == 0:
        return memory.base
    return cx.out.compute(Op.ADD, memory.base, memory.offset, kind=Kind.U16)


def scalar(type: t.Type, content: Word, lineage: Lineage | None = None) -> Operand:
    """It may be the register of a variable, so it is not marked as one to overwrite."""
    if isinstance(content, Register):
        return Runtime(type, content, temporary=False, mutable=True, lineage=lineage)
    return Value(type, content)


def pointer(cx: Context, place: Place) -> Operand:
    """`&place`."""
    if isinstance(place, Value) and isinstance(place.type, t.FunctionType):
        return Value(t.pointer_to(place.type, True, False), place.data)
    if not isinstance(place, Slot | Memory):
        raise type_error("only a variable has an address")
    target = actual_type(place)
    if target.comptime_only:
        raise type_error(f"a value of type {target} has no address")
    type = t.pointer_to(target, not place.mutable, False)
    note_assignment(place, None)
    if isinstance(place, Memory):
        array = place.offset.variable if isinstance(place.offset, Address) else None
        return scalar(type, address(cx, place), Lineage([None], [array]))
    if place.variable.mutable and not place.variable.is_global and not cx.comptime:
        raise CslError("not-comptime", "a comptime variable has no address at run time")
    if cx.phase is Phase.TOP_LEVEL and place.variable.library:
        cx.tile.kept[place.variable] = None
    return Value(type, slot_address(cx, place))


def pointee(cx: Context, operand: Operand, offset: int = 0) -> Place:
    """What lies `offset` bytes past where a pointer points."""
    assert isinstance(operand.type, t.PointerType)
    target, mutable = operand.type.target, not operand.type.const
    if isinstance(operand, Runtime):
        return Memory(target, operand.register, offset, mutable)
    assert isinstance(operand, Value)
    if not isinstance(operand.data, Address | int):
        return Value(target, operand.data)
    location = displaced(operand.data, offset)
    if isinstance(location, Address) and (cx.comptime or not location.variable.is_global):
        path = _path_to(location.variable.value.type, location.offset, target)
        if path is not None:
            return Slot(target, location.variable, path, mutable and location.variable.mutable)
        if cx.comptime:
            raise CslError("out-of-bounds", f"there is no {target} at byte {location.offset} of the variable")
    return Memory(target, 0, location, mutable)


def _path_to(type: t.Type, offset: int, target: t.Type) -> tuple[int, ...] | None:
    path: tuple[int, ...] = ()
    while type is not target or offset:
        if not 0 <= offset < type.size or not isinstance(type, t.ArrayType | t.StructType):
            return None
        if isinstance(type, t.ArrayType):
            position = offset // type.element.size
        elif type.is_union:
            return None
        else:
            position = sum(start <= offset for start in type.offsets) - 1
        type, start = t.part_of(type, position)
        path, offset = (*path, position), offset - start
    return path


def memory_part(memory: Memory, position: int) -> Memory:
    type, offset = t.part_of(memory.type, position)
    return Memory(type, memory.base, displaced(memory.offset, offset), memory.mutable)


def part(place: Place, position: int) -> Place:
    """An array's element or a struct's field."""
    if isinstance(place, Value):
        item: Value = place.data[position]
        return item
    if isinstance(place, Slot):
        type = t.part_of(actual_type(place), position)[0]
        return Slot(type, place.variable, (*place.path, position), place.mutable)
    if isinstance(place, Bundle):
        return place.items[position]
    assert isinstance(place, Memory)
    return memory_part(place, position)


def actual_type(place: Place) -> t.Type:
    """A `comptime_struct` has the fields of whatever it holds now."""
    if place.type is t.ANY_STRUCT and isinstance(place, Slot):
        return place.variable.read(place.path).type
    return place.type


def parts(cx: Context, operand: Operand) -> Sequence[Operand]:
    if isinstance(operand, Value):
        items: tuple[Value, ...] = operand.data
        return items
    assert isinstance(operand.type, t.ArrayType | t.StructType)
    count = operand.type.count if isinstance(operand.type, t.ArrayType) else len(operand.type.types)
    return [load(cx, part(operand, position)) for position in range(count)]


def pinned(cx: Context, operand: Operand) -> Operand:
    """The same value, safe to name: later assignments do not change it."""
    if isinstance(operand, Runtime):
        register = cx.out.compute(Op.MOVE, operand.register) if operand.mutable else operand.register
        return Runtime(operand.type, register, temporary=False, lineage=operand.lineage)
    if isinstance(operand, Bundle):
        return Bundle(operand.type, tuple(pinned(cx, item) for item in operand.items))
    if isinstance(operand, Memory):
        return copy_in_frame(cx, operand)
    return operand
