"""Colors, queues and tasks."""

from __future__ import annotations

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import (
    Where,
    builtin,
    constant,
    expect,
    fields_of,
    integer,
    now_or_in_setup,
    number,
    priority_of,
    require_arch,
    routable,
)
from meshwright.engine.csl.builtins.tables import settings_of
from meshwright.engine.csl.coercion import known
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.modules import Function
from meshwright.engine.csl.operators import binary
from meshwright.engine.csl.problems import CslError, type_error
from meshwright.engine.csl.storage import word
from meshwright.engine.csl.tile import Binding, Handler, Rotation
from meshwright.engine.csl.values import Operand, Value
from meshwright.engine.diagnostics import Note
from meshwright.engine.image.bytecode import MICROTHREAD_TASKS, Op
from meshwright.engine.image.program import Queue, TaskKind
from meshwright.engine.image.registers import FLUSH_REQUEST, QUEUE_PRIORITY, QUEUE_PRIORITY_SHIFT
from meshwright.engine.targets.spec import COLORS, MICROTHREADS

LAST_LOCAL_TASK = 30
LAST_CONTROL_TASK = 63
_NO_COLOR = 32
"""SDK 1.x programs write `@get_color(32)` for a color that is not used."""
_OUTPUT_FLUSHES = 8
_ROTATIONS = 2


def _identifier(cx: Context, type: t.Type, operand: Operand, lowest: int, highest: int) -> Operand:
    article = "an" if type in (t.INPUT_QUEUE, t.OUTPUT_QUEUE) else "a"
    what = f"on {cx.spec.arch}, {article} {type}"
    if isinstance(operand, Value):
        return Value(type, integer(operand, what, lowest, highest))
    if type in (t.INPUT_QUEUE, t.OUTPUT_QUEUE):
        cx.breach("queue-not-comptime", "a queue's number must be comptime; choose among queues with `if`")
    return number(cx, operand, what, t.U16)._replace(type=type)


@builtin("get_color", "v")
def _get_color(cx: Context, id: Operand) -> Operand:
    """Before SDK 1.2, which brought WSE-3 into use, colors past the routable ones named tasks."""
    unused = isinstance(id, Value) and id.data == _NO_COLOR
    color = _identifier(cx, t.COLOR, id, 0, LAST_CONTROL_TASK if unused or cx.spec.arch == "wse2" else COLORS - 1)
    if isinstance(color, Value) and color.data >= COLORS and not unused:
        cx.breach("unroutable-color", f"there is no color {color.data}; the colors are 0 to {COLORS - 1}")
    return color


@builtin("get_color_id", "v")
def _get_color_id(cx: Context, color: Operand) -> Operand:
    cx.breach("get-color-id", "@get_color_id is gone; use @get_int")
    return expect(color, "the argument", t.COLOR)._replace(type=t.U16)


def queue_of(cx: Context, operand: Operand, type: t.Type) -> Operand:
    if isinstance(operand.type, t.IntType):
        cx.breach("integer-as-queue", f"a queue cannot be named by an integer; use @get_{type}")
        return (_get_input_queue if type is t.INPUT_QUEUE else _get_output_queue)(cx, operand)
    return expect(operand, f".{type}", type)


@builtin("get_input_queue", "v")
def _get_input_queue(cx: Context, id: Operand) -> Operand:
    return _identifier(cx, t.INPUT_QUEUE, id, 0, len(cx.spec.input_queue_depths) - 1)


@builtin("get_output_queue", "v")
def _get_output_queue(cx: Context, id: Operand) -> Operand:
    return _identifier(cx, t.OUTPUT_QUEUE, id, 0, len(cx.spec.output_queue_depths) - 1)


@builtin("get_local_task_id", "v")
def _get_local_task_id(cx: Context, id: Operand) -> Operand:
    return _identifier(cx, t.LOCAL_TASK_ID, id, cx.spec.first_local_task, LAST_LOCAL_TASK)


@builtin("get_control_task_id", "v")
def _get_control_task_id(cx: Context, id: Operand) -> Operand:
    return _identifier(cx, t.CONTROL_TASK_ID, id, 0, LAST_CONTROL_TASK)


