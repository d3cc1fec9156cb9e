import numpy as np
import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.image.routes import Filter, FilterKind, PopMode
from meshwright.engine.runs.run import Run
from meshwright.engine.targets import Target
from meshwright.engine.wafer.commands import Receive, Send
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import Sketch, settle, words
from support.wafer_programs import kernel

CONTROL = 'const control = @import_module("<control>");'
ADVANCE = "control.encode_single_payload(control.opcode.SWITCH_ADV, true, {}, 0)"


def receive(run, stream, length):
    return run.wait(run.submit(Receive(stream, length))).tolist()


def counting(count, more=""):
    return f"for (@range(u32, {count})) |n| {{ @mov32(fabout(0, 1), n); {more} }}"


@pytest.fixture(params=["wse2", "wse3"])
def sketch(request, tmp_path):
    return lambda width, height=1: Sketch(width, height, request.param, tmp_path)


def test_a_control_wavelet_goes_by_the_old_position_and_then_turns_the_switch(sketch):
    layout = sketch(3).route(0, 0, 0, "R>E").route(1, 0, 0, "W>H >E", ring=True).route(2, 0, 0, "W>H")
    turn = f"if (n % 2 == 1) @mov32(fabout(0, 1, .control = true), {ADVANCE});"
    layout.kernel(0, 0, kernel(counting(8, turn), CONTROL, outputs=[0])).stream("near", 1, 0, 0).stream("far", 2, 0, 0)
    run = Run(Wafer(layout.image()))
    assert (receive(run, "near", 4), receive(run, "far", 4)) == ([0, 1, 4, 5], [2, 3, 6, 7])
    assert run.stop() == []


def test_a_popped_command_turns_one_switch_only(sketch):
    layout = sketch(3).route(0, 0, 0, "R>E").route(1, 0, 0, "W>E >HE", pop=PopMode.POP_ON_ADVANCE)
    layout.route(2, 0, 0, "W>H >E").stream("near", 1, 0, 0).stream("far", 2, 0, 0)
    turn = f"if (n == 0) @mov32(fabout(0, 1, .control = true), {ADVANCE});"
    run = Run(Wafer(layout.kernel(0, 0, kernel(counting(3, turn), CONTROL, outputs=[0])).image()))
    assert (receive(run, "near", 2), receive(run, "far", 3)) == ([1, 2], [0, 1, 2])


def test_advance_switch_hands_the_color_to_the_next_sender(sketch):
    layout = sketch(2).route(0, 0, 0, "R>H E>").route(1, 0, 0, "R>W").stream("out", 0, 0, 0)
    layout.kernel(0, 0, kernel("@mov32(fabout(0, 20, .advance_switch = true), @as(u32, 1));", outputs=[0]))
    layout.kernel(1, 0, kernel("@mov32(fabout(0, 2), @as(u32, 2));", outputs=[0]))
    assert receive(Run(Wafer(layout.image())), "out", 22) == [1] * 20 + [2] * 2


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        (Filter(FilterKind.COUNTER, counter=3, limit1=3, highest=1, counted=1), [1, 2, 5, 6]),
        (Filter(FilterKind.SPARSE_COUNTER, limit1=2, limit2=1, highest=0, counted=1), [0, 3, 5, 6]),
        (Filter(FilterKind.RANGE, lowest=2, highest=5), [2, 3, 4, 5]),
    ],
)
def test_a_filter_picks_what_goes_down_the_ramp_and_forwards_all(sketch, passes, expected):
    layout = sketch(2).route(0, 0, 0, "H>RE", filter=passes).route(1, 0, 0, "W>H").route(0, 0, 1, "R>H")
    layout.stream("in", 0, 0, 0).stream("all", 1, 0, 0).stream("picked", 0, 0, 1)
    layout.kernel(0, 0, kernel("@mov32(fabout(0, 4), fabin(0, 4));", inputs=[0], outputs=[1]))
    run = Run(Wafer(layout.image()))
    run.submit(Send("in", np.arange(7, dtype=np.uint32) << 16))
    assert [word >> 16 for word in receive(run, "picked", 4)] == expected
    assert len(receive(run, "all", 7)) == 7


@pytest.mark.parametrize("depth", [2, 4, 9])
def test_a_sender_stalls_when_the_finite_queues_are_full(sketch, depth):
    layout = sketch(2).row(0, "R>E", "W>R").kernel(1, 0, kernel("", inputs=[0]))
    layout.target = Target(layout.target, wafer={"router_depth": depth})
    layout.kernel(0, 0, kernel(counting(100, "sent += 1;"), "export var sent: u16 = 0;", outputs=[0]))
    run = Run(Wafer(layout.image()))
    assert {each.code for each in run.stop()} == {"hang-count", "left-waiting", "undelivered"}
    spec = layout.target.wafer
    held = spec.output_queue_depths[2] + 2 * spec.router_depth + spec.input_queue_depths[2]
    assert run.simulator.read_symbol(0, 0, "sent").view(np.uint16) == [held]


