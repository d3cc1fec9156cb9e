"""Each statement, type and expression, run on a simulated PE."""

import pytest

from meshwright.engine.image.bytecode import Kind, Op
from support.csl import compile_csl, run_csl


def outputs(body, top="", count=8, type="i32", **options):
    source = f"{top}\nvar out: [{count}]{type};\nvar n: u16 = 0;\nfn put(v: {type}) void {{ out[n] = v; n += 1; }}\n"
    result = run_csl(f"{source}fn main() void {{ {body} }}", **options)
    return result["out"][: result["n"]].tolist()


def both_ways(body, top=""):
    """Evaluates a function's body at run time and at compile time, which must agree."""
    first, second = outputs("put(f(3)); put(comptime f(3));", f"{top}\nfn f(three: i32) i32 {{ {body} }}")
    assert first == second
    return first


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return 2 + three * 4 - 10 / three % 2;", 13),
        ("return -7 / three * 100 + -7 % three;", -201),
        ("return 1 << 2 + 1 | three;", 11),
        ("return if (three & 1 == 1) 1 else 0;", 1),
        ("return ~three ^ 0b1010 + 0x10 + 0o7 + 'a' + '\\n' + '\\x01' + 1_000;", ~3 ^ 1141),
        (
            "var x = three; x += 4; x *= 5; x -= 1; x /= 2; x %= 10;"
            " x <<= 3; x >>= 1; x |= 1; x &= 13; x ^= 2; return x;",
            15,
        ),
        (
            "var s: i32 = 0; var i: i32 = 0; while (i < 10) : (i += 1) { if (i == three) continue; s += i; } return s;",
            42,
        ),
        ("var i: i32 = 0; while (true) { i += three; if (i > 10) break; } return i;", 12),
        ("var i: i32 = 0; while (true) { i += three; if (i > 10) return i; }", 12),
        ("var s: i32 = 0; for (@range(i32, 10, 0, -three)) |i| s = s * 10 + i; return s;", 10741),
        ("var s: i32 = 0; for (@range(i32, 1, 8, three)) |v, i| { s += v * @as(i32, i); } return s;", 18),
        ("var s: i32 = 0; for (@range(u16, 65530, 65535, 4)) |i| s += 1; return s;", 2),
        ("var s: i32 = 0; for (@range(u16, 2, 7, -1)) |i| s += 1; for (@range(i32, -three)) |i| s += 1; return s;", 0),
        ("var s: i32 = 0; for ([3]i32{ 5, three, 7 }) |v, i| s += v << i; return s;", 39),
        ("var s: i32 = 0; for (@range(comptime_int, 4)) |i| s += @as(i32, @element_count([i]u8)); return s;", 6),
        (
            "const r = @range(i32, 1, three, 2); return @range_start(r) + @range_stop(r) * 10 + @range_step(r) * 100;",
            231,
        ),
        (
            "var s: i32 = 0; a: for (@range(i32, 5)) |i| { for (@range(i32, 5)) |j| {"
            " if (j > i) continue :a; if (i == three) break :a; s += 1; } } return s;",
            6,
        ),
        ("const x = b: { if (three > 5) break :b 1; if (three > 2) break :b three; break :b 9; }; return x;", 3),
        ("var x = three; b: { if (x == 3) break :b; x = 100; } return x;", 3),
        ("const x = b: { break :b 1; } + 2; return @as(i32, @element_count([x]u8));", 3),
        ("if (three < 0) { return 1; } else if (three < 3) { return 2; } else { return 3; }", 3),
        ("const x: i32 = if (three == 3) 7 else return 0; return x + if (three > 3) 1 else 2;", 9),
        ("return switch (three) { 1, 2 => 10, 3 => 20, else => 30 };", 20),
        ("var x: i32 = 0; switch (three + 1) { 3 => x = 1, else => { x = 2; }, } return x;", 2),
        ("return if (three > 1 and (three > 5 or !(three == 4))) 1 else 0;", 1),
        ("var z: i32 = 0; return if (z != 0 and three / z > 0 or z == 0) 1 else 0;", 1),
        ("var x = three; const y = x; x += 1; const s = .{ .a = x }; x += 1; return y * 100 + s.a * 10 + x;", 345),
        (
            "var a = @zeros([2, 4]i32); a[1, three] = 5; a[0, 1] = 2;"
            " var b = a; a[1, 3] = 0; return b[1, 3] + b[0, 1];",
            7,
        ),
        ("var a = @constants([4]i32, three); const p: [*]i32 = &a; p[three] += 1; return a[3] * 10 + p[0];", 43),
        ("var a = [2]i32{ 1, 2 }; const p = &a; p.*[1] = three; const q = &a[0]; q.* += 5; return a[0] * a[1];", 18),
        ("var a = [2]i32{ 1, three }; a = [2]i32{ a[1], a[0] }; return a[0] * 10 + a[1];", 31),
        ("const table = [4]i32{ 2, 3, 5, 7 }; return table[three];", 7),
        ("const pair = .{ three, 2.5 }; return pair[0] + @as(i32, pair[1]);", 5),
        ("const a = if (three > 2) [2]i32{ 1, 2 } else [2]i32{ three, 4 }; return a[0] + a[1];", 3),
        ("return @as(i32, @as(f32, three) * -1.5) + @as(i32, @as(bool, three)) + @as(i32, @as(u8, three * 100));", 41),
        ("return @bitcast(i32, @as(f32, three)) >> 20;", 0x404),
        ("const wide: i32 = @as(i16, three); return wide + @as(i32, @bitcast(u16, @as(i16, -three)));", 65536),
        ("var x = three; for (@range(i32, 2)) |x| { const p = &x; { const x = p.*; } } return x;", 3),
        ("return @as(i32, @as(f32, if (three > 2) 7 else 8) + @as(f32, @as(u8, if (three > 3) 0.5 else 2.5)));", 9),
        ("var x = three; const p: *anyopaque = &x; return @ptrcast(*i32, p).*;", 3),
        ("comptime var n: i32 = 0; inline for (.{ 1, three, 2.0 }) |v| n += 1; return n;", 3),
        ("var s = three; inline for (@range(u16, 9)) |i| { if (s > 5) break; s += @as(i32, i); } return s;", 6),
        ("var n = @as(u3, three); n += 6; n = ~n << 1; return @as(i32, n);", 4),
        (
            "var n = [1]i5{ @as(i5, three * 5) }; n[0] += 2;"
            " return @as(i32, n[0]) * 100 + @as(i32, @bitcast(u5, n[0]));",
            -1483,
        ),
        ("return @as(i32, @as(i40, three) << 38 >> 38) + switch (@as(u1, three)) { 0 => 0, 1 => 10 };", 9),
        ("_ = three; return if (@as(f16, three) / 2.0 == 1.5) 1 else 0;", 1),
    ],
)
def test_run_time_and_comptime_agree(body, expected):
    assert both_ways(body) == expected


