"""Small kernels, and a layout that uses most of what the simulator has."""

import numpy as np

from meshwright.engine.wafer.commands import Receive, Send
from support.wafer_images import Sketch


def kernel(body, declarations="", setup="", inputs=(), outputs=()):
    """A kernel whose task `main` runs `body` at the start. Queue n + 2 is bound to the nth color of each list.

    `fabin(n, extent)` and `fabout(n, extent)` in the text stand for DSDs on those queues, and take more fields.
    """
    queues = [
        f"@initialize_queue(@get_input_queue({n + 2}), .{{ .color = @get_color({c}) }});" for n, c in enumerate(inputs)
    ]
    queues += [
        f'if (@is_arch("wse3")) @initialize_queue(@get_output_queue({n + 2}), .{{ .color = @get_color({c}) }});'
        for n, c in enumerate(outputs)
    ]
    text = f"""{declarations}
task main() void {{ {body} }}
comptime {{
  @bind_local_task(main, @get_local_task_id(25));
  @activate(@get_local_task_id(25));
  {" ".join(queues)}
  {setup}
}}
"""
    for name, colors, side in (("fabin", inputs, "input"), ("fabout", outputs, "output")):
        for number, color in enumerate(colors):
            fields = f".fabric_color = @get_color({color}), .{side}_queue = @get_{side}_queue({number + 2})"
            text = _expand(text, f"{name}({number},", f"@get_dsd({name}_dsd, .{{ {fields}, .extent =")
    return text


def _expand(text, call, opening):
    while call in text:
        before, _, after = text.partition(call)
        arguments, _, after = after.partition(")")
        text = f"{before}{opening}{arguments} }}){after}"
    return text


DEALER = """
const control = @import_module("<control>");
const advance = control.encode_single_payload(control.opcode.SWITCH_ADV, true, {}, 0);
fn turn() void { @mov32(fabout(0, 1, .control = true), advance); }
"""
WORKER = """
export var total: f32 = 0.0;
export var seen: u16 = 0;
var halves = @zeros([4]f16);
fn grow(value: f32, times: u16) f32 {
  var result = value;
  for (@range(u16, times)) |_| {
    result = result * 1.5 + @as(f32, @random16() % 4) / 3.0;
  }
  return result;
}
task on_value(value: f32) void {
  seen += 1;
  total += grow(value, seen);
  const dsd = @get_dsd(mem1d_dsd, .{ .base_address = &halves, .extent = 4 });
  @faddh(dsd, dsd, @as(f16, value));
  @fmovs(fabout(0, 1), total);
}
"""
GATHERER = """
var store = @zeros([3]f32);
const fifo = @allocate_fifo(store);
"""


def busy_layout(folder, arch="wse3"):
    """A dealer hands values to two workers in turn through a switch; a FIFO and an adder join their answers."""
    sketch = Sketch(4, 2, arch, folder)
    sketch.route(0, 0, 0, "H>R").stream("in", 0, 0, 0, buffer=4)
    sketch.route(0, 0, 1, "R>E").route(1, 0, 1, "W>R >E", ring=True).route(2, 0, 1, "W>R")
    sketch.route(1, 0, 2, "R>S").row(2, None, "N>E", "W>E", "W>R", y=1)
    sketch.route(2, 0, 3, "R>S").row(3, None, None, "N>E", "W>R", y=1)
    sketch.route(3, 1, 4, "R>H").stream("out", 3, 1, 4, buffer=4)
    deal = "for (@range(u16, 12)) |_| { @fmovs(fabout(0, 1), fabin(0, 1)); turn(); }"
    sketch.kernel(0, 0, kernel(deal, DEALER, inputs=[0], outputs=[1]), "dealer.csl")
    task = "@get_input_queue(2)" if arch == "wse3" else "@get_color(1)"
    for x, name in ((1, "worker.csl"), (2, "second.csl")):
        binding = f"@bind_data_task(on_value, @get_data_task_id({task}));"
        sketch.kernel(x, 0, kernel("", WORKER, binding, inputs=[1], outputs=[x + 1]), name)
    join = "@fmovs(fifo, fabin(1, 6), .{ .async = true }); @fadds(fabout(0, 6), fabin(0, 6), fifo, .{ .async = true });"
    return sketch.kernel(3, 1, kernel(join, GATHERER, inputs=[2, 3], outputs=[4]), "gatherer.csl").image()


BUSY_INPUT = np.arange(1, 13, dtype=np.float32)


def drive_busy_layout(run):
    """Two rounds of host calls, so that a replay has commands in its middle."""
    answers = []
    for part in np.split(BUSY_INPUT, 2):
        run.submit(Send("in", part.view(np.uint32)))
        answers += run.wait(run.submit(Receive("out", 3))).view(np.float32).tolist()
    run.stop()
    return answers
