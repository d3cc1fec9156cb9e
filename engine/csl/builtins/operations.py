"""DSD operations."""

from __future__ import annotations

from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.descriptors import operand_word
from meshwright.engine.csl.builtins.extents import check_extents, check_float_widths, check_index, check_writable
from meshwright.engine.csl.builtins.operand_forms import check_form, check_packing, dsr_name, spelled_forms
from meshwright.engine.csl.builtins.registry import (
    Where,
    builtin,
    constant,
    expect,
    fields_of,
    flag,
    number,
    priority_of,
    require_arch,
    routable,
)
from meshwright.engine.csl.builtins.tables import settings_of, usage_of
from meshwright.engine.csl.builtins.tasks import activated_id, blocked_id
from meshwright.engine.csl.coercion import coerce, known
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.lineage import lineage_of
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.packing import Field, pack
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import word
from meshwright.engine.csl.values import Operand, Runtime, Value
from meshwright.engine.image import descriptors as d
from meshwright.engine.image.bytecode import Op, VectorOp
from meshwright.engine.image.program import FabricUse

_SIGNATURES = {
    "ii": "mov16 clz ctz popcnt",
    "II": "mov32",
    "hh": "fmovh fnegh fabsh fnormh",
    "ss": "fmovs fnegs fabss fnorms",
    "iii": "add16 addc16 sub16 and16 or16 xor16 sll16 slr16 sar16",
    "hhh": "faddh fsubh fmulh fmaxh",
    "sss": "fadds fsubs fmuls fmaxs",
    "ssh": "faddhs",
    "hhhh": "fmach",
    "ssss": "fmacs",
    "sshh": "fmachs",
    "hhi": "fscaleh",
    "ssi": "fscales",
    "sh": "fh2s",
    "hs": "fs2h",
    "ih": "fh2xp16",
    "is": "fs2xp16",
    "hi": "xp162fh",
    "si": "xp162fs",
}
"""The destination, then the sources: `i` and `I` are integers of 16 and 32 bits, `h` and `s` floats."""
_DESTINATIONS = (t.MEM1D, t.MEM4D, t.FABOUT, t.FIFO, t.DSR_DEST, t.DSR_SRC0, t.DSR_FIFO_DEST)
_SOURCES = (t.MEM1D, t.MEM4D, t.FABIN, t.FIFO, t.DSR_SRC0, t.DSR_SRC1, t.DSR_FIFO_SRC1)
_ANY_FLOAT_WIDTH = (VectorOp.FMOVH, VectorOp.FMOVS)
"""A move keeps the bits, whatever they mean."""
_ONE = Value(t.U16, 1)


def _scalar_types(cx: Context, letter: str) -> tuple[t.Type, ...]:
    return {"i": (t.I16, t.U16), "I": (t.I32, t.U32), "h": (cx.sources.half,), "s": (t.F32,)}[letter]


def fifo_number(cx: Context, fifo: Operand) -> int:
    """A FIFO that nothing uses takes no memory."""
    content = known(expect(fifo, "the FIFO", t.FIFO), "a FIFO").data
    if content not in cx.tile.fifos:
        cx.tile.fifos.append(content)
        cx.tile.kept[content.buffer] = None
    return cx.tile.fifos.index(content)


def descriptor(cx: Context, operand: Operand) -> Word:
    if operand.type is t.FIFO:
        return d.FIFO << d.FORM | int(known(operand, "a FIFO").data.flags) | fifo_number(cx, operand)
    if operand.type in t.DSRS:
        return d.DSR << d.FORM | cx.tile.dsr(dsr_name(operand))
    return operand_word(cx, operand)


def _destination(cx: Context, operand: Operand, letter: str) -> Word:
    if operand.type in _DESTINATIONS:
        return descriptor(cx, operand)
    types = _scalar_types(cx, letter)
    if not isinstance(operand.type, t.PointerType) or operand.type.target not in types:
        allowed = f"a memory or output DSD, a FIFO, a dest or src0 DSR, or *{types[0]}"
        raise type_error(f"the destination must be {allowed}, not {operand.type}")
    return pack(cx, word(cx, operand), flags=d.POINTER << d.FORM)


