"""What the vendor's libraries ask of a call, where ours would take more."""

from __future__ import annotations

import re
from collections.abc import Sequence

from meshwright.engine.csl import types as t
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.library import library_name
from meshwright.engine.csl.modules import Function
from meshwright.engine.csl.values import Operand, Value
from meshwright.engine.diagnostics import Span

_INLINED_BY_DEFAULT = 50
_RUN_TIME_MATH = re.compile(r"(cos|exp|inv|invsqrt|log|pow|sin|sqrt)(_f16|_f32)?")


def check_inlined(cx: Context, turns: int, what: str, span: Span | None) -> None:
    given = cx.sources.most_inlined
    if turns > (given or _INLINED_BY_DEFAULT):
        message = f"{what} has more than {given or _INLINED_BY_DEFAULT} turns; raise --max-inlined-iterations"
        cx.breach("inline-limit" if given else "default-inline-limit", message, span)


def check_library_call(cx: Context, function: Function, operands: Sequence[Operand], span: Span | None) -> None:
    library, name = library_name(function.module.source.path), function.declaration.name
    if library == "math" and cx.comptime and _RUN_TIME_MATH.fullmatch(name):
        cx.breach("math-at-comptime", f"math.{name} runs only on the PE; write the number, or call it in a task", span)
    if library == "simprint" and name.startswith("fmt") and isinstance(operands[0], Value):
        check_inlined(cx, len(operands[0].data), "the loop over this format's characters", span)
        for type in getattr(operands[1].type, "types", ()):
            if isinstance(type, t.IntType) and type.bits and type not in (t.U16, t.U32):
                cx.breach("simprint-integer", f"a format prints u16 and u32, not {type}; convert it with @as", span)
