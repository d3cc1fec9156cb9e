"""DSRs, and the FIFOs that live in them."""

from __future__ import annotations

from functools import partial

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.accesses import base_address
from meshwright.engine.csl.builtins.descriptors import operand_word, simd_mode
from meshwright.engine.csl.builtins.operand_forms import dsr_name, packs_by_default
from meshwright.engine.csl.builtins.operations import (
    descriptor,
    fifo_number,
    note_fabric_uses,
    options_word,
)
from meshwright.engine.csl.builtins.registry import (
    Where,
    builtin,
    choice,
    constant,
    expect,
    fields_of,
    flag,
    integer,
    now_or_in_setup,
    number,
    priority_of,
    require_arch,
)
from meshwright.engine.csl.builtins.tables import settings_of
from meshwright.engine.csl.coercion import known
from meshwright.engine.csl.context import Context, Phase
from meshwright.engine.csl.emitter import Word
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import word
from meshwright.engine.csl.tile import Fifo
from meshwright.engine.csl.values import FALSE, Address, Operand, Value
from meshwright.engine.diagnostics import Note, plural
from meshwright.engine.image import descriptors as d
from meshwright.engine.image.bytecode import Op

_DSRS_IN_A_FILE = {"wse2": 32, "wse3": 48}
_XDSRS = _STRIDE_REGISTERS = 8
_PLAIN_DSRS = (t.DSR_DEST, t.DSR_SRC0, t.DSR_SRC1)
_ACTION_FIELDS = {"empty_action": d.WHEN_EMPTY, "full_action": d.WHEN_FULL}
_ACTIONS = {"test_or_suspend": d.TEST_OR_SUSPEND, "terminate": d.TERMINATE, "suspend": d.SUSPEND, "fault": d.FAULT}


@builtin("get_dsr", "tc")
def _get_dsr(cx: Context, type: t.Type, id: Value) -> Operand:
    if type not in t.DSRS:
        raise type_error(f"expected a DSR type such as dsr_dest, found {type}")
    if type in (t.DSR_FIFO_DEST, t.DSR_FIFO_SRC1) and id.type in t.DSRS:
        return Value(type, constant(id, "the DSR", t.DSR_DEST if type is t.DSR_FIFO_DEST else t.DSR_SRC1))
    return Value(type, integer(id, "a DSR's number", 0, _DSRS_IN_A_FILE[cx.spec.arch] - 1))


@builtin("get_xdsr", "c")
def _get_xdsr(cx: Context, id: Value) -> Operand:
    return Value(t.XDSR, integer(id, "an XDSR's number", 0, _XDSRS - 1))


@builtin("load_to_dsr", "cv?v", Where.PE)
def _load_to_dsr(cx: Context, dsr: Value, dsd: Operand, settings: Operand | None = None) -> None:
    expect(dsd, f"what a {dsr.type} holds", t.MEM1D, t.MEM4D, t.FABOUT if dsr.type is t.DSR_DEST else t.FABIN)
    if dsd.type is t.MEM4D:
        cx.breach("mem4d-plain-load", "@load_to_dsr does not take a mem4d_dsd; use @load_to_dsr_xdsr_sr")
    _load(cx, dsr, dsd, settings)


def _load(cx: Context, dsr: Value, dsd: Operand, settings: Operand | None) -> None:
    """A simulated DSR has room for any DSD, so XDSRs and stride registers hold nothing."""
    expect(dsr, "the DSR", *_PLAIN_DSRS)
    is_fabric = dsd.type in (t.FABIN, t.FABOUT)
    fields = fields_of(cx, settings, "a DSR", settings_of("dsr"))
    for setting in ("save_address",) if is_fabric else settings_of("asynchronous"):
        if fields.get(setting, FALSE) != FALSE:
            raise type_error(f"a DSR that holds a {dsd.type} cannot have .{setting}")
    note_fabric_uses(cx, [dsd], fields)
    tile, name = cx.tile, dsr_name(dsr)
    tile.dsr_loads.setdefault(name, cx.span)
    if is_fabric:
        tile.fabric_dsrs[name] = tile.fabric_dsrs.get(name, False) or packs_by_default(cx, dsd)
    if flag(fields, "async"):
        tile.async_dsrs.add(name)
    if cx.comptime:
        tile.preloaded_dsrs[name] = cx.span

    def emit() -> None:
        cx.out.emit(Op.LOAD_DSR, tile.dsr(name), operand_word(cx, dsd), options_word(cx, fields))

    now_or_in_setup(cx, emit)


@builtin("load_to_dsr_xdsr", "ccv?v", Where.PE)
def _load_circular_buffer(cx: Context, dsr: Value, xdsr: Value, dsd: Operand, settings: Operand | None = None) -> None:
    expect(xdsr, "the second argument", t.XDSR)
    _load(cx, dsr, expect(dsd, "the DSD", t.CIRCULAR_BUFFER), settings)


@builtin("get_sr", "c")
def _get_sr(cx: Context, id: Value) -> Operand:
    return Value(t.STRIDE_REGISTER, integer(id, "a stride register's number", 0, _STRIDE_REGISTERS - 1))


