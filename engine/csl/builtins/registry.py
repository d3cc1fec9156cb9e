"""The table of builtins, the checks that all calls share, and helpers for reading their arguments."""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import Enum
from typing import NamedTuple, TypeVar

from meshwright.engine.csl import syntax as s
from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.tables import Usage, settings_of, usage_of
from meshwright.engine.csl.coercion import coerce, known, warn_of_conversion
from meshwright.engine.csl.context import Context, Phase, evaluates
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import parts
from meshwright.engine.csl.values import NOTHING, Operand, Value
from meshwright.engine.diagnostics import plural, suggest
from meshwright.engine.image import descriptors as d
from meshwright.engine.targets.spec import COLORS

_Function = TypeVar("_Function", bound=Callable[..., Operand | None])


class Where(Enum):
    ANYWHERE = "anywhere"
    RUN_TIME = "at run time"
    TOP_LEVEL = "in a top-level comptime block"
    PE = "at run time or in a top-level comptime block"
    LAYOUT = "in a layout block"


class Builtin(NamedTuple):
    function: Callable[..., Operand | None]
    modes: str
    fewest: int
    where: Where
    arch: str | None
    usage: Usage


BUILTINS: dict[str, Builtin] = {}

_READERS: dict[str, Callable[[Context, s.Node], object]] = {
    "v": lambda cx, node: cx.value(node, t.U16),
    "c": Context.constant,
    "t": Context.type,
    "n": lambda cx, node: node,
}

ADDED_IN_2_10 = ("bind_rotating_tasks", "get_sr", "load_to_dsr_xdsr", "load_to_dsr_xdsr_sr")


def builtin(
    name: str, modes: str = "", where: Where = Where.ANYWHERE, arch: str | None = None, usage: Usage | None = None
) -> Callable[[_Function], _Function]:
    """`modes` has a letter for each parameter, saying what the function is given for it:

    `v` an Operand; `c` a Value, evaluated at compile time; `t` a Type; `n` the Node. Those after `?` are optional,
    and `*` repeats the letter before it. Its usage is its row of usage.toml, unless one is given.
    """

    def register(function: _Function) -> _Function:
        fewest = len(modes.partition("?")[0].removesuffix("*"))
        BUILTINS[name] = Builtin(function, modes.replace("?", ""), fewest, where, arch, usage or usage_of(name))
        return function

    return register


@evaluates(s.BuiltinCall)
def _call(cx: Context, node: s.BuiltinCall, wanted: t.Type | None) -> Operand:
    entry = _find(cx, node.name)
    modes, count = entry.modes, len(node.arguments)
    if modes.endswith("*"):
        modes = modes[:-1].ljust(count, modes[-2])
    if not entry.fewest <= count <= len(modes):
        raise type_error(f"@{node.name} takes {_counted_arguments(entry)}, not {count}")
    if entry.where is not Where.ANYWHERE:
        _check_place(cx, node.name, entry.where)
        cx.effects += 1
    arguments = [_READERS[mode](cx, each) for mode, each in zip(modes, node.arguments, strict=False)]
    cx.span = node.span
    if node.name in ADDED_IN_2_10:
        cx.too_new(f"@{node.name}")
    return entry.function(cx, *arguments) or NOTHING


def _counted_arguments(entry: Builtin) -> str:
    if entry.modes.endswith("*"):
        return f"{entry.fewest} or more arguments"
    if len(entry.modes) > entry.fewest:
        return f"{entry.fewest} to {len(entry.modes)} arguments"
    return plural(entry.fewest, "argument")


def not_a_builtin(name: str) -> str:
    """The message for a name, which has its @."""
    hint = suggest(name, [f"@{each}" for each in BUILTINS if not each.startswith("_")])
    return f"{name} is not a builtin that meshwright supports{hint}"


def _find(cx: Context, name: str) -> Builtin:
    entry = BUILTINS.get(name)
    if entry is None or (name[0] == "_" and not cx.frame.module.library):
        raise CslError("unknown-builtin", not_a_builtin(f"@{name}"))
    if entry.arch:
        require_arch(cx, entry.arch, f"@{name}")
    return entry


