"""Random wafers whose programs use descriptors, task IDs and registers as if stray writes had changed them."""

import random

import numpy as np

from meshwright.engine.geometry import Direction, Point, Rect
from meshwright.engine.image import descriptors as D
from meshwright.engine.image import registers as R
from meshwright.engine.image.bytecode import Instruction, Kind, Op, Register, VectorOp
from meshwright.engine.image.program import FabricUse, Fifo, Function, Program, Queue, Task, TaskKind
from meshwright.engine.image.routes import PopMode, Position, Route
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.runs.views import Look
from meshwright.engine.wafer.commands import Receive
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle

COLORS, MEMORY, CYCLES = 4, 128, 400
SIDES = [side for side in Direction if side is not Direction.HOST]
CONFIGURATION = [value for name, value in vars(R).items() if name.isupper()]


class Wild:
    """`wildness` is the chance that a number is one that no correct program would use."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.wildness = self.rng.choice([0, 0.003, 0.03])
        self.arch = self.rng.choice(["wse2", "wse3"])

    def number(self, *usual):
        if self.rng.random() < self.wildness:
            return self.rng.getrandbits(self.rng.choice([3, 5, 8, 16]))
        return self.rng.choice(usual)

    def flags(self, *bits):
        return sum(1 << bit for bit in bits if self.rng.random() < 0.1)

    def operand(self, writes):
        form = self.number(D.MEM1D, D.MEM1D, D.FIFO, D.DSR, D.FABRIC_OUT if writes else D.FABRIC_IN) & 15
        return self.descriptor(form)

    def descriptor(self, form):
        word = form << D.FORM | self.number(1, 2, 5) << D.EXTENT
        if form in (D.FABRIC_IN, D.FABRIC_OUT):
            color = self.number(*range(COLORS)) & 0xFF
            flags = self.flags(D.CONTROL, D.CONTROL_TRANSFORM, D.ADVANCE_SWITCH, D.PACKED, D.ZERO_FIRST)
            return word | color | (self.number(color + 2) & 0xFF) << D.QUEUE | flags
        if form in (D.FIFO, D.DSR):
            return word | self.number(0, 1)
        return word | self.number(32, 64) | self.number(0, 1, 2) << D.STRIDE

    def options(self):
        task = (self.number(0, 0, 10) & 0xFF) << D.ON_DONE_ACTIVATE | (self.number(0) & 0xFF) << D.MICROTHREAD
        return task | self.flags(D.ASYNC, D.ON_CONTROL, D.SAVE_ADDRESS, D.SINGLE_STEP, D.PRIORITY, D.PRIORITY + 1)

    def instruction(self):
        rng, kind = self.rng, Kind.U16
        op = rng.choice([Op.VECTOR] * 5 + [Op.SET_CONFIG, Op.GET_CONFIG, Op.FIFO_LENGTH, Op.UNBLOCK, Op.COPY, Op.STORE])
        if op is Op.VECTOR:
            first, second = self.operand(False), self.descriptor(self.number(D.SCALAR, D.MEM1D) & 15)
            filters = [VectorOp.DFILT] * (first >> D.FORM == D.FABRIC_IN or self.wildness > 0.01)
            kind = self.number(VectorOp.MOV32, VectorOp.MOV16, VectorOp.FADDS, *filters) % len(VectorOp)
            arguments = 0 if kind == VectorOp.DFILT else self.operand(True), first, second, 0, self.options()
        elif op in (Op.SET_CONFIG, Op.GET_CONFIG):
            address = self.number(R.ROUTE, R.SWITCH, R.POSITION, R.FILTER) + self.number(*range(COLORS))
            address = rng.choice(CONFIGURATION) + self.number(0, 2) if rng.random() < 10 * self.wildness else address
            arguments = address, rng.getrandbits(rng.choice([2, 15]))
        else:
            arguments = {
                Op.FIFO_LENGTH: (rng.randint(0, 1), rng.randint(0, 1), self.number(1, 3)),
                Op.UNBLOCK: (self.number(9, 33),),
                Op.COPY: (self.number(32), self.number(64), self.number(8)),
                Op.STORE: (self.number(32, 64), 0, rng.getrandbits(16)),
            }[op]
        return op, arguments, kind

    def program(self):
        steps = [(Op.LOAD_DSR, (n, self.descriptor(D.MEM1D), self.options()), 0) for n in range(2)]
        steps += [self.instruction() for _ in range(self.rng.randint(1, 8))]
        code = []
        for op, arguments, kind in steps:
            code += [Instruction(Op.MOVE, Register(n), (value,)) for n, value in enumerate(arguments)]
            code.append(Instruction(op, None, tuple(map(Register, range(len(arguments)))), kind))
        code += [Instruction(Op.RETURN, None, (0,))] * 2
        functions = Function("main", 0, len(code) - 1, 5), Function("other", len(code) - 1, len(code), 1)
        tasks = [Task(TaskKind.LOCAL, 8, 0), Task(TaskKind.LOCAL, 9, 1), Task(TaskKind.DATA, 3, 1)]
        queues = tuple(Queue(color + 2, color) for color in range(COLORS))
        return Program(
            "wild",
            code=tuple(code),
            functions=functions,
            data=self.rng.randbytes(MEMORY),
            tasks=(*tasks, Task(TaskKind.LOCAL, 29, 1), *(Task(TaskKind.CONTROL, n, 1) for n in range(32, 64))),
            activated=(8,),
            input_queues=queues,
            output_queues=queues,
            fabric_uses=(FabricUse(True, None, None, None),),
            fifos=(Fifo(8, 8, 9), Fifo(16, 12)),
            dsrs=("first", "second"),
        )

    def route(self):
        rng = self.rng
        sides = [(rng.choice(SIDES), rng.choice(SIDES) | rng.choice(SIDES)) for _ in range(rng.choice([1, 1, 3]))]
        positions = tuple(Position(rx | Direction.RAMP, tx) for rx, tx in sides)
        return Route(positions, ring=rng.random() < 0.5, pop=rng.choice(list(PopMode)), swap_x=rng.random() < 0.1)

    def image(self):
        sketch = Sketch(3, 2, self.arch)
        for x, y in Rect(0, 0, 3, 2).points():
            sketch.program_at[y, x] = len(sketch.programs)
            sketch.programs.append(self.program())
            for color in range(COLORS):
                sketch.routes.set(x, y, color, self.route())
        return sketch.route(2, 1, 0, "WNR>H").stream("out", 2, 1, 0).image()

    def large_image(self, width, height):
        """A few programs and sets of routes, dealt out at random."""
        sketch, deal = Sketch(width, height, self.arch), np.random.default_rng(self.rng.getrandbits(32))
        sketch.programs = [self.program() for _ in range(4)]
        sketch.program_at[:] = deal.integers(0, 4, (height, width))
        hands = [[self.route() for _ in range(COLORS)] for _ in range(8)]
        for x, y in Rect(0, 0, width, height).points():
            for color, route in enumerate(self.rng.choice(hands)):
                sketch.routes.set(x, y, color, route)
        return sketch.route(2, 1, 0, "WNR>H").stream("out", 2, 1, 0).image()


def run_wild(seed, mode):
    """Runs one, and asks for all that the IDE and the command line would show of it."""
    wafer = Wafer(Wild(seed).image(), mode)
    ticket = wafer.submit(Receive("out", 50))
    halt = settle(wafer, CYCLES)
    for pe in wafer.image.bounds.points():
        wafer.inspect(Look(wafer.image.bounds, pe=Point(*pe)))
    wafer.frame(Look(wafer.image.bounds, heat="queue depth"))
    found = wafer.diagnostics()
    if halt is Halt.IDLE and not wafer.done(ticket):
        found += wafer.explain_idle([ticket]) + wafer.explain_idle([])
    return wafer, found
