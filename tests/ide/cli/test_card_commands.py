import json
import textwrap

import pytest

from meshwright.ide.cli import main
from meshwright.samples import copy_sample
from support.hosts import meshwright
from support.modules import MODULE


@pytest.fixture
def command(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([word for each in words for word in (each.split() if each.startswith(("t", "-")) else [each])])
        return ended.value.code, *capsys.readouterr()

    return run


def test_targets_are_listed_and_described(command):
    assert [line.split()[0] for line in command("targets")[1].splitlines()[:4]] == ["wse2", "wse3", "p150-full", "p150"]
    assert "wafer.costs.hop" in command("targets WSE3")[1]
    described = json.loads(command("targets N300 --json")[1])
    assert (described["height"], described["card"]["rows"][-1]) == (8, 9)
    status, _, err = command("targets p15")
    assert (status, "did you mean 'p150'" in err) == (2, True)


def test_a_tensor_is_described_and_its_attribute_read_back(command):
    status, out, _ = command(
        "tensor --shape 2x64x128 --dtype bf16 --tiled --buffer l1 --layout block_sharded --grid 2x4 --json"
    )
    described = json.loads(out)
    assert (status, described["shard_shape"], described["shard_bytes"]) == (0, [2, 1], 4096)
    assert json.loads(command("tensor --json --shape 2X64X128 --parse", described["attribute"])[1]) == described


def test_the_text_lists_the_slices(command):
    _, out, err = command("tensor --shape 3x4x10 --layout width_sharded --grid 1x6 --collapse 0:-1")
    assert "  4        [0:3, 0:4, 8:10]\n  5        empty" in out
    assert "5 shards on 6 cores; the grid 1x5 fits it" in err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--shape 64x64 --buffer dram --grid 2x2", 1, "the grid must be 1x1"),
        ("--shape 64x64 --buffer dram --grid 2x2 --rules reference", 0, ""),
        ("--shape 4096x4096 --layout block_sharded --grid 2x4 --target p150", 1, "would fit on the grid 6x8"),
        ("--shape 64x64 --layout block_sharded --grid 9x2 --target n300", 1, "n300 has 8 rows of 8 cores"),
        ("--shape 2x?", 2, "--shape takes sizes such as 2x64"),
        ("--shape 2 --dtype bf61", 2, "did you mean 'bf16'"),
        ("--shape 2 --collapse 1", 2, "--collapse takes BEGIN:END"),
        ("--parse nonsense", 1, "column 1: expected #ttnn.ttnn_layout<"),
        ("--tiled", 2, "give --shape, or --parse"),
    ],
)
def test_a_bad_layout_or_option_sets_the_status(command, words, status, message):
    got, _, err = command(f"tensor {words}")
    assert (got, message in err) == (status, True), err


def test_a_tensor_by_its_shard_shape_is_given_as_ttnn_code(command):
    words = "tensor --shape 64x192 --dtype bf16 --tiled --shard-shape 32x64 --orientation col_major --target n150"
    status, out, _ = command(words, "--json")
    facts = json.loads(out)
    assert (status, facts["grid"], facts["diagnostics"]) == (0, [2, 3], [])
    assert "ttnn.CoreCoord(0, 0), ttnn.CoreCoord(1, 2)" in facts["ttnn"] and "COL_MAJOR" in facts["ttnn"]
    assert textwrap.dedent(command(words)[1].partition("\nttnn")[2].replace(" ", "     ", 1)).strip() == facts["ttnn"]


def test_a_tensor_on_a_target_is_held_to_ttnns_rules(command):
    status, out, _ = command("tensor --shape 200000x3 --dtype bf16 --layout height_sharded --target n150 --json")
    assert (status, [each["code"] for each in json.loads(out)["diagnostics"]]) == (0, ["vendor-refuses"])


def test_a_module_is_read_whole(command):
    status, out, _ = command("tensor --json --parse", MODULE)
    facts = json.loads(out)
    assert (status, [each["name"] for each in facts["tensors"]]) == (0, ["%x", "%gain", "%1", "%2", "%3#0", "%4"])
    assert [(each["from"], each["to"]) for each in facts["reshards"]] == [("%x", "%1"), ("%1", "%2"), ("%3#0", "%4")]
    assert facts["unmodelled"] == {"ttnn.split": [20]}
    assert "block_sharded in l1, 2x2 shards of 32x64, moved from %1" in command("tensor --parse", MODULE)[1]


def test_a_card_has_a_profile_a_trace_a_memory_map_and_a_sweeps_columns(tmp_path):
    design = copy_sample("llama-mlp", tmp_path)
    env = {"MESHWRIGHT_CACHE": str(tmp_path / "cache")}
    report = json.loads(meshwright("run", design, "--profile", "--trace", tmp_path / "t.json", "--json", env=env).out)
    assert sum(report["profile"]["shares"].values()) == report["cycles"]
    assert "share_x" in {each["name"] for each in json.loads((tmp_path / "t.json").read_text())["traceEvents"]}
    assert f"gate: {32 * 768 * 2 + 2 * 6 * 4 * 1088:,} bytes" in meshwright("check", design, "--pe", "0,0").out
    (point,) = json.loads(meshwright("sweep", design, "--set", "dim=768", "--json", env=env).out)["points"]
    hottest = report["profile"]["links"][0]
    assert (point["hottest_link"], point["link_wavelets"]) == (hottest["label"], hottest["wavelets"])
    assert point["memory_bytes"] == 98304 + 2 * 12 * 2 * 1088


def test_optimize_moves_the_readers_of_the_llama_sample_beside_their_banks(tmp_path):
    design = copy_sample("llama-mlp", tmp_path)
    report = json.loads(meshwright("optimize", design, "--tries", "8", "--write", "--json").out)
    assert report["after"]["cycles"] < 0.97 * report["before"]["cycles"]
    assert json.loads(meshwright("run", design, "--json").out)["cycles"] == report["after"]["cycles"]


@pytest.mark.parametrize(("orientation", "codes"), [("col_major", []), ("row_major", ["out-of-bounds"])])
def test_col_major_blocks_fit_a_card_the_other_way_round(command, orientation, codes):
    words = f"tensor --shape 352x64 --tiled --shard-shape 32x32 --orientation {orientation} --target p150 --json"
    assert [each["code"] for each in json.loads(command(words)[1])["diagnostics"]] == codes


def test_too_few_cores_for_the_shards_give_no_ttnn_code(command):
    text = """#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<4x4xf32, #ttnn.buffer_type<l1>>, <height_sharded>,
    core_ranges = <[#ttnn.core_range<(0,0), (0,0)>]>>"""
    assert json.loads(command("tensor --json --parse", text)[1])["ttnn"] is None


def test_a_cclo_script_has_a_profile(tmp_path):
    (tmp_path / "s.py").write_text(
        "from meshwright.engine.hosts.cclo import Cluster, Options\n"
        "with Cluster(3) as cluster:\n"
        "    cluster.each(lambda cclo: cclo.call(Options('barrier')))\n"
    )
    ended = meshwright("run", tmp_path / "s.py", "--profile", "--json", env={"MESHWRIGHT_CACHE": str(tmp_path)})
    assert [(each["name"], each["runs"]) for each in json.loads(ended.out)["profile"]["tasks"]] == [
        ("barrier(flat)", 3)
    ]
