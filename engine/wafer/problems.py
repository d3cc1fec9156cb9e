"""Puts the faults and warnings that the loop recorded into words."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, Note, Severity, plural
from meshwright.engine.image import registers
from meshwright.engine.image.bytecode import Op
from meshwright.engine.image.descriptors import UNNAMED
from meshwright.engine.image.program import Program
from meshwright.engine.wafer.arena import Arena
from meshwright.engine.wafer.commands import Command
from meshwright.engine.wafer.debug import memory_problems
from meshwright.engine.wafer.debug.activity import LOST_ACTIVATION, task_name
from meshwright.engine.wafer.debug.values import symbol_at
from meshwright.engine.wafer.loop import fields as F

_NAMES_AN_EARLIER_LINE = (F.MICROTHREAD_CLASH, F.MICROTHREAD_REUSED, F.QUEUE_SHARED, F.DSR_IN_USE)
_ABOUT_A_COMMAND = (F.BAD_COPY, F.NO_STREAM)
_OWN_QUEUES = "Start the second from the first one's completion (.activate), or give each its own queue"


def problems(arena: Arena, command: Command | None) -> list[Diagnostic]:
    """`command` is the memcpy command under way."""
    found = []
    if arena.w[F.FAULTED]:
        found += _gather(arena, arena.cores, arena.cores + F.FAULT, Severity.ERROR, command)
    if arena.w[F.WARNED]:
        pes, annexes = arena.pes[arena.pes > 0], arena.w[arena.cores + F.ANNEX].astype(np.int64)
        found += _gather(arena, pes, pes + F.WARNING, Severity.WARNING, command)
        for record in (F.RACE, F.OVERRUN, F.BLANK_READ, F.LOST):
            found += _gather(arena, arena.cores, annexes + record, Severity.WARNING, command)
    clashes = {each.span for each in found if each.code in ("microthread-clash", "bad-address")}
    return [each for each in found if each.is_error or each.span is None or each.span not in clashes]


def _gather(
    arena: Arena,
    pes: NDArray[np.int64],
    records: NDArray[np.int64],
    severity: Severity,
    command: Command | None,
) -> list[Diagnostic]:
    """One diagnostic for each kind of problem on each line, with the details of the first PE that had it."""
    w = arena.w
    chosen = np.flatnonzero(w[records])
    chosen = chosen[w[records[chosen] + F.PROBLEM_CYCLE] < arena.cycle]
    chosen = chosen[np.argsort(w[records[chosen] + F.PROBLEM_CYCLE], kind="stable")]
    pes, records = pes[chosen], records[chosen]
    keys = w[records + F.PROBLEM_PC].astype(np.int64) << 8 | w[records]
    found: dict[tuple[object, ...], Diagnostic] = {}
    for first in np.sort(np.unique(keys, return_index=True)[1]):
        pe, points = int(pes[first]), arena.points(pes[keys == keys[first]])
        code, pc, cycle, a, b = arena.problem_at(records[first])
        span = arena.span(pc)
        if code in memory_problems.CODES:
            name, message, notes = memory_problems.describe(arena, pe, pc, code, a, b)
        else:
            (name, message), notes = _describe(arena, pe, code, a, b), []
        if code in _NAMES_AN_EARLIER_LINE:
            notes.append(Note("the earlier operation", arena.span(b)))
        if severity is Severity.ERROR and pc == w[pe + F.PC]:
            calls = arena.calls(pe)
            span = arena.line(pe) or span
            notes += [Note(f"in {call.function.name}", call.span) for call in calls[:8] if call.span != span]
        if code == F.UNBOUND_CONTROL_TASK:
            span = arena.wavelet_at(pe + F.LAST_WAVELET).span
        elif code == F.BAD_TASK and span is None and (owner := arena.program(pe)):
            span = next((each.span for each in owner.code if each.op is Op.ACTIVATE and a in each.arguments), None)
        elif code == F.EARLY_READ:
            span = arena.function_at(pc).span
        if command and code in _ABOUT_A_COMMAND:
            span = command.span
        known = found.get((name, span))
        made = Diagnostic(severity, name, message, span, points, cycle, tuple(notes))
        found[name, span] = replace(known, pes=known.pes + points) if known else made
    return list(found.values())


def _queue_name(number: int) -> str:
    """Input queues are 0 to 7, and output queues 8 to 15."""
    return f"input queue {number}" if number < F.QUEUES else f"output queue {number - F.QUEUES}"


def _describe(arena: Arena, pe: int, code: int, a: int, b: int) -> tuple[str, str]:
    program = arena.program(pe)
    memory = len(arena.memory(pe))
    match code:
        case F.BAD_ADDRESS:
            reason = "is a null pointer" if a == 0 else f"is outside the {memory:,} bytes that this PE's program uses"
            return "bad-address", f"address {a:#x} {reason}"
        case F.MISALIGNED:
            return "bad-address", f"a {8 * b}-bit value cannot be at the odd address {a:#x}{_inside(program, a)}"
        case F.DIVIDE_BY_ZERO:
            return "divide-by-zero", "integer division by zero"
        case F.ASSERTION:
            text = program.strings[a] if program and a < len(program.strings) else ""
            return "assertion", text if "assert" in text.lower() else f"@assert failed: {text}".rstrip(": ")
        case F.STACK_OVERFLOW:
            return "stack-overflow", "the stack overflows: calls are nested too deeply"
        case F.LOST_ACTIVATION:
            return "lost-activation", f"task {task_name(arena, pe, a)} loses an activation: {LOST_ACTIVATION}"
        case F.BAD_FUNCTION:
            return "bad-address", f"this calls through a pointer ({a:#x}) that is not a function's"
        case F.BAD_TASK:
            return "bad-task", f"task ID {a} is activated and unblocked, but has no task" if b else f"{a} is no task ID"
        case F.UNBOUND_CONTROL_TASK:
            return "bad-task", f"a control wavelet on color {b} names task ID {a}, which has no task"
        case F.BAD_REGISTER:
            verb = "writing" if b else "reading"
            unused = registers.ROUTE <= a < registers.SWITCH + F.COLORS
            reason = "that color has no route on this PE" if unused else "it is not simulated"
            if 0 <= a - registers.QUEUE_PRIORITY < F.QUEUES:
                reason = "only its bits 8 and 9, the priority, are simulated"
            return "unsupported", f"{verb} the configuration register at {a:#x} is not supported: {reason}"
        case F.BAD_DESCRIPTOR:
            return "bad-descriptor", "this uses a DSR that was never loaded" if a else "an operand is not a usable DSD"
        case F.UNBOUND_INPUT | F.UNBOUND_OUTPUT:
            side = "input" if code == F.UNBOUND_INPUT else "output"
            if a == UNNAMED:
                return "unbound-queue", f"this DSD names neither a color nor an {side} queue"
            color = "" if b == UNNAMED else f", here to color {b}"
            return "unbound-queue", f"{side} queue {a} is bound to no color; bind it with @initialize_queue{color}"
        case F.BAD_MESSAGE:
            return "bad-message", f"this sends a message to PE ({a},{b}), which does not import <message_passing>"
        case F.FIFO_FAULT:
            state = "full" if a else "empty"
            return "fifo-fault", f"the FIFO is {state}, and its .{state}_action is to fault"
        case F.TWO_FABRIC_INPUTS:
            return "two-fabric-inputs", "an operation can have only one fabric input on WSE-3; put one through a FIFO"
        case F.MICROTHREAD_CLASH | F.MICROTHREAD_REUSED:
            which = f"microthread {a}" if a >= 0 else "a microthread"
            if code == F.MICROTHREAD_CLASH:
                return "microthread-clash", f"this needs {which}, which an earlier operation holds. {_OWN_QUEUES}"
            return "microthread-race", f"this had to wait for {which}; on the machine that is a race. {_OWN_QUEUES}"
        case F.QUEUE_SHARED:
            return "queue-shared", f"this uses {_queue_name(a)} while an earlier operation still does. {_OWN_QUEUES}"
        case F.DSR_IN_USE:
            dsr = f"DSR {program.dsrs[a]}" if program else "a DSR"
            return "dsr-in-use", f"this changes {dsr} while an earlier operation works from it; give each its own"
        case F.REBOUND_QUEUE:
            return "queue-not-empty", f"{_queue_name(a)} is given another color while it holds {plural(b, 'wavelet')}"
        case F.BAD_COPY:
            place = f"at {a:#x}{_inside(program, a)}"
            return "bad-copy", f"the host copies {b:,} bytes {place}, but this PE's program has {memory:,} in all"
        case F.NO_STREAM:
            return "bad-copy", f"color {a} is not a memcpy stream in that direction"
        case F.CONTROL_AS_DATA:
            return (
                "control-as-data",
                f"this takes a control wavelet on color {a} as data; its no-CE flag is not set here",
            )
        case F.COLLISION:
            return (
                "collision",
                f"wavelets on color {a} arrive from two sides at once, which the machine leaves undefined",
            )
        case F.LATE_WRITE:
            return "early-read", (
                f"this writes what the host is about to copy{_inside(program, a)} after its last command has ended; on "
                "the machine the copy may come first. Call unblock_cmd_stream() only once the result is ready, and "
                "after a stream, launch a function that waits for it"
            )
        case F.EARLY_READ:
            waiting = f"{plural(b, 'wavelet')} on color {a} {'is' if b == 1 else 'are'}"
            return "early-read", f"the host reads this PE's memory while {waiting} still queued for its task"
    raise AssertionError(f"problem {code} has no description")


def _inside(program: Program | None, address: int) -> str:
    symbol = symbol_at(program, address) if program else None
    return f" (in {symbol.name}, of {symbol.type.size:,} bytes)" if symbol else ""