@builtin("get_ut_id", "v", arch="wse3")
def _get_ut_id(cx: Context, id: Operand) -> Operand:
    return _identifier(cx, t.UT_ID, id, 0, MICROTHREADS - 1)


def _channel(cx: Context) -> t.Type:
    """What a data task's ID is made from."""
    return t.INPUT_QUEUE if cx.spec.queues_own_colors else t.COLOR


@builtin("get_data_task_id", "v")
def _get_data_task_id(cx: Context, channel: Operand) -> Operand:
    return expect(channel, f"on {cx.spec.arch}, the argument", _channel(cx))._replace(type=t.DATA_TASK_ID)


def _task(operand: Operand) -> Function | None:
    return operand.data if isinstance(operand, Value) and isinstance(operand.data, Function) else None


def _bind(cx: Context, kind: TaskKind, task: Value, id: Value, id_type: t.Type) -> None:
    function, number = _task(task), constant(id, "the ID", id_type)
    if function is None or not isinstance(function.type, t.FunctionType) or not function.type.is_task:
        raise type_error(f"only a task can be bound, not a value of type {task.type}")
    parameters = function.type.parameters
    if function.type.result is not t.VOID:
        raise type_error("a task returns void")
    if kind is TaskKind.LOCAL and parameters:
        raise type_error(f"a local task takes no arguments, but {function.name!r} does")
    if kind is TaskKind.DATA and not parameters:
        raise type_error(f"a data task takes the wavelet as an argument, but {function.name!r} has none")
    if len(parameters) == 3 or not all(
        t.is_plain_scalar(each) and each.size * len(parameters) <= 4 for each in parameters
    ):
        raise type_error(f"the arguments of {function.name!r} do not share a wavelet's 32 bits equally")
    if narrow := [each for each in parameters if each.size == 1]:
        cx.breach("task-argument", f"{function.name!r} takes a {narrow[0]}; a task's arguments have 16 or 32 bits")
    if kind is TaskKind.DATA and number >= COLORS:
        raise CslError("out-of-range", f"color {number} cannot be routed, so it cannot start a task")
    cx.tile.bindings.append(Binding(kind, number, function, cx.span))


@builtin("bind_local_task", "cc", Where.TOP_LEVEL)
def _bind_local_task(cx: Context, task: Value, id: Value) -> None:
    _bind(cx, TaskKind.LOCAL, task, id, t.LOCAL_TASK_ID)


@builtin("bind_data_task", "cc", Where.TOP_LEVEL)
def _bind_data_task(cx: Context, task: Value, id: Value) -> None:
    _bind(cx, TaskKind.DATA, task, id, t.DATA_TASK_ID)


@builtin("bind_control_task", "cc", Where.TOP_LEVEL)
def _bind_control_task(cx: Context, task: Value, id: Value) -> None:
    _bind(cx, TaskKind.CONTROL, task, id, t.CONTROL_TASK_ID)


@builtin("bind_task", "cc", Where.TOP_LEVEL, arch="wse2")
def _bind_task(cx: Context, task: Value, color: Value) -> None:
    cx.breach("bind-task", "@bind_task is gone; use @bind_local_task, @bind_data_task or @bind_control_task")
    takes_data = isinstance(task.type, t.FunctionType) and task.type.parameters
    kind = TaskKind.DATA if takes_data else TaskKind.LOCAL
    if constant(color, "the color", t.COLOR) > LAST_LOCAL_TASK:
        kind = TaskKind.CONTROL
    _bind(cx, kind, task, color, t.COLOR)


