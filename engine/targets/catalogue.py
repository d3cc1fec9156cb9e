"""The known targets, as tables of fields."""

from __future__ import annotations

import os
import platform
import re
import tomllib
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from meshwright.engine.diagnostics import DiagnosticError, error, suggest

HOST = "HOST"
ENTRIES: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))
_ALIASES = {"NVIDIA V100": "NVIDIA Tesla V100"}
_MACHINES = {"x86_64": "x86_64", "amd64": "x86_64", "i686": "x86", "aarch64": "aarch64", "arm64": "aarch64"}
_FLAGS = {"sse4_1": "SSE4.1", "sse4_2": "SSE4.2", "avx": "AVX", "avx2": "AVX2", "avx512f": "AVX512", "asimd": "NEON"}
VECTORS = {"AVX512": (64, 32), "AVX2": (32, 16), "AVX": (32, 16), "NEON": (16, 32), "SSE4.2": (16, 16)}
"""The bytes and number of the vector registers that an extension brings, widest first."""

_NAMES = {name: name for name in ENTRIES} | _ALIASES

if TYPE_CHECKING:

    class Model(StrEnum): ...

else:
    Model = StrEnum("Model", {re.sub(r"\W", "_", alias).upper(): name for alias, name in _NAMES.items()})


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()


def known_name(name: str, others: tuple[str, ...] = ()) -> str:
    """The catalogue's spelling of a name. Case, spaces, hyphens and underscores do not matter."""
    for alias, known in (*_NAMES.items(), (HOST, HOST)):
        if _squeezed(alias) == _squeezed(name):
            return known
    hint = suggest(name, [*others, *ENTRIES]) or f"; there are {', '.join([*others, *ENTRIES])}"
    raise DiagnosticError(error("unknown-target", f"there is no target {name!r}{hint}"))


def entry(name: str) -> dict[str, Any]:
    return _host() if name == HOST else {"name": name, **ENTRIES[name]}


def _host() -> dict[str, Any]:
    """What this computer says of itself. Only Linux tells its cores, clock and extensions."""
    source = Path("/proc/cpuinfo")
    lines = source.read_text("utf-8", "replace").splitlines() if source.is_file() else []
    pairs = [(key.strip(), value.strip()) for key, _, value in (line.partition(":") for line in lines)]
    facts = dict(pairs)
    flags = facts.get("flags", facts.get("Features", "")).split()
    sockets = len({value for key, value in pairs if key == "physical id"})
    return {
        "name": HOST,
        "category": "cpu",
        "architecture": _MACHINES.get(platform.machine().lower(), "host"),
        "family": facts.get("model name") or platform.processor() or None,
        "num_threads": os.cpu_count(),
        "num_cores": sockets * int(facts.get("cpu cores", 0)) or None,
        "frequency_GHz": round(float(facts.get("cpu MHz", 0)) / 1000, 2) or None,
        "extensions": [name for flag, name in _FLAGS.items() if flag in flags],
    }
