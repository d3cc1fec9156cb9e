"""CPU time of the CSL compiler: `python tests/benchmarks/csl_compile.py [SIDE]`."""

import sys
import tempfile
import time
from pathlib import Path

from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.targets import find_target

LAYOUT = """
param side: u16; param distinct: bool;
fn route(x: u16) comptime_struct {
  return .{ .routes = .{ .rx = if (x == 0) RAMP else WEST, .tx = if (x == side - 1) RAMP else EAST } };
}
layout {
  @set_rectangle(side, side);
  for (@range(u16, side)) |y| {
    for (@range(u16, side)) |x| {
      @set_tile_code(x, y, "kernel.csl", .{ .seed = if (distinct) y * side + x else x % 2 });
      @set_color_config(x, y, @get_color(1), route(x));
    }
  }
}
"""
STAGE = """
var cells{n} = @zeros([64]f32);
const walk{n} = @get_dsd(mem1d_dsd, .{{ .tensor_access = |i|{{32}} -> cells{n}[2 * i + 1] }});
task stage{n}() void {{
  for (@range(u16, 64)) |i| {{
    if (i % 3 == seed % 3) cells{n}[i] += @as(f32, i + seed) * 0.5;
  }}
  @fmacs(walk{n}, walk{n}, @increment_dsd_offset(walk{n}, -1, f32), 2.0);
}}
comptime {{ @bind_local_task(stage{n}, @get_local_task_id(8 + {n})); }}
"""


def seconds(side: int, distinct: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layout.csl").write_text(LAYOUT)
        Path(folder, "kernel.csl").write_text("param seed: u16;" + "".join(STAGE.format(n=n) for n in range(20)))
        options = LayoutOptions(find_target("wse3"), params={"side": side, "distinct": distinct})
        start = time.process_time()
        assert compile_layout(Path(folder, "layout.csl"), options).ok
        return time.process_time() - start


if __name__ == "__main__":
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 256
    # Too few sets to share a program.
    print(f"a 200-line kernel, for each set of params: {seconds(7, True) / 49 * 1000:.1f} ms")
    print(f"a {side}x{side} layout, with a tile and a route for each PE: {seconds(side, False):.1f} s")