@builtin("bind_rotating_tasks", "cccc", Where.TOP_LEVEL, arch="wse3")
def _bind_rotating_tasks(cx: Context, main: Value, alternate: Value, id: Value, configuration: Value) -> None:
    fields = fields_of(cx, configuration, "a rotation's configuration", settings_of("rotation"))
    if "limit" not in fields:
        raise type_error("a rotation's configuration needs .limit")
    if len(cx.tile.rotations) == _ROTATIONS:
        raise CslError("task-conflict", f"a PE can have only {_ROTATIONS} pairs of rotating tasks")
    limit = integer(fields["limit"], ".limit")
    first = integer(fields["init"], ".init", 0, limit) if "init" in fields else 0
    _bind(cx, TaskKind.DATA, main, id, t.DATA_TASK_ID)
    _bind(cx, TaskKind.CONTROL, alternate, Value(t.CONTROL_TASK_ID, 0), t.CONTROL_TASK_ID)
    control = cx.tile.bindings.pop()  # its ID depends on the queue's control table, so the linker binds it
    cx.tile.rotations.append(Rotation(cx.tile.bindings[-1], control.function, first, limit))


def _check_is_id(cx: Context, task: Operand, name: str) -> None:
    if function := _task(task):
        cx.breach("task-by-name", f"@{name} takes an ID, not the task {function.name!r}; give the ID it is bound to")


def _bound_id(cx: Context, function: Function, *kinds: TaskKind) -> Value:
    ids = [each.id for each in cx.tile.bindings if each.function is function and each.kind in kinds]
    if len(ids) != 1:
        problem = "is bound to several IDs; name one" if ids else f"is not bound as a {' or '.join(kinds)} task"
        raise CslError("unbound-task", f"{function.name!r} {problem}")
    return Value(t.U16, ids[0])


def activated_id(cx: Context, operand: Operand) -> Operand:
    """As a u16, from an ID or the name of a task."""
    if function := _task(operand):
        return _bound_id(cx, function, TaskKind.LOCAL)
    if operand.type is t.COLOR and cx.spec.arch == "wse2":
        cx.breach("color-as-task", "a color cannot be activated; use a local_task_id")
    else:
        expect(operand, "a task to activate", t.LOCAL_TASK_ID)
    if isinstance(operand, Value):
        cx.tile.activations.setdefault(operand.data, cx.span)
    return operand._replace(type=t.U16)


def blocked_id(cx: Context, operand: Operand) -> Operand:
    if function := _task(operand):
        return _bound_id(cx, function, TaskKind.LOCAL, TaskKind.DATA)
    allowed = (t.LOCAL_TASK_ID, t.DATA_TASK_ID, _channel(cx), *([t.UT_ID] if cx.spec.queues_own_colors else []))
    id = expect(operand, f"on {cx.spec.arch}, what is blocked or unblocked", *allowed)._replace(type=t.U16)
    return binary(cx, "+", id, Value(t.U16, MICROTHREAD_TASKS)) if operand.type is t.UT_ID else id


@builtin("activate", "v", Where.PE)
def _activate(cx: Context, task: Operand) -> None:
    _check_is_id(cx, task, "activate")
    id = activated_id(cx, task)
    if cx.comptime:
        cx.tile.activated[integer(id, "the ID")] = cx.span
    else:
        cx.out.emit(Op.ACTIVATE, word(cx, id))


def _set_blocked(cx: Context, task: Operand, blocked: bool) -> None:
    _check_is_id(cx, task, "block" if blocked else "unblock")
    id = blocked_id(cx, task)
    if cx.comptime:
        cx.tile.blocked[integer(id, "the ID")] = blocked
    else:
        cx.out.emit(Op.BLOCK if blocked else Op.UNBLOCK, word(cx, id))


@builtin("block", "v", Where.PE)
def _block(cx: Context, task: Operand) -> None:
    _set_blocked(cx, task, True)


@builtin("unblock", "v", Where.PE)
def _unblock(cx: Context, task: Operand) -> None:
    _set_blocked(cx, task, False)