def _source(cx: Context, operand: Operand, letter: str) -> Word:
    if operand.type in _SOURCES:
        return descriptor(cx, operand)
    if not isinstance(operand.type, t.IntType | t.FloatType):
        allowed = "a memory or input DSD, a FIFO, a src0 or src1 DSR, or a number"
        raise type_error(f"a source must be {allowed}, not {operand.type}")
    types = _scalar_types(cx, letter)
    if operand.type not in types:
        positive = isinstance(operand, Value) and operand.type is t.COMPTIME_INT and operand.data >= 0
        unsigned = positive or (isinstance(operand.type, t.IntType) and not operand.type.signed)
        operand = coerce(cx, operand, types[-1 if unsigned else 0])
    return pack(cx, 0, Field(operand, 0, 32), flags=d.SCALAR << d.FORM)


def options_word(cx: Context, fields: dict[str, Operand]) -> Word:
    def task(id: Operand, shift: int) -> Field:
        return Field(binary(cx, "+", id, _ONE), shift, 8)

    if "priority" in fields and cx.spec.arch == "wse3":
        cx.breach("priority-on-operation", "on WSE-3 an operation has no .priority; give it to the DSD or the FIFO")
    if "activate" in fields and "unblock" in fields:
        raise type_error("an operation can have .activate or .unblock, but not both")
    flags = flag(fields, "async") << d.ASYNC | priority_of(cx, fields) << d.PRIORITY
    flags |= flag(fields, "save_address") << d.SAVE_ADDRESS | flag(fields, "single_step") << d.SINGLE_STEP
    packed = [Field(number(cx, fields["index"], ".index", t.U16), d.INDEX)] if "index" in fields else []
    if "activate" in fields:
        packed.append(task(activated_id(cx, fields["activate"]), d.ON_DONE_ACTIVATE))
    if "unblock" in fields:
        packed.append(task(blocked_id(cx, fields["unblock"]), d.ON_DONE_UNBLOCK))
    if "ut_id" in fields:
        packed.append(task(Value(t.U16, constant(fields["ut_id"], ".ut_id", t.UT_ID)), d.MICROTHREAD))
    control = fields_of(cx, fields.get("on_control"), ".on_control", settings_of(".on_control"))
    if len(control) > 1:
        raise type_error(".on_control takes one of .terminate, .activate and .unblock")
    if "activate" in control:
        packed.append(task(activated_id(cx, control["activate"]), d.ON_CONTROL_TASK))
    if "unblock" in control:
        packed.append(task(blocked_id(cx, control["unblock"]), d.ON_CONTROL_TASK))
        flags |= 1 << d.ON_CONTROL_UNBLOCKS
    if control and ("terminate" not in control or flag(control, "terminate")):
        flags |= 1 << d.ON_CONTROL
    return pack(cx, 0, *packed, flags=flags)


def note_fabric_uses(cx: Context, operands: list[Operand], fields: dict[str, Operand]) -> None:
    microthread = constant(fields["ut_id"], ".ut_id", t.UT_ID) if "ut_id" in fields else None
    for operand in operands:
        if operand.type not in (t.FABIN, t.FABOUT):
            continue
        bits = operand.data if isinstance(operand, Value) else d.UNNAMED << d.COLOR | d.UNNAMED << d.QUEUE
        color, queue = (None if bits >> at & 0xFF == d.UNNAMED else bits >> at & 0xFF for at in (d.COLOR, d.QUEUE))
        if isinstance(operand, Value):
            _check_channel(cx, operand.type, color, queue)
        microthread = queue if microthread is None else microthread
        thread = microthread if flag(fields, "async") else None
        cx.tile.fabric_uses[FabricUse(operand.type is t.FABOUT, color, queue, thread, cx.span)] = None


