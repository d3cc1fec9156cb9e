"""PEs whose params differ share programs, and run as they would with one each."""

from dataclasses import replace

import pytest

from meshwright.engine.csl.layout import LayoutOptions, compile_layout
from meshwright.engine.hosts.sdk.image_cache import dump_image, parse_image
from meshwright.engine.runs.simulator import Halt
from meshwright.engine.targets import find_target
from meshwright.engine.wafer.machine import Wafer
from support.wafer_images import settle

SIDE = 8
LAYOUT = """layout {
  @set_rectangle(8, 8);
  for (@range(i16, 64)) |n| @set_tile_code(n % 8, n / 8, "pe.csl", .{ .x = n % 8, .y = n / 8, .side = 8 });
}"""
KERNEL = """param x: i16; param y: i16; param side: i16;
export var whole = @zeros([8]i16);
export var real = @zeros([2]f32);
const reals = @get_dsd(mem1d_dsd, .{ .base_address = &real, .extent = 2 });
const rank = y * side + x;
fn keep(value: i16) void { whole[1] = value; }
fn chosen(comptime value: i16) i16 { return if (value == 3) 30 else 0; }
task go() void { whole[7] = 5; BODY }
comptime { @bind_local_task(go, @get_local_task_id(8)); @activate(@get_local_task_id(8)); }
"""


def compiled(folder, body, kernel=KERNEL):
    (folder / "layout.csl").write_text(LAYOUT)
    (folder / "pe.csl").write_text(kernel.replace("BODY", body))
    options = LayoutOptions(find_target("wse3"))
    return [compile_layout(folder / "layout.csl", replace(options, shares_programs=each)) for each in (True, False)]


def results(image):
    wafer = Wafer(image)
    assert settle(wafer) is Halt.IDLE
    symbols = [wafer.read_symbol(*pe, name).tolist() for pe in image.bounds.points() for name in ("whole", "real")]
    return wafer.cycle, symbols, [image.params_at(*pe) for pe in image.bounds.points()]


@pytest.mark.parametrize(
    ("body", "programs"),
    [
        ("", 1),
        ("whole[0] = rank;", 1),
        ("@fadds(reals, reals, @as(f32, x - y));", 1),
        ("keep(-x); whole[2] += y + 1;", 1),
        ("const base = rank * 2; whole[0] = whole[7] + base; if (base < whole[7]) whole[1] = base;", 1),
        ("const a = x; const b = y; whole[0] = a + b;", 64),
        ("if (x == 0 or y == side - 1) whole[0] = rank;", 2),
        ("whole[x] = y;", 8),
        ("whole[0] = @as(i16, @as(u3, x));", 8),
        ("whole[0] = side << y;", 8),
        ("whole[0] = whole[7] * x;", 8),
        ("whole[0] = chosen(y);", 8),
        ("whole[0] = comptime blk: { var n = x; n += 1; break :blk n; };", 8),
        ("inline for (@range(i16, 2)) |n| { whole[n] = n + y; }", 8),
        ("const at = &rank; whole[0] = at.*;", 64),
        ("if (x > 0) whole[0] = 56 / x;", 2),
        ("@mov16(@get_dsd(mem1d_dsd, .{ .tensor_access = |i|{1} -> whole[i + x] }), 9);", 8),
        ("const at = x; @mov16(@get_dsd(mem1d_dsd, .{ .tensor_access = |i|{1} -> whole[i + at] }), 9);", 8),
    ],
)
def test_a_shared_program_does_what_one_each_would(tmp_path, body, programs):
    shared, separate = compiled(tmp_path, body)
    assert (shared.diagnostics, shared.taken_by) == (separate.diagnostics, separate.taken_by)
    assert (len(shared.programs), len(separate.programs)) == (programs, SIDE * SIDE)
    (cycles, *values), (their_cycles, *their_values) = results(parse_image(dump_image(shared))), results(separate)
    assert values == their_values and abs(cycles - their_cycles) <= 4


@pytest.mark.parametrize(
    ("body", "taken_by"),
    [
        ("var wide: i32 = x;", ("1.4", "2.10")),
        ("var wide: i32 = x; wide = whole[7];", ("2.10",)),
        ("var wide: i32 = x; var narrow: u3 = 0;", ("2.10",)),
        ("whole[0] = x; var narrow: u3 = 0;", ("2.10",)),
    ],
)
def test_a_shared_program_meets_the_rules_that_one_each_would(tmp_path, body, taken_by):
    shared, separate = compiled(tmp_path, body)
    assert len(shared.programs) == 1
    assert shared.taken_by == separate.taken_by == taken_by


def test_a_local_that_has_a_params_name_is_not_taken_for_it(tmp_path):
    kernel = KERNEL.replace("value: i16) void { whole[1] = value;", "side: i16) void { whole[1] = side + x;")
    shared, separate = compiled(tmp_path, "keep(100);", kernel)
    assert shared.diagnostics == separate.diagnostics
    assert not separate.ok or results(shared) == results(separate)


@pytest.mark.parametrize("body", ["whole[x + 1] = 1;", "whole[0] = 8 / (rank - 20);", "@comptime_assert(rank != 9);"])
def test_a_fault_of_some_pes_is_told_of_those(tmp_path, body):
    shared, separate = (
        [(each.code, sorted(each.pes)) for each in image.diagnostics] for image in compiled(tmp_path, body)
    )
    assert shared == separate and len(shared) == 1


def test_a_value_that_does_not_fit_an_unread_param_is_still_an_error(tmp_path):
    shared, separate = compiled(tmp_path, "", KERNEL.replace("param y: i16", "param y: u2"))
    assert not shared.ok and {each.message for each in shared.diagnostics} == {
        each.message for each in separate.diagnostics
    }
