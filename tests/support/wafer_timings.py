"""Small kernels that repeat operations whose cycles others have recorded, and those figures."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meshwright.engine.hosts.sdk import cslc
from meshwright.engine.runs.run import Run
from meshwright.engine.targets import Target
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch
from support.wafer_programs import kernel

RECORDS = tomllib.loads((Path(__file__).parents[1] / "benchmarks" / "recorded_cycles.toml").read_text())
CLOCK = """
const time = @import_module("<time>");
export var before = @zeros([3]u16);
export var after = @zeros([3]u16);
"""
START, STOP = "time.enable_tsc(); time.get_timestamp(&before);", "time.get_timestamp(&after);"
BROADCASTS_LAYOUT = """
const grid = @import_module("<collectives_2d/params>");
layout {
  @set_rectangle(4, 4);
  for (@range(u16, 4)) |x| for (@range(u16, 4)) |y| @set_tile_code(x, y, "pe.csl", .{ .axes = grid.get_params(x, y, .{
    .x_colors = .{ @get_color(0), @get_color(1) }, .x_entrypoints = .{ @get_local_task_id(10), @get_local_task_id(11) },
    .y_colors = .{ @get_color(4), @get_color(5) }, .y_entrypoints = .{ @get_local_task_id(12), @get_local_task_id(13) },
  }) });
}
"""
BROADCASTS = f"""
param axes;
const row = @import_module("<collectives_2d/pe>", .{{ .dim_params = axes.x }});
const column = @import_module("<collectives_2d/pe>", .{{ .dim_params = axes.y }});
var words = @zeros([2]u32);
task main() void {{
  row.init(); column.init(); {START}
  row.broadcast(0, @ptrcast([*]u32, &words[0]), 1, @get_local_task_id(15));
  column.broadcast(0, @ptrcast([*]u32, &words[1]), 1, @get_local_task_id(16));
}}
task row_done() void {{ {STOP} }}
task column_done() void {{ {STOP} }}
comptime {{
  @bind_local_task(main, @get_local_task_id(14)); @activate(@get_local_task_id(14));
  @bind_local_task(row_done, @get_local_task_id(15)); @bind_local_task(column_done, @get_local_task_id(16));
}}
"""
_COMPILED = {}


class Timing(NamedTuple):
    name: str
    arch: str
    recorded: float
    ours: float

    @property
    def error(self):
        return self.ours / self.recorded - 1


def vector(name, length, stride=1):
    return f"@get_dsd(mem1d_dsd, .{{ .base_address = &{name}, .extent = {length}, .stride = {stride} }})"


def with_costs(image, costs):
    """`costs` has a table for each wafer."""
    return replace(image, target=Target(image.target, wafer={"costs": costs[image.target.wafer.arch]}))


class Bench:
    def __init__(self, arch, folder, costs=None):
        self.arch, self.folder, self.costs = arch, folder, costs

    def place(self, sketch, x, source):
        if (self.arch, source) not in _COMPILED:
            _COMPILED[self.arch, source] = Sketch(1, 1, self.arch, self.folder).kernel(0, 0, source).programs[0]
        sketch.program_at[0, x] = len(sketch.programs)
        sketch.programs.append(_COMPILED[self.arch, source])
        return sketch

    def elapsed(self, sketch, last=0):
        return self.cycles(sketch.image(), (last, 0))

    def cycles(self, image, last, first=(0, 0)):
        """From `before` on the first PE to `after` on another. Every PE starts its counter in the same cycle."""
        run = Run(Wafer(with_costs(image, self.costs) if self.costs else image))
        assert run.stop() == []
        before, after = (run.simulator.read_symbol(*pe, name) for pe, name in ((first, "before"), (last, "after")))
        return int(after.view(np.uint16)[0]) - int(before.view(np.uint16)[0])

    def alone(self, body, declarations="", setup=""):
        sketch = Sketch(1, 1, self.arch, self.folder)
        return self.elapsed(self.place(sketch, 0, kernel(f"{START} {body} {STOP}", CLOCK + declarations, setup)))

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
            self.place(sketch, x, kernel(f"{START} {body}", CLOCK + tasks, setup if x else "", **colors))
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

    def strided(self, stride):
        x, y = vector("x", 256, stride), vector("y", 256, stride)
        return self.alone(f"@fadds({y}, {y}, {x});", "var x = @zeros([2048]f32); var y = @zeros([2048]f32);")

    def reduction(self):
        """Cycles an element."""
        sums = (f"@faddh(&sum, sum, {vector('x', length)});" for length in (512, 1024))
        short, long = (self.alone(each, "var sum: f16 = 0.0; var x = @zeros([1024]f16);") for each in sums)
        return (long - short) / 512

    def dot_product(self):
        arrays = "export var x = @zeros([32]f32); export var y = @zeros([32]f32); export var sum: f32 = 0.0;"
        return self.loop_step("sum += x[i] * y[i];", arrays)

    def integer_chain(self):
        chains = (f"var s = k; inline for (@range(u16, {n})) |_| {{ s = s * s + k; }} k = s;" for n in (64, 128))
        short, long = (self.alone(each, "export var k: i16 = 3;") for each in chains)
        return (long - short) / 64

    def tiles(self):
        whole, part = vector("y", 16), vector("x", 16)
        step = f"@fmach({whole}, {whole}, part, a); part = @increment_dsd_offset(part, 16, f16);"
        arrays = "var x = @zeros([4096]f16); var y = @zeros([16]f16); export var a: f16 = 2.0;"
        return self.alone(f"var part = {part}; var i: u16 = 0; while (i < 256) : (i += 1) {{ {step} }}", arrays)

    def matrix_product(self, side, mapped=False):
        """A column at a time."""
        y, arrays = vector("y", side), f"var A = @zeros([{side * side + 1}]f32); var y = @zeros([{side}]f32);"
        arrays += f"export var x = @zeros([{side}]f32);"
        if not mapped:
            step = f"@fmacs({y}, {y}, column, x[i]); column = @increment_dsd_offset(column, {side}, f32);"
            return self.alone(f"var column = {vector('A', side)}; for (@range(u16, {side})) |i| {{ {step} }}", arrays)
        arrays += """const to = @get_dsr(dsr_dest, 0); const sums = @get_dsr(dsr_src0, 0);
            const columns = @get_dsr(dsr_src1, 0); fn add(factor: f32) void { @fmacs(to, sums, columns, factor); }"""
        loads = f"@load_to_dsr(to, {y}); @load_to_dsr(sums, {y});"
        loads += f"@load_to_dsr(columns, {vector('A', side)}, .{{ .save_address = true }});"
        return self.alone(f"{loads} @map(add, {vector('x', side)});", arrays)

    def moving_descriptor(self):
        step = f"@fmacs({vector('y', 1)}, {vector('y', 1)}, column, factors[i]);"
        arrays = "var x = @zeros([65]f32); var y = @zeros([1]f32); export var factors = @zeros([32]f32);"
        step += "column = @increment_dsd_offset(column, 2, f32);"
        return self.loop_step(step, f"{arrays} var column = {vector('x', 1)};")

    def message(self, length):
        """From the start of a send to the end of its receive, one hop away."""
        store, buffer = f"var buffer = @zeros([{length}]u32);", vector("buffer", length)
        send, receive = f"@mov32(fabout(1, {length}), {buffer});", f"@mov32({buffer}, fabin(0, {length})); {STOP}"
        return self.row(1, send, "", receive, (store,) * 3) - self.alone("")

    def data_task(self):
        """Cycles a wavelet, for a task that keeps a count, a sum, a maximum and a checksum."""
        task = f"""export var seen = @zeros([5]u32); export var left: u16 = COUNT;
            task on_word(word: u32) void {{
              seen[0] += 1; seen[1] += word; if (word > seen[2]) seen[2] = word; seen[3] = word; seen[4] ^= word;
              left -= 1; if (left == 0) {{ {STOP} }} }}"""
        setup = "@bind_data_task(on_word, @get_data_task_id(@get_input_queue(2)));"
        short, long = (
            self.row(1, f"@mov32(fabout(1, {n}), 7);", "", "", ("", "", task.replace("COUNT", str(n))), setup)
            for n in (10, 30)
        )
        return (long - short) / 20

    def exchange(self):
        """A step in which each PE of a row swaps a word with both its neighbors, and a task counts each operation."""
        return (self._exchanges(30) - self._exchanges(10)) / 20

    def _exchanges(self, steps):
        sketch, word = Sketch(4, 1, self.arch, self.folder), vector("word", 1)
        for x in range(4):
            sides = [side for side in (-1, 1) if 0 <= x + side < 4]
            outputs = [side + 1 + x % 2 for side in sides]
            inputs = [1 - side + (x + 1) % 2 for side in sides]
            calls = []
            for number, side in enumerate(sides):
                sketch.route(x, 0, outputs[number], "R>W" if side < 0 else "R>E")
                sketch.route(x, 0, inputs[number], "W>R" if side < 0 else "E>R")
                calls += [f"fabout({number + 2}, 1), {word}", f"{vector(f'got{number}', 1)}, fabin({number}, 1)"]
            starts = "".join(f"@mov32({each}, .{{ .async = true, .activate = t{n} }});" for n, each in enumerate(calls))
            tasks = f"""var word = @zeros([1]u32); var got0 = @zeros([1]u32); var got1 = @zeros([1]u32);
                var open: u16 = 0; var steps: u16 = 0;
                fn swap() void {{ open = {len(calls)}; {starts} }}
                fn landed() void {{ open -= 1; if (open > 0) return;
                  steps += 1; if (steps < {steps}) swap() else {{ {STOP} }} }}"""
            tasks += "".join(f"task t{n}() void {{ landed(); }}" for n in range(len(calls)))
            setup = "".join(f"@bind_local_task(t{n}, @get_local_task_id({10 + n}));" for n in range(len(calls)))
            self.place(sketch, x, kernel(f"{START} swap();", CLOCK + tasks, setup, inputs, [8, 9, *outputs]))
        return self.elapsed(sketch, 1)

    def two_broadcasts(self):
        """Along the rows and the columns of 4x4 PEs at once, from the start to the last PE's second callback."""
        if (self.arch, BROADCASTS) not in _COMPILED:
            (self.folder / "layout.csl").write_text(BROADCASTS_LAYOUT)
            (self.folder / "pe.csl").write_text(CLOCK + BROADCASTS)
            flags = ["layout.csl", f"--arch={self.arch}", "--fabric-dims=4,4"]
            _COMPILED[self.arch, BROADCASTS] = cslc.compile_flags(cslc.parse_flags(flags), self.folder)
        return self.cycles(_COMPILED[self.arch, BROADCASTS], (3, 3)) - 1


def timings(folder, costs=None):
    for arch in ("wse2", "wse3"):
        bench = Bench(arch, folder, costs)
        for each in RECORDS["operations"]:
            if arch in each:
                kernel_name, *arguments = each["kernel"]
                yield Timing(each["name"], arch, each[arch], getattr(bench, kernel_name)(*arguments))
