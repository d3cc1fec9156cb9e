"""SdkRuntime over a program with memcpy."""

import json
from pathlib import Path

import numpy as np
import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.hosts import journal
from meshwright.engine.hosts.sdk import core_dumps, runtime, sdk_utils
from meshwright.engine.hosts.sdk.debug_util import debug_util
from meshwright.engine.hosts.sdk.memcpy import MemcpyDataType, MemcpyOrder
from meshwright.engine.hosts.sdk.platform import SimfabConfig, get_platform, get_system
from meshwright.engine.hosts.sdk.runtime import SdkRuntime
from meshwright.engine.wafer.commands import CopyIn, CopyOut
from support.hosts import start

HOW = {"streaming": False, "data_type": MemcpyDataType.MEMCPY_32BIT, "order": MemcpyOrder.ROW_MAJOR}
KERNEL = """
var wide = @zeros([4]u32);
var spare = @constants([4]u32, 9);
var narrow = @zeros([4]u16);
var taken = @zeros([4]f32);
var wide_at: [*]u32 = &wide;
var narrow_at: [*]u16 = &narrow;

fn take(a: i16, b: u32, c: f32, d: f16) void {
  taken = [4]f32{ @as(f32, a), @as(f32, b), c, @as(f32, d) };
  sys.unblock_cmd_stream();
}
fn swap() void { wide_at = &spare; sys.unblock_cmd_stream(); }
fn forget() void {}

const iq = @get_input_queue(2);
const oq = @get_output_queue(2);
task double(value: u32) void {
  @mov32(sys.get_streaming_fabout_dsd(@get_color(@bitcast(u16, sys.MEMCPYD2H_1)), 1, oq), 2 * value);
}

comptime {
  @export_symbol(wide_at, "wide"); @export_symbol(narrow_at, "narrow");
  @export_symbol(take); @export_symbol(swap); @export_symbol(forget);
  @initialize_queue(iq, .{ .color = @get_color(@bitcast(u16, sys.MEMCPYH2D_1)) });
  @initialize_queue(oq, .{ .color = @get_color(@bitcast(u16, sys.MEMCPYD2H_1)) });
  @bind_data_task(double, @get_data_task_id(iq));
}
"""
EXPORTS = """
@export_name("wide", [*]u32, true); @export_name("narrow", [*]u16, true);
@export_name("take", fn(i16, u32, f32, f16)void); @export_name("swap", fn()void); @export_name("forget", fn()void);
"""
STREAMS = ".MEMCPYH2D_1 = @as(i16, 5), .MEMCPYD2H_1 = @as(i16, 6)"


@pytest.fixture
def host():
    yield start(KERNEL, width=3, height=2, exports=EXPORTS, streams=STREAMS)
    runtime._running.clear()


def on_device(host, name="wide", dtype="u4"):
    return np.array([[host.read_symbol(4 + x, 1 + y, name, dtype) for x in range(3)] for y in range(2)])


def words(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.uint32).reshape(shape)


@pytest.mark.parametrize(("order", "letter"), [(MemcpyOrder.ROW_MAJOR, "C"), (MemcpyOrder.COL_MAJOR, "F")])
def test_copies_in_either_order(host, order, letter):
    data, back = words(2, 2, 3), np.zeros(14, np.uint32)
    host.memcpy_h2d(host.get_id("wide"), data.ravel(letter), 1, 0, 2, 2, 3, order=order)
    host.memcpy_d2h(back, host.get_id("wide"), 1, 0, 2, 2, 3, order=order)
    assert (on_device(host) == np.pad(data, [(0, 0), (1, 0), (0, 1)])).all()
    assert back.tolist() == [*data.ravel(letter), 0, 0]


def test_sixteen_bit_data_travels_in_the_low_half(host):
    sent, back = sdk_utils.input_array_to_u32(np.int16([-1, 2, -3, 4]), 1, 2), np.ones(4, np.uint32)
    host.memcpy_h2d(host.get_id("narrow"), sent, 0, 0, 1, 1, 4, data_type=MemcpyDataType.MEMCPY_16BIT)
    host.memcpy_d2h(back, host.get_id("narrow"), 0, 0, 1, 1, 4, data_type=MemcpyDataType.MEMCPY_16BIT)
    assert (sent >> 16).tolist() == [0, 1, 0, 1]
    assert back.tolist() == [0xFFFF, 2, 0xFFFD, 4]
    assert sdk_utils.memcpy_view(back, np.int16).tolist() == [-1, 2, -3, 4]


