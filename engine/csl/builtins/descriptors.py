"""Making and changing DSDs."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.accesses import DIMENSIONS, base_address, i32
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
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.lineage import lineage_of
from meshwright.engine.csl.packing import Field, moved, pack, rebased
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import in_memory, load, parts, pointer, scalar, store, word, write
from meshwright.engine.csl.values import Lineage, Mem4d, Memory, Operand, Value, displaced
from meshwright.engine.image import descriptors as d
from meshwright.engine.sdks.table import holds

_FLAGS = {
    "control": d.CONTROL,
    "control_transform": d.CONTROL_TRANSFORM,
    "advance_switch": d.ADVANCE_SWITCH,
    "wavelet_index_offset": d.INDEX_OFFSET,
}
_SHAPE_OFFSET = 8
_NEEDS_WHOLE_WAVELETS = 1 << d.CONTROL | 1 << d.CONTROL_TRANSFORM | 1 << d.INDEX_OFFSET


@builtin("get_dsd", "tv")
def _get_dsd(cx: Context, type: t.Type, properties: Operand) -> Operand:
    if type is t.CIRCULAR_BUFFER:
        return _circular_buffer(cx, properties)
    if type not in t.DSDS:
        raise type_error(f"expected mem1d_dsd, mem4d_dsd, circbuf_dsd, fabin_dsd or fabout_dsd, found {type}")
    fields = fields_of(cx, properties, f"a {type}", settings_of(type.name))
    access = fields_of(cx, fields.pop("tensor_access", None), ".tensor_access", settings_of(".tensor_access"))
    for name, item in access.items():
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
    wraparound = integer(fields.get("wraparound", i32(size or 0)), ".wraparound", 1, size or t.U16.wrap(-1))
    shape = Field(i32(integer(fields["extent"], ".extent")), d.EXTENT), Field(i32(wraparound), d.STRIDE)
    flags = d.MEM1D << d.FORM | 1 << d.CIRCULAR | _wide(base) << d.WIDE
    return scalar(t.CIRCULAR_BUFFER, pack(cx, word(cx, base), *shape, flags=flags))


def _element(base: Operand) -> t.Type:
    assert isinstance(base.type, t.PointerType)
    return t.element_of(base.type.target)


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
    strides = _items(cx, fields["stride"]) if "stride" in fields else [i32(1)] * len(extents)
    most = 1 if type is t.MEM1D else DIMENSIONS
    if not 1 <= len(extents) == len(strides) <= most:
        raise type_error(f"a {type} has {'one extent' if most == 1 else 'up to four extents'}, with a stride for each")
    start = moved(cx, word(cx, base), number(cx, fields.get("offset", i32(0)), ".offset", t.I16), element.size)
    if _wide(base) and not (type is t.MEM1D and _counts_halves(base, extents[0], strides[0])):
        flags |= 1 << d.WIDE
    if type is t.MEM1D:
        shape = Field(extents[0], d.EXTENT), _stride(cx, strides[0])
        lineage = Lineage([_if_known(extents[0])], [lineage_of(base)])
        return scalar(type, pack(cx, start, *shape, flags=d.MEM1D << d.FORM | flags), lineage)
    if not all(isinstance(each, Value) for each in (*extents, *strides)):
        cx.breach("mem4d-not-comptime", "a mem4d_dsd's extents and strides must be comptime; loop over a mem1d_dsd")
    padding = DIMENSIONS - len(extents)
    extents = [*reversed(extents), *[i32(1)] * padding]
    strides = [*(number(cx, each, "a stride", t.I16) for each in strides), *[i32(0)] * padding]
    return _mem4d(cx, pack(cx, start, flags=d.MEM4D << d.FORM | flags), [*extents, *strides])


def _if_known(extent: Operand) -> int | None:
    return extent.data if isinstance(extent, Value) and isinstance(extent.data, int) else None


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
        return Value(t.MEM4D, Mem4d(head.data, tuple(numbers[:DIMENSIONS]), tuple(numbers[DIMENSIONS:])))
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
        Field(color or i32(d.UNNAMED), d.COLOR, 8),
        Field(queue_of(cx, queue, queue_type) if queue else i32(d.UNNAMED), d.QUEUE, 8),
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


def _with_head(cx: Context, dsd: Operand, packed: Word, lineage: Lineage) -> Operand:
    head = scalar(t.I64 if dsd.type is t.MEM4D else dsd.type, packed, lineage)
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
    lineage = Lineage([lineage_of(dsd)], [lineage_of(address)])
    return _with_head(cx, dsd, rebased(cx, head, address, Field(i32(_wide(address)), d.WIDE, 1)), lineage)


@builtin("increment_dsd_offset", "vvt")
def _increment_dsd_offset(cx: Context, dsd: Operand, offset: Operand, element: t.Type) -> Operand:
    if not isinstance(element, t.IntType | t.FloatType) or t.bits_of(element) not in (16, 32):
        raise type_error(f"the element type must be a number of 16 or 32 bits, not {element}")
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D, t.MEM4D))
    return _with_head(cx, dsd, moved(cx, head, number(cx, offset, "the offset", t.I16), element.size), lineage_of(dsd))


@builtin("set_dsd_length", "vv")
def _set_dsd_length(cx: Context, dsd: Operand, length: Operand) -> Operand:
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D, t.FABIN, t.FABOUT))
    extent = number(cx, length, "the length", t.U16)
    lineage = Lineage([_if_known(extent)], [lineage_of(dsd)])
    return _with_head(cx, dsd, pack(cx, head, Field(extent, d.EXTENT)), lineage)


@builtin("set_dsd_stride", "vv")
def _set_dsd_stride(cx: Context, dsd: Operand, stride: Operand) -> Operand:
    head = _head(cx, expect(dsd, "the DSD", t.MEM1D))
    return _with_head(cx, dsd, pack(cx, head, _stride(cx, stride)), lineage_of(dsd))