def _check_channel(cx: Context, type: t.Type, color: int | None, queue: int | None) -> None:
    """Not done by `@get_dsd`, since programs declare DSDs with no color that they then never use."""
    if color is not None:
        routable(Value(t.COLOR, color))
    elif queue is None or (type is t.FABOUT and not cx.spec.queues_own_colors):
        needed = ".fabric_color or a queue" if queue is None else ".fabric_color"
        raise type_error(f"on {cx.spec.arch}, this {type} needs {needed}")


def _check_operands(cx: Context, operands: list[Operand], fields: dict[str, Operand]) -> None:
    types = [operand.type for operand in operands]
    if t.CIRCULAR_BUFFER in types:
        raise type_error("a circbuf_dsd cannot be an operand; load it into a DSR with @load_to_dsr_xdsr")
    if types.count(t.FABIN) > 1:
        require_arch(cx, "wse2", "an operation with two fabric inputs")
    if len(types) > 2 and types[1] is t.FIFO:
        raise type_error("of two sources, only the second may be a FIFO")
    if len(types) == 4 and types[3] in _SOURCES:
        raise type_error("the last operand of a multiply-add must be a number")
    if flag(fields, "async") and not any(each in (t.FABIN, t.FABOUT, t.FIFO, *t.DSRS) for each in types):
        cx.warn("not-async", "this operation has no fabric operand, so .async does not make it asynchronous")
    waits = [name for name in ("activate", "unblock", "on_control") if name in fields]
    if waits and not flag(fields, "async") and not any(each in t.DSRS for each in types):
        cx.warn("not-async", f"the manual gives .{waits[0]} a meaning only with .async = true")


def _operation(op: VectorOp, signature: str, cx: Context, *nodes: s.Node) -> Operand:
    span, count = cx.span, len(signature)
    types = [_scalar_types(cx, letter)[0] for letter in signature]
    operands = [cx.value(node, type) for node, type in zip(nodes, types, strict=False)]
    settings = cx.value(nodes[count]) if len(nodes) > count else None
    cx.span = span
    fields = fields_of(cx, settings, "a DSD operation", settings_of("operation"))
    _check_operands(cx, operands, fields)
    words = [_destination(cx, operands[0], signature[0]), 0, 0, 0]
    for position in range(1, count):
        try:
            words[position] = _source(cx, operands[position], signature[position])
        except CslError as problem:
            problem.span = problem.span or nodes[position].span
            raise
    for position, (node, operand) in enumerate(zip(nodes, operands, strict=False)):
        if operand.type is t.MEM1D:
            cx.tile.operand_names.append((cx.out.span, position, s.dotted_name(node), lineage_of(operand)))
    note_fabric_uses(cx, operands, fields)
    check_form(cx, op, operands)
    widths = [each.size for each in types]
    check_packing(cx, operands, widths, fields)
    check_writable(cx, operands[0])
    if "index" not in fields:
        check_index(cx, operands)
    if "on_control" not in fields:
        check_extents(cx, operands, widths)
    if op not in _ANY_FLOAT_WIDTH:
        check_float_widths(cx, operands, types)
    return Runtime(t.BOOL, cx.out.compute(Op.VECTOR, *words, options_word(cx, fields), kind=op))


for _signature, _names in _SIGNATURES.items():
    for _name in _names.split():
        _op = VectorOp[_name.upper()]
        _usage = usage_of(_name)._replace(takes=spelled_forms(_op, _signature), settings="operation")
        builtin(_name, f"{'n' * len(_signature)}?n", Where.RUN_TIME, usage=_usage)(partial(_operation, _op, _signature))


@builtin("dfilt", "vv", Where.RUN_TIME)
def _dfilt(cx: Context, source: Operand, settings: Operand) -> None:
    fields = fields_of(cx, settings, "@dfilt", settings_of("dfilt"))
    if not flag(fields, "async"):
        raise type_error("@dfilt needs .async = true")
    operand = descriptor(cx, expect(source, "the source", t.FABIN, t.DSR_SRC1))
    note_fabric_uses(cx, [source], fields)
    cx.out.emit(Op.VECTOR, 0, operand, 0, 0, options_word(cx, fields), kind=VectorOp.DFILT)
