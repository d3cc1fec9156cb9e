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