@builtin("initialize_queue", "c?c", Where.TOP_LEVEL)
def _initialize_queue(cx: Context, queue: Value, configuration: Value | None = None) -> None:
    if isinstance(queue.type, t.IntType):
        queue = known(queue_of(cx, queue, t.INPUT_QUEUE), "the queue")
    id, is_input = constant(queue, "the queue", t.INPUT_QUEUE, t.OUTPUT_QUEUE), queue.type is t.INPUT_QUEUE
    name = f"{'input' if is_input else 'output'} queue {id}"
    fields = fields_of(cx, configuration, "a queue's configuration", settings_of("queue"))
    if "color" not in fields and (is_input or cx.spec.queues_own_colors):
        raise type_error(f"on {cx.spec.arch}, {name} needs a .color")
    if fields and not (is_input or cx.spec.queues_own_colors):
        cx.breach("output-queue-settings", "on WSE-2 an output queue takes no settings; the DSD gives the color")
    if "priority" in fields:
        require_arch(cx, "wse2", "a queue's .priority")
    if (priority := priority_of(cx, fields)) and is_input:
        now_or_in_setup(cx, lambda: cx.out.emit(Op.SET_CONFIG, QUEUE_PRIORITY + id, priority << QUEUE_PRIORITY_SHIFT))
    table = 0
    if "ctrl_table_id" in fields:
        require_arch(cx, "wse3", ".ctrl_table_id")
        table = integer(fields["ctrl_table_id"], ".ctrl_table_id", 0, 7 if is_input else 0)
    queues = cx.tile.input_queues if is_input else cx.tile.output_queues
    if id in queues:
        raise CslError("queue-conflict", f"{name} is initialized twice", None, Note("first here", queues[id].span))
    queues[id] = Queue(id, routable(fields["color"]) if "color" in fields else None, cx.span, table)


@builtin("set_control_task_table", "?c", Where.TOP_LEVEL, arch="wse3")
def _set_control_task_table(cx: Context, configuration: Value | None = None) -> None:
    fields = fields_of(cx, configuration, "the table's configuration", settings_of("control_table"))
    if cx.tile.control_stride is not None:
        raise CslError("redeclared", "@set_control_task_table may be called only once")
    if "instructions" in fields and integer(fields["instructions"], ".instructions") not in (2, 4, 8):
        raise CslError("out-of-range", ".instructions must be 2, 4 or 8")
    cx.tile.control_stride = integer(fields["stride"], ".stride", 1, 7) if "stride" in fields else 1


def _set_handler(cx: Context, handlers: dict[int, Handler], key: int, function: Value, what: str) -> None:
    if function.type is not t.function_of((), t.VOID, False):
        raise type_error(f"a handler is of type fn() void, not {function.type}")
    if key in handlers:
        raise CslError("redeclared", f"this {what} already has a handler", None, Note("set here", handlers[key].span))
    handlers[key] = Handler(function, cx.span)


@builtin("set_teardown_handler", "cc", Where.TOP_LEVEL)
def _set_teardown_handler(cx: Context, function: Value, color: Value) -> None:
    _set_handler(cx, cx.tile.teardown_handlers, routable(color), function, "color")


def _flush_number(cx: Context, queue: Operand) -> Operand:
    expect(queue, "the queue", t.INPUT_QUEUE, t.OUTPUT_QUEUE)
    first = Value(t.U16, _OUTPUT_FLUSHES if queue.type is t.OUTPUT_QUEUE else 0)
    return binary(cx, "+", queue._replace(type=t.U16), first)


@builtin("set_empty_queue_handler", "cc", Where.TOP_LEVEL, arch="wse3")
def _set_empty_queue_handler(cx: Context, function: Value, queue: Value) -> None:
    _set_handler(cx, cx.tile.flush_handlers, integer(_flush_number(cx, queue), "the queue"), function, "queue")


@builtin("queue_flush", "v", Where.RUN_TIME, arch="wse3")
def _queue_flush(cx: Context, queue: Operand) -> None:
    cx.out.emit(Op.SET_CONFIG, FLUSH_REQUEST, word(cx, _flush_number(cx, queue)))


@builtin("rpc", "c", Where.TOP_LEVEL)
def _rpc(cx: Context, id: Value) -> None:
    """The host's launches reach the exported functions without it."""
    if cx.tile.rpc:
        raise CslError("redeclared", "@rpc may be called only once", None, Note("first here", cx.tile.rpc[1]))
    cx.tile.rpc = constant(id, "the ID", t.DATA_TASK_ID), cx.span
