"""The limits and costs of one generation of wafer, read from `specs.toml`."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

COLORS = 24
MICROTHREADS = 8
TEARDOWN_TASK = 29
MEMCPY_COLORS = (21, 22, 23)
MEMCPY_CONTROL_TASKS = (33, 34, 35, 36, 37)


@dataclass(frozen=True)
class Costs:
    """Cycles. docs/timing.md says where each comes from."""

    hop: int
    ramp: int
    dispatch: int
    integer: int
    multiply: int
    floating: int
    divide: int
    math: int
    memory: int
    branch: int
    loop: int
    call: int
    vector: int
    descriptor: int
    built_descriptor: int
    teardown: int
    launch: int
    copy: int
    indexed: int
    address: int
    data_task: int


@dataclass(frozen=True)
class WaferSpec:
    arch: str
    """`wse2` or `wse3`, as `@is_arch` spells it."""
    switch_colors: tuple[int, ...]
    """The colors that may have more than one switch position."""
    input_queue_depths: tuple[int, ...]
    output_queue_depths: tuple[int, ...]
    router_depth: int
    first_local_task: int
    filters: int
    simd_bytes: int
    scalar_operations: tuple[str, ...]
    """The DSD operations that have no SIMD mode."""
    queues_own_colors: bool
    """Whether a queue, not the DSD, decides the color, and data task IDs are queue numbers."""
    discards_unrouted: bool
    """Whether a route with no outputs is known to take wavelets, and drop them."""
    memcpy_tasks: tuple[int, ...]
    """The local and data task IDs that memcpy binds."""
    costs: Costs


@cache
def wafer_spec(arch: str) -> WaferSpec:
    table: dict[str, Any] = tomllib.loads(Path(__file__).with_name("specs.toml").read_text(encoding="utf-8"))[arch]
    fields: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
    return WaferSpec(**{**fields, "arch": arch, "costs": Costs(**table["costs"])})