def test_structs_nest_copy_and_are_passed_and_returned():
    top = """
    const Span = struct { first: u8, last: i32 };
    const Shelf = struct { spans: [2]Span, open: bool = true };
    fn widened(s: Span, by: i32) Span { return Span{ .last = s.last + by, .first = s.first }; }
    fn close(s: *Shelf) void { s.*.open = false; }
    """
    body = """
    var shelf = Shelf{ .spans = [2]Span{ .{ .first = 1, .last = 2 }, Span{ .first = 4, .last = three } } };
    const before = shelf;
    shelf.spans[three - 2] = widened(widened(shelf.spans[1], 10), 100);
    @field(shelf.spans[0], "last") = 7;
    close(&shelf);
    if (shelf.open or !before.open) return -1;
    return shelf.spans[1].last * 100 + before.spans[1].last * 10 + shelf.spans[0].last;
    """
    assert both_ways(body, top) == 11337


def test_enums_take_the_lowest_unused_values():
    top = "const Tide = enum(i16) { low, high = 1, ebb, flood = -3 };"
    body = """
    const tide = @as(Tide, three - 1);
    const code: i32 = switch (tide) { Tide.low, Tide.high => 1, Tide.ebb => 2, Tide.flood => 3 };
    return code * 100 + @as(i32, @get_int(Tide.flood)) + @as(i32, tide == Tide.ebb);
    """
    assert both_ways(body, top) == 198