def test_an_array_that_changes_under_a_non_blocking_copy_is_a_warning(host, capsys):
    data = words(5)
    task = host.memcpy_h2d(host.get_id("wide"), data, 0, 0, 1, 1, 4, **HOW, nonblock=True)
    data[4] = 0
    host.task_wait(task)
    data[0] = 7
    task = host.memcpy_h2d(host.get_id("wide"), data, 1, 0, 1, 1, 4, **HOW, nonblock=True)
    assert capsys.readouterr().err == ""
    data[3] = 0
    host.task_wait(task)
    message, quoted = capsys.readouterr().err.splitlines()
    assert message.endswith("[array-changed]") and "data, 1, 0, 1, 1, 4" in quoted
    assert on_device(host)[0, :2].tolist() == [[1, 2, 3, 4], [7, 2, 3, 4]]


def test_a_source_that_was_edited_after_its_compile_is_a_warning(host, capsys):
    kernel = Path("pe.csl")
    kernel.write_text(kernel.read_text(), encoding="utf-8-sig", newline="\r\n")
    Path("layout.csl").unlink()
    SdkRuntime("out")
    assert capsys.readouterr().err == ""
    kernel.write_text("// rewritten")
    SdkRuntime("out")
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("pe.csl: warning: this has changed") and line.endswith("[stale-build]")


def test_a_dump_replaces_any_file_but_a_newer_core(host):
    Path("a.npz").write_text("no core")
    host.dump_core("a.npz")
    host.dump_core("a.npz")
    assert core_dumps.CoreDump(Path("a.npz")).symbol_bytes(4, 1, "spare").view("u4").tolist() == [9] * 4
    np.savez("a.npz", format=core_dumps.FORMAT + 1)
    newer = Path("a.npz").read_bytes()
    with pytest.raises(DiagnosticError, match="newer-format"):
        host.dump_core("a.npz")
    assert Path("a.npz").read_bytes() == newer


def test_broadcasts(host):
    host.memcpy_h2d_rowbcast(host.get_id("wide"), words(2, 4), 0, 0, 3, 2, 4)
    assert (on_device(host) == words(2, 1, 4)).all()
    host.memcpy_h2d_colbcast(host.get_id("wide"), words(3, 4).ravel("F"), 0, 0, 3, 2, 4, order=MemcpyOrder.COL_MAJOR)
    assert (on_device(host) == words(1, 3, 4)).all()


@pytest.mark.parametrize(("across", "down"), [(2, 1), (1, 2), (2, 5), (1, 1)])
def test_strides(host, across, down):
    expected = np.zeros((2, 3, 4), np.uint32)
    data = expected[::down, ::across] = words(*expected[::down, ::across].shape)
    host.memcpy_h2d_stride(host.get_id("wide"), data, 0, 0, 3, 2, 4, across, down)
    assert (on_device(host) == expected).all()


def test_arrays_of_records_and_of_several_dimensions_go_by_their_memory(host, capsys):
    records = np.array([(1, 2), (3, 4)], [("a", "u4"), ("b", "i4")])
    by_column, strided = np.zeros((2, 2), np.uint32, order="F"), np.zeros(8, np.uint32)
    host.memcpy_h2d(host.get_id("wide"), records, 0, 0, 1, 1, 4, **HOW, nonblock=False)
    host.memcpy_d2h(by_column, host.get_id("wide"), 0, 0, 1, 1, 4, **HOW, nonblock=False)
    assert by_column.tolist() == [[1, 3], [2, 4]]
    assert capsys.readouterr().err == ""
    host.memcpy_d2h(strided[::2], host.get_id("wide"), 0, 0, 1, 1, 4)
    assert strided.tolist() == [1, 0, 2, 0, 3, 0, 4, 0]
    assert "not contiguous" in capsys.readouterr().err


def test_launch_converts_arguments_and_call_does_not(host, capsys):
    host.launch("take", np.int16(-5), 3_000_000_000, 0.5, np.float32(1.5))
    warned = capsys.readouterr().err
    assert warned.count("[argument-type]") == 1 and "np.float16(...)" in warned
    host.launch("swap")
    assert (on_device(host, "taken", "f4") == [-5, 3e9, 0.5, 1.5]).all()
    host.call("take", [7, 8, 0x40000000, 0x3C00])
    host.stop()
    assert (on_device(host, "taken", "f4") == [7, 8, 2, 1]).all()


