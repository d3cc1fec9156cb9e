import tomllib

import numpy as np
import pytest

from support.memcpy_designs import GRID, SCALE, export, faults, passes_both_ways, run, run_export, written


def test_data_goes_in_a_function_runs_and_results_come_out(tmp_path):
    steps = """
[steps]
x = { copy_in = "r.x", data = "arange(6 * n)" }
go = { launch = "scale", args = "n - 1" }
y = { copy_out = "r.x", expect = "3 * x" }
corner = { copy_out = "x", pes = "-1, -1", count = 2, wait = false, expect = "y[-1, -n:][:2]" }
"""
    result, _ = passes_both_ways(written(tmp_path, GRID + steps))
    np.testing.assert_array_equal(result.values["y"], 3 * np.arange(24).reshape(2, 12))
    assert result.values["corner"].tolist() == [60, 63]


@pytest.mark.parametrize("kind", ["f16", "bf16", "i16", "u32"])
def test_data_takes_the_type_of_its_symbol(tmp_path, kind):
    text = f"""{'fp16_format = "bf16"' if kind == "bf16" else ""}{GRID}params.T = "`{kind}`"
symbols.x = "f32(arange(6 * n))"
[steps]
go = {{ launch = "scale", args = [2] }}
y = {{ copy_out = "r.x", expect = "2 * arange(6 * n)", tolerance = 0 }}
"""
    passes_both_ways(written(tmp_path, text))


@pytest.mark.parametrize(
    ("layout", "count", "first", "last"),
    [
        ("shape = [4, 6]", 4, [0, 1, 6, 7], [16, 17, 22, 23]),
        ("shape = [4, 6], column_major = true", 4, [0, 6, 1, 7], [16, 22, 17, 23]),
        ("shape = [3, 5]", 4, [0, 1, 5, 6], [14, 0, 0, 0]),
        ("shape = [2, 3], halo = 1", 9, [0, 0, 0, 0, 0, 1, 0, 3, 4], [1, 2, 0, 4, 5, 0, 0, 0, 0]),
        ("shape = [2, 3], halo = [0, 1]", 3, [0, 0, 1], [4, 5, 0]),
        ('shape = [6, 2], layout = "height_sharded"', 2, [0, 1], [10, 11]),
        ('shape = [2, 6], layout = "width_sharded"', 2, [0, 6], [5, 11]),
        ("shape = [6], grid = [1, 3]", 2, [0, 1], [4, 5]),
        ("shape = [4, 1], grid = [2, 1]", 2, [0, 1], [2, 3]),
        ("shape = [2, 2, 3]", 2, [0, 3], [8, 11]),
        ('shape = [6], pes = "bottom"', 2, [0, 0], [4, 5]),
    ],
)
def test_a_tensor_says_how_an_array_is_cut(tmp_path, layout, count, first, last):
    size = np.prod(tomllib.loads(f"t = {{ {layout} }}")["t"]["shape"])
    text = f"""{GRID.replace("n = 4", f"n = {count}")}
[tensors]
T = {{ {layout}, fills = "r.x" }}
[steps]
put = {{ copy_in = "T", data = "arange({size})" }}
first = {{ copy_out = "r.x", pes = "0, 0", expect = {first} }}
last = {{ copy_out = "r.x", pes = "-1, -1", expect = {last} }}
whole = {{ copy_out = "T", expect = "put" }}
"""
    passes_both_ways(written(tmp_path, text))


def test_streams_by_memcpy(tmp_path):
    text = """
    [colors]
    x = "auto"
    [memcpy]
    MEMCPYH2D_1 = "@x"
    MEMCPYD2H_1 = 0
    [regions.r]
    kernel = "relay.csl"
    size = [2, 2]
    [steps]
    x = { send = "MEMCPYH2D_1", pes = "right", data = "random(6)" }
    y = { receive = "MEMCPYD2H_1", pes = "right", count = 6, expect = "x + 1" }
    """
    passes_both_ways(written(tmp_path, text))


