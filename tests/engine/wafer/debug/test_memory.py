"""Races within a PE, memory that nothing wrote, and DSDs that leave their arrays."""

import pytest

from support.csl import run_csl

FILL = """
var first = @constants([8]f32, 1.0);
var second = @zeros([8]f32);
var got: f32 = 0.0;
const fifo = @allocate_fifo(store);
var store: [8]f32;
const first_dsd = @get_dsd(mem1d_dsd, .{ .base_address = &first, .extent = 8 });
const evens = @get_dsd(mem1d_dsd, .{ .base_address = &second, .extent = 4, .stride = 2 });
"""


def warned(source):
    return {each.code: each for each in run_csl(source).warnings}


@pytest.mark.parametrize(
    ("statement", "races"),
    [("second[6] = 1.0;", True), ("got = second[6];", True), ("second[5] = 1.0;", False), ("got = first[0];", False)],
)
def test_only_the_elements_of_a_live_receive_are_guarded(statement, races):
    body = f"@fmovs(evens, fifo, .{{ .async = true }});\n{statement}\n@fmovs(fifo, @set_dsd_length(first_dsd, 4));"
    found = warned(f"{FILL}fn main() void {{\n{body}\n}}")
    assert ("memory-race" in found) == races
    if races:
        race = found["memory-race"]
        assert "second[6]" in race.message and "has yet to write" in race.message
        assert race.span.line == race.notes[0].span.line + 1


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("table[0] = 1.0; got = table[1];", "table[1]"),
        ("@fmovs(two, 1.0); @fadds(four, four, 1.0);", "table[2]"),
        ("var local: [4]f32; local[at] = 2.0; got = local[at + 1];", ""),
        ("@fmovs(four, 1.0); got = table[3];", None),
        ("table[at] = 1.0; got = table[1];", None),
    ],
)
def test_a_read_of_what_nothing_wrote(body, name):
    found = warned(f"""
        var table: [4]f32;
        export var got: f32 = 0.0;
        export var at: u16 = 1;
        const two = @get_dsd(mem1d_dsd, .{{ .base_address = &table, .extent = 2 }});
        const four = @get_dsd(mem1d_dsd, .{{ .base_address = &table, .extent = 4 }});
        fn main() void {{ {body} }}
    """)
    assert list(found) == ([] if name is None else ["unwritten-read"])
    assert name is None or f"this reads {name}" in found["unwritten-read"].message


@pytest.mark.parametrize(("offset", "leaves"), [(4, False), (5, True)])
def test_a_dsd_that_is_moved_past_the_end_of_its_array(offset, leaves):
    found = warned(f"""
        export var near = @zeros([8]f32);
        export var far = @zeros([8]f32);
        export var offset: i16 = {offset};
        const half = @get_dsd(mem1d_dsd, .{{ .base_address = &near, .extent = 4 }});
        fn main() void {{ @fmovs(@increment_dsd_offset(half, offset, f32), 1.0); }}
    """)
    assert list(found) == ["dsd-overrun"] * leaves
    assert not leaves or found["dsd-overrun"].message.endswith("leaves near, which is [8]f32; it ends in far[0]")


HELD = """
export var table = @zeros([2, 4]f32);
export var gap: f32 = 0.0;
export var sums = @zeros([4]f32);
export var row: i16 = 2;
var total = @get_dsd(mem1d_dsd, .{ .base_address = &sums, .extent = 4 });
var walker = @get_dsd(mem1d_dsd, .{ .base_address = &table, .extent = 4 });
var short = @get_dsd(mem1d_dsd, .{ .base_address = &table, .extent = 3 });
var square = @get_dsd(mem4d_dsd, .{ .tensor_access = |j, k|{2, 3} -> table[j, k] });
var unset: mem1d_dsd;
fn lengthen(dsd: *mem1d_dsd) void { dsd.* = @set_dsd_length(dsd.*, 4); }
fn mend() void { short = walker; }
fn add(dsd: mem1d_dsd) void { @fadds(total, total, dsd); }
"""
STRAYED = "was made from table, which is [2, 4]f32, but has moved outside it: it starts at gap and ends in sums[2]"


@pytest.mark.parametrize(
    ("body", "extents"),
    [
        ("@fmovs(total, short);", "4, 3"),
        ("@fmovs(total, square);", "4, 6"),
        ("short = @increment_dsd_offset(short, 1, f32); @fmovs(total, short);", "4, 3"),
        ("var own = short; own = @set_dsd_base_addr(own, &table[1, 0]); @fmovs(total, own);", "4, 3"),
        ("unset = short; @fmovs(total, unset);", "4, 3"),
        ("@fmovs(total, @set_dsd_length(walker, 2));", "4, 2"),
        ("@fmovs(total, walker);", None),
        ("@fmovs(total, @set_dsd_length(short, 4));", None),
        ("short = @set_dsd_length(short, @as(u16, 2 * row)); @fmovs(total, short);", None),
        ("var own = short; if (row == 2) own = walker; @fmovs(total, own);", None),
        ("mend(); @fmovs(total, short);", None),
        ("lengthen(&short); @fmovs(total, short);", None),
        ("var own = short; lengthen(&own); @fmovs(total, own);", None),
    ],
)
def test_the_extent_of_a_var_dsd_is_compared_if_nothing_can_change_it(body, extents):
    found = warned(f"{HELD}fn main() void {{\n{body}\n}}")
    assert list(found) == ["extent-mismatch"] * bool(extents)
    if extents:
        assert found["extent-mismatch"].message.startswith(f"these DSDs have extents {extents}; the shortest governs")
        assert found["extent-mismatch"].span.line == HELD.count("\n") + 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("walker = @increment_dsd_offset(walker, 4 * row, f32); @fadds(total, total, walker);", f"walker {STRAYED}"),
        (
            "const line = @get_dsd(mem1d_dsd, .{ .base_address = &table[row, 0], .extent = 4 }); @fmovs(total, line);",
            f"line {STRAYED}",
        ),
        ("@fmovs(@increment_dsd_offset(walker, 4 * row, f32), 1.0);", f"the destination {STRAYED}"),
        (
            "add(@increment_dsd_offset(walker, 4 * row, f32));",
            "dsd starts at gap and leaves gap, which is f32; it ends in sums[2]",
        ),
        ("gap = table[row, 0];", "this reads index 8 of table, an array of 8 elements"),
    ],
)
def test_an_overrun_names_its_operand_and_its_array(body, message):
    assert [each.message for each in warned(f"{HELD}fn main() void {{ {body} }}").values()] == [message]