def test_recursion_keeps_each_call_its_own_frame():
    top = "fn sum(n: i32) i32 { var kept = [1]i32{ n }; if (n == 0) return 0; return sum(n - 1) + kept[0]; }"
    assert both_ways("return sum(three * 10);", top) == 465


def test_arguments_survive_nested_calls():
    top = "fn mix(a: i32, b: i32, c: i32) i32 { return a * 100 + b * 10 + c; } fn less(a: i32) i32 { return a - 1; }"
    assert both_ways("return three + mix(less(three), three, less(less(three)));", top) == 234


def test_function_pointers():
    top = """
    fn double(x: i32) i32 { return 2 * x; }
    fn negate(x: i32) i32 { return -x; }
    var steps = [2]*const fn(i32) i32{ double, &negate };
    fn apply(f: *const fn(i32) i32, x: i32) i32 { return f(x); }
    const alias: fn(i32) i32 = double;
    """
    assert outputs("for (steps) |f| put(f(4)); steps[0] = negate; put(apply(steps[0], 1)); put(alias(5));", top) == [
        *(8, -4, -1, 10)
    ]


def test_generics_are_specialized_by_type_and_value():
    top = """
    fn Box(comptime T: type) type { return struct { item: T }; }
    fn boxed(x: anytype) Box(@type_of(x)) { return Box(@type_of(x)){ .item = x }; }
    fn larger(comptime T: type, a: T, b: T) T { return if (a > b) a else b; }
    fn width(x: anytype) i32 { return if (@is_same_type(@type_of(x), f32)) 32 else 16; }
    fn length(comptime count: u16) i32 { var a: [count]u8; return @as(i32, @element_count(@type_of(a))); }
    """
    body = """
    var f: f32 = 2.5; var u: u16 = 9;
    put(@as(i32, larger(f32, boxed(f).item, 7.0))); put(larger(u16, boxed(u).item, 2));
    put(width(f)); put(width(u)); put(length(3)); put(length(5));
    @comptime_assert(Box(u16) == Box(u16) and Box(u16) != Box(i16));
    """
    assert outputs(body, top) == [7, 9, 32, 16, 3, 5]


def test_an_inline_function_passes_on_what_is_known_and_makes_no_call():
    source = """
    inline fn clamp(x: i32, top: i32) i32 { if (x > top) return top; return x; }
    var given: i32 = 50; var out: i32;
    task go() void { const size = clamp(9, 4); var a: [size]u8; out = clamp(given, size) + clamp(given, 60); }
    comptime { @bind_local_task(go, @get_local_task_id(8)); @activate(@get_local_task_id(8)); }
    """
    result = run_csl(source)
    assert result["out"] == 54
    assert Op.CALL not in [each.op for each in result.program.code]


def test_comptime_variables_and_blocks_leave_no_code():
    body = """
    comptime var total: i32 = 0;
    comptime { for ([3]i32{ 1, 2, 4 }) |v| total += v; };
    total *= 2;
    put(total); put(where()); put(comptime where());
    if (false) { not_checked(); }
    if (false and undeclared) put(0);
    """
    assert outputs(body, "fn where() i32 { return if (@is_comptime()) 1 else 2; }") == [14, 2, 1]


