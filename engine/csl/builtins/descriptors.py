"""Making and changing DSDs, and the expressions that describe a walk over an array."""

from __future__ import annotations

import math
from collections.abc import Sequence

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.casts import convert
from meshwright.engine.csl.builtins.registry import (
    builtin,
    choice,
    expect,
    fields_of,
    flag,
    integer,
    number,
    priority_of,
    require_arch,
)
from meshwright.engine.csl.builtins.tables import settings_of
from meshwright.engine.csl.builtins.tasks import queue_of
from meshwright.engine.csl.context import Access, Context, evaluates
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.packing import Field, moved, pack
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import in_memory, load, parts, pinned, pointer, scalar, store, word, write
from meshwright.engine.csl.values import Mem4d, Memory, Operand, Slot, Value, displaced, struct, tuple_of
from meshwright.engine.diagnostics import plural
from meshwright.engine.image import descriptors as d
from meshwright.engine.sdks.table import holds

_FLAGS = {
    "control": d.CONTROL,
    "control_transform": d.CONTROL_TRANSFORM,
    "advance_switch": d.ADVANCE_SWITCH,
    "wavelet_index_offset": d.INDEX_OFFSET,
}
_NOT_COMPTIME = "the {} of a tensor access is not known at compile time; give the DSD .base_address with"
_DIMENSIONS = 4
_SHAPE_OFFSET = 8
_NEEDS_WHOLE_WAVELETS = 1 << d.CONTROL | 1 << d.CONTROL_TRANSFORM | 1 << d.INDEX_OFFSET

_Affine = dict[str, Operand]
"""The coefficient of each induction variable, and under "" the constant term. All are i32."""


def _i32(number: int) -> Value:
    return Value(t.I32, number)


@evaluates(s.TensorAccess)
def _tensor_access(cx: Context, node: s.TensorAccess, wanted: t.Type | None) -> Operand:
    variables, indexes = node.variables, node.element.indexes
    if len(set(variables)) != len(node.extents) or not 1 <= len(variables) == len(node.extents) <= _DIMENSIONS:
        raise type_error("a tensor access has one to four variables, and a length for each")
    base = pinned(cx, base_address(cx, node.element.owner))
    assert isinstance(base.type, t.PointerType)
    shape = base.type.target.shape if isinstance(base.type.target, t.ArrayType) else (1,)
    if len(shape) != len(indexes):
        raise type_error(f"this array has {plural(len(shape), 'dimension')}, not {len(indexes)}", node.element.span)
    flat: _Affine = dict.fromkeys(["", *variables], _i32(0))
    for dimension, index in enumerate(indexes):
        flat = _combined(
            cx, "+", flat, _times(cx, _affine(cx, index, variables), _i32(math.prod(shape[dimension + 1 :])))
        )
    extents = [pinned(cx, convert(cx, number(cx, cx.value(each), "a length", t.U16), t.U16)) for each in node.extents]
    if not all(isinstance(each, Value) for each in extents):
        cx.breach("access-not-comptime", f"{_NOT_COMPTIME.format('length')} .extent", node.span)
    if not all(isinstance(each, Value) for each in flat.values()):
        cx.breach("access-not-comptime", f"{_NOT_COMPTIME.format('index')} .offset and .stride", node.span)
    strides = []
    reach: Operand = _i32(0)  # how far the inner dimensions have gone when an outer one steps
    for variable, extent in zip(reversed(variables), reversed(extents), strict=True):
        strides.append(_narrowed(cx, binary(cx, "-", flat[variable], reach), "a stride"))
        last = binary(cx, "-", convert(cx, extent, t.I32), _i32(1))
        reach = pinned(cx, binary(cx, "+", reach, binary(cx, "*", flat[variable], last)))
    offset = _narrowed(cx, flat[""], "the offset")
    return struct(base_address=base, offset=offset, stride=tuple_of(*strides), extent=tuple_of(*extents))


def _narrowed(cx: Context, operand: Operand, what: str) -> Operand:
    return pinned(cx, convert(cx, number(cx, operand, what, t.I16, exact=False), t.I16))


