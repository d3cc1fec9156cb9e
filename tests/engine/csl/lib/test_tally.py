import pytest

from support.hosts import Finished

KERNEL = """
param tally_params;
const place = @import_module("<layout>");
const told_id = @get_local_task_id(15);
const tally = @import_module("<kernels/tally/pe>", @concat_structs(tally_params, .{
  .input_queues = [2]u16{ 2, 3 }, .output_queues = [2]u16{ 4, 5 }, .callback = told_id,
}));
var told = @zeros([2]u32);
task on_told() void { told[0] += 1; told[1] = tally.local_tally; }
fn main() void {
  tally.bump_tally(2);
  if (place.get_x_coord() + place.get_y_coord() != SILENT) {
    tally.signal_completion();
    tally.signal_completion();
  }
  tally.bump_tally(@as(u32, place.get_x_coord()));
  sys.unblock_cmd_stream();
}
comptime { @bind_local_task(on_told, told_id); }
"""


@pytest.mark.parametrize(
    ("arch", "width", "height", "goal", "silent", "told"),
    [
        ("wse2", 3, 4, 36, 99, [1, 36]),
        ("wse3", 2, 3, 15, 99, [1, 15]),
        ("wse3", 1, 1, 0, 99, [1, 0]),
        ("wse2", 2, 2, 11, 99, [0, 0]),  # one short
        ("wse2", 2, 2, 0, 2, [0, 0]),  # one PE never signals
    ],
)
def test_the_corner_is_told_once_all_have_signalled_and_the_goal_is_met(arch, width, height, goal, silent, told):
    top = f"""const tally = @import_module("<kernels/tally/layout>", .{{
        .kernel_width = {width}, .kernel_height = {height}, .phase2_tally = {goal}, .output_color = @get_color(0),
        .colors = [3]color{{ @get_color(1), @get_color(2), @get_color(3) }} }});"""
    kernel = KERNEL.replace("SILENT", str(silent))
    run = Finished(kernel, width, height, arch=arch, top=top, params=".tally_params = tally.get_params(x, y)")
    everyone = run.grid("told", "u4")
    assert everyone[0, -1].tolist() == told
    assert everyone[..., 0].sum() == told[0]