def test_a_microthread_runs_beside_the_main_thread_and_activates_a_task(sketch):
    declarations = """
    var got = @zeros([3]u32);
    export var spins: u32 = 0;
    task finish() void { @mov32(fabout(0, 1), got[0] + got[1] + got[2]); }
    """
    body = """
    const into = @get_dsd(mem1d_dsd, .{ .base_address = &got, .extent = 3 });
    @mov32(into, fabin(0, 3), .{ .async = true, .activate = finish });
    while (got[2] == 0) { spins += 1; }
    """
    layout = sketch(1).route(0, 0, 0, "H>R").route(0, 0, 1, "R>H").stream("in", 0, 0, 0).stream("out", 0, 0, 1)
    source = kernel(body, declarations, "@bind_local_task(finish, @get_local_task_id(26));", inputs=[0], outputs=[1])
    run = Run(Wafer(layout.kernel(0, 0, source).image()))
    answer = run.submit(Receive("out", 1))
    assert not run.wait_until(answer, 500)
    run.submit(Send("in", words(1, 20, 300)))
    assert run.wait(answer).tolist() == [321]
    assert run.simulator.read_symbol(0, 0, "spins").view(np.uint32) > 10


def test_sixteen_bit_elements_share_a_wavelet_only_in_simd_mode(sketch):
    values = "@get_dsd(mem1d_dsd, .{ .base_address = &values, .extent = 4 })"
    body = f"@mov16(fabout(0, 4), {values}); @mov16(fabout(0, 4, .simd_mode = .{{ .simd_32 = true }}), {values});"
    layout = sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0)
    layout.kernel(0, 0, kernel(body, "var values = [4]u16{ 1, 2, 3, 4 };", outputs=[0]))
    assert receive(Run(Wafer(layout.image())), "out", 6) == [1, 2, 3, 4, 0x20001, 0x40003]


def test_a_source_vector_decides_how_much_a_fabric_output_sends(sketch):
    body = "@mov32(fabout(0, 1), @get_dsd(mem1d_dsd, .{ .base_address = &values, .extent = 3 }));"
    layout = sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0)
    layout.kernel(0, 0, kernel(body, "var values = [3]u32{ 4, 5, 6 };", outputs=[0]))
    assert receive(Run(Wafer(layout.image())), "out", 3) == [4, 5, 6]


def test_the_switch_register_keeps_the_input_bit_of_an_invalid_position(tmp_path):
    body = "@set_config(0x7F40, 0x55D); @set_config(0x7F40, @get_config(0x7F40) & 0xFFF8 | 0x2004);"
    layout = Sketch(1, 1, "wse2", tmp_path).route(0, 0, 0, "W>H").stream("out", 0, 0, 0)
    layout.kernel(0, 0, kernel(f"{body} @mov32(fabout(0, 1), @as(u32, 7));", outputs=[0]))
    assert receive(Run(Wafer(layout.image())), "out", 1) == [7]


@pytest.mark.parametrize(
    ("statement", "code", "words_used"),
    [
        ("@assert(index == 0);", "assertion", "assert"),
        ("values[index] = 1;", "bad-index", "index 9 of values, an array of 4"),
        ("@ptrcast([*]u16, &values)[1000 * index] = 1;", "bad-address", "outside"),
        ("index = 5 / (index - 9);", "divide-by-zero", "zero"),
        (
            "@mov16(@get_dsd(mem1d_dsd, .{ .base_address = &values, .extent = 100 * index }), 1);",
            "bad-address",
            "outside",
        ),
    ],
)
def test_a_fault_names_its_line_and_every_pe_once(sketch, statement, code, words_used):
    source = kernel(f"\n{statement}\n", "var values = @zeros([4]u16); var index: u16 = 9;")
    with pytest.raises(DiagnosticError) as raised:
        Run(Wafer(sketch(3, 2).kernel(slice(None), slice(None), source).image())).stop()
    (fault,) = raised.value.diagnostics
    assert (fault.code, fault.span.line, len(fault.pes)) == (code, 3, 6)
    assert words_used in fault.message


@pytest.mark.parametrize(("length", "code"), [(10, "microthread-race"), (24, "microthread-clash")])
def test_a_microthread_may_be_reused_only_as_its_operation_ends(sketch, length, code):
    send = f"@mov32(fabout(0, {length}), @as(u32, 1), .{{ .async = true }});"
    layout = sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0).kernel(0, 0, kernel(send + send, outputs=[0]))
    wafer = Wafer(layout.image())
    settle(wafer)
    assert [each.code for each in wafer.diagnostics()] == [code]