REPEATS = """
[steps]
x = { copy_in = "r.x", data = 1 }
double = { launch = "scale", args = [2] }
inner = { repeat = 2, first = "double" }
y = { copy_out = "r.x", expect = "4 ** (outer + 1)" }
outer = { repeat = 9, first = "double", until = "y > LIMIT" }
turns = { check = "outer == 3" }
"""


def test_repeats_nest_and_end_when_their_condition_holds(tmp_path):
    result, files = passes_both_ways(written(tmp_path, GRID + REPEATS.replace("LIMIT", "50")))
    assert (result.values["outer"], result.values["y"].max()) == (3, 64)
    assert files["run.py"].count('launch("scale"') == 1


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("LIMIT", "1e9", "outer"), ("outer + 1)", "max(outer, 1) + 1)", "y differs")],
    ids=["the condition never holds", "only the first turn is wrong"],
)
def test_a_repeat_fails_the_run_and_its_export(tmp_path, old, new, said):
    path = written(tmp_path, GRID + REPEATS.replace(old, new).replace("LIMIT", "50"))
    [fault] = run(path).diagnostics
    assert (fault.code, said in fault.message) == ("expectation-failed", True)
    export(path)
    ended = run_export(path)
    assert (ended.status, f"FAILED: {said}" in ended.err) == (1, True)


@pytest.mark.parametrize(
    ("step", "code", "said"),
    [
        ('copy_in = "r.xx", data = 1', "unknown-symbol", "did you mean 'x'"),
        ('copy_out = "r.hidden"', "unknown-symbol", "export a pointer"),
        ('copy_out = "rr.x"', "unknown-region", "did you mean 'r'"),
        ('copy_in = "r.x", data = "ones(30)"', "step-data", "5 values of f32, and x has room for 4"),
        ('copy_in = "r.x", data = "ones(7)"', "step-data", "cannot be shared equally"),
        ('copy_in = "r.x", data = "ones(3, 3)"', "step-data", "a tensor would pad them"),
        ('copy_in = "r.x", data = 1.5, type = "i32"', "step-data", "i32 cannot hold 1.5"),
        ('copy_in = "r.x", data = 1, pes = "::2, :"', "step-data", "one rectangle"),
        ('copy_in = "r.x", data = "later"', "bad-expression", "no value until later"),
        ('copy_out = "r.x", expect = "ones(5)"', "step-data", "24 values, and 5 are expected"),
        ('copy_out = "r.x", count = 5', "step-data", "equal shares"),
        ('copy_out = "r.x", expect = "none.py:f"', "missing-file", "none.py"),
        ('launch = "scal"', "unknown-function", "did you mean 'scale'"),
        ('launch = "scale"', "step-data", "scale(by: i16) takes 1 argument, not 0"),
        ('launch = "scale", args = [40000]', "step-data", "i16 cannot hold 40000"),
        ('send = "MEMCPYH2D_1", data = 1', "unknown-stream", "give it one"),
        ('repeat = 2, first = "later"', "step-order", "not an earlier step"),
    ],
)
def test_a_wrong_step_is_an_error_at_its_line_before_the_run(tmp_path, step, code, said):
    path = written(tmp_path, f'{GRID}[steps]\nwrong = {{ {step} }}\nlater = {{ copy_out = "r.x" }}\n')
    [(found, message, line)] = faults(path)
    assert (found, line[:5]) == (code, "wrong")
    assert said in message


def test_an_io_stream_cannot_share_the_fabric_with_memcpy(tmp_path):
    ports = 'colors.c = "auto"\nports.in = { input = "c", edge = "left" }\n[streams]\ns = { port = "r.in" }\n'
    found = faults(written(tmp_path, GRID.replace("[3, 2]", "[1, 1]") + ports))
    assert ("memcpy-mixed", "s = ") in [(code, line[:4]) for code, _, line in found]


def test_steps_that_need_other_parameters_leave_the_layout_usable_and_fail_the_run(tmp_path):
    steps = '[steps]\nsizes = { requires = "n == 4" }\nx = { copy_in = "r.x", data = "ones(24)" }\n'
    path = written(tmp_path, GRID + steps)
    assert faults(path, overrides={"n": 2}) == []
    assert [each.is_error for each in run(path, overrides={"n": 2}).diagnostics] == [True]
    export(path, overrides={"n": 2})
    assert "only for n == 4" in run_export(path).err


