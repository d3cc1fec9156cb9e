"""<math>, <random>, <complex>, <data_utils> and <dsd_ops>."""

import numpy as np
import pytest

from support.hosts import Finished, compile_errors


def evaluate(library, kind, expressions, setup="", body=""):
    """Run-time values of expressions over the library, which they call `lib`."""
    assignments = "\n".join(f"out[{i}] = {each};" for i, each in enumerate(expressions))
    run = Finished(f"""
        const lib = @import_module("<{library}>");
        var out = @zeros([{len(expressions)}]{kind});
        {setup}
        fn main() void {{ {body} {assignments} sys.unblock_cmd_stream(); }}
    """)
    return run.values("out", f"{kind[0]}{int(kind[1:]) // 8}")


@pytest.mark.parametrize(("kind", "tolerance"), [("f32", 2e-7), ("f16", 1e-3)])
def test_math_functions_agree_with_numpy(kind, tolerance):
    x, y = 2.25, -1.5
    expected = {
        **{f"{name}(x)": getattr(np, name)(x) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "ceil")},
        **{f"{name}(y)": getattr(np, name)(y) for name in ("abs", "sign", "floor", "ceil")},
        "inv(x)": 1 / x,
        "invsqrt(x)": x**-0.5,
        "pow(x, y)": x**y,
        "sig(y)": 1 / (1 + np.exp(-y)),
        "max(x, y)": x,
        "min(x, y)": y,
        "fscale(y, 4)": -24,
        "fscale(x, -2)": x / 4,
    }
    calls = [f"lib.{call.replace('(', suffix)}" for suffix in ("(", f"_{kind}(") for call in expected]
    found = evaluate("math", kind, [*calls, "lib.PI", "lib.E"], f"var x: {kind} = {x}; var y: {kind} = {y};")
    assert found == pytest.approx([*expected.values(), *expected.values(), np.pi, np.e], rel=tolerance)


@pytest.mark.parametrize(("kind", "signaling"), [("f32", "@as(u32, 0x7F800001)"), ("f16", "@as(u16, 0x7C01)")])
def test_math_classifies_floats(kind, signaling):
    setup = f"""var v = [6]{kind}{{
        1.0, -0.0, lib.POSITIVE_INF({kind}), lib.NEGATIVE_INF_{kind}, lib.NaN_{kind}, 0.0 }};
        var bits = {signaling};"""
    table = {
        "isFinite": [1, 1, 0, 0, 0, 0],
        "isInf": [0, 0, 1, 1, 0, 0],
        "isNaN": [0, 0, 0, 0, 1, 1],
        "isSignaling": [0, 0, 0, 0, 0, 1],
        "signbit": [0, 1, 0, 1, 0, 0],
    }
    calls = [f"@as(u16, lib.{name}_{kind}(v[{i}]))" for name in table for i in range(6)]
    found = evaluate("math", "u16", calls, setup, f"v[5] = @bitcast({kind}, bits);")
    assert np.reshape(found, (-1, 6)).tolist() == list(table.values())


def test_math_on_integers_at_compile_time_and_at_the_ends_of_the_range():
    setup = "var n: i32 = -7; var u: u16 = 40000; const early = lib.max(lib.abs(@as(i32, -3)), 2);"
    calls = ["lib.abs(n)", "lib.sign(n)", "lib.min(n, 2)", "@as(i32, lib.abs(u))", "@as(i32, lib.sign(u))", "early"]
    assert evaluate("math", "i32", calls, setup) == [7, -1, -7, 40000, 1, 3]
    scaled = evaluate("math", "f32", ["lib.fscale(tiny, 250)", "lib.fscale(tiny, 9999)"], "var tiny: f32 = 1e-38;")
    assert scaled == [float(np.float32(1e-38)) * 2.0**250, np.inf]


