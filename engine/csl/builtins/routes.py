"""Reads a color's configuration: its route, switch positions and filter."""

from __future__ import annotations

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import (
    Where,
    builtin,
    choice,
    constant,
    fields_of,
    flag,
    integer,
    require_arch,
    routable,
)
from meshwright.engine.csl.builtins.tables import settings_of
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.problems import CslError, type_error, unsupported
from meshwright.engine.csl.storage import parts
from meshwright.engine.csl.values import Operand, Value
from meshwright.engine.diagnostics import Note
from meshwright.engine.geometry import Direction
from meshwright.engine.image.routes import Filter, FilterKind, PopMode, Position, Route

_SIDE_BITS = 5
_FIRST_FILTER_ID = 8


def read_route(cx: Context, color: int, configuration: Value) -> Route:
    fields = fields_of(cx, configuration, "a color's configuration", settings_of("color"))
    if "routes" not in fields:
        raise type_error("a color's configuration needs .routes")
    is_mask = isinstance(fields["routes"].type, t.IntType)
    settings = {} if is_mask else fields_of(cx, fields["routes"], ".routes", settings_of(".routes"))
    settings |= fields_of(cx, fields.get("switches"), ".switches", settings_of(".switches"))
    if "ce_inject" in settings:
        raise unsupported("CE inject mode")
    positions = [_masked(fields["routes"]) if is_mask else _sides(cx, settings)]
    positions += [_position(cx, name, settings.get(name)) for name in ("pos1", "pos2", "pos3")]
    while len(positions) > 1 and positions[-1] == Position():
        positions.pop()
    if len(positions) > 1 and color not in cx.spec.switch_colors:
        capable = ", ".join(map(str, cx.spec.switch_colors))
        raise CslError("no-switch", f"color {color} has no switch on {cx.spec.arch}; these do: {capable}")
    swap_x, swap_y = flag(settings, "color_swap_x"), flag(settings, "color_swap_y")
    if swap_x or swap_y:
        require_arch(cx, "wse2", "color swap")
    modes = settings_of(".pop_mode")
    pop = choice(cx, settings["pop_mode"], ".pop_mode", modes) if "pop_mode" in settings else "no_pop"
    return Route(
        positions=tuple(positions),
        start=_setting(settings, "current_switch_pos", highest=3),
        ring=flag(settings, "ring_mode"),
        pop=PopMode[pop.upper()],
        swap_x=swap_x,
        swap_y=swap_y,
        teardown=flag(fields, "teardown"),
        filter=_filter(cx, fields["filter"]) if "filter" in fields else Filter(),
        span=cx.span,
    )


def _setting(fields: dict[str, Operand], name: str, default: int = 0, highest: int = 0xFFFF) -> int:
    return integer(fields[name], f".{name}", 0, highest) if name in fields else default


def _masked(operand: Operand) -> Position:
    """The bits of `<directions>`, which are those of the route register."""
    rx, tx = divmod(integer(operand, "a route's mask", 0, (1 << 2 * _SIDE_BITS) - 1), 1 << _SIDE_BITS)
    return Position(Direction(rx), Direction(tx))


def _sides(cx: Context, fields: dict[str, Operand]) -> Position:
    return Position(
        *(_directions(cx, name, fields[name]) if name in fields else Direction.NONE for name in ("rx", "tx"))
    )


def _directions(cx: Context, name: str, operand: Operand) -> Direction:
    several = isinstance(operand.type, t.StructType | t.ArrayType)
    bits = [constant(each, f"each of .{name}", t.DIRECTION) for each in (parts(cx, operand) if several else [operand])]
    if len(set(bits)) < len(bits):
        raise CslError("redeclared", f".{name} names a direction twice")
    return Direction(sum(bits))


def _position(cx: Context, name: str, operand: Operand | None) -> Position:
    if operand is None:
        return Position()
    if isinstance(operand.type, t.IntType):
        position = _masked(operand)
    else:
        fields = fields_of(cx, operand, f".{name}", settings_of(f".{name}"))
        position = Position() if flag(fields, "invalid") else _sides(cx, fields)
        if "invalid" in fields and not flag(fields, "invalid"):
            cx.breach("invalid-is-true", f"the .invalid of .{name} can only be true; leave it out")
    if len(position.rx) > 1:
        raise type_error(f".{name} can receive from only one direction")
    if position.rx and position.tx:
        require_arch(cx, "wse3", "a switch position that changes both .rx and .tx")
    return position


def _filter(cx: Context, operand: Operand) -> Filter:
    fields = fields_of(cx, operand, ".filter", None)
    if not fields:
        return Filter()
    if "kind" not in fields:
        raise type_error("a filter needs a .kind")
    kind = choice(cx, fields["kind"], "a filter's .kind", settings_of(".kind"))
    fields = fields_of(cx, operand, f"a {kind} filter", settings_of(kind))
    flag(fields, "fast_mode")  # it changes only the machine's timing
    return Filter(
        kind=FilterKind[kind.upper()],
        counter=_setting(fields, "init_counter"),
        limit1=_setting(fields, "limit1"),
        limit2=_setting(fields, "limit2", -1),
        lowest=_setting(fields, "min_idx"),
        highest=_setting(fields, "max_idx" if kind == "range" else "max_counter"),
        counted=flag(fields, "count_data") + 2 * flag(fields, "count_control"),
        filter_control=flag(fields, "filter_control"),
    )


@builtin("set_local_color_config", "cc", Where.TOP_LEVEL)
def _set_local_color_config(cx: Context, color: Value, configuration: Value) -> None:
    number = routable(color)
    if number in cx.tile.routes:
        note = Note("first here", cx.tile.routes[number].span)
        raise CslError("route-conflict", f"color {number} is configured twice", None, note)
    cx.tile.routes[number] = read_route(cx, number, configuration)


@builtin("get_filter_id", "c")
def _get_filter_id(cx: Context, color: Value) -> Operand:
    """A simulated PE has a filter for each color, numbered past the machine's own."""
    number = routable(color)
    cx.tile.filters_used.setdefault(number, cx.span)
    return Value(t.U16, _FIRST_FILTER_ID + number)
