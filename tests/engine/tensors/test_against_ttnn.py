"""Our verdicts and configs against the real ttnn, whose Python `TTNN_PYTHON` names. docs/architecture.md sets it up."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from meshwright.engine.compile.compiler import compile_design
from meshwright.engine.design.file import parse_design
from meshwright.engine.files.toml_text import spell_document
from meshwright.engine.tensors.ttnn import memory_config

ORACLE = Path(__file__).parents[2] / "support" / "ttnn_oracle.py"
TYPES = ["bfloat16"] * 4 + ["float32", "int32", "uint32", "uint16", "uint8", "bfloat8_b", "bfloat4_b", "float16"]


def random_case(chance):
    """Shards near the size that would just cover the tensor, so that about half are right."""
    layout = chance.choice(["interleaved", *["height_sharded", "width_sharded", "block_sharded"] * 3])
    buffer = "l1" if layout == "block_sharded" else chance.choice(["l1", "l1", "l1", "dram"])
    sizes = [1, 3, 17, 32, 33, 64, 96, 100, 128]
    shape = [chance.choice([1, 2, 3]) for _ in range(chance.choice([0, 0, 1, 2]))] + chance.choices(sizes, k=2)
    shape, tiled = shape[-1:] if chance.random() < 0.08 else shape, chance.random() < 0.6
    rects = [[chance.randrange(3), chance.randrange(3), chance.randint(1, 4), chance.randint(1, 4)]]
    rects += [[7, chance.randrange(5), 1, chance.randint(1, 3)]] * (chance.random() < 0.2)
    rects = [[0, 0, chance.randint(1, 12), 1]] if buffer == "dram" else rects
    orientation, side = chance.choice(["row_major", "col_major"]), 32 if tiled else 1
    rows, columns = ([1, *shape][-2:][axis] + -[1, *shape][-2:][axis] % side for axis in (0, 1))
    for size in shape[:-2]:
        rows *= size
    cores, (_, _, across, down) = sum(w * h for _, _, w, h in rects), rects[0]
    grids = {"height_sharded": (cores, 1), "width_sharded": (1, cores)}
    grid = grids.get(layout, (down, across) if orientation == "row_major" or chance.random() < 0.2 else (across, down))
    shard = [-(-size // (count * side)) * side for size, count in zip((rows, columns), grid, strict=True)]
    shard = [max(size + chance.choice([0] * 8 + [side, -side, 8]), 1) for size in shard]
    keys = "shape", "ttnn_dtype", "tiled", "buffer", "layout", "rects", "orientation", "shard_shape"
    return dict(zip(keys, (shape, chance.choice(TYPES), tiled, buffer, layout, rects, orientation, shard), strict=True))


def as_design(case):
    table = {key: case[key] for key in ("shape", "tiled", "buffer", "layout")}
    table["dtype"] = case["ttnn_dtype"].replace("bfloat8", "bfp8").replace("bfloat4", "bfp4")
    document = {"format": 1, "target": "n150", "runtime": "ttnn", "tensors": {"A": table}}
    if case["layout"] != "interleaved":
        table |= {key: case[key] for key in ("shard_shape", "orientation")}
        (x, y, width, height), *others = case["rects"]
        if case["buffer"] == "dram":
            table["grid"] = [width, 1] if case["layout"] == "height_sharded" else [1, width]
        else:
            cores = [8 * (y + j) + x + i for x, y, w, h in case["rects"] for j in range(h) for i in range(w)]
            document["groups"] = {"g": {"cores": cores} if others else {"at": [x, y], "size": [width, height]}}
            table["group"] = "g"
    return parse_design(spell_document(document), Path("case.mesh.toml"))


@pytest.mark.skipif("TTNN_PYTHON" not in os.environ, reason="it needs ttnn, in an environment of its own")
def test_our_verdict_is_that_of_tensor_spec_and_every_config_constructs(tmp_path):
    chance = random.Random(20)
    cases = [random_case(chance) for _ in range(1000)]
    images = [compile_design(as_design(case)) for case in cases]
    for case, image in zip(cases, images, strict=True):
        case["exported"] = image.ok and memory_config(image.tensors[0].sharding.layout, image.tensors[0].places)
    (tmp_path / "in").write_text(json.dumps(cases))
    subprocess.run([os.environ["TTNN_PYTHON"], ORACLE, "in", "out"], cwd=tmp_path, check=True, capture_output=True)
    answers = json.loads((tmp_path / "out").read_text())
    every = list(zip(cases, images, answers, strict=True))
    differing = [(case, image.diagnostics, ttnn) for case, image, ttnn in every if image.ok != ttnn["by_hand"]["ok"]]
    assert differing == []
    for case, image, ttnn in (each for each in every if each[1].ok):
        assert ttnn["exported"] == ttnn["by_hand"], case
        if shards := ttnn["by_hand"]["shards"]:
            assert shards["cores"] == list(map(list, image.tensors[0].places)), case
    valid = sum(image.ok for image in images)
    print(f"{len(cases)} verdicts agree: {valid} valid, and each of those constructs from our text")
    assert 300 < valid < 700
