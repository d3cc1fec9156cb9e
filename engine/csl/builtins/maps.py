"""`@map`: a loop that moves one element at a time through single-step DSRs."""

from __future__ import annotations

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.descriptors import operand_word
from meshwright.engine.csl.builtins.operations import descriptor, note_fabric_uses
from meshwright.engine.csl.builtins.registry import Where, builtin, expect
from meshwright.engine.csl.calls import call
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Label, Word
from meshwright.engine.csl.exits import branch
from meshwright.engine.csl.packing import Field, pack
from meshwright.engine.csl.problems import type_error
from meshwright.engine.csl.storage import load, pinned, pointee, pointer, store, word
from meshwright.engine.csl.values import NOTHING, Operand
from meshwright.engine.diagnostics import plural
from meshwright.engine.image import descriptors as d
from meshwright.engine.image.bytecode import Op, VectorOp


@builtin("map", "vv*", Where.RUN_TIME)
def _map(cx: Context, callback: Operand, *operands: Operand) -> None:
    type = callback.type.target if isinstance(callback.type, t.PointerType) else callback.type
    if not isinstance(type, t.FunctionType):
        raise type_error(f"@map takes a function that is not generic, not {callback.type}")
    count = len(type.parameters)
    if len(operands) != count + (type.result is not t.VOID):
        output = "" if type.result is t.VOID else " and an output"
        raise type_error(f"this function needs {plural(count, 'input')}{output}, but @map is given {len(operands)}")
    if not any(each.type in (*t.DSDS, *t.DSRS) for each in operands):
        raise type_error("@map needs a DSD or a DSR among its arguments")
    span, callback = cx.span, pinned(cx, callback)
    operands = tuple(pinned(cx, each) for each in operands)
    streams = [_stepped(cx, each, position < count) for position, each in enumerate(operands)]
    again, done = cx.out.place(Label()), Label()

    def body() -> Operand:
        inputs = zip(operands, streams, type.parameters, strict=False)
        arguments = [each if stream is None else _next(cx, stream, wanted, done) for each, stream, wanted in inputs]
        result = call(cx, callback, arguments, span)
        if type.result is not t.VOID:
            _put(cx, operands[-1], streams[-1], result, done)
        cx.out.emit(Op.JUMP, again)
        return NOTHING

    branch(cx, body)
    cx.out.place(done)


def _stepped(cx: Context, operand: Operand, is_input: bool) -> Word | None:
    """The DSR that steps through an argument of `@map`, or None for a plain value."""
    if operand.type not in (*t.DSDS, *t.DSRS, t.FIFO):
        return None
    allowed = (t.FABIN, t.DSR_SRC1) if is_input else (t.FABOUT, t.DSR_DEST)
    expect(operand, f"an {'input' if is_input else 'output'} of @map", t.MEM1D, t.MEM4D, *allowed)
    if operand.type in t.DSRS:
        return descriptor(cx, operand)
    note_fabric_uses(cx, [operand], {})
    dsr = cx.tile.dsr(f"@map {len(cx.tile.dsrs)}")
    cx.out.emit(Op.LOAD_DSR, dsr, operand_word(cx, operand), 1 << d.SINGLE_STEP)
    return d.DSR << d.FORM | dsr


def _step(cx: Context, type: t.Type, destination: Word, source: Word, done: Label) -> None:
    if not isinstance(type, t.IntType | t.FloatType) or t.bits_of(type) not in (16, 32):
        raise type_error(f"@map moves numbers of 16 or 32 bits through a DSD, not {type}")
    op = VectorOp.MOV16 if type.size == 2 else VectorOp.MOV32
    moved = cx.out.compute(Op.VECTOR, destination, source, 0, 0, 0, kind=op)
    cx.out.emit(Op.JUMP_UNLESS, done, moved)


def _next(cx: Context, stream: Word, type: t.Type, done: Label) -> Operand:
    landing = cx.out.frame_memory(type)
    _step(cx, type, pack(cx, word(cx, pointer(cx, landing)), flags=d.POINTER << d.FORM), stream, done)
    return load(cx, landing)


def _put(cx: Context, output: Operand, stream: Word | None, result: Operand, done: Label) -> None:
    if stream is not None:
        _step(cx, result.type, stream, pack(cx, 0, Field(result, 0, 32), flags=d.SCALAR << d.FORM), done)
    else:
        store(cx, pointee(cx, expect(output, "the output", t.pointer_to(result.type, False, False))), result)