def _affine(cx: Context, node: s.Node, variables: list[str]) -> _Affine:
    if isinstance(node, s.Name) and node.name in variables:
        return {node.name: _i32(1)}
    if not _mentions(node, variables):
        return {"": pinned(cx, convert(cx, number(cx, cx.value(node), "an index", t.I32, exact=False), t.I32))}
    if isinstance(node, s.BuiltinCall) and node.name == "as" and len(node.arguments) == 2:
        return _affine(cx, node.arguments[1], variables)
    if isinstance(node, s.Unary) and node.operator == "-":
        return _times(cx, _affine(cx, node.operand, variables), _i32(-1))
    if isinstance(node, s.Binary) and node.operator == "<<" and not _mentions(node.right, variables):
        return _times(cx, _affine(cx, node.left, variables), binary(cx, "<<", _i32(1), cx.value(node.right)))
    if isinstance(node, s.Binary) and node.operator in "+-*":
        left, right = _affine(cx, node.left, variables), _affine(cx, node.right, variables)
        if node.operator != "*":
            return _combined(cx, node.operator, left, right)
        for terms, factor in ((left, right), (right, left)):
            if list(factor) == [""]:
                return _times(cx, terms, factor[""])
    raise type_error("an index in a tensor access must be affine, such as 2 * i + 1", node.span)


def _mentions(node: object, variables: list[str]) -> bool:
    if isinstance(node, s.Name):
        return node.name in variables
    children = vars(node).values() if isinstance(node, s.Node) else node if isinstance(node, list) else ()
    return any(_mentions(child, variables) for child in children)


def _combined(cx: Context, symbol: str, left: _Affine, right: _Affine) -> _Affine:
    return left | {name: pinned(cx, binary(cx, symbol, left.get(name, _i32(0)), term)) for name, term in right.items()}


def _times(cx: Context, terms: _Affine, factor: Operand) -> _Affine:
    return {name: pinned(cx, binary(cx, "*", term, factor)) for name, term in terms.items()}


def base_address(cx: Context, node: s.Node) -> Operand:
    """A pointer, from a pointer or the name of an array."""
    place = cx.place(node, Access.ADDRESS)
    if isinstance(place.type, t.ArrayType):
        return pointer(cx, place if isinstance(place, Slot) else in_memory(cx, place))
    if not isinstance(place.type, t.PointerType):
        raise type_error(f"expected an array or a pointer, found {place.type}", node.span)
    return load(cx, place)


@builtin("get_dsd", "tv")
def _get_dsd(cx: Context, type: t.Type, properties: Operand) -> Operand:
    if type is t.CIRCULAR_BUFFER:
        return _circular_buffer(cx, properties)
    if type not in t.DSDS:
        raise type_error(f"expected mem1d_dsd, mem4d_dsd, circbuf_dsd, fabin_dsd or fabout_dsd, found {type}")
    fields = fields_of(cx, properties, f"a {type}", settings_of(type.name))
    for name, item in fields_of(
        cx, fields.pop("tensor_access", None), ".tensor_access", settings_of(".tensor_access")
    ).items():
        if fields.setdefault(name, item) is not item:
            raise CslError("redeclared", f".{name} is given both by .tensor_access and by itself")
    for name in ("extent", "base_address") if type in (t.MEM1D, t.MEM4D) else ("extent",):
        if name not in fields:
            raise type_error(f"a {type} needs .{name}")
    if type in (t.FABIN, t.FABOUT) and "fabric_color" not in getattr(properties.type, "positions", ()):
        cx.breach("dsd-without-color", f"a {type} needs .fabric_color as well as its queue")
    flags = sum(flag(fields, name) << bit for name, bit in _FLAGS.items())
    return (_memory_dsd if type in (t.MEM1D, t.MEM4D) else _fabric_dsd)(cx, type, fields, flags)


def _circular_buffer(cx: Context, properties: Operand) -> Operand:
    cx.too_new("circbuf_dsd")
    fields = fields_of(cx, properties, "a circbuf_dsd", settings_of("circbuf_dsd"))
    base = fields.get("base_address")
    if not (isinstance(base, Value) and isinstance(base.type, t.PointerType) and "extent" in fields):
        raise type_error("a circbuf_dsd needs .extent, and as .base_address a pointer known at compile time")
    size = base.type.target.count if isinstance(base.type.target, t.ArrayType) else None
    if size is None and "wraparound" not in fields:
        raise type_error("a circbuf_dsd needs .wraparound, unless .base_address points to an array")
    wraparound = integer(fields.get("wraparound", _i32(size or 0)), ".wraparound", 1, size or t.U16.wrap(-1))
    shape = Field(_i32(integer(fields["extent"], ".extent")), d.EXTENT), Field(_i32(wraparound), d.STRIDE)
    flags = d.MEM1D << d.FORM | 1 << d.CIRCULAR | _wide(base) << d.WIDE
    return scalar(t.CIRCULAR_BUFFER, pack(cx, word(cx, base), *shape, flags=flags))