def test_a_reference_in_python_is_imported_only_by_a_run(tmp_path):
    (tmp_path / "helper.py").write_text("FACTOR = 2\n")
    (tmp_path / "ref.py").write_text(
        "from pathlib import Path\nimport helper\nPath(__file__).with_name('ran').touch()\n"
        "def doubled(x, n, unused=1):\n    return helper.FACTOR * x\ndef broken(x):\n    return x[99]\n"
    )
    steps = """[steps]
x = { copy_in = "r.x", data = "random(6 * n)" }
go = { launch = "scale", args = [2] }
y = { copy_out = "r.x", expect = "ref.py:doubled" }
"""
    path = written(tmp_path, GRID + steps)
    export(path)
    assert not (tmp_path / "ran").exists()
    passes_both_ways(path)
    [fault] = run(written(tmp_path, GRID + steps.replace("doubled", "broken"))).diagnostics
    assert (fault.code, fault.span.brief) == ("reference-failed", "ref.py:7")


def linked(way, work):
    """A kernel whose function first does something with `mine` and `fabric`."""
    declarations = f"""
    param link: color;
    const at = @import_module("<layout>");
    const queue = @get_{way}put_queue(2);
    const mine = @get_dsd(mem1d_dsd, .{{ .base_address = &x, .extent = count }});
    const fabric = @get_dsd(fab{way}_dsd, .{{ .extent = count, .{way}put_queue = queue }});
    comptime {{ @initialize_queue(queue, .{{ .color = link }}); }}
    """
    return SCALE.replace("void {", f"void {{ {work}") + declarations


def test_regions_apart_are_joined_by_their_simulated_routes_and_idle_pes(tmp_path):
    giver = linked("out", "@fmovs(fabric, mine);")
    taker = linked("in", "@fmovs(mine, fabric); x[0] = @as(f32, at.get_x_coord());")
    text = """
    [parameters]
    gap = 2
    [regions.a]
    kernel = "giver.csl"
    at = [2, 3]
    colors.c = "auto"
    params = { count = 2, link = "@c" }
    ports.out = { output = "c", edge = "right" }
    [regions.b]
    kernel = "taker.csl"
    at = ["3 + gap", 5]
    colors.c = "auto"
    params = { count = 2, link = "@c" }
    ports.in = { input = "c", edge = "left" }
    [connections]
    over = { from = "a.out", to = "b.in" }
    [steps]
    x = { copy_in = "a.x", data = [5, 6] }
    go = { launch = "scale", args = [1] }
    y = { copy_out = "b.x", expect = [3, 6] }
    """
    _, files = passes_both_ways(written(tmp_path, text, giver=giver, taker=taker))
    assert "@comptime_assert(gap == 2" in files["layout.csl"]
    assert "idle.generated.csl" in files


def test_a_range_that_starts_before_the_region_is_clipped_in_an_export_too(tmp_path):
    steps = """
[steps]
x = { copy_in = "r.x", data = "arange(6 * n)" }
y = { copy_out = "r.x", pes = "-5:, 0", expect = "arange(3 * n)" }
"""
    passes_both_ways(written(tmp_path, GRID + steps))


def test_an_export_rounds_a_negative_quotient_down(tmp_path):
    text = """
[regions.r]
kernel = "scale.csl"
size = [3, 1]
params.count = "2 + (pe_x - 1) // 2"
[steps]
y = { copy_out = "r.x", pes = "0, 0", expect = [0] }
"""
    passes_both_ways(written(tmp_path, text))


@pytest.mark.parametrize(
    "step",
    ['{ check = "y[y > 5] > 0" }', '{ check = "y + 1" }', '{ repeat = 2, first = "y", until = "y[y > 5] > 0" }'],
)
def test_neither_an_empty_array_nor_a_number_holds_in_an_export(tmp_path, step):
    path = written(tmp_path, f'{GRID}[steps]\ny = {{ copy_out = "r.x" }}\nlast = {step}\n')
    export(path)
    status, out, err = run_export(path)
    assert (run(path).ok, status, out, "FAILED: last" in err) == (False, 1, "", True)
