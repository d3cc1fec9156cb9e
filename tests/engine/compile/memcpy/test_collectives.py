import numpy as np
import pytest

from support.memcpy_designs import GRID, faults, passes_both_ways, run, written

ROOT = 1
SIZES = {  # blocks given and got, with 0 for one from each rank
    "bcast": (1, 1),
    "scatter": (0, 1),
    "gather": (1, 0),
    "allgather": (1, 0),
    "reduce": (1, 1),
    "allreduce": (1, 1),
    "reduce_scatter": (0, 1),
}


def expected(name, given, function):
    """For the ranks of one line, a row each."""
    ranks, total = len(given), getattr(np, function)(given, axis=0)
    if name in ("scatter", "reduce_scatter"):
        return (given[ROOT] if name == "scatter" else total).reshape(ranks, -1)
    whole = given[ROOT] if name == "bcast" else given.ravel() if "gather" in name else total
    result = np.tile(whole, (ranks, 1))
    return result * (np.arange(ranks) == ROOT)[:, None] if name in ("gather", "reduce") else result


def design(name, by, count, dtype="f32", function="sum", target="wse3"):
    """A group of 3x2 inside a region that is larger on every side but one."""
    ranks = {"row": 3, "column": 2, None: 6}[by]
    given, got = (count * (each or ranks) for each in SIZES[name])
    options = f', by = "{by}"' * bool(by) + f", root = {ROOT}" * (name in ("bcast", "scatter", "gather", "reduce"))
    options += f', function = "{function}"' * ("reduce" in name)
    return f"""target = "{target}"
[groups]
all = {{ at = [0, 0], size = [5, 3] }}
g = {{ at = [1, 1], size = [3, 2] }}
[tensors]
A = {{ shape = [6, {given}], dtype = "{dtype}", layout = "height_sharded", group = "g" }}
B = {{ shape = [6, {got}], dtype = "{dtype}", layout = "height_sharded", group = "g" }}
[steps]
a = {{ load = "A", data = "randint(-9, 0, 6, {given})" }}
go = {{ collective = "{name}", tensor = "A", to = "B"{options} }}
b = {{ fetch = "B" }}
"""


def check(result, name, by, function="sum"):
    assert result.diagnostics == ()
    lines = {"row": [[0, 1, 2], [3, 4, 5]], "column": [[0, 3], [1, 4], [2, 5]], None: [list(range(6))]}[by]
    for line in lines:
        np.testing.assert_array_equal(result.values["b"][line], expected(name, result.values["a"][line], function))


@pytest.mark.parametrize("by", ["row", "column", None])
@pytest.mark.parametrize("name", SIZES)
def test_each_collective_matches_numpy(tmp_path, name, by):
    count = 25 if SIZES[name] != (1, 1) else 130  # more than one piece
    check(run(written(tmp_path, design(name, by, count))), name, by)


@pytest.mark.parametrize(
    ("dtype", "sdk", "target"), [("f32", "1.4", "wse2"), ("f16", "2.10", "wse2"), ("si32", "1.4", "wse3")]
)
def test_a_maximum_of_negative_numbers(tmp_path, dtype, sdk, target):
    check(run(written(tmp_path, design("allreduce", None, 3, dtype, "max", target), sdk)), "allreduce", None, "max")


def test_one_design_gives_the_same_on_a_card_and_on_a_wafer(tmp_path):
    path = written(tmp_path, design("reduce_scatter", None, 2))
    np.testing.assert_array_equal(run(path).values["b"], run(path, target="p150").values["b"])


def test_a_collective_works_on_a_kernels_own_symbol_and_exports(tmp_path):
    text = """
[regions.other]
kernel = "other.csl"
size = [1, 2]
at = { right_of = "r" }
params.count = 1
[tensors]
X = { shape = [2, "3 * n"], fills = "r.x", data = "v" }
[data]
v = "random(2, 3 * n)"
[steps]
sum = { collective = "allreduce", tensor = "X", by = "column", expect = "tile(sum(v, axis=0), [2, 1])" }
go = { launch = "scale", args = [2] }
y = { copy_out = "X", expect = "2 * sum" }
"""
    path = written(tmp_path, GRID + "at = [0, 0]\n" + text)
    (tmp_path / "other.csl").write_text((tmp_path / "scale.csl").read_text())
    _, files = passes_both_ways(path)
    assert files["scale.csl"].startswith((tmp_path / "scale.csl").read_text())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"allreduce"', '"alltoall"', "alltoall is not supported on a wafer"),
        ('"allreduce"', '"allgather"', "needs shards of 12 elements"),
        ('to = "B"', 'to = "B", algorithm = "ring"', "algorithm is for a card"),
        ('to = "B"', 'to = "B", group = "all"', "needs a shard of A on every rank"),
    ],
)
def test_what_a_wafer_cannot_do_is_refused_by_name(tmp_path, old, new, said):
    text = design("allreduce", None, 2).replace(', function = "sum"', "").replace(old, new)
    [(_, message, line)] = faults(written(tmp_path, text))
    assert (said in message, line[:2]) == (True, "go"), message


def test_steps_and_tensors_may_have_names_that_are_alike_in_csl(tmp_path):
    tensors = ["A", "A_start", "A-start"]
    steps = ["width", "sum", "sum_count", "sum-count"]
    text = "[groups]\ng = { at = [0, 0], size = [2, 1] }\n[tensors]\n"
    text += "".join(f'{name} = {{ shape = [2, 1], layout = "height_sharded", group = "g" }}\n' for name in tensors)
    text += "[steps]\n" + "".join(
        f'put{n} = {{ load = "{name}", data = [{n}, 1] }}\n' for n, name in enumerate(tensors)
    )
    text += "".join(f'{name} = {{ collective = "allreduce", tensor = "A-start" }}\n' for name in steps)
    text += 'summed = { fetch = "A-start", expect = [24, 24] }\nleft = { fetch = "A_start", expect = [1, 1] }\n'
    passes_both_ways(written(tmp_path, text))


def test_a_collective_leaves_the_designs_own_colors_alone(tmp_path):
    text = """colors.row_even = 5
paint.row_even = "R > R"
[tensors]
X = { shape = [2, "3 * n"], fills = "r.x", data = "ones(2, 3 * n)" }
[steps]
sum = { collective = "allreduce", tensor = "X", by = "row", expect = 3 }
"""
    _, files = passes_both_ways(written(tmp_path, GRID + text))
    assert "row_even: color = @get_color(5);" in files["layout.csl"]
    assert "row_even, .{ .routes = .{ .rx = .{ RAMP }, .tx = .{ RAMP } } }" in files["layout.csl"]
