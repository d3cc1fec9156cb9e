"""Everything about one PE, as the rows of the inspector."""

from __future__ import annotations

from collections.abc import Iterator

from meshwright.engine.diagnostics import plural
from meshwright.engine.geometry import Point
from meshwright.engine.image.program import Program, Symbol, TaskKind
from meshwright.engine.image.routes import Position
from meshwright.engine.runs.views import Entry, Inspection, Origin
from meshwright.engine.wafer.arena import Arena, Call, Wavelet
from meshwright.engine.wafer.debug import activity, values
from meshwright.engine.wafer.debug.expressions import local_data
from meshwright.engine.wafer.debug.resources import color_name, resources
from meshwright.engine.wafer.loop import fields as F


def inspect(arena: Arena, point: Point, as_hex: bool, host: tuple[Entry, ...] = ()) -> Inspection:
    point = Point(*point)
    pe, region, program = arena.pe(*point), arena.image.region_at(*point), arena.image.program(*point)
    title = f"PE {point}"
    if region:
        title += "  {}[{},{}]".format(region.name, *region.own(point))
    if not pe:
        return Inspection(point, title, (Entry("unused"), *host))
    groups = {"Router": _router(arena, pe, as_hex), "Queues": _queues(arena, pe, as_hex)}
    if program is None:
        return Inspection(point, title, (*host, *_groups(groups)))
    *tables, memory = resources(arena.image, point)
    groups = {
        "Variables": _variables(arena, pe, program, as_hex),
        "Calls": (_call(arena, pe, call, as_hex) for call in arena.calls(pe)),
        **groups,
        "Tasks": _tasks(arena, pe, program),
        "Params": (Entry(name, value) for name, value in arena.image.params_at(*point).items()),
        "Layout": iter([Entry("set at", program.set_at.brief, span=program.set_at)] if program.set_at else []),
        "Resources": iter(tables),
    }
    threads = arena.threads(pe)
    span = arena.line(pe) or (arena.span(arena.state.w[threads[0] + F.THREAD_PC]) if threads else None)
    return Inspection(point, title, (*_status(arena, pe, as_hex), *host, *_groups(groups), memory), span)


def _groups(groups: dict[str, Iterator[Entry]]) -> Iterator[Entry]:
    return (Entry(label, children=rows) for label, entries in groups.items() if (rows := tuple(entries)))


def _status(arena: Arena, pe: int, as_hex: bool) -> Iterator[Entry]:
    w, calls, span = arena.state.w, arena.calls(pe), arena.line(pe)
    if calls:
        yield Entry("task", f"{calls[-1].function.name}  {span.brief if span else ''}", span=span)
    else:
        yield Entry("task", "none")
    if w[pe + F.LAST_WAVELET + F.READY]:
        yield _wavelet(arena.wavelet_at(pe + F.LAST_WAVELET), as_hex)._replace(label="last took")
    for thread in arena.threads(pe):
        pc, microthread, need = w[thread + F.THREAD_PC], w[thread + F.MICROTHREAD], activity.need_of(arena, pe, thread)
        span = arena.span(pc)
        owner = "main thread" if thread == w[pe + F.THREADS] else f"microthread {microthread}".removesuffix(" -1")
        value = f"{activity.operation_name(arena, pc)} {activity.progress(arena, thread)}  {span.brief if span else ''}"
        yield Entry(owner, value, span=span)
        if need:
            yield Entry("waits", f"for {need}", span=span)


def _variables(arena: Arena, pe: int, program: Program, as_hex: bool) -> Iterator[Entry]:
    """The kernel's own, and then a row for each module that it imports."""
    memory = arena.memory(pe)

    def rows(symbols: list[Symbol], prefix: str) -> Iterator[Entry]:
        modules: dict[str, list[Symbol]] = {}
        for symbol in symbols:
            name, dot, _ = symbol.name.removeprefix(prefix).partition(".")
            if dot:
                modules.setdefault(name, []).append(symbol)
            else:
                data = memory[symbol.address : symbol.address + symbol.type.size]
                yield values.entry(name, data, symbol.type, as_hex, symbol.address)._replace(span=symbol.span)
        for name, members in modules.items():
            yield Entry(
                f"{name}.", type=plural(len(members), "variable"), children=tuple(rows(members, f"{prefix}{name}."))
            )

    return rows(sorted((each for each in program.symbols if not each.library), key=lambda each: not each.mutable), "")


