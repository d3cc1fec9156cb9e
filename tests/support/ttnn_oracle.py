"""Runs in ttnn's own environment. Reads layouts as JSON from one file, and writes ttnn's verdicts to another."""

import json
import sys
from pathlib import Path

import ttnn


def spec(case, config):
    given = ttnn.Shape(case["shape"]), getattr(ttnn, case["ttnn_dtype"])
    page = ttnn.TILE_LAYOUT if case["tiled"] else ttnn.ROW_MAJOR_LAYOUT
    if not config.is_sharded():
        return ttnn.TensorSpec(*given, page, config.buffer_type)
    return ttnn.TensorSpec(*given, page, config.memory_layout, config.shard_spec, config.buffer_type)


def by_hand(case):
    buffer = getattr(ttnn.BufferType, case["buffer"].upper())
    if case["layout"] == "interleaved":
        return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.INTERLEAVED, buffer)
    corners = [(ttnn.CoreCoord(x, y), ttnn.CoreCoord(x + w - 1, y + h - 1)) for x, y, w, h in case["rects"]]
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(*each) for each in corners])
    shards = ttnn.ShardSpec(cores, case["shard_shape"], getattr(ttnn.ShardOrientation, case["orientation"].upper()))
    return ttnn.MemoryConfig(getattr(ttnn.TensorMemoryLayout, case["layout"].upper()), buffer, shards)


def shards_of(config):
    if not config.is_sharded():
        return None
    shards = config.shard_spec
    cores = ttnn.corerange_to_cores(shards.grid, None, shards.orientation == ttnn.ShardOrientation.ROW_MAJOR)
    return {"shape": list(shards.shape), "cores": [[core.x, core.y] for core in cores]}


def verdict(case, config):
    try:
        return {"ok": True, "shards": shards_of(spec(case, config()).memory_config)}
    except (RuntimeError, AttributeError) as problem:
        return {"ok": False, "why": str(problem).partition("backtrace")[0]}


def answer(case):
    exported = case["exported"] and verdict(case, lambda: eval(case["exported"]))
    return {"by_hand": verdict(case, lambda: by_hand(case)), "exported": exported}


Path(sys.argv[2]).write_text(json.dumps([answer(case) for case in json.loads(Path(sys.argv[1]).read_text())]))