def test_a_stream_of_data_tasks_does_not_starve_a_local_task(sketch):
    tasks = """
    export var answers: u16 = 0;
    task answer() void { answers += 1; }
    task on_value(value: u32) void { @activate(@get_local_task_id(20)); }
    """
    layout = sketch(1).route(0, 0, 0, "H>R").stream("in", 0, 0, 0)
    source = "@get_input_queue(2)" if layout.target.wafer.queues_own_colors else "@get_color(0)"
    setup = f"@bind_local_task(answer, @get_local_task_id(20)); @bind_data_task(on_value, @get_data_task_id({source}));"
    run = Run(Wafer(layout.kernel(0, 0, kernel("", tasks, setup, inputs=[0])).image()))
    run.submit(Send("in", np.ones(9, np.uint32)))
    run.stop()
    assert run.simulator.read_symbol(0, 0, "answers").view(np.uint16) == [9]


def test_a_control_wavelet_taken_as_data_is_a_warning(sketch):
    body = "@mov32(fabout(0, 1, .control = true), @as(u32, 0x1F0007));\n@mov32(&got, fabin(0, 1));"
    source = kernel(body, "export var got: u32 = 0;", inputs=[0], outputs=[0])
    run = Run(Wafer(sketch(1).route(0, 0, 0, "R>R").kernel(0, 0, source).image()))
    assert [(each.code, each.span.line) for each in run.stop()] == [("control-as-data", 3)]
    assert run.simulator.read_symbol(0, 0, "got").view(np.uint32) == [0x1F0007]


def test_a_livelock_meets_the_cycle_limit_and_names_its_line(sketch):
    source = kernel("\nwhile (true) { turns += 1; }\n", "export var turns: u32 = 0;")
    with pytest.raises(DiagnosticError) as raised:
        Run(Wafer(sketch(1).kernel(0, 0, source).image()), max_cycles=5000).stop()
    (stopped,) = raised.value.diagnostics
    assert (stopped.code, stopped.cycle, stopped.span.line) == ("max-cycles", 5000, 3)


def test_a_program_that_never_rests_can_be_left_running_with_a_warning(sketch):
    pause = "@fmovs(@get_dsd(mem1d_dsd, .{ .base_address = &cell, .extent = 9000, .stride = 0 }), 0.0);"
    source = kernel(f"\n{pause} @activate(@get_local_task_id(25));\n", "var cell = @zeros([1]f32);")
    (warning,) = Run(Wafer(sketch(1).kernel(0, 0, source).image())).stop(may_end=lambda: True)
    assert (warning.code, warning.is_error, warning.span.line) == ("still-busy", False, 3)


def test_a_run_too_large_for_memory_is_refused_with_its_estimate(tmp_path):
    layout = Sketch(762, 1172, folder=tmp_path)
    layout.kernel(slice(None), slice(None), "export var big = @zeros([10000]f32);")
    with pytest.raises(DiagnosticError, match=r"893,064 PEs needs about 3\d\.\d GiB"):
        Wafer(layout.image())


def test_a_queue_register_keeps_its_priority_and_refuses_other_bits(sketch):
    def run(bits):
        body = f"const at = @bitcast(*u16, @as(u16, 0x7f5a * 2)); at.* |= {bits}; @mov32(fabout(0, 1), @as(u32, at.*));"
        layout = sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0).kernel(0, 0, kernel(body, outputs=[0]))
        return receive(Run(Wafer(layout.image())), "out", 1)

    assert run(0x200) == [0x200]
    with pytest.raises(DiagnosticError, match="0x7f5a is not supported: only its bits 8 and 9"):
        run(1)


def test_a_fifo_that_runs_dry_leaves_a_scalar_destination_as_it_was(sketch):
    declarations = "var store = @zeros([4]u32); const fifo = @allocate_fifo(store); var last: u32 = 7;"
    body = """@set_fifo_write_length(fifo, 2); @mov32(fifo, @as(u32, 1)); @set_fifo_read_length(fifo, 3);
    if (!@mov32(&last, fifo)) @mov32(fabout(0, 1), last);"""
    layout = (
        sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0).kernel(0, 0, kernel(body, declarations, outputs=[0]))
    )
    assert receive(Run(Wafer(layout.image())), "out", 1) == [7]


def test_loading_a_dsr_under_a_live_operation_is_a_warning(sketch):
    declarations = """var data = @zeros([40]u32); const dsr = @get_dsr(dsr_src1, 3);
    const all = @get_dsd(mem1d_dsd, .{ .base_address = &data, .extent = 40 });"""
    body = "@load_to_dsr(dsr, all);\n@mov32(fabout(0, 40), dsr, .{ .async = true });\n@load_to_dsr(dsr, all);"
    layout = (
        sketch(1).route(0, 0, 0, "R>H").stream("out", 0, 0, 0).kernel(0, 0, kernel(body, declarations, outputs=[0]))
    )
    run = Run(Wafer(layout.image()))
    receive(run, "out", 40)
    (found,) = run.stop()
    assert (found.code, found.span.line, found.notes[0].span.line) == ("dsr-in-use", 5, 4)
