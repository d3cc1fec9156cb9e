"""Mistakes that the routes and the code show before a run. The vendor's compiler accepts them, so all are warnings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import Diagnostic, Note, Span, fold, warning
from meshwright.engine.geometry import COMPASS, Direction, Point
from meshwright.engine.image import descriptors, registers
from meshwright.engine.image.bytecode import Op, Register
from meshwright.engine.image.program import Program, TaskKind
from meshwright.engine.image.wafer import WaferImage
from meshwright.engine.targets.spec import TEARDOWN_TASK
from meshwright.engine.wafer.debug.color_names import with_color_names
from meshwright.engine.wafer.debug.resources import color_of
from meshwright.engine.wafer.records import reroutes

Mask = NDArray[np.bool_]
_ANY = int(~Direction.NONE)
_OUTWARD = int(~Direction.RAMP)
_MOST_PES = 1000


class _Use(NamedTuple):
    """A line that sends or receives on a color."""

    sends: bool
    color: int | None
    """None where it is only known at run time."""
    span: Span | None


def check_image(image: WaferImage) -> list[Diagnostic]:
    changes_routes = np.array([*map(reroutes, image.programs), False])[image.program_at]
    uses = [_uses(program, image) for program in image.programs]
    planes = {color: _Plane(image, color, changes_routes) for color in sorted(image.routes.planes)}
    found: list[Diagnostic] = []
    for color, plane in planes.items():
        senders = [any(use.sends and use.color in (color, None) for use in own) for own in uses]
        found += *plane.dead_ends(np.array([*senders, False])[image.program_at]), *plane.loops()
    found += _unrouted_uses(image, planes, uses, changes_routes)
    found += _colors_that_are_task_ids(image, planes)
    found += _queue_mistakes(image)
    return with_color_names(image, fold(found))


def _points(mask: Mask) -> list[Point]:
    return [Point(int(x), int(y)) for y, x in np.argwhere(mask)[:_MOST_PES]]


def _shifted(values: NDArray[np.generic], direction: Direction) -> NDArray[np.generic]:
    """What each PE's neighbor in that direction has; 0 past the edge."""
    x, y = Point(1, 1).toward(direction)
    return np.pad(values, 1)[y : y + values.shape[0], x : x + values.shape[1]]


