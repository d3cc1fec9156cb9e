"""The memory of a run's PEs, live or from a core file, and the symbols in it."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from meshwright.engine.diagnostics import suggest
from meshwright.engine.hosts.calls import bad_call, integer
from meshwright.engine.wafer.image import Image
from meshwright.engine.wafer.program import Program

FORMAT = 1
DEFAULT_CORE = "out.core"


class Memory(Protocol):
    @property
    def image(self) -> Image: ...

    def read_memory(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]: ...


loaded: dict[Path, Memory] = {}
"""The latest run in this process of each compiled layout."""


class CoreFile:
    """An `.npz` of `format`, and of `data`: every PE's globals, row by row."""

    def __init__(self, image: Image, path: Path) -> None:
        self.image = image
        sizes = _sizes(image)
        self._starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
        try:
            with np.load(path) as stored:
                self._data: NDArray[np.uint8] = stored["data"]
                usable = stored["format"] == FORMAT and self._data.size == sizes.sum()
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
            usable = False
        if not usable:
            raise bad_call("bad-core", f"{path} is not a core that meshwright wrote for this program; run it again")

    def read_memory(self, x: int, y: int, address: int, size: int) -> NDArray[np.uint8]:
        return self._data[self._starts[y, x] + address :][:size]


def save_core(memory: Memory, path: Path) -> None:
    sizes = _sizes(memory.image)
    parts = [memory.read_memory(x, y, 0, int(sizes[y, x])) for y, x in np.argwhere(sizes).tolist()]
    try:
        with path.open("wb") as file:
            np.savez(file, format=FORMAT, data=np.concatenate([np.empty(0, np.uint8), *parts]))
    except OSError as fault:
        raise bad_call("cannot-write", f"cannot write {path}: {fault.strerror}") from None


def program_at(image: Image, x: Any, y: Any) -> Program:
    program = image.program(integer(x, "x"), integer(y, "y"))
    if program is None:
        area = image.memcpy
        corner = f", and the program starts at ({area.x},{area.y})" if area else ""
        raise bad_call("bad-pe", f"PE ({x},{y}) has no code; these coordinates count from the fabric's corner{corner}")
    return program


def symbol_bytes(memory: Memory, x: Any, y: Any, name: str) -> NDArray[np.uint8]:
    program = program_at(memory.image, x, y)
    symbol = program.symbol(name)
    if symbol is None:
        hint = suggest(str(name), (each.name for each in program.symbols if not each.library))
        raise bad_call("unknown-symbol", f"{Path(program.file).name} at PE ({x},{y}) has no global {name!r}{hint}")
    return memory.read_memory(int(x), int(y), symbol.address, symbol.type.size)


def _sizes(image: Image) -> NDArray[np.int64]:
    # A PE with no code has index -1, which picks the 0.
    return np.array([*(len(program.data) for program in image.programs), 0], np.int64)[image.program_at]
