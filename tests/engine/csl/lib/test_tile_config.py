import pytest

from meshwright.engine.diagnostics import DiagnosticError
from support.hosts import Finished, compile_errors

HEAD = """
const config = @import_module("<tile_config>");
const control = @import_module("<control>");
const place = @import_module("<layout>");
const c = @get_color(2);
const iq = @get_input_queue(2);
const oq = @get_output_queue(3);
fn out(n: u16) fabout_dsd { return @get_dsd(fabout_dsd, .{ .fabric_color = c, .output_queue = oq, .extent = n }); }
fn command(cmd: control.opcode) void {
  const port = @get_dsd(fabout_dsd, .{ .fabric_color = c, .output_queue = oq, .extent = 1, .control = true });
  @mov32(port, control.encode_single_payload(cmd, true, {}, 0));
}
var got = @zeros([6]u32);
var count: u16 = 0;
task take(value: u32) void { got[count] = value; count += 1; }
const take_id = if (@is_arch("wse2")) @get_data_task_id(c) else @get_data_task_id(iq);
comptime {
  @initialize_queue(iq, .{ .color = c });
  @initialize_queue(oq, if (@is_arch("wse2")) .{} else .{ .color = c });
  @bind_data_task(take, take_id);
}
"""
LOOPBACK = "comptime { @set_local_color_config(c, .{ .routes = .{ .rx = RAMP, .tx = RAMP } }); }"


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_teardown_turns_a_route_around(arch):
    kernel = """
        const routes = config.color_config;
        var pending = false;
        fn turn() void {
          pending = config.teardown.is_pending(config.teardown.get_pending(), c);
          if (place.get_x_coord() == 0) {
            routes.reset_routes(routes.get_color_config_addr(c), .{ .rx = EAST, .tx = [1]direction{ RAMP } });
            config.teardown.exit(c);
          } else {
            routes.clear_io_direction(c, routes.fabric_io.RX_WEST);
            routes.set_io_direction(c, routes.fabric_io.RX_RAMP);
            routes.toggle_io_direction(c, routes.fabric_io.TX_RAMP);
            routes.toggle_io_direction(c, routes.fabric_io.TX_WEST);
            config.teardown.exit(c);
            @mov32(out(1), @as(u32, 22));
          }
        }
        fn main() void {
          if (place.get_x_coord() == 0) {
            routes.reset_routes(c, .{ .rx = RAMP, .tx = EAST });
            config.teardown.exit(c);
            @mov32(out(1), @as(u32, 11));
            command(control.opcode.TEARDOWN);
          } else {
            routes.reset_routes(c, .{ .rx = WEST, .tx = RAMP });
            config.teardown.exit(c);
          }
          sys.unblock_cmd_stream();
        }
        comptime {
          @set_local_color_config(c, .{ .routes = .{}, .teardown = true });
          @set_teardown_handler(turn, c);
        }
    """
    run = Finished(HEAD + kernel, width=2, arch=arch)
    assert run.grid("got", "u4")[0, :, :2].tolist() == [[22, 0], [11, 0]]
    assert run.grid("pending", "u1").all()


def test_switch_positions_are_set_at_run_time():
    kernel = """
        const switches = config.switch_config;
        fn main() void {
          if (place.get_x_coord() == 1) {
            config.color_config.reset_routes(c, .{ .rx = RAMP, .tx = RAMP });
            switches.set_rx_switch_pos3(c, NORTH);
            switches.set_invalid_for_all_switch_positions(c);
            switches.set_tx_switch_pos1(c, WEST);
            switches.set_rxtx_switch_pos2(switches.get_switch_config_addr(c, switches.switch_status), RAMP, EAST);
            switches.set_ring_mode(c, switches.ring_mode.RING_MODE);
            switches.set_pop_mode(c, switches.pop_mode.ALWAYS_POP);
            switches.set_current_switch_position(c, 1);
            config.teardown.exit(c);
            for (@range(u32, 1, 5, 1)) |value| {
              @mov32(out(1), value);
              command(control.opcode.SWITCH_ADV);
            }
          } else {
            if (place.get_x_coord() == 0) { config.color_config.reset_routes(c, .{ .rx = EAST, .tx = RAMP }); }
            else { config.color_config.reset_routes(c, .{ .rx = WEST, .tx = RAMP }); }
            config.teardown.exit(c);
          }
          sys.unblock_cmd_stream();
        }
        comptime { @set_local_color_config(c, .{ .routes = .{}, .teardown = true }); }
    """
    assert Finished(HEAD + kernel, width=3).grid("got", "u4")[0, :, :2].tolist() == [[1, 4], [3, 0], [2, 0]]