class _Plane:
    """One color's ports over all switch positions. A PE that swaps colors or reroutes at run time may do anything."""

    def __init__(self, image: WaferImage, color: int, changes_routes: Mask) -> None:
        self._image, self.color = image, color
        routes, self._indexes = image.routes.routes, image.routes.planes[color]
        used = [index for index in np.unique(self._indexes).tolist() if index >= 0]
        table = np.zeros((3, len(routes) + 1), np.uint8)
        for index in used:
            table[:, index] = routes[index].rx, routes[index].tx, len(routes[index].positions) == 1
        self.rx, self.tx, plain = table[:, self._indexes]
        swaps = np.array([*(route.swap_x or route.swap_y for route in routes), False])
        self._unknown = changes_routes | swaps[self._indexes]
        if color ^ 1 in image.routes.planes:
            self._unknown |= swaps[image.routes.planes[color ^ 1]]
        self.torn_down: Mask = np.array([*(route.teardown for route in routes), False])[self._indexes]
        """Where it starts frozen, so that its route is only a placeholder."""
        self._plain = (plain > 0) & ~self._unknown

    def _facing(self, ports: NDArray[np.uint8], direction: Direction) -> Mask:
        """Whether the neighbor in a direction has the port that faces back."""
        neighbors = _shifted(np.where(self._unknown, _ANY, ports), direction).astype(np.uint8)
        facing: Mask = neighbors & int(direction.opposite) > 0
        return facing

    def fed(self) -> Mask:
        """Whether anything leads into each PE."""
        fed: Mask = self._unknown | (self.rx & int(Direction.RAMP | Direction.HOST) > 0)
        for direction in COMPASS:
            fed |= (self.rx & int(direction) > 0) & self._facing(self.tx, direction)
        return fed

    def dead_ends(self, senders: Mask) -> Iterator[Diagnostic]:
        candidates = self.fed() & ~self._unknown & (senders | (self.rx != int(Direction.RAMP)))
        inside = np.zeros(self.rx.shape, bool)
        inside[(self._image.memcpy or self._image.bounds).slices] = self._image.memcpy is not None
        leaving = sum(int(each) * (inside & ~_shifted(inside, each).astype(bool)) for each in COMPASS)
        vanishing = np.where(self.tx & ~np.asarray(leaving) > 0, leaving, 0)
        for direction in COMPASS:
            dead = candidates & (self.tx & ~vanishing & int(direction) > 0) & ~self._facing(self.rx, direction)
            for index in np.unique(self._indexes[dead]).tolist():
                pes, route = _points(dead & (self._indexes == index)), self._image.routes.routes[index]
                there = pes[0].toward(direction)
                other = self._image.routes.get(*there, self.color)
                has = f"routes it {' | '.join(map(str, other.positions))}" if other else "has no route for it"
                message = (
                    f"color {self.color} is sent {str(direction.name).lower()} to a PE that does not take it, "
                    "so the first wavelet to go that way blocks the color"
                )
                note = Note(f"PE {there} {has}", other.span if other else None, there)
                yield warning("dead-end-route", message, route.span, pes, [note])

    def loops(self) -> Iterator[Diagnostic]:
        """Each PE points at one that feeds it. After enough doublings, only pointers into a loop are left."""
        size, width = self.rx.size, self._image.width
        places = np.arange(size).reshape(self.rx.shape)
        feeders = np.full(self.rx.shape, size)
        for direction in COMPASS:
            dx, dy = Point(0, 0).toward(direction)
            linked = self._plain & (self.rx & int(direction) > 0) & self._facing(self.tx, direction)
            feeders = np.where(linked, places + dy * width + dx, feeders)
        pointers = np.append(feeders.ravel(), size)
        for _ in range(size.bit_length()):
            if not (pointers < size).any():
                return
            pointers = pointers[pointers]
        looping = np.isin(places, pointers)
        if pes := _points(looping):
            route = self._image.routes.get(*pes[0], self.color)
            message = f"color {self.color} is routed in a loop, so its wavelets go round for ever or jam it"
            yield warning("route-loop", message, route.span if route else None, pes)


@lru_cache(maxsize=1024)
def _lines_never_run(program: Program) -> set[Span | None]:
    """Those of the local tasks that nothing activates, as where a param picks one of a kernel's roles."""
    activated: set[object] = {
        *program.activated,
        *(task for fifo in program.fifos for task in (fifo.on_push, fifo.on_pop)),
    }
    for each in program.code:
        if each.op in (Op.ACTIVATE, Op.VECTOR, Op.LOAD_DSR):
            last = each.arguments[-1]
            if isinstance(last, Register):
                return set()
            fields = (descriptors.ON_DONE_ACTIVATE, descriptors.ON_CONTROL_TASK)
            activated |= {last} if each.op is Op.ACTIVATE else {(last >> field & 0xFF) - 1 for field in fields}
    never = (task for task in program.tasks if task.kind is TaskKind.LOCAL and task.id not in activated)
    functions = [program.functions[task.function] for task in never if task.id != TEARDOWN_TASK]
    return {each.span for function in functions for each in program.code[function.start : function.end]}


def _uses(program: Program, image: WaferImage) -> set[_Use]:
    owns = image.target.wafer.queues_own_colors
    idle = _lines_never_run(program)
    uses = {(use.sends, color_of(program, use, owns), use.span) for use in program.fabric_uses if use.span not in idle}
    queues = {queue.id: queue.color for queue in program.input_queues}
    data_tasks = (task for task in program.tasks if task.kind is TaskKind.DATA)
    uses |= {(False, queues.get(task.id) if owns else task.id, task.span) for task in data_tasks}
    return {_Use(sends, color, span) for sends, color, span in uses}


