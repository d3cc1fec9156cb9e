"""Lowers every function that a PE can reach, places its variables, and makes the Program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from meshwright.engine.csl import types as t
from meshwright.engine.csl.builtins.registry import integer
from meshwright.engine.csl.builtins.tasks import activated_id
from meshwright.engine.csl.calls import call, lower
from meshwright.engine.csl.context import Context
from meshwright.engine.csl.emitter import Draft, Label, Word
from meshwright.engine.csl.generated_tasks import rotating_task, rpc_server
from meshwright.engine.csl.instances import function_number, plain_instance
from meshwright.engine.csl.limits import INSTRUCTION_STEPS
from meshwright.engine.csl.lineage import only_array
from meshwright.engine.csl.modules import Function as Declared
from meshwright.engine.csl.passes import optimize
from meshwright.engine.csl.passes.reading import read
from meshwright.engine.csl.passes.writing import Written, write
from meshwright.engine.csl.problems import CslError
from meshwright.engine.csl.sizes import check_memory, code_bytes, deepest_calls
from meshwright.engine.csl.tile import Binding, Instance
from meshwright.engine.csl.tile import Fifo as DeclaredFifo
from meshwright.engine.csl.values import Address, Mem4d, Operand, Slot, Value, Variable
from meshwright.engine.image import registers
from meshwright.engine.image.bytecode import Argument, Instruction, Kind, Op
from meshwright.engine.image.program import Export, Fifo, Function, Local, NamedOperand, Program, Symbol, Task, TaskKind
from meshwright.engine.targets.spec import TEARDOWN_TASK

_FIRST_ADDRESS = 16
"""Nothing lies at 0, so that a pointer never set points at no variable."""
_UNUSED = Draft(Op.RETURN, None, (0,), Kind.I64, None, is_absent=True)
"""The body of a function that only `@type_of` called."""


class Linker:
    def __init__(self, cx: Context) -> None:
        self.cx, self.tile = cx, cx.tile
        self.code: dict[int, list[Draft]] = {}
        self.contents: dict[Variable, bytearray] = {}
        self.relocations: list[tuple[Variable, int, Address]] = []
        self.addresses: dict[Variable, int] = {}
        self.tasks: list[Task] = []
        self.fifo_tasks: list[tuple[int | None, int | None]] = []
        self.setup: int | None = None

    def lower_all(self) -> None:
        cx, tile = self.cx, self.tile
        for rotation in tile.rotations:
            queue = tile.input_queues.get(rotation.main.id)
            first_of_table = (queue.control_offset if queue else 0) * (tile.control_stride or 1)
            tile.bindings.append(Binding(TaskKind.CONTROL, first_of_table, rotation.alternate, rotation.main.span))
        rotations = {each.main: each for each in tile.rotations}
        for each in tile.bindings:
            instance = rotating_task(cx, rotations[each]) if each in rotations else plain_instance(cx, each.function)
            self.tasks.append(Task(each.kind, each.id, instance.number, each.span))
        if tile.rpc and not tile.memcpy:
            self.tasks.append(Task(TaskKind.DATA, tile.rpc[0], rpc_server(cx, *tile.rpc).number, tile.rpc[1]))
        for function in tile.exported_functions:
            plain_instance(cx, function)
        for export in tile.exports.values():
            if isinstance(export.symbol, Value):
                plain_instance(cx, export.symbol.data).launched = True
        if handlers := [*tile.teardown_handlers.values(), *tile.flush_handlers.values()]:
            dispatcher = tile.new_instance("teardown", handlers[0].span)
            self.tasks.append(Task(TaskKind.LOCAL, TEARDOWN_TASK, dispatcher.number, dispatcher.span))
            lower(cx, dispatcher, self._dispatch_handlers)
        self._finish_waiting()
        if tile.setup or tile.fifos:
            setup = tile.new_instance("setup", None)
            lower(cx, setup, self._set_up)
            self._finish(setup)
            self.setup = setup.number if tile.setup else None
        for variable in list(tile.kept):
            self._keep(variable)
        self._finish_waiting()

    def _finish_waiting(self) -> None:
        """Lowering one function, or keeping a variable that points to one, brings in others."""
        instances = self.tile.instances
        while waiting := [each for each in instances if each.number not in self.code and not each.only_typed]:
            for instance in waiting:
                self._finish(instance)

    def _finish(self, instance: Instance) -> None:
        if instance.function:
            lower(self.cx, instance)
        self.code[instance.number] = code = instance.out.finish()
        self.cx.spend(INSTRUCTION_STEPS * len(code))
        for draft in code:
            for argument in draft.arguments:
                if argument.__class__ is Address:
                    self._keep(argument.variable)

    def _dispatch_handlers(self) -> None:
        cx, tile = self.cx, self.tile
        for register, handlers in (
            (registers.TEARDOWN_PENDING, tile.teardown_handlers),
            (registers.FLUSHED, tile.flush_handlers),
        ):
            pending = cx.out.compute(Op.GET_CONFIG, register) if handlers else 0
            for bit, handler in handlers.items():
                cx.out.span = handler.span
                cx.out.emit(Op.JUMP_UNLESS, following := Label(), cx.out.compute(Op.AND, pending, 1 << bit))
                call(cx, handler.function, [], handler.span)
                cx.out.place(following)

    def _set_up(self) -> None:
        cx = self.cx
        for span, action in self.tile.setup:
            cx.span = cx.out.span = span
            action()
        for fifo in self.tile.fifos:
            cx.span = cx.out.span = fifo.span
            self._fifo_tasks(fifo)

    def _fifo_tasks(self, fifo: DeclaredFifo) -> None:
        def id(task: Operand | None) -> int | None:
            return None if task is None else integer(activated_id(self.cx, task), "the task")

        self.fifo_tasks.append((id(fifo.on_push), id(fifo.on_pop)))

    def _keep(self, variable: Variable) -> None:
        if variable in self.contents:
            return
        self.cx.spend_on(variable.value.type)
        value = variable.read(())
        self.contents[variable] = bytearray(value.type.size)
        try:
            self._serialize(variable, 0, value)
        except CslError as problem:
            problem.span = variable.span
            self.cx.report(problem)

    def _serialize(self, variable: Variable, offset: int, value: Value) -> None:
        (type, data), content = value, self.contents[variable]
        if isinstance(type, t.ArrayType) and _is_one_number_repeated(data):
            self._serialize(variable, offset, data[0])
            content[offset : offset + type.size] = content[offset : offset + type.element.size] * type.count
        elif isinstance(type, t.ArrayType | t.StructType):
            for position, item in enumerate(data):
                self._serialize(variable, offset + t.part_of(type, position)[1], item)
        elif isinstance(data, Mem4d):
            self._serialize(variable, offset, Value(t.I64, data.word))
            for position, number in enumerate(data.extents + data.strides):
                self._serialize(variable, offset + t.I64.size + t.U16.size * position, Value(t.U16, number))
        elif isinstance(data, Address):
            self._serialize(variable, offset, Value(type, data.upper))
            self.relocations.append((variable, offset, data))
            self._keep(data.variable)
        elif type is not t.VOID:
            number = function_number(self.cx, data) if isinstance(data, Declared) else data
            content[offset : offset + type.size] = (number % (1 << 8 * type.size)).to_bytes(type.size, "little")

    def _place_variables(self) -> int:
        end = _FIRST_ADDRESS
        for variable in sorted(self.contents, key=_place_in_memory):
            self.addresses[variable] = t.round_up(end, max(variable.alignment, variable.value.type.alignment, 2))
            end = self.addresses[variable] + variable.value.type.size
        return t.round_up(end, 4)

    def _memory(self, size: int) -> bytes:
        for variable, offset, target in self.relocations:
            self.contents[variable][offset : offset + 2] = (self._address(target) & 0xFFFF).to_bytes(2, "little")
        memory = bytearray(size)
        for variable, address in self.addresses.items():
            memory[address : address + len(self.contents[variable])] = self.contents[variable]
        return bytes(memory)

    def _address(self, address: Address) -> int:
        return address.upper | (self.addresses[address.variable] + address.offset) & 0xFFFF

    def _argument(self, argument: Word | Label, start: int) -> Argument:
        if isinstance(argument, Label):
            return start + argument.index
        return self._address(argument) if isinstance(argument, Address) else argument

    def _optimized(self) -> dict[int, Written]:
        """An editor needs no cycles, and its answers are wanted soon."""
        instances = [each for each in self.tile.instances if each.number in self.code]
        if self.cx.observer or not self.cx.sources.optimizes:
            return {
                each.number: Written(self.code[each.number], each.out.locals, each.out.registers) for each in instances
            }
        bodies = {each.number: read(self.code[each.number], each.out.locals, _is_library(each)) for each in instances}
        optimize(
            bodies,
            [*(target.variable for _, _, target in self.relocations), *(each.buffer for each in self.tile.fifos)],
        )
        return {number: write(body) for number, body in bodies.items()}

    def _functions(self, code: list[Instruction]) -> Iterator[Function]:
        optimized = self._optimized()
        for instance in self.tile.instances:
            out, start = optimized.get(instance.number, Written([_UNUSED], [], 0)), len(code)
            for op, result, arguments, kind, span, is_absent in out.code:
                resolved = tuple([self._argument(each, start) for each in arguments])
                code.append(Instruction(op, result, resolved, kind, span, is_absent))
            locals = tuple(
                Local(name, t.data_type(type), in_register, place, start + first.index, start + last.index)
                for name, type, in_register, place, first, last in out.locals
            )
            library, frame = _is_library(instance), t.round_up(instance.out.frame_bytes, 4)
            yield Function(
                instance.name, start, len(code), max(out.registers, 1), frame, locals, instance.span, library
            )

    def _symbol(self, variable: Variable) -> Symbol:
        type = t.data_type(variable.value.type)
        flags = variable.mutable, variable.library, variable.is_blank
        return Symbol(variable.name, self.addresses[variable], type, variable.span, *flags)

    def _export(self, name: str, symbol: Slot | Value) -> Export:
        if isinstance(symbol, Slot):
            return Export(name, symbol=self._symbol(symbol.variable), indirect=isinstance(symbol.type, t.PointerType))
        instance = plain_instance(self.cx, symbol.data)
        names = [parameter.name for parameter in symbol.data.declaration.signature.parameters]
        return Export(name, instance.number, tuple(zip(names, map(t.data_type, instance.parameters), strict=True)))

    def _named_operands(self) -> Iterator[NamedOperand]:
        for span, position, name, lineage in self.tile.operand_names:
            array = only_array(lineage)
            yield NamedOperand(span, position, name, self.addresses.get(array) if array else None)

    def program(self, file: str, params: Mapping[str, str]) -> Program:
        cx, tile = self.cx, self.tile
        size, code = self._place_variables(), list[Instruction]()
        functions = tuple(self._functions(code))
        register_count, stack_bytes, spare_stack = deepest_calls(tile.instances, code, functions)
        estimate = code_bytes(code, functions, self.setup)
        room = check_memory(cx, file, list(self.addresses), size, stack_bytes, estimate)
        stride = tile.control_stride or 1
        return Program(
            file=file,
            params=params,
            code=tuple(code),
            functions=functions,
            strings=tuple(tile.strings),
            data=self._memory(size),
            stack_bytes=stack_bytes + min(spare_stack, room // 4 * 4),
            registers=register_count,
            symbols=tuple(self._symbol(each) for each in self.addresses if each.is_global),
            exports=tuple(self._export(name, export.symbol) for name, export in tile.exports.items()),
            tasks=tuple(self.tasks),
            activated=tuple(tile.activated),
            blocked=tuple(id for id, blocked in tile.blocked.items() if blocked),
            unblocked=tuple(id for id, blocked in tile.blocked.items() if not blocked),
            separate_control_tasks=tile.control_stride is not None,
            input_queues=tuple(
                q._replace(control_offset=q.control_offset * stride) for q in tile.input_queues.values()
            ),
            output_queues=tuple(tile.output_queues.values()),
            fabric_uses=tuple(tile.fabric_uses),
            named_operands=tuple(dict.fromkeys(self._named_operands())),
            fifos=tuple(
                Fifo(self.addresses[fifo.buffer], fifo.buffer.value.type.size, *tasks)
                for fifo, tasks in zip(tile.fifos, self.fifo_tasks, strict=True)
            ),
            dsrs=tuple(tile.dsrs),
            setup=self.setup,
            routes=dict(tile.routes),
            streams=tile.stream_routes(),
            memcpy=tile.memcpy is not None,
            half=cx.sources.half.kind or Kind.F16,
            code_bytes=estimate,
        )


def _is_library(instance: Instance) -> bool:
    return instance.function is None or instance.function.module.library


def _is_one_number_repeated(items: tuple[Value, ...]) -> bool:
    return bool(items) and isinstance(items[0].data, int) and items.count(items[0]) == len(items)


def _place_in_memory(variable: Variable) -> tuple[object, ...]:
    """Literals come first, out of the way of an operation that runs off the end of an array."""
    return variable.is_global, variable.library, variable.order
