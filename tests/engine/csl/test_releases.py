"""What SDK 2.10 added, and where the releases give one program different meanings."""

import pytest

from meshwright.engine.diagnostics import DiagnosticError
from support.csl import compile_csl, errors_of, run_csl

LOOP = """
const iq = @get_input_queue(2);
const oq = @get_output_queue(3);
const lane = @get_color(2);
comptime {
  @set_local_color_config(lane, .{ .routes = .{ .rx = RAMP, .tx = RAMP } });
  @initialize_queue(iq, .{ .color = lane });
  @initialize_queue(oq, .{ .color = lane });
}
inline fn tx(comptime n: u16) fabout_dsd {
  return @get_dsd(fabout_dsd, .{ .extent = n, .fabric_color = lane, .output_queue = oq });
}
inline fn rx(comptime n: u16) fabin_dsd {
  return @get_dsd(fabin_dsd, .{ .extent = n, .fabric_color = lane, .input_queue = iq });
}
const control = @get_dsd(fabout_dsd, .{ .extent = 1, .fabric_color = lane, .output_queue = oq, .control = true });
"""
ARRAYS = """
var halves = [4]u16{ 1, 2, 3, 4 };
export var words: [6]u32;
export var got: [8]u16;
inline fn of(array: anytype, comptime n: u16) mem1d_dsd {
  return @get_dsd(mem1d_dsd, .{ .base_address = array, .extent = n });
}
"""


def ran(body, top="", **options):
    return run_csl(f"{LOOP}{ARRAYS}{top}\nfn main() void {{ {body} }}", **options)


@pytest.mark.parametrize(("sdk", "words"), [(None, [1, 2]), ("1.4", [1, 2]), ("2.10", [0x20001, 0x40003])])
def test_only_2_10_packs_by_default(sdk, words):
    result = ran("@mov16(tx(4), of(&halves, 4)); @mov32(of(&words, 2), rx(2));", sdk=sdk)
    assert result["words"][:2].tolist() == words
    assert any(each.code == "vendor-differs" for each in result.warnings) == (sdk is None)


def test_one_unpacked_operand_unpacks_the_whole_operation():
    plain = (
        "const plain = @get_dsd(fabout_dsd, .{ .extent = 2, .output_queue = oq, .simd_mode = .{ .simd_off = true } });"
    )
    body = "words[0] = 0x70005; words[1] = 6; @mov32(tx(2), of(&words, 2)); @add16(plain, rx(2), 1);"
    assert ran(body + "@mov32(of(&words, 2), rx(2));", plain, sdk="2.10")["words"][:2].tolist() == [6, 7]


def test_an_odd_packed_relay_is_warned_of():
    for extent, warned in ((3, True), (4, False)):
        _, said = compile_csl(f"{LOOP} fn main() void {{ @mov16(tx({extent}), rx({extent})); }}", sdk="2.10")
        assert ("odd-relay" in [each.code for each in said]) == warned


def test_2_10_binds_no_input_queue_by_itself():
    source = LOOP.replace("@initialize_queue(iq,", "//").replace("@initialize_queue(oq,", "//") + ARRAYS
    source += "fn main() void { @mov32(tx(1), 9); @mov32(of(&words, 1), rx(1)); }"
    assert run_csl(source, "wse2", sdk="1.4")["words"][0] == 9
    with pytest.raises(DiagnosticError, match="input queue 2 is bound to no color"):
        run_csl(source, "wse2", sdk="2.10")


@pytest.mark.parametrize(
    ("dsd", "words"),
    [
        ("mem1d_dsd, .{ .tensor_access = |i|{3} -> words[2 * i] }", [1, 0, 2, 0, 3, 0]),
        ("mem1d_dsd, .{ .base_address = &words, .extent = 4 }", [1, 2, 3, 4, 0, 0]),
        ("mem4d_dsd, .{ .tensor_access = |i, j|{2, 2} -> words[3 * i + j] }", [1, 2, 0, 3, 4, 0]),
        ("mem1d_dsd, .{ .base_address = &words, .extent = 8 }", [0x20001, 0x40003, 0, 0, 0, 0]),
    ],
)
def test_a_narrow_operation_steps_by_the_arrays_elements(dsd, words):
    assert ran(f"@mov16(@get_dsd({dsd}), of(&halves, 4));")["words"].tolist() == words


STOPPED = """
task stopped() void { @mov32(&words[4], rx(1)); @mov32(&words[5], rx(1)); }
task filled() void { words[5] = 99; }
comptime { @bind_local_task(stopped, @get_local_task_id(9)); @bind_local_task(filled, @get_local_task_id(10)); }
const how = .{ .async = true, .activate = filled, .on_control = .{ .activate = stopped } };
"""


@pytest.mark.parametrize("room", [2, 3])
def test_on_control_leaves_its_wavelet_and_waits_for_it_after_a_full_buffer(room):
    body = f"@mov32(of(&words, {room}), rx(4), how); @mov32(tx(2), 5); @mov32(control, 7); @mov32(tx(1), 8);"
    assert ran(body, STOPPED)["words"].tolist() == [5, 5, 0, 0, 7, 8]


def test_more_data_in_its_place_ends_the_operation_and_is_not_stored():
    body = "@mov32(of(&words, 2), rx(4), how); @mov32(tx(3), 5);"
    assert ran(body, STOPPED)["words"].tolist() == [5, 5, 0, 0, 0, 99]


