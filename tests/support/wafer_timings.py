"""Small kernels that repeat operations whose cycles others have recorded, and those figures."""

from typing import NamedTuple

import numpy as np

from meshwright.engine.runs.run import Run
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch
from support.wafer_programs import kernel

CLOCK = """
const time = @import_module("<time>");
export var before = @zeros([3]u16);
export var after = @zeros([3]u16);
"""
START, STOP = "time.enable_tsc(); time.get_timestamp(&before);", "time.get_timestamp(&after);"


class Timing(NamedTuple):
    name: str
    arch: str
    recorded: float
    ours: float

    @property
    def error(self):
        return self.ours / self.recorded - 1


def vector(name, length):
    return f"@get_dsd(mem1d_dsd, .{{ .base_address = &{name}, .extent = {length} }})"


class Bench:
    def __init__(self, arch, folder):
        self.arch, self.folder = arch, folder

    def elapsed(self, sketch, last=0):
        """From `before` on the first PE to `after` on another. Every PE starts its counter in the same cycle."""
        run = Run(Wafer(sketch.image()))
        assert run.stop() == []
        before, after = (run.simulator.read_symbol(x, 0, name) for x, name in ((0, "before"), (last, "after")))
        return int(after.view(np.uint16)[0]) - int(before.view(np.uint16)[0])

    def alone(self, body, declarations=""):
        sketch = Sketch(1, 1, self.arch, self.folder)
        return self.elapsed(sketch.kernel(0, 0, kernel(f"{START} {body} {STOP}", CLOCK + declarations)))

    def operation(self, call, length, element="f32", padding=0):
        arrays = f"export var x = @zeros([{length + padding}]{element}); export var y = @zeros([{length}]{element});"
        return self.alone(call.format(x=vector("x", length), y=vector("y", length)), arrays)

    def saxpy(self, length, element="f32", padding=0):
        return self.operation(
            f"@fmac{'s' if element == 'f32' else 'h'}({{y}}, {{y}}, {{x}}, 2.0);", length, element, padding
        )

    def rate(self, call):
        return 1024 / (self.operation(call, 2048, padding=1) - self.operation(call, 1024, padding=1))

    def loop_step(self, body, declarations=""):
        loops = (f"for (@range(i16, count + {n})) |i| {{ {body} }}" for n in (0, 10))
        short, long = (self.alone(loop, f"export var count: i16 = 10; {declarations}") for loop in loops)
        return (long - short) / 10

    def row(self, hops, first, middle, last, declarations="", setup="", through_cores=True):
        """PEs in a row. The colors alternate where the data passes through the cores."""
        sketch = Sketch(hops + 1, 1, self.arch, self.folder)
        for x in range(hops + 1):
            into, out = (1 - x % 2, x % 2) if through_cores else (0, 0)
            if x:
                sketch.route(x, 0, into, "W>R" if through_cores or x == hops else "W>E")
            if x < hops and (through_cores or not x):
                sketch.route(x, 0, out, "R>E")
            body = first if not x else last if x == hops else middle
            tasks = declarations[(x > 0) + (x == hops)] if declarations else ""
            colors = {"inputs": [into] * (x > 0), "outputs": [9, out] * (x < hops)}
            sketch.kernel(x, 0, kernel(f"{START} {body}", CLOCK + tasks, setup if x else "", **colors))
        return self.elapsed(sketch, hops)

    def hop(self, through_cores):
        send, receive = "@fmovs(fabout(1, 1), 1.0);", f"var got: f32; @fmovs(&got, fabin(0, 1)); {STOP}"
        middle = "@fadds(fabout(1, 1), fabin(0, 1), 1.0);" if through_cores else ""
        near, far = (self.row(hops, send, middle, receive, through_cores=through_cores) for hops in (4, 12))
        return (far - near) / 8

    def relay_stage(self, length):
        """Each PE stores the whole message, and then sends it on from the task that its receive activates."""
        store, buffer = f"var buffer = @zeros([{length}]u32);", vector("buffer", length)
        send = f"@mov32(fabout(1, {length}), {buffer}, .{{ .async = true }});"
        receive = f"@mov32({buffer}, fabin(0, {length}), .{{ .async = true, .activate = arrived }});"
        tasks = store, f"{store} task arrived() void {{ {send} }}", f"{store} task arrived() void {{ {STOP} }}"
        setup = "@bind_local_task(arrived, @get_local_task_id(26));"
        near, far = (self.row(hops, send, receive, receive, tasks, setup) for hops in (2, 8))
        return (far - near) / 6


def timings(folder):
    for column, arch in enumerate(("wse2", "wse3")):
        bench = Bench(arch, folder)
        rows = [
            ("Router hop", (1, 2), lambda b: b.hop(through_cores=False)),
            ("Hop through the core: receive, add, send", (6, 9.2), lambda b: b.hop(through_cores=True)),
            ("`@fmacs`, elements a cycle", (1, 1), lambda b: b.rate("@fmacs({y}, {y}, {x}, 2.0);")),
            ("`@fadds`, elements a cycle", (1, 2), lambda b: b.rate("@fadds({y}, {y}, {x});")),
            ("`@fmovs`, elements a cycle", (2, 4), lambda b: b.rate("@fmovs({y}, {x});")),
            ("f32 saxpy of 64, arrays back to back", (78, 143), lambda b: b.saxpy(64)),
            ("f32 saxpy of 1,024, back to back", (2062, 2063), lambda b: b.saxpy(1024)),
            ("f32 saxpy of 4,096, back to back", (8206, 8207), lambda b: b.saxpy(4096)),
            ("f32 saxpy of 64, one pad word", (78, 79), lambda b: b.saxpy(64, padding=1)),
            ("f32 saxpy of 1,024, one pad word", (1038, 1039), lambda b: b.saxpy(1024, padding=1)),
            ("f32 saxpy of 4,096, one pad word", (4110, 4111), lambda b: b.saxpy(4096, padding=1)),
            ("f16 saxpy of 64", (46, 32), lambda b: b.saxpy(64, "f16")),
            ("f16 saxpy of 1,024", (526, 272), lambda b: b.saxpy(1024, "f16")),
            ("f16 saxpy of 4,096", (2062, 1040), lambda b: b.saxpy(4096, "f16")),
            ("Starting a DSD operation", (None, 16), lambda b: b.saxpy(1, padding=1)),
            ("Loop step with `@increment_dsd_offset`", (None, 34), _moving_descriptor),
            ("Empty loop step", (None, 9.5), lambda b: b.loop_step("")),
            ("Store-and-forward stage, 64 words", (None, 80.7), lambda b: b.relay_stage(64)),
            ("Store-and-forward stage, 512 words", (None, 528), lambda b: b.relay_stage(512)),
        ]
        yield from (
            Timing(name, arch, figures[column], measure(bench)) for name, figures, measure in rows if figures[column]
        )


def _moving_descriptor(bench):
    step = f"@fmacs({vector('y', 1)}, {vector('y', 1)}, column, 2.0); column = @increment_dsd_offset(column, 2, f32);"
    return bench.loop_step(step, f"var x = @zeros([65]f32); var y = @zeros([1]f32); var column = {vector('x', 1)};")