def _unrouted_uses(
    image: WaferImage, planes: dict[int, _Plane], uses: list[set[_Use]], changes_routes: Mask
) -> Iterator[Diagnostic]:
    """Kernels often keep edge PEs off a line at run time, so a missing route counts only if the line works nowhere."""
    working: dict[tuple[bool, int | None], set[int]] = defaultdict(set)
    forwarding: dict[int | None, set[int]] = defaultdict(set)
    for color, plane in planes.items():
        forwarding[color] = set(np.unique(image.program_at[plane.tx & _OUTWARD > 0]).tolist())
        sends, receives = plane.rx & int(Direction.RAMP) > 0, (plane.tx & int(Direction.RAMP) > 0) & plane.fed()
        for is_send, mask in ((True, sends), (False, receives)):
            working[is_send, color] = set(np.unique(image.program_at[mask | plane.torn_down]).tolist())
    lines: dict[tuple[bool, Span | None], list[tuple[int, _Use]]] = defaultdict(list)
    for index in np.unique(image.program_at[~changes_routes]).tolist():
        for use in sorted((use for use in uses[index] if use.color is not None), key=str) if index >= 0 else ():
            lines[use.sends, use.span].append((index, use))
    for users in lines.values():
        broken = [(index, use) for index, use in users if index not in working[use.sends, use.color]]
        if len(broken) < len(users):
            broken = [(index, use) for index, use in broken if use.sends and index in forwarding[use.color]]
            broken = [(index, use) for index, use in broken if not asks_its_place(image.programs[index])]
        for index, use in broken[:1]:
            yield _unrouted(image, use, _points(image.program_at == index))


def asks_its_place(program: Program) -> bool:
    places = (registers.FABRIC_X, registers.FABRIC_Y)
    return any(each.op is Op.GET_CONFIG and each.arguments[0] in places for each in program.code)


def _unrouted(image: WaferImage, use: _Use, pes: list[Point]) -> Diagnostic:
    route = image.routes.get(*pes[0], use.color or 0)
    has = f"its route there is {' | '.join(map(str, route.positions))}" if route else "it has no route there"
    notes = [Note("the route is set here", route.span)] if route and route.span else []
    if use.sends:
        message = f"this sends on color {use.color}, which the router does not take from RAMP: {has}"
        return warning("unrouted-send", message, use.span, pes, notes)
    message = f"this receives on color {use.color}, but no route brings that to the PE's RAMP: {has}"
    return warning("unreached-receiver", message, use.span, pes, notes)


def _colors_that_are_task_ids(image: WaferImage, planes: dict[int, _Plane]) -> Iterator[Diagnostic]:
    if image.target.wafer.queues_own_colors:
        return
    for color, plane in planes.items():
        arrives = plane.tx & int(Direction.RAMP) > 0
        for index in np.unique(image.program_at[arrives]).tolist():
            for task in image.programs[index].tasks if index >= 0 else ():
                if task.kind is TaskKind.LOCAL and task.id == color:
                    message = f"ID {color} is also a color that this PE receives, whose data would start it on WSE-2"
                    yield warning("task-color", message, task.span, _points(arrives & (image.program_at == index)))


def _queue_mistakes(image: WaferImage) -> Iterator[Diagnostic]:
    unbound: dict[tuple[bool, Span | None], tuple[str, int]] = {}
    bound = set()
    for index, program in enumerate(image.programs):
        if reroutes(program):
            continue
        for use in program.fabric_uses:
            if use.color is not None and not image.target.wafer.queues_own_colors:
                continue  # there the DSD's own color decides
            side, queues = ("output", program.output_queues) if use.sends else ("input", program.input_queues)
            queue = next((each for each in queues if each.id == use.queue), None)
            if queue is None and use.queue is not None:
                unbound.setdefault((use.sends, use.span), (f"{side} queue {use.queue}", index))
                continue
            bound.add((use.sends, use.span))
            if queue and use.color is not None and use.color != queue.color:
                message = (
                    f"this DSD names color {use.color}, but {side} queue {queue.id} is bound to color {queue.color}, "
                    "and on WSE-3 the queue decides"
                )
                note = Note("the queue is bound here", queue.span)
                yield warning("queue-color", message, use.span, _points(image.program_at == index), [note])
    for (sends, span), (name, index) in unbound.items():
        if (sends, span) not in bound:
            message = f"{name} is used but never bound to a color with @initialize_queue"
            yield warning("unbound-queue", message, span, _points(image.program_at == index))