@pytest.mark.parametrize("filter_id", ["@get_filter_id(c)", "0"])
def test_a_counter_filter_is_changed(filter_id):
    kernel = f"""
        fn main() void {{
          config.filters.set_active_limit({filter_id}, 3);
          config.filters.set_max_counter({filter_id}, 1);
          config.filters.set_counter({filter_id}, 1);
          for (@range(u32, 1, 10, 1)) |value| {{ @mov32(out(1), value); }}
          sys.unblock_cmd_stream();
        }}
        comptime {{
          @set_local_color_config(c, .{{ .routes = .{{ .rx = RAMP, .tx = RAMP }},
            .filter = .{{ .kind = .{{ .counter = true }}, .count_data = true, .limit1 = 9, .max_counter = 9 }} }});
        }}
    """
    assert Finished(HEAD + kernel).values("got", "u4") == [1, 4, 5, 8, 9, 0]


def test_a_filter_that_does_not_exist_is_a_fault():
    with pytest.raises(DiagnosticError, match="no filter with that ID"):
        Finished(HEAD + LOOPBACK + "fn main() void { config.filters.set_counter(0, 0); }")


def test_queue_status():
    kernel = """
        const inputs = config.input_queue_status;
        const outputs = config.output_queue_status;
        var seen = @constants([6]bool, false);
        fn main() void {
          seen[0] = inputs.all_empty(inputs.get()) and outputs.none_full(outputs.get());
          @mov32(out(4), @as(u32, 1));
          while (!inputs.is_full(inputs.get(), iq)) {}
          seen[1] = !inputs.is_empty(inputs.get(), iq);
          seen[2] = !inputs.none_full(inputs.get());
          seen[3] = !inputs.all_full(inputs.get());
          seen[4] = !inputs.none_empty(inputs.get());
          seen[5] = outputs.is_empty(outputs.get(), oq);
          sys.unblock_cmd_stream();
        }
    """
    assert Finished(HEAD + LOOPBACK + kernel).values("seen", "u1") == [1] * 6


def test_flushed_queues_take_another_color():
    kernel = """
        const other = @get_color(3);
        const flush = config.queue_flush;
        var states = @zeros([3]u16);
        fn rebind() void {
          states[0] = @as(u16, flush.is_flushed(flush.oq_status(), oq));
          states[1] = flush.iq_status();
          flush.exit(oq);
          states[2] = flush.oq_status();
          config.output_queue_config.encode_output_queue(3, @get_int(other));
          config.input_queue_config.encode_input_queue(2, @get_int(other), false);
          @mov32(@get_dsd(fabout_dsd, .{ .output_queue = oq, .extent = 1 }), @as(u32, 9));
        }
        fn main() void { @queue_flush(oq); sys.unblock_cmd_stream(); }
        comptime {
          @set_empty_queue_handler(rebind, oq);
          @set_local_color_config(other, .{ .routes = .{ .rx = RAMP, .tx = RAMP } });
        }
    """
    run = Finished(HEAD + kernel)
    assert run.values("states", "u2") == [1, 0, 0]
    assert run.values("got", "u4")[:2] == [9, 0]


@pytest.mark.parametrize(
    ("early", "late", "order"),
    [
        ("a_id", "", [1, 2]),
        ("b_id", "", [2, 1]),
        ("a_id", "p.clear_task_priority(a_id); p.set_task_priority(b_id);", [2, 1]),
    ],
)
def test_a_task_of_high_priority_goes_first(early, late, order):
    run = Finished(f"""
        const p = @import_module("<tile_config>").task_priority;
        const a_id = @get_local_task_id(10);
        const b_id = @get_local_task_id(11);
        var order = @zeros([2]u16);
        var count: u16 = 0;
        task a() void {{ order[count] = 1; count += 1; }}
        task b() void {{ order[count] = 2; count += 1; }}
        fn main() void {{ {late} @activate(a_id); @activate(b_id); sys.unblock_cmd_stream(); }}
        comptime {{ @bind_local_task(a, a_id); @bind_local_task(b, b_id); p.set_task_priority({early}); }}
    """)
    assert run.values("order", "u2") == order


@pytest.mark.parametrize(
    ("arch", "call", "message"),
    [
        ("wse2", "switch_config.set_rxtx_switch_pos1(c, EAST, WEST)", "not both"),
        ("wse2", "queue_flush.exit(oq)", "needs WSE-3"),
        ("wse3", "color_config.reset_routes(c, .{ .rx = .{ EAST, WEST }, .tx = RAMP })", "has one input"),
        ("wse3", "task_priority.set_task_priority(c)", "an input queue on WSE-3"),
    ],
)
def test_rules_that_differ_between_generations(arch, call, message):
    [problem] = compile_errors(f"{HEAD} fn main() void {{ config.{call}; }}", arch=arch)
    assert message in problem.message


def test_members_of_early_sdks_work_with_a_warning(capsys):
    kernel = """
        fn main() void {
          got[0] = @as(u32, config.reg_ptr(config.color_config.get_color_config_addr(c)).*);
          got[1] = @as(u32, @get_int(config.teardown.get_color()));
          sys.unblock_cmd_stream();
        }
    """
    assert Finished(HEAD + LOOPBACK + kernel, arch="wse2").values("got", "u4")[:2] == [0x210, 29]
    said = capsys.readouterr().err
    assert said.count("[removed]") == 1 and "reg_ptr is gone" in said and "get_color is gone" in said