def _element(base: Operand) -> t.Type:
    assert isinstance(base.type, t.PointerType)
    return base.type.target.element if isinstance(base.type.target, t.ArrayType) else base.type.target


def _wide(base: Operand) -> bool:
    return _element(base).size == 4


def _items(cx: Context, operand: Operand) -> Sequence[Operand]:
    return parts(cx, operand) if isinstance(operand.type, t.StructType | t.ArrayType) else [operand]


def _stride(cx: Context, operand: Operand) -> Field:
    stride = number(cx, operand, "a stride", t.I16 if isinstance(operand, Value) else t.I8)
    if isinstance(stride, Value) and not t.I8.lowest <= stride.data <= t.I8.highest:
        cx.breach("stride-range", f"a mem1d_dsd's stride is an i8; use a mem4d_dsd for {stride.data}")
    return Field(stride, d.STRIDE)


def _memory_dsd(cx: Context, type: t.Type, fields: dict[str, Operand], flags: int) -> Operand:
    base = fields["base_address"]
    if not isinstance(base.type, t.PointerType):
        raise type_error(f".base_address must be a pointer, such as &array, not {base.type}")
    if (element := _element(base)).size not in (0, 2, 4):
        cx.breach("dsd-element", f"a DSD's elements have 16 or 32 bits, unlike {element}; @ptrcast the address")
    extents = [number(cx, each, "an extent", t.U16) for each in _items(cx, fields["extent"])]
    strides = _items(cx, fields["stride"]) if "stride" in fields else [_i32(1)] * len(extents)
    most = 1 if type is t.MEM1D else _DIMENSIONS
    if not 1 <= len(extents) == len(strides) <= most:
        raise type_error(f"a {type} has {'one extent' if most == 1 else 'up to four extents'}, with a stride for each")
    start = moved(cx, word(cx, base), number(cx, fields.get("offset", _i32(0)), ".offset", t.I16), element.size)
    if _wide(base) and not (type is t.MEM1D and _counts_halves(base, extents[0], strides[0])):
        flags |= 1 << d.WIDE
    if type is t.MEM1D:
        shape = Field(extents[0], d.EXTENT), _stride(cx, strides[0])
        return scalar(type, pack(cx, start, *shape, flags=d.MEM1D << d.FORM | flags))
    if not all(isinstance(each, Value) for each in (*extents, *strides)):
        cx.breach("mem4d-not-comptime", "a mem4d_dsd's extents and strides must be comptime; loop over a mem1d_dsd")
    padding = _DIMENSIONS - len(extents)
    extents = [*reversed(extents), *[_i32(1)] * padding]
    strides = [*(number(cx, each, "a stride", t.I16) for each in strides), *[_i32(0)] * padding]
    return _mem4d(cx, pack(cx, start, flags=d.MEM4D << d.FORM | flags), [*extents, *strides])


def _counts_halves(base: Operand, extent: Operand, stride: Operand) -> bool:
    """Whether it goes through an array of 32-bit elements in more steps than there are, and at most twice as many."""
    array = base.type.target if isinstance(base.type, t.PointerType) else None
    if not (isinstance(array, t.ArrayType) and isinstance(extent, Value) and isinstance(stride, Value)):
        return False
    return bool(stride.data == 1 and array.count < extent.data <= 2 * array.count)


def _mem4d(cx: Context, packed: Word, shape: list[Operand]) -> Operand:
    head = scalar(t.I64, packed)
    numbers = [each.data for each in shape if isinstance(each, Value)]
    if isinstance(head, Value) and len(numbers) == len(shape):
        return Value(t.MEM4D, Mem4d(head.data, tuple(numbers[:_DIMENSIONS]), tuple(numbers[_DIMENSIONS:])))
    memory = cx.out.frame_memory(t.MEM4D)
    write(cx, memory._replace(type=t.I64), head)
    for position, each in enumerate(shape):
        write(cx, Memory(t.U16, memory.base, displaced(memory.offset, _SHAPE_OFFSET + 2 * position), True), each)
    return memory