@builtin("load_to_dsr_xdsr_sr", "cccv?v", Where.PE)
def _load_with_strides(
    cx: Context, dsr: Value, xdsr: Value, strides: Value, dsd: Operand, settings: Operand | None = None
) -> None:
    expect(xdsr, "the second argument", t.XDSR)
    if not isinstance(strides.type, t.StructType) or any(each is not t.STRIDE_REGISTER for each in strides.type.types):
        raise type_error(f"the third argument must be a tuple of stride registers, not {strides.type}")
    needed = _stride_registers(expect(dsd, "the DSD", t.MEM4D))
    if len(strides.type.types) != needed:
        which = "this DSD" if isinstance(dsd, Value) else "a DSD that is not comptime"
        cx.breach("stride-registers", f"{which} takes {plural(needed, 'stride register')}; give exactly as many")
    _load(cx, dsr, dsd, settings)


def _stride_registers(dsd: Operand) -> int:
    """The innermost dimension needs none, nor does the next if the innermost has a stride of 1."""
    if not isinstance(dsd, Value):
        return 3
    dimensions = zip(dsd.data.extents, dsd.data.strides, strict=True)
    outer = max((at for at, each in enumerate(dimensions) if each != (1, 0)), default=0)
    return max(outer - bool(dsd.data.strides[0] == 1), 0)


@builtin("set_dsr_base_addr", "cn", Where.RUN_TIME)
def _set_dsr_base_addr(cx: Context, dsr: Value, base: s.Node) -> None:
    number = cx.tile.dsr(dsr_name(expect(dsr, "the DSR", *_PLAIN_DSRS)))
    cx.out.emit(Op.DSR_ADDRESS, number, word(cx, base_address(cx, base)))


@builtin("_reserve_dsr", "c", Where.TOP_LEVEL)
def _reserve_dsr(cx: Context, dsr: Value) -> None:
    """For a DSR that the vendor's library uses, though ours does not."""
    cx.tile.reserved_dsrs.setdefault(dsr_name(dsr), []).append(cx.frame.module.chain[0].span)


@builtin("allocate_fifo", "n?c")
def _allocate_fifo(cx: Context, node: s.Node, settings: Value | None = None) -> Operand:
    if cx.phase is not Phase.GLOBAL:
        raise CslError("misplaced", "@allocate_fifo can only initialize a global const")
    span, start = cx.span, known(base_address(cx, node), "a FIFO's buffer").data
    buffer = start.variable if isinstance(start, Address) and not start.offset else None
    type = buffer.value.type if buffer and buffer.mutable and buffer.is_global else None
    if buffer is None or not isinstance(type, t.ArrayType) or type.element.size not in (2, 4) or not type.count:
        raise type_error("a FIFO's buffer must be a global var array of 16- or 32-bit elements", node.span)
    registers = {"dest": t.DSR_DEST, "src": t.DSR_SRC1, "xdsr": t.XDSR}
    fields = fields_of(cx, settings, "a FIFO", settings_of("fifo"))
    if "simd_mode" in fields:
        require_arch(cx, "wse2", "a FIFO's .simd_mode")
        simd_mode(cx, fields["simd_mode"])
    if 0 < buffer.alignment < type.element.size:
        cx.breach("fifo-alignment", f"{buffer.name!r} is aligned too loosely for a FIFO; drop its align()", span)
    ids = [constant(fields[name], f".{name}", type) for name, type in registers.items() if name in fields]
    if ids and (len(ids) < len(registers) or ids[0] != ids[1]):
        raise type_error("a FIFO takes .dest, .src and .xdsr together, the first two with the same number")
    cx.effects += 1
    fifo = Fifo(buffer, fields.get("activate_push"), fields.get("activate_pop"), span, _flags(cx, fields))
    if ids:
        _claim_registers(cx, fifo, f"DSRs numbered {ids[0]}", f"XDSR {ids[2]}")
        for name in (dsr_name(fields["dest"]), dsr_name(fields["src"])):
            dsr, held = cx.tile.dsr(name), descriptor(cx, Value(t.FIFO, fifo))
            cx.tile.dsr_loads[name] = cx.tile.preloaded_dsrs[name] = span
            cx.tile.setup.append((span, partial(_load_fifo, cx, dsr, held)))
    return Value(t.FIFO, fifo)


def _claim_registers(cx: Context, fifo: Fifo, *names: str) -> None:
    for name in names:
        if name in cx.tile.fifo_registers:
            note = Note("that FIFO is here", cx.tile.fifo_registers[name])
            cx.breach("fifo-registers", f"another FIFO has the {name}; give each its own", fifo.span, note)
        cx.tile.fifo_registers[name] = fifo.span


def _flags(cx: Context, fields: dict[str, Operand]) -> int:
    flags = priority_of(cx, fields) << d.OWN_PRIORITY
    for name in (name for name in _ACTION_FIELDS if name in fields):
        cx.too_new(f".{name}")
        action = choice(cx, fields[name], f".{name}", settings_of(f".{name}"))
        if name == "full_action" or action in ("suspend", "fault"):
            require_arch(cx, "wse3", f".{action} as a FIFO's .{name}")
        flags |= _ACTIONS[action] << _ACTION_FIELDS[name]
    return flags


def _load_fifo(cx: Context, dsr: int, fifo: Word) -> None:
    cx.out.emit(Op.LOAD_DSR, dsr, fifo, 0)


def _set_fifo_length(writes: int, cx: Context, fifo: Value, length: Operand) -> None:
    cx.out.emit(Op.FIFO_LENGTH, fifo_number(cx, fifo), writes, word(cx, number(cx, length, "the length", t.U16)))


builtin("set_fifo_read_length", "cv", Where.RUN_TIME)(partial(_set_fifo_length, 0))
builtin("set_fifo_write_length", "cv", Where.RUN_TIME)(partial(_set_fifo_length, 1))
