"""The rules that can be checked only once all of a kernel is known."""

from __future__ import annotations

from meshwright.engine.csl.builtins.extents import check_held_extents
from meshwright.engine.csl.builtins.operand_forms import PACKS
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.library import is_library
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.tile import Binding
from meshwright.engine.diagnostics import Note, Span
from meshwright.engine.image.program import TaskKind
from meshwright.engine.targets.spec import MEMCPY_CONTROL_TASKS, TEARDOWN_TASK


def check_tile(cx: Context) -> None:
    _check_bindings(cx)
    _check_queues(cx)
    _check_dsrs(cx)
    check_held_extents(cx)
    if cx.tile.memcpy:
        _check_memcpy(cx)
    _check_link_names(cx)


def _check_link_names(cx: Context) -> None:
    declarations = [each for module in cx.tile.modules for each in module.source.declarations.values()]
    exported = {each.span for each in declarations if each.storage == "export"}
    for variable in cx.tile.kept:
        if variable.span in exported and (span := cx.tile.link_names.get(variable.name)):
            cx.breach("shared-link-name", f"an export is linked as {variable.name!r} too; choose another name", span)


def _check_bindings(cx: Context) -> None:
    tile = cx.tile
    bound: dict[tuple[int, bool], Binding] = {}
    for each in tile.bindings:
        first = bound.setdefault((each.id, each.kind is TaskKind.CONTROL and tile.control_stride is not None), each)
        if first is not each:
            note = Note(f"{first.function.name!r} is bound to it here, as a {first.kind} task", first.span)
            cx.report(CslError("task-conflict", f"task ID {each.id} is bound twice", each.span, note))
        if each.kind is TaskKind.DATA and cx.spec.queues_own_colors and each.id not in tile.input_queues:
            message = f"input queue {each.id} starts {each.function.name!r}, but @initialize_queue gives it no color"
            cx.warn("unbound-queue", message, each.span)
    handlers = [*tile.teardown_handlers.values(), *tile.flush_handlers.values()]
    if handlers and (task := bound.get((TEARDOWN_TASK, False))):
        message = f"task ID {TEARDOWN_TASK} runs the teardown and empty-queue handlers, so no task can be bound to it"
        cx.report(CslError("task-conflict", message, task.span, Note("a handler is set here", handlers[0].span)))
    for id, span in tile.activations.items():
        if (id, False) not in bound and not (handlers and id == TEARDOWN_TASK):
            cx.warn("unbound-task", f"task ID {id} is activated, but no task is bound to it", span)


def _check_queues(cx: Context) -> None:
    tile = cx.tile
    owners: dict[int | None, int] = {}
    for queue in tile.input_queues.values():
        if (first := owners.setdefault(queue.color, queue.id)) != queue.id:
            message = f"color {queue.color} is bound to both input queue {first} and input queue {queue.id}"
            cx.warn("queue-conflict", message, queue.span, Note("first here", tile.input_queues[first].span))
    if cx.spec.queues_own_colors:
        return
    for use in tile.fabric_uses:
        if not use.sends and use.color is not None and use.queue is not None and use.queue not in tile.input_queues:
            message = f"input queue {use.queue} gets no color there unless @initialize_queue binds it to {use.color}"
            cx.differs("queue-not-initialized", message, use.span)


def _check_dsrs(cx: Context) -> None:
    tile = cx.tile
    for use in tile.dsr_uses:
        fabric = [name for name in use.dsrs if name in tile.fabric_dsrs]
        if use.may_pack and fabric and all(tile.fabric_dsrs[name] for name in fabric):
            cx.differs("packs-by-default", PACKS, use.span)
        if use.wants_async and fabric and tile.async_dsrs.isdisjoint(fabric):
            message = f"on the machine this blocks, since the DSR {fabric[0]} is never loaded with .async = true"
            cx.warn("not-async", message, use.span, Note("it is loaded here", tile.dsr_loads[fabric[0]]))
    for name in tile.dsrs:
        if name not in tile.dsr_loads and not name.startswith("@"):
            cx.warn("unloaded-dsr", f"the DSR {name} is used, but never loaded", Span(tile.modules[0].source.path))
    for name, (first, *others) in tile.reserved_dsrs.items():
        if name in tile.preloaded_dsrs:
            message = f"the DSR {name} is loaded before the program starts, but a library overwrites it on the machine"
            cx.warn("dsr-conflict", message, tile.preloaded_dsrs[name], Note("imported here", first))
        for span in others:
            if span != first:
                message = "this import shares a DSR with another, so on the machine the two must never run at once"
                cx.warn("dsr-conflict", message, span, Note(f"also uses the DSR {name}", first))


def _check_memcpy(cx: Context) -> None:
    """What memcpy binds or initializes cannot be had again. What it only uses compiles, and so gets a warning."""
    tile, note = cx.tile, Note("imported here", cx.tile.memcpy)

    def shared(what: str, span: Span | None) -> None:
        if span and not is_library(span.file):
            cx.warn("memcpy-reserved", f"memcpy uses {what} on the machine", span, note)

    def taken(what: str, span: Span | None) -> None:
        cx.breach("memcpy-ids", f"memcpy has {what}; choose another", span, note)

    for use in tile.fabric_uses:
        if use.microthread == 0:
            shared("microthread 0", use.span)
    for each in tile.bindings:
        if each.id in (MEMCPY_CONTROL_TASKS if each.kind is TaskKind.CONTROL else cx.spec.memcpy_tasks):
            taken(f"task ID {each.id}", each.span)
    if not cx.spec.queues_own_colors:
        if 0 in tile.input_queues:
            shared("input queue 0", tile.input_queues[0].span)
        return
    for side, queues, ids in (("input", tile.input_queues, (0, 1)), ("output", tile.output_queues, (0,))):
        for id in (id for id in ids if id in queues):
            taken(f"{side} queue {id}", queues[id].span)