def test_globals_are_lazy_and_may_be_computed():
    top = """
    const squares = table(size); const size = 2 * half; const half = 3;
    fn table(comptime n: u16) [n]i32 { var a: [n]i32; for (@range(i32, n)) |i| a[i] = i * i; return a; }
    var cursor: *const i32 = &squares[4];
    """
    assert outputs("put(cursor.*); put(squares[n + 4]);", top) == [16, 25]


def test_strings_and_reflection():
    source = """
    const grid = [2, 3, 5]f16;
    const both = @concat_structs(.{ .a = 1 }, .{ .b = "é" });
    comptime {
      @comptime_assert(@rank(grid) == 3 and @dimensions(grid)[2] == 5 and @element_type(grid) == f16);
      @comptime_assert(@has_field(both, "b") and !@has_field(both, "c") and @field(both, "a") == 1);
      @comptime_assert(@strlen(both.b) == 2 and @strcat() == "" and @concat_structs(.{1}, .{2})[1] == 2);
      @comptime_assert(@is_arch("wse3") and !@is_arch("wse2") and @fp16() == f16 and @type_of({}) == void);
      var any: comptime_struct = .{ .x = 1 };
      any = .{ .y = EAST };
      @comptime_assert(any.y == EAST and (1 << 100) >> 99 == 2);
    }
    export const text = @get_array(@strcat("a\\"", @get_string_from_byte(66), "\\x00"));
    """
    assert bytes(run_csl(source)["text"]) == b'a"B\0'


def test_comptime_print_shows_values(capsys):
    compile_csl(
        'const E = enum(u8) { a }; comptime { @comptime_print("at", .{ .x = 0.1, .d = WEST }, E.a, [2]u8{1, 2}, f32); }'
    )
    assert capsys.readouterr().out == "at {x = 0.1, d = WEST} a {1, 2} f32\n"


def test_each_import_is_its_own_copy_with_its_own_params():
    files = {
        "parts/counter.csl": """
            param step: i32 = 1; param done: fn(i32) void;
            const limits = @import_module("limits.csl");
            var count: i32 = limits.start;
            fn tick() void { count += step; done(count); }""",
        "parts/limits.csl": "const start = 100;",
    }
    top = """
    const slow = @import_module("parts/counter.csl", .{ .done = put });
    const fast = @import_module("parts/counter.csl", .{ .step = 10, .done = put });
    const same = fast;
    """
    assert outputs("slow.tick(); fast.tick(); same.count += 5; same.tick();", top, files=files) == [101, 110, 125]


def test_an_imported_module_binds_its_own_tasks_and_names_its_symbols():
    module = """
    var ran: u16 = 0; export var plain: u16 = 2; export var renamed: u16 linkname("other") = 3;
    task go() void { ran = 1; }
    comptime { @bind_local_task(go, @get_local_task_id(9)); @activate(@get_local_task_id(9)); }
    """
    source = (
        'extern var there: u16 linkname("other"); const m = @import_module("m.csl"); fn main() void { there += 1; }'
    )
    result = run_csl(source, files={"m.csl": module})
    assert (result["m.ran"], result["plain"], result["other"]) == (1, 2, 4)


def test_a_json_file_becomes_a_comptime_value():
    files = {"w.json": "[1, 2.5, 3, 4]", "s.json": '{"n:u16": 3, "on:bool": true, "ids:[2]color": [4, 5]}'}
    source = """
    export const w = @import_comptime_value([2, 2]f32, "w.json");
    const s = @import_comptime_value(comptime_struct, "s.json");
    export const n = if (s.on) s.n + @get_int(s.ids[1]) else 0;
    """
    result = run_csl(source, files=files)
    assert (result["w"].tolist(), result["n"]) == ([[1, 2.5], [3, 4]], 8)


def test_globals_lie_in_order_and_aligned_and_unused_ones_take_no_room():
    program, _ = compile_csl(
        "export var a: u8; var unused: [999]f32; export var b: [3]f32; export var c: u16 align(64); export var d: u16;"
    )
    a, b, c, d = (program.symbol(name).address for name in "abcd")
    assert (a > 0, b - a, c % 64, d - c) == (True, 4, 0, 2)
    assert program.symbol("unused") is None


