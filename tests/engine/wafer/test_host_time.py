"""The host's links take time, which counters see and the wafer's clock does not."""

import json
from contextlib import chdir

import numpy as np
import pytest

from meshwright.engine.geometry import Rect
from meshwright.engine.hosts.sdk import cslc
from meshwright.engine.runs.run import Run
from meshwright.engine.wafer.commands import CopyIn, CopyOut, Launch, StreamIn
from meshwright.engine.wafer.host_time import command_cycles
from meshwright.engine.wafer.machine import Wafer
from meshwright.samples import copy_sample
from support.hosts import meshwright, write_program

KERNEL = """
const time = @import_module("<time>");
var data = @zeros([1000]u32); var handle: [*]u32 = &data; export var stamp = @zeros([3]u16);
fn begin() void { if (is_timed) time.enable_tsc() else time.disable_tsc(); sys.unblock_cmd_stream(); }
fn tick() void { time.get_timestamp(&stamp); sys.unblock_cmd_stream(); }
comptime { @export_symbol(begin); @export_symbol(tick); @export_symbol(handle, "data"); }
"""
EXPORTS = '@export_name("begin", fn()void); @export_name("tick", fn()void); @export_name("data", [*]u32, true);'
ALL = Rect(4, 1, 5, 5)


def image_of(folder, channels=1, is_timed=True):
    with chdir(folder):
        flags = write_program(f"{KERNEL} const is_timed = {str(is_timed).lower()};", 5, 5, exports=EXPORTS)
    image = cslc.compile_flags(cslc.parse_flags([*flags[:-1], f"--channels={channels}"]), folder)
    assert image.ok, image.diagnostics
    return image


def finished(image, *commands):
    run = Run(wafer := Wafer(image))
    for command in commands:
        run.wait(run.submit(command))
    run.stop()
    return wafer


def words(rect, length):
    return np.zeros((rect.height, rect.width, length), np.uint32)


def test_starting_the_counter_does_not_change_a_run(tmp_path):
    commands = Launch("begin"), *[Launch("tick")] * 10
    timed, plain = (finished(image_of(tmp_path, is_timed=each), *commands) for each in (True, False))
    assert (timed.cycle, timed.host_cycles) == (plain.cycle, plain.host_cycles)
    launch = timed.image.target.wafer.costs.launch
    assert timed.host_cycles == 11 * launch > timed.cycle
    assert 10 * launch < timed.read_symbol(4, 1, "stamp").view(np.uint16)[0] < 10 * launch + timed.cycle


def test_a_counter_sees_a_copy_that_the_clock_leaves_out(tmp_path):
    wafer = finished(image_of(tmp_path), Launch("begin"), CopyOut("data", ALL, 1000, 4), Launch("tick"))
    low, high, _ = wafer.read_symbol(8, 5, "stamp").view(np.uint16).tolist()
    assert high << 16 | low == pytest.approx(199_327, rel=0.01) and wafer.cycle < 100


@pytest.mark.parametrize(
    ("channels", "command", "recorded"),
    [
        (1, CopyIn("data", ALL, words(ALL, 1000), 4), 24_947),
        (4, CopyIn("data", ALL, words(ALL, 1000), 4), 9_938),
        (1, CopyOut("data", ALL, 1000, 4), 199_327),
        (1, CopyOut("data", Rect(4, 1, 1, 1), 1000, 4), 60_000),
    ],
)
def test_a_copy_takes_what_was_recorded(tmp_path, channels, command, recorded):
    assert command_cycles(image_of(tmp_path, channels), command) == pytest.approx(recorded, rel=0.05)


def test_a_stream_takes_longer_to_a_pe_further_in(tmp_path):
    image, places = image_of(tmp_path), (Rect(4, 1, 1, 1), Rect(8, 1, 1, 1))
    near, far = (command_cycles(image, StreamIn(0, rect, words(rect, 10))) for rect in places)
    assert far - near == 4 * image.target.wafer.costs.hop


def test_a_run_reports_the_hosts_cycles_apart(tmp_path):
    design = copy_sample("hello", tmp_path / "hello")
    report = json.loads(meshwright("run", design, "--json").out)
    assert (
        report["host_cycles"] > 0
        and f"the host's links take {report['host_cycles']:,}" in meshwright("run", design).out
    )
