"""The globals of a run's PEs, live or from a core dump."""

from __future__ import annotations

import io
import json
import zipfile
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import DiagnosticError, Span, suggest
from meshwright.engine.files.formats import refuse_newer
from meshwright.engine.files.saving import write_atomically
from meshwright.engine.hosts.calls import bad_call, integer
from meshwright.engine.image.program import Program
from meshwright.engine.wafer.machine import Wafer

FORMAT = 1
DEFAULT_CORE = "out.core"
_DAMAGE = (OSError, EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile)


class Kernel(NamedTuple):
    """Where a program keeps its globals."""

    file: str
    fp16_format: str
    size: int
    symbols: dict[str, tuple[int, int]]
    """The address and size of each, in bytes."""

    @classmethod
    def of(cls, program: Program) -> Kernel:
        symbols = {each.name: (each.address, each.type.size) for each in reversed(program.symbols)}
        return cls(Path(program.file).name, program.half.name.lower(), len(program.data), symbols)


class Globals(ABC):
    kernels: list[Kernel]
    kernel_at: NDArray[np.int32]
    """Of shape (height, width): an index into `kernels`, or -1."""

    def kernel(self, x: Any, y: Any) -> Kernel:
        column, row, (height, width) = integer(x, "x"), integer(y, "y"), self.kernel_at.shape
        if column < width and row < height and self.kernel_at[row, column] >= 0:
            return self.kernels[int(self.kernel_at[row, column])]
        top, left = np.unravel_index(np.argmax(self.kernel_at >= 0), self.kernel_at.shape)
        hint = f"these coordinates count from the fabric's corner, and the program starts at ({left},{top})"
        raise bad_call("bad-pe", f"PE ({x},{y}) has no code; {hint}")

    def symbol_bytes(self, x: Any, y: Any, name: str) -> NDArray[np.uint8]:
        kernel = self.kernel(x, y)
        if name not in kernel.symbols:
            hint = suggest(str(name), kernel.symbols)
            raise bad_call("unknown-symbol", f"{kernel.file} at PE ({x},{y}) has no global {name!r}{hint}")
        return self._read(int(x), int(y), *kernel.symbols[name])

    def _sizes(self) -> NDArray[np.int64]:
        # A PE with no code has index -1, which picks the 0.
        return np.array([*(kernel.size for kernel in self.kernels), 0], np.int64)[self.kernel_at]

    @abstractmethod
    def _read(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]: ...


class LiveGlobals(Globals):
    def __init__(self, wafer: Wafer) -> None:
        self.wafer, self.kernel_at = wafer, wafer.image.program_at

    @cached_property
    def kernels(self) -> list[Kernel]:  # type: ignore[override]
        return list(map(Kernel.of, self.wafer.image.programs))

    def save(self, path: Path) -> None:
        if path.is_file():
            with suppress(*_DAMAGE), np.load(path, allow_pickle=False) as earlier:
                refuse_newer("core", FORMAT, earlier["format"].item(), Span(str(path.absolute())))
        sizes = self._sizes()
        parts = [self._read(x, y, 0, int(sizes[y, x])) for y, x in np.argwhere(sizes).tolist()]
        data = np.concatenate([np.empty(0, np.uint8), *parts])
        kernels = np.bytes_(json.dumps([each._asdict() for each in self.kernels]))
        content = io.BytesIO()
        np.savez(content, format=FORMAT, kernels=kernels, kernel_at=self.kernel_at, data=data)
        try:
            write_atomically(path, content.getvalue())
        except DiagnosticError as fault:
            raise bad_call("cannot-write", f"{path}: {fault.diagnostics[0].message}") from None

    def _read(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]:
        return self.wafer.read_memory(x, y, address, size)


class CoreDump(Globals):
    """An `.npz` whose `data` is every PE's globals, row by row. It has its own addresses, so it suits any compile."""

    def __init__(self, path: Path) -> None:
        try:
            with np.load(path, allow_pickle=False) as stored:
                refuse_newer("core", FORMAT, stored["format"].item(), Span(str(path.absolute())))
                self.kernels = [Kernel(**each) for each in json.loads(stored["kernels"].item())]
                self.kernel_at, self._data = stored["kernel_at"], stored["data"]
            sizes = self._sizes()
            is_whole = sizes.ndim == 2 and self._data.size == sizes.sum()
        except _DAMAGE:
            is_whole = False
        if not is_whole:
            raise bad_call("bad-core", f"{path} is not a core that meshwright wrote; run the program again")
        self._starts = np.cumsum(sizes).reshape(sizes.shape) - sizes

    def _read(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]:
        data: NDArray[np.uint8] = self._data[self._starts[y, x] + address :][:size]
        return data


loaded: dict[Path, LiveGlobals] = {}
"""The latest run in this process of each compiled layout."""