def _call(arena: Arena, pe: int, call: Call, as_hex: bool) -> Entry:
    rows = [
        values.entry(
            each.name,
            local_data(arena, pe, call, each),
            each.type,
            as_hex,
            0 if each.in_register else call.frame + each.place,
        )
        for each in call.function.locals
        if each.start <= call.instruction < each.end
    ]
    return Entry(call.function.name, call.span.brief if call.span else "", children=tuple(rows), span=call.span)


def _router(arena: Arena, pe: int, as_hex: bool) -> Iterator[Entry]:
    w = arena.state.w
    for color, slot in arena.slots(pe).items():
        positions, current = activity.positions(arena, slot), w[slot + F.CURRENT]
        valid = [(number, position) for number, position in enumerate(positions) if position != Position()]
        if not valid:
            continue
        value, rows = str(positions[current]), []
        if len(valid) > 1:
            value += f"  position {current}"
            rows += [Entry(f"position {number}", str(position)) for number, position in valid]
        if w[slot + F.MODE] & F.FROZEN:
            value += "  in teardown"
        rows.append(Entry("passed", f"{w[slot + F.TOTAL] - w[slot + F.COUNT]:,}"))
        route = arena.image.routes.get(*arena.point(pe), color)
        row = _ring(arena, slot, f"{color} {color_name(arena.image, arena.point(pe), color)}".strip(), value, as_hex)
        yield row._replace(children=(*row.children, *rows), span=route.span if route else None)


def _queues(arena: Arena, pe: int, as_hex: bool) -> Iterator[Entry]:
    w = arena.state.w
    for color, slot in arena.slots(pe).items():
        ring = w[slot + F.NEXT + F.RAMP_PORT]
        if ring and (0 <= w[ring + F.QUEUE] < F.QUEUES or w[ring + F.TOTAL] or w[slot + F.TX] & F.RAMP):
            number = w[ring + F.QUEUE]
            label = {-1: "unbound", F.QUEUES: "input"}.get(number, f"input {number}")
            yield _ring(arena, ring, label, f"color {color}", as_hex)
        for label, field in (("from host", F.HOST_INPUT), ("to host", F.NEXT + F.HOST_PORT)):
            if w[slot + field]:
                yield _ring(arena, w[slot + field], label, f"color {color}", as_hex)
    for ring in arena.output_queues(pe):
        number, color = w[ring + F.QUEUE], w[ring + F.COLOR]
        if color >= 0 or w[ring + F.TOTAL]:
            label = f"output {number}" if number < F.QUEUES else "output"
            yield _ring(arena, ring, label, f"color {color}" if color >= 0 else "", as_hex)


def _ring(arena: Arena, ring: int, label: str, value: str, as_hex: bool) -> Entry:
    w = arena.state.w
    wavelets = tuple(_wavelet(each, as_hex) for each in arena.wavelets(ring))
    return Entry(label, value, children=wavelets, gauge=(w[ring + F.COUNT], w[ring + F.DEPTH]))


def _wavelet(wavelet: Wavelet, as_hex: bool) -> Entry:
    text = f"0x{wavelet.payload:08x}" if as_hex or wavelet.control else values.word_text(wavelet.payload)
    sender = wavelet.sender or "the host"
    label = "control" if wavelet.control else "wavelet"
    origin = Origin(wavelet.sender, wavelet.sent) if wavelet.sender else None
    return Entry(label, f"{text}  from {sender} at {wavelet.sent}", span=wavelet.span, origin=origin)


def _tasks(arena: Arena, pe: int, program: Program) -> Iterator[Entry]:
    w = arena.state.w
    for task in program.tasks:
        function, states = program.functions[task.function], []
        if task.kind is not TaskKind.CONTROL:
            masks = {"active": w[pe + F.ACTIVE], "blocked": ~w[pe + F.UNBLOCKED]}
            states = [state for state, mask in masks.items() if mask >> task.id & 1]
        yield Entry(function.name, ", ".join(states), f"{task.kind} {task.id}", span=function.span)