def test_pointer_casts_and_addresses():
    top = "var words = [2]u32{ 0x00020001, 0x00040003 };"
    body = """
    const halves = @ptrcast([*]u16, &words);
    put(halves[n + 2]);
    put(@bitcast(*u16, @bitcast(u16, &words) + 2).*);
    put(@as(i32, &halves[2] == @ptrcast(*u16, &words[1])));
    """
    assert outputs(body, top) == [3, 2, 1]


def test_bf16_is_the_half_type_when_asked():
    source = "var x: @fp16() = 3.0e20; var y: f32; fn main() void { x = x * 2.0; y = @as(f32, x); }"
    assert run_csl(source, half=Kind.BF16)["y"] == pytest.approx(6e20, rel=2**-8)


def test_locals_are_described_for_the_debugger():
    source = "var g: f32;\nfn main() void {\nvar a: i16 = 1;\n{ var b = @zeros([2]f32);\ng = b[a]; }\ng += 1.0;\n}"
    program, _ = compile_csl(source)
    main = next(each for each in program.functions if each.name == "main")
    lines = {
        each.name: (
            each.type.name,
            each.in_register,
            {program.code[at].span.line for at in range(each.start, each.end)},
        )
        for each in main.locals
    }
    assert lines == {"a": ("i16", True, {4, 5, 6}), "b": ("[2]f32", False, {5})}


def test_what_later_sdks_removed_still_runs_with_a_warning():
    source = """
    const lane = @get_color(3); const next = @get_color(25); var seen: u16 = 0;
    task tally() void { seen += 100; }
    task arrive(value: u16) void { seen += value; @activate(next); }
    fn main() void {
      tally();
      @mov16(@get_dsd(fabout_dsd, .{ .fabric_color = lane, .extent = 1, .output_queue = 2 }), @get_color_id(lane));
    }
    comptime {
      @bind_task(tally, next);
      @bind_task(arrive, lane);
      @initialize_queue(2, .{ .color = lane });
      @set_local_color_config(lane, .{ .routes = .{ .rx = .{ RAMP }, .tx = .{ RAMP } } });
    }"""
    result = run_csl(source, "wse2")
    assert result["seen"] == 203
    assert [each.code for each in result.warnings] == ["removed"] * 6


@pytest.mark.parametrize("declared", ["const settings", "param settings: comptime_struct"])
def test_an_array_in_a_comptime_struct_can_be_used_at_run_time(declared):
    result = run_csl(f"""
        {declared} = .{{ .T = f32, .count = 2, .table = [2]i16{{ 5, 7 }} }};
        var k: u16 = 1;
        var found = @zeros([4]i16);
        fn main() void {{
          const copy = @get_dsd(mem1d_dsd, .{{ .base_address = &found, .extent = 2 }});
          @mov16(copy, @get_dsd(mem1d_dsd, .{{ .base_address = &settings.table, .extent = 2 }}));
          found[2] = settings.table[k];
          for (settings.table) |each| {{ found[3] += each; }}
        }}
    """)
    assert result["found"].tolist() == [5, 7, 7, 12]


def test_a_comptime_integer_takes_the_other_operands_sign_type_with_a_warning():
    result = run_csl("const width: u16 = 4; var x: i16 = -6; fn main() void { if (x < width) x = width + x; }")
    assert result["x"] == -2
    assert {each.code for each in result.warnings} == {"implicit-conversion"}


def test_a_copy_of_a_comptime_struct_takes_any_struct():
    top = """
    param base: comptime_struct = .{ .a = 1 };
    fn extended() comptime_struct { var all = base; all = @concat_structs(all, .{ .b = 2 }); return all; }
    """
    assert outputs("put(extended().a); put(extended().b);", top) == [1, 2]