def test_a_copy_follows_the_pointer_as_it_is_then(host):
    before, after = np.ones(1, np.uint32), np.ones(1, np.uint32)
    host.memcpy_d2h(before, host.get_id("wide"), 0, 0, 1, 1, 1, nonblock=True)
    host.launch("swap", nonblock=True)
    host.memcpy_d2h(after, host.get_id("wide"), 0, 0, 1, 1, 1, nonblock=True)
    assert (before[0], after[0]) == (1, 1)
    host.stop()
    assert (before[0], after[0]) == (0, 9)


def test_streaming_with_tasks_that_are_polled(host):
    data, back = words(2, 3, 2), np.zeros((2, 3, 2), np.uint32)
    sending = host.memcpy_h2d(5, data, 0, 0, 3, 2, 2, streaming=True, nonblock=True)
    receiving = host.memcpy_d2h(back, 6, 0, 0, 3, 2, 2, streaming=True, nonblock=True)
    host.task_wait(sending)
    assert any(host.is_task_done(receiving) for _ in range(100))
    assert (back == 2 * data).all()


def test_a_hang_names_the_scripts_line_and_a_later_stop_is_quiet(host):
    host.launch("forget")
    with pytest.raises(DiagnosticError) as raised:
        host.launch("swap")
    assert "test_runtime.py" in str(raised.value) and "unblock_cmd_stream" in str(raised.value)
    host.stop()


WRONG_CALLS = {
    "h.memcpy_h2d(h.get_id('wied'), data, 0, 0, 1, 1, 1)": "did you mean 'wide'",
    "h.memcpy_h2d('wide', data, 0, 0, 1, 1, 1)": "use get_id('wide')",
    "h.memcpy_h2d(17, data, 0, 0, 1, 1, 1)": "pass streaming=True",
    "h.memcpy_h2d(h.get_id('swap'), data, 0, 0, 1, 1, 1)": "is a function",
    "h.memcpy_h2d(wide, data, 4, 1, 1, 1, 1)": "does not lie inside the program's 3x2 PEs",
    "h.memcpy_h2d(wide, data, 0, 0, 0, 1, 1)": "the width must be at least 1",
    "h.memcpy_h2d(wide, data, 0, 0, 1, 1, 4 / 2)": "must be an integer, not 2.0",
    "h.memcpy_h2d(wide, data, 0, 0, 3, 2, 4)": "holds 4 words, but the transfer has 24 (3 x 2 PEs, 4 each)",
    "h.memcpy_h2d(h.get_id('narrow'), data, 0, 0, 1, 1, 3)": "3 elements of 32 bits goes past the end of 'narrow'",
    "h.memcpy_h2d(wide, data / 2, 0, 0, 1, 1, 1)": "is float64",
    "h.memcpy_h2d(wide, data.astype('f2'), 0, 0, 1, 1, 1)": "low half",
    "h.memcpy_h2d(data, wide, 0, 0, 1, 1, 1)": "arguments are swapped",
    "h.memcpy_d2h(wide, data, 0, 0, 1, 1, 1)": "arguments are swapped",
    "sdk_utils.sub_ts(data)": "three 16-bit words, not 1",
    "h.memcpy_h2d(wide, [1], 0, 0, 1, 1, 1)": "must be a numpy array",
    "h.memcpy_h2d(wide, data, 0, 0, 1, 1, 1, order='C')": "order must be MemcpyOrder.ROW_MAJOR or",
    "h.memcpy_h2d(wide, data, 0, 0, 1, 1, 1, order=narrow)": "not MemcpyDataType.MEMCPY_16BIT",
    "h.memcpy_h2d(6, data, 0, 0, 1, 1, 1, streaming=True)": "does not stream from the host",
    "h.memcpy_d2h(data, 5, 0, 0, 1, 1, 1, streaming=True)": "those that do: 6",
    "h.memcpy_h2d_stride(wide, data, 0, 0, 1, 1, 1, 0, 1)": "row_stride must be at least 1",
    "h.launch('swop')": "did you mean 'swap'",
    "h.launch('wide')": "is a variable",
    "h.launch('take', 1)": "takes 4 arguments, not 1",
    "h.launch('take', 70000, 0, 0, 0)": "'a' of take is i16, which cannot hold 70000",
    "h.launch('take', 1.5, 0, 0, 0)": "cannot hold 1.5",
    "h.launch('take', '1', 0, 0, 0)": "cannot be '1'",
    "h.call('take', [1, 2, 3, 4.5])": "32-bit unsigned words",
    "h.send('x', data)": "there is no stream 'x'",
    "h.task_wait(None)": "expected a task",
    "h.read_symbol(0, 0, 'wide')": "the program starts at (4,1)",
    "h.read_symbol(4, 1, 'narow')": "did you mean 'narrow'",
    "h.read_symbol(4, 1, 'wide_at', 'f4')": "has 2 bytes",
    "h.read_symbol(4, 1, 'wide', 'real')": "not a numpy dtype",
    "h.load()": "called already",
    "h.run()": "called already",
    "SdkRuntime('out').run()": "needs load() first",
    "SdkRuntime('out').stop()": "needs load() and run() first",
    "SdkRuntime('elsewhere')": "does not exist",
    "SdkRuntime('out', msg_level='LOUD')": "msg_level must be one of",
    "SdkRuntime('out', cmaddr='a.b:1')": "never connects to a machine",
    "get_platform('a.b:1')": "never connects to a machine",
    "get_system('')": "only simulates",
    "h.stop(), h.launch('swap')": "cannot follow stop()",
}


