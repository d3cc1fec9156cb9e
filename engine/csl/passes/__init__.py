"""The optimizing stage. The vendor's compiler is LLVM, so cycles are charged on what that would leave of the code.

A pass rewrites the code where that changes no result and loses no check. Where the machine would do without a step
that the simulator or the debugger still needs, the step stays and is marked absent, which makes it cost nothing.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from meshwright.engine.csl.passes import calls, dead_code, division, hoisting, memory, shaping, subexpressions
from meshwright.engine.csl.passes.graph import Body
from meshwright.engine.csl.values import Variable

__all__ = ["optimize"]


def optimize(bodies: Mapping[int, Body], addressed: Collection[Variable]) -> None:
    """`bodies` are a program's functions, by number. Pointers or DSDs may reach the `addressed` globals."""
    aliases = memory.Aliases(bodies, addressed)
    for body in calls.callees_first(bodies):
        calls.inline_library(body, bodies)
        shaping.rotate_loops(body)
        subexpressions.share(body, aliases)
        has_divided = division.by_constants(body)
        has_hoisted = hoisting.hoist(body, aliases)
        if has_divided or has_hoisted:
            subexpressions.share(body, aliases)
        shaping.unroll_short_loops(body, calls.sizes_of_calls(body, bodies))
        shaping.fold_maps(body)
        dead_code.remove(body, aliases)
        memory.keep_in_registers(body, aliases)
        dead_code.remove(body, aliases)  # the addresses of what is now in registers
        hoisting.reduce_strength(body)
        shaping.predicate(body)
    calls.waive_inlinable(bodies)
