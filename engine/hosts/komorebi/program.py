"""The description of what the cores will run."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from meshwright.engine.card.commands import DEFAULT_DEPTH
from meshwright.engine.diagnostics import Span, error
from meshwright.engine.hosts.komorebi.errors import ProgramError, refuse

ROLES = ("reader", "compute", "writer")
LAST_HANDLER = 239
_LAST_BUFFER = 28
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_CONSTANT = re.compile(r"\bkHandler(\w+)\s*=\s*([^;,}]*)")


class Buffer(NamedTuple):
    """A circular buffer on every core. It takes its share of L1; a simulated kernel cannot use it."""

    index: int  # type: ignore[assignment]
    format: str
    page_bytes: int
    pages: int


@dataclass
class Program:
    """`args`, `compute`, `opt` and `noc` are kept, and bear only on calls that a simulated kernel cannot make."""

    name: str
    kernels: str | os.PathLike[str]
    buffers: Sequence[Buffer] = ()
    args: Any = None
    compile_args: Mapping[str, Sequence[int]] = field(default_factory=dict)
    compute: Mapping[str, Any] = field(default_factory=dict)
    defines: Mapping[str, Any] = field(default_factory=dict)
    depth: int = DEFAULT_DEPTH
    handlers: Mapping[str, int] | str | os.PathLike[str] = field(default_factory=dict)
    opt: Mapping[str, Any] = field(default_factory=dict)
    noc: Mapping[str, int] = field(default_factory=dict)

    def __init_subclass__(cls) -> None:
        refuse("a program written as a Python class")

    def __post_init__(self) -> None:
        self._header = None if isinstance(self.handlers, Mapping) else Path(self.handlers).absolute()
        self._numbers = dict(self.handlers) if isinstance(self.handlers, Mapping) else _constants(Path(self.handlers))
        self.handlers = self._numbers
        for name, number in self._numbers.items():
            if not 0 <= number <= LAST_HANDLER:
                raise ValueError(f"handler {name!r} is {number}: not in 1..{LAST_HANDLER}")
        indexes = [buffer.index for buffer in self.buffers]
        if len(set(indexes)) < len(indexes) or not set(indexes) <= set(range(_LAST_BUFFER + 1)):
            raise ValueError(f"buffers take distinct indexes in 0..{_LAST_BUFFER}, not {indexes}")
        if unknown := set(self.compile_args).union(self.noc).difference(ROLES):
            raise ValueError(f"{min(unknown)!r} is not a role; they are {', '.join(ROLES)}")
        if {self.noc.get("reader", 0), self.noc.get("writer", 1)} != {0, 1}:
            raise ValueError("the reader and the writer take one NoC each, 0 and 1")

    def _sources(self) -> dict[str, Path]:
        folder = Path(self.kernels).absolute()
        if (folder / "movement.cpp").exists() and not (folder / "writer.cpp").exists():
            refuse("movement.cpp, in place of reader.cpp and writer.cpp,")
        sources = {role: folder / f"{role}.cpp" for role in ROLES}
        if missing := [str(path) for path in sources.values() if not path.is_file()]:
            raise FileNotFoundError(f"{self.name}: no kernel source [{', '.join(missing)}]")
        return sources


def _constants(header: Path) -> dict[str, int]:
    """`kHandlerBigStep` is named `big_step`."""
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), header.read_text("utf-8-sig", "replace"))
    numbers = {}
    for found in _CONSTANT.finditer(text):
        if found[2].startswith("="):
            continue
        try:
            numbers[re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", found[1]).lower()] = int(found[2].strip().rstrip("uU"), 0)
        except ValueError:
            span = Span(str(header.absolute()), text.count("\n", 0, found.start()) + 1)
            raise ProgramError(error("bad-handler", f"kHandler{found[1]} must be a plain number", span)) from None
    return numbers