def test_wrong_calls_say_what_is_wrong_at_the_callers_line(host):
    names = {"h": host, "wide": host.get_id("wide"), "data": words(4), "narrow": MemcpyDataType.MEMCPY_16BIT}
    names |= {"SdkRuntime": SdkRuntime, "get_platform": get_platform, "get_system": get_system, "sdk_utils": sdk_utils}
    for call, message in WRONG_CALLS.items():
        with pytest.raises(DiagnosticError) as raised:
            eval(compile(call, "script.py", "eval"), names)
        assert message in str(raised.value), call
        assert raised.value.diagnostics[0].span.brief == "script.py:1", call


def test_reading_past_a_symbol_or_from_pes_that_lack_it_is_a_warning(capsys):
    kernel = """param x: u16; var a = @constants([2]u32, 7); var at: [*]u32 = &a; var after = @zeros([9]u32);
        fn f() void { after[0] = 1; }
        comptime { if (x == 0) @export_symbol(at, "a"); @export_symbol(f); }"""
    exports = '@export_name("a", [*]u32, true); @export_name("f", fn()void);'
    host, back = start(kernel, width=2, params=".x = x", exports=exports), np.ones((2, 3), np.uint32)
    host.memcpy_d2h(back, host.get_id("a"), 0, 0, 2, 1, 3)
    warned = capsys.readouterr().err
    assert back[:, :2].tolist() == [[7, 7], [0, 0]] and "[partial-symbol]" in warned and "[copy-too-long]" in warned
    with pytest.raises(DiagnosticError, match="no PE in the rectangle exports 'a'"):
        host.memcpy_d2h(back, host.get_id("a"), 1, 0, 1, 1, 1)
    host.stop()


def test_a_misspelled_keyword_warns_once(host, capsys):
    for _ in range(3):
        host.launch("swap", nonblok=True)
    assert capsys.readouterr().err.count("did you mean 'nonblock'") == 1


def test_a_run_leaves_its_statistics(host):
    host.launch("swap")
    host.stop()
    statistics = json.loads(Path("sim_stats.json").read_text())
    assert statistics["cycle_count"] > 0 and statistics["simulated_tile_count"] == 6
    assert host.coord_logical_to_physical((2, 1)) == (6, 2)


def test_debug_util_reads_the_run_or_its_core(host):
    host = SdkRuntime("out", get_platform(None, SimfabConfig(dump_core=True)))
    host.load()
    host.run()
    host.memcpy_h2d(host.get_id("wide"), words(2, 3, 4), 0, 0, 3, 2, 4)
    host.stop()
    for _ in ("live", "from the file"):
        found = debug_util("out").get_symbol_rect(((4, 1), (3, 2)), "wide", np.uint32)
        assert (found == words(2, 3, 4).transpose(1, 0, 2)).all()
        core_dumps.loaded.clear()
    Path("out.core").write_bytes(b"\x7fELF")
    with pytest.raises(DiagnosticError, match="not a core that meshwright wrote"):
        debug_util("out").get_symbol(4, 1, "wide", np.uint32)
    Path("out.core").unlink()
    with pytest.raises(DiagnosticError, match="no run of this program"):
        debug_util("out").get_symbol(4, 1, "wide", np.uint32)