def _fabric_dsd(cx: Context, type: t.Type, fields: dict[str, Operand], flags: int) -> Operand:
    queue_type = t.INPUT_QUEUE if type is t.FABIN else t.OUTPUT_QUEUE
    color, queue = fields.get("fabric_color"), fields.get(queue_type.name)
    flags |= priority_of(cx, fields) << d.OWN_PRIORITY
    if "priority" in fields:
        require_arch(cx, "wse3", "a DSD's .priority")
    if "simd_mode" in fields:
        flags |= (simd_mode(cx, fields["simd_mode"]) != "simd_off") << d.PACKED
    elif not (cx.frame.module.library or flags & _NEEDS_WHOLE_WAVELETS):
        flags |= 1 << d.PACKS_BY_DEFAULT
    color = _deciding_color(cx, type, color and expect(color, ".fabric_color", t.COLOR), queue is not None)
    if "zero" in fields:
        first = choice(cx, fields["zero"], ".zero", settings_of(".zero")) == "first_source"
        flags |= 1 << (d.ZERO_FIRST if first else d.ZERO_SECOND)
    packed = pack(
        cx,
        0,
        Field(color or _i32(d.UNNAMED), d.COLOR, 8),
        Field(queue_of(cx, queue, queue_type) if queue else _i32(d.UNNAMED), d.QUEUE, 8),
        Field(number(cx, fields["extent"], ".extent", t.U16), d.EXTENT),
        flags=(d.FABRIC_IN if type is t.FABIN else d.FABRIC_OUT) << d.FORM | flags,
    )
    return scalar(type, packed)


def simd_mode(cx: Context, setting: Operand) -> str:
    mode = choice(cx, setting, ".simd_mode", settings_of(".simd_mode"))
    cx.tile.names_simd_mode = True
    if mode == "simd_max":
        cx.too_new(".simd_max")
    elif mode != "simd_off" and cx.spec.arch == "wse3":
        cx.breach("simd-mode-wse3", f"WSE-3 has no .{mode}; use .simd_max or .simd_off")
    return mode


def _deciding_color(cx: Context, type: t.Type, color: Operand | None, has_queue: bool) -> Operand | None:
    if color and (cx.spec.queues_own_colors or (type is t.FABIN and has_queue)):
        cx.breach("fabric-color", "the queue gives the color; drop .fabric_color, and bind it with @initialize_queue")
        if not cx.spec.queues_own_colors and holds("queue-not-initialized", cx.sources.sdk):
            return color if cx.frame.module.library else None
    return color


def _head(cx: Context, dsd: Operand) -> Word:
    if dsd.type is not t.MEM4D:
        return word(cx, dsd)
    return dsd.data.word if isinstance(dsd, Value) else word(cx, load(cx, dsd._replace(type=t.I64)))


def _with_head(cx: Context, dsd: Operand, packed: Word) -> Operand:
    head = scalar(t.I64 if dsd.type is t.MEM4D else dsd.type, packed)
    if dsd.type is not t.MEM4D:
        return head
    if isinstance(dsd, Value) and isinstance(head, Value):
        return Value(t.MEM4D, dsd.data._replace(word=head.data))
    copy = cx.out.frame_memory(t.MEM4D)
    write(cx, copy, dsd)
    store(cx, copy._replace(type=t.I64), head)
    return copy


def operand_word(cx: Context, dsd: Operand) -> Word:
    """A DSD as an operand of an operation."""
    if dsd.type is not t.MEM4D:
        return word(cx, dsd)
    memory = in_memory(cx, dsd)
    shape = pointer(cx, memory._replace(type=t.U16, offset=displaced(memory.offset, _SHAPE_OFFSET)))
    return pack(cx, _head(cx, dsd), Field(shape, d.EXTENT))


@builtin("set_dsd_base_addr", "vn")
def _set_dsd_base_addr(cx: Context, dsd: Operand, base: s.Node) -> Operand:
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D, t.MEM4D))
    address = base_address(cx, base)
    fields = Field(address, d.ADDRESS), Field(_i32(_wide(address)), d.WIDE, 1)
    return _with_head(cx, dsd, pack(cx, head, *fields))


@builtin("increment_dsd_offset", "vvt")
def _increment_dsd_offset(cx: Context, dsd: Operand, offset: Operand, element: t.Type) -> Operand:
    if not isinstance(element, t.IntType | t.FloatType) or t.bits_of(element) not in (16, 32):
        raise type_error(f"the element type must be a number of 16 or 32 bits, not {element}")
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D, t.MEM4D))
    return _with_head(cx, dsd, moved(cx, head, number(cx, offset, "the offset", t.I16), element.size))


@builtin("set_dsd_length", "vv")
def _set_dsd_length(cx: Context, dsd: Operand, length: Operand) -> Operand:
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D, t.FABIN, t.FABOUT))
    return _with_head(cx, dsd, pack(cx, head, Field(number(cx, length, "the length", t.U16), d.EXTENT)))


@builtin("set_dsd_stride", "vv")
def _set_dsd_stride(cx: Context, dsd: Operand, stride: Operand) -> Operand:
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D))
    return _with_head(cx, dsd, pack(cx, head, _stride(cx, stride)))