def test_random_numbers_fill_their_ranges_and_follow_the_seed():
    run = Finished("""
        const random = @import_module("<random>");
        var wide = @zeros([200]f32);
        var narrow = @zeros([200]f16);
        var normal = @zeros([200]f32);
        var bits = @zeros([200]u32);
        var seeded = @zeros([3]u32);
        fn main() void {
          for (@range(u16, 200)) |i| {
            wide[i] = random.random_f32(-2.0, 6.0);
            narrow[i] = random.random_f16(1024.0, 1026.0);
            normal[i] = random.random_normal_f32();
            bits[i] = random.random_pow_u32(3);
          }
          for ([3]u32{ 5, 6, 5 }) |seed, i| {
            random.set_global_prng_seed(seed);
            seeded[i] = random.random_pow_u32(32);
          }
          sys.unblock_cmd_stream();
        }
    """)
    wide, normal, seeded = run.values("wide", "f4"), run.values("normal", "f4"), run.values("seeded", "u4")
    assert -2 <= min(wide) < -1.5 and 5.5 < max(wide) < 6 and np.mean(wide) == pytest.approx(2, abs=0.5)
    assert set(run.values("narrow", "f2")) == {1024, 1025}
    assert (np.mean(normal), np.std(normal)) == pytest.approx((0, 1), abs=0.2)
    assert set(run.values("bits", "u4")) == set(range(8))
    assert seeded[0] == seeded[2] != seeded[1]


@pytest.mark.parametrize(("kind", "suffix"), [("f32", ""), ("f32", "_64"), ("f16", "_32")])
def test_complex_arithmetic(kind, suffix):
    setup = f"var a: lib.complex({kind}) = lib.get_complex{suffix}(@as({kind}, 1.0), 2.0); var re: {kind} = -3.0;"
    body = f"const b = lib.get_complex{suffix}(re, 0.5);"
    names = ("add", "subtract", "multiply")
    calls = [f"lib.{name}_complex{suffix}(a, b).{part}" for name in names for part in ("real", "imag")]
    a, b = 1 + 2j, -3 + 0.5j
    assert evaluate("complex", kind, calls, setup, body) == np.array([a + b, a - b, a * b]).view(float).tolist()


def test_halves_of_a_value():
    calls = ["@as(u32, lib.lo16(w))", "@as(u32, lib.hi16(w))", "@as(u32, lib.hi16(f))", "lib.lo32(d)", "lib.hi32(d)"]
    setup = "var w: u32 = 0xABCD1234; var f: f32 = 1.0; var d: u64 = 0x1122334455667788;"
    assert evaluate("data_utils", "u32", calls, setup) == [0x1234, 0xABCD, 0x3F80, 0x55667788, 0x11223344]


@pytest.mark.parametrize("kind", ["f32", "f16"])
def test_dsd_operations_follow_the_type(kind):
    a, b = np.array([3, -6]), np.array([2, 4])
    expected = {
        "mov(T, OUT, a": a,
        "add(T, T, OUT, a, b": a + b,
        "sub(T, OUT, a, b": a - b,
        "mul(T, OUT, a, b": a * b,
        "fmac(T, T, OUT, a, b, @as(T, 2.0)": a + 2 * b,
        "neg(T, OUT, a": -a,
        "abs(T, OUT, a": abs(a),
        "max(T, OUT, a, b": np.maximum(a, b),
        "convert(T, i16, OUT, n": [1, 2],
    }
    calls = [
        f"ops.{call}, .{{}});".replace("OUT", f"@increment_dsd_offset(first, {2 * i}, T)")
        for i, call in enumerate(expected)
    ]
    run = Finished(f"""
        const ops = @import_module("<dsd_ops>");
        const T = {kind};
        var A = [2]T{{ 3.0, -6.0 }};
        var B = [2]T{{ 2.0, 4.0 }};
        var N = [2]i16{{ 1, 2 }};
        var out = @zeros([{2 * len(calls)}]T);
        const a = @get_dsd(mem1d_dsd, .{{ .base_address = &A, .extent = 2 }});
        const b = @get_dsd(mem1d_dsd, .{{ .base_address = &B, .extent = 2 }});
        const n = @get_dsd(mem1d_dsd, .{{ .base_address = &N, .extent = 2 }});
        const first = @get_dsd(mem1d_dsd, .{{ .base_address = &out, .extent = 2 }});
        fn main() void {{ {" ".join(calls)} sys.unblock_cmd_stream(); }}
    """)
    assert run.values("out", "f4" if kind == "f32" else "f2") == np.ravel(list(expected.values())).tolist()


def test_a_dsd_operation_with_no_form_for_the_type_is_an_error_at_the_call():
    [problem] = compile_errors("""const ops = @import_module("<dsd_ops>");
        var n = @zeros([2]i32);
        const d = @get_dsd(mem1d_dsd, .{ .base_address = &n, .extent = 2 });
        fn main() void { ops.mul(i32, d, d, d, .{}); }""")
    assert "dsd_ops.mul has no form for i32" in problem.message
    assert problem.span.brief == "pe.csl:6"