def test_calls_are_recorded_only_for_a_recorder(host, monkeypatch):
    host.launch("swap")
    assert host.history == []
    seen = []
    monkeypatch.setattr(runtime, "recorders", [seen.append])
    host = SdkRuntime("out")
    host.load()
    host.run()
    host.memcpy_h2d(host.get_id("wide"), words(1), 0, 0, 1, 1, 1, nonblock=True)
    host.memcpy_d2h(np.zeros(1, np.int32), host.get_id("wide"), 0, 0, 1, 1, 1)
    assert seen == [host]
    assert [(type(call.command), call.nonblock) for call in host.history] == [(CopyIn, True), (CopyOut, False)]
    assert host.history[1].result.ravel().tolist() == [1]


def test_conversions():
    box = np.zeros((2, 2), np.uint32)
    sdk_utils.memcpy_view(box, np.float16)[1] = 1
    assert box.tolist() == [[0, 0], [0x3C00, 0x3C00]]
    assert sdk_utils.input_array_to_u32(np.int16([-1, 1]), None, 2).tolist() == [0xFFFF, 1]
    assert sdk_utils.input_array_to_u32(arr=np.float32([1]), sentinel=1).tolist() == [0x3F800000]
    assert [sdk_utils.cast_uint32(x) for x in (np.int16(-1), -1, 1.0)] == [0xFFFF, 0xFFFFFFFF, 0x3F800000]
    assert sdk_utils.float_to_hex(2) == "0x40000000"
    assert sdk_utils.calculate_cycles(np.uint16([0xFFFF, 0, 1, 4, 1, 2]).view(np.float32)) == (1 << 32) + 5


def test_a_16_bit_copy_of_a_32_bit_symbol_is_a_warning(host, capsys):
    host.memcpy_h2d(host.get_id("narrow"), words(2), 0, 0, 1, 1, 2, data_type=MemcpyDataType.MEMCPY_16BIT)
    assert "copy-width" not in capsys.readouterr().err
    host.memcpy_h2d(host.get_id("wide"), words(2), 0, 0, 1, 1, 2, data_type=MemcpyDataType.MEMCPY_16BIT)
    assert "'wide' is [*]u32, but MEMCPY_16BIT" in capsys.readouterr().err


def test_a_hang_also_names_its_pe_as_the_program_counts(host):
    host.launch("forget", nonblock=True)
    with pytest.raises(DiagnosticError, match=r"PE \(4,1\) of the fabric is \(0,0\) to the layout"):
        host.memcpy_d2h(words(1), host.get_id("wide"), 0, 0, 1, 1, 1)


def test_a_run_that_has_failed_is_explained_and_counted_once(host, monkeypatch):
    (file := Path("journal").absolute()).touch()
    monkeypatch.setenv(journal.JOURNAL_VARIABLE, str(file))
    host.launch("forget")
    for _ in range(2):
        with pytest.raises(DiagnosticError) as raised:
            host.launch("swap")
        assert str(raised.value).count("to the layout and to memcpy") == 1
    assert len(journal.summarize(file, 0, [])["runs"]) == 1


def test_a_16_bit_copy_is_recorded_as_one_with_strides_too(host, monkeypatch):
    monkeypatch.setattr(runtime, "recorders", [lambda _: None])
    host = SdkRuntime("out")
    host.load()
    host.run()
    narrow = {**HOW, "data_type": MemcpyDataType.MEMCPY_16BIT}
    host.memcpy_h2d(host.get_id("narrow"), words(1), 0, 0, 1, 1, 1, **narrow)
    host.memcpy_h2d_stride(host.get_id("narrow"), words(1), 0, 0, 1, 1, 1, 2, 2, **narrow)
    assert [call.dtype for call in host.history] == [np.uint16, np.uint16]


def test_asking_for_a_name_that_is_not_exported_is_a_warning(host, capsys):
    assert host.get_id("narow") is None
    assert "no PE exports 'narow', so get_id gives None; did you mean 'narrow'?" in capsys.readouterr().err