def _check_place(cx: Context, name: str, where: Where) -> None:
    if not cx.comptime:
        allowed = where in (Where.RUN_TIME, Where.PE)
    elif cx.phase is Phase.TOP_LEVEL:
        allowed = where in (Where.TOP_LEVEL, Where.PE)
    else:
        allowed = cx.phase is Phase.LAYOUT and where is Where.LAYOUT
    if not allowed:
        what = "this function of the library" if name[0] == "_" else f"@{name}"
        raise CslError("misplaced", f"{what} can be called only {where.value}")


def now_or_in_setup(cx: Context, emit: Callable[[], object]) -> None:
    """What a top-level comptime block does to the hardware is done before cycle 0."""
    if cx.comptime:
        cx.tile.setup.append((cx.span, emit))
    else:
        emit()


def require_arch(cx: Context, arch: str, what: str) -> None:
    if cx.spec.arch != arch:
        raise CslError("wrong-target", f"{what} is for {arch} only, and the target is {cx.spec.arch}")


def expect(operand: Operand, what: str, *types: t.Type) -> Operand:
    if operand.type not in types:
        raise type_error(f"{what} must be of type {' or '.join(map(str, types))}, not {operand.type}")
    return operand


def constant(operand: Operand, what: str, *types: t.Type) -> int:
    """The number in an ID or the like."""
    return int(known(expect(operand, what, *types), what).data)


def text(operand: Operand, what: str) -> str:
    return str(known(expect(operand, what, t.STRING), what).data.decode(errors="replace"))


def flag(fields: dict[str, Operand], name: str) -> bool:
    return name in fields and bool(constant(fields[name], f".{name}", t.BOOL))


def integer(operand: Operand, what: str, lowest: int = 0, highest: int = 0xFFFF) -> int:
    number = known(operand, what).data
    if not isinstance(operand.type, t.IntType) or not isinstance(number, int):
        raise type_error(f"{what} must be an integer, not {operand.type}")
    if not lowest <= number <= highest:
        shown = number if number.bit_length() < 128 else "a number this large"
        raise CslError("out-of-range", f"{what} must be from {lowest} to {highest}, not {shown}")
    return number


def number(cx: Context, operand: Operand, what: str, type: t.IntType, exact: bool = True) -> Operand:
    """An integer for a field of the hardware. One known at compile time must fit; any other is cut to size there."""
    if not isinstance(operand.type, t.IntType):
        raise type_error(f"{what} must be an integer, not {operand.type}")
    if isinstance(operand, Value):
        integer(operand, what, int(type.lowest), int(type.highest))
        return coerce(cx, operand, type)
    if operand.type is not type and exact:
        warn_of_conversion(cx, operand.type, type)
    return operand


def routable(operand: Operand, what: str = "the color") -> int:
    color = constant(operand, what, t.COLOR)
    if color >= COLORS:
        raise CslError("out-of-range", f"color {color} cannot be routed; the colors are 0 to {COLORS - 1}")
    return color


def fields_of(cx: Context, operand: Operand | None, what: str, allowed: Collection[str] | None) -> dict[str, Operand]:
    """A configuration struct. A field that holds void counts as absent."""
    if operand is None:
        return {}
    type = operand.type
    if not isinstance(type, t.StructType) or (type.names is None and type.types):
        raise type_error(f"{what} must be a struct with named fields, not {type}")
    cx.spend(len(type.types))
    fields = dict(zip(type.names or (), parts(cx, operand), strict=True))
    if allowed is None:
        return fields
    for name in fields:
        if name not in allowed:
            raise CslError("no-such-member", f"{what} has no setting .{name}{suggest(name, allowed)}")
    return {name: item for name, item in fields.items() if item.type is not t.VOID}


def choice(cx: Context, operand: Operand, what: str, options: Collection[str]) -> str:
    """The one field that is true, as in `.{ .high = true }`."""
    fields = fields_of(cx, operand, what, options)
    chosen = [name for name in fields if flag(fields, name)]
    if len(chosen) != 1:
        raise type_error(f"{what} must set exactly one of {', '.join(f'.{each}' for each in options)} to true")
    return chosen[0]


def priority_of(cx: Context, fields: dict[str, Operand]) -> int:
    if "priority" not in fields:
        return d.LOW
    name = choice(cx, fields["priority"], ".priority", settings_of(".priority"))
    return {"low": d.LOW, "medium": d.MEDIUM, "high": d.HIGH}[name]
