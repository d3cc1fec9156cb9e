"""Compiles the step loop with numba, into one object file. Only the process that builds the loop imports this."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, get_args, get_origin, get_type_hints

from numba import types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin

from meshwright.engine.wafer import loop
from meshwright.engine.wafer.loop import crew, lanes, primitives, step
from meshwright.engine.wafer.loop.state import State
from meshwright.engine.wafer.native_types import LANES, STATE, register_primitives

_SHORT_LINES = 10
"""A function this short is always inlined."""
_ATTRIBUTES = {"apart": ("noinline",), "seldom": ("noinline", "cold")}
_TYPES = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.none,
    State: STATE,
    lanes.Lanes: LANES,
}
_placings: dict[str, str] = {}
"""By the name that numba has given the function."""


@global_compiler_lock  # type: ignore[untyped-decorator]
def object_code() -> bytes:
    """It has the functions `run` and `assist`, in numba's calling convention."""
    entries = {_compiled(each).mangled_name: each.__name__ for each in (step.run, crew.assist)}
    library = _library()
    for function in library._final_module.functions:
        if function.name in entries:
            function.name = entries[function.name]
        elif not function.is_declaration:
            function.linkage = "internal"  # so that LLVM may change how it is called, or drop it
            for attribute in _ATTRIBUTES.get(_placings.get(function.name, ""), ()):
                function.add_function_attribute(attribute)
    library.enable_object_caching()
    library.finalize()
    code: bytes = library.serialize_using_object_code()[2][0]
    return code


@cache
def _library() -> Any:
    """One for all the functions. With one each, as numba would have it, every caller optimizes its callees again."""
    register_primitives()
    for function in _functions():
        call = _signature(function)
        infer_global(function)(type(function.__name__, (ConcreteTemplate,), {"cases": [call]}))
        lower_builtin(function, *call.args)(partial(_call, function))
    return cpu_target.target_context.codegen().create_library("loop")


def _functions() -> Iterator[Callable[..., Any]]:
    for found in pkgutil.iter_modules(loop.__path__, f"{loop.__name__}."):
        module = importlib.import_module(found.name)
        if module not in (primitives, lanes):
            members = inspect.getmembers(module, inspect.isfunction)
            yield from (function for _, function in members if function.__module__ == found.name)


def _signature(function: Callable[..., Any]) -> Any:
    *arguments, result = map(_type, get_type_hints(function).values())
    return signature(result, *arguments)


def _type(annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        return types.Tuple([_type(each) for each in get_args(annotation)])
    return _TYPES[annotation]


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    library, call, flags = _library(), _signature(function), compiler.Flags()
    placing = getattr(function, "placing", None)
    is_short = len({line for *_, line in function.__code__.co_lines()}) <= _SHORT_LINES
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    flags.forceinline = placing == "inlined" or (is_short and not placing)
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, call.args, call.return_type, flags, {}, library=library).fndesc


def _call(function: Callable[..., Any], context: Any, builder: Any, call: Any, values: Any) -> Any:
    description = _compiled(function)
    _placings[description.mangled_name] = getattr(function, "placing", "")
    return context.call_internal_no_propagate(builder, description, call, values)[1]