def test_a_circular_buffer_wraps_and_may_go_on_where_it_stopped():
    top = """
    const ring = @get_dsd(circbuf_dsd, .{ .base_address = &halves, .extent = 4, .wraparound = 3 });
    const from = @get_dsr(dsr_src1, 2);
    comptime { @load_to_dsr_xdsr(from, @get_xdsr(1), ring, .{ .save_address = true }); }"""
    result = ran("@mov16(of(&got, 4), from); @mov16(of(&got[4], 4), from);", top, sdk="2.10")
    assert result["got"].tolist() == [1, 2, 3, 1, 2, 3, 1, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("@mov16(of(&got, 4), @get_dsd(circbuf_dsd, .{ .base_address = &halves, .extent = 4 }));", "load it into"),
        ("_ = @get_dsd(circbuf_dsd, .{ .base_address = &halves, .extent = 9, .wraparound = 5 });", "from 1 to 4"),
        ("_ = @get_dsd(circbuf_dsd, .{ .base_address = &halves[1], .extent = 9 });", "needs .wraparound"),
    ],
)
def test_a_misused_circular_buffer(body, message):
    (error,) = errors_of(f"{ARRAYS} fn main() void {{ {body} }}")
    assert message in error.message


def fifo(action):
    return f"var room: [2]u16; const fifo = @allocate_fifo(room, .{{ .{action[0]} = .{{ .{action[1]} = true }} }});"


@pytest.mark.parametrize(("action", "result"), [("test_or_suspend", 0), ("terminate", 1)])
def test_a_full_fifo_ends_a_blocking_push(action, result):
    body = "got[0] = @as(u16, @mov16(fifo, of(&halves, 4))); @mov16(of(&got[1], 2), fifo);"
    assert ran(body, fifo(("full_action", action)))["got"][:3].tolist() == [result, 1, 2]


def test_an_empty_fifo_may_suspend_the_core_or_fault():
    body = "@mov16(fifo, rx(4), .{ .async = true }); @mov16(tx(4), of(&halves, 4)); @mov16(of(&got, 4), fifo);"
    assert ran(body, fifo(("empty_action", "suspend")))["got"][:4].tolist() == [1, 2, 3, 4]
    with pytest.raises(DiagnosticError, match="the FIFO is empty"):
        ran("@mov16(of(&got, 1), fifo);", fifo(("empty_action", "fault")))
    (error,) = errors_of(fifo(("empty_action", "fault")) + "fn main() void { @mov16(fifo, 1); }", "wse2")
    assert error.code == "wrong-target"


def test_rotating_tasks_take_turns():
    top = """
    var n: u16 = 0;
    task usual(value: u16) void { got[n] = value; n += 1; }
    task seldom() void { got[n] = 100; n += 1; }
    comptime {
      @bind_rotating_tasks(usual, seldom, @get_data_task_id(iq), .{ .init = 1, .limit = 2 });
      @set_control_task_table();
    }"""
    result = ran("@mov32(tx(8), 7, .{ .async = true });", top)
    assert result["got"].tolist() == [7, 100, 7, 7, 100, 7, 7, 100]


def test_extern_types_and_the_new_pointer_conversions():
    top = """
    const Bits = extern union { real: f32, whole: u32 };
    const one = Bits{ .real = 1.0 };
    const Pair = extern struct { low: u16, high: u32 };
    export var pair = Pair{ .low = 3, .high = 4 };
    var pick = true;"""
    body = """
    const single: *[1]u16 = &pair.low;
    const either = if (pick) &halves else &got;
    words[0] = one.whole; words[1] = single.*[0]; words[2] = either[3]; words[3] = @get_int(@get_sr(5));"""
    assert ran(body, top, sdk="2.10")["words"][:4].tolist() == [0x3F800000, 3, 4, 5]


def test_an_exported_function_is_compiled_though_nothing_calls_it():
    (error,) = errors_of("export fn never() void { gone = 1; }")
    assert error.code == "undeclared-name"


def test_a_dsr_is_asynchronous_only_if_it_was_loaded_so():
    body = (
        "const from = @get_dsr(dsr_src1, 2); @load_to_dsr(from, rx(1)%s); @mov32(&words[0], from, .{ .async = true });"
    )
    for loaded, codes in (("", ["not-async"]), (", .{ .async = true }", [])):
        _, said = compile_csl(f"{LOOP}{ARRAYS} fn main() void {{ {body % loaded} }}", sdk="1.4")
        assert [each.code for each in said] == codes


def test_an_rpc_server_compiles_without_memcpy_and_refuses_a_call_by_name():
    top = "comptime { @rpc(@get_data_task_id(iq)); }"
    assert ran("words[0] = 1;", top)["words"][0] == 1
    with pytest.raises(DiagnosticError, match="@rpc server is not supported"):
        ran("@mov32(tx(1), 0);", top)


def test_an_overrun_of_the_last_array_spares_the_literals():
    top = "var tail: [2]u32; fn shifted(d: mem1d_dsd) void { @mov32(@increment_dsd_offset(d, 1, u32), 9); }"
    body = "shifted(of(&tail, 2)); for ([2]u32{ 1, 2 }) |each| words[0] += each;"
    source = f"{ARRAYS}{top} fn main() void {{ var pad: [4]u32; {body} }}"
    assert run_csl(source)["words"][0] == 3


@pytest.mark.parametrize(("extent", "codes"), [(0x7FFF, []), (3, ["hang", "left-waiting"])])
def test_only_an_endless_operation_may_be_left_waiting_in_silence(extent, codes):
    top = "var room: [4]u32; const fifo = @allocate_fifo(room);"
    result = ran(f"@mov32(fifo, rx({extent}), .{{ .async = true }}); @mov32(tx(2), 1);", top, sdk="1.4")
    assert [each.code for each in result.warnings] == codes
