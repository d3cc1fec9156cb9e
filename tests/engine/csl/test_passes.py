"""The optimizing stage: it changes no result, loses no check, and takes off the cycles that a compiler would."""

import pytest

from meshwright.engine.csl.sources import Sources
from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.image.bytecode import Op
from meshwright.engine.targets.spec import wafer_spec
from meshwright.engine.wafer.debug.listing import listing
from support.csl import compile_csl, run_csl
from support.scalar_programs import Writer

GLOBALS = "export var n: i16 = 100; export var k: i16 = 7; export var sum: i16 = 0; export var a = @zeros([128]i16);"


def outcome(source):
    result = run_csl(source)
    values = {each.name: bytes(result.wafer.read_symbol(0, 0, each.name)) for each in result.program.symbols}
    return values, {(each.code, each.span.line) for each in result.warnings}, result.wafer.cycle


def cycles(body, declarations=""):
    return run_csl(f"{GLOBALS} {declarations} fn main() void {{ {body} }}").wafer.cycle


def turn(body, declarations=""):
    """The cycles that a body adds to a turn of a loop."""
    loop = "for (@range(i16, n)) |i| {{ {} }}"
    return round((cycles(loop.format(body), declarations) - cycles(loop.format(""))) / 100)


@pytest.mark.parametrize("seed", range(25))
def test_generated_programs_end_as_they_do_unoptimized(seed, monkeypatch):
    source = Writer(seed).kernel()
    *optimized, fewer = outcome(source)
    monkeypatch.setattr(Sources, "optimizes", False)
    *plain, more = outcome(source)
    assert optimized == plain and fewer <= more


@pytest.mark.parametrize("type", ["u8", "i8", "u16", "i16", "u32", "i32"])
def test_a_division_by_a_constant_is_exact_at_the_edges(type):
    bits = int(type[1:]) - (type[0] == "i")
    least, most = -(2**bits) * (type[0] == "i"), 2**bits - 1
    divisors = [1, 2, 3, 7, 10, 127, most]
    dividends = [least, least + 1, 0, 1, 6, 7, most // 7 * 7 - 1, most - 1, most]
    lines = "".join(f"q[i, {at}] = x[i] / {by}; r[i, {at}] = x[i] % {by};" for at, by in enumerate(divisors))
    result = run_csl(f"""
        var x = [9]{type}{{ {", ".join(map(str, dividends))} }}; var q: [9, 7]{type}; var r: [9, 7]{type};
        fn main() void {{ for (@range(u16, 9)) |i| {{ {lines} }} }}""")
    quotients = [[abs(x) // by * (1 if x > 0 else -1) for by in divisors] for x in dividends]
    assert result["q"].tolist() == quotients
    assert (result["q"].astype(int) * divisors + result["r"]).tolist() == [[x] * 7 for x in dividends]


def test_dead_code_costs_nothing():
    assert turn("const unused = a[i] / k; sum += a[i];") == turn("sum += a[i];") > turn("sum += i;")


def test_what_every_turn_would_work_out_is_worked_out_once():
    assert turn("a[i] = (k * k + 3) * k;") == turn("a[i] = 1;")


def test_a_subexpression_is_paid_for_once():
    assert turn("a[i] = (i * k + 1) * (i * k + 1);") == turn("const x = i * k + 1; a[i] = x * x;")


def test_a_short_function_costs_no_call():
    assert turn("a[i] = twice(i);", "fn twice(x: i16) i16 { return x + x; }") == turn("a[i] = i + i;")


def test_a_division_by_a_constant_is_a_product_and_shifts():
    assert turn("a[i] = i / 3;") <= turn("a[i] = i / 4;") + 2 < 12 < turn("a[i] = i / k;") / 5


def test_a_float_is_divided_by_a_power_of_two_as_by_a_product():
    halved, by_product, third = (
        turn(f"real = real {each};", "var real: f32 = 1.0;") for each in ("/ 2.0", "* 0.5", "/ 3.0")
    )
    assert halved == by_product < third / 10


def test_a_short_loop_of_known_length_is_unrolled():
    assert cycles("for (@range(i16, 8)) |i| a[i] = k;") < cycles("for (@range(i16, k + 1)) |i| a[i] = k;") / 2


@pytest.mark.parametrize(
    "loop",
    [
        "for (@range(u16, 60)) |_| for (@range(u16, 60)) |_| for (@range(u16, 60)) |_| for (@range(u16, 60)) |_| {}",
        "for (@range(i64, -1, 0x7FFFFFFFFFFFFFFF, 1)) |_| {}",
    ],
)
def test_an_empty_loop_still_meets_the_limit_on_cycles(loop):
    with pytest.raises(DiagnosticError, match="max-cycles"):
        cycles(loop)


def test_a_loop_that_counts_down_is_unrolled_too():
    loop = "var i: i16 = {}; while (i >= 0) : (i -= 1) a[i] = 1;"
    assert cycles(loop.format("7")) < cycles(loop.format("k")) / 2


def test_a_recursion_may_go_deep():
    depth = "fn depth(x: i16) i16 { return if (x == 0) 0 else depth(x - 1) + 1; }"
    assert run_csl(f"{GLOBALS} {depth} fn main() void {{ sum = depth(2 * n); }}")["sum"] == 200


def test_the_listing_gives_constants_as_they_were_meant():
    body = "var h: f32 = 2.0; half = @as(f16, h); wide *= 0x123456789ABCDEF; sum = a[n - 1];"
    program, _ = compile_csl(f"{GLOBALS} var half: f16; var wide: i64 = 1; fn main() void {{ {body} }}")
    text = "\n".join(listing(program, wafer_spec("wse3").costs))
    assert "convert.f16 2, from f32" in text and "0x123456789abcdef" in text
    assert f", {program.symbol('a').address - 2}\n" in text  # and not the name of the variable before it


def test_a_simple_loop_is_as_short_as_a_real_compilers():
    program, _ = compile_csl("var a: [99]f16; fn main() void { for (@range(i16, 99)) |i| a[i] = a[i] + 1.0; }")
    main = next(each for each in program.functions if each.name == "main")
    paid = [each.op for each in program.code[main.start : main.end] if not each.is_absent]
    assert paid == [Op.MOVE, Op.LOAD, Op.ADD, Op.STORE, Op.ADD, Op.LESS, Op.JUMP_IF, Op.RETURN]


def test_dead_code_keeps_its_checks():
    with pytest.raises(DiagnosticError, match="zero"):
        cycles("const unused = n / sum;")
    warnings = run_csl(f"{GLOBALS} fn main() void {{ const unused = a[n - 101]; }}").warnings
    assert ["128" in each.message for each in warnings] == [True]
