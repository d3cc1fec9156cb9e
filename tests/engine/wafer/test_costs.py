"""The cycles of single operations, and how a core's threads and memory banks slow each other."""

import pytest

from meshwright.engine.runs.run import Run
from meshwright.engine.targets import Target
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch
from support.wafer_programs import kernel
from support.wafer_timings import CLOCK, START, STOP, Bench, timings, vector

FURTHER_OFF = {
    ("f32 saxpy of 64, arrays back to back", "wse2"): 0.8,
    ("256 `@fmach` of 16 in a `while`", "wse3"): 0.7,
    ("8 words over one hop", "wse3"): 0.35,
    ("Four 1-word async operations and their tasks", "wse3"): 0.35,
    ("Two `<collectives_2d>` broadcasts at once", "wse2"): 0.35,
}
"""docs/timing.md says why."""
WORDS = 400
MAIN_PRIORITY = 'const main_thread = @import_module("<tile_config>").main_thread_priority; export var turns: u16 = 200;'


def test_single_operations_are_near_the_recorded_cycles(tmp_path):
    measured = list(timings(tmp_path))
    assert len(measured) == 53
    assert [each for each in measured if abs(each.error) > FURTHER_OFF.get(each[:2], 0.16)] == []


def sending(folder, arch, first, second=None, meanwhile="", declarations="", before=""):
    """Until the first of one or two sends has ended. Each is its DSD's further fields, and its operation's."""
    sketch = Sketch(3, 1, arch, folder).row(0, "E>R", "R>W").row(1, None, "R>E", "W>R")
    body = before + START
    for number, (own, options) in enumerate(filter(None, (first, second))):
        then = ", .activate = sent" * (number == 0)
        body += f"@mov32(fabout({number}, {WORDS}{own}), 1, .{{ .async = true{options}{then} }});"
        drain = kernel(f"@mov32(&got, fabin(0, {WORDS}));", "var got: u32 = 0;", inputs=[number])
        sketch.kernel(2 * number, 0, drain)
    tasks, setup = f"task sent() void {{ {STOP} }}", "@bind_local_task(sent, @get_local_task_id(26));"
    sketch.kernel(1, 0, kernel(body + meanwhile, CLOCK + declarations + tasks, setup, outputs=[0, 1]))
    return Bench(arch, folder).cycles(sketch.image(), (1, 0), first=(1, 0))


def test_two_microthreads_share_their_core(tmp_path):
    plain = "", ""
    assert sending(tmp_path, "wse3", plain) == pytest.approx(WORDS, rel=0.1)
    assert sending(tmp_path, "wse3", plain, plain) == pytest.approx(2 * WORDS, rel=0.1)


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_microthread_of_higher_priority_goes_first(tmp_path, arch):
    def of(level):
        setting = f", .priority = .{{ .{level} = true }}"
        return (setting, "") if arch == "wse3" else ("", setting)

    assert sending(tmp_path, arch, of("high"), of("low")) == pytest.approx(WORDS, rel=0.1)
    assert sending(tmp_path, arch, of("low"), of("medium")) == pytest.approx(2 * WORDS, rel=0.1)


@pytest.mark.parametrize(("main", "delay"), [("MEDIUM_LOW", WORDS), ("MEDIUM_HIGH", 0)])
def test_the_main_thread_waits_for_the_microthreads_that_outrank_it(tmp_path, main, delay):
    level = f"main_thread.update_main_thread_priority(main_thread.level.{main});"
    work, medium = "for (@range(u16, turns)) |_| {{}}", (", .priority = .{ .medium = true }", "")
    ranked, low = (sending(tmp_path, "wse3", each, None, work, MAIN_PRIORITY, level) for each in (medium, ("", "")))
    assert ranked - low == pytest.approx(delay, abs=5)


@pytest.mark.parametrize(
    ("between", "stride", "slowing"),
    [("", 1, 2), ("export var pad: f32 = 0.0;", 1, 1), ("export var other = @zeros([2]f32);", 1, 1.5), ("", 2, 1.5)],
)
def test_sources_that_meet_in_a_bank_slow_a_multiply_add(tmp_path, between, stride, slowing):
    x, y = vector("x", 1000, stride), vector("y", 1000)
    arrays = f"export var x = @zeros([2000]f32); {between} export var y = @zeros([1000]f32);"
    assert Bench("wse3", tmp_path).alone(f"@fmacs({y}, {y}, {x}, 2.0);", arrays) == pytest.approx(
        1000 * slowing, abs=20
    )


def test_a_target_may_have_any_width_of_simd(tmp_path):
    sketch = Sketch(1, 1, "wse3", tmp_path)
    sketch.target = Target(sketch.target, wafer={"simd_bytes": 12})
    body, array = f"{START} @fmovs({vector('x', 900)}, 1.0); {STOP}", "export var x = @zeros([900]f32);"
    assert Bench("wse3", tmp_path).elapsed(sketch.kernel(0, 0, kernel(body, CLOCK + array))) == pytest.approx(
        300, abs=20
    )


@pytest.mark.parametrize("level", ["low", "medium", "high"])
def test_threads_share_a_core_alike_whether_or_not_it_runs_ahead(tmp_path, level):
    sketch = Sketch(2, 1, "wse3", tmp_path).row(0, "R>E", "W>R")
    work = "for (@range(u16, turns)) |i| sum += i * i;"
    send = f"@mov32(fabout(0, 90, .priority = .{{ .{level} = true }}), 1, .{{ .async = true }});"
    counts = "export var turns: u16 = 30; export var sum: u16 = 0;"
    sketch.kernel(0, 0, kernel(f"{START} {work} {send} {work} {STOP}", CLOCK + counts, outputs=[0]))
    sketch.kernel(1, 0, kernel("for (@range(u16, 90)) |_| @mov32(&got, fabin(0, 1));", "var got: u32 = 0;", inputs=[0]))
    ahead, in_step = Wafer(image := sketch.image()), Wafer(image)
    in_step.checkpoint()
    assert Run(ahead).stop() == Run(in_step).stop() == []
    assert ahead.cycle == in_step.cycle
    assert ahead.read_symbol(0, 0, "after").tolist() == in_step.read_symbol(0, 0, "after").tolist()
